"""Applies a function of lists to each lane of arrays of mpmath's numbers."""

from collections.abc import Callable
from typing import Any

import numpy as np
from mpmath import mp
from numpy.lib.array_utils import normalize_axis_index

from ...support.arrays import Array, Shape


def along(function: Callable[..., list[Any]], axis: Any, *arrays: Array) -> Array:
    """A lane is the entries along an axis, at one index into the other axes."""
    axis = normalize_axis_index(axis, arrays[0].ndim)
    moved = [np.moveaxis(x, axis, -1) for x in arrays]
    others = moved[0].shape[:-1]
    if any(x.shape[:-1] != others for x in moved):
        raise ValueError("the arrays differ in shape")
    lanes = [function(*(list(x[at]) for x in moved)) for at in np.ndindex(others)]
    return np.moveaxis(np.array(lanes, object).reshape(*others, -1), -1, axis)


def zero_like(x: Array) -> Any:
    return mp.mpc(0) if mp.mpc in map(type, x.flat) else mp.zero


def resized(x: Array, shape: Shape) -> Array:
    zero = zero_like(x)
    for axis, (_, size) in enumerate(zip(x.shape, shape, strict=True)):
        x = along(lambda lane, size=size: (lane + [zero] * size)[:size], axis, x)
    return x
