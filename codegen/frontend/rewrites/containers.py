"""Python's own functions on lists, dicts and iterators."""

import functools
import itertools
import operator
from typing import Any

import numpy as np

from ..context import Context
from ..own_values import with_own_value
from ..sorts import Sort
from ..values import Value
from .table import Function, Intrinsic, Operation, Verbatim, stands_for

# Those of Python's and `math`'s functions with a gradient that take a list.
ON_SEQUENCES = ("max", "min", "prod", "sorted")

_is_constant, _keys_in_order = Operation("is_constant"), Verbatim("sorted({}, reverse={})", "keys")
_chosen = Verbatim("chosen_of({})", "chosen")
_place_of = Verbatim("{0}(range(len({1})), key={1}.__getitem__)", "place")
_order_of = Verbatim("sorted(range(len({0})), key={0}.__getitem__, reverse={1})", "order")


def collected(iterable: Any) -> list[Any]:
    items = []
    for item in iterable:
        items.append(item)
    return items


def _sum(items: Any, start: Any = 0) -> Any:
    total = start
    for item in items:
        total = total + item
    return total


def _map(function: Function, *sources: Any) -> Any:
    if len(sources) == 1:
        return (function(item) for item in sources[0])
    return (function(*row) for row in zip(*sources, strict=False))


def _filter(function: Function | None, items: Any) -> Any:
    return (item for item in items if (item if function is None else function(item)))


def _reduce(function: Function, items: Any, *start: Any) -> Any:
    items = [*start, *items]
    total = items[0]
    for item in items[1:]:
        total = function(total, item)
    return total


def _partial(function: Function, /, *fixed: Any, **named: Any) -> Function:
    return lambda *args, **keywords: function(*fixed, *args, **{**named, **keywords})


def _pairwise(items: Any) -> Any:
    items = list(items)
    return ((items[i], items[i + 1]) for i in range(len(items) - 1))


def _product(*sources: Any, repeat: int = 1) -> Any:
    first, *others = [list(source) for source in sources] * repeat
    if not others:
        return ((item,) for item in first)
    if len(others) == 1:
        return ((a, b) for a in first for b in others[0])
    return ((a, *rest) for a in first for rest in _product(*others))


def _chain(*sources: Any) -> Any:
    return [item for source in sources for item in source]


# These are always read in the place of the function itself.
STANDARD: dict[Any, Function] = {
    sum: _sum,
    map: _map,
    filter: _filter,
    functools.reduce: _reduce,
    functools.partial: _partial,
    itertools.pairwise: _pairwise,
    itertools.product: _product,
    itertools.chain: _chain,
    operator.add: lambda a, b: a + b,
    operator.sub: lambda a, b: a - b,
    operator.mul: lambda a, b: a * b,
    operator.truediv: lambda a, b: a / b,
    operator.matmul: lambda a, b: a @ b,
    operator.neg: lambda a: -a,
}


def columns(rows: Any) -> Any:
    return [[row[i] for row in rows] for i in range(min([len(row) for row in rows], default=0))]


def sorted_items(table: Any, key: None = None, reverse: bool = False) -> Any:
    return [(name, table[name]) for name in _keys_in_order(table, reverse)]


def add_sequence(left: Any, right: Any) -> Any:
    if isinstance(left, list) and isinstance(right, list):
        return [*left, *right]
    if isinstance(left, tuple) and isinstance(right, tuple):
        return (*left, *right)
    return np.add(np.asarray(left), np.asarray(right))


def multiply_sequence(left: Any, right: Any) -> Any:
    if isinstance(left, np.ndarray) or isinstance(right, np.ndarray):
        return np.multiply(np.asarray(left), np.asarray(right))
    items, count = (left, right) if isinstance(left, list | tuple) else (right, left)
    repeated = [item for _ in range(count) for item in items]
    return tuple(repeated) if isinstance(items, tuple) else repeated


def list_pop(items: Any, index: int = -1) -> Any:
    place = index + len(items) if index < 0 else index
    return [*items[:place], *items[place + 1 :]], items[index]


def list_insert(items: Any, index: int, item: Any) -> Any:
    return [*items[:index], item, *items[index:]], None


def list_reverse(items: Any) -> Any:
    return [*items[::-1]], None


def get(table: Any, key: Any, default: Any = None) -> Any:
    return table[key] if key in table else default  # noqa: SIM401


def setdefault(table: Any, key: Any, default: Any = None) -> Any:
    if key not in table:
        table[key] = default
    return table[key]


def fill_in(table: Any, key: Any, factory: Function) -> None:
    if key not in table:
        table[key] = factory()


def update(table: Any, source: Any = (), /, **named: Any) -> None:
    if isinstance(source, dict):
        for key, value in source.items():
            table[key] = value
    else:
        for key, value in source:
            table[key] = value
    for key, value in named.items():
        table[key] = value


def merged_dicts(left: Any, right: Any) -> Any:
    return {**left, **right}


@stands_for("math.prod")
def _product_of(iterable: Any, start: Any = 1) -> Any:
    total = start
    for item in iterable:
        total = total * item
    return total


@stands_for("builtins.sorted")
def builtin_sorted(iterable: Any, *, key: Function | None = None, reverse: bool = False) -> Any:
    items = list(iterable)
    keys = items if key is None else [key(item) for item in items]
    return [items[place] for place in _order_of(keys, reverse)]


def pick(choose: Function, iterable: Any, *, key: Function | None = None, **default: Any) -> Any:
    """`max` or `min`, where the first of equal items wins."""
    items = list(iterable)
    if default and len(items) == 0:
        return default["default"]
    return items[_place_of(choose, items if key is None else [key(item) for item in items])]


@Intrinsic
def _as_chosen(context: Context, found: Value, choose: Value, items: Value) -> Value:
    """An integer that is written among the items stays one, which in their array it does not."""
    if Sort.INTEGER not in map(context.sort, context.items(items) or ()):
        return found
    own = context.hold(context.call(_chosen, choose, items))
    (atom,) = context.emit(with_own_value(), context.hold(found), own)
    return context.value(atom, Sort.NUMERIC)


def _extreme(choose: Any, values: Any, default: Any, rules: Any) -> Any:
    """Python makes the choice, so a NaN wins only if it comes first. The rules split ties."""
    of_many, keeping_nan, skipping_nan = rules
    if len(values) == 2:
        return (keeping_nan if _is_constant(values[1]) else skipping_nan)(*values)
    items = values[0] if len(values) == 1 else values
    if default and len(items) == 0:
        return default["default"]
    return _as_chosen(of_many(np.asarray(items), 0), choose, items)


def _choosing(name: str) -> tuple[Operation, ...]:
    many, two = f"chosen_of({name}, _0)", f"{name}(_0, _1)"
    return Operation(name, many), Operation(f"{name}imum", two), Operation(f"f{name}", two)


_LARGEST, _SMALLEST = _choosing("max"), _choosing("min")


@stands_for("builtins.max")
def _max(*values: Any, key: None = None, **default: Any) -> Any:
    return _extreme(max, values, default, _LARGEST)


@stands_for("builtins.min")
def _min(*values: Any, key: None = None, **default: Any) -> Any:
    return _extreme(min, values, default, _SMALLEST)
