"""The logarithm of the gamma function, and its derivatives."""

from dataclasses import dataclass

from ..outcomes import OutOfReach
from .atoms import Atom, Slope
from .monomials import Expr
from .ring import Change, Ring


@dataclass(frozen=True)
class Polygamma(Atom):
    """Of a real argument. Order 0 is digamma, and order -1 is gammaln."""

    order: Expr
    argument: Expr
    solvable = False
    always_real = True

    def children(self) -> tuple[Expr, ...]:
        return self.order, self.argument

    def rebuilt(self, change: Change) -> Expr:
        return change.ring.atom(Polygamma(*map(change.of_real_value(), self.children())))

    def derivative(self, ring: Ring, slope: Slope) -> Expr:
        if slope(self.order) != 0:
            raise OutOfReach("polygamma has no derivative in its order")
        following = ring.atom(Polygamma(self.order + 1, self.argument))
        return ring.product(following, slope(self.argument))
