"""Linear systems and determinants, of full, triangular and banded matrices of mpmath's numbers."""

import operator
from functools import partial
from typing import Any

import numpy as np
from mpmath import mp

from ...support.arrays import Array
from ...support.banded import Layout, band_places
from . import matrices, scalars
from .arrays import as_array, cast, each, field_of


@scalars.remembered
def _inverse(size: int, *entries: Any) -> Any:
    return matrices.inverse([[*entries[i * size :][:size]] for i in range(size)])


def _inverse_or_nan(matrix: Array) -> Any:
    try:
        return _inverse(len(matrix), *matrix.flat)
    except ZeroDivisionError:
        return mp.nan


def solve(a: Array, b: Array) -> Array:
    return cast(np.matmul(matrices.each_matrix(_inverse_or_nan, a, 2), as_array(b)), field_of(a, b))


def inv(a: Array) -> Array:
    """It raises as NumPy's does, even where nothing reads its result."""
    inverse = solve(a, np.eye(a.shape[-1], dtype=int))
    if all(map(scalars.is_finite, a.flat)) and not all(map(scalars.is_finite, inverse.flat)):
        raise ValueError("a matrix is singular")
    return inverse


def _triangle(x: Array, k: int, lower: bool) -> Array:
    kept = (np.tril if lower else np.triu)(np.ones(x.shape, bool), operator.index(k))
    return cast(np.where(kept, x, mp.zero), field_of(x))


def triangular_solve(a: Array, b: Array, trans: Any, lower: bool, unit_diagonal: bool) -> Array:
    skip = int(unit_diagonal)
    return _solve_by(_triangle(a, -skip if lower else skip, lower), b, trans, unit_diagonal)


def _solve_by(matrix: Array, b: Array, trans: Any, adds_ones: bool) -> Array:
    full = matrix + adds_ones * np.eye(matrix.shape[-1], dtype=int)
    if trans not in (0, "N"):
        full = (full if trans in (1, "T") else each(mp.conj, full)).mT
    return solve(full, b)


def band_matrix(ab: Array, lower: bool, layout: Layout, skip: bool = False) -> Array:
    *batch, bands, size = ab.shape
    matrix, index = np.full((*batch, size, size), mp.zero), np.arange(size)
    for band, stored, rows, columns in band_places(bands, size, lower, layout)[skip:]:
        matrix[..., index[rows], index[columns]] = ab[..., band, stored]
    return cast(matrix, field_of(ab))


def band_product(u: Array, v: Array, bands: int, lower: bool, layout: Layout, skip: bool) -> Array:
    full = np.matmul(u, v.mT)
    result, index = np.full((*full.shape[:-2], bands, len(full.T)), mp.zero), np.arange(len(full.T))
    for band, stored, rows, columns in band_places(bands, len(index), lower, layout)[skip:]:
        result[..., band, stored] = full[..., index[rows], index[columns]]
    return cast(result, field_of(full))


def banded_solve(ab: Array, b: Array, trans: Any, lower: bool, unit: bool, layout: Layout) -> Array:
    return _solve_by(band_matrix(ab, lower, layout, unit), b, trans, unit)


def banded_matmul(
    ab: Array, x: Array, transposed: bool, lower: bool, layout: Layout, skip: bool
) -> Array:
    full = band_matrix(ab, lower, layout, skip)
    return as_array(np.matmul(full.mT if transposed else full, x))


tril, triu = partial(_triangle, lower=True), partial(_triangle, lower=False)
