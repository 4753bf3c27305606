# determinants.py, written by `vjpgen gen`.
"""The cofactors of a matrix and their derivative, which hold at singular matrices too."""

import numpy as np

from .arrays import Array
from .scans import product_of_others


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
    others = product_of_others(values, -1)
    phase = np.linalg.det(u) * np.linalg.det(vh)
    minors: Array = phase[..., None, None] * ((u * others[..., None, :]) @ vh).conj()
    return minors


def cofactor_derivative(a: Array, e: Array) -> Array:
    """The derivative of the cofactors at a along e. It divides by nothing, so a may be singular."""
    dtype, own = np.result_type(a, e), np.eye(a.shape[-1], dtype=bool)
    finite = np.isfinite(a).all((-2, -1), keepdims=True)
    u, values, vh = np.linalg.svd(np.where(finite, a, 0).astype(np.result_type(a, float)))
    turned = u.conj().mT @ e @ vh.conj().mT
    others = np.where(own, 0, product_of_others(np.where(own, 1, values[..., None, :]), -1))
    along = others @ np.diagonal(turned, 0, -2, -1)[..., None]
    slopes = np.where(own, along, -others * turned.mT)
    phase = np.asarray(np.linalg.det(u) * np.linalg.det(vh))[..., None, None]
    return np.where(finite, phase * (u.conj() @ slopes @ vh.conj()), np.nan).astype(dtype)
