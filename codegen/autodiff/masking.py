"""Makes the side that `where` did not select contribute exactly 0, whatever its slope."""

from collections.abc import Sequence
from functools import cache

from ..ir.builder import Builder, keep
from ..ir.graph import Apply, Atom, Block, Const, Var, reads, regions
from ..ir.liveness import prune
from ..ir.primitives import Kind, Primitive
from .inline import inline

# Their gradients are zero wherever they ignored an input.
SELECTING = ("where", "times")


@cache
def absorbing_zeros(backward: Block, cotangent_index: int) -> Block:
    """A backward in which a zero of the cotangent stays zero through products and quotients."""
    block = inline(backward)
    linear: set[Atom] = {block.params[cotangent_index]}
    _spread(block, linear)

    def rewrite(builder: Builder, node: Apply, args: tuple[Atom, ...]) -> Sequence[Atom]:
        carries = [arg in linear for arg in node.args]
        if node.op.name == "multiply" and sum(carries) == 1:
            cotangent, slope = args if carries[0] else args[::-1]
            if not isinstance(slope, Const):
                return [builder.primitive("times", cotangent, slope)]
        if node.op.name == "divide" and carries == [True, False] and isinstance(args[1], Var):
            return [
                builder.primitive("times", args[0], builder.primitive("divide", Const(1), args[1]))
            ]
        return keep(builder, node, args)

    builder, params = Builder(), [Var(param.name) for param in block.params]
    return prune(builder.block(params, builder.copy(block, params, rewrite)))


def _spread(block: Block, linear: set[Atom]) -> None:
    for node in block.nodes:
        if isinstance(node, Apply):
            if isinstance(node.op, Primitive) and node.op.kind in (Kind.STATIC, Kind.PREDICATE):
                continue
        else:
            for region in regions(node):
                _spread(region, linear)
        if not linear.isdisjoint(reads([node])):
            linear.update(node.results)
