"""How a change in place is spelt."""

import ast
import copy
from collections.abc import Sequence

from ...ir.container_types import PATH, index_parts, is_basic
from ...ir.graph import Apply, Operation
from ...ir.inference import Types
from ...ir.python_types import parsed
from ...ir.types import Holds, Is, Type
from .expressions import subscript, without_sign
from .syntax import assign, fill, load, store

_ALONG = {"setitem": "set_along", "add_at": "add_along", "take_out": "take_out_along"}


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
    node: Apply, names: Sequence[str], others: Sequence[ast.expr], types: Types, is_plain: bool
) -> list[ast.stmt]:
    """The statements, where the first of the results' names already holds the value to change."""
    name, target = node.op.name, load(names[0])
    if name == "accumulate":
        return [_added(store(names[0]), others[0])]
    if name == "append":
        return [ast.Expr(fill("_0.append(_1)", target, others[0]))]
    if name == "split_last" and is_plain and types[node.args[0]].is_(Is.ARRAY):
        return [assign([*names], fill("_0[:-1], _0[-1]", target))]
    if others:
        index, spelt = types[node.args[1]], others[0]
        steps = index.items if index.keys == PATH else None
        is_written_out = not steps or isinstance(spelt, ast.Tuple)
        is_array, each = types[node.args[0]].is_(Is.ARRAY), steps or [index]
        direct = is_written_out and is_array and all(map(is_basic, each))
        takes_an_axis = any(x.is_(Is.SLICE) or x.is_integer for y in each for x in index_parts(y))
        if name == "setitem" and (direct or not steps):
            return [ast.Assign([_place(names[0], spelt, steps)], others[1], lineno=0)]
        is_mask = is_array and index.is_(Is.ARRAY) and index.dtype.holds == Holds.BOOL
        if name == "add_at" and ((direct and takes_an_axis) or is_mask):
            return [_added(_place(names[0], spelt, steps), others[1])]
        if name == "add_at" and is_plain and is_array and types[node.args[0]].rank and not steps:
            return [ast.Expr(fill("np.add.at(_0, _1, _2)", target, as_index(spelt), others[1]))]
        if name == "take_out" and direct and takes_an_axis:
            part = _place(names[0], copy.deepcopy(spelt), steps)
            kept = part if types[node.results[1]].is_fixed else fill("_0.copy()", part)
            emptied = ast.Assign([_place(names[0], spelt, steps)], ast.Constant(0), lineno=0)
            return [assign(names[1], kept), emptied]
        name = _ALONG[name] if steps else name
        parts = spelt.elts if steps and isinstance(spelt, ast.Tuple) else None
        others = [ast.Tuple([*map(as_index, parts)]) if parts else as_index(spelt), *others[1:]]
    call = ast.Call(load(name), [target, *others], [])
    return [assign([*names] if len(names) > 1 else names[0], call)]


def as_index(index: ast.expr) -> ast.expr:
    """With slices in Python's own notation."""
    written = subscript(index)
    parts = written.elts if isinstance(written, ast.Tuple) else [written]
    return fill("np.s_[_0]", written) if any(isinstance(x, ast.Slice) for x in parts) else index
