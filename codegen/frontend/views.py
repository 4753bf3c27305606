"""Views of arrays: how one is read again from its array, and how a change to it is put back."""

from collections.abc import Iterator
from dataclasses import replace
from typing import Any

import numpy as np

from ..ir.external import OVERLAP, External, constant_python
from ..ir.graph import Apply, Atom, Const, Var
from ..ir.shapes import of_rank
from ..ir.types import Is
from .context import Context
from .identities import can_change
from .operands import STORED
from .sharing import Region
from .sorts import NUMBERS, Sort
from .values import Cell, Held, Value, View

OVERLAPS = constant_python("overlaps(_0, _1)", OVERLAP)
_NUMBERED = constant_python("np.arange(np.size(_0)).reshape(np.shape(_0))", "places")
# These keep the entries in their order. The others, where they give a view, move or pick some.
_IN_ORDER = (
    *("array", "asanyarray", "asarray", "ascontiguousarray", "asfortranarray", "astype"),
    *("atleast_1d", "atleast_2d", "atleast_3d", "expand_dims", "ravel", "reshape", "squeeze"),
)
_ALWAYS = (
    *("T", "mT", "flip", "fliplr", "flipud", "matrix_transpose", "moveaxis", "permute_dims"),
    *("swapaxes", "transpose"),
)
_OTHERS = ("broadcast_to", "diag", "diagonal", "einsum", "rollaxis", "rot90", "sliding_window_view")


def note_item(context: Context, item: Value, array: Value, index: Atom, is_basic: bool) -> None:
    """Without types, `a[i]` is mostly a number, and to follow it would make all of `a` active."""
    is_followed = context.sort(item) is Sort.ARRAY or context.facts.types
    is_part = context.sort(array) in NUMBERS
    if isinstance(item, Cell) and isinstance(array, Cell) and is_part and is_followed:
        item.view = View(array, "getitem", (index,), is_basic)


def note_view(context: Context, result: Value, name: str, *arguments: Value) -> Value:
    """The result of a call of this name, which may be a view of the first array that it takes."""
    arrays = [x for x in arguments if isinstance(x, Cell)]
    if name not in (*_IN_ORDER, *_ALWAYS, *_OTHERS) or not (arrays and isinstance(result, Cell)):
        return result
    array, node = arrays[0], context.builder.producers.get(getattr(result.value, "atom", Var()))
    is_one = len(arrays) == 1 or name not in ("einsum", "atleast_1d", "atleast_2d", "atleast_3d")
    if isinstance(node, Apply) and is_one and context.sort(array) in NUMBERS:
        is_direct = node.args[:1] == (context.state.get(array).atom,)
        if is_direct and result.region.root is array.region.root and not result.view:
            result.view = View(array, node.op, node.args[1:], name in _ALWAYS, name)
            known = context.type_of(array)
            if name in (*_ALWAYS, "rollaxis") and known.is_(Is.ARRAY) and known.rank:
                like = known._replace(shape=of_rank(known.rank), value=None)
                context.facts.narrow(node.results[0], like)
    return result


def _without_gradient(context: Context, view: View, atom: Atom) -> Atom:
    op = view.op
    plain = replace(op, discrete=True, meaning=None) if isinstance(op, External) else op
    (found,) = context.emit(plain, atom, *view.args)
    context.findings.renewed.add(found)
    return found


def _as_made(context: Context, cell: Cell) -> Atom:
    """An array as it lies in memory. Changes leave that as it is, but compiled code may not."""
    view = cell.view
    return _without_gradient(context, view, _as_made(context, view.array)) if view else cell.first


def is_view(context: Context, cell: Cell) -> Atom:
    """Whether it is one, and no copy or number."""
    assert cell.view
    if cell.view.is_certain:
        return can_change(context, cell)
    if can_change(context, cell) == Const(False):
        return Const(False)
    whole = _as_made(context, cell.view.array)
    return context.emit(OVERLAPS, _without_gradient(context, cell.view, whole), whole)[0]


def read_again(context: Context, view: View) -> Atom:
    (atom,) = context.emit(view.op, context.state.get(view.array).atom, *view.args)
    context.findings.renewed.add(atom)
    return atom


def _at_places(array: Any, places: Any, part: Any) -> Any:
    flat = np.copy(np.reshape(array, -1))
    flat[places] = part
    return np.reshape(flat, np.shape(array))


def put_back(context: Context, view: View, part: Atom) -> Atom:
    """The value of the array, once its view holds this."""
    before = context.hold(view.array)
    if view.op == "getitem":
        (part,) = [part] if isinstance(part, Const) else context.emit(STORED, part, before)
        return context.emit("setitem", before, *view.args, part)[0]
    if view.name in ("T", "mT"):
        return context.emit(view.op, part)[0]

    def array(atom: Atom) -> Cell:
        return Cell(Held(atom, Sort.ARRAY), Region())

    template = getattr(view.op, "template", "")
    has_order = view.name in ("ravel", "reshape") and ("order" in template or "'" in template)
    if view.name in _IN_ORDER and not has_order:
        found = context.call(np.reshape, array(part), context.call(np.shape, array(before)))
    else:
        places = _without_gradient(context, view, *context.emit(_NUMBERED, before))
        found = context.call(_at_places, array(before), array(places), array(part))
    return context.hold(found)


def views_of(cell: Cell) -> list[Cell]:
    return [x for x in cell.region.members() if x.view and x.view.array is cell]


def relatives(cell: Cell) -> Iterator[Cell]:
    """The array that it is a view of in the end, and all the views of that."""

    def root(member: Cell) -> Cell:
        return root(member.view.array) if member.view else member

    return (x for x in cell.region.members() if root(x) is root(cell))
