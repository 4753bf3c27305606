"""The functions that a compiled file may hold, and their parameters."""

import inspect
from collections.abc import Sequence

_P = inspect.Parameter
SUMMARIES = {
    "forward": "Return the output.",
    "vjp": "Return the output, and a function from its cotangent to the gradients.",
    "_vjp": "If `lasting`, the pullback keeps nothing that a caller can change.",
    "backward": "Return the gradients. Keeps no state.",
    "value_and_grad": "Return the output, one real number, and its gradients.",
    "_carefully": "The same, where an entry that is discarded may be NaN or infinite.",
    "grad": "Return the gradients of the output, one real number.",
    "jvp": "Return the output, and how it moves as the inputs move along their tangents.",
    "hvp": "Return the Hessian times v, as the gradient of the slope along v.",
    "hessp": "Return the Hessian times the second argument, as `scipy.optimize.minimize` asks.",
    "jacobian": "Return the derivative of each entry of the output in each entry of the inputs.",
    "hessian": "Return the second derivatives of the output, one real number.",
    "sparse_jacobian": "Return the Jacobian, flattened, as a `scipy.sparse.csr_array`.",
    "sparse_hessian": "Return the Hessian, flattened, as a `scipy.sparse.csr_array`.",
    "_by_columns": "Return the Jacobian times the seeds, the output and the inputs.",
    "_by_rows": "Return the transposed Jacobian times the seeds, the output and the inputs.",
    "_curvature": "Return the Hessian times the seeds, and the inputs twice.",
    "_pattern": "The same, with the set of entries that each depends on in place of its value.",
    "_hessian_pattern": "The same, with the set of entries that each depends on.",
    "_structure": "Note all that the pattern depends on.",
    "_hessian_structure": "Note all that the Hessian's pattern depends on.",
}
# The parts that each of these calls. They take something to start from, and then every argument.
MATRICES = {
    "jacobian": ("_by_columns", "_by_rows"),
    "hessian": ("_curvature",),
    "sparse_jacobian": ("_by_columns", "_by_rows", "_pattern", "_structure"),
    "sparse_hessian": ("_curvature", "_hessian_pattern", "_hessian_structure"),
}
PARTS = tuple(dict.fromkeys(part for parts in MATRICES.values() for part in parts))
FIRST_ORDER = ("forward", "vjp", "backward", "value_and_grad", "grad")
METHODS = (*FIRST_ORDER, "jvp", "hvp", "hessp", *MATRICES)
OF_ONE_NUMBER = ("value_and_grad", "grad", "hvp", "hessp", "hessian", "sparse_hessian")
# The name and the place of the argument that a function takes beside the user's.
EXTRA = {"backward": ("g", 0), "jvp": ("tangents", 0), "hvp": ("v", 0), "hessp": ("p", 1)}


def unused(name: str, taken: Sequence[str]) -> str:
    while name in taken:
        name += "_"
    return name


def with_extra(function: str, own: Sequence[inspect.Parameter]) -> list[inspect.Parameter]:
    """The parameters of one of the functions. Those up to its extra one are required."""
    if function not in EXTRA:
        return [*own]
    name, place = EXTRA[function]
    kind = min(own[0].kind, _P.POSITIONAL_OR_KEYWORD)
    first = [x.replace(kind=kind, default=_P.empty) for x in own[:place]]
    return [*first, _P(unused(name, [x.name for x in own]), kind), *own[place:]]


def signature_of(function: str, own: Sequence[inspect.Parameter]) -> inspect.Signature:
    """That of a method of a compiled function."""
    chooses = function in ("vjp", "backward") and all(x.name != "wrt" for x in own)
    wrt = [_P("wrt", _P.KEYWORD_ONLY, default=None)] * chooses
    return inspect.Signature(sorted([*with_extra(function, own), *wrt], key=lambda x: x.kind))
