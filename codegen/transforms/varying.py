"""Finds the values of a derivative's graph that differ from one direction to another."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

from ..errors import UserError
from ..ir.builder import Builder
from ..ir.external import External
from ..ir.flows import descendants
from ..ir.graph import (
    UNASSIGNED,
    Apply,
    Atom,
    Block,
    If,
    Loop,
    Node,
    Operation,
    Var,
    applications,
    reads,
    regions,
    walk,
    with_regions,
)
from ..ir.inference import Types
from ..ir.primitives import primitive_of

# Takes a value that is the same in all directions, where it joins one that is not.
JOINING = External(template="_0")


@dataclass(eq=False, repr=False)
class Seeding(External):
    """Takes what the caller gives and some models, and gives a direction for each of those."""


@dataclass(eq=False, repr=False)
class _Region(External):
    """A branch or a loop that takes another way in each direction, as one step."""


def entries_read(node: Apply) -> Sequence[Atom]:
    op = primitive_of(node)
    return () if op.reads_form else op.values_read(node.args)


def emit_step(builder: Builder, op: Operation, args: Sequence[Atom]) -> Sequence[Atom]:
    is_region = isinstance(op, _Region)
    return builder.copy(op.meaning, args) if is_region and op.meaning else builder.emit(op, args)  # type: ignore[attr-defined]


def _deciding(node: Node) -> Sequence[Atom]:
    if isinstance(node, Loop):
        return node.body.params[1:2] * node.conditional
    return [node.condition] if isinstance(node, If) else []


def _as_step(node: Node, graph: Block) -> Apply:
    inner = {x for y in walk([node]) for z in regions(y) for x in z.params}
    inner.update(x for y in walk([node]) for x in y.results if y is not node)
    own = [*reads([node])]
    if sum(x in inner for x in reads(graph.nodes)) > sum(x in inner for x in own):
        raise UserError("a rule's backward branches on its cotangent, so there is no Hessian")
    free = tuple(dict.fromkeys(x for x in own if x not in inner))
    body = Block(free, (node,), node.results)
    acts = any(x.op.has_effect for x in applications(body))
    return Apply(_Region(meaning=body, results=len(node.results), effect=acts), free, node.results)


class Varying:
    """`graph` has `JOINING` where a branch or a loop needs it, and takes one way for all."""

    def __init__(self, graph: Block, types: Types, count: int) -> None:
        """The first `count` results are to have directions."""
        self.types = types
        (self.seeding,) = (x for x in applications(graph) if isinstance(x.op, Seeding))
        while True:
            self.values = descendants(graph, self.seeding.results, entries_read)
            if not any(map(self._diverges, walk(graph.nodes))):
                break
            graph = self._closed(graph, graph)
        self.graph = self._joined(graph, [True] * count + [False] * (len(graph.results) - count))
        self.producers = {x: node for node in applications(self.graph) for x in node.results}

    def __contains__(self, value: Atom) -> bool:
        return value in self.values

    def _diverges(self, node: Node) -> bool:
        return not self.values.isdisjoint(_deciding(node))

    def _closed(self, block: Block, graph: Block) -> Block:
        nodes = (
            _as_step(x, graph)
            if self._diverges(x)
            else with_regions(x, lambda y: self._closed(y, graph))
            for x in block.nodes
        )
        return replace(block, nodes=tuple(nodes))

    def _joining(
        self, nodes: list[Node], given: Sequence[Atom], wanted: Sequence[bool]
    ) -> tuple[Atom, ...]:
        found = [*given]
        for place, (value, is_wanted) in enumerate(zip(given, wanted, strict=True)):
            if is_wanted and value not in self and value != UNASSIGNED:
                found[place] = result = Var()
                self.types.declare(result, self.types[value]._replace(value=None))
                self.values.add(result)
                nodes.append(Apply(JOINING, (value,), (result,)))
        return tuple(found)

    def _joined(self, block: Block, wanted: Sequence[bool]) -> Block:
        nodes = list[Node]()
        for node in block.nodes:
            own = [x in self for x in node.results]
            if isinstance(node, Loop):
                node = replace(node, initial=self._joining(nodes, node.initial, own))
            nodes.append(with_regions(node, lambda x, own=own: self._joined(x, own)))  # type: ignore[misc]
        results = self._joining(nodes, block.results, wanted)
        return Block(block.params, tuple(nodes), results)

    def items(self, value: Atom) -> Sequence[Atom] | None:
        """Those of a tuple that is written out."""
        node = self.producers.get(value) if isinstance(value, Var) else None
        return node.args if node and node.op.name == "pack" else None
