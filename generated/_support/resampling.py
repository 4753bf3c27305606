# resampling.py, written by `vjpgen gen`.
"""Resizes the last axes one by one, each new entry a weighted sum of a few old ones."""

import math
from functools import lru_cache
from typing import Any

import numpy as np

from .arrays import Array, Shape
from .window_layout import for_each_axis

# For each axis: the curve, whether the corners align, and the scale factor if it sets the grid.
Methods = tuple[tuple[str, bool, float | None], ...]
# Both are (taps, new entries): which old entry each tap reads, and its weight.
Taps = tuple[Array, Array]

_CURVES = {"linear": "linear", "bilinear": "linear", "trilinear": "linear", "bicubic": "cubic"}
_AXES_OF_MODE = {"linear": 1, "bilinear": 2, "trilinear": 3, "bicubic": 2}
_MODES = ("nearest", "nearest-exact", "area", *_CURVES)


def _scale_factors(scale_factor: Any, rank: int) -> tuple[float, ...]:
    factors = scale_factor if isinstance(scale_factor, tuple) else (scale_factor,) * rank
    if len(factors) != rank or not all(type(x) in (int, float) and 0 < x < np.inf for x in factors):
        raise ValueError(f"scale_factor must be one or {rank} positive numbers, not {factors!r}")
    return factors


@lru_cache(maxsize=256, typed=True)
def scaled_size(old: Shape, size: Any, scale_factor: Any) -> Shape:
    """The new lengths of some axes."""
    if (size is None) == (scale_factor is None):
        raise ValueError("size or scale_factor must be given, and not both")
    if size is not None:
        return for_each_axis("size", size, len(old), 1)
    factors = _scale_factors(scale_factor, len(old))
    new = tuple(math.floor(length * x) for length, x in zip(old, factors, strict=True))
    if min(new) < 1:
        raise ValueError(f"scale_factor {scale_factor!r} leaves no entries of {old}")
    return new


def pooled_size(old: Shape, output_size: Any) -> Shape:
    """The new lengths of two axes. None keeps one as it is."""
    if isinstance(output_size, tuple) and len(output_size) == 2:
        output_size = tuple(x if y is None else y for x, y in zip(old, output_size, strict=True))
    return for_each_axis("output_size", output_size, 2, 1)


@lru_cache(maxsize=256, typed=True)
def interpolation(
    rank: int, mode: Any, align_corners: Any = None, scale_factor: Any = None, recompute: Any = None
) -> Methods:
    """How each of this many axes is resampled."""
    if mode not in _MODES:
        raise ValueError(f"mode must be one of {', '.join(map(repr, _MODES))}, not {mode!r}")
    if _AXES_OF_MODE.get(mode, rank) != rank:
        raise ValueError(f"mode {mode!r} needs an input of {_AXES_OF_MODE[mode] + 2} axes")
    if align_corners is not None and mode not in _CURVES:
        raise ValueError(f"align_corners has no meaning for mode {mode!r}")
    if recompute and scale_factor is None:
        raise ValueError("recompute_scale_factor has no meaning without scale_factor")
    scales = (None,) * rank if recompute or not scale_factor else _scale_factors(scale_factor, rank)
    return tuple((_CURVES.get(mode, mode), bool(align_corners), scale) for scale in scales)


def _cubic(distance: Array) -> Array:
    """The cubic convolution kernel with slope -3/4 at distance 1."""
    near = (1.25 * distance - 2.25) * distance**2 + 1
    weights: Array = np.where(distance <= 1, near, -0.75 * (distance - 1) * (distance - 2) ** 2)
    return weights


def kernel_for(new: Shape, is_single: bool) -> str:
    """Which of PyTorch's kernels makes an output of this size. Each rounds places its own way."""
    return "small" if len(new) == 2 and sum(new) <= 128 else "single" if is_single else "double"


def _nearest(old: int, new: int, exact: bool, scale: float | None, kernel: str) -> Array:
    """Places, whose rounding decides which entry is read on the edge between two."""
    entries, spacing = np.arange(new) + 0.5 * exact, 1 / scale if scale else old / new
    if kernel == "small" and not exact and new in (old, 2 * old):
        spacing = old / new
    places = entries * (spacing if kernel == "double" else float(np.float32(spacing)))
    if kernel == "single" and exact:
        places = (places - 0.5).astype(np.float32).astype(float) + 0.5
    return places.astype(np.float32)


def axis_taps(
    old: int, new: int, curve: str, aligned: bool, scale: float | None, kernel: str
) -> Taps:
    """What each new entry reads."""
    if old < 1:
        raise ValueError("an axis with no entries cannot be resampled")
    entries, spacing = np.arange(new), 1 / scale if scale else old / new
    if curve == "area":
        starts, stops = entries * old // new, -((entries + 1) * -old // new)
        places: Array = starts + np.arange(max(stops - starts))[:, None]
        return np.minimum(places, old - 1), (places < stops) / (stops - starts)
    if curve.startswith("nearest"):
        places = _nearest(old, new, curve != "nearest", scale, kernel)
        return np.minimum(places.astype(np.intp), old - 1)[None], np.ones((1, new))
    if curve == "linear" and new == old:
        return entries[None], np.ones((1, new))
    places = entries * ((old - 1) / max(new - 1, 1)) if aligned else (entries + 0.5) * spacing - 0.5
    reach = 1 if curve == "linear" else 2
    near = np.floor(places).astype(np.intp) + np.arange(1 - reach, 1 + reach)[:, None]
    distance = np.abs(places - near)
    return np.clip(near, 0, old - 1), 1 - distance if curve == "linear" else _cubic(distance)


def _transposed_taps(taps: Taps, old: int) -> Taps:
    tap, entry = np.nonzero(taps[1])
    order = np.argsort(taps[0][tap, entry], kind="stable")
    tap, entry = tap[order], entry[order]
    source = taps[0][tap, entry]
    turn = np.arange(len(source)) - np.searchsorted(source, source)
    places, weights = np.zeros((turn.max() + 1, old), np.intp), np.zeros((turn.max() + 1, old))
    places[turn, source], weights[turn, source] = entry, taps[1][tap, entry]
    return places, weights


@lru_cache(maxsize=64)
def _ready_taps(given: int, wanted: int, method: tuple[Any, ...], transposed: bool) -> Taps:
    if transposed:
        return _transposed_taps(axis_taps(wanted, given, *method), wanted)
    return axis_taps(given, wanted, *method)


def _resample_axis(x: Array, axis: int, places: Array, weights: Array) -> Array:
    terms = x.take(places, axis)
    if not weights.all():  # 0 times infinity would spread NaN to entries that do not read it
        terms[..., weights == 0, *(slice(None),) * (-1 - axis)] = 0
    if (weights != 1).any():
        terms *= weights.astype(x.dtype).reshape(weights.shape + (1,) * (-1 - axis))
    total: Array = terms.sum(axis - 1) if len(places) > 1 else terms.squeeze(axis - 1)
    return total


def resample(x: Array, size: Shape, methods: Methods, transposed: bool = False) -> Array:
    """x with its last axes of this size, or the transpose of the map from that size to x's."""
    x, axes = np.asarray(x, np.result_type(x, 1.0)), range(-len(size), 0)
    # Gathering along the last axis is slowest, so it is done while the array is smaller.
    grows = math.prod(size) > math.prod(x.shape[-len(size) :])
    kernel = kernel_for(x.shape[-len(size) :] if transposed else size, x.itemsize < 8)
    for axis in axes[::-1] if grows else axes:
        taps = _ready_taps(x.shape[axis], size[axis], (*methods[axis], kernel), transposed)
        x = _resample_axis(x, axis, *taps)
    return x
