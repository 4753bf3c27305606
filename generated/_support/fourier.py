# fourier.py, written by `vjpgen gen`.
"""The axes, lengths and scales that go with NumPy's Fourier transforms."""

from typing import Any

import numpy as np
from numpy.lib.array_utils import normalize_axis_tuple

from .arrays import Array, Shape


def adjoint_norm(norm: str | None) -> Any:
    """The `norm` under which the opposite transform has the scale that this one has."""
    return "backward" if norm == "forward" else "ortho" if norm == "ortho" else "forward"


def transform_axes(ndim: int, s: Any, axes: Any) -> Shape:
    """The axes that `s` and `axes` ask for, counted from the start."""
    if axes is None:
        axes = range(-(ndim if s is None else len(s)), 0)
    found = normalize_axis_tuple(axes, ndim, "axes")
    if s is not None and len(s) != len(found):
        raise ValueError(f"s has {len(s)} lengths, but there are {len(found)} axes")
    if not found:
        raise ValueError("axes must hold at least one axis to transform")
    return found


def transform_lengths(shape: Shape, s: Any, axes: Shape) -> Shape:
    """The length of the transform along each of its axes. In `s`, -1 keeps the array's."""
    given = (-1,) * len(axes) if s is None else s
    return tuple(shape[axis] if n == -1 else n for n, axis in zip(given, axes, strict=True))


def transform_shape(transform: str, shape: Shape, s: Any, axes: Any) -> Shape:
    """That of the output of "fft", "rfft" or "irfft", along one axis or over several."""
    s = (s,) if isinstance(s, int) else s
    axes = transform_axes(len(shape), s, axes)
    sizes = dict(enumerate(shape)) | dict(zip(axes, transform_lengths(shape, s, axes), strict=True))
    if transform == "rfft":
        sizes[axes[-1]] = sizes[axes[-1]] // 2 + 1
    elif transform == "irfft" and s is None:
        sizes[axes[-1]] = 2 * sizes[axes[-1]] - 2
    return tuple(sizes.values())


def multiplicity(n: int, axis: Any, ndim: int) -> Array:
    """How many of n frequencies each bin of a half spectrum stands for: 2 if it has a mirror."""
    counts = np.ones(n // 2 + 1, np.float32)  # which promotes no spectrum
    counts[1 : (n + 1) // 2] = 2
    return counts.reshape((-1,) + (1,) * (ndim - 1 - axis % ndim))


def spectrum_dtype(dtype: np.dtype[Any], is_complex: bool) -> np.dtype[Any]:
    """That of a transform's complex or real output, given that of its input."""
    both = np.promote_types(dtype, np.complex64)
    return both if is_complex else np.finfo(both if dtype.kind == "c" else dtype).dtype
