"""Which values are made from which, across branches and loops."""

from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator
from functools import cache

from .graph import Apply, Atom, Block, If, Loop, Node, operands, regions, variables, walk

# The arguments of a node that count as reaching its results.
Sources = Callable[[Apply], Iterable[Atom]]
_Links = dict[Atom, list[Atom]]


def _handed_on(node: If | Loop, items: bool) -> Iterator[tuple[Atom, Atom]]:
    if isinstance(node, If):
        for arm in (node.then, node.orelse):
            yield from zip(arm.results, node.results, strict=True)
    else:
        item, *carried = node.body.params
        yield from [(node.items, item)] * items
        yield from zip((*node.initial, *node.body.results), carried * 2, strict=True)
        yield from zip(carried, node.results, strict=True)


def handed_on(block: Block) -> Iterator[tuple[Atom, Atom]]:
    """Each value that enters or leaves a loop or a branch, and what it becomes."""
    outer = (node for node in walk(block.nodes) if not isinstance(node, Apply))
    return (pair for node in outer for pair in _handed_on(node, items=True))


def _reached(onward: Callable[[Atom], Iterable[Atom]], starts: Iterable[Atom]) -> set[Atom]:
    found = set(starts)
    waiting = list(found)
    while waiting:
        for value in onward(waiting.pop()):
            if value not in found:
                found.add(value)
                waiting.append(value)
    return found


def _backward(block: Block, sources: Sources, items: bool) -> Callable[[Atom], Iterable[Atom]]:
    """Asks `sources` only of the nodes that a search comes to."""
    producers, handed = dict[Atom, Apply](), _Links()
    for node in walk(block.nodes):
        if isinstance(node, Apply):
            for result in node.results:
                producers[result] = node
        elif isinstance(node, If | Loop):
            for source, target in _handed_on(node, items):
                handed.setdefault(target, []).append(source)
    return lambda value: sources(producers[value]) if value in producers else handed.get(value, ())


def descendants(block: Block, starts: Iterable[Atom], sources: Sources) -> set[Atom]:
    """These values, and all that are made from them."""
    starts, onward = [*starts], defaultdict[Atom, list[Atom]](list)
    for node in walk(block.nodes) if starts else ():
        if isinstance(node, Apply):
            for source in sources(node):
                onward[source] += node.results
        elif isinstance(node, If | Loop):
            for source, target in _handed_on(node, items=True):
                onward[source].append(target)
    return _reached(onward.__getitem__, starts)


def ancestors(
    block: Block, ends: Iterable[Atom], sources: Sources, items: bool = True
) -> set[Atom]:
    """These values, and all that they are made from; with `items`, a loop's item from its items."""
    ends = [*ends]
    return _reached(_backward(block, sources, items), ends) if ends else set()


def origins(block: Block, sources: Sources) -> Callable[[Atom], set[Atom]]:
    """The `ancestors` of one value after another."""
    backward = _backward(block, sources, items=True)
    return cache(lambda value: _reached(backward, [value]))


def users_of(block: Block) -> dict[Atom, list[Node | None]]:
    """The nodes that read each value. None stands for a region whose result it is."""
    users: dict[Atom, list[Node | None]] = defaultdict(list)
    for region in (block, *(x for node in walk(block.nodes) for x in regions(node))):
        for user, atoms in [*((x, operands(x)) for x in region.nodes), (None, region.results)]:
            for var in variables(atoms):
                users[var].append(user)
    return users
