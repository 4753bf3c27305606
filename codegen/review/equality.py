"""Proves that two versions of a rule give the same output and gradients, at their kinks too."""

from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import replace

from ..verify import terms
from ..verify.cases import Case, substituted
from ..verify.claims import CALL_ERRORS, Claim, Run
from ..verify.coverage import Group, is_elementwise
from ..verify.essence import essence
from ..verify.index_prover import prove_indexed
from ..verify.outcomes import OutOfReach, Unproved
from ..verify.scalar_prover import as_scalar, prove_scalar
from ..verify.scope import describe
from ..verify.symbolic.dims import Unsettled
from ..verify.symbolic.outputs import layout
from ..verify.symbolic.tensors import Field
from ..verify.terms import Term
from .pairing import Version


def _results(claim: Claim) -> dict[str, Term]:
    gradients = {f"the gradients of {x.name}": x.value for x in reversed(claim.gradients)}
    return {"the definitions": claim.definition, "the outputs": claim.forward, **gradients}


def _obligations(old: Claim, new: Claim) -> Iterator[tuple[str, Claim]]:
    """Each says that where one result is defined, the other is too, and is equal to it."""
    before, after = _results(old), _results(new)
    for what in (x for x in before if before[x] is not after[x]):
        if terms.NOT_FINITE in terms.subterms(before[what], after[what]):
            raise OutOfReach("the provers take no infinity or NaN")
        for first, second in ((before[what], after[what]), (after[what], before[what])):
            if what != "the definitions":  # nothing cancels in a term, so this narrows where it is
                first += terms.ZERO * old.definition
            yield what, Claim((*old.domain, *new.domain), (), first, second, terms.ZERO, ())


class _Proof:
    def __init__(self, elementwise: bool) -> None:
        self._elementwise = elementwise
        self._proved: dict[Claim, bool] = {}

    def _by_index(self, claim: Claim) -> bool:
        key = essence(claim)
        if key not in self._proved:
            self._proved[key] = prove_indexed(claim)
        return self._proved[key]

    def _by_scalar(self, claim: Claim) -> bool:
        if claim not in self._proved:
            self._proved[claim] = prove_scalar(claim)
        return self._proved[claim]

    def _directly(self, old: Claim, new: Claim, scalar: bool) -> bool:
        left_out = False
        for what, claim in _obligations(old, new):
            try:
                left_out |= self._by_scalar(claim) if scalar else self._by_index(claim)
            except Unproved:
                raise Unproved(f"{what} were not shown to be equal") from None
        return left_out

    def add(self, old: Claim, new: Claim) -> bool:
        """Returns whether it left out branch cuts and ties for the largest entry."""
        first, second = (as_scalar(x) if self._elementwise else None for x in (old, new))
        if first and second:
            with suppress(OutOfReach):
                return self._directly(first, second, scalar=True)
        try:
            return self._directly(old, new, scalar=False)
        except Unproved:
            # A definition with no kink has one derivative, and each may be proved to give it.
            with suppress(Unproved):
                if old.definition is new.definition and not any(map(self._by_index, (old, new))):
                    return False
            raise


def _runs(old: Version, new: Version, group: Group) -> Iterator[tuple[Case, Run, Run]]:
    """The cases of the new version that the old takes too, split further where that needs it."""
    waiting: list[tuple[Case, Run | OutOfReach | None]] = [*reversed(group.cases)]
    while waiting:
        case, run = waiting.pop()
        if isinstance(run, OutOfReach):
            raise run
        try:
            yield case, Run(old, case), run or Run(new, case)
        except Unsettled as unsettled:
            solutions = unsettled.solutions if group.stretches else unsettled.solutions[:1]
            waiting += [(substituted(case, solution), None) for solution in solutions]
        except CALL_ERRORS:
            continue


def _claim(run: Run) -> Claim | None:
    try:
        return run.claim
    except CALL_ERRORS:
        return None


def prove_equal(old: Version, new: Version, groups: Sequence[Group]) -> str:
    """The scope of the proof, given the new version's cases. Raises Unproved or OutOfReach."""
    proof = _Proof(is_elementwise(old) and is_elementwise(new))
    covered, sampled_only, some_refused = [], set[Field](), False
    for group in groups:
        shared = replace(group, cases=[])
        for case, before, after in _runs(old, new, group):
            first, second = _claim(before), _claim(after)
            if not (first and second):
                if first or second:
                    raise Unproved("one version fails at a call that the other takes")
                some_refused = True
                continue
            if layout(before.g) != layout(after.g):
                raise Unproved("the outputs were not shown to have one shape")
            if proof.add(first, second):
                is_complex = any(x.is_complex for x in second.gradients)
                sampled_only.add(Field.COMPLEX if is_complex else Field.REAL)
            shared.cases.append((case, after))
        covered += [shared] * bool(shared.cases)
    if not covered:
        raise Unproved("no call was found that both versions take")
    return describe(new.program.rule, covered, some_refused, sampled_only)
