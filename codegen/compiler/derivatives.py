"""The typed graphs of a function's forward, pullback, tangent and Hessian product."""

from collections import defaultdict
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field, replace

from ..ir import types as lattice
from ..ir.builder import Builder, name_after
from ..ir.container_types import gradient_of
from ..ir.external import External
from ..ir.graph import Apply, Atom, Block, Const, Var
from ..ir.inference import Types
from ..ir.liveness import prune
from ..ir.primitives import Discard
from ..ir.shapes import NO_AXES
from ..ir.types import Holds, Is, Type
from ..passes.pullbacks import measure_early, with_copies
from ..passes.simplify import Typed, simplified
from ..passes.weak_numbers import with_weak_numbers
from ..transforms.inline import inline
from ..transforms.keeping import keep_values
from ..transforms.reverse import Cotangents, Pullback
from ..transforms.tangents import Tangents
from ..transforms.trace import Step, Trace
from .delivery import delivered
from .intake import Intake
from .requests import Request
from .tracing import Traced

# Where the backward starts. It is taken out again.
_BOUNDARY = External(template="None", effect=True, discrete=True, starts_backward=True)


def _by_outputs(trace: Trace, roots: Sequence[int]) -> dict[frozenset[int], list[Step]]:
    """The steps, by the outputs that they lead to. A group comes before those that it reads."""
    leads: dict[Atom, frozenset[int]] = defaultdict(frozenset)
    groups: dict[frozenset[int], list[Step]] = {frozenset([index]): [] for index in roots}
    for index in roots:
        leads[trace.results[index]] |= {index}
    for step in reversed(trace.steps):
        if outputs := frozenset[int]().union(*(leads[result] for result in step.results)):
            groups.setdefault(outputs, []).append(step)
            for value in step.inputs:
                leads[value] |= outputs
    return {outputs: groups[outputs][::-1] for outputs in sorted(groups, key=len)}


def _direction_type(like: Type) -> Type:
    """That of a tangent or a cotangent that the caller gives."""
    if not like.is_(Is.NUMERIC):
        return Type(like.kind & Is.PLAIN | Is.NUMPY, lattice.DType(Holds.FLOAT), like.shape)
    return lattice.numeric(gradient_of(like).dtype, like.shape)


def _direction(name: str) -> External:
    def spelt(given: Sequence[Type]) -> str:
        return f"{'as_like' if given[1].is_(Is.NUMERIC) else 'as_direction'}({name!r}, _0, _1)"

    return External(
        template=spelt([lattice.UNKNOWN] * 2),
        respelt=spelt,
        noun="g",
        effect=True,
        discrete=True,
        model_places=(1,),
        gives=lambda given: _direction_type(given[1]),
    )


def _unit(name: str) -> External:
    def gives(given: Sequence[Type]) -> Type:
        (out,) = given
        is_double = out.dtype.precision in (lattice.DOUBLE, frozenset()) or not any(
            isinstance(x, int) for x in out.dtype.precision or ()
        )
        if out.rank == 0 and out.is_real and is_double:
            return lattice.of_constant(Const(1.0))
        return Type(Is.SCALAR, gradient_of(out).dtype._replace(field=frozenset()), NO_AXES)

    return External(
        template=f"unit_cotangent({name!r}, _0)", noun="g", effect=True, discrete=True, gives=gives
    )


@dataclass(frozen=True)
class Reverse:
    """The graph gives the outputs and then the gradients. Its backward begins at `start`."""

    graph: Block
    types: Types
    start: int
    twins: dict[Var, Var] = field(default_factory=dict)  # of the values that it keeps
    is_hopeful: bool = False  # a discarded entry may make a gradient NaN


class Derivatives:
    """Each graph takes the caller's arguments and the constants first."""

    def __init__(self, request: Request, intake: Intake, fixed_outputs: Sequence[object]) -> None:
        self._request, self._intake, self._name = request, intake, request.reading.name
        self._fixed_outputs = fixed_outputs

    def _typed(self, block: Block, is_derived: bool = False) -> Typed:
        block = self._intake.before(inline(block, whole_function=True))
        inputs = (x for x in block.params if x.name in self._request.wrt)
        block = with_weak_numbers(block, inputs)
        types, params = Types(self._request.takes_complex), [x.twin() for x in block.params]
        for param, known in zip(params, self._intake.given, strict=False):
            types.declare(param, known)
        return simplified(block, params, types, is_derived=is_derived)

    def _checked(self, builder: Builder, outputs: Sequence[Atom]) -> None:
        check = External(
            template=f"require_no_gaps({self._name!r}, _0)", effect=True, discrete=True
        )
        for output in outputs if self._intake.has_tables else ():
            builder.emit(check, [output])

    def forward(self) -> Typed:
        """The function's own Python, since no rule is needed."""
        builder, graph = Builder(), self._intake.graph
        outputs = builder.copy(graph, graph.params)
        self._checked(builder, outputs)
        return self._typed(builder.block(graph.params, outputs))

    def _one_each(
        self, builder: Builder, what: str, given: Var, labels: Sequence[object], *more: object
    ) -> Sequence[Atom]:
        words = ", ".join(
            [repr(f"{self._name}: the {what}"), "_0", *map(repr, (tuple(labels), *more))]
        )
        op = External(
            template=f"one_each({words})",
            noun="given",
            effect=True,
            discrete=True,
            results=len(labels),
            unpacks=True,
        )
        return builder.emit(op, [given])

    def _pull_several(self, traced: Traced, pullback: Pullback, g: Var) -> Cotangents:
        """Work that serves only outputs without a cotangent is skipped, so it adds no NaN either."""
        builder, outputs, labels = (
            traced.builder,
            traced.trace.results,
            self._request.reading.labels,
        )
        fixed = [(", ".join(self._request.wrt), *self._fixed_outputs)] * bool(self._fixed_outputs)
        given = self._one_each(builder, "cotangents", g, labels, *fixed)
        roots = range(len(outputs)) if self._request.roots is None else self._request.roots
        roots, found = [i for i in roots if outputs[i] in traced.active], Cotangents()
        for served, steps in _by_outputs(traced.trace, roots).items():
            if 1 < len(served) == len(roots):
                pullback.run(builder, steps, (), found)
                continue
            test = " or ".join(f"_{i} is not None" for i in range(len(served)))
            (wanted,) = builder.emit(
                External(template=test, discrete=True), [given[i] for i in sorted(served)]
            )

            def seeds(
                arm: Builder, served: frozenset[int] = served
            ) -> list[tuple[Atom, Atom | None]]:
                (i, *others) = served
                if others:
                    return []
                op = _direction(f"{self._name}: the cotangent of output {labels[i]!r}")
                (seed,) = arm.emit(op, [given[i], outputs[i]])
                name_after(seed, outputs[i], "d")
                return [(outputs[i], seed)]

            pullback.branch(builder, wanted, [(steps, seeds), ((), lambda _: [])], found)
        return found

    def _reverse(
        self,
        traced: Traced,
        g: Var | None,
        care: Discard,
        with_outputs: bool = True,
        before: Callable[[Block], Block] = lambda x: x,
    ) -> Reverse:
        """Without `g`, the gradient of one real number."""
        builder, outputs = traced.builder, traced.trace.results
        pullback = Pullback(traced.active, whole=True, care=care)
        self._checked(builder, outputs)
        builder.emit(_BOUNDARY, ())
        if g and self._request.reading.container:
            found = self._pull_several(traced, pullback, g)
        else:
            op, args = (
                (_direction(f"{self._name}: the cotangent"), [g]) if g else (_unit(self._name), [])
            )
            seeds = builder.emit(op, [*args, *outputs])
            pullback.run(
                builder, traced.trace.steps, zip(outputs, seeds, strict=True), found := Cotangents()
            )
        gradients = [pullback.or_zeros(builder, found.get(var), var) for var in traced.inputs]
        outputs = outputs if with_outputs else ()
        block = builder.block(
            [*traced.params, *[g] * bool(g)], [*outputs, *gradients, *traced.inputs]
        )  # type: ignore[list-item]
        typed = self._typed(before(block), is_derived=not with_outputs)
        types, nodes = typed.types, typed.graph.nodes
        start = next(i for i, x in enumerate(nodes) if isinstance(x, Apply) and x.op is _BOUNDARY)
        graph = replace(typed.graph, nodes=(*nodes[:start], *nodes[start + 1 :]))
        graph = delivered(graph, types, len(outputs), nodes[:start] if g else ())
        names = {param.name for param in graph.params}
        arguments = [x for node in nodes[:start] for x in node.results if x.name in names and not g]
        graph, start = measure_early(graph, start, types, also_kept=[*graph.params, *arguments])
        twins: dict[Var, Var] = {}

        def keep(twin: Var, original: Var) -> None:
            twins[twin] = original
            types.declare(twin, types[original])
            types.unassigned.add(twin)

        graph = keep_values(graph, keep)
        return Reverse(graph, types, start, twins, pullback.is_hopeful)

    def gradient(self, is_careful: bool, with_value: bool) -> Reverse:
        traced = Traced(self._intake.graph, self._request.wrt)
        return self._reverse(
            traced, None, Discard.SKIPS if is_careful else Discard.REJECTS, with_value
        )

    def pullback(self, lasting: Atom) -> Reverse:
        """Also takes the cotangent. If `lasting` holds, it keeps nothing that a caller can change."""
        found = self._reverse(
            Traced(self._intake.graph, self._request.wrt), Var("g"), Discard.SKIPS
        )
        graph, count = found.graph, len(self._request.reading.labels)
        found.types.declare(lasting, lattice.FLAG) if isinstance(lasting, Var) else None
        graph, start = with_copies(
            graph, found.start, found.types, graph.params[:-1], count, lambda *_: lasting
        )
        return replace(found, graph=graph, start=start)

    def _tangent_graph(self, keep_rules: bool) -> Block:
        graph, builder = self._intake.graph, Builder()
        params = [param.twin() for param in graph.params]
        inputs = [next(x for x in params if x.name == name) for name in self._request.wrt]
        dots = [Var(f"{var.name}_dot", pinned=True) for var in inputs]
        tangents = Tangents(dict(zip(inputs, dots, strict=True)), keep_rules, whole=True)
        outputs = tangents.copy(builder, graph, params)
        moved = [tangents.or_zeros(builder, output) for output in outputs]
        return tangents.finish(builder.block([*params, *dots], [*outputs, *moved]))

    def _taking_tangents(self, block: Block) -> Block:
        """With one param for all the tangents, which come as gradients do."""
        builder, given, wrt = Builder(), Var("tangents"), self._request.wrt
        params = block.params[: -len(wrt)]
        each = [given] if self._request.bare else self._one_each(builder, "tangents", given, wrt)
        nodes = list(builder.nodes)
        for name, tangent, dot in zip(wrt, each, block.params[-len(wrt) :], strict=True):
            like = next(x for x in params if x.name == name)
            nodes.append(
                Apply(_direction(f"{self._name}: the tangent of {name}"), (tangent, like), (dot,))
            )
        return Block((*params, given), (*nodes, *block.nodes), block.results)

    def jvp(self) -> Typed:
        """Also takes the tangents, and also gives one for each output."""
        graph, count = self._tangent_graph(keep_rules=False), len(self._request.reading.labels)
        typed = self._typed(
            self._taking_tangents(replace(graph, results=(*graph.results, *graph.results[:count])))
        )
        return replace(typed, graph=delivered(typed.graph, typed.types, count, ()))

    def hvp(self) -> Reverse:
        """The gradient of the output's tangent."""
        graph = self._tangent_graph(keep_rules=True)
        traced = Traced(prune(graph, graph.results[1:]), self._request.wrt)
        return self._reverse(traced, None, Discard.SKIPS, False, self._taking_tangents)
