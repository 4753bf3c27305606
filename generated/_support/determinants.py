# determinants.py, written by `vjpgen gen`.
"""What NumPy's determinants lack: the logarithm alone, and cofactors."""

import numpy as np

from .arrays import Array


def log_abs_det(a: Array) -> Array:
    """The logarithm of the determinant's absolute value."""
    logarithm: Array = np.linalg.slogdet(a)[1]
    return logarithm


def cofactors(a: Array) -> Array:
    """The signed minors: det(a) * inv(a).mT, or its limit at a singular matrix."""
    with np.errstate(all="ignore"):
        determinant = np.asarray(np.linalg.det(a))[..., None, None]
        # Both factors come from one LU factorisation, so their errors cancel near a singularity.
        usable = np.abs(determinant) >= np.finfo(determinant.dtype).tiny
        regular = a if usable.all() else np.where(usable, a, np.eye(a.shape[-1], dtype=a.dtype))
        minors: Array = determinant * np.linalg.inv(regular).mT
        failed = ~(usable & np.isfinite(minors)).all((-2, -1))
        if failed.any():
            finite = np.isfinite(a).all((-2, -1))
            minors[~finite] = np.nan
            minors[failed & finite] = _by_singular_values(a[failed & finite])
    return minors


def _by_singular_values(a: Array) -> Array:
    u, values, vh = np.linalg.svd(a)
    others = np.where(np.eye(a.shape[-1], dtype=bool), 1, values[..., None, :]).prod(-1)
    phase = np.linalg.det(u) * np.linalg.det(vh)
    minors: Array = phase[..., None, None] * ((u * others[..., None, :]) @ vh).conj()
    return minors


def cofactor_derivative(a: Array, e: Array) -> Array:
    """The derivative of the cofactors at a along e. It divides by nothing, so a may be singular."""
    dtype, own = np.result_type(a, e), np.eye(a.shape[-1], dtype=bool)
    finite = np.isfinite(a).all((-2, -1), keepdims=True)
    u, values, vh = np.linalg.svd(np.where(finite, a, 0).astype(np.result_type(a, float)))
    turned, others = u.conj().mT @ e @ vh.conj().mT, _without_pairs(values)
    along = others @ np.diagonal(turned, 0, -2, -1)[..., None]
    slopes = np.where(own, along, -others * turned.mT)
    phase = np.asarray(np.linalg.det(u) * np.linalg.det(vh))[..., None, None]
    return np.where(finite, phase * (u.conj() @ slopes @ vh.conj()), np.nan).astype(dtype)


def _without_pairs(values: Array) -> Array:
    """For each two values, the product of the others. No partial product leaves the range."""
    fractions, exponents = np.frexp(np.where(values == 0, 1, values))

    def others(x: Array) -> Array:
        row = x[..., None, :]
        sums: Array = row.sum(-1, keepdims=True) - row - row.mT
        return sums

    powers = others(np.log2(fractions))
    whole = np.floor(powers)
    kept = (others(values == 0) == 0) & ~np.eye(values.shape[-1], dtype=bool)
    products: Array = np.ldexp(
        kept * np.exp2(powers - whole), others(exponents) + whole.astype(int)
    )
    return products
