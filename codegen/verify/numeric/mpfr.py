"""Lets a long series be summed in MPFR's arithmetic, which is ten times as quick as mpmath's."""

import importlib
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

from mpmath import mp

from .scalars import is_complex

gmpy2: Any = importlib.import_module("gmpy2")  # its stubs lack most functions

_GUARD_BITS = 32
_LARGEST_EXPONENT = 100_000


def fits(*values: Any) -> bool:
    """Whether their powers stay in MPFR's range."""
    return all(abs(mp.mag(x or 1)) < _LARGEST_EXPONENT for x in values)


@contextmanager
def in_mpfr(*values: Any, spare_bits: int = 0) -> Iterator[list[Any]]:
    with gmpy2.context(precision=mp.prec + _GUARD_BITS + spare_bits):
        yield [*map(_to_mpfr, values)]


def _to_mpfr(x: Any) -> Any:
    if is_complex(x):
        return gmpy2.mpc(_to_mpfr(x.real), _to_mpfr(x.imag))
    sign, mantissa, exponent, _ = x._mpf_
    return (-mantissa if sign else mantissa) * gmpy2.exp2(exponent)


def from_mpfr(x: Any) -> Any:
    if isinstance(x, gmpy2.mpc):
        return mp.mpc(from_mpfr(x.real), from_mpfr(x.imag))
    mantissa, exponent = x.as_mantissa_exp()
    return mp.mpf((mantissa, int(exponent)))
