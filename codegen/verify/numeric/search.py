"""Tries a rule at many sampled calls."""

import heapq
import math
from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass
from itertools import chain, islice

import numpy as np

from ..cases import Case
from ..claims import Subject
from .boundaries import Boundaries, degenerate_calls, zeros_for_each_setting
from .counterexamples import Trial
from .far_calls import long_calls, round_kinks, scaled_calls
from .points import NotAdmitted, Sample, show_call
from .samples import Sampler
from .slight_faults import slight_fault

_MOST_ENTRIES = 20_000  # in all calls together; shape patterns may fix large sizes
_MOST_ENTRIES_AT_BOUNDARIES, _LARGEST_AT_BOUNDARIES = 12, 300
_FEWEST_FOR_DEGENERATE = 16  # so few calls only look for a fault in a prover
_PLAIN_CALLS = 4


@dataclass(frozen=True)
class Findings:
    """How many calls were judged, and the first at which the rule is wrong."""

    admitted: int
    fault: str | None
    on_boundaries: Sequence[Sample] = ()


def entries_in(subject: Subject, call: Case) -> int:
    return sum(array.size for array in subject.inputs(call).values())


def drawn_trials(
    subject: Subject, cases: Sequence[Case], wanted: int, sampler: Sampler
) -> Iterator[Trial]:
    """Goes through the cases in even strides until the definition has taken this many calls."""
    admitted, entries = 0, 0
    stride = max(len(cases) // wanted, 1) | 1  # odd, so that it does not keep to one flag's value
    for attempt in range(10 * wanted):
        call = sampler.call(cases[attempt * stride % len(cases)], attempt)
        entries += entries_in(subject, call)
        try:
            yield Trial(subject, call, sampler)
        except NotAdmitted:
            continue
        admitted += 1
        if admitted == wanted or entries > _MOST_ENTRIES:
            return


def _on_boundaries(
    subject: Subject, cases: Sequence[Case], starts: Sequence[Trial], wanted: int, sampler: Sampler
) -> Iterator[Trial]:
    sizes = [entries_in(subject, x.call) for x in starts]
    # A shape pattern may allow nothing smaller, and then fewer calls must do.
    most = max(_MOST_ENTRIES_AT_BOUNDARIES, min(min(sizes, default=0), _LARGEST_AT_BOUNDARIES))
    small = [x for x, size in zip(starts, sizes, strict=True) if size <= most]
    count = math.ceil(wanted // 4 * _MOST_ENTRIES_AT_BOUNDARIES / most)
    largest = heapq.nlargest(1, small or starts, key=lambda x: entries_in(subject, x.call))
    boundaries, seen = Boundaries(subject), set[str]()

    def admitted(calls: Iterable[Case]) -> Iterator[Trial]:
        for call in calls:
            if (text := show_call(call, None)) not in seen:
                seen.add(text)
                with suppress(NotAdmitted):
                    yield Trial(subject, call, sampler)

    is_thorough = wanted > _FEWEST_FOR_DEGENERATE
    groups = chain(
        (degenerate_calls(subject, x.call) for x in largest if is_thorough),
        (boundaries.near(x.call, x.g, turn < 3) for turn, x in enumerate(small[:count])),
    )
    yield from islice(admitted(chain.from_iterable(groups)), wanted)
    if is_thorough:
        yield from admitted(zeros_for_each_setting(subject, [x.call for x in small]))
    if is_thorough and subject.is_quick:
        several = [(x.call, x.g) for x in small if entries_in(subject, x.call) > 1]
        yield from admitted(boundaries.on_a_lattice(several))
        for line, root in boundaries.irrational():
            with suppress(NotAdmitted):
                yield Trial(subject, line.call_at(root.value), sampler, (line, root))
        yield from admitted(round_kinks(subject, cases, sampler))


def trials(subject: Subject, cases: Sequence[Case], wanted: int) -> Iterator[Trial]:
    """Drawn calls, and then about as many again that were moved onto the rule's boundaries."""
    sampler, drawn = Sampler(subject), []
    for trial in drawn_trials(subject, cases, wanted, sampler):
        drawn.append(trial)
        yield trial
    for trial in _on_boundaries(subject, cases, drawn, wanted, sampler):
        trial.was_solved_for = True
        yield trial


def search(subject: Subject, cases: Sequence[Case], wanted: int) -> Findings:
    passed: list[Trial] = []
    for trial in trials(subject, cases, wanted):
        if fault := trial.fault():
            return Findings(len(passed) + 1, fault)
        passed += [trial] * trial.was_judged
    return Findings(len(passed), None, [Sample(x.call, x.g) for x in passed if x.was_solved_for])


def search_afar(subject: Subject, cases: Sequence[Case], wanted: int, digits: int) -> str | None:
    """For a rule that was not proved: a fault at extreme sizes or values, in up to these digits."""
    sampler = Sampler(subject)
    for call in long_calls(subject, cases, sampler):
        with suppress(NotAdmitted):
            if fault := Trial(subject, call, sampler).fault():
                return fault
    if subject.rule.is_stop:
        return None
    plain = ((x.call, 1.0) for x in drawn_trials(subject, cases, _PLAIN_CALLS, sampler))
    for call, scale in chain(plain, islice(scaled_calls(subject, cases, sampler), wanted)):
        with suppress(NotAdmitted):
            if entries_in(subject, call) <= _MOST_ENTRIES_AT_BOUNDARIES:
                g = np.asarray(Trial(subject, call, sampler).g * scale)
                if fault := slight_fault(subject, call, g, digits):
                    return fault
    return None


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
