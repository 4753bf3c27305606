"""Whole and fractional parts. A floor is its argument less the fractional part."""

from dataclasses import dataclass

import sympy

from .atoms import NONNEGATIVE, Signs, Slope, Unary
from .monomials import Expr, monomials
from .ring import Change, Ring


@dataclass(frozen=True)
class Fraction(Unary):
    """What a real number exceeds its floor by."""

    always_real = True
    usual_signs = NONNEGATIVE

    def rebuilt(self, change: Change) -> Expr:
        return fraction(change.ring, change.of_real_value()(self.argument))

    def derivative(self, ring: Ring, slope: Slope) -> Expr:
        """Away from its jumps, at which a floor switches branch."""
        return slope(self.argument)


@dataclass(frozen=True)
class Parity(Unary):
    """-1 to the power of a number's floor."""

    solvable = False
    always_real = True
    usual_signs = Signs({-1, 1})

    def rebuilt(self, change: Change) -> Expr:
        return parity(change.ring, change.of_real_value()(self.argument))

    def raised(self, ring: Ring, exponent: Expr) -> Expr | None:
        return None if exponent == 1 else ring.atom(self) ** (exponent % 2)


def fraction(ring: Ring, expr: Expr) -> Expr:
    for count, symbol in (term.as_coeff_Mul() for term in monomials(expr)):
        inner = ring.table.atom_of(symbol)
        if count.is_Integer and isinstance(inner, Fraction):  # add that many of its floors
            return fraction(ring, expr + count * (inner.argument - symbol))
    constant, rest = expr.as_coeff_Add()
    return constant % 1 if rest == 0 else ring.atom(Fraction(rest + constant % 1))


def floor(ring: Ring, expr: Expr) -> Expr:
    return expr - fraction(ring, expr)


def parity(ring: Ring, expr: Expr) -> Expr:
    constant, rest = expr.as_coeff_Add()
    sign = sympy.S.NegativeOne ** sympy.floor(constant)
    return sign if rest == 0 else sign * ring.atom(Parity(rest + constant % 1))


def has_steps(ring: Ring, factor: Expr) -> bool:
    """Whether a floor inside it may hold it at zero over a whole interval."""
    atom = ring.table.atom_of(factor)
    inner = atom.argument if isinstance(atom, Fraction) else factor
    return bool(ring.table.within(inner, Fraction) or ring.table.within(inner, Parity))
