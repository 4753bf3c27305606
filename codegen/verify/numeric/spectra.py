"""Eigenvalues, singular values and QR, in many digits. LAPACK lends its signs and its order."""

from functools import partial
from typing import Any

import numpy as np
from mpmath import mp

from ...support import spectra
from ...support.arrays import Array
from ..symbolic.tensors import Field
from .arrays import cast, field_of
from .long_matrices import Long, refined
from .stacks import as_floats, over_batch, require_square


def _numbers(matrix: Any) -> Array:
    numbers: Array = np.array(matrix.tolist(), object) * mp.one
    return numbers


def _adjoint(m: Array) -> Array:
    return np.conj(m).mT


def _is_rounding(x: Any, beside: Any) -> bool:
    return bool(abs(x) <= mp.ldexp(beside, 40 - mp.prec))


def _cleaned(values: Array) -> Array:
    """Sorted real values, with zeros and ties made exact."""
    largest, clean = max(map(abs, values)), [mp.zero]
    for x in values:
        clean.append(next((y for y in (mp.zero, clean[-1]) if _is_rounding(x - y, largest)), x))
    return np.array(clean[1:], object)


def _turns(vectors: Array, pivots: Array, guide: Array) -> Array:
    """For each column, the phase that makes its pivot real and gives it the guide's sign."""
    phases = np.array([mp.conj(mp.sign(x)) or mp.one for x in pivots], object)
    agreement = np.sum((vectors * phases).astype(complex) * guide.conj(), 0).real
    turns: Array = phases * np.where(agreement < 0, -1, 1).astype(object)
    return turns


def _orthonormal(known: Array, more: Array) -> Array:
    """Gram and Schmidt's extension of orthonormal columns."""
    for column in more.T:
        rest = column - known @ (_adjoint(known) @ column) if known.size else column
        if _is_rounding(length := mp.norm(rest), mp.norm(column)):
            raise ZeroDivisionError
        known = np.column_stack([known, rest / length])
    return known


def _completed(columns: Array, guide: Array) -> Array:
    return _orthonormal(columns, guide[:, columns.shape[1] :].astype(object) * mp.one)


def _hermitian(a: Array) -> Array:
    strict = np.where(np.tri(len(a), k=-1, dtype=bool), a, mp.zero)
    full: Array = strict + _adjoint(strict) + np.diag([mp.re(x) for x in a.diagonal()])
    return full


def _eigvalsh(a: Array) -> tuple[Array]:
    return (_cleaned(_numbers(mp.eigh(mp.matrix(_hermitian(a).tolist()), True))[:, 0]),)


def _eigh(a: Array, UPLO: str) -> tuple[Array, Array]:
    full = _hermitian(a if UPLO == "L" else _adjoint(a))
    values, vectors = map(_numbers, mp.eigh(mp.matrix(full.tolist())))
    guide = np.linalg.eigh(as_floats(a), "L" if UPLO == "L" else "U")[1]
    turns = _turns(vectors, vectors[0 if UPLO == "L" else -1], guide)
    return _cleaned(values[:, 0]), vectors * turns


_EIGH = {triangle: partial(_eigh, UPLO=triangle) for triangle in "LU"}


def eigvalsh(a: Array, UPLO: str) -> Array:
    require_square(a)
    return over_batch(_eigvalsh, a if UPLO.upper() == "L" else a.mT)[0]


def eigh(a: Array, UPLO: str) -> tuple[Array, Array]:
    require_square(a)
    values, vectors = over_batch(_EIGH[UPLO.upper()], a)
    return values, cast(vectors, field_of(a))


def _eig(a: Array) -> tuple[Array, Array]:
    """From A V = V diag(w), for distinct eigenvalues only."""
    values, guide = np.linalg.eig(as_floats(a))
    gaps = values - values[:, None]
    np.fill_diagonal(gaps, np.inf)
    if np.abs(gaps).min() <= 1e-7 * np.abs(as_floats(a)).max():
        raise ZeroDivisionError
    matrix, inverse = Long.of(a), np.linalg.inv(guide)

    def corrections(residual: Array) -> list[Array]:
        turned = inverse @ residual
        return [np.diag(turned.diagonal()), guide @ (turned / gaps)]

    found = refined([np.diag(values), guide], lambda w, v: matrix @ v - v @ w, corrections)
    diagonal, vectors = (x.numbers() for x in found)
    vectors = vectors / np.array([mp.norm(column) for column in vectors.T], object)
    return diagonal.diagonal(), vectors * _turns(vectors, vectors.T[real_entries(guide).T], guide)


def eig(a: Array) -> tuple[Array, Array]:
    require_square(a)
    values, vectors = over_batch(_eig, a)
    field = Field.COMPLEX if any(x.imag for x in values.flat) else field_of(a)
    return cast(values, field), cast(vectors, field)


def _svdvals(a: Array) -> tuple[Array]:
    return (_cleaned(_numbers(mp.svd(mp.matrix(a.tolist()), compute_uv=False))[:, 0]),)


def _svd(a: Array) -> tuple[Array, Array, Array]:
    u, values, vh = map(_numbers, mp.svd(mp.matrix(a.tolist())))
    v, (left, _, right) = _adjoint(vh), np.linalg.svd(as_floats(a), full_matrices=False)
    turns = _turns(v, v[0], _adjoint(right)) if len(u) >= len(v) else _turns(u, u[0], left)
    return u * turns, _cleaned(values[:, 0]), _adjoint(v * turns)


def _full_svd(a: Array) -> tuple[Array, Array, Array]:
    (u, values, vh), (left, _, right) = _svd(a), np.linalg.svd(as_floats(a))
    return _completed(u, left), values, _adjoint(_completed(_adjoint(vh), _adjoint(right)))


def svdvals(x: Array) -> Array:
    return over_batch(_svdvals, x)[0]


def svd(a: Array, full_matrices: bool) -> tuple[Array, Array, Array]:
    u, values, vh = over_batch(_full_svd if full_matrices else _svd, a)
    return cast(u, field_of(a)), values, cast(vh, field_of(a))


def _qr(a: Array) -> tuple[Array, Array]:
    signs = np.where(np.linalg.qr(as_floats(a))[1].diagonal().real < 0, -1, 1).astype(object)
    q = _orthonormal(a[:, :0], a[:, : len(signs)]) * signs
    return q, np.where(np.tri(len(signs), a.shape[1], -1, bool), mp.zero, _adjoint(q) @ a)


def _complete_qr(a: Array) -> tuple[Array, Array]:
    q, r = _qr(a)
    zeros = np.full((len(a) - len(r), a.shape[1]), mp.zero)
    return _completed(q, np.linalg.qr(as_floats(a), "complete")[0]), np.vstack([r, zeros])


def qr(a: Array, mode: str) -> tuple[Array, ...]:
    factors = over_batch({"reduced": _qr, "complete": _complete_qr}[mode], a)
    return tuple(cast(x, field_of(a)) for x in factors)


def is_unique(name: str, a: Array, factors: Any, *options: Any) -> bool:
    """Whether LAPACK's conventions leave no choice but of signs. Else there is no derivative."""
    is_complex, (rows, columns) = field_of(a) is Field.COMPLEX, a.shape[-2:]
    if name == "eigh":
        values, pivots = factors[0], factors[1][..., 0 if options[0].upper() == "L" else -1, :]
    else:
        widest = max(factors[0].shape[-1], factors[-1].shape[-2])
        if widest - min(rows, columns) > (0 if is_complex else 1):
            return False
        if name == "qr":
            return True
        values = factors[1]
        pivots = factors[2][..., :, 0] if rows >= columns else factors[0][..., 0, :]
        if not all(values.flat):
            return False
    has_phase = not is_complex or not any(abs(x) < 1e-12 for x in pivots.flat)
    return has_phase and bool(np.all(values[..., 1:] != values[..., :-1]))


def real_entries(vectors: Array) -> Array:
    floats = vectors.astype(complex)
    floats.imag[np.abs(floats.imag) < 1e-22] = 0
    return spectra.real_entries(floats)
