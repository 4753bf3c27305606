"""Gives each gradient the form and the dtype of its input, and memory of its own."""

from collections.abc import Sequence

from ..ir.builder import Builder
from ..ir.external import External
from ..ir.flows import ancestors
from ..ir.graph import Atom, Block, Node, Operation, applications, walk
from ..ir.inference import Types
from ..ir.primitives import Kind, Primitive
from ..ir.types import DOUBLE, Is, Type
from ..passes.memory import shared_arguments


def _template(found: Type, like: Type, is_own: bool) -> str:
    """Where _0 is the gradient, and _1 its input or that one's dtype. Empty if it is ready."""
    if not like.is_(Is.NUMERIC):
        return "as_gradient(_0, _1)"
    # Beside a narrower float, a NumPy scalar that the types take for a number may have widened it.
    is_fit = found.is_(Is.ARRAY) and found.has_dtype_of(like) and like.dtype.precision == DOUBLE
    if is_own and is_fit:
        return ""
    dtype = "float" if like.is_python and like.is_real else "np.result_type(_1, 0.0)"
    return f"np.{'asarray' if is_own else 'array'}(_0, {'_1' if like.is_floating else dtype})"


def _may_be_view(op: Operation) -> bool:
    """NumPy's own functions give arrays that own their data. Others may reshape theirs."""
    assert isinstance(op, Primitive)
    if op.name == "unbroadcast":  # which gives its argument or a new array
        return False
    return not (op.is_new and (op.home.startswith("numpy") or op.kind is Kind.CONTAINER))


def delivered(block: Block, types: Types, outputs: int, lasting: Sequence[Node]) -> Block:
    """The block gives its outputs, then gradients, and then the values that those belong to.

    What the `lasting` nodes compute is needed again.
    """
    count = (len(block.results) - outputs) // 2
    gradients, models = block.results[outputs : outputs + count], block.results[outputs + count :]

    def sources(values: Sequence[Atom]) -> set[Atom]:
        found = ancestors(block, values, lambda node: shared_arguments(node, types))
        return {x for x in found if not types[x].is_fixed}

    taken = {
        *block.params,
        *sources(block.results[:outputs]),
        *(x for y in walk(lasting) for x in y.results),
    }
    taken.update(x.results[0] for x in applications(block) if _may_be_view(x.op))
    builder, results = Builder(observer=lambda node: types.infer([node])), list[Atom]()
    for gradient, model in zip(gradients, models, strict=True):
        own = sources([gradient])
        template = _template(types[gradient], types[model], own.isdisjoint(taken))
        taken |= own
        if template:
            like = builder.primitive("dtype", model) if types[model].is_floating else model
            args = [gradient, like] if "_1" in template else [gradient]
            op = External(
                template=template, noun="gradient", discrete=True, model_places=range(1, 2)
            )
            (gradient,) = builder.emit(op, args)
        results.append(gradient)
    return Block(block.params, (*block.nodes, *builder.nodes), (*block.results[:outputs], *results))
