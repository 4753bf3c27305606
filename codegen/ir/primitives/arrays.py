"""The primitives that make, reduce, reorder and select from arrays."""

from functools import partial

import numpy as np

from .. import plain, transposes, types
from .. import type_rules as rules
from ..constants import by_running
from ..shapes import NO_AXES
from .record import EVERY, FIRST, NONE, Discard, Kind, declare

_SKIPS = Discard.SKIPS
_new, _static = partial(declare, Kind.NEW), partial(declare, Kind.STATIC)
_same_shape = rules.array(shape=rules.same_shape)
_positions = rules.array(rules.always(types.INDICES))
_index = rules.fixed(types.Type(types.Is.TUPLE))


def _counts(call: rules.Call) -> types.DType:
    return types.INDICES if call.args[0].is_integer else rules.usual(call)


_reduce = partial(declare, Kind.REDUCTION)
_ADDING = "a, axis=None, dtype=None, keepdims=False"
_EXTREME = "a, axis=None, keepdims=False, initial=None"
_total = partial(_reduce, "numpy", infer=rules.computed(rules.summed, rules.reduction))
_total(
    "sum",
    _ADDING,
    linear=True,
    function="np.add.reduce",
    plain="np.sum",
    noun="total",
    phrase="sum_{}",
    roles=("terms", "axis"),
)
_total("prod", _ADDING, plain="np.prod")
_total(
    "mean",
    _ADDING,
    infer=rules.computed(rules.averaged, rules.reduction),
    linear=True,
    plain="np.mean",
)
_extreme = partial(_total, infer=rules.computed(rules.as_first, rules.reduction), discards=_SKIPS)
_extreme(
    "max", _EXTREME, function="np.maximum.reduce", plain="np.max", noun="largest", phrase="max_{}"
)
_extreme(
    "min", _EXTREME, function="np.minimum.reduce", plain="np.min", noun="smallest", phrase="min_{}"
)
_reduce(
    ".sums",
    "broadcast_sum",
    "x, axis",
    infer=rules.array(rules.summed, rules.broadcasting_back),
    internal=True,
    noun="total",
    phrase="sum_{}",
    roles=("terms", "axis"),
)
_reduce(
    ".norms",
    "euclidean_norm",
    "x, axis=None, keepdims=False",
    is_length=True,
    plain=plain.euclidean_norm,
)
_reduce(".norms", "root_mean_square", "x, eps, axis=None, keepdims=False")
_new(
    ".arrays",
    "greatest_entry",
    "x",
    infer=rules.computed(rules.usual, lambda _: NO_AXES),
    plain="np.max(_0, initial=-np.inf)",
    noun="greatest",
    phrase="greatest_{}",
)
_reduce(".norms", "power_norm", "x, p, axis=None, keepdims=False")
_reduce(".sorting", "middle_entry", "a, axis=None, keepdims=False, upper=False", discards=_SKIPS)
_static(".norms", "norm_axes", "ord, axis, ndim", infer=rules.on_constants)
_static(".norms", "real_number", "value")
_static(".weights", "weight_shape", "weights, sizes, axis")

_scanned = rules.array(rules.summed, rules.along_axis)
_new(".scans", "cumsum", "a, axis=None, dtype=None", infer=_scanned, linear=True, plain="np.cumsum")
_new(".scans", "cumprod", "a, axis=None, dtype=None", infer=_scanned, plain="np.cumprod")
_from_the_end = "np.flip(np.cumsum(np.flip(_0, _1), _1), _1)"
_new(".scans", "reverse_cumsum", "a, axis", infer=_scanned, plain=_from_the_end)
_new(".scans", "product_before", "a, axis", infer=_scanned)
_new(".scans", "product_of_others", "a, axis", infer=_same_shape)
_new(".scans", "carried_sum", "x, factors, axis, backwards", infer=_same_shape)
_new("numpy", "sort", "a, axis, kind", infer=rules.array(shape=rules.along_axis))
_new("numpy", "partition", "a, kth, axis")
_new(".sorting", "sort_by", "x, keys, axis", noun="ordered")
_new(".sorting", "unsort_by", "x, keys, axis", infer=_same_shape, noun="unsorted")
_new(
    ".sorting", "knot_beside", "knots, x, step, strictly=False", infer=_positions, data_places=NONE
)

_new("numpy", "copy", "a", infer=rules.converted, linear=True, keeps_entries=True)
_new("numpy", "eye", "N", infer=rules.array(rules.floats_unless_asked, rules.squares))
_new("numpy", "arange", "stop", infer=rules.array(_counts, rules.counted))
_made = partial(_new, for_functions=True, internal=True)
_made(
    "numpy",
    "array",
    "items",
    infer=rules.converted,
    transpose=transposes.handing_on,
    keeps_entries=True,
)
_made(
    "numpy",
    "zeros",
    "shape, dtype",
    infer=rules.surely_array(rules.floats_unless_asked, rules.any_shape),
    data_places=NONE,
    is_distinct=True,
    noun="zeros",
)

_view = partial(declare, Kind.VIEW, "numpy", linear=True, rearranges=True)
_view(
    "reshape",
    "a, shape",
    infer=rules.view(rules.reshaped),
    on_arrays="_0.reshape(_1)",
    noun="reshaped",
)
_view(
    "transpose",
    "a, axes=None",
    infer=rules.moved_axes(np.transpose, "axes"),
    on_arrays="_0.transpose(_1)",
    phrase="{}_transposed",
    noun="transposed",
)
_view(
    "matrix_transpose",
    "x",
    infer=rules.moved_axes(np.matrix_transpose),
    on_arrays="_0.mT",
    phrase="{}_transposed",
    noun="transposed",
)
_view("expand_dims", "a, axis", infer=rules.moved_axes(np.expand_dims, "axis"), noun="expanded")
_view("swapaxes", "a, axis1, axis2", infer=rules.moved_axes(np.swapaxes, "axis1", "axis2"))
_view(
    "moveaxis",
    "a, source, destination",
    infer=rules.moved_axes(np.moveaxis, "source", "destination"),
    data_places=FIRST,
    transpose=transposes.moveaxis,
    noun="moved",
)
_view("flip", "a, axis=None", infer=rules.view(rules.same_shape), noun="flipped")
_view("squeeze", "a, axis=None", noun="squeezed")
_view(
    "diagonal",
    "a, offset=0, axis1=0, axis2=1",
    infer=rules.view(rules.diagonal),
    discards=_SKIPS,
    read_only=True,
)
_view("broadcast_to", "array, shape", rearranges=False, read_only=True, noun="repeated")
_view(
    "asarray",
    "a",
    infer=rules.converted,
    linear=False,
    keeps_entries=True,
    transpose=transposes.handing_on,
    for_functions=True,
    internal=True,
)
_fitted = rules.array(rules.as_first)
declare(
    Kind.VIEW,
    ".arrays",
    "unbroadcast",
    "x, shape",
    infer=_fitted,
    linear=True,
    noun="summed",
)
_new(".arrays", "unbroadcast_copy", "x, shape", infer=_fitted, linear=True, noun="summed")
declare(Kind.VIEW, ".windows", "resized", "x, shape", linear=True, discards=_SKIPS)
declare(
    Kind.VIEW,
    ".windows",
    "differences",
    "x, n, axis, length, lagging",
    infer=rules.view(rules.of_length),
    linear=True,
    plain=plain.differences,
)

_join = partial(_new, "numpy", data_places=FIRST, noun="joined")
_join(
    "stack",
    "arrays, axis=0",
    infer=rules.surely_array(rules.joined, rules.stacked),
    transpose=transposes.stack,
)
_join(
    "concatenate",
    "arrays, axis=0",
    infer=rules.surely_array(rules.joined, rules.concatenated),
    transpose=transposes.concatenate,
)
_split = partial(declare, Kind.CONTAINER, linear=True, shared_places=FIRST, noun="parts")
_split(
    "numpy",
    "unstack",
    "x, axis=0",
    infer=rules.pieces(types.Is.TUPLE),
    syntax="np.unstack(_0, axis=_1)",
)
_split(
    ".places",
    "split",
    "ary, places, axis, evenly",
    infer=rules.pieces(types.Is.SEQUENCE),
    attribute="split_in_order",
)

_select = partial(_new, data_places=FIRST, linear=True)
_select(
    "numpy",
    "take",
    "a, indices, axis=None",
    discards=_SKIPS,
    on_arrays="_0.take(_1, _2)",
    noun="taken",
)
_select(
    "numpy",
    "take_along_axis",
    "arr, indices, axis",
    infer=rules.array(shape=rules.same_rank),
    discards=_SKIPS,
    noun="taken",
)
_select(
    "numpy",
    "repeat",
    "a, repeats, axis=None",
    infer=rules.array(shape=rules.same_rank),
    discards=_SKIPS,
)
_select("numpy", "roll", "a, shift, axis=None", infer=_same_shape)
_select("numpy", "tile", "A, reps")
_select(".places", "scatter_along_axis", "x, indices, axis, shape")
_select(
    ".containers",
    "scatter_add",
    "x, index, shape",
    linear=False,
    transpose=transposes.scatter_add,
    plain=plain.scatter_add,
    noun="scattered",
)
_new(
    ".containers",
    "replaced",
    "a, index, value",
    infer=rules.converted,
    data_places=(0, 2),
    transpose=transposes.replaced,
    discards=_SKIPS,
)
_new(".containers", "lasting", "sizes, index", data_places=EVERY)
_triangle = partial(
    _new,
    ".triangles",
    infer=rules.surely_array(rules.as_first, rules.as_matrices),
    linear=True,
    discards=_SKIPS,
    out="overwrite",
    noun="triangle",
)
_triangle("tril", "m, k=0", plain="np.tril")
_triangle("triu", "m, k=0", plain="np.triu")
_new(
    ".places",
    "pad",
    "array, pad_width, value",
    attribute="pad_constant",
    plain="np.pad(_0, _1, constant_values=_2)",
)
_new(".places", "pad_sources", "sizes, pad_width, mode")
_new(".places", "repeat_sources", "count, repeats")
_static(".places", "along", "index, axis, ndim", infer=_index)
_static(
    ".places", "diagonal_places", "rows, columns, offset", infer=_index, plain=plain.diagonal_places
)
_static(".distances", "upper_places", "count", infer=_index)
_static(".distances", "condensed_places", "X, checks", infer=_index)
_static(".places", "unpadded", "sizes, pad_width", plain=plain.unpadded)
_static(".places", "interleaved", "first, second")
_static(".places", "opposite", "shift", plain=plain.opposite)
_static(".arrays", "inverse_permutation", "axes", exact=by_running("inverse_permutation"))

_new(".polynomials", "polynomial", "p, x, lowered", infer=rules.array(shape=rules.of_argument(1)))
_new(
    ".polynomials",
    "power_sums",
    "weights, x, count, lowered",
    infer=rules.array(shape=rules.vector),
)
_new("numpy", "convolve", "a, v, mode", infer=rules.array(shape=rules.vector), linear=True)
_new(".convolutions", "signal_convolve", "in1, in2, mode, method", linear=True)
_new(".convolutions", "convolution correlation", "x, y, start, shape, method", linear=True)
_static(".convolutions", "convolved_shape", "first, second, mode, commutes")
_static(".convolutions", "centred_start", "first, second, window")

_transform = partial(_new, "numpy.fft", linear=True, is_transform=True)
_to_spectrum = partial(_transform, infer=rules.array(rules.maybe_complex), makes_complex=True)
_to_spectrum("fft ifft rfft", "a, n, axis, norm")
_to_spectrum("fftn ifftn rfftn", "a, s, axes, norm")
_transform("irfft", "a, n, axis, norm", infer=rules.array(rules.real))
_transform("irfftn", "a, s, axes, norm", infer=rules.array(rules.real))
_new("numpy.fft", "fftshift ifftshift", "x, axes", infer=_same_shape, linear=True)
_new(".fourier", "multiplicity", "n, axis, ndim")
_static(".fourier", "adjoint_norm", "norm")
_static(".fourier", "transform_axes", "ndim, s, axes")
_static(".fourier", "transform_lengths", "sizes, s, axes")
_static(".fourier", "transform_shape", "transform, sizes, s, axes")
_static(".fourier", "spectrum_dtype", "like, is_complex")
