# tails.py, written by `vjpgen gen`.
"""Special functions whose plain formulas cancel or underflow far out, where a series takes over."""

from typing import Any

import numpy as np
from scipy import special

from .arrays import Array
from .series import widened

_TAIL_START = 30


def erfcx_slope(x: Any) -> Array:
    """The derivative of erfcx: 2 * x * erfcx(x) - 2 / sqrt(pi)."""
    dtype, (x,) = widened(x)
    with np.errstate(all="ignore"):
        slope = np.asarray(2 * x * special.erfcx(x) - 2 / np.sqrt(np.pi))
        far = (np.abs(x) > _TAIL_START) & (x.real >= 0)
        odd_products = [135135, 10395, 945, 105, 15, 3, 1, 0]
        slope[far] = np.polyval(odd_products, -0.5 / x[far] / x[far]) * 2 / np.sqrt(np.pi)
        return slope.astype(dtype)


def _log_t_tail(df: Array, t: Array) -> Array:
    """The density, times the hypergeometric series 2F1(1/2, 1; df/2 + 1; -df / t**2)."""
    series = np.ones_like(t)
    for k in range(9, -1, -1):
        series = 1 - series * (2 * k + 1) * (df / (df + 2 * k + 2)) / t / t
    spread = np.logaddexp(0, 2 * np.log(t) - np.log(df))
    value: Array = np.log(series / t) - (df - 1) / 2 * spread - np.log(df) / 2
    return np.asarray(value - special.betaln(df / 2, 0.5))


def log_stdtr(df: Any, t: Any) -> Array:
    """The logarithm of Student's distribution function, also where that underflows."""
    dtype, (df, t) = widened(df, t)
    with np.errstate(all="ignore"):
        size = np.asarray(np.abs(t))
        log_tail = np.asarray(np.log(special.stdtr(df, -size)))
        far = (size > _TAIL_START) & np.isfinite(size) & np.isfinite(df)
        if far.any():
            log_tail[far] = _log_t_tail(df[far], size[far])
        return np.where(t > 0, np.log1p(-np.exp(log_tail)), log_tail).astype(dtype)
