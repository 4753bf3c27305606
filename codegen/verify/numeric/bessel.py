"""Bessel functions in many digits. mpmath's own of the second kind take seconds at whole orders."""

from itertools import count
from typing import Any

from mpmath import mp

from .mpfr import fits, from_mpfr, gmpy2, in_mpfr
from .scalars import TooLarge, is_complex, remembered


def first_kind(function: Any, order: Any, x: Any) -> Any:
    if mp.isint(order) and order < 0:
        return (-1 if function == mp.besselj and order % 2 else 1) * function(-order, x)
    if not mp.isint(order) and (order < 0 if x == 0 else not is_complex(x) and x < 0):
        return mp.nan
    if x and abs(x) < mp.prec / 2 and fits(order, x.real, x.imag):
        return _first_ascending(order, x, -1 if function == mp.besselj else 1)
    if not is_complex(x) and is_far(order, x):
        return _first_asymptotic(order, x, function == mp.besselj)
    return function(order, x) if is_complex(x) else mp.re(function(order, x))


def _first_asymptotic(order: Any, x: Any, oscillates: bool) -> Any:
    """From K on the imaginary or the negative axis, for a real argument."""
    if x < 0:
        return (-1) ** int(order) * _first_asymptotic(order, -x, oscillates)
    if oscillates:
        return 2 / mp.pi * mp.im(mp.expjpi(-order / 2) * _asymptotic_k(order, mp.mpc(0, -x)))
    return mp.exp(x) * _asymptotic_series(order, -x) / mp.sqrt(2 * mp.pi * x)


def _first_ascending(order: Any, x: Any, sign: int) -> Any:
    """That of I for sign 1, and of J for -1. Its terms may be exp(abs(x)) times their sum."""
    spare = 2 * int(abs(x)) + 64
    with in_mpfr(order, x, spare_bits=spare) as (v, z):
        square, negligible = sign * z * z / 4, gmpy2.exp2(-mp.prec - spare)
        total = term = z * 0 + 1
        rising = int(abs(x) + abs(order))  # until then the terms may grow again
        for k in count(1):
            term *= square / (k * (v + k))
            total += term
            if k > rising and abs(term) < negligible:
                break
        return from_mpfr(total) * (x / 2) ** order * _reciprocal_gamma(order + 1)


@remembered
def _reciprocal_gamma(x: Any) -> Any:
    with in_mpfr(x) as (point,):  # mpmath first works out a table for each precision
        return from_mpfr(1 / gmpy2.gamma(point))


def is_far(order: Any, x: Any) -> bool:
    return bool(abs(x) > mp.prec / 2 + order * order)


def _asymptotic_series(order: Any, z: Any) -> Any:
    with in_mpfr(mp.mpf(4) * order * order, 8 * z, +mp.eps) as (square, point, negligible):
        total = term = point * 0 + 1
        for k in count(1):
            term *= (square - (2 * k - 1) ** 2) / (k * point)
            total += term
            if abs(term) < negligible:
                break
        return from_mpfr(total)


def _asymptotic_k(order: Any, z: Any) -> Any:
    return mp.sqrt(mp.pi / 2) / mp.sqrt(z) * mp.exp(-z) * _asymptotic_series(order, z)


def _ascending(n: int, x: Any, sign: int) -> tuple[Any, Any]:
    """The sum of negative powers and the logarithmic series: of K for sign 1, and of Y for -1."""
    if not fits(x.real, x.imag):
        raise TooLarge
    half = x / 2
    finite = mp.fsum(mp.fac(n - k - 1) / mp.fac(k) * (-sign * half**2) ** k for k in range(n))
    first = mp.fsum(mp.one / k for k in range(1, n + 1)) - 2 * (mp.euler + mp.log(half))
    with in_mpfr(first, sign * half**2, mp.zero, mp.one, +mp.eps) as values:
        weight, square, series, term, negligible = values
        for k in count(1):
            series += weight * term
            term *= square / (k * (n + k))
            weight += gmpy2.mpq(n + 2 * k, k * (n + k))
            if abs(term) < negligible:
                break
        return finite / half**n, from_mpfr(series) * half**n / mp.fac(n)


def besselk(order: Any, x: Any) -> Any:
    if x == 0 or (not is_complex(x) and x < 0):
        return mp.nan
    if is_far(order, x):
        return _asymptotic_k(order, x)
    if not mp.isint(order):
        return mp.besselk(order, x)
    n = abs(int(order))
    with mp.extraprec(3 * int(abs(x)) + 30):  # the terms are exp(2 * x) times their sum
        finite, series = _ascending(n, x, 1)
        return (finite + (-1) ** n * series) / 2


def bessely(order: Any, x: Any) -> Any:
    """As SciPy's `yn`, which cuts the order to a whole number."""
    n = int(order)
    if is_complex(x) or x <= 0:
        return mp.nan
    if is_far(n, x):
        return -2 / mp.pi * mp.re(mp.expjpi(-mp.mpf(n) / 2) * _asymptotic_k(n, mp.mpc(0, -x)))
    with mp.extraprec(2 * int(x) + 30):
        return -((-1) ** max(-n, 0)) * mp.fsum(_ascending(abs(n), x, -1)) / mp.pi
