# lapack.py, written by `vjpgen gen`.
"""What the triangular solvers share: LAPACK's routines, its flags, and batches."""

from collections.abc import Callable
from functools import cache
from typing import Any

import numpy as np
from scipy.linalg import get_blas_funcs, get_lapack_funcs

from .arrays import Array

Trans = int | str
TRANS_CODES: dict[Trans, int] = {0: 0, 1: 1, 2: 2, "N": 0, "T": 1, "C": 2}


@cache
def routine(name: str, dtype: np.dtype[Any]) -> Any:
    """The BLAS or LAPACK routine of this name for a dtype."""
    if dtype.char in "gG":
        raise TypeError(f"LAPACK has no routines for {dtype}")
    find: Any = get_blas_funcs if name == "trsm" else get_lapack_funcs
    return find(name, dtype=dtype)


def require_nonsingular(diagonal: Array) -> None:
    """Raise if a diagonal, or one of a stack of them, holds a zero."""
    if np.count_nonzero(diagonal) < diagonal.size:
        *batch, index = map(int, np.argwhere(diagonal == 0)[0])
        where = f" of the matrix at {tuple(batch)}" if batch else ""
        raise np.linalg.LinAlgError(f"singular matrix: diagonal entry {index}{where} is zero")


def common_arrays(a: Array, b: Array) -> tuple[Array, Array]:
    """Both operands in one dtype, once their sizes agree: LAPACK checks neither."""
    if a.ndim < 2 or b.ndim < 2 or a.shape[-1] != b.shape[-2]:
        raise ValueError(f"a matrix of shape {a.shape} cannot solve for one of shape {b.shape}")
    if a.dtype is b.dtype:
        return a, b
    dtype = np.result_type(a, b)
    return a.astype(dtype, copy=False), b.astype(dtype, copy=False)


def solve_each(solve: Callable[[Array, Array], Array], a: Array, b: Array) -> Array:
    """Apply a solver of one system over batch axes that broadcast."""
    batch = a.shape[:-2]
    if batch != b.shape[:-2]:
        batch = np.broadcast_shapes(batch, b.shape[:-2])
    shape = batch + b.shape[-2:]
    if 0 in shape:  # some routines crash on empty arrays
        return np.zeros(shape, b.dtype)
    if all(size == 1 for size in a.shape[:-2]):  # one matrix: the batch is only more columns
        rows_first = np.moveaxis(b.reshape(shape), -2, 0)
        x = solve(a.reshape(a.shape[-2:]), rows_first.reshape(shape[-2], -1))
        return np.moveaxis(x.reshape(rows_first.shape), 0, -2).astype(b.dtype, order="C")
    if a.shape[:-2] != b.shape[:-2]:
        a, b = np.broadcast_to(a, batch + a.shape[-2:]), np.broadcast_to(b, shape)
    solved = np.empty(shape, b.dtype)
    for index in range(len(b)) if len(batch) == 1 else np.ndindex(batch):
        solved[index] = solve(a[index], b[index])
    return solved
