# triangular.py, written by `vjpgen gen`.
"""Dense triangular solves, by BLAS or, for many small matrices, by substitution."""

import math
from functools import partial

import numpy as np

from .arrays import Array, Shape
from .lapack import TRANS_CODES, Trans, common_arrays, require_nonsingular, routine, solve_each
from .silence import Quiet


def triangular_solve(a: Array, b: Array, trans: Trans, lower: bool, unit_diagonal: bool) -> Array:
    """Solve op(a) @ x = b for matrices b, reading one triangle of a."""
    shape, code = a.shape, TRANS_CODES[trans]
    transposed = code != 0
    # A few small real systems, where the checks below would cost more than the solves.
    if 0 < b.size <= 256 and a.dtype is b.dtype and b.dtype.kind == "f":
        sides = b.shape
        if len(sides) == 2 and shape == (sides[0], sides[0]):
            if all(a.diagonal().tolist()):
                return _solve_one(transposed, lower, unit_diagonal, a, b)
        elif (
            len(sides) == 3
            and shape == (sides[0], sides[1], sides[1])
            and sides[0] < 16
            and all(map(all, a.diagonal(0, 1, 2).tolist()))
        ):
            return _solve_stack(a, b, transposed, lower, unit_diagonal)
    a, b = common_arrays(a, b)
    size = shape[-1]
    if shape[-2] != size:
        raise ValueError(f"a triangular matrix must be square, not of shape {shape}")
    if code == 2 and b.dtype.kind == "c":
        return triangular_solve(a, b.conj(), 1, lower, unit_diagonal).conj()
    if not unit_diagonal:
        require_nonsingular(a.diagonal(0, -2, -1))
    if a.ndim == b.ndim == 2 and b.size:
        return _solve_one(transposed, lower, unit_diagonal, a, b)
    if size <= 32 and math.prod(shape[:-2]) >= 8 * size and 0 < b.shape[-1] <= 16 and b.size:
        return _substitute(a, b, transposed, lower, unit_diagonal)
    if a.ndim == b.ndim == 3 and len(a) == len(b) and b.size:
        return _solve_stack(a, b, transposed, lower, unit_diagonal)
    return solve_each(partial(_solve_one, transposed, lower, unit_diagonal), a, b)


def _solve_one(transposed: bool, lower: bool, unit_diagonal: bool, a: Array, b: Array) -> Array:
    if not a.flags.f_contiguous:  # BLAS reads a row-major matrix as its transpose, with no copy
        a, lower, transposed = a.T, not lower, not transposed
    # From the right and transposed, x.T = b.T @ inv(op(a)).T, so that x comes out row-major.
    # Not trtrs, which in OpenBLAS waits for its threads even on the smallest system.
    x: Array = routine("trsm", b.dtype)(1.0, a, b.T, 1, lower, not transposed, unit_diagonal).T
    return x if x.dtype is b.dtype else x.astype(b.dtype)


def _solve_stack(a: Array, b: Array, transposed: bool, lower: bool, unit_diagonal: bool) -> Array:
    trsm = routine("trsm", b.dtype)
    x = b.astype(trsm.dtype, "C")  # a copy in just the form that BLAS will overwrite
    matrices, sides, upper = a.mT, x.mT, not lower
    for i in range(len(x)):
        trsm(1.0, matrices[i], sides[i], 1, upper, transposed, unit_diagonal, True)
    return x if x.dtype is b.dtype else x.astype(b.dtype)


def _batch_last(x: Array, batch: Shape) -> Array:
    """A copy in which each step of a substitution runs along contiguous memory."""
    stack = np.broadcast_to(x, batch + x.shape[-2:]).reshape(-1, *x.shape[-2:])
    # In pieces and with gaps, since entries a power of two apart share a place in the cache.
    moved = np.empty((*x.shape[-2:], len(stack) + 8), x.dtype)[..., :-8]
    for start in range(0, len(stack), 128):
        moved[..., start : start + 128] = stack[start : start + 128].transpose(1, 2, 0)
    return moved


def _substitute(a: Array, b: Array, transposed: bool, lower: bool, unit_diagonal: bool) -> Array:
    """Substitution over a whole batch at once, which beats a call for each small matrix."""
    size, shape = a.shape[-1], np.broadcast_shapes(a.shape[:-2], b.shape[:-2]) + b.shape[-2:]
    a, x = _batch_last(a, shape[:-2]), _batch_last(b, shape[:-2])
    if transposed:
        a, lower = a.swapaxes(0, 1), not lower
    with Quiet():  # LAPACK does not warn either
        for i in range(size) if lower else reversed(range(size)):
            known = slice(i) if lower else slice(i + 1, size)
            x[i] -= np.einsum("jn,jkn->kn", a[i, known], x[known])
            if not unit_diagonal:
                x[i] /= a[i, i]
    return x.transpose(2, 0, 1).copy().reshape(shape)
