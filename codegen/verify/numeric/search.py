"""Tries a rule at many sampled calls."""

from collections.abc import Sequence
from dataclasses import dataclass

from ..cases import Case
from ..claims import Subject
from .counterexamples import NotAdmitted, Trial
from .samples import Sampler

_MOST_ENTRIES = 20_000  # in all calls together; shape patterns may fix large sizes


@dataclass(frozen=True)
class Findings:
    """How many calls the definition took, and the first at which the rule is wrong."""

    admitted: int
    fault: str | None


def search(subject: Subject, cases: Sequence[Case], wanted: int) -> Findings:
    """Goes through the cases in even strides until this many calls have been tried."""
    sampler, admitted, entries = Sampler(subject), 0, 0
    stride = max(len(cases) // wanted, 1) | 1  # odd, so that it does not keep to one flag's value
    for attempt in range(10 * wanted):
        call = sampler.call(cases[attempt * stride % len(cases)], attempt)
        entries += sum(array.size for array in subject.inputs(call).values())
        try:
            fault = Trial(subject, call, sampler).fault()
        except NotAdmitted:
            continue
        admitted += 1
        if fault or admitted == wanted or entries > _MOST_ENTRIES:
            return Findings(admitted, fault)
    return Findings(admitted, None)


def takes_any(subject: Subject, cases: Sequence[Case]) -> bool:
    """Whether the definition takes a call of one of these cases."""
    sampler = Sampler(subject)
    for case in cases:
        try:
            Trial(subject, sampler.call(case, 0), sampler)
        except NotAdmitted:
            continue
        return True
    return False
