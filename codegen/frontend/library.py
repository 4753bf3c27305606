"""Calls of NumPy, SciPy and other libraries, each resolved by its function object."""

import inspect
import sys
from collections.abc import Callable, Mapping, Sequence
from contextlib import suppress
from dataclasses import replace
from typing import Any

import numpy as np

from ..errors import UserError
from ..ir.builder import Builder
from ..ir.external import External
from ..ir.primitives import ALIASES
from ..registry.registry import built_in_rules
from ..registry.rule import Rule
from ..support.arrays import Array
from . import catalogue, rewrites
from .changes import change
from .context import Context
from .externals import Meaning, Piece
from .imitations import imitated_call, is_imitated
from .merging import Unreachable
from .operands import as_operand, is_computed, promoted
from .rewrites import arrays, containers
from .rule_calls import apply_rule, computed_by
from .signatures import Bound, Keywords, bind, require_valid
from .sorts import SEQUENCES, Sort
from .spelling import HOMES, Origin
from .values import NONE, Cell, Held, Known, Spread, Tupled, Value

Model = Rule | Callable[..., Any]

_RULE_HOMES = HOMES[:6]
_PREFIXES = {"numpy.linalg": "linalg_", "scipy.linalg": "scipy_", "scipy.signal": "signal_"}
_SORTS = {
    **dict.fromkeys(("len", "int", "ndim", "size", "round"), Sort.INTEGER),
    **dict.fromkeys(("str", "repr", "format", "bool", "isinstance", "hasattr"), Sort.SCALAR),
    **dict.fromkeys(("slogdet", "cho_factor"), Sort.TUPLE),
    **dict.fromkeys(("split", "array_split", "hsplit", "vsplit", "sorted"), Sort.LIST),
    **dict.fromkeys(("array", "asarray", "reshape", "ravel", "diag", "atleast_2d"), Sort.ARRAY),
    **dict.fromkeys(("float", "item"), Sort.SCALAR),
    "shape": Sort.SHAPE,
}
# Their rules are printed with operators.
_OPERATORS = (
    *(np.add, np.subtract, np.multiply, np.divide, np.power, np.matmul),
    *(np.negative, np.positive, np.square, np.reciprocal, np.conj),
)


def rule_for(origin: Origin) -> Rule | None:
    """The built-in rule whose reference function this is."""
    name, rules = ALIASES.get(origin.name, origin.name), built_in_rules()
    if str(origin) == "math.remainder":  # it rounds the quotient to nearest, and NumPy's down
        return None
    name = "gammaln" if str(origin) == "math.lgamma" else name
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
    if not (rule and rule.declaration.spec.module):
        return None
    if origin.home == "math":  # it takes numbers, gives float64, and raises outside its domain
        places = ", ".join(f"_{i}" for i in range(len(rule.inputs)))
        return computed_by(rule, f"np.float64({origin}({places}))")
    return rule


def _parameters(model: Model) -> Mapping[str, inspect.Parameter]:
    return (model.signature if isinstance(model, Rule) else inspect.signature(model)).parameters


def _model(context: Context, origin: Origin, bound: Bound) -> Model | None:
    """What stands for a function: a rewrite, or its rule, or what adds options to that rule."""
    name, rule = str(origin), rule_for(origin)
    if name in rewrites.BY_NAME and origin not in context.findings.expanding:
        return rewrites.BY_NAME[name]
    if rule and name in rewrites.EXTENDED and bound.lacking(rule.arguments):
        return rewrites.EXTENDED[name]
    return rule


def _takes_array(model: Model, parameter: inspect.Parameter) -> bool:
    if not isinstance(model, Rule):
        return parameter.annotation is Array
    return parameter.name in (*model.inputs, *model.fixed_arrays) and not model.takes_list


def _with_arrays(
    model: Model, bound: Bound, convert: Callable[[list[Value]], list[Value]]
) -> Bound:
    """The call, after a conversion of the arguments that the model takes for arrays."""
    parameters = _parameters(model)
    places = [x for x in parameters.values() if x.kind <= x.VAR_POSITIONAL]
    places += [x for x in places if x.kind is x.VAR_POSITIONAL] * len(bound.args)
    given: dict[Any, Value] = {**dict(enumerate(bound.args)), **bound.options}
    found: dict[Any, inspect.Parameter] = {**dict(enumerate(places)), **parameters}
    keys = [key for key in given if key in found and _takes_array(model, found[key])]
    given.update(zip(keys, convert([given[key] for key in keys]), strict=True))
    args = [given.pop(i) for i in range(len(bound.args))]
    return replace(bound, args=args, options=given)


def with_operands(context: Context, origin: Origin, bound: Bound) -> Bound:
    """The call with an array for each list that only run time could tell from one."""
    model = _model(context, origin, bound)
    if model is None or origin.home in ("math", "builtins"):
        return bound

    def convert(values: list[Value]) -> list[Value]:
        alone = sum(not context.plain(x) for x in (*bound.args, *bound.options.values())) == 1
        return [as_operand(context, x, alone) if is_computed(context, x) else x for x in values]

    return _with_arrays(model, bound, convert)


def apply_model(context: Context, model: Model, bound: Bound) -> Value:
    """Every library call that has a gradient comes here, so no argument is ever dropped."""
    parameters = _parameters(model)
    takes_any = any(x.kind is x.VAR_KEYWORD for x in parameters.values())
    bound = replace(bound, options=bound.options_for(bound.options if takes_any else parameters))
    if isinstance(model, Rule):
        return apply_rule(context, model, bound.args, bound.options)
    bound = _with_arrays(model, bound, lambda x: promoted(context, x) if len(x) > 1 else x)
    return context.call(model, *bound.args, **bound.options)


def _is_array(context: Context, value: Value) -> bool:
    return isinstance(value, Cell) and context.sort(value) not in (Sort.TUPLE, Sort.SCALAR)


def has_model(origin: Origin) -> bool:
    tables = rewrites.BY_NAME, rewrites.INLINED, rewrites.MOVING
    return bool(rule_for(origin)) or any(str(origin) in table for table in tables)


def differentiable_call(context: Context, origin: Origin, function: Any, bound: Bound) -> Value:
    """The call in terms of rules, or an error that says why there is none."""
    require_valid(bound)
    if origin in context.findings.expanding or not is_imitated(origin):
        return _modelled_call(context, origin, function, bound)
    if has_model(origin):
        with suppress(UserError, Unreachable):  # the imitation is for the options that it lacks
            with context.state.attempt(), context.inside(Builder(context.builder)):
                _modelled_call(context, origin, function, bound)
            return _modelled_call(context, origin, function, bound)
    return imitated_call(context, origin, function, bound)


def _modelled_call(context: Context, origin: Origin, function: Any, bound: Bound) -> Value:
    if origin.home in ("math", "builtins") and origin.name not in containers.ON_SEQUENCES:
        if any(context.sort(arg) in SEQUENCES for arg in bound.args):
            raise UserError("it takes no list or tuple")
    elif str(origin).startswith(catalogue.IN_FLOAT64) and bound.args:
        bound = replace(bound, args=[context.call(arrays.double, bound.args[0]), *bound.args[1:]])
    if check := rewrites.CHECKS.get(str(origin)):
        context.call(check, *bound.args, **bound.options)
    if "check_finite" in bound.parameters:
        wanted = bound.options.get("check_finite", Known(bound.parameters["check_finite"].default))
        # A tuple among the arguments holds a factor and its flag, or the counts of bands.
        parts = (y for x in bound.args for y in (x.items if isinstance(x, Tupled) else [x]))
        context.call(arrays.check_finite, wanted, *(x for x in parts if _is_array(context, x)))
    model, expanding = _model(context, origin, bound), context.findings.expanding
    if str(origin) in rewrites.MOVING and origin not in expanding:
        if model:
            with suppress(UserError):  # numbering the entries is slower, but takes every argument
                return apply_model(context, model, bound)
        model, bound = arrays.moved, replace(bound, args=[Known(function), *bound.args])
    if model is None:
        raise UserError(
            "write it with operations that have one, or use @vjpgen.rule or vjpgen.opaque"
        )
    is_rewritten = model in (arrays.moved, rewrites.BY_NAME.get(str(origin)))
    expanding += [origin] * is_rewritten
    try:
        return apply_model(context, model, bound)
    finally:
        del expanding[len(expanding) - is_rewritten :]


def emit_call(
    context: Context,
    piece: Piece,
    op: External,
    name: str,
    meaning: Meaning | None,
    views: bool,
    sort: Sort | None = None,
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
    is_general = context.findings.expanding and name in catalogue.FOR_ANY_FIELD
    context.findings.is_complex |= name in catalogue.COMPLEX_AWARE and not is_general
    atom = piece.emit(op, None if is_discrete else meaning)
    numeric = Sort.NUMERIC if op.fresh and name != "copy" else Sort.UNKNOWN
    sort = sort or _SORTS.get(name, Sort.ARRAY if creates and name != "copy" else numeric)
    return context.value(atom, sort, piece.shared_region() if views else None)


def with_arguments(
    args: Sequence[Value], keywords: Keywords, call: Callable[..., Value]
) -> Meaning:
    """A meaning that hands its stand-ins to `call` as these arguments were passed."""

    def meaning(inner: Context, values: list[Value]) -> Value:
        named = dict(zip(keywords, values[len(args) :], strict=True))
        return call(inner, values[: len(args)], named)

    return meaning


def _call_into(context: Context, origin: Origin, function: Any, bound: Bound) -> Value:
    """What `out=` does. Only a ufunc's `where` is about the output; a reduction's is not."""
    target, is_ufunc = bound.options["out"], isinstance(function, np.ufunc)
    if isinstance(target, Tupled) and len(target.items) == 1:
        target = target.items[0]
    if not isinstance(target, Cell) or (is_ufunc and function.nout > 1):
        raise UserError("`out` must be one array; assign the result instead")
    elementwise = (is_ufunc and not function.signature) or function is np.clip
    rest = bound.without("out", *["where"] * elementwise)
    result = call_library(context, origin, function, rest.args, rest.options)
    where = bound.options.get("where", Known(True)) if elementwise else Known(True)
    checks = Known(elementwise and bound.is_idle("casting"))
    context.call(arrays.store, target, result, where, checks)
    return target


def _harmless(origin: Origin, bound: Bound) -> Bound:
    """The compiled code must leave its arguments alone, whatever the original was allowed."""
    name, options = origin.name.rpartition(".")[2], bound.options
    if isinstance(options.get("output"), Cell):
        raise UserError(f"{origin.text} writes into `output`; assign its result instead")
    in_place = name == "nan_to_num" and not bound.is_idle("copy")
    in_place |= "out2" in options
    if in_place or name in catalogue.CHANGING - catalogue.CHANGING_ONLY_AS_METHODS:
        raise UserError(f"{origin.text} changes its argument in place; assign to an index instead")
    permits = [x for x in (*bound.parameters, *options) if x.startswith("overwrite")]
    if permits and any(isinstance(x, Spread) and x.by_name for x in bound.args):
        raise UserError(f"`**` might let {origin.text} overwrite an argument; write the names out")
    return bound.without(*permits)


def call_library(
    context: Context, origin: Origin, function: Any, args: Sequence[Value], keywords: Keywords
) -> Value:
    name, full = origin.name.rpartition(".")[2], str(origin)
    written, is_ufunc = bind(function, args, keywords), isinstance(function, np.ufunc)
    if full in rewrites.INLINED:
        return apply_model(context, rewrites.INLINED[full], written)
    if getattr(written.options.get("out", NONE), "obj", 0) is not None:
        return _call_into(context, origin, function, written)
    bound = with_operands(context, origin, _harmless(origin, written))
    if bound != written:  # else the call keeps its spelling
        args, keywords = bound.args, bound.options
    if is_ufunc and function in _OPERATORS:
        args = [as_operand(context, arg) for arg in args]
    piece = Piece(context)
    reports = full.startswith(catalogue.REPORTING)
    is_foreign = origin.home.partition(".")[0] not in ("numpy", "scipy", "math", "builtins")
    is_draw = "random" in full or name == "rvs" or "random_state" in keywords
    given = (*args, *keywords.values())
    if is_foreign and not reports and any(context.sort(x) in (Sort.LIST, Sort.DICT) for x in given):
        raise UserError(
            f"{origin.text} might change this list or dict; pass it a tuple, or use vjpgen.opaque"
        )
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
    )

    def call(inner: Context, values: Sequence[Value], named: Keywords) -> Value:
        return differentiable_call(inner, origin, function, bind(function, values, named))

    hands_on = origin.home == "builtins" and name in ("max", "min", "sorted")
    views = name in catalogue.VIEWING or "copy" in bound.options or hands_on or is_foreign
    # What a name says holds for these libraries alone; and only `round(x)` gives an integer.
    keeps_floats = name == "round" and (origin.home != "builtins" or len(args) > 1)
    label = f"{name}_result" if is_foreign or full == "math.prod" else name
    label = "around" if keeps_floats and not is_foreign else label
    is_number = origin.home == "math" and rule_for(origin) and name not in containers.ON_SEQUENCES
    meaning = with_arguments(args, keywords, call)
    return emit_call(context, piece, op, label, meaning, views, Sort.SCALAR if is_number else None)


def replace_content(context: Context, target: Value, result: Value) -> None:
    """Make an object hold what another does."""
    content = context.content(result)
    assert isinstance(target, Cell) and isinstance(result, Cell) and content
    target.region.items.join(result.region.items)
    sort = context.sort(target)
    kept = Held(content.atom, sort) if isinstance(content, Held) and sort is Sort.ARRAY else content
    context.findings.resizes.append(target.region)
    change(context, target, kept)
