"""The points just beside a cell, and limits from there: one-sided slopes at a boundary."""

import sympy

from ..outcomes import OutOfReach
from .atoms import ONE, POSITIVE, ZERO, Signs
from .cells import Cell, Pole
from .floors import Fraction, fraction
from .functions import Exp, Log, Magnitude
from .leaves import Derivative, Entry
from .monomials import Expr, monomials, parts
from .ring import Change

STEP = Entry("<step>")

_MOST_DERIVATIVES = 5


class _ToZero(Change):
    """Lets the step go to zero."""

    def __call__(self, expr: Expr) -> Expr:
        return sympy.Add(*map(self._monomial, monomials(expr)))

    def _monomial(self, monomial: Expr) -> Expr:
        ring, (rest, powers) = self.ring, parts(monomial)
        step, logarithm = ring.atom(STEP), ring.atom(Log(ring.atom(STEP)))
        order, unsettled = ZERO, False
        for symbol, exponent in powers:
            atom = ring.table[symbol].atom
            if atom in (STEP, Magnitude(step)):
                order += exponent
            elif symbol == logarithm:
                unsettled = True
            elif isinstance(atom, Exp) and (logarithm, ONE) in parts(atom.argument)[1]:
                order += exponent * self(atom.argument / logarithm)
                unsettled |= step in ring.table.inside(atom.argument / logarithm)
            elif step in ring.table[symbol].inside:
                rest = ring.product(rest, atom.changed(self, exponent))
            else:
                rest = ring.product(rest, symbol**exponent)
        if not ring.table.plainly_real(order):
            raise Pole
        if ring.sign(order) == 1:
            return ZERO
        if order != 0 or unsettled:
            raise Pole
        return rest


class Nearby(Cell):
    """A cell with one more atom, the step, which is positive and as small as need be."""

    def __init__(self, cell: Cell) -> None:
        super().__init__(cell.table, cell.facts, True, cell.path, cell.solved, cell.decided)
        self.step = self.atom(STEP)
        self.slope = Derivative(self, STEP)
        self._depth = 0

    def signs(self, factor: Expr) -> Signs:
        return POSITIVE if factor == self.step else super().signs(factor)

    def sign_of_factor(self, factor: Expr) -> Expr:
        if self.step not in self.table.inside(factor) or len(self.signs(factor)) == 1:
            return super().sign_of_factor(factor)
        atom = self.table.atom_of(factor)
        if isinstance(atom, Fraction):
            rate = self.slope(atom.argument)
            if self.step not in self.table.inside(rate) and self.sign(rate) != 0:
                return ONE
        elif self._depth < _MOST_DERIVATIVES:
            self._depth += 1
            try:
                return self.sign(self.limit(factor)) or self.sign(self.slope(factor))
            finally:
                self._depth -= 1
        raise OutOfReach("a sign beside a branch's boundary is unknown")

    def with_same_floor(self, expr: Expr) -> Expr:
        """A value that is free of the step, and has the same floor."""
        if self.step not in self.table.inside(expr):
            return expr
        end = self.limit(expr)
        from_below = self.nonzero(fraction(self, end)) == 0 and self.sign(expr - end) == -1
        return end - int(from_below)

    def limit(self, expr: Expr) -> Expr:
        """Raises Pole unless the limit is finite and can be found."""
        for _ in range(_MOST_DERIVATIVES):
            try:
                return _ToZero(self)(expr)
            except Pole:
                expr = self._by_lhopital(expr)
        raise Pole

    def _by_lhopital(self, expr: Expr) -> Expr:
        powers = self.denominators(expr).items()
        divisor = sympy.Mul(*(x**k for x, k in powers if self.step in self.table[x].inside))
        above, below = self.cancel(expr, divisor), self.tidy(divisor)
        if not (self.is_zero(_ToZero(self)(above)) and self.is_zero(_ToZero(self)(below))):
            raise Pole
        return self.product(self.slope(above), self.power(self.slope(below), -ONE))

    def diverges(self, expr: Expr) -> bool:
        """Whether the limit is shown to be infinite."""
        logarithm = self.atom(Log(self.step))
        growing = [term for term in monomials(expr) if (logarithm, ONE) in parts(term)[1]]
        try:
            if growing:
                self.limit(expr - sympy.Add(*growing))
                return bool(self.sign(self.limit(sympy.Add(*(x / logarithm for x in growing)))))
            return self.is_zero(self.limit(self.power(expr, -ONE)))
        except Pole:
            return False
