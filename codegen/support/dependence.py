"""Which inputs each entry of a derivative depends on.

A tangent is replaced by numbers of the same form. Each stands for a set of the inputs' entries: 0
for none, the next for one each, and any later one for the union of some earlier ones. A step that
only moves entries thus runs as it is.
"""

import math
from collections import defaultdict
from itertools import pairwise
from typing import Any

import numpy as np

from .arrays import Array, Shape, reduced_shape


def _sorted_once(keys: Array) -> Array:
    keys = np.sort(keys)
    found: Array = keys[np.append(True, keys[1:] != keys[:-1])] if len(keys) else keys
    return found


class Links:
    """The unions. The level of a set is above that of each of its parts."""

    def __init__(self) -> None:
        self._count = 1
        self._levels = np.zeros(1024, np.int32)
        self._pairs: list[tuple[Array, Array]] = []
        self._single_pairs: list[tuple[float, float]] = []

    def _reserve(self, size: int, level: int) -> int:
        start, self._count = self._count, self._count + size
        if self._count > len(self._levels):
            self._levels = np.concatenate([self._levels, np.zeros(self._count, np.int32)])
        self._levels[start : self._count] = level
        return start

    def new(self, shape: Shape, *parts: Any) -> Array:
        """Sets that are to be unions of some of these."""
        levels = (self._levels[np.asarray(x, np.intp)].max(initial=0) + 1 for x in parts)
        start = self._reserve(math.prod(shape), max(levels, default=0))
        return np.arange(start, self._count, dtype=float).reshape(shape)

    def connect(self, unions: Any, parts: Any) -> None:
        unions, parts = np.broadcast_arrays(unions, parts)
        dtype, is_part = np.min_scalar_type(-self._count), parts > 0
        self._pairs.append((unions[is_part].astype(dtype), parts[is_part].astype(dtype)))

    def either(self, first: Any, second: Any) -> Any:
        """Entry by entry."""
        if isinstance(first, float) and isinstance(second, float):  # as in a loop over entries
            if first == second or not (first and second):
                return np.float64(first or second)
            level = max(self._levels[int(first)], self._levels[int(second)]) + 1
            union = np.float64(self._reserve(1, level))
            self._single_pairs += [(union, first), (union, second)]
            return union
        first, second = np.broadcast_arrays(first, second)
        found, differ = (
            np.array(np.maximum(first, second)),
            (first != second) & (first * second > 0),
        )
        first, second = first[differ], second[differ]
        found[differ] = unions = self.new(first.shape, first, second)
        self.connect(unions, first)
        self.connect(unions, second)
        return found[()]

    def merged(self, sets: Any, axis: Any = None, keepdims: bool = True) -> Any:
        """Along axes."""
        sets = np.asarray(sets)
        unions = self.new(reduced_shape(sets.shape, axis, True), sets)
        self.connect(unions, sets)
        return unions.reshape(reduced_shape(sets.shape, axis, keepdims))[()]

    def members(self, sets: Array) -> tuple[Array, Array]:
        """For each input in each of these sets, in order: the set's place, and the input's."""
        singles = np.array(self._single_pairs, np.intp).reshape(-1, 2).T
        unions, parts = map(np.concatenate, zip(singles, *self._pairs, strict=True))
        starts = np.append(0, np.bincount(unions, minlength=self._count).cumsum())
        parts = parts[unions.argsort(kind="stable")]
        waiting: defaultdict[int, list[Array]] = defaultdict(list)

        def wait(places: Array, found: Array) -> None:
            levels, keys = self._levels[found], places * self._count + found
            order = levels.argsort(kind="stable")
            levels, keys = levels[order], keys[order]
            cuts = [0, *(np.flatnonzero(levels[1:] != levels[:-1]) + 1).tolist(), len(keys)]
            for start, stop in pairwise(cuts if len(keys) else ()):
                waiting[int(levels[start])].append(keys[start:stop])

        def taken(level: int) -> tuple[Array, Array]:
            keys = np.concatenate(waiting.pop(level, [np.zeros(0, np.intp)]))
            return np.divmod(_sorted_once(keys), self._count)

        wait(np.flatnonzero(sets), sets[sets > 0].astype(np.intp))
        for level in (x for x in range(max(waiting, default=0), 0, -1) if x in waiting):
            places, found = taken(level)
            counts = starts[found + 1] - starts[found]
            ends = counts.cumsum()
            at = np.arange(ends[-1]) + (starts[found] - ends + counts).repeat(counts)
            wait(places.repeat(counts), parts[at])
        places, found = taken(0)
        return places, found - 1
