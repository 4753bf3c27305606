"""The limits on a rule file, far above real use, so that no file can stall the reader."""

import decimal
from collections.abc import Callable
from decimal import Decimal
from typing import Any

from ..ir.builder import Builder
from ..ir.graph import Apply, Atom, Const, Var

LARGEST_FILE = 4 << 20
MOST_VALUES = 100_000
DEEPEST_YAML = 50
LONGEST_FORMULA = 100_000
DEEPEST_FORMULA = 400
MOST_OPERATIONS = 20_000
LONGEST_NUMBER = 1000
LARGEST_POWER_OF_TEN = 1000
LARGEST_COUNT = 100_000

_ESTIMATES = decimal.Context(
    Emax=LARGEST_POWER_OF_TEN,
    Emin=-LARGEST_POWER_OF_TEN,
    traps=[decimal.Overflow, decimal.Subnormal],
)
_ARITHMETIC: dict[str, Callable[..., Decimal]] = {
    "add": _ESTIMATES.add,
    "subtract": _ESTIMATES.subtract,
    "multiply": _ESTIMATES.multiply,
    "divide": _ESTIMATES.divide,
    "floor_divide": _ESTIMATES.divide,
    "negative": _ESTIMATES.minus,
    "abs": _ESTIMATES.abs,
    "sqrt": _ESTIMATES.sqrt,
    "square": lambda x: _ESTIMATES.multiply(x, x),
    "exp2": lambda x: _ESTIMATES.power(2, x),
    **dict.fromkeys(("power", "float_power"), _ESTIMATES.power),
    **dict.fromkeys(("exp", "expm1"), _ESTIMATES.exp),
}
_ITEMS_PER_OPERATION = 100


class OverLimit(Exception):
    """Its message says which limit, and what to do."""


class Meter:
    """Watches one formula as it is read. Constants are estimated, never computed."""

    def __init__(self) -> None:
        self._operations = 0.0
        self._estimates: dict[Atom, Decimal] = {}

    def count(self, operations: float = 1) -> None:
        self._operations += operations
        if self._operations > MOST_OPERATIONS:
            raise OverLimit(
                f"with each path through its branches, this formula is over the limit of "
                f"{MOST_OPERATIONS:,} operations; split it into rules"
            )

    def check(self, builder: Builder, atom: Atom) -> None:
        """Look at a value that was just made."""
        try:
            if isinstance(atom, Const):
                self._estimate(atom)
                self._count_items(atom.value)
            elif isinstance(atom, Var) and isinstance(node := builder.producers.get(atom), Apply):
                self._check_operation(builder, node, atom)
        except (decimal.Overflow, decimal.Subnormal):
            raise OverLimit(
                f"this constant is too large or too small: the limits are "
                f"1e-{LARGEST_POWER_OF_TEN} and 1e{LARGEST_POWER_OF_TEN}"
            ) from None

    def _estimate(self, atom: Atom) -> Decimal | None:
        if not isinstance(atom, Const):
            return self._estimates.get(atom)
        value = abs(atom.value) if isinstance(atom.value, complex) else atom.value
        if isinstance(value, int) and value.bit_length() > 4 * LARGEST_POWER_OF_TEN:
            raise decimal.Overflow
        return _ESTIMATES.create_decimal(value) if isinstance(value, int | float) else None

    def _count_items(self, value: Any) -> None:
        waiting, count = [value], 0
        while waiting and count <= LARGEST_COUNT:
            item = waiting.pop()
            if isinstance(item, tuple | range):
                count += len(item[: LARGEST_COUNT + 1])
                waiting += item if isinstance(item, tuple) else ()
        _refuse_above_count(count, "the length of this")
        self.count(count / _ITEMS_PER_OPERATION)

    def _check_operation(self, builder: Builder, node: Apply, result: Var) -> None:
        name, args = node.op.known_as, node.args
        self.count(len(args) / _ITEMS_PER_OPERATION)
        _refuse_above_count(len(args), "the length of this")
        if name == "range":
            args = builder.items(args[0]) or ()
        estimates = [self._estimate(arg) for arg in args]
        known = [x for x in estimates if x is not None]
        if name in _ARITHMETIC and len(known) == len(args):
            self._estimates[result] = _ARITHMETIC[name](*known)
        repeats = name == "multiply" and any(
            builder.items(x) or isinstance(getattr(x, "value", None), str) for x in args
        )
        if name in ("range", "eye") or repeats:
            for size in known:
                _refuse_above_count(size, "the length of this")
        elif name in ("power", "float_power") and estimates[1] is not None:
            _refuse_above_count(estimates[1], "this exponent")


def _refuse_above_count(count: int | Decimal, what: str) -> None:
    if Decimal(count).is_finite() and Decimal(count).copy_abs() > LARGEST_COUNT:
        raise OverLimit(f"{what} is too large: the limit is {LARGEST_COUNT:,}")
