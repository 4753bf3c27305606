"""What compiled code asks about a function of eigenvalues, where they may be repeated."""

from typing import Any

import numpy as np

from .arrays import Array
from .spectra import repeated, ties, unresolved


def scales_vectors(factor: Any, values: Array, x: Array, axis: int) -> bool:
    """Whether `factor * x` gives each value's factor to its own place along this axis of x."""
    batch, size, shape = values.shape[:-1], values.shape[-1], np.shape(factor)
    if x.ndim == 1:
        return not batch and shape == (size,)
    wanted = (*batch, 1, size) if axis == -1 else (*batch, size, 1)
    return len(wanted) <= x.ndim >= len(shape) and (1, *shape)[-len(wanted) :] == wanted


def as_dense(x: Any) -> Array:
    """An operand of a product as an array, even if it is sparse."""
    return np.asarray(x.toarray() if hasattr(x, "toarray") else x)


def product_equation(x: Array, y: Array) -> str:
    """The einsum that is `x @ y`."""
    row, column = "i" * (x.ndim > 1), "k" * (y.ndim > 1)
    return f"...{row}j,...j{column}->...{row}{column}"


def blurred_chords(values: Array, heights: Array, slopes: Array) -> Array:
    """For each two points of a curve, whether their mean slope is truer than their chord's."""
    eps = float(np.finfo(values.dtype).eps)
    row, height, slope = values[..., None, :], heights[..., None, :], slopes[..., None, :]
    with np.errstate(all="ignore"):
        gaps, size = row - row.mT, np.abs(height) + np.abs(height.mT)
        miss = np.abs(height - height.mT - gaps * (slope + slope.mT) / 2)
        # The chord's slope lies between those of its ends, unless by rounding or a jump.
        bend = np.abs(gaps * (slope - slope.mT))
        jump = miss > np.maximum(bend, eps**0.5 * (1 + size))
        forks = (gaps == 0) & (np.abs(slope - slope.mT) > eps**0.5 * np.abs(slope))
        largest = np.abs(row).max(-1, keepdims=True, initial=0)
        stray = (np.abs(gaps) <= eps**0.5 * largest) & (miss >= bend) & ~jump
        near = (np.abs(gaps) <= eps ** (1 / 3) * (1 + largest)) & (bend <= eps**0.5 * size)
    if (ties(values) & (jump | forks)).any():
        raise ValueError("cannot differentiate at repeated eigenvalues that are treated unalike")
    blurred: Array = (gaps == 0) | stray | (near & (miss <= 2 * eps * size))
    return blurred


def tie_moves(values: Array) -> tuple[Array, Array]:
    """Two tangents that move each group of tied values as far: one parts them, one does not."""
    uneven = np.sqrt(np.arange(2.0, values.size + 2)).reshape(values.shape)
    apart, close = repeated(values) * uneven, unresolved(values)
    together = (close @ apart[..., None])[..., 0] / np.maximum(close.sum(-1), 1)
    return apart.astype(values.dtype), together.astype(values.dtype)


def nan_if_unlike(first: Any, second: Any, value: Any) -> Array:
    """1 for each entry in which two tangents of a value agree, and NaN for the others."""
    size = np.abs(first) + np.abs(second)
    eps = np.finfo(size.dtype).eps
    unlike = np.abs(first - second) > eps**0.5 * size + 256 * eps * np.abs(value)
    return np.where(unlike, np.nan, 1).astype(size.dtype)
