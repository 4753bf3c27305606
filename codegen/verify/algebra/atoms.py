"""Atoms: what a polynomial is a polynomial in. SymPy sees each one as a plain symbol."""

from __future__ import annotations

import enum
from collections.abc import Callable, Set
from dataclasses import dataclass
from functools import cache, lru_cache
from typing import TYPE_CHECKING, Any, ClassVar, TypeVar

import sympy

from ..outcomes import OutOfReach
from .indices import Index, Indices
from .monomials import Expr, monomials, parts

if TYPE_CHECKING:
    from .ring import Change, Ring

Signs = frozenset[int]
Slope = Callable[[Expr], Expr]
SomeAtom = TypeVar("SomeAtom", bound="Atom")

ZERO, ONE, HALF = sympy.S.Zero, sympy.S.One, sympy.S.Half
ANY_SIGN, POSITIVE, NONNEGATIVE = Signs({-1, 0, 1}), Signs({1}), Signs({0, 1})

MOST_STEPS = 60_000
_NO_INDICES = frozenset[Index]()


@dataclass(frozen=True)
class Atom:
    """A quantity that the algebra does not look into, with the few laws that it obeys."""

    solvable: ClassVar[bool] = True  # whether an equation may replace it by its solution
    always_real: ClassVar[bool] = False
    inverts_itself: ClassVar[bool] = False  # a negative power needs no proof that it is not zero
    usual_signs: ClassVar[Signs] = ANY_SIGN

    def children(self) -> tuple[Expr, ...]:
        return ()

    def indices(self) -> Indices:
        """The free indices that are not in its children."""
        return ()

    def binds(self) -> Indices:
        return ()

    def is_complex(self) -> bool:
        """Whether it may be complex although its children are real."""
        return bool(getattr(self, "side", 0))

    def changed(self, change: Change, exponent: Expr) -> Expr:
        """This power of it, built anew from changed parts."""
        return change.ring.power(self.rebuilt(change), exponent)

    def rebuilt(self, change: Change) -> Expr:
        return change.ring.atom(self)

    def raised(self, ring: Ring, exponent: Expr) -> Expr | None:
        """A simpler form of this power of it, if there is one."""
        return None

    def derivative(self, ring: Ring, slope: Slope) -> Expr:
        """Its derivative, given that of any expression."""
        return ZERO

    def signs(self, ring: Ring) -> Signs:
        """The signs that it can have, if it is real."""
        return self.usual_signs

    def sign_like(self, ring: Ring) -> Expr | None:
        """A simpler expression that has the same sign, and is zero in the same places."""
        return None

    def number(self, value_of: Callable[[Expr], Expr]) -> Expr | None:
        """SymPy's own form of it, given that of its children, if it is a constant."""
        return None


@dataclass(frozen=True)
class Unary(Atom):
    argument: Expr

    def children(self) -> tuple[Expr, ...]:
        return (self.argument,)


@dataclass(frozen=True)
class Indicator(Atom):
    """It is 0 or 1."""

    solvable = False
    always_real = True
    usual_signs = NONNEGATIVE

    def raised(self, ring: Ring, exponent: Expr) -> Expr | None:
        return None if exponent is ONE else ring.atom(self)


@dataclass(slots=True)
class Record:
    """What is known of an atom at a glance. `inside` holds it and all the atoms within it."""

    atom: Atom
    order: int
    free: frozenset[Index]
    height: int
    inside: Set[Expr]
    plainly_real: bool


class Symbol(sympy.Symbol):  # type: ignore[misc]
    """There is one of each name, so it needs none of SymPy's slow hashing and comparing.

    SymPy orders the factors of a product by the names of their classes, so that name must stay.
    """

    __slots__ = ()
    __hash__ = object.__hash__
    __eq__ = object.__eq__


@cache
def _symbol(order: int) -> Expr:
    """Always the same object, so that remembered monomials are found without comparing them."""
    return Symbol(f"a{order}")


@lru_cache(maxsize=1 << 16)
def _symbols_of(expr: Expr) -> tuple[Expr, ...]:
    return tuple({x: None for term in monomials(expr) for x, _ in parts(term)[1]})


class Kept(enum.Flag):
    """What a proof leaves unopened. It then knows fewer identities, but follows signs better."""

    NOTHING = 0
    ANGLES = enum.auto()  # real sines and cosines
    WHOLES = enum.auto()  # the arguments of inverse functions
    HALF_ANGLES = enum.auto()  # the arcsin or arcsinh that an arccos or arccosh is twice


class Table:
    """The atoms of one proof, and its budget of steps."""

    def __init__(self, steps: int = MOST_STEPS, kept: Kept = Kept.NOTHING) -> None:
        self.kept = kept
        self.wholes: dict[int, set[Expr]] = {}  # their patterns, by the number of terms
        self._symbols: dict[Atom, Expr] = {}
        self._records: dict[Expr, Record] = {}
        self._free: dict[Expr, frozenset[Index]] = {}
        self._plainly_real: dict[Expr, bool] = {}
        self.steps_left = steps

    def __getitem__(self, symbol: Expr) -> Record:
        return self._records[symbol]

    def atom_of(self, expr: Expr) -> Atom | None:
        """The atom, if the expression is just one."""
        return self._records[expr].atom if expr.is_Symbol else None

    def spend(self, steps: int) -> None:
        self.steps_left -= steps
        if self.steps_left < 0:
            raise OutOfReach("the proof ran out of steps")

    def symbol(self, atom: Atom) -> Expr:
        if (symbol := self._symbols.get(atom)) is None:
            order, children = len(self._symbols), atom.children()
            symbol = self._symbols[atom] = _symbol(order)
            free, height, inside, bound = _NO_INDICES, 0, {symbol}, atom.binds()
            for record in self._top(children) if children else ():
                free |= record.free
                inside |= record.inside
                height = max(height, record.height)
            self._free[symbol] = free = free.difference(bound).union(atom.indices())
            real = atom.always_real or (not atom.is_complex() and self.plainly_real(*children))
            self._records[symbol] = Record(atom, order, free, height + bool(bound), inside, real)
        return symbol

    def symbols(self, *exprs: Expr) -> list[Expr]:
        """The symbols at the top of these expressions, oldest first."""
        found = {symbol for expr in exprs for symbol in _symbols_of(expr)}
        return sorted(found, key=lambda symbol: self._records[symbol].order)

    def _top(self, exprs: tuple[Expr, ...]) -> list[Record]:
        return [self._records[symbol] for expr in exprs for symbol in _symbols_of(expr)]

    def free(self, expr: Expr) -> frozenset[Index]:
        if (found := self._free.get(expr)) is None:
            found = self._free[expr] = _NO_INDICES.union(*[x.free for x in self._top((expr,))])
        return found

    def height(self, *exprs: Expr) -> int:
        """How deeply binders nest."""
        return max([record.height for record in self._top(exprs)], default=0)

    def inside(self, *exprs: Expr) -> frozenset[Expr]:
        return frozenset().union(*[record.inside for record in self._top(exprs)])

    def within(self, expr: Expr, kind: type[SomeAtom]) -> list[SomeAtom]:
        """The atoms of one kind, at any depth."""
        records = map(self._records.__getitem__, self.inside(expr))
        found = {x.order: x.atom for x in records if isinstance(x.atom, kind)}
        return [found[order] for order in sorted(found)]

    def plainly_real(self, *exprs: Expr) -> bool:
        for expr in exprs:
            if (real := self._plainly_real.get(expr)) is None:
                real = all(parts(term)[0].is_Rational for term in monomials(expr))
                real = real and all(record.plainly_real for record in self._top((expr,)))
                self._plainly_real[expr] = real
            if not real:
                return False
        return True

    def rank(self, expr: Expr) -> list[tuple[Any, ...]]:
        """A key that orders expressions, and ignores their scale."""
        return sorted(map(self.monomial_rank, monomials(expr)))

    def monomial_rank(self, monomial: Expr) -> tuple[Any, ...]:
        coefficient, powers = parts(monomial)
        ranked = sorted([(self._records[x].order, k.p, k.q) for x, k in powers])
        return (not powers, tuple(ranked), not coefficient.is_Rational)
