"""Polygamma to the right of the imaginary axis. mpmath's own takes milliseconds."""

from functools import cache
from itertools import count
from math import factorial
from typing import Any

from mpmath import bernfrac, mp

from .mpfr import from_mpfr, gmpy2, in_mpfr


@cache
def _weight(n: int, k: int, _precision: int) -> Any:
    """That of x ** -(2 * k + n) in the asymptotic series."""
    numerator, denominator = bernfrac(2 * k)
    return gmpy2.mpfr(numerator * factorial(2 * k + n - 1)) / (denominator * factorial(2 * k))


def right_polygamma(n: int, x: Any) -> Any:
    """Up by the recurrence to where the series converges to every digit."""
    far = (precision := mp.prec) // 5 + 8 + n
    with in_mpfr(x) as (point,):
        near, one = point * 0, gmpy2.mpfr(1)
        for _ in range(far - int(x.real) if abs(x) < far else 0):
            near += one / (point ** (n + 1) if n > 1 else point * point if n else point)
            point += one
        power, step = 1 / point**n, 1 / point**2
        total = factorial(n) * (near + power / (2 * point))
        total += factorial(n - 1) * power if n else -gmpy2.log(point)
        negligible = (abs(total) + abs(power) * (not n)) * gmpy2.exp2(-mp.prec - 32)
        for k in count(1):
            power *= step
            total += (term := _weight(n, k, precision) * power)
            if abs(term) <= negligible:
                return (-1) ** (n + 1) * from_mpfr(total)
    raise AssertionError
