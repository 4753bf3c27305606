"""Filters and convolutions of `scipy.signal`, and the cosine and sine transforms."""

from typing import Any

import numpy as np
import scipy

from ...support.arrays import Array
from .table import Function, Operation, imitates

_banded_triangular = Operation("solve_banded_triangular")
_LONGEST_BY_MATRIX = 4096


def convolved(x: Any, kernel: Any) -> Any:
    """The full convolution of each lane along the last axis. They are laid end to end for it."""
    spaced = _lengthened(x, x.shape[-1] + len(kernel) - 1)
    return np.reshape(np.convolve(np.ravel(spaced), kernel)[: spaced.size], spaced.shape)


def _lengthened(x: Any, length: int) -> Any:
    return np.concatenate([x, np.zeros((*x.shape[:-1], length - x.shape[-1]), bool)], -1)


def identity_for(x: Any, axis: int) -> Any:
    """A function that is linear along an axis gives its own matrix when applied to this."""
    if x.shape[axis] > _LONGEST_BY_MATRIX:
        raise ValueError("the gradient of this call needs an axis of at most 4096 entries")
    return np.eye(x.shape[axis])


def applied(matrix: Any, x: Any, axis: int) -> Any:
    return np.moveaxis(np.tensordot(matrix, x, (1, axis)), 0, axis)


@imitates("correlate")
def _correlate_vectors(a: Array, v: Array, mode: Any = "valid") -> Any:
    if len(v) > len(a):
        return np.convolve(np.conj(v), a[::-1], mode)[::-1]
    return np.convolve(a, np.conj(v[::-1]), mode)


@imitates("scipy.signal.correlate")
def _correlate(in1: Array, in2: Array, mode: Any = "full", method: Any = "auto") -> Any:
    return scipy.signal.convolve(in1, np.conj(np.flip(in2)), mode, method)


@imitates("scipy.signal.fftconvolve scipy.signal.oaconvolve")
def _fftconvolve(in1: Array, in2: Array, mode: Any = "full", axes: Any = None, *, own: Any) -> Any:
    if axes is None:
        return scipy.signal.convolve(in1, in2, mode, "fft")
    axes = tuple(np.atleast_1d(axes).tolist())
    sizes = tuple([in1.shape[axis] + in2.shape[axis] - 1 for axis in axes])
    spectrum = np.fft.rfftn(in1, sizes, axes) * np.fft.rfftn(in2, sizes, axes)
    return _middle(np.fft.irfftn(spectrum, sizes, axes), own.shape, 0)


def _middle(full: Any, shape: Any, late: int) -> Any:
    for axis in range(full.ndim):
        full = np.take(
            full, (full.shape[axis] - shape[axis] + late) // 2 + np.arange(shape[axis]), axis
        )
    return full


def _in_two_dimensions(flips: bool) -> Function:
    def convolve(
        in1: Array,
        in2: Array,
        mode: Any = "full",
        boundary: str = "fill",
        fillvalue: Any = 0,
        *,
        own: Any,
    ) -> Any:
        kernel = np.conj(np.flip(in2)) if flips else in2
        if mode == "valid":
            return scipy.signal.convolve(in1, kernel, mode)
        widths = np.outer(np.array(in2.shape) - 1, (1, 1))
        if boundary in ("fill", "pad"):
            padded = np.pad(in1, widths, constant_values=fillvalue)
        else:
            padded = np.pad(
                in1, widths, "wrap" if boundary in ("wrap", "circular") else "symmetric"
            )
        return _middle(scipy.signal.convolve(padded, kernel, "valid"), own.shape, flips)

    return convolve


imitates("scipy.signal.convolve2d")(_in_two_dimensions(False))
imitates("scipy.signal.correlate2d")(_in_two_dimensions(True))


def _filtered(b: Any, a: Any, x: Any, state: Any) -> Any:
    """Along the last axis, and with the final state. The recurrence is a banded system."""
    b, a, count = np.atleast_1d(b), np.atleast_1d(a), x.shape[-1]
    length = count + max(len(a), len(b)) - 1
    driven = _lengthened(convolved(x, b), length)
    if state is not None:
        driven = driven + a[0] * _lengthened(state, length)
    sides = np.reshape(driven[..., :count], (-1, count)).T
    bands = np.broadcast_to(a[:count, None], (min(len(a), count), count))
    y = np.reshape(_banded_triangular(bands, sides, "N", True).T, x.shape)
    if state is None:
        return y, None
    return y, (driven - _lengthened(convolved(y, a), length))[..., count:] / a[0]


@imitates("scipy.signal.lfilter")
def _lfilter(b: Array, a: Array, x: Array, axis: int = -1, zi: Array | None = None) -> Any:
    if zi is None:
        return np.moveaxis(_filtered(b, a, np.moveaxis(x, axis, -1), None)[0], -1, axis)
    y, state = _filtered(b, a, np.moveaxis(x, axis, -1), np.moveaxis(zi, axis, -1))
    return np.moveaxis(y, -1, axis), np.moveaxis(state, -1, axis)


@imitates("scipy.signal.sosfilt")
def _sosfilt(sos: Array, x: Array, axis: int = -1, zi: Array | None = None) -> Any:
    sections = np.atleast_2d(sos)
    if zi is None:
        for section in sections:
            x = _lfilter(section[:3], section[3:], x, axis)
        return x
    states = []
    for k in range(len(sections)):
        x, state = _lfilter(sections[k, :3], sections[k, 3:], x, axis, zi[k])
        states.append(state)
    return x, np.stack(states)


@imitates("scipy.signal.lfilter_zi")
def _lfilter_zi(b: Array, a: Array) -> Any:
    b, a = np.atleast_1d(b), np.atleast_1d(a)
    length = max(len(a), len(b))
    gains = _lengthened(b, length) - np.sum(b) / np.sum(a) * _lengthened(a, length)
    return np.cumsum(gains[:0:-1])[::-1] / a[0]


def _both_ways(run: Function, gain: Any, x: Any, axis: int, padtype: Any, edge: int) -> Any:
    """Each pass starts in the steady state of its first sample."""
    lanes, edge = np.moveaxis(x, axis, -1), 0 if padtype is None else edge
    count = lanes.shape[-1]
    places = np.arange(-edge, count + edge)
    ends, mirrored = np.clip(places, 0, count - 1), count - 1 - np.abs(count - 1 - np.abs(places))
    y = lanes[..., mirrored if padtype == "even" else ends]
    y = 2 * y - lanes[..., mirrored] if padtype == "odd" else y
    for _ in range(2):
        y = (run(y - y[..., :1]) + gain * y[..., :1])[..., ::-1]
    return np.moveaxis(y[..., edge : edge + count], -1, axis)


@imitates("scipy.signal.filtfilt")
def _filtfilt(
    b: Array, a: Array, x: Array, axis: int = -1, padtype: Any = "odd", padlen: Any = None
) -> Any:
    edge = 3 * max(a.size, b.size) if padlen is None else padlen
    return _both_ways(lambda y: _lfilter(b, a, y), np.sum(b) / np.sum(a), x, axis, padtype, edge)


@imitates("scipy.signal.sosfiltfilt")
def _sosfiltfilt(
    sos: Array, x: Array, axis: int = -1, padtype: Any = "odd", padlen: Any = None
) -> Any:
    taps = 2 * len(sos) + 1 - min(np.sum(sos[:, 2] == 0), np.sum(sos[:, 5] == 0))
    gain = np.prod(np.sum(sos[:, :3], 1) / np.sum(sos[:, 3:], 1))
    edge = 3 * taps if padlen is None else padlen
    return _both_ways(lambda y: _sosfilt(sos, y), gain, x, axis, padtype, edge)


@imitates("scipy.signal.savgol_filter")
def _savgol(
    x: Array,
    window_length: int,
    polyorder: int,
    deriv: int = 0,
    delta: Any = 1.0,
    axis: int = -1,
    mode: Any = "interp",
    cval: Any = 0.0,
) -> Any:
    lanes, half = np.moveaxis(x, axis, -1), window_length // 2
    taps = scipy.signal.savgol_coeffs(window_length, polyorder, deriv)
    y = scipy.ndimage.convolve1d(
        lanes, taps, mode="nearest" if mode == "interp" else mode, cval=cval
    )
    if mode == "interp":  # the ends come from polynomials that fit the outermost windows
        fits = scipy.signal.savgol_filter(np.eye(window_length), window_length, polyorder, deriv)
        start = lanes[..., :window_length] @ fits[:, :half]
        end = lanes[..., -window_length:] @ fits[:, window_length - half :]
        y = np.concatenate([start, y[..., half : y.shape[-1] - half], end], -1)
    return np.moveaxis(y, -1, axis) / delta**deriv


@imitates("scipy.signal.detrend")
def _detrend(data: Array, axis: int = -1, type: str = "linear") -> Any:
    lanes = np.moveaxis(data - np.mean(data, axis, keepdims=True), axis, -1)
    if type in ("linear", "l"):
        ramp = np.arange(lanes.shape[-1]) - (lanes.shape[-1] - 1) / 2
        lanes = lanes - (lanes @ ramp / (ramp @ ramp))[..., None] * ramp
    return np.moveaxis(lanes, -1, axis)


@imitates("scipy.signal.hilbert")
def _hilbert(x: Array, N: int | None = None, axis: int = -1) -> Any:
    count = x.shape[axis] if N is None else N
    twice = 2 * np.arange(count)
    gains = np.where(twice % count == 0, 1, 2 * (twice < count))
    return np.moveaxis(np.fft.ifft(np.fft.fft(np.moveaxis(x, axis, -1), count) * gains), -1, axis)


def _by_its_matrix(name: str, usual_axis: int) -> Function:
    def resampled(x: Array, *sizes: int, axis: int = usual_axis, **options: Any) -> Any:
        if options.get("padtype", "constant") not in ("constant", "mean", "line", "wrap", "edge"):
            raise ValueError("this padtype has no gradient")
        matrix = getattr(scipy.signal, name)(identity_for(x, axis), *sizes, axis=0, **options)
        return applied(matrix, x, axis)

    return resampled


for _name, _axis in [("resample", 0), ("resample_poly", 0), ("decimate", -1)]:
    imitates(f"scipy.signal.{_name}")(_by_its_matrix(_name, _axis))

# For each type, the p and q and d of the transform's angles: pi * (k + p) * (j + q) / (n + d).
_COSINES = ((0, 0, -1), (0, 0.5, 0), (0.5, 0, 0), (0.5, 0.5, 0))
_SINES = ((1, 1, 1), (1, 0.5, 0), (0.5, 1, 0), (0.5, 0.5, 0))


def _trigonometric(is_sine: bool, is_inverse: bool) -> tuple[Function, Function]:
    def along_one(
        x: Array,
        type: int = 2,
        n: Any = None,
        axis: int = -1,
        norm: Any = None,
        orthogonalize: Any = None,
    ) -> Any:
        p, q, more = (_SINES if is_sine else _COSINES)[type - 1]
        p, q = (q, p) if is_inverse else (p, q)
        count = x.shape[axis] if n is None else n
        lanes, half = _lengthened(np.moveaxis(x, axis, -1)[..., :count], count), count + more
        k = np.arange(count)
        # A sample on an axis of symmetry counts once in the period, and the others twice.
        end = np.sqrt(2) if (norm == "ortho" if orthogonalize is None else orthogonalize) else 1
        before = np.where((k + q) % half == 0, end, 2) * np.exp(-1j * np.pi * p * k / half)
        after = np.where((k + p) % half == 0, 1 / end, 1) * np.exp(-1j * np.pi * q * (k + p) / half)
        sums = np.fft.fft(lanes * before, 2 * half)[..., :count] * after
        power = 0.5 if norm == "ortho" else 1 * ((norm == "forward") != is_inverse)
        y = -np.imag(sums) if is_sine else np.real(sums)
        return np.moveaxis(y, -1, axis) / (2 * half) ** power

    def along_several(
        x: Array,
        type: int = 2,
        s: Any = None,
        axes: Any = None,
        norm: Any = None,
        orthogonalize: Any = None,
    ) -> Any:
        last = np.arange(-(x.ndim if s is None else np.size(s)), 0)
        for i, axis in enumerate((last if axes is None else np.atleast_1d(axes)).tolist()):
            count = x.shape[axis] if s is None or np.ravel(s)[i] < 0 else np.ravel(s)[i]
            x = along_one(x, type, count, axis, norm, orthogonalize)
        return x

    return along_one, along_several


for _name in ("dct", "idct", "dst", "idst"):
    _one, _several = _trigonometric("s" in _name, "i" in _name)
    imitates(f"scipy.fft.{_name}")(_one)
    imitates(f"scipy.fft.{_name}n")(_several)
