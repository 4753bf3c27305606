"""Checks that the contenders agree, times them, and prints Markdown."""

import importlib.metadata
import math
import platform
import statistics
import timeit
from collections.abc import Iterable, Mapping, Sequence
from typing import Any

import numpy as np

from .contenders import PEERS, Run, contenders
from .rows import Array, Workload

_SECONDS_PER_TIMING = 0.005


class Disagreement(Exception):
    """A peer's result differs from the generated module's."""


def _arrays(run: Run) -> list[Array]:
    out, gradients = run()
    results: list[Any] = [out, *(gradients if isinstance(gradients, tuple | list) else [gradients])]
    return [np.asarray(x.detach() if hasattr(x, "detach") else x) for x in results]


def check_agreement(name: str, runs: Mapping[str, Run]) -> None:
    """Raise unless every result is the same, to a few hundred roundings of its largest entry."""
    ours = _arrays(runs["vjpgen"])
    for peer, run in runs.items():
        for index, (expected, found) in enumerate(zip(ours, _arrays(run), strict=True)):
            allowed = 256 * np.finfo(expected.dtype).eps * np.abs(expected).max()
            if found.shape != expected.shape or not np.abs(found - expected).max() <= allowed:
                what = f"gradient {index - 1}" if index else "output"
                raise Disagreement(f"{name}: {peer} and vjpgen differ in the {what}")


def best_seconds(runs: Iterable[Run], rounds: int) -> dict[Run, float]:
    """Each round times the whole table, so that a slow spell cannot spoil a row or a contender."""
    calls = {
        run: math.ceil(_SECONDS_PER_TIMING / min(timeit.repeat(run, number=1, repeat=3)))
        for run in runs
    }
    best = dict.fromkeys(calls, math.inf)
    for _ in range(rounds):
        for run, count in calls.items():
            run()  # its inputs back into the cache, and its memory back from the system
            best[run] = min(best[run], timeit.timeit(run, number=count) / count)
    return best


def print_setting(rounds: int, tuned: bool) -> None:
    packages = ("numpy", "scipy", *dict.fromkeys(PEERS.values()))
    versions = ", ".join(f"{name} {importlib.metadata.version(name)}" for name in packages)
    print(f"Python {platform.python_version()} on {platform.machine()}; {versions}.")
    print("The peers are tuned." if tuned else "The peers keep their default settings.")
    print(f"One thread, best of {rounds} rounds. A ratio is the peer's time over vjpgen's.")


def line(*cells: str) -> None:
    print(f"| {' | '.join(cells)} |", flush=True)


def ratio(value: float) -> str:
    return f"{value:.2f}" if value < 2 else f"{value:.1f}"


def print_table(rows: Sequence[Workload], large: bool, rounds: int) -> None:
    title, unit, scale = ("Large, float32", "ms", 1e3) if large else ("Small, float64", "µs", 1e6)
    table = [contenders(row) for row in rows]
    for row, runs in zip(rows, table, strict=True):
        check_agreement(row.name, runs)
    seconds = best_seconds((run for runs in table for run in runs.values()), rounds)
    print()
    line(title, "Inputs", f"vjpgen, {unit}", *PEERS)
    print("|---|---|" + "--:|" * (1 + len(PEERS)))
    ratios: dict[str, list[float]] = {peer: [] for peer in PEERS}
    for row, runs in zip(rows, table, strict=True):
        ours = seconds[runs["vjpgen"]]
        for peer in PEERS.keys() & runs.keys():
            ratios[peer].append(seconds[runs[peer]] / ours)
        shapes = ", ".join("x".join(map(str, x.shape)) for x in row.inputs + (row.data or []))
        cells = (ratio(ratios[peer][-1]) if peer in runs else "none" for peer in PEERS)
        line(row.name, shapes, f"{ours * scale:.3g}", *cells)
    means = (ratio(statistics.geometric_mean(x)) if x else "none" for x in ratios.values())
    line("**Geometric mean**", "", "", *means)
