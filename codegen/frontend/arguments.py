"""What a reading for one call may take for granted about each argument."""

import dataclasses
import enum
from collections.abc import Hashable, Mapping
from numbers import Number
from typing import Any

import numpy as np

from ..ir.kinds import kind_of
from ..support.records import attributes_of

_LARGEST_OPTION = 8  # an integer up to this is an axis, an order or the like, and no size
_LONGEST_TUPLE = 8
_OPTIONS = (str, bool, type(None), slice, np.dtype, enum.Enum)
_DATA = (Number, np.generic, range, np.random.Generator, np.random.RandomState)


class Taken(enum.Enum):
    DATA = enum.auto()  # at run time; only its kind, rank and dtype are known
    FIXED = enum.auto()  # as a constant: an option, a function or another object
    OPENED = enum.auto()  # part by part


@dataclasses.dataclass(frozen=True)
class Assumed:
    """Stands for an argument where there is no call.

    It has the type that is `known`, or `is_converted` to an array of that type. Of an object, only
    the class is known.
    """

    known: Any = None
    is_converted: bool = False
    kind: type | None = None


def is_record(value: Any) -> bool:
    return dataclasses.is_dataclass(value) and not isinstance(value, type)


def parts_of(value: Any) -> Mapping[Any, Any]:
    """Of a container, or of a dataclass."""
    if is_record(value):
        return attributes_of(value)
    return value if isinstance(value, dict) else dict(enumerate(value))


def has_objects(value: Any) -> bool:
    """Whether it is or holds something whose methods a reading without types would not find."""
    if isinstance(value, list | tuple | dict):
        return hasattr(value, "_fields") or any(map(has_objects, parts_of(value).values()))
    return not (isinstance(value, (*_DATA, *_OPTIONS, type)) or hasattr(type(value), "shape"))


def holds_sparse(value: Any) -> bool:
    if isinstance(value, list | tuple | dict):
        return any(map(holds_sparse, parts_of(value).values()))
    return hasattr(type(value), "tocsr")


def how_taken(value: Any, has_gradient: bool) -> Taken:
    if isinstance(value, _OPTIONS):
        return Taken.FIXED
    if type(value) is int:
        return Taken.FIXED if abs(value) <= _LARGEST_OPTION and not has_gradient else Taken.DATA
    if isinstance(value, _DATA) or hasattr(type(value), "shape"):
        return Taken.DATA
    if is_record(value) or hasattr(value, "_fields"):
        return Taken.OPENED
    if type(value) not in (list, tuple, dict):
        is_plain = isinstance(value, list | tuple | dict) and not has_objects(value)
        return Taken.DATA if is_plain else Taken.FIXED
    parts = parts_of(value).values()
    if isinstance(value, tuple) and len(value) <= _LONGEST_TUPLE:
        is_vector = has_gradient and all(isinstance(x, Number) for x in parts)
        return Taken.DATA if is_vector else Taken.OPENED
    is_table = isinstance(value, dict) and len(value) <= 64 and all(type(x) is str for x in value)
    is_data = not is_table and all(how_taken(x, True) is Taken.DATA for x in parts)
    return Taken.DATA if is_data else Taken.OPENED


def form_of(value: Any) -> Hashable:
    """Equal for two arguments that one reading serves."""
    if type(value) is np.ndarray:
        return value.dtype, value.ndim
    taken = how_taken(value, False)
    if taken is Taken.OPENED:
        return type(value), *((key, form_of(x)) for key, x in parts_of(value).items())
    if taken is Taken.DATA:
        found: Hashable = kind_of(value)
        return found
    if isinstance(value, (*_OPTIONS, int)):
        kind: type = type(value)
        return kind, repr(value)
    # A bound method is made anew each time that it is named.
    return object, id(getattr(value, "__self__", value)), id(getattr(value, "__func__", value))
