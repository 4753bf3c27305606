"""What the compiler knows of library functions and methods, apart from their gradients."""


def _names(text: str) -> frozenset[str]:
    return frozenset(text.split())


# They count, compare, round or make something new, so nothing passes through them.
DISCRETE = _names(
    """all allclose any argmax argmin argpartition argsort argwhere array_equal bool ceil
    count_nonzero diag_indices diag_indices_from digitize dtype empty empty_like equal eye
    finfo fix flatnonzero floor floor_divide format greater greater_equal hasattr identity
    iinfo indices int int8 int16 int32 int64 intp isclose iscomplexobj isfinite isin isinf
    isinstance isnan isneginf isposinf isreal isrealobj isscalar issparse ix_ len less
    less_equal lexsort logical_and logical_not logical_or logical_xor matrix_rank nanargmax
    nanargmin ndim nonzero not_equal ones ones_like ravel_multi_index repr result_type rint
    round around searchsorted shape signbit size str tri tril_indices tril_indices_from
    triu_indices triu_indices_from trunc type uint8 unravel_index zeros zeros_like keys
    startswith endswith index count array_equiv broadcast_shapes can_cast iscomplex isdtype
    issubdtype iterable rankdata"""
)

# Their result is always an array of its own.
CREATING = _names(
    """arange concatenate copy empty empty_like eye flatten full full_like hstack identity linspace
    ones ones_like outer stack toarray tri vstack zeros zeros_like"""
)
# Their result is a number or an array of its own.
COMPUTING = _names(
    """cdist cholesky cho_solve clip cumsum det dot inv logsumexp max mean min norm prod softmax
    solve solve_triangular std sum trace tril triu var where"""
)
# Their result may be, or be a view of, an argument.
VIEWING = _names(
    """asmatrix float32 float64
    array_split as_strided asanyarray asarray asarray_chkfinite ascontiguousarray asfortranarray
    atleast_1d atleast_2d atleast_3d broadcast_arrays broadcast_to conj conjugate diag
    diagonal diff dsplit einsum expand_dims flip fliplr flipud get hsplit imag matrix_power
    matrix_transpose moveaxis permute_dims ravel real real_if_close require reshape rollaxis
    rot90 sliding_window_view split squeeze swapaxes tocsc tocsr transpose trim_zeros
    unstack view vsplit"""
)

# They change an argument, in a way that the compiler does not follow.
CHANGING = _names(
    """at clear copyto discard itemset partition popitem put remove
    resize setattr setdiag setfield setflags shuffle sort byteswap sum_duplicates"""
)
# Those of them that as functions of NumPy's return a new array.
CHANGING_ONLY_AS_METHODS = frozenset({"partition", "resize", "sort"})

# They give float64, whatever they are given.
IN_FLOAT64 = ("scipy.stats.", "numpy.interp")
# They are called for what they do.
REPORTING = ("print", "warnings.", "logging.", "numpy.testing.", "time.")
# A function that uses one of these is compiled for complex values from the start.
COMPLEX_AWARE = _names(
    """angle complex complex64 complex128 conj conjugate eig eigvals imag polyroots real roots sqrtm
    fft fft2 fftn ifft ifft2 ifftn rfft rfft2 rfftn irfft irfft2 irfftn hfft ihfft lambertw"""
)
# But a rewrite uses these only so that it also holds for complex values.
FOR_ANY_FIELD = _names("conj real")
