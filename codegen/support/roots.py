"""Tests that a solver's answer is a regular root, where the implicit function theorem holds.

A Jacobian is a matrix, or has the shape of x if each equation has an unknown of its own.
"""

from typing import Any

import numpy as np

from .arrays import Array

_SINGULAR_ROOT = "{}: the Jacobian is singular at the answer, so the answer has no derivative"


def unit_like(x: Any, index: int) -> Array:
    unit = np.zeros(np.shape(x))
    unit.flat[index] = 1
    return unit


def probe_like(x: Any) -> Array:
    """A direction that no equation is blind to by chance."""
    return np.asarray(np.random.default_rng(0).uniform(1, 2, np.shape(x)))


def just_beside(x: Any) -> Any:
    return x + 1e-10 * (1 + np.abs(x))


def limits_of(bounds: Any, are_pairs: bool) -> Any:
    """The lower and the upper limits, or None."""
    if hasattr(bounds, "lb"):
        return bounds.lb, bounds.ub
    if bounds is None or not are_pairs:
        return bounds
    limits = np.array([*bounds], float).T  # which makes NaN of None
    return np.where(np.isnan(limits), [[-np.inf], [np.inf]], limits)


def _by_inverse(jacobian: Any, residual: Any, x: Any) -> Any:
    if np.ndim(jacobian) == 2 and np.ndim(residual) == 1:
        return np.linalg.solve(jacobian, residual).reshape(np.shape(x))[()]
    return residual / jacobian


def _is_singular(jacobian: Any, residual: Any) -> bool:
    if not np.isfinite(jacobian).all():
        return True
    if np.ndim(jacobian) == np.ndim(residual):
        return not np.all(jacobian)
    for axis in (0, 1):  # units must not matter
        sizes = np.abs(jacobian).max(axis, keepdims=True)
        jacobian = jacobian / np.where(sizes, sizes, 1)
    return bool(np.linalg.cond(jacobian, 1) > 1e14)


def _require_inside(name: str, x: Any, limits: Any, margin: Any) -> None:
    if limits is not None and np.any((x - margin <= limits[0]) | (x + margin >= limits[1])):
        raise ValueError(f"{name}: a bound is active at the answer, which is not modelled")


def newton_step(
    name: str, x: Any, residual: Any, beside: Any, jacobian: Any, said: Any, limits: Any
) -> Any:
    """How far x is from the root. `said` is SciPy's verdict, its message and the tolerance."""
    has_converged, message, tolerance = said
    failure = RuntimeError(f"{name} did not converge, so it has no gradient. {message}".strip())
    if np.iscomplexobj(x) or np.iscomplexobj(residual):
        raise TypeError(f"{name} has a gradient only for real values")
    if np.size(residual) != np.size(x):
        raise ValueError(f"{name}: the Jacobian is not square; use least_squares")
    if not (np.isfinite(x).all() and np.isfinite(residual).all()):
        raise failure
    _require_inside(name, x, limits, 1e-10 * np.abs(x))
    if _is_singular(jacobian, residual):
        is_root = has_converged or np.abs(residual).max() < 1e-8
        raise np.linalg.LinAlgError(_SINGULAR_ROOT.format(name)) if is_root else failure
    step = _by_inverse(jacobian, residual, x)
    _require_inside(name, x - step, limits, 0)
    # A solver may stall at the very answer, and may be content with what is none.
    reach = 0.1 if has_converged else max(1e-6, 10 * (tolerance or 0))
    if np.any(np.abs(step) > reach * (np.abs(x).max() + (1 if has_converged else 0.1))):
        raise failure
    # Rounding makes the residual flat around a singular root, and then only a longer step tells.
    return 1e5 * (just_beside(x) - x) if np.array_equal(residual, beside) else step


def one_if_regular(name: str, step: Any, jacobian: Any, slope_after: Any) -> float:
    """Beside a singular root, a Newton step changes the Jacobian by half or more."""
    change = np.abs(_by_inverse(jacobian, slope_after, step) - step)
    size = np.abs(step) if np.ndim(jacobian) == np.ndim(slope_after) else np.abs(step).max()
    if not np.all(change <= 0.25 * size + np.finfo(float).tiny):
        raise np.linalg.LinAlgError(_SINGULAR_ROOT.format(name) + ", or it did not converge")
    return 1.0


def one_if_entrywise(name: str, slopes: Any, along_probe: Any) -> float:
    if not np.allclose(slopes * probe_like(slopes), along_probe, 1e-6, 0, equal_nan=True):
        raise ValueError(f"{name}: each equation must read only its own unknown; use fsolve")
    return 1.0
