"""The shortest ways to write a branch, and a loop's hand-over to its next trip."""

import ast
from collections.abc import Mapping

from .expressions import negation
from .naming import Names
from .syntax import assign, fill, names_in


def as_test(value: ast.expr) -> ast.expr:
    """An expression that is true just when this one is."""
    match value:
        case ast.IfExp(
            ast.Compare(left, ops, rights), ast.Compare(middle, more, others), ast.Constant(False)
        ) if ast.dump(rights[-1]) == ast.dump(middle):
            return ast.Compare(left, [*ops, *more], [*rights, *others])
        case ast.IfExp(test, then, ast.Constant(False)):
            return ast.BoolOp(ast.And(), [as_test(test), as_test(then)])
        case ast.IfExp(test, ast.Constant(True), orelse):
            return ast.BoolOp(ast.Or(), [as_test(test), as_test(orelse)])
        case ast.Call(ast.Name("bool"), [inner]):
            return as_test(inner)
        case ast.BoolOp(op, values):
            return ast.BoolOp(op, [*map(as_test, values)])
        case ast.UnaryOp(ast.Not(), inner):
            return negation(as_test(inner), as_truth=True)
    return value


def are_short(names: Names, *parts: ast.expr) -> bool:
    """Whether they read well as one conditional expression."""
    nested = any(isinstance(part, ast.IfExp) for part in parts)
    return not nested and sum(map(names.width, parts)) < 100


def branch(test: ast.expr, then: list[ast.stmt], orelse: list[ast.stmt]) -> list[ast.stmt]:
    if not then:
        return [ast.If(negation(test, as_truth=True), orelse, [])] if orelse else []
    return [ast.If(test, then, orelse)]


def assignments(updates: Mapping[str, ast.expr]) -> list[ast.stmt]:
    """One after another, unless a new value reads an old one that would be gone by then."""
    changes = {name: x for name, x in updates.items() if getattr(x, "id", None) != name}
    names = list(changes)
    if any(not names_in(x).isdisjoint(names[:i]) for i, x in enumerate(changes.values())):
        return [assign(names, ast.Tuple([*changes.values()], ast.Load()))]
    return [assign(name, value) for name, value in changes.items()]


def conditional(test: ast.expr, then: ast.expr, orelse: ast.expr) -> ast.expr:
    if ast.dump(then) == ast.dump(orelse):
        return then
    match test, then:
        case ast.Compare(ast.Constant(str()) as key, [ast.In()], [table]), ast.Subscript() if (
            isinstance(orelse, ast.Constant | ast.Name)
            and ast.unparse(then) == ast.unparse(fill("_0[_1]", table, key))
        ):
            return fill("_0.get(_1, _2)", table, key, orelse)
    match then, orelse:
        case ast.Constant(True), ast.Constant(False):
            return fill("bool(_0)", test)
        case ast.Constant(False), ast.Constant(True):
            return fill("not _0", test)
    if ast.dump(test) == ast.dump(orelse):
        return fill("_0 and _1", test, then)
    if ast.dump(test) == ast.dump(then):
        return fill("_0 or _1", test, orelse)
    choice = fill("_1 if _0 else _2", test, then, orelse)
    return as_test(choice) if isinstance(test, ast.Compare) else choice
