"""Elementary functions whose plain formulas cancel near 0, or overflow."""

import math
from typing import Any

import numpy as np

from .arrays import Array


def widened(*arrays: Any) -> tuple[np.dtype[Any], list[Array]]:
    """The dtype of a result, and the arguments in double precision and in one shape."""
    dtype = np.result_type(*arrays, 1.0)
    wide = np.result_type(dtype, float)
    return dtype, [*np.broadcast_arrays(*(np.asarray(x, wide) for x in arrays))]


_SINC_SLOPE = [(-1) ** k * 2 * k / math.factorial(2 * k + 1) for k in range(9, 0, -1)]


def sinc_slope(x: Any) -> Array:
    """The derivative of sinc: (cos(pi * x) - sinc(x)) / x, and 0 at 0."""
    angle = np.asarray(np.pi * x)
    with np.errstate(all="ignore"):
        slope = np.asarray((np.cos(angle) - np.sin(angle) / angle) / x)
        near = np.abs(angle) < 1
        slope[near] = np.pi * angle[near] * np.polyval(_SINC_SLOPE, angle[near] ** 2)
    return slope


def log1p_square(x: Any) -> Array:
    """log(1 + x**2), also where the square overflows."""
    with np.errstate(all="ignore"):
        value: Array = np.log1p(x * x)
        overflowed = np.isinf(value)
        return np.where(overflowed, 2 * np.log(abs(x)), value) if overflowed.any() else value


def log1p_square_excess(x: Any) -> Array:
    """log(1 + x**2) - x**2 / (1 + x**2), which near 0 is x**4 / 2."""
    dtype, (x,) = widened(x)
    with np.errstate(all="ignore"):
        share = np.asarray(1 / (1 + 1 / (x * x)))
        excess = np.asarray(log1p_square(x) - share)
        near = share < 0.01
        excess[near] = np.polyval([*(1 / k for k in range(9, 1, -1)), 0, 0], share[near])
        return excess.astype(dtype)
