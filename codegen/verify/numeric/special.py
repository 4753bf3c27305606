"""Special functions on mpmath's numbers. Where a formula cancels, it gets more digits."""

import math
from collections.abc import Callable
from contextlib import AbstractContextManager
from functools import partial
from typing import Any

from mpmath import mp

from ..meanings import Meanings, defined_in
from . import bessel
from .mpfr import fits, from_mpfr, gmpy2, in_mpfr
from .polygammas import right_polygamma
from .scalars import TooLarge, is_complex, remembered, require_moderate

_HIGHEST_ORDER = 1000


def spare(bits: Any) -> AbstractContextManager[Any]:
    """In few distinct precisions, since mpmath works out tables for each."""
    context: AbstractContextManager[Any] = mp.extraprec(64 * (max(int(bits), 0) // 64 + 1))
    return context


def _order(value: Any) -> Any:
    if abs(value) > _HIGHEST_ORDER:
        raise TooLarge
    return mp.re(value)


def _is_pole(x: Any) -> bool:
    return bool(mp.isint(x) and x.real <= 0)


@remembered
def gammaln(x: Any) -> Any:
    if is_complex(x) or _is_pole(x):
        return mp.nan
    if not fits(x):
        return mp.re(mp.loggamma(x))
    with in_mpfr(x) as (point,):  # mpmath first works out a table for each precision
        return from_mpfr(gmpy2.lgamma(point)[0])


def gamma(x: Any) -> Any:
    require_moderate(x)
    return mp.nan if _is_pole(x) else mp.gamma(x)


def rgamma(x: Any) -> Any:
    return x * 0 if _is_pole(x) else 1 / gamma(x)


def gammasgn(x: Any) -> Any:
    return mp.nan if _is_pole(x) else mp.mpf(-1 if x < 0 and mp.floor(x) % 2 else 1)


def _psi(n: int, x: Any) -> Any:
    """mpmath's own steps up from a negative argument one by one."""
    if x.real < 0:
        return (-1) ** n * _psi(n, 1 - x) - mp.pi ** (n + 1) * _cot_derivative(n, x)
    return right_polygamma(n, x) if fits(x.real, x.imag) else mp.psi(n, x)


def _cot_derivative(n: int, x: Any) -> Any:
    """The n-th, at pi * x. It is a polynomial in the cotangent c, whose slope is -1 - c**2."""
    weights = [0, 1]
    for _ in range(n):
        slope = [k * weight for k, weight in enumerate(weights)][1:]
        weights = [-a - b for a, b in zip([*slope, 0, 0], [0, 0, *slope], strict=True)]
    return mp.polyval(weights[::-1], mp.cospi(x) / mp.sinpi(x))


@remembered
def polygamma(n: Any, x: Any) -> Any:
    n = _order(n)
    if n < 0 or not mp.isint(n) or _is_pole(x):
        return mp.nan
    return _psi(int(n), x)


def betaln(a: Any, b: Any) -> Any:
    with spare(max(mp.mag(a), mp.mag(b), 0)):
        return gammaln(a) + gammaln(b) - gammaln(a + b)


def beta(a: Any, b: Any) -> Any:
    with spare(max(mp.mag(a), mp.mag(b), 0)):
        if _is_pole(a + b):
            return gammasgn(a) * gammasgn(b) * 0
        return gammasgn(a) * gammasgn(b) * gammasgn(a + b) * mp.exp(betaln(a, b))


def _gammainc(upper: bool, a: Any, x: Any) -> Any:
    if _order(a) <= 0 or x < 0:
        return mp.nan
    require_moderate(x)
    if x > a + mp.prec:
        tail = mp.gammainc(a, x, regularized=True)
        return tail if upper else 1 - tail
    with spare(2 * x if upper else 0):
        lower = x**a * mp.exp(-x) * mp.hyp1f1(1, a + 1, x) * mp.rgamma(a + 1)
        return 1 - lower if upper else lower


def _beta_share(a: Any, b: Any, x: Any, rest: Any) -> Any:
    """`rest` is 1 - x. The series is summed from the nearer end."""
    if x <= rest:
        return mp.betainc(a, b, 0, x, regularized=True)
    with spare(a + b):
        return 1 - mp.betainc(b, a, 0, rest, regularized=True)


def betainc(a: Any, b: Any, x: Any) -> Any:
    valid = _order(a) > 0 and _order(b) > 0 and 0 <= x <= 1
    return _beta_share(a, b, x, 1 - x) if valid else mp.nan


@remembered
def _t_tail(df: Any, t: Any) -> Any:
    if _order(df) <= 0:
        return mp.nan
    with spare(df):
        return _beta_share(df / 2, mp.mpf(0.5), df / (df + t * t), t * t / (df + t * t)) / 2


def erfcx(x: Any) -> Any:
    if x.real > mp.prec:  # the asymptotic series, which needs no exponential of a huge square
        return mp.hyp2f0(1, 0.5, -1 / (x * x)) / (x * mp.sqrt(mp.pi))
    require_moderate(x)
    return mp.exp(x * x) * mp.erfc(x)


def log_ndtr(x: Any) -> Any:
    require_moderate(x)
    if is_complex(x):
        return mp.log(mp.erfc(-x / mp.sqrt(2)) / 2)
    log_tail = mp.log(erfcx(abs(x) / mp.sqrt(2)) / 2) - x * x / 2
    return log_tail if x < 0 else mp.log1p(-mp.exp(log_tail))


def _by_newton(step: Callable[[Any], Any], x: Any) -> Any:
    with spare(0):
        for _ in range(40):
            x -= (change := step(x))
            if abs(change) <= abs(x) * mp.eps * 2**40:
                return x
    raise TooLarge


def erfinv(y: Any) -> Any:
    if abs(y) > 0.5:
        return mp.sign(y) * erfcinv(1 - abs(y))
    return _by_newton(lambda x: (mp.erf(x) - y) * mp.exp(x * x) * mp.sqrt(mp.pi) / 2, y)


def erfcinv(y: Any) -> Any:
    if not 0 < y < 2:
        return mp.nan
    if y >= 0.5:
        return erfinv(1 - y)

    def step(x: Any) -> Any:  # on the logarithm, which is concave
        scaled = erfcx(x)
        return (x * x + mp.log(y / scaled)) * scaled * mp.sqrt(mp.pi) / 2

    return _by_newton(step, mp.mpf(math.sqrt(-mp.log(y))))


def sinc(x: Any) -> Any:
    """Not `sincpi`: huge floats are all even, which would hide how ill-conditioned they are."""
    return mp.sinc(mp.pi * x)


def _lost_in_step(_n: Any, x: Any, h: Any) -> Any:
    room = x if x > 0 else abs(x - mp.nint(x))
    return mp.mag(room) - mp.mag(h) if room and h else 0


# The primitives whose formulas cancel, and how many bits that costs at some arguments.
LOST_BITS: Meanings = {
    "sinc_slope": lambda x: -2 * mp.mag(x or 1),
    "log1p_square_excess": lambda x: -2 * mp.mag(x or 1),
    "erfcx_slope": lambda x: 2 * mp.mag(abs(x) + 1),
    "digamma_half_step": lambda x: 2 * mp.mag(x or 1),
    "polygamma_difference": _lost_in_step,
}


def _bessel(function: Callable[[Any, Any], Any], order: Any, x: Any) -> Any:
    require_moderate(x)
    return function(_order(order), x)


def on_finite(function: Callable[..., Any], *args: Any) -> Any:
    return +function(*args) if all(map(mp.isfinite, args)) else mp.nan


_BESSEL = {
    "i": partial(_bessel, partial(bessel.first_kind, mp.besseli)),
    "j": partial(_bessel, partial(bessel.first_kind, mp.besselj)),
    "k": partial(_bessel, bessel.besselk),
    "y": partial(_bessel, bessel.bessely),
}
_PLAIN: Meanings = {
    **defined_in(globals()),
    "digamma": partial(polygamma, 0),
    "gammainc": partial(_gammainc, False),
    "gammaincc": partial(_gammainc, True),
    "stdtr": lambda df, t: _t_tail(df, t) if t < 0 else 1 - _t_tail(df, t),
    "log_stdtr": lambda df, t: mp.log(_t_tail(df, t)) if t < 0 else mp.log1p(-_t_tail(df, t)),
    **{f"{kind}{n}": partial(_BESSEL[kind], mp.mpf(n)) for kind in _BESSEL for n in (0, 1)},
    **{name: _BESSEL[name[0]] for name in ("iv", "jv", "kv", "yn")},
    "ive": lambda v, x: _BESSEL["i"](v, x) * mp.exp(-abs(x.real)),
}
FUNCTIONS = {name: remembered(partial(on_finite, function)) for name, function in _PLAIN.items()}
