"""Complex matrices of long integers that share one exponent, far quicker than mpmath's own."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
from mpmath import mp
from mpmath.libmp import NoConvergence

from ...support.arrays import Array

_GUARD_BITS = 64
_FLOAT_BITS = 60


def _shifted(parts: Array, bits: int) -> Array:
    return parts << bits if bits >= 0 else parts >> -bits


def _length(parts: Array) -> int:
    return max(map(int.bit_length, parts.flat))


@dataclass(frozen=True)
class Long:
    """The real and imaginary `parts`, stacked, times two to the `exponent`."""

    parts: Array
    exponent: int

    @classmethod
    def of(cls, matrix: Array) -> Long:
        numbers = [x.real for x in matrix.flat] + [x.imag for x in matrix.flat]
        exponent = max((mp.mag(x) for x in numbers if x), default=0) - mp.prec - _GUARD_BITS
        parts = np.array([int(x.to_fixed(-exponent)) for x in numbers], object)
        return cls(parts.reshape(2, *matrix.shape), exponent)

    @classmethod
    def of_floats(cls, matrix: Array, exponent: int = 0) -> Long:
        if not np.isfinite(matrix).all():
            raise NoConvergence
        spare = _FLOAT_BITS - int(np.frexp(np.abs(matrix).max())[1])
        parts = np.ldexp(np.array([matrix.real, matrix.imag], float), spare)
        return cls(parts.astype(np.int64).astype(object), exponent - spare)

    def numbers(self) -> Array:
        """As mpmath's complex numbers, with 0 for what is only rounding."""
        least = 1 << max(_length(self.parts) - mp.prec, 0)
        real, imaginary = (
            [mp.mpf((x if abs(x) >= least else 0, self.exponent)) for x in part.flat]
            for part in self.parts
        )
        return np.array([*map(mp.mpc, real, imaginary)], object).reshape(self.parts.shape[1:])

    def floats(self) -> tuple[Array, int]:
        """A matrix of ordinary size, and the power of two that scales it."""
        excess = _length(self.parts) - _FLOAT_BITS
        real, imaginary = _shifted(self.parts, -excess).astype(float)
        return (real + 1j * imaginary) / 2**_FLOAT_BITS, self.exponent + excess + _FLOAT_BITS

    @property
    def magnitude(self) -> float:
        """About the binary logarithm of the largest entry."""
        length = _length(self.parts)
        return length + self.exponent if length else -np.inf

    def scaled(self, bits: int) -> Long:
        return Long(self.parts, self.exponent + bits)

    def __add__(self, other: Long) -> Long:
        top = max(self.magnitude, other.magnitude)
        if top == -np.inf:
            return self
        exponent = int(top) - mp.prec - _GUARD_BITS
        first, second = (_shifted(x.parts, x.exponent - exponent) for x in (self, other))
        return Long(first + second, exponent)

    def __sub__(self, other: Long) -> Long:
        return self + Long(-other.parts, other.exponent)

    def __matmul__(self, other: Long) -> Long:
        (a, b), (c, d) = self.parts, other.parts
        is_real = not (b.any() or d.any())
        real = a @ c if is_real else a @ c - b @ d
        parts = np.array([real, real * 0 if is_real else a @ d + b @ c])
        excess = max(_length(parts) - mp.prec - _GUARD_BITS, 0)
        return Long(parts >> excess, self.exponent + other.exponent + excess)

    def __truediv__(self, count: int) -> Long:
        spare = max(mp.prec + _GUARD_BITS - _length(self.parts), 0)
        return Long((self.parts << spare) // count, self.exponent - spare)


def refined(
    guesses: list[Array],
    residual: Callable[..., Long],
    corrections: Callable[[Array], list[Array]],
) -> list[Long]:
    """The matrices near these guesses at which a residual vanishes.

    `corrections` is linear, and need only be roughly right: the residual alone decides the result.
    """
    unknowns, previous = [Long.of_floats(x) for x in guesses], np.inf
    while True:
        left = residual(*unknowns)
        floats, exponent = left.floats()
        steps = [Long.of_floats(x, exponent) for x in corrections(floats)]
        size = max(x.magnitude for x in steps)
        if size <= max(x.magnitude for x in unknowns) - mp.prec - 8:
            return unknowns
        if left.magnitude > previous - 4:
            raise NoConvergence
        unknowns = [x + step for x, step in zip(unknowns, steps, strict=True)]
        previous = left.magnitude
