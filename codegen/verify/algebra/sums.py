"""Sums and maxima over indices, in a form that does not depend on what the indices are called."""

from collections import Counter
from collections.abc import Collection, Iterable, Sequence
from dataclasses import dataclass

from .atoms import ANY_SIGN, ONE, Atom, Signs, Slope
from .fractions import divided_out
from .indices import Index, Indices, Role, Size, numbered, opened
from .leaves import count
from .monomials import Expr, added, monomials, multiplied, parts, raised, without
from .ring import Change, Delta, Ring
from .selections import Hit

_SUMMAND_LEVEL = 9  # no claim has free indices of this level


def canonical_order(ring: Ring, indices: Iterable[Index], pieces: Sequence[Expr]) -> list[Index]:
    """The indices, in an order that comes from how the pieces use them."""
    if len(waiting := sorted(indices)) < 2:
        return waiting
    sizes = Counter(index.size for index in waiting)
    ordered = [index for index in waiting if sizes[index.size] == 1]
    waiting = [index for index in waiting if sizes[index.size] > 1]

    def use_of(index: Index) -> tuple[object, ...]:
        marks = {i: Index(i.size, Role.PATTERN, 1, i == index) for i in waiting}
        marks.update({i: Index(i.size, Role.PATTERN, 2, n) for n, i in enumerate(ordered)})
        holding = (piece for piece in pieces if index in ring.table.free(piece))
        return index.size, *sorted(tuple(ring.table.rank(ring.rename(x, marks))) for x in holding)

    while len(waiting) > 1:
        uses = {index: use_of(index) for index in waiting}
        alike = Counter(uses.values())
        # Ties are nearly always symmetries. If not, a proof may fail, but none is made wrong.
        ordered.append(min(waiting, key=lambda index: (alike[uses[index]], uses[index])))
        waiting.remove(ordered[-1])
    return ordered + waiting


def bind(ring: Ring, indices: Sequence[Index], body: Expr) -> tuple[Indices, Expr]:
    """Names for these indices that no binder inside the body uses, and the body with them."""
    bound = numbered((index.size for index in indices), Role.BOUND, ring.table.height(body))
    return bound, ring.rename(body, dict(zip(indices, bound, strict=True)))


@dataclass(frozen=True)
class Binder(Atom):
    bound: Indices
    body: Expr

    def children(self) -> tuple[Expr, ...]:
        return (self.body,)

    def binds(self) -> Indices:
        return self.bound

    def open(self, change: Change, avoid: Collection[Index] = ()) -> tuple[Indices, Expr]:
        """Unused names for the bound indices, and the changed body with them."""
        free = change.ring.table.free(self.body) | set(self.indices())
        names = opened(self.bound, {*change.indices(free), *avoid})
        return tuple(names.values()), change.under(names)(self.body)


@dataclass(frozen=True)
class Placed(Binder):
    """An entry, at free indices, of something that is made of the body."""

    place: Indices

    def indices(self) -> Indices:
        return self.place


@dataclass(frozen=True)
class Total(Binder):
    """The sum of a monomial that does not fall into independent factors."""

    def rebuilt(self, change: Change) -> Expr:
        return total(change.ring, *self.open(change))

    def derivative(self, ring: Ring, slope: Slope) -> Expr:
        indices, body = self.open(Change(ring))
        return total(ring, indices, slope(body))

    def signs(self, ring: Ring) -> Signs:
        signs = ring.signs(self.body)
        return ANY_SIGN if signs >= {-1, 1} else signs


def total(ring: Ring, indices: Iterable[Index], expr: Expr) -> Expr:
    indices = frozenset(indices)
    return added(*(_total_of_monomial(ring, indices, term) for term in monomials(expr)))


def _total_of_monomial(ring: Ring, indices: frozenset[Index], monomial: Expr) -> Expr:
    coefficient, powers = parts(monomial)
    inside = [(x, k) for x, k in powers if not indices.isdisjoint(ring.table[x].free)]
    for symbol, _ in inside:
        atom = ring.table[symbol].atom
        if isinstance(atom, Delta):
            kept, gone = atom.indices() if atom.second in indices else atom.indices()[::-1]
            return total(
                ring, indices - {gone}, ring.rename(without(monomial, symbol), {gone: kept})
            )
    for symbol, exponent in inside:
        atom = ring.table[symbol].atom
        if isinstance(atom, Hit) and len(indices.intersection(atom.at)) == len(atom.at):
            rest = monomial / symbol
            if all(ring.table.free(x).isdisjoint(atom.at) for x in (rest, atom.value)):
                return total(ring, indices.difference(atom.at), rest)  # it hits exactly once
        if isinstance(atom, Total) and exponent.p > 0:
            more, body = atom.open(Change(ring), indices | ring.table.free(monomial))
            return total(ring, indices.union(more), ring.product(without(monomial, symbol), body))
    if (divided := divided_out(ring, monomial, indices)) is not None:
        return total(ring, indices, divided)

    components: list[tuple[frozenset[Index], list[Expr]]] = []
    for symbol, exponent in inside:
        used, pieces = ring.table[symbol].free & indices, [raised(symbol, exponent)]
        for other in [x for x in components if not x[0].isdisjoint(used)]:
            components.remove(other)
            used, pieces = used | other[0], pieces + other[1]
        components.append((used, pieces))
    factors = [
        coefficient,
        *[raised(x, k) for x, k in powers if indices.isdisjoint(ring.table[x].free)],
    ]
    factors += [count(ring, index.size) for index in sorted(indices - ring.table.free(monomial))]
    for used, pieces in components:
        bound, body = bind(ring, canonical_order(ring, used, pieces), multiplied(*pieces))
        scaled = (term.as_coeff_Mul() for term in monomials(body))
        factors.append(added(*(multiplied(k, ring.atom(Total(bound, x))) for k, x in scaled)))
    return ring.product(*factors)


def summand(ring: Ring, expr: Expr) -> Expr:
    """A value at new free indices, whose mean over them is the expression."""
    found = []
    for monomial in monomials(expr):
        used, pieces, rest = Counter[Size](), list[Expr](), monomial
        for symbol, exponent in parts(monomial)[1]:
            if isinstance(atom := ring.table[symbol].atom, Total) and exponent == 1:
                names = {}
                for index in atom.bound:
                    names[index] = Index(index.size, Role.FREE, _SUMMAND_LEVEL, used[index.size])
                    used[index.size] += 1
                pieces += [ring.rename(atom.body, names), *(count(ring, x.size) for x in names)]
                rest = without(rest, symbol)
        found.append(ring.product(rest, *pieces))
    return added(*found)


@dataclass(frozen=True)
class Greatest(Binder):
    """The largest value; complex ones compare by real part first. `side` is as for an entry."""

    side: int

    def rebuilt(self, change: Change) -> Expr:
        return greatest(change.ring, *self.open(change.of_real_value()), change.side(self.side))

    def derivative(self, ring: Ring, slope: Slope) -> Expr:
        """The mean of the derivatives of the values that attain it."""
        indices, body = self.open(Change(ring))
        body = ring.conj(body) if self.side < 0 else body
        hit = ONE - ring.nonzero(body - ring.atom(self))
        share = ring.power(total(ring, indices, hit), -ONE)
        return ring.product(share, total(ring, indices, ring.product(hit, slope(body))))


def greatest(ring: Ring, indices: Iterable[Index], body: Expr, side: int) -> Expr:
    used = ring.table.free(body).intersection(indices)
    if not used:
        return ring.conj(body) if side < 0 else body
    return ring.atom(
        Greatest(*bind(ring, canonical_order(ring, used, monomials(body)), body), side)
    )


def note_attained(ring: Ring, indices: Indices, body: Expr, largest: Expr) -> None:
    """Note that at least one value equals the largest."""
    _, factors = ring.real_factors(total(ring, indices, ONE - ring.nonzero(body - largest)))
    for factor, _ in factors:
        ring.assume(factor, Signs({-1, 1}))
