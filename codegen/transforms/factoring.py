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
from ..ir.batch_rules import Step
from ..ir.external import External
from ..ir.graph import Apply, Atom, Const
from ..ir.shapes import NO_AXES, ONE, Shape
from ..ir.types import DOUBLE, DType, Holds, Is, Type
from .factored import Factor, Sum, Term, written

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


def _summed(step: Step, found: Sum, axis: Atom, keepdims: Atom) -> Atom:
    emit, terms = step.builder.primitive, found.expanded(step.builder)
    bases = (Factor(x.base, None, x.factor.number).written(step.builder) for x in terms)
    packs = emit("pack", *(x.factor.value for x in terms)), emit("pack", *bases)
    return step.call("summed_products", *packs, found.shape_in(step.builder), axis, keepdims)


def _tabled(step: Step, found: Sum, axis: Atom, keepdims: Atom) -> Sum | None:
    """A sum over the one axis along which the bases differ is a table times each of them."""
    builder, emit, rank = step.builder, step.builder.primitive, step.result.rank
    place = getattr(axis, "value", None)
    place = place[0] if isinstance(place, tuple) and len(place) == 1 else place
    if not rank or type(place) is not int or keepdims != Const(False):
        return None
    place, terms = place % (rank + 1) - rank - 1, list[Term]()
    for term in found.expanded(builder):
        sizes, table, number = term.known.sizes, term.factor.value, term.factor.number
        long = {i for i in range(-len(sizes), 0) if sizes[i] != ONE} if sizes is not None else {0}
        if not long <= {place}:
            return None
        if found.spreads or not shapes.covers(term.factor.shape, found.shape):
            table = emit("broadcast_to", table, found.shape_in(builder))
        base = term.base
        if len(sizes or ()) != len(long):
            base = emit("reshape", base, emit("pack", *[Const(-1)] * len(long), step.count))
        if long:
            table = table if place == -1 else emit("moveaxis", table, Const(place), Const(-1))
            terms.append(Term(base, step.result, term.is_seed, Factor(number=number), table))
        else:
            total = emit("sum", table, Const(place), Const(None), Const(False))
            factor = Factor(total, step.result.shape, number)
            terms.append(Term(base, term.known._replace(shape=NO_AXES), term.is_seed, factor))
    return reduce(lambda first, second: first.plus(builder, second), (Sum((x,)) for x in terms))


class Factoring:
    def __init__(self, seeds: Collection[Atom]) -> None:
        self._seeds = seeds
        self._sums: dict[Atom, Sum] = {}

    def _plain(self, step: Step, node: Apply, place: int) -> Sum:
        is_seed = node.args[place] in self._seeds
        return Sum((Term(step.args[place], step.types[place], is_seed),))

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
        if reduction := self._reduction(step, node):
            tabled = _tabled(step, *reduction)
            return self._kept(step, node, tabled) if tabled else _summed(step, *reduction)
        if product := self._of_seeds(step, node):
            return self._kept(step, node, product)
        if passed := self._passed_on(step, node):
            self._sums[node.results[0]] = passed
            return None
        is_numeric = all(x.is_(Is.NUMERIC) for x in step.types)
        if not (is_numeric and (found := self._combined(step, node))):
            return None
        return self._kept(step, node, found)

    def _kept(self, step: Step, node: Apply, found: Sum) -> Atom:
        if shapes.covers(found.shape, step.result.shape):
            found = replace(found, spreads=())
        self._sums[node.results[0]] = found
        return written(step, found)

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
        if (step.op.adds or name == "accumulate") and len(step.batched) == 2:
            first, second = (self._sum_at(step, node, i) for i in step.batched)
            terms = (*first.terms, *second.terms)
            is_shared = len({(x.base, x.table) for x in terms}) < len(terms)
            if not (is_shared or any(x.is_smaller_than(step.result.shape) for x in terms)):
                first, second = (self._plain(step, node, i) for i in step.batched)
            sign = Factor(number=-1 if name == "subtract" else 1)
            return first.plus(builder, second.times(builder, sign))
        if name == "where" and place:
            return self._chosen(step, node)
        if len(step.batched) > 1 or not (step.op.multiplies or name == "divide"):
            return None
        found = self._to_scale(step, node, place)
        other = _factor(step, 1 - place, found)
        if name == "multiply" or not place:
            return found.times(builder, other.inverse(builder) if name == "divide" else other)
        is_finite = all(x.is_seed and not x.table for x in found.terms)
        if name == "divide" or (step.types[0].dtype.holds != Holds.FLOAT and not is_finite):
            return None
        # The first factor of `times` is a cotangent or a mask, whose zeros win too.
        if any(x.table and not x.is_seed for x in found.terms):
            found = self._plain(step, node, place)
        other = replace(other, absorbs=not is_finite)
        return found.each(builder, lambda x: other.times(builder, x))

    def _chosen(self, step: Step, node: Apply) -> Sum | None:
        """`where` goes into the factors, if no base can hold a NaN that it is there to discard."""
        builder, sums = step.builder, list[Sum]()
        for place in (x for x in (1, 2) if step.args[x] not in (Const(0), Const(0.0))):
            found = self._sum_at(step, node, place)
            is_small = all(
                x.is_seed and not x.table and x.is_smaller_than(step.result.shape)
                for x in found.terms
            )
            if place not in step.batched or not is_small:
                return None

            def chosen(factor: Factor, order: int = 3 - 2 * place) -> Factor:
                value = builder.primitive("where", step.args[0], *(factor.value, Const(0))[::order])
                return Factor(
                    value, shapes.broadcast([factor.shape, step.types[0].shape]), factor.number
                )

            sums.append(found.each(builder, chosen))
        return reduce(lambda first, second: first.plus(builder, second), sums)

    def _of_seeds(self, step: Step, node: Apply) -> Sum | None:
        """A matrix times a vector of seeds, which are often rows of the identity."""
        place = step.batched[0]
        if not step.op.takes_sparse or len(step.batched) > 1 or step.in_loop:
            return None
        is_vector = node.args[place] in self._seeds and step.types[place].rank == 1
        if not (is_vector and step.types[1 - place].rank == 2):
            return None
        table = step.args[0] if place else step.builder.primitive("matrix_transpose", step.args[1])
        return Sum((Term(step.args[place], step.result, is_seed=True, table=table),))

    def _reduction(self, step: Step, node: Apply) -> tuple[Sum, Atom, Atom] | None:
        """The terms, `axis` and `keepdims` of a sum, which may be a product with a vector."""
        op, place, builder = step.op, step.batched[0], step.builder
        found, given = self._sums.get(node.args[place]), step.types[place]
        if len(step.batched) > 1 or not found or given.rank == 0 or (step.in_loop and step.fuses):
            return None
        if found.absorbs or any(x.table for x in found.terms):
            return None
        if not any(x.is_smaller_than(given.shape) for x in found.terms):
            return None
        if op.name == "sum" and step.types[2].is_(Is.NONE):
            return found, step.args[1], step.args[3]
        if not (op.takes_sparse and step.types[1 - place].rank == 1 and given.rank):
            return None
        vector, is_left = _factor(step, 1 - place, found), place == 1 and given.rank > 1
        if is_left:
            column = builder.primitive("getitem", vector.value, Const((..., None)))
            vector = Factor(column, Shape((*(step.types[0].sizes or ()), ONE)))
        return found.times(builder, vector), Const(-1 - is_left), Const(False)
