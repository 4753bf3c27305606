"""Any window of a convolution or a correlation, at the cost of that window alone."""

from typing import Any

import numpy as np

from .arrays import Array, Shape
from .windows import resized


def signal_convolve(in1: Any, in2: Any, mode: Any, method: Any) -> Array:
    """scipy.signal.convolve, which takes long to import."""
    from scipy.signal import convolve

    result: Array = convolve(in1, in2, mode, method)
    return result


def convolved_shape(first: Shape, second: Shape, mode: str, commutes: bool) -> Shape:
    """In mode "same", NumPy's has the longer one's size, and SciPy's the first one's."""
    pairs = list(zip(first, second, strict=True))
    if mode == "same":
        return max(first, second) if commutes else first
    if mode == "valid" and any(m < n for m, n in pairs) and any(m > n for m, n in pairs):
        raise ValueError(f"mode 'valid' needs one of {first} and {second} to hold the other")
    return tuple(m + n - 1 if mode == "full" else abs(m - n) + 1 for m, n in pairs)


def centred_start(first: Shape, second: Shape, window: Shape) -> Shape:
    """Where a window starts that lies in the middle of the full convolution of two shapes."""
    return tuple((m + n - 1 - k) // 2 for m, n, k in zip(first, second, window, strict=True))


def correlation(x: Array, y: Array, start: Shape, shape: Shape, method: str) -> Array:
    """out[i] = sum(x[i + j - start] * y[j] for each j), where x is 0 past its ends."""
    if not (x.size and y.size and all(shape)):
        return np.zeros(shape, np.result_type(x, y))
    if x.size < y.size:  # it is the smaller one that should slide
        mirrored = tuple(size - 1 - at for size, at in zip(shape, start, strict=True))
        return np.flip(correlation(y, x, mirrored, shape, method)).copy()
    padded = resized(x, tuple(m + n - 1 for m, n in zip(shape, y.shape, strict=True)), start)
    if x.ndim == 1 and method == "direct":
        return np.convolve(padded, y[::-1], "valid")
    return signal_convolve(padded, np.flip(y), "valid", method)


def convolution(x: Array, y: Array, start: Shape, shape: Shape, method: str) -> Array:
    """out[k] = sum(x[k + start - j] * y[j] for each j), where x is 0 past its ends."""
    mirrored = tuple(size - 1 - at for size, at in zip(y.shape, start, strict=True))
    return correlation(x, np.flip(y), mirrored, shape, method)
