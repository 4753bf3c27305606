"""Products over indices, whose slope in one factor is the product of the others."""

from dataclasses import dataclass

from ..outcomes import OutOfReach
from .atoms import ONE, POSITIVE, Signs, Slope
from .indices import Indices
from .monomials import Expr
from .ring import Change, Ring
from .sums import Binder, Placed, bind, total


@dataclass(frozen=True)
class Product(Binder):
    solvable = False

    def rebuilt(self, change: Change) -> Expr:
        return product(change.ring, *self.open(change))

    def derivative(self, ring: Ring, slope: Slope) -> Expr:
        at, body = self.open(Change(ring))
        return total(ring, at, ring.product(others(ring, at, body, at), slope(body)))

    def signs(self, ring: Ring) -> Signs:
        signs = ring.signs(self.body)
        return signs | POSITIVE if -1 in signs else signs


@dataclass(frozen=True)
class Others(Placed):
    """The product without the factor at one place."""

    def rebuilt(self, change: Change) -> Expr:
        return others(change.ring, *self.open(change), change.indices(self.place))

    def derivative(self, ring: Ring, slope: Slope) -> Expr:
        raise OutOfReach("the provers differentiate a product twice only if no factor is zero")


def product(ring: Ring, at: Indices, body: Expr) -> Expr:
    return ring.atom(Product(*bind(ring, at, body)))


def others(ring: Ring, at: Indices, body: Expr, place: Indices) -> Expr:
    left_out = ring.rename(body, dict(zip(at, place, strict=True)))
    if ring.nonzero(left_out) == 1:
        return ring.product(product(ring, at, body), ring.power(left_out, -ONE))
    return ring.atom(Others(*bind(ring, at, body), place))
