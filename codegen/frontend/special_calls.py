"""The calls that are never read: of opaque functions, SciPy's solvers, and what is overridden."""

import pkgutil
import types
from collections.abc import Sequence
from functools import cache
from typing import Any

from .context import Context
from .opaque import Opaque
from .opaque_calls import call_opaque
from .rewrites import distributions, multivariate, special, splines  # noqa: F401  # they fill tables
from .rewrites.table import OVERRIDES, Function, Intrinsic
from .signatures import Keywords
from .solver_calls import call_solver, solver_for
from .sparse_calls import call_sparse
from .values import Known, Value


@cache
def _overrides_in(package: str) -> dict[Function, Function]:
    names = (name for name in OVERRIDES if name.startswith(f"scipy.{package}."))
    found = ((pkgutil.resolve_name(name), OVERRIDES[name]) for name in names)
    return {getattr(function, "__func__", function): rewrite for function, rewrite in found}


def _override_of(function: Any) -> Function | None:
    home = function.__module__ or "" if isinstance(function, types.FunctionType) else ""
    return _overrides_in(home.split(".")[1]).get(function) if home.startswith("scipy.") else None


def call_special(
    context: Context, function: Any, args: Sequence[Value], keywords: Keywords
) -> Value | None:
    if isinstance(function, Intrinsic):
        made: Value = function.emit(context, *args, **keywords)
        return made
    if solver := solver_for(function):
        return call_solver(context, solver, function, args, keywords)
    if found := call_sparse(context, function, args, keywords):
        return found
    if override := _override_of(function):
        return context.call(override, *args, **keywords)
    if override := _override_of(type(function).__call__):
        return context.call(override, Known(function), *args, **keywords)
    if isinstance(function, Opaque):
        return call_opaque(context, function, args, keywords)
    if isinstance(function, types.MethodType) and isinstance(function.__func__, Opaque):
        owner = context.lift(function.__self__, "self", is_global=True)
        return call_opaque(context, function.__func__, [owner, *args], keywords)
    return None
