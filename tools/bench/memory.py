"""Peak memory of an output and its gradients, and how it and time grow with the size."""

import tracemalloc
from collections.abc import Callable
from dataclasses import replace
from typing import Any

from .contenders import our_run
from .layers import row_wise
from .rows import Maker, Workload
from .tables import best_seconds, line, ratio


def _traced(run: Callable[[], Any]) -> tuple[int, int]:
    """The bytes that its result holds, and the most that were held on the way."""
    run()  # plans and caches are not part of a call
    tracemalloc.start()
    try:
        result = run()
        held, peak = tracemalloc.get_traced_memory()
        del result
        return held, peak
    finally:
        tracemalloc.stop()


def peak_bytes(run: Callable[[], Any]) -> int:
    return _traced(run)[1]


def _megabytes(count: int) -> str:
    return f"{count / 1e6:.1f}"


def _sizes(row: Workload) -> tuple[int, int, int]:
    """The bytes of the output and gradients, of what else the pullback holds, and the peak."""
    results, peak = _traced(our_run(row))
    kept = _traced(lambda: row.vjp(*row.inputs))[0] - row.vjp(*row.inputs)[0].nbytes
    return results, max(kept, 0), peak


def print_memory(rounds: int) -> None:
    print()
    sizes = "Results, MB", "Saved, MB", "Peak, MB", "Beyond those, MB"
    line("Large, float32", *sizes, "Time at 10x", "Peak at 10x")
    print("|---|" + "--:|" * 6)
    maker = Maker(large=True)
    for row, longer in zip(row_wise(maker), row_wise(replace(maker, rows=10)), strict=True):
        results, saved, peak = _sizes(row)
        runs = our_run(row), our_run(longer)
        seconds = best_seconds(runs, min(rounds, 5))
        growth = seconds[runs[1]] / seconds[runs[0]], peak_bytes(runs[1]) / peak
        counts = results, saved, peak, max(peak - results - saved, 0)
        line(row.name, *map(_megabytes, counts), *map(ratio, growth))
