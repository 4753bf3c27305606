"""Assignments whose value is a view of the array that they change.

NumPy mostly reads such a value first, as compiled code does. But it copies one vector into another
entry by entry, so with unlike strides it may overwrite an entry before it reads it.
It also copies a list of rows one after another.
"""

from collections.abc import Sequence

from ..ir import types
from ..ir.external import OVERLAP, constant_python
from ..ir.graph import Atom, Const
from .context import Context
from .sorts import NUMBERS, Sort
from .values import Cell, Value

_MESSAGE = (
    "this assignment overwrites entries of its value before NumPy reads them; "
    "assign a .copy() of the value"
)


def _gives(given: Sequence[types.Type]) -> types.Type:
    array, value, _ = given
    is_safe = not array.may_be(types.Is.ARRAY) or all(x.rank == 0 for x in value.items or [value])
    return types.of_constant(Const(False)) if is_safe else types.FLAG


def _steps(context: Context, index: Atom) -> list[Atom | None]:
    """The step of each slice in an index, and None for any other part."""
    found: list[Atom | None] = []
    for part in context.builder.items(index) or [index]:
        if isinstance(part, Const) and isinstance(part.value, slice):
            found.append(Const(part.value.step))
        elif bounds := context.builder.made_by(part, "slice"):
            found.append([*(context.builder.items(bounds[0]) or ()), *[Const(None)] * 3][2])
        else:
            found.append(part if part in (Const(None), Const(...)) else None)
    return [Const(1) if x in (Const(None), Const(-1)) else x for x in found]


def _axes(context: Context, cell: Cell, *more: Atom) -> list[Atom | None] | None:
    """The steps by which it is taken from its array, if it is by plain indexing."""
    if cell.view and cell.view.op != "getitem":
        return None
    array, indices = (
        (cell.view.array, cell.view.args) if cell.view else cell.taken_from or (None, ())
    )
    if array:
        return _axes(context, array, *indices, *more)
    steps = [_steps(context, x) for x in more]
    found = [x for each in steps for x in each]
    if Const(...) in found or any(x for each in steps[:-1] for x in each):
        return None
    while found[-1:] == [Const(1)]:
        found.pop()
    return found


def _has_like_strides(context: Context, array: Cell, index: Atom, value: Cell) -> bool:
    """Or else one side is no vector."""
    target, source = _axes(context, array, index), _axes(context, value)
    if target is None or source is None:
        return False
    is_item = not source and not any(_steps(context, index))
    return is_item or target == source or source.count(None) > target.count(None)


def refuse_overwriting(
    context: Context, array: Value, index: Atom, value: Value, is_flat: bool = False
) -> None:
    """Raises at run time, if the function's result is not that of assigning a copy."""
    items = context.items(value)
    if not isinstance(array, Cell) or context.sort(value) is Sort.DICT:
        return
    views = [
        x
        for x in items or [value]
        if isinstance(x, Cell) and x.region.root is array.region.root
        if context.sort(x) in {*NUMBERS, Sort.UNKNOWN}
    ]
    if items and not any(_steps(context, index)):
        return
    if views and (is_flat or items or not _has_like_strides(context, array, index, views[0])):
        template = f"overwrites_early(_0, _1, _2{', is_flat=True' * is_flat})"
        test = constant_python(template, OVERLAP, gives=_gives)
        (found,) = context.emit(test, context.hold(array), context.hold(value), index)
        context.refuse_if(found, "Refusal", context.located(_MESSAGE))
