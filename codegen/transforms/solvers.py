"""Opens the derivatives that a solver's rewrite asks for, and differentiates an integration.

A tangent is the solution of a larger problem of the same kind, so it can be differentiated again.
A gradient comes from the adjoint problem, which is integrated backwards.
"""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from functools import lru_cache

from ..ir import shapes, types
from ..ir.builder import Builder, keep, name_after, rewritten
from ..ir.calls import (
    Call,
    Callback,
    Differentiated,
    Gives,
    Integral,
    Slope,
    each_like,
    placeholders,
    type_of_first,
)
from ..ir.external import External
from ..ir.graph import Apply, Atom, Block, Const, Var, applications
from ..ir.liveness import prune
from ..ir.primitives.record import EVERY
from ..ir.types import Type
from .parts import with_paths
from .reverse import Pullback
from .tangents import Tangents
from .trace import Tracer

_START, _START_TIME, _TIMES, _CAPTURED = 2, 3, 4, 5  # places among an integral's args
_EVERYTHING = slice(None)


def _along(
    builder: Builder, graph: Block, args: Sequence[Atom], dots: dict[int, Atom]
) -> tuple[Atom, Atom]:
    """The graph's result and its tangent, fit to be differentiated again."""
    inner, params = Builder(), [param.twin() for param in graph.params]
    moving: dict[Atom, Var] = {params[place]: Var(f"{params[place].name}_dot") for place in dots}
    tangents = Tangents({**moving}, keep_rules=True, whole=True)
    (out,) = tangents.copy(inner, graph, params)
    both = inner.block([*params, *moving.values()], [out, tangents.or_zeros(inner, out)])
    value, dot = builder.copy(tangents.finish(both), [*args, *dots.values()])
    return value, dot


def _part(builder: Builder, array: Atom, start: Atom, stop: Atom, axis: int = 0) -> Atom:
    index = builder.primitive("slice", builder.primitive("pack", start, stop, Const(None)))
    return builder.primitive(
        "getitem", array, builder.primitive("pack", Const(_EVERYTHING), index) if axis else index
    )


def _joined(builder: Builder, *vectors: Atom) -> Atom:
    return builder.primitive("concatenate", builder.primitive("pack", *vectors), Const(0))


@dataclass(eq=False, repr=False)
class Flow(Differentiated):
    """An `Integral` with its derivatives."""

    graph: Block = field(default_factory=lambda: Block((), (), ()))
    given: tuple[Type, ...] = ()

    def __post_init__(self) -> None:
        super().__post_init__()
        self.data_places = EVERY[_START:]

    def _rate(self, builder: Builder, captured: Sequence[Atom]) -> Atom:
        return builder.emit(_callback(self, "rate", ()), captured)[0]

    def _rates(self, builder: Builder, times: Atom, states: Atom, rest: Sequence[Atom]) -> Atom:
        def trip(inner: Builder, index: Var, rows: tuple[Var, ...]) -> list[Atom]:
            at = (inner.primitive("getitem", x, index) for x in (times, states))
            return [inner.primitive("append", *rows, *inner.copy(self.graph, [*at, *rest]))]

        count = External(
            template="range(len(_0))", discrete=True, gives=Gives(types.of_python(range))
        )
        (places,) = builder.emit(count, [times])
        (rows,) = builder.loop(places, [builder.primitive("pack_list")], trip)
        return builder.primitive("stack", rows, Const(0))

    def push(
        self, builder: Builder, args: Sequence[Atom], out: Atom, dots: dict[int, Atom]
    ) -> Atom:
        emit, (_, method, y0, t0, times, *captured) = builder.primitive, args
        start = dots.get(_START) or emit("zero_gradient", y0)
        if _START_TIME in dots:
            (rate,) = builder.copy(self.graph, [t0, y0, *captured])
            start = emit("subtract", start, emit("multiply", dots[_START_TIME], rate))
        places = tuple(place - _CAPTURED for place in dots if place >= _CAPTURED)
        moves = [dots[_CAPTURED + place] for place in places]
        wider, start, count = (
            _with_tangent(self, places),
            _joined(builder, y0, start),
            len(captured),
        )
        problem = [method, start, t0, times, *captured, *moves]
        own, more = placeholders(4, count), placeholders(4 + count, len(moves))
        last = len(problem)
        template = (
            f"_0.tangents(Closed(_{last}, {own}), {places}, Closed(_{last + 1}, {own}{more}), "
            "_1, _2, _3)"
        )
        rows = types.Type(types.Is.ARRAY, self.given[1].dtype, shapes.of_rank(2))
        op = External(template=template, discrete=True, fresh=True, gives=Gives(rows), noun="both")
        rates = self._rate(builder, captured), wider._rate(builder, problem[4:])
        (both,) = builder.emit(wider, [*builder.emit(op, [*problem, *rates]), *problem])
        found = emit("like", _part(builder, both, emit("len", y0), Const(None), axis=1), out)
        if _TIMES in dots:
            column = emit("getitem", dots[_TIMES], Const((_EVERYTHING, None)))
            drift = emit("multiply", column, self._rates(builder, times, out, captured))
            found = emit("add", found, drift)
        return found

    def pull(
        self, builder: Builder, args: Sequence[Atom], out: Atom, g: Atom, places: Sequence[int]
    ) -> Sequence[Atom]:
        captured, last = args[_CAPTURED:], len(args)
        moving = tuple(place - _CAPTURED for place in places if place >= _CAPTURED)
        own, asked = placeholders(_CAPTURED, len(captured)), tuple(x - _START for x in places)
        op = External(
            template=(
                f"_1.gradients(Closed(_{last}, {own}), {asked}, Closed(_{last + 1}, {own}), "
                "_2, _3, _4, _0)"
            ),
            noun="gradients",
            fresh=True,
            gives=Gives(types.UNKNOWN),
            refusal="the gradient of an integration has no gradient; use hvp or hessian",
        )
        (backward,) = builder.emit(
            _callback(self, "rate_backward", (1, *(x + 2 for x in moving))), captured
        )
        g = builder.primitive("like", g, out)
        (found,) = builder.emit(op, [g, *args[1:], self._rate(builder, captured), backward])
        return each_like(builder, found, [args[place] for place in places])


@lru_cache(maxsize=256)
def _callback(op: Flow, name: str, wrt: tuple[int, ...]) -> Callback:
    """The rate; or its gradients in `wrt`, from a cotangent that comes after t and y."""
    if not wrt:
        return Callback(graph=op.graph, given=op.given, noun=name, phrase="The rate of change.")
    builder, params, g = Builder(), [param.twin() for param in op.graph.params], Var("g")
    inputs = [params[place] for place in wrt]
    tracer = Tracer(inputs)
    trace = tracer.trace(builder, op.graph, params)
    gradients = Pullback(tracer.active, whole=True).gradients(builder, trace, [g], inputs)
    graph = builder.block([*params[:2], g, *params[2:]], [builder.primitive("pack", *gradients)])
    summary = "The gradients of the rate of change, for the cotangent g."
    given = (*op.given, op.given[1])
    return Callback(graph=prune(graph), given=given, noun=name, phrase=summary, is_derived=True)


@lru_cache(maxsize=256)
def _with_tangent(op: Flow, places: tuple[int, ...]) -> Flow:
    """The problem whose state is y and then its tangent. It also captures these tangents."""
    builder, (t, both, *captured) = Builder(), (param.twin() for param in op.graph.params)
    dots = {place + 2: Var(f"{captured[place].name}_dot") for place in places}
    half = builder.primitive("floor_divide", builder.primitive("len", both), Const(2))
    y, dot = _part(builder, both, Const(None), half), _part(builder, both, half, Const(None))
    name_after(y, both)
    both.name = "both"
    rates = _along(builder, op.graph, [t, y, *captured], {1: dot, **dots})
    graph = builder.block([t, both, *captured, *dots.values()], [_joined(builder, *rates)])
    return replace(op, graph=prune(graph))


def with_solvers(graph: Block) -> Block:
    """Ready to be differentiated, inside the graphs of its calls too."""
    if not any(isinstance(node.op, Call) for node in applications(graph)):
        return graph

    def rewrite(builder: Builder, node: Apply, args: tuple[Atom, ...]) -> Sequence[Atom]:
        op = node.op
        if not isinstance(op, Call):
            return keep(builder, node, args)
        inner = with_solvers(op.graph)
        if isinstance(op, Slope):
            return _along(builder, inner, args[1:], {0: args[0]})[1:]
        if isinstance(op, Integral):
            flow = Flow(template="_0", gives=type_of_first, graph=inner, given=op.given)
            return builder.emit(flow, args, node.position)
        inner = with_paths(inner) if isinstance(op, Callback) else inner
        return builder.emit(replace(op, graph=inner), args, node.position)

    return rewritten(graph, rewrite)
