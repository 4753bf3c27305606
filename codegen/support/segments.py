"""Cuts a long loop into segments, so that its backward can run them again one at a time."""

import copy
import math
from collections.abc import Iterator
from typing import Any

import numpy as np

from .trees import all_items

# Beyond this many bytes of saved values, a loop keeps its state now and then in their place.
MOST_SAVED = 64 << 20
_OVERHEAD = 100  # the bytes of an object, apart from its entries


def _sizes(value: Any) -> dict[int, int]:
    """The bytes of each object that a value keeps alive."""
    found = {}
    for item in all_items(value):
        while isinstance(getattr(item, "base", None), np.ndarray):
            item = item.base
        found[id(item)] = getattr(item, "nbytes", 0) + _OVERHEAD
    return found


def replica(value: Any, arrays: bool = True, seen: dict[int, Any] | None = None) -> Any:
    """With a copy of each random generator in it, and perhaps of each array."""
    seen = {} if seen is None else seen
    if isinstance(value, np.random.Generator | np.random.RandomState):
        return copy.deepcopy(value, seen)
    if isinstance(value, dict):
        return {key: replica(item, arrays, seen) for key, item in value.items()}
    if isinstance(value, list | tuple):
        return getattr(value, "_make", type(value))([replica(x, arrays, seen) for x in value])
    return value.copy("K") if arrays and isinstance(value, np.ndarray) else value


def swap_global_draws(state: Any) -> Any:
    """Put NumPy's global generator in this state, and give the one that it was in."""
    before = np.random.get_state(legacy=False)
    np.random.set_state(state or before)
    return before


class Segments:
    """Gives a loop's items, a segment at a time. Those of a `while` loop are None.

    The first segments keep what they save, which shows how much that is. If all would be too much,
    the others have the length that needs least memory, which grows as the square root of the trips.
    """

    def __init__(self, items: Any) -> None:
        self._items = items if items is None or isinstance(items, range) else list(items)
        self._count = math.inf if self._items is None else len(self._items)
        self._done, self._length, self._kept = 0, 2, 0
        self._trip_size = 1
        self._state: Any = None
        self._replays = False

    def __iter__(self) -> Iterator[Any]:
        return self

    def __next__(self) -> Any:
        if self._done >= self._count:
            raise StopIteration
        start, self._done = self._done, self._done + self._length
        return range(self._length) if self._items is None else self._items[start : self._done]

    def checkpoint(self, state: tuple[Any, ...], generators: tuple[Any, ...] = ()) -> Any:
        """What the segment that starts now needs to run again, or None if it will not."""
        self._state, seen = state, dict[int, Any]()
        if not self._replays:
            return None
        return *replica(state, True, seen), *replica(generators, False, seen)

    def kept(self, saved: list[Any]) -> list[Any]:
        """What the segment that has ended saved, or nothing if it will run again."""
        is_dropped = self._replays
        if len(saved) > 1 and self._done < self._count:
            self._plan(saved)
        if is_dropped:
            saved.clear()
        return saved

    def _plan(self, saved: list[Any]) -> None:
        before = _sizes(saved[-2])
        size = sum(x for key, x in _sizes(saved[-1]).items() if key not in before)
        self._trip_size = size = max(size, self._trip_size)
        self._kept += size * len(saved) * (not self._replays)
        # A loop of unknown length is taken to be two thirds through.
        left = self._done // 2 if self._items is None else int(self._count) - self._done
        self._length = min(16 * self._length, max(left, 2))
        if self._replays or self._kept + left * size > MOST_SAVED:
            best = math.isqrt((self._done + left) * sum(_sizes(self._state).values()) // size)
            self._replays |= 3 * best < left or self._items is None
            self._length = max(best, 1) if self._replays else max(left, 2)
