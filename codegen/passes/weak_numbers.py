"""Keeps what a rule computes from sizes and options a Python number, as its module does.

As a NumPy scalar, such a value as `maximum(size - ddof, 0)` would turn float32 into float64.
"""

from collections.abc import Iterable
from dataclasses import replace

from ..ir.flows import descendants
from ..ir.graph import Apply, Block, Node, Var, spliced
from ..ir.primitives import Kind, Primitive
from ..ir.primitives.record import weakly
from ..transforms.activity import data_of


def with_weak_numbers(graph: Block, inputs: Iterable[Var]) -> Block:
    """What comes from the inputs is left alone: there `np.exp(x)` is the function's own call."""
    active = descendants(graph, inputs, data_of)

    def changed(node: Node) -> list[Node]:
        if not (isinstance(node, Apply) and type(op := node.op) is Primitive):
            return [node]
        is_function = op.kind is Kind.ELEMENTWISE and not (op.syntax or op.model_places)
        is_weak = is_function and active.isdisjoint(node.args)
        return [replace(node, op=weakly(op)) if is_weak else node]

    return spliced(graph, changed)
