"""Taking SymPy's sums and products apart, and putting them together."""

from functools import lru_cache
from typing import Any, TypeAlias

import sympy

# An expanded sum of monomials, with rational coefficients and perhaps the imaginary unit.
Expr: TypeAlias = Any

# SymPy's own cache is too small to hold one proof, and the cases of a rule repeat each other.
_remembered = lru_cache(maxsize=1 << 16)
_ZERO, _ONE = sympy.S.Zero, sympy.S.One


def monomials(expr: Expr) -> tuple[Expr, ...]:
    return expr.args if expr.is_Add else () if expr is _ZERO else (expr,)


@_remembered
def parts(monomial: Expr) -> tuple[Expr, tuple[tuple[Expr, Expr], ...]]:
    """The coefficient, with any imaginary unit, and each symbol with its exponent."""
    factors = monomial.args if monomial.is_Mul else (monomial,)
    numbers = [x for x in factors if x.is_Rational or x is sympy.I]
    rest = [x.as_base_exp() for x in factors if not x.is_Rational and x is not sympy.I]
    return _scale(*numbers), tuple(rest)


_scale = _remembered(sympy.Mul)
_sum = _remembered(sympy.Add)


@_remembered
def multiplied(*factors: Expr) -> Expr:
    """As SymPy's `Mul`, which takes many times as long over monomials."""
    scales: list[Expr] = []
    powers: dict[str, tuple[Expr, Expr]] = {}
    for factor in factors:
        scale, own = parts(factor)
        scales += [scale] * (scale is not _ONE)
        for symbol, exponent in own:
            if not symbol.is_Symbol:
                return sympy.Mul(*factors)
            earlier = powers.get(symbol.name)
            powers[symbol.name] = symbol, _sum(earlier[1], exponent) if earlier else exponent
    if (scale := _scale(*scales)) is _ZERO:
        return _ZERO
    # SymPy's order: numbers, then symbols by name, then their powers by name.
    ordered = [powers[name] for name in sorted(powers)]
    args = [] if scale is _ONE else [*sympy.Mul.make_args(scale)]
    args += [x for x, k in ordered if k is _ONE]
    args += [raised(x, k) for x, k in ordered if k is not _ONE and k is not _ZERO]
    return _of_ordered(*args)


@_remembered
def _of_ordered(*args: Expr) -> Expr:
    """Equal monomials are one object, which a dictionary finds without comparing them."""
    return sympy.Mul._from_args(args, is_commutative=True)


def added(*terms: Expr) -> Expr:
    return terms[0] if len(terms) == 1 else _sum(*terms)


@_remembered
def without(monomial: Expr, factor: Expr) -> Expr:
    return multiplied(monomial, raised(factor, sympy.S.NegativeOne))


@_remembered
def raised(symbol: Expr, exponent: Expr) -> Expr:
    return symbol**exponent
