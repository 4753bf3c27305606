"""What Jacobians and Hessians cost, against differences, code written by hand, and JAX."""

import importlib
import importlib.util
import time
import timeit
from collections.abc import Callable, Iterator
from functools import partial
from typing import Any

import numpy as np
from scipy.special import expit

import vjpgen
from examples import bundle_adjustment

from .measuring import Disagreement, Run, best_seconds, peak_bytes
from .report import Options, Table, megabytes, ratio
from .rows import Array, Function

_RESIDUALS, _PARAMETERS, _UNKNOWNS = 5_000, 32, 100_000


def _curves(xp: Any) -> list[Function]:
    """Residuals in 32 parameters, written with NumPy or with JAX's copy of it."""

    def peaks(p: Array, t: Array, y: Array) -> Any:
        height, centre, width = p[:10], p[10:20], p[20:30]
        bumps = height * xp.exp(-0.5 * ((t[:, None] - centre) / width) ** 2)
        return xp.sum(bumps, axis=1) + p[30] + p[31] * t - y

    def decays(p: Array, t: Array, y: Array) -> Any:
        return xp.exp(-t[:, None] * p[16:]) @ p[:16] - y

    def ringing_in_a_loop(p: Array, t: Array, y: Array) -> Any:
        total = -y
        for mode in range(len(p) // 4):
            size, damping, frequency, phase = p[4 * mode : 4 * mode + 4]
            total = total + size * xp.exp(-damping * t) * xp.cos(frequency * t + phase)
        return total

    def network(p: Array, t: Array, y: Array) -> Any:
        return xp.tanh(t[:, None] * p[:10] + p[10:20]) @ p[20:30] * p[30] + p[31] - y

    return [peaks, decays, ringing_in_a_loop, network]


def _differences(function: Function, x: Array, *rest: Any) -> Array:
    value, step = function(x, *rest), 1e-7
    changes = [function(x + step * unit, *rest) - value for unit in np.eye(len(x))]
    return np.transpose([change / step for change in changes])


def _require_close(name: str, found: Any, expected: Any, tolerance: float) -> None:
    if not np.abs(found - expected).max() <= tolerance * np.abs(expected).max():
        raise Disagreement(f"{name}: the derivative differs from its reference")


def _targets() -> Iterator[dict[str, Any]]:
    yield {}
    if importlib.util.find_spec("numba"):
        yield {"target": "numba"}


def jacobians(options: Options) -> Table:
    """The last three columns are the other's time over ours."""
    yield (
        "Jacobians, 5,000 x 32",
        "NumPy, ms",
        "Numba, ms",
        "Differences over NumPy",
        "`jacfwd` over NumPy",
        "`jacfwd` over Numba",
    )
    jax, rng = importlib.import_module("jax"), np.random.default_rng(0)
    jax.config.update("jax_enable_x64", True)
    args = rng.uniform(0.5, 2, _PARAMETERS), np.linspace(0, 3, _RESIDUALS), rng.random(_RESIDUALS)
    on_device = [*map(jax.numpy.asarray, args)]
    for function, twin in zip(_curves(np), _curves(jax.numpy), strict=True):
        if options.only not in function.__name__:
            continue
        jitted = partial(jax.jit(jax.jacfwd(twin)), *on_device)
        ours: list[Run] = [
            partial(vjpgen.compile(function, **x).jacobian, *args) for x in _targets()
        ]
        peers: list[Run] = [partial(_differences, function, *args), partial(_waiting, jitted)]
        for run in (*ours, peers[0]):
            _require_close(function.__name__, run(), np.asarray(jitted()), 1e-5)
        *own, by_differences, by_jax = best_seconds([*ours, *peers], options.rounds).values()
        times = [f"{x * 1e3:.3g}" for x in own] + ["none"] * (2 - len(own))
        gains = [ratio(by_jax / x) for x in own] + ["none"] * (2 - len(own))
        yield f"`{function.__name__}`", *times, ratio(by_differences / own[0]), *gains


def _waiting(run: Run) -> Any:
    return run().block_until_ready()


def logistic(w: Array, X: Array, y: Array) -> Any:
    z = X @ w
    return np.sum(np.logaddexp(0, z) - y * z) + 0.5 * w @ w


def with_intercept(theta: Array, X: Array, y: Array) -> Any:
    p = expit(X @ theta[:-1] + theta[-1])
    return -np.sum(y * np.log(p) + (1 - y) * np.log(1 - p))


def _by_hand(w: Array, X: Array, y: Array) -> Any:
    has_intercept = len(w) > X.shape[1]
    X = np.column_stack([X, np.ones(len(X))]) if has_intercept else X
    p = expit(X @ w)
    return X.T @ (X * (p * (1 - p))[:, None]) + np.eye(len(w)) * (not has_intercept)


def hessians(options: Options) -> Table:
    yield "Logistic Hessians", "Rows x features", "By hand, ms", "`hessian`, ms", "Times by hand"
    rng = np.random.default_rng(0)
    for function in (x for x in (logistic, with_intercept) if options.only in x.__name__):
        for rows, features in ((2_000, 20), (10_000, 100)):
            X, y = rng.standard_normal((rows, features)), rng.integers(0, 2, rows) * 1.0
            w = 0.1 * rng.standard_normal(features + (function is with_intercept))
            runs = [partial(f, w, X, y) for f in (_by_hand, vjpgen.compile(function).hessian)]
            _require_close(function.__name__, runs[1](), runs[0](), 1e-9)
            hand, ours = best_seconds(runs, options.rounds).values()
            times = (f"{x * 1e3:.3g}" for x in (hand, ours))
            yield f"`{function.__name__}`", f"{rows:,} x {features}", *times, ratio(ours / hand)


def bratu(u: Array) -> Any:
    padded = np.concatenate([[0.0], u, [0.0]])
    return padded[:-2] - 2 * u + padded[2:] + np.exp(u) / len(u) ** 2


def broyden(x: Array) -> Any:
    out = (3 - 2 * x) * x + 1
    out[1:] -= x[:-1]
    out[:-1] -= 2 * x[1:]
    return out


def rosenbrock(x: Array) -> Any:
    return np.sum(100 * (x[1:] - x[:-1] ** 2) ** 2 + (1 - x[:-1]) ** 2)


def _sparse_calls() -> Iterator[tuple[str, Function, str, tuple[Any, ...]]]:
    x = np.random.default_rng(0).uniform(0.5, 1, _UNKNOWNS)
    yield "Bratu's equation", bratu, "sparse_jacobian", (x,)
    yield "Broyden's tridiagonal", broyden, "sparse_jacobian", (x,)
    yield "Rosenbrock's Hessian", rosenbrock, "sparse_hessian", (x,)
    guess, rest = bundle_adjustment.scene(50, 8_000)
    yield "Bundle adjustment", bundle_adjustment.residuals, "sparse_jacobian", (guess, *rest)


def sparse(options: Options) -> Table:
    """Memory is a multiple of the function's peak, with the arguments on both sides."""
    yield (
        "Sparse",
        "Unknowns",
        "Entries",
        "The function, ms",
        "Times that",
        "Peak, MB",
        "Times the function's",
        "First call, s",
    )
    for name, function, method, args in (x for x in _sparse_calls() if options.only in x[0]):
        model, (x, *rest) = vjpgen.compile(function), args
        alone, ours = partial(function, *args), partial(getattr(model, method), *args)
        first = timeit.timeit(ours, timer=time.process_time, number=1)
        slope: Callable[..., Any] = model.grad if method == "sparse_hessian" else function
        step = 1e-7 * np.random.default_rng(1).standard_normal(len(x))
        _require_close(
            name, ours() @ step, (slope(x + step, *rest) - slope(x - step, *rest)) / 2, 1e-5
        )
        seconds, given = (
            best_seconds((alone, ours), options.rounds),
            sum(np.asarray(x).nbytes for x in args),
        )
        peak = peak_bytes(ours)
        cost = f"{seconds[alone] * 1e3:.3g}", ratio(seconds[ours] / seconds[alone])
        memory = megabytes(peak), ratio((given + peak) / (given + peak_bytes(alone)))
        yield name, f"{len(x):,}", f"{ours().nnz:,}", *cost, *memory, f"{first:.1f}"
