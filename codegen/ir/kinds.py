"""What a running program's code is specialised to: kinds, ranks and dtypes, and never sizes."""

from collections.abc import Hashable
from typing import Any

from numpy import generic, ndarray

from ..support.records import attributes_of

_SIMPLE = frozenset({float, int, bool, complex, str, slice, range, type(None)})
_MOST_NAMED = 64


def kind_of(value: Any) -> Any:
    """A type, or a tuple that starts with a dtype or with the value's type."""
    kind = type(value)
    if kind is ndarray:
        return value.dtype, value.ndim
    if kind in _SIMPLE or isinstance(value, generic):
        return kind
    if hasattr(kind, "__dataclass_fields__"):
        return kind, None, None, kind_of(attributes_of(value))
    if not isinstance(value, list | tuple | dict):
        dtypes: Any = getattr(value, "dtypes", None)
        dtype = frozenset(dtypes) if hasattr(dtypes, "iloc") else getattr(value, "dtype", None)
        dtype = dtype if isinstance(dtype, Hashable) else None
        return kind, None, getattr(value, "ndim", None), dtype
    items = [*value.values()] if isinstance(value, dict) else value
    if (kinds := {*map(type, items)}) <= _SIMPLE and kind is list:
        return kind, frozenset(kinds)
    each, keys = tuple(map(kind_of, items)), getattr(value, "_fields", None)
    if isinstance(value, dict) and all(type(key) is str for key in value):
        keys = tuple(value)
    # The length of a list, or of a tuple whose items are alike, is a size.
    has_form = keys is not None or (isinstance(value, tuple) and len({*each}) > 1)
    return (kind, each, keys) if has_form and len(each) <= _MOST_NAMED else (kind, frozenset(each))
