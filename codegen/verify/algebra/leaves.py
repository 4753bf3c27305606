"""The atoms that hold no other: array entries, sizes, positions and pi."""

from collections.abc import Callable
from dataclasses import dataclass

import sympy

from .atoms import NONNEGATIVE, ONE, POSITIVE, ZERO, Atom
from .indices import Index, Indices, Role, Size
from .monomials import Expr, added, monomials, multiplied, parts, without
from .ring import Change, Ring


@dataclass(frozen=True)
class Entry(Atom):
    """An entry of an array. `side` is 0 if it is real, 1 if complex, and -1 for the conjugate."""

    name: str
    at: Indices = ()
    side: int = 0

    def indices(self) -> Indices:
        return self.at

    def rebuilt(self, change: Change) -> Expr:
        return change.ring.atom(Entry(self.name, change.indices(self.at), change.side(self.side)))


@dataclass(frozen=True)
class Count(Atom):
    """A size, as a number."""

    size: Size
    usual_signs = POSITIVE


def count(ring: Ring, size: Size) -> Expr:
    return sympy.Integer(size.value) if size.value else ring.atom(Count(size))


@dataclass(frozen=True)
class Place(Atom):
    """An index, as a number."""

    index: Index
    usual_signs = NONNEGATIVE

    def indices(self) -> Indices:
        return (self.index,)

    def rebuilt(self, change: Change) -> Expr:
        return place(change.ring, *change.indices([self.index]))


def place(ring: Ring, index: Index) -> Expr:
    return sympy.Integer(index.number) if index.role == Role.FIXED else ring.atom(Place(index))


@dataclass(frozen=True)
class Order(Atom):
    """The sign of the difference of two indices of one size."""

    first: Index
    second: Index
    solvable = False

    def indices(self) -> Indices:
        return self.first, self.second

    def rebuilt(self, change: Change) -> Expr:
        return order(change.ring, *change.indices(self.indices()))

    def raised(self, ring: Ring, exponent: Expr) -> Expr | None:
        if exponent is ONE:
            return None
        return ring.atom(self) if exponent.is_odd else ONE - ring.delta(self.first, self.second)


def order(ring: Ring, first: Index, second: Index) -> Expr:
    if first == second or first.role == second.role == Role.FIXED:
        return sympy.sign(first.number - second.number)
    return ring.atom(Order(first, second)) if first < second else -order(ring, second, first)


@dataclass(frozen=True)
class Pi(Atom):
    solvable = False
    usual_signs = POSITIVE

    def number(self, value_of: Callable[[Expr], Expr]) -> Expr | None:
        return sympy.pi


class Derivative:
    """Differentiates by one entry. A complex entry and its conjugate count as independent."""

    def __init__(self, ring: Ring, variable: Entry) -> None:
        self._ring, self._variable = ring, variable
        self._slopes: dict[Expr, Expr] = {}

    def _of_atom(self, symbol: Expr) -> Expr:
        ring, variable, record = self._ring, self._variable, self._ring.table[symbol]
        atoms = (ring.table[inner].atom for inner in record.inside)
        if not any(isinstance(atom, Entry) and atom.name == variable.name for atom in atoms):
            return ZERO
        if isinstance(record.atom, Entry):
            deltas = map(ring.delta, record.atom.at, variable.at)
            return ring.product(*deltas) if record.atom.side == variable.side else ZERO
        return record.atom.derivative(ring, self)

    def __call__(self, expr: Expr) -> Expr:
        terms, slopes = [], self._slopes
        for term in monomials(expr):
            for symbol, exponent in parts(term)[1]:
                if symbol not in slopes:
                    slopes[symbol] = self._of_atom(symbol)
                if slopes[symbol] is not ZERO:
                    rest = multiplied(exponent, without(term, symbol))
                    terms.append(self._ring.product(rest, slopes[symbol]))
        return added(*terms)
