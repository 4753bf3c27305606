"""The operations that are not made of others. Their gradients are rules, like any other's."""

import ast
import enum
import importlib
import inspect
from dataclasses import dataclass, replace
from functools import cache
from operator import attrgetter
from typing import Any

from .graph import Operation


class Kind(enum.Enum):
    """What the passes may assume about a primitive."""

    ELEMENTWISE = enum.auto()  # broadcasts its arguments into a new array
    PREDICATE = enum.auto()  # the same, of booleans
    PART = enum.auto()  # elementwise in its first argument, which it may return or view
    REDUCTION = enum.auto()  # a new array, with `axis` and `keepdims`
    NEW = enum.auto()  # any other new array
    VIEW = enum.auto()  # an array that may share memory with an argument
    CONTAINER = enum.auto()  # builds or opens a tuple, list or dict, or indexes an array
    STATIC = enum.auto()  # a shape, dtype, flag or equation: nothing to differentiate
    EXTERNAL = enum.auto()  # Python that a compiled function holds, printed as it is


@dataclass(eq=False, repr=False)
class Primitive(Operation):
    """`home` is the module that implements it as `attribute`; Python's own syntax has none."""

    kind: Kind
    home: str
    attribute: str
    results: int

    def implementation(self) -> Any:
        """The function that generated code calls."""
        return _implementation(self.home, self.attribute)

    @property
    def imported(self) -> str:
        """The name that generated code imports for it."""
        return self.attribute.partition(".")[0]


@cache
def _implementation(home: str, attribute: str) -> Any:
    return attrgetter(attribute)(importlib.import_module(home, __package__))


PRIMITIVES: dict[str, Primitive] = {}

ALIASES = {
    "absolute": "abs",
    "acos": "arccos",
    "acosh": "arccosh",
    "amax": "max",
    "amin": "min",
    "asin": "arcsin",
    "asinh": "arcsinh",
    "atan": "arctan",
    "atan2": "arctan2",
    "atanh": "arctanh",
    "conjugate": "conj",
    "permute_dims": "transpose",
    "pow": "power",
    "psi": "digamma",
    "true_divide": "divide",
}


def _parameter(text: str) -> inspect.Parameter:
    name, has_default, default = text.strip().partition("=")
    if name.startswith("*"):
        return inspect.Parameter(name[1:], inspect.Parameter.VAR_POSITIONAL)
    value = ast.literal_eval(default) if has_default else inspect.Parameter.empty
    return inspect.Parameter(name, inspect.Parameter.POSITIONAL_OR_KEYWORD, default=value)


def _declare(
    kind: Kind, home: str, names: str, parameters: str, attribute: str = "", results: int = 1
) -> None:
    signature = inspect.Signature([_parameter(text) for text in parameters.split(",")])
    for name in names.split():
        PRIMITIVES[name] = Primitive(name, signature, kind, home, attribute or name, results)


def _declare_special(names: str, parameters: str) -> None:
    """Spelt `special.beta`, which leaves such names as `beta` and `y0` to the user."""
    for name in names.split():
        _declare(Kind.ELEMENTWISE, "scipy", name, parameters, f"special.{name}")


_ARRAYS = "..support.arrays"
_BANDED = "..support.banded"
_CONTAINERS = "..support.containers"
_CONTRACTION = "..support.contraction"
_CONVOLUTIONS = "..support.convolutions"
_EQUATIONS = "..support.equations"
_MATRIX_FUNCTIONS = "..support.matrix_functions"
_PSEUDOINVERSES = "..support.pseudoinverses"
_SPECTRA = "..support.spectra"
_TENSOR_PRODUCTS = "..support.tensor_products"
_PLACES = "..support.places"

_declare(Kind.ELEMENTWISE, "numpy", "add subtract multiply divide power", "x1, x2")
_declare(Kind.ELEMENTWISE, "numpy", "floor_divide remainder", "x1, x2")
_declare(Kind.ELEMENTWISE, "numpy", "maximum minimum logaddexp hypot", "x1, x2")
_declare(Kind.ELEMENTWISE, "numpy", "negative reciprocal square sqrt abs sign", "x")
_declare(Kind.ELEMENTWISE, "numpy", "exp expm1 log log1p log2 log10", "x")
_declare(Kind.ELEMENTWISE, "numpy", "sin cos tan sinh cosh tanh", "x")
_declare(Kind.ELEMENTWISE, "numpy", "arcsin arccos arctan arcsinh arccosh arctanh", "x")
_declare(Kind.ELEMENTWISE, "numpy", "zeros_like ones_like", "a")
_declare(Kind.ELEMENTWISE, "numpy", "where", "condition, x, y")
_declare(Kind.ELEMENTWISE, "numpy", "clip", "a, a_min, a_max")
_declare(Kind.ELEMENTWISE, "scipy.special", "erf", "x")
_declare(Kind.ELEMENTWISE, "scipy.special", "erfc ndtr logit entr gammaln digamma", "x")
_declare(Kind.ELEMENTWISE, "scipy.special", "xlogy xlog1py", "x, y")
_declare(Kind.ELEMENTWISE, "..support.polygammas", "polygamma", "n, x")
_declare(Kind.ELEMENTWISE, "numpy", "exp2 cbrt", "x")
_declare(Kind.ELEMENTWISE, "numpy", "arctan2 copysign logaddexp2", "x1, x2")
_declare(Kind.ELEMENTWISE, _ARRAYS, "times", "x, y")
_declare(Kind.ELEMENTWISE, _ARRAYS, "minus_top", "x, top")
_declare(Kind.ELEMENTWISE, "numpy", "floor ceil trunc sinc", "x")
_declare(Kind.ELEMENTWISE, "numpy", "round", "a, decimals=0")
_declare(Kind.ELEMENTWISE, "numpy", "fmax fmin", "x1, x2")
_declare_special("gamma rgamma gammasgn erfcx erfinv erfcinv log_ndtr", "x")
_declare_special("i0 i1 j0 j1 k0 k1 y0 y1", "x")
_declare_special("iv ive jv kv yn", "v, x")
_declare_special("beta betaln", "a, b")
_declare_special("gammainc gammaincc", "a, x")
_declare_special("betainc", "a, b, x")
_declare_special("stdtr", "df, t")
_declare(Kind.ELEMENTWISE, "..support.polygammas", "polygamma_difference", "n, x, h")
_declare(Kind.ELEMENTWISE, "..support.polygammas", "digamma_half_step", "x")
_declare(Kind.ELEMENTWISE, "..support.series", "sinc_slope log1p_square log1p_square_excess", "x")
_declare(Kind.ELEMENTWISE, "..support.tails", "erfcx_slope", "x")
_declare(Kind.ELEMENTWISE, "..support.tails", "log_stdtr", "df, t")

_declare(Kind.PREDICATE, "numpy", "less less_equal greater greater_equal equal not_equal", "x1, x2")
_declare(Kind.PREDICATE, "numpy", "logical_and logical_or", "x1, x2")
_declare(Kind.PREDICATE, "numpy", "logical_not isfinite isinf isnan", "x")

_declare(Kind.PART, "numpy", "conj", "x")
_declare(Kind.PART, "numpy", "real imag", "val")
_declare(Kind.PART, _ARRAYS, "as_dtype", "x, dtype")
_declare(Kind.PART, "numpy", "nan_to_num", "x, copy=True, nan=0.0, posinf=None, neginf=None")
_declare(Kind.PART, "numpy", "real_if_close", "a, tol=100")

_declare(Kind.REDUCTION, "numpy", "sum mean", "a, axis=None, dtype=None, keepdims=False")
_declare(Kind.REDUCTION, "numpy", "max min", "a, axis=None, keepdims=False, initial=None")
_declare(Kind.REDUCTION, "numpy", "prod", "a, axis=None, dtype=None, keepdims=False")
_declare(Kind.REDUCTION, "..support.sums", "broadcast_sum", "x, axis")
_declare(Kind.REDUCTION, "..support.norms", "euclidean_norm", "x, axis=None, keepdims=False")
_declare(Kind.REDUCTION, "..support.norms", "root_mean_square", "x, eps, axis=None, keepdims=False")
_declare(Kind.NEW, _ARRAYS, "greatest_entry", "x")

_declare(Kind.NEW, "numpy", "matmul", "x1, x2")
_declare(Kind.NEW, "numpy", "copy", "a")
_declare(Kind.NEW, _ARRAYS, "unbroadcast_copy", "x, shape")
_declare(Kind.NEW, "numpy", "eye", "N")
_declare(Kind.NEW, "numpy.linalg", "solve", "a, b")
_declare(Kind.NEW, "numpy.linalg", "inv det", "a")
_declare(Kind.NEW, "numpy.linalg", "cholesky", "a, upper=False")
_declare(Kind.NEW, "numpy", "trace", "a, offset=0, axis1=0, axis2=1, dtype=None")
_declare(Kind.NEW, "..support.products", "dot", "a, b")
_declare(Kind.NEW, "..support.scans", "cumsum", "a, axis=None, dtype=None")
_declare(Kind.NEW, "..support.scans", "reverse_cumsum product_of_others", "a, axis")
_declare(Kind.NEW, "..support.products", "on_diagonal", "sizes, offset, axis1, axis2")
_declare(Kind.NEW, "..support.determinants", "cofactors log_abs_det", "a")
_declare(Kind.NEW, "..support.distances", "cdist", "XA, XB, metric", attribute="row_distances")
_declare(Kind.NEW, "..support.distances", "weighted_gaps", "weights, XA, XB")
_declare(Kind.NEW, "..support.distances", "gap_products", "directions, XA, XB")
_declare(Kind.NEW, "..support.triangles", "tril triu", "m, k=0")
_declare(Kind.NEW, "..support.triangular", "triangular_solve", "a, b, trans, lower, unit_diagonal")
_declare(Kind.NEW, _BANDED, "banded_solve", "ab, b, trans, lower, unit_diagonal, layout")
_declare(Kind.STATIC, _BANDED, "general_layout", "l_and_u, bands")
_declare(Kind.NEW, _BANDED, "band_matrix", "ab, lower, layout")
_declare(Kind.NEW, _BANDED, "band_product", "u, v, bands, lower, layout, skip_diagonal")
_declare(
    Kind.NEW,
    "..support.band_products",
    "banded_matmul",
    "ab, x, transposed, lower, layout, skip_diagonal",
)
_declare(Kind.NEW, _CONTRACTION, "einsum_onto", "subscripts, shape, *operands")

_declare(Kind.NEW, "numpy.linalg", "eigh eigvalsh", "a, UPLO")
_declare(Kind.NEW, "numpy.linalg", "eig slogdet", "a")
_declare(Kind.NEW, "numpy.linalg", "svdvals", "x")
_declare(Kind.NEW, "numpy.linalg", "svd", "a, full_matrices=True")
_declare(Kind.NEW, "numpy.linalg", "qr", "a, mode")
_declare(Kind.NEW, _SPECTRA, "ties negligible", "values")
_declare(Kind.NEW, _SPECTRA, "real_entries unless_defective", "vectors")
_declare(Kind.NEW, _SPECTRA, "denoised", "m")
_declare(Kind.NEW, _SPECTRA, "indifferent", "turn, coupling, weights")
_declare(Kind.NEW, _SPECTRA, "over_gaps", "x, values, free")
_declare(Kind.NEW, _SPECTRA, "over_sizes", "x, sizes, free")
_declare(Kind.NEW, _SPECTRA, "with_columns", "m, count")
_declare(Kind.NEW, _SPECTRA, "spare_columns", "basis, cotangent, count")
_declare(Kind.NEW, _SPECTRA, "end_row", "size, last")
_declare(Kind.NEW, _MATRIX_FUNCTIONS, "expm sqrtm", "A")
_declare(Kind.NEW, _MATRIX_FUNCTIONS, "expm_derivative", "a, e")
_declare(Kind.NEW, _MATRIX_FUNCTIONS, "solve_sylvester", "a, b, q")
_declare(Kind.NEW, _PSEUDOINVERSES, "truncated_inverse", "a, cutoff")
_declare(Kind.STATIC, _PSEUDOINVERSES, "pinv_cutoff", "rcond, rtol, sizes, like")
_declare(Kind.STATIC, _PSEUDOINVERSES, "lstsq_cutoff", "rcond, sizes")
_declare(Kind.STATIC, _PSEUDOINVERSES, "in_double", "dtype")
_declare(Kind.NEW, _TENSOR_PRODUCTS, "cross_product", "a, b")
_declare(Kind.STATIC, _TENSOR_PRODUCTS, "tensordot_equation", "left, right, axes")
_declare(Kind.STATIC, _TENSOR_PRODUCTS, "kron_shape", "left, right")
_declare(Kind.STATIC, _TENSOR_PRODUCTS, "binary_digits", "n")
_declare(Kind.REDUCTION, "..support.norms", "power_norm", "x, p, axis=None, keepdims=False")
_declare(Kind.STATIC, "..support.norms", "norm_axes", "ord, axis, ndim")
_declare(Kind.STATIC, "..support.norms", "real_number", "value")
MATRIX_MASKS = frozenset({"ties", "negligible", "real_entries", "indifferent", "end_row"})
SPECTRAL = ("eigh", "eigvalsh", "eig", "svd", "svdvals", "qr", "sqrtm", "truncated_inverse")
# Some results of the first are real whatever they are given; those of the second may be complex.
FACTORISATIONS = frozenset({"eigh", "svd", "slogdet"})
LEAVING_THE_REALS = frozenset({"eig", "sqrtm"})

_declare(Kind.NEW, "numpy.fft", "fft ifft rfft irfft", "a, n, axis, norm")
_declare(Kind.NEW, "numpy.fft", "fftn ifftn rfftn irfftn", "a, s, axes, norm")
_declare(Kind.NEW, "numpy.fft", "fftshift ifftshift", "x, axes")
_declare(Kind.NEW, "..support.fourier", "multiplicity", "n, axis, ndim")
_declare(Kind.STATIC, "..support.fourier", "adjoint_norm", "norm")
_declare(Kind.STATIC, "..support.fourier", "transform_axes", "ndim, s, axes")
_declare(Kind.STATIC, "..support.fourier", "transform_lengths", "sizes, s, axes")
_declare(Kind.STATIC, "..support.fourier", "transform_shape", "transform, sizes, s, axes")
_declare(Kind.STATIC, "..support.fourier", "spectrum_dtype", "like, is_complex")
_declare(Kind.VIEW, "..support.windows", "resized", "x, shape")
_declare(Kind.NEW, "..support.scans", "cumprod", "a, axis=None, dtype=None")
_declare(Kind.NEW, "..support.scans", "product_before", "a, axis")
_declare(Kind.NEW, "..support.scans", "carried_sum", "x, factors, axis, backwards")
_declare(Kind.NEW, "numpy", "sort", "a, axis, kind")
_declare(Kind.NEW, "..support.sorting", "sort_by unsort_by", "x, keys, axis")
_declare(
    Kind.REDUCTION, "..support.sorting", "middle_entry", "a, axis=None, keepdims=False, upper=False"
)
_declare(Kind.NEW, "numpy", "partition", "a, kth, axis")
_declare(Kind.NEW, "..support.sorting", "knot_beside", "knots, x, step, strictly=False")
_declare(Kind.VIEW, "..support.windows", "differences", "x, n, axis, length, lagging")
_declare(Kind.STATIC, "..support.weights", "weight_shape", "weights, sizes, axis")
_declare(Kind.NEW, "..support.polynomials", "polynomial", "p, x, lowered")
_declare(Kind.NEW, "..support.polynomials", "power_sums", "weights, x, count, lowered")
_declare(Kind.NEW, "numpy", "convolve", "a, v, mode")
_declare(Kind.NEW, _CONVOLUTIONS, "signal_convolve", "in1, in2, mode, method")
_declare(Kind.NEW, _CONVOLUTIONS, "convolution correlation", "x, y, start, shape, method")
_declare(Kind.STATIC, _CONVOLUTIONS, "convolved_shape", "first, second, mode, commutes")
_declare(Kind.STATIC, _CONVOLUTIONS, "centred_start", "first, second, window")
# Whatever they are given, their result is complex, or else real.
TO_SPECTRUM = frozenset({"fft", "ifft", "rfft", "fftn", "ifftn", "rfftn"})
FROM_SPECTRUM = frozenset({"irfft", "irfftn"})

_LAYOUT, _UNFOLDING = "..support.window_layout", "..support.unfolding"
_WINDOW_PRODUCTS, _RESAMPLING = "..support.window_products", "..support.resampling"
_declare(Kind.STATIC, _LAYOUT, "window_shape", "kernel_size")
_declare(Kind.STATIC, _LAYOUT, "window_steps pooling_steps", "kernel, stride, padding, dilation")
_declare(Kind.STATIC, _LAYOUT, "transposed_steps", "stride, padding, dilation")
_declare(Kind.STATIC, _LAYOUT, "centred_steps", "kernel")
_declare(Kind.STATIC, _LAYOUT, "window_count", "size, kernel, steps, ceil_mode=False")
_declare(Kind.STATIC, _LAYOUT, "covered_size", "count, kernel, steps, output_padding")
_declare(Kind.NEW, _LAYOUT, "window_areas", "size, kernel, count, steps, with_padding, dtype")
_declare(Kind.NEW, _UNFOLDING, "unfold window_sum window_argmax", "x, kernel, count, steps")
_declare(Kind.NEW, _UNFOLDING, "fold", "windows, size, steps")
_declare(Kind.NEW, _WINDOW_PRODUCTS, "unfold_matmul", "images, filters, count, steps")
_declare(Kind.NEW, _WINDOW_PRODUCTS, "unfold_outer", "images, maps, kernel, steps")
_declare(Kind.NEW, _WINDOW_PRODUCTS, "matmul_fold", "maps, filters, size, steps")
_declare(Kind.STATIC, _RESAMPLING, "scaled_size", "old, size, scale_factor")
_declare(Kind.STATIC, _RESAMPLING, "pooled_size", "old, output_size")
_declare(
    Kind.STATIC,
    _RESAMPLING,
    "interpolation",
    "rank, mode, align_corners=None, scale_factor=None, recompute=None",
)
_declare(Kind.NEW, _RESAMPLING, "resample", "x, size, methods, transposed=False")
_declare(Kind.NEW, "..support.classes", "class_indices", "labels, count, ignore_index=None")
_declare(Kind.NEW, "..support.classes", "pick_class", "x, classes")
_declare(Kind.NEW, "..support.classes", "add_at_class", "x, classes, more")
_declare(Kind.STATIC, "..support.classes", "holds_floats", "x")
_declare(Kind.STATIC, "..support.classes", "required_shape", "name, given, wanted")
_declare(Kind.NEW, "..support.draws", "uniform_draws", "shape, seed")

_declare(Kind.VIEW, _CONTRACTION, "einsum", "subscripts, *operands", attribute="contract")
_declare(Kind.VIEW, "numpy", "reshape", "a, shape")
_declare(Kind.VIEW, "numpy", "transpose", "a, axes=None")
_declare(Kind.VIEW, "numpy", "matrix_transpose", "x")
_declare(Kind.VIEW, "numpy", "expand_dims", "a, axis")
_declare(Kind.VIEW, "numpy", "broadcast_to", "array, shape")
_declare(Kind.VIEW, _ARRAYS, "unbroadcast", "x, shape")
_declare(Kind.VIEW, "", "alias", "x, *tags")  # x, as a value of its own for each set of tags
_declare(Kind.VIEW, "", "cotangent", "g, shape, dtype")

_declare(Kind.CONTAINER, "", "getitem", "a, index")
_declare(Kind.CONTAINER, "", "pack chain", "*items")  # a tuple of items; of several tuples' items
_declare(Kind.CONTAINER, "..support.outputs", "named_outputs", "value, names")
_declare(Kind.VIEW, "", "cotangents", "g, outputs")

_declare(Kind.NEW, "numpy", "arange", "stop")
_declare(Kind.NEW, "numpy", "stack concatenate", "arrays, axis=0")
_declare(Kind.NEW, "numpy", "take", "a, indices, axis=None")
_declare(Kind.NEW, "numpy", "take_along_axis", "arr, indices, axis")
_declare(Kind.NEW, "numpy", "repeat", "a, repeats, axis=None")
_declare(Kind.NEW, "numpy", "roll", "a, shift, axis=None")
_declare(Kind.NEW, "numpy", "tile", "A, reps")
_declare(Kind.NEW, _CONTAINERS, "scatter_add", "x, index, shape")
_declare(Kind.NEW, _PLACES, "scatter_along_axis", "x, indices, axis, shape")
_declare(Kind.NEW, _PLACES, "pad", "array, pad_width, value", attribute="pad_constant")
_declare(Kind.NEW, _PLACES, "pad_sources", "sizes, pad_width, mode")
_declare(Kind.NEW, _CONTAINERS, "replaced", "a, index, value")
_declare(Kind.NEW, _CONTAINERS, "lasting", "sizes, index")
_declare(Kind.NEW, _PLACES, "repeat_sources", "count, repeats")
_declare(Kind.VIEW, "numpy", "flip squeeze", "a, axis=None")
_declare(Kind.VIEW, "numpy", "moveaxis", "a, source, destination")
_declare(Kind.VIEW, "numpy", "swapaxes", "a, axis1, axis2")
_declare(Kind.VIEW, "numpy", "diagonal", "a, offset=0, axis1=0, axis2=1")
_declare(Kind.CONTAINER, _CONTAINERS, "split_like", "g, arrays, axis")
_declare(Kind.CONTAINER, _PLACES, "split", "ary, places, axis, evenly", attribute="split_in_order")
_declare(Kind.CONTAINER, "numpy", "unstack", "x, axis=0")
_declare(Kind.STATIC, _PLACES, "along", "index, axis, ndim")
_declare(Kind.STATIC, _PLACES, "unpadded", "sizes, pad_width")
_declare(Kind.STATIC, _PLACES, "diagonal_places", "rows, columns, offset")
_declare(Kind.STATIC, "..support.distances", "upper_places", "count")
_declare(Kind.STATIC, "..support.distances", "condensed_places", "X, checks")
_declare(Kind.STATIC, _PLACES, "interleaved", "first, second")
_declare(Kind.STATIC, _PLACES, "opposite", "shift")
_BEFORE_STRUCTURE = {*PRIMITIVES}
_declare(Kind.CONTAINER, "", "pack_list chain_lists", "*items")
_declare(Kind.CONTAINER, "", "pack_dict", "keys, *values")
_declare(Kind.CONTAINER, "", "item_of", "a, index, item")  # a[index], which is at hand already
_declare(Kind.CONTAINER, "", "unpack", "items")  # no gradient passes: `item_of` gives it a way
_declare(Kind.CONTAINER, "", "record", "*values")  # what a trip keeps for its backward
_declare(Kind.CONTAINER, "", "restore", "record")
# In a graph these give a changed copy of their first argument. Printed, they change it in place.
_declare(Kind.CONTAINER, "", "setitem", "a, index, value")
_declare(Kind.CONTAINER, "", "append", "items, item")
_declare(Kind.CONTAINER, _CONTAINERS, "add_at", "total, index, more")
_declare(Kind.CONTAINER, _CONTAINERS, "take_out", "g, index", results=2)
_declare(Kind.CONTAINER, _CONTAINERS, "split_last", "g", results=2)
_declare(Kind.CONTAINER, _CONTAINERS, "accumulate", "total, more")
_declare(Kind.CONTAINER, _CONTAINERS, "zero_gradient", "like")
_declare(Kind.CONTAINER, _CONTAINERS, "split_items", "g, parts")
_declare(Kind.CONTAINER, _CONTAINERS, "fit_like", "g, like")
_declare(Kind.CONTAINER, _CONTAINERS, "writable", "value")
_declare(Kind.VIEW, "numpy", "asarray", "a")
_declare(Kind.NEW, "numpy", "array", "items")
_declare(Kind.NEW, "numpy", "zeros", "shape, dtype")
_declare(Kind.NEW, "..support.masks", "masked_matmul", "x1, x2, slot")
_declare(Kind.NEW, "..support.masks", "masked_einsum", "subscripts, shape, slot, *operands")
_declare(Kind.VIEW, "", "like", "g, value")  # g, which is known to have the value's shape
# Only the compiler and the reverse pass write these.
STRUCTURE = frozenset({*PRIMITIVES} - _BEFORE_STRUCTURE - {"add_at"})

_declare(Kind.STATIC, "numpy", "shape ndim", "a")
_declare(Kind.STATIC, "numpy", "size", "a, axis=None")
_declare(Kind.STATIC, "numpy", "iscomplexobj", "x")
_declare(Kind.STATIC, "numpy", "broadcast_shapes", "*shapes")
_declare(Kind.STATIC, "", "dtype", "a")
_declare(Kind.STATIC, "", "largest_float float_epsilon", "dtype")
FINFO = {"max": "largest_float", "eps": "float_epsilon"}
_declare(Kind.STATIC, "", "is_none not", "x")
_declare(Kind.STATIC, "", "contains", "items, x")
_declare(Kind.STATIC, "builtins", "len tuple reversed", "items")
_declare(Kind.STATIC, "builtins", "range slice", "*bounds")
_declare(Kind.STATIC, _ARRAYS, "reduced_shape", "shape, axis, keepdims")
_declare(Kind.STATIC, _ARRAYS, "reduced_size", "shape, axis")
_declare(Kind.STATIC, _ARRAYS, "matmul_shape", "left, right")
_declare(Kind.STATIC, _ARRAYS, "inverse_permutation", "axes")
_declare(Kind.STATIC, _EQUATIONS, "exchange", "subscripts, slot")
_declare(Kind.STATIC, _EQUATIONS, "einsum_shape", "subscripts, *operands")

# What only the parser and the passes write; a formula cannot call these by name.
INTERNAL = frozenset(
    {"alias", "cotangent", "pack", "chain", "dtype", "is_none", "not", "contains"}
    | {"broadcast_sum", "named_outputs", "cotangents", *STRUCTURE}
)
# Each entry of the result comes from the first argument; the others say from where.
SELECTIONS = frozenset(
    {"getitem", "take", "take_along_axis", "repeat", "scatter_add", "scatter_along_axis"}
    | {"replaced", "pick_class", "add_at_class"}
)
# They give integers, whatever they are given, so no gradient passes through them.
POSITIONS = frozenset({"knot_beside", "class_indices", "window_argmax"})
# Their result can take the place of their first argument.
OVERWRITING = frozenset({"tril", "triu", "add_at_class"})
MUTATING = frozenset({"setitem", "append", "add_at", "take_out", "split_last"})


@cache
def with_results(name: str, count: int) -> Primitive:
    """`unpack` or `restore`, for this many values."""
    return replace(PRIMITIVES[name], results=count)


def primitive_name(op: Operation) -> str | None:
    """The name of a primitive. A rule, which may have the same name, gives None."""
    return op.name if isinstance(op, Primitive) else None
