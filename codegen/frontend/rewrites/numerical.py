"""Numerical functions that are other rules under another name, or a line or two of them."""

from typing import Any

import numpy as np

from ...support.arrays import Array
from .arrays import check_finite
from .table import Function, Operation, checks, stands_for

_cholesky_solve = Operation("cholesky_solve")
_scipy_cholesky = Operation("scipy_cholesky")
_magnitude = Operation("abs", "abs(_0)")  # of a Python number it gives one
_entr, _xlogy = Operation("entr"), Operation("xlogy")
_logsumexp, _log = Operation("logsumexp"), Operation("log", "np.float64(math.log(_0))")


def _outer(ufunc: np.ufunc) -> Function:
    def outer(a: Array, b: Array) -> Any:
        return ufunc(np.reshape(a, np.shape(a) + (1,) * np.ndim(b)), b)

    return outer


def _same_as(function: Function) -> Function:
    def same(x: Array) -> Any:
        return function(x)

    return same


for _name in ("add", "subtract", "multiply", "divide", "power", "maximum", "minimum", "hypot"):
    stands_for(f"numpy.{_name}.outer")(_outer(getattr(np, _name)))
for _name in ("log1p", "expm1", "i0", "cbrt", "exp2"):
    stands_for(f"scipy.special.{_name}")(_same_as(getattr(np, _name)))
for _name in ("inv", "det"):
    stands_for(f"scipy.linalg.{_name}")(_same_as(getattr(np.linalg, _name)))


@stands_for("builtins.abs")
def _abs(x: Any) -> Any:
    return _magnitude(x)


@stands_for("builtins.pow")
def _power(base: Any, exp: Any) -> Any:
    return base**exp


@stands_for("float_power")
def _float_power(x: Array, y: Array) -> Any:
    return np.power(np.multiply(x, np.float64(1)), y)


@stands_for("builtins.divmod divmod")
def _divmod(x: Any, y: Any) -> Any:
    return x // y, x % y


@stands_for("numpy.add.reduce")
def _add_reduce(a: Array, axis: Any = 0, dtype: Any = None, keepdims: bool = False) -> Any:
    return np.sum(a, axis, dtype, keepdims=keepdims)


@stands_for("math.log")
def _logarithm(x: Any, base: Any = None) -> Any:
    return _log(x) if base is None else _log(x) / _log(base)


@stands_for("scipy.special.softplus")
def _softplus(x: Array) -> Any:
    """The rule of this name is PyTorch's, which turns linear at a threshold."""
    return np.logaddexp(0, x)


@stands_for("scipy.special.kl_div")
def _kl_div(x: Array, y: Array) -> Any:
    """The rule of this name is PyTorch's, which takes log-probabilities."""
    return np.where(np.minimum(x, y) < 0, np.inf, -_entr(x) - _xlogy(x, y) - x + y)


@stands_for("linspace")
def _linspace(
    start: Array, stop: Array, num: int = 50, endpoint: bool = True, axis: int = 0
) -> Any:
    """Both ends come in one dtype, which a Python number does not widen."""
    return np.linspace(start, stop, num, endpoint, axis=axis)


@stands_for("nansum")
def _nansum(a: Array, axis: Any = None, *, keepdims: bool = False) -> Any:
    return np.sum(np.where(np.isnan(a), 0, a), axis, keepdims=keepdims)


@stands_for("numpy.logaddexp.reduce")
def _logaddexp_reduce(a: Array, axis: Any = 0) -> Any:
    return _logsumexp(a, axis)


@stands_for("scipy.linalg.cho_factor")
def _cho_factor(a: Array, lower: bool = False) -> Any:
    return _scipy_cholesky(a, lower), lower


@stands_for("scipy.linalg.cho_solve")
def _cho_solve(c_and_lower: Any, b: Array) -> Any:
    return _cholesky_solve(np.asarray(c_and_lower[0]), b, c_and_lower[1])


@stands_for("scipy.linalg.solve")
def _solve(a: Array, b: Array, lower: bool = False, assume_a: str | None = None) -> Any:
    if assume_a in ("pos", "positive definite"):
        return _cholesky_solve(_scipy_cholesky(a, lower), b, lower)
    if assume_a not in (None, "gen", "general"):
        raise ValueError("assume_a must be 'gen' or 'pos'")
    return np.linalg.solve(a, b)


@stands_for("scipy.linalg.norm")
def _norm(a: Array, ord: Any = None, axis: Any = None, keepdims: bool = False) -> Any:
    return np.linalg.norm(a, ord, axis, keepdims)


@checks("numpy.interp")
def _knots_rise(x: Any, xp: Any, *others: Any, **options: Any) -> None:
    knots = np.asarray(xp, float)
    if not np.all(knots == np.fmax.accumulate(knots)):  # which even a lone NaN fails
        raise ValueError("interp: needs xp in increasing order")


@checks("scipy.linalg.solve_sylvester")
def _coefficients_are_finite(a: Any, b: Any, q: Any) -> None:
    check_finite(True, a, b)


@checks("numpy.vecdot")
def _lengths_agree(x1: Any, x2: Any, axis: int = -1, **options: Any) -> None:
    if np.shape(x1)[axis] != np.shape(x2)[axis]:
        raise ValueError("vecdot: needs vectors of one length")


@checks("scipy.special.multigammaln")
def _is_above_the_poles(a: Any, d: int) -> None:
    if np.any(np.less_equal(a, (d - 1) / 2)):
        raise ValueError("multigammaln: needs a > (d - 1) / 2")


@checks("scipy.stats.dirichlet.pdf scipy.stats.dirichlet.logpdf")
def _is_on_the_simplex(x: Any, alpha: Any) -> None:
    if np.any(np.less(x, 0)) or np.any(np.abs(np.sum(x, 0) - 1) > 1e-9):
        raise ValueError("dirichlet: needs components of x that are >= 0 and add up to 1")


@checks("scipy.stats.beta.cdf")
def _has_shapes(x: Any, a: Any, b: Any, *others: Any, **options: Any) -> None:
    if np.any(np.less_equal(a, 0)) or np.any(np.less_equal(b, 0)):
        raise ValueError("beta.cdf: needs a > 0 and b > 0")
