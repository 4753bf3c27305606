# banded.py, written by `vjpgen gen`.
"""Matrices stored as bands of shape (..., K, n), in O(n K) memory.

A layout names a storage of triangular matrices, or counts a general one's bands above the diagonal.
"""

from functools import lru_cache, partial
from typing import Any

import numpy as np

from .arrays import Array
from .lapack import TRANS_CODES, Trans, common_arrays, require_nonsingular, routine, solve_each

Layout = str | int


def general_layout(l_and_u: Any, bands: int) -> int:
    """The layout of a matrix with this many bands below and above its diagonal."""
    counts = np.asarray(l_and_u)
    if counts.shape != (2,) or counts.dtype.kind not in "iu" or counts.min() < 0:
        raise ValueError(f"l_and_u must be two integers of 0 or more, not {l_and_u!r}")
    if counts.sum() + 1 != bands:
        raise ValueError(f"l_and_u is {l_and_u!r}, but ab has {bands} bands, not l + u + 1")
    return int(counts[1])


@lru_cache(maxsize=256)
def band_places(
    bands: int, size: int, lower: bool, layout: Layout
) -> tuple[tuple[int, slice, slice, slice], ...]:
    """For each band, diagonal first: its row and columns in storage, then in the matrix."""
    diagonal = layout if isinstance(layout, int) else 0 if lower else bands - 1
    if diagonal >= bands > 0:
        raise ValueError(f"{bands} bands leave no room for a diagonal below {diagonal} of them")
    places = []
    for band in sorted(range(bands), key=lambda band: abs(band - diagonal)):
        if (distance := abs(band - diagonal)) < size:
            early, late = slice(0, size - distance), slice(distance, size)
            rows, columns = (late, early) if band > diagonal else (early, late)
            places.append((band, rows if layout == "tensorflow" else columns, rows, columns))
    return tuple(places)


def band_matrix(ab: Array, lower: bool, layout: Layout) -> Array:
    """The full matrix. Definitions use it; the solver never does."""
    size = ab.shape[-1]
    matrix = np.zeros((*ab.shape[:-2], size, size), ab.dtype)
    index = np.arange(size)
    for band, stored, rows, columns in band_places(ab.shape[-2], size, lower, layout):
        matrix[..., index[rows], index[columns]] = ab[..., band, stored]
    return matrix


@lru_cache(maxsize=256)
def _stored_entries(
    bands: int, size: int, lower: bool, layout: Layout, skip_diagonal: bool
) -> tuple[Array, Array]:
    """Where each stored entry lies in the flattened matrix, and which are not read."""
    places, index = np.full((bands, size), -1), np.arange(size)
    for band, stored, rows, columns in band_places(bands, size, lower, layout)[skip_diagonal:]:
        places[band, stored] = index[rows] * size + index[columns]
    return places, places < 0


def band_product(
    u: Array, v: Array, bands: int, lower: bool, layout: Layout, skip_diagonal: bool
) -> Array:
    """The bands of u @ v.mT in band storage, with zeros for padding."""
    size = u.shape[-2]
    if u.ndim == v.ndim == 2 and 0 < size <= 32:  # one small product beats a call for each band
        places, unread = _stored_entries(bands, size, lower, layout, skip_diagonal)
        product: Array = u.dot(v.T).take(places)
        np.putmask(product, unread, 0)
        return product
    batch = np.broadcast_shapes(u.shape[:-2], v.shape[:-2])
    product = np.zeros((*batch, bands, size), np.result_type(u, v))
    for band, stored, rows, columns in band_places(bands, size, lower, layout)[skip_diagonal:]:
        entries = product[..., band, stored]
        np.einsum("...ik,...ik->...i", u[..., rows, :], v[..., columns, :], out=entries)
    return product


def banded_solve(
    ab: Array, b: Array, trans: Trans, lower: bool, unit_diagonal: bool, layout: Layout
) -> Array:
    """Solve op(a) @ x = b for matrices b, where ab holds the bands of a."""
    ab, b = common_arrays(ab, b)
    if ab.shape[-2] == 0:
        raise ValueError("a banded matrix needs at least one band, its diagonal")
    code = TRANS_CODES[trans]
    if isinstance(layout, int):
        return solve_each(partial(_solve_general, layout, code, unit_diagonal), ab, b)
    if layout != "lapack":  # with its bands reversed, this is LAPACK's storage of the transpose
        ab, lower, code = (ab.conj() if code == 2 else ab)[..., ::-1, :], not lower, int(code == 0)
    uplo, op, diag = "L" if lower else "U", "NTC"[code], "U" if unit_diagonal else "N"
    if ab.ndim == b.ndim == 2 and b.size:
        found: tuple[Array, int] = routine("tbtrs", b.dtype)(ab, b, uplo, op, diag)
        x, singular = found
        if not singular:
            return x if x.dtype is b.dtype else x.astype(b.dtype)
    if not unit_diagonal:
        require_nonsingular(ab[..., 0 if lower else -1, :])
    return solve_each(partial(_solve_bands, uplo, op, diag), ab, b)


def _solve_bands(uplo: str, op: str, diag: str, ab: Array, b: Array) -> Array:
    x: Array = routine("tbtrs", b.dtype)(ab, b, uplo, op, diag)[0]
    return x


def _solve_general(above: int, code: int, unit_diagonal: bool, ab: Array, b: Array) -> Array:
    below = len(ab) - 1 - above
    factorise = routine("gbtrf", b.dtype)
    room = np.zeros((below + len(ab), ab.shape[1]), factorise.dtype, "F")  # pivoting adds bands
    room[below:] = ab
    if unit_diagonal:
        room[below + above] = 1
    factors, pivots, singular = factorise(room, below, above, overwrite_ab=True)
    if singular:
        raise np.linalg.LinAlgError("singular matrix")
    x: Array = routine("gbtrs", b.dtype)(factors, below, above, b, pivots, code)[0]
    return x
