"""Keeps sparse matrices out of elementwise arithmetic, where `*` may be a matrix product."""

from collections.abc import Collection, Iterator, Sequence
from dataclasses import replace

from ..autodiff.activity import data_of
from ..frontend.reader import Reading
from ..ir.external import External
from ..ir.flows import descendants
from ..ir.graph import Apply, Atom, Block, Node, Var, applications, with_regions

_CHECK = External(template="require_dense(_0)", effect=True, discrete=True)


def if_sparse(node: Apply) -> Sequence[Atom]:
    """The arguments that make a node's result sparse if they are."""
    if isinstance(node.op, External):
        return node.args if node.op.keeps_sparse or node.op.noun == "floats" else ()
    if node.op.name in ("getitem", "item_of"):
        return node.args[:1]
    return (
        node.args if node.op.name in ("unpack", "pack", "pack_list", "pack_dict", "append") else ()
    )


def with_sparse_checks(reading: Reading, wrt: Collection[str]) -> Reading:
    """For what may be sparse without being an argument; those are checked as they come in."""
    graph, inputs = reading.graph, reading.graph.params[: len(reading.parameters)]
    active = descendants(graph, [var for var in inputs if var.name in wrt], data_of)
    starts: list[Atom] = [
        var
        for var, constant in zip(graph.params[len(inputs) :], reading.constants, strict=True)
        if constant.imports
    ]
    for node in applications(graph):
        if isinstance(node.op, External) and node.op.makes_sparse and active.isdisjoint(node.args):
            starts += node.results
    doubtful = descendants(graph, starts, if_sparse) - active

    def checked(region: Block) -> Iterator[Node]:
        for node in region.nodes:
            is_operator = isinstance(node, Apply) and getattr(node.op, "elementwise", False)
            if isinstance(node, Apply) and is_operator and node.results[0] in active:
                yield from (Apply(_CHECK, (x,), (Var(),)) for x in node.args if x in doubtful)
            yield with_regions(node, rebuilt)

    def rebuilt(region: Block) -> Block:
        return replace(region, nodes=tuple(checked(region)))

    return replace(reading, graph=rebuilt(graph)) if doubtful else reading
