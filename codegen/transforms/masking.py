"""Makes what a function discards contribute exactly 0, whatever its slope."""

from collections.abc import Sequence

from ..ir.builder import Builder, keep, rewritten
from ..ir.flows import descendants
from ..ir.graph import Apply, Atom, Block, Const, Var, applications
from ..ir.liveness import prune
from ..ir.primitives import Discard, Kind, Primitive, primitive_of
from .activity import data_of
from .inline import inline


def _reads_a_diagonal(equation: Atom) -> bool:
    if not isinstance(equation, Const):
        return True
    operands = equation.value.partition("->")[0].replace(".", "").replace(" ", "").split(",")
    return any(len(set(labels)) < len(labels) for labels in operands)


def discards(definition: Block, inputs: Sequence[Atom]) -> Discard:
    """How a graph of primitives leaves out entries of these inputs."""
    moving, found = descendants(definition, inputs, data_of), Discard.NONE
    for node in applications(definition):
        if isinstance(node.op, Primitive) and not moving.isdisjoint(data_of(node)):
            is_einsum = "subscripts" in node.op.places and _reads_a_diagonal(node.args[0])
            found = max(found, node.op.discards, Discard(is_einsum))
    return found


def absorbing_zeros(graph: Block, count: int, matrices: bool = False) -> Block:
    """A graph that is linear in its last params, with their zeros staying zeros in products."""
    block = inline(graph, whole_function=True)
    linear = descendants(block, block.params[-count:], data_of)
    producers: dict[Atom, Apply] = {node.results[0]: node for node in applications(block)}

    def is_mask(value: Atom) -> bool:
        return getattr(getattr(producers.get(value), "op", None), "kind", None) is Kind.PREDICATE

    def rewrite(builder: Builder, node: Apply, args: tuple[Atom, ...]) -> Sequence[Atom]:
        name, carries = node.op.name, [arg in linear for arg in node.args]
        if primitive_of(node).multiplies and sum(carries) == 1:
            moved, slope = args if carries[0] else args[::-1]
            if is_mask(node.args[carries[0]]):  # its zeros stand for entries that are left out
                return [builder.primitive("times", slope, moved)]
            if not isinstance(slope, Const):
                return [builder.primitive("times", moved, slope)]
        if name == "divide" and carries == [True, False] and isinstance(args[1], Var):
            counts = getattr(getattr(producers.get(node.args[1]), "op", None), "kind", None)
            if counts is not Kind.STATIC:
                inverse = builder.primitive("divide", Const(1), args[1])
                return [builder.primitive("times", args[0], inverse)]
        if name == "matmul" and matrices and sum(carries) == 1:
            return [builder.primitive("masked_matmul", *args, Const(carries.index(True)))]
        pack = producers.get(node.args[2]) if name == "einsum_onto" and matrices else None
        if pack and pack.op.name == "pack":
            slots = [i for i, operand in enumerate(pack.args) if operand in linear]
            if len(slots) == 1 < len(pack.args):
                return [builder.primitive("masked_einsum", *args[:2], Const(slots[0]), args[2])]
        return keep(builder, node, args)

    return prune(rewritten(block, rewrite))
