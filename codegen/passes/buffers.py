"""Finds the operations that can write into a temporary that is no longer needed."""

from collections.abc import Collection, Sequence

from ..ir.graph import Apply, Block, If, Node, Var, applications, reads, variables, walk
from ..ir.inference import Types
from ..ir.primitives import Kind, Primitive
from ..ir.shapes import NO_AXES, Reduced, covers
from .memory import Memory


def reusable_buffers(block: Block, types: Types, pullback_start: int) -> dict[Apply, Var]:
    """For each such node, the argument to overwrite; by choice one of its name, or a nameless one.

    From `pullback_start` on, the nodes are a pullback's. It may run again, so it leaves alone
    what was computed before it.
    """
    memory = Memory(block, types)
    chosen: dict[Apply, Var] = {}
    reducing = (x for x in applications(block) if getattr(x.op, "kind", None) is Kind.REDUCTION)
    reductions = {part for x in reducing for part in (types[x.results[0]].shape or NO_AXES).parts}

    def made_in(nodes: Sequence[Node]) -> set[Var]:
        return {result for node in walk(nodes) for result in node.results} - memory.foreign

    def visit(nodes: Sequence[Node], live: set[Var], ours: set[Var]) -> set[Var]:
        """From the values that are read after these nodes to those read from their start."""
        for node in reversed(nodes):
            live = live.difference(node.results)
            if isinstance(node, Apply):
                candidates = _writable_arguments(node, types, reductions)
                free = ours - memory.of(live) if candidates else ours
                if dead := [x for x in candidates if memory[x] <= free]:
                    own = node.results[0].name
                    chosen[node] = min(dead, key=lambda x: (not own or x.name != own, bool(x.name)))
                if not getattr(node.op, "measures", False):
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


def _writable_arguments(node: Apply, types: Types, reductions: Collection[object]) -> list[Var]:
    """The arguments that have the result's shape and dtype, unless they are small."""
    assert isinstance(node.op, Primitive)
    if node.op.out != "out":
        return list(variables(node.args[:1])) if node.op.out else []
    result = types[node.results[0]]
    sizes, parts = result.shape or NO_AXES
    if all(isinstance(x, Reduced) or x in reductions for x in parts) and (parts or not sizes):
        return []
    return [
        arg
        for arg in variables(node.args)
        if types[arg].has_dtype_of(result) and covers(types[arg].shape, result.shape)
    ]
