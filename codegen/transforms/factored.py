"""A batched value as a sum of factors times bases, and the arithmetic of such sums."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import reduce

from ..ir import shapes
from ..ir.batch_rules import Step, longer_shape, with_new_axis
from ..ir.builder import Builder, name_value
from ..ir.graph import Atom, Const
from ..ir.shapes import NO_AXES, ONE, Shape
from ..ir.types import Is, Type

UNIT = Const(1.0)


@dataclass(frozen=True)
class Factor:
    """A value of the graph times a number. Signs and constants thus take no pass over an array."""

    value: Atom = UNIT
    shape: Shape | None = NO_AXES
    number: complex = 1
    absorbs: bool = False  # a zero of it wins over a base that is not finite

    def written(self, builder: Builder) -> Atom:
        if self.value == UNIT:
            return Const(self.number * 1.0)
        if self.number in (1, -1):
            return self.value if self.number == 1 else builder.primitive("negative", self.value)
        return builder.primitive("multiply", Const(self.number), self.value)

    def times(self, builder: Builder, other: Factor) -> Factor:
        """A zero of this one wins, as a zero of the tangent would."""
        value = other.value if self.value == UNIT else self.value
        if UNIT not in (self.value, other.value):
            value = builder.primitive("times", self.value, other.value)
            name_value(value, "slope")
        return self._with(other, value, self.number * other.number)

    def _with(self, other: Factor, value: Atom, number: complex) -> Factor:
        shape = shapes.broadcast([self.shape, other.shape])
        return Factor(value, shape, number, self.absorbs or other.absorbs)

    def plus(self, builder: Builder, other: Factor) -> Factor:
        if self.value == other.value == UNIT:
            return replace(self, number=self.number + other.number)
        if other.number in (self.number, -self.number):
            name = "add" if other.number == self.number else "subtract"
            return self._with(other, builder.primitive(name, self.value, other.value), self.number)
        return self._with(
            other, builder.primitive("add", self.written(builder), other.written(builder)), 1
        )

    def inverse(self, builder: Builder) -> Factor:
        if self.value == UNIT:
            return Factor(number=1 / self.number)
        value = self.value
        if self.shape is None or not self.shape.sizes:  # Python would raise at 0
            value = builder.primitive("asarray", value)
        return Factor(builder.primitive("divide", UNIT, value), self.shape, 1 / self.number)


@dataclass(frozen=True)
class Term:
    """A factor times a base, of which one direction has the type `known`.

    With a `table`, that times the base stands in the base's place, and `known` is the product's.
    """

    base: Atom
    known: Type
    is_seed: bool  # and so finite
    factor: Factor = Factor()
    table: Atom | None = None

    @property
    def base_shape(self) -> Shape | None:
        return self.known.shape

    def is_smaller_than(self, whole: Shape | None) -> bool:
        """Whether its base is repeated. Where ranks are unknown, a seed is likely to be."""
        if self.table:
            return True
        own, sizes = shapes.exact_sizes(self.base_shape), shapes.exact_sizes(whole)
        if own is None or sizes is None:
            return self.is_seed and sizes is None
        pairs = zip(own[::-1], sizes[::-1], strict=False)
        return len(own) < len(sizes) or any(x == ONE != y for x, y in pairs)


@dataclass(frozen=True)
class Sum:
    """The sum of the terms, times `common`, and broadcast to each of `spreads`."""

    terms: tuple[Term, ...]
    common: Factor = Factor()
    spreads: tuple[Atom, ...] = ()

    @property
    def _factors(self) -> list[Factor]:
        return [self.common, *(term.factor for term in self.terms)]

    @property
    def absorbs(self) -> bool:
        return any(factor.absorbs for factor in self._factors)

    @property
    def shape(self) -> Shape | None:
        """Without the spreads."""
        bases = (term.base_shape for term in self.terms)
        return shapes.broadcast([*bases, *(factor.shape for factor in self._factors)])

    def shape_in(self, builder: Builder) -> Atom:
        """Asked of as few of its parts as the types allow."""
        emit, found = builder.primitive, [*self.spreads]
        covered: Shape | None = NO_AXES
        parts = [(x.value, x.shape, False) for x in self._factors]
        for value, shape, is_base in [
            *parts,
            *((x.table or x.base, x.base_shape, True) for x in self.terms),
        ]:
            if not shapes.covers(covered, shape):
                own = emit("shape", value)
                found.append(emit("getitem", own, Const(slice(-1))) if is_base else own)
                covered = shapes.broadcast([covered, shape]) or covered
        found = [*dict.fromkeys(found)] or [Const(())]
        return found[0] if len(found) == 1 else emit("broadcast_shapes", emit("pack", *found))

    def expanded(self, builder: Builder) -> list[Term]:
        return [replace(x, factor=x.factor.times(builder, self.common)) for x in self.terms]

    def each(self, builder: Builder, change: Callable[[Factor], Factor]) -> Sum:
        terms = (replace(x, factor=change(x.factor)) for x in self.expanded(builder))
        return Sum(tuple(terms), spreads=self.spreads)

    def times(self, builder: Builder, other: Factor) -> Sum:
        if len(self.terms) == 1:
            return self.each(builder, lambda factor: factor.times(builder, other))
        return replace(self, common=self.common.times(builder, other))

    def plus(self, builder: Builder, other: Sum) -> Sum:
        terms = {(term.base, term.table): term for term in self.expanded(builder)}
        for term in other.expanded(builder):
            same = terms.get((term.base, term.table))
            factor = same.factor.plus(builder, term.factor) if same else term.factor
            terms[term.base, term.table] = replace(term, factor=factor)
        return Sum(tuple(terms.values()), spreads=(*self.spreads, *other.spreads))


def _as_one_product(step: Step, terms: Sequence[Term]) -> tuple[Atom, Shape | None]:
    emit, shape = step.builder.primitive, Sum(tuple(terms)).shape
    tables = emit("pack", *(x.table or Const(None) for x in terms))
    factors = emit("pack", *(x.factor.written(step.builder) for x in terms))
    args = (
        factors,
        emit("pack", *(x.base for x in terms)),
        tables,
        Const(any(x.factor.absorbs for x in terms)),
    )
    return step.call("sum_of_scaled", *args, like=step.result._replace(shape=shape)), shape


def _product(step: Step, term: Term) -> tuple[Atom, Shape | None]:
    builder, emit, factor = step.builder, step.builder.primitive, term.factor
    shape = shapes.broadcast([term.base_shape, factor.shape])
    if factor.value == UNIT:
        return Factor(term.base, None, factor.number).written(builder), shape
    kind = Is.NUMPY if factor.shape and factor.shape.sizes else Is.NUMERIC
    value = with_new_axis(builder, factor.written(builder), Type(kind, shape=factor.shape))
    if not factor.absorbs:
        return emit("times", term.base, value), shape
    if step.fuses:
        is_kept = emit("not_equal", value, Const(0))
        return emit("where", is_kept, emit("times", term.base, value), Const(0)), shape
    like = step.result._replace(shape=shape)
    return step.call("absorbing_product", term.base, value, like=like), shape


def written(step: Step, found: Sum) -> Atom:
    """The whole array. Terms whose bases are numbers or have tables make one matrix product."""
    builder, terms = step.builder, found.expanded(step.builder)
    outer = [
        x for x in terms if x.table or (x.base_shape == NO_AXES and x.is_seed >= x.factor.absorbs)
    ]
    is_worth_it = not step.fuses and sum(x.factor.shape != NO_AXES for x in outer) > 1
    outer = outer if is_worth_it or any(x.table for x in outer) else []
    parts = [_product(step, x) for x in terms if x not in outer]
    parts += [_as_one_product(step, outer)] if outer else []
    # The others can be added into a part that has the whole shape, and the dtype.
    parts.sort(key=lambda part: not shapes.covers(part[1], found.shape))
    is_whole = shapes.covers(parts[0][1], found.shape)
    is_whole &= all(x.known.has_dtype_of(step.result) for x in terms)
    is_total = step.op.name == "accumulate" and parts[0][0] == step.args[0] and step.result.is_real
    name = "accumulate" if step.result.rank and (is_whole or is_total) else "add"
    total = reduce(lambda *pair: builder.primitive(name, *pair), (value for value, _ in parts))
    if not found.spreads:
        return total
    shape = longer_shape(builder, found.shape_in(builder), step.count)
    return builder.primitive("unbroadcast", total, shape)
