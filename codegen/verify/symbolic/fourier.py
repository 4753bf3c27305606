"""Fourier transforms, as products with matrices of unknown entries.

Three facts are used. An inverse transform's matrix is the conjugate transpose of the forward's, up
to its scale. A real inverse is the real part of that, with each bin counted as often as it occurs
in the full spectrum. And ifftshift is the transpose of fftshift.
"""

from functools import partial
from typing import Any

from ...support import fourier
from ..algebra.indices import Indices
from ..terms import HALF, Term, term
from .dims import UNIT, Dim, as_dim, as_shape, derived, shape_value
from .elementwise import cast, mapped
from .kernels import along, one_axis, resized_along, unknown
from .numbers import conj, exp
from .tensors import Field, Tensor, array, length


def _bins(n: Dim) -> Dim:
    size = n.as_value()
    return as_dim(size // 2 + 1) if isinstance(size, int) else derived(f"{n} // 2 + 1")


def _even_length(bins: Dim) -> Dim:
    if bins == UNIT:
        raise ValueError("one bin is the half spectrum of no even length")
    size = bins.as_value()
    return as_dim(2 * size - 2) if isinstance(size, int) else derived(f"2 * {bins} - 2")


def _wave(frequency: Indices, time: Indices) -> Term:
    return unknown("wave", frequency, time, is_complex=True)


def _occurrences(n: Dim, frequency: Indices) -> Term:
    """Some positive number. The bins' own size does not say whether n is odd."""
    return exp(unknown(f"log of the multiplicity in {n}", frequency))


def _scaled(x: Tensor, n: Dim, norm: str | None, inverse: bool) -> Tensor:
    if norm not in (None, "backward", "ortho", "forward"):
        raise ValueError(f"{norm!r} is not a norm")
    if norm != "ortho" and (norm == "forward") == inverse:
        return x
    scale = term("root", length(n), data=-HALF.data * (1 if norm == "ortho" else 2))
    return mapped(lambda entry: entry * scale, x.field, x)


def fft(x: Tensor, n: Any, axis: Any, norm: str | None, half: bool = False) -> Tensor:
    if half and x.is_complex:
        raise TypeError("rfft takes real numbers only")
    axis = one_axis(axis, len(x.shape))
    size = x.shape[axis] if n is None else as_dim(n)
    x = resized_along(x, axis, size)
    x = along(x, axis, _bins(size) if half else size, _wave, Field.COMPLEX)
    return _scaled(x, size, norm, inverse=False)


def ifft(x: Tensor, n: Any, axis: Any, norm: str | None) -> Tensor:
    axis = one_axis(axis, len(x.shape))
    size = x.shape[axis] if n is None else as_dim(n)
    x = resized_along(x, axis, size)
    x = along(x, axis, size, lambda j, k: conj(_wave(k, j)), Field.COMPLEX)
    return _scaled(x, size, norm, inverse=True)


def irfft(x: Tensor, n: Any, axis: Any, norm: str | None) -> Tensor:
    axis = one_axis(axis, len(x.shape))
    size = _even_length(x.shape[axis]) if n is None else as_dim(n)

    def kernel(time: Indices, frequency: Indices) -> Term:
        return _occurrences(size, frequency) * conj(_wave(frequency, time))

    x = along(resized_along(x, axis, _bins(size)), axis, size, kernel, Field.COMPLEX)
    return _scaled(cast(x, Field.REAL), size, norm, inverse=True)


rfft = partial(fft, half=True)


def _over_axes(others: Any, last: Any, x: Tensor, s: Any, axes: Any, norm: str | None) -> Tensor:
    """The real array is on the outside: first to be transformed, or last to be made."""
    axes = fourier.transform_axes(len(x.shape), s, axes)
    lengths = [None] * len(axes) if s is None else as_shape(s)
    steps = list(zip([*[others] * (len(axes) - 1), last], lengths, axes, strict=True))
    steps.sort(key=lambda step: ((step[0] is irfft) - (step[0] is rfft), step[2]))
    for transform, n, axis in steps:
        x = transform(x, n, axis, norm)
    return x


fftn, ifftn = partial(_over_axes, fft, fft), partial(_over_axes, ifft, ifft)
rfftn, irfftn = partial(_over_axes, fft, rfft), partial(_over_axes, ifft, irfft)


def transform_shape(transform: str, shape: Any, s: Any, axes: Any) -> Any:
    s = s if s is None or isinstance(s, tuple) else (s,)
    over_axes = {"fft": fftn, "ifft": ifftn, "rfft": rfftn, "irfft": irfftn}[transform]
    return shape_value(over_axes(array("", as_shape(shape), Field.REAL), s, axes, None).shape)


def multiplicity(n: Any, axis: Any, ndim: int) -> Tensor:
    shape = (_bins(as_dim(n)), *[UNIT] * (ndim - 1 - one_axis(axis, ndim)))
    return Tensor(shape, Field.REAL, lambda at: _occurrences(as_dim(n), at[0]))


def fftshift(x: Tensor, axes: Any, inverse: bool = False) -> Tensor:
    def turn(*at: Indices) -> Term:
        return unknown("half turn", *(at[::-1] if inverse else at))

    if not (rank := len(x.shape)):
        raise ValueError("a 0-d array cannot be shifted")
    given = range(rank) if axes is None else axes if isinstance(axes, tuple) else (axes,)
    for axis in sorted(one_axis(axis, rank) for axis in given):
        x = along(x, axis, x.shape[axis], turn, x.field)
    return x


ifftshift = partial(fftshift, inverse=True)
