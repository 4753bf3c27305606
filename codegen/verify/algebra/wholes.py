"""Long arguments of inverse functions, taken as wholes so that nothing multiplies them out.

For a long u, the signs of 1 + u**2 and the factors of 1 - u**2 are lost once it is.
"""

from dataclasses import dataclass

from .atoms import ANY_SIGN, Signs, Slope, Unary
from .factors import primitive
from .monomials import Expr, added, monomials, parts, raised, without
from .ring import Change, Ring


@dataclass(frozen=True)
class Whole(Unary):
    """It equals its argument, which is real."""

    solvable = False
    always_real = True

    def rebuilt(self, change: Change) -> Expr:
        return as_whole(change.ring, change.of_real_value()(self.argument))

    def derivative(self, ring: Ring, slope: Slope) -> Expr:
        return slope(self.argument)

    def signs(self, ring: Ring) -> Signs:
        return ring.signs(self.argument) if ring.table.plainly_real(self.argument) else ANY_SIGN


def varying_part(ring: Ring, expr: Expr) -> tuple[Expr, Expr, Expr] | None:
    """A number, a scale and a part, with expr = number + scale * part. None if that is one atom."""
    number, rest = expr.as_coeff_Add()
    scale, part = primitive(ring.table, rest)
    return None if part.is_Symbol or part.is_number else (number, scale, part)


def as_whole(ring: Ring, expr: Expr) -> Expr:
    if not (found := varying_part(ring, expr)):
        return expr
    number, scale, part = found
    return number + scale * ring.atom(Whole(part))


def opened(ring: Ring, expr: Expr) -> Expr | None:
    """A nonzero multiple, with its newest whole multiplied out. None if it has no whole on top."""
    atoms = [(x, ring.table[x].atom) for x in ring.table.symbols(expr)]
    for symbol, atom in reversed(atoms):
        if isinstance(atom, Whole):
            expr = ring.cancel(expr, symbol ** ring.denominators(expr).get(symbol, 0))
            found = []
            for term in monomials(expr):
                power = dict(parts(term)[1]).get(symbol)
                rest = without(term, raised(symbol, power)) if power else term
                found.append(
                    ring.product(rest, ring.power(atom.argument, power)) if power else term
                )
            return added(*found)
    return None
