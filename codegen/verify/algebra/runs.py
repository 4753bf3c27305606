"""Products over a run of indices, and the atoms that depend on how values are ordered."""

from dataclasses import dataclass

from .atoms import Slope
from .indices import Indices
from .monomials import Expr, monomials
from .ring import Change, Ring
from .sums import Greatest, Placed, bind, canonical_order, total


@dataclass(frozen=True)
class Run(Placed):
    """The product strictly between two places, or 0 if the first is not before the second.

    With only one place, it is the product of all that come before it.
    """

    solvable = False

    def rebuilt(self, change: Change) -> Expr:
        return run(change.ring, *self.open(change), change.indices(self.place))

    def derivative(self, ring: Ring, slope: Slope) -> Expr:
        """Leaving out one factor splits the run in two."""
        at, body = self.open(Change(ring))
        start, stop = self.place[: -len(at)], self.place[-len(at) :]
        halves = run(ring, at, body, start + at), run(ring, at, body, at + stop)
        return total(ring, at, ring.product(*halves, slope(body)))


def run(ring: Ring, at: Indices, body: Expr, ends: Indices) -> Expr:
    return ring.atom(Run(*bind(ring, at, body), ends))


@dataclass(frozen=True)
class Ranking(Placed):
    """An entry of a matrix that depends only on the order of the values, so has no slope."""

    name: str
    solvable = False
    always_real = True

    def rebuilt(self, change: Change) -> Expr:
        opened = self.open(change.of_real_value())
        return ranking(change.ring, *opened, self.name, change.indices(self.place))


def ranking(ring: Ring, at: Indices, body: Expr, name: str, place: Indices) -> Expr:
    return ring.atom(Ranking(*bind(ring, at, body), place, name))


@dataclass(frozen=True)
class Middle(Greatest):
    """The lower or upper median. Like the largest value, it moves with those that attain it."""

    upper: bool

    def rebuilt(self, change: Change) -> Expr:
        return middle(
            change.ring, *self.open(change.of_real_value()), change.side(self.side), self.upper
        )


def middle(ring: Ring, at: Indices, body: Expr, side: int, upper: bool) -> Expr:
    ordered = canonical_order(ring, at, monomials(body))
    return ring.atom(Middle(*bind(ring, ordered, body), side, upper))
