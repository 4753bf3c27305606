"""Takes a view out of a loop, where its backward would go over the whole array on every trip.

That is a view whose entries overlap, as windows do, or one of several pieces.
"""

from dataclasses import replace

from ..ir.external import External
from ..ir.graph import Apply, Atom, Block, Loop, Node, with_regions
from ..ir.primitives import Kind, Primitive
from .definitions import ingredients, is_bookkeeping


def _is_view(node: Apply) -> bool:
    op = node.op
    if not isinstance(op, External) or op.fresh or not op.meaning:
        return False
    return not any(x.kind is Kind.REDUCTION or x.factorises for x in ingredients(op))


def _is_costly(node: Apply) -> bool:
    """Whether no path leads through it to the array."""
    steps = (x for x in ingredients(node.op) if x.data_places and not x.display)
    return _is_view(node) and any(not (x.rearranges or x.keeps_entries) for x in steps)


def _can_move(node: Apply) -> bool:
    op = node.op
    is_tuple = isinstance(op, Primitive) and op.display and not op.is_distinct
    is_plain = is_bookkeeping(op) and not getattr(op, "fresh", False)
    return not op.has_effect and bool(_is_view(node) or is_plain or is_tuple)


def _hoisted(loop: Loop) -> list[Node]:
    varying: set[Atom] = {*loop.body.params}
    still: list[Apply] = []
    for node in loop.body.nodes:
        if isinstance(node, Apply) and varying.isdisjoint(node.args) and _can_move(node):
            still.append(node)
        else:
            varying.update(node.results)
    needed, moved = set[Atom](), list[Node]()
    for node in reversed(still):
        if _is_costly(node) or not needed.isdisjoint(node.results):
            needed.update(node.args)
            moved.insert(0, node)
    body = replace(loop.body, nodes=tuple(x for x in loop.body.nodes if x not in moved))
    return [*moved, replace(loop, body=body)]


def with_hoisted_views(block: Block) -> Block:
    inner = (with_regions(node, with_hoisted_views) for node in block.nodes)
    nodes = (x for node in inner for x in (_hoisted(node) if isinstance(node, Loop) else [node]))
    return replace(block, nodes=tuple(nodes))
