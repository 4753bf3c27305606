"""Fourier transforms, as products with matrices of unknown entries.

Three facts are used. An inverse transform's matrix is the conjugate transpose of the forward's, up
to its scale. A real inverse is the real part of that, with each bin counted as often as it occurs
in the full spectrum. And ifftshift is the transpose of fftshift.
"""

from collections.abc import Callable
from functools import partial
from typing import Any

from ...support import fourier
from ..algebra.indices import Indices
from ..terms import HALF, Term, term
from .dims import UNIT, Dim, as_dim, as_shape, derived, shape_value
from .elementwise import cast, conj, exp, mapped
from .kernels import along, one_axis, resized_along, unknown
from .tensors import Field, Tensor, array, as_tensor, length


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


def _fft(a: Any, n: Any, axis: Any, norm: str | None, half: bool = False) -> Tensor:
    x = as_tensor(a)
    if half and x.is_complex:
        raise TypeError("rfft takes real numbers only")
    axis = one_axis(axis, len(x.shape))
    size = x.shape[axis] if n is None else as_dim(n)
    x = along(
        resized_along(x, axis, size), axis, _bins(size) if half else size, _wave, Field.COMPLEX
    )
    return _scaled(x, size, norm, inverse=False)


def _ifft(a: Any, n: Any, axis: Any, norm: str | None) -> Tensor:
    x = as_tensor(a)
    axis = one_axis(axis, len(x.shape))
    size = x.shape[axis] if n is None else as_dim(n)
    x = along(
        resized_along(x, axis, size), axis, size, lambda j, k: conj(_wave(k, j)), Field.COMPLEX
    )
    return _scaled(x, size, norm, inverse=True)


def _irfft(a: Any, n: Any, axis: Any, norm: str | None) -> Tensor:
    x = as_tensor(a)
    axis = one_axis(axis, len(x.shape))
    size = _even_length(x.shape[axis]) if n is None else as_dim(n)

    def kernel(time: Indices, frequency: Indices) -> Term:
        return _occurrences(size, frequency) * conj(_wave(frequency, time))

    x = along(resized_along(x, axis, _bins(size)), axis, size, kernel, Field.COMPLEX)
    return _scaled(cast(x, Field.REAL), size, norm, inverse=True)


_Transform = Callable[[Any, Any, Any, str | None], Tensor]
_rfft = partial(_fft, half=True)


def _over_axes(
    others: _Transform, last: _Transform, a: Any, s: Any, axes: Any, norm: str | None
) -> Tensor:
    """The real array is on the outside: first to be transformed, or last to be made."""
    x = as_tensor(a)
    axes = fourier.transform_axes(len(x.shape), s, axes)
    lengths = [None] * len(axes) if s is None else as_shape(s)
    steps = list(zip([*[others] * (len(axes) - 1), last], lengths, axes, strict=True))
    steps.sort(key=lambda step: ((step[0] is _irfft) - (step[0] is _rfft), step[2]))
    for transform, n, axis in steps:
        x = transform(x, n, axis, norm)
    return x


def _transform_shape(transform: str, shape: Any, s: Any, axes: Any) -> Any:
    s = s if s is None or isinstance(s, tuple) else (s,)
    out = MEANINGS[f"{transform}n"](array("", as_shape(shape), Field.REAL), s, axes, None)
    return shape_value(out.shape)


def _multiplicity(n: Any, axis: Any, ndim: int) -> Tensor:
    shape = (_bins(as_dim(n)), *[UNIT] * (ndim - 1 - one_axis(axis, ndim)))
    return Tensor(shape, Field.REAL, lambda at: _occurrences(as_dim(n), at[0]))


def _shifted(x: Any, axes: Any, inverse: bool) -> Tensor:
    result = as_tensor(x)
    rank = len(result.shape)
    given = range(rank) if axes is None else axes if isinstance(axes, tuple) else (axes,)
    if not rank:
        raise ValueError("a 0-d array cannot be shifted")
    for axis in sorted(one_axis(axis, rank) for axis in given):
        result = along(
            result,
            axis,
            result.shape[axis],
            lambda *at: unknown("half turn", *(at[::-1] if inverse else at)),
            Field.BOOLEAN,
        )
    return result


MEANINGS: dict[str, Callable[..., Any]] = {
    "fft": _fft,
    "ifft": _ifft,
    "rfft": _rfft,
    "irfft": _irfft,
    "fftn": partial(_over_axes, _fft, _fft),
    "ifftn": partial(_over_axes, _ifft, _ifft),
    "rfftn": partial(_over_axes, _fft, _rfft),
    "irfftn": partial(_over_axes, _ifft, _irfft),
    "fftshift": partial(_shifted, inverse=False),
    "ifftshift": partial(_shifted, inverse=True),
    "multiplicity": _multiplicity,
    "adjoint_norm": fourier.adjoint_norm,
    "transform_axes": fourier.transform_axes,
    "transform_lengths": fourier.transform_lengths,
    "transform_shape": _transform_shape,
    "spectrum_dtype": lambda _, is_complex: Field.COMPLEX if is_complex else Field.REAL,
}
