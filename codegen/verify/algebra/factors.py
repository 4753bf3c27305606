"""Factorisation. It is always an identity, and is complete only for small polynomials."""

from collections.abc import Callable
from functools import reduce

import sympy

from .atoms import ONE, ZERO, Table
from .monomials import Expr, monomials, parts

Factors = tuple[Expr, tuple[tuple[Expr, Expr], ...]]

_MOST_TERMS, _MOST_SYMBOLS, _HIGHEST_DEGREE = 40, 8, 12


def primitive(table: Table, expr: Expr) -> tuple[Expr, Expr]:
    """A rational scale and the rest, which is the same for every rational multiple."""
    if expr is ZERO:
        return ZERO, ONE
    scale = min(monomials(expr), key=table.monomial_rank).as_coeff_Mul()[0]
    return scale, expr / scale


def factorise(table: Table, tidy: Callable[[Expr], Expr], expr: Expr) -> Factors:
    """A scale, and powers of atoms and of primitive sums."""
    if not expr.is_Add:
        return parts(expr)
    exponents = [dict(parts(term)[1]) for term in expr.args]
    lowest = ((x, min(powers.get(x, ZERO) for powers in exponents)) for x in table.symbols(expr))
    common = tuple((symbol, exponent) for symbol, exponent in lowest if exponent != 0)
    unit = ONE if any(parts(term)[0].is_Rational for term in expr.args) else sympy.I
    if common or unit != 1:
        divisor = sympy.Mul(unit, *(symbol**exponent for symbol, exponent in common))
        scale, rest = factorise(table, tidy, sympy.Add(*(tidy(x / divisor) for x in expr.args)))
        merged = dict(common)
        for factor, exponent in rest:
            merged[factor] = merged.get(factor, ZERO) + exponent
        return scale * unit, tuple(
            power for power in merged.items() if scale != 0 and power[1] != 0
        )
    scale, factors = ONE, []
    for factor, exponent in _irreducible(table, expr):
        content, factor = primitive(table, factor)
        scale *= content**exponent
        factors += [(factor, exponent)] * (factor != 1)
    return scale, tuple(factors)


def _irreducible(table: Table, expr: Expr) -> list[tuple[Expr, Expr]]:
    symbols, terms = table.symbols(expr), [parts(term) for term in expr.args]
    columns = [[dict(powers).get(symbol, ZERO) for _, powers in terms] for symbol in symbols]
    small = len(terms) <= _MOST_TERMS and 0 < len(symbols) <= _MOST_SYMBOLS
    linear_in_one = any([k for k in column if k != 0] == [1] for column in columns)
    if not small or linear_in_one or not all(scale.is_Rational for scale, _ in terms):
        return [(expr, ONE)]
    steps = [sympy.Rational(1, reduce(sympy.ilcm, (k.q for k in column))) for column in columns]
    degrees = [[int(k / step) for k in x] for x, step in zip(columns, steps, strict=True)]
    if max(map(max, degrees)) > _HIGHEST_DEGREE:
        return [(expr, ONE)]
    table.spend(50 * len(terms))
    coefficients = dict(zip(zip(*degrees, strict=True), (x for x, _ in terms), strict=True))
    scale, factors = sympy.Poly.from_dict(coefficients, *symbols, domain="QQ").factor_list()
    bases = [symbol**step for symbol, step in zip(symbols, steps, strict=True)]
    return [(scale, ONE), *((x.as_expr(*bases), sympy.Integer(k)) for x, k in factors)]
