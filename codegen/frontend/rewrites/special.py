"""Functions of `scipy.special` in terms of those that have rules."""

import math
from typing import Any

import numpy as np
import scipy

from ...support.arrays import Array
from ..callbacks import derived, held, own_value
from .table import Function, Operation, imitates, stands_for

_scaled_kv = Operation("kve_partial")
_NEAR, _FAR = 0.02, 1e100
_LOG1P_SERIES = tuple((-1) ** k / (k + 1) for k in range(11, -1, -1))
_EXPM1_SERIES = tuple(1 / math.factorial(k + 1) for k in range(9, -1, -1))
_BERNOULLI = 1 / 12, -1 / 720, 1 / 30240, -1 / 1209600, 1 / 47900160  # B(2k) / (2k)!
_DUPLICATIONS = 24


def _ratio(function: Function, series: Any, x: Any) -> Any:
    """function(x) / x, with all its derivatives at 0."""
    is_near = np.abs(x) < _NEAR
    far = np.where(is_near, _NEAR, x)
    return np.where(is_near, np.polyval(series, np.where(is_near, x, 0)), function(far) / far)


def log1p_ratio(x: Any) -> Any:
    return _ratio(np.log1p, _LOG1P_SERIES, x)


def _exprel(x: Any) -> Any:
    return _ratio(np.expm1, _EXPM1_SERIES, x)


def log_normal_mass(a: Any, b: Any) -> Any:
    """Between two points, from the tail that they are in."""
    low, high = np.where(a > 0, -b, a), np.minimum(np.where(a > 0, -a, b), _FAR)
    top = scipy.special.log_ndtr(high)
    return top + np.log(-np.expm1(scipy.special.log_ndtr(np.maximum(low, -_FAR)) - top))


def _moves(names: str, change: Function) -> None:
    """The function keeps SciPy's value, `out`, and has the derivative of `change(out, *args)`."""

    def stand_in(name: str) -> Function:
        def function(*args: Array) -> Any:
            value = own_value(getattr(scipy.special, name), *args)
            return derived(value, lambda out: change(out, *args), *args)

        return function

    for name in names.split():
        stands_for(f"scipy.special.{name}")(stand_in(name))


def _equals(names: str, formula: Function) -> None:
    """It is this formula, up to a constant."""
    _moves(names, lambda _, *args: formula(*args))


def _inverts(names: str, function: str, density: Function) -> None:
    """It is the inverse of a function in its last argument, in which that has this slope."""

    def change(x: Any, *args: Any) -> Any:
        gap = args[-1] - getattr(scipy.special, function)(*args[:-1], x)
        return gap / held(lambda: density(*args[:-1], x))

    _moves(names, change)


def _gamma_density(a: Any, x: Any) -> Any:
    return np.exp(scipy.special.xlogy(a - 1, x) - x - scipy.special.gammaln(a))


def _beta_density(a: Any, b: Any, x: Any) -> Any:
    powers = scipy.special.xlogy(a - 1, x) + scipy.special.xlog1py(b - 1, -x)
    return np.exp(powers - scipy.special.betaln(a, b))


def _f_density(m: Any, n: Any, x: Any) -> Any:
    return _beta_density(m / 2, n / 2, m * x / (n + m * x)) * m * n / (n + m * x) ** 2


def _f_share(m: Any, n: Any, x: Any) -> Any:
    """From the nearer end, where the argument of betainc has all its digits."""
    is_left = m * x < n
    first, second = np.where(is_left, m, n) / 2, np.where(is_left, n, m) / 2
    near = np.where(is_left, m * x, n) / (n + m * x)
    return np.where(is_left, 1, -1) * scipy.special.betainc(first, second, near)


def _noncentral(x: Any, df: Any, nc: Any) -> Any:
    """A Poisson mixture of central distributions, as far as its terms matter."""
    peak = np.max(np.nan_to_num(np.maximum(nc, np.sqrt(nc * x)), posinf=0), initial=0) / 2
    j = np.arange(peak + 10 * np.sqrt(peak) + 30)
    j = np.reshape(j, (-1,) + (1,) * np.ndim(x + df + nc))
    return np.sum(scipy.stats.poisson.pmf(j, nc / 2) * scipy.special.gammainc(df / 2 + j, x / 2), 0)


_inverts("gammaincinv", "gammainc", _gamma_density)
_inverts("gammainccinv", "gammaincc", lambda a, x: -_gamma_density(a, x))
_inverts("betaincinv", "betainc", _beta_density)
_inverts("betainccinv", "betaincc", lambda a, b, x: -_beta_density(a, b, x))
_inverts("chdtri", "chdtrc", lambda df, x: -_gamma_density(df / 2, x / 2) / 2)
_inverts("fdtri", "fdtr", _f_density)
_inverts("stdtrit", "stdtr", lambda df, t: scipy.stats.t.pdf(t, df))
_inverts("ndtri_exp", "log_ndtr", lambda x: (2 / np.pi) ** 0.5 / scipy.special.erfcx(-x / 2**0.5))
_equals("betaincc", lambda a, b, x: -scipy.special.betainc(a, b, x))
_equals("chdtr", lambda df, x: scipy.special.gammainc(df / 2, x / 2))
_equals("chdtrc", lambda df, x: scipy.special.gammaincc(df / 2, x / 2))
_equals("chndtr", _noncentral)
_equals("gdtr", lambda rate, a, x: scipy.special.gammainc(a, rate * x))
_equals("gdtrc", lambda rate, a, x: scipy.special.gammaincc(a, rate * x))
_equals("pdtr", lambda k, mu: scipy.special.gammaincc(np.floor(k) + 1, mu))
_equals("pdtrc", lambda k, mu: scipy.special.gammainc(np.floor(k) + 1, mu))
_equals("fdtr", _f_share)
_equals("fdtrc", lambda m, n, x: -_f_share(m, n, x))


def _boxcox(logarithm: Any, power: Any) -> Any:
    return logarithm * _exprel(power * logarithm)


def _relative_entropy(x: Any, y: Any) -> Any:
    return -scipy.special.entr(x) - scipy.special.xlogy(x, y)


def _rising(z: Any, m: Any) -> Any:
    """The logarithm of the size of `poch`."""
    return scipy.special.gammaln(z + m) - scipy.special.gammaln(z)


def _choices(out: Any, n: Any, k: Any) -> Any:
    """Where it is 0, the reciprocal of gamma has a slope and its logarithm has none."""
    plain = (
        scipy.special.gamma(n + 1) * scipy.special.rgamma(k + 1) * scipy.special.rgamma(n - k + 1)
    )
    logarithm = _rising(n - k + 1, k) - scipy.special.gammaln(k + 1)
    return np.where(out == 0, plain, held(lambda: out) * logarithm)


_equals("exprel", _exprel)
_equals("cosm1", np.cos)
_equals("exp10", lambda x: 10.0**x)
_equals("powm1", lambda x, y: x**y)
_equals("boxcox", lambda x, power: _boxcox(np.log(x), power))
_equals("boxcox1p", lambda x, power: _boxcox(np.log1p(x), power))
_equals("inv_boxcox inv_boxcox1p", lambda y, power: np.exp(y * log1p_ratio(power * y)))
_equals("rel_entr", _relative_entropy)
_equals("huber", lambda d, r: np.where(np.abs(r) <= d, r * r / 2, d * (np.abs(r) - d / 2)))
_equals("pseudo_huber", lambda d, r: r * r / (np.hypot(1, r / d) + 1))
_moves("poch", lambda out, z, m: held(lambda: out) * _rising(z, m))
_moves("binom", _choices)
_equals("exp1", lambda x: -scipy.special.expi(-x))
_moves("lambertw", lambda w, z: (z * np.exp(-w) - w) / held(lambda: 1 + w))
_moves("wrightomega", lambda w, z: (z - w - np.log(w)) * held(lambda: w / (1 + w)))

_equals("i0e", lambda x: scipy.special.ive(0, x))
_equals("i1e", lambda x: scipy.special.ive(1, x))
_equals("kve", lambda v, x: _scaled_kv(v, x))
_equals("k0e", lambda x: _scaled_kv(0.0, x))
_equals("k1e", lambda x: _scaled_kv(1.0, x))
_equals("kn", lambda n, x: scipy.special.kv(np.trunc(n), x))
_equals("yv", Operation("yv_partial"))


def _voigt(x: Any, sigma: Any, gamma: Any) -> Any:
    width = np.sqrt(2) * sigma
    mixed = np.real(scipy.special.erfcx((gamma - 1j * x) / width)) / (np.sqrt(np.pi) * width)
    # Without the normal part it is Cauchy's density, and the next term is of order sigma**2.
    pole = 1 / (gamma - 1j * x)
    return np.where(sigma == 0, np.real(pole - sigma**2 * pole**3) / np.pi, mixed)


@stands_for("scipy.special.wofz")
def _faddeeva(z: Array) -> Any:
    return scipy.special.erfcx(-1j * z)


_equals("voigt_profile", _voigt)


def _carlson(x: Any, y: Any, z: Any) -> Any:
    """R_F and R_D, from the square roots of their arguments, by the duplication theorem."""
    tail, weight = np.zeros(np.shape(x + y + z)), 3.0
    for _ in range(_DUPLICATIONS):
        xy, xz, yz = x + y, x + z, y + z
        tail, weight = tail + weight / (z * xz * yz), weight / 4
        x, y, z = np.sqrt(xy * xz) / 2, np.sqrt(xy * yz) / 2, np.sqrt(xz * yz) / 2
    return 3 / (x + y + z), tail + weight / 3 * (5 / (x + y + 3 * z)) ** 3


def _incomplete(phi: Any, m: Any) -> Any:
    """Legendre's F and E. Each half turn adds twice the complete integral."""
    turns = np.round(phi / np.pi)
    sine, cosine = np.sin(phi - np.pi * turns), np.cos(phi - np.pi * turns)
    f, d = _carlson(cosine, np.sqrt(1 - m * sine * sine), 1.0 + 0 * sine)
    whole = np.where(turns == 0, 0, m)
    first = sine * f + 2 * turns * scipy.special.ellipk(whole)
    return first, sine * (f - m * sine * sine * d / 3) + 2 * turns * scipy.special.ellipe(whole)


def _of_roots(place: int) -> Function:
    return lambda x, y, z: _carlson(np.sqrt(x), np.sqrt(y), np.sqrt(z))[place]


_equals("ellipkm1", lambda p: _of_roots(0)(0.0, p, 1.0))
_equals("ellipkinc", lambda phi, m: _incomplete(phi, m)[0])
_equals("ellipeinc", lambda phi, m: _incomplete(phi, m)[1])
_equals("elliprf", _of_roots(0))
_equals("elliprd", _of_roots(1))
_equals("elliprc", lambda x, y: _of_roots(0)(x, y, y))


@imitates("scipy.special.ellipj")
def _jacobi(u: Array, m: Array, *, own: Any) -> Any:
    """The amplitude is the inverse of F."""

    def change(phi: Any) -> Any:
        return (u - _incomplete(phi, m)[0]) * held(lambda: np.sqrt(1 - m * np.sin(phi) ** 2))

    phi = derived(np.asarray(own[3]), change)
    return np.sin(phi), np.cos(phi), np.sqrt(1 - m * np.sin(phi) ** 2), phi


@imitates("scipy.special.dawsn")
def _dawson(x: Array) -> Any:
    return np.sqrt(np.pi) / 2 * np.imag(scipy.special.erfcx(-1j * x))


@imitates("scipy.special.erfi")
def _erfi(x: Array) -> Any:
    return np.imag(scipy.special.erf(1j * x))


@imitates("scipy.special.zeta")
def _zeta(x: Array, q: Any = None) -> Any:
    """The first terms, and the rest by the formula of Euler and Maclaurin."""
    start = 1.0 if q is None else np.asarray(q)
    end = start + 16
    total = np.sum(np.add.outer(start + 0 * x, np.arange(16)) ** -x[..., None], -1)
    total, term = total + end**-x * (end / (x - 1) + 0.5), x * end ** (-x - 1)
    for k, weight in enumerate(_BERNOULLI):
        total, term = total + weight * term, term * (x + 2 * k + 1) * (x + 2 * k + 2) / end**2
    return total


@imitates("scipy.special.spherical_jn")
def _spherical_jn(n: Array, z: Array) -> Any:
    size = np.where(z == 0, 1, np.abs(z))
    away = np.sign(z) ** n * np.sqrt(np.pi / 2 / size) * scipy.special.jv(n + 0.5, size)
    near = (n == 0) * (1 - z * z / 6) + (n == 1) * z / 3 + (n == 2) * z * z / 15
    return np.where(z == 0, near, away)


@imitates("scipy.special.spherical_yn")
def _spherical_yn(n: Array, z: Array) -> Any:
    size = np.abs(z)
    return np.sign(z) ** (n + 1) * np.sqrt(np.pi / 2 / size) * scipy.special.yv(n + 0.5, size)
