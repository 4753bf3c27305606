"""The verdict on one rule."""

import re
from collections import Counter
from collections.abc import Iterable, Sequence
from contextlib import suppress
from copy import copy
from dataclasses import dataclass, replace
from itertools import islice
from random import Random

from ..passes.program import Program
from ..registry.portable import is_built_in
from . import terms
from .beyond import Further, further_cases, to_sample
from .cases import Case, highest_rank, ranked_cases, substituted, unknowns, with_axes
from .claims import CALL_ERRORS, Claim, Run, Subject
from .coverage import Group, groups, is_elementwise, settled
from .deadline import OutOfTime, deadline
from .essence import essence, instances, merged
from .index_prover import prove_indexed
from .numeric.points import Sample
from .numeric.samples import Sampler
from .numeric.search import search, search_afar, takes_any
from .numeric.tolerance import DIGITS
from .numeric.wide_kinks import KinkSearch
from .outcomes import OutOfReach, Unproved
from .scalar_prover import as_scalar, prove_scalar
from .scope import describe, describe_further
from .shapes.prover import WrongAt, prove_at_shapes
from .symbolic.dims import Unsettled
from .symbolic.tensors import Field
from .verdict import Report, Verdict

_CALLS_AFTER_PROOF, _CALLS_FOR_SWITCHES = 16, 72
# A rule that opts in to `tested` pays for these on every run.
_CALLS_WITHOUT_PROOF, _CALLS_IF_EXCUSED = 200, 96
_FAR, _FAR_IF_EXCUSED = (400, 1600), (40, 500)  # calls at extreme values, and their digits
_REFUSALS_CHECKED = 40
_HIGHEST_SAMPLED_RANK = 32  # NumPy iterates over no more axes
_EARLY_CASES = 24
_EARLY_CALLS = 3
_NEVER_DEFINED = "no sampled input is in the domain and gives a finite value; check `domain`"
_OF_MATRICES = ("inverse", "factor", "exponential", "map_inverse")
_PROVERS = ("scalar", "index", "matrix")

OUT_OF_TIME = Report(
    Verdict.UNDECIDED, detail="time ran out; split it into smaller rules, or simplify its formulas"
)


class _Failure(Exception):
    def __init__(self, case: Case, reason: str) -> None:
        self.case = case
        self.reason = reason


class _Proof:
    """Proves cases one by one, and notes what the verdict must say of them."""

    def __init__(self, subject: Subject) -> None:
        self._subject = subject
        self._elementwise = is_elementwise(subject)
        self.proved: dict[Claim, tuple[str, bool]] = {}
        self._keys: dict[Claim, tuple[Claim, Claim | None]] = {}  # each case is added twice
        self.effort = 0
        self.runs: list[Run] = []
        self.provers: set[str] = set()
        self.smooth_only: set[Field] = set()
        self.single_axes = False
        self.lists_instances = True

    def scratch(self) -> "_Proof":
        """For cases that may be outside the scope, and so must leave no mark on the verdict."""
        other = copy(self)
        other.runs, other.provers, other.smooth_only = [], set(), set()
        return other

    def add(self, case: Case, run: Run | OutOfReach) -> bool:
        """False if the case is not one that the rule takes."""
        try:
            if isinstance(run, OutOfReach):
                raise run
            try:
                claim = run.claim
                if self._elementwise:
                    claim = replace(claim, kinks=run.stated())
            except CALL_ERRORS as error:
                if isinstance(error, TypeError) and self._subject.has_other_than_one_axis(case):
                    self.single_axes = True
                    return False
                raise Unproved(f"the rule fails where the definition does not: {error}") from None
            self._prove(claim)
            self.runs.append(run)
        except (Unproved, OutOfReach) as reason:
            raise _Failure(case, str(reason)) from None
        except RecursionError:
            raise _Failure(case, "the formulas nest too deeply for the provers") from None
        return True

    def _prove(self, claim: Claim) -> None:
        if (known := self._keys.get(claim)) is None:
            by_entry = self._elementwise and not self._subject.rule.is_stop
            scalar = as_scalar(claim) if by_entry else None
            known = self._keys[claim] = scalar or essence(claim), scalar
        key, scalar = known
        if key not in self.proved:
            how = self.proved[key] = self._by_any_prover(claim, scalar)
            for instance in instances(key, self.proved) if self.lists_instances else ():
                self.proved[instance] = how
            self.effort += 1
        prover, left_out = self.proved[key]
        self.provers.add(prover)
        if left_out:
            is_complex = any(gradient.is_complex for gradient in claim.gradients)
            self.smooth_only.add(Field.COMPLEX if is_complex else Field.REAL)

    def _by_any_prover(self, claim: Claim, scalar: Claim | None) -> tuple[str, bool]:
        """Which prover did it, and whether that left out points between branches."""
        if scalar:
            with suppress(OutOfReach):  # the index prover claims less, and may get further
                return "scalar", prove_scalar(scalar)
            claim = scalar
        left_out = prove_indexed(merged(claim)) or bool(self._subject.kinks)
        inverts = any(term.op in _OF_MATRICES for term in terms.subterms(claim.definition))
        return "matrix" if inverts else "index", left_out


def _to_sample(group: Group, cases: Sequence[Case]) -> list[Case]:
    """A general broadcast has too many axes to sample, so it gives scalars and a few of them."""
    if group.rank is not None:
        return list(cases)
    draw, count = Random(0), max(len(x.shape) for x in unknowns(cases[0]).values())
    picks = [[], [], *(draw.sample(range(count), min(count, rank)) for rank in (1, 2, 3, 3))]
    return [with_axes(case, axes) for axes in picks for case in cases]


def _spread(cases: Sequence[Case], count: int) -> Sequence[Case]:
    return cases[:: len(cases) // count + 1]


def _why_refused(group: Group) -> str:
    """Most cases fail for their ranks alone, so the rarest kind of complaint says the most."""
    causes = [str(error) for _, error in group.refused]
    kinds = Counter(re.sub(r"\d", "", cause) for cause in causes)
    default = "its sizes never fit together"
    return min(causes, key=lambda cause: kinds[re.sub(r"\d", "", cause)], default=default)


@dataclass(frozen=True)
class Verification:
    """For a pass, `cases` are those to sample, and `runs` are those that were proved."""

    subject: Subject
    report: Report
    cases: Sequence[Case] = ()
    runs: Sequence[Run] = ()
    claims: int = 0  # how many had to be proved for them
    on_boundaries: Sequence[Sample] = ()
    admitted: int = 0  # sampled calls that showed no fault, of a rule that has no proof


def verify(program: Program) -> Report:
    """Proves the optimised graphs that a module is printed from, or says why not."""
    try:
        with deadline():
            return verification(Subject(program)).report
    except OutOfTime:
        return OUT_OF_TIME


def cases_to_sample(covered: Iterable[Group]) -> list[Case]:
    return [x for group in covered for x in _to_sample(group, [case for case, _ in group.cases])]


def _early_fault(subject: Subject) -> str | None:
    """Most faults show in a few small cases, which spares listing the thousands of others."""
    rule, runs = subject.rule, list[Run]()
    rank = 0 if is_elementwise(subject) else 2
    field = Field.COMPLEX if rank and rule.declaration.spec.complex else Field.REAL
    small = list(islice(ranked_cases(rule, (), field, rank, {}), 100 * _EARLY_CASES))
    waiting = list(_spread(small, 4 * _EARLY_CASES))[::-1]
    while waiting and len(runs) < _EARLY_CASES:
        case = waiting.pop()
        try:
            runs.append(Run(subject, case))
        except Unsettled as unsettled:
            waiting += [substituted(case, solution) for solution in unsettled.solutions[:1]]
        except (OutOfReach, *CALL_ERRORS):
            continue
    cases = [run.case for run in runs if not subject.has_other_than_one_axis(run.case)]
    if not (cases and (fault := search(subject, cases[::-1], _EARLY_CALLS).fault)):
        return None
    smaller = (search(subject, [case], _EARLY_CALLS).fault for case in cases)
    return next(filter(None, smaller), fault)


def _fault_at_higher_ranks(subject: Subject, cases: Sequence[Case]) -> str | None:
    """A proof stops at some rank and count of arrays, but a module does not."""
    # Only a formula that asks for a rank or a count is likely to fail several steps further on.
    asks = subject.rule.variadic or not subject.primitives.isdisjoint(("ndim", "len"))
    whole = (x for x in Sampler(subject).constants if x == int(x) < _HIGHEST_SAMPLED_RANK - 2)
    bounds = {7, *whole} if asks else {highest_rank(cases)}
    chosen: dict[tuple[int, bool], Case] = {}
    for x in further_cases(subject, cases, bounds):
        if asks or not chosen:
            chosen.setdefault((x.number, x.is_count), to_sample(x.case))
    faults = (search(subject, [case], 1).fault for case in chosen.values())
    return next(filter(None, faults), None)


def _past_branches(proof: _Proof, subject: Subject, cases: list[Case]) -> tuple[str, Report | None]:
    """Adds the cases past each test of a rank or a count. Gives words for them, or a failure."""
    ahead, proved, sampled = proof.scratch(), list[Further](), list[Further]()
    ahead.lists_instances = False
    for further in list(further_cases(subject, cases)):
        for case, run in settled(subject, further.case):
            can_sample = highest_rank([case]) <= _HIGHEST_SAMPLED_RANK
            try:
                if ahead.add(case, run):
                    proved.append(further)
                    cases += [to_sample(case)] * can_sample
            except _Failure as failure:
                if not can_sample:
                    detail = f"with {further.number} axes, {failure.reason}"
                    return "", Report(Verdict.UNDECIDED, detail=detail)
                findings = search(subject, [to_sample(case)], _CALLS_AFTER_PROOF)
                if findings.fault:
                    return "", Report(Verdict.REFUTED, detail=findings.fault)
                sampled += [further] * bool(findings.admitted)
    proof.smooth_only |= ahead.smooth_only
    return describe_further(proved, sampled), None


def verification(
    subject: Subject, as_built_in: bool = False, explains: bool = True
) -> Verification:
    """`as_built_in` treats a variant of a built-in rule as that rule would be.

    Unless it `explains`, no counterexample is sought for a rule that can no longer pass.
    """

    def undecided(detail: str) -> Verification:
        return Verification(subject, Report(Verdict.UNDECIDED, detail=detail))

    proof, taken = _Proof(subject), list[Case]()
    if fault := _early_fault(subject):
        return Verification(subject, Report(Verdict.REFUTED, detail=fault))
    try:
        covered = list(groups(subject))
    except OutOfReach as reason:
        return undecided(str(reason))
    for group in (group for group in covered if not group.cases):
        return undecided(f"the definition takes no call at all: {_why_refused(group)}")
    rule = subject.rule
    if rule.declaration.spec.tested and (as_built_in or is_built_in(rule)):
        every = cases_to_sample(covered)  # its proof is known to fail, which may take long
        return _without_proof(subject, every, every, "no proof")
    for group in covered:
        # The highest ranks first, since the lower are often instances of them.
        ahead = proof.scratch()
        with suppress(_Failure):
            for case, run in reversed(group.cases):
                ahead.add(case, run)
        proof.effort = ahead.effort
        try:
            taken += _to_sample(group, [case for case, run in group.cases if proof.add(case, run)])
        except _Failure as failure:
            if not (explains or subject.spec.tested) and is_elementwise(subject):
                return undecided(failure.reason)
            every, suspects = cases_to_sample(covered), _to_sample(group, [failure.case])
            found = _without_proof(subject, every, suspects, failure.reason)
            return _at_shapes(found, covered, failure)

    ranked, further = any(group.rank is not None for group in covered), list(taken)
    past, failed = _past_branches(proof, subject, further) if ranked and taken else ("", None)
    if failed:
        return Verification(subject, failed)

    # Sampling reaches the points that a proof leaves out, and would expose a fault in a prover.
    calls = _CALLS_FOR_SWITCHES if proof.smooth_only else _CALLS_AFTER_PROOF
    findings, kinks = search(subject, taken, subject.affordable(calls)), KinkSearch(subject)
    fault = findings.fault or (_fault_at_higher_ranks(subject, taken) if ranked else None)
    if added := further[len(taken) :]:
        fault = fault or search(subject, added, subject.affordable(calls) // 2).fault
    if fault := fault or (kinks.fault(further) if proof.smooth_only else None):
        return Verification(subject, Report(Verdict.REFUTED, detail=fault))
    refused = [case for group in covered for case, _ in group.refused]
    if not findings.admitted:
        return undecided(_NEVER_DEFINED)
    if takes_any(subject, _spread(refused, _REFUSALS_CHECKED)):
        return undecided("the definition takes calls that the provers cannot run")
    prover = ", ".join(name for name in _PROVERS if name in proof.provers)
    scope = describe(rule, covered, proof.single_axes, proof.smooth_only, widest=kinks.widest)
    report = Report(Verdict.PROVED, prover, scope + past)
    return Verification(subject, report, further, proof.runs, proof.effort, findings.on_boundaries)


def _at_shapes(found: Verification, covered: Sequence[Group], failure: _Failure) -> Verification:
    """The weaker proof, for a rule that is undecided though sampling shows no fault."""
    is_open = found.report.verdict is Verdict.UNDECIDED and found.admitted
    if not is_open or is_elementwise(found.subject):
        return found
    try:
        scope = prove_at_shapes(found.subject, covered, failure.case)
    except WrongAt as wrong:
        fault = search(found.subject, [wrong.case], _CALLS_FOR_SWITCHES).fault
        return replace(found, report=Report(Verdict.REFUTED, detail=fault)) if fault else found
    except (OutOfReach, RecursionError) as reason:
        both = f"{failure.reason}; at small shapes, {reason}"
        return replace(found, report=_only_sampled(both, found.admitted))
    report = Report(Verdict.AT_SHAPES, "shape", scope, failure.reason)
    return replace(found, subject=replace(found.subject, lacks_proof=True), report=report)


def _without_proof(
    subject: Subject, every: list[Case], suspects: list[Case], reason: str
) -> Verification:
    def failed(verdict: Verdict, detail: str) -> Verification:
        return Verification(subject, Report(verdict, detail=detail), every, on_boundaries=solved)

    admitted, excuse = 0, subject.spec.tested
    solved: Sequence[Sample] = ()
    # The first gives the smallest counterexample.
    rounds = [every] if excuse else [suspects[:1], suspects, every]
    calls = subject.affordable(_CALLS_IF_EXCUSED if excuse else _CALLS_WITHOUT_PROOF)
    if "svd" in subject.primitives:  # few calls drop some singular values and keep others
        calls = _CALLS_IF_EXCUSED
    # Sampling is seeded, so the same cases again would be the same calls again.
    for cases in (x for i, x in enumerate(rounds) if x not in rounds[:i]):
        findings = search(subject, cases, calls)
        if findings.fault:
            return failed(Verdict.REFUTED, findings.fault)
        admitted, solved = admitted + findings.admitted, findings.on_boundaries
    far, digits = _FAR_IF_EXCUSED if excuse else _FAR
    fault = _fault_at_higher_ranks(subject, every) or KinkSearch(subject).fault(every)
    if fault := fault or search_afar(subject, every, subject.affordable(far), digits):
        return failed(Verdict.REFUTED, fault)
    if not admitted:
        return failed(Verdict.UNDECIDED, f"{reason}, and {_NEVER_DEFINED}")
    if excuse:
        scope = f"{admitted} calls in {DIGITS[0]}-digit arithmetic, on small arrays"
        report = Report(Verdict.TESTED, "sampling", scope, " ".join(excuse.split()).rstrip("."))
        return Verification(subject, report, every, on_boundaries=solved)
    report = _only_sampled(reason, admitted)
    return Verification(subject, report, every, on_boundaries=solved, admitted=admitted)


def _only_sampled(reason: str, admitted: int) -> Report:
    detail = (
        f"{reason}, though {admitted} sampled calls showed no fault. Simplify the "
        "formulas, or accept a weaker verdict with `tested: <reason>`"
    )
    return Report(Verdict.UNDECIDED, detail=detail)
