"""The tables for the target numba."""

import statistics
import time
from functools import partial

import numpy as np

import vjpgen

from . import loop_models, scans
from .contenders import tune_peers
from .measuring import Run, best_seconds, peak_bytes
from .report import Options, Table, megabytes, ratio
from .tables import check_agreement, rows_of

_PEERS = ("PyTorch", "JAX")


def native_small(options: Options) -> Table:
    yield f"Numba, small{options.suffix}", "Inputs", "vjpgen, µs", *_PEERS
    yield from rows_of(options, False, _PEERS, "numba")


def native_large(options: Options) -> Table:
    yield f"Numba, large{options.suffix}", "Inputs", "vjpgen, ms", *_PEERS
    yield from rows_of(options, True, _PEERS, "numba")


def native_loops(options: Options) -> Table:
    """A first call is quicker here than for a new user if its machine code is on disk."""
    columns = "vjpgen, ms", "JAX", "vjpgen on NumPy", "Peak, MB", "On NumPy, MB", "First call, s"
    yield f"Numba, loops{options.suffix}", *columns
    tune_peers(large=False)
    ratios = list[tuple[float, float]]()
    for function, arguments in loop_models.calls().items():
        if options.only not in function.__name__:
            continue
        start = time.perf_counter()
        ours = partial(vjpgen.compile(function, target="numba").value_and_grad, *arguments)
        _, first = ours(), time.perf_counter() - start
        plain = partial(vjpgen.compile(function).value_and_grad, *arguments)
        runs: dict[str, Run] = {
            "vjpgen": ours,
            "JAX": scans.value_and_grad(function.__name__, arguments),
            "NumPy": plain,
        }
        check_agreement(function.__name__, runs, roundings=2**20)
        own, *others = best_seconds(runs.values(), options.rounds, options.clock).values()
        ratios.append((others[0] / own, others[1] / own))
        peaks = (megabytes(peak_bytes(run)) for run in (ours, plain))
        yield (
            f"`{function.__name__}`",
            f"{own * 1e3:.3g}",
            *map(ratio, ratios[-1]),
            *peaks,
            f"{first:.1f}",
        )
    if len(ratios) > 1:
        means = map(statistics.geometric_mean, np.transpose(ratios))
        yield "**Geometric mean**", "", *map(ratio, means), "", "", ""
