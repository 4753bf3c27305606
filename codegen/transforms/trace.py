"""The forward half of the reverse pass: it finds the active nodes, and records them as steps."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, field

from ..errors import Position
from ..ir.builder import Builder, name_after
from ..ir.calls import MOVED, Carrier, apart
from ..ir.graph import Apply, Atom, Block, Const, If, Loop, Operation, Var, substituted
from ..ir.primitives import PRIMITIVES
from ..registry.rule import Rule
from .activity import Use, data_arguments, treatment


@dataclass(frozen=True)
class RuleStep:
    """A rule applied to active inputs. `values` are its output, then its named values."""

    rule: Rule
    args: tuple[Atom, ...]
    inputs: tuple[Atom, ...]
    values: tuple[Atom, ...]
    results: tuple[Var]
    position: Position | None


@dataclass(frozen=True)
class OtherStep:
    """A primitive without a rule: one that only moves values, or an error if it is needed."""

    op: Operation
    args: tuple[Atom, ...]
    inputs: tuple[Atom, ...]
    results: tuple[Atom, ...]
    position: Position | None


@dataclass
class Trace:
    """The active steps of a region."""

    steps: list[Step] = field(default_factory=list)
    results: tuple[Atom, ...] = ()

    @property
    def inputs(self) -> tuple[Atom, ...]:
        return (*self.results, *(x for step in self.steps for x in step.inputs))


@dataclass(frozen=True)
class BranchStep:
    condition: Atom
    arms: tuple[Trace, Trace]
    results: tuple[Var, ...]

    @property
    def inputs(self) -> tuple[Atom, ...]:
        return (*self.arms[0].inputs, *self.arms[1].inputs)


@dataclass(frozen=True)
class LoopStep:
    """`tape` is a list with a record for each trip."""

    initial: tuple[Atom, ...]
    params: tuple[Var, ...]
    body: Trace
    results: tuple[Var, ...]
    tape: Var

    @property
    def inputs(self) -> tuple[Atom, ...]:
        return (*self.initial, *self.body.inputs)


Step = RuleStep | OtherStep | BranchStep | LoopStep


class Tracer:
    """Copies a graph, recording each step that depends differentiably on an active value."""

    def __init__(self, active: Sequence[Var]) -> None:
        self.active: set[Atom] = set(active)

    def trace(self, builder: Builder, block: Block, args: Sequence[Atom]) -> Trace:
        trace = Trace()
        trace.results = self._copy(builder, block, args, {}, trace.steps)
        return trace

    def _copy(
        self,
        builder: Builder,
        block: Block,
        args: Sequence[Atom],
        values: dict[Var, Atom],
        steps: list[Step],
    ) -> tuple[Atom, ...]:
        values.update(zip(block.params, args, strict=True))
        for node in block.nodes:
            results: Sequence[Atom]
            if isinstance(node, Apply):
                results = self._apply(builder, node, substituted(node.args, values), steps)
            elif isinstance(node, If):
                results = self._branch(builder, node, values, steps)
            else:
                results = self._loop(builder, node, values, steps)
            for old, new in zip(node.results, results, strict=True):
                values[old] = new
                name_after(new, old)
        return substituted(block.results, values)

    def _apply(
        self, builder: Builder, node: Apply, args: tuple[Atom, ...], steps: list[Step]
    ) -> Sequence[Atom]:
        op, position = node.op, builder.visit(node.position)
        if op.known_as == "item_of" and self._is_unpacked(builder, args, position, steps):
            return args[2:]
        if isinstance(op, Carrier):
            out = apart(builder, args[0], *(x for source in args[1:] for x in (MOVED, source)))
            if not self.active.isdisjoint(args[1:]):
                self.active.add(out)
                steps.append(OtherStep(PRIMITIVES["alias"], args[1:], args[1:], (out,), position))
            return [out]
        inputs = data_arguments(op, args)
        if self.active.isdisjoint(inputs):
            return builder.emit(op, args, position)
        found = treatment(op, args, self.active)
        if isinstance(found, Block):
            return self._copy(builder, found, args, {}, steps)[: len(node.results)]
        if isinstance(found, Use):
            return [self._rule_step(builder, found, position, steps)]
        known = len(builder.nodes)
        results = builder.emit(op, args, position)
        if len(builder.nodes) > known:  # else it was folded into a value that is already traced
            made = builder.nodes[-1]
            assert isinstance(made, Apply)  # not always this node: a slice of a tuple is a tuple
            inputs = data_arguments(made.op, made.args)
            if not self.active.isdisjoint(inputs):
                self.active.update(results)
                steps.append(OtherStep(made.op, made.args, inputs, results, position))
        return results

    def _is_unpacked(
        self, builder: Builder, args: Sequence[Atom], position: Position | None, steps: list[Step]
    ) -> bool:
        """Whether the item is one of all that an active value was unpacked into: one step."""
        whole, _, item = args
        node = builder.producers.get(item) if isinstance(item, Var) else None
        if whole not in self.active or not isinstance(node, Apply):
            return False
        if node.op.known_as != "unpack" or node.args != (whole,):
            return False
        if item not in self.active:
            self.active.update(node.results)
            steps.append(OtherStep(node.op, node.args, node.args, node.results, position))
        return True

    def _rule_step(
        self, builder: Builder, use: Use, position: Position | None, steps: list[Step]
    ) -> Var:
        values = builder.copy(use.rule.formulas.forward, use.args)
        # The step's own variable: the forward's value may be an input, or shared with another step.
        out = builder.primitive("alias", values[0], Const(id(use.rule)), *use.args)
        assert isinstance(out, Var)
        if out not in self.active:
            self.active.add(out)
            inputs = use.inputs(builder)
            steps.append(RuleStep(use.rule, use.args, inputs, values, (out,), position))
        return out

    def _branch(
        self, builder: Builder, node: If, values: dict[Var, Atom], steps: list[Step]
    ) -> Sequence[Atom]:
        (condition,) = substituted([node.condition], values)
        truth = builder.decided(condition)
        if truth is not None:
            return self._copy(builder, node.then if truth else node.orelse, (), values, steps)
        arms, blocks = (Trace(), Trace()), []
        for arm, region, side in zip(arms, (node.then, node.orelse), (True, False), strict=True):
            inner = builder.arm(condition, side)
            arm.results = self._copy(inner, region, (), values, arm.steps)
            blocks.append(inner.block((), arm.results))
        results = tuple(Var() for _ in node.results)
        builder.add(If(condition, blocks[0], blocks[1], results))
        for result, *sources in zip(results, arms[0].results, arms[1].results, strict=True):
            if not self.active.isdisjoint(sources):
                self.active.add(result)
        steps.append(BranchStep(condition, arms, results))
        return results

    def _loop(
        self, builder: Builder, node: Loop, values: dict[Var, Atom], steps: list[Step]
    ) -> Sequence[Atom]:
        items, *initial = substituted([node.items, *node.initial], values)
        active = [atom in self.active for atom in initial]
        while True:  # a value that becomes active on one trip is active on all
            inner, body = Builder(builder), Trace()
            params = tuple(param.twin() for param in node.body.params)
            self.active.update(p for p, flag in zip(params[1:], active, strict=True) if flag)
            if items in self.active:
                self.active.add(params[0])
            body.results = self._copy(inner, node.body, params, values, body.steps)
            after = [flag or x in self.active for flag, x in zip(active, body.results, strict=True)]
            if after == active:
                break
            active = after
        # The record stays empty until it is known what the backward reads.
        so_far, tape = Var("saved"), Var("saved")
        longer = inner.primitive("append", so_far, inner.primitive("record"))
        results = tuple(Var() for _ in initial)
        block = inner.block((*params, so_far), (*body.results, longer))
        start = (*initial, builder.primitive("pack_list"))
        builder.add(Loop(items, start, block, (*results, tape), node.conditional))
        self.active.update(result for result, flag in zip(results, active, strict=True) if flag)
        steps.append(LoopStep(tuple(initial), params, body, results, tape))
        return results
