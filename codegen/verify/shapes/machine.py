"""The meaning of primitives on grids."""

from collections.abc import Callable
from functools import partial, reduce
from typing import Any

import numpy as np

from ...ir.graph import UNASSIGNED
from ...ir.interpret import Arm, Machine
from ...ir.primitives import PRIMITIVES, Kind
from ...support.arrays import reduced_shape, reduced_size
from .. import terms
from ..formulas import FormulaRunner, has_formula
from ..numeric.arrays import each
from ..numeric.machine import NumericMachine
from ..outcomes import OutOfReach
from ..symbolic.elementwise import cast, elementwise, is_modelled
from ..symbolic.machine import SymbolicMachine
from ..symbolic.tables import not_followed
from ..symbolic.tensors import Field
from ..terms import Term
from ..tuples import over_tuples
from .grids import Grid, as_grid, by_entry, is_whole, plain
from .linear import LINEAR, linear

_KEEPING_WHOLE = (
    *("less", "less_equal", "greater", "greater_equal", "equal", "not_equal", "maximum", "minimum"),
    *("clip", "floor_divide", "remainder", "abs", "where"),
    *("logical_and", "logical_or", "logical_not"),
)
_OF_SHAPES = ("shape", "ndim", "size", "len", "einsum_shape")
_CONSTANTS = ("arange", "eye", "on_diagonal", "pad_sources", "repeat_sources", "lasting")


def entrywise(name: str, *args: Any) -> Any:
    if name in _KEEPING_WHOLE and all(map(is_whole, args)):  # it may be needed as an index
        with np.errstate(all="raise"):
            return _from_numpy(PRIMITIVES[name].implementation()(*plain(args)))
    return by_entry(partial(elementwise, name), *args)


def in_field(value: Any, field: Field) -> Grid:
    return by_entry(lambda x: cast(x, field), value)


def _from_numpy(value: Any) -> Any:
    if isinstance(value, tuple):
        return tuple(map(_from_numpy, value))
    if not isinstance(value, np.ndarray | np.generic):
        return value
    return as_grid(value) if value.ndim else plain(as_grid(value))


def _blank(value: Any) -> Any:
    if isinstance(value, tuple):
        return tuple(map(_blank, value))
    return np.zeros(value.shape) if isinstance(value, Grid) else value


def _layers(x: Grid, axis: Any) -> list[Grid]:
    """The arrays that a reduction combines, with the reduced axes kept."""
    kept = reduced_shape(x.shape, axis, True)
    if not x.entries.size:
        raise OutOfReach("an empty array is reduced")
    order = sorted(range(len(kept)), key=lambda i: kept[i] > 1)
    return [Grid(np.asarray(y), x.field) for y in x.entries.transpose(order).reshape(-1, *kept)]


def _reduced(name: str, x: Grid, axis: Any, keepdims: bool, initial: Any) -> Any:
    more = [] if initial is None else [initial]
    result = reduce(partial(entrywise, name), [*_layers(x, axis), *more])
    return linear("reshape", [result, reduced_shape(x.shape, axis, keepdims)])


def _prod(x: Grid, axis: Any, dtype: Field | None, keepdims: bool) -> Any:
    return _reduced(
        "multiply", in_field(x, dtype or max(x.field, Field.REAL)), axis, keepdims, None
    )


def _mean(x: Grid, axis: Any, dtype: Field | None, keepdims: bool) -> Any:
    if not (count := reduced_size(x.shape, axis)):
        raise ValueError("the mean of nothing")
    return entrywise("divide", linear("sum", [x, axis, dtype, keepdims]), count)


def _product_of_others(x: Grid, axis: Any) -> Any:
    numbers = as_grid(np.arange(x.entries.size).reshape(x.shape))
    result: Any = entrywise("ones_like", x)
    for layer, own in zip(_layers(x, axis), _layers(numbers, axis), strict=True):
        others = np.where(plain(own) == plain(numbers), as_grid(1).entries, layer.entries)
        result = entrywise("multiply", result, Grid(others, x.field))
    return result


def _cotangents(g: Any, value: Any) -> Any:
    if isinstance(value, tuple):
        return tuple(_cotangents(*pair) for pair in zip(g, value, strict=True))
    return _cotangent(as_grid(g), as_grid(value).shape, as_grid(value).field)


def _cotangent(g: Grid, shape: Any, dtype: Field) -> Grid:
    if g.shape != plain(shape):
        raise ValueError("the shape expected of the cotangent is not the output's")
    return in_field(g, max(dtype, Field.REAL))


def _add(total: Any, more: Any) -> Any:
    if isinstance(total, tuple):
        raise OutOfReach("the provers add no tuple to an array")
    return entrywise("add", total, more)


# These take an array first.
_ON_ARRAYS: dict[str, Callable[..., Any]] = {
    "mean": _mean,
    "prod": _prod,
    "max": partial(_reduced, "maximum"),
    "min": partial(_reduced, "minimum"),
    "product_of_others": _product_of_others,
    "as_dtype": in_field,
    "cotangent": _cotangent,
    "dtype": lambda x: x.field,
    "iscomplexobj": lambda x: x.field is Field.COMPLEX,
    "not": partial(entrywise, "logical_not"),
}
_OTHERS: dict[str, Callable[..., Any]] = {
    "cotangents": _cotangents,
    **over_tuples(
        partial(entrywise, "zeros_like"),
        _add,
        lambda *args: linear("add_at", [*args]),
    ),
}


def _any_shift(x: Grid, axis: Any, keepdims: bool, initial: Any) -> Grid:
    """Unknowns in place of the largest entries, defined where all the entries are."""
    if initial is None and not x.entries.size:
        raise ValueError("the largest of nothing")
    totals = linear("sum", [x, axis, None, keepdims])
    totals = totals if initial is None else entrywise("add", totals, initial)

    def shift(total: Term) -> Term:
        return (
            terms.entry(f"<shift {terms.spelt(total)}>", (), x.field is Field.COMPLEX) + total * 0
        )

    return Grid(each(shift, totals.entries), totals.field)


class GridMachine(Machine):
    """If `max_only_shifts`, a proof must hold whatever `max` gives, which spares its branches."""

    def __init__(self, max_only_shifts: bool) -> None:
        self._max_only_shifts = max_only_shifts

    def apply(self, name: str, args: list[Any]) -> Any:
        kind = PRIMITIVES[name].kind
        if name == "greatest_entry":
            return self.apply("max", [args[0], None, False, None])
        if name == "max" and self._max_only_shifts:
            return _any_shift(as_grid(args[0]), *args[1:])
        if name in _OTHERS:
            return _OTHERS[name](*args)
        if name in _ON_ARRAYS:
            return _ON_ARRAYS[name](as_grid(args[0]), *args[1:])
        if name == "getitem" and isinstance(args[0], tuple):
            return args[0][plain(args[1])]
        if name in LINEAR:
            return linear(name, args)
        if has_formula(name) and not is_modelled(name):
            return FormulaRunner(self, not_followed, not_followed, not_followed).value(name, args)
        if PRIMITIVES[name].by_entry:
            return entrywise(name, *args)
        if name in ("largest_float", "float_epsilon"):
            return Grid(np.array(SymbolicMachine().apply(name, args).entry(()), object), Field.REAL)
        if name in _OF_SHAPES:
            return NumericMachine().apply(name, [*map(_blank, args)])
        if name in _CONSTANTS or (kind is Kind.STATIC and Field not in map(type, args)):
            return _from_numpy(NumericMachine().apply(name, [*map(plain, args)]))
        raise OutOfReach(f"'{name}' is not written out entry by entry")

    def branch(self, condition: Any, then: Arm, orelse: Arm) -> list[Any]:
        if not isinstance(condition, Grid) or is_whole(condition):
            return then() if plain(condition) else orelse()
        test = linear("reshape", [condition, ()])
        try:
            return [_merged(test, *pair) for pair in zip(then(), orelse(), strict=True)]
        except (ValueError, TypeError, LookupError) as error:
            raise OutOfReach(f"under a branch on a number: {error}") from None


def _merged(test: Grid, first: Any, second: Any) -> Any:
    if first is UNASSIGNED.value or second is UNASSIGNED.value or first is second:
        return second if first is UNASSIGNED.value else first
    arms = as_grid(first), as_grid(second)
    if len({(x.shape, x.field is Field.COMPLEX) for x in arms}) > 1:
        raise ValueError("the two arms differ in shape or dtype")
    return entrywise("where", test, *arms)
