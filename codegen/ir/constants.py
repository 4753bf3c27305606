"""Exact arithmetic on plain Python values: flags, axes, tuples and equations."""

import importlib
import math
import operator
from collections.abc import Callable
from fractions import Fraction
from typing import Any

Evaluator = Callable[..., Any]

PLAIN = frozenset((bool, int, float, complex, str, slice, range, type(None), type(...)))
_LONGEST_RANGE = 10_000


class NotStatic(Exception):
    """The result depends on an array, or on rounding."""


def is_plain(value: Any) -> bool:
    """Whether a value is made of Python's constants alone."""
    if isinstance(value, tuple):
        return PLAIN.issuperset(map(type, value)) or all(map(is_plain, value))
    return type(value) in PLAIN


def on_plain_values(compute: Evaluator) -> Evaluator:
    def evaluate(*args: Any) -> Any:
        if not is_plain(args):
            raise NotStatic
        return compute(*args)

    return evaluate


def on_flags(compute: Evaluator) -> Evaluator:
    def evaluate(*args: Any) -> Any:
        if not all(type(arg) is bool for arg in args):
            raise NotStatic
        return compute(*args)

    return evaluate


def on_tuples(compute: Evaluator) -> Evaluator:
    def evaluate(items: Any, *args: Any) -> Any:
        if not (isinstance(items, tuple | range) and is_plain(args)) or len(items) > _LONGEST_RANGE:
            raise NotStatic
        return compute(items, *args)

    return evaluate


def by_running(name: str) -> Evaluator:
    """The primitive's own function."""

    def run(*args: Any) -> Any:
        declared = importlib.import_module(".primitives", __package__).PRIMITIVES
        return declared[name].implementation()(*args)

    return on_plain_values(run)


def exactly(operation: Evaluator) -> Evaluator:
    """Arithmetic whose result, read as the decimal that it prints as, is still exact."""

    def evaluate(left: Any, right: Any) -> Any:
        if type(left) not in (int, float) or type(right) not in (int, float):
            raise NotStatic
        # Long numbers are left alone: they may be pi or e, which a proof reads as such.
        if max(len(repr(left)), len(repr(right))) >= 12:
            raise NotStatic
        if not (math.isfinite(left) and math.isfinite(right)):
            raise NotStatic
        result = operation(left, right)
        if type(result) is int:
            return result
        if Fraction(repr(result)) != operation(Fraction(repr(left)), Fraction(repr(right))):
            raise NotStatic
        return result

    return evaluate


_exact_sum = exactly(operator.add)


def sum_or_join(left: Any, right: Any) -> Any:
    joins = isinstance(left, tuple) and isinstance(right, tuple)
    return left + right if joins else _exact_sum(left, right)
