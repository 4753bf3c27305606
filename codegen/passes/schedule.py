"""Orders the backward's nodes so that each gradient's own work can be skipped as one."""

from collections import defaultdict, deque
from collections.abc import Mapping, Sequence
from dataclasses import replace

from ..ir.graph import Atom, If, Loop, Node, Var, reads, walk
from ..ir.liveness import live_values

# The inputs whose gradients need a value. An empty set stands for "always computed".
Need = tuple[str, ...]


def _computed_for(nodes: Sequence[Node], roots: Sequence[Atom]) -> set[Var]:
    """The values that these need, given that a loop runs whole or not at all."""
    loops = [node for node in walk(nodes) if isinstance(node, Loop)]
    live = live_values(nodes, roots)
    while True:
        more = [x for loop in loops if not live.isdisjoint(loop.results) for x in loop.results]
        if live.issuperset(more):
            return live
        live = live_values(nodes, [*roots, *more])


class Guards:
    """For each value, the gradients that need it."""

    def __init__(
        self, nodes: Sequence[Node], always: Sequence[Atom], gradients: Mapping[str, Atom]
    ) -> None:
        self._names = tuple(gradients)
        self._always = _computed_for(nodes, always)
        self._live = {name: _computed_for(nodes, [atom]) for name, atom in gradients.items()}

    def of(self, values: Sequence[Var]) -> Need:
        if not self._always.isdisjoint(values):
            return ()
        need = tuple(name for name in self._names if not self._live[name].isdisjoint(values))
        return () if need == self._names else need

    def order(self, nodes: Sequence[Node]) -> tuple[Node, ...]:
        """The nodes in runs of equal need, shared work first, inside branches too."""
        queues: dict[Need, deque[Node]] = defaultdict(deque)
        for node in nodes:
            if isinstance(node, If):
                then, orelse = (
                    replace(x, nodes=self.order(x.nodes)) for x in (node.then, node.orelse)
                )
                node = replace(node, then=then, orelse=orelse)
            queues[self.of(node.results)].append(node)
        waiting = {result for node in nodes for result in node.results}
        needs = sorted(queues, key=lambda x: (x != (), -len(x), list(map(self._names.index, x))))

        def ready(need: Need) -> bool:
            return bool(queues[need]) and waiting.isdisjoint(reads([queues[need][0]]))

        ordered: list[Node] = []
        while waiting:
            need = next(filter(ready, needs))
            while ready(need):
                ordered.append(queues[need].popleft())
                waiting.difference_update(ordered[-1].results)
        return tuple(ordered)
