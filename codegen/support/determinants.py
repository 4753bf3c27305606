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
