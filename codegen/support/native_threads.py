"""Runs a large loop in parts, on several threads."""

from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from typing import Any

import numba
import numpy as np

_ENTRIES_OF_A_PART = 1 << 17
_MOST_PARTS = 32


def in_parts(
    part: Callable[..., Any], trips: int, entries: int, args: tuple[Any, ...], totals: Any = ()
) -> Any:
    """`part(start, stop, *args, *totals)` over all trips, with its results added up.

    Each part adds to `totals` of its own. The parts depend only on the sizes, so the
    number of threads changes no digit.
    """
    if entries < 2 * _ENTRIES_OF_A_PART or trips < 2:
        return part(0, trips, *args, *totals)
    count = min(entries // _ENTRIES_OF_A_PART, trips, _MOST_PARTS)
    if totals:  # their copies stay small beside the work
        count = max(min(count, entries // (32 * sum(x.size for x in totals) + 1)), 1)
    shares = [totals, *([*map(np.zeros_like, totals)] for _ in range(1, count))]

    def run(place: int) -> Any:
        return part(trips * place // count, trips * (place + 1) // count, *args, *shares[place])

    threads = min(numba.config.NUMBA_NUM_THREADS, count)
    with ThreadPoolExecutor(threads) as pool:
        sums = [*(pool.map if threads > 1 else map)(run, range(count))]
    for share in shares[1:]:
        for total, more in zip(totals, share, strict=True):
            total += more
    return tuple(map(sum, zip(*sums, strict=True))) if sums[0] else None
