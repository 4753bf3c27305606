"""Cells: regions of the inputs in which some expressions have known signs."""

from __future__ import annotations

import math
from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass
from itertools import combinations, product

import sympy

from ..outcomes import OutOfReach
from .atoms import ANY_SIGN, ONE, ZERO, Signs, Table, Unary
from .factors import primitive
from .functions import Exp, Log, Magnitude, log
from .indices import Role, numbered
from .inequalities import inequalities, may_hold
from .leaves import Entry
from .monomials import Expr, monomials, parts
from .ring import Change, Ring
from .sums import canonical_order
from .wholes import as_whole, opened, varying_part

Path = tuple[tuple[Expr, int], ...]
# For a set of arrays, the signs of expressions in them, whatever their indices.
Facts = dict[frozenset[str], dict[Expr, Signs]]

_DEEPEST_PATH = 24


class Split(Exception):
    """The answer depends on the sign of a factor."""

    def __init__(self, factor: Expr) -> None:
        self.factor = factor


class Pole(Exception):
    """A division by zero, or a logarithm of it."""


@dataclass(frozen=True)
class Sign(Unary):
    """The sign of a real factor."""

    solvable = False
    always_real = True
    inverts_itself = True

    def rebuilt(self, change: Change) -> Expr:
        return change.ring.sign(change.of_real_value()(self.argument))

    def raised(self, ring: Ring, exponent: Expr) -> Expr | None:
        if exponent is ONE:
            return None
        symbol, signs = ring.atom(self), ring.signs(self.argument)
        if exponent.is_odd:
            return symbol
        if signs != ANY_SIGN:
            return sum(signs) * symbol if 0 in signs else ONE
        return None if exponent == 2 else symbol**2

    def signs(self, ring: Ring) -> Signs:
        return ring.signs(self.argument)

    def sign_like(self, ring: Ring) -> Expr | None:
        return self.argument


class Cell(Ring):
    """An eager cell raises Split at an unknown sign. Otherwise that sign becomes an atom."""

    def __init__(
        self,
        table: Table,
        facts: Facts,
        eager: bool = False,
        path: Path = (),
        solved: Mapping[Expr, Expr] | None = None,
        decided: Mapping[Expr, Signs] | None = None,
    ) -> None:
        super().__init__(table, solved or {})
        self.facts = facts
        self.eager = eager
        self.path = path
        self.decided = dict(decided or {})
        self._signs: dict[Expr, Signs] = {}

    def again(self, eager: bool = False) -> Cell:
        """The same region, with nothing remembered from before its latest facts."""
        return Cell(self.table, self.facts, eager, self.path, self.solved, self.decided)

    def adopt(self, expr: Expr) -> Expr:
        """An expression of a larger cell, simplified by what this one knows."""
        return Change(self, everything=True)(expr)

    def at_pole(self) -> Expr:
        if self.eager:
            raise Pole
        return ZERO

    def as_number(self, expr: Expr) -> Expr:
        equals = (expr - factor for factor, sign in self.path if sign == 0)
        return next((x for x in equals if x.is_Rational), expr)

    def is_zero(self, expr: Expr) -> bool:
        numerator = self.numerator(expr)
        while self.table.wholes and (longer := opened(self, numerator)) is not None:
            numerator = self.numerator(longer)
        if numerator == 0 or all(sign != 0 for _, sign in self.path):
            return bool(numerator == 0)
        return any(
            self.decided.get(factor) == Signs({0}) for factor, _ in self.factors(numerator)[1]
        )

    def assume(self, factor: Expr, signs: Signs) -> None:
        self._signs.pop(factor, None)
        if self.path:  # it was found with this cell's knowledge, so it holds here alone
            self.decided[factor] = self.decided.get(factor, ANY_SIGN) & signs
            return
        known = self.facts.setdefault(self._arrays(factor), {})
        for instance in (factor, *self.diagonals(factor)):
            flip, pattern = self._pattern(instance)
            if not pattern.is_Rational:
                known[pattern] = known.get(pattern, ANY_SIGN) & {flip * sign for sign in signs}

    def keep_whole(self, expr: Expr) -> None:
        """From now on, `with_whole` knows this real value, whatever its indices."""
        if found := varying_part(self, expr):
            known = self.table.wholes.setdefault(len(monomials(found[2])), set())
            known.add(self._pattern(found[2])[1])

    def with_whole(self, expr: Expr) -> Expr:
        """The same value, as a number and a multiple of one atom if its varying part is kept."""
        found = varying_part(self, expr)
        known = found and self.table.wholes.get(len(monomials(found[2])))
        is_kept = found and known and self._pattern(found[2])[1] in known
        return as_whole(self, expr) if is_kept else expr

    def diagonals(self, expr: Expr) -> Iterator[Expr]:
        """The expression with any two of its indices made equal."""
        for first, second in combinations(sorted(self.table.free(expr)), 2):
            if first.size == second.size and second.role != Role.FIXED:
                yield self.rename(expr, {second: first})

    def sign_of_factor(self, factor: Expr) -> Expr:
        signs = self.signs(factor)
        if len(signs) <= 1:
            return sympy.Integer(sum(signs))
        like = self._sign_like(factor)
        if like is not None:
            return self.sign(like)
        if self.eager:
            raise Split(self.pivot(factor))
        return self._sign_by_cases(factor) or self.atom(Sign(factor))

    def _sign_by_cases(self, factor: Expr) -> Expr | None:
        """The sign of a polynomial in one sign, as the parabola through its three values."""
        symbols = self.table.symbols(factor)
        if len(symbols) != 1 or not isinstance(self.table[symbols[0]].atom, Sign):
            return None
        (x,) = symbols
        low, middle, high = (sympy.sign(factor.subs(x, value)) for value in (-1, 0, 1))
        return middle + (high - low) / 2 * x + ((high + low) / 2 - middle) * self.product(x, x)

    def signs(self, factor: Expr) -> Signs:
        if factor not in self._signs:
            signs = self._plain_signs(factor)
            if len(signs) > 1 and self.decided:
                signs = Signs(sign for sign in sorted(signs) if self._may_have(factor, sign))
            self._signs[factor] = signs
        return self._signs[factor]

    def pivot(self, factor: Expr) -> Expr:
        """What to split on to learn a factor's sign: a sum of squares is zero where each is."""
        if factor.is_Add and self._signs_by_terms(factor) != ANY_SIGN:
            for symbol in self.table.symbols(factor):
                if self.table[symbol].atom.solvable and 0 in self.signs(symbol):
                    return symbol
        return factor

    def children(self, factor: Expr) -> Iterator[Cell]:
        """The parts of this cell, by the sign of a factor, less those that are plainly empty."""
        if len(self.path) >= _DEEPEST_PATH:
            raise OutOfReach("the formulas switch between too many branches")
        self.table.spend(200)
        for sign in sorted(self.signs(factor), key=lambda sign: sign == 0):
            solved = self._solved_with(factor) if sign == 0 else self.solved
            child = Cell(self.table, self.facts, False, (*self.path, (factor, sign)), solved)
            if solved is self.solved:
                child.decided = {**self.decided, factor: Signs({sign})}
            elif not all(child._decide(*step) for step in child.path * 2):
                continue
            yield child.again(self.eager)

    def _decide(self, factor: Expr, sign: int) -> bool:
        """Note an earlier decision in terms of the unsolved atoms; False if it cannot hold."""
        formula = self.again().sign(self.again().adopt(factor))
        atoms = {x: self.table[x].atom for x in self.table.symbols(formula)}
        arguments = [atom.argument for atom in atoms.values() if isinstance(atom, Sign)]
        options = [
            values
            for values in product(*(sorted(self.again().signs(x)) for x in arguments))
            if formula.xreplace(dict(zip(atoms, values, strict=True))) == sign
        ]
        self.decided.update(zip(arguments, map(Signs, zip(*options, strict=True)), strict=False))
        return bool(options)

    def _solved_with(self, factor: Expr) -> Mapping[Expr, Expr]:
        """The solutions so far, and that of factor = 0 if it is linear in some atom."""
        lazy = self.again()
        symbols = self.table.symbols(factor)
        for symbol in sorted(symbols, key=lambda x: len(self.table[x].inside)):
            record = self.table[symbol]
            linear = (x for x in monomials(factor) if (symbol, ONE) in parts(x)[1])
            weight = sympy.Add(*(term / symbol for term in linear))
            rest = factor - lazy.product(weight, symbol)
            alone = symbol not in self.table.inside(weight, rest)
            if record.atom.solvable and record.plainly_real and alone and lazy.nonzero(weight) == 1:
                solution = {symbol: lazy.product(-rest, lazy.power(weight, -ONE))}
                after = Cell(self.table, self.facts, False, (), solution, self.decided)
                return {**{x: after.adopt(y) for x, y in self.solved.items()}, **solution}
        return self.solved

    def _arrays(self, expr: Expr) -> frozenset[str]:
        return frozenset(entry.name for entry in self.table.within(expr, Entry))

    def _pattern(self, factor: Expr) -> tuple[int, Expr]:
        """The factor with standard names for its indices, and the sign that this costs."""
        free = (index for index in self.table.free(factor) if index.role != Role.FIXED)
        indices = canonical_order(self, free, monomials(factor))
        names = numbered((index.size for index in indices), Role.PATTERN)
        scale, pattern = primitive(
            self.table, self.rename(factor, dict(zip(indices, names, strict=True)))
        )
        return int(sympy.sign(scale)), pattern

    def _plain_signs(self, factor: Expr) -> Signs:
        signs = self.decided.get(factor, ANY_SIGN)
        if factor.is_Symbol:
            atom = self.table[factor].atom
            like = None if isinstance(atom, Magnitude) else atom.sign_like(self)
            signs &= atom.signs(self) if like is None else self.signs(like)
        else:
            signs &= self._signs_by_terms(factor)
        if len(signs) > 1:
            signs &= self._signs_by_sympy(factor)
        if len(signs) > 1 and (known := self.facts.get(self._arrays(factor))):
            flip, pattern = self._pattern(factor)
            signs &= {flip * sign for sign in known.get(pattern, ANY_SIGN)}
        return signs

    def _signs_of_monomial(self, monomial: Expr) -> Signs:
        coefficient, powers = parts(monomial)
        is_real = self.table.plainly_real(monomial)
        if not coefficient.is_Rational or not (
            is_real or all(self.conj(x) == x for x, _ in powers)
        ):
            return ANY_SIGN
        signs = {1 if coefficient.p > 0 else -1 if coefficient.p else 0}
        for x, k in powers:
            signs = {s * (t if k.is_odd else abs(t)) for t in self.signs(x) for s in signs}
        return Signs(signs)

    def _signs_by_terms(self, expr: Expr) -> Signs:
        each = [self._signs_of_monomial(term) for term in monomials(expr)]
        if len(each) == 1:
            return each[0]
        union = Signs({0}).union(*each)
        if union == ANY_SIGN:
            return union
        return union if all(0 in signs for signs in each) else union - {0}

    def _signs_by_sympy(self, factor: Expr) -> Signs:
        """For a constant, and for a polynomial in one atom that has no real root."""
        symbols = self.table.symbols(factor)
        if not self.table.plainly_real(factor):
            return ANY_SIGN
        value = self._number(factor)
        if len(symbols) == 1 and factor.is_Add and factor.is_polynomial(symbols[0]):
            polynomial = sympy.Poly(factor, symbols[0])
            if polynomial.degree() in (2, 4, 6) and not polynomial.count_roots():
                value = polynomial.LC()
        if value.is_number and (value.is_positive or value.is_negative):
            return Signs({1 if value.is_positive else -1})
        return ANY_SIGN

    def _number(self, expr: Expr) -> Expr:
        if self.table.within(expr, Entry):
            return expr
        numbers = {x: self.table[x].atom.number(self._number) for x in self.table.symbols(expr)}
        return expr.xreplace({x: value for x, value in numbers.items() if value is not None})

    def _may_have(self, factor: Expr, sign: int) -> bool:
        known = {**self.decided, factor: Signs({sign})}
        unknowns = [term.as_coeff_Mul()[1] for x in known if x.is_Add for term in x.args]
        plain = Cell(self.table, self.facts)
        plain._signs = {x: signs for x, signs in self.decided.items() if x.is_Symbol}
        bounds = [(x, plain._signs_of_monomial(x)) for x in unknowns]
        system = (row for pair in (*known.items(), *bounds) for row in inequalities(*pair))
        return may_hold(self.table, system)

    def _sign_like(self, factor: Expr) -> Expr | None:
        """Compares logarithms, roots and exponentials by their arguments."""
        atom = self.table.atom_of(factor)
        if isinstance(atom, Log) and 0 not in self.signs(atom.argument):
            return self.power(atom.argument, sympy.Integer(2)) - 1
        if len(monomials(factor)) != 2 or not self.table.plainly_real(factor):
            return None
        atoms = [self.table[symbol].atom for symbol in self.table.symbols(factor)]
        low, high = sorted(factor.args, key=lambda term: term.as_coeff_Mul()[0])
        if self._signs_of_monomial(low) != {-1} or self._signs_of_monomial(high) != {1}:
            return None
        if all(isinstance(atom, Exp) for atom in atoms):
            return log(self, high) - log(self, low)
        roots = [(x, k) for term in (low, high) for x, k in parts(term)[1] if not k.is_Integer]
        if roots and all(isinstance(self.table[x].atom, Magnitude) for x, _ in roots):
            degree = sympy.Integer(math.lcm(*(k.q for _, k in roots)))
            return self.power(high, degree) - self.power(-low, degree)
        return None


def explore(cell: Cell, check: Callable[[Cell], None]) -> None:
    """Run a check in every part of a cell, splitting it as far as the check needs."""
    try:
        check(cell)
    except Split as split:
        for child in cell.children(split.factor):
            explore(child, check)
