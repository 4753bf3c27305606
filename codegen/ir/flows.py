"""Which values are made from which, across branches and loops."""

from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator
from itertools import pairwise

from .graph import Apply, Atom, Block, If, Loop, Var, walk

# The arguments of a node that count as reaching its results.
Sources = Callable[[Apply], Iterable[Atom]]


def _edges(block: Block, sources: Sources, items: bool) -> Iterator[tuple[Atom, Atom]]:
    for node in walk(block.nodes):
        if isinstance(node, Apply):
            yield from ((x, result) for x in sources(node) for result in node.results)
        elif isinstance(node, If):
            for arm in (node.then, node.orelse):
                yield from zip(arm.results, node.results, strict=True)
        elif isinstance(node, Loop):
            item, *carried = node.body.params
            yield from [(node.items, item)] * items
            yield from zip((*node.initial, *node.body.results), carried * 2, strict=True)
            yield from zip(carried, node.results, strict=True)


def _reached(edges: Iterable[tuple[Atom, Atom]], starts: Iterable[Atom]) -> set[Atom]:
    onward = defaultdict(list)
    for source, target in edges:
        onward[source].append(target)
    found = set(starts)
    waiting = list(found)
    while waiting:
        fresh = {x for x in onward.pop(waiting.pop(), ()) if x not in found}
        found |= fresh
        waiting += fresh
    return found


def families(block: Block, sources: Sources) -> dict[Atom, Atom]:
    """For each value one that stands for all that are linked to it. The params are linked."""
    linked: dict[Atom, list[Atom]] = defaultdict(list)
    for pair in [*_edges(block, sources, items=True), *pairwise(block.params)]:
        for value, other in (pair, pair[::-1]) if isinstance(pair[0], Var) else ():
            linked[value].append(other)
    found: dict[Atom, Atom] = {}
    for first in list(linked):
        waiting = [first]
        while waiting:
            found.setdefault(value := waiting.pop(), first)
            waiting += linked.pop(value, ())
    return found


def descendants(block: Block, starts: Iterable[Atom], sources: Sources) -> set[Atom]:
    """These values, and all that are made from them."""
    return _reached(_edges(block, sources, items=True), starts)


def ancestors(
    block: Block, ends: Iterable[Atom], sources: Sources, items: bool = True
) -> set[Atom]:
    """These values, and all that they are made from; with `items`, a loop's item from its items."""
    return _reached(((y, x) for x, y in _edges(block, sources, items)), ends)
