"""Decides what a call is: of a helper to read in its place, of a rule, or of a library."""

import contextlib
import dis
import functools
import inspect
import math
import operator
import types
from collections.abc import Sequence
from typing import Any

import numpy as np

from ..errors import UserError
from ..registry.python_rules import PythonRule
from . import standard
from .attributes import call_attribute, get_attribute
from .binding import signature_of, spread_out
from .builtin_calls import call_builtin
from .classes import classes_of, is_readable, own_class, result_fields, special_method
from .context import Context
from .installed import call_installed, in_plain_words, is_numerical
from .merging import branch
from .methods import call_method
from .objects import bind_call, bound_arguments, construct, dataclass_of, fill_fields
from .operations import operation, verbatim
from .outlines import with_outline
from .rewrites.table import Operation, Verbatim
from .rule_calls import apply_module
from .signatures import Keywords
from .sorts import Sort
from .sources import definition_of, is_own
from .special_calls import call_special
from .spelling import is_installed, origin_of
from .statements import run_function
from .stopping import stop_gradient
from .user_rules import is_generated, module_rule, python_rule
from .values import NONE, Choice, Closure, Instance, Known, Spread, Tupled, Value

_MANAGER = contextlib.contextmanager(iter).__code__
_DISPATCHER = functools.singledispatch(abs).__code__  # type: ignore[attr-defined]


def _only_passes_on(function: types.FunctionType) -> bool:
    """Whether it only packs its arguments, as some do that a library makes without a source."""
    steps = {x.opname for x in dis.get_instructions(function)} - {"RESUME", "BUILD_TUPLE"}
    return all(x.startswith(("LOAD_FAST", "LOAD_CONST", "LOAD_SMALL", "RETURN_")) for x in steps)


def _passed_on(context: Context, found: Any) -> Value:
    if isinstance(found, tuple):
        return Tupled(tuple(_passed_on(context, item) for item in found))
    return found if isinstance(found, Value) else context.lift(found)


def _helper(
    context: Context, function: types.FunctionType, args: Sequence[Value], keywords: Keywords
) -> Value:
    code = function.__code__
    if args and (kind := dataclass_of(function, args[0])):
        return fill_fields(context, kind, args[0], args[1:], keywords)
    if code.co_filename == "<string>" and args and result_fields(own_class(args[0])):
        return NONE  # its `__init__`, whose attributes are set already
    if code is _MANAGER:
        return context.call(vars(function)["__wrapped__"], *args, **keywords)
    if code is _DISPATCHER and args:
        chosen = {vars(function)["dispatch"](x) for x in classes_of(context, args[0])}
        context.findings.asks_types = True
        if len(chosen) != 1:
            raise UserError(
                f"which {function.__name__} is meant depends on a type that is not known"
            )
        return context.call(chosen.pop(), *args, **keywords)
    if code.co_filename == "<string>" and _only_passes_on(function):
        bind_call(inspect.signature(function), function.__name__, args, keywords)
        return _passed_on(context, function(*args, **keywords))
    node, text = definition_of(function)
    names = [x.name for x in signature_of(node).parameters.values() if x.kind < x.VAR_POSITIONAL]
    given = dict(zip(reversed(names), reversed(function.__defaults__ or ()), strict=False))
    given.update(function.__kwdefaults__ or {})
    defaults = {name: context.lift(x, name, is_global=True) for name, x in given.items()}
    # Without types, most of a library's branches are open, and to read them all would not end.
    with context.state.strictly(text.is_installed and not context.facts.types):
        context.findings.prefers_types |= text.is_installed and context.varies(
            *args, *keywords.values()
        )
        return run_function(context, node, text, function, defaults, args, keywords)


def read_source(
    context: Context, function: Any, args: Sequence[Value], keywords: Keywords
) -> Value:
    """Read a call of whatever is written in Python, and nothing that stands for it."""
    if isinstance(function, types.FunctionType):
        return _helper(context, function, args, keywords)
    if isinstance(function, types.MethodType) and isinstance(function.__func__, types.FunctionType):
        owner = context.lift(function.__self__, "self", is_global=True)
        return context.call(function.__func__, owner, *args, **keywords)
    if is_readable(function):
        return construct(context, function, args, keywords)
    if isinstance(function, np.vectorize):
        names = "otypes", "excluded", "signature"
        options = {x: get_attribute(context, Known(function), x) for x in names}
        inner = context.call(standard.vectorize, Known(function.pyfunc), **options)
        return context.call(inner, *args, **keywords)
    if method := special_method(context, Known(function), "__call__"):
        return context.call(method, Known(function), *args, **keywords)
    if wrapped := getattr(function, "__wrapped__", None):
        return read_source(context, wrapped, args, keywords)
    if isinstance(holder := getattr(function, "__self__", None), types.ModuleType | None):
        name = getattr(function, "__name__", type(function).__name__)
        raise UserError(
            f"{name} is no function that can be read; write it in NumPy, or use vjpgen.opaque"
        )
    raise UserError(
        f"this {type(holder).__name__} lives outside the function; pass it as an argument, "
        "or wrap the call with vjpgen.opaque"
    )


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


def _one_by_one(
    context: Context, function: Any, args: list[Value], keywords: Keywords
) -> Value | None:
    """NumPy's functions of several arrays, so that each array keeps its own type."""
    if any(isinstance(x, Spread) for x in args) or keywords.keys() - {"subok"}:
        return None
    if function is np.broadcast_arrays and args:
        return context.call(standard.broadcast_arrays, *args)
    if (function is np.atleast_1d or function is np.atleast_2d) and len(args) > 1:
        return Tupled(tuple(context.call(function, x) for x in args))
    sizes = context.items(args[0]) if function is math.prod and len(args) == 1 else None
    if sizes and all(context.sort(x) is Sort.INTEGER for x in sizes):
        return context.call(functools.reduce, Known(operator.mul), args[0])
    is_itself = function is np.may_share_memory and len(args) == 2 and args[0] is args[1]
    return Known(True) if is_itself else None


def call(context: Context, callee: Value, args: list[Value], keywords: dict[str, Value]) -> Value:
    context.content(callee)
    if isinstance(callee, Closure):
        return callee.call(args, keywords)
    if isinstance(callee, Choice):
        return _one_of(context, callee, args, keywords, 0)
    if isinstance(callee, Instance | Tupled) and own_class(callee):
        return call_attribute(context, callee, "__call__", args, keywords)
    if not isinstance(callee, Known):
        context.findings.asks_types = True
        if context.in_library:  # as LAPACK's routines are, by the dtypes
            raise UserError("what is called here is chosen at run time, and has no gradient rule")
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
    owner = getattr(function, "__self__", function)
    if type(owner).__module__.startswith("vjpgen.compiler"):
        name = "forward" if owner is function else function.__name__
        if hasattr(owner, "_read_inside") and name != "source_for":
            inside: Value = owner._read_inside(context, name, args, keywords)
            return inside
        raise UserError("this is compiled already; call the function that it was compiled from")
    if is_generated(function):
        return apply_module(context, module_rule(context.findings, function), args, keywords)
    if (
        isinstance(getattr(function, "__self__", None), inspect.Signature)
        and function.__name__ == "bind"
    ):
        return bound_arguments(context, function, args, keywords)
    if isinstance(function, np.ufunc):
        args = spread_out(context, args, function.nin)
    origin = origin_of(function)
    keywords = in_plain_words(keywords) if origin and origin.home == "numpy" else keywords
    if context.in_library and (found := _one_by_one(context, function, args, keywords)):
        return found
    if found := call_builtin(context, function, args, keywords):
        return found
    if isinstance(function, types.MethodDescriptorType) and args:
        return call_method(context, args[0], function.__name__, args[1:], keywords)
    is_ours = isinstance(function, types.FunctionType) and is_own(function)
    is_ours |= (getattr(function, "__module__", None) or "").startswith(f"{__package__}.")
    read = functools.partial(read_source, context, function)
    if origin and not is_ours and (is_numerical(origin) or is_installed(function)):
        result = call_installed(context, origin, function, args, keywords, read)
        is_of_shapes = context.in_library and "shape" in origin.name
        return with_outline(context, result, function, args, keywords) if is_of_shapes else result
    return read(args, keywords)
