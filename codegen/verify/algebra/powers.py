"""Powers whose exponent is a whole number that depends on an index."""

from dataclasses import dataclass

from .atoms import Atom, Slope
from .monomials import Expr
from .ring import Change, Ring


@dataclass(frozen=True)
class WholePower(Atom):
    """It is 0 for a negative exponent, so that the power rule holds at every base."""

    base: Expr
    exponent: Expr
    solvable = False

    def children(self) -> tuple[Expr, ...]:
        return self.base, self.exponent

    def rebuilt(self, change: Change) -> Expr:
        return change.ring.atom(WholePower(change(self.base), change(self.exponent)))

    def derivative(self, ring: Ring, slope: Slope) -> Expr:
        lower = ring.atom(WholePower(self.base, self.exponent - 1))
        return ring.product(self.exponent, lower, slope(self.base))
