"""Applies a function of lists to each lane of arrays of mpmath's numbers."""

from collections.abc import Callable
from typing import Any

import numpy as np
from numpy.lib.array_utils import normalize_axis_index

from ...support.arrays import Array


def along(function: Callable[..., list[Any]], axis: Any, *arrays: Array) -> Array:
    """A lane is the entries along an axis, at one index into the other axes."""
    axis = normalize_axis_index(axis, arrays[0].ndim)
    moved = [np.moveaxis(x, axis, -1) for x in arrays]
    others = moved[0].shape[:-1]
    if any(x.shape[:-1] != others for x in moved):
        raise ValueError("the arrays differ in shape")
    lanes = [function(*(list(x[at]) for x in moved)) for at in np.ndindex(others)]
    return np.moveaxis(np.array(lanes, object).reshape(*others, -1), -1, axis)
