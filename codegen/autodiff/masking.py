"""Makes what a function discards contribute exactly 0, whatever its slope."""

import enum
from collections.abc import Sequence

from ..ir.builder import Builder, keep
from ..ir.flows import descendants
from ..ir.graph import Apply, Atom, Block, Const, Var, applications
from ..ir.liveness import prune
from .activity import data_of
from .inline import inline

# Their gradients are zero wherever they ignored an input.
SELECTING = ("where", "times", "nan_to_num", "fmax", "fmin")
EXTREMES = ("maximum", "minimum", "max", "min", "clip", "relu")

_WITH_POLES = frozenset(
    {"divide", "reciprocal", "power", "sqrt", "log", "log1p", "log2", "log10"}
    | {"arcsin", "arccos", "arccosh", "arctanh", "exp", "expm1", "sinh", "cosh"}
    | {"gamma", "gammaln", "digamma", "polygamma", "beta", "betaln", "logit", "xlogy", "xlog1py"}
    | {"gammainc", "gammaincc", "betainc", "erfcx", "erfinv", "erfcinv"}
    | {"i0", "i1", "iv", "ive", "jv", "k0", "k1", "kv", "y0", "y1", "yn"}
)


class Mask(enum.IntEnum):
    """Why a cotangent may hold zeros that must stay zeros."""

    NONE = 0
    # By indexing, a branch or a maximum. This guards against poles and overflow, but against NaN
    # in the data only in a function that tests for it: it would slow down nearly every product.
    SKIPPED = 1
    REJECTED = 2  # by `where`


def has_pole(graph: Block) -> bool:
    """Whether finite arguments can give an infinite slope, at a pole or by overflow, or NaN."""
    nodes = list(applications(inline(graph)))
    counts = {node.results[0] for node in nodes if node.op.name == "size"}
    for node in (node for node in nodes if node.op.name in _WITH_POLES):
        last = node.args[-1]
        if node.op.name == "divide" and (isinstance(last, Const) or last in counts):
            continue
        exponent = last.value if node.op.name == "power" and isinstance(last, Const) else -1
        if not (isinstance(exponent, int | float) and exponent >= 0 and exponent % 1 == 0):
            return True
    return False


def absorbing_zeros(backward: Block, cotangent_index: int, matrices: bool = False) -> Block:
    """A backward in which a zero of the cotangent stays zero through products and quotients."""
    block = inline(backward)
    linear = descendants(block, [block.params[cotangent_index]], data_of)
    producers: dict[Atom, Apply] = {node.results[0]: node for node in applications(block)}

    def rewrite(builder: Builder, node: Apply, args: tuple[Atom, ...]) -> Sequence[Atom]:
        name, carries = node.op.name, [arg in linear for arg in node.args]
        if name in ("multiply", "times") and sum(carries) == 1:
            cotangent, slope = args if carries[0] else args[::-1]
            if not isinstance(slope, Const):
                return [builder.primitive("times", cotangent, slope)]
        if name == "divide" and carries == [True, False] and isinstance(args[1], Var):
            inverse = builder.primitive("divide", Const(1), args[1])
            return [builder.primitive("times", args[0], inverse)]
        if name == "matmul" and matrices and sum(carries) == 1:
            return [builder.primitive("masked_matmul", *args, Const(carries.index(True)))]
        if (
            name == "einsum_onto"
            and matrices
            and isinstance(pack := producers.get(node.args[2]), Apply)
        ):
            slots = [i for i, operand in enumerate(pack.args) if operand in linear]
            if pack.op.name == "pack" and len(slots) == 1 < len(pack.args):
                return [builder.primitive("masked_einsum", *args[:2], Const(slots[0]), args[2])]
        return keep(builder, node, args)

    builder, params = Builder(), [param.twin() for param in block.params]
    return prune(builder.block(params, builder.copy(block, params, rewrite)))
