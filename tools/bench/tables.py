"""The twenty workloads against the peers, once all agree on the results."""

import statistics
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

from .contenders import PEERS, contenders, tune_peers
from .measuring import Disagreement, Run, best_seconds
from .report import Options, Table, ratio
from .rows import Array
from .workloads import workloads


def _arrays(run: Run) -> list[Array]:
    out, gradients = run()
    results: list[Any] = [out, *(gradients if isinstance(gradients, tuple | list) else [gradients])]
    return [np.asarray(x.detach() if hasattr(x, "detach") else x) for x in results]


def check_agreement(name: str, runs: Mapping[str, Run], roundings: int = 256) -> None:
    """Raise unless every result is the same, to this many roundings of its largest entry."""
    ours = _arrays(runs["vjpgen"])
    for peer, run in runs.items():
        for index, (expected, found) in enumerate(zip(ours, _arrays(run), strict=True)):
            allowed = roundings * np.finfo(expected.dtype).eps * np.abs(expected).max()
            if found.shape != expected.shape or not np.abs(found - expected).max() <= allowed:
                what = f"gradient {index - 1}" if index else "output"
                raise Disagreement(f"{name}: {peer} and vjpgen differ in the {what}")


def small(options: Options) -> Table:
    yield "Small, float64", "Inputs", "vjpgen, µs", *PEERS
    yield from rows_of(options, False, PEERS)


def large(options: Options) -> Table:
    yield "Large, float32", "Inputs", "vjpgen, ms", *PEERS
    yield from rows_of(options, True, PEERS)


def rows_of(options: Options, large: bool, peers: Sequence[str], target: str = "numpy") -> Table:
    per_second = 1e3 if large else 1e6
    if options.tuned:
        tune_peers(large)
    rows = [row for row in workloads(large, target) if options.only in row.name]
    table = [{x: y for x, y in contenders(row).items() if x in ("vjpgen", *peers)} for row in rows]
    for row, runs in zip(rows, table, strict=True):
        check_agreement(row.name, runs)
    seconds = best_seconds(
        (run for runs in table for run in runs.values()), options.rounds, options.clock
    )
    ratios: dict[str, list[float]] = {peer: [] for peer in peers}
    for row, runs in zip(rows, table, strict=True):
        ours = seconds[runs["vjpgen"]]
        for peer in ratios.keys() & runs.keys():
            ratios[peer].append(seconds[runs[peer]] / ours)
        shapes = ", ".join("x".join(map(str, x.shape)) for x in row.inputs + (row.data or []))
        cells = (ratio(ratios[peer][-1]) if peer in runs else "none" for peer in peers)
        yield row.name, shapes, f"{ours * per_second:.3g}", *cells
    if len(rows) > 1:
        means = (ratio(statistics.geometric_mean(x)) if x else "none" for x in ratios.values())
        yield "**Geometric mean**", "", "", *means
