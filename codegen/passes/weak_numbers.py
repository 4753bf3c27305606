"""Keeps what a rule computes from sizes and options a Python number, as its module does.

As a NumPy scalar, such a value as `maximum(size - ddof, 0)` would turn float32 into float64.
"""

from collections.abc import Iterable
from dataclasses import replace

from ..ir.flows import descendants
from ..ir.graph import Apply, Block, Node, Var, with_regions
from ..ir.primitives import Kind, Primitive
from ..ir.primitives.record import weakly
from ..transforms.activity import data_of


def with_weak_numbers(graph: Block, inputs: Iterable[Var]) -> Block:
    """What comes from the inputs is left alone: there `np.exp(x)` is the function's own call."""
    active = descendants(graph, inputs, data_of)

    def changed(node: Node) -> Node:
        if not isinstance(node, Apply):
            return with_regions(node, rebuilt)
        op = node.op
        if type(op) is not Primitive or op.kind is not Kind.ELEMENTWISE or op.syntax:
            return node
        is_fixed = active.isdisjoint(node.args) and not op.model_places
        return replace(node, op=weakly(op)) if is_fixed else node

    def rebuilt(region: Block) -> Block:
        return replace(region, nodes=tuple(map(changed, region.nodes)))

    return rebuilt(graph)
