# unfolding.py, written by `vjpgen gen`.
"""Moves entries between an array and its sliding windows, which read 0 beyond its edges.

Windows are laid out as (..., kernel height, kernel width, rows of windows, columns of windows).
"""

import itertools
import math
from functools import lru_cache
from typing import Any

import numpy as np

from .arrays import Array, Shape
from .window_layout import Steps

Index = tuple[Any, ...]
# Up to so many, a table of places is quicker than slicing.
FEW_PLACES = 1 << 13


def _run(first: int, step: int, count: int, length: int) -> tuple[slice, slice] | None:
    """Which terms of a progression lie on an axis, and where, unless none does."""
    low, high = max(-(first // step), 0), min((length - 1 - first) // step + 1, count)
    if low >= high:
        return None
    return slice(low, high), slice(first + low * step, first + (high - 1) * step + 1, step)


@lru_cache(maxsize=256)
def _pieces(size: Shape, kernel: Shape, count: Shape, steps: Steps) -> list[tuple[Index, Index]]:
    """Pairs of an index into the windows and one into the array, which name the same entries.

    There is one for each place in the kernel, or for each window if those are fewer.
    """
    by_window, axes = math.prod(count) < math.prod(kernel), list[list[Index]]()
    for length, taps, windows, axis in zip(size, kernel, count, steps, strict=True):
        stride, before, _, gap = axis
        if by_window:
            runs = [_run(p * stride - before, gap, taps, length) for p in range(windows)]
            axes.append([(run[0], p, run[1]) for p, run in enumerate(runs) if run])
        else:
            runs = [_run(k * gap - before, stride, windows, length) for k in range(taps)]
            axes.append([(k, *run) for k, run in enumerate(runs) if run])
    return [
        ((..., down[0], across[0], down[1], across[1]), (..., down[2], across[2]))
        for down, across in itertools.product(*axes)
    ]


@lru_cache(maxsize=256)
def _frame(size: Shape, kernel: Shape, count: Shape, steps: Steps) -> tuple[Shape, Index, Index]:
    """The size of what the windows cover, and the part of it and of the array that coincide."""
    spans, inside, read = [], list[Any]([...]), list[Any]([...])
    for length, taps, windows, axis in zip(size, kernel, count, steps, strict=True):
        stride, before, _, gap = axis
        spans.append((windows - 1) * stride + (taps - 1) * gap + 1)
        run = _run(-before, 1, spans[-1], length) or (slice(0), slice(0))
        inside.append(run[0])
        read.append(run[1])
    return tuple(spans), tuple(inside), tuple(read)


def window_view(x: Array, kernel: Shape, count: Shape, steps: Steps) -> Array:
    """The windows as a view, which must not be written to, of a padded copy."""
    spans, inside, read = _frame(x.shape[-2:], kernel, count, steps)
    padded = np.zeros(x.shape[:-2] + spans, x.dtype)
    padded[inside] = x[read]
    (down, _, _, gap_down), (across, _, _, gap_across) = steps
    *leading, row, entry = padded.strides
    strides = (*leading, gap_down * row, gap_across * entry, down * row, across * entry)
    return np.ndarray(x.shape[:-2] + kernel + count, x.dtype, padded, 0, strides)


def unfold(x: Array, kernel: Shape, count: Shape, steps: Steps) -> Array:
    """The entries of each window."""
    return window_view(x, kernel, count, steps).copy()


def add_windows(total: Array, windows: Array, steps: Steps) -> Array:
    """Adds each entry of the windows, in place, to the entry that it lies on."""
    for part, place in _pieces(total.shape[-2:], windows.shape[-4:-2], windows.shape[-2:], steps):
        entries = total[place]
        entries += windows[part]
    return total


def fold(windows: Array, size: Shape, steps: Steps) -> Array:
    """The transpose of unfold: for each entry, the sum of what the windows hold there."""
    return add_windows(np.zeros(windows.shape[:-4] + size, windows.dtype), windows, steps)


def window_sum(x: Array, kernel: Shape, count: Shape, steps: Steps) -> Array:
    """The sum of each window."""
    totals = np.zeros(x.shape[:-2] + count, x.dtype)
    for (*_, row, column), place in _pieces(x.shape[-2:], kernel, count, steps):
        totals[..., row, column] += x[place].sum((-2, -1)) if type(row) is int else x[place]
    return totals


@lru_cache(maxsize=16)
def _corners(size: Shape, count: Shape, steps: Steps) -> Array:
    """Where each window starts in a flattened plane."""
    rows, columns = (x[0] * np.arange(n) - x[1] for x, n in zip(steps, count, strict=True))
    return np.add.outer(rows * size[1], columns)


@lru_cache(maxsize=256)
def _require_entries(size: Shape, kernel: Shape, count: Shape, steps: Steps) -> None:
    seen = np.zeros(count, bool)
    for part, _ in _pieces(size, kernel, count, steps):
        seen[part[-2:]] = True
    if not seen.all():
        raise ValueError("padding and dilation leave a window with no entry of the input")


def _argmax_by_window(x: Array, count: Shape, pieces: list[tuple[Index, Index]]) -> Array:
    winners = np.empty(x.shape[:-2] + count, np.intp)
    places = np.arange(math.prod(x.shape[-2:])).reshape(x.shape[-2:])
    for (*_, row, column), place in pieces:
        own = places[place].ravel()
        winners[..., row, column] = own[x[place].reshape(*x.shape[:-2], len(own)).argmax(-1)]
    return winners


def _argmax_by_tap(
    x: Array, count: Shape, steps: Steps, pieces: list[tuple[Index, Index]]
) -> Array:
    shape = x.shape[:-2] + count
    largest = np.full(shape, -np.inf, x.dtype)
    # The number of the last piece that beat those before it. Masked writes would be far slower.
    leader = np.zeros(shape, np.min_scalar_type(len(pieces)))
    offsets = np.zeros(len(pieces) + 1, np.intp)
    for number, ((_, down, across, *windows), place) in enumerate(pieces, 1):
        offsets[number] = down * steps[0][3] * x.shape[-1] + across * steps[1][3]
        entries, best, so_far = x[place].copy(), largest[..., *windows], leader[..., *windows]
        beats = (entries > best) | (entries != entries) | (so_far == 0)
        np.maximum(so_far, beats.view(np.uint8) * leader.dtype.type(number), out=so_far)
        np.maximum(best, entries, out=best)
    winners = offsets.take(leader)
    winners += _corners(x.shape[-2:], count, steps)
    return winners


@lru_cache(maxsize=16)
def window_places(shape: Shape, kernel: Shape, count: Shape, steps: Steps) -> Array:
    """The windows of the flat places of a small array, with -1 for padding."""
    return unfold(np.arange(1, math.prod(shape) + 1).reshape(shape), kernel, count, steps) - 1


@lru_cache(maxsize=16)
def _candidates(shape: Shape, kernel: Shape, count: Shape, steps: Steps) -> tuple[Array, Array]:
    """Each window's places in a row, and where that row starts. Padding repeats its first entry."""
    _require_entries(shape[-2:], kernel, count, steps)
    places = np.moveaxis(window_places(shape, kernel, count, steps), (-4, -3), (-2, -1))
    places = places.reshape(*shape[:-2], *count, -1)
    first = np.take_along_axis(places, (places >= 0).argmax(-1, keepdims=True), -1)
    starts = np.arange(0, places.size, places.shape[-1]).reshape(places.shape[:-1])
    return np.where(places < 0, first, places), starts


def window_argmax(x: Array, kernel: Shape, count: Shape, steps: Steps) -> Array:
    """The flat index of the first largest entry of each window. Padding never wins."""
    if 0 < x.size * kernel[0] * kernel[1] <= FEW_PLACES:
        places, starts = _candidates(x.shape, kernel, count, steps)
        found: Array = places.take(x.take(places).argmax(-1) + starts)
        return found
    size = x.shape[-2:]
    _require_entries(size, kernel, count, steps)
    pieces = _pieces(size, kernel, count, steps)
    if math.prod(count) < math.prod(kernel):
        winners = _argmax_by_window(x, count, pieces)
    else:
        winners = _argmax_by_tap(x, count, steps, pieces)
    winners += np.arange(0, x.size, size[0] * size[1]).reshape(*x.shape[:-2], 1, 1)
    return winners
