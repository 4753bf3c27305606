"""Polynomials in atoms, kept in a normal form so that equal ones are usually identical."""

from __future__ import annotations

from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field

import sympy

from ..outcomes import OutOfReach
from .atoms import ONE, ZERO, Atom, Indicator, Signs, Slope, Table, Unary
from .factors import Factors, factorise, primitive
from .indices import Index, Indices, Role
from .monomials import Expr, added, monomials, multiplied, parts, raised, without

_LARGEST_EXPONENT = 1000


@dataclass(frozen=True)
class Group(Unary):
    """A sum that is known not to be zero, so that it can be a denominator."""

    solvable = False
    inverts_itself = True

    def rebuilt(self, change: Change) -> Expr:
        return change(self.argument)

    def raised(self, ring: Ring, exponent: Expr) -> Expr | None:
        return ring.power(self.argument, exponent) if exponent.p > 0 else None

    def derivative(self, ring: Ring, slope: Slope) -> Expr:
        return slope(self.argument)

    def sign_like(self, ring: Ring) -> Expr | None:
        return self.argument


@dataclass(frozen=True)
class Guarded(Unary):
    """1 / argument, or 0 where the argument is 0. Nothing cancels against it."""

    solvable = False
    inverts_itself = True

    def rebuilt(self, change: Change) -> Expr:
        return change.ring.power(change(self.argument), -ONE)

    def raised(self, ring: Ring, exponent: Expr) -> Expr | None:
        return ring.power(self.argument, -exponent) if exponent.p < 0 else None

    def derivative(self, ring: Ring, slope: Slope) -> Expr:
        return ring.product(-(ring.atom(self) ** 2), slope(self.argument))

    def sign_like(self, ring: Ring) -> Expr | None:
        return self.argument


@dataclass(frozen=True)
class Delta(Indicator):
    """1 where two indices are equal, else 0."""

    first: Index
    second: Index

    def indices(self) -> Indices:
        return self.first, self.second

    def rebuilt(self, change: Change) -> Expr:
        return change.ring.delta(*change.indices(self.indices()))


@dataclass(slots=True)
class Change:
    """Builds expressions anew in a ring, with indices renamed, or conjugated."""

    ring: Ring
    renaming: Mapping[Index, Index] = field(default_factory=dict)
    conjugates: bool = False
    everything: bool = False  # the ring knows more than the one that the expression is from

    def indices(self, indices: Iterable[Index]) -> Indices:
        return tuple([self.renaming.get(index, index) for index in indices])

    def side(self, side: int) -> int:
        """That of a complex atom once it is changed."""
        return -side if self.conjugates else side

    def under(self, renaming: Mapping[Index, Index]) -> Change:
        return Change(self.ring, {**self.renaming, **renaming}, self.conjugates, self.everything)

    def of_real_value(self) -> Change:
        """The change for the argument of an atom that is its own conjugate."""
        return Change(self.ring, self.renaming, False, self.everything) if self.conjugates else self

    def __call__(self, expr: Expr) -> Expr:
        ring, free = self.ring, self.ring.table.free(expr)
        moved = [pair for pair in self.renaming.items() if pair[0] in free and pair[0] != pair[1]]
        conjugates = self.conjugates and not ring.table.plainly_real(expr)
        if not (moved or conjugates or self.everything):
            return expr
        key = expr, frozenset(moved), conjugates, self.everything
        if (found := ring.changed.get(key)) is None:
            change = Change(ring, dict(moved), conjugates, self.everything)._monomial
            found = added(*map(change, expr.args)) if expr.is_Add else change(expr)
            ring.changed[key] = found
        return found

    def _monomial(self, monomial: Expr) -> Expr:
        coefficient, powers = parts(monomial)
        if coefficient is ONE and len(powers) == 1:
            symbol, exponent = powers[0]
            return self.ring.table[symbol].atom.changed(self, exponent)
        scale = -coefficient if self.conjugates and not coefficient.is_Rational else coefficient
        return self.ring.product(scale, *[self(x if k is ONE else raised(x, k)) for x, k in powers])


class Ring:
    """Arithmetic at the points of some region. A subclass says what is known of signs there."""

    def __init__(self, table: Table, solved: Mapping[Expr, Expr]) -> None:
        self.table = table
        self.solved = solved
        self.changed: dict[object, Expr] = {}
        self._tidied: dict[Expr, Expr] = {}
        self._factors: dict[Expr, Factors] = {}

    def signs(self, factor: Expr) -> Signs:
        """The signs that a real factor can have."""
        raise NotImplementedError

    def sign_of_factor(self, factor: Expr) -> Expr:
        raise NotImplementedError

    def assume(self, factor: Expr, signs: Signs) -> None:
        """Note the signs that a real factor can have, whatever its indices."""
        raise NotImplementedError

    def at_pole(self) -> Expr:
        """What stands for 1 / 0. Proofs show first that no such value is ever used."""
        return ZERO

    def as_number(self, expr: Expr) -> Expr:
        """Its value if that is one number in the whole region, and otherwise itself."""
        return expr

    def atom(self, atom: Atom) -> Expr:
        symbol = self.table.symbol(atom)
        return self.solved.get(symbol, symbol)

    def delta(self, first: Index, second: Index) -> Expr:
        if first == second or first.role == second.role == Role.FIXED:
            return ONE if first == second else ZERO
        return self.atom(Delta(*sorted((first, second))))

    def rename(self, expr: Expr, renaming: Mapping[Index, Index]) -> Expr:
        return Change(self, renaming)(expr)

    def conj(self, expr: Expr) -> Expr:
        return expr if self.table.plainly_real(expr) else Change(self, conjugates=True)(expr)

    def product(self, *factors: Expr) -> Expr:
        single: list[Expr] = []
        sums: list[Expr] = []
        for factor in factors:
            if factor is ZERO:
                return ZERO
            (sums if factor.is_Add else single).append(factor)
        result = self.tidy(multiplied(*single))
        for factor in sums:
            left = monomials(result)
            self.table.spend(len(left) * len(factor.args))
            result = added(*[self.tidy(multiplied(x, y)) for x in left for y in factor.args])
        return result

    def tidy(self, monomial: Expr) -> Expr:
        """A monomial, with the laws of its atoms applied."""
        if (found := self._tidied.get(monomial)) is None:
            self.table.spend(1)
            found = self._tidied[monomial] = self._apply_laws(monomial)
        return found

    def _apply_laws(self, monomial: Expr) -> Expr:
        powers = [(x, k, self.table[x]) for x, k in parts(monomial)[1]]
        for symbol, exponent, record in powers:
            simpler = record.atom.raised(self, exponent)
            if simpler is not None:
                return self.product(without(monomial, raised(symbol, exponent)), simpler)
        for symbol, _, record in powers:
            if isinstance(atom := record.atom, Delta) and any(
                atom.second in other.free for _, _, other in powers if other is not record
            ):
                rest = self.rename(without(monomial, symbol), {atom.second: atom.first})
                return self.product(symbol, rest)
        return monomial

    def power(self, base: Expr, exponent: Expr) -> Expr:
        """A whole power."""
        if exponent is ONE:
            return base
        if abs(exponent) > _LARGEST_EXPONENT:
            raise OutOfReach(f"a power of {exponent} is too large to expand")
        if exponent == 1:
            return base
        if exponent >= 0:
            return self.product(*[base] * int(exponent))
        scale, factors = self.factors(base)
        if scale == 0:
            return self.at_pole()
        inverses = (self._inverse(factor, k * exponent) for factor, k in factors)
        return self.product(scale**exponent, *inverses)

    def _inverse(self, factor: Expr, exponent: Expr) -> Expr:
        if factor.is_Symbol and (exponent > 0 or self.table[factor].atom.inverts_itself):
            return self.tidy(factor**exponent)
        nonzero = self.nonzero(factor)
        if nonzero == 1:
            return (factor if factor.is_Symbol else self.atom(Group(factor))) ** exponent
        return self.at_pole() if nonzero == 0 else self.atom(Guarded(factor)) ** -exponent

    def factors(self, expr: Expr) -> Factors:
        """A scale, and powers of atoms and of sums."""
        if expr not in self._factors:
            self._factors[expr] = factorise(self.table, self.tidy, expr)
        return self._factors[expr]

    def real_factors(self, expr: Expr) -> Factors:
        """The same for a real value, with a rational scale and real factors."""
        scale, factors = self.factors(expr)
        real = [(factor, k) for factor, k in factors if self.conj(factor) == factor]
        if scale.is_Rational and len(real) == len(factors):
            return scale, factors
        rest = (self._multiplied_out(*power) for power in factors if power not in real)
        scale, rest = primitive(self.table, self.product(scale, *rest))
        return scale, (*real, (rest, ONE))

    def _multiplied_out(self, factor: Expr, exponent: Expr) -> Expr:
        return factor**exponent if factor.is_Symbol else self.power(factor, exponent)

    def sign(self, expr: Expr) -> Expr:
        """The sign of a real value."""
        scale, factors = self.real_factors(expr)
        signs = [sympy.sign(scale)]
        for factor, exponent in factors:
            like = self._simpler_in_sign(factor)
            sign = self.sign_of_factor(factor) if like is None else self.sign(like)
            signs += [sign] if exponent.is_odd else [sign, sign]
        return self.product(*signs)

    def nonzero(self, expr: Expr) -> Expr:
        """1 where a real or complex value is not zero, else 0."""
        scale, factors = self.factors(expr)
        signs = [ZERO if scale == 0 else ONE]
        for factor, _ in factors:
            like = self._simpler_in_sign(factor)
            if like is not None:
                signs.append(self.nonzero(like))
            elif not self._has_real_part(factor):
                signs += [self.sign_of_factor(self.real_measure(factor))] * 2
        return self.product(*signs)

    def _simpler_in_sign(self, factor: Expr) -> Expr | None:
        atom = self.table.atom_of(factor)
        return atom.sign_like(self) if atom else None

    def _has_real_part(self, factor: Expr) -> bool:
        """Whether a complex sum is known to be off the imaginary axis."""
        if not factor.is_Add or self.conj(factor) == factor:
            return False
        scale, real_part = primitive(self.table, factor + self.conj(factor))
        return scale != 0 and 0 not in self.signs(real_part)

    def real_measure(self, factor: Expr) -> Expr:
        """The factor if it is real, else a multiple of its squared modulus."""
        if self.conj(factor) == factor:
            return factor
        scale, square = primitive(self.table, self.product(factor, self.conj(factor)))
        self.assume(square, Signs({0, int(sympy.sign(scale))}))
        return square

    def denominators(self, expr: Expr) -> dict[Expr, Expr]:
        """The highest power by which each atom divides."""
        highest: dict[Expr, Expr] = {}
        for symbol, exponent in (power for x in monomials(expr) for power in parts(x)[1]):
            if exponent < 0:
                highest[symbol] = max(highest.get(symbol, ZERO), -exponent)
        return highest

    def numerator(self, expr: Expr) -> Expr:
        """A nonzero multiple of the expression that divides by no sum."""
        while True:
            highest = self.denominators(expr)
            groups = [x for x in self.table.symbols(expr) if isinstance(self.table[x].atom, Group)]
            if not groups:
                return expr
            expr = self.cancel(expr, groups[-1] ** highest[groups[-1]])

    def cancel(self, expr: Expr, multiplier: Expr) -> Expr:
        """The product with a monomial whose groups cancel before they are multiplied out."""
        return sympy.Add(*(self.tidy(multiplied(term, multiplier)) for term in monomials(expr)))
