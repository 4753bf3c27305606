# window_layout.py, written by `vjpgen gen`.
"""Where sliding windows lie on the last two axes, from the arguments that PyTorch takes.

Along an axis, entry k of window p is at `p * stride - before + k * dilation`.
"""

from functools import lru_cache
from typing import Any

import numpy as np
from numpy.typing import DTypeLike

from .arrays import Array, Shape

# For each axis: the stride, the padding before and after, and the dilation.
Steps = tuple[tuple[int, int, int, int], ...]
_EVERY_ENTRY = (1, 0, 0, 1)


def for_each_axis(name: str, value: Any, rank: int, least: int) -> Shape:
    """An integer for each axis, from one for all or a tuple."""
    values = value if isinstance(value, tuple) else (value,)
    if len(values) not in (1, rank) or any(type(x) is not int for x in values):
        raise TypeError(f"{name} must be an integer, or a sequence of {rank}, not {value!r}")
    if min(values) < least:
        raise ValueError(f"{name} must be at least {least}, not {value!r}")
    return values * (rank // len(values))


@lru_cache(maxsize=256, typed=True)
def window_shape(kernel_size: Any) -> Shape:
    """The height and width of a pooling window."""
    return for_each_axis("kernel_size", kernel_size, 2, 1)


@lru_cache(maxsize=256, typed=True)
def window_steps(kernel: Shape, stride: Any, padding: Any, dilation: Any) -> Steps:
    """The steps of a convolution. A kernel with one axis runs down a single column."""
    rank = len(kernel)
    strides = for_each_axis("stride", stride, rank, 1)
    dilations = for_each_axis("dilation", dilation, rank, 1)
    if padding == "same":
        if max(strides) > 1:
            raise ValueError(f"padding='same' needs a stride of 1, not {stride!r}")
        totals = [gap * (length - 1) for gap, length in zip(dilations, kernel, strict=True)]
    elif isinstance(padding, str) and padding != "valid":
        raise ValueError(f"padding must be 'same', 'valid' or integers, not {padding!r}")
    else:
        sides = for_each_axis("padding", 0 if padding == "valid" else padding, rank, 0)
        totals = [2 * side for side in sides]
    axes = zip(strides, totals, dilations, strict=True)
    steps = tuple((step, total // 2, total - total // 2, gap) for step, total, gap in axes)
    return steps + (_EVERY_ENTRY,) * (2 - rank)


@lru_cache(maxsize=256, typed=True)
def pooling_steps(kernel: Shape, stride: Any, padding: Any, dilation: Any) -> Steps:
    """The steps of a pooling, whose stride is by default its kernel."""
    sides = for_each_axis("padding", padding, 2, 0)
    if any(2 * side > length for side, length in zip(sides, kernel, strict=True)):
        raise ValueError(f"padding must be at most half of kernel_size {kernel}, not {padding!r}")
    return window_steps(kernel, kernel if stride in (None, ()) else stride, sides, dilation)


@lru_cache(maxsize=256, typed=True)
def transposed_steps(stride: Any, padding: Any, dilation: Any) -> Steps:
    """The steps of a transposed convolution, whose padding has no names."""
    return window_steps((1, 1), stride, for_each_axis("padding", padding, 2, 0), dilation)


def centred_steps(kernel: Shape) -> Steps:
    """A window around each entry. One of even length reaches further back than forward."""
    return tuple((1, length // 2, (length - 1) // 2, 1) for length in kernel)


@lru_cache(maxsize=256)
def window_count(size: Shape, kernel: Shape, steps: Steps, ceil_mode: bool = False) -> Shape:
    """How many windows fit each axis. With `ceil_mode` the last may hang over the padding."""
    counts = []
    for length, taps, (stride, before, after, gap) in zip(size, kernel, steps, strict=True):
        spare = before + length + after - gap * (taps - 1) - 1
        count = (spare + (stride - 1) * ceil_mode) // stride + 1
        counts.append(count - (ceil_mode and (count - 1) * stride >= before + length))
    if min(*counts, *size, *kernel) < 1:
        raise ValueError(f"kernel {kernel}, once dilated, does not fit input {size}, once padded")
    return tuple(counts)


@lru_cache(maxsize=256, typed=True)
def covered_size(count: Shape, kernel: Shape, steps: Steps, output_padding: Any) -> Shape:
    """The size on which this many windows fit, with `output_padding` entries to spare."""
    sizes = []
    spares = for_each_axis("output_padding", output_padding, 2, 0)
    for windows, taps, spare, axis in zip(count, kernel, spares, steps, strict=True):
        stride, before, after, gap = axis
        if spare >= max(stride, gap):
            raise ValueError(f"output_padding must be under the stride or dilation, not {spare}")
        sizes.append((windows - 1) * stride + gap * (taps - 1) + 1 + spare - before - after)
    if min(*sizes, *count, *kernel) < 1:
        raise ValueError(f"padding leaves no output from an input of {count} and a kernel {kernel}")
    return tuple(sizes)


@lru_cache(maxsize=64)
def _lengths_inside(
    size: Shape, kernel: Shape, count: Shape, steps: Steps, with_padding: bool
) -> list[Array]:
    lengths = []
    for length, taps, windows, axis in zip(size, kernel, count, steps, strict=True):
        stride, before, after, gap = axis
        places = np.add.outer(stride * np.arange(windows) - before, gap * np.arange(taps))
        low, high = (-before, length + after) if with_padding else (0, length)
        lengths.append(np.count_nonzero((low <= places) & (places < high), axis=1))
    return lengths


def window_areas(
    size: Shape, kernel: Shape, count: Shape, steps: Steps, with_padding: bool, dtype: DTypeLike
) -> Array:
    """How many entries of each window lie on the array, or on it and its padding."""
    heights, widths = _lengths_inside(size, kernel, count, steps, with_padding)
    areas: Array = np.multiply(heights[:, None], widths, dtype=dtype)
    return areas
