"""The backward half of the reverse pass: each active step's rule, applied once, in reverse.

The nodes that it adds read the forward's values directly, also those of regions that have ended.
`keep_values` makes that a proper graph again, once the optimiser has settled what is read.
"""

from collections import ChainMap
from collections.abc import Collection, Iterable, Sequence
from functools import cache

from ..errors import UserError
from ..ir.builder import Builder, name_after
from ..ir.external import Formula
from ..ir.graph import UNASSIGNED, Atom, Block, Loop, Var, reads
from ..ir.liveness import prune
from .activity import no_rule
from .backwards import Setting, backward_graph, independent_parts, masked_graph
from .keeping import keep_values
from .masking import EXTREMES, SELECTING, Mask
from .structure import DISCARDING, MOVING, adjoint, without_new_axes
from .trace import BranchStep, LoopStep, OtherStep, RuleStep, Step, Trace, Tracer

# A region's own map comes first, and then the maps of those around it.
Cotangents = ChainMap[Var, Atom]


@cache
def _formula(name: str, graph: Block) -> tuple[Formula, list[int]]:
    """The graph as one operation, and the places of the params that it reads."""
    read = {*reads(graph.nodes), *graph.results}
    places = [i for i, param in enumerate(graph.params) if param in read]
    body = Block(tuple(graph.params[i] for i in places), graph.nodes, graph.results)
    return Formula(noun=name, meaning=body, results=len(graph.results)), places


class Pullback:
    """Emits the gradients of a trace.

    For a whole function, `unsafe` are the values that may be infinite or NaN for finite data, and
    each rule's backward stays one node.
    """

    def __init__(self, active: set[Atom], unsafe: Collection[Atom] | None = None) -> None:
        self._active = active
        self._unsafe = unsafe
        self._masks: dict[Atom | None, Mask] = {}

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
        seeds: Iterable[tuple[Atom, Atom | None]],
        cotangents: Cotangents,
    ) -> None:
        """Add to the cotangents of the values that the steps read."""
        for value, seed in seeds:
            if seed:
                self._add(builder, cotangents, value, seed)
        for step in reversed(steps):
            given = [cotangents.get(x) if isinstance(x, Var) else None for x in step.results]
            for result in step.results:
                if isinstance(result, Var):
                    cotangents.maps[0].pop(result, None)
            if not any(given):
                continue
            if isinstance(step, RuleStep):
                self._rule(builder, step, next(filter(None, given)), cotangents)
            elif isinstance(step, BranchStep):
                arms = [(x.steps, list(zip(x.results, given, strict=True))) for x in step.arms]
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

    def _mask(self, *cotangents: Atom | None) -> Mask:
        return max(self._masks.get(x, Mask.NONE) for x in cotangents)

    def _of_sum(self, known: Atom | None, mask: Mask) -> Mask:
        """What one use skips is not discarded, if another reads all of it."""
        masks = {mask, self._mask(known)} if known else {mask}
        return Mask.NONE if masks == {Mask.NONE, Mask.SKIPPED} else max(masks)

    def _store(self, cotangents: Cotangents, value: Var, cotangent: Atom, mask: Mask) -> None:
        cotangents[value] = cotangent
        self._masks[cotangent] = max(mask, self._mask(cotangent))
        name_after(cotangent, value, "d")

    def _add(
        self,
        builder: Builder,
        cotangents: Cotangents,
        value: Atom,
        more: Atom,
        mask: Mask = Mask.NONE,
    ) -> None:
        if isinstance(value, Var) and value in self._active:
            known = cotangents.get(value)
            total = builder.primitive("accumulate", known, more) if known else more
            own = max(mask, self._mask(more))
            self._store(cotangents, value, total, self._of_sum(known, own))

    def _rule(self, builder: Builder, step: RuleStep, g: Atom, cotangents: Cotangents) -> None:
        builder.visit(step.position)
        rule, mask, whole = step.rule, self._mask(g), self._unsafe is not None
        known = (*step.args, *step.values)
        setting = Setting.of(rule, known, len(step.inputs))
        slots = tuple(i for i, value in enumerate(step.inputs) if value in self._active)
        absorbs = mask is Mask.REJECTED or (mask and step.results[0] in (self._unsafe or ()))
        args = [*setting.free(known, step.inputs), builder.primitive("like", g, step.results[0])]
        if rule.name in SELECTING or rule.name in EXTREMES:
            mask = max(mask, Mask.REJECTED if rule.name in SELECTING else Mask.SKIPPED)
        for chosen in independent_parts(setting, slots) if whole else [slots]:
            graph = backward_graph(setting, chosen)
            graph = masked_graph(graph, whole) if absorbs else graph
            if whole:
                name = list(rule.inputs)[0 if rule.variadic else chosen[0]]
                part = f"d{name}" if len(chosen) == 1 and len(step.inputs) > 1 else "backward"
                formula, places = _formula(f"{rule.name}_{part}", graph)
                gradients = builder.emit(formula, [args[i] for i in places])
            else:
                gradients = builder.copy(graph, args)
            for slot, gradient in zip(chosen, gradients, strict=True):
                self._add(builder, cotangents, step.inputs[slot], gradient, mask)

    def _move(self, builder: Builder, step: OtherStep, g: Atom, cotangents: Cotangents) -> None:
        builder.visit(step.position)
        name, args, mask = step.op.name, step.args, self._mask(g)
        if name not in MOVING:
            raise no_rule(step.op, step.position)
        if name not in ("getitem", "item_of"):
            for value, share in adjoint(builder, name, args, g):
                dropped = name in DISCARDING and value is args[0]
                self._add(builder, cotangents, value, share, max(mask, Mask(dropped)))
        elif undoing := without_new_axes(args[1]):
            self._add(builder, cotangents, args[0], builder.primitive("getitem", g, undoing), mask)
        else:  # into the cotangent that there is, so that a loop over rows makes no new arrays
            assert isinstance(args[0], Var)
            known = cotangents.get(args[0])
            total = builder.primitive("add_at", self.or_zeros(builder, known, args[0]), args[1], g)
            emptied = builder.made_by(known, "take_out") if known else None
            if emptied and emptied[1] == args[1] and not mask:  # as in `a[i] += b`
                self._store(cotangents, args[0], total, self._mask(emptied[0]))
            else:
                self._store(
                    cotangents, args[0], total, self._of_sum(known, max(mask, Mask.SKIPPED))
                )

    def branch(
        self,
        builder: Builder,
        condition: Atom,
        arms: Sequence[tuple[Sequence[Step], list[tuple[Atom, Atom | None]]]],
        cotangents: Cotangents,
    ) -> None:
        """Run the steps of one arm or the other, each from its own seeds."""
        builders = builder.arm(condition, True), builder.arm(condition, False)
        found = cotangents.new_child(), cotangents.new_child()
        for inner, (steps, seeds), own in zip(builders, arms, found, strict=True):
            self.run(inner, steps, seeds, own)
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
            unread = Mask(not all(value in own for own in found))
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
            self.run(inner, step.body.steps, seeds, found)
            if item in found:
                raise UserError(
                    "there is no gradient rule for a loop over an array yet; loop over a range"
                )
            after = dict(flowing)
            for var, cotangent in found.items():
                # The last trip's value may go unused, and so may one that no trip reads.
                unused = var in ends and not ends[var][0]
                before = None if var in ends else cotangents.get(var)
                least = max(flowing.get(var, Mask.NONE), Mask(unused))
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


def differentiate(block: Block, wrt: Sequence[int]) -> Block:
    """A graph that also takes a cotangent for each result, and also gives the gradients."""
    builder, params = Builder(), [param.twin() for param in block.params]
    inputs, seeds = [params[i] for i in wrt], [Var() for _ in block.results]
    tracer = Tracer(inputs)
    trace = tracer.trace(builder, block, params)
    gradients = Pullback(tracer.active).gradients(builder, trace, seeds, inputs)
    return keep_values(prune(builder.block([*params, *seeds], [*trace.results, *gradients])))
