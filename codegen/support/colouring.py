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
    """Seeds for some entries, and where each of those lies in the products."""

    def __init__(self, rows: Array, columns: Array, shape: Sequence[int], dtype: Any) -> None:
        colours = _colours(rows, columns, shape[1])
        self.count = count = int(colours.max(initial=0)) + 1
        self._order: Literal["C", "F"] = "F" if count < FEW_DIRECTIONS else "C"
        self.seeds = np.zeros((shape[1], count), dtype, self._order)
        self.seeds[columns, colours[columns]] = 1  # a column that has none of these stays still
        self._places = np.ravel_multi_index(
            (rows, colours[columns]), (shape[0], count), order=self._order
        )

    def entries(self, found: Any, model: Any) -> Array:
        rows: Array = as_rows(found, model, self.count)
        return rows.ravel(self._order).take(self._places)


class _Plan:
    """For one pattern. Its rows and columns are in order."""

    def __init__(
        self, rows: Array, columns: Array, shape: tuple[int, int], by_rows: Array, dtype: Any
    ) -> None:
        self.shape, self.by_rows, self.by_columns = shape, by_rows, ~by_rows
        kind = np.int32 if max(len(rows), *shape) < 2**31 else np.int64
        self.indices = columns.astype(kind)
        self.indptr = np.append(0, np.bincount(rows, minlength=shape[0]).cumsum()).astype(kind)
        self.columns = self.rows = None
        if by_rows.any():
            self.rows = _Probe(columns[by_rows], rows[by_rows], shape[::-1], dtype)
        if self.by_columns.any() or not self.rows:
            self.columns = _Probe(rows[self.by_columns], columns[self.by_columns], shape, dtype)


def _planned(
    pattern: Product, products: Sequence[Product | None], args: Sequence[Any], run: Any
) -> _Plan:
    """The pattern is that of the first of the two products, by columns and by rows, that exists."""
    links, (forward, reverse) = Links(), products
    found, outputs, inputs = run(pattern, links, args)[:3]
    shape = entry_count(outputs), real_entry_count(inputs)
    sets = as_rows(
        each_array(lambda x: np.asarray(x)[..., None], found), outputs if forward else inputs, 1
    )
    rows, columns = links.members(sets[:, 0])
    del links, found, sets
    if not forward:
        columns, rows = rows, columns
        order = rows.argsort(kind="stable")
        rows, columns = rows[order], columns[order]
    if is_complex_valued(outputs):
        if not forward:
            raise TypeError(NEEDS_FORWARD_MODE)
        reverse = None
    by_rows = (
        _in_long_rows(rows, columns) if forward and reverse else np.full(len(rows), not forward)
    )
    plan = _Plan(rows, columns, shape, by_rows, derivative_dtype((), inputs))
    if not forward and not plan.rows:
        plan.rows, plan.columns = _Probe(columns, rows, shape[::-1], float), None
    return plan


def _cut(matrix: Any, inputs: Sequence[Any], axis: int) -> list[Any]:
    if len(inputs) == 1:
        return [matrix]
    parts = [slice(*pair) for pair in pairwise(np.cumsum([0, *map(entry_count, inputs)]))]
    return [matrix[:, part] if axis else matrix[part] for part in parts]


def coloured_matrix(
    columns: Product | None,
    rows: Product | None,
    pattern: Product,
    structure: Product,
    args: Sequence[Any],
    bare: bool,
    memory: list[tuple[Any, _Plan]],
    run: Callable[..., Any] = plainly,
) -> Any:
    """`structure` notes what the pattern depends on, and `memory` has the latest plans.

    A Hessian has one product for its columns and its rows.
    """
    from scipy.sparse import csr_array  # which takes long, and which a dense Jacobian does without

    notes: list[Any] = []
    run(structure, notes, args)
    plan = next((plan for seen, plan in memory if seen == notes), None)
    if not plan:
        plan = _planned(pattern, (columns, rows), args, run)
        memory[:] = [(notes, plan), *memory[:3]]
    parts = []
    if columns and plan.columns:
        last = run if plan.rows else plainly
        found, outputs, inputs, *aux = last(columns, plan.columns.seeds, args)
        parts.append((plan.by_columns, plan.columns.entries(found, outputs)))
    if rows and plan.rows:
        found, outputs, inputs, *aux = rows(plan.rows.seeds, *args)
        parts.append((plan.by_rows, plan.rows.entries(found, inputs)))
    entries: Any = parts[0][1] if len(parts) == 1 else np.empty(len(plan.indices))
    for places, values in parts if len(parts) > 1 else ():
        entries[places] = values
    entries = entries.astype(derivative_dtype(outputs, inputs), copy=False)
    matrix = csr_array((entries, plan.indices.copy(), plan.indptr.copy()), plan.shape)
    strips = _cut(matrix, inputs, 0) if columns is rows else [matrix]
    blocks = [_cut(x, inputs, 1)[0] if bare else tuple(_cut(x, inputs, 1)) for x in strips]
    return with_aux(tuple(blocks) if columns is rows and not bare else blocks[0], aux)
