"""Float32 and float64: what is asked of each, and the exact value of a float."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
from mpmath import mp
from mpmath.libmp import from_float

from ..support.arrays import Array
from ..verify.numeric.arrays import each


@dataclass(frozen=True)
class Precision:
    """True values between 1 / clear and clear are well clear of underflow and overflow."""

    dtype: np.dtype[Any]
    clear: float

    @cached_property
    def eps(self) -> float:
        return float(np.finfo(self.dtype).eps)

    @cached_property
    def half_the_digits(self) -> float:
        return float(self.eps**0.5)

    @cached_property
    def rounding(self) -> float:
        """An error so small needs no excuse."""
        return 64 * self.eps

    @cached_property
    def well_conditioned(self) -> float:
        """Rounding the inputs may cost a third of the digits, which leaves a margin to half."""
        return float(self.eps ** (-1 / 3))


FLOAT32, FLOAT64 = Precision(np.dtype("float32"), 1e30), Precision(np.dtype("float64"), 1e290)


def _exactly(x: Any) -> Any:
    return mp.make_mpf(from_float(x)) if type(x) is float else mp.mpmathify(x)


def binary(value: Any) -> Array:
    """The numbers that these floats are, and not the decimals that they print as."""
    return each(_exactly, np.asarray(value).astype(object))
