"""Differences, convolutions and polynomials of mpmath's numbers, as the sums that define them."""

import math
from functools import partial
from typing import Any

import numpy as np

from ...support.arrays import Array, Shape
from . import scalars
from .lanes import along, zero_like


def differences(x: Array, n: int, axis: Any, length: int, lagging: bool) -> Array:
    count, zero = int(length), zero_like(x)
    if n < 0 or count < 1:
        raise ValueError("there is no difference of this order")
    weights = {k - n * lagging: (-1) ** (n - k) * math.comb(n, k) for k in range(n + 1)}

    def lane(values: list[Any]) -> list[Any]:
        rows = (
            [weight * values[i + k] for k, weight in weights.items() if 0 <= i + k < len(values)]
            for i in range(count)
        )
        return [zero + scalars.add(*row) for row in rows]

    return along(lane, axis, x)


def convolution(x: Array, y: Array, start: Shape, shape: Shape, _: str, sign: int = 1) -> Array:
    if not x.ndim == y.ndim == len(start) == len(shape):
        raise ValueError("the arrays differ in rank")
    result, zero = np.empty(shape, object), zero_like(x) + zero_like(y)
    terms: dict[Shape, list[Any]] = {at: [] for at in np.ndindex(shape)}
    for i, first in np.ndenumerate(x):
        for j, second in np.ndenumerate(y):
            at = tuple(a + sign * (b - c) for a, b, c in zip(i, j, start, strict=True))
            terms.get(at, []).append(first * second)
    for at, found in terms.items():
        result[at] = zero + scalars.add(*found)
    return result


def signal_convolve(
    x: Array, y: Array, mode: str, method: str = "", commutes: bool = False
) -> Array:
    pairs = list(zip(x.shape, y.shape, strict=True))
    covers = all(m >= n for m, n in pairs)
    if mode == "valid" and not (covers or all(m <= n for m, n in pairs)):
        raise ValueError("neither array is as large as the other on every axis")
    if not covers and (commutes or mode == "valid"):
        return signal_convolve(y, x, mode)
    full = convolution(x, y, (0,) * x.ndim, tuple(m + n - 1 for m, n in pairs), method)
    windows = {
        "full": [slice(None) for _ in pairs],
        "same": [slice((n - 1) // 2, (n - 1) // 2 + m) for m, n in pairs],
        "valid": [slice(n - 1, m) for m, n in pairs],
    }
    return full[tuple(windows[mode])]


def _powers(x: Any, count: int, lowered: int) -> list[Any]:
    if lowered < 0:
        raise ValueError("exponents can only be lowered")
    return [x**k if k >= 0 else 0 for k in range(count - 1 - lowered, -1 - lowered, -1)]


def polynomial(p: Array, x: Array, lowered: int) -> Array:
    result, zero = np.empty(np.shape(x), object), zero_like(p) + zero_like(np.asarray(x))
    for at, point in np.ndenumerate(x):
        result[at] = zero + scalars.add(*(p * _powers(point, len(p), lowered)))
    return result


def power_sums(weights: Array, x: Array, count: int, lowered: int) -> Array:
    if weights.shape != np.shape(x):
        raise ValueError("there must be a weight for each point")
    zero = zero_like(weights) + zero_like(np.asarray(x))
    rows = [[weights[at] * y for y in _powers(z, count, lowered)] for at, z in np.ndenumerate(x)]
    return np.array([zero + scalars.add(*column) for column in zip(*rows, strict=True)], object)


convolve, correlation = partial(signal_convolve, commutes=True), partial(convolution, sign=-1)
