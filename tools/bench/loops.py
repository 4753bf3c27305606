"""What the gradient of a loop costs, as a multiple of the loop itself."""

import statistics
from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np

import vjpgen

from . import loop_models, loop_parts
from .measuring import Disagreement, Run, best_seconds, peak_bytes
from .report import Options, Table, megabytes, ratio

_TRIPS = (1_000, 10_000)


def checked_runs(function: Callable[..., Any], arguments: tuple[Any, ...]) -> tuple[Run, Run]:
    """The function and its `value_and_grad`, once that agrees with a central difference."""
    first, *rest = arguments
    both = partial(vjpgen.compile(function, 0).value_and_grad, *arguments)
    value, gradient = both()
    step = 1e-7 * np.random.default_rng(1).standard_normal(first.shape)
    change = (function(first + step, *rest) - function(first - step, *rest)) / 2
    if not np.isclose(value, function(*arguments), rtol=1e-9, atol=0):
        raise Disagreement(f"{function.__name__}: the compiled function gives another value")
    if not abs(np.vdot(gradient, step) - change) <= 1e-3 * np.linalg.norm(gradient * step):
        raise Disagreement(f"{function.__name__}: the gradient differs from a central difference")
    return partial(function, *arguments), both


def loops(options: Options) -> Table:
    yield "Loops", "The function, ms", "`value_and_grad`, ms", "Times the function"
    chosen = {f: x for f, x in loop_models.calls().items() if options.only in f.__name__}
    pairs = {f.__name__: checked_runs(f, arguments) for f, arguments in chosen.items()}
    seconds = best_seconds((run for pair in pairs.values() for run in pair), options.rounds)
    costs = []
    for name, pair in pairs.items():
        costs.append(seconds[pair[1]] / seconds[pair[0]])
        yield f"`{name}`", *(f"{seconds[run] * 1e3:.3g}" for run in pair), f"{costs[-1]:.2f}"
    if len(costs) > 1:
        yield "**Geometric mean**", "", "", f"{statistics.geometric_mean(costs):.2f}"


def growth(options: Options) -> Table:
    """Memory is a multiple of the function's peak with its arguments, since many allocate none."""
    columns = (f"{what} at {trips:,}" for what in ("Time", "Memory") for trips in _TRIPS)
    yield "Growth", *columns, f"Peak at {_TRIPS[-1]:,}, MB"
    sizes = [loop_parts.calls(trips) for trips in _TRIPS]
    for function in (f for f in sizes[0] if options.only in f.__name__):
        times, memories = [], []
        for arguments in (calls[function] for calls in sizes):
            alone, both = checked_runs(function, arguments)
            seconds, peak = best_seconds((alone, both), min(options.rounds, 5)), peak_bytes(both)
            given = sum(np.asarray(x).nbytes for x in arguments)
            times.append(seconds[both] / seconds[alone])
            memories.append((given + peak) / (given + peak_bytes(alone)))
        yield f"`{function.__name__}`", *map(ratio, times + memories), megabytes(peak)
