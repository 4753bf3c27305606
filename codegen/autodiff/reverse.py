"""The backward half of the reverse pass: each active step's rule, applied once, in reverse."""

from collections.abc import Sequence

from ..errors import UserError
from ..ir.builder import Builder, name_value
from ..ir.graph import UNASSIGNED, Atom, Block, Const, Loop, Var
from ..ir.liveness import prune
from ..ir.primitives import PRIMITIVES
from .masking import SELECTING, absorbing_zeros
from .trace import BranchStep, LoopStep, OtherStep, RuleStep, Trace, Tracer

Cotangents = dict[Var, Atom]

_SYNTAX = {"getitem": "indexing", "pack": "a tuple of arrays", "chain": "a tuple of arrays"}


class Pullback:
    """Emits the gradients of a trace."""

    def __init__(self, active: set[Atom]) -> None:
        self._active = active
        self._readable: dict[Atom, Atom] = {}  # a region's value, as seen once it has ended
        self._masked: set[Atom] = set()  # cotangents that are zero where `where` chose otherwise

    def gradients(
        self, builder: Builder, trace: Trace, seeds: Sequence[Atom], inputs: Sequence[Var]
    ) -> list[Atom]:
        """The gradient of each input, given a cotangent for each of the trace's results."""
        cotangents = self._run(builder, trace, list(zip(trace.results, seeds, strict=True)))
        return [self._or_zeros(builder, cotangents.get(var), var) for var in inputs]

    def _run(self, builder: Builder, trace: Trace, seeds: list[tuple[Atom, Atom]]) -> Cotangents:
        """The cotangents of the values that the trace read but did not define."""
        cotangents: Cotangents = {}
        for value, seed in seeds:
            self._add(builder, cotangents, value, seed)
        for step in reversed(trace.steps):
            results = (step.out,) if isinstance(step, RuleStep) else step.results
            given = [cotangents.pop(x, None) if isinstance(x, Var) else None for x in results]
            if not any(given):
                continue
            for result, cotangent in zip(results, given, strict=True):
                if cotangent and isinstance(result, Var) and result.name:
                    name_value(cotangent, f"d{result.name}")
            if isinstance(step, RuleStep):
                found = self._rule(builder, step, *filter(None, given))
            elif isinstance(step, BranchStep):
                found = self._branch(builder, step, given)
            elif isinstance(step, LoopStep):
                found = self._loop(builder, step, given)
            else:
                found = self._stack(builder, step, given)
            for value, contribution in found:
                self._add(builder, cotangents, value, contribution)
        return cotangents

    def _add(self, builder: Builder, cotangents: Cotangents, value: Atom, more: Atom) -> None:
        if isinstance(value, Var) and value in self._active:
            known = cotangents.get(value)
            cotangents[value] = builder.primitive("add", known, more) if known else more
            if not self._masked.isdisjoint((known, more)):
                self._masked.add(cotangents[value])

    def _read(self, atom: Atom) -> Atom:
        return self._readable.get(atom, atom)

    def _or_zeros(self, builder: Builder, cotangent: Atom | None, value: Atom) -> Atom:
        if value == UNASSIGNED:
            return cotangent or UNASSIGNED
        return cotangent or builder.primitive("zeros_like", self._read(value))

    def _fit(self, builder: Builder, gradient: Atom, value: Atom) -> Atom:
        """Undo broadcasting and the promotion of real to complex."""
        like = self._read(value)
        summed = builder.primitive("unbroadcast", gradient, builder.primitive("shape", like))
        return builder.primitive("as_dtype", summed, builder.primitive("dtype", like))

    def _rule(self, builder: Builder, step: RuleStep, g: Atom) -> list[tuple[Atom, Atom]]:
        rule, backward = step.rule, step.rule.formulas.backward
        assert backward
        args = [*map(self._read, (*step.args, *step.values)), g]
        if g in self._masked:
            backward = absorbing_zeros(backward, len(args) - 1)
        inputs = [step.args[rule.arguments.index(name)] for name in rule.inputs]
        if rule.variadic:
            items = builder.items(inputs[0])
            if items is None:
                raise UserError(f"{rule.name} needs its operands written out to be differentiated")
            args[step.args.index(inputs[0])] = builder.primitive("pack", *map(self._read, items))
            inputs = list(items)
            gradients = [builder.copy(backward, [*args, Const(i)])[0] for i in range(len(items))]
        else:
            gradients = list(builder.copy(backward, args))
        found = [
            (value, self._fit(builder, gradient, value))
            for value, gradient in zip(inputs, gradients, strict=True)
            if value in self._active
        ]
        if g in self._masked or rule.name in SELECTING:
            self._masked.update(gradient for _, gradient in found)
        return found

    def _stack(
        self, builder: Builder, step: OtherStep, given: list[Atom | None]
    ) -> list[tuple[Atom, Atom]]:
        """Pushing and popping are each other's adjoints; nothing else lacks a rule."""
        filled = [self._or_zeros(builder, *pair) for pair in zip(given, step.results, strict=True)]
        if step.op.name == "push":
            return list(zip(step.args, builder.emit(PRIMITIVES["pop"], filled), strict=True))
        if step.op.name == "pop":
            return [(step.args[0], builder.primitive("push", *filled))]
        what = _SYNTAX.get(step.op.name, f"this use of '{step.op.name}'")
        raise UserError(
            f"there is no gradient rule for {what} yet; write the rule's `backward`", step.position
        )

    def _branch(
        self, builder: Builder, step: BranchStep, given: list[Atom | None]
    ) -> list[tuple[Atom, Atom]]:
        condition = self._read(step.condition)
        builders = builder.arm(condition, True), builder.arm(condition, False)
        found = []
        for inner, arm in zip(builders, step.arms, strict=True):
            self._readable.update({var: self._read(kept) for var, kept in arm.kept.items()})
            seeds = [(x, g) for x, g in zip(arm.results, given, strict=True) if g]
            found.append(self._run(inner, arm, seeds))
        outside = list({**found[0], **found[1]})
        then, orelse = (
            inner.block((), [self._or_zeros(inner, cotangents.get(x), x) for x in outside])
            for inner, cotangents in zip(builders, found, strict=True)
        )
        merged = builder.join(condition, then, orelse)
        for result, *sources in zip(merged, then.results, orelse.results, strict=True):
            if not self._masked.isdisjoint(sources):
                self._masked.add(result)
        return list(zip(outside, merged, strict=True))

    def _loop(
        self, builder: Builder, step: LoopStep, given: list[Atom | None]
    ) -> list[tuple[Atom, Atom]]:
        item, *carried = step.params
        # Which carried values have a cotangent, and whether it is masked, settles over the trips.
        flowing = {i: g in self._masked for i, g in enumerate(given) if g}
        while True:
            inner = Builder(builder)
            stacks = [Var(stack.name) for stack in step.body.kept.values()]
            popped = [inner.emit(PRIMITIVES["pop"], [stack]) for stack in stacks]
            for var, (_, top) in zip(step.body.kept, popped, strict=True):
                name_value(top, var.name)
                self._readable[var] = top
            seeds = {i: Var(f"d{carried[i].name}") for i in flowing}
            self._masked.update(seeds[i] for i, masked in flowing.items() if masked)
            found = self._run(inner, step.body, [(step.body.results[i], seeds[i]) for i in seeds])
            after = dict(flowing)
            for i, var in enumerate(carried):
                if var in found:
                    after[i] = flowing.get(i, False) or found[var] in self._masked
            if after == flowing:
                break
            flowing = after
        if item in found:
            raise UserError(
                "there is no gradient rule for a loop over an array yet; loop over a range"
            )
        previous = [self._or_zeros(inner, found.get(carried[i]), carried[i]) for i in flowing]
        totals = {var: Var(f"d{var.name}") for var in found if var not in carried}
        sums = [inner.primitive("add", total, found[var]) for var, total in totals.items()]
        params = (Var(), *seeds.values(), *totals.values(), *stacks)
        body = inner.block(params, (*previous, *sums, *(rest for rest, _ in popped)))
        initial = (
            *(self._or_zeros(builder, given[i], step.results[i]) for i in flowing),
            *(self._or_zeros(builder, None, var) for var in totals),
            *map(self._read, step.body.kept.values()),
        )
        results = tuple(Var(param.name) for param in params[1:])
        builder.add(Loop(self._read(step.items), initial, body, results))
        for result, source in zip(results, (*previous, *map(found.get, totals)), strict=False):
            if source in self._masked:
                self._masked.add(result)
        return list(zip((*(step.initial[i] for i in flowing), *totals), results, strict=False))


def differentiate(block: Block, wrt: Sequence[int]) -> Block:
    """A graph that also takes a cotangent for each result, and also gives the gradients."""
    builder, params = Builder(), [Var(param.name) for param in block.params]
    inputs, seeds = [params[i] for i in wrt], [Var("g") for _ in block.results]
    tracer = Tracer(inputs)
    trace = tracer.trace(builder, block, params)
    gradients = Pullback(tracer.active).gradients(builder, trace, seeds, inputs)
    return prune(builder.block([*params, *seeds], [*trace.results, *gradients]))
