"""Keeps ranks known through a library's arithmetic on shapes.

Such a function gives tuples whose lengths follow from those of its arguments, though its source
does not show it. So it is tried on small sizes, and the code checks that the lengths are the same.
"""

from collections.abc import Sequence
from contextlib import suppress
from numbers import Integral
from typing import Any

from .classes import ABSENT
from .constants import constant_of
from .context import Context
from .signatures import Keywords
from .sorts import Sort
from .subscripts import unpack
from .values import Cell, Held, Tupled, Value

_SIZE = 2


def _with_sizes(context: Context, value: Value) -> Any:
    """The value with a size for each integer of run time. It may hold nothing else of run time."""
    if (items := context.items(value)) is not None:
        found = [_with_sizes(context, item) for item in items]
        return tuple(found) if isinstance(value, Tupled) else found
    if isinstance(value, Cell) and context.sort(value) is Sort.INTEGER:
        return _SIZE
    if (constant := constant_of(context, value)) is ABSENT:
        raise TypeError("it is no shape")
    return constant


def _is_shapes(model: Any) -> bool:
    return isinstance(model, Integral) or (
        type(model) in (list, tuple) and all(map(_is_shapes, model))
    )


def _opened(context: Context, value: Value, model: Any) -> Value:
    if isinstance(model, Integral):
        return context.call(int, value)
    pairs = zip(unpack(context, value, len(model)), model, strict=True)
    items = tuple(_opened(context, item, part) for item, part in pairs)
    return context.new_list(items) if isinstance(model, list) else Tupled(items)


def with_outline(
    context: Context, result: Value, function: Any, args: Sequence[Value], keywords: Keywords
) -> Value:
    """The result of a call, item by item if it is a shape or several."""
    content = context.state.get(result) if isinstance(result, Cell) else None
    is_open = isinstance(content, Held) and context.sort(result) in (
        Sort.TUPLE,
        Sort.LIST,
        Sort.UNKNOWN,
    )
    if not (is_open and context.facts.types and any(context.items(x) is not None for x in args)):
        return result
    model = None
    with suppress(Exception):
        given = [_with_sizes(context, x) for x in args]
        model = function(*given, **{name: _with_sizes(context, x) for name, x in keywords.items()})
    return (
        _opened(context, result, model)
        if isinstance(model, list | tuple) and _is_shapes(model)
        else result
    )
