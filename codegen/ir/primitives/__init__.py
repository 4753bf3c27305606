"""The operations that are not made of others, one record for each, by family."""

from . import arrays, containers, elementwise, layers, linear_algebra, measures  # noqa: F401
from .batching import declare_batching
from .record import (
    PRIMITIVES,
    Discard,
    Kind,
    Primitive,
    Risk,
    Switch,
    primitive_name,
    primitive_of,
    with_results,
)

declare_batching()

__all__ = [
    "ALIASES",
    "FINFO",
    "PRIMITIVES",
    "Discard",
    "Kind",
    "Primitive",
    "Risk",
    "Switch",
    "primitive_name",
    "primitive_of",
    "with_results",
]

# NumPy's and SciPy's other names for some of them.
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
FINFO = {"max": "largest_float", "eps": "float_epsilon"}
