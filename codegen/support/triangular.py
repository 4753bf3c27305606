"""Triangular solves and masks."""

import math

import numpy as np

from .arrays import Array
from .lapack import TRANS_CODES, Trans, common_arrays, require_nonsingular, routine, solve_each


def _solve_one(a: Array, b: Array, trans: int, lower: bool, unit_diagonal: bool) -> Array:
    trsm = routine("trsm", b.dtype)
    if trans == 2 and b.dtype.kind == "c":
        return _solve_one(a, b.conj(), 1, lower, unit_diagonal).conj()
    transposed = trans != 0
    if not a.flags.f_contiguous:  # BLAS reads a row-major matrix as its transpose, with no copy
        a, lower, transposed = a.T, not lower, not transposed
    # From the right and transposed, x.T = b.T @ inv(op(a)).T, so that x comes out row-major.
    x: Array = trsm(1.0, a, b.T, 1, lower, not transposed, unit_diagonal).T
    return x if x.dtype is b.dtype else x.astype(b.dtype)


def _substitute(a: Array, b: Array, trans: int, lower: bool, unit_diagonal: bool) -> Array:
    """Substitution over a whole batch at once, which beats a call for each small matrix."""
    if trans:
        a, lower = (a.conj() if trans == 2 else a).mT, not lower
    size = a.shape[-1]
    x = np.empty(np.broadcast_shapes(a.shape[:-2], b.shape[:-2]) + b.shape[-2:], b.dtype)
    with np.errstate(all="ignore"):  # LAPACK does not warn either
        for i in range(size) if lower else reversed(range(size)):
            row, known = slice(i, i + 1), slice(i) if lower else slice(i + 1, size)
            rest = b[..., row, :] - a[..., row, known] @ x[..., known, :]
            x[..., row, :] = rest if unit_diagonal else rest / a[..., row, row]
    return x


def triangular_solve(a: Array, b: Array, trans: Trans, lower: bool, unit_diagonal: bool) -> Array:
    """Solve op(a) @ x = b for matrices b, reading one triangle of a."""
    a, b = common_arrays(a, b)
    size = a.shape[-1]
    if a.shape[-2] != size:
        raise ValueError(f"a triangular matrix must be square, not of shape {a.shape}")
    if not unit_diagonal:
        require_nonsingular(a.diagonal(0, -2, -1))
    code = TRANS_CODES[trans]
    if a.ndim == b.ndim == 2 and b.size:
        return _solve_one(a, b, code, lower, unit_diagonal)
    if size <= 32 and b.shape[-1] <= 16 and math.prod(a.shape[:-2]) >= 8 * size:
        return _substitute(a, b, code, lower, unit_diagonal)
    return solve_each(lambda a, b: _solve_one(a, b, code, lower, unit_diagonal), a, b)
