"""Polygamma of a positive number, in MPFR's arithmetic. mpmath's own takes it as complex."""

import importlib
from functools import cache
from itertools import count
from math import factorial
from typing import Any

from mpmath import bernfrac, mp

gmpy2: Any = importlib.import_module("gmpy2")  # its stubs lack most functions

_GUARD_BITS = 32


@cache
def _weight(n: int, k: int) -> Any:
    """That of x ** -(2 * k + n) in the asymptotic series."""
    numerator, denominator = bernfrac(2 * k)
    return gmpy2.mpq(numerator * factorial(2 * k + n - 1), denominator * factorial(2 * k))


def positive_polygamma(n: int, x: Any) -> Any:
    """For n from 1: up by the recurrence to where the series converges to every digit."""
    with gmpy2.context(precision=mp.prec + _GUARD_BITS):
        mantissa, exponent = x.man_exp
        point, near = mantissa * gmpy2.exp2(exponent), gmpy2.mpfr(0)
        while point < mp.prec / 3 + n:
            near += point ** -(n + 1)
            point += 1
        power, step = point**-n, point**-2
        total = factorial(n) * (near + power / (2 * point)) + factorial(n - 1) * power
        for k in count(1):
            power *= step
            previous, total = total, total + _weight(n, k) * power
            if total == previous:
                break
        mantissa, exponent = total.as_mantissa_exp()
    return (-1) ** (n + 1) * mp.mpf((mantissa, int(exponent)))
