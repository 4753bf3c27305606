"""Stops a function's backward from keeping an array alive for its shape or dtype alone."""

from collections import defaultdict
from collections.abc import Sequence

from ..ir.graph import (
    Apply,
    Atom,
    Block,
    Node,
    Var,
    operands,
    regions,
    rewired,
    substituted,
    variables,
    walk,
    with_regions,
)
from .buffers import METADATA
from .function_facts import FunctionFacts

_ASKING = (*METADATA, "size")


def measure_early(block: Block, backward: Sequence[Node], facts: FunctionFacts) -> Block:
    """Ask each such array as soon as it is made."""
    questions, kept = [], set[Atom](block.params)
    for node in walk(backward):
        if isinstance(node, Apply) and node.op.name in _ASKING:
            questions.append(node)
        else:
            kept.update(operands(node), *(region.results for region in regions(node)))
        kept.update(node.results, *(region.params for region in regions(node)))

    asked: dict[Atom, dict[str, Apply]] = defaultdict(dict)
    same: dict[Var, Atom] = {}
    for node in questions:
        array = node.args[0]
        # What may be None cannot be asked before the test that guards the question.
        if isinstance(array, Var) and array not in kept and array not in facts.maybe_absent:
            first = asked[array].setdefault(node.op.name, node)
            same[node.results[0]] = first.results[0]
            first.results[0].pinned = True
            first.results[0].name = f"{array.name or 'value'}_{node.op.name}".removeprefix("value_")

    def rebuilt(region: Block) -> Block:
        nodes: list[Node] = [x for param in region.params for x in asked[param].values()]
        for node in region.nodes:
            if same.keys().isdisjoint(variables(node.results)):
                nodes.append(with_regions(rewired(node, same), rebuilt))
                nodes += [x for result in node.results for x in asked[result].values()]
        return Block(region.params, tuple(nodes), substituted(region.results, same))

    return rebuilt(block)
