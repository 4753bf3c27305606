"""Which values a graph's results depend on, and the graph without the rest."""

from collections.abc import Iterable, Sequence

from .graph import Apply, Atom, Block, If, Loop, Node, Var, variables


def live_values(nodes: Sequence[Node], roots: Iterable[Atom]) -> set[Var]:
    """Every variable that the roots depend on, inside regions too."""
    live = set(variables(roots))
    _mark(nodes, live)
    return live


def _mark(nodes: Sequence[Node], live: set[Var]) -> None:
    for node in reversed(nodes):
        wanted = [i for i, result in enumerate(node.results) if result in live]
        if not wanted:
            continue
        if isinstance(node, Apply):
            live.update(variables(node.args))
        elif isinstance(node, If):
            live.update(variables([node.condition]))
            for arm in (node.then, node.orelse):
                live.update(variables(arm.results[i] for i in wanted))
                _mark(arm.nodes, live)
        else:
            carried = node.body.params[1:]
            live.update(carried[i] for i in wanted)
            marked: list[int] = []
            while marked != (wanted := [i for i, var in enumerate(carried) if var in live]):
                marked = wanted
                live.update(variables(node.body.results[i] for i in marked))
                _mark(node.body.nodes, live)
            live.update(variables([node.items, *(node.initial[i] for i in marked)]))


def prune(block: Block, results: Sequence[Atom] | None = None) -> Block:
    """The block without dead code, for its own results or for others."""
    results = block.results if results is None else results
    return Block(
        block.params, _sweep(block.nodes, live_values(block.nodes, results)), tuple(results)
    )


def _sweep(nodes: Sequence[Node], live: set[Var]) -> tuple[Node, ...]:
    def region(block: Block, params: Sequence[Var], kept: list[int]) -> Block:
        return Block(
            tuple(params), _sweep(block.nodes, live), tuple(block.results[i] for i in kept)
        )

    swept: list[Node] = []
    for node in nodes:
        kept = [i for i, result in enumerate(node.results) if result in live]
        if not kept:
            continue
        if isinstance(node, If):
            then, orelse = region(node.then, (), kept), region(node.orelse, (), kept)
            node = If(node.condition, then, orelse, tuple(node.results[i] for i in kept))
        elif isinstance(node, Loop):
            item, *carried = node.body.params
            kept = [i for i, var in enumerate(carried) if var in live]
            body = region(node.body, (item, *(carried[i] for i in kept)), kept)
            initial = tuple(node.initial[i] for i in kept)
            node = Loop(node.items, initial, body, tuple(node.results[i] for i in kept))
        swept.append(node)
    return tuple(swept)
