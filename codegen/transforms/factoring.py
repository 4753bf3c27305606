"""Keeps a batched value as a sum of factors times bases, for as long as that is less work.

Only the bases have directions. In `a * exp(-b * t)` they are the tangents of `a` and `b`, so each
step on the way costs what it costs in one direction, and the whole array is written once, by a
matrix product. Every value is also written out where it is defined; what nothing reads is pruned.
"""

from collections.abc import Collection, Sequence
from dataclasses import replace
from functools import reduce

import numpy as np

from ..ir import shapes
from ..ir.batch_rules import Step, longer_shape, with_new_axis
from ..ir.builder import Builder
from ..ir.external import External
from ..ir.graph import Apply, Atom, Const
from ..ir.shapes import NO_AXES
from ..ir.types import DOUBLE, DType, Holds, Is, Type
from .factored import UNIT, Factor, Sum, Term

_MOST_TERMS = 32


def _widened_type(given: Sequence[Type]) -> Type:
    return Type(Is.ARRAY, DType(Holds.FLOAT), given[0].shape)


_WIDENED = External(
    template="np.asarray(_0, np.result_type(_0, _1))",
    noun="factor",
    model_places=(1,),
    gives=_widened_type,
)


def _factor(step: Step, place: int, given: Sum) -> Factor:
    """Factors meet each other before they meet a base, so they need its precision first."""
    value, known = step.args[place], step.types[place]
    if isinstance(value, Const) and value.value and np.isfinite(value.value):
        return Factor(number=value.value)
    is_double = known.is_floating and known.dtype.precision == DOUBLE
    is_weak = known.is_python and known.dtype.holds == Holds.FLOAT
    if not (is_double or is_weak or known.has_dtype_of(step.result)):
        (value,) = step.builder.emit(_WIDENED, [value, given.terms[0].base])
    return Factor(value, known.shape)


def _packs(builder: Builder, terms: Sequence[Term]) -> tuple[Atom, Atom]:
    """The factors and the bases. The bases are the smaller, so they take the numbers."""
    emit = builder.primitive
    bases = (Factor(x.base, None, x.factor.number).written(builder) for x in terms)
    return emit("pack", *(x.factor.value for x in terms)), emit("pack", *bases)


class Factoring:
    def __init__(self, seeds: Collection[Atom], fuses: bool) -> None:
        self._seeds, self._fuses = seeds, fuses
        self._sums: dict[Atom, Sum] = {}

    def _plain(self, step: Step, node: Apply, place: int) -> Sum:
        is_seed = node.args[place] in self._seeds
        return Sum((Term(step.args[place], step.types[place].shape, is_seed),))

    def _sum_at(self, step: Step, node: Apply, place: int) -> Sum:
        found = self._sums.get(node.args[place])
        is_short = found and len(found.terms) <= _MOST_TERMS
        return found if found and is_short else self._plain(step, node, place)

    def _to_scale(self, step: Step, node: Apply, place: int) -> Sum:
        """A sum that holds a whole array is written out, to be the one base of what follows."""
        found, shape = self._sum_at(step, node, place), step.types[place].shape
        is_plain = len(found.terms) > 1 and not all(x.is_smaller_than(shape) for x in found.terms)
        return self._plain(step, node, place) if is_plain else found

    def stand_in(self, step: Step, node: Apply) -> Atom | None:
        """An array of the first argument's form, without computing its entries."""
        found, emit = self._sums.get(node.args[0]), step.builder.primitive
        if not found or not step.types[0].is_real:
            return None
        zero = emit("zeros", Const(()), emit("dtype", found.terms[0].base))
        return emit("broadcast_to", zero, found.shape_in(step.builder))

    def result(self, step: Step, node: Apply) -> Atom | None:
        """The step's result, unless its own rule is to give that."""
        if not all(x.is_(Is.NUMERIC) for x in step.op.entries(step.types)):
            return None
        if total := self._summed(step, node):
            return total
        if passed := self._passed_on(step, node):
            self._sums[node.results[0]] = passed
            return None
        is_numeric = all(x.is_(Is.NUMERIC) for x in step.types)
        if not (is_numeric and (found := self._combined(step, node))):
            return None
        if shapes.covers(found.shape, step.result.shape):
            found = replace(found, spreads=())
        self._sums[node.results[0]] = found
        return self._written(step, found)

    def _passed_on(self, step: Step, node: Apply) -> Sum | None:
        """Through a step that casts or repeats it."""
        op, given = step.op, step.types[0]
        if step.batched[0] != 0 or not given.is_(Is.NUMERIC):
            return None
        if op.keeps_entries and given.is_real and step.result.is_real:
            return self._sum_at(step, node, 0)
        repeats = op.name == "unbroadcast" and shapes.covers(step.result.shape, given.shape)
        if (repeats or op.name == "broadcast_to") and step.types[1].is_(Is.TUPLE):
            found = self._sum_at(step, node, 0)
            return replace(found, spreads=(*found.spreads, step.args[1]))
        return None

    def _combined(self, step: Step, node: Apply) -> Sum | None:
        builder, name, place = step.builder, step.op.name, step.batched[0]
        if name == "negative":
            return self._to_scale(step, node, 0).times(builder, Factor(number=-1))
        if name in ("add", "subtract", "accumulate") and len(step.batched) == 2:
            first, second = (self._sum_at(step, node, i) for i in step.batched)
            terms = (*first.terms, *second.terms)
            is_shared = len({x.base for x in terms}) < len(terms)
            if not (is_shared or any(x.is_smaller_than(step.result.shape) for x in terms)):
                first, second = (self._plain(step, node, i) for i in step.batched)
            sign = Factor(number=-1 if name == "subtract" else 1)
            return first.plus(builder, second.times(builder, sign))
        if name == "where" and place:
            return self._chosen(step, node)
        if len(step.batched) > 1 or name not in ("multiply", "times", "divide"):
            return None
        found = self._to_scale(step, node, place)
        other = _factor(step, 1 - place, found)
        if name == "multiply" or not place:
            return found.times(builder, other.inverse(builder) if name == "divide" else other)
        is_finite = all(x.is_seed for x in found.terms)
        if name == "divide" or (step.types[0].dtype.holds != Holds.FLOAT and not is_finite):
            return None
        # The first factor of `times` is a cotangent or a mask, whose zeros win too.
        other = replace(other, absorbs=not is_finite)
        return found.each(builder, lambda x: other.times(builder, x))

    def _chosen(self, step: Step, node: Apply) -> Sum | None:
        """`where` goes into the factors, if no base can hold a NaN that it is there to discard."""
        builder, sums = step.builder, list[Sum]()
        for place in (x for x in (1, 2) if step.args[x] not in (Const(0), Const(0.0))):
            found = self._sum_at(step, node, place)
            is_small = all(x.is_seed and x.is_smaller_than(step.result.shape) for x in found.terms)
            if place not in step.batched or not is_small:
                return None

            def chosen(factor: Factor, order: int = 3 - 2 * place) -> Factor:
                value = builder.primitive("where", step.args[0], *(factor.value, Const(0))[::order])
                return Factor(
                    value, shapes.broadcast([factor.shape, step.types[0].shape]), factor.number
                )

            sums.append(found.each(builder, chosen))
        return reduce(lambda first, second: first.plus(builder, second), sums)

    def _summed(self, step: Step, node: Apply) -> Atom | None:
        """A sum over axes, or a product with a vector, of what is not written out."""
        op, place, builder = step.op, step.batched[0], step.builder
        found, given = self._sums.get(node.args[place]), step.types[place]
        if len(step.batched) > 1 or not found or given.rank == 0:
            return None
        if found.absorbs or not any(x.is_smaller_than(given.shape) for x in found.terms):
            return None
        if op.name == "sum" and step.types[2].is_(Is.NONE):
            axis, keepdims = step.args[1], step.args[3]
        elif op.takes_sparse and step.types[1 - place].rank == 1 and given.rank:
            vector, axis, keepdims = _factor(step, 1 - place, found).value, Const(-1), Const(False)
            if place and given.rank > 1:
                vector, axis = builder.primitive("getitem", vector, Const((..., None))), Const(-2)
            found = found.times(builder, Factor(vector, None))
        else:
            return None
        packs = _packs(builder, found.expanded(builder))
        return step.call("summed_products", *packs, found.shape_in(builder), axis, keepdims)

    def _written(self, step: Step, found: Sum) -> Atom:
        builder, emit, terms = step.builder, step.builder.primitive, found.expanded(step.builder)

        def product(term: Term) -> Atom:
            factor = term.factor
            if factor.value == UNIT:
                return Factor(term.base, None, factor.number).written(builder)
            kind = Is.NUMPY if factor.shape and factor.shape.sizes else Is.NUMERIC
            value = with_new_axis(builder, factor.written(builder), Type(kind, shape=factor.shape))
            if not factor.absorbs:
                return emit("times", term.base, value)
            if self._fuses:
                return emit(
                    "times", emit("not_equal", value, Const(0)), emit("times", term.base, value)
                )
            like = step.result._replace(shape=shapes.broadcast([term.base_shape, factor.shape]))
            return step.call("absorbing_product", term.base, value, like=like)

        outer = [x for x in terms if x.base_shape == NO_AXES != x.factor.shape]
        outer = outer if len(outer) > 1 and not (self._fuses or found.absorbs) else []
        others = [x for x in terms if x not in outer]
        parts = [(product(x), shapes.broadcast([x.base_shape, x.factor.shape])) for x in others]
        if outer:
            like = step.result._replace(shape=shapes.broadcast(x.factor.shape for x in outer))
            parts.append(
                (step.call("sum_of_scaled", *_packs(builder, outer), like=like), like.shape)
            )
        # The others can be added into a part that has the whole shape.
        parts.sort(key=lambda part: not shapes.covers(part[1], found.shape))
        is_whole = shapes.covers(parts[0][1], found.shape) or (
            step.op.name == "accumulate" and parts[0][0] == step.args[0]
        )
        name = "accumulate" if is_whole and step.result.is_real and step.result.rank else "add"
        total = reduce(lambda *pair: emit(name, *pair), (value for value, _ in parts))
        if found.spreads:
            shape = longer_shape(builder, found.shape_in(builder), step.count)
            total = emit("unbroadcast", total, shape)
        return total
