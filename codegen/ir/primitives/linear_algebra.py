"""The primitives of matrices: products, solves and factorisations."""

from dataclasses import replace
from functools import partial

from .. import plain, types
from .. import type_rules as rules
from ..constants import by_running
from .record import EVERY, NONE, PRIMITIVES, Discard, Kind, declare

_new, _static = partial(declare, Kind.NEW), partial(declare, Kind.STATIC)
_SKIPS = Discard.SKIPS
_same_shape = rules.array(shape=rules.same_shape)
_of_both = rules.array(shape=rules.broadcast_of(2))
_for_each_matrix = rules.computed(rules.usual, rules.without_axes(2))
_real_for_each = rules.computed(rules.real, rules.without_axes(2))
_real_rows = rules.array(rules.real, rules.without_axes(1))

_product = partial(_new, linear=True, takes_sparse=True, noun="product", phrase="{}_{}")
_matmul = rules.computed(rules.promoted, rules.product)
_product("numpy", "matmul", "x1, x2", infer=_matmul, syntax="_0 @ _1", roles=("left", "right"))
_product(
    ".products",
    "dot",
    "a, b",
    infer=rules.computed(rules.promoted, rules.dotted),
    plain="np.dot(_0, _1)",
)
_masked = partial(_product, ".masks", linear=False, for_functions=True, internal=True)
_masked(
    "masked_matmul", "x1, x2, slot", infer=_matmul, data_places=(0, 1), plain=plain.masked_matmul
)
_masked(
    "masked_einsum",
    "subscripts, shape, slot, *operands",
    takes_sparse=False,
    phrase="",
    plain=plain.masked_einsum,
)
_new(
    ".contraction",
    "einsum_onto",
    "subscripts, shape, *operands",
    linear=True,
    plain=plain.einsum_onto,
    noun="product",
)
declare(
    Kind.VIEW,
    ".contraction",
    "einsum",
    "subscripts, *operands",
    attribute="contract",
    infer=rules.array(shape=rules.contracted),
    linear=True,
    shared_places=EVERY,
    plain=plain.einsum,
    noun="product",
)
_static(".equations", "exchange", "subscripts, slot", exact=by_running("exchange"))
_static(".equations", "einsum_shape", "subscripts, *operands")
_static(".arrays", "matmul_shape", "left, right")
_new(".tensor_products", "cross_product", "a, b", infer=_of_both, plain=plain.cross_product)
_static(".tensor_products", "tensordot_equation", "left, right, axes")
_static(".tensor_products", "kron_shape", "left, right")
_static(".tensor_products", "binary_digits", "n")
_new(
    "numpy",
    "trace",
    "a, offset=0, axis1=0, axis2=1, dtype=None",
    infer=rules.computed(rules.summed, rules.traced),
    linear=True,
    discards=_SKIPS,
)
_new(
    ".products",
    "on_diagonal",
    "sizes, offset, axis1, axis2",
    infer=rules.array(rules.always(types.BOOLEAN), rules.of_matrix),
    plain=plain.on_diagonal,
)
_new(".distances", "cdist", "XA, XB, metric", attribute="row_distances")
_doubles = rules.array(rules.always(types.FLOAT64))
_like_points = rules.array(rules.always(types.FLOAT64), rules.of_argument(1))
_new(".distances", "weighted_gaps", "weights, XA, XB", infer=_like_points)
_new(".distances", "gap_products", "directions, XA, XB", infer=_doubles)

_solved = rules.array(shape=rules.solved)
_new("numpy.linalg", "solve", "a, b", infer=_solved, noun="solution")
_new("numpy.linalg", "inv", "a", infer=_same_shape)
_new("numpy.linalg", "cholesky", "a, upper=False", infer=_same_shape, discards=_SKIPS)
_new("numpy.linalg", "det", "a", infer=_for_each_matrix)
_new("numpy.linalg", "slogdet", "a", infer=rules.several(_for_each_matrix, _real_for_each))
_new(".determinants", "cofactors", "a", infer=_same_shape)
_new(
    ".triangular",
    "triangular_solve",
    "a, b, trans, lower, unit_diagonal",
    plain=plain.triangular_solve,
    infer=_solved,
    shape_function="matmul_shape",
    discards=_SKIPS,
    noun="solution",
)
_new(".banded", "banded_solve", "ab, b, trans, lower, unit_diagonal, layout", noun="solution")
_static(".banded", "general_layout", "l_and_u, bands")
_new(".banded", "band_matrix", "ab, lower, layout", linear=True, discards=_SKIPS)
_new(".banded", "band_product", "u, v, bands, lower, layout, skip_diagonal", linear=True)
_new(
    ".band_products",
    "banded_matmul",
    "ab, x, transposed, lower, layout, skip_diagonal",
    noun="product",
)

_sparse = partial(_new, data_places=(0, 1), linear=True, noun="product")
_columns, _stored = (rules.array(rules.promoted, x) for x in (rules.same_columns, rules.vector))
_sparse(".stored", "sparse_matmul", "values, x, places, adjoint", infer=_columns)
_sparse(".stored", "sparse_outer", "u, v, places", infer=_stored)
_sparse(
    ".stored_systems",
    "sparse_solve",
    "values, b, places, adjoint",
    infer=rules.array(shape=rules.of_argument(1)),
    linear=False,
    noun="solution",
)

_factorise = partial(_new, "numpy.linalg", factorises=True, noun="factors")
_complex = partial(rules.array, rules.maybe_complex)
_left, _right = (rules.array(shape=rules.factor(*x)) for x in [("mk", "mm"), ("kn", "nn")])
_upper, _singular = (
    rules.array(shape=rules.factor("kn", "mn")),
    rules.array(rules.real, rules.factor("k", "k")),
)
_spectrum = rules.several(_complex(rules.without_axes(1)), _complex(rules.same_shape))
_factorise("eigh", "a, UPLO", infer=rules.several(_real_rows, _same_shape), discards=_SKIPS)
_factorise("eigvalsh", "a, UPLO", infer=_real_rows, discards=_SKIPS)
_factorise("eig", "a", infer=_spectrum, makes_complex=True)
_factorise("svdvals", "x", infer=_singular)
_factorise("svd", "a, full_matrices=True", infer=rules.several(_left, _singular, _right))
_factorise("qr", "a, mode", infer=rules.several(_left, _upper))

_mask = partial(_new, ".spectra", infer=rules.array(rules.always(types.BOOLEAN)), data_places=NONE)
_mask("ties negligible", "values")
_mask("real_entries", "vectors")
_mask("indifferent", "turn, coupling, weights")
_mask("end_row", "size, last")
_new(".spectra", "unless_defective", "vectors", data_places=NONE, noun="checked")
_new(".spectra", "spare_columns", "basis, cotangent, count", data_places=NONE)
_new(".spectra", "denoised", "m", infer=_same_shape)
_new(
    ".spectra",
    "over_gaps",
    "x, values, free",
    infer=rules.array(shape=rules.of_pairs),
    noun="ratio",
)
_new(".spectra", "over_sizes", "x, sizes, free", infer=_of_both, noun="ratio")
_new(".spectra", "with_columns", "m, count", noun="padded")
_new(".matrix_functions", "expm", "A", infer=_same_shape, factorises=True)
_new(
    ".matrix_functions",
    "sqrtm",
    "A",
    infer=_complex(rules.same_shape),
    makes_complex=True,
    factorises=True,
)
_new(".matrix_functions", "expm_derivative", "a, e", infer=_of_both, factorises=True)
_like_last = rules.array(shape=rules.of_last_matrices)
_new(".matrix_functions", "solve_sylvester", "a, b, q", infer=_like_last, factorises=True)
_new("numpy.linalg", "truncated_inverse", "a, cutoff", attribute="pinv", factorises=True)
_static(
    ".pseudoinverses", "pinv_cutoff", "rcond, rtol, sizes, like", infer=rules.fixed(types.NUMBER)
)
_static(".pseudoinverses", "lstsq_cutoff", "rcond, sizes", infer=rules.fixed(types.NUMBER))
_static(".pseudoinverses", "in_double", "dtype", noun="wide_dtype")

_new(".spectra", "nan_at_ties", "x, values", infer=_of_both, noun="checked")
_new(".determinants", "cofactor_derivative", "a, e")


def _unlike_its_rule(spelling: str, name: str, parameters: str) -> None:
    """A formula that writes `spelling` runs the primitive. Its derivative runs the rule `name`."""
    declare(
        Kind.VIEW,
        ".spectra",
        spelling,
        parameters,
        infer=rules.view(rules.same_shape),
        noun="checked",
    )
    PRIMITIVES[spelling] = PRIMITIVES[name] = replace(PRIMITIVES[spelling], name=name)


_unlike_its_rule("unless_tied", "tie_check", "x, values, singular=False")
_unlike_its_rule("unless_turned", "turn_check", "x, weights")
_unlike_its_rule("first_order", "tie_order", "x, values")
