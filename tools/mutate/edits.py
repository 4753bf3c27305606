"""The small slips that people make in a formula, as edits of its syntax tree."""

import ast
import copy
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from random import Random

_OTHER_COMPARISON: dict[type[ast.cmpop], type[ast.cmpop]] = {
    **{ast.Lt: ast.LtE, ast.LtE: ast.Lt, ast.Gt: ast.GtE, ast.GtE: ast.Gt},
    **{ast.Eq: ast.NotEq, ast.NotEq: ast.Eq},
}
_OTHER_STRING = {"N": "T", "T": "C", "C": "T"}
_DROPPED_CALLS = {
    "conj": "missing conjugate",
    **dict.fromkeys(("transpose", "matrix_transpose"), "missing transpose"),
    **dict.fromkeys(("tril", "triu"), "missing mask"),
    **dict.fromkeys(("flip", "roll", "swapaxes", "moveaxis"), "wrong axis"),
}


@dataclass(frozen=True)
class Edit:
    kind: str
    description: str
    statements: tuple[ast.stmt, ...]
    line: int


def _of_constant(value: object) -> Iterator[tuple[str, ast.expr]]:
    if isinstance(value, bool):
        yield "constant", ast.Constant(not value)
    elif isinstance(value, int | float | complex):
        yield "constant", ast.Constant(value + 1)
    elif isinstance(value, str) and value in _OTHER_STRING:
        yield "missing transpose", ast.Constant(_OTHER_STRING[value])
    elif isinstance(value, str) and "->" in value and value[-2:].isalpha():
        yield "missing transpose", ast.Constant(value[:-2] + value[:-3:-1])


def _of_call(node: ast.Call) -> Iterator[tuple[str, ast.expr]]:
    name, args = ast.unparse(node.func).rpartition(".")[2], node.args
    if name in _DROPPED_CALLS and (args or isinstance(node.func, ast.Attribute)):
        yield _DROPPED_CALLS[name], args[0] if args else getattr(node.func, "value", node)
    if name == "where" and len(args) == 3:
        yield from (("missing mask", arm) for arm in args[1:])
        yield "swapped operand", ast.Call(node.func, [args[0], args[2], args[1]], node.keywords)
    if name in ("sum", "mean", "max", "min") and len(args) == 2:
        yield "wrong axis", ast.Call(node.func, [args[0], ast.Constant(0)], node.keywords)


def _replacements(node: ast.AST, inputs: Sequence[str]) -> Iterator[tuple[str, ast.expr]]:
    match node:
        case ast.BinOp(left, op, right):
            yield from (("dropped term", side) for side in (left, right))
            if isinstance(op, ast.Add | ast.Sub):
                yield (
                    "sign",
                    ast.BinOp(left, ast.Add() if type(op) is ast.Sub else ast.Sub(), right),
                )
            if isinstance(op, ast.Sub | ast.Div | ast.Pow | ast.MatMult):
                yield "swapped operand", ast.BinOp(right, op, left)
        case ast.UnaryOp(ast.USub(), operand):
            yield "sign", operand
        case ast.Compare(left, [op], right) if type(op) in _OTHER_COMPARISON:
            yield "missing mask", ast.Compare(left, [_OTHER_COMPARISON[type(op)]()], right)
        case ast.Attribute(value, "T" | "mT"):
            yield "missing transpose", value
        case ast.Tuple([first, second], ast.Load()):
            yield "swapped operand", ast.Tuple([second, first], ast.Load())
        case ast.Constant(constant):
            yield from _of_constant(constant)
        case ast.Call():
            yield from _of_call(node)
        case ast.Name("g", ast.Load()):
            yield "sign", ast.UnaryOp(ast.USub(), node)
            yield "constant", ast.BinOp(node, ast.Mult(), ast.Constant(1.000000001))
        case ast.Name("axis" | "axes", ast.Load()):
            yield "wrong axis", ast.Constant(-1)
        case ast.Name(name, ast.Load()) if name in inputs and len(inputs) > 1:
            yield "swapped operand", ast.Name(inputs[inputs.index(name) - 1], ast.Load())


def _is_mathematics(node: ast.AST) -> bool:
    """Not a signature, or one of the lines of a module that take its arguments in."""
    if isinstance(node, ast.If):
        return not isinstance(node.body[0], ast.Raise)
    if isinstance(node, ast.Try):  # a module's only reword an error
        return not all(isinstance(x.body[-1], ast.Raise) for x in node.handlers)
    taking = isinstance(node, ast.Call) and ast.unparse(node.func).startswith(("_OP.", "check_"))
    annotates = isinstance(node, ast.Subscript) and ast.unparse(node.value) in ("tuple", "list")
    return not (taking or annotates or isinstance(node, ast.arguments))


def _nodes(node: ast.AST) -> Iterator[ast.AST]:
    if _is_mathematics(node):
        yield node
        asides = [getattr(node, x, None) for x in ("annotation", "returns")]
        for child in ast.iter_child_nodes(node):
            if child not in (*asides, *getattr(node, "decorator_list", ())):
                yield from _nodes(child)


def edits(
    statements: Sequence[ast.stmt], inputs: Sequence[str], most: int | None = None
) -> Iterator[Edit]:
    """Each distinct result of one slip, or a seeded sample of them."""
    tree = ast.Module(list(statements), [])
    seen = {ast.unparse(tree)}
    slips = [(node, *found) for node in _nodes(tree) for found in _replacements(node, inputs)]
    for node, kind, new in Random(0).sample(slips, min(most, len(slips))) if most else slips:
        # To a deep copy, the new node is the copy that it has already made of the old.
        changed = copy.deepcopy(tree, {id(node): ast.copy_location(copy.deepcopy(new), node)})
        if (text := ast.unparse(ast.fix_missing_locations(changed))) not in seen:
            seen.add(text)
            line = getattr(node, "lineno", 1)
            description = f"line {line}: {ast.unparse(node)} -> {ast.unparse(new)}"
            yield Edit(kind, description, tuple(changed.body), line)
