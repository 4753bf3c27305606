"""Gives each gradient the form and the dtype of its input, and memory of its own."""

from collections.abc import Sequence
from dataclasses import replace

from ..ir.builder import Builder
from ..ir.external import External
from ..ir.flows import ancestors
from ..ir.graph import Apply, Atom, Block, Node, applications, walk
from ..ir.inference import Types
from ..ir.primitives import Kind, Primitive
from ..ir.types import DOUBLE, Is, Type
from ..passes.memory import shared_arguments


def _template(found: Type, like: Type, is_own: bool) -> str:
    if not like.is_(Is.NUMERIC):
        return f"as_gradient({'_0' if is_own else 'deep_copy(_0)'}, _1, set())"
    if (
        is_own
        and found.is_(Is.ARRAY)
        and found.has_dtype_of(like)
        and found.dtype.precision == DOUBLE
    ):
        return ""
    dtype = (
        "_1"
        if like.is_floating
        else "float"
        if like.is_python and like.is_real
        else "np.result_type(_1, 0.0)"
    )
    return f"np.{'asarray' if is_own else 'array'}(_0, {dtype})"


def _may_be_view(node: Apply, types: Types) -> bool:
    """NumPy's own ufuncs give arrays that own their data. Other functions may reshape theirs."""
    op = node.op
    assert isinstance(op, Primitive)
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
    taken.update(x.results[0] for x in applications(block) if _may_be_view(x, types))
    builder, results = Builder(observer=lambda node: types.infer([node])), list[Atom]()
    for gradient, model in zip(gradients, models, strict=True):
        own = sources([gradient])
        template = _template(types[gradient], types[model], own.isdisjoint(taken))
        taken |= own
        like = builder.primitive("dtype", model) if template and types[model].is_floating else model
        op = External(
            template=template,
            noun="gradient",
            discrete=True,
            model_places=(1,) * ("_1" in template),
        )
        results.append(
            builder.emit(op, [gradient, like] if "_1" in template else [gradient])[0]
            if template
            else gradient
        )
    return replace(
        block, nodes=(*block.nodes, *builder.nodes), results=(*block.results[:outputs], *results)
    )
