"""The forward half of the reverse pass: it finds the active nodes and keeps what they need."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, field

from ..errors import Position
from ..ir.builder import Builder, name_value
from ..ir.graph import UNASSIGNED, Apply, Atom, Block, Const, If, Loop, Operation, Var
from ..ir.primitives import Kind, Primitive
from ..registry.registry import built_in_rules
from ..registry.rule import Rule

EMPTY_STACK = Const(())


@dataclass(frozen=True)
class RuleStep:
    """A rule applied to active inputs. `values` are its output, then its named values."""

    rule: Rule
    args: tuple[Atom, ...]
    values: tuple[Atom, ...]
    out: Var


@dataclass(frozen=True)
class OtherStep:
    """A primitive without a rule: a stack operation, or an error if a cotangent reaches it."""

    op: Operation
    args: tuple[Atom, ...]
    results: tuple[Atom, ...]
    position: Position | None


@dataclass
class Trace:
    """The active steps of a region, and where its own values can be read once it has ended."""

    steps: list[Step] = field(default_factory=list)
    results: tuple[Atom, ...] = ()
    kept: dict[Var, Var] = field(default_factory=dict)


@dataclass(frozen=True)
class BranchStep:
    condition: Atom
    arms: tuple[Trace, Trace]
    results: tuple[Var, ...]


@dataclass(frozen=True)
class LoopStep:
    """Its body's `kept` values are stacks, with one entry for each trip."""

    items: Atom
    initial: tuple[Atom, ...]
    params: tuple[Var, ...]
    body: Trace
    results: tuple[Var, ...]


Step = RuleStep | OtherStep | BranchStep | LoopStep


def defined_in(builder: Builder) -> list[Var]:
    """The values that a region itself defines."""
    return [result for node in builder.nodes for result in node.results]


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
        def lookup(atoms: Sequence[Atom]) -> tuple[Atom, ...]:
            return tuple(values[atom] if isinstance(atom, Var) else atom for atom in atoms)

        values.update(zip(block.params, args, strict=True))
        for node in block.nodes:
            results: Sequence[Atom]
            if isinstance(node, Apply):
                results = self._apply(builder, node, lookup(node.args), steps)
            elif isinstance(node, If):
                results = self._branch(builder, node, lookup([node.condition])[0], values, steps)
            else:
                items, *initial = lookup([node.items, *node.initial])
                results = self._loop(builder, node, items, tuple(initial), values, steps)
            for old, new in zip(node.results, results, strict=True):
                values[old] = new
                name_value(new, old.name)
        return lookup(block.results)

    def _apply(
        self, builder: Builder, node: Apply, args: tuple[Atom, ...], steps: list[Step]
    ) -> Sequence[Atom]:
        op = node.op
        constant = isinstance(op, Primitive) and (
            op.kind in (Kind.PREDICATE, Kind.STATIC) or op.name in ("zeros_like", "ones_like")
        )
        if constant or self.active.isdisjoint(args):
            return builder.emit(op, args, node.position)
        rule = op if isinstance(op, Rule) else built_in_rules().get(op.name)
        given = dict(zip(op.signature.parameters, args, strict=False))
        if rule and rule.formulas.backward and self._covers(rule, given):
            parameters = rule.signature.parameters.values()
            bound = tuple(given.get(p.name, Const(p.default)) for p in parameters)
            return [self._rule_step(builder, rule, bound, steps)]
        if isinstance(op, Rule):
            return self._copy(builder, op.formulas.forward, args, {}, steps)[:1]
        known = len(builder.nodes)
        results = builder.emit(op, args, node.position)
        if len(builder.nodes) > known:  # else it was folded into a value that is already traced
            self.active.update(results)
            steps.append(OtherStep(op, args, results, node.position))
        return results

    def _covers(self, rule: Rule, given: dict[str, Atom]) -> bool:
        """Whether the rule takes these arguments, and has a gradient for each active one."""
        extra = (arg for name, arg in given.items() if name not in rule.arguments)
        active = (name for name, arg in given.items() if arg in self.active)
        return all(arg == Const(None) for arg in extra) and set(active) <= set(rule.inputs)

    def _rule_step(
        self, builder: Builder, rule: Rule, args: tuple[Atom, ...], steps: list[Step]
    ) -> Var:
        values = builder.copy(rule.formulas.forward, args)
        # The step's own variable: the forward's value may be an input, or shared with another step.
        out = builder.primitive("alias", values[0], Const(id(rule)), *args)
        assert isinstance(out, Var)
        if out not in self.active:
            self.active.add(out)
            steps.append(RuleStep(rule, args, values, out))
        return out

    def _branch(
        self,
        builder: Builder,
        node: If,
        condition: Atom,
        values: dict[Var, Atom],
        steps: list[Step],
    ) -> Sequence[Atom]:
        truth = builder.decided(condition)
        if truth is not None:
            return self._copy(builder, node.then if truth else node.orelse, (), values, steps)
        builders = builder.arm(condition, True), builder.arm(condition, False)
        arms = Trace(), Trace()
        for inner, arm, region in zip(builders, arms, (node.then, node.orelse), strict=True):
            arm.results = self._copy(inner, region, (), values, arm.steps)
            # Everything is kept; what the backward does not read is pruned later.
            arm.kept = {var: Var(var.name) for var in defined_in(inner)}
        results = tuple(Var() for _ in node.results)
        first, second = arms
        then = (*first.results, *first.kept, *[UNASSIGNED] * len(second.kept))
        orelse = (*second.results, *[UNASSIGNED] * len(first.kept), *second.kept)
        everything = (*results, *first.kept.values(), *second.kept.values())
        builder.add(
            If(condition, builders[0].block((), then), builders[1].block((), orelse), everything)
        )
        for result, *sources in zip(results, first.results, second.results, strict=True):
            if not self.active.isdisjoint(sources):
                self.active.add(result)
        steps.append(BranchStep(condition, arms, results))
        return results

    def _loop(
        self,
        builder: Builder,
        node: Loop,
        items: Atom,
        initial: tuple[Atom, ...],
        values: dict[Var, Atom],
        steps: list[Step],
    ) -> Sequence[Atom]:
        active = [atom in self.active for atom in initial]
        while True:  # a value that becomes active on one trip is active on all
            inner, body = Builder(builder), Trace()
            params = tuple(Var(param.name) for param in node.body.params)
            self.active.update(p for p, flag in zip(params[1:], active, strict=True) if flag)
            if items in self.active:
                self.active.add(params[0])
            body.results = self._copy(inner, node.body, params, values, body.steps)
            after = [flag or x in self.active for flag, x in zip(active, body.results, strict=True)]
            if after == active:
                break
            active = after
        saved = [*params, *defined_in(inner)]
        stacks = [Var(f"{var.name or 'value'}_stack") for var in saved]
        pushed = [inner.primitive("push", *pair) for pair in zip(stacks, saved, strict=True)]
        body.kept = {var: Var(stack.name) for var, stack in zip(saved, stacks, strict=True)}
        results = tuple(Var() for _ in initial)
        block = inner.block((*params, *stacks), (*body.results, *pushed))
        start = (*initial, *[EMPTY_STACK] * len(saved))
        builder.add(Loop(items, start, block, (*results, *body.kept.values())))
        self.active.update(result for result, flag in zip(results, active, strict=True) if flag)
        steps.append(LoopStep(items, initial, params, body, results))
        return results
