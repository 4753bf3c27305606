"""The filters and interpolation of `scipy.ndimage`."""

from typing import Any

import numpy as np
import scipy

from ...support.arrays import Array
from .signals import applied, convolved, identity_for
from .table import Function, Operation, imitates

_is_constant = Operation("is_constant")
_SPLINE_MARGIN = 12  # what SciPy adds around an image, where a mode gives splines no end condition


def _within(places: Any, size: int, mode: str) -> Any:
    """Where an image that is continued in this mode has the entries of these places."""
    if mode in ("reflect", "grid-mirror"):
        return np.minimum(places % (2 * size), (-1 - places) % (2 * size))
    if mode == "mirror":
        return np.minimum(places % max(2 * size - 2, 1), -places % max(2 * size - 2, 1))
    return places % size if mode in ("wrap", "grid-wrap") else np.clip(places, 0, size - 1)


def _continued(x: Any, axis: int, width: int, origin: int, mode: str, cval: Any) -> Any:
    """With what windows of this width need beyond both ends of an axis."""
    size = x.shape[axis]
    places = np.arange(size + width - 1) - width // 2 - origin
    longer = np.take(x, _within(places, size, mode), axis)
    if mode in ("constant", "grid-constant"):
        inside = np.reshape(
            (places >= 0) & (places < size), (-1,) + (1,) * (x.ndim - 1 - axis % x.ndim)
        )
        return np.where(inside, longer, cval)
    return longer


def _for_axis(option: Any, i: int) -> Any:
    """An option is one for all axes, or a sequence."""
    return option if _is_constant(option) or not np.ndim(option) else option[i]


def _axes(x: Any, axes: Any) -> Any:
    return (np.arange(x.ndim) if axes is None else np.atleast_1d(axes)).tolist()


@imitates("scipy.ndimage.correlate1d")
def _correlate1d(
    x: Array,
    weights: Array,
    axis: int = -1,
    mode: str = "reflect",
    cval: Any = 0.0,
    origin: int = 0,
) -> Any:
    width = len(weights)
    lanes = _continued(np.moveaxis(x, axis, -1), -1, width, origin, mode, cval)
    y = convolved(lanes, np.conj(weights[::-1]))[..., width - 1 : lanes.shape[-1]]
    return np.moveaxis(y, -1, axis)


@imitates("scipy.ndimage.convolve1d")
def _convolve1d(
    x: Array,
    weights: Array,
    axis: int = -1,
    mode: str = "reflect",
    cval: Any = 0.0,
    origin: int = 0,
) -> Any:
    return _correlate1d(x, np.conj(weights[::-1]), axis, mode, cval, len(weights) % 2 - 1 - origin)


def _padded(x: Any, widths: Any, origin: Any, mode: Any, cval: Any) -> Any:
    for axis in range(x.ndim):
        x = _continued(x, axis, widths[axis], _for_axis(origin, axis), _for_axis(mode, axis), cval)
    return x


@imitates("scipy.ndimage.correlate")
def _correlate(
    x: Array, weights: Array, mode: str = "reflect", cval: Any = 0.0, origin: Any = 0
) -> Any:
    padded = _padded(x, weights.shape, origin, mode, cval)
    return scipy.signal.convolve(padded, np.conj(np.flip(weights)), "valid")


@imitates("scipy.ndimage.convolve")
def _convolve(
    x: Array, weights: Array, mode: str = "reflect", cval: Any = 0.0, origin: Any = 0
) -> Any:
    mirrored = np.array(weights.shape) % 2 - 1 - np.asarray(origin)
    return _correlate(x, np.conj(np.flip(weights)), mode, cval, mirrored)


@imitates("scipy.ndimage.gaussian_filter1d")
def _gaussian1d(
    x: Array,
    sigma: Any,
    axis: int = -1,
    order: int = 0,
    mode: str = "reflect",
    cval: Any = 0.0,
    truncate: float = 4.0,
    radius: int | None = None,
) -> Any:
    reach = int(truncate * sigma + 0.5) if radius is None else radius
    z = np.arange(-reach, reach + 1) / sigma
    bell = np.exp(-z * z / 2)
    before, weights = np.zeros(len(z)), bell / np.sum(bell)
    for k in range(order):  # Hermite's recurrence gives each derivative
        before, weights = weights, (z * weights - k * before / sigma) / sigma
    return _correlate1d(x, weights, axis, mode, cval)


@imitates("scipy.ndimage.gaussian_filter")
def _gaussian(
    x: Array,
    sigma: Any,
    order: Any = 0,
    mode: Any = "reflect",
    cval: Any = 0.0,
    truncate: float = 4.0,
    radius: Any = None,
    axes: Any = None,
) -> Any:
    for i, axis in enumerate(_axes(x, axes)):
        width, reach = (
            _for_axis(np.asarray(sigma), i),
            None if radius is None else _for_axis(radius, i),
        )
        if width > 1e-15:
            x = _gaussian1d(
                x, width, axis, _for_axis(order, i), _for_axis(mode, i), cval, truncate, reach
            )
    return x


def _gaussian_slopes(x: Any, sigma: Any, order: int, mode: Any, options: Any) -> Any:
    orders = order * np.eye(x.ndim, dtype=int)
    return np.stack(
        [_gaussian(x, sigma, orders[i], _for_axis(mode, i), **options) for i in range(x.ndim)]
    )


@imitates("scipy.ndimage.gaussian_laplace")
def _gaussian_laplace(x: Array, sigma: Any, mode: Any = "reflect", **options: Any) -> Any:
    return np.sum(_gaussian_slopes(x, sigma, 2, mode, options), 0)


@imitates("scipy.ndimage.gaussian_gradient_magnitude")
def _gaussian_steepness(x: Array, sigma: Any, mode: Any = "reflect", **options: Any) -> Any:
    return np.linalg.norm(_gaussian_slopes(x, sigma, 1, mode, options), axis=0)


@imitates("scipy.ndimage.uniform_filter1d")
def _uniform1d(
    x: Array, size: int, axis: int = -1, mode: str = "reflect", cval: Any = 0.0, origin: int = 0
) -> Any:
    return _correlate1d(x, np.ones(size) / size, axis, mode, cval, origin)


@imitates("scipy.ndimage.uniform_filter")
def _uniform(
    x: Array,
    size: Any = 3,
    mode: Any = "reflect",
    cval: Any = 0.0,
    origin: Any = 0,
    axes: Any = None,
) -> Any:
    for i, axis in enumerate(_axes(x, axes)):
        width = max(_for_axis(size, i), 1)
        x = _uniform1d(x, width, axis, _for_axis(mode, i), cval, _for_axis(origin, i))
    return x


@imitates("scipy.ndimage.laplace")
def _laplace(x: Array, mode: Any = "reflect", cval: Any = 0.0, axes: Any = None) -> Any:
    total = np.zeros(x.shape)
    for i, axis in enumerate(_axes(x, axes)):
        total = total + _correlate1d(x, np.array([1.0, -2, 1]), axis, _for_axis(mode, i), cval)
    return total


def _edges(middle: int) -> Function:
    def edges(x: Array, axis: int = -1, mode: Any = "reflect", cval: Any = 0.0) -> Any:
        x = _correlate1d(x, np.array([-1.0, 0, 1]), axis, _for_axis(mode, axis), cval)
        for other in range(x.ndim):
            if other != axis % x.ndim:
                x = _correlate1d(x, np.array([1.0, middle, 1]), other, _for_axis(mode, other), cval)
        return x

    return edges


imitates("scipy.ndimage.prewitt")(_edges(1))
imitates("scipy.ndimage.sobel")(_edges(2))


@imitates("scipy.ndimage.median_filter scipy.ndimage.rank_filter scipy.ndimage.percentile_filter")
@imitates("scipy.ndimage.maximum_filter scipy.ndimage.minimum_filter")
def _by_rank(
    x: Array,
    *rank: Any,
    size: Any = None,
    footprint: Any = None,
    mode: Any = "reflect",
    cval: Any = 0.0,
    origin: Any = 0,
    own: Any,
) -> Any:
    """The entries of each window that equal the one chosen share its gradient."""
    mask = (
        np.ones(np.broadcast_to(size, x.ndim), bool)
        if footprint is None
        else np.asarray(footprint, bool)
    )
    padded = _padded(x, mask.shape, origin, mode, cval)
    windows = np.lib.stride_tricks.sliding_window_view(padded, mask.shape)[..., mask]
    return np.mean(windows, -1, where=windows == own[..., None])


@imitates("scipy.ndimage.maximum_filter1d scipy.ndimage.minimum_filter1d")
def _by_rank_along(
    x: Array,
    size: int,
    axis: int = -1,
    mode: str = "reflect",
    cval: Any = 0.0,
    origin: int = 0,
    *,
    own: Any,
) -> Any:
    longer = _continued(x, axis, size, origin, mode, cval)
    windows = np.lib.stride_tricks.sliding_window_view(longer, size, axis)
    return np.mean(windows, -1, where=windows == own[..., None])


@imitates("scipy.signal.medfilt scipy.signal.medfilt2d")
def _medfilt(x: Array, kernel_size: Any = None, *, own: Any) -> Any:
    return _by_rank(x, size=3 if kernel_size is None else kernel_size, mode="constant", own=own)


@imitates("scipy.ndimage.spline_filter1d")
def _spline_filter1d(x: Array, order: Any = 3, axis: int = -1, mode: Any = "mirror") -> Any:
    return applied(
        scipy.ndimage.spline_filter1d(identity_for(x, axis), order, 0, mode=mode), x, axis
    )


@imitates("scipy.ndimage.spline_filter")
def _spline_filter(x: Array, order: int = 3, mode: str = "mirror") -> Any:
    for axis in range(x.ndim):
        x = _spline_filter1d(x, order, axis, mode)
    return x


def _spline_weights(share: Any, order: int) -> Any:
    """The values of the B-splines that reach each point, along a new last axis."""
    weights, zero = np.ones((len(share), 1)), np.zeros((len(share), 1))
    for k in range(1, order + 1):
        rising = weights * (share[:, None] + np.arange(k - 1, -1, -1)) / k
        weights = np.hstack([weights - rising, zero]) + np.hstack([zero, rising])
    return weights


@imitates("scipy.ndimage.map_coordinates")
def _map_coordinates(
    x: Array,
    coordinates: Array,
    order: int = 3,
    mode: str = "constant",
    cval: Any = 0.0,
    prefilter: bool = True,
) -> Any:
    points = np.reshape(coordinates, (x.ndim, -1))
    if prefilter and order > 1:
        if mode in ("nearest", "grid-constant"):
            widths = (2 * _SPLINE_MARGIN + 1,) * x.ndim
            x, points = _padded(x, widths, 0, mode, cval), points + _SPLINE_MARGIN
        x = _spline_filter(x, order, mode)
    count = points.shape[1]
    places, weights, known = (
        np.zeros((count, 1), int),
        np.ones((count, 1)),
        np.ones((count, 1), bool),
    )
    for axis in range(x.ndim):
        size, at = x.shape[axis], points[axis]
        inside = (at >= 0) & (at <= size - 1)
        if mode == "wrap":
            at = np.where(inside, at, at % max(size - 1, 1))
        start = at - (order - 1) / 2
        taps = np.floor(start).astype(int)[:, None] + np.arange(order + 1)
        shares = _spline_weights(start - np.floor(start), order)
        held = (taps >= 0) & (taps < size) | (mode != "grid-constant")
        held = held & (inside[:, None] | (mode != "constant"))
        known = np.reshape(known[:, :, None] & held[:, None], (count, -1))
        taps = _within(taps, size, "mirror" if mode in ("constant", "wrap") else mode)
        places = np.reshape(size * places[:, :, None] + taps[:, None], (count, -1))
        weights = np.reshape(weights[:, :, None] * shares[:, None], (count, -1))
    return np.sum(weights * np.where(known, np.ravel(x)[places], cval), 1)


def _grid(shape: Any) -> Any:
    """The coordinates of each entry, as a row."""
    return np.reshape(np.indices(shape), (len(shape), -1)).T


@imitates("scipy.ndimage.shift")
def _shift(x: Array, shift: Array, **options: Any) -> Any:
    return _map_coordinates(x, (_grid(x.shape) - shift).T, **options)


@imitates("scipy.ndimage.zoom")
def _zoom(x: Array, zoom: Any, grid_mode: bool = False, *, own: Any, **options: Any) -> Any:
    old, new = np.array(x.shape), np.array(own.shape)
    if grid_mode:
        return _map_coordinates(x, ((_grid(own.shape) + 0.5) * (old / new) - 0.5).T, **options)
    return _map_coordinates(
        x, (_grid(own.shape) * ((old - 1) / np.maximum(new - 1, 1))).T, **options
    )


@imitates("scipy.ndimage.affine_transform")
def _affine_transform(
    x: Array,
    matrix: Array,
    offset: Any = 0.0,
    output_shape: Any = None,
    *,
    own: Any,
    **options: Any,
) -> Any:
    rank, full = x.ndim, np.diag(matrix) if matrix.ndim == 1 else matrix
    start = full[:rank, rank] if full.shape[1] > rank else np.asarray(offset)
    return _map_coordinates(x, (_grid(own.shape) @ full[:rank, :rank].T + start).T, **options)


@imitates("scipy.ndimage.rotate")
def _rotate(x: Array, angle: Any, reshape: bool = True, *, own: Any, **options: Any) -> Any:
    if x.ndim != 2:
        raise ValueError("rotate: needs an image of two axes")
    cos, sin = np.cos(np.deg2rad(angle)), np.sin(np.deg2rad(angle))
    centred = _grid(own.shape) - (np.array(own.shape) - 1) / 2
    points = centred @ np.array([[cos, -sin], [sin, cos]]) + (np.array(x.shape) - 1) / 2
    return _map_coordinates(x, points.T, **options)
