"""Runs the formulas of primitives on floats, and their tables on any numbers."""

import math
from functools import lru_cache
from typing import Any

import numpy as np

from ...support.arrays import Array
from ..formulas import FormulaRunner, formulas
from .arrays import as_array, cast, field_of
from .floats import FloatMachine
from .moves import whole
from .scalars import float_epsilon


class _PlainMachine(FloatMachine):
    """It takes a primitive's formula in place of its fast code."""

    def apply(self, name: str, args: list[Any]) -> Any:
        if name in formulas() and formulas()[name].graph:
            return IN_FLOATS.value(name, args)
        return float_epsilon.get() if name == "float_epsilon" else super().apply(name, args)


@lru_cache(maxsize=64)
def _table(name: str, *args: Any) -> Array:
    with np.errstate(all="ignore"):
        return np.reshape(IN_FLOATS.value(name, list(args)), args[0])


def table(name: str, args: list[Any]) -> Array:
    return _table(name, *map(whole, args))


def by_table(table: Array, x: Array, count: int, transposed: bool) -> Array:
    """An entry that has weight 0 is not read, even if it is NaN."""
    cut = count if transposed else table.ndim - count
    first, second = table.shape[:cut], table.shape[cut:]
    matrix = table.reshape(math.prod(first), math.prod(second))
    matrix, made = (matrix.T, second) if transposed else (matrix, first)
    batch, (new, old) = x.shape[: x.ndim - count], np.nonzero(matrix)
    terms, weights = x.reshape(math.prod(batch), matrix.shape[1]).T[old], matrix[new, old, None]
    if np.any(weights != 1):
        terms = terms * (as_array(weights) if x.dtype.hasobject else weights)
    sums = np.zeros((len(matrix), math.prod(batch)), terms.dtype)
    np.add.at(sums, new, terms)
    return sums.T.reshape(batch + made)


def by_table_in_digits(table: Array, x: Any, count: int, transposed: bool) -> Array:
    return cast(by_table(table, as_array(x), count, transposed), field_of(x))


IN_FLOATS = FormulaRunner(_PlainMachine(), table, by_table, lambda x: np.asarray(x, int)[()])
