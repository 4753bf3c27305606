"""The calls that are never read: those of opaque functions, and of SciPy's solvers."""

import types
from collections.abc import Sequence
from typing import Any

from .callbacks import Intrinsic
from .context import Context
from .opaque import Opaque
from .opaque_calls import call_opaque
from .signatures import Keywords
from .solver_calls import call_solver, solver_for
from .sparse_calls import call_sparse
from .values import Value


def call_special(
    context: Context, function: Any, args: Sequence[Value], keywords: Keywords
) -> Value | None:
    if isinstance(function, Intrinsic):
        return function.emit(context, *args, **keywords)
    if solver := solver_for(function):
        return call_solver(context, solver, function, args, keywords)
    if found := call_sparse(context, function, args, keywords):
        return found
    if isinstance(function, Opaque):
        return call_opaque(context, function, args, keywords)
    if isinstance(function, types.MethodType) and isinstance(function.__func__, Opaque):
        owner = context.lift(function.__self__, "self", is_global=True)
        return call_opaque(context, function.__func__, [owner, *args], keywords)
    return None
