"""Takes a view out of a loop, where its backward would go over the whole array on every trip.

That is a view whose entries overlap, as windows do, or one of several pieces.
"""

import re
from collections.abc import Sequence
from dataclasses import replace

from ..ir.builder import Builder
from ..ir.external import External, constant_python
from ..ir.graph import ENDLESS, Apply, Atom, Block, If, Loop, Node, Var, variables, with_regions
from ..ir.primitives import Kind, Primitive
from ..ir.type_rules import fixed
from ..ir.types import FLAG, UNKNOWN, Type
from .definitions import ingredients, is_bookkeeping

# An iterator that is empty if any of its arguments is.
_ZIPPED = re.compile(r"(?:(?:enumerate|zip|reversed)\(|_\d+|, |strict=False|\))+")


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


def _hoisted(loop: Loop, early: set[Node]) -> list[Node]:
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
    early.update(moved)
    return [*moved, replace(loop, body=body)]


def _unguarded(block: Block, early: set[Node]) -> Block:
    nodes: list[Node] = []
    for node in block.nodes:
        inner = with_regions(node, lambda region: _unguarded(region, early))
        nodes += _hoisted(inner, early) if isinstance(inner, Loop) else [inner]
    return replace(block, nodes=tuple(nodes))


def _zipped(builder: Builder, loop: Loop) -> Apply | None:
    made = builder.producers.get(loop.items) if isinstance(loop.items, Var) else None
    is_zipped = isinstance(made, Apply) and _ZIPPED.fullmatch(getattr(made.op, "template", "?"))
    return made if isinstance(made, Apply) and is_zipped else None


def _has_items(given: Sequence[Type]) -> str:
    counts = (f"len(_{i})" if x.rank else f"length_hint(_{i}, 1)" for i, x in enumerate(given))
    return " and ".join(f"{count} > 0" for count in counts) or "True"


def _may_run(builder: Builder, loop: Loop) -> Atom:
    """False only if it makes no trip. An iterator is not asked, which would use it up."""
    if loop.items == ENDLESS:
        return loop.initial[0]
    parts = [*variables(made.args)] if (made := _zipped(builder, loop)) else [loop.items]
    test = _has_items([UNKNOWN] * len(parts))
    op = constant_python(test, "runs", respelt=_has_items, gives=fixed(FLAG))
    return builder.emit(op, parts)[0]


def _guarded(block: Block, early: set[Node]) -> Block:
    """What was taken out of a loop may raise, so it runs only if the loop does."""
    builder, waiting = Builder(), list[Node]()
    for node in block.nodes:
        if node in early:
            waiting.append(node)
            continue
        node = with_regions(node, lambda region: _guarded(region, early))
        if waiting and isinstance(node, Loop):
            inner = replace(node, results=tuple(x.twin() for x in node.results))
            if made := _zipped(builder, node):  # beside its loop, it is printed in the `for`
                waiting.append(replace(made, results=(items := Var(),)))
                inner = replace(inner, items=items)
            arms = Block((), (*waiting, inner), inner.results), Block((), (), node.initial)
            node, waiting = If(_may_run(builder, node), *arms, node.results), []
        builder.add(node)
    return builder.block(block.params, block.results)


def with_hoisted_views(block: Block) -> Block:
    early = set[Node]()
    hoisted = _unguarded(block, early)
    return _guarded(hoisted, early) if early else block
