"""Shows that a module's text computes what was proved, or finds a call at which it does not."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from itertools import chain

import numpy as np

from ..verify.cases import long_axes
from ..verify.coverage import is_elementwise
from ..verify.numeric.counterexamples import Trial
from ..verify.numeric.points import Sample
from ..verify.numeric.samples import Sampler
from ..verify.numeric.search import drawn_trials
from ..verify.numeric.tolerance import DIGITS
from ..verify.scope import listed
from ..verify.verdict import Report, Verdict
from ..verify.verify import Verification
from .lattice import CALLS_ON_A_LATTICE, lattice_calls
from .matching import FUNCTIONS, matches_in_every_case, matches_on_every_path
from .primitives import fault_in_support
from .running import Loaded
from .tangents import JVP, has_jvp, matches_its_graph, proves_jvp
from .trial_runs import Fault, TrialRuns, functions_of

_CALLS = 12  # and as many again if some function is not proved
_MORE_CALLS = 200  # to reach the last branches, or rare shapes
_OURS = ". The rule holds, so the fault is vjpgen's; please report it"
_STATED = ". The backward holds, so correct `tangent`, or leave it out to have it derived"


def _sentence(shown: dict[str, str]) -> str:
    groups: dict[str, list[str]] = {}
    for function, how in shown.items():
        groups.setdefault(how, []).append(function)
    parts = (f"{listed(names)} {how}" for how, names in groups.items())
    return f"As printed here: {'; '.join(parts)}."


def _for_each_choice(found: Verification, sampler: Sampler) -> Iterator[Trial]:
    """One arm of a test such as `ord in (1, -1)` stands for several values."""
    subject = found.subject
    names = [x.name for x in subject.rule.params.values() if len(x.choices) > 2]

    by_richness = sorted(found.cases, key=long_axes)
    for case in {(x, repr(case[x])): case for case in by_richness for x in names}.values():
        yield from drawn_trials(subject, [case], 1, sampler)


def _arrays_in(sample: Sample) -> list[str]:
    return [name for name, x in sample.call.items() if isinstance(x, np.ndarray) and x.size]


def _crossed(samples: Sequence[Sample]) -> list[Sample]:
    """A call of an elementwise rule in which each array alone gives the output one of its axes."""
    sample = max((x for x in samples if x.g.size), key=lambda x: len(_arrays_in(x)), default=None)
    if not sample or len(names := _arrays_in(sample)) < 2:
        return []
    shapes = dict(zip(names, 1 + np.eye(len(names), dtype=int), strict=True))
    arrays = {name: np.full(shape, sample.call[name].flat[0]) for name, shape in shapes.items()}
    return [Sample({**sample.call, **arrays}, np.full([2] * len(names), sample.g.flat[0]))]


def with_source(found: Verification, module: Loaded) -> Report:
    """The report, with how the text was held against it or with the fault in the text."""
    subject, cases = found.subject, found.cases
    shown = dict.fromkeys(functions_of(module), "checked symbolically")
    runs, calls = TrialRuns(subject, module), subject.affordable(_CALLS)
    sampler = Sampler(subject, module.integers())
    more = drawn_trials(subject, cases, _MORE_CALLS, sampler)
    try:
        if text := fault_in_support(module):
            raise Fault(text)
        # Floats first, since they are quick and show most faults.
        drawn = [*drawn_trials(subject, cases, calls, Sampler(subject))]
        for trial in chain(drawn, found.on_boundaries[:calls]):
            runs.at(trial)
        takes_any_shapes = {*subject.rule.patterns.values()} <= {"..."}
        for sample in _crossed(drawn) if takes_any_shapes and is_elementwise(subject) else ():
            runs.at(sample, again=False)
        # A text that is not step for step its graph may hide a slip that few calls show.
        strays = [x for x in FUNCTIONS if not matches_on_every_path(subject, module, x)]
        for sample in lattice_calls(
            subject, cases, module, _MORE_CALLS if strays else CALLS_ON_A_LATTICE
        ):
            runs.screen(sample)
        if strays:
            for trial in drawn_trials(subject, cases[::-1], 5 * calls, Sampler(subject)):
                runs.at(trial, again=False)
        unproved = [x for x in strays if not matches_in_every_case(subject, module, x, found.runs)]
        unproved += [JVP] * (has_jvp(module) and not proves_jvp(found, module))
        runs.also_in_many_digits(unproved)
        for trial in drawn_trials(subject, cases[::-1], calls, sampler) if unproved else ():
            runs.at(trial)
        if any(map(module.one_sided, unproved)):
            runs.also_past_guards()
        # A branch that is the graph's own may be one that no call can take.
        owed = [x for x in unproved if x != JVP or not matches_its_graph(subject, module)]
        sought = unproved if subject.rule.formulas.tangent else owed  # whose graph may be wrong
        for trial in (
            chain(found.on_boundaries[calls:], _for_each_choice(found, sampler)) if sought else ()
        ):
            runs.at(trial)
        while any(map(module.one_sided, sought)) and (another := next(more, None)):
            runs.at(another)
    except Fault as fault:
        is_stated = subject.rule.formulas.tangent and f"module's {JVP}" in str(fault)
        return Report(Verdict.REFUTED, detail=f"{fault}{_STATED if is_stated else _OURS}")
    for function in unproved:
        missed = module.one_sided(function)
        if missed and function in owed:
            detail = f"no call was found for one arm of the test `{missed[0]}` in its {function}"
            return Report(Verdict.UNDECIDED, detail=detail)
        arithmetic = "float64" if function in runs.unread else f"{DIGITS[0]}-digit arithmetic"
        shown[function] = (
            f"tested in {arithmetic}, on {'some branches' if missed else 'every branch'}"
        )
    blocks = " Large arrays run in blocks, which is tested in float64." * module.has_blocks
    return replace(found.report, source=_sentence(shown) + blocks)
