"""Finds the sums that are only ever broadcast back against the array that was summed."""

from dataclasses import replace

from ..ir.flows import users_of
from ..ir.graph import Apply, Atom, Block, Const, If, Node, with_regions
from ..ir.inference import Types
from ..ir.primitives import PRIMITIVES, Kind, Primitive
from ..ir.shapes import NO_AXES, ONE, Reduced, Shape, covers


def with_broadcast_sums(block: Block, types: Types) -> Block:
    """Such a sum may come in whichever shape is quickest, which `broadcast_sum` chooses."""
    users = users_of(block)

    def only_broadcast(value: Atom, whole: Shape) -> bool:
        return all(broadcasts(user, whole) for user in users[value])

    def broadcasts(user: Node | None, whole: Shape) -> bool:
        if not (isinstance(user, Apply) and isinstance(user.op, Primitive)):
            return False
        if user.op.kind is not Kind.ELEMENTWISE:
            return user.op.asks_dtype
        sizes, parts = types[user.results[0]].shape or NO_AXES
        if set(sizes) <= {ONE} and all(isinstance(x, Reduced) and x.base == whole for x in parts):
            return bool(parts) and only_broadcast(user.results[0], whole)
        return covers(
            Shape(sizes, frozenset(x for x in parts if not isinstance(x, Reduced))), whole
        )

    def rewritten(node: Node) -> Node:
        if isinstance(node, If):
            return with_regions(node, rewritten_block)
        if isinstance(node, Apply) and node.op.name == "sum":
            summed = types[node.args[0]]
            plain = node.args[2:] == (Const(None), Const(True)) and summed.is_floating
            shape = summed.shape or NO_AXES
            full = not any(isinstance(part, Reduced) for part in shape.parts)
            if plain and full and only_broadcast(node.results[0], shape):
                return replace(node, op=PRIMITIVES["broadcast_sum"], args=node.args[:2])
        return node

    def rewritten_block(region: Block) -> Block:
        return replace(region, nodes=tuple(map(rewritten, region.nodes)))

    return rewritten_block(block)
