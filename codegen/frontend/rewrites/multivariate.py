"""The multivariate distributions of `scipy.stats` that have no rule, and all frozen ones."""

import functools
from typing import Any

import numpy as np
import scipy

from ...support.arrays import Array
from ..callbacks import refuse
from .table import Function, imitates, overrides


class _Frozen:
    """A multivariate distribution, whose methods take the parameters after their own arguments."""

    def __init__(self, family: Any, args: Any, kwds: Any) -> None:
        self.family, self.args, self.kwds = family, args, kwds

    def __getattr__(self, name: str) -> Function:
        method = getattr(self.family, name)
        if not callable(method):
            refuse("of a frozen distribution, only methods can be used")
        if name == "rvs":
            return lambda *size, **options: method(*self.args, *size, **self.kwds, **options)
        return lambda *x: method(*x, *self.args, **self.kwds)


_MULTIVARIATE = "multivariate_normal multivariate_t dirichlet multinomial wishart invwishart"


@overrides(" ".join(f"scipy.stats.{name}.__call__" for name in _MULTIVARIATE.split()))
def _freeze_multivariate(self: Any, *args: Any, **kwds: Any) -> Any:
    return _Frozen(self, args, kwds)


def _log_determinant(factor: Any) -> Any:
    return 2 * np.sum(np.log(np.diagonal(factor, 0, -2, -1)), -1)


def _t_logpdf(x: Array, loc: Any = None, shape: Any = 1, df: Any = 1) -> Any:
    size = np.size(loc) if loc is not None else len(np.atleast_1d(shape))
    factor = np.linalg.cholesky(shape if np.ndim(shape) == 2 else np.asarray(shape) * np.eye(size))
    gaps = np.reshape(x, (-1, size)) - (0 if loc is None else np.asarray(loc))
    squares = np.sum(scipy.linalg.solve_triangular(factor, gaps.T, lower=True) ** 2, 0)
    area = scipy.special.gammaln(df / 2) - scipy.special.gammaln((df + size) / 2)
    spread = size * np.log(df * np.pi) + _log_determinant(factor)
    return -area - (spread + (df + size) * np.log1p(squares / df)) / 2


def _multinomial_logpmf(x: Array, n: Array, p: Array) -> Any:
    """Where the probabilities do not add up to 1, SciPy replaces the last."""
    rest = 1 - np.sum(p[..., :-1], -1, keepdims=True)
    terms = scipy.special.xlogy(x, np.concatenate([p[..., :-1], rest], -1))
    return scipy.special.gammaln(n + 1) + np.sum(terms - scipy.special.gammaln(x + 1), -1)


def _wishart(sign: int) -> Function:
    def logpdf(x: Array, df: Any, scale: Array) -> Any:
        stack = np.moveaxis(np.atleast_3d(x), -1, 0)
        ours, theirs, size = np.linalg.cholesky(stack), np.linalg.cholesky(scale), len(scale)
        if sign > 0:  # SciPy reads both triangles of x for this term
            terms = np.linalg.inv(theirs @ theirs.T) * stack
        else:
            terms = np.linalg.solve(ours, theirs) ** 2
        powers = (sign * df - size - 1) * _log_determinant(ours) - sign * df * _log_determinant(
            theirs
        )
        area = df * size * np.log(2) / 2 + scipy.special.multigammaln(df / 2, size)
        return (powers - np.sum(terms, (-2, -1))) / 2 - area

    return logpdf


def _exponential(logarithm: Function) -> Function:
    @functools.wraps(logarithm)
    def density(*args: Any, **options: Any) -> Any:
        return np.exp(logarithm(*args, **options))

    return density


_LOGARITHMS: dict[str, Function] = {
    "multivariate_t.logpdf": _t_logpdf,
    "multinomial.logpmf": _multinomial_logpmf,
    "wishart.logpdf": _wishart(1),
    "invwishart.logpdf": _wishart(-1),
}
for _name, _logarithm in _LOGARITHMS.items():
    imitates(f"scipy.stats.{_name}")(_logarithm)
    imitates(f"scipy.stats.{_name.replace('log', '')}")(_exponential(_logarithm))


@overrides("scipy.stats.gaussian_kde.logpdf")
def _kde_logpdf(self: Any, x: Any) -> Any:
    points, factor = np.atleast_2d(np.asarray(x)), np.linalg.cholesky(self.covariance)
    points = points.T if points.shape == (1, self.d) else points
    ours = scipy.linalg.solve_triangular(factor, self.dataset, lower=True)
    theirs = scipy.linalg.solve_triangular(factor, points, lower=True)
    squares = np.sum((ours[:, :, None] - theirs[:, None]) ** 2, 0)
    total = scipy.special.logsumexp(-squares / 2, 0, self.weights[:, None])
    return total - (self.d * np.log(2 * np.pi) + _log_determinant(factor)) / 2


@overrides("scipy.stats.gaussian_kde.evaluate")
def _kde_pdf(self: Any, points: Any) -> Any:
    return np.exp(_kde_logpdf(self, points))
