"""When two numbers of many digits count as equal."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from mpmath import mp

from ...support.arrays import Array
from .points import place, show_pair
from .scalars import is_finite

# A fault that shows in the first precision must show again in the second.
DIGITS = (120, 600)


@dataclass(frozen=True)
class Tolerance:
    """Relative, but values under the floor count as that large."""

    relative: float = 1e-25
    floor: float = 1e-5

    def allows(self, x: Any, y: Any) -> bool:
        if x == y:
            return is_finite(x)
        size = max(abs(x), abs(y)) + self.floor
        return bool(mp.isfinite(x) and abs(x - y) <= self.relative * size)


EXACT = Tolerance()
SETTLED = Tolerance(1e-9)  # two difference quotients of one slope


def first_difference(what: str, got: Array, expected: Array) -> tuple[str, str, str] | None:
    """The name of the first entry that differs from a finite one, and the two values."""
    for at, value in np.ndenumerate(expected) if got is not expected else ():
        if is_finite(value) and not EXACT.allows(got[at], value):
            return place(what, at), *show_pair(got[at], value)
    return None
