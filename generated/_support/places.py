# places.py, written by `vjpgen gen`.
"""Where entries come from, for the ops that only move them."""

import itertools
import math
from typing import Any

import numpy as np
from numpy.lib.array_utils import normalize_axis_index

from .arrays import Array, Shape
from .containers import scatter_add


def along(index: Any, axis: int, ndim: int) -> tuple[Any, ...]:
    """The index of a whole array that applies this one to a single axis."""
    return (*[slice(None)] * normalize_axis_index(axis, ndim), index)


def narrowed(whole: Any, axis: int, outer: slice, inner: slice) -> slice:
    """One slice along an axis, for one taken after another."""
    kept = range(whole.shape[axis] if axis else len(whole))[outer][inner]
    return slice(kept.start, None if kept.stop < 0 else kept.stop, kept.step) if kept else slice(0)


def line_places(indices: Array, axis: int, shape: Shape) -> tuple[Array, ...]:
    """The index of what `take_along_axis` reads."""
    axis = normalize_axis_index(axis, len(shape))
    index = list(np.ix_(*(np.arange(0 if i == axis else size) for i, size in enumerate(shape))))
    index[axis] = indices
    return tuple(index)


def scatter_along_axis(x: Array, indices: Array, axis: int, shape: Shape) -> Array:
    """Zeros of this shape, with x added where `take_along_axis` would read."""
    return scatter_add(x, line_places(indices, axis, shape), shape)


def unpadded(sizes: Shape, pad_width: Any) -> tuple[slice, ...]:
    """Where an array of these sizes lies once it is padded."""
    widths = np.asarray(pad_width)
    if widths.dtype.kind not in "iu" or (widths < 0).any():
        raise ValueError(f"pad_width must hold integers of 0 or more, not {pad_width!r}")
    pairs = zip(sizes, np.broadcast_to(widths, (len(sizes), 2)).tolist(), strict=True)
    return tuple(slice(before, before + size) for size, (before, _) in pairs)


def pad_constant(array: Array, pad_width: Any, value: Any) -> Array:
    """NumPy's `pad` in its default mode."""
    return np.pad(array, pad_width, constant_values=value)


def pad_sources(sizes: Shape, pad_width: Any, mode: Any) -> Array:
    """For each entry of a padded array, the place of its source in the flattened one."""
    places: Array = np.pad(np.arange(math.prod(sizes)).reshape(sizes), pad_width, mode)
    return places


def repeat_sources(count: int, repeats: Any) -> Array:
    """For each place on an axis whose entries were repeated, the place that it came from."""
    return np.repeat(np.arange(count), repeats)


def diagonal_places(rows: int, columns: int, offset: int) -> tuple[Array, Array]:
    """The row and the column of each entry on a diagonal."""
    down, across = max(-offset, 0), max(offset, 0)
    steps = np.arange(min(rows - down, columns - across))
    return steps + down, steps + across


def interleaved(first: tuple[Any, ...], second: tuple[Any, ...]) -> tuple[Any, ...]:
    """The sizes of two shapes in turn; the shorter shape gets leading ones."""
    pairs = itertools.zip_longest(first[::-1], second[::-1], fillvalue=1)
    return tuple(size for pair in reversed(list(pairs)) for size in pair)


def opposite(shift: Any) -> Any:
    """The shift, or the shifts, that undo these."""
    return np.negative(np.asarray(shift, np.intp)).tolist()


def split_in_order(ary: Array, places: Any, axis: int, evenly: bool) -> list[Array]:
    """NumPy's `split` or `array_split`, unless two parts would overlap."""
    parts = (np.split if evenly else np.array_split)(ary, places, axis)
    if sum(part.shape[axis] for part in parts) != ary.shape[axis]:
        raise ValueError(f"indices_or_sections must not decrease, but is {places!r}")
    return parts
