"""Calls into `scipy.sparse` that a gradient may pass through."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from ..errors import UserError
from .context import Context
from .rewrites import sparse, sparse_functions
from .rewrites.table import SPARSE
from .signatures import Keywords
from .solver_calls import call_operator
from .sparse_values import is_modelled
from .values import YES, Instance, Known, Tupled, Value, is_function

_UNWRAPPING = (np.asarray, np.array, np.ravel)


def _is_sparse_class(value: Value) -> bool:
    if isinstance(value, Tupled):
        return any(map(_is_sparse_class, value.items))
    return "scipy.sparse" in repr(getattr(value, "obj", ""))


def call_sparse(
    context: Context, function: Any, args: Sequence[Value], keywords: Keywords
) -> Value | None:
    first, owner = args[0] if args else None, getattr(function, "__self__", None)
    if isinstance(first, Instance) and first.kind is sparse.DenseMatrix:
        if any(function is x for x in _UNWRAPPING):
            return context.call(function, context.call(sparse.plain, first), *args[1:], **keywords)
    elif type(owner).__name__ == "SuperLU" and function.__name__ == "solve":
        return context.call(SPARSE["solve"], context.constant(owner, "factors"), *args, **keywords)
    elif function is isinstance and is_modelled(first) and _is_sparse_class(args[-1]):
        raise UserError("the class of a sparse matrix with a gradient is not kept; use issparse")
    if not str(getattr(function, "__module__", "")).startswith("scipy.sparse"):
        return None
    name, given = getattr(function, "__name__", ""), (*args, *keywords.values())
    context.findings.has_sparse = True
    if name == "issparse":
        return YES if is_modelled(first) else None
    if name.startswith("isspmatrix_") and is_modelled(first):
        raise UserError("the format of a sparse matrix with a gradient is not kept; use issparse")
    rewrite = SPARSE.get(f"scipy.sparse.{name}")
    is_wanted = context.findings.assigns_sparse or name == "factorized" or context.varies(*given)
    if rewrite and is_wanted:
        return context.call(rewrite, Known(function), Known(name), *args, **keywords)
    if name == "LinearOperator" and any(map(is_function, given)):
        return context.call(sparse_functions.Operator, call_operator(context, args, keywords))
    return None
