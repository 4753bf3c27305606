"""Primitives that reorder, repeat, pad, join and split."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import partial, reduce
from typing import Any

from numpy.lib.array_utils import normalize_axis_index, normalize_axis_tuple

from ...support.places import interleaved
from .. import terms
from ..algebra.indices import Indices
from ..terms import ONE, ZERO, Term
from . import dims, kernels
from .dims import UNIT, as_dim, as_shape
from .elementwise import elementwise
from .indexing import (
    Token,
    Window,
    along,
    block,
    getitem,
    name_of,
    on_one_axis,
    positions,
    scatter_add,
    take,
)
from .structure import broadcast_to, raveled, reshape, transpose
from .tensors import Field, Sealed, Tensor, as_tensor, length

_add = partial(elementwise, "add")


@dataclass(frozen=True)
class Parts(Sealed):
    """An array cut into any number of pieces along an axis, which `joined_by` puts together."""

    whole: Tensor
    axis: int
    joined_by: str


def _number(digits: Indices) -> Term:
    """The place on an axis that these digits spell."""
    number = ZERO
    for index in digits:
        number = number * terms.term("size", data=index.size) + terms.term("place", at=(index,))
    return number


def arange(count: Any) -> Tensor:
    return Tensor((as_dim(count),), Field.REAL, lambda at: _number(at[0]))


def _related(x: Tensor, axis: int, name: str, value: Callable[[Term, Term], Term]) -> Tensor:
    """Each entry comes from the place for which a value of both places has a named property."""
    dim = x.shape[axis]

    def holds(new: Indices, old: Indices) -> Term:
        return terms.term("relation", value(_number(new), _number(old)), length(dim), data=name)

    return x if dim == UNIT else kernels.along(x, axis, dim, holds, x.field)


def flip(x: Tensor, axis: Any) -> Tensor:
    rank = len(x.shape)
    for i in sorted(range(rank) if axis is None else normalize_axis_tuple(axis, rank)):
        x = _related(x, i, "is one less than", Term.__add__)
    return x


@dataclass(frozen=True)
class _Opposite(Sealed):
    shift: Token


def opposite(shift: Any) -> Any:
    if isinstance(shift, tuple):
        return tuple(map(opposite, shift))
    if isinstance(shift, Token | _Opposite):
        return _Opposite(shift) if isinstance(shift, Token) else shift.shift
    return elementwise("negative", shift)


def _shift(shift: Any, slot: int) -> Term:
    if isinstance(shift, _Opposite):
        return -_shift(shift.shift, slot)
    if isinstance(shift, Token):
        return terms.entry(f"<{shift.name} {slot}>")
    return as_tensor(shift[slot] if isinstance(shift, tuple) else shift).entry(())


def _gap(shift: Term, target: Term, source: Term) -> Term:
    """Squared, since its sign does not matter."""
    return (target - shift - source) * (target - shift - source)


def roll(x: Tensor, shift: Any, axis: Any) -> Tensor:
    if axis is None:
        return reshape(roll(raveled(x), shift, 0), x.shape)
    axes = normalize_axis_tuple(axis, len(x.shape), allow_duplicate=True)
    if isinstance(shift, tuple) and len(shift) != len(axes):
        raise ValueError("there must be a shift for each axis")
    for slot, i in sorted(enumerate(axes), key=lambda pair: pair[1]):
        x = _related(x, i, "is the square of a multiple of", partial(_gap, _shift(shift, slot)))
    return x


def moveaxis(x: Tensor, source: Any, destination: Any) -> Tensor:
    rank = len(x.shape)
    ends = (normalize_axis_tuple(axes, rank) for axes in (destination, source))
    moved = dict(zip(*ends, strict=True))
    rest = (i for i in range(rank) if i not in moved.values())
    return transpose(x, tuple(moved[i] if i in moved else next(rest) for i in range(rank)))


def swapaxes(x: Tensor, first: int, second: int) -> Tensor:
    order = list(range(len(x.shape)))
    first, second = (normalize_axis_index(i, len(order)) for i in (first, second))
    order[first], order[second] = second, first
    return transpose(x, tuple(order))


def squeezed(shape: dims.Shape, axis: Any) -> dims.Shape:
    if axis is None:
        return (dims.shapeless(f"{name_of(shape)} squeezed"),)
    axes = () if not shape and axis in (0, -1) else normalize_axis_tuple(axis, len(shape))
    for i in axes:
        dims.equal(shape[i], UNIT)
    return tuple(dim for i, dim in enumerate(shape) if i not in axes)


def tile(x: Tensor, reps: Any) -> Tensor:
    sizes = as_shape(interleaved(as_shape(reps), x.shape))
    tiles = broadcast_to(
        reshape(x, as_shape(interleaved((UNIT,) * len(sizes[::2]), x.shape))), sizes
    )
    return reshape(tiles, tuple(map(dims.flattened, zip(sizes[::2], sizes[1::2], strict=True))))


def repeat_sources(count: Any, repeats: Any) -> Tensor:
    name = f"{as_dim(count)} repeated {name_of(repeats)}"
    return positions(name, (dims.derived(name),))


def repeat(x: Tensor, repeats: Any, axis: int | None) -> Tensor:
    x, axis = on_one_axis(x, axis)
    return take(x, repeat_sources(x.shape[axis], repeats), axis)


def diagonal_places(rows: Any, columns: Any, offset: Any) -> tuple[Tensor, Tensor]:
    name = f"diagonal {name_of(offset)} of {name_of(as_shape((rows, columns)))}"
    shape = (dims.derived(name),)
    return positions(f"rows of {name}", shape), positions(f"columns of {name}", shape)


def diagonal(x: Tensor, offset: Any, first: int, second: int) -> Tensor:
    x = moveaxis(x, (first, second), (-2, -1))
    return getitem(x, (..., *diagonal_places(x.shape[-2], x.shape[-1], offset)))


def unpadded(sizes: Any, pad_width: Any) -> tuple[Window, ...]:
    shape = as_shape(sizes)
    names = (f"axis {i} of {name_of(shape)} padded {name_of(pad_width)}" for i in range(len(shape)))
    return tuple(Window(x, dims.derived(x), dim) for x, dim in zip(names, shape, strict=True))


def pad(x: Tensor, pad_width: Any, value: Any) -> Tensor:
    windows = unpadded(x.shape, pad_width)
    shape = tuple(window.whole for window in windows)
    inside = scatter_add(as_tensor(1), windows, shape)
    outside = Tensor(shape, Field.REAL, lambda at: ONE - inside.entry(at))
    return _add(scatter_add(x, windows, shape), elementwise("multiply", outside, value))


def pad_sources(sizes: Any, pad_width: Any, mode: str) -> Tensor:
    shape = tuple(window.whole for window in unpadded(sizes, pad_width))
    return positions(f"{name_of(shape)} by {mode}", shape)


def _windows(arrays: Sequence[Tensor], axis: int | None) -> list[tuple[Any, ...]]:
    """The index of each array in all of them joined."""
    shapes = [(dims.flattened(x.shape),) if axis is None else x.shape for x in arrays]
    axis = normalize_axis_index(0 if axis is None else axis, len(shapes[0]))
    for shape in shapes[1:]:
        for i, pair in enumerate(zip(shapes[0], shape, strict=True)):
            if i != axis:
                dims.equal(*pair)
    lengths = tuple(shape[axis] for shape in shapes)
    if len(lengths) > 1 and len(set(lengths)) == 1 and isinstance(lengths[0].as_value(), dims.Dim):
        whole = dims.flattened([as_dim(len(lengths)), lengths[0]])
        return [along(block(whole, i), axis, len(shapes[0])) for i in range(len(lengths))]
    joined = dims.derived(f"sum of {name_of(lengths)}")
    whole = dims.rejoined(lengths) or joined
    windows = (Window(f"part {i} of {joined}", whole, dim) for i, dim in enumerate(lengths))
    return [along(window, axis, len(shapes[0])) for window in windows]


def _rejoined(parts: Parts, axis: Any, name: str) -> Tensor:
    if (name, normalize_axis_index(axis, len(parts.whole.shape))) != (parts.joined_by, parts.axis):
        raise ValueError("the parts are not joined as they were cut")
    return parts.whole


def _tensors(arrays: Any) -> list[Tensor]:
    if not isinstance(arrays, tuple) or not arrays:
        raise TypeError("this needs a tuple of arrays")
    return [as_tensor(x) for x in arrays]


def concatenate(arrays: Any, axis: int | None) -> Tensor:
    if isinstance(arrays, Parts):
        return _rejoined(arrays, axis, "concatenate")
    parts, pieces = _tensors(arrays), []
    for x, index in zip(parts, _windows(parts, axis), strict=True):
        x = raveled(x) if axis is None else x
        shape = (*x.shape[: len(index) - 1], index[-1].whole, *x.shape[len(index) :])
        pieces.append(scatter_add(x, index, shape))
    return reduce(_add, pieces)


def split_like(g: Tensor, arrays: Any, axis: int | None) -> tuple[Tensor, ...]:
    parts = _tensors(arrays)
    pairs = zip(parts, _windows(parts, axis), strict=True)
    return tuple(reshape(getitem(g, index), x.shape) for x, index in pairs)


def stack(arrays: Any, axis: int) -> Tensor:
    if isinstance(arrays, Parts):
        return _rejoined(arrays, axis, "stack")
    parts = _tensors(arrays)
    for x in parts[1:]:
        dims.require_equal(parts[0].shape, x.shape)
    shape = (len(parts), *parts[0].shape)
    return moveaxis(reduce(_add, (scatter_add(x, i, shape) for i, x in enumerate(parts))), 0, axis)


def cut(x: Tensor, axis: int, joined_by: str) -> Parts:
    return Parts(x, normalize_axis_index(axis, len(x.shape)), joined_by)
