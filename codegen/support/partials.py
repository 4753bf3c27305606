"""Derivatives of special functions in their shapes and orders, which have no closed form.

The functions are analytic in those. So a central stencil of the tenth order on SciPy's own values
gives about 12 digits, if its step is a fixed part of the scale on which the function varies there.
Of a distribution function it is applied to the smaller tail, whose digits are all significant.
"""

from collections.abc import Callable
from typing import Any

import numpy as np
from scipy import special

from .arrays import Array
from .series import widened

_FIRST = (5 / 6, -5 / 21, 5 / 84, -5 / 504, 1 / 1260)
_SECOND = (5 / 3, -5 / 21, 5 / 126, -5 / 1008, 1 / 3150)


def _derivative(function: Callable[[Any], Any], at: Any, rate: Any, order: Any) -> Any:
    """`rate` is the number of steps in a unit."""
    if order == 0:
        return function(at)
    if order > 2:
        raise ValueError("derivatives in a shape or an order go up to the second")
    step = np.exp2(-np.ceil(np.log2(rate)))  # a power of 2, so that the points are evenly spaced
    pairs = [(function(at + k * step), function(at - k * step)) for k in range(1, 6)]
    if order == 1:
        return sum(w * (up - down) for w, (up, down) in zip(_FIRST, pairs, strict=True)) / step
    middle = function(at)
    bends = (
        w * (up - middle + down - middle) for w, (up, down) in zip(_SECOND, pairs, strict=True)
    )
    return sum(bends) / step / step


def _real_in_double(*arrays: Any) -> tuple[np.dtype[Any], list[Array]]:
    dtype, wide = widened(*arrays)
    if dtype.kind == "c":
        raise TypeError("there is no gradient in a shape or an order at complex arguments")
    return dtype, wide


def _rate_of_shape(shape: Array, score: Array, variance: Array) -> Any:
    """From the slope of the density's logarithm, and the distance to the pole at 0."""
    return 8 * (np.abs(score) + np.sqrt(np.abs(variance))) + 40 / shape


def gammainc_partial(a: Any, x: Any, n: Any) -> Array:
    """The n-th derivative of gammainc in a, for n of 1 or 2."""
    dtype, (a, x) = _real_in_double(a, x)
    with np.errstate(all="ignore"):
        value = special.gammainc(a, x)
        rate = _rate_of_shape(a, np.log(x) - special.digamma(a), special.zeta(2, a))
        found, inside = np.where(np.isnan(value), np.nan, 0), (x > 0) & (x < np.inf)
        low, high = inside & (value <= 0.5), inside & (value > 0.5)
        found[low] = _derivative(lambda s: special.gammainc(s, x[low]), a[low], rate[low], n)
        found[high] = -_derivative(lambda s: special.gammaincc(s, x[high]), a[high], rate[high], n)
        return found.astype(dtype)


def _beta_partial(tail: Callable[..., Any], a: Array, b: Array, x: Array, m: Any, n: Any) -> Any:
    both, spread = special.digamma(a + b), special.zeta(2, a + b)
    rate_a = _rate_of_shape(a, np.log(x) - special.digamma(a) + both, special.zeta(2, a) - spread)
    rate_b = _rate_of_shape(
        b, np.log1p(-x) - special.digamma(b) + both, special.zeta(2, b) - spread
    )
    return _derivative(lambda s: _derivative(lambda t: tail(s, t, x), b, rate_b, n), a, rate_a, m)


def betainc_partial(a: Any, b: Any, x: Any, m: Any, n: Any) -> Array:
    """The derivative of betainc, m times in a and n times in b."""
    dtype, (a, b, x) = _real_in_double(a, b, x)
    with np.errstate(all="ignore"):
        value = special.betainc(a, b, x)
        found, inside = np.where(np.isnan(value), np.nan, 0), (x > 0) & (x < 1)
        low, high = inside & (value <= 0.5), inside & (value > 0.5)
        found[low] = _beta_partial(special.betainc, a[low], b[low], x[low], m, n)
        found[high] = -_beta_partial(special.betaincc, a[high], b[high], x[high], m, n)
        return found.astype(dtype)


def stdtr_partial(df: Any, t: Any, n: Any) -> Array:
    """The n-th derivative of stdtr in df, for n of 1 or 2."""
    dtype, (df, t) = _real_in_double(df, t)
    size = np.abs(t)

    def part(nu: Array) -> Any:
        """The probability beyond the size of t, less 1/2 where that is close to 1/2."""
        near = -special.betainc(0.5, nu / 2, t * t / (nu + t * t)) / 2
        return np.where(size * size < np.minimum(df, 1), near, special.stdtr(nu, -size))

    with np.errstate(all="ignore"):
        slope = _derivative(part, df, 8 * np.log(np.hypot(t / np.sqrt(df), 1)) + 50 / df, n)
        return np.where(np.isinf(t), 0, -np.sign(t) * slope).astype(dtype)


def gammainc_slope(a: Any, x: Any) -> Array:
    """The derivative of gammainc in a."""
    return gammainc_partial(a, x, 1)


def betainc_slope_a(a: Any, b: Any, x: Any) -> Array:
    """The derivative of betainc in a."""
    return betainc_partial(a, b, x, 1, 0)


def betainc_slope_b(a: Any, b: Any, x: Any) -> Array:
    """The derivative of betainc in b."""
    return betainc_partial(a, b, x, 0, 1)


def stdtr_slope(df: Any, t: Any) -> Array:
    """The derivative of stdtr in df."""
    return stdtr_partial(df, t, 1)


def _in_bessel_order(
    function: Callable[..., Any], v: Any, x: Any, n: Any, oscillates: bool
) -> Array:
    dtype, (v, x) = _real_in_double(v, x)
    with np.errstate(all="ignore"):
        # Far out, the modified functions are like exp(v**2 / (2 * x)).
        least = 24 if oscillates else np.where(x > 20, 16 / np.sqrt(x), 24)
        rate = 8 * np.arcsinh(np.maximum(np.abs(v), 1) / np.abs(x)) + least
        found = _derivative(lambda order: function(order, x), v, rate, n)
        if np.any(x == 0):  # near a positive order, the first kind is 0 there
            found = np.where((x == 0) & (v > 0) & (function(v, x) == 0), 0, found)
        return np.asarray(found, dtype)


def iv_partial(v: Any, x: Any, n: Any) -> Array:
    """The n-th derivative of iv in v."""
    return _in_bessel_order(special.iv, v, x, n, oscillates=False)


def ive_partial(v: Any, x: Any, n: Any) -> Array:
    """The n-th derivative of ive in v."""
    return _in_bessel_order(special.ive, v, x, n, oscillates=False)


def jv_partial(v: Any, x: Any, n: Any) -> Array:
    """The n-th derivative of jv in v."""
    return _in_bessel_order(special.jv, v, x, n, oscillates=True)


def kv_partial(v: Any, x: Any, n: Any) -> Array:
    """The n-th derivative of kv in v."""
    return _in_bessel_order(special.kv, v, x, n, oscillates=False)


def kve_partial(v: Any, x: Any, n: Any) -> Array:
    """The n-th derivative of kve in v."""
    return _in_bessel_order(special.kve, v, x, n, oscillates=False)


def yv_partial(v: Any, x: Any, n: Any) -> Array:
    """The n-th derivative of yv in v."""
    return _in_bessel_order(special.yv, v, x, n, oscillates=True)
