"""Which values are made from which, across branches and loops."""

from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator
from functools import cache

from .graph import Apply, Atom, Block, If, Loop, Node, operands, regions, variables, walk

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


def handed_on(block: Block) -> Iterator[tuple[Atom, Atom]]:
    """Each value that enters or leaves a loop or a branch, and what it becomes."""
    return _edges(block, lambda _: (), items=True)


def _onward(edges: Iterable[tuple[Atom, Atom]]) -> dict[Atom, list[Atom]]:
    onward = defaultdict(list)
    for source, target in edges:
        onward[source].append(target)
    return onward


def _reached(onward: dict[Atom, list[Atom]], starts: Iterable[Atom]) -> set[Atom]:
    found = set(starts)
    waiting = list(found)
    while waiting:
        fresh = {x for x in onward.get(waiting.pop(), ()) if x not in found}
        found |= fresh
        waiting += fresh
    return found


def origins(block: Block, sources: Sources) -> Callable[[Atom], set[Atom]]:
    """The `ancestors` of one value after another."""
    backward = _onward((y, x) for x, y in _edges(block, sources, items=True))
    return cache(lambda value: _reached(backward, [value]))


def users_of(block: Block) -> dict[Atom, list[Node | None]]:
    """The nodes that read each value. None stands for a region whose result it is."""
    users: dict[Atom, list[Node | None]] = defaultdict(list)
    for region in (block, *(x for node in walk(block.nodes) for x in regions(node))):
        for user, atoms in [*((x, operands(x)) for x in region.nodes), (None, region.results)]:
            for var in variables(atoms):
                users[var].append(user)
    return users


def descendants(block: Block, starts: Iterable[Atom], sources: Sources) -> set[Atom]:
    """These values, and all that are made from them."""
    return _reached(_onward(_edges(block, sources, items=True)), starts)


def ancestors(
    block: Block, ends: Iterable[Atom], sources: Sources, items: bool = True
) -> set[Atom]:
    """These values, and all that they are made from; with `items`, a loop's item from its items."""
    return _reached(_onward((y, x) for x, y in _edges(block, sources, items)), ends)
