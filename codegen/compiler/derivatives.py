"""The typed graphs of a function's forward, pullback, tangent and Hessian product."""

from collections.abc import Callable, Sequence
from dataclasses import replace

from ..ir.builder import Builder, name_value
from ..ir.calls import Callback
from ..ir.external import External
from ..ir.graph import Apply, Atom, Block, Const, Node, Var, applications, variables
from ..ir.inference import Types
from ..ir.liveness import prune
from ..ir.primitives import Discard
from ..ir.types import FLAG
from ..passes.checkpoints import with_checkpoints
from ..passes.pullbacks import Reverse, measure_early, with_copies
from ..passes.recomputing import with_recomputed
from ..passes.simplify import Typed, simplified
from ..passes.weak_numbers import with_weak_numbers
from ..targets.request import Request
from ..transforms.inline import inline
from ..transforms.keeping import keep_values
from ..transforms.reverse import Cotangents, Pullback
from ..transforms.tangents import Tangents
from .delivery import delivered
from .intake import Intake
from .seeds import direction, one_each, pull_several, unit
from .tracing import Traced

# Where the backward starts. It is taken out again.
BOUNDARY = External(template="None", effect=True, discrete=True, starts_backward=True)
_DETERMINED = External(template="require_determined(_0, _1)", effect=True, discrete=True)


def _start_of(graph: Block) -> int:
    return next(i for i, x in enumerate(graph.nodes) if getattr(x, "op", None) is BOUNDARY)


def acts(node: Apply) -> bool:
    """Whether it prints or draws random numbers, and so cannot run twice."""
    op = node.op
    if not (isinstance(op, External) and op.effect):
        return False
    return not op.discrete or op.noun == "seed" or op.is_foreign or bool(op.refusal)


def may_complete_a_basis(graph: Block) -> bool:
    """Forward mode cannot tell whether an output depends on the spare columns of a full `svd`."""
    for node in applications(graph):
        if node.op.known_as == "svd" and Const(False) not in node.args[1:3]:
            return True
        if (meaning := getattr(node.op, "meaning", None)) and may_complete_a_basis(meaning):
            return True
    return False


def _is_aside(node: Node, aside: str) -> bool:
    return getattr(getattr(node, "op", None), "aside", "") == aside


def without(graph: Block, aside: str) -> Block:
    nodes = (x for x in graph.nodes if not _is_aside(x, aside))
    return replace(graph, nodes=tuple(nodes))


def finished(typed: Typed, outputs: int, runs_again: bool, keeps_all: bool) -> Reverse:
    """Settles what the backward is handed, and what it delivers."""
    graph, types, twins = typed.graph, typed.types, dict[Var, Var]()
    if not runs_again:  # between forward and backward, the flag would cut a kernel
        graph = replace(
            graph, nodes=tuple(sorted(graph.nodes, key=lambda x: _is_aside(x, "at_kink")))
        )
    graph = prune(with_recomputed(graph, _start_of(graph), types))
    nodes, start = graph.nodes, _start_of(graph)
    graph = replace(graph, nodes=(*nodes[:start], *nodes[start + 1 :]))
    graph = delivered(graph, types, outputs, nodes[:start] if runs_again else ())
    names = {param.name for param in graph.params if not runs_again}
    arguments = [x for node in nodes[:start] for x in node.results if x.name in names]
    graph, start = measure_early(graph, start, types, also_kept=[*graph.params, *arguments])

    def keep(twin: Var, original: Var) -> None:
        twins[twin] = original
        types.declare(twin, types[original])
        types.unassigned.add(twin)

    graph = keep_values(graph, keep)
    graph, start = (graph, start) if keeps_all else with_checkpoints(graph, start, types, twins)
    return Reverse(graph, types, start, twins)


class Derivatives:
    """Each graph takes the caller's arguments and the constants first."""

    def __init__(self, request: Request, intake: Intake, fixed_outputs: Sequence[object]) -> None:
        self._request, self._intake, self._name = request, intake, request.reading.name
        self._graph, self._fixed_outputs = intake.graph, fixed_outputs
        self._count, self._is_native = len(request.reading.labels), request.target != "numpy"
        # A kernel has checkpoints of its own, so NumPy's come once the kernels are cut out.
        self._keeps_all = self._is_native or intake.is_declared

    def _typed(self, block: Block, is_derived: bool = False) -> Typed:
        block = self._intake.before(inline(block, whole_function=True))
        inputs = (x for x in block.params if x.name in self._request.wrt)
        block = with_weak_numbers(block, inputs)
        types, params = Types(self._request.takes_complex), [x.twin() for x in block.params]
        for param, known in zip(params, self._intake.given, strict=False):
            types.declare(param, known)
        # A function that takes a derivative itself holds such markers.
        is_derived |= any(node.op.known_as == "like" for node in applications(self._graph))
        return simplified(block, params, types, is_derived=is_derived)

    def _check(self, builder: Builder, outputs: Sequence[Atom]) -> None:
        template = f"require_no_gaps({self._name!r}, _0, _1)"
        op, has_tables = (
            External(template=template, effect=True, discrete=True),
            self._intake.has_tables,
        )
        for output in outputs if has_tables != Const(False) else ():
            builder.emit(op, [output, has_tables])

    def forward(self) -> Typed:
        """The function's own Python, unless its rules may spare a file from importing SciPy."""
        imports = (x for node in applications(self._graph) for x in getattr(node.op, "imports", ()))
        by_rules = self._request.samples is None and any("scipy" in home for home, _ in imports)
        by_rules &= not any(isinstance(x.op, Callback) for x in applications(self._graph))
        traced = Traced(without(self._graph, "at_kink"), self._request.wrt if by_rules else ())
        self._check(traced.builder, traced.trace.results)
        return self._typed(traced.builder.block(traced.params, traced.trace.results))

    def _with_backward(self, traced: Traced, pullback: Pullback, g: Var | None) -> Block:
        """Gives the outputs, the gradients and the inputs. Without `g`, the output is a number."""
        builder, outputs, found = traced.builder, traced.trace.results, Cotangents()
        self._check(builder, outputs)
        builder.emit(BOUNDARY, ())
        if g and self._request.reading.container:
            found = pull_several(self._request, traced, pullback, g, self._fixed_outputs)
        else:
            op = direction(f"{self._name}: the cotangent") if g else unit(self._name)
            (seed,) = builder.emit(op, [g, *outputs] if g else outputs)
            name_value(seed, "g", pinned=True)
            pullback.run(builder, traced.trace.steps, [(outputs[0], seed)], found)
        gradients = [pullback.or_zeros(builder, found.get(var), var) for var in traced.inputs]
        params = [*traced.params, g] if g else traced.params
        return builder.block(params, [*outputs, *gradients, *traced.inputs])

    def gradient(self, is_careful: bool, with_value: bool) -> Reverse:
        traced = Traced(self._graph, self._request.wrt)
        pullback = Pullback(traced.active, True, Discard.SKIPS if is_careful else Discard.REJECTS)
        block = self._with_backward(traced, pullback, None)
        typed = self._typed(replace(block, results=block.results[not with_value :]))
        return replace(
            finished(typed, int(with_value), False, self._keeps_all), is_hopeful=pullback.is_hopeful
        )

    def pullback(self, lasting: Atom, lowered: Callable[[Reverse, bool], Reverse]) -> Reverse:
        """Also takes the cotangent. If `lasting`, it keeps nothing that a caller can change."""
        traced = Traced(self._graph, self._request.wrt)
        block = self._with_backward(traced, Pullback(traced.active, True, Discard.SKIPS), Var("g"))
        found = lowered(finished(self._typed(block), self._count, True, self._keeps_all), True)
        for flag in variables([lasting]):
            found.types.declare(flag, FLAG)
        arguments = found.graph.params[:-1]
        graph, start = with_copies(
            found.graph, found.start, found.types, arguments, self._count, lambda *_: lasting
        )
        return replace(found, graph=graph, start=start)

    def _tangent_graph(self, keep_rules: bool) -> Block:
        builder, params = Builder(), [param.twin() for param in self._graph.params]
        inputs = [next(x for x in params if x.name == name) for name in self._request.wrt]
        dots = [Var(f"{var.name}_dot", pinned=True) for var in inputs]
        tangents = Tangents(dict(zip(inputs, dots, strict=True)), keep_rules, whole=True)
        outputs = tangents.copy(builder, self._graph, params)
        moved = [tangents.or_zeros(builder, output) for output in outputs]
        return tangents.finish(builder.block([*params, *dots], [*outputs, *moved]))

    def _taking_tangents(self, block: Block) -> Block:
        """With one param for all the tangents, which come as gradients do."""
        builder, given, wrt = Builder(), Var("tangents"), self._request.wrt
        params, dots = block.params[: -len(wrt)], block.params[-len(wrt) :]
        several = one_each(f"{self._name}: the tangents", wrt)
        each = [given] if self._request.bare else builder.emit(several, [given])
        for name, tangent, dot in zip(wrt, each, dots, strict=True):
            like = next(x for x in params if x.name == name)
            op = direction(f"{self._name}: the tangent of {name}")
            builder.add(Apply(op, (tangent, like), (dot,)))
        return Block((*params, given), (*builder.nodes, *block.nodes), block.results)

    def jvp(self) -> Typed:
        """Also takes the tangents, and also gives one for each output."""
        graph = self._tangent_graph(keep_rules=False)
        builder, outputs = Builder(), graph.results[: self._count]
        if may_complete_a_basis(self._graph):
            for pair in zip(outputs, graph.results[self._count :], strict=True):
                builder.emit(_DETERMINED, pair)
        graph = Block(graph.params, (*graph.nodes, *builder.nodes), (*graph.results, *outputs))
        typed = self._typed(self._taking_tangents(graph))
        return replace(typed, graph=delivered(typed.graph, typed.types, self._count, ()))

    def hvp(self) -> Reverse:
        """The gradient of the output's tangent."""
        graph = without(self._tangent_graph(keep_rules=True), "aux")
        traced = Traced(prune(graph, graph.results[1:]), self._request.wrt)
        block = self._with_backward(traced, Pullback(traced.active, True, Discard.SKIPS), None)
        block = self._taking_tangents(replace(block, results=block.results[1:]))
        return finished(self._typed(block, is_derived=True), 0, False, self._keeps_all)
