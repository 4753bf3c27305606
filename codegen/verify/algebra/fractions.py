"""Partial fractions. Inside a sum no denominator can be cleared, so each must have one form."""

import sympy

from .atoms import ZERO
from .functions import Exp
from .indices import Index, Role
from .monomials import Expr, monomials, parts
from .ring import Group, Ring


def _degree(monomial: Expr, symbol: Expr) -> Expr:
    return dict(parts(monomial)[1]).get(symbol, ZERO)


def _variables(ring: Ring, denominator: Expr) -> list[Expr]:
    """The atoms to divide by, in an order that does not depend on the indices' names."""
    table, free = ring.table, ring.table.free(denominator)
    blanks = {index: Index(index.size, Role.PATTERN, 1, 0) for index in free}
    records = {symbol: table[symbol] for symbol in table.symbols(denominator)}
    usable = [
        symbol
        for symbol, record in records.items()
        if record.free == free
        and not record.atom.binds()
        and (record.atom.solvable or isinstance(record.atom, Exp))
    ]
    return sorted(usable, key=lambda symbol: table.rank(ring.rename(symbol, blanks)))


def _sole_term(ring: Ring, denominator: Expr, variable: Expr, degree: Expr) -> Expr | None:
    """The one term of this degree, if the rest of it is never zero."""
    found = [term for term in monomials(denominator) if _degree(term, variable) == degree]
    others = (ring.table[x].atom for term in found for x, _ in parts(term)[1] if x != variable)
    return found[0] if len(found) == 1 and all(isinstance(x, Exp) for x in others) else None


def divided_out(ring: Ring, monomial: Expr, indices: frozenset[Index]) -> Expr | None:
    """One step of long division by a denominator that has these indices, if one is left."""
    for symbol, _ in parts(monomial)[1]:
        group = ring.table[symbol].atom
        if not isinstance(group, Group) or indices.isdisjoint(ring.table[symbol].free):
            continue
        for variable in _variables(ring, group.argument):
            highest = max(_degree(term, variable) for term in monomials(group.argument))
            leading = _sole_term(ring, group.argument, variable, highest)
            if leading is None:
                continue
            degree, pivot = _degree(monomial, variable), None
            if degree >= highest:
                pivot = leading
            elif degree < 0:
                pivot = _sole_term(ring, group.argument, variable, ZERO)
            if pivot is not None:
                # The pivot is the denominator less its other terms.
                rest = (-term for term in monomials(group.argument) if term != pivot)
                return sympy.Add(*(ring.tidy(monomial / pivot * x) for x in (symbol, *rest)))
            break
    return None
