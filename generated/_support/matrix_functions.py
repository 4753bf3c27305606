# matrix_functions.py, written by `vjpgen gen`.
"""SciPy's functions of a matrix, over batch axes and in the precision of their arguments."""

from collections.abc import Callable

import numpy as np
import scipy.linalg

from .arrays import Array
from .lapack import routine


def _each_matrix(function: Callable[..., Array], shape: tuple[int, ...], *stacks: Array) -> Array:
    """Over batch axes that broadcast. `shape` is that of one result."""
    batch = np.broadcast_shapes(*(x.shape[:-2] for x in stacks))
    if 0 in batch + shape:
        return np.zeros(batch + shape, np.result_type(*stacks))
    if not batch:
        return function(*stacks)
    spread = [np.broadcast_to(x, batch + x.shape[-2:]) for x in stacks]
    results = [function(*(x[at] for x in spread)) for at in np.ndindex(batch)]
    return np.reshape(results, batch + shape)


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


def _square_root(a: Array) -> Array:
    root = np.asarray(scipy.linalg.sqrtm(a))
    return root.astype(np.result_type(a, np.complex64) if root.dtype.kind == "c" else a.dtype)


def sqrtm(a: Array) -> Array:
    """The principal square root, which for a real matrix is complex only if it has to be."""
    return _each_matrix(_square_root, a.shape[-2:], a)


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
    return _each_matrix(_sylvester, q.shape[-2:], *(x.astype(dtype, copy=False) for x in (a, b, q)))
