"""How a change in place is spelt."""

import ast
from collections.abc import Sequence

from ...ir.container_types import PATH, index_parts, is_basic
from ...ir.graph import Apply, Operation
from ...ir.inference import Types
from ...ir.python_types import parsed
from ...ir.types import Is, Type
from .expressions import subscript, without_sign
from .syntax import assign, fill, load, store


def copy_of(value: ast.expr, known: Type, is_cotangent: bool) -> ast.expr:
    """A cotangent that can be changed owns its items too, so that their parts can be."""
    if known.is_(Is.NUMPY):
        return fill("_0.copy()", value)
    return fill("deep_copy(_0, list)" if is_cotangent else "writable(_0)", value)


def operator_for(op: Operation | None) -> ast.operator | None:
    """The one with which an operation can write its result over its first argument."""
    spelt = parsed(getattr(op, "syntax", "") or "_")
    is_by_entry = isinstance(spelt, ast.BinOp) and not isinstance(spelt.op, ast.MatMult)
    return spelt.op if is_by_entry and isinstance(spelt, ast.BinOp) else None


def _added(target: ast.Name | ast.Subscript, more: ast.expr) -> ast.stmt:
    positive = without_sign(more)
    return ast.AugAssign(target, ast.Sub() if positive else ast.Add(), positive or more)


def _place(name: str, index: ast.expr, steps: Sequence[Type] | None) -> ast.Subscript:
    found: ast.expr = load(name)
    for step in index.elts if steps and isinstance(index, ast.Tuple) else [index]:
        found = ast.Subscript(found, subscript(step), ast.Load())
    assert isinstance(found, ast.Subscript)
    return found


def mutation(
    node: Apply, names: Sequence[str], others: Sequence[ast.expr], types: Types
) -> ast.stmt:
    """The statement, where the first of the results' names already holds the value to change."""
    name, target = node.op.name, load(names[0])
    if name == "accumulate":
        return _added(store(names[0]), others[0])
    if name == "append":
        return ast.Expr(fill("_0.append(_1)", target, others[0]))
    if others:
        index = types[node.args[1]]
        steps = index.items if index.keys == PATH else None
        is_written_out = not steps or isinstance(others[0], ast.Tuple)
        direct = (
            is_written_out
            and types[node.args[0]].is_(Is.ARRAY)
            and all(map(is_basic, steps or [index]))
        )
        takes_an_axis = any(
            x.is_(Is.SLICE) or x.is_integer for y in steps or [index] for x in index_parts(y)
        )
        if name == "setitem" and (direct or not steps):
            return ast.Assign([_place(names[0], others[0], steps)], others[1], lineno=0)
        if name == "add_at" and direct and takes_an_axis:
            return _added(_place(names[0], others[0], steps), others[1])
        name = (
            {"setitem": "set_along", "add_at": "add_along", "take_out": "take_out_along"}[name]
            if steps
            else name
        )
        by_step = steps and isinstance(others[0], ast.Tuple)
        others = [
            ast.Tuple([*map(as_index, others[0].elts)])
            if by_step and isinstance(others[0], ast.Tuple)
            else as_index(others[0]),
            *others[1:],
        ]
    return assign(
        [*names] if len(names) > 1 else names[0], ast.Call(load(name), [target, *others], [])
    )


def as_index(index: ast.expr) -> ast.expr:
    """With slices in Python's own notation."""
    written = subscript(index)
    parts = written.elts if isinstance(written, ast.Tuple) else [written]
    return fill("np.s_[_0]", written) if any(isinstance(x, ast.Slice) for x in parts) else index
