"""A batched value as a sum of factors times bases, and the arithmetic of such sums."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass, replace

from ..ir import shapes
from ..ir.builder import Builder, name_value
from ..ir.graph import Atom, Const
from ..ir.shapes import NO_AXES, ONE, Shape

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
    """`base_shape` is that of one direction."""

    base: Atom
    base_shape: Shape | None
    is_seed: bool  # and so finite
    factor: Factor = Factor()

    def is_smaller_than(self, whole: Shape | None) -> bool:
        """Whether its base is repeated. Where ranks are unknown, a seed is likely to be."""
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
        for value, shape, is_base in [*parts, *((x.base, x.base_shape, True) for x in self.terms)]:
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
        terms = {term.base: term for term in self.expanded(builder)}
        for term in other.expanded(builder):
            same = terms.get(term.base)
            factor = same.factor.plus(builder, term.factor) if same else term.factor
            terms[term.base] = replace(term, factor=factor)
        return Sum(tuple(terms.values()), spreads=(*self.spreads, *other.spreads))
