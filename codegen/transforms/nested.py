"""Derivatives as graphs that can be differentiated again, for a function that takes one."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import partial, reduce
from itertools import product

from ..errors import Position, UserError
from ..ir.builder import Builder, keep, rewritten
from ..ir.calls import type_of_first
from ..ir.container_types import gradient_of, is_basic
from ..ir.external import External
from ..ir.flows import descendants
from ..ir.graph import (
    UNASSIGNED,
    Apply,
    Atom,
    Block,
    Const,
    Loop,
    Node,
    Var,
    applications,
    mapped,
    with_regions,
)
from ..ir.liveness import prune
from ..ir.primitives import Discard
from ..ir.type_rules import of_flag
from ..ir.types import Is, Type, numeric
from .activity import Use, data_of
from .keeping import keep_values
from .reverse import Pullback
from .tangents import Tangents
from .trace import RuleStep, Step, Tracer

_BACKWARDS = Const(slice(None, None, -1))


def _like_first(given: Sequence[Type]) -> Type:
    return numeric(gradient_of(given[0]).dtype, given[0].shape)


_ONE_HOT = External(
    template="one_hot(_0, _1)", noun="seed", discrete=True, model_places=(0,), gives=_like_first
)


class _Tracer(Tracer):
    """A rule stays a rule, so that its own backward applies to it the next time too."""

    def _rule_step(
        self, builder: Builder, use: Use, position: Position | None, steps: list[Step]
    ) -> Var:
        named = builder.copy(use.rule.formulas.forward, use.args)[1:]
        (value,) = builder.emit(use.rule, use.args, position)
        out = builder.primitive("alias", value, Const(id(use.rule)))
        assert isinstance(out, Var)
        if out not in self.active:
            self.active.add(out)
            inputs = use.inputs(builder)
            steps.append(RuleStep(use.rule, use.args, inputs, (value, *named), (out,), position))
        return out


def _over_places(block: Block, tapes: dict[Atom, Atom]) -> Block:
    """A backward loop counts down its tape, since the item of a loop has no gradient."""
    builder = Builder()
    for node in block.nodes:
        node = with_regions(node, lambda region: _over_places(region, tapes))
        if isinstance(node, Loop) and (tape := tapes.get(node.items)):
            emit, place, (trip, *carried) = builder.primitive, Var("trip"), node.body.params
            places = emit("getitem", emit("range", emit("pack", emit("len", tape))), _BACKWARDS)
            reading: Node = Apply(builder.named("getitem"), (tape, place), (trip,))
            body = Block((place, *carried), (reading, *node.body.nodes), node.body.results)
            node = replace(node, items=places, body=body)
        builder.add(node)
    return builder.block(block.params, block.results)


def _repeats_type(given: Sequence[Type]) -> Type:
    return of_flag(False if is_basic(given[1]) or not given[0].may_be(Is.ARRAY) else None)


_REPEATS = External(
    template="picks_twice(_0, _1)",
    noun="repeats",
    discrete=True,
    gives=_repeats_type,
    model_places=(0,),
)


_FIXED = External(template="_0", discrete=True, gives=type_of_first)


def _taken_out(builder: Builder, g: Atom, index: Atom) -> Sequence[Atom]:
    emit, part = builder.primitive, builder.primitive("getitem", g, index)

    def lasting(arm: Builder) -> Sequence[Atom]:
        stays = arm.primitive("lasting", arm.primitive("shape", g), *arm.emit(_FIXED, [index]))
        return [arm.primitive("where", stays, part, Const(0))]

    (kept,) = builder.branch(builder.emit(_REPEATS, [g, index])[0], lasting, lambda _: [part])
    return emit("setitem", emit("writable", g), index, emit("zero_gradient", part)), kept


def _sources(node: Apply) -> Sequence[Atom]:
    return node.args if node.op.known_as == "unpack" else data_of(node)


def _in_plain_steps(graph: Block, forward: set[Atom]) -> Block:
    """Without the steps that only a backward takes, which have no derivatives of their own."""
    moving, fixed = descendants(graph, graph.params, _sources), set[Atom]()
    # An index or a mask stays without a gradient, though it shares a record with what has one.
    graph = keep_values(graph, lambda twin, kept: fixed.update([twin] * (kept not in moving)))
    backward = (x for x in applications(graph) if x.results and x.results[0] not in forward)
    tapes: dict[Atom, Atom] = {
        x.results[0]: x.args[0] for x in backward if x.op.known_as == "reversed"
    }

    def rewrite(builder: Builder, node: Apply, args: tuple[Atom, ...]) -> Sequence[Atom]:
        emit, name = builder.primitive, node.op.known_as
        if name == "record":
            return [emit("pack", *args)]
        if name == "restore" or (name == "unpack" and node.results[0] not in forward):
            items = ((x, emit("getitem", args[0], Const(i))) for i, x in enumerate(node.results))
            return [builder.emit(_FIXED, [item])[0] if x in fixed else item for x, item in items]
        if name == "split_last":
            return [emit("getitem", args[0], Const(x)) for x in (slice(-1), -1)]
        if name == "take_out":
            return _taken_out(builder, *args)
        return keep(builder, node, args)

    # A record says of no value that it may be missing, but its type can say that it is None.
    graph = mapped(_over_places(graph, tapes), lambda x: Const(None) if x == UNASSIGNED else x)
    return prune(rewritten(graph, rewrite))


@dataclass(frozen=True)
class Nested:
    """A graph whose first `count` params are its inputs, and whose first `outputs` results are
    differentiated. A derivative gives its own results first, and then all of the graph's.
    """

    graph: Block
    count: int
    outputs: int

    def reverse(self, unit: External | None = None) -> "Nested":
        """It also takes the cotangents, unless `unit` makes that of the one output."""
        builder, params = Builder(), [x.twin() for x in self.graph.params]
        inputs, given = (
            params[: self.count],
            [] if unit else [Var("g") for _ in range(self.outputs)],
        )
        tracer = _Tracer(inputs)
        trace = tracer.trace(builder, self.graph, params)
        forward: set[Atom] = {*builder.producers}
        outputs = replace(trace, results=trace.results[: self.outputs])
        seeds = builder.emit(unit, outputs.results) if unit else given
        gradients = Pullback(tracer.active, care=Discard.SKIPS).gradients(
            builder, outputs, seeds, inputs
        )
        both = prune(builder.block([*params, *given], [*gradients, *trace.results]))
        return Nested(_in_plain_steps(both, forward), self.count, self.count)

    def forward(self) -> "Nested":
        """It also takes a tangent for each input."""
        builder, params = Builder(), [x.twin() for x in self.graph.params]
        dots = [Var(f"{x.name or 'value'}_dot") for x in params[: self.count]]
        tangents = Tangents(dict(zip(params, dots, strict=False)), keep_rules=True, whole=True)
        results = tangents.copy(builder, self.graph, params)
        moved = [tangents.or_zeros(builder, x) for x in results[: self.outputs]]
        return replace(
            self, graph=tangents.finish(builder.block([*params, *dots], [*moved, *results]))
        )

    def _strips(
        self, builder: Builder, args: Sequence[Atom], models: Sequence[Atom], place: int, axis: int
    ) -> list[Atom]:
        """What this derivative gives for each entry of one of the models, stacked."""
        emit, moving = builder.primitive, models[place]

        def body(inner: Builder, entry: Var, lists: Sequence[Var]) -> Sequence[Atom]:
            seeds = [inner.primitive("zero_gradient", x) for x in models]
            (seeds[place],) = inner.emit(_ONE_HOT, [moving, entry])
            found = inner.copy(self.graph, [*args, *seeds])
            return [inner.primitive("append", *pair) for pair in zip(lists, found, strict=False)]

        entries = emit("range", emit("pack", emit("size", moving, Const(None))))
        lists = builder.loop(entries, [emit("pack_list") for _ in range(self.outputs)], body)
        return [emit("stack", each, Const(axis)) for each in lists]

    def jacobian(self, by_columns_only: bool = False) -> "Nested":
        """Its blocks, output by output. A loop takes the columns, or the rows if they are fewer."""
        builder, params = Builder(), [x.twin() for x in self.graph.params]
        results = builder.copy(self.graph, params)
        inputs, outputs, emit = params[: self.count], results[: self.outputs], builder.primitive

        def columns(arm: Builder) -> Sequence[Atom]:
            forward = self.forward()
            found = [forward._strips(arm, params, inputs, i, -1) for i in range(self.count)]
            return shaped(arm, [x for row in zip(*found, strict=True) for x in row])

        def rows(arm: Builder) -> Sequence[Atom]:
            reverse = self.reverse()
            found = (reverse._strips(arm, params, outputs, i, 0) for i in range(self.outputs))
            return shaped(arm, [x for row in found for x in row])

        def shaped(arm: Builder, blocks: Sequence[Atom]) -> Sequence[Atom]:
            pairs = product(
                *([arm.primitive("shape", x) for x in side] for side in (outputs, inputs))
            )
            sizes = (arm.primitive("chain", *pair) for pair in pairs)
            return [arm.primitive("reshape", *pair) for pair in zip(blocks, sizes, strict=True)]

        def size(values: Sequence[Atom]) -> Atom:
            return reduce(partial(emit, "add"), (emit("size", x, Const(None)) for x in values))

        try:
            self.forward()
            is_tall = (
                Const(True) if by_columns_only else emit("less_equal", size(inputs), size(outputs))
            )
        except UserError:  # a step has only a backward
            is_tall = Const(False)
        blocks = builder.branch(is_tall, columns, rows)
        return Nested(prune(builder.block(params, [*blocks, *results])), self.count, len(blocks))
