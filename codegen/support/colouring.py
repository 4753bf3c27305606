"""Sparse Jacobians and Hessians. Columns that share no row have one colour, and one direction."""

from collections.abc import Callable, Sequence
from itertools import pairwise
from typing import Any, Literal

import numpy as np

from .arrays import Array
from .dependence import Links
from .directions import FEW_DIRECTIONS, each_array, entry_count
from .jacobians import (
    NEEDS_FORWARD_MODE,
    Product,
    as_rows,
    derivative_dtype,
    is_complex_valued,
    plainly,
    real_entry_count,
    with_aux,
)

_FEWEST_AT_ONCE = 6
_MOST_ENTRIES = 1 << 19


def _colours(rows: Array, columns: Array, size: int) -> Array:
    """For each of `size` columns, the first colour that none of its rows has yet."""
    counts = np.bincount(rows)
    width = int(counts.max(initial=1))
    in_turn = np.arange(size) % width  # which is the best there is, if it will do, as for a band
    keys = np.sort(rows * width + in_turn[columns])
    if (keys[1:] != keys[:-1]).all():
        return in_turn
    used, colours = [0] * len(counts), []
    by_column = rows[columns.argsort(kind="stable")]
    for start, stop in pairwise([0, *np.bincount(columns, minlength=size).cumsum().tolist()]):
        own, taken = by_column[start:stop].tolist(), 0
        for row in own:
            taken |= used[row]
        free = ~taken & (taken + 1)
        for row in own:
            used[row] |= free
        colours.append(free.bit_length() - 1)
    return np.array(colours, np.intp)


def _in_long_rows(rows: Array, columns: Array) -> Array:
    """The entries to find by rows. A long row needs a colour for each of its columns."""
    lengths = np.bincount(rows)[rows]
    longest = int(lengths.max(initial=0))

    def cost(limit: int) -> int:
        is_long = lengths > limit
        by_rows = np.bincount(columns[is_long]).max(initial=0)
        return int(lengths[~is_long].max(initial=0) + 2 * by_rows + FEW_DIRECTIONS * (by_rows > 0))

    limits = [longest, 0, *(2**power for power in range(longest.bit_length()))]
    found: Array = lengths > (min(limits, key=cost) if longest > FEW_DIRECTIONS else longest)
    return found


class _Probe:
    """Seeds for the entries at `places` in the matrix, and where each lies in the products."""

    def __init__(
        self, places: Array, rows: Array, columns: Array, colours: Array, shape: Any, dtype: Any
    ) -> None:
        self.places, self.count = places, int(colours.max(initial=0)) + 1
        self._order: Literal["C", "F"] = "F" if self.count < FEW_DIRECTIONS else "C"
        self.seeds = np.zeros((shape[1], self.count), dtype, self._order)
        self.seeds[columns, colours] = 1  # a column that has none of these stays still
        self._at = np.ravel_multi_index((rows, colours), (shape[0], self.count), order=self._order)

    def entries(self, found: Any, model: Any) -> Array:
        rows: Array = as_rows(found, model, self.count)
        return rows.ravel(self._order).take(self._at)


def _probes(chosen: Array, rows: Array, columns: Array, shape: Any, dtype: Any) -> list[_Probe]:
    """A large problem takes a few colours at a time, which needs less memory and no more time."""
    places, rows, columns = np.flatnonzero(chosen), rows[chosen], columns[chosen]
    colours = _colours(rows, columns, shape[1])[columns]
    count = int(colours.max(initial=0)) + 1
    turns = min(max(count // _FEWEST_AT_ONCE, 1), count * max(shape) // _MOST_ENTRIES + 1)
    width = -(-count // turns)
    groups = (colours // width == turn for turn in range(-(-count // width)))
    return [
        _Probe(places[x], rows[x], columns[x], colours[x] % width, shape, dtype) for x in groups
    ]


class _Plan:
    """For one pattern. Its rows and columns are in order."""

    def __init__(
        self, rows: Array, columns: Array, shape: tuple[int, int], by_rows: Any, dtype: Any
    ) -> None:
        """`by_rows` says which entries are found backwards. True means all, even of none."""
        self.shape, chosen = shape, np.broadcast_to(by_rows, len(rows))
        kind = np.int32 if max(len(rows), *shape) < 2**31 else np.int64
        self.indices = columns.astype(kind)
        self.indptr = np.append(0, np.bincount(rows, minlength=shape[0]).cumsum()).astype(kind)
        self.rows = _probes(chosen, columns, rows, shape[::-1], dtype) if np.any(by_rows) else []
        is_done = self.rows and chosen.all()
        self.columns = [] if is_done else _probes(~chosen, rows, columns, shape, dtype)


def _planned(
    pattern: Product, products: Sequence[Product | None], points: Sequence[Any], run: Any
) -> _Plan:
    """The pattern is that of the first of the two products, by columns and by rows, that exists."""
    (forward, reverse), members = products, []
    for args in points:
        found, outputs, inputs = run(pattern, links := Links(), args)[:3]
        found = each_array(lambda x: np.asarray(x)[..., None], found)
        members.append(links.members(as_rows(found, outputs if forward else inputs, 1)[:, 0]))
        del links, found
    shape = entry_count(outputs), real_entry_count(inputs)
    rows, columns = np.unique(np.hstack(members), axis=1) if members[1:] else members.pop()
    if not forward:
        columns, rows = rows, columns
        order = rows.argsort(kind="stable")
        rows, columns = rows[order], columns[order]
    if is_complex_valued(outputs):
        if not forward:
            raise TypeError(NEEDS_FORWARD_MODE)
        reverse = None
    by_rows = _in_long_rows(rows, columns) if forward and reverse else not forward
    return _Plan(rows, columns, shape, by_rows, derivative_dtype((), inputs))


def _cut(matrix: Any, inputs: Sequence[Any], axis: int) -> list[Any]:
    if len(inputs) == 1:
        return [matrix]
    parts = [slice(*pair) for pair in pairwise(np.cumsum([0, *map(entry_count, inputs)]))]
    return [matrix[:, part] if axis else matrix[part] for part in parts]


def coloured_matrix(
    columns: Any,
    rows: Any,
    pattern: Product,
    structure: Product,
    args: Sequence[Any],
    bare: bool,
    memory: list[tuple[Any, _Plan]],
    run: Callable[..., Any] = plainly,
    beside: Callable[[], Sequence[Any]] | None = None,
) -> Any:
    """`structure` notes what the pattern depends on, and `memory` has the latest plans.

    One of the products may be None. A Hessian has one product for its columns and its rows.
    At a kink the derivative may be that `beside` the point, where other branches run.
    """
    from scipy.sparse import csr_array  # which takes long, and which a dense Jacobian does without

    notes: list[Any] = []
    points = [args, beside()] if run(structure, notes, args) and beside else [args]
    if points[1:]:
        run(structure, notes, points[1])
    plan = next((plan for seen, plan in memory if seen == notes), None)
    if not plan:
        plan = _planned(pattern, (columns, rows), points, run)
        memory[:] = [(notes, plan), *memory[:3]]
    probes = [*plan.columns, *plan.rows]
    entries: Any = None
    for probe in probes:
        is_forward, call = probe in plan.columns, plainly if probe is probes[-1] else run
        found, outputs, inputs, *aux = call(columns if is_forward else rows, probe.seeds, args)
        values = probe.entries(found, outputs if is_forward else inputs)
        del found
        if len(probes) == 1:
            entries = values
            break
        if entries is None:
            entries = np.empty(len(plan.indices), derivative_dtype(outputs, inputs))
        entries[probe.places] = values
    entries = entries.astype(derivative_dtype(outputs, inputs), copy=False)
    stored: Any = entries, plan.indices.copy(), plan.indptr.copy()
    matrix = csr_array(stored, plan.shape)
    strips = _cut(matrix, inputs, 0) if columns is rows else [matrix]
    blocks = [_cut(x, inputs, 1)[0] if bare else tuple(_cut(x, inputs, 1)) for x in strips]
    return with_aux(tuple(blocks) if columns is rows and not bare else blocks[0], aux)
