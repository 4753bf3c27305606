"""The primitives of neural networks: windows, resampling, classes and random draws."""

from functools import partial

from .. import type_rules as rules
from .. import types
from .record import FIRST, NONE, Discard, Kind, declare

_new, _static = partial(declare, Kind.NEW), partial(declare, Kind.STATIC)
_SKIPS = Discard.SKIPS
_positions = partial(_new, infer=rules.array(rules.always(types.INDICES)), data_places=NONE)

_layout = partial(_static, ".window_layout")
_layout("window_shape", "kernel_size")
_layout("window_steps pooling_steps", "kernel, stride, padding, dilation")
_layout("transposed_steps", "stride, padding, dilation")
_layout("centred_steps", "kernel")
_layout("window_count", "size, kernel, steps, ceil_mode=False")
_layout("covered_size", "count, kernel, steps, output_padding")
_new(".window_layout", "window_areas", "size, kernel, count, steps, with_padding, dtype")

_new(".unfolding", "unfold window_sum", "x, kernel, count, steps", linear=True, discards=_SKIPS)
_positions(".unfolding", "window_argmax", "x, kernel, count, steps", noun="winners")
_new(".unfolding", "fold", "windows, size, steps", linear=True)
_windows = partial(_new, ".window_products", linear=True)
_windows("unfold_matmul", "images, filters, count, steps", noun="maps")
_windows("unfold_outer", "images, maps, kernel, steps", noun="filters")
_windows("matmul_fold", "maps, filters, size, steps", noun="images")

_static(".resampling", "scaled_size", "old, size, scale_factor")
_static(".resampling", "pooled_size", "old, output_size")
_static(
    ".resampling",
    "interpolation",
    "rank, mode, align_corners=None, scale_factor=None, recompute=None",
)
_new(".resampling", "resample", "x, size, methods, transposed=False", linear=True, noun="resampled")

_positions(".classes", "class_indices", "labels, count, ignore_index=None")
_new(".classes", "pick_class", "x, classes", data_places=FIRST, discards=_SKIPS, noun="picked")
_new(
    ".classes",
    "add_at_class",
    "x, classes, more",
    infer=rules.converted,
    data_places=(0, 2),
    out="overwrite",
    noun="total",
)
_static(".classes", "holds_floats", "x", infer=rules.fixed(types.FLAG), noun="has_floats")
_static(".classes", "required_shape", "name, given, wanted")
_new(".draws", "uniform_draws", "shape, seed")
