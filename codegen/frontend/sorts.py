"""What the reader knows of a run-time value, before the arguments have types."""

import enum
from collections.abc import Iterable


class Sort(enum.Enum):
    ARRAY = enum.auto()
    NUMERIC = enum.auto()  # an array or a number
    INTEGER = enum.auto()
    SCALAR = enum.auto()  # a number, a flag, a string or a slice
    RANGE = enum.auto()
    SHAPE = enum.auto()  # a tuple of integers
    TUPLE = enum.auto()
    LIST = enum.auto()
    DICT = enum.auto()
    UNKNOWN = enum.auto()


NUMBERS = frozenset({Sort.ARRAY, Sort.NUMERIC, Sort.INTEGER})
TUPLES = frozenset({Sort.SHAPE, Sort.TUPLE})
SEQUENCES = TUPLES | {Sort.LIST}
IMMUTABLE = frozenset({Sort.INTEGER, Sort.SCALAR, Sort.RANGE, Sort.SHAPE})


def common_sort(sorts: Iterable[Sort]) -> Sort:
    found = set(sorts)
    if len(found) == 1:
        return found.pop()
    if found <= {Sort.INTEGER, Sort.SCALAR}:
        return Sort.SCALAR
    if found <= NUMBERS | {Sort.SCALAR}:
        return Sort.NUMERIC
    return Sort.TUPLE if found <= TUPLES else Sort.UNKNOWN
