# polynomials.py, written by `vjpgen gen`.
"""Polynomials with their coefficients from the highest power down, and their transpose.

`lowered` is taken off every exponent, and a term whose exponent is then negative is left out.
"""

from typing import Any

import numpy as np

from .arrays import Array


def polynomial(p: Any, x: Any, lowered: int) -> Array:
    """The value at each x, by Horner's scheme."""
    p, x = np.asarray(p), np.asarray(x)
    value = np.zeros(x.shape, np.result_type(p, x))
    for place, coefficient in enumerate(p[: max(len(p) - lowered, 0)]):
        if place:
            value *= x
        value += coefficient
    return value


def power_sums(weights: Array, x: Any, count: int, lowered: int) -> Array:
    """For each of `count` coefficients, the weighted sum of the powers of x that it multiplies."""
    terms = np.array(weights, np.result_type(weights, x))
    sums = np.zeros(count, terms.dtype)
    for place in reversed(range(count - lowered)):
        sums[place] = terms.sum()
        if place:
            terms *= x
    return sums
