"""Exponentials, logarithms, roots and special functions.

A complex function with a branch cut has a `side`: 1 for the principal branch, and -1 for its
mirror image, which differs on the cut alone. A real function has side 0.
"""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import cache

import sympy

from ..outcomes import OutOfReach
from .atoms import HALF, NONNEGATIVE, ONE, POSITIVE, ZERO, Kept, Signs, Slope, Unary
from .leaves import Pi
from .monomials import Expr, monomials
from .ring import Change, Group, Guarded, Ring

_ARGUMENT = sympy.Symbol("u")
_MADE_OF_EXPONENTIALS = ("sin", "cos", "tan", "sinh", "cosh", "tanh")
# f(u) = 2 * inverse(sqrt(way * (u - 1) / 2)), which is how stable formulas write them.
_BY_HALVES = {"acos": ("asin", -1), "acosh": ("asinh", 1)}


@dataclass(frozen=True)
class Exp(Unary):
    """The exponential of a monomial. Its exponent may be any rational."""

    solvable = False
    inverts_itself = True
    usual_signs = POSITIVE

    def changed(self, change: Change, exponent: Expr) -> Expr:
        return exp(change.ring, exponent * change(self.argument))

    def derivative(self, ring: Ring, slope: Slope) -> Expr:
        return ring.product(ring.atom(self), slope(self.argument))

    def sign_like(self, ring: Ring) -> Expr | None:
        return ONE

    def number(self, value_of: Callable[[Expr], Expr]) -> Expr | None:
        return sympy.exp(value_of(self.argument))


@dataclass(frozen=True)
class Log(Unary):
    """The logarithm of a real factor's absolute value."""

    always_real = True

    def rebuilt(self, change: Change) -> Expr:
        return log(change.ring, change.of_real_value()(self.argument))

    def derivative(self, ring: Ring, slope: Slope) -> Expr:
        return ring.product(slope(self.argument), ring.power(self.argument, -ONE))

    def number(self, value_of: Callable[[Expr], Expr]) -> Expr | None:
        return sympy.log(abs(value_of(self.argument)))


@dataclass(frozen=True)
class Magnitude(Unary):
    """A real factor's absolute value. In normal form its exponent lies between 0 and 1."""

    solvable = False
    always_real = True
    inverts_itself = True

    def changed(self, change: Change, exponent: Expr) -> Expr:
        argument = change.of_real_value()(self.argument)
        return root(change.ring, change.ring.as_number(argument), exponent)

    def raised(self, ring: Ring, exponent: Expr) -> Expr | None:
        whole = sympy.floor(exponent)
        if whole == 0:
            return None
        sign = ring.sign(self.argument) if whole.is_odd else ONE
        rest = ring.atom(self) ** (exponent - whole)
        return ring.product(sign, rest, ring.power(self.argument, whole))

    def derivative(self, ring: Ring, slope: Slope) -> Expr:
        return ring.product(ring.sign(self.argument), slope(self.argument))

    def signs(self, ring: Ring) -> Signs:
        return NONNEGATIVE if 0 in ring.signs(self.argument) else POSITIVE

    def sign_like(self, ring: Ring) -> Expr | None:
        return ring.nonzero(self.argument)

    def number(self, value_of: Callable[[Expr], Expr]) -> Expr | None:
        return abs(value_of(self.argument))


@dataclass(frozen=True)
class Cut(Unary):
    """A function that has a branch cut, unless its side is 0."""

    side: int


@dataclass(frozen=True)
class ComplexLog(Cut):
    def rebuilt(self, change: Change) -> Expr:
        return complex_log(change.ring, change(self.argument), change.side(self.side))

    def derivative(self, ring: Ring, slope: Slope) -> Expr:
        return ring.product(slope(self.argument), ring.power(self.argument, -ONE))


@dataclass(frozen=True)
class ComplexBase(Cut):
    """The base of a complex root. In normal form its exponent lies between 0 and 1."""

    solvable = False
    inverts_itself = True

    def changed(self, change: Change, exponent: Expr) -> Expr:
        return complex_root(change.ring, change(self.argument), exponent, change.side(self.side))

    def raised(self, ring: Ring, exponent: Expr) -> Expr | None:
        whole = sympy.floor(exponent)
        rest = ring.atom(self) ** (exponent - whole)
        return None if whole == 0 else ring.product(rest, ring.power(self.argument, whole))

    def derivative(self, ring: Ring, slope: Slope) -> Expr:
        return slope(self.argument)

    def sign_like(self, ring: Ring) -> Expr | None:
        return ring.nonzero(self.argument)


@dataclass(frozen=True)
class Call(Cut):
    """One of SymPy's functions, with SymPy's derivative."""

    name: str

    def rebuilt(self, change: Change) -> Expr:
        return call(change.ring, self.name, change(self.argument), change.side(self.side))

    def derivative(self, ring: Ring, slope: Slope) -> Expr:
        outer = _from_sympy(ring, _derivative(self.name), self.argument, self.side)
        return ring.product(outer, slope(self.argument))


def exp(ring: Ring, expr: Expr) -> Expr:
    factors = []
    for scale, rest in (term.as_coeff_Mul() for term in monomials(expr)):
        atom = ring.table.atom_of(rest)
        if isinstance(atom, Log):
            factors.append(root(ring, atom.argument, scale))
        elif isinstance(atom, ComplexLog):
            factors.append(complex_root(ring, atom.argument, scale, atom.side))
        elif scale.is_Integer and (turn := _turn(ring, rest)) is not None:
            factors.append(ring.power(turn if scale > 0 else ring.conj(turn), abs(scale)))
        else:
            factors.append(ring.atom(Exp(rest)) ** scale)
    return ring.product(*factors)


def _turn(ring: Ring, monomial: Expr) -> Expr | None:
    """cos(a) + i sin(a), if the monomial is i * a, where a is a real arcsin, arccos or arctan."""
    angle = ring.table.atom_of(monomial / sympy.I) if monomial.has(sympy.I) else None
    if not (isinstance(angle, Call) and angle.side == 0 and angle.name in ("asin", "acos", "atan")):
        return None
    cos, sin = (call(ring, name, ring.atom(angle), 0) for name in ("cos", "sin"))
    return cos + ring.product(sympy.I, sin)


def _magnitudes(ring: Ring, expr: Expr, power: Expr) -> Iterator[tuple[Expr, Expr]]:
    """Primes, atoms and sums, with powers whose product is this power of abs(expr)."""
    scale, factors = ring.real_factors(expr)
    for prime, exponent in sorted(sympy.factorrat(abs(scale), limit=1000).items()):
        yield sympy.Integer(prime), exponent * power
    for factor, exponent in factors:
        atom = ring.table.atom_of(factor)
        if isinstance(atom, Group | Guarded | Magnitude):
            direction = -1 if isinstance(atom, Guarded) else 1
            yield from _magnitudes(ring, atom.argument, direction * exponent * power)
        else:
            yield factor, exponent * power


def _exponent_of(ring: Ring, factor: Expr) -> Expr | None:
    atom = ring.table.atom_of(factor)
    return atom.argument if isinstance(atom, Exp) else None


def log(ring: Ring, expr: Expr) -> Expr:
    """The logarithm of a real value's absolute value."""
    if ring.factors(expr)[0] == 0:
        return ring.at_pole()
    terms = []
    for factor, power in _magnitudes(ring, expr, ONE):
        exponent = _exponent_of(ring, factor)
        terms.append(power * (ring.atom(Log(factor)) if exponent is None else exponent))
    return sympy.Add(*terms)


def root(ring: Ring, expr: Expr, exponent: Expr) -> Expr:
    """A rational power of a real value's absolute value."""
    if ring.factors(expr)[0] == 0:
        return ZERO if exponent > 0 else ring.at_pole()
    factors = []
    for factor, power in _magnitudes(ring, expr, exponent):
        is_exponential = _exponent_of(ring, factor) is not None
        factors.append((factor if is_exponential else ring.atom(Magnitude(factor))) ** power)
    return ring.product(*factors)


def modulus(ring: Ring, expr: Expr) -> Expr:
    """The absolute value of a complex value."""
    scale, factors = ring.factors(expr)
    moduli = [abs(scale)]
    for factor, exponent in factors:
        inner = _exponent_of(ring, factor)
        if inner is None:
            ring.real_measure(factor)  # notes that the square is not negative
            moduli.append(root(ring, ring.product(factor, ring.conj(factor)), exponent * HALF))
        else:
            moduli.append(exp(ring, exponent * HALF * (inner + ring.conj(inner))))
    return ring.product(*moduli)


def complex_log(ring: Ring, expr: Expr, side: int) -> Expr:
    if expr.is_Rational and expr >= 0:
        return log(ring, expr)
    return ring.atom(ComplexLog(expr, side))


def complex_root(ring: Ring, expr: Expr, exponent: Expr, side: int) -> Expr:
    if expr.is_Rational and expr >= 0:
        return root(ring, expr, exponent)
    return ring.tidy(ring.atom(ComplexBase(expr, side)) ** exponent)


def call(ring: Ring, name: str, argument: Expr, side: int) -> Expr:
    """SymPy's function of this name."""
    function = getattr(sympy, name)
    if Kept.HALF_ANGLES in ring.table.kept and side == 0 and name in _BY_HALVES:
        inverse, way = _BY_HALVES[name]
        return 2 * call(ring, inverse, root(ring, way * (argument - 1) / 2, HALF), 0)
    if isinstance(inner := ring.table.atom_of(argument), Call):
        composed = function(getattr(sympy, inner.name)(_ARGUMENT))  # such as cos(asin(u))
        if not composed.atoms(sympy.Function):
            return _from_sympy(ring, composed, inner.argument, inner.side)
    is_kept = Kept.ANGLES in ring.table.kept and side == 0 and name in ("sin", "cos")
    if name in _MADE_OF_EXPONENTIALS and not is_kept:
        return _from_sympy(ring, _as_exponentials(name), argument, side)
    if side == 0 and argument.is_Rational and not function(argument).atoms(sympy.Function):
        return _from_sympy(ring, function(argument), argument, side)
    if side == 0 and (parity := _parity(name)):
        leading = min(monomials(argument), key=ring.table.monomial_rank)
        if leading.as_coeff_Mul()[0] < 0:
            return parity * call(ring, name, -argument, side)
    value = ring.atom(Call(argument, side, name))
    for way in (1, -1) if name == "erf" and side == 0 and value.is_Symbol else ():
        ring.assume(value + way, Signs({way}))
    return value


@cache
def _parity(name: str) -> int:
    """1 for an even function, -1 for an odd one, else 0."""
    here, opposite = (getattr(sympy, name)(x) for x in (_ARGUMENT, -_ARGUMENT))
    return int(opposite == here) - int(opposite == -here)


@cache
def _as_exponentials(name: str) -> Expr:
    return getattr(sympy, name)(_ARGUMENT).rewrite(sympy.exp)


@cache
def _derivative(name: str) -> Expr:
    return sympy.diff(getattr(sympy, name)(_ARGUMENT), _ARGUMENT)


def _from_sympy(ring: Ring, formula: Expr, argument: Expr, side: int) -> Expr:
    if formula == _ARGUMENT:
        return argument
    if formula.is_Rational or formula is sympy.I:
        return formula
    if formula is sympy.pi:
        return ring.atom(Pi())
    args = [_from_sympy(ring, arg, argument, side) for arg in formula.args]
    if formula.is_Add:
        return sympy.Add(*args)
    if formula.is_Mul:
        return ring.product(*args)
    if isinstance(formula, sympy.exp):
        return exp(ring, *args)
    if isinstance(formula, sympy.sin | sympy.cos):
        return call(ring, type(formula).__name__, args[0], side)
    if not formula.is_Pow:
        raise OutOfReach(f"the provers do not model {formula}")
    base, exponent = args
    if exponent.is_Integer:
        return ring.power(base, exponent)
    cut = side != 0 and not formula.base.is_positive
    return complex_root(ring, base, exponent, side) if cut else root(ring, base, exponent)
