"""Calls of NumPy, SciPy and other libraries, each resolved by its function object."""

import inspect
import sys
from collections.abc import Callable, Mapping, Sequence
from contextlib import suppress
from dataclasses import replace
from itertools import takewhile
from typing import Any

import numpy as np

from ..errors import UserError
from ..ir.external import External
from ..ir.primitives import ALIASES
from ..registry.registry import built_in_rules
from ..registry.rule import Rule
from . import catalogue, rewrites
from .changes import change
from .context import Context
from .externals import Piece
from .rule_calls import apply_rule, as_operand
from .spelling import HOMES, Origin
from .values import NONE, Cell, Held, Known, Sort, Spread, Value

Keywords = Mapping[str, Value]

_RULE_HOMES = HOMES[:6]
_PREFIXES = {"numpy.linalg": "linalg_", "scipy.linalg": "scipy_", "scipy.signal": "signal_"}
_SORTS = {
    **dict.fromkeys(("len", "int", "ndim", "size", "round"), Sort.INTEGER),
    **dict.fromkeys(("str", "repr", "format", "bool", "isinstance", "hasattr"), Sort.SCALAR),
    **dict.fromkeys(("slogdet", "cho_factor"), Sort.TUPLE),
    **dict.fromkeys(("split", "array_split", "hsplit", "vsplit", "sorted"), Sort.LIST),
    **dict.fromkeys(("array", "asarray", "reshape", "ravel", "diag", "atleast_2d"), Sort.ARRAY),
    "shape": Sort.SHAPE,
}
# Their rules are printed with operators.
_OPERATORS = (
    *(np.add, np.subtract, np.multiply, np.divide, np.power, np.matmul),
    *(np.negative, np.positive, np.square, np.reciprocal, np.conj),
)
# They say how to compute, and not what.
_HINTS = ("check_finite", "optimize", "checks", "workers")


def rule_for(origin: Origin) -> Rule | None:
    """The built-in rule whose reference function this is."""
    name, rules = ALIASES.get(origin.name, origin.name), built_in_rules()
    if str(origin) == "math.remainder":  # it rounds the quotient to nearest, and NumPy's down
        return None
    if origin.home == "scipy.stats":
        name = name.replace(".", "_") if "." in name else ""
    elif origin.home in _RULE_HOMES:
        found = [getattr(sys.modules.get(home), origin.name, None) for home in _RULE_HOMES]
        if next(filter(callable, found), NONE) is not found[_RULE_HOMES.index(origin.home)]:
            name = _PREFIXES.get(origin.home, "?") + name
    elif origin.home == "scipy.signal":
        name = _PREFIXES[origin.home] + name
    elif origin.home not in ("math", "scipy.fft"):
        return None
    rule = rules.get(name)
    return rule if rule and rule.declaration.spec.module else None


def _by_reference(
    function: Any, rule: Rule, args: Sequence[Value], keywords: Keywords
) -> tuple[Sequence[Value], Keywords]:
    """The arguments, by name from the first place where the rule's signature is not NumPy's."""
    names, count = list[str](), len(rule.inputs)
    with suppress(TypeError, ValueError):
        parameters = inspect.signature(function).parameters.values()
        fixed = list(takewhile(lambda x: x.kind is not x.VAR_POSITIONAL, parameters))
        names = [x.name for x in fixed if x.kind is not x.VAR_KEYWORD]
        count = max(count, sum(x.kind is x.POSITIONAL_ONLY for x in fixed))
    same = len(args)
    if not rule.variadic:
        differing = (
            i for i, x in enumerate(names) if i >= count and [x] != rule.arguments[i : i + 1]
        )
        same = min(same, next(differing, same))
    named = {**dict(zip(names[same:], args[same:], strict=False)), **keywords}
    idle = {name for name, x in named.items() if x is NONE or getattr(x, "obj", 0) is None}
    return args[:same], {k: x for k, x in named.items() if k in rule.arguments or k not in idle}


def differentiable_call(
    context: Context, origin: Origin, function: Any, args: Sequence[Value], keywords: Keywords
) -> Value:
    """The call in terms of rules, or an error that says why there is none."""
    keywords = {
        name: value
        for name, value in keywords.items()
        if name not in _HINTS and not name.startswith("overwrite_")
    }
    rule, expanding = rule_for(origin), context.findings.expanding
    rewrite = rewrites.BY_NAME.get(str(origin))
    if rule and str(origin) in rewrites.MOVING:
        with suppress(UserError):  # numbering the entries is slower, but takes every argument
            return apply_rule(context, rule, *_by_reference(function, rule, args, keywords))
    if (rewrite or str(origin) in rewrites.MOVING) and origin not in expanding:
        expanding.append(origin)
        try:
            given = args if rewrite else (Known(function), *args)
            return context.call(rewrite or rewrites.moved, *given, **keywords)
        finally:
            expanding.pop()
    if rule is None:
        raise UserError("write it with operations that have one, or declare it with @vjpgen.rule")
    args, keywords = _by_reference(function, rule, args, keywords)
    lacking, extension = keywords.keys() - rule.arguments, rewrites.EXTENDED.get(str(origin))
    if extension and lacking and lacking <= inspect.signature(extension).parameters.keys():
        return context.call(extension, *args, **keywords)
    return apply_rule(context, rule, args, keywords)


def _is_floating(context: Context, name: str, args: Sequence[Value], keywords: Keywords) -> bool:
    given = keywords.get("dtype") or (args[1] if len(args) > 1 and name != "eye" else NONE)
    dtype = context.plain(given)
    with suppress(TypeError):
        return name in catalogue.FLOATING and bool(dtype and np.dtype(dtype.obj).kind == "f")
    return False


def emit_call(
    context: Context,
    piece: Piece,
    op: External,
    name: str,
    meaning: Callable[[Context, list[Value]], Value] | None,
    views: bool,
) -> Value:
    """A call's node, and its result with what the name says of it."""
    creates, is_discrete = name in catalogue.CREATING, op.discrete or name in catalogue.DISCRETE
    op = replace(
        op,
        noun=name.rpartition(".")[2] + "_value" * (name in ("max", "min", "sum", "len", "abs")),
        discrete=is_discrete,
        fresh=op.fresh or (not views and (creates or name in catalogue.COMPUTING)),
        gives_array=op.gives_array or (creates and name != "copy"),
    )
    context.findings.is_complex |= name in catalogue.COMPLEX_AWARE
    atom = piece.emit(op, None if is_discrete else meaning)
    numeric = Sort.NUMERIC if op.fresh and name != "copy" else Sort.UNKNOWN
    sort = _SORTS.get(name, Sort.ARRAY if creates and name != "copy" else numeric)
    return context.value(atom, sort, piece.shared_region() if views else None)


def with_arguments(
    args: Sequence[Value], keywords: Keywords, call: Callable[..., Value]
) -> Callable[[Context, list[Value]], Value]:
    """A meaning that hands its stand-ins to `call` as these arguments were passed."""

    def meaning(inner: Context, values: list[Value]) -> Value:
        named = dict(zip(keywords, values[len(args) :], strict=True))
        return call(inner, values[: len(args)], named)

    return meaning


def store_into(context: Context, target: Value, result: Value) -> Value:
    """What `out=` does."""
    if not isinstance(target, Cell):
        raise UserError("`out` must be one array; assign the result instead")
    context.call(rewrites.assign_all, target, result)
    return target


def call_library(
    context: Context, origin: Origin, function: Any, args: Sequence[Value], keywords: Keywords
) -> Value:
    name, full = origin.name.rpartition(".")[2], str(origin)
    if full in rewrites.INLINED:
        return context.call(rewrites.INLINED[full], *args, **keywords)
    is_ufunc = isinstance(function, np.ufunc)
    if is_ufunc and len(args) == function.nin + 1:
        args, keywords = args[:-1], {**keywords, "out": args[-1]}
    if getattr(keywords.get("out", NONE), "obj", 0) is not None:
        others = {key: value for key, value in keywords.items() if key not in ("out", "where")}
        result = call_library(context, origin, function, args, others)
        if "where" in keywords:
            result = context.call(np.where, keywords["where"], result, keywords["out"])
        return store_into(context, keywords["out"], result)
    _refuse_changes(context, origin, function, args, keywords)
    # The compiled code must leave its arguments alone, whatever the original was allowed.
    keywords = {key: value for key, value in keywords.items() if not key.startswith("overwrite_")}
    if is_ufunc and function in _OPERATORS:
        args = [as_operand(context, arg) for arg in args]
    piece = Piece(context)
    reports = full.startswith(catalogue.REPORTING)
    is_foreign = origin.home.partition(".")[0] not in ("numpy", "scipy", "math", "builtins")
    is_draw = "random" in full or name == "rvs" or "random_state" in keywords
    given = (*args, *keywords.values())
    if is_foreign and not reports and any(context.sort(x) in (Sort.LIST, Sort.DICT) for x in given):
        raise UserError(f"{origin.text} might change this list or dict; pass it a tuple")
    op = External(
        template=f"{piece.library(function)}({piece.arguments(args, keywords)})",
        refusal=f"{origin.text} has no gradient rule here",
        discrete=reports,
        effect=is_draw or reports or is_foreign,
        is_foreign=is_foreign and not reports,
        fresh=is_ufunc or (name == "array" and "copy" not in keywords),
        elementwise=is_ufunc and function.signature is None and not keywords and function.nout == 1,
        gives_array=(is_ufunc and function.nout == 1) or name in ("array", "asarray"),
        makes_sparse=origin.home.startswith("scipy.sparse") or name in ("matrix", "asmatrix"),
        tells_lists=function is isinstance or function is type,
        gives_floats=_is_floating(context, name, args, keywords),
    )

    def call(inner: Context, values: Sequence[Value], named: Keywords) -> Value:
        return differentiable_call(inner, origin, function, values, named)

    hands_on = origin.home == "builtins" and name in ("max", "min", "sorted")
    views = name in catalogue.VIEWING or "copy" in keywords or hands_on or is_foreign
    # What a name says holds for these libraries alone; and only `round(x)` gives an integer.
    keeps_floats = name == "round" and (origin.home != "builtins" or len(args) > 1)
    label = f"{name}_result" if is_foreign else "around" if keeps_floats else name
    return emit_call(context, piece, op, label, with_arguments(args, keywords, call), views)


def _refuse_changes(
    context: Context, origin: Origin, function: Any, args: Sequence[Value], keywords: Keywords
) -> None:
    name = origin.name.rpartition(".")[2]
    copies = context.plain(keywords.get("copy", NONE))
    in_place = name == "nan_to_num" and (copies is None or copies.obj is False)
    names: list[str] = []
    with suppress(TypeError, ValueError):
        parameters = inspect.signature(function).parameters.values()
        names = [x.name for x in parameters if x.kind < x.VAR_POSITIONAL]
    given = dict(zip(names, args, strict=False))
    if isinstance(keywords.get("output", given.get("output")), Cell):
        raise UserError(f"{origin.text} writes into `output`; assign its result instead")
    if not any(isinstance(arg, Spread) for arg in args) and isinstance(given.get("out"), Cell):
        raise UserError(f"pass `out` to {origin.text} by name, or assign the result")
    if in_place or name in catalogue.CHANGING - catalogue.CHANGING_ONLY_AS_METHODS:
        raise UserError(f"{origin.text} changes its argument in place; assign to an index instead")


def replace_content(context: Context, target: Value, result: Value) -> None:
    """Make an object hold what another does."""
    content = context.content(result)
    assert isinstance(target, Cell) and isinstance(result, Cell) and content
    target.region.items.join(result.region.items)
    sort = context.sort(target)
    kept = Held(content.atom, sort) if isinstance(content, Held) and sort is Sort.ARRAY else content
    context.findings.resizes.append(target.region)
    change(context, target, kept)
