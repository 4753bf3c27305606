"""Whole jobs: an optimisation, a new process's first gradient, and a Gaussian process."""

import importlib
import subprocess
import sys
import time
from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np
from scipy.optimize import minimize

import vjpgen
from examples.gaussian_process import negative_log_likelihood

from .contenders import tune_peers
from .measuring import Disagreement, best_seconds, peak_bytes
from .objectives import rosenbrock
from .report import Options, Table, ratio

_PEERS = ("PyTorch", "JAX", "autograd")
_FIRST_GRADIENT = {
    "vjpgen": "from vjpgen.generated import tanh; tanh.vjp(x)[1](x)",
    "PyTorch": "import torch; t = torch.tensor(x, requires_grad=True); t.tanh().sum().backward()",
    "JAX": "import jax; np.asarray(jax.jit(jax.grad(lambda x: jax.numpy.tanh(x).sum()))(x))",
    "autograd": "import autograd, autograd.numpy as anp; autograd.make_vjp(anp.tanh)(x)[0](x)",
}


def _objectives() -> dict[str, Callable[[Any], Any]]:
    torch, jax, autograd = map(importlib.import_module, ("torch", "jax", "autograd"))
    jax.config.update("jax_enable_x64", True)
    jitted = jax.jit(jax.value_and_grad(rosenbrock))

    def with_torch(x: Any) -> Any:
        leaf = torch.from_numpy(x).requires_grad_()
        value = rosenbrock(leaf)
        return value.item(), torch.autograd.grad(value, leaf)[0].numpy()

    return {
        "vjpgen": vjpgen.compile(rosenbrock).value_and_grad,
        "PyTorch": with_torch,
        "JAX": lambda x: tuple(map(np.asarray, jitted(x))),
        "autograd": autograd.value_and_grad(rosenbrock),
    }


def _optimise(name: str, objective: Callable[[Any], Any]) -> Any:
    found = minimize(objective, np.full(100, -1.2), jac=True, method="L-BFGS-B")
    if not found.fun < 1e-6:
        raise Disagreement(f"L-BFGS-B did not reach the minimum with {name}")
    return found


def _start(program: str) -> Any:
    source = f"import numpy as np; x = np.ones(8); {program}"
    return subprocess.run([sys.executable, "-c", source], check=True)


def runs(options: Options) -> Table:
    yield "Whole runs", "vjpgen, ms", *_PEERS
    if options.tuned:
        tune_peers(large=False)
    optimisations = {name: partial(_optimise, name, x) for name, x in _objectives().items()}
    starts = {name: partial(_start, x) for name, x in _FIRST_GRADIENT.items()}
    for title, jobs, rounds in [
        ("L-BFGS-B, Rosenbrock in 100 dimensions", optimisations, options.rounds),
        ("New process to first gradient", starts, min(options.rounds, 3)),
    ]:
        if options.only in title:
            seconds = best_seconds(jobs.values(), rounds, time.perf_counter)
            ours = seconds[jobs["vjpgen"]]
            yield title, f"{ours * 1e3:.3g}", *(ratio(seconds[jobs[x]] / ours) for x in _PEERS)


def gaussian(options: Options) -> Table:
    yield "Gaussian process", "vjpgen, ms", "scikit-learn", "vjpgen, MB", "scikit-learn"
    sklearn = importlib.import_module("sklearn.gaussian_process")
    rng, kernels = np.random.default_rng(0), sklearn.kernels
    X, y, theta = rng.uniform(-2, 2, (300, 20)), rng.standard_normal(300), np.full(22, 0.5)
    model = vjpgen.compile(negative_log_likelihood)
    shapes = {"rbf": kernels.RBF(np.ones(20)), "matern": kernels.Matern(np.ones(20), nu=1.5)}
    for name in (x for x in shapes if options.only in x):
        kernel = kernels.ConstantKernel() * shapes[name] + kernels.WhiteKernel()
        fitted = sklearn.GaussianProcessRegressor(kernel, alpha=0, optimizer=None).fit(X, y)
        ours = partial(model.value_and_grad, theta, X, y, name)
        theirs = partial(fitted.log_marginal_likelihood, theta, True, False)
        if not np.allclose(ours()[1], -theirs()[1], rtol=1e-9, atol=1e-9):
            raise Disagreement(f"{name}: scikit-learn and vjpgen differ in the gradient")
        seconds, peak = best_seconds([ours, theirs], options.rounds), peak_bytes(ours)
        speed = f"{seconds[ours] * 1e3:.3g}", ratio(seconds[theirs] / seconds[ours])
        yield f"`{name}`", *speed, f"{peak / 1e6:.3g}", ratio(peak_bytes(theirs) / peak)
