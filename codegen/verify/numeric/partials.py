"""Derivatives of special functions in their shapes and orders, and some integrals, in mpmath."""

from collections.abc import Callable
from functools import partial
from itertools import count
from typing import Any

from mpmath import mp

from ..meanings import Meanings, defined_in
from . import bessel, special
from .mpfr import fits, from_mpfr, gmpy2, in_mpfr
from .scalars import TooLarge, is_complex, remembered, require_moderate

_OF = special.FUNCTIONS
_FARTHEST = 40
_SHAPES = 1e-4, 100  # beyond, a value takes too long
_MOST_BITS = 256


def _derivative(function: Callable[[Any], Any], at: Any, order: Any, scale: Any) -> Any:
    """A central difference, with a step and spare digits that leave no trace of either."""
    if order < 0 or not mp.isint(order):
        return mp.nan
    if order == 0:
        return function(at)
    if order > 3:
        raise TooLarge
    n, bits = int(order), min(mp.prec, _MOST_BITS) // 2 + 8
    with special.spare(n * bits):
        step = mp.ldexp(scale, -bits)
        values = [function(at + (k - mp.mpf(n) / 2) * step) for k in range(n + 1)]
        return mp.difference(values, n) / step**n


def _are_shapes(*shapes: Any) -> bool:
    if min(shapes) > 0 and not _SHAPES[0] <= min(shapes) <= max(shapes) <= _SHAPES[1]:
        raise TooLarge
    return bool(min(shapes) > 0)


def _series(top: Any, bottom: Any, x: Any) -> Any:
    """Of (top)_k / (bottom)_k * x**k, in MPFR's numbers. Without `top`, its factors are 1."""
    total = term = x * 0 + 1
    negligible = gmpy2.exp2(-mp.prec)
    one, above = total, x if top is None else x * top
    while term >= negligible * total:
        for _ in range(8):
            term *= above / bottom
            total += term
            bottom += one
            if top is not None:
                above += x
    return total


@remembered
def _log_gamma(x: Any) -> Any:
    with in_mpfr(x) as (point,):
        return from_mpfr(gmpy2.lngamma(point))


def _gamma_share(a: Any, x: Any) -> Any:
    with in_mpfr(a, x, _log_gamma(a + 1)) as (a, x, area):
        lead = gmpy2.exp(a * gmpy2.log(x) - x - area)
        return from_mpfr(lead * _series(None, a + 1, x))


def _beta_share(a: Any, b: Any, x: Any) -> Any:
    """For an x of at most 1/2."""
    area = _log_gamma(a + 1) + _log_gamma(b) - _log_gamma(a + b)
    with in_mpfr(a, b, x, area) as (a, b, x, area):
        lead = gmpy2.exp(a * gmpy2.log(x) + b * gmpy2.log1p(-x) - area)
        return from_mpfr(lead * _series(a + b, a + 1, x))


def gammainc_partial(a: Any, x: Any, n: Any) -> Any:
    if not _are_shapes(a) or x <= 0:
        return mp.zero if x == 0 < a else mp.nan
    if x > 4 * _SHAPES[1] or not fits(x):
        raise TooLarge
    with special.spare(1.5 * x):
        return _derivative(lambda s: _gamma_share(s, x), a, n, a)


def betainc_partial(a: Any, b: Any, x: Any, m: Any, n: Any) -> Any:
    if x > 0.5:
        return -betainc_partial(b, a, 1 - x, n, m)
    if not _are_shapes(a, b) or x <= 0:
        return mp.zero if x == 0 < min(a, b) else mp.nan
    if not fits(x):
        raise TooLarge
    with special.spare(b):
        return _derivative(lambda s: _derivative(lambda t: _beta_share(s, t, x), b, n, b), a, m, a)


def stdtr_partial(df: Any, t: Any, n: Any) -> Any:
    def tail(nu: Any) -> Any:
        """Up to a constant."""
        if t * t > df:
            return _beta_share(nu / 2, mp.mpf(0.5), nu / (nu + t * t)) / 2
        return -_beta_share(mp.mpf(0.5), nu / 2, t * t / (nu + t * t)) / 2

    if not _are_shapes(df) or not t:
        return mp.zero if df > 0 else mp.nan
    if not fits(t * t):
        raise TooLarge
    with special.spare(df / 2):
        return -mp.sign(t) * _derivative(tail, df, n, df)


def _second_kind(name: str, order: Any, x: Any) -> Any:
    """From the first kind, whose terms cancel near a whole order and, for K, far out."""
    if mp.isint(order) or (name == "kv" and bessel.is_far(order, x)):
        return _OF["kv" if name == "kv" else "yn"](order, x)
    with special.spare(3 * x * (name == "kv") - mp.mag(order - mp.nint(order))):
        if name == "kv":
            return mp.pi / 2 * (_OF["iv"](-order, x) - _OF["iv"](order, x)) / mp.sinpi(order)
        return (_OF["jv"](order, x) * mp.cospi(order) - _OF["jv"](-order, x)) / mp.sinpi(order)


def _in_order(name: str, sign: int, v: Any, x: Any, n: Any) -> Any:
    if x <= 0:
        return mp.nan
    if max(abs(v), x) > _SHAPES[1] or 0 < abs(v) < _SHAPES[0]:
        raise TooLarge
    function = partial(_second_kind, name) if name in ("kv", "yv") else _OF[name]
    return _derivative(lambda order: function(order, x), v, n, mp.one) * mp.exp(sign * x)


def ndtri(p: Any) -> Any:
    return -mp.sqrt(2) * _OF["erfcinv"](2 * p)


def loggamma(x: Any) -> Any:
    if not is_complex(x):
        return _OF["gammaln"](x) if x > 0 else mp.nan
    return mp.nan if mp.isint(x) and x.real <= 0 else mp.mpc(mp.loggamma(x))


def expi(x: Any) -> Any:
    require_moderate(x)
    return mp.ei(x) if x else mp.nan


def owens_t(h: Any, a: Any) -> Any:
    """Owen's series for a up to 1, and his reflection beyond."""
    h, size = abs(h), abs(a)
    if h > _FARTHEST:
        raise TooLarge
    if size > 1:
        require_moderate(size * h)
        near, far = mp.ncdf(-h), mp.ncdf(-size * h)
        rest = 0 if (size**2 - 1) * h * h > 2 * mp.prec else _owens_series(size * h, 1 / size)
        return mp.sign(a) * ((near + far) / 2 - near * far - rest)
    return _owens_series(h, a)


def _owens_series(h: Any, a: Any) -> Any:
    with special.spare(h * h):
        half, total = h * h / 2, mp.atan(a)
        mass, power = mp.exp(-half), a
        tail = 1 - mass
        for k in count(1):
            total -= tail * power / (2 * k - 1)
            mass *= half / k
            tail, power = tail - mass, -power * a * a
            if k > half and mass <= mp.eps:
                break
        return total / (2 * mp.pi)


def _hypergeometric(function: Callable[..., Any], *args: Any) -> Any:
    sizes = [abs(x) for x in args[:-1] if x]
    if not _SHAPES[0] <= min(sizes) <= max(sizes) <= _FARTHEST or abs(args[-1]) > _SHAPES[1]:
        raise TooLarge
    return function(*args, zeroprec=4 * mp.prec)


def hyp1f1(a: Any, b: Any, x: Any) -> Any:
    return _hypergeometric(mp.hyp1f1, a, b, x) if b > 0 else mp.nan


def hyp2f1(a: Any, b: Any, c: Any, x: Any) -> Any:
    return mp.re(_hypergeometric(mp.hyp2f1, a, b, c, x)) if c > 0 and x < 1 else mp.nan


def ellipk(m: Any) -> Any:
    return mp.ellipk(m) if m < 1 else mp.nan


def ellipe(m: Any) -> Any:
    return mp.ellipe(m) if m <= 1 else mp.nan


_SCALINGS = {"iv": 0, "ive": -1, "jv": 0, "kv": 0, "kve": 1, "yv": 0}
_PLAIN: Meanings = {
    **defined_in(globals()),
    **{f"{name}_partial": partial(_in_order, name[:2], sign) for name, sign in _SCALINGS.items()},
}


def _in_fewer_digits(function: Callable[..., Any], *args: Any) -> Any:
    """Sampling needs no more. With these, a fault that it finds is never taken back."""
    with mp.workprec(min(mp.prec, _MOST_BITS)):
        return special.on_finite(function, *args)


FUNCTIONS = {name: remembered(partial(_in_fewer_digits, x)) for name, x in _PLAIN.items()}
