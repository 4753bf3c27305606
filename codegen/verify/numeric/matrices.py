"""Determinants and the Cholesky factor, on arrays of mpmath's numbers."""

from collections.abc import Callable
from typing import Any

import numpy as np
from mpmath import mp

from ...support.arrays import Array
from . import scalars
from .arrays import cast, each, field_of
from .stacks import require_square


def each_matrix(function: Callable[[Array], Any], a: Array, rank: int) -> Array:
    require_square(a)
    result = np.empty(a.shape[: a.ndim - 2 + rank], object)
    for at in np.ndindex(a.shape[:-2]):
        result[at] = function(a[at])
    return cast(result, field_of(a))


def _determinant(matrix: Array) -> Any:
    """By elimination, in which a pivot that is only rounding counts as zero."""
    rows, value = matrix.tolist(), mp.one
    while rows:
        best = max(range(len(rows)), key=lambda i: abs(rows[i][0]))
        pivot, *rest = rows.pop(best)
        if pivot == 0:
            return mp.zero
        value *= -pivot if best % 2 else pivot
        rows = [
            [scalars.subtract(x, first * y / pivot) for x, y in zip(row, rest, strict=True)]
            for first, *row in rows
        ]
    return value


def inverse(rows: list[list[Any]]) -> list[list[Any]]:
    """By Gauss and Jordan's elimination. Raises ZeroDivisionError if no pivot is left."""
    size = len(rows)
    rows = [
        row + [mp.one if i == j else mp.zero for j in range(size)] for i, row in enumerate(rows)
    ]
    for done in range(size):
        best = max(range(done, size), key=lambda i: abs(rows[i][0]))
        pivot, *rest = rows.pop(best)
        scaled = [x / pivot for x in rest]
        rows = [
            [
                scalars.subtract(x, first * y) if first and y else x
                for x, y in zip(row, scaled, strict=True)
            ]
            for first, *row in rows
        ]
        rows.insert(done, scaled)
    return rows


def det(a: Array) -> Array:
    return each_matrix(_determinant, a, 0)


def slogdet(a: Array) -> tuple[Array, Array]:
    whole = det(a)
    return cast(each(mp.sign, whole), field_of(a)), each(lambda x: mp.log(abs(x)), whole)


def cofactors(a: Array) -> Array:
    def signed_minors(matrix: Array) -> Any:
        if whole := _determinant(matrix):  # far quicker than each minor by itself
            return whole * np.array(inverse(matrix.T.tolist()))
        minors = np.empty(matrix.shape, object)
        for i, j in np.ndindex(matrix.shape):
            minors[i, j] = (-1) ** (i + j) * _determinant(np.delete(np.delete(matrix, i, 0), j, 1))
        return minors

    return each_matrix(signed_minors, a, 2)


def _lower_factor(matrix: Array) -> Any:
    factor = np.full(matrix.shape, mp.zero)
    for j in range(len(matrix)):
        pivot = scalars.add(mp.re(matrix[j, j]), *(-(abs(x) ** 2) for x in factor[j, :j]))
        if not pivot > 0:
            return mp.nan
        factor[j, j] = mp.sqrt(pivot)
        for i in range(j + 1, len(matrix)):
            known = mp.fdot(factor[i, :j], factor[j, :j], conjugate=True)
            factor[i, j] = (matrix[i, j] - known) / factor[j, j]
    return factor


def cholesky(a: Array, upper: bool) -> Array:
    return cholesky(a.mT, False).mT if upper else each_matrix(_lower_factor, a, 2)
