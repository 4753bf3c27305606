# spectra.py, written by `vjpgen gen`.
"""Where a factorisation is not unique: ties, zeros, and the columns that only complete a basis.

In exact arithmetic and away from such points these are plain divisions, or change nothing. At
them, a gradient that the cotangent does not determine is NaN, until `unless_tied` refuses it.
"""

from typing import Any

import numpy as np

from .arrays import Array
from .windows import resized

_DOUBLE_EPS = float(np.finfo(float).eps)
# Rounding leaves five digits of a gap of this share of the largest value.
_LEAST_GAP = 2.0**-36


def _largest(sizes: Array, axes: Any) -> Array:
    largest: Array = np.maximum.reduce(sizes, axes, keepdims=True, initial=0)
    return largest


def _resolution(values: Array) -> float:
    """The relative error of computed values. NumPy factorises in float64, whatever the dtype."""
    return float(4 * np.finfo(values.dtype).eps + 8 * values.shape[-1] ** 0.5 * _DOUBLE_EPS)


def _noise(m: Array, axes: Any = (-2, -1)) -> Array:
    """What rounding may leave of a zero in a cotangent, which has been through a whole loss."""
    noise: Array = float(np.finfo(m.dtype).eps) ** (2 / 3) * _largest(np.abs(m), axes)
    return noise


def ties(values: Array) -> Array:
    """For each pair of values along the last axis, whether they are equal but for rounding."""
    row = values[..., None, :]
    tied: Array = np.abs(row - row.mT) <= _resolution(values) * _largest(np.abs(row), -1)
    return tied


def unresolved(values: Array) -> Array:
    """For each pair of values, whether their gap has too few right digits to divide by."""
    row, least = values[..., None, :], 16 * float(np.finfo(values.dtype).eps) + _LEAST_GAP
    close: Array = np.abs(row - row.mT) <= least * _largest(np.abs(row), -1)
    return close


def repeated(values: Array) -> Array:
    """Which values cannot be told from another along the last axis."""
    found: Array = np.count_nonzero(unresolved(values), -1) > 1
    return found


def unless_tied(x: Array, values: Array, singular: bool = False) -> Array:
    """x, a gradient or a tangent, unless a tie among these values has left NaN in it."""
    if not (np.isnan(x).any() and np.isfinite(values).all()):
        return x
    if repeated(values).any() or (singular and negligible(values).any()):
        raise ValueError(
            f"cannot differentiate at repeated {'or zero singular ' if singular else 'eigen'}"
            "values: this derivative depends on vectors that the tie leaves undetermined"
        )
    return x


def first_order(x: Array, _values: Array) -> Array:
    """x, which at a tie serves for a first derivative only."""
    return x


def nan_at_ties(x: Array, values: Array) -> Array:
    """x, with NaN at the places of repeated values."""
    return np.where(repeated(values), np.nan, x)


def negligible(values: Array) -> Array:
    """Which values are zero but for rounding, beside the largest along the last axis."""
    sizes = np.abs(values)
    small: Array = sizes <= _resolution(values) * _largest(sizes, -1)
    return small


def denoised(m: Array) -> Array:
    """The matrices, with 0 for each real or imaginary part that is only rounding."""
    clean, noise = m.copy(), _noise(m)
    for part in (clean.real, clean.imag) if m.dtype.kind == "c" else (clean,):
        part[(np.abs(part) <= noise) & np.isfinite(noise)] = 0
    return clean


def indifferent(turn: Array, coupling: Array, weights: Array) -> Array:
    """For each pair of vectors, whether mixing them is known to add nothing, should they tie.

    The loss must not change as they turn. That is not enough: for V f(w) V^H it does not, and yet
    the gradient holds `coupling` times f'(w). The values' cotangents (`weights`) are f'(w) times
    the coupling's diagonal. So they must be 0 where that is not, or be equal without coupling.
    """
    noise, row = _noise(coupling), weights[..., None, :]
    least = _noise(row)
    idle, apart = np.abs(row) <= least, np.abs(coupling) <= noise
    alike = apart & apart.mT & ((np.abs(row - row.mT) <= least) | (idle & idle.mT))
    flat = idle & ~np.diagonal(apart, 0, -2, -1)[..., None, :]
    free: Array = (np.abs(turn) <= noise) & ((idle & idle.mT & (flat | flat.mT)) | alike)
    return free


def over_gaps(x: Array, values: Array, free: Array) -> Array:
    """x[i, j] / (values[j] - values[i]), and 0 on the diagonal. A tie gives NaN unless `free`."""
    row, tied = values[..., None, :], unresolved(values)
    quotient: Array = x / np.where(tied, 1, row - row.mT)
    np.copyto(quotient, 0, where=tied)
    if np.count_nonzero(tied) > values.size:
        np.copyto(quotient, np.nan, where=tied & ~(free | np.eye(row.shape[-1], dtype=bool)))
    return quotient


def over_sizes(x: Array, sizes: Array, free: Array) -> Array:
    """x / sizes. A negligible size gives NaN unless x is negligible too, and then 0 if `free`."""
    magnitudes = np.abs(sizes)
    vanishes = magnitudes <= _resolution(sizes) * _largest(magnitudes, (-2, -1))
    if not vanishes.any():
        return np.divide(x, sizes)
    quotient: Array = x / np.where(sizes == 0, 1, sizes)
    small = np.abs(x) <= _noise(x)
    np.copyto(quotient, np.nan, where=vanishes & ((sizes == 0) | ~small))
    absent = ~x.any((-2, -1), keepdims=True)
    np.copyto(quotient, 0, where=vanishes & small & (free | absent))
    return quotient


def with_columns(m: Array, count: int) -> Array:
    """A copy with this many columns: the leading ones, and then zeros."""
    return resized(m, (*m.shape[:-1], count)).copy()


def spare_columns(basis: Array, cotangent: Array, count: int) -> Array:
    """A row of 0 for the leading columns and 1 for the others, or NaN if their choice matters."""
    weights = np.ones((*basis.shape[:-2], 1, basis.shape[-1]), basis.dtype)
    weights[..., :count] = 0
    spare = cotangent[..., count:]
    if spare.any():
        overlap = basis[..., count:].conj().mT @ spare
        turns = (np.abs(overlap - overlap.conj().mT) > _noise(spare)).any((-2, -1), keepdims=True)
        np.copyto(weights[..., count:], np.nan, where=turns)
    return weights


def unless_turned(x: Array, weights: Array) -> Array:
    """x, a cotangent or a tangent of a basis, unless the NaN of `spare_columns` is in it."""
    if np.isnan(weights).any() and np.isnan(x).any():
        raise ValueError(
            "cannot differentiate the columns that only complete a basis: this derivative depends "
            "on their choice; use the reduced factorisation, or only the space that they span"
        )
    return x


def end_row(size: int, last: bool) -> Array:
    """A mask of the first or the last row of a matrix."""
    return np.eye(size, 1, 1 - size if last else 0, bool)


def real_entries(vectors: Array) -> Array:
    """A mask of the entry in each column that LAPACK's `geev` has made real: its largest."""
    if not vectors.size:
        return np.zeros(vectors.shape, bool)
    rows = np.argmax(np.where(vectors.imag == 0, np.abs(vectors), 0), -2, keepdims=True)
    mask: Array = np.arange(vectors.shape[-2])[:, None] == rows
    return mask


def unless_defective(vectors: Array) -> Array:
    """1 for each unit column, or NaN if it is parallel to another, as in a Jordan block."""
    parallel = np.abs(vectors.conj().mT @ vectors) >= 1 - _resolution(vectors)
    return np.where(parallel.sum(-1) > 1, np.nan, 1).astype(vectors.dtype)
