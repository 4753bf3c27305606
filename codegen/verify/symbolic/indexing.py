"""Indexing by integers, slices and arrays of integers, and its transpose."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any

from numpy.lib.array_utils import normalize_axis_index

from .. import terms
from ..algebra.indices import Index, Indices, Role
from ..outcomes import OutOfReach
from ..terms import ONE, Term
from . import dims
from .dims import UNIT, Dim, Shape
from .kernels import one_axis
from .structure import broadcast_to, raveled
from .tensors import (
    At,
    Field,
    Sealed,
    Tensor,
    as_tensor,
    flat,
    free_index,
    product,
    same_place,
    summed,
)

# Where on one axis an entry of a selection lies: at the same digits as on the selection's axis
# of this number, at fixed digits, or at the integer that a function of the entry's index gives.
Pick = int | Indices | Callable[[At], Term]


@dataclass(frozen=True)
class Token(Sealed):
    """A param of kind `index`. It says which entries move, and nothing more is known of it."""

    name: str


@dataclass(frozen=True)
class Window:
    """A slice whose length is known, of an axis of length `whole`."""

    name: str
    whole: Dim
    length: Dim


def name_of(value: Any) -> str:
    """A name that only equal values share."""
    if isinstance(value, slice):
        value = value.start, value.stop, value.step
    if isinstance(value, tuple):
        return f"({', '.join(map(name_of, value))})"
    if isinstance(value, Tensor):
        return f"{terms.spelt(value.entry(free_index(value.shape)))} {name_of(value.shape)}"
    return str(value) if isinstance(value, Dim) else repr(value)


def positions(name: str, shape: Shape) -> Tensor:
    """Integers that depend only on what the name holds."""
    return Tensor(shape, Field.REAL, lambda at: terms.entry(f"<{name}>", flat(at)))


def _window(whole: Dim, part: slice) -> Window:
    start, stop, step = part.start or 0, part.stop or 0, part.step
    name = f"{whole}[{name_of(part)}]"
    bounds = (part.start, part.stop, step)
    if isinstance(size := whole.as_value(), int) and all(
        x is None or type(x) is int for x in bounds
    ):
        return Window(name, whole, dims.as_dim(len(range(size)[part])))
    if type(start) is type(stop) is int and start >= 0 >= stop and step is None and part.stop != 0:
        return Window(name, whole, dims.derived(f"{whole} less {start - stop}"))
    return Window(name, whole, whole if part == slice(None, None, -1) else dims.derived(name))


def _spelt_out(index: Any, rank: int) -> tuple[list[Any], bool]:
    """An item for each axis and new axis, and whether the integers and arrays stand together."""
    items = list(index) if isinstance(index, tuple) else [index]
    items = [as_tensor(x) if isinstance(x, Dim) else x for x in items]
    for item in items:
        if isinstance(item, bool | tuple | Token) or getattr(item, "field", 1) != Field.REAL:
            raise OutOfReach("the provers index with integers, slices and arrays of integers only")
        if isinstance(item, float | complex | str):
            raise IndexError(f"{item!r} is not an index")
    spare = rank - sum(item is not None and item is not ... for item in items)
    if spare < 0 or items.count(...) > 1:
        raise IndexError("too many indices for the array")
    slots = [i for i, x in enumerate(items) if isinstance(x, int | Tensor)]
    gap = items.index(...) if ... in items else len(items)
    items[gap : gap + 1] = [slice(None)] * spare
    return items, not slots or slots[-1] - slots[0] == len(slots) - 1


def _reading(places: Tensor, end: int) -> Pick:
    return lambda at: places.broadcast_entry(at[:end])


def picked(whole: Shape, index: Any) -> tuple[Shape, list[Pick]]:
    """The shape that an index leaves, and where its entries lie on each axis of the whole."""
    items, together = _spelt_out(index, len(whole))
    common = dims.broadcast(*(x.shape for x in items if isinstance(x, Tensor)))
    shape: list[Dim] = [] if together else list(common)
    end = None if together else len(common)
    picks: list[Pick] = []
    for item in items:
        if item is None:
            shape.append(UNIT)
            continue
        dim = whole[len(picks)]
        if isinstance(item, slice) and item == slice(None):
            picks.append(len(shape))
            shape.append(dim)
        elif isinstance(item, slice | Window):
            window = _window(dim, item) if isinstance(item, slice) else item
            dims.equal(window.whole, dim)
            shape.append(window.length)
            picks.append(_reading(positions(window.name, (window.length,)), len(shape)))
        else:
            if end is None:
                shape += common
                end = len(shape)
            size = dim.as_value()
            if type(item) is int and (isinstance(size, int) or item == 0):
                number = range(size)[item] if isinstance(size, int) else 0
                picks.append(tuple(Index(digit, Role.FIXED, 0, number) for digit in dim.digits))
            else:
                picks.append(_reading(as_tensor(item), end))
    return tuple(shape), picks


def _hit(value: Term, digits: Indices) -> Term:
    return terms.term("hit", value, at=digits) if digits else ONE


def gathered(x: Tensor, shape: Shape, picks: Sequence[Pick]) -> Tensor:
    searched = [i for i, pick in enumerate(picks) if callable(pick)]

    def entry(at: At) -> Term:
        def body(inner: At) -> Term:
            found, source, hits = iter(inner), list[Indices](), []
            for pick in picks:
                if callable(pick):
                    source.append(next(found))
                    hits.append(_hit(pick(at), source[-1]))
                else:
                    source.append(at[pick] if isinstance(pick, int) else pick)
            return product([*hits, x.entry(tuple(source))])

        return summed([x.shape[i] for i in searched], at, body)

    return Tensor(shape, x.field, entry)


def scattered(x: Tensor, whole: Shape, picks: Sequence[Pick]) -> Tensor:
    """The transpose of `gathered`."""
    kept = {pick: axis for axis, pick in enumerate(picks) if isinstance(pick, int)}
    others = [i for i in range(len(x.shape)) if i not in kept]

    def entry(at: At) -> Term:
        def body(inner: At) -> Term:
            found = iter(inner)
            own = tuple(at[kept[i]] if i in kept else next(found) for i in range(len(x.shape)))
            hits = (
                _hit(pick(own), digits) if callable(pick) else same_place(pick, digits)
                for pick, digits in zip(picks, at, strict=True)
                if not isinstance(pick, int)
            )
            return product([*hits, x.entry(own)])

        return summed([x.shape[i] for i in others], at, body)

    return Tensor(whole, x.field, entry)


def _any_selection(whole: Shape, index: Token) -> tuple[Shape, list[Pick]]:
    name = f"{name_of(whole)}[{index.name}]"
    shape = (dims.shapeless(name),)
    return shape, [_reading(positions(f"{name} on {i}", shape), 1) for i in range(len(whole))]


def getitem(x: Tensor, index: Any) -> Tensor:
    return gathered(x, *(_any_selection if isinstance(index, Token) else picked)(x.shape, index))


def scatter_add(x: Tensor, index: Any, sizes: Any) -> Tensor:
    whole = dims.as_shape(sizes)
    shape, picks = (_any_selection if isinstance(index, Token) else picked)(whole, index)
    return scattered(broadcast_to(x, shape), whole, picks)


def along(index: Any, axis: int, ndim: int) -> tuple[Any, ...]:
    return (*[slice(None)] * normalize_axis_index(axis, ndim), index)


def on_one_axis(x: Tensor, axis: int | None) -> tuple[Tensor, int]:
    """What NumPy makes of `axis=None`, and of an array with no axes."""
    x = raveled(x) if axis is None or not x.shape else x
    return x, one_axis(0 if axis is None else axis, len(x.shape))


def take(x: Tensor, indices: Any, axis: int | None) -> Tensor:
    x, axis = on_one_axis(x, axis)
    return getitem(x, along(indices, axis, len(x.shape)))


def _along_axis(whole: Shape, indices: Tensor, axis: int) -> tuple[Shape, list[Pick]]:
    axis = normalize_axis_index(axis, len(whole))
    if len(indices.shape) != len(whole):
        raise ValueError("the array and its indices differ in rank")
    shape = dims.broadcast((*whole[:axis], UNIT, *whole[axis + 1 :]), indices.shape)
    picks: list[Pick] = [() if dim == UNIT else i for i, dim in enumerate(whole)]
    picks[axis] = indices.broadcast_entry
    return shape, picks


def take_along_axis(x: Tensor, indices: Any, axis: int | None) -> Tensor:
    x, axis = on_one_axis(x, axis) if axis is None else (x, axis)
    return gathered(x, *_along_axis(x.shape, as_tensor(indices), axis))


def scatter_along_axis(x: Tensor, indices: Any, axis: int, sizes: Any) -> Tensor:
    whole = dims.as_shape(sizes)
    shape, picks = _along_axis(whole, as_tensor(indices), axis)
    return scattered(broadcast_to(x, shape), whole, picks)
