"""Time and memory of a call."""

import math
import time
import timeit
import tracemalloc
from collections.abc import Callable, Iterable
from typing import Any

Run = Callable[[], Any]

_SECONDS_PER_TIMING = 0.005


class Disagreement(Exception):
    """A result differs from its reference, so its time would mean nothing."""


def best_seconds(
    runs: Iterable[Run], rounds: int, clock: Callable[[], float] = time.process_time
) -> dict[Run, float]:
    """Each round times the whole table, so that a slow spell cannot spoil a row or a contender."""
    calls = {
        run: math.ceil(_SECONDS_PER_TIMING / min(timeit.repeat(run, number=1, repeat=3)))
        for run in runs
    }
    best = dict.fromkeys(calls, math.inf)
    for _ in range(rounds):
        for run, count in calls.items():
            run()  # its inputs back into the cache, and its memory back from the system
            best[run] = min(best[run], timeit.timeit(run, timer=clock, number=count) / count)
    return best


def traced_bytes(run: Run) -> tuple[int, int]:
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


def peak_bytes(run: Run) -> int:
    return traced_bytes(run)[1]
