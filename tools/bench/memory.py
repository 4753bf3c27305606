"""Peak memory of an output and its gradients, and how it and time grow with the size."""

from .contenders import our_run
from .layers import row_wise
from .measuring import best_seconds, peak_bytes, traced_bytes
from .report import Options, Table, megabytes, ratio
from .rows import Maker, Workload


def _sizes(row: Workload) -> tuple[int, int, int]:
    """The bytes of the output and gradients, of what else the pullback holds, and the peak."""
    results, peak = traced_bytes(our_run(row))
    kept = traced_bytes(lambda: row.vjp(*row.inputs))[0] - row.vjp(*row.inputs)[0].nbytes
    return results, max(kept, 0), peak


def memory(options: Options) -> Table:
    sizes = "Results, MB", "Saved, MB", "Peak, MB", "Beyond those, MB"
    yield "Memory, float32", *sizes, "Time at 10x", "Peak at 10x"
    for row, longer in zip(row_wise(Maker(True)), row_wise(Maker(True, rows=10)), strict=True):
        if options.only in row.name:
            results, saved, peak = _sizes(row)
            runs = our_run(row), our_run(longer)
            seconds = best_seconds(runs, min(options.rounds, 5))
            growth = seconds[runs[1]] / seconds[runs[0]], peak_bytes(runs[1]) / peak
            counts = results, saved, peak, max(peak - results - saved, 0)
            yield row.name, *map(megabytes, counts), *map(ratio, growth)
