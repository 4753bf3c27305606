"""Proves a real elementwise claim in every cell of its branches, and on their boundaries."""

from collections.abc import Callable
from functools import partial

from . import terms
from .algebra.atoms import Table
from .algebra.cells import Cell, Pole, explore
from .algebra.indices import Size
from .algebra.leaves import Derivative, Entry
from .algebra.limits import Nearby
from .algebra.monomials import Expr
from .claims import COTANGENT, Claim, Gradient, Stated
from .normal_form import Values
from .outcomes import OutOfReach, Unproved
from .subgradients import Watching, admits, is_inner_kink, prove_subgradient, shared_kink, ties
from .terms import Term

# The sizes that a term sums over, or None for a zero, which fits any.
Summed = frozenset[Size] | None


class _NotScalar(Exception):
    pass


def _without_indices(root: Term) -> tuple[Summed, Term]:
    """A term as a sum over some axes of a formula in one entry of each array."""
    found: dict[Term, tuple[Summed, Term]] = {}
    for node in terms.subterms(root):
        sums = [found[arg][0] for arg in node.args]
        args = [found[arg][1] for arg in node.args]
        summing = [axes for axes in sums if axes]
        is_complex = node is terms.I or (node.op == "entry" and node.data[1])
        if is_complex or node.op in ("size", "delta"):
            raise _NotScalar
        axes: Summed = None if node is terms.ZERO else frozenset()
        if node.op == "total":
            own = {index.size for index in node.bound}
            if not own.isdisjoint(sums[0] or ()):
                raise _NotScalar
            found[node] = (None if sums[0] is None else sums[0] | own), args[0]
            continue
        if node.op == "add" or (node.op == "where" and not sums[0]):
            arms = set(sums[-2:]) - {None}
            if len(arms) > 1:
                raise _NotScalar
            axes = arms.pop() if arms else None
        elif node.op in ("multiply", "times", "conj") and len(summing) == 1:
            (axes,) = summing
        elif summing:
            raise _NotScalar
        found[node] = axes, terms.term(node.op, *args, data=node.data)
    return found[root]


def as_scalar(claim: Claim) -> Claim | None:
    """For an elementwise rule, the claim about one entry, if its sums just undo the broadcast."""

    def scalar(term: Term, summed: frozenset[Size] = frozenset()) -> Term:
        axes, body = _without_indices(term)
        if axes not in (None, summed):
            raise _NotScalar
        return body

    sizes = frozenset(index.size for index in claim.at)
    gradients = []
    try:
        for gradient in claim.gradients:
            own = {index.size for index in gradient.at}
            if len(sizes) < len(claim.at) or len(own) < len(gradient.at) or not own <= sizes:
                raise _NotScalar
            gradients.append(gradient._replace(at=(), value=scalar(gradient.value, sizes - own)))
        definition, forward = scalar(claim.definition), scalar(claim.forward)
        domain = tuple(map(scalar, claim.domain))
        kinks = tuple(Stated(scalar(x.condition), x.name, scalar(x.value)) for x in claim.kinks)
    except _NotScalar:
        return None
    loss = terms.entry(COTANGENT) * definition
    return Claim(domain, (), definition, forward, loss, tuple(dict.fromkeys(gradients)), kinks)


def prove_scalar(claim: Claim) -> bool:
    """Returns whether it left out points where the definition switches branch."""
    table, left_out = Table(), list[Cell]()
    checks: list[Callable[[Cell], None]] = [partial(_check_forward, claim)]
    checks += [partial(_check_gradient, claim, x, left_out) for x in claim.gradients]
    checks += [partial(_check_stated, claim, stated) for stated in claim.kinks]
    try:
        for check in checks:
            explore(Cell(table, {}, eager=True), partial(_final_at_ties, claim, check))
    except Pole:
        raise OutOfReach("a limit at a branch's boundary is unknown") from None
    try:
        if not left_out and len({gradient.name for gradient in claim.gradients}) > 1:
            explore(Cell(Table(), {}, eager=True), partial(_check_together, claim, left_out))
    except (Pole, OutOfReach):
        return True
    return bool(left_out)


def _final_at_ties(claim: Claim, check: Callable[[Cell], None], cell: Cell) -> None:
    """Elsewhere the index prover is bound to the same claim, and may see that the cell is empty."""
    try:
        check(cell)
    except Unproved as reason:
        if claim.kinks or ties(claim, Watching(cell)):
            raise
        raise OutOfReach(str(reason)) from None


def _require_defined(values: Values, term: Term, what: str) -> None:
    if not values.defined(term):
        raise Unproved(f"{what} was not shown to be defined wherever the definition is")


def _check_forward(claim: Claim, cell: Cell) -> None:
    values = Values(cell)
    if claim.forward is not claim.definition and admits(claim, values):
        _require_defined(values, claim.forward, "the forward")
        if not cell.is_zero(values(claim.forward) - values(claim.definition)):
            raise Unproved("the forward was not shown to equal the definition")


def _check_gradient(claim: Claim, gradient: Gradient, left_out: list[Cell], cell: Cell) -> None:
    values = Values(cell)
    if not admits(claim, values):
        return
    if all(sign != 0 for _, sign in cell.path):
        slopes = [Derivative(cell, Entry(gradient.name))(values(claim.definition))]
    else:
        try:
            slopes = _one_sided_slopes(claim, gradient.name, values)
        except (Pole, OutOfReach):
            if not ties(claim, Watching(cell)):
                raise
            left_out.append(cell)
            return
    if not slopes:
        return
    what = f"the gradient of {gradient.name}"
    _require_defined(values, gradient.value, what)
    g = values(terms.entry(COTANGENT))
    gaps = [values(gradient.value) - cell.product(g, slope) for slope in slopes]
    if any(map(cell.is_zero, gaps)):
        return
    is_smooth = len(gaps) == 1 or cell.is_zero(gaps[0] - gaps[1])
    if not is_smooth and cell.sign(gaps[0]) * cell.sign(gaps[1]) <= 0:
        return
    if not _is_mean_of_limits(claim, cell):
        goal = "equal the derivative" if is_smooth else "lie between the slopes beside a kink"
        raise Unproved(f"{what} was not shown to {goal}")


def _is_mean_of_limits(claim: Claim, cell: Cell) -> bool:
    """Where kinks cross, as in a clamp at x = low = high, some slopes show along no axis."""
    try:
        tied = shared_kink(claim, cell)
        if not (tied and is_inner_kink(claim, tied, cell)):
            return False
        for gradients in _each_backward(claim):
            prove_subgradient(claim, gradients, tied, cell)
    except (Pole, OutOfReach, Unproved):
        return False
    return True


def _each_backward(claim: Claim) -> list[tuple[Gradient, ...]]:
    """The pullback and the stateless backward may differ in their formulas."""
    orders = claim.gradients, claim.gradients[::-1]
    by_name = (sorted({x.name: x for x in order}.items()) for order in orders)
    return list(dict.fromkeys(tuple(x for _, x in pairs) for pairs in by_name))


def _check_stated(claim: Claim, stated: Stated, cell: Cell) -> None:
    values = Values(cell)
    if admits(claim, values) and values.defined(stated.condition) and values(stated.condition) != 0:
        for gradient in (x.value for x in claim.gradients if x.name == stated.name):
            defined = values.defined(gradient) and values.defined(stated.value)
            if not (defined and cell.is_zero(values(gradient) - values(stated.value))):
                raise Unproved(f"the gradient of {stated.name} was not shown to be as `kinks` says")


def _check_together(claim: Claim, left_out: list[Cell], cell: Cell) -> None:
    values = Values(cell)
    tied = shared_kink(claim, cell) if admits(claim, values) else []
    if tied and all(_one_sided_slopes(claim, name, values) for name in tied):
        for gradients in _each_backward(claim):
            try:
                prove_subgradient(claim, gradients, tied, cell)
            except (Pole, OutOfReach):
                left_out.append(cell)


def _one_sided_slopes(claim: Claim, name: str, values: Values) -> list[Expr]:
    """The slope on each side that has one. At a jump or an infinite slope, none is owed."""
    slopes = []
    for side in (1, -1):
        nearby = Nearby(values.cell)
        beside = Values(nearby, {name: side * nearby.step})
        if not admits(claim, beside):
            continue
        value = beside(claim.definition)
        slope = side * nearby.slope(value)
        if nearby.diverges(slope):
            return []
        jump = nearby.limit(value) - values(claim.definition)
        if not nearby.is_zero(jump) and nearby.sign(jump) != 0:
            return []
        slopes.append(nearby.limit(slope))
    return slopes
