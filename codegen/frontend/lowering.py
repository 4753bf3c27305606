"""Rewrites a function's syntax tree so that it has fewer kinds of statement to read."""

import ast
import copy
from collections.abc import Iterator, Sequence
from functools import lru_cache
from itertools import pairwise
from typing import Any, TypeVar

Tree = TypeVar("Tree", bound=ast.AST)

# A positional pattern of one of these stands for the subject itself.
_WHOLE = (bool, bytes, dict, float, frozenset, int, list, set, str, tuple)


def _matches(_: Any) -> bool:
    return True


def _part(subject: Any, kind: Any, place: int) -> Any:
    is_whole = issubclass(kind, _WHOLE) and not hasattr(kind, "__match_args__")
    return subject if is_whole else getattr(subject, kind.__match_args__[place])


def _others(table: Any, *keys: Any) -> Any:
    return {key: table[key] for key in table if key not in keys}


def _is_a(subject: ast.expr, kinds: Any) -> ast.expr:
    return _call(isinstance, subject, kinds)


def _literal(value: Any) -> ast.expr:
    return value if isinstance(value, ast.expr) else ast.Constant(value)


def _call(function: Any, *args: Any) -> ast.expr:
    return ast.Call(_literal(function), [*map(_literal, args)], [])


def _compare(left: Any, op: ast.cmpop, right: Any) -> ast.expr:
    return ast.Compare(_literal(left), [op], [_literal(right)])


def _item(subject: ast.expr, key: Any) -> ast.expr:
    return ast.Subscript(subject, _literal(key), ast.Load())


def _all(tests: Sequence[ast.expr]) -> ast.expr:
    return ast.BoolOp(ast.And(), [ast.Constant(True), *tests])


def _binding(name: str | None, value: ast.expr) -> Iterator[ast.expr]:
    if name:
        yield _call(_matches, ast.NamedExpr(ast.Name(name, ast.Store()), value))


def _sequence(subject: ast.expr, patterns: Sequence[ast.pattern]) -> Iterator[ast.expr]:
    count = len(patterns)
    star = next((i for i, x in enumerate(patterns) if isinstance(x, ast.MatchStar)), count)
    yield _is_a(subject, (list, tuple, range))
    yield _compare(
        _call(len, subject), ast.GtE() if star < count else ast.Eq(), count - (star < count)
    )
    for place, pattern in enumerate(patterns):
        if isinstance(pattern, ast.MatchStar):
            rest = _item(subject, slice(star, star + 1 - count or None))
            yield from _binding(pattern.name, _call(list, rest))
        else:
            yield from _tests(_item(subject, place if place < star else place - count), pattern)


def _tests(subject: ast.expr, pattern: ast.pattern) -> Iterator[ast.expr]:
    """Expressions that are all true if the subject matches, and that bind the pattern's names."""
    match pattern:
        case ast.MatchValue(value):
            yield _compare(subject, ast.Eq(), value)
        case ast.MatchSingleton(constant):
            yield _compare(subject, ast.Is(), constant)
        case ast.MatchAs(inner, name):
            yield from _tests(subject, inner) if inner else ()
            yield from _binding(name, subject)
        case ast.MatchOr(patterns):
            yield ast.BoolOp(ast.Or(), [_all([*_tests(subject, x)]) for x in patterns])
        case ast.MatchSequence(patterns):
            yield from _sequence(subject, patterns)
        case ast.MatchMapping(keys, patterns, rest):
            yield _is_a(subject, dict)
            for key, inner in zip(keys, patterns, strict=True):
                yield _compare(key, ast.In(), subject)
                yield from _tests(_item(subject, key), inner)
            yield from _binding(rest, _call(_others, subject, *keys))
        case ast.MatchClass(kind, patterns, names, named):
            yield _is_a(subject, kind)
            for place, inner in enumerate(patterns):
                yield from _tests(_call(_part, subject, kind, place), inner)
            for label, inner in zip(names, named, strict=True):
                yield _call(hasattr, subject, label)
                yield from _tests(ast.Attribute(subject, label, ast.Load()), inner)


class _Lowering(ast.NodeTransformer):
    def __init__(self, first: str, owner: str) -> None:
        self._first, self._owner = first, owner.lstrip("_")

    def visit_Match(self, node: ast.Match) -> list[ast.stmt]:
        self.generic_visit(node)
        name, rest = f"subject_{node.lineno}", list[ast.stmt]()
        for case in reversed(node.cases):
            tests = [*_tests(ast.Name(name, ast.Load()), case.pattern), *filter(None, [case.guard])]
            chosen = ast.copy_location(ast.If(_all(tests), case.body, rest), case.pattern)
            rest = [chosen] if tests else case.body
        first = ast.Assign([ast.Name(name, ast.Store())], node.subject)
        return [ast.copy_location(first, node.subject), *rest]

    def visit_Expr(self, node: ast.Expr) -> ast.stmt:
        self.generic_visit(node)
        if not isinstance(node.value, ast.YieldFrom):
            return node
        name = f"item_{node.lineno}"
        each = ast.Expr(ast.Yield(ast.Name(name, ast.Load())))
        loop = ast.For(ast.Name(name, ast.Store()), node.value.value, [each], [])
        return ast.copy_location(loop, node)

    def visit_Call(self, node: ast.Call) -> ast.expr:
        self.generic_visit(node)
        if getattr(node.func, "id", "") == "super" and self._first and not node.args:
            node.args = [ast.Name("__class__", ast.Load()), ast.Name(self._first, ast.Load())]
        return node

    def visit_Attribute(self, node: ast.Attribute) -> ast.expr:
        self.generic_visit(node)
        if self._owner and node.attr.startswith("__") and not node.attr.endswith("__"):
            node.attr = f"_{self._owner}{node.attr}"
        return node


@lru_cache(maxsize=4096)
def _lowered(node: Any, qualified: str) -> Any:
    """Without `match`, `yield from`, a bare `super()`, and the private names of a class."""
    places = [*node.args.posonlyargs, *node.args.args]
    path = qualified.split(".")
    classes = [x for x, then in pairwise(path) if "<locals>" not in (x, then)]
    lowering = _Lowering(places[0].arg if places else "", classes[-1] if classes else "")
    return ast.fix_missing_locations(lowering.visit(copy.deepcopy(node)))


def lowered(node: Tree, qualified: str) -> Tree:
    """`qualified` is the function's name after those of its classes."""
    found: Tree = _lowered(node, qualified) if _needs_lowering(node) else node
    return found


@lru_cache(maxsize=4096)
def _needs_lowering(node: ast.AST) -> bool:
    return any(
        isinstance(x, ast.Match | ast.YieldFrom)
        or getattr(x, "id", "") == "super"
        or (getattr(x, "attr", "").startswith("__") and not getattr(x, "attr", "").endswith("__"))
        for x in ast.walk(node)
    )
