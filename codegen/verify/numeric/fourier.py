"""Fourier transforms of mpmath's numbers, as the sums that define them."""

from functools import lru_cache, partial
from typing import Any

import numpy as np
from mpmath import mp
from numpy.lib.array_utils import normalize_axis_tuple

from ...support.arrays import Array, Shape
from . import scalars
from .lanes import along


@lru_cache(maxsize=64)
def _roots_of_unity(n: int, precision: int) -> list[Any]:
    return [mp.expjpi(mp.mpf(2 * j) / n) for j in range(n)]


def _transform(values: list[Any], n: int, norm: str | None, sign: int) -> list[Any]:
    if n < 1:
        raise ValueError("a transform needs at least one point")
    divides = "backward" if sign > 0 else "forward"
    scale = mp.sqrt(n) if norm == "ortho" else n if (norm or "backward") == divides else 1
    roots = _roots_of_unity(n, mp.prec)
    rows = ([x * roots[sign * j * k % n] for j, x in enumerate(values[:n])] for k in range(n))
    return [mp.mpc(scalars.add(*row)) / scale for row in rows]


def fft(x: Array, n: int | None, axis: Any, norm: str | None, sign: int = -1) -> Array:
    return along(lambda lane: _transform(lane, n or len(lane), norm, sign), axis, x)


def rfft(x: Array, n: int | None, axis: Any, norm: str | None) -> Array:
    if any(map(scalars.is_complex, x.flat)):
        raise TypeError("rfft takes real numbers only")
    return along(lambda lane: lane[: len(lane) // 2 + 1], axis, fft(x, n, axis, norm))


def irfft(x: Array, n: int | None, axis: Any, norm: str | None) -> Array:
    def signal(half: list[Any]) -> list[Any]:
        count = n or 2 * len(half) - 2
        half = half + [mp.zero] * count
        full = [half[k] if 2 * k <= count else mp.conj(half[count - k]) for k in range(count)]
        return [value.real for value in _transform(full, count, norm, 1)]

    return along(signal, axis, x)


ifft = partial(fft, sign=1)


def _over_axes(others: Any, last: Any, x: Array, s: Any, axes: Shape, norm: str | None) -> Array:
    axes = normalize_axis_tuple(axes, x.ndim)
    lengths = [None] * len(axes) if s is None else s
    steps = list(zip([*[others] * (len(axes) - 1), last], lengths, axes, strict=True))
    for transform, n, axis in steps[::-1] if last is rfft else steps:
        x = transform(x, n, axis, norm)
    return x


def fftshift(x: Array, axes: Any, inverse: bool = False) -> Array:
    def turned(lane: list[Any]) -> list[Any]:
        first = (len(lane) + (not inverse)) // 2
        return lane[first:] + lane[:first]

    if not x.ndim:
        raise ValueError("a 0-d array cannot be shifted")
    for axis in range(x.ndim) if axes is None else np.ravel(axes):
        x = along(turned, axis, x)
    return x


fftn, ifftn = partial(_over_axes, fft, fft), partial(_over_axes, ifft, ifft)
rfftn, irfftn = partial(_over_axes, fft, rfft), partial(_over_axes, ifft, irfft)
ifftshift = partial(fftshift, inverse=True)
