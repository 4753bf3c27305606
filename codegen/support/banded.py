"""Triangular matrices stored as bands of shape (..., K, n), in O(n K) time and memory."""

from functools import lru_cache

import numpy as np

from .arrays import Array
from .lapack import TRANS_CODES, Trans, common_arrays, require_nonsingular, routine, solve_each


@lru_cache(maxsize=256)
def band_places(
    bands: int, size: int, lower: bool, layout: str
) -> tuple[tuple[int, slice, slice, slice], ...]:
    """For each band, diagonal first: its row and columns in storage, then in the matrix."""
    places = []
    for distance in range(min(bands, size)):
        early, late = slice(0, size - distance), slice(distance, size)
        rows, columns = (late, early) if lower else (early, late)
        stored = columns if layout == "lapack" else rows
        places.append((distance if lower else bands - 1 - distance, stored, rows, columns))
    return tuple(places)


def band_matrix(ab: Array, lower: bool, layout: str) -> Array:
    """The full matrix. Definitions use it; the solver never does."""
    size = ab.shape[-1]
    matrix = np.zeros((*ab.shape[:-2], size, size), ab.dtype)
    index = np.arange(size)
    for band, stored, rows, columns in band_places(ab.shape[-2], size, lower, layout):
        matrix[..., index[rows], index[columns]] = ab[..., band, stored]
    return matrix


def band_product(
    u: Array, v: Array, bands: int, lower: bool, layout: str, skip_diagonal: bool
) -> Array:
    """The bands of u @ v.mT in band storage, with zeros for padding."""
    batch = u.shape[:-2]
    if batch != v.shape[:-2]:
        batch = np.broadcast_shapes(batch, v.shape[:-2])
    size = u.shape[-2]
    product = np.zeros((*batch, bands, size), np.result_type(u, v))
    for band, stored, rows, columns in band_places(bands, size, lower, layout)[skip_diagonal:]:
        product[..., band, stored] = np.einsum(
            "...ik,...ik->...i", u[..., rows, :], v[..., columns, :]
        )
    return product


def banded_solve(
    ab: Array, b: Array, trans: Trans, lower: bool, unit_diagonal: bool, layout: str
) -> Array:
    """Solve op(a) @ x = b for matrices b, where ab holds the bands of a."""
    ab, b = common_arrays(ab, b)
    if ab.shape[-2] == 0:
        raise ValueError("a banded matrix needs at least one band, its diagonal")
    if not unit_diagonal:
        require_nonsingular(ab[..., 0 if lower else -1, :])
    code = TRANS_CODES[trans]
    conjugate = False
    if layout != "lapack":  # with its bands reversed, this is LAPACK's storage of the transpose
        ab, lower, conjugate, code = ab[..., ::-1, :], not lower, code == 2, int(code == 0)
    tbtrs = routine("tbtrs", b.dtype)
    flags = "L" if lower else "U", "NTC"[code], "U" if unit_diagonal else "N"

    def solve(ab: Array, b: Array) -> Array:
        x: Array = tbtrs(ab.conj() if conjugate else ab, b, *flags)[0]
        return x if x.dtype is b.dtype else x.astype(b.dtype)

    return solve(ab, b) if ab.ndim == b.ndim == 2 and b.size else solve_each(solve, ab, b)
