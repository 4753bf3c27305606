"""Finds the operations that can write into a temporary that is no longer needed."""

from collections.abc import Iterator, Sequence

from ..ir.graph import Apply, Atom, Block, Loop, Node, Var, operands, reads, regions, variables
from ..ir.primitives import Kind, Primitive
from .facts import Facts, Reduced
from .memory import Buffers, Memory

METADATA = ("shape", "ndim", "dtype", "iscomplexobj", "is_none")

_NO_OUT_ARGUMENT = ("where", "times", "zeros_like", "ones_like")


def reusable_buffers(block: Block, facts: Facts, protected_from: Node | None) -> dict[Apply, Var]:
    """For each such node, the argument to overwrite.

    From `protected_from` on, the nodes are a pullback's. It may run again, so it leaves alone
    what was computed before it.
    """
    memory = Memory(block)
    last_use: dict[Var, int] = {}
    steps = list(_steps(block.nodes, None))
    for time, (_, _, used) in enumerate([*steps, (None, None, block.results)]):
        last_use.update(dict.fromkeys(memory.of(used), time))

    untouchable = set(memory.foreign)
    loop_of: dict[Var, Loop | None] = {}
    chosen = {}
    for time, (node, loop, _) in enumerate(steps):
        if node is None:
            continue
        if node is protected_from:
            untouchable.update(loop_of)

        def dead(buffers: Buffers, time: int = time, loop: Loop | None = loop) -> bool:
            # The next trip of a loop reads again whatever was made outside it.
            return all(
                x not in untouchable and last_use[x] == time and loop_of[x] is loop for x in buffers
            )

        if isinstance(node, Apply):
            candidates = [x for x in _writable_arguments(node, facts) if dead(memory[x])]
            if candidates:  # overwriting a nameless temporary reads best
                chosen[node] = min(candidates, key=lambda var: bool(var.name))
        loop_of.update(dict.fromkeys(node.results, loop))
    return chosen


def _steps(
    nodes: Sequence[Node], loop: Loop | None
) -> Iterator[tuple[Node | None, Loop | None, Sequence[Atom]]]:
    """In the order of the source: a node, the loop around it, and the arrays read there."""
    for node in nodes:
        reads_values = not (isinstance(node, Apply) and node.op.name in METADATA)
        yield node, loop, operands(node) if reads_values else ()
        for region in regions(node):
            yield from _steps(region.nodes, node if isinstance(node, Loop) else loop)
            yield None, loop, region.results
        if isinstance(node, Loop):
            yield None, loop, list(reads([node]))


def _writable_arguments(node: Apply, facts: Facts) -> list[Var]:
    """The arguments that have the result's shape and dtype, unless they are small."""
    assert isinstance(node.op, Primitive)
    if node.op.name in ("tril", "triu"):
        return list(variables(node.args[:1]))
    result = facts[node.results[0]]
    if node.op.kind is not Kind.ELEMENTWISE or node.op.name in _NO_OUT_ARGUMENT:
        return []
    if all(isinstance(part, Reduced) for part in result.shape):
        return []
    return [
        arg
        for arg in variables(node.args)
        if facts[arg].is_array
        and facts[arg].same_dtype(result)
        and facts.covers(facts[arg].shape, result.shape)
    ]
