"""`+` and `*` whose meaning depends on types that only run time knows."""

from collections import defaultdict
from collections.abc import Iterator
from dataclasses import replace

from ..ir.external import External
from ..ir.graph import (
    Apply,
    Atom,
    Block,
    Const,
    Node,
    applications,
    operands,
    regions,
    walk,
    with_regions,
)


def _only_opens(user: Node | None, value: Atom, joins: set[Node]) -> bool:
    """Whether a node treats the value as a sequence, which a list and an array both are."""
    if not isinstance(user, Apply):
        return False
    if isinstance(user.op, External):
        return user in joins or user.op.noun in ("items", "len_value")
    if user.op.name == "getitem":
        index = user.args[1]
        return index is not value and isinstance(index, Const) and type(index.value) is int
    return user.op.name in ("item_of", "unpack", "chain", "chain_lists")


def _joins(graph: Block) -> set[Node]:
    users: dict[Atom, list[Node | None]] = defaultdict(list)
    for region in (graph, *(x for node in walk(graph.nodes) for x in regions(node))):
        for user, atoms in [(None, region.results), *((x, operands(x)) for x in region.nodes)]:
            for atom in atoms:
                users[atom].append(user)
    found: set[Node] = set()
    for node in reversed(list(applications(graph))):
        if isinstance(node.op, External) and node.op.on_lists:
            result = node.results[0]
            found.update([node] * all(_only_opens(x, result, found) for x in users[result]))
    return found


def settle_joins(graph: Block) -> Block:
    """A sum that is only looped over or unpacked may well join lists, so it tests for that."""
    joins = _joins(graph)

    def settled(region: Block) -> Iterator[Node]:
        for node in region.nodes:
            if node in joins and isinstance(node, Apply) and isinstance(node.op, External):
                yield replace(node, op=node.op.on_lists or node.op)
            else:
                yield with_regions(node, rebuilt)

    def rebuilt(region: Block) -> Block:
        return replace(region, nodes=tuple(settled(region)))

    return rebuilt(graph) if joins else graph
