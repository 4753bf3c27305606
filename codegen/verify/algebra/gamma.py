"""The logarithm of the gamma function, and its derivatives."""

from dataclasses import dataclass

import sympy

from ..outcomes import OutOfReach
from .atoms import HALF, ONE, ZERO, Atom, Slope
from .cells import Cell
from .floors import fraction
from .functions import log
from .leaves import Pi
from .limits import STEP
from .monomials import Expr
from .ring import Change, Ring

_MOST_SHIFTS = 8


@dataclass(frozen=True)
class Polygamma(Atom):
    """Order 0 is digamma. Order -1 is gammaln, whose argument is real."""

    order: Expr
    argument: Expr
    solvable = False

    def children(self) -> tuple[Expr, ...]:
        return self.order, self.argument

    def rebuilt(self, change: Change) -> Expr:
        return polygamma(change.ring, *map(change, self.children()))

    def derivative(self, ring: Ring, slope: Slope) -> Expr:
        if slope(self.order) != 0:
            raise OutOfReach("polygamma has no derivative in its order")
        return ring.product(polygamma(ring, self.order + 1, self.argument), slope(self.argument))


def may_divide_by(ring: Ring, x: Expr) -> bool:
    """For a recurrence: x is known not to be 0, and no limit is being taken that may make it so."""
    assert isinstance(ring, Cell)
    return STEP not in ring.table.within(x, type(STEP)) and ring.again().nonzero(x) == 1


def polygamma(ring: Ring, order: Expr, x: Expr) -> Expr:
    """With whole numbers taken out of the argument, by gamma(x + 1) = x * gamma(x)."""
    if not ring.table.plainly_real(x):
        return ring.atom(Polygamma(order, x))
    if ring.sign(x) in (-1, 0) and ring.nonzero(fraction(ring, x)) == 0:
        return ring.at_pole()
    if order == -1 and x in (HALF, ONE):
        return ZERO if x == 1 else log(ring, ring.atom(Pi())) / 2
    if order.is_Integer and 1 <= x.as_coeff_Add()[0] <= _MOST_SHIFTS and may_divide_by(ring, x - 1):
        if order == -1:
            return polygamma(ring, order, x - 1) + log(ring, x - 1)
        term = (-1) ** order * sympy.factorial(order) * ring.power(x - 1, -order - 1)
        return polygamma(ring, order, x - 1) + term
    return ring.atom(Polygamma(order, x))
