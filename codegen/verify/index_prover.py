"""Proves a claim for all sizes, by bringing sums over indices into normal form.

With the inverse of a matrix among its atoms, this is also the matrix prover.
"""

from collections.abc import Collection
from contextlib import suppress
from functools import lru_cache, reduce
from itertools import product

from sympy import sympify

from . import terms
from .algebra.atoms import ANY_SIGN, MOST_STEPS, ONE, Kept, Signs, Table
from .algebra.cells import Cell, Sign, Split, explore
from .algebra.floors import has_steps
from .algebra.indices import Role, numbered
from .algebra.leaves import Derivative, Entry
from .algebra.monomials import Expr, monomials, parts
from .algebra.ring import Delta, Guarded
from .algebra.runs import Ranking
from .algebra.sums import Greatest, Total, summand
from .claims import Claim, Gradient, is_cotangent
from .normal_form import Values
from .outcomes import OutOfReach, Unproved
from .terms import Requirement, Term

_BRANCH_CUTS = ("complex_log", "complex_root")
_MOST_NESTED = 4
_INVERSES = ("asin", "acos", "atan", "asinh", "acosh", "atanh")


def _real_calls(claim: Claim, names: Collection[str]) -> list[Term]:
    calls = (x for x in terms.subterms(claim.definition) if x.op == "call")
    return [x for x in calls if x.data[0] in names and not x.data[1]]


@lru_cache(maxsize=1024)  # rules that are other names for one another make the same claims
def prove_indexed(claim: Claim) -> bool:
    """Returns whether it left out points where the definition switches branch."""
    angles = Kept.ANGLES if _real_calls(claim, ("sin", "cos")) else Kept.NOTHING
    wholes = Kept.WHOLES if _real_calls(claim, _INVERSES) else Kept.NOTHING
    halves = Kept.HALF_ANGLES if _real_calls(claim, ("acos", "acosh")) else Kept.NOTHING
    first = wholes | halves | angles if wholes else Kept.NOTHING
    *ways, last = dict.fromkeys((first, Kept.NOTHING, halves | angles))
    steps = MOST_STEPS * min(len({x.name for x in claim.gradients}) or 1, 2)
    for kept in ways:
        with suppress(Unproved, OutOfReach):
            return prove_with(Table(steps, kept), claim)
    return prove_with(Table(steps, last), claim)


def prove_with(table: Table, claim: Claim) -> bool:
    """The same, within the steps that a new table has."""
    values = Values(Cell(table, {}))
    domain = (Requirement((), condition) for condition in claim.domain)
    given = [*domain, *terms.requirements(claim.definition)]
    values = reduce(_knowing, given, values)
    if Kept.WHOLES in table.kept:  # only now, as a formula's form depends on the signs known
        for call in _real_calls(claim, _INVERSES):
            values.cell.keep_whole(values(call.args[0]))
            values = Values(values.cell)
        values = reduce(_knowing, given, values)
    values, has_switches = _between_switches(claim, values)
    for need in given if has_switches else ():  # one under a branch, or on a root, may now say more
        if need.guards or any(x.op == "root" for x in terms.subterms(need.condition)):
            values = _knowing(values, need)

    outputs = {claim.forward: "the forward"}
    outputs.update({x.value: f"the gradient of {x.name}" for x in claim.gradients})
    for term, what in outputs.items():
        for need in terms.requirements(term):
            if any(known.implies(need) for known in given):
                continue
            if not _vanishes(values.cell, _violation(values, need)):
                raise Unproved(f"{what} was not shown to be defined wherever the definition is")
            given.append(need)
    gap = values(claim.forward) - values(claim.definition)
    # A branch inside a sum can be split on only term by term.
    if not (_vanishes(values.cell, gap) or _vanishes(values.cell, summand(values.cell, gap))):
        raise Unproved("the forward was not shown to equal the definition")
    for gradient in claim.gradients:
        if _is_adjoint(claim, gradient, values):
            continue
        values, is_narrower = _between_switches(claim, values, nested=True)
        if not (is_narrower and _is_adjoint(claim, gradient, values)):
            raise Unproved(f"the gradient of {gradient.name} was not shown to equal the derivative")
    return has_switches


def _violation(values: Values, need: Requirement) -> Expr:
    """1 where a requirement fails, else 0."""
    return values.cell.product(ONE - values(need.condition), *map(values, need.guards))


def _top_signs(cell: Cell, expr: Expr) -> dict[Expr, Sign]:
    atoms = {symbol: cell.table[symbol].atom for symbol in cell.table.symbols(expr)}
    return {symbol: atom for symbol, atom in atoms.items() if isinstance(atom, Sign)}


def _knowing(values: Values, need: Requirement) -> Values:
    """Rules out each sign that by itself would violate a requirement."""
    violation = _violation(values, need)
    signs = _top_signs(values.cell, violation)
    for symbol, atom in signs.items():
        allowed = Signs(x for x in ANY_SIGN if violation.xreplace({symbol: ONE * x}) != 1)
        values.cell.assume(atom.argument, allowed)
    return Values(values.cell.again()) if signs else values


def _on_each_branch(cell: Cell, factor: Expr) -> list[Expr]:
    """What the sign of a factor with signs in it depends on, for each value of those."""
    signs = _top_signs(cell, factor)
    each = product((-1, 1), repeat=len(signs)) if 0 < len(signs) <= _MOST_NESTED else ()
    forms = (factor.xreplace(dict(zip(signs, values, strict=True))) for values in each)
    found = (_top_signs(cell, cell.sign(cell.adopt(sympify(form)))) for form in forms)
    return [sign.argument for each_form in found for sign in each_form.values()]


def _between_switches(claim: Claim, values: Values, nested: bool = False) -> tuple[Values, bool]:
    """Assumes that what the definition branches on is not zero, where that is nearly everywhere.

    With `nested`, it does so for the branches that compare the results of other branches.
    """
    inputs = {gradient.name for gradient in claim.gradients}
    has_switches = False
    for term in terms.subterms(claim.definition):
        cell, table = values.cell, values.cell.table
        has_cut = term.op in _BRANCH_CUTS or (
            term.op == "call" and term.data[1] and term.data[0][0] == "a"
        )
        has_cut |= term.op == "special" and term.data[1]
        has_switches |= has_cut or term.op in ("greatest", "middle", "ranking")
        signs = _top_signs(cell, values(term)) if term.op in ("sign", "nonzero") else {}
        factors = [atom.argument for atom in signs.values()]
        for factor in [y for x in factors for y in _on_each_branch(cell, x)] if nested else factors:
            if inputs.isdisjoint(entry.name for entry in table.within(factor, Entry)):
                continue
            has_switches = True
            analytic = not any(table.within(factor, x) for x in (Sign, Guarded, Greatest, Delta))
            analytic &= not table.within(factor, Ranking) or _moves_steadily(cell, factor)
            if (
                analytic
                and not has_steps(cell, factor)
                and all(diagonal != 0 for diagonal in cell.diagonals(factor))
            ):
                cell.assume(factor, Signs({-1, 1}))
                values = Values(cell.again())
    return values, has_switches


def _moves_steadily(cell: Cell, factor: Expr) -> bool:
    """Whether its slope in some entry is a constant other than 0, whatever order holds."""
    atoms = (cell.table[symbol].atom for symbol in cell.table.symbols(factor))
    slopes = (Derivative(cell, x)(factor) for x in atoms if isinstance(x, Entry))
    return any(slope.is_Rational and slope != 0 for slope in slopes)


def _is_adjoint(claim: Claim, gradient: Gradient, values: Values) -> bool:
    cell, side = values.cell, -int(gradient.is_complex)
    # For a complex input, dL/dRe z + i dL/dIm z is twice the derivative by the conjugate.
    slope = Derivative(cell, Entry(gradient.name, gradient.at, side))(values(claim.loss))
    gap = values(gradient.value) - (1 + gradient.is_complex) * slope
    if cell.is_zero(gap) or not _is_linear_in_cotangent(cell, gap):
        return _vanishes(cell, gap)
    # One entry of the Jacobian has no sum over the output, so more of it can cancel.
    entries = {
        (x.name, numbered((index.size for index in x.at), Role.FREE, level=2), x.side)
        for x in cell.table.within(gap, Entry)
        if is_cotangent(x.name)
    }
    return all(_vanishes(cell, Derivative(cell, Entry(*x))(gap)) for x in sorted(entries))


def _is_linear_in_cotangent(cell: Cell, expr: Expr) -> bool:
    for monomial in monomials(expr):
        holding = [
            (cell.table[symbol].atom, exponent)
            for symbol, exponent in parts(monomial)[1]
            if any(is_cotangent(entry.name) for entry in cell.table.within(symbol, Entry))
        ]
        match holding:
            case [(Entry(), 1)]:
                pass
            case [(Total(body=body), 1)] if _is_linear_in_cotangent(cell, body):
                pass
            case _:
                return False
    return True


def _vanishes(root: Cell, expr: Expr, known: dict[Expr, bool] | None = None) -> bool:
    """Whether an expression is zero for each sign of whatever it branches on outside a sum."""
    known = {} if known is None else known

    def vanishes_everywhere(value: Expr) -> bool:
        if value not in known:
            known[value] = False
            known[value] = _vanishes(root, value, known)
        return known[value]

    def check(cell: Cell) -> None:
        value, table = expr if cell is root else cell.adopt(expr), cell.table
        if cell.is_zero(value):
            return
        # Parts that share no entries, as a loop's trips may, are split in turn and not together.
        split_on = {x for factor, _ in cell.path for x in table.within(factor, Entry)}

        def is_apart(part: Expr) -> bool:
            return split_on.isdisjoint(table.within(part, Entry))

        if value != expr and is_apart(value) and vanishes_everywhere(value):
            return
        guarded = (cell.nonzero(atom.argument) for atom in table.within(value, Guarded))
        for holder in (value, *guarded):
            for factor in sorted((x.argument for x in table.within(holder, Sign)), key=is_apart):
                if all(index.role is not Role.BOUND for index in table.free(factor)):
                    raise Split(cell.pivot(factor))
        raise Unproved

    try:
        explore(root, check)
    except Unproved:
        return False
    return True
