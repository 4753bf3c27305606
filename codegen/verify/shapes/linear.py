"""Primitives that only move, add and multiply entries, read off their numeric meaning.

Each entry is given a power of a large base of its own. The digits of a result are then exactly the
weights of the entries, or of the products of entries, that it is a sum of.
"""

import math
from collections.abc import Iterator
from functools import reduce
from typing import Any

import numpy as np
from mpmath import mp

from .. import terms
from ..numeric.arrays import as_array, each
from ..numeric.machine import NumericMachine
from ..outcomes import OutOfReach
from ..symbolic.tensors import Field
from ..terms import Term
from .grids import Grid, as_grid, plain

_BITS = 24  # of a digit, which is far more than any weight needs in arrays so small
_MOST_DIGITS = 5000

_MOVES = (
    *("getitem", "reshape", "transpose", "matrix_transpose", "expand_dims", "broadcast_to", "flip"),
    *("squeeze", "moveaxis", "swapaxes", "diagonal", "take", "take_along_axis", "repeat", "roll"),
    *("tile", "split", "split_like", "unstack", "stack", "concatenate", "tril", "triu", "copy"),
    *("resized", "fftshift", "ifftshift", "unfold", "band_matrix", "with_columns"),
)
_SUMS = (
    *("sum", "broadcast_sum", "unbroadcast", "unbroadcast_copy", "cumsum", "reverse_cumsum"),
    *("trace", "scatter_add", "scatter_along_axis", "differences", "fold", "window_sum"),
)
_PRODUCTS = (
    *("matmul", "dot", "convolve", "signal_convolve", "convolution", "correlation"),
    *("cross_product", "unfold_matmul", "unfold_outer", "matmul_fold", "band_product"),
    "banded_matmul",
)
# For each factor, the arguments that hold its entries. The result is linear in each factor.
_FACTORS = {
    **{name: [[0]] for name in (*_MOVES, *_SUMS)},
    **{name: [[0, 2]] for name in ("pad", "replaced", "add_at")},
    **{name: [[0], [1]] for name in _PRODUCTS},
}
_ON_BOOLEANS = (*_MOVES, "sum", "broadcast_sum", "cumsum")
LINEAR = frozenset({*_FACTORS, "einsum", "einsum_onto"})


class _Code:
    def __init__(self) -> None:
        self._factors: list[list[Term]] = []
        self.fields: list[Field] = []

    @property
    def digits(self) -> int:
        return math.prod(max(len(x), 1) for x in self._factors)

    def factor(self, *values: Any) -> tuple[Any, ...]:
        """Numbers to stand for the entries of these arrays, or of these tuples of them."""
        stride, entries = self.digits, list[Term]()

        def number(entry: Term) -> Any:
            entries.append(entry)
            return mp.ldexp(1, _BITS * stride * (len(entries) - 1))

        def numbers(value: Any) -> Any:
            if isinstance(value, tuple):
                return tuple(map(numbers, value))
            self.fields.append((grid := as_grid(value)).field)
            return each(number, grid.entries)

        self._factors.append(entries)
        return tuple(map(numbers, values))

    def _products(self, number: int) -> Iterator[Term]:
        while number:
            place = ((number & -number).bit_length() - 1) // _BITS
            weight = ((number >> place * _BITS) + 2 ** (_BITS - 1)) % 2**_BITS - 2 ** (_BITS - 1)
            number -= weight << place * _BITS
            factors = [terms.constant(weight)] * (weight != 1)
            for entries in self._factors:
                place, own = divmod(place, len(entries))
                factors.append(entries[own])
            yield reduce(Term.__mul__, factors)

    def decoded(self, value: Any, field: Field) -> Any:
        if isinstance(value, tuple):
            return tuple(self.decoded(item, field) for item in value)

        def total(number: Any) -> Term:
            return reduce(Term.__add__, [*self._products(int(number))] or [terms.ZERO])

        return Grid(each(total, as_array(value)), field)


def linear(name: str, args: list[Any]) -> Any:
    code, given = _Code(), dict[int, Any]()
    if name in _FACTORS:
        for slots in _FACTORS[name]:
            given.update(zip(slots, code.factor(*(args[x] for x in slots)), strict=True))
    else:
        given[len(args) - 1] = tuple(code.factor(x)[0] for x in args[-1])
    if name == "split_like":
        given[1] = tuple(np.zeros(as_grid(x).shape) for x in args[1])
    field = max(code.fields)
    narrows = name in ("pad", "add_at") and field is Field.COMPLEX is not code.fields[0]
    dtype = next((x for x in args if isinstance(x, Field)), field)
    if narrows or dtype < field or (field is Field.BOOLEAN and name not in _ON_BOOLEANS):
        raise OutOfReach(f"'{name}' narrows a dtype")
    field, args = dtype, [None if isinstance(x, Field) else x for x in args]
    if code.digits > _MOST_DIGITS:
        raise OutOfReach("the arrays are too large")
    numbers = [given[slot] if slot in given else plain(x) for slot, x in enumerate(args)]
    with mp.workprec(_BITS * (code.digits + 4)):
        result = NumericMachine().apply(name, numbers)
        return code.decoded(result, field if name in _MOVES else max(field, Field.REAL))
