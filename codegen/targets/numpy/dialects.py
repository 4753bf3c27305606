"""Spellings for compiled functions, which depend on where the text will run.

A file with shapes is read, and holds a copy of whatever support code it calls, so it keeps to
NumPy's and SciPy's own words where it can. A running program takes what is quickest.
"""

import ast
from collections.abc import Sequence

from ...ir.graph import Apply, Const
from ...ir.inference import Types
from ...ir.primitives import primitive_of
from ...ir.type_rules import Call
from ...ir.types import Is
from .syntax import fill, load


def plain_template(node: Apply, types: Types) -> str:
    """That of a primitive's record, if it is applied to plain arrays of known ranks."""
    op = primitive_of(node)
    if not op.plain:
        return ""
    given = [types[x] for x in node.args]
    data = op.data(given) if op.by_entry or op.takes_sparse else given[:1]
    arrays = (x for x in data if not (x.is_python or x.is_(Is.TUPLE)))
    if not all(x.is_(Is.NUMERIC) and x.rank is not None for x in arrays):
        return ""
    if callable(op.plain):
        return op.plain(Call(op, given))
    if not (given[0].rank and types[node.results[0]].is_floating):
        return ""
    if "(" in op.plain:
        return op.plain
    options = [*enumerate(op.signature.parameters.values())][1:]
    keywords = (f", {x.name}=_{i}" for i, x in options if node.args[i] != Const(x.default))
    return f"{op.plain}(_0{''.join(keywords)})"


def is_cheap(value: ast.expr) -> bool:
    """Whether it may as well be written twice."""
    while isinstance(value, ast.Attribute):
        value = value.value
    return isinstance(value, ast.Name | ast.Constant)


def tidied(call: ast.expr) -> ast.expr:
    """`f(*(a, b))` as `f(a, b)`, and `where(..., g * (1 / x))` as `where(..., g / x)`."""
    if isinstance(call, ast.Call):
        match call.args:
            case [*first, ast.Starred(ast.Tuple(items))]:
                call.args = [*first, *items]
            case [_, _, ast.BinOp(g, ast.Mult(), ast.BinOp(ast.Constant(1), ast.Div(), x))]:
                call.args[-1] = ast.BinOp(g, ast.Div(), x)
    return call


def quickly(node: Apply, args: Sequence[ast.expr], types: Types) -> ast.expr | None:
    """By a primitive's `quick` function, unless it gives one number."""
    name, given = getattr(node.op, "quick", ""), types[node.results[0]]
    is_fit = name and given.rank != 0 and not given.is_python
    return ast.Call(load(name), [*args], []) if is_fit else None


def for_a_running_backward(node: Apply, args: Sequence[ast.expr], types: Types) -> ast.expr | None:
    """`dot` starts sooner than `@`. It may take 0 times NaN for 0, which a forward must not."""
    is_product = node.op.name == "matmul" and all(types[x].is_floating for x in node.args)
    is_low = all(types[x].is_(Is.ARRAY) and types[x].rank in (1, 2) for x in node.args)
    return fill("_0.dot(_1)", *args) if is_product and is_low else quickly(node, args, types)
