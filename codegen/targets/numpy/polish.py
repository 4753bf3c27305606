"""Small rewrites of a printed function that make it read as a person would have written it."""

import ast
from collections import Counter
from collections.abc import Collection, Mapping

from ...ir.primitives import PRIMITIVES
from .expressions import negation
from .mutations import operator_for
from .naming import Wish
from .syntax import assigned_name, bodies, fill, load, name_nodes, names_in, store

_LONGEST_CHOICE = 74


class _Substitution(ast.NodeTransformer):
    def __init__(self, name: str, value: ast.expr) -> None:
        self._name, self._value = name, value

    def visit_Name(self, node: ast.Name) -> ast.expr:
        return self._value if node.id == self._name else node


def _unpack_in_target(loop: ast.For, reads: Counter[str]) -> None:
    """`for item in ...: a, b = item` as `for a, b in ...`, without an unused index or key."""
    for statement in list(loop.body):
        match statement:
            case ast.Assign([ast.Tuple() as target], ast.Name(name)) if reads[name] == 1 and any(
                getattr(x, "id", "") == name for x in ast.walk(loop.target)
            ):
                loop.target = _Substitution(name, target).visit(loop.target)
                loop.body.remove(statement)
    loop.body[:] = loop.body or [ast.Pass()]
    match loop.target, loop.iter:
        case ast.Tuple([ast.Name(index), item]), ast.Call(ast.Name("enumerate"), [items]):
            if not reads[index]:
                loop.target, loop.iter = item, items
    match loop.target, loop.iter:
        case ast.Tuple([ast.Name(key), item]), ast.Call(ast.Attribute(_, "items") as method):
            if not reads[key]:
                loop.target, method.attr = item, "values"


def _unpack_results(body: list[ast.stmt], values: Mapping[str, Wish], reads: Counter[str]) -> None:
    """`both = f(x); a = both[0]; b = both[1]` as `a, b = f(x)`."""
    for index, statement in enumerate(body):
        whole, taken = assigned_name(statement) or "", dict[int, ast.expr]()
        items = values[whole].known.items if whole in values else None
        for later in body[index + 1 : index + 1 + reads[whole]] if items else ():
            match later:
                case ast.Assign(
                    [ast.Name() as x], ast.Subscript(ast.Name(y), ast.Constant(int(i)))
                ):
                    taken.update({i: x} if y == whole else {})
        if items and 1 < len(taken) == reads[whole] and isinstance(statement, ast.Assign):
            statement.targets = [ast.Tuple([taken.get(i, store("_")) for i in range(len(items))])]
            del body[index + 1 : index + 1 + len(taken)]


def before_naming(function: ast.FunctionDef, values: Mapping[str, Wish]) -> None:
    names = name_nodes(function)
    reads = Counter(node.id for node in names if isinstance(node.ctx, ast.Load))
    reads.update(
        x.target.id
        for body in bodies(function)
        for x in body
        if isinstance(x, ast.AugAssign) and isinstance(x.target, ast.Name)
    )
    for body in bodies(function):
        _unpack_results(body, values, reads)
        for index, statement in enumerate(body):
            match statement:
                case ast.For():
                    _unpack_in_target(statement, reads)
                case ast.Assign([ast.Name(name)], value) if name in values and not reads[name]:
                    unread = ast.Expr(value) if isinstance(value, ast.Call) else ast.Pass()
                    body[index] = ast.copy_location(unread, statement)
    for node in names:
        if node.id in values and not reads[node.id]:
            node.id = "_"


def _is_idle(statement: ast.stmt) -> bool:
    match statement:
        case ast.Assign([ast.Name(target)], ast.Name(value)):
            return target == value
        case ast.Assign([target], ast.Name() | ast.Tuple() as value):
            return ast.unparse(target) == ast.unparse(value)
        case ast.If(body=[], orelse=[]):
            return True
    return isinstance(statement, ast.Pass)


def _text(body: list[ast.stmt]) -> list[str]:
    return [ast.dump(statement) for statement in body]


def _shortened(statement: ast.stmt, numbers: Collection[str]) -> ast.stmt:
    """In up to two steps."""
    if (shorter := _shorter(statement, numbers)) is statement:
        return statement
    return ast.copy_location(_shorter(shorter, numbers), statement)


def _shorter(statement: ast.stmt, numbers: Collection[str]) -> ast.stmt:
    match statement:
        case ast.Assign([ast.Name(name)], ast.BinOp(ast.Name(left), op, right)) if (
            name == left
            and name in numbers
            and ast.unparse(right) != "1"  # a linter wants enumerate
        ):
            return ast.AugAssign(store(name), op, right)
        case ast.Assign([ast.Name(name)], ast.Call(keywords=[*_, ast.keyword("out", out)]) as call):
            return ast.Expr(call) if getattr(out, "id", "") == name else statement
        case ast.Expr(
            ast.Call(
                ast.Attribute(_, name), [ast.Name(left), right], [ast.keyword("out", ast.Name(out))]
            )
        ) if left == out and (symbol := operator_for(PRIMITIVES.get(name))):
            return ast.AugAssign(store(out), symbol, right)
        case ast.If(test, [], orelse):
            return ast.If(negation(test, as_truth=True), orelse, [])
        case ast.If(test, [ast.If(inner, body, [])], []):
            return ast.If(ast.BoolOp(ast.And(), [test, inner]), body, [])
        case ast.If(test, body, [ast.If(other, same, orelse)]) if _text(body) == _text(same):
            return ast.If(ast.BoolOp(ast.Or(), [test, other]), body, orelse)
        case ast.For(
            ast.Name(item),
            items,
            [ast.Expr(ast.Call(ast.Attribute(owner, "append"), [ast.Name(x)]))],
        ) if x == item:
            return ast.Expr(ast.Call(ast.Attribute(owner, "extend"), [items], []))
        case ast.For(body=[]) | ast.While(body=[]):
            statement.body = [ast.Pass()]
        case ast.Assign([ast.Tuple(targets)], ast.Tuple(values)) if len(targets) == len(
            values
        ) and not any(isinstance(x, ast.Starred) for x in values):
            pairs = [
                x
                for x in zip(targets, values, strict=True)
                if ast.unparse(x[0]) != ast.unparse(x[1])
            ]
            if len(pairs) == 1:
                return ast.Assign([pairs[0][0]], pairs[0][1], lineno=0)
            sides = [ast.Tuple(list(side)) for side in zip(*pairs, strict=True)]
            return ast.Assign([sides[0]], sides[1], lineno=0)
    return statement


def _test_in_while(body: list[ast.stmt]) -> None:
    """`running = test` before a loop and at its end, as `while test`."""
    for index in reversed(range(1, len(body))):
        loop = body[index]
        if not (isinstance(loop, ast.While) and isinstance(loop.test, ast.Name)):
            continue
        flag, start = loop.test.id, index - 1
        while start and assigned_name(body[start]) not in (flag, None):
            start -= 1
        ends = [x for x in loop.body if assigned_name(x) == flag]
        mentions = sum(getattr(x, "id", "") == flag for x in ast.walk(loop))
        first = body[start]
        if assigned_name(first) != flag or len(ends) != 1 or mentions != 2:
            continue
        assert isinstance(first, ast.Assign)
        used = {x.id for x in ast.walk(first.value) if isinstance(x, ast.Name)}
        between = [*body[start + 1 : index], *loop.body[loop.body.index(ends[0]) + 1 :]]
        quiet = all(assigned_name(x) not in (None, *used) or _is_append(x, used) for x in between)
        if quiet and ast.unparse(first) == ast.unparse(ends[0]) and flag not in used:
            loop.test = first.value
            loop.body[:] = [x for x in loop.body if x is not ends[0]] or [ast.Pass()]
            del body[start]


def _is_append(statement: ast.stmt, spared: Collection[str]) -> bool:
    match statement:
        case ast.Expr(ast.Call(ast.Attribute(ast.Name(name), "append"))):
            return name not in spared
    return False


def _always_ends_by_assigning(statement: ast.stmt, name: str) -> bool:
    if not isinstance(statement, ast.If):
        return assigned_name(statement) == name
    arms = statement.body, statement.orelse
    return all(arm and _always_ends_by_assigning(arm[-1], name) for arm in arms)


def _returning(body: list[ast.stmt]) -> list[ast.stmt]:
    *rest, last = body
    if isinstance(last, ast.Assign):
        return [*rest, ast.copy_location(ast.Return(last.value), last)]
    assert isinstance(last, ast.If)
    early = ast.copy_location(ast.If(last.test, _returning(last.body), []), last)
    return [*rest, early, *_returning(last.orelse)]


def _return_in_arms(function: ast.FunctionDef) -> None:
    match function.body:
        case [*_, last, ast.Return(ast.Name(name))] if _always_ends_by_assigning(last, name):
            function.body = _returning(function.body[:-1])


def _join_branches(body: list[ast.stmt]) -> None:
    """Two in a row on one test, which the first leaves as it is."""
    for index in reversed(range(1, len(body))):
        first, second = body[index - 1 : index + 1]
        if isinstance(first, ast.If) and isinstance(second, ast.If):
            assigned = {x.id for x in name_nodes(first) if isinstance(x.ctx, ast.Store)}
            is_same = ast.dump(first.test) == ast.dump(second.test)
            calls = any(isinstance(x, ast.Call) for x in ast.walk(first.test))
            if is_same and not calls and assigned.isdisjoint(names_in(first.test)):
                first.body += second.body
                first.orelse += second.orelse
                del body[index]


def _convert_once(body: list[ast.stmt]) -> None:
    """`a = np.asarray(a)` joins the step before it, or goes if that wrote into `a`."""
    for index in reversed(range(1, len(body))):
        first, second = body[index - 1 : index + 1]
        name = assigned_name(second)
        if name and ast.unparse(second) == f"{name} = np.asarray({name})":
            if isinstance(first, ast.Expr) and ast.unparse(first).endswith(f" out={name})"):
                del body[index]
            elif isinstance(first, ast.Assign) and assigned_name(first) == name:
                first.value = fill("np.asarray(_0)", first.value)
                del body[index]


def as_conditionals(function: ast.FunctionDef) -> None:
    """A branch that only chooses the value of one name, on one line if it fits."""
    for body in bodies(function):
        for index, statement in enumerate(body):
            match statement:
                case ast.If(test, [ast.Assign() as first], [ast.Assign() as second]):
                    choice = ast.IfExp(test, first.value, second.value)
                    is_flat = not any(isinstance(x, ast.IfExp) for x in (first.value, second.value))
                    name = assigned_name(first) or ""
                    hands_on = any(isinstance(x.value, ast.Name) for x in (first, second))
                    fits = len(name * (not hands_on) + ast.unparse(choice)) < _LONGEST_CHOICE
                    if name and name == assigned_name(second) and is_flat and fits:
                        body[index] = ast.copy_location(
                            ast.Assign(first.targets, choice), statement
                        )


def after_naming(function: ast.FunctionDef, numbers: Collection[str], returns_early: bool) -> None:
    for body in bodies(function):
        kept = (statement for statement in body if not _is_idle(statement))
        body[:] = [_shortened(statement, numbers) for statement in kept]
        _test_in_while(body)
        if not returns_early:
            _convert_once(body)
        _join_branches(body)
    if returns_early:
        _return_in_arms(function)


def _says_too_little(value: ast.expr) -> bool:
    """Whether a type checker would take a name for None or for an empty tuple ever after."""
    if isinstance(value, ast.IfExp):
        return _says_too_little(value.body) or _says_too_little(value.orelse)
    return isinstance(value, ast.Constant | ast.Tuple) and ast.unparse(value) in ("None", "()")


def annotate(function: ast.FunctionDef, mixed: Collection[str], types: Mapping[str, str]) -> None:
    """Each name's first assignment says that it holds several sorts of value, if it does."""
    assignments = [x for body in bodies(function) for x in body if isinstance(x, ast.Assign)]
    vague = {assigned_name(x) or "" for x in assignments if _says_too_little(x.value)}
    loose = dict.fromkeys({*mixed, *vague} - {x.arg for x in function.args.args}, "Any")

    def visit(body: list[ast.stmt], waiting: dict[str, str]) -> None:
        for index, statement in enumerate(body):
            match statement:  # a checker skips the arm for an absent input, and its annotations
                case ast.If(ast.Compare(_, [ast.Is()]) as test, [*_, last] as absent, [_, *_]):
                    if assigned_name(last) in types.keys() & waiting.keys():
                        statement.test = negation(test)
                        statement.body, statement.orelse = statement.orelse, absent
            if isinstance(statement, ast.Assign):
                target = statement.targets[0]
                names = [x.id for x in name_nodes(target) if isinstance(x.ctx, ast.Store)]
                kinds = [load(waiting.pop(name)) for name in names if name in waiting]
                if kinds and isinstance(target, ast.Name):
                    typed = ast.AnnAssign(target, kinds[0], statement.value, 1)
                    body[index] = ast.copy_location(typed, statement)
            inner = dict(loose) if isinstance(statement, ast.FunctionDef) else waiting
            visit(getattr(statement, "body", []), inner)
            visit(getattr(statement, "orelse", []), inner)

    visit(function.body, {**loose, **types})
