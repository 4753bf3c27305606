"""Finds the sums that are only ever broadcast back against the array that was summed."""

from collections import defaultdict
from dataclasses import replace

from ..ir.graph import Apply, Atom, Block, Const, If, Node, operands, regions, walk
from ..ir.primitives import PRIMITIVES, Kind, Primitive
from .facts import Facts, Precision, Reduced, ShapeOf


def with_broadcast_sums(block: Block, facts: Facts) -> Block:
    """Such a sum may come in whichever shape is quickest, which `broadcast_sum` chooses."""
    users: dict[Atom, list[Node | None]] = defaultdict(list)  # None: it leaves its region
    for region in (block, *(x for node in walk(block.nodes) for x in regions(node))):
        for result in region.results:
            users[result].append(None)
        for node in region.nodes:
            for operand in operands(node):
                users[operand].append(node)

    def only_broadcast(value: Atom, whole: ShapeOf) -> bool:
        return all(broadcasts(user, whole) for user in users[value])

    def broadcasts(user: Node | None, whole: ShapeOf) -> bool:
        if not (isinstance(user, Apply) and isinstance(user.op, Primitive)):
            return False
        if user.op.kind is not Kind.ELEMENTWISE:
            return user.op.name == "dtype"
        shape = facts[user.results[0]].shape
        if all(isinstance(part, Reduced) and part.base == whole for part in shape):
            return only_broadcast(user.results[0], whole)
        return facts.covers(frozenset(x for x in shape if not isinstance(x, Reduced)), whole)

    def rewritten(node: Node) -> Node:
        if isinstance(node, If):
            return replace(
                node, then=rewritten_block(node.then), orelse=rewritten_block(node.orelse)
            )
        if isinstance(node, Apply) and node.op.name == "sum":
            fact = facts[node.args[0]]
            plain = node.args[2:] == (Const(None), Const(True)) and fact.is_array
            full = not any(isinstance(part, Reduced) for part in fact.shape)
            usable = plain and full and fact.precision is Precision.WORKING
            if usable and only_broadcast(node.results[0], fact.shape):
                return replace(node, op=PRIMITIVES["broadcast_sum"], args=node.args[:2])
        return node

    def rewritten_block(region: Block) -> Block:
        return replace(region, nodes=tuple(map(rewritten, region.nodes)))

    return rewritten_block(block)
