"""Taking SymPy's sums and products apart, and putting them together."""

from functools import lru_cache
from typing import Any, TypeAlias

import sympy

# An expanded sum of monomials, with rational coefficients and perhaps the imaginary unit.
Expr: TypeAlias = Any

# SymPy's own cache is too small to hold one proof, and the cases of a rule repeat each other.
_remembered = lru_cache(maxsize=1 << 16)


def monomials(expr: Expr) -> tuple[Expr, ...]:
    return () if expr is sympy.S.Zero else sympy.Add.make_args(expr)


@_remembered
def parts(monomial: Expr) -> tuple[Expr, tuple[tuple[Expr, Expr], ...]]:
    """The coefficient, with any imaginary unit, and each symbol with its exponent."""
    factors = sympy.Mul.make_args(monomial)
    coefficient = sympy.Mul(*(x for x in factors if x.is_Rational or x is sympy.I))
    rest = (x for x in factors if not x.is_Rational and x is not sympy.I)
    return coefficient, tuple(x.as_base_exp() for x in rest)


@_remembered
def multiplied(*factors: Expr) -> Expr:
    return sympy.Mul(*factors)


@_remembered
def added(*terms: Expr) -> Expr:
    return sympy.Add(*terms)


@_remembered
def without(monomial: Expr, factor: Expr) -> Expr:
    return monomial / factor


@_remembered
def raised(symbol: Expr, exponent: Expr) -> Expr:
    return symbol**exponent
