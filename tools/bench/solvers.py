"""What gradients cost through SciPy's solvers, and through a loop too long to keep in memory."""

import importlib.util
import time
import timeit
from functools import partial
from typing import Any

import numpy as np

import vjpgen
from examples import inverse_problem, pharmacokinetics, topology_optimisation

from .loops import checked_runs
from .measuring import best_seconds, peak_bytes
from .report import Options, Table, megabytes, ratio
from .rows import Array, Function

_Calls = dict[str, tuple[Function, tuple[Any, ...]]]
_SIZE, _STEPS = 128, 2_000


def solvers(options: Options) -> Table:
    yield "Through solvers", "The function, ms", "`value_and_grad`, ms", "Times the function"
    drug = np.log(pharmacokinetics.TRUTH), pharmacokinetics.HOURS, pharmacokinetics.samples()
    beam = np.full(90 * 30, 0.5), *topology_optimisation.beam(90, 30)
    calls: _Calls = {
        "`solve_ivp`, 2 states": (pharmacokinetics.negative_log_likelihood, drug),
        "`spsolve`, 5,610 unknowns": (topology_optimisation.compliance, beam),
    }
    for name in (x for x in calls if options.only in x):
        alone, both = best_seconds(checked_runs(*calls[name]), options.rounds).values()
        yield name, f"{alone * 1e3:.3g}", f"{both * 1e3:.3g}", ratio(both / alone)


def heat(u: Array, steps: int) -> Any:
    for _ in range(steps):
        around = np.roll(u, 1, 0) + np.roll(u, -1, 0) + np.roll(u, 1, 1) + np.roll(u, -1, 1)
        u = u + 0.2 * (around - 4 * u)
    return np.sum(u**2)


def stencils(options: Options) -> Table:
    """A call takes seconds, so each is timed once."""
    yield "Stencils, 128x128, 2,000 steps", "Target", "The function, s", "Times that", "Peak, MB"
    field = inverse_problem.true_growth(_SIZE)
    calls: _Calls = {
        "Linear": (heat, (field, _STEPS)),
        "Nonlinear": (inverse_problem.misfit, (field.ravel(), field / 4, _STEPS)),
    }
    for name in (x for x in calls if options.only in x):
        function, args = calls[name]
        alone, both = checked_runs(function, args)
        runs, seconds = {"NumPy": both}, partial(timeit.timeit, timer=time.process_time, number=1)
        if importlib.util.find_spec("numba"):
            runs["Numba"] = partial(vjpgen.compile(function, target="numba").value_and_grad, *args)
        base = seconds(alone)
        for target, run in runs.items():
            peak = megabytes(peak_bytes(run))
            yield name, target, f"{base:.2f}", ratio(seconds(run) / base), peak
