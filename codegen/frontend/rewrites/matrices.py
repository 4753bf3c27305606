"""Factorisations and solves of `scipy.linalg`, and the rest of `np.linalg`."""

from typing import Any

import numpy as np
import scipy

from ...support.arrays import Array
from .table import Operation, Verbatim, imitates, stands_for

_pivoted_rows, _fixed = Verbatim("pivoted_rows({})", "rows"), Operation("stop_gradient")
_named = Operation("named_outputs")
_banded_triangular, _item_of = Operation("solve_banded_triangular"), Operation("item_of")


def adjoint(a: Any) -> Any:
    return np.conj(a).mT


def _hermitian(a: Any, lower: bool) -> Any:
    """The matrix that one triangle stands for."""
    half = np.tril(a) + np.tril(a, -1) if lower else np.triu(a) + np.triu(a, 1)
    return (half + adjoint(half)) / 2


@imitates("numpy.linalg.multi_dot")
def _multi_dot(arrays: Any) -> Any:
    """From the end that has fewer rows or columns."""
    if np.size(arrays[-1][0]) < np.size(arrays[0]) / np.shape(arrays[0])[-1]:
        product = np.asarray(arrays[-1])
        for factor in arrays[-2::-1]:
            product = np.asarray(factor) @ product
        return product
    product = np.asarray(arrays[0])
    for factor in arrays[1:]:
        product = product @ np.asarray(factor)
    return product


@imitates("numpy.linalg.cond")
def _cond(x: Array, p: Any = None) -> Any:
    if p is None or p in (2, -2):
        s = np.linalg.svdvals(x)
        return s[..., -1] / s[..., 0] if p == -2 else s[..., 0] / s[..., -1]
    return np.linalg.norm(x, p, (-2, -1)) * np.linalg.norm(np.linalg.inv(x), p, (-2, -1))


@imitates("numpy.linalg.tensorinv")
def _tensorinv(a: Array, ind: int = 2) -> Any:
    return np.linalg.inv(np.reshape(a, (int(np.prod(a.shape[:ind])), -1)))


@imitates("numpy.linalg.tensorsolve")
def _tensorsolve(a: Array, b: Array) -> Any:
    return np.linalg.solve(np.reshape(a, (b.size, b.size)), np.ravel(b))


@imitates("scipy.linalg.khatri_rao")
def _khatri_rao(a: Array, b: Array) -> Any:
    return a[..., None, :] * b[..., None, :, :]


@imitates("scipy.linalg.solve")
def _solve(
    a: Array, b: Array, lower: bool = False, assume_a: str | None = None, transposed: bool = False
) -> Any:
    if assume_a in ("sym", "symmetric"):
        a = np.tril(a) + np.tril(a, -1).mT if lower else np.triu(a) + np.triu(a, 1).mT
    elif assume_a in ("her", "hermitian", "pos", "positive definite"):
        a = _hermitian(a, lower)
    elif assume_a in ("lower triangular", "upper triangular"):
        a = np.tril(a) if assume_a == "lower triangular" else np.triu(a)
    elif assume_a in ("diagonal", "tridiagonal"):
        bands = 0 if assume_a == "diagonal" else 1
        a = np.triu(np.tril(a, bands), -bands)
    return np.linalg.solve(a.mT if transposed else a, b)


def _toeplitz(c_or_cr: Any) -> Any:
    if isinstance(c_or_cr, tuple):
        return scipy.linalg.toeplitz(c_or_cr[0], c_or_cr[1])
    return scipy.linalg.toeplitz(c_or_cr)


@imitates("scipy.linalg.solve_toeplitz")
def _solve_toeplitz(c_or_cr: Any, b: Array) -> Any:
    return np.linalg.solve(_toeplitz(c_or_cr), b)


@imitates("scipy.linalg.matmul_toeplitz")
def _matmul_toeplitz(c_or_cr: Any, x: Array) -> Any:
    return _toeplitz(c_or_cr) @ x


@imitates("scipy.linalg.solve_circulant")
def _solve_circulant(c: Array, b: Array) -> Any:
    return np.fft.irfft(np.fft.rfft(b.T) / np.fft.rfft(c), len(b)).T


@imitates("scipy.linalg.solveh_banded")
def _solve_hermitian_banded(ab: Array, b: Array, lower: bool = False) -> Any:
    ab = np.atleast_2d(ab)
    count, size = ab.shape[-2], ab.shape[-1]
    offsets = np.arange(1, count)[:, None]
    if lower:
        mirrored = np.conj(ab[..., offsets, (np.arange(size) - offsets) % size])
        bands = np.concatenate([mirrored[..., ::-1, :], ab], -2)
    else:
        mirrored = np.conj(ab[..., -1 - offsets, (np.arange(size) + offsets) % size])
        bands = np.concatenate([ab, mirrored], -2)
    return scipy.linalg.solve_banded((count - 1, count - 1), bands, b, check_finite=False)


@imitates("scipy.linalg.cho_solve_banded")
def _cho_solve_banded(cb_and_lower: Any, b: Array) -> Any:
    factor, lower = np.asarray(cb_and_lower[0]), cb_and_lower[1]
    half = _banded_triangular(factor, b, "N" if lower else "C", lower)
    return _banded_triangular(factor, half, "C" if lower else "N", lower)


def _eigen(a: Any, b: Any, lower: bool, kind: int, with_vectors: bool) -> Any:
    """The generalised problems are ordinary ones, in the basis of the Cholesky factor of b."""
    full = _hermitian(a, lower)
    if b is None:
        return np.linalg.eigh(full) if with_vectors else np.linalg.eigvalsh(full)
    factor = np.linalg.cholesky(_hermitian(np.asarray(b), lower))
    inverse = np.linalg.inv(factor)
    full = inverse @ full @ adjoint(inverse) if kind == 1 else adjoint(factor) @ full @ factor
    if not with_vectors:
        return np.linalg.eigvalsh(full)
    values, vectors = np.linalg.eigh(full)
    return values, (factor if kind == 3 else adjoint(inverse)) @ vectors


def _chosen(values: Any, by_index: Any, by_value: Any) -> Any:
    if by_index is not None:
        return slice(by_index[0], by_index[1] + 1)
    if by_value is not None:
        return slice(np.sum(values <= by_value[0]), np.sum(values <= by_value[1]))
    return slice(None)


@imitates("scipy.linalg.eigvalsh")
def _eigvalsh(
    a: Array,
    b: Any = None,
    lower: bool = True,
    type: int = 1,
    subset_by_index: Any = None,
    subset_by_value: Any = None,
) -> Any:
    values = _eigen(a, b, lower, type, False)
    return values[..., _chosen(values, subset_by_index, subset_by_value)]


@imitates("scipy.linalg.eigh")
def _eigh(
    a: Array,
    b: Any = None,
    lower: bool = True,
    eigvals_only: bool = False,
    type: int = 1,
    subset_by_index: Any = None,
    subset_by_value: Any = None,
    *,
    own: Any,
) -> Any:
    if eigvals_only:
        return _eigvalsh(a, b, lower, type, subset_by_index, subset_by_value)
    values, vectors = _eigen(a, b, lower, type, True)
    # It holds SciPy's choice of signs, and of a basis where eigenvalues repeat.
    turn = np.linalg.solve(_fixed(vectors), own[1])
    turn = np.where(np.abs(turn) > 100 * np.sqrt(np.finfo(turn.dtype).eps), turn, 0)
    return values[..., _chosen(values, subset_by_index, subset_by_value)], vectors @ turn


@imitates("scipy.linalg.eigvalsh_tridiagonal")
def _tridiagonal_values(d: Array, e: Array) -> Any:
    return np.linalg.eigvalsh(np.diag(d) + np.diag(e, -1))


@imitates("scipy.linalg.eigh_tridiagonal")
def _tridiagonal(d: Array, e: Array, eigvals_only: bool = False, *, own: Any) -> Any:
    return _eigh(np.diag(d) + np.diag(e, -1), eigvals_only=eigvals_only, own=own)


@imitates("scipy.linalg.eigvals")
def _eigvals(a: Array, b: Any = None, *, own: Any) -> Any:
    values = np.linalg.eigvals(a if b is None else np.linalg.solve(b, a))
    nearest = np.argmin(np.abs(own[..., None] - values[..., None, :]), -1)
    return values if b is None else np.take_along_axis(values, nearest, -1)


@imitates("scipy.linalg.eig")
def _eig(a: Array) -> Any:
    values, vectors = np.linalg.eig(a)
    return values, vectors


@imitates("scipy.linalg.svdvals")
def _svdvals(a: Array) -> Any:
    return np.linalg.svdvals(a)


@imitates("scipy.linalg.svd")
def _svd(a: Array, full_matrices: bool = True, compute_uv: bool = True) -> Any:
    if not compute_uv:
        return np.linalg.svdvals(a)
    u, s, vh = np.linalg.svd(a, full_matrices)
    return u, s, vh


@imitates("scipy.linalg.orth")
def _orth(A: Array, rcond: Any = None, *, own: Any) -> Any:
    return np.linalg.svd(A, False)[0][..., : own.shape[-1]]


@imitates("scipy.linalg.orthogonal_procrustes")
def _procrustes(A: Array, B: Array) -> Any:
    u, s, vh = np.linalg.svd(adjoint(A) @ B)
    return u @ vh, np.sum(s, -1)


@stands_for("numpy.linalg.qr")
def _householder_qr(a: Array, mode: Any = "reduced") -> Any:
    """The columns that complete Q are those of LAPACK's reflections, which the others determine."""
    found = np.linalg.qr(a, mode)
    if mode != "complete":
        return found
    q, m, n = found[0], a.shape[-2], a.shape[-1]
    identity = np.eye(m, dtype=q.dtype)
    away = identity[:, :n] - q[..., :n] if m > n else q
    # It is singular where LAPACK skips a reflection, and Q then jumps.
    if m > n and np.all(np.linalg.svdvals(_fixed(away)[..., :n, :]) > 1e-4):
        shares = np.linalg.solve(adjoint(away[..., :n, :]), adjoint(away[..., n:, :]))
        whole = np.concatenate([q[..., :n], identity[:, n:] - away @ shares], -1)
        q = _item_of(whole, ..., _fixed(q))
    return _named((q, found[1]), ("Q", "R"))


@imitates("scipy.linalg.qr")
def _qr(a: Array, mode: str = "full", pivoting: bool = False, *, own: Any) -> Any:
    if mode not in ("full", "economic"):
        raise ValueError("mode must be 'full' or 'economic'")
    ordered = a[:, own[2]] if pivoting else a
    q, r = np.linalg.qr(ordered, "complete" if mode == "full" else "reduced")
    return (q, r, None) if pivoting else (q, r)


@imitates("scipy.linalg.pinv")
def _pinv(a: Array, rtol: Any = None) -> Any:
    return np.linalg.pinv(a, rtol=rtol)


@imitates("scipy.linalg.pinvh")
def _pinvh(a: Array, rtol: Any = None, lower: bool = True) -> Any:
    return np.linalg.pinv(_hermitian(a, lower), rtol=rtol)


@imitates("scipy.linalg.lstsq")
def _lstsq(a: Array, b: Array, cond: Any = None, lapack_driver: Any = None, *, own: Any) -> Any:
    x, _, _, s = np.linalg.lstsq(a, b, np.finfo(own[0].dtype).eps if cond is None else cond)
    misses = a @ x - b
    squares = np.ravel(np.sum(np.real(misses * np.conj(misses)), 0))
    return x, squares[: np.size(own[1])], None, None if lapack_driver == "gelsy" else s


def _square_factors(a: Any, lower: Any, upper: Any) -> Any:
    """The L and U of a square matrix, from their values, with three orders of derivatives.

    What those leave of the matrix is I + E, whose factors I + tril(X, -1) and I + triu(X) are a
    fixed point. E is zero, so each step adds an order.
    """
    left = scipy.linalg.solve_triangular(lower, a, lower=True, check_finite=False)
    whole = scipy.linalg.solve_triangular(upper.mT, left.mT, lower=True, check_finite=False).mT
    excess = whole - np.eye(a.shape[-1])
    x = excess - np.tril(excess, -1) @ np.triu(excess)
    x = excess - np.tril(x, -1) @ np.triu(x)
    return lower + lower @ np.tril(x, -1), upper + np.triu(x) @ upper


def _factors(a: Any, lower: Any, upper: Any) -> Any:
    """The same for any matrix. The rest of a tall or a wide one follows from its leading square."""
    k, solve = min(a.shape[-2], a.shape[-1]), scipy.linalg.solve_triangular
    lower, upper = _square_factors(a[..., :k, :k], lower[..., :k, :k], upper[..., :k, :k])
    if a.shape[-2] > k:
        below = solve(upper.mT, a[..., k:, :].mT, lower=True, check_finite=False).mT
        lower = np.concatenate([lower, below], -2)
    elif a.shape[-1] > k:
        upper = np.concatenate(
            [upper, solve(lower, a[..., k:], lower=True, check_finite=False)], -1
        )
    return lower, upper


def _in_order(rows: Any, b: Any) -> Any:
    """The rows of each matrix, in an order that has the batch of the factorisation."""
    shape = np.broadcast_shapes(rows[..., None].shape, b.shape)
    return np.take_along_axis(
        np.broadcast_to(b, shape), np.broadcast_to(rows[..., None], shape), -2
    )


@imitates("scipy.linalg.lu_factor")
def _lu_factor(a: Array, *, own: Any) -> Any:
    m, n = a.shape[-2], a.shape[-1]
    ordered = _in_order(_pivoted_rows(own[1], m), a)
    lower, upper = _factors(ordered, np.tril(own[0], -1) + np.eye(m, n), np.triu(own[0]))
    whole = np.zeros_like(own[0])
    whole[..., :m] += np.tril(lower, -1)
    whole[..., :n, :] += upper
    return whole, None


@imitates("scipy.linalg.lu")
def _lu(a: Array, permute_l: bool = False) -> Any:
    order, unit, triangle = scipy.linalg.lu(_fixed(a))
    lower, upper = _factors(order.mT @ a, unit, triangle)
    return (order @ lower, upper) if permute_l else (None, lower, upper)


@imitates("scipy.linalg.lu_solve")
def _lu_solve(lu_and_piv: Any, b: Array, trans: Any = 0) -> Any:
    lu, solve = np.asarray(lu_and_piv[0]), scipy.linalg.solve_triangular
    rows, b = _pivoted_rows(lu_and_piv[1], lu.shape[-1]), b[:, None] if b.ndim == 1 else b
    if trans == 0:
        half = solve(lu, _in_order(rows, b), 0, True, True, check_finite=False)
        return solve(lu, half, check_finite=False)
    half = solve(lu, b, trans, check_finite=False)
    return _in_order(np.argsort(rows), solve(lu, half, trans, True, True, check_finite=False))
