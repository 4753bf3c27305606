"""Linear systems of mpmath's numbers."""

from typing import Any

import numpy as np
from mpmath import mp

from ...support.arrays import Array
from . import matrices, scalars
from .arrays import as_array, cast, field_of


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
