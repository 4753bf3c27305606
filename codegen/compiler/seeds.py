"""Takes in the cotangents and tangents that a caller gives, and starts a backward from them."""

from collections import defaultdict
from collections.abc import Sequence
from functools import partial

from ..ir import types
from ..ir.builder import Builder, name_after
from ..ir.container_types import gradient_of
from ..ir.external import External
from ..ir.graph import Atom, Const, Var
from ..ir.shapes import NO_AXES
from ..ir.types import DType, Holds, Is, Type
from ..targets.request import Request
from ..transforms.reverse import Cotangents, Pullback, Seeds
from ..transforms.trace import Step, Trace
from .tracing import Traced

_checking = partial(External, effect=True, discrete=True)


def direction_type(like: Type) -> Type:
    if like.is_(Is.NUMERIC):
        return types.numeric(gradient_of(like).dtype, like.shape)
    return Type(like.kind & Is.PLAIN | Is.NUMPY, DType(Holds.FLOAT), like.shape)


def direction(label: str) -> External:
    """Takes a tangent or a cotangent, and the value whose form it must have."""

    def spelt(given: Sequence[Type]) -> str:
        return f"{'as_like' if given[1].is_(Is.NUMERIC) else 'as_direction'}({label!r}, _0, _1)"

    def gives(given: Sequence[Type]) -> Type:
        return direction_type(given[1])

    return _checking(template=spelt([Type()] * 2), respelt=spelt, model_places=(1,), gives=gives)


def unit(name: str) -> External:
    """Takes an output, which must be one real number, and gives 1 in its precision."""

    def gives(given: Sequence[Type]) -> Type:
        (out,) = given
        is_narrow = any(isinstance(x, int) and x < 64 for x in out.dtype.precision or ())
        if out.rank == 0 and out.is_real and not is_narrow:
            return types.of_constant(Const(1.0))
        return Type(Is.SCALAR, gradient_of(out).dtype._replace(field=frozenset()), NO_AXES)

    def spelt(given: Sequence[Type]) -> str:
        is_sure = given[0].rank == 0 and given[0].is_floating and given[0].is_real
        return "_0.dtype.type(1)" if is_sure else f"unit_cotangent({name!r}, _0)"

    return _checking(
        template=spelt([Type()]), respelt=spelt, noun="g", model_places=(0,), gives=gives
    )


def one_each(label: str, names: Sequence[object], *more: object) -> External:
    """Takes a tuple or a dict, and gives an item or None for each name."""
    words = ", ".join([repr(label), "_0", *map(repr, (tuple(names), *more))])
    return _checking(template=f"one_each({words})", noun="given", results=len(names), unpacks=True)


def _by_outputs(trace: Trace, roots: Sequence[int]) -> dict[frozenset[int], list[Step]]:
    """The steps, by the outputs that they lead to. A group comes before those that it reads."""
    leads: dict[Atom, frozenset[int]] = defaultdict(frozenset)
    groups: dict[frozenset[int], list[Step]] = {frozenset([index]): [] for index in roots}
    for index in roots:
        leads[trace.results[index]] |= {index}
    for step in reversed(trace.steps):
        if outputs := frozenset[int]().union(*(leads[result] for result in step.results)):
            groups.setdefault(outputs, []).append(step)
            for value in step.inputs:
                leads[value] |= outputs
    return {outputs: groups[outputs][::-1] for outputs in sorted(groups, key=len)}


def pull_several(
    request: Request, traced: Traced, pullback: Pullback, g: Var, fixed: Sequence[object]
) -> Cotangents:
    """Work that serves only outputs without a cotangent is skipped, so it adds no NaN either.

    The `fixed` outputs depend on no input, and must have none.
    """
    builder, outputs, reading = traced.builder, traced.trace.results, request.reading
    refused = [(", ".join(request.wrt), *fixed)] if fixed else []
    given = builder.emit(one_each(f"{reading.name}: the cotangents", reading.labels, *refused), [g])
    asked = range(len(outputs)) if request.roots is None else request.roots
    roots, found = [i for i in asked if outputs[i] in traced.active], Cotangents()

    def seeds(served: Sequence[int], arm: Builder) -> Seeds:
        for i in served if len(served) == 1 else ():
            op = direction(f"{reading.name}: the cotangent of output {reading.labels[i]!r}")
            (seed,) = arm.emit(op, [given[i], outputs[i]])
            name_after(seed, outputs[i], "d")
            yield outputs[i], seed

    for served, steps in _by_outputs(traced.trace, roots).items():
        if 1 < len(served) == len(roots):
            pullback.run(builder, steps, (), found)
            continue
        test = " or ".join(f"_{i} is not None" for i in range(len(served)))
        op = External(template=test, noun="is_wanted", discrete=True)
        (wanted,) = builder.emit(op, [given[i] for i in sorted(served)])
        arms = [(steps, partial(seeds, [*served])), ([], partial(seeds, []))]
        pullback.branch(builder, wanted, arms, found)
    return found
