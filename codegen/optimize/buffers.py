"""Finds the operations that can write into a temporary that is no longer needed."""

from collections.abc import Collection, Sequence

from ..ir.graph import Apply, Block, If, Node, Var, reads, variables, walk
from ..ir.primitives import OVERWRITING, Kind, Primitive
from .facts import Facts, Reduced
from .memory import Memory

METADATA = ("shape", "ndim", "dtype", "iscomplexobj", "is_none")

_NO_OUT_ARGUMENT = ("where", "times", "zeros_like", "ones_like", "round", "sinc")


def reusable_buffers(
    block: Block, facts: Facts, pullback_start: int, named: Collection[Var]
) -> dict[Apply, Var]:
    """For each such node, the argument to overwrite; a nameless one if there is a choice.

    From `pullback_start` on, the nodes are a pullback's. It may run again, so it leaves alone
    what was computed before it.
    """
    memory = Memory(block)
    chosen: dict[Apply, Var] = {}

    def made_in(nodes: Sequence[Node]) -> set[Var]:
        return {result for node in walk(nodes) for result in node.results} - memory.foreign

    def visit(nodes: Sequence[Node], live: set[Var], ours: set[Var]) -> set[Var]:
        """From the values that are read after these nodes to those read from their start."""
        for node in reversed(nodes):
            live = live.difference(node.results)
            if isinstance(node, Apply):
                candidates = _writable_arguments(node, facts)
                free = ours - memory.of(live) if candidates else ours
                if dead := [x for x in candidates if memory[x] <= free]:
                    chosen[node] = min(dead, key=lambda x: bool(x.name) or x in named)
                if node.op.name not in METADATA:
                    live.update(variables(node.args))
            elif isinstance(node, If):
                then, orelse = (
                    visit(arm.nodes, live.union(variables(arm.results)), ours)
                    for arm in (node.then, node.orelse)
                )
                live = then.union(orelse, variables([node.condition]))
            else:  # the next trip reads again whatever was made outside the loop
                visit(node.body.nodes, set(variables(node.body.results)), made_in(node.body.nodes))
                live.update(reads([node]))
        return live

    forward, pullback = block.nodes[:pullback_start], block.nodes[pullback_start:]
    kept = visit(pullback, set(variables(block.results)), made_in(pullback))
    visit(forward, kept, made_in(forward))
    return dict(reversed(chosen.items()))  # each node after those that it reads


def _writable_arguments(node: Apply, facts: Facts) -> list[Var]:
    """The arguments that have the result's shape and dtype, unless they are small."""
    assert isinstance(node.op, Primitive)
    if node.op.name in OVERWRITING:
        return list(variables(node.args[:1]))
    result = facts[node.results[0]]
    if node.op.kind is not Kind.ELEMENTWISE or node.op.name in _NO_OUT_ARGUMENT:
        return []
    if node.op.home.startswith("..support"):  # these are no ufuncs
        return []
    if all(isinstance(part, Reduced) or facts.is_reduction(part) for part in result.shape):
        return []
    return [
        arg
        for arg in variables(node.args)
        if facts[arg].is_array
        and facts[arg].same_dtype(result)
        and facts.covers(facts[arg].shape, result.shape)
    ]
