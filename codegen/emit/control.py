"""The shortest ways to write a branch, and a loop's hand-over to its next trip."""

import ast
from collections.abc import Iterable, Mapping

from .expressions import fill, negation
from .imports import names_in


def indent(lines: Iterable[str]) -> list[str]:
    return ["    " + line for line in lines]


def as_test(value: ast.expr) -> ast.expr:
    """An expression that is true just when this one is."""
    match value:
        case ast.IfExp(test, then, ast.Constant(False)):
            return ast.BoolOp(ast.And(), [as_test(test), as_test(then)])
        case ast.IfExp(test, ast.Constant(True), orelse):
            return ast.BoolOp(ast.Or(), [as_test(test), as_test(orelse)])
        case ast.Call(ast.Name("bool"), [inner]):
            return inner
    return value


def branch_lines(test: ast.expr, then: list[str], orelse: list[str]) -> list[str]:
    """The shortest statement that runs one of these."""
    if not then:
        return branch_lines(negation(test, as_truth=True), orelse, []) if orelse else []
    if len(then) == len(orelse) == 1:
        match ast.parse(then[0]).body[0], ast.parse(orelse[0]).body[0]:
            case ast.Assign([ast.Name(name)], first), ast.Assign([ast.Name(other)], second) if (
                name == other
            ):
                return [f"{name} = {ast.unparse(conditional(test, first, second))}"]
    lines = [f"if {ast.unparse(test)}:", *indent(then)]
    tops = [line for line in orelse if not line.startswith(" ")]
    if (
        tops
        and tops[0].startswith("if ")
        and all(x.startswith(("elif ", "else:")) for x in tops[1:])
    ):
        return [*lines, "el" + orelse[0], *orelse[1:]]
    return [*lines, "else:", *indent(orelse)] if orelse else lines


def assignments(updates: Mapping[str, ast.expr]) -> list[str]:
    """One after another, unless a new value reads an old one that would be gone by then."""
    names, texts = list(updates), [ast.unparse(value) for value in updates.values()]
    if any(not names_in(ast.parse(x)).isdisjoint(names[:i]) for i, x in enumerate(texts)):
        return [f"{', '.join(names)} = {', '.join(texts)}"]
    return [f"{name} = {text}" for name, text in zip(names, texts, strict=True)]


def conditional(test: ast.expr, then: ast.expr, orelse: ast.expr) -> ast.expr:
    match then, orelse:
        case ast.Constant(True), ast.Constant(False):
            return fill("bool(_0)", test)
        case ast.Constant(False), ast.Constant(True):
            return fill("not _0", test)
    if ast.dump(test) == ast.dump(orelse):
        return fill("_0 and _1", test, then)
    if ast.dump(test) == ast.dump(then):
        return fill("_0 or _1", test, orelse)
    return fill("_1 if _0 else _2", test, then, orelse)
