"""The backward half of the reverse pass: each active step's rule, applied once, in reverse.

The nodes that it adds read the forward's values directly, also those of regions that have ended.
`keep_values` makes that a proper graph again, once the optimiser has settled what is read.
"""

from collections import ChainMap
from collections.abc import Callable, Iterable, Sequence
from functools import partial

from ..errors import UserError
from ..ir.builder import Builder, name_after
from ..ir.calls import Differentiated
from ..ir.graph import UNASSIGNED, Atom, Block, Const, Loop, Var
from ..ir.liveness import prune
from ..ir.primitives import Discard, Primitive
from .activity import no_rule
from .backwards import (
    Setting,
    backward_graph,
    call_formula,
    discarding,
    independent_parts,
    masked_graph,
)
from .keeping import keep_values
from .parts import Link, link_of, path_of
from .trace import BranchStep, LoopStep, OtherStep, RuleStep, Step, Trace, Tracer

# A region's own map comes first, and then the maps of those around it.
Cotangents = ChainMap[Var, Atom]
Seeds = Iterable[tuple[Atom, Atom | None]]


def _seeds(results: Sequence[Atom], given: Sequence[Atom | None], _: Builder) -> Seeds:
    return zip(results, given, strict=True)


def _without_new_axes(index: Atom) -> Const | None:
    """The index that undoes this one, if all that it does is to add axes."""
    if not isinstance(index, Const):
        return None
    parts = index.value if isinstance(index.value, tuple) else (index.value,)
    if None not in parts or any(x not in (None, ..., slice(None)) for x in parts):
        return None
    undone = tuple(0 if part is None else part for part in parts)
    return Const(undone if len(undone) > 1 else undone[0])


class Pullback:
    """Emits the gradients of a trace.

    Zeros that come from a discard of at least `care` win over NaN and infinity. `is_hopeful` says
    that some others do not. In a `whole` function, each rule's backward stays one node.
    """

    def __init__(
        self, active: set[Atom], whole: bool = False, care: Discard = Discard.REJECTS
    ) -> None:
        self._active, self._whole, self._care = active, whole, care
        self.is_hopeful = False
        self._masks: dict[Atom | None, Discard] = {}
        self._views: dict[Atom, Step] = {}  # the steps of the loops that are being reversed
        self._in_loop = False

    def gradients(
        self, builder: Builder, trace: Trace, seeds: Sequence[Atom], inputs: Sequence[Var]
    ) -> list[Atom]:
        """The gradient of each input, given a cotangent for each of the trace's results."""
        cotangents = Cotangents()
        self.run(builder, trace.steps, zip(trace.results, seeds, strict=True), cotangents)
        return [self.or_zeros(builder, cotangents.get(var), var) for var in inputs]

    def run(
        self,
        builder: Builder,
        steps: Sequence[Step],
        seeds: Seeds,
        cotangents: Cotangents,
    ) -> None:
        """Add to the cotangents of the values that the steps read."""
        for value, seed in seeds:
            if seed:
                self._add(builder, cotangents, value, seed)
        if self._in_loop and self._whole:
            self._views.update((step.results[0], step) for step in steps if step.results)
        for step in reversed(steps):
            given = [cotangents.get(x) if isinstance(x, Var) else None for x in step.results]
            for result in step.results:
                if isinstance(result, Var):
                    cotangents.maps[0].pop(result, None)
            if not any(given):
                continue
            if isinstance(step, RuleStep):
                self._rule(builder, step, next(filter(None, given)), cotangents)
            elif isinstance(step, OtherStep) and step.op.name == "unpack":
                self._gather(builder, step, given, cotangents)
            elif isinstance(step, BranchStep):
                arms = [(x.steps, partial(_seeds, x.results, given)) for x in step.arms]
                self.branch(builder, step.condition, arms, cotangents)
            elif isinstance(step, LoopStep):
                self._loop(builder, step, given, cotangents)
            else:
                self._move(builder, step, next(filter(None, given)), cotangents)

    def or_zeros(self, builder: Builder, cotangent: Atom | None, value: Atom) -> Atom:
        if cotangent or value == UNASSIGNED:
            return cotangent or UNASSIGNED
        zeros = builder.primitive("zero_gradient", value)
        name_after(zeros, value, "d")
        return zeros

    def _mask(self, *cotangents: Atom | None) -> Discard:
        return max(self._masks.get(x, Discard.NONE) for x in cotangents)

    def _of_sum(self, known: Atom | None, mask: Discard) -> Discard:
        """What one use skips is not discarded, if another reads all of it."""
        masks = {mask, self._mask(known)} if known else {mask}
        return Discard.NONE if masks == {Discard.NONE, Discard.SKIPS} else max(masks)

    def _store(self, cotangents: Cotangents, value: Var, cotangent: Atom, mask: Discard) -> None:
        cotangents[value] = cotangent
        self._masks[cotangent] = max(mask, self._mask(cotangent))
        name_after(cotangent, value, "d")

    def _add(
        self,
        builder: Builder,
        cotangents: Cotangents,
        value: Atom,
        more: Atom,
        mask: Discard = Discard.NONE,
    ) -> None:
        if isinstance(value, Var) and value in self._active:
            known = cotangents.get(value)
            total = builder.primitive("accumulate", known, more) if known else more
            own = max(mask, self._mask(more))
            self._store(cotangents, value, total, self._of_sum(known, own))

    def _rule(self, builder: Builder, step: RuleStep, g: Atom, cotangents: Cotangents) -> None:
        builder.visit(step.position)
        rule, mask = step.rule, self._mask(g)
        known = (*step.args, *step.values)
        setting = Setting.of(rule, known, len(step.inputs))
        if step.results[0] in self._views and discarding(setting) and link_of(builder, step):
            return self._add_part(builder, step, [(None, [Const(...)])], g, cotangents)
        slots = tuple(i for i, value in enumerate(step.inputs) if value in self._active)
        args = [*setting.free(known, step.inputs), builder.primitive("like", g, step.results[0])]
        for chosen in independent_parts(setting, slots) if self._whole else [slots]:
            graph = backward_graph(setting, chosen)
            if mask >= self._care:
                graph = masked_graph(graph, 1, self._whole)
            self.is_hopeful |= Discard.NONE < mask < self._care
            if self._whole:
                name = list(rule.inputs)[0 if rule.variadic else chosen[0]]
                part = f"d{name}" if len(chosen) == 1 and len(step.inputs) > 1 else "backward"
                gradients = call_formula(builder, f"{rule.name}_{part}", graph, args)
            else:
                gradients = builder.copy(graph, args)
            for slot, gradient in zip(chosen, gradients, strict=True):
                own = max(mask, discarding(setting))
                self._add(builder, cotangents, step.inputs[slot], gradient, own)

    def _move(self, builder: Builder, step: OtherStep, g: Atom, cotangents: Cotangents) -> None:
        builder.visit(step.position)
        op, args, mask = step.op, step.args, self._mask(g)
        if isinstance(op, Differentiated):
            places = [i for i in op.data(range(len(args))) if args[i] in self._active]
            shares = op.pull(builder, args, step.results[0], g, places)
            for place, share in zip(places, shares, strict=True):
                self._add(builder, cotangents, args[place], share, mask)
            return
        if not isinstance(op, Primitive) or not op.transpose:
            raise no_rule(op, step.position)
        if not op.reads_item:
            for value, share in op.transpose(builder, args, g):
                dropped = op.discards if value is args[0] else Discard.NONE
                self._add(builder, cotangents, value, share, max(mask, dropped))
        elif undoing := _without_new_axes(args[1]):
            self._add(builder, cotangents, args[0], builder.primitive("getitem", g, undoing), mask)
        else:
            self._add_part(builder, step, [], g, cotangents)

    def _add_part(
        self, builder: Builder, step: Step, links: list[Link], g: Atom, cotangents: Cotangents
    ) -> None:
        """Add into the cotangent that there is, so that a loop over parts makes no new arrays."""
        whole, mask = step.results[0], self._mask(g)
        inner: Step | None = step
        while inner and (found := link_of(builder, inner)):
            whole, links = found[0], [found[1], *links]
            inner = None if whole in cotangents else self._views.get(whole)
        assert isinstance(whole, Var)
        index, known = path_of(builder, links), cotangents.get(whole)
        total = builder.primitive("add_at", self.or_zeros(builder, known, whole), index, g)
        emptied = builder.made_by(known, "take_out") if known else None
        if emptied and emptied[1] == index and not mask:  # as in `a[i] += b`
            self._store(cotangents, whole, total, self._mask(emptied[0]))
        else:
            self._store(cotangents, whole, total, self._of_sum(known, max(mask, Discard.SKIPS)))

    def _gather(
        self, builder: Builder, step: OtherStep, given: list[Atom | None], cotangents: Cotangents
    ) -> None:
        """The cotangent of what was unpacked."""
        builder.visit(step.position)
        items = map(self.or_zeros, [builder] * len(given), given, step.results)
        whole = builder.primitive(
            "like_items", step.args[0], builder.primitive("pack_list", *items)
        )
        mask = max(self._mask(*given), Discard(None in given))
        self._add(builder, cotangents, step.args[0], whole, mask)

    def branch(
        self,
        builder: Builder,
        condition: Atom,
        arms: Sequence[tuple[Sequence[Step], Callable[[Builder], Seeds]]],
        cotangents: Cotangents,
    ) -> None:
        """Run the steps of one arm or the other, each from its own seeds."""
        builders = builder.arm(condition, True), builder.arm(condition, False)
        found = cotangents.new_child(), cotangents.new_child()
        for inner, (steps, seeds), own in zip(builders, arms, found, strict=True):
            self.run(inner, steps, seeds(inner), own)
        changed = list({**found[0].maps[0], **found[1].maps[0]})
        then, orelse = (
            inner.block((), [self.or_zeros(inner, own.get(x), x) for x in changed])
            for inner, own in zip(builders, found, strict=True)
        )
        merged = builder.join(condition, then, orelse)
        for value, result, *sources in zip(
            changed, merged, then.results, orelse.results, strict=True
        ):
            # The zeros of the arm that does not read a value stand for "no gradient".
            unread = Discard(not all(value in own for own in found))
            self._store(cotangents, value, result, max(unread, self._mask(*sources)))

    def _loop(
        self, builder: Builder, step: LoopStep, given: list[Atom | None], cotangents: Cotangents
    ) -> None:
        item, *carried = step.params
        ends = dict(zip(carried, zip(given, step.results, strict=True), strict=True))
        # Which values have a cotangent that goes round, and how it is masked, settles over trips.
        flowing = {var: self._mask(g) for var, (g, _) in ends.items() if g}
        while True:
            inner, current = Builder(builder), {var: Var() for var in flowing}
            for var, incoming in current.items():
                name_after(incoming, var, "d")
                self._masks[incoming] = flowing[var]
            found = Cotangents({var: g for var, g in current.items() if var not in ends})
            seeds = zip(step.body.results, map(current.get, carried), strict=True)
            outer, self._in_loop = self._in_loop, True
            self.run(inner, step.body.steps, seeds, found)
            self._in_loop = outer
            if item in found:
                raise UserError(
                    "there is no gradient rule for a loop over an array yet; loop over a range"
                )
            after = dict(flowing)
            for var, cotangent in found.items():
                # The last trip's value may go unused, and so may one that no trip reads.
                unused = var in ends and not ends[var][0]
                before = None if var in ends else cotangents.get(var)
                least = max(flowing.get(var, Discard.NONE), Discard(unused))
                after[var] = max(least, self._mask(cotangent, before))
            if after == flowing:
                break
            flowing = after
        previous = [self.or_zeros(inner, found.get(var), var) for var in flowing]
        starts = (ends.get(var) or (cotangents.get(var), var) for var in flowing)
        initial = tuple(self.or_zeros(builder, *start) for start in starts)
        results = tuple(cotangent.twin() for cotangent in current.values())
        body = inner.block((Var("trip"), *current.values()), previous)
        builder.add(Loop(builder.primitive("reversed", step.tape), initial, body, results))
        totals = dict(zip(flowing, results, strict=True))
        for var in (var for var in flowing if var not in ends):
            self._store(cotangents, var, totals[var], flowing[var])
        for var, value in zip(carried, step.initial, strict=True):
            if var in flowing:
                self._add(builder, cotangents, value, totals[var], flowing[var])


def differentiate(block: Block, wrt: Sequence[int], is_open: bool = False) -> Block:
    """A graph that also takes a cotangent for each result, and also gives the gradients.

    If it `is_open`, `keep_values` is left to the caller.
    """
    builder, params = Builder(), [param.twin() for param in block.params]
    inputs, seeds = [params[i] for i in wrt], [Var() for _ in block.results]
    tracer = Tracer(inputs)
    trace = tracer.trace(builder, block, params)
    gradients = Pullback(tracer.active).gradients(builder, trace, seeds, inputs)
    both = prune(builder.block([*params, *seeds], [*trace.results, *gradients]))
    return both if is_open else keep_values(both)
