"""Methods that stand for those of single distributions, in their standard form.

SciPy's own serve unless they end in compiled code, or take a shortcut at one value of a shape or
of x, which would lose the derivative there. Each class has the name of its distribution.
"""

import copy
from functools import cache
from typing import Any

import numpy as np
import scipy

from ..callbacks import derived, fixed, held, own_value, refuse
from .special import log1p_ratio, log_normal_mass

_NODES, _WEIGHTS = np.polynomial.legendre.leggauss(96)
_TAIL_NODES, _TAIL_WEIGHTS = np.polynomial.laguerre.laggauss(32)


def _log_of(p: Any, rest: Any) -> Any:
    return np.where(p < 0.5, np.log(p), np.log1p(-rest))


class _Continuous:
    """For a family that leaves these to its base class, which would look for the median."""

    def _logcdf(self: Any, x: Any, *shapes: Any) -> Any:
        return _log_of(self._cdf(x, *shapes), self._sf(x, *shapes))

    def _logsf(self: Any, x: Any, *shapes: Any) -> Any:
        return _log_of(self._sf(x, *shapes), self._cdf(x, *shapes))


class _Discrete:
    def _cdf(self: Any, k: Any, *shapes: Any) -> Any:
        low, _ = self._get_support(*shapes)
        counts = np.arange(np.min(low), np.max(k, initial=0, where=k > 0) + 1)[:, None]
        counted = (counts >= low) & (counts <= k)
        return np.sum(np.where(counted, self._pmf(np.where(counted, counts, k), *shapes), 0), 0)


class _ByLogs:
    def _pdf(self: Any, x: Any, *shapes: Any) -> Any:
        return np.exp(self._logpdf(x, *shapes))

    def _pmf(self: Any, k: Any, *shapes: Any) -> Any:
        return np.exp(self._logpmf(k, *shapes))


class _ByShortTail:
    """SciPy takes one tail from 1. `_short_tail` gives the logarithm of the smaller one, and
    whether that is the upper."""

    def _log_tail(self: Any, upper: bool, x: Any, shapes: Any) -> Any:
        short, is_upper = self._short_tail(x, *shapes)
        return np.where(is_upper == upper, short, np.log1p(-np.exp(short)))

    def _logcdf(self: Any, x: Any, *shapes: Any) -> Any:
        value = own_value(self.original.logcdf, x, *shapes)
        return derived(value, lambda _: self._log_tail(False, x, shapes))

    def _logsf(self: Any, x: Any, *shapes: Any) -> Any:
        value = own_value(self.original.logsf, x, *shapes)
        return derived(value, lambda _: self._log_tail(True, x, shapes))


class _Beta(_ByLogs):
    pass


class _Uniform:
    def _pdf(self, x: Any) -> Any:
        """Its slope is 0, and not absent."""
        return 1 + 0 * x


class _Fisk:
    def _logsf(self, x: Any, c: Any) -> Any:
        """SciPy's takes the cdf from 1."""
        value = own_value(scipy.stats.fisk.logsf, x, c)
        return derived(value, lambda _: scipy.special.log_expit(-c * np.log(x)))

    def _sf(self, x: Any, c: Any) -> Any:
        return scipy.special.expit(-c * np.log(x))


class _Rice:
    def _logsf(self: Any, x: Any, b: Any) -> Any:
        """SciPy's takes the cdf from 1. Far out, the density is integrated in (t - b)**2 / 2."""

        def accurate(_: Any) -> Any:
            is_far = x > b + 3
            gap, near = np.where(is_far, x - b, 3.0), np.where(is_far, b + 1, x)
            centre, reach = b[..., None], np.sqrt(gap[..., None] ** 2 + 2 * _TAIL_NODES)
            terms = (centre + reach) / reach * scipy.special.ive(0, centre * (centre + reach))
            tail = np.log(terms @ _TAIL_WEIGHTS) - gap**2 / 2
            return np.where(is_far, tail, np.log1p(-self._cdf(near, b)))

        return derived(own_value(scipy.stats.rice.logsf, x, b), accurate)


class _Cauchy:
    def _logpdf(self, x: Any) -> Any:
        return -np.log(np.pi) - 2 * np.log(np.hypot(1, x))


class _T:
    def _pdf(self, x: Any, df: Any) -> Any:
        return scipy.stats.t.pdf(x, df)

    def _logcdf(self, x: Any, df: Any) -> Any:
        return scipy.stats.t.logcdf(x, df)

    def _logsf(self, x: Any, df: Any) -> Any:
        return scipy.stats.t.logcdf(-x, df)


class _Genextreme:
    def _loglogcdf(self, x: Any, c: Any) -> Any:
        return -x * log1p_ratio(-c * x)

    def _logpdf(self, x: Any, c: Any) -> Any:
        power = self._loglogcdf(x, c)
        at_end = np.where((c == 1) & (x == 1), 0, -np.inf)
        return np.where((c * x == 1) | np.isinf(x), at_end, (1 - c) * power - np.exp(power))


class _Genpareto:
    def _get_support(self, c: Any) -> Any:
        return 0.0, np.where(c < 0, -1 / np.where(c < 0, c, -1), np.inf)

    def _logsf(self, x: Any, c: Any) -> Any:
        return -x * log1p_ratio(c * x)

    def _logpdf(self, x: Any, c: Any) -> Any:
        inner = np.where(np.isinf(x), -np.inf, (1 + c) * self._logsf(x, c))
        return np.where((c == -1) & (x == 1), 0, inner)


class _Gennorm:
    def _cdf(self: Any, x: Any, beta: Any) -> Any:
        tail = scipy.special.gammaincc(1 / beta, np.abs(x) ** beta) / 2
        middle = 0.5 + x * self._pdf(0.0, beta)
        return np.where(np.abs(x) ** beta < 1e-16, middle, np.where(x < 0, tail, 1 - tail))


class _Truncnorm:
    def _logpdf(self, x: Any, a: Any, b: Any) -> Any:
        return -(x * x + np.log(2 * np.pi)) / 2 - log_normal_mass(a, b)

    def _logcdf(self, x: Any, a: Any, b: Any) -> Any:
        whole = log_normal_mass(a, b)
        left, right = log_normal_mass(a, x) - whole, log_normal_mass(x, b) - whole
        return np.where(left < right, left, np.log1p(-np.exp(right)))

    def _logsf(self, x: Any, a: Any, b: Any) -> Any:
        return self._logcdf(-x, -b, -a)


class _Skewnorm(_ByLogs):
    def _logpdf(self, x: Any, a: Any) -> Any:
        return (np.log(2 / np.pi) - x * x) / 2 + scipy.special.log_ndtr(a * x)

    def _cdf(self: Any, x: Any, a: Any) -> Any:
        """It is ndtr(x) - 2 * owens_t(x, a), whose terms cancel in the short tail."""

        def change(_: Any) -> Any:
            return held(lambda: self._pdf(x, a)) * x - 2 * scipy.special.owens_t(held(lambda: x), a)

        return derived(own_value(scipy.stats.skewnorm.cdf, x, a), change)


class _Triang:
    def _pdf(self, x: Any, c: Any) -> Any:
        return 2 * np.where((x < c) | (c == 1), x / c, (1 - x) / (1 - c))

    def _cdf(self, x: Any, c: Any) -> Any:
        return np.where(x < c, x * x / c, (x * (2 - x) - c) / (1 - c))

    def _sf(self, x: Any, c: Any) -> Any:
        return np.where(x < c, 1 - x * x / c, (1 - x) ** 2 / (1 - c))


class _Vonmises(_ByShortTail):
    def _tail_nodes(self: Any, x: Any, kappa: Any) -> Any:
        """For quadrature over the shorter tail, as far as the density is not negligible."""
        angle = x - 2 * np.pi * np.round(x / (2 * np.pi))
        side = np.where(angle < 0, -1, 1)
        end = held(lambda: np.arccos(np.maximum(np.cos(angle) - 40 / kappa, -1)))
        half = (end - side * angle) / 2
        return side, half, self._logpdf(end - half * (1 + _NODES[:, None]), kappa)

    def _cdf(self: Any, x: Any, kappa: Any) -> Any:
        def by_quadrature(_: Any) -> Any:
            """Up to a constant."""
            side, half, logs = self._tail_nodes(x, kappa)
            return -side * half * (_WEIGHTS @ np.exp(logs))

        return derived(own_value(scipy.stats.vonmises.cdf, x, kappa), by_quadrature)

    def _short_tail(self: Any, x: Any, kappa: Any) -> Any:
        side, half, logs = self._tail_nodes(x, kappa)
        return np.log(half) + scipy.special.logsumexp(logs + np.log(_WEIGHTS)[:, None], 0), side > 0

    def _log_tail(self: Any, upper: bool, x: Any, shapes: Any) -> Any:
        """With each further turn, the cdf goes on by 1."""
        below, within = self._cdf(x, *shapes), _ByShortTail._log_tail(self, upper, x, shapes)
        return np.where(abs(x) < np.pi, within, np.log(1 - below if upper else below))


class _Binom:
    def _cdf(self, k: Any, n: Any, p: Any) -> Any:
        return scipy.special.betaincc(k + 1, n - k, p)

    def _sf(self, k: Any, n: Any, p: Any) -> Any:
        return scipy.special.betainc(k + 1, n - k, p)

    def _pmf(self: Any, k: Any, n: Any, p: Any) -> Any:
        """The exponential of the logarithm has no slope where p is 0 or 1."""
        share = np.where(
            p * (1 - p) == 0, np.minimum(own_value(scipy.special.binom, n, k), 1e300), 0
        )
        ends = share * p**k * (1 - p) ** (n - k)
        return np.where(p * (1 - p) == 0, ends, np.exp(self._logpmf(k, n, p)))


class _Bernoulli:
    def _pmf(self, k: Any, p: Any) -> Any:
        return np.where(k == 0, 1 - p, p)

    def _cdf(self, k: Any, p: Any) -> Any:
        return 1 - p

    def _sf(self, k: Any, p: Any) -> Any:
        return p


class _Nbinom(_ByLogs):
    def _cdf(self, k: Any, n: Any, p: Any) -> Any:
        return scipy.special.betainc(n, k + 1, p)

    def _sf(self, k: Any, n: Any, p: Any) -> Any:
        return scipy.special.betaincc(n, k + 1, p)

    _logcdf = _Continuous._logcdf


class _Betabinom(_ByShortTail):
    def _short_tail(self: Any, k: Any, n: Any, a: Any, b: Any) -> Any:
        is_upper = k + 1 > n * a / (a + b)
        low, high = np.where(is_upper, k + 1, 0), np.where(is_upper, n, k)
        counts = low + np.arange(np.max(high - low, initial=0, where=high > low) + 1)[:, None]
        logs = self._logpmf(np.minimum(counts, high), n, a, b)
        return scipy.special.logsumexp(np.where(counts > high, -np.inf, logs), 0), is_upper


class _Zipf(_ByShortTail):
    def _short_tail(self, k: Any, a: Any) -> Any:
        return np.log(scipy.special.zeta(a, k + 1)) - np.log(scipy.special.zeta(a, 1)), True


class _Skellam(_ByShortTail):
    def _short_mass(self: Any, k: Any, mu1: Any, mu2: Any) -> Any:
        is_upper, variance = k + 1 > mu1 - mu2, held(lambda: mu1 + mu2)
        steps = np.arange(10 * np.sqrt(np.max(variance, initial=0, where=variance > 0)) + 30)
        counts = np.where(is_upper, k + 1 + steps[:, None], k - steps[:, None])
        return np.sum(self._pmf(counts, mu1, mu2), 0), is_upper

    def _short_tail(self: Any, k: Any, mu1: Any, mu2: Any) -> Any:
        mass, is_upper = self._short_mass(k, mu1, mu2)
        return np.log(mass), is_upper

    def _cdf(self: Any, k: Any, mu1: Any, mu2: Any) -> Any:
        def change(_: Any) -> Any:
            """Up to a constant."""
            mass, is_upper = self._short_mass(k, mu1, mu2)
            return np.where(is_upper, -mass, mass)

        return derived(own_value(scipy.stats.skellam.cdf, k, mu1, mu2), change)

    def _pmf(self, k: Any, mu1: Any, mu2: Any) -> Any:
        decay = k / 2 * np.log(mu1 / mu2) - (np.sqrt(mu1) - np.sqrt(mu2)) ** 2
        return np.exp(decay) * scipy.special.ive(np.abs(k), 2 * np.sqrt(mu1 * mu2))


class _Pearson3:
    def _preprocess(self: Any, x: Any, skew: Any) -> Any:
        return self.original._preprocess(x, fixed(skew, "pearson3 has no gradient in its skew"))


class _Kappa4:
    def _argcheck(self, h: Any, k: Any) -> Any:
        refuse("kappa4 has no gradient; use genextreme or genpareto")


def _methods(kind: type) -> dict[str, Any]:
    return {name: getattr(kind, name) for name in dir(kind) if not name.startswith("__")}


@cache
def _with_corrections(original: Any) -> Any:
    kind = type(original)
    is_discrete = isinstance(original, scipy.stats.rv_discrete)
    base = scipy.stats.rv_discrete if is_discrete else scipy.stats.rv_continuous
    defaults = _methods(_Discrete if is_discrete else _Continuous)
    methods = {k: x for k, x in defaults.items() if getattr(kind, k) is getattr(base, k)}
    methods |= _methods(globals().get("_" + kind.__name__.removesuffix("_gen").title(), object))
    family = copy.copy(original)
    family.__class__, family.original = type(kind.__name__, (kind,), methods), original
    return family


def corrected(distribution: Any) -> Any:
    """For one of SciPy's own distributions, or the copy that a frozen one holds, a twin with these
    methods. Any other is read as it is."""
    original: Any = getattr(scipy.stats, str(distribution.name), None)
    is_same = type(original) is type(distribution)
    is_same = is_same and (original.a, original.b) == (distribution.a, distribution.b)
    return _with_corrections(original) if is_same else distribution
