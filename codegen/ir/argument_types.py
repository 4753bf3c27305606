"""The types of a compiled function's arguments, from their kinds or from shape patterns."""

from typing import Any

import numpy as np

from . import shapes, types
from .kinds import kind_of
from .types import Is, Type

TABLE = ("table",)  # as the keys of a pandas object


def is_plain_pattern(pattern: str) -> bool:
    return all(word.isalnum() or word.isidentifier() for word in pattern.split())


def shape_of(pattern: str | None) -> shapes.Shape | None:
    is_fixed = pattern is not None and is_plain_pattern(pattern)
    return shapes.of_pattern(pattern.split(), "") if is_fixed and pattern is not None else None


def _sizes(name: str, rank: int) -> shapes.Shape:
    # An item of a list has no name, and each has sizes of its own.
    return shapes.Shape(tuple(shapes.size_of(f"{name}.{i}") if name else None for i in range(rank)))


def type_of(value: Any, name: str) -> Type:
    return _of_kind(kind_of(value), name)


def _of_kind(kind: Any, name: str) -> Type:
    if isinstance(kind, type):
        is_scalar = issubclass(kind, np.number | np.bool_)
        return (
            types.numeric(types.dtype_of(np.dtype(kind)), shapes.NO_AXES)
            if is_scalar
            else types.of_python(kind)
        )
    first, items, *more = kind
    if isinstance(first, np.dtype):
        if first.kind not in "biufc":
            return types.ANYTHING
        return Type(Is.ARRAY, types.dtype_of(first), _sizes(name, items))
    if items is None:
        rank, dtype = more
        if hasattr(first, "tocsr"):
            return Type(Is.FOREIGN, types.dtype_of(dtype), _sizes(name, rank), keys=types.SPARSE)
        if issubclass(first, np.random.Generator | np.random.RandomState | np.dtype | type):
            return types.OTHER
        return (
            Type(Is.FOREIGN, shape=shapes.of_rank(rank), keys=TABLE)
            if hasattr(first, "iloc")
            else types.ANYTHING
        )
    own = Is.DICT if issubclass(first, dict) else Is.LIST if issubclass(first, list) else Is.TUPLE
    if isinstance(items, frozenset):
        return Type(own, item=types.common(_of_kind(x, "") for x in items) if items else None)
    inner = (_of_kind(x, name and f"{name}[{i}]") for i, x in enumerate(items))
    return Type(own, items=tuple(inner), keys=more[0])


def has_complex(known: Type) -> bool:
    inner = known.items or [known.item]
    return known.dtype.field == types.COMPLEX or any(x and has_complex(x) for x in inner)
