"""Reads a function into a graph of its own, and lets rewrites speak of derivatives."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from ..errors import UserError
from ..ir import shapes, types
from ..ir.builder import Builder
from ..ir.calls import CARRIER, Derived, Gives, Integral, Slope, closed, type_of_first
from ..ir.external import External, constant_python
from ..ir.graph import Apply, Atom, Block, Var, applications, reads, variables
from ..ir.liveness import without_unread
from ..ir.types import DType, Holds, Is, Type
from .ambiguity import settle_joins
from .context import Context
from .externals import Piece
from .merging import Unreachable
from .rewrites.table import Intrinsic
from .sharing import Region
from .sorts import Sort
from .state import now
from .values import Cell, Held, Known, Value

Graph = tuple[Block, list[Var]]  # with the values that it captures


def floats(rank: int | None) -> Type:
    """What a solver passes or gives: a number, an array of this rank, or either."""
    dtype = DType(Holds.FLOAT, types.DOUBLE)
    kind = Is.NUMERIC if rank is None else Is.ARRAY if rank else Is.NUMBER | Is.SCALAR
    return Type(kind, dtype, None if rank is None else shapes.of_rank(rank))


def _sort_of(known: Type) -> Sort:
    return Sort.ARRAY if known.is_(Is.ARRAY) else Sort.NUMERIC


def _like(context: Context, value: Value) -> Type:
    known = context.facts.type_of(context.hold(value))
    is_array = context.sort(value) is Sort.ARRAY
    return (
        types.lasting(known)
        if known.is_(Is.NUMERIC)
        else Type(Is.ARRAY if is_array else Is.NUMERIC)
    )


def read_callback(context: Context, function: Value, given: Sequence[Type]) -> Graph:
    """A solver calls it any number of times, so it must leave everything else as it is."""
    start, inner, params = now(), Builder(context.builder), [Var() for _ in given]
    cells = []
    for param, known in zip(params, given, strict=True):
        context.facts.declare(param, known)
        cells.append(Cell(Held(param, _sort_of(known)), Region()))
    try:
        with context.state.attempt() as changes, context.inside(inner):
            result = context.hold(context.call(function, *cells))
    except Unreachable:
        raise UserError("the function that this solver calls always raises") from None
    for slot in (slot for slot in changes if slot.birth < start):
        if isinstance(slot, Cell) or slot.name[:1] not in ("", "."):
            name = slot.name or getattr(getattr(slot.value, "atom", None), "name", "")
            raise UserError(
                f"the function that this solver calls changes {f'`{name}`' if name else 'a value'}"
                ", which lives outside it; let it make and return a new one"
            )
    graph, captured = closed(inner.block(params, [result]))
    for op in (node.op for node in applications(graph) if isinstance(node.op, External)):
        if (op.effect and not (op.discrete or op.is_foreign)) or op.noun == "seed":
            raise UserError("the function that this solver calls draws random numbers; draw first")
    return settle_joins(graph), captured


def _without_checks(block: Block) -> Block:
    """SciPy's own calls of the function have made them, and printed what it prints."""

    def is_check(node: Apply) -> bool:
        return isinstance(node.op, External) and node.op.effect and node.op.discrete

    return without_unread(block, is_check, {*reads(block.nodes), *variables(block.results)})


def _for_derivatives(context: Context, function: Value, given: Sequence[Type]) -> Graph:
    graph, captured = read_callback(context, function, given)
    return _without_checks(graph), captured


@Intrinsic
def answer(context: Context, value: Value, rank: Known) -> Value:
    """A part of what SciPy gave, which holds floats."""
    op = External(template="_0", discrete=True, gives=Gives(floats(rank.obj)), noun="answer")
    return context.value(context.emit(op, context.hold(value))[0], _sort_of(floats(rank.obj)))


@Intrinsic
def own_value(context: Context, function: Known, *args: Value) -> Value:
    """What a library's function gives, as floats without a gradient."""
    piece = Piece(context)
    call = f"{piece.library(function.obj)}({piece.arguments(args, {})})"
    op = constant_python(call, f"{function.obj.__name__}_value", gives_array=True)
    return context.value(piece.emit(op), Sort.NUMERIC)


@Intrinsic
def derived(context: Context, value: Value, surrogate: Value, *idle: Value) -> Value:
    """The value, with the derivative of `surrogate(value)`, and 0 for that in the `idle` ones."""
    sort = context.sort(value)
    graph, captured = _for_derivatives(context, surrogate, [_like(context, value)])
    graph = replace(graph, params=(*graph.params, *(Var() for _ in idle)))
    op = Derived(template="_0", graph=graph, gives=type_of_first, noun="answer")
    (atom,) = context.emit(op, context.hold(value), *captured, *map(context.hold, idle))
    return context.value(atom, sort)


@Intrinsic
def held(context: Context, compute: Value) -> Value:
    """In a surrogate, `compute()` as a constant."""
    graph, captured = _for_derivatives(context, compute, [])
    fixed = [context.emit(CARRIER, var)[0] for var in captured]
    return context.value(context.builder.copy(graph, fixed)[0], Sort.NUMERIC)


@Intrinsic
def slope(context: Context, function: Value, x: Value, direction: Value) -> Value:
    """The derivative of a function at x, along a direction."""
    graph, captured = _for_derivatives(context, function, [_like(context, x)])
    args = context.hold(direction), context.hold(x), *captured
    return context.value(context.emit(Slope(graph=graph), *args)[0], Sort.NUMERIC)


@Intrinsic
def integral(context: Context, rate: Value, solution: Value, *problem: Value) -> Value:
    """The solution with its derivatives, given how to integrate, y0, t0 and the times."""
    graph, captured = _for_derivatives(context, rate, [floats(0), floats(1)])
    op = Integral(template="_0", graph=graph, given=(floats(0), floats(1)), gives=type_of_first)
    atoms: list[Atom] = [*map(context.hold, (solution, *problem))]
    return context.value(context.emit(op, *atoms, *captured)[0], Sort.ARRAY)


@Intrinsic
def fixed(context: Context, value: Value, refusal: Known) -> Value:
    """The value, which it is an error to need a gradient through."""
    op = External(template="_0", gives=type_of_first, refusal=refusal.obj)
    return context.value(context.emit(op, context.hold(value))[0], context.sort(value))


@Intrinsic
def refuse(context: Context, reason: Known) -> Value:
    raise UserError(reason.obj)


@Intrinsic
def is_true(context: Context, option: Value) -> Value:
    """Whether an option that may be a function is written as True."""
    return Known(isinstance(option, Known) and option.obj is True)


def vector(x: Any) -> Any:
    """What a callback gives, as SciPy takes it."""
    return np.ravel(np.asarray(x))
