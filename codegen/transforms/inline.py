"""Replaces each use of a rule by one of its formulas, until only primitives are left."""

from collections.abc import Sequence

from ..ir.builder import Builder, keep, rewritten
from ..ir.graph import Apply, Atom, Block, Const, applications
from ..ir.liveness import prune
from ..registry.rule import Rule

# What the passes write, for values that may be containers; most rules have only arrays.
_ON_ARRAYS = {"accumulate": "add", "zero_gradient": "zeros_like"}


def _on_items(builder: Builder, name: str, args: tuple[Atom, ...]) -> Atom | None:
    """The same item by item, if the tuples are written out."""
    if name not in ("zero_gradient", "accumulate", "add_at"):
        return None
    items = builder.items(args[0])
    if items is None:
        return None

    def total(first: Atom, second: Atom) -> Atom:
        if builder.made_by(first, "zeros_like") or builder.made_by(second, "zeros_like"):
            return second if builder.made_by(first, "zeros_like") else first
        return builder.primitive("add", first, second)

    match name, args[1:]:
        case "zero_gradient", _:
            return builder.primitive("pack", *(builder.primitive("zeros_like", x) for x in items))
        case "add_at", [Const(int(place)), more]:
            changed = list(items)
            changed[place] = total(items[place], more)
            return builder.primitive("pack", *changed)
        case "accumulate", [more] if others := builder.items(more):
            return builder.primitive("pack", *map(total, items, others))
    return None


def inline(
    block: Block, definitions: bool = False, whole_function: bool = False, marked: bool = False
) -> Block:
    """Expand rules into their forwards, which is what runs, or into their definitions.

    A `marked` graph keeps each `like` for the simplifier, as a whole function does.
    """
    has_tuples = any(node.op.known_as == "named_outputs" for node in applications(block))

    def expand(builder: Builder, node: Apply, args: tuple[Atom, ...]) -> Sequence[Atom]:
        op = node.op
        if isinstance(op, Rule):
            formula = op.formulas.definition if definitions else op.formulas.forward
            return builder.copy(formula, args, expand)[:1]
        if op.name == "alias" or (op.name == "like" and not (whole_function or marked)):
            return args[:1]
        if whole_function:
            return keep(builder, node, args)
        if op.name == "unpack":  # the machines know one way to open a tuple
            places = map(Const, range(len(node.results)))
            return [builder.primitive("getitem", args[0], place) for place in places]
        if found := _on_items(builder, op.name, args):
            return [found]
        if op.name in _ON_ARRAYS and not has_tuples:
            return [builder.primitive(_ON_ARRAYS[op.name], *args, position=node.position)]
        return keep(builder, node, args)

    return prune(rewritten(block, expand))
