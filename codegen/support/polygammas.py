"""Polygamma functions, and differences of them that would cancel."""

from typing import Any

import numpy as np
from scipy import special

from .arrays import Array
from .series import widened

_BERNOULLI_RATIOS = {9: 1 / 47900160, 7: -1 / 1209600, 5: 1 / 30240, 3: -1 / 720, 1: 1 / 12}


def _hurwitz_zeta(s: Array, x: Array) -> Any:
    """SciPy's takes no complex x. There, by Euler and Maclaurin's formula, for Re x >= -1."""
    if x.dtype.kind != "c":
        return special.zeta(s, x)
    rest, correction = x + 24, 0.0
    for k, ratio in _BERNOULLI_RATIOS.items():
        correction += ratio * special.poch(s, k) * (1 / rest) ** k
    return sum((1 / (x + k)) ** s for k in range(24)) + (1 / rest) ** s * (
        rest / (s - 1) + 0.5 + correction
    )


def polygamma(n: Any, x: Any) -> Array:
    """The n-th derivative of digamma in the precision of x, or NaN unless n is 0, 1, 2, ...

    SciPy's own takes a time that grows with the size of a negative argument.
    """
    dtype, (x,) = widened(x)
    n = np.asarray(n, float)
    with np.errstate(all="ignore"):
        if not n.any():
            return np.asarray(special.digamma(x + n), dtype)
        sign = np.where(n >= 0, (-1.0) ** (n + 1), np.nan)
        fraction = x - np.floor(x.real)
        far = (x.real < -1) & (fraction != 0)
        series = _hurwitz_zeta(n + 1, np.where(far, fraction, x))
        if far.any():  # add the terms at x, x + 1, ... that are below zero
            first, beyond = (np.where(far, 1 - start, 1) for start in (fraction, x))
            series += sign * (_hurwitz_zeta(n + 1, first) - _hurwitz_zeta(n + 1, beyond))
        value = sign * special.gamma(n + 1) * series
        return np.asarray(value if n.all() else np.where(n == 0, special.digamma(x), value), dtype)


def polygamma_difference(n: Any, x: Any, h: Any) -> Array:
    """polygamma(n, x + h) - polygamma(n, x). Over a short step, by Gauss's rule on the slope."""
    dtype, (x, h) = widened(x, h)
    with np.errstate(all="ignore"):
        difference = np.asarray(polygamma(n, x + h) - polygamma(n, x))
        n, x, h = np.broadcast_arrays(n, x, h)
        to_a_pole = np.where(x > 0, x, np.abs(x - np.rint(x)))
        short = (np.abs(h) < to_a_pole / 100) & (to_a_pole > 1e-150) & (n >= 0)
        if short.any():
            nodes = 0.5 + np.sqrt(0.15) * np.array([[-1], [0], [1]])
            slopes = polygamma(n[short] + 1, x[short] + h[short] * nodes)
            difference[short] = h[short] * (np.array([5, 8, 5]) / 18 @ slopes)
        return difference.astype(dtype)


def digamma_half_step(x: Any) -> Array:
    """digamma(x + 1/2) - digamma(x) - 1 / (2 * x) for x > 0, which far out is 1 / (8 * x**2)."""
    dtype, (x,) = widened(x)
    with np.errstate(all="ignore"):
        near = np.where(x > 0, special.digamma(x + 0.5) - special.digamma(x) - 0.5 / x, np.nan)
        far = np.polyval([31 / 2048, -17 / 2048, 1 / 128, -1 / 64, 1 / 8, 0], 1 / x / x)
        return np.where(x > 20, far, near).astype(dtype)
