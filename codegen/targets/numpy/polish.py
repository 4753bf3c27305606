"""Small rewrites of a printed function that make it read as a person would have written it."""

import ast
from collections import Counter
from collections.abc import Collection, Mapping

from ...ir.primitives import PRIMITIVES
from .expressions import negation
from .mutations import operator_for
from .syntax import assigned_name, bodies, load, name_nodes, store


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


def before_naming(function: ast.FunctionDef, values: Collection[str]) -> None:
    names = name_nodes(function)
    reads = Counter(node.id for node in names if isinstance(node.ctx, ast.Load))
    reads.update(
        x.target.id
        for body in bodies(function)
        for x in body
        if isinstance(x, ast.AugAssign) and isinstance(x.target, ast.Name)
    )
    for body in bodies(function):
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
        case ast.Assign([target], value):
            return isinstance(value, ast.Name | ast.Tuple) and ast.unparse(target) == ast.unparse(
                value
            )
        case ast.If(body=[], orelse=[]):
            return True
    return isinstance(statement, ast.Pass)


def _text(body: list[ast.stmt]) -> list[str]:
    return [ast.dump(statement) for statement in body]


def _shortened(statement: ast.stmt, numbers: Collection[str]) -> ast.stmt:
    return ast.copy_location(_shorter(statement, numbers), statement)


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
        ) if left == out and (op := operator_for(PRIMITIVES.get(name))):
            return ast.AugAssign(store(out), op, right)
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
        case ast.Assign([ast.Tuple(targets)], ast.Tuple(values)) if len(targets) == len(values):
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


def after_naming(function: ast.FunctionDef, numbers: Collection[str], returns_early: bool) -> None:
    for body in bodies(function):
        kept = (statement for statement in body if not _is_idle(statement))
        body[:] = [_shortened(_shortened(statement, numbers), numbers) for statement in kept]
        _test_in_while(body)
    if returns_early:
        _return_in_arms(function)


def annotate(function: ast.FunctionDef, mixed: Collection[str], types: Mapping[str, str]) -> None:
    """Each name's first assignment says that it holds several sorts of value, if it does."""
    waiting = {**types, **dict.fromkeys(mixed, "Any")}

    def visit(body: list[ast.stmt], waiting: dict[str, str]) -> None:
        for index, statement in enumerate(body):
            if isinstance(statement, ast.Assign) and (name := assigned_name(statement)) in waiting:
                typed = ast.AnnAssign(
                    store(name or ""), load(waiting.pop(name or "")), statement.value, 1
                )
                body[index] = ast.copy_location(typed, statement)
            inner = (
                dict.fromkeys(mixed, "Any") if isinstance(statement, ast.FunctionDef) else waiting
            )
            visit(getattr(statement, "body", []), inner)
            visit(getattr(statement, "orelse", []), inner)

    visit(function.body, waiting)
