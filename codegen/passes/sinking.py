"""Moves into an arm of a choice the steps that only it reads, which then cannot warn in vain."""

from collections import Counter
from dataclasses import replace

from ..ir.graph import Apply, Block, If, Node, Var, reads, variables, with_regions
from ..ir.primitives import Kind, primitive_of


def _is_choice(node: Node) -> bool:
    """Whether it only picks among values that are computed before it, as `where` does."""
    return isinstance(node, If) and not (node.then.nodes or node.orelse.nodes)


def _may_move(node: Node) -> bool:
    """What the user has named stays on its own line."""
    is_step = isinstance(node, Apply) and primitive_of(node).kind is Kind.ELEMENTWISE
    return (is_step or _is_choice(node)) and not any(x.pinned or x.is_early for x in node.results)


def with_arms_filled(graph: Block) -> Block:
    """No step passes an effect, such as the start of the backward."""
    uses = Counter([*reads(graph.nodes), *variables(graph.results)])

    def region(block: Block) -> Block:
        nodes, places = dict[int, Node](), dict[Var, int]()

        def filled(arm: Block) -> Block:
            taken, waiting, own = dict[int, Node](), [*variables(arm.results)], Counter[Var]()
            while waiting:
                own[var := waiting.pop()] += 1
                maker = nodes.get(place := places.get(var, -1))
                if maker and all(own[x] == uses[x] for x in maker.results):
                    taken[place] = nodes.pop(place)
                    waiting += reads([maker])
            return replace(arm, nodes=tuple(taken[place] for place in sorted(taken)))

        for place, node in enumerate(block.nodes):
            nodes[place] = with_regions(node, filled if _is_choice(node) else region)
            if isinstance(node, Apply) and node.op.has_effect:
                places.clear()
            elif _may_move(node):
                places.update(dict.fromkeys(node.results, place))
        return replace(block, nodes=tuple(nodes.values()))

    return region(graph)
