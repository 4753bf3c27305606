"""Indexing by integers, slices and arrays of integers, and its transpose."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from itertools import pairwise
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


@dataclass(frozen=True)
class Part:
    """The digits of a selection's axis, with a fixed digit before or after them."""

    axis: int
    before: Indices = ()
    after: Indices = ()


# Where on one axis an entry of a selection lies: at the same digits as on the selection's axis
# of this number, at fixed digits, or at the integer that a function of the entry's index gives.
Pick = int | Part | Indices | Callable[[At], Term]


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
    # If it is all the places that have one value of the first or the last digit: which, and that.
    digit: tuple[int, int] | None = None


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


def block(whole: Dim, number: int) -> Window:
    """One of the equal runs that an axis's first digit counts."""
    return Window(f"block {number} of {whole}", whole, Dim(whole.digits[1:]), (0, number))


def _by_one_digit(whole: Dim, part: slice) -> Window | None:
    """For a slice such as [h:] of an axis of size 2*h, or [1::2] of one of size h*2."""
    if len(whole.digits) < 2:
        return None
    first, *_, last = whole.digits
    start = part.start or 0
    if part.stop is None and part.step == last.value and type(start) is int:
        rest = Dim(whole.digits[:-1])
        found = Window(f"every {last.name} from {start} of {whole}", whole, rest, (-1, start))
        return found if 0 <= start < last.value else None
    if part.step is None and first.value:
        run = Dim(whole.digits[1:])
        ends = [0, *(dims.flattened([dims.as_dim(i + 1), run]) for i in range(first.value))]
        stop = whole if part.stop is None else part.stop
        for number, (low, high) in enumerate(pairwise(ends)):
            if _is_size(start, low) and _is_size(stop, high):
                return block(whole, number)
    return None


def _is_size(value: Any, size: Any) -> bool:
    if isinstance(value, Dim) and isinstance(size, Dim):
        return sorted(value.digits) == sorted(size.digits)
    return type(value) is int and value == size


def _window(whole: Dim, part: slice) -> Window:
    if found := _by_one_digit(whole, part):
        return found
    start, stop, step = part.start or 0, part.stop or 0, part.step
    name = f"{whole}[{name_of(part)}]"
    bounds = (part.start, part.stop, step)
    if isinstance(size := whole.as_value(), int) and all(
        x is None or type(x) is int for x in bounds
    ):
        return Window(name, whole, dims.as_dim(len(range(size)[part])))
    if type(start) is type(stop) is int and start >= 0 >= stop and step is None and part.stop != 0:
        return Window(name, whole, dims.derived(f"{whole} less {start - stop}"))
    cuts = [x for x in (part.start or None, part.stop) if x is not None]
    if step is None and len(cuts) == 1 and type(cuts[0]) is not int:
        return Window(name, whole, dims.piece(whole, name_of(cuts[0]), part.stop is not None))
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
            if window.digit:
                place, number = window.digit
                fixed = (Index(dim.digits[place], Role.FIXED, 0, number),)
                picks.append(Part(len(shape) - 1, *(((), fixed) if place else (fixed, ()))))
            else:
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
                elif isinstance(pick, Part):
                    source.append((*pick.before, *at[pick.axis], *pick.after))
                else:
                    source.append(at[pick] if isinstance(pick, int) else pick)
            return product([*hits, x.entry(tuple(source))])

        return summed([x.shape[i] for i in searched], at, body)

    return Tensor(shape, x.field, entry)


def scattered(x: Tensor, whole: Shape, picks: Sequence[Pick]) -> Tensor:
    """The transpose of `gathered`."""
    parts = {i: Part(pick) if isinstance(pick, int) else pick for i, pick in enumerate(picks)}
    kept = {part.axis: (i, part) for i, part in parts.items() if isinstance(part, Part)}
    others = [i for i in range(len(x.shape)) if i not in kept]

    def hits(pick: Pick, own: At, digits: Indices) -> list[Term]:
        if isinstance(pick, Part):
            ends = digits[: len(pick.before)] + digits[len(digits) - len(pick.after) :]
            return [same_place(pick.before + pick.after, ends)]
        if isinstance(pick, int):
            return []
        return [_hit(pick(own), digits) if callable(pick) else same_place(pick, digits)]

    def entry(at: At) -> Term:
        def free_digits(axis: int, part: Part) -> Indices:
            return at[axis][len(part.before) : len(at[axis]) - len(part.after)]

        def body(inner: At) -> Term:
            found = iter(inner)
            axes = range(len(x.shape))
            own = tuple(free_digits(*kept[i]) if i in kept else next(found) for i in axes)
            tests = (
                y for pick, digits in zip(picks, at, strict=True) for y in hits(pick, own, digits)
            )
            return product([*tests, x.entry(own)])

        return summed([x.shape[i] for i in others], at, body)

    return Tensor(whole, x.field, entry)


def any_selection(whole: Shape, index: Token) -> tuple[Shape, list[Pick]]:
    name = f"{name_of(whole)}[{index.name}]"
    shape = (dims.shapeless(name),)
    return shape, [_reading(positions(f"{name} on {i}", shape), 1) for i in range(len(whole))]


def getitem(x: Tensor, index: Any) -> Tensor:
    return gathered(x, *(any_selection if isinstance(index, Token) else picked)(x.shape, index))


def scatter_add(x: Tensor, index: Any, sizes: Any) -> Tensor:
    whole = dims.as_shape(sizes)
    shape, picks = (any_selection if isinstance(index, Token) else picked)(whole, index)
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
