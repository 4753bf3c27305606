"""Proves that at a kink which several inputs share, their gradients together are a subgradient.

That is a weighted mean of the gradient's limits from the open cells around the kink.
"""

from collections.abc import Iterator, Sequence
from fractions import Fraction
from itertools import combinations, islice, permutations, product

import sympy

from . import terms
from .algebra.cells import Cell
from .algebra.limits import Nearby
from .algebra.monomials import Expr, monomials
from .claims import COTANGENT, Claim, Gradient
from .normal_form import Values
from .outcomes import OutOfReach, Unproved
from .terms import Term

_MOST_DIRECTIONS = 48

# For each input, a limit of its gradient less the value at the kink.
Gap = tuple[Expr, ...]


class Watching(Values):
    """Notes the inputs of each switch that is found to be at its boundary."""

    def __init__(self, cell: Cell, shifts: dict[str, Expr] | None = None) -> None:
        super().__init__(cell, shifts)
        self.tied: set[str] = set()

    def __call__(self, term: Term) -> Expr:
        value = super().__call__(term)
        if term.op in ("sign", "nonzero") and value == 0:
            self.tied.update(x.data[0] for x in terms.subterms(term) if x.op == "entry")
        return value


def admits(claim: Claim, values: Values) -> bool:
    inside = all(values.defined(condition) and values(condition) != 0 for condition in claim.domain)
    return inside and values.defined(claim.definition)


def ties(claim: Claim, values: Watching) -> list[str]:
    """The inputs of the definition's switches that are at their boundaries."""
    values.defined(claim.definition)
    values(claim.definition)
    return sorted(values.tied.intersection(gradient.name for gradient in claim.gradients))


def shared_kink(claim: Claim, cell: Cell) -> list[str]:
    """The inputs that meet at a kink in this cell, if there are several."""
    tied = ties(claim, Watching(cell))
    return tied if len(tied) > 1 else []


def _directions(count: int) -> Iterator[Sequence[int]]:
    """Each is followed by its opposite. Unequal steps leave every tie between two inputs."""
    for signs in product((1, -1), repeat=count - 1):
        for sizes in permutations((2, 7, 17, 41, 97, 229, 541, 1279, 3001, 7001)[:count]):
            steps = [sign * size for sign, size in zip((1, *signs), sizes, strict=False)]
            yield from (steps, [-step for step in steps])


def _are_opposite(cell: Cell, first: Gap, second: Gap) -> bool:
    pairs = list(zip(first, second, strict=True))
    crosses = (cell.product(a, d) - cell.product(b, c) for (a, b), (c, d) in combinations(pairs, 2))
    return all(map(cell.is_zero, crosses)) and all(
        cell.is_zero(a + b) or cell.sign(a) * cell.sign(b) <= 0 for a, b in pairs
    )


def _have_zero_mean(cell: Cell, gaps: list[Gap]) -> bool:
    """With constant weights, which are found in floating point and then checked exactly."""
    columns = [
        {
            (i, x.as_coeff_Mul()[1]): x.as_coeff_Mul()[0]
            for i, y in enumerate(gap)
            for x in monomials(y)
        }
        for gap in gaps
    ]
    keys = dict.fromkeys(key for column in columns for key in column)
    rows = [[float(column.get(key, 0)) for column in columns] for key in keys]
    from scipy.optimize import nnls  # slow to load, and most rules have no kink

    found, _ = nnls([*rows, [1.0] * len(gaps)], [0.0] * len(rows) + [1.0])
    weights = [sympy.Rational(Fraction(x).limit_denominator(10_000)) for x in found]
    means = (sum(map(sympy.Mul, weights, parts)) for parts in zip(*gaps, strict=True))
    return any(weights) and all(map(cell.is_zero, means))


def _ways_out(tied: list[str], cell: Cell) -> Iterator[tuple[Nearby, dict[str, Expr]]]:
    for direction in islice(_directions(len(tied)), _MOST_DIRECTIONS):
        nearby = Nearby(cell)
        yield nearby, {name: step * nearby.step for name, step in zip(tied, direction, strict=True)}


def is_inner_kink(claim: Claim, tied: list[str], cell: Cell) -> bool:
    """Whether the definition has values all around it, and no jump."""
    here = Values(cell)(claim.definition)
    for nearby, shifts in _ways_out(tied, cell):
        beside = Values(nearby, shifts)
        if not admits(claim, beside):
            return False
        if not nearby.is_zero(nearby.limit(beside(claim.definition)) - here):
            return False
    return True


def prove_subgradient(
    claim: Claim, gradients: Sequence[Gradient], tied: list[str], cell: Cell
) -> None:
    """Raises OutOfReach where the cells around the kink may be more than were found."""
    here, gaps, complete = Values(cell), list[Gap](), True
    for nearby, shifts in _ways_out(tied, cell):
        if not admits(claim, Values(nearby, shifts)):
            return  # at the domain's edge, each input has just its one slope
        if ties(claim, Watching(nearby, shifts)):
            complete = False
            continue
        beside = Values(nearby, shifts)
        gap = tuple(nearby.limit(beside(x.value)) - here(x.value) for x in gradients)
        if all(map(cell.is_zero, gap)) or any(_are_opposite(cell, gap, x) for x in gaps):
            return
        if gap not in gaps:
            gaps.append(gap)
    if gaps and _have_zero_mean(cell, gaps):
        return
    g = here(terms.entry(COTANGENT))
    flat = g != 0 and all((part / g).is_Rational for gap in gaps for part in gap)
    if complete and (len(gaps) <= 2 or flat):
        raise Unproved("the gradients at a kink were not shown to be a subgradient together")
    raise OutOfReach("a kink is too intricate")
