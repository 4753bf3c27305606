"""Whether linear inequalities can hold together, by Fourier-Motzkin elimination."""

import math
from collections.abc import Iterable
from functools import lru_cache
from itertools import product, starmap
from typing import NamedTuple

from .atoms import ONE, Signs, Table
from .monomials import Expr, monomials

_MOST_INEQUALITIES = 200


class Inequality(NamedTuple):
    """The expression is at least zero or, if strict, above zero."""

    expr: Expr
    strict: bool


# The weight of each unknown that is left, then the constant, and whether it is strict.
Row = tuple[tuple[int, ...], bool]


def inequalities(expr: Expr, signs: Signs) -> list[Inequality]:
    """What follows if an expression has one of these signs."""
    return [
        Inequality(expr if side > 0 else -expr, 0 not in signs)
        for side in (1, -1)
        if -side not in signs
    ]


@lru_cache(maxsize=4096)
def _weights(expr: Expr) -> dict[Expr, int]:
    """Those of a multiple in which they are whole."""
    terms = [term.as_coeff_Mul() for term in monomials(expr)]
    scale = math.lcm(*(weight.q for weight, _ in terms))
    return {unknown: weight.p * scale // weight.q for weight, unknown in terms}


def _combined(above: Row, below: Row) -> Row:
    (up, *first), (down, *second) = above[0], below[0]
    weights = [up * y - down * x for x, y in zip(first, second, strict=True)]
    common = math.gcd(*weights) or 1
    return tuple([weight // common for weight in weights]), above[1] or below[1]


def may_hold(table: Table, system: Iterable[Inequality]) -> bool:
    """False only if they cannot. Each monomial counts as an unknown of its own."""
    given = [(_weights(expr), strict) for expr, strict in dict.fromkeys(system)]
    unknowns = sorted({x for weights, _ in given for x in weights} - {ONE}, key=table.monomial_rank)
    rows = [(tuple([x.get(y, 0) for y in (*unknowns, ONE)]), strict) for x, strict in given]
    for _ in unknowns:
        above, below = ([row for row in rows if side * row[0][0] > 0] for side in (1, -1))
        rows = [(weights[1:], strict) for weights, strict in rows if not weights[0]]
        rows += dict.fromkeys(starmap(_combined, product(above, below)))
        table.spend(len(rows))
        if len(rows) > _MOST_INEQUALITIES:
            return True
    return all(constant > 0 if strict else constant >= 0 for (constant,), strict in rows)
