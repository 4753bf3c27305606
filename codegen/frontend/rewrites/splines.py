"""The parts of `scipy.interpolate` that end in compiled code. Its other Python is read."""

from typing import Any

import numpy as np
import scipy

from ..callbacks import refuse
from .table import overrides, replaces

_CONDITIONS = {"natural": [(2, 0.0)], "clamped": [(1, 0.0)]}


def _with_axes(a: Any, like: Any) -> Any:
    return np.reshape(a, a.shape + (1,) * (like.ndim - a.ndim))


def _evaluated(spline: Any, inner: Any, x: Any, extrapolate: Any, first: Any, last: Any) -> Any:
    """`inner` takes a vector, and gives a row for each of its entries."""
    mode = spline.extrapolate if extrapolate is None else extrapolate
    points = np.asarray(x, np.float64)
    flat = np.ravel(points)
    values = inner(first + (flat - first) % (last - first) if mode == "periodic" else flat)
    if not mode:
        is_outside = (flat < np.minimum(first, last)) | (flat > np.maximum(first, last))
        values = np.where(_with_axes(is_outside, values), np.nan, values)
    if spline.axis != 0:
        values = np.moveaxis(values, 0, spline.axis)
    sizes = values.shape
    return np.reshape(values, sizes[: spline.axis] + points.shape + sizes[spline.axis + 1 :])


def _piece_of(breaks: Any, x: Any) -> Any:
    way = np.sign(breaks[-1] - breaks[0])
    return np.clip(np.searchsorted(way * breaks, way * x, "right") - 1, 0, len(breaks) - 2)


@overrides("scipy.interpolate.PPoly.__call__")
def _piecewise(self: Any, x: Any, nu: int = 0, extrapolate: Any = None) -> Any:
    if isinstance(self, scipy.interpolate.BPoly):
        refuse("BPoly has no gradient; use CubicHermiteSpline or BSpline")
    breaks, c = self.x, self.c

    def by_horner(x: Any) -> Any:
        piece = _piece_of(breaks, x)
        rows = c[:, piece]
        offset, total = _with_axes(x - breaks[piece], rows[0]), np.zeros_like(rows[0])
        for k in range(len(c) - nu):
            total = total * offset + scipy.special.perm(len(c) - 1 - k, nu) * rows[k]
        return total

    return _evaluated(self, by_horner, x, extrapolate, breaks[0], breaks[-1])


@overrides("scipy.interpolate.PPoly.antiderivative")
def _antiderivative(self: Any, nu: int = 1) -> Any:
    if nu <= 0:
        return self.derivative(-nu)
    c = self.c
    widths = _with_axes(np.diff(self.x), c[0])
    for _ in range(nu):
        powers = _with_axes(np.arange(len(c), 0, -1), c)
        areas = np.sum(c / powers * widths**powers, 0)
        c = np.concatenate([c / powers, (np.cumsum(areas, 0) - areas)[None]])
    mode = False if self.extrapolate == "periodic" else self.extrapolate
    return self.construct_fast(c, self.x, mode, self.axis)


def _between(spline: Any, a: Any, b: Any, extrapolate: Any, first: Any, last: Any) -> Any:
    mode, area = spline.extrapolate if extrapolate is None else extrapolate, spline.antiderivative()
    if mode != "periodic":
        return area(b, 0, mode) - area(a, 0, mode)
    turns = (b - first) // (last - first) - (a - first) // (last - first)
    return (
        area(b, 0, mode) - area(a, 0, mode) + turns * (area(last, 0, True) - area(first, 0, True))
    )


@overrides("scipy.interpolate.PPoly.integrate")
def _integral(self: Any, a: Any, b: Any, extrapolate: Any = None) -> Any:
    return _between(self, a, b, extrapolate, self.x[0], self.x[-1])


def _basis(t: Any, k: int, x: Any, nu: int) -> Any:
    """The k + 1 B-splines that are not 0 at each x, or their derivatives, and their numbers."""
    first = np.searchsorted(t, t[k], "right") - 1
    last = np.searchsorted(t, t[len(t) - k - 1]) - 1
    span = np.clip(np.searchsorted(t, x, "right") - 1, first, last)[:, None]
    values, zeros = np.full((len(x), 1), 1.0 * (nu <= k)), np.zeros((len(x), 1))
    for j in range(1, k + 1):
        places = span + np.arange(1 - j, 1)
        left, right = t[places], t[places + j]
        share = values / (right - left)
        if j > k - nu:
            down, up = -j * share, j * share
        else:
            down, up = (right - x[:, None]) * share, (x[:, None] - left) * share
        values = np.concatenate([down, zeros], 1) + np.concatenate([zeros, up], 1)
    return values, span + np.arange(-k, 1)


@overrides("scipy.interpolate.BSpline.__call__")
def _b_spline(self: Any, x: Any, nu: int = 0, extrapolate: Any = None) -> Any:
    t, c, k = self.t, self.c, self.k

    def by_basis(x: Any) -> Any:
        values, numbers = _basis(t, k, x, nu)
        rows = c[numbers]
        return np.sum(_with_axes(values, rows) * rows, 1)

    return _evaluated(self, by_basis, x, extrapolate, t[k], t[len(t) - k - 1])


@overrides("scipy.interpolate.BSpline.integrate")
def _b_integral(self: Any, a: Any, b: Any, extrapolate: Any = None) -> Any:
    first, last = self.t[self.k], self.t[len(self.t) - self.k - 1]
    if not (self.extrapolate if extrapolate is None else extrapolate):
        return _between(self, np.clip(a, first, last), np.clip(b, first, last), True, first, last)
    return _between(self, a, b, extrapolate, first, last)


def _knots(x: Any, k: int, has_conditions: bool) -> Any:
    if k == 0:
        return np.append(x, x[-1])
    inner, skipped = x if k % 2 else (x[1:] + x[:-1]) / 2, (k + 1) // 2
    inner = x[1:-1] if has_conditions else inner[skipped:-skipped]
    return np.concatenate([np.full(k + 1, x[0]), inner, np.full(k + 1, x[-1])])


def _conditions(given: Any) -> Any:
    if given is None or isinstance(given, str):
        return [] if given is None or given == "not-a-knot" else _CONDITIONS[given]
    return given


@replaces("scipy.interpolate.make_interp_spline")
def _interpolating(
    x: Any,
    y: Any,
    k: int = 3,
    t: Any = None,
    bc_type: Any = None,
    axis: int = 0,
    check_finite: bool = True,
) -> Any:
    x, y = np.asarray(x, np.float64), np.asarray(y) * np.float64(1)
    axis, y = axis % y.ndim, np.moveaxis(y, axis, 0)
    if x.ndim != 1 or len(x) != len(y) or not np.all(x[1:] > x[:-1]):
        raise ValueError("make_interp_spline: needs a strictly increasing x, as long as y")
    if check_finite and not np.all(np.isfinite(y)):
        raise ValueError("make_interp_spline: needs finite values")
    if bc_type == "periodic":
        refuse("a periodic spline has a gradient only as a CubicSpline")
    sides = (bc_type, bc_type) if bc_type is None or isinstance(bc_type, str) else bc_type
    left, right = _conditions(sides[0]), _conditions(sides[1])
    t = _knots(x, k, len(left) + len(right) > 0) if t is None else np.asarray(t, np.float64)
    if len(t) - k - 1 != len(left) + len(x) + len(right):
        raise ValueError("make_interp_spline: the conditions do not match the number of knots")
    if k > 1:
        rows = [_basis(t, k, x[:1], order) for order, _ in left]
        rows += [_basis(t, k, x, 0), *[_basis(t, k, x[-1:], order) for order, _ in right]]
        ends = [np.broadcast_to(value, y[:1].shape) for _, value in [*left, *right]]
        wanted = np.concatenate([*ends[: len(left)], y, *ends[len(left) :]])
        columns, count = np.concatenate([row[1] for row in rows]), len(wanted)
        bands = np.zeros((2 * k + 1, count))
        bands[k + np.arange(count)[:, None] - columns, columns] = np.concatenate(
            [r[0] for r in rows]
        )
        c = scipy.linalg.solve_banded((k, k), bands, wanted.reshape(count, -1))
        y = np.reshape(c, wanted.shape)
    return scipy.interpolate.BSpline.construct_fast(t, y, k, True, axis)


@overrides("scipy.interpolate.RegularGridInterpolator.__call__")
def _on_grid(self: Any, xi: Any, method: Any = None) -> Any:
    if (method or self.method) not in ("linear", "nearest"):
        refuse("on a grid, only the methods 'linear' and 'nearest' have a gradient")
    grid, values = self.grid, self.values
    is_apart = isinstance(xi, tuple) and len(xi) > 1
    points = np.stack(np.broadcast_arrays(*xi), -1) if is_apart else np.asarray(xi)
    points = np.reshape(points, (-1, len(grid))) if points.ndim == 1 else points
    flat = np.reshape(points, (-1, len(grid)))
    corners: list[Any] = [((), np.ones(len(flat)))]
    is_outside = np.zeros(len(flat), bool)
    for k, breaks in enumerate(grid):
        x, piece = flat[:, k], _piece_of(breaks, flat[:, k])
        share = (x - breaks[piece]) / (breaks[piece + 1] - breaks[piece])
        share = share if (method or self.method) == "linear" else 1.0 * (share > 0.5)
        steps = [(piece, 1 - share), (piece + 1, share)]
        corners = [((*index, i), weight * part) for index, weight in corners for i, part in steps]
        is_outside = is_outside | (x < breaks[0]) | (x > breaks[-1])
    if self.bounds_error and np.any(is_outside):
        raise ValueError("One of the requested xi is out of bounds")
    total = sum(values[index] * _with_axes(weight, values[index]) for index, weight in corners)
    if self.fill_value is not None:
        total = np.where(_with_axes(is_outside, total), self.fill_value, total)
    return np.reshape(total, points.shape[:-1] + values.shape[len(grid) :])


@overrides("scipy.interpolate.interpn")
def _interpn(points: Any, values: Any, xi: Any, *options: Any, **named: Any) -> Any:
    interpolator: Any = scipy.interpolate.RegularGridInterpolator
    return interpolator(points, values, *options, **named)(xi)
