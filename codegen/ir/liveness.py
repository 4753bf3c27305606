"""Which values a graph's results depend on, and the graph without the rest.

A backward may read a value of a forward region that has ended, which keeps that region alive.
"""

from collections.abc import Callable, Iterable, Sequence, Set
from dataclasses import replace

from .graph import Apply, Atom, Block, If, Loop, Node, Var, spliced, variables


class _Marks:
    def __init__(self, nodes: Sequence[Node], roots: Iterable[Atom]) -> None:
        self.values = set(variables(roots))
        self.nodes: set[Node] = set()
        self._mark(nodes)

    def _mark(self, nodes: Sequence[Node]) -> bool:
        """Whether any of the nodes is needed."""
        found = False
        for node in reversed(nodes):
            if isinstance(node, Apply):
                needed = node.op.has_effect or not self.values.isdisjoint(node.results)
                self.values.update(variables(node.args) if needed else ())
            else:
                needed = self._branch(node) if isinstance(node, If) else self._loop(node)
            if needed:
                self.nodes.add(node)
                found = True
        return found

    def places(self, values: Sequence[Var]) -> list[int]:
        return [i for i, var in enumerate(values) if var in self.values]

    def _branch(self, node: If) -> bool:
        wanted = self.places(node.results)
        needed = bool(wanted)
        for arm in (node.then, node.orelse):
            self.values.update(variables(arm.results[i] for i in wanted))
            needed |= self._mark(arm.nodes)
        self.values.update(variables([node.condition] * needed))
        return needed

    def _loop(self, node: Loop) -> bool:
        carried = node.body.params[1:]
        self.values.update(carried[i] for i in self.places(node.results))
        marked = None
        while marked != (wanted := self.places(carried)):
            marked = wanted
            self.values.update(variables(node.body.results[i] for i in marked))
            if not (self._mark(node.body.nodes) or marked):
                return False
            self.values.update(carried[: node.conditional])
        self.values.update(variables([node.items, *(node.initial[i] for i in wanted)]))
        return True


def live_values(nodes: Sequence[Node], roots: Iterable[Atom]) -> set[Var]:
    """Every variable that the roots or an effect depend on, inside regions too."""
    return _Marks(nodes, roots).values


def prune(block: Block, results: Sequence[Atom] | None = None) -> Block:
    """The block without dead code, for its own results or for others."""
    results = block.results if results is None else results
    return Block(block.params, _sweep(block.nodes, _Marks(block.nodes, results)), tuple(results))


def _sweep(nodes: Sequence[Node], marks: _Marks) -> tuple[Node, ...]:
    def region(block: Block, params: Sequence[Var], kept: list[int]) -> Block:
        results = tuple(block.results[i] for i in kept)
        return Block(tuple(params), _sweep(block.nodes, marks), results)

    swept: list[Node] = []
    for node in (node for node in nodes if node in marks.nodes):
        if isinstance(node, If):
            kept = marks.places(node.results)
            then, orelse = region(node.then, (), kept), region(node.orelse, (), kept)
            node = If(node.condition, then, orelse, tuple(node.results[i] for i in kept))
        elif isinstance(node, Loop):
            item, *carried = node.body.params
            kept = marks.places(carried)
            node = replace(
                node,
                initial=tuple(node.initial[i] for i in kept),
                body=region(node.body, (item, *(carried[i] for i in kept)), kept),
                results=tuple(node.results[i] for i in kept),
            )
        swept.append(node)
    return tuple(swept)


def without_unread(block: Block, is_check: Callable[[Apply], bool], read: Set[Var]) -> Block:
    """Without the checks, at any depth, whose results are not among those that are `read`."""

    def may_go(node: Node) -> bool:
        return isinstance(node, Apply) and is_check(node) and read.isdisjoint(node.results)

    return spliced(block, lambda node: [] if may_go(node) else [node])
