"""Applies a rule to values, with the conversions and checks that its module would make."""

import copy
import inspect
import re
from collections.abc import Mapping, Sequence
from dataclasses import replace
from functools import cache
from typing import Any

import numpy as np

from ..errors import UserError
from ..ir import types
from ..ir.external import External
from ..ir.flows import descendants
from ..ir.graph import Apply, Atom, Const, Operation, Var, applications, reads
from ..ir.primitives import Kind, Primitive
from ..ir.shapes import NO_AXES
from ..registry.rule import ANY_OTHER, Param, Rule
from ..registry.spec import ParamKind
from ..support import params as conversions
from .context import Context
from .operands import (
    FIRST,
    IDENTITY,
    as_array,
    as_operand,
    common_dtype,
    computed_alone,
    if_active,
    in_dtype,
    reading_entries,
    weakened,
)
from .sharing import Region
from .sorts import SEQUENCES, Sort
from .spelling import literal_text
from .values import Cell, Held, Known, Spread, Tupled, Value

# What leads up to it then needs no rule, and no zero meets an infinite slope.
_STOPPED = External(
    template="np.array(_0)", discrete=True, fresh=True, gives_array=True, noun="constant"
)
_DOUBLE = types.numeric(types.FLOAT64, NO_AXES)


def _only_primitive(rule: Rule) -> Primitive | None:
    """The primitive that is all of a rule's forward. NumPy then checks the arguments itself."""
    nodes = rule.formulas.forward.nodes
    op = nodes[0].op if len(nodes) == 1 and isinstance(nodes[0], Apply) else None
    return op if isinstance(op, Primitive) and op.name == rule.name else None


@cache
def computed_by(rule: Rule, template: str) -> Rule:
    """The rule's gradient, for an output that this Python computes, and so checks and types."""
    forward, out = rule.formulas.forward, Var()
    arrays = tuple(forward.params[rule.arguments.index(name)] for name in rule.inputs)
    op = External(
        template=template,
        noun=re.findall(r"(\w+)(?:\(|, )_0", template)[0] + "_value",
        imports=(("math", None),) * ("math." in template),
        refusal=f"{rule.name} has no gradient in its options",
        elementwise=len(rule.arguments) == 1,
        gives=(lambda _: _DOUBLE) if "math." in template else None,
        gives_array=True,
        keeps_sparse=True,
    )
    nodes, results = (*forward.nodes, Apply(op, arrays, (out,))), (out, *forward.results[1:])
    twin = copy.copy(rule)
    twin.formulas = replace(rule.formulas, forward=replace(forward, nodes=nodes, results=results))
    return twin


def _known_param(param: Param, obj: Any) -> Any:
    try:
        if param.kind is ParamKind.CHOICE and ANY_OTHER not in param.choices:
            conversions.check_choice(param.name, obj, param.choices)
        if param.converter and not (obj is None and param.default is None):
            converted = getattr(conversions, param.converter)(param.name, obj)
            return obj if isinstance(converted, np.ndarray | np.dtype) else converted
    except (TypeError, ValueError) as error:
        raise UserError(str(error)) from None
    return bool(obj) if param.kind is ParamKind.FLAG else obj


def _needs_its_form(rule: Rule, param: Param) -> bool:
    """Whether it must be converted although the primitive takes it in any form."""
    backward, place = rule.formulas.backward, rule.arguments.index(param.name)
    if param.kind is ParamKind.SHAPE and backward:
        return backward.params[place] in set(reads(backward.nodes))
    return param.kind in (ParamKind.DTYPE, ParamKind.INDICES)


def _param(context: Context, rule: Rule, param: Param, value: Value) -> Atom:
    if param.kind is ParamKind.MASK and context.sort(value) in SEQUENCES:
        return as_array(context, value)
    if param.kind is ParamKind.INDICES and context.sort(value) in SEQUENCES:
        value = context.value(as_array(context, value), Sort.ARRAY)
    # As an index, a list is not the tuple of its items.
    if param.kind is not ParamKind.INDEX and (items := context.items(value)) is not None:
        value = Tupled(items)
    if param.kind is ParamKind.SEED:  # each call draws one, after which the rule is a pure function
        template = f"as_seed({param.name!r}, _0)"
        draw = External(template=template, noun="seed", effect=True, discrete=True)
        return context.emit(draw, context.hold(value))[0]
    if known := context.plain(value):
        return context.hold(Known(_known_param(param, known.obj)))
    atom = context.hold(value)
    takes_floats = param.kind is ParamKind.OPAQUE or any(
        x in (ANY_OTHER, conversions.ANY_NUMBER) for x in param.choices
    )
    if takes_floats and isinstance(value, Cell) and context.sort(value) is not Sort.INTEGER:
        (atom,) = context.emit(if_active(f"require_fixed('{rule.name}: {param.name}', _0)"), atom)
    if param.kind is ParamKind.CHOICE and ANY_OTHER not in param.choices:
        check = f"check_choice({param.name!r}, _0, {literal_text(param.choices)})"
        context.emit(External(template=check, effect=True, discrete=True), atom)
    ready = (isinstance(value, Tupled) and param.kind is not ParamKind.OPAQUE) or (
        _only_primitive(rule) and not _needs_its_form(rule, param)
    )
    if not param.converter or ready:
        return atom
    template = f"{param.converter}({param.name!r}, _0)"
    template = "None if _0 is None else " * (param.default is None) + template
    number = param.kind is ParamKind.NUMBER
    op = External(template=template, meaning=IDENTITY, discrete=not number, noun=param.name)
    return context.emit(op, atom)[0]


def _check(context: Context, rule: Rule, args: Sequence[Atom]) -> None:
    """Refuse the calls that the rule's proof does not cover."""
    given = dict(zip(rule.arguments, args, strict=True))
    only = _only_primitive(rule)
    # Other primitives take more than their rules do, such as a number for a vector.
    is_strict = only and (only.home == "numpy.linalg" or only.kind is Kind.VIEW)
    if not is_strict and set(rule.patterns.values()) - {"...", "... n" if only else "..."}:
        words = " ".join(rule.inputs.values()).replace("*", " ").split()
        named = [*rule.patterns, *(name for name in rule.params if name in words)]
        pairs = "".join(f", {name}=_{i}" for i, name in enumerate(named))
        template = f"check_shapes({rule.name!r}, {tuple(rule.patterns.values())!r}{pairs})"
        check = External(template=template, effect=True, discrete=True)
        context.emit(check, *(given[name] for name in named))
    for condition in rule.formulas.domain:
        graph = condition.graph
        arrays = [x for x in graph.params if x.name in (*rule.inputs, *rule.fixed_arrays)]
        if graph.results[0] not in descendants(graph, arrays, reading_entries):
            (holds,) = context.builder.copy(graph, args)
            if isinstance(holds, Const) and not holds.value:
                raise UserError(f"{rule.name} needs {condition.text}")
            sides = context.builder.made_by(holds, "logical_or") or ()
            if not isinstance(holds, Const) and Const(True) not in sides:
                message = context.located(f"{rule.name}: needs {condition.text}")
                (fails,) = context.emit("not", holds)
                context.refuse_if(fails, "ValueError", message)


def _is_labels(context: Context, value: Value) -> bool:
    items = context.items(value) if isinstance(value, Cell) else None
    return items is not None and all(context.sort(item) is Sort.INTEGER for item in items)


def _bound(
    rule: Rule, signature: inspect.Signature, args: Sequence[Value], keywords: Mapping[str, Value]
) -> inspect.BoundArguments:
    if any(isinstance(arg, Spread) for arg in args):
        raise UserError(f"write out the arguments of {rule.name}, in place of `*`")
    try:
        return signature.bind(*args, **keywords)
    except TypeError as error:
        raise UserError(f"its rule takes {rule.name}{signature}, and {error}") from None


def _operands(
    context: Context, rule: Rule, values: Sequence[Value], as_module: bool
) -> tuple[Atom, ...]:
    """Any number of arrays, as one tuple."""
    spec, atoms = rule.declaration.spec, [as_array(context, x) for x in values]
    if spec.promote and not rule.takes_list and len(atoms) > 1:
        dtype = common_dtype(context, atoms, as_module and spec.integer)
        atoms = [in_dtype(context, atom, dtype) for atom in atoms]
    return context.emit("pack", *atoms)


def _arrays(
    context: Context, rule: Rule, given: Mapping[str, Value], as_module: bool
) -> dict[str, Atom]:
    """The arrays of a call, converted where a formula would otherwise run in the wrong dtype."""
    spec = rule.declaration.spec
    # A module takes its fixed arrays in the inputs' precision. A library's are like any other.
    fixed = [x for x in rule.fixed_arrays if as_module or rule.params[x].keeps]
    names = [x for x in (*rule.inputs, *rule.fixed_arrays) if x not in fixed]
    values = weakened(context, {name: given[name] for name in names})
    atoms = {name: as_array(context, value) for name, value in values.items()}
    varying = tuple(name for name, atom in atoms.items() if isinstance(atom, Var))
    dtype = common_dtype(context, atoms.values(), as_module and spec.integer)
    narrow = computed_alone(rule, varying, True) if spec.promote else frozenset()
    for name in varying:
        optional = name in (*spec.optional, *spec.defaults) or (
            name in rule.params and rule.params[name].may_be_none
        )
        if name in narrow or (as_module and not spec.integer):
            own = dtype if spec.promote else common_dtype(context, [atoms[name]])
            in_forward = as_module and name in computed_alone(rule, varying, False)
            may_be_none = optional and context.sort(given[name]) not in (Sort.ARRAY, *SEQUENCES)
            atoms[name] = in_dtype(context, atoms[name], own, in_forward, may_be_none)
    for name in fixed:
        param, atom = rule.params[name], as_array(context, given[name])
        keeps = f", keeps={param.keeps!r}" if param.keeps else ""
        template = "None if _0 is None else " * param.may_be_none
        template += f"as_fixed_array({name!r}, _0, _1{keeps})"
        op = External(template=template, meaning=FIRST, noun=name)
        atoms[name] = atom if atom == Const(None) else context.emit(op, atom, dtype)[0]
    return atoms


def apply_rule(
    context: Context,
    rule: Rule,
    args: Sequence[Value],
    keywords: Mapping[str, Value],
    as_module: bool = False,
) -> Value:
    """Without `as_module`, it stands for a library's call that a gradient passes through."""
    bound, region = _bound(rule, rule.signature, args, keywords).arguments, Region()
    takes_equation = any(x.kind is ParamKind.EQUATION for x in rule.params.values())
    if takes_equation and any(_is_labels(context, arg) for arg in args):
        raise UserError(f"give {rule.name} its equation as a string, not as lists of axes")
    spec, given = rule.declaration.spec, dict[str, Value]()
    for name, parameter in rule.signature.parameters.items():
        if parameter.kind is inspect.Parameter.VAR_POSITIONAL:
            given[name] = Tupled(bound.get(name, ()))
        else:
            given[name] = bound.get(name) or context.lift(parameter.default)
    if rule.variadic:
        (name,) = rule.inputs
        if (items := context.items(given[name])) is None:
            raise UserError(f"write out the arrays of {rule.name}, as in [a, b]")
        found = {name: _operands(context, rule, items, as_module)[0]}
    else:
        found = _arrays(context, rule, given, as_module)
    atoms = [
        found.get(name) or _param(context, rule, rule.params[name], value)
        for name, value in given.items()
    ]
    _check(context, rule, atoms)
    (out,) = context.emit(_STOPPED if rule.is_stop and rule.is_shipped else rule, *atoms)
    if not spec.complex:  # this folds away unless the function is compiled for complex values
        first = next(x for x in rule.inputs if x not in spec.optional)
        judged = atoms[rule.arguments.index(first)] if rule.outputs or _transforms(rule) else out
        is_complex = context.emit("iscomplexobj", judged)[0]
        context.refuse_if(is_complex, "TypeError", f"{rule.name} takes real numbers only")
    if _may_view(rule):
        for arg in (*args, *keywords.values()):
            region.join(arg.region if isinstance(arg, Cell) else region)
    return Cell(Held(out, Sort.UNKNOWN if rule.outputs else Sort.NUMERIC), region)


def apply_module(
    context: Context, rule: Rule, args: Sequence[Value], keywords: Mapping[str, Value]
) -> Value:
    """As `apply_rule`, for the user's own call: arguments may come in tuples, or be lists."""
    given = _bound(rule, rule.module_signature, args, keywords).arguments
    for name, members in rule.tuples.items():
        items = context.items(given.pop(name))
        if items is None or len(items) != len(members):
            raise UserError(f"write out {name} of {rule.name}, as in ({', '.join(members)})")
        given.update(zip(members, items, strict=True))
    for name in given.keys() & {*rule.inputs, *rule.fixed_arrays}:
        if isinstance(value := given[name], tuple):
            given[name] = tuple(as_operand(context, x) for x in value)
        elif not rule.takes_list:
            given[name] = as_operand(context, value)
        elif (items := context.items(value)) is not None:
            given[name] = Tupled(tuple(as_operand(context, x) for x in items))
    bound = inspect.BoundArguments(rule.signature, given)
    return apply_rule(context, rule, bound.args, bound.kwargs, as_module=True)


def _may_view(rule: Rule) -> bool:
    forward = rule.formulas.forward
    last = next((x for x in forward.nodes if forward.results[0] in x.results), None)
    if not isinstance(last, Apply):
        return True
    if isinstance(last.op, Rule):
        return _may_view(last.op)
    return getattr(last.op, "kind", Kind.VIEW) in (Kind.VIEW, Kind.PART, Kind.CONTAINER)


@cache
def _transforms(op: Operation) -> bool:
    """Whether it holds a Fourier transform, so that real input may give a complex output."""
    if isinstance(op, Primitive):
        return op.is_transform
    return any(_transforms(node.op) for node in applications(op.body))
