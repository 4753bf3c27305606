# matrix_functions.py, written by `vjpgen gen`.
"""SciPy's functions of a matrix, over batch axes and in the precision of their arguments."""

import numpy as np
import scipy.linalg

from .arrays import Array
from .lapack import routine


def expm(a: Array) -> Array:
    """The matrix exponential."""
    return np.array(scipy.linalg.expm(a), np.result_type(a, np.float32)) if a.size else a.copy()


def expm_derivative(a: Array, e: Array) -> Array:
    """The derivative of the exponential at a along e: a corner of that of [[a, e], [0, a]]."""
    size, batch = a.shape[-1], np.broadcast_shapes(a.shape[:-2], e.shape[:-2])
    blocks = np.zeros((*batch, 2 * size, 2 * size), np.result_type(a, e))
    # At unit size, e neither adds squarings nor drowns in the error of the other blocks.
    scale = np.abs(e).sum(-2, keepdims=True).max(-1, keepdims=True, initial=0)
    scale = np.where(scale < np.finfo(scale.dtype).tiny, 1, scale)
    blocks[..., :size, :size] = blocks[..., size:, size:] = a
    blocks[..., :size, size:] = e / scale
    slope: Array = expm(blocks)[..., :size, size:] * scale
    return slope


def sqrtm(a: Array) -> Array:
    """The principal square root, which for a real matrix is complex only if it has to be."""
    root = np.asarray(scipy.linalg.sqrtm(a)) if a.size else a
    return root.astype(np.result_type(a, np.complex64) if root.dtype.kind == "c" else a.dtype)


def _sylvester(a: Array, b: Array, q: Array) -> Array:
    if not (np.isfinite(a).all() and np.isfinite(b).all()):
        return np.full(q.shape, np.nan, q.dtype)
    left, u = scipy.linalg.schur(a, check_finite=False)[:2]
    right, v = (left, u) if np.array_equal(a, b) else scipy.linalg.schur(b, check_finite=False)[:2]
    y, scale, perturbed = routine("trsyl", q.dtype)(left, right, u.conj().T @ q @ v)
    if perturbed:
        raise np.linalg.LinAlgError("singular Sylvester equation: a and -b share an eigenvalue")
    x: Array = u @ (y / scale) @ v.conj().T
    return x


def solve_sylvester(a: Array, b: Array, q: Array) -> Array:
    """The x for which a @ x + x @ b = q."""
    dtype = np.result_type(a, b, q, np.float32)
    stacks = [y.astype(dtype, copy=False) for y in (a, b, q)]
    batch = np.broadcast_shapes(*(y.shape[:-2] for y in stacks))
    spread = [np.broadcast_to(y, batch + y.shape[-2:]) for y in stacks] if batch else stacks
    x = np.zeros(batch + q.shape[-2:], dtype)
    for at in np.ndindex(batch) if x.size else ():
        x[at] = _sylvester(*(y[at] for y in spread))
    return x
