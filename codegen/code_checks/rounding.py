"""Machines that show where rounding matters: what has cancelled, and how large the terms are."""

from collections.abc import Callable
from functools import lru_cache
from itertools import cycle
from random import Random
from typing import Any

import numpy as np
from mpmath import mp

from ..ir.primitives import PRIMITIVES, Kind
from ..verify.numeric.arrays import as_array, each
from ..verify.numeric.machine import NumericMachine

_EXACT_AT_ZERO = ("where", "zeros_like", "maximum", "minimum", "clip")
_ROUNDING = {x.name for x in PRIMITIVES.values() if x.kind is Kind.ELEMENTWISE} - {*_EXACT_AT_ZERO}
JITTER, _FACTORS = 1e-25, 251
_MOVING = {*_EXACT_AT_ZERO, "ones_like", "negative", "abs", "sign", "copy", "cotangent", "as_dtype"}


def _is_exact(name: str, args: list[Any]) -> bool:
    """Whether a step surely rounds nothing, in the fewest digits that are used."""
    if name in ("unbroadcast", "unbroadcast_copy", "broadcast_to"):
        return bool(np.size(args[0]) == 1)
    if name not in ("add", "subtract", "multiply", "times", "divide"):
        return name in _MOVING or PRIMITIVES[name].kind in (Kind.PREDICATE, Kind.STATIC)
    arrays = [as_array(arg) for arg in args]
    if any(x.size != 1 or type(x.item()) is not mp.mpf for x in arrays):
        return False
    (_, left, low, bits), (_, right, other_low, other_bits) = (x.item()._mpf_ for x in arrays)
    if name == "divide":
        return bool(right == 1)
    near = not (left and right) or name in ("multiply", "times") or abs(low - other_low) < 40
    return bool(near and max(bits, other_bits) <= 53)


class WatchfulMachine(NumericMachine):
    """Notes whether a value has vanished that more digits might have kept."""

    has_cancelled = False
    _has_rounded = False

    def apply(self, name: str, args: list[Any]) -> Any:
        result = super().apply(name, args)
        self._has_rounded = self._has_rounded or not _is_exact(name, args)
        if name in _ROUNDING and self._has_rounded and not all(result.flat):
            self.has_cancelled |= all(any(as_array(x).flat) for x in args if x is not None)
        return result


@lru_cache(maxsize=64)
def _factors(size: float, seed: int, _precision: int) -> list[Any]:
    random = Random(seed)
    # No short binary fraction, which would leave a huge number even.
    scale = size * (mp.euler + 0.4)
    return [1 + scale * random.choice((-1, 1)) * random.uniform(0.5, 1) for _ in range(_FACTORS)]


def jitter(size: float, seed: int) -> Callable[[Any], Any]:
    """Moves each entry that it is given by about this part of itself."""
    factors = cycle(_factors(size, seed, mp.prec))

    def jittered(value: Any) -> Any:
        if isinstance(value, tuple):
            return tuple(map(jittered, value))
        is_numbers = isinstance(value, np.ndarray) and value.dtype.hasobject
        return each(lambda x: x * next(factors), value) if is_numbers else value

    return jittered


class JitteringMachine(NumericMachine):
    """Disturbs each term of every sum, so that a result moves as much as its largest term."""

    def __init__(self, seed: int) -> None:
        super().__init__()
        self._jittered = jitter(JITTER, seed)

    def apply(self, name: str, args: list[Any]) -> Any:
        combines = PRIMITIVES[name].kind in (Kind.REDUCTION, Kind.NEW)
        if name in ("add", "subtract", "minus_top", "einsum", "unbroadcast", "logaddexp") or (
            combines and name not in ("max", "min", "greatest_entry", "copy")
        ):
            args = [*map(self._jittered, args)]
        return super().apply(name, args)
