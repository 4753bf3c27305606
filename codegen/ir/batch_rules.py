"""How a step takes many directions at once. They lie along a last axis, which no index names.

A rule gives the step's results, or None to have a loop take one direction at a time.
"""

from __future__ import annotations

from collections.abc import Callable, Sequence
from typing import TYPE_CHECKING, Any, Protocol

from ..support.directions import own_axes, own_index, with_direction_label
from .container_types import PATH, index_parts
from .graph import Atom, Const
from .types import Is, Type

if TYPE_CHECKING:
    from .builder import Builder
    from .primitives import Primitive

Results = Sequence[Atom] | None
_AXES = ("axis", "axes", "axis1", "axis2", "source", "destination")
_NEW_AXIS = Const((..., None))


class Step(Protocol):
    """A node that is being batched. `types` are those of its arguments in one direction."""

    builder: Builder
    op: Primitive
    args: Sequence[Atom]
    types: Sequence[Type]
    result: Type
    count: Atom  # of the directions
    batched: Sequence[int]  # the places of the arguments that have them
    in_loop: bool
    fuses: bool  # the target makes one kernel of plain steps, and support code would cut it

    def with_directions(self, place: int, as_model: bool = False) -> Atom:
        """An argument, repeated for each direction if it has none."""

    def items(self, place: int) -> Sequence[tuple[Atom, bool]] | None:
        """Those of a tuple that is written out, and whether each has directions."""

    def call(self, function: str, *args: Atom, like: Type | None = None) -> Atom:
        """Support code that gives the step's result, or a part of it that is `like` this."""

    def setting(self, function: Callable[..., Any], *args: Atom) -> Atom:
        """Support code that gives an axis, an index or an equation. It runs now if it can."""


BatchRule = Callable[[Step], Results]


def with_new_axis(builder: Builder, value: Atom, known: Type) -> Atom:
    """A value without directions, so that it broadcasts against one that has them."""
    if known.rank == 0 or known.is_(Is.NONE):
        return value
    array = value if known.is_(Is.NUMPY) else builder.primitive("asarray", value)
    return builder.primitive("getitem", array, _NEW_AXIS)


def by_entry(step: Step) -> Results:
    arrays = step.op.entries(step.args) if step.op.shared_places else step.args
    if any(x.may_be(Is.NONE) and not x.is_(Is.NONE) for x in step.types[: len(arrays)]):
        return None
    args = [
        x if i in step.batched or i >= len(arrays) else with_new_axis(step.builder, x, known)
        for i, (x, known) in enumerate(zip(step.args, step.types, strict=True))
    ]
    return step.builder.emit(step.op, args)


def _axis(step: Step, place: int) -> Atom | None:
    """None, as an axis, stands for all axes or for the flattened array."""
    axis, known, rank = step.args[place], step.types[place], step.types[0].rank
    means_all = "keepdims" in step.op.places or step.op.name in ("broadcast_sum", "flip")
    if known.may_be(Is.NONE) and not means_all:
        is_vector = rank == 1 and known.is_(Is.NONE) and step.op.name != "squeeze"
        return Const(0) if is_vector else None
    if rank == 0 and not known.is_(Is.NONE) and step.result.rank == 0:
        return None  # NumPy lets a number pass for an array with an axis
    ndim: Atom = Const(rank)
    if rank is None and known.may_be(Is.NONE):
        ndim = step.builder.primitive("ndim", step.args[0])
        ndim = step.builder.primitive("subtract", ndim, Const(1))
    return step.setting(own_axes, axis, ndim)


def _may_hold_ellipsis(index: Type) -> bool:
    is_tuple = index.is_(Is.TUPLE)
    parts = index.inner if is_tuple else index_parts(index)
    unknown = Is.OTHER if is_tuple else Is.OTHER | Is.TUPLE
    return any(x.value == Const(...) if x.constant else x.may_be(unknown) for x in parts)


def _plain_index(step: Step, index: Atom, known: Type) -> Atom:
    if not _may_hold_ellipsis(known):
        return index
    items = step.builder.items(index) or ()
    if Const(...) in items:
        return step.builder.primitive("pack", *items, Const(slice(None)))
    return step.setting(own_index, index)


def _index(step: Step, place: int) -> Atom | None:
    index, known = step.args[place], step.types[place]
    if known.keys != PATH:
        return _plain_index(step, index, known)
    steps = step.builder.made_by(index, "Path")
    firsts = (getattr(x.items[0].constant, "value", None) for x in known.inner if x.items)
    if not steps or any(hasattr(x, "rearranges") for x in firsts):  # it leads through a view
        return None
    return step.builder.primitive(
        "Path", *map(_plain_index, [step] * len(steps), steps, known.inner)
    )


def longer_shape(builder: Builder, shape: Atom, count: Atom) -> Atom:
    return builder.primitive("chain", shape, builder.primitive("pack", count))


def _shape(step: Step, place: int) -> Atom | None:
    shape, known = step.args[place], step.types[place]
    if known.is_integer:
        return step.builder.primitive("pack", shape, step.count)
    return longer_shape(step.builder, shape, step.count) if known.is_(Is.SEQUENCE) else None


def as_it_is(step: Step) -> Results:
    """The same step, whose axes, shape and index are told of the directions."""
    op, places = step.op, range(len(step.args))
    entries, models = op.entries(places), op.models(places)
    if not {*step.batched} <= {*entries, *models}:
        return None
    args: list[Atom | None] = [
        step.with_directions(i, i in models) if i in (*entries, *models) else x
        for i, x in enumerate(step.args)
    ]
    for name, place in op.places.items():
        adapt = _axis if name in _AXES else {"shape": _shape, "index": _index}.get(name)
        if adapt:
            args[place] = adapt(step, place)
    return None if None in args else step.builder.emit(op, [x for x in args if x])


def accumulate(step: Step) -> Results:
    """A number becomes an array here, which could not take a complex one in place."""
    if all(x.is_(Is.NUMERIC) for x in step.types) and not step.types[0].least_rank:
        return [step.builder.primitive("add", step.with_directions(0), step.with_directions(1))]
    return as_it_is(step)


def array(step: Step) -> Results:
    given, emit = step.types[0], step.builder.primitive
    if given.is_(Is.SEQUENCE) and given.items is None and given.item and given.item.rank == 0:
        shape = emit("pack", emit("len", step.args[0]), step.count)  # even of an empty list
        return [emit("reshape", *step.builder.emit(step.op, step.args), shape)]
    if given.may_be(Is.SEQUENCE) and not (
        given.items and all(x.rank is not None for x in given.items)
    ):
        return [step.call("array_of_directions", step.args[0], step.count)]
    return as_it_is(step)


def transpose(step: Step) -> Results:
    rank, axes = step.types[0].rank, step.types[1].constant
    if rank is None or not axes:
        return None
    order = range(rank)[::-1] if axes.value is None else axes.value
    order = [order] if isinstance(order, int) else order
    return step.builder.emit(step.op, [step.args[0], Const((*(x % rank for x in order), rank))])


def matrix_transpose(step: Step) -> Results:
    return [step.builder.primitive("swapaxes", step.args[0], Const(-2), Const(-3))]


def diagonal(step: Step) -> Results:
    """NumPy puts it last."""
    found = as_it_is(step)
    return found and [step.builder.primitive("swapaxes", found[0], Const(-1), Const(-2))]


def of_vectors(step: Step) -> Results:
    """A step on last axes, which broadcasts the others. The directions become one of those."""
    emit = step.builder.primitive
    args = [
        emit("swapaxes", x, Const(-1), Const(-2))
        if place in step.batched
        else emit("expand_dims", x, Const(-2))
        for place, x in enumerate(step.args)
    ]
    return [emit("swapaxes", *step.builder.emit(step.op, args), Const(-1), Const(-2))]


def product(step: Step) -> Results:
    left, right, *more = step.args
    ranks = [len(x.shape.sizes) if x.shape and x.rank_is_known else None for x in step.types[:2]]
    is_matmul = step.op.name != "dot" or {*ranks} <= {1, 2}
    if len(step.batched) > 1 or not is_matmul:
        return None
    if step.batched[0] == 1 and ranks[1] == 1:
        return step.builder.emit(step.op, step.args) if ranks[0] in (1, 2) else _any_product(step)
    if step.batched[0] == 0 and ranks[1] == 1 and step.op.name != "dot":
        return step.builder.emit(step.op, [right, left, *(Const(1) for _ in more)])
    return _any_product(step)


def _any_product(step: Step) -> Results:
    emit, (left, right), slot = step.builder.primitive, step.args[:2], step.batched[0]
    ranks = [x.rank for x in step.types[:2]]
    if step.fuses and step.in_loop and ranks[1] == 2 and ranks[0] in (1, 2):
        rows = "i" * (ranks[0] == 2)
        equation = Const(with_direction_label(f"{rows}j,jk->{rows}k", [slot]))
        first = emit("getitem", emit("shape", left), Const(slice(len(rows))))
        last = emit("pack", emit("getitem", emit("shape", right), Const(1)), step.count)
        shape, operands = emit("chain", first, last), emit("pack", left, right)
        return [emit("masked_einsum", equation, shape, Const(slot), operands)]
    return [step.call("product_of_directions", *step.args[:2], Const(step.batched[0]))]


def contraction(step: Step) -> Results:
    items, args = step.items(len(step.args) - 1), [*step.args]
    if items is None or len(step.batched) > 1:
        return None
    slots = tuple(i for i, (_, is_batched) in enumerate(items) if is_batched)
    args[0] = step.setting(with_direction_label, args[0], Const(slots))
    args[-1] = step.builder.primitive("pack", *(x for x, _ in items))
    if "shape" in step.op.places:
        args[1] = longer_shape(step.builder, args[1], step.count)
    return step.builder.emit(step.op, args)


def solution(step: Step) -> Results:
    """The directions are more right-hand sides, so the matrix is factorised once."""
    emit, (matrix, sides, *more), given = step.builder.primitive, step.args, step.types[1]
    if step.batched != [1] or not (given.rank == 1 or given.least_rank > 1):
        return None
    if given.rank == 1:
        return step.builder.emit(step.op, step.args)

    def joined(array: Atom, count: int, last: Atom) -> Atom:
        first = emit("getitem", emit("shape", array), Const(slice(-count)))
        return emit("reshape", array, emit("chain", first, last))

    last = emit("getitem", emit("shape", sides), Const(slice(-2, None)))
    width = emit("multiply", emit("getitem", last, Const(0)), step.count)
    (found,) = step.builder.emit(step.op, [matrix, joined(sides, 2, emit("pack", width)), *more])
    return [joined(found, 1, last)]


def polynomial(step: Step) -> Results:
    if step.batched != [0] or step.types[0].rank != 1:
        return None
    return [step.call("polynomial_of_directions", *step.args)]
