"""Roots, fixed points and minima, by the implicit function theorem.

Where `residual(x) = 0` and `J` is its Jacobian in x, the answer moves as `-solve(J, residual(x))`
does with x and J held fixed. The compiler differentiates that like any other NumPy.
"""

from typing import Any

import numpy as np

from ..callbacks import answer, derived, fixed, held, is_true, slope, vector
from ..solver_results import report
from .table import Function, Verbatim, solves

_newton_step = Verbatim("newton_step({})", "step")
_one_if_regular = Verbatim("one_if_regular({})", "regular")
_one_if_entrywise = Verbatim("one_if_entrywise({})", "entrywise")
_probe, _unit = Verbatim("probe_like({})", "probe"), Verbatim("unit_like({})", "unit")
_limits, _beside = Verbatim("limits_of({})", "limits"), Verbatim("just_beside({})", "beside")


def _jacobian(residual: Function, x: Any) -> Any:
    columns = [slope(residual, x, _unit(x, index)) for index in range(np.size(x))]
    return np.array(columns).T


def _root(name: str, f: Function, x: Any, start: Any, said: Any, limits: Any = None) -> Any:
    """`said` has whether SciPy vouches for x, its message, and the tolerance asked for."""

    def residual(x: Any) -> Any:
        return vector(f(x))

    def steepness(x: Any) -> Any:
        jacobian = _jacobian(residual, x)
        step = _newton_step(name, x, residual(x), residual(_beside(x)), jacobian, said, limits)
        return jacobian * _one_if_regular(name, step, jacobian, slope(residual, x - step, step))

    def moved(x: Any) -> Any:
        jacobian, size = held(lambda: steepness(x)), np.size(x)
        step = np.linalg.solve(np.reshape(jacobian, (size, size)), np.reshape(residual(x), size))
        return -np.reshape(step, np.shape(x))

    return derived(x, moved, start)


def _each_root(name: str, f: Function, x: Any, start: Any, said: Any, limits: Any = None) -> Any:
    """The same for one equation, or for many that are apart."""

    def residual(x: Any) -> Any:
        return np.reshape(f(x), np.shape(x))

    def steepness(x: Any) -> Any:
        slopes = slope(residual, x, np.ones_like(x))
        if np.ndim(x):
            slopes = slopes * _one_if_entrywise(name, slopes, slope(residual, x, _probe(x)))
        step = _newton_step(name, x, residual(x), residual(_beside(x)), slopes, said, limits)
        return slopes * _one_if_regular(name, step, slopes, slope(residual, x - step, step))

    return derived(x, lambda x: -residual(x) / held(lambda: steepness(x)), start)


def _with_details(name: str, f: Function, found: Any, rank: Any, start: Any) -> Any:
    """Of a `RootResults`."""
    said = found.converged, found.flag, None
    return report(found, root=_each_root(name, f, answer(found.root, rank), start, said))


@solves(
    " ".join(f"scipy.optimize.{x}" for x in ("brentq", "brenth", "ridder", "bisect", "toms748"))
)
def _bracketed(
    solve: Function,
    name: str,
    f: Function,
    a: Any,
    b: Any,
    full_output: bool = False,
    disp: bool = True,
    xtol: Any = None,
    **others: Any,
) -> Any:
    if full_output:
        result = _with_details(name, f, solve(0)[1], 0, (a, b))
        return result.root, result
    return _each_root(name, f, answer(solve(0), 0), (a, b), (disp, "", xtol))


@solves("scipy.optimize.newton")
def _newton(
    solve: Function,
    name: str,
    f: Function,
    x0: Any,
    full_output: bool = False,
    tol: Any = None,
    **others: Any,
) -> Any:
    found = solve(None)
    x = _each_root(name, f, answer(found[0] if full_output else found, None), x0, (False, "", tol))
    return (x, report(found[1], root=x)) if full_output else x


@solves("scipy.optimize.root_scalar")
def _root_scalar(
    solve: Function,
    name: str,
    f: Function,
    bracket: Any = None,
    x0: Any = None,
    fprime: Any = None,
    fprime2: Any = None,
    **others: Any,
) -> Any:
    has_slopes = is_true(fprime) or is_true(fprime2)
    return _with_details(name, _first(f) if has_slopes else f, solve(0), 0, (bracket, x0))


def _first(f: Function) -> Function:
    return lambda x: f(x)[0]


@solves("scipy.optimize.fsolve")
def _fsolve(
    solve: Function,
    name: str,
    f: Function,
    x0: Any,
    full_output: bool = False,
    xtol: Any = None,
    **others: Any,
) -> Any:
    if not full_output:
        return _root(name, f, answer(solve(1), 1), x0, (False, "", xtol))
    found, details, status, message = solve(1)
    x = _root(name, f, answer(found, 1), x0, (status == 1, message, xtol))
    return x, _with_counts(details, x), status, message


def _with_counts(details: Any, x: Any) -> Any:
    """Of fsolve's dict, what is no count depends on x in a way that is not modelled."""
    others = {key: report(details[key], x) for key in ("fvec", "fjac", "r", "qtf")}
    return {"nfev": details["nfev"], "njev": details.get("njev"), **others}


@solves("scipy.optimize.root")
def _roots(
    solve: Function,
    name: str,
    f: Function,
    x0: Any,
    method: str = "hybr",
    jac: Any = None,
    tol: Any = None,
    **others: Any,
) -> Any:
    f = _first(f) if is_true(jac) else f
    if method in ("hybr", "lm"):  # the others keep the shape of x0
        found = solve(1)
        x = answer(found.x, 1)
    else:
        found = solve(None)
        x = answer(found.x, None)
    x = _root(name, f, x, x0, (found.success, found.message, tol))
    return report(found, x=x, fun=_value(found.fun, None, f, x))


def _value(given: Any, rank: Any, f: Function, x: Any) -> Any:
    return derived(answer(given, rank), lambda value: np.reshape(np.asarray(f(x)), np.shape(value)))


@solves("scipy.optimize.fixed_point")
def _fixed_point(
    solve: Function, name: str, f: Function, x0: Any, xtol: Any = None, **others: Any
) -> Any:
    x = answer(solve(None), None)
    return _root(name, lambda x: np.asarray(f(x)) - x, x, x0, (True, "", xtol))


def _gradient_of(f: Function) -> Function:
    return lambda x: _jacobian(lambda x: np.sum(f(x)), x)


@solves("scipy.optimize.minimize")
def _minimize(
    solve: Function,
    name: str,
    f: Function,
    x0: Any,
    jac: Any = None,
    bounds: Any = None,
    **others: Any,
) -> Any:
    f, found = _first(f) if is_true(jac) else f, solve(1)
    said, limits = (found.success, found.message, None), _limits(bounds, True)
    x = _root(name, _gradient_of(f), answer(found.x, 1), (x0, bounds), said, limits)
    return report(found, x=x, fun=_value(found.fun, 0, f, x))


@solves("scipy.optimize.minimize_scalar")
def _minimize_scalar(
    solve: Function, name: str, f: Function, bounds: Any = None, **others: Any
) -> Any:
    found = solve(0)
    said, limits = (found.success, found.message, None), _limits(bounds, False)
    x = _each_root(name, lambda x: slope(f, x, 1.0), answer(found.x, 0), bounds, said, limits)
    return report(found, x=x, fun=_value(found.fun, 0, f, x))


def _softened(loss: str, z: Any) -> Any:
    if loss == "soft_l1":
        return 2 * (np.sqrt(1 + z) - 1)
    if loss == "huber":
        return np.where(z <= 1, z, 2 * np.sqrt(np.maximum(z, 1)) - 1)
    if loss == "cauchy":
        return np.log1p(z)
    if loss == "arctan":
        return np.arctan(z)
    return fixed(z, "least_squares has a gradient only for a `loss` that is written as a name")


@solves("scipy.optimize.least_squares")
def _least_squares(
    solve: Function,
    name: str,
    f: Function,
    x0: Any,
    bounds: Any = None,
    loss: str = "linear",
    f_scale: Any = 1.0,
    **others: Any,
) -> Any:
    def cost(x: Any) -> Any:
        squares = vector(f(x)) ** 2
        if loss == "linear":
            return 0.5 * np.sum(squares)
        return 0.5 * f_scale**2 * np.sum(_softened(loss, squares / f_scale**2))

    found = solve(1)
    said, limits = (found.success, found.message, None), _limits(bounds, False)
    x = _root(name, _gradient_of(cost), answer(found.x, 1), (x0, bounds), said, limits)
    return report(found, x=x, fun=_value(found.fun, 1, f, x), cost=_value(found.cost, 0, cost, x))
