"""The typed graphs of a Jacobian or a Hessian, which carry many directions at once."""

from collections.abc import Sequence
from dataclasses import replace
from functools import cached_property

from ..errors import UserError
from ..ir.builder import Builder, name_after
from ..ir.graph import Apply, Atom, Block, If, Var, applications, walk
from ..ir.inference import Types
from ..ir.liveness import prune
from ..ir.primitives import Discard
from ..ir.types import Is, Type
from ..passes.pullbacks import Reverse
from ..passes.simplify import Typed, simplified
from ..transforms.batching import batched
from ..transforms.reverse import Cotangents, Pullback
from ..transforms.sparsity import Sparsity
from ..transforms.varying import Seeding
from .derivatives import BOUNDARY, Derivatives, acts, finished, may_complete_a_basis, without
from .seeds import direction_type
from .tracing import Traced


def _seeding(count: int) -> Seeding:
    def gives(given: Sequence[Type]) -> Type:
        return Type(Is.TUPLE, items=tuple(map(direction_type, given[1:])))

    models = range(1, count + 1)
    return Seeding(
        template="None",
        results=count,
        unpacks=True,
        gives=gives,
        effect=True,
        discrete=True,
        model_places=models,
    )


class Products:
    """A graph of one direction, whose last param takes the seeds.

    Its results are `count` products, the outputs, and then the inputs.
    """

    def __init__(self, typed: Typed, count: int, inputs: int, fuses: bool) -> None:
        self._graph, self._types, self.count, self._fuses = typed.graph, typed.types, count, fuses
        self._inputs = self._graph.results[-inputs:]
        for marker, value in typed.markers.items():  # which tie a tangent's sizes to its value's
            known = typed.types[marker]
            if (
                isinstance(value, Var)
                and known.rank is not None
                and value not in typed.graph.params
            ):
                typed.types.declare(value, known._replace(value=typed.types[value].value))

    def _finished(self, graph: Block) -> Typed | Reverse:
        types, params = Types(self._types.may_be_complex), [x.twin() for x in graph.params]
        for param, old in zip(params, self._graph.params, strict=True):
            types.declare(param, self._types[old])
        typed = simplified(graph, params, types)
        is_reverse = any(x.op is BOUNDARY for x in applications(graph))
        return finished(typed, len(graph.results), False, self._fuses) if is_reverse else typed

    def batched(self) -> Typed | Reverse:
        return self._finished(batched(self._graph, self._types, self.count, self._fuses))

    @cached_property
    def _sparsity(self) -> Sparsity:
        draws = {x for x in applications(self._graph) if acts(x)}
        names = {x.name for x in self._inputs if isinstance(x, Var)}
        inputs = {*self._inputs, *(x for x in self._graph.params if x.name in names)}
        graph = without(self._graph, "aux")
        if not any(isinstance(x, If) for x in walk(graph.nodes)):  # `where` counts both sides
            graph = without(graph, "at_kink")
        return Sparsity(graph, self._types, self.count, inputs, draws)

    def pattern(self) -> Typed | Reverse:
        return self._finished(self._sparsity.pattern())

    def structure(self) -> Typed | Reverse:
        return self._finished(self._sparsity.structure())


class Matrices(Derivatives):
    def _products(self, block: Block, count: int, is_derived: bool = False) -> Products:
        return Products(
            self._typed(block, is_derived), count, len(self._request.wrt), self._is_native
        )

    def _inputs(self, block: Block) -> list[Var]:
        return [next(x for x in block.params if x.name == name) for name in self._request.wrt]

    def _taking_seeds(self, block: Block) -> Block:
        """With one param in place of the tangents, and with the inputs as more results."""
        seeds, inputs = Var("seeds"), self._inputs(block)
        params, dots = block.params[: -len(inputs)], block.params[-len(inputs) :]
        seeding = Apply(_seeding(len(inputs)), (seeds, *inputs), dots)
        return Block((*params, seeds), (seeding, *block.nodes), (*block.results, *inputs))

    @cached_property
    def has_forward_mode(self) -> bool:
        try:
            return not may_complete_a_basis(self._graph) and bool(self._tangent_graph(False))
        except UserError:
            return False

    def columns(self) -> Products:
        graph = self._tangent_graph(keep_rules=False)
        results = (*graph.results[self._count :], *graph.results[: self._count])
        builder = Builder()
        self._check(builder, graph.results[: self._count])
        graph = Block(graph.params, (*graph.nodes, *builder.nodes), results)
        return self._products(self._taking_seeds(graph), self._count)

    def rows(self) -> Products:
        traced, seeds, found = Traced(self._graph, self._request.wrt), Var("seeds"), Cotangents()
        builder, outputs = traced.builder, traced.trace.results
        pullback = Pullback(traced.active, True, Discard.SKIPS)
        self._check(builder, outputs)
        builder.emit(BOUNDARY, ())
        given = builder.emit(_seeding(len(outputs)), [seeds, *outputs])
        for seed, output in zip(given, outputs, strict=True):
            name_after(seed, output, "d")
        pullback.run(builder, traced.trace.steps, zip(outputs, given, strict=True), found)
        gradients = [pullback.or_zeros(builder, found.get(var), var) for var in traced.inputs]
        results: list[Atom] = [*gradients, *outputs, *traced.inputs]
        return self._products(builder.block([*traced.params, seeds], results), len(gradients))

    def curvature(self) -> Products:
        """The gradient of the output's tangent. The inputs stand for its outputs too."""
        graph = self._tangent_graph(keep_rules=True)
        traced = Traced(prune(graph, graph.results[1:]), self._request.wrt)
        block = self._with_backward(traced, Pullback(traced.active, True, Discard.SKIPS), None)
        block = self._taking_seeds(replace(block, results=block.results[1:]))
        return self._products(block, len(self._request.wrt), is_derived=True)
