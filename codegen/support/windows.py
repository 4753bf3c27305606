"""Arrays seen through a window, which may reach past their ends."""

import numpy as np

from .arrays import Array, Shape


def resized(x: Array, shape: Shape) -> Array:
    """x cut off, or filled up with zeros, at the end of each axis."""
    if x.shape == shape:
        return x
    part = x[tuple(map(slice, shape))]
    if part.shape == shape:
        return part
    padded = np.zeros(shape, x.dtype)
    padded[tuple(map(slice, part.shape))] = part
    return padded
