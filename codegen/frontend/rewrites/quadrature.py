"""Integrals of samples."""

from typing import Any

import numpy as np

from ...support.arrays import Array
from .table import imitates


def _lanes(y: Any, x: Any, dx: Any, axis: int) -> Any:
    """The samples along the last axis, and the steps between them."""
    lanes = np.moveaxis(y, axis, -1)
    if x is None:
        return lanes, dx * np.ones(lanes.shape[-1] - 1)
    places = np.asarray(x)
    return lanes, np.diff(places if places.ndim == 1 else np.moveaxis(places, axis, -1))


def _strips(y: Any, h: Any) -> Any:
    return h * (y[..., 1:] + y[..., :-1]) / 2


@imitates("trapezoid scipy.integrate.trapezoid")
def _trapezoid(y: Array, x: Any = None, dx: Any = 1.0, axis: int = -1) -> Any:
    return np.sum(_strips(*_lanes(y, x, dx, axis)), -1)


def _running(areas: Any, axis: int, initial: Any) -> Any:
    totals = np.cumsum(areas, -1)
    if initial is not None:
        totals = np.concatenate([np.zeros((*totals.shape[:-1], 1)), totals], -1)
    return np.moveaxis(totals, -1, axis) + (0 if initial is None else initial)


@imitates("scipy.integrate.cumulative_trapezoid")
def _cumulative_trapezoid(
    y: Array, x: Any = None, dx: Any = 1.0, axis: int = -1, initial: Any = None
) -> Any:
    return _running(_strips(*_lanes(y, x, dx, axis)), axis, initial)


def _parabolic_strips(y: Any, h: Any) -> Any:
    """Each two strips are under one parabola. An odd last one is under that of the last points."""
    count = y.shape[-1] - 1
    if count < 2:
        return _strips(y, h)
    bends = np.diff(np.diff(y) / h) / (h[..., 1:] + h[..., :-1])
    return _strips(y, h) - h**3 / 6 * bends[..., np.minimum(np.arange(count) // 2 * 2, count - 2)]


@imitates("scipy.integrate.simpson")
def _simpson(y: Array, x: Any = None, dx: Any = 1.0, axis: int = -1) -> Any:
    return np.sum(_parabolic_strips(*_lanes(y, x, dx, axis)), -1)


@imitates("scipy.integrate.cumulative_simpson")
def _cumulative_simpson(
    y: Array, x: Any = None, dx: Any = 1.0, axis: int = -1, initial: Any = None
) -> Any:
    return _running(_parabolic_strips(*_lanes(y, x, dx, axis)), axis, initial)


@imitates("scipy.integrate.romb")
def _romberg(y: Array, dx: Any = 1.0, axis: int = -1) -> Any:
    lanes = np.moveaxis(y, axis, -1)
    count = lanes.shape[-1] - 1
    strides = 2 ** np.arange(int(np.log2(count)) + 1)
    sums = np.stack([np.sum(_strips(lanes[..., ::k], k * dx), -1) for k in strides])
    for k in strides[1:]:
        sums = sums[:-1] + (sums[:-1] - sums[1:]) / (k * k - 1)
    return sums
