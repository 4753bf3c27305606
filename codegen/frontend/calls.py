"""Decides what a call is: of a helper to read in its place, of a rule, or of a library."""

import functools
import types
from collections.abc import Sequence
from typing import Any

from ..errors import UserError
from ..ir.builder import Builder
from ..registry.python_rules import PythonRule
from .binding import signature_of
from .builtin_calls import call_builtin
from .context import Context
from .library import call_library
from .merging import branch
from .methods import call_method
from .operations import operation, verbatim
from .rewrites.table import Operation, Verbatim
from .rule_calls import apply_module
from .signatures import Keywords
from .sources import definition_of
from .special_calls import call_special
from .spelling import is_installed, origin_of
from .statements import run_function
from .stopping import stop_gradient
from .user_rules import is_generated, module_rule, python_rule
from .values import Choice, Closure, Known, Tupled, Value

_LIBRARIES = ("numpy", "scipy")


def _helper(
    context: Context, function: types.FunctionType, args: Sequence[Value], keywords: Keywords
) -> Value:
    node, text = definition_of(function)
    names = [x.name for x in signature_of(node).parameters.values() if x.kind < x.VAR_POSITIONAL]
    given = dict(zip(reversed(names), reversed(function.__defaults__ or ()), strict=False))
    given.update(function.__kwdefaults__ or {})
    defaults = {name: context.lift(x, name, is_global=True) for name, x in given.items()}
    return run_function(context, node, text, function, defaults, args, keywords)


def _can_read(context: Context, function: Any, args: Sequence[Value], keywords: Keywords) -> bool:
    """Whether an installed package's function is plain enough to read like the user's own."""
    try:
        with context.state.attempt(), context.inside(Builder(context.builder)):
            _helper(context, function, args, keywords)
    except UserError:
        return False
    return True


def _one_of(
    context: Context, choice: Choice, args: list[Value], keywords: Keywords, at: int
) -> Value:
    options = [(i, x) for i, x in enumerate(choice.options) if getattr(x, "obj", 0) is not None]
    place, option = options[at]
    if at == len(options) - 1:
        return context.call(option, *args, **keywords)
    (chosen,) = context.emit("equal", context.hold(choice.selector), context.hold(Known(place)))
    return branch(
        context,
        chosen,
        lambda: context.call(option, *args, **keywords),
        lambda: _one_of(context, choice, args, keywords, at + 1),
    )


def call(context: Context, callee: Value, args: list[Value], keywords: dict[str, Value]) -> Value:
    context.content(callee)
    if isinstance(callee, Closure):
        return callee.call(args, keywords)
    if isinstance(callee, Choice):
        return _one_of(context, callee, args, keywords, 0)
    if not isinstance(callee, Known):
        raise UserError(
            "what is called here is known only at run time; give the parameter a default, or fix "
            "it with functools.partial"
        )
    function = callee.obj

    def lifted(obj: Any, name: str = "") -> Value:
        return context.lift(obj, name, is_global=True)

    if special := call_special(context, function, args, keywords):
        return special
    if isinstance(function, Operation):
        return operation(context, function, args, keywords)
    if isinstance(function, Verbatim):
        return verbatim(context, function, args)
    if function is stop_gradient:
        return operation(context, Operation("stop_gradient"), args, keywords)
    if isinstance(function, PythonRule):
        return apply_module(context, python_rule(context.findings, function), args, keywords)
    if isinstance(function, functools.partial):
        fixed = {name: lifted(x, name) for name, x in function.keywords.items()}
        return context.call(function.func, *map(lifted, function.args), *args, **fixed | keywords)
    if type(getattr(function, "__self__", function)).__module__.startswith("vjpgen.compiler"):
        raise UserError("this is compiled already; call the function that it was compiled from")
    if is_generated(function):
        return apply_module(context, module_rule(context.findings, function), args, keywords)
    if found := call_builtin(context, function, args, keywords):
        return found
    if isinstance(function, type) and hasattr(function, "_fields"):
        return _named_tuple(context, function, args, keywords)
    origin, home = origin_of(function), getattr(function, "__module__", None) or ""
    is_function = isinstance(function, types.FunctionType)
    if origin and (origin.home.partition(".")[0] in _LIBRARIES or is_installed(function)):
        own = home.startswith(f"{__package__}.")
        others = is_function and origin.home.partition(".")[0] not in _LIBRARIES
        if not (own or (others and _can_read(context, function, args, keywords))):
            return call_library(context, origin, function, args, keywords)
    if is_function:
        return _helper(context, function, args, keywords)
    if isinstance(function, types.MethodType) and not is_installed(function.__func__):
        return context.call(function.__func__, lifted(function.__self__, "self"), *args, **keywords)
    if isinstance(function, types.MethodDescriptorType) and args:
        return call_method(context, args[0], function.__name__, args[1:], keywords)
    if inner := getattr(function, "__wrapped__", None):
        return context.call(inner, *args, **keywords)
    method = getattr(type(function), "__call__", None)  # noqa: B004
    if isinstance(method, types.FunctionType) and not is_installed(type(function)):
        return context.call(method, callee, *args, **keywords)
    owner = getattr(function, "__self__", None)
    if owner is not None:
        kind = type(owner).__name__
        raise UserError(
            f"this {kind} lives outside the function; pass it as an argument, "
            "or wrap the call with vjpgen.opaque"
        )
    name = getattr(function, "__name__", type(function).__name__)
    raise UserError(
        f"{name} is no function that can be read; write it in NumPy, or use vjpgen.opaque"
    )


def _named_tuple(context: Context, kind: Any, args: Sequence[Value], keywords: Keywords) -> Value:
    defaults = {k: context.lift(x, k, is_global=True) for k, x in kind._field_defaults.items()}
    given = {**defaults, **dict(zip(kind._fields, args, strict=False)), **keywords}
    if set(given) != set(kind._fields):
        raise UserError(f"{kind.__name__} takes {', '.join(kind._fields)}")
    return Tupled(tuple(given[name] for name in kind._fields), kind._fields)
