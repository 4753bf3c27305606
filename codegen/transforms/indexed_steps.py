"""Reads `abs(x)[i]` as `abs(x[i])`, which shows that it switches where `x[i] > 0` does."""

from collections import Counter
from collections.abc import Iterator
from dataclasses import replace

from ..ir.graph import Apply, Atom, Block, Node, Var, rewired, spliced, variables, walk
from ..ir.primitives import PRIMITIVES
from .activity import data_of
from .definitions import is_indexing, may_switch, works_entrywise
from .neighbours import Layout

_LONGEST_CHAIN = 8


def _chain(layout: Layout, value: Atom) -> list[Apply]:
    """The steps that make a value from one other alone, if just one of them switches."""
    chain: list[Apply] = []
    while isinstance(node := layout.producers.get(value), Apply) and len(chain) < _LONGEST_CHAIN:
        if not works_entrywise(node) or len(set(variables(node.args))) != 1:
            break
        chain.insert(0, node)
        value = next(variables(node.args))
    return chain if sum(may_switch(node.op) for node in chain) == 1 else []


def with_indices_first(graph: Block, twice: bool) -> tuple[Block, dict[Var, Node]]:
    """A graph of the same values, and the original node of each value that it makes another way."""
    uses = Counter(node.args[1] for node in walk(graph.nodes) if is_indexing(node))
    if not uses:
        return graph, {}
    layout, originals = Layout(graph), dict[Var, Node]()

    def change(node: Node) -> Iterator[Node]:
        if not is_indexing(node):
            yield node
            return
        chain, index = _chain(layout, node.args[0]), layout.producers.get(node.args[1])
        by_mask = isinstance(index, Apply) and works_entrywise(index) and not data_of(index)
        # A mask is followed as the switch that it is. A lone switch matters only if `twice`.
        if not chain or by_mask or (uses[node.args[1]] < 2 and not twice):
            yield node
            return
        source, array = next(variables(chain[0].args)), Var()
        parts = {source: Var(), **{step.results[0]: Var() for step in chain}}
        parts[chain[-1].results[0]], originals[node.results[0]] = node.results[0], node
        yield Apply(PRIMITIVES["asarray"], (source,), (array,), node.position)
        yield Apply(PRIMITIVES["getitem"], (array, node.args[1]), (parts[source],), node.position)
        for step in chain:
            yield replace(rewired(step, parts), results=(parts[step.results[0]],))

    return spliced(graph, change, {}), originals
