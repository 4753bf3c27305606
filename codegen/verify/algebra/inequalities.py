"""Whether linear inequalities can hold together, by Fourier-Motzkin elimination."""

from collections.abc import Iterable
from typing import NamedTuple

from .atoms import ONE, ZERO, Signs, Table
from .monomials import Expr, monomials

_MOST_INEQUALITIES = 200


class Inequality(NamedTuple):
    """The expression is at least zero or, if strict, above zero."""

    expr: Expr
    strict: bool


def inequalities(expr: Expr, signs: Signs) -> list[Inequality]:
    """What follows if an expression has one of these signs."""
    return [Inequality(side * expr, 0 not in signs) for side in (1, -1) if -side not in signs]


def may_hold(table: Table, system: Iterable[Inequality]) -> bool:
    """False only if they cannot. Each monomial counts as an unknown of its own."""
    rows = list(dict.fromkeys(system))
    unknowns = {term.as_coeff_Mul()[1] for row in rows for term in monomials(row.expr)} - {ONE}
    for unknown in sorted(unknowns, key=table.monomial_rank):
        weighted = [(row.expr.as_coefficients_dict().get(unknown, ZERO), row) for row in rows]
        rows = [row for weight, row in weighted if weight == 0]
        rows += dict.fromkeys(
            Inequality(above.expr / up - below.expr / down, above.strict or below.strict)
            for up, above in weighted
            for down, below in weighted
            if up > 0 > down
        )
        table.spend(len(rows))
        if len(rows) > _MOST_INEQUALITIES:
            return True
    return all(row.expr > 0 if row.strict else row.expr >= 0 for row in rows)
