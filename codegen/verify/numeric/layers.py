"""Windows, resampling and class labels on arrays of mpmath's numbers, entry by entry."""

from collections.abc import Iterator
from itertools import product
from typing import Any

import numpy as np
from mpmath import mp

from ...support.arrays import Array, Shape
from ...support.resampling import Methods, axis_taps, kernel_for
from ...support.window_layout import Steps


def _places(kernel: Shape, count: Shape, steps: Steps) -> Iterator[tuple[Shape, Shape]]:
    """Each index into the windows, and the place in the plane that it stands for."""
    for taps, window in product(np.ndindex(kernel), np.ndindex(count)):
        axes = zip(taps, window, steps, strict=True)
        yield taps + window, tuple(p * step - pad + k * gap for k, p, (step, pad, _, gap) in axes)


def _reads(size: Shape, kernel: Shape, count: Shape, steps: Steps) -> Iterator[tuple[Shape, Shape]]:
    if {len(size), len(kernel), len(count)} != {2}:
        raise ValueError("windows slide along two axes")
    for index, place in _places(kernel, count, steps):
        if all(0 <= i < length for i, length in zip(place, size, strict=True)):
            yield index, place


def unfold(x: Array, kernel: Shape, count: Shape, steps: Steps) -> Array:
    windows: Any = np.full(x.shape[:-2] + kernel + count, mp.zero)
    for index, place in _reads(x.shape[-2:], kernel, count, steps):
        windows[..., *index] = x[..., place[0], place[1]]
    return np.asarray(windows)


def fold(windows: Array, size: Shape, steps: Steps) -> Array:
    x: Any = np.full(windows.shape[:-4] + size, mp.zero)
    for index, place in _reads(size, windows.shape[-4:-2], windows.shape[-2:], steps):
        x[..., *place] += windows[..., index[0], index[1], index[2], index[3]]
    return np.asarray(x)


def window_argmax(x: Array, kernel: Shape, count: Shape, steps: Steps) -> Array:
    winners, numbers = np.full(x.shape[:-2] + count, -1), np.arange(x.size).reshape(x.shape)
    for plane in np.ndindex(x.shape[:-2]):
        for index, place in _reads(x.shape[-2:], kernel, count, steps):
            best = winners[plane + index[2:]]
            if best < 0 or x[plane + place] > x.flat[best]:
                winners[plane + index[2:]] = numbers[plane + place]
    if np.any(winners < 0):
        raise ValueError("a window holds padding alone")
    return winners


def window_areas(
    size: Shape, kernel: Shape, count: Shape, steps: Steps, with_padding: bool, _: Any
) -> Array:
    areas = np.full(count, mp.zero)
    for index, place in _places(kernel, count, steps):
        axes = zip(place, size, steps, strict=True)
        areas[index[2:]] += all(
            -before * with_padding <= i < length + after * with_padding
            for i, length, (_, before, after, _) in axes
        )
    return areas


def _product(subscripts: str, first: Array, second: Array) -> Array:
    """An einsum in which no axis is broadcast."""
    sizes: dict[str, int] = {}
    for labels, x in zip(subscripts.split("->")[0].split(","), (first, second), strict=True):
        if any(sizes.setdefault(label, n) != n for label, n in zip(labels, x.shape, strict=True)):
            raise ValueError(f"shapes {first.shape} and {second.shape} do not fit {subscripts}")
    return np.asarray(np.einsum(subscripts, first, second) + mp.zero)


def unfold_matmul(images: Array, filters: Array, count: Shape, steps: Steps) -> Array:
    windows = unfold(images, filters.shape[3:], count, steps)
    return _product("gfcij,ngcijyx->ngfyx", filters, windows)


def unfold_outer(images: Array, maps: Array, kernel: Shape, steps: Steps) -> Array:
    return _product("ngfyx,ngcijyx->gfcij", maps, unfold(images, kernel, maps.shape[3:], steps))


def matmul_fold(maps: Array, filters: Array, size: Shape, steps: Steps) -> Array:
    return fold(_product("gfcij,ngfyx->ngcijyx", filters, maps), size, steps)


def _resampling_matrix(old: int, new: int, method: Any) -> Array:
    places, weights = axis_taps(old, new, *method)
    matrix = np.full((new, old), mp.zero)
    for (tap, entry), place in np.ndenumerate(places):
        matrix[entry, place] += mp.mpf(float(weights[tap, entry]))
    return matrix


def resample(x: Array, size: Shape, methods: Methods, transposed: bool) -> Array:
    kernel = kernel_for(x.shape[-len(size) :] if transposed else size, is_single=False)
    for axis, length, method in zip(range(-len(size), 0), size, methods, strict=True):
        if transposed:
            matrix = _resampling_matrix(length, x.shape[axis], (*method, kernel)).T
        else:
            matrix = _resampling_matrix(x.shape[axis], length, (*method, kernel))
        x = np.moveaxis(np.tensordot(matrix, x, (1, axis)), 0, axis)
    return x


def _labelled(shape: Shape, classes: Any) -> Iterator[tuple[Shape, Shape]]:
    """Each label's index, and that of the entry which it names."""
    axis = int(len(shape) > 1)
    if np.shape(classes) != shape[:axis] + shape[axis + 1 :]:
        raise ValueError("there must be a label for each row of scores")
    for at, label in np.ndenumerate(classes):
        if label not in range(shape[axis]):
            raise IndexError(f"{label} is not a class")
        yield at, (*at[:axis], int(label), *at[axis:])


def pick_class(x: Array, classes: Any) -> Array:
    picked = [x[place] for _, place in _labelled(x.shape, classes)]
    return np.array(picked, object).reshape(np.shape(classes))


def add_at_class(x: Array, classes: Any, more: Any) -> Array:
    total = x.copy()
    for at, place in _labelled(x.shape, classes):
        total[place] += np.broadcast_to(more, np.shape(classes))[at]
    return total


def window_sum(x: Array, kernel: Shape, count: Shape, steps: Steps) -> Any:
    return unfold(x, kernel, count, steps).sum((-4, -3))
