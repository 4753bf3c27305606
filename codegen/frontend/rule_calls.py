"""Applies a rule to values, with the conversions and checks that its module would make."""

import inspect
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

from ..errors import UserError
from ..ir.external import External
from ..ir.graph import Apply, Atom, Block, Const, Var, reads
from ..ir.primitives import Kind, Primitive
from ..registry.rule import ANY_OTHER, Param, Rule
from ..registry.spec import ParamKind
from ..support import params as conversions
from .catalogue import FOURIER
from .context import Context
from .externals import Piece
from .sharing import Region
from .values import NONE, SEQUENCES, Cell, Held, Known, Sort, Spread, Tupled, Value

_SAME = Var()
_IDENTITY = Block((_SAME,), (), (_SAME,))
_FIRST = Block((_SAME, Var()), (), (_SAME,))
# A module would convert integers; an active value is floating already.
_AS_FLOATS = External(template="as_floats(_0)", meaning=_IDENTITY, noun="floats")
# What leads up to it then needs no rule, and no zero meets an infinite slope.
_STOPPED = External(
    template="np.array(_0)", discrete=True, fresh=True, gives_array=True, noun="constant"
)


def _only_primitive(rule: Rule) -> Primitive | None:
    """The primitive that is all of a rule's forward. NumPy then checks the arguments itself."""
    nodes = rule.formulas.forward.nodes
    op = nodes[0].op if len(nodes) == 1 and isinstance(nodes[0], Apply) else None
    return op if isinstance(op, Primitive) and op.name == rule.name else None


def as_array(context: Context, value: Value) -> Atom:
    """A value for an array's place, where NumPy would also take a list."""
    atom = context.hold(value)
    return context.emit("array", atom)[0] if context.sort(value) in SEQUENCES else atom


def as_operand(context: Context, value: Value) -> Value:
    """For what may be a list at run time, which an operator in a formula would join or repeat."""
    if not isinstance(value, Cell) or context.sort(value) is not Sort.UNKNOWN:
        return value

    def meaning(inner: Context, values: list[Value]) -> Value:
        return inner.value(inner.emit("asarray", inner.hold(values[0]))[0], Sort.ARRAY)

    piece = Piece(context)
    op = External(template=f"unlisted({piece.text(value)})", noun="operand", keeps_sparse=True)
    return context.value(piece.emit(op, meaning), Sort.NUMERIC, value.region)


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
    if param.kind is ParamKind.CHOICE and ANY_OTHER not in param.choices:
        check = f"check_choice({param.name!r}, _0, {param.choices!r})"
        context.emit(External(template=check, effect=True, discrete=True), atom)
    ready = (isinstance(value, Tupled) and param.kind is not ParamKind.OPAQUE) or (
        _only_primitive(rule) and param.kind not in (ParamKind.DTYPE, ParamKind.INDICES)
    )
    if not param.converter or ready:
        return atom
    template = f"{param.converter}({param.name!r}, _0)"
    template = "None if _0 is None else " * (param.default is None) + template
    number = param.kind is ParamKind.NUMBER
    op = External(template=template, meaning=_IDENTITY, discrete=not number, noun=param.name)
    return context.emit(op, atom)[0]


def _check(context: Context, rule: Rule, args: Sequence[Atom]) -> None:
    """Refuse the calls that the rule's proof does not cover."""
    given = dict(zip(rule.arguments, args, strict=True))
    if any(pattern != "..." for pattern in rule.patterns.values()) and not _only_primitive(rule):
        words = " ".join(rule.inputs.values()).replace("*", " ").split()
        named = [*rule.patterns, *(name for name in rule.params if name in words)]
        pairs = "".join(f", {name}=_{i}" for i, name in enumerate(named))
        template = f"check_shapes({rule.name!r}, {tuple(rule.patterns.values())!r}{pairs})"
        check = External(template=template, effect=True, discrete=True)
        context.emit(check, *(given[name] for name in named))
    for condition in rule.formulas.domain:
        graph = condition.graph
        read = {var.name for var in graph.params if var in {*reads(graph.nodes), *graph.results}}
        if read.isdisjoint([*rule.inputs, *rule.fixed_arrays]):
            (holds,) = context.builder.copy(graph, args)
            if isinstance(holds, Const) and not holds.value:
                raise UserError(f"{rule.name} needs {condition.text}")
            if not isinstance(holds, Const):
                (fails,) = context.emit("not", holds)
                context.refuse_if(fails, "ValueError", f"{rule.name}: needs {condition.text}")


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


def apply_rule(
    context: Context, rule: Rule, args: Sequence[Value], keywords: Mapping[str, Value]
) -> Value:
    bound = _bound(rule, rule.signature, args, keywords)
    if rule.name == "einsum" and any(_is_labels(context, arg) for arg in args):
        raise UserError(f"give {rule.name} its equation as a string, not as lists of axes")
    spec, atoms, region = rule.declaration.spec, list[Atom](), Region()
    arrays = len(rule.inputs) + len(rule.fixed_arrays)
    converts = arrays > 1 and not spec.integer and not _only_primitive(rule)
    for name, parameter in rule.signature.parameters.items():
        value: Any = bound.arguments.get(name) or context.lift(parameter.default)
        if parameter.kind is inspect.Parameter.VAR_POSITIONAL:
            operands = (as_array(context, x) for x in bound.arguments.get(name, ()))
            atoms += context.emit("pack", *operands)
        elif name in rule.inputs and rule.takes_list:
            if (items := context.items(value)) is None:
                raise UserError(f"write out the arrays of {rule.name}, as in [a, b]")
            atoms += context.emit("pack", *(as_array(context, x) for x in items))
        elif name in rule.params and name not in rule.fixed_arrays:
            atoms.append(_param(context, rule, rule.params[name], value))
        elif name in rule.params and (keeps := rule.params[name].keeps) and value is not NONE:
            template = f"as_fixed_array({name!r}, _0, np.result_type(_1, 1.0), keeps={keeps!r})"
            template = "None if _0 is None else " * rule.params[name].may_be_none + template
            fixed = External(template=template, meaning=_FIRST, noun=name)
            atoms += context.emit(fixed, as_array(context, value), atoms[0])
        else:
            atom = as_array(context, value)
            plain = not converts or isinstance(atom, Const) or value is NONE
            atoms.append(atom if plain else context.emit(_AS_FLOATS, atom)[0])
    _check(context, rule, atoms)
    (out,) = context.emit(_STOPPED if rule.is_stop else rule, *atoms)
    if not spec.complex:  # this folds away unless the function is compiled for complex values
        first = next(x for x in rule.inputs if x not in spec.optional)
        judged = atoms[rule.arguments.index(first)] if rule.outputs or rule.name in FOURIER else out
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
    for name in [] if rule.takes_list else [*rule.inputs, *rule.fixed_arrays]:
        if isinstance(value := given.get(name), tuple):
            given[name] = tuple(as_operand(context, x) for x in value)
        elif value:
            given[name] = as_operand(context, value)
    bound = inspect.BoundArguments(rule.signature, given)
    return apply_rule(context, rule, bound.args, bound.kwargs)


def _may_view(rule: Rule) -> bool:
    forward = rule.formulas.forward
    last = next((x for x in forward.nodes if forward.results[0] in x.results), None)
    if not isinstance(last, Apply):
        return True
    if isinstance(last.op, Rule):
        return _may_view(last.op)
    return not isinstance(last.op, Primitive) or last.op.kind in (
        Kind.VIEW,
        Kind.PART,
        Kind.CONTAINER,
    )
