"""SciPy's polygamma, whose own time grows with the size of a negative argument."""

from typing import Any

import numpy as np
from scipy.special import digamma, gamma, zeta

from .arrays import Array


def polygamma(n: Any, x: Any) -> Array:
    """The n-th derivative of digamma in the precision of x, or NaN unless n is 0, 1, 2, ..."""
    dtype = np.result_type(x, 1.0)
    n, x = np.asarray(n, float), np.asarray(x, float)
    with np.errstate(all="ignore"):
        sign = np.where(n >= 0, (-1.0) ** (n + 1), np.nan)
        far = (x < -1) & (x != np.floor(x))
        series = zeta(n + 1, np.where(far, x - np.floor(x), x))
        if far.any():  # add the terms at x, x + 1, ... that are below zero
            above = np.where(far, -x, 0.5)
            negative = zeta(n + 1, above % 1) - zeta(n + 1, above + 1)
            series = np.where(far, series + sign * negative, series)
        value = sign * gamma(n + 1) * series
        found: Array = value if n.all() else np.where(n == 0, digamma(x), value)
        return found.astype(dtype)
