# pseudoinverses.py, written by `vjpgen gen`.
"""Which singular values `pinv` and `lstsq` drop, as a share of the largest."""

from typing import Any

import numpy as np

from .arrays import Shape


def pinv_cutoff(rcond: float | None, rtol: Any, sizes: Shape, like: Any) -> float:
    """`like` is the matrix's dtype."""
    if rtol == "unset":
        return 1e-15 if rcond is None else rcond
    if rcond is not None:
        raise ValueError("pinv: give rcond or rtol, not both")
    return float(max(sizes[-2:]) * np.finfo(like).eps if rtol is None else rtol)


def lstsq_cutoff(rcond: float | None, sizes: Shape) -> float:
    """NumPy solves in float64, and LAPACK takes its own precision for an rcond outside (0, 1)."""
    precision = float(np.finfo(float).eps)
    if rcond is None:
        return precision * max(sizes)
    return rcond if 0 < rcond < 1 else precision / 2


def in_double(dtype: np.dtype[Any]) -> np.dtype[Any]:
    """float64 or complex128, in which NumPy solves whatever it is given."""
    return np.promote_types(dtype, float)
