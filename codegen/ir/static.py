"""Primitives on plain Python values: flags, axes, tuples and equations."""

import math
import operator
from collections.abc import Callable, Sequence
from fractions import Fraction
from typing import Any

from .primitives import PRIMITIVES


class NotStatic(Exception):
    """The result depends on an array, or on rounding."""


_LONGEST_RANGE = 10_000

_STRUCTURAL: dict[str, Callable[..., Any]] = {
    "pack": lambda *items: items,
    "chain": lambda *parts: tuple(item for part in parts for item in part),
    "pack_list": lambda *items: items,
    "record": lambda *items: items,
    "append": lambda items, item: (*items, item),
    "is_none": lambda x: x is None,
    "named_outputs": lambda value, names: value,
}
_ON_TUPLES: dict[str, Callable[..., Any]] = {
    "getitem": operator.getitem,
    "len": len,
    "tuple": tuple,
    "reversed": lambda items: tuple(reversed(items)),
}
_ON_PLAIN_VALUES: dict[str, Callable[..., Any]] = {
    "not": operator.not_,
    "contains": operator.contains,
    "equal": operator.eq,
    "not_equal": operator.ne,
    "less": operator.lt,
    "less_equal": operator.le,
    "greater": operator.gt,
    "greater_equal": operator.ge,
    "negative": operator.neg,
    "range": lambda bounds: range(*bounds),
    "slice": lambda bounds: slice(*bounds),
    "exchange": lambda *args: PRIMITIVES["exchange"].implementation()(*args),
    "inverse_permutation": lambda axes: PRIMITIVES["inverse_permutation"].implementation()(axes),
}
_ARITHMETIC: dict[str, Callable[[Any, Any], Any]] = {
    "add": operator.add,
    "subtract": operator.sub,
    "multiply": operator.mul,
    "floor_divide": operator.floordiv,
    "remainder": operator.mod,
}
_PLAIN = frozenset((bool, int, float, complex, str, slice, range, type(None), type(...)))


def is_plain(value: Any) -> bool:
    """Whether a value is made of Python's constants alone."""
    if isinstance(value, tuple):
        return all(map(is_plain, value))
    return type(value) in _PLAIN


def may_be_static(name: str, args: Sequence[Any]) -> bool:
    """A quick test, which rules out most operations on arrays."""
    return not args or type(args[0]) in _PLAIN or isinstance(args[0], tuple) or name in _STRUCTURAL


def evaluate_static(name: str, args: Sequence[Any]) -> Any:
    """The exact value of a primitive, or NotStatic. Python's own errors pass through."""
    if name in _STRUCTURAL:
        return _STRUCTURAL[name](*args)
    if name in _ON_TUPLES and isinstance(args[0], tuple | range) and is_plain(tuple(args[1:])):
        if len(args[0]) > _LONGEST_RANGE:
            raise NotStatic
        return _ON_TUPLES[name](*args)
    if name == "add" and all(isinstance(arg, tuple) for arg in args):
        return args[0] + args[1]
    if is_plain(tuple(args)):
        if name in _ON_PLAIN_VALUES:
            return _ON_PLAIN_VALUES[name](*args)
        if name in _ARITHMETIC:
            return _exactly(_ARITHMETIC[name], *args)
    raise NotStatic


def _exactly(operation: Callable[[Any, Any], Any], left: Any, right: Any) -> Any:
    """Arithmetic whose result, read as the decimal that it prints as, is still exact."""
    # Long numbers are left alone: they may be pi or e, which a proof reads as such.
    if not all(type(x) in (int, float) and len(repr(x)) < 12 for x in (left, right)):
        raise NotStatic
    if not (math.isfinite(left) and math.isfinite(right)):
        raise NotStatic
    result = operation(left, right)
    if Fraction(repr(result)) != operation(Fraction(repr(left)), Fraction(repr(right))):
        raise NotStatic
    return result
