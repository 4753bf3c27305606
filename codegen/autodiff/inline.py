"""Replaces each use of a rule by one of its formulas, until only primitives are left."""

from collections.abc import Sequence

from ..ir.builder import Builder, keep
from ..ir.graph import Apply, Atom, Block, Var
from ..ir.liveness import prune
from ..registry.rule import Rule


def inline(block: Block, definitions: bool = False) -> Block:
    """Expand rules into their forwards, which is what runs, or into their definitions."""

    def expand(builder: Builder, node: Apply, args: tuple[Atom, ...]) -> Sequence[Atom]:
        if not isinstance(node.op, Rule):
            return args[:1] if node.op.name == "alias" else keep(builder, node, args)
        formulas = node.op.formulas
        return builder.copy(formulas.definition if definitions else formulas.forward, args, expand)[
            :1
        ]

    builder, params = Builder(), [Var(param.name) for param in block.params]
    return prune(builder.block(params, builder.copy(block, params, expand)))
