"""Replaces each use of a rule by one of its formulas, until only primitives are left."""

from collections.abc import Sequence

from ..ir.builder import Builder, keep
from ..ir.graph import Apply, Atom, Block
from ..ir.liveness import prune
from ..registry.rule import Rule

# What the passes write, for values that may be containers; a rule has only arrays.
_ON_ARRAYS = {"accumulate": "add", "zero_gradient": "zeros_like"}


def inline(block: Block, definitions: bool = False, whole_function: bool = False) -> Block:
    """Expand rules into their forwards, which is what runs, or into their definitions."""

    def expand(builder: Builder, node: Apply, args: tuple[Atom, ...]) -> Sequence[Atom]:
        op = node.op
        if isinstance(op, Rule):
            formula = op.formulas.definition if definitions else op.formulas.forward
            return builder.copy(formula, args, expand)[:1]
        if op.name == "alias" or (op.name == "like" and not whole_function):
            return args[:1]
        if op.name in _ON_ARRAYS and not whole_function:
            return [builder.primitive(_ON_ARRAYS[op.name], *args, position=node.position)]
        return keep(builder, node, args)

    builder, params = Builder(), [param.twin() for param in block.params]
    return prune(builder.block(params, builder.copy(block, params, expand)))
