"""Gives a rule's operands the type and the dtype that its formulas were proved for."""

from collections.abc import Iterable, Mapping, Sequence
from functools import cache
from typing import Any

from ..ir.builder import Builder, keep
from ..ir.external import External, constant_python
from ..ir.flows import descendants
from ..ir.graph import Apply, Atom, Block, Const, Var, applications
from ..ir.plain import floating_dtype, require_floats
from ..ir.primitives import Kind, Primitive
from ..registry.registry import built_in_rules
from ..registry.rule import Rule
from .context import Context
from .externals import Piece
from .sorts import SEQUENCES, Sort
from .values import Cell, Held, Value

_VALUE, _OTHER, _RESULT = Var(), Var(), Var()
IDENTITY = Block((_VALUE,), (), (_VALUE,))
FIRST = Block((_VALUE, _OTHER), (), (_VALUE,))
_COMPUTING = (Kind.ELEMENTWISE, Kind.REDUCTION, Kind.NEW)


def if_active(check: str, **traits: Any) -> External:
    """Hands on _0. Only if that has a gradient does the check run, which may also read _1."""
    op = constant_python(check, check.partition("(")[0], effect=True, **traits)
    params = (_VALUE, _OTHER) if "_1" in check else (_VALUE,)
    return External(template="_0", meaning=Block(params, (Apply(op, params, (Var(),)),), (_VALUE,)))


# A value on its way into an array, which must not round it if it has a gradient.
STORED = if_active("require_floats(_1)", plain=require_floats)


def as_array(context: Context, value: Value) -> Atom:
    """A value for an array's place, where NumPy would also take a list."""
    atom = context.hold(value)
    is_sequence = context.sort(value) in (*SEQUENCES, Sort.RANGE)
    return context.emit("array", atom)[0] if is_sequence else atom


def as_operand(context: Context, value: Value, only_if_active: bool = False) -> Value:
    """For what may be a list at run time, which an operator in a formula would join or repeat."""
    if not isinstance(value, Cell) or context.sort(value) is not Sort.UNKNOWN:
        return value

    def meaning(inner: Context, values: list[Value]) -> Value:
        return inner.value(inner.emit("asarray", inner.hold(values[0]))[0], Sort.ARRAY)

    piece = Piece(context)
    template = piece.text(value) if only_if_active else f"unlisted({piece.text(value)})"
    op = External(template=template, noun="operand", keeps_sparse=True)
    return context.value(piece.emit(op, meaning), Sort.NUMERIC, value.region)


def is_computed(context: Context, value: Value) -> bool:
    """Whether it is no argument. One that a rule reads is converted as it comes in."""
    content = context.content(value)
    return isinstance(content, Held) and content.atom in context.builder.producers


def reading_entries(node: Apply) -> Sequence[Atom]:
    """A node's arguments, unless it reads only their shapes and types."""
    return () if isinstance(node.op, Primitive) and node.op.kind is Kind.STATIC else node.args


def _typed_by(node: Apply) -> Sequence[Atom]:
    """The arguments whose dtypes make the result's: no mask's, and no index's."""
    op, rule = node.op, built_in_rules().get(node.op.known_as)
    if isinstance(op, Primitive) and op.kind in (Kind.STATIC, Kind.PREDICATE):
        return ()
    others = rule.params.keys() - set(rule.fixed_arrays) if rule else set()
    skipped = [i for i, name in enumerate(op.signature.parameters) if name in others]
    return [arg for i, arg in enumerate(node.args) if i not in skipped]


def _opened(builder: Builder, node: Apply, args: tuple[Atom, ...]) -> Sequence[Atom]:
    if isinstance(node.op, Rule):
        return builder.copy(node.op.formulas.forward, args, _opened)[:1]
    return keep(builder, node, args)


@cache
def computed_alone(rule: Rule, names: tuple[str, ...], in_backward: bool) -> frozenset[str]:
    """Those of these inputs that a formula computes with before they have met all the others.

    That step runs in the input's own dtype, where the output has the dtype of them all.
    """
    builder, g, backward = Builder(), Var(), rule.formulas.backward
    if in_backward and not backward:  # the rules of its steps will be applied to them as they are
        return frozenset(names if len(names) > 1 else ())
    params = {name: Var() for name in rule.arguments}
    values = builder.copy(rule.formulas.forward, [*params.values()], _opened)
    if in_backward and backward:
        builder.copy(backward, [*params.values(), *values, g], _opened)
    graph = builder.block((), ())
    reached = {name: descendants(graph, [params[name], g], _typed_by) for name in names}
    narrow = {
        result
        for node in applications(graph)
        if isinstance(node.op, Primitive) and node.op.kind in _COMPUTING and node.op.name != "copy"
        for result in node.results
        if not all(result in found for found in reached.values())
    }
    return frozenset(name for name, found in reached.items() if not narrow.isdisjoint(found))


def common_dtype(context: Context, atoms: Iterable[Atom], integers: bool = False) -> Atom:
    atoms = [atom for atom in atoms if atom != Const(None)]
    words = [*(f"_{i}" for i in range(len(atoms))), *["integers=True"] * integers]
    op = constant_python(f"common_dtype({', '.join(words)})", "dtype")
    op.plain = "" if integers else floating_dtype
    return context.emit(op, *atoms)[0]


@cache
def _conversion(template: str, if_active: bool) -> External:
    """Takes a value and a dtype. One that has a gradient is floating, and is left as it is."""
    cast = Apply(built_in_rules()["as_dtype"], (_VALUE, _OTHER), (_RESULT,))
    meaning = Block((_VALUE, _OTHER), (cast,), (_RESULT,)) if if_active else FIRST
    return External(
        template=template,
        noun="promoted",
        meaning=meaning,
        keeps_sparse=True,
        gives_array=template.startswith("np."),
    )


def in_dtype(
    context: Context, atom: Atom, dtype: Atom, if_active: bool = False, may_be_none: bool = False
) -> Atom:
    template = "None if _0 is None else " * may_be_none + "np.asarray(_0, _1)"
    return context.emit(_conversion(template, if_active and not may_be_none), atom, dtype)[0]


def promoted(context: Context, values: Sequence[Value]) -> list[Value]:
    """Values in one dtype, as a library's function would take them."""
    atoms = [as_array(context, value) for value in values]
    dtype = common_dtype(context, atoms)
    return [context.value(in_dtype(context, atom, dtype), Sort.NUMERIC) for atom in atoms]


def weakened(context: Context, values: Mapping[str, Value]) -> dict[str, Value]:
    """A Python float that has a gradient is held as a float64, which must not widen an array."""
    cells = {name: x for name, x in values.items() if isinstance(x, Cell)}
    weak = [name for name, x in cells.items() if context.sort(x) is Sort.SCALAR]
    arrays = [x for x in cells.values() if context.sort(x) not in (Sort.SCALAR, Sort.INTEGER)]
    if not (weak and arrays):
        return dict(values)
    dtype = common_dtype(context, [*(as_array(context, x) for x in arrays), Const(1.0)])
    op = _conversion("_0", True)
    narrowed = {x: context.emit(op, context.hold(cells[x]), dtype)[0] for x in weak}
    return {**values, **{x: context.value(y, Sort.NUMERIC) for x, y in narrowed.items()}}
