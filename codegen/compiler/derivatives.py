"""The optimised graphs of a function's forward, pullback, tangent and Hessian product."""

from collections import Counter, defaultdict
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace

from ..autodiff.activity import data_of, no_rule
from ..autodiff.backwards import Setting, is_singular
from ..autodiff.keeping import keep_values
from ..autodiff.reverse import Cotangents, Pullback
from ..autodiff.structure import MOVING
from ..autodiff.tangents import Tangents
from ..autodiff.trace import BranchStep, LoopStep, OtherStep, RuleStep, Step, Trace, Tracer
from ..emit.naming import describe
from ..errors import UserError
from ..frontend.reader import Reading
from ..ir.builder import Builder, name_after
from ..ir.external import External
from ..ir.flows import ancestors, descendants
from ..ir.graph import Apply, Atom, Block, Var, applications, walk
from ..ir.liveness import prune
from ..optimize.early_metadata import measure_early
from ..optimize.function_facts import FunctionFacts
from ..optimize.function_simplify import Simplified, simplify_function

_BOUNDARY = "g"


@dataclass(frozen=True)
class Request:
    """What to make of a function. With `selective`, a pullback skips what `wrt` leaves out."""

    reading: Reading
    wrt: tuple[str, ...]
    bare: bool = False
    shapes: Mapping[str, str] = field(default_factory=dict)
    allow_unused: bool = False
    takes_complex: bool = False
    selective: bool = False
    roots: tuple[int, ...] | None = None  # the outputs that may get a cotangent, if not all


def every_step(trace: Trace) -> Iterator[RuleStep | OtherStep]:
    for step in trace.steps:
        if isinstance(step, BranchStep | LoopStep):
            for inner in step.arms if isinstance(step, BranchStep) else [step.body]:
                yield from every_step(inner)
        else:
            yield step


class Traced:
    """A graph, with the steps through which some of its params reach its results."""

    def __init__(self, graph: Block, wrt: Sequence[str]) -> None:
        self.builder, self.params = Builder(), [param.twin() for param in graph.params]
        self.inputs = [next(x for x in self.params if x.name == name) for name in wrt]
        tracer = Tracer(self.inputs)
        self.trace, self.active = tracer.trace(self.builder, graph, self.params), tracer.active
        self.forward = self.builder.block(self.params, self.trace.results)

    def sources(self, value: Atom) -> list[str]:
        """The inputs that a value depends on differentiably."""
        found = ancestors(self.forward, [value], data_of)
        return [var.name for var in self.inputs if var in found]

    def blocked(self, output: int) -> dict[str, UserError]:
        """The inputs whose way to an output leads through an operation without a rule."""
        needed = ancestors(self.forward, [self.trace.results[output]], data_of)
        steps = (x for x in every_step(self.trace) if isinstance(x, OtherStep))
        return {
            name: no_rule(step.op, step.position)
            for step in steps
            if step.op.name not in MOVING and not needed.isdisjoint(step.results)
            for name in self.sources(step.results[0])
        }

    def pullback(self) -> Pullback:
        calls = (x.op for x in applications(self.forward) if isinstance(x.op, External))
        if any(op.noun in ("isnan", "isfinite", "isinf") for op in calls):
            return Pullback(self.active, self.active)
        poles = [
            step.results[0]
            for step in every_step(self.trace)
            if isinstance(step, RuleStep)
            and is_singular(Setting.of(step.rule, step.args, len(step.inputs)))
        ]
        return Pullback(self.active, descendants(self.forward, poles, data_of))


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


def _pull_several(traced: Traced, roots: Sequence[int], seeds: Sequence[Atom]) -> Cotangents:
    """Work that serves only outputs without a cotangent is skipped, so it adds no NaN either."""
    builder, pullback, cotangents = traced.builder, traced.pullback(), Cotangents()
    for outputs, steps in _by_outputs(traced.trace, roots).items():
        if 1 < len(outputs) == len(roots):
            pullback.run(builder, steps, (), cotangents)
            continue
        test = " or ".join(f"_{i} is not None" for i in range(len(outputs)))
        (wanted,) = builder.emit(
            External(template=test, discrete=True), [seeds[i] for i in sorted(outputs)]
        )
        own: list[tuple[Atom, Atom | None]] = [(traced.trace.results[i], seeds[i]) for i in outputs]
        pullback.branch(builder, wanted, [(steps, own * (len(outputs) == 1)), ((), [])], cotangents)
    return cotangents


@dataclass(frozen=True)
class Reverse:
    """Takes the params and the cotangent; gives the outputs and then the gradients."""

    simplified: Simplified
    start: int  # of the backward's nodes


class Derivatives:
    def __init__(self, request: Request, arrays: Sequence[str]) -> None:
        """`arrays` are the inputs that are certainly no containers."""
        self._request = request
        self._arrays = arrays

    def _declare(self, facts: FunctionFacts, params: Sequence[Var]) -> None:
        request, reading = self._request, self._request.reading
        count = len(reading.parameters)
        for parameter, var in zip(reading.parameters, params, strict=False):
            words = request.shapes.get(parameter.name, "...").split()
            fixed = all(word.isalnum() or word.isidentifier() for word in words)
            dims = tuple(int(x) if x.isdigit() else x for x in words) if fixed else None
            if parameter.name in request.wrt:
                doubtful = parameter.may_be_none or parameter.name not in self._arrays
                facts.declare(var, True, doubtful, dims)
            elif dims is not None:
                facts.declare(var, False, parameter.may_be_none, dims, is_array=bool(dims))
        for constant, var in zip(reading.constants, params[count:], strict=False):
            if constant.shape is not None:
                facts.declare(var, constant.is_float, dims=constant.shape)
        tangents = params[count + len(reading.constants) :]
        by_name = {var.name: var for var in params[:count]}
        for name, var in zip(
            request.wrt,
            tangents if tangents and tangents[0].name != _BOUNDARY else (),
            strict=False,
        ):
            facts.adopt(var, by_name[name])

    def _simplify(self, block: Block) -> Simplified:
        return simplify_function(block, self._declare, self._request.takes_complex)

    def forward(self, traced: Traced) -> Simplified:
        return self._simplify(traced.forward)

    def reverse(self, traced: Traced, template: str, several: bool = False) -> Reverse:
        """`template` makes the cotangents from _0, which is given, and from the outputs."""
        builder, outputs, g = traced.builder, traced.trace.results, Var(_BOUNDARY)
        op = External(
            template=template, noun=_BOUNDARY, effect=True, discrete=True, results=len(outputs)
        )
        seeds = builder.emit(op, (g, *outputs))
        if several:
            for seed, output in zip(seeds, outputs, strict=True):
                name_after(seed, output, "d")
            roots = range(len(outputs)) if self._request.roots is None else self._request.roots
            found = _pull_several(traced, [i for i in roots if outputs[i] in traced.active], seeds)
        else:
            traced.pullback().run(
                builder, traced.trace.steps, zip(outputs, seeds, strict=True), found := Cotangents()
            )
        zeros = Pullback(traced.active).or_zeros
        gradients = [zeros(builder, found.get(var), var) for var in traced.inputs]
        simplified = self._simplify(builder.block([*traced.params, g], [*outputs, *gradients]))

        def start(block: Block) -> int:
            return next(i for i, x in enumerate(block.nodes) if isinstance(x, Apply) and x.op is op)

        graph, facts, counts = simplified.graph, simplified.facts, Counter[str]()
        producers = {x: node for node in walk(graph.nodes) for x in node.results}

        def noun(var: Var) -> str:
            return var.name or describe(producers.get(var), noun_of_operand)

        def noun_of_operand(var: Var) -> str:
            return var.name or describe(producers.get(var), lambda x: x.name)

        def keep(twin: Var, original: Var) -> None:
            """A kept value goes by one name on both sides."""
            facts.adopt(twin, original)
            if not original.name:
                counts[name := noun(original)] += 1
                original.name = twin.name = name + f"_{counts[name]}" * (counts[name] > 1)

        graph = keep_values(measure_early(graph, graph.nodes[start(graph) :], facts), keep)
        return Reverse(replace(simplified, graph=graph), start(graph))

    def _tangent_graph(self, keep_rules: bool) -> Block:
        graph, builder = self._request.reading.graph, Builder()
        params = [param.twin() for param in graph.params]
        inputs = [next(x for x in params if x.name == name) for name in self._request.wrt]
        dots = [Var(f"{var.name}_dot", pinned=True) for var in inputs]
        tangents = Tangents(dict(zip(inputs, dots, strict=True)), keep_rules)
        outputs = tangents.copy(builder, graph, params)
        moved = [tangents.or_zeros(builder, output) for output in outputs]
        return tangents.finish(builder.block([*params, *dots], [*outputs, *moved]))

    def jvp(self) -> Simplified:
        """Also takes a tangent for each input, and also gives one for each output."""
        return self._simplify(self._tangent_graph(keep_rules=False))

    def hvp(self) -> Reverse:
        """The gradient of the output's tangent."""
        graph = self._tangent_graph(keep_rules=True)
        traced = Traced(prune(graph, graph.results[1:]), self._request.wrt)
        return self.reverse(traced, "_CALL.seed(_1)")
