"""Who makes and who reads each value of a graph, and how to cut a piece out of it."""

from collections.abc import Callable, Collection, Sequence
from dataclasses import replace

from ..ir.flows import users_of
from ..ir.graph import Atom, Block, Node, Var, free_values, walk


class Layout:
    def __init__(self, graph: Block) -> None:
        self.order = {node: i for i, node in enumerate(walk(graph.nodes))}
        self.producers: dict[Atom, Node] = {x: node for node in self.order for x in node.results}
        self.users = users_of(graph)

    def leading_to(self, value: Var, takes: Callable[[Var], bool], most: int) -> set[Node]:
        """The nodes that make a value and what it takes in turn: the nearest, up to a count."""
        found: set[Node] = set()
        waiting = [value]
        for var in waiting:
            node = self.producers.get(var)
            if node and node not in found and len(found) < most:
                found.add(node)
                waiting += filter(takes, free_values([node]))
        return found

    def cut(self, nodes: Collection[Node], value: Var) -> Block:
        """These nodes as a graph of their own, which shares its variables with the whole."""
        ordered = sorted(nodes, key=self.order.__getitem__)
        return Block(tuple(free_values(ordered)), tuple(ordered), (value,))


def piece(nodes: Sequence[Node], result: Atom, first: Sequence[Var] = ()) -> Block:
    """Those of these nodes that make a value, as a graph of `first` and all else that they read."""
    assert isinstance(result, Var)
    layout = Layout(Block((), tuple(nodes), ()))
    cut = layout.cut(layout.leading_to(result, lambda _: True, len(nodes)), result)
    params = (*first, *(cut.params if cut.nodes else [result]))
    return replace(cut, params=tuple(dict.fromkeys(params)))
