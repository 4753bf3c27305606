"""Shows that a module's text computes what was proved, or finds a call at which it does not."""

from collections.abc import Iterator
from dataclasses import replace
from typing import Any

import numpy as np
from mpmath import mp

from ..verify.cases import Case
from ..verify.claims import Subject
from ..verify.numeric.counterexamples import DIGITS, EXACT, Trial
from ..verify.numeric.machine import NumericMachine, as_array
from ..verify.numeric.points import NO_VALUE, NotAdmitted, converted, place, show_call, show_pair
from ..verify.numeric.samples import Sampler
from ..verify.numeric.search import drawn_trials, trials
from ..verify.scope import listed
from ..verify.verdict import Report, Verdict
from ..verify.verify import Verification
from .accuracy import as_floats
from .errors import FLOAT64, Truth
from .matching import FUNCTIONS, matches_in_every_case, matches_on_every_path, pairs, requests
from .reading import Unreadable
from .running import OUT, Loaded, by_key, spread

_CALLS_IF_MATCHED = 12
_CALLS_OTHERWISE = 48
_MORE_CALLS = 400  # to reach the last branches
_GROSS_ERROR = 1e-3
_OURS = ". The rule holds, so the fault is vjpgen's; please report it"


class _Fault(Exception):
    pass


class _Runs:
    """Runs the functions at sampled calls: all on floats, and the unmatched in many digits."""

    def __init__(self, subject: Subject, module: Loaded, unmatched: list[str]) -> None:
        self._subject, self._module, self._unmatched = subject, module, unmatched
        self.unread: set[str] = set()

    def at(self, trial: Trial) -> None:
        try:
            for function in self._unmatched:
                self._in_many_digits(function, trial)
            self._on_floats(trial)
        except _Fault as fault:
            raise _Fault(f"{show_call(trial.call, trial.g)}: the module's {fault}") from None

    def _in_many_digits(self, function: str, trial: Trial) -> None:
        subject = self._subject
        try:
            with mp.workdps(DIGITS[0]):
                call, g = converted(subject, trial.call), as_array(trial.g)
                args = [*call.values()]
                for pair in pairs(subject, self._module, function, NumericMachine(), call, args, g):
                    _compare(f"{function} gives", pair.what, pair.printed, pair.proved)
        except Unreadable:
            self.unread.add(function)
        except NO_VALUE:
            return

    def _results(self, call: Case, g: Any) -> Iterator[tuple[str, str, Any]]:
        module, names = self._module, list(self._subject.inputs(call))
        args, keywords = spread(self._subject.program.rule, call)
        yield "forward", OUT, module["forward"](*args, **keywords)
        for wrt in requests(names):
            asked = {**keywords, "wrt": wrt} if len(wrt) < len(names) else keywords
            out, pullback = module["vjp"](*args, **asked)
            for gradients in (pullback(g), pullback(g)):
                yield from (("vjp", *x) for x in by_key([*wrt], gradients).items())
            yield "vjp", OUT, out
            gradients = module["backward"](g, *args, **asked)
            yield from (("backward", *x) for x in by_key([*wrt], gradients).items())

    def _on_floats(self, trial: Trial) -> None:
        subject, g = self._subject, trial.g.copy()
        call = as_floats(subject, trial.call, FLOAT64)
        try:
            truth = Truth(subject, trial.call, trial.g, entrywise=False, zero_size=1.0)
            with np.errstate(all="ignore"):
                results = list(self._results(call, g))
        except (NotAdmitted, ArithmeticError, np.linalg.LinAlgError):
            return  # rounding, which is the matter of the audit of accuracy
        except Exception as error:
            raise _Fault(f"code raises {error!r}") from None
        before = {"g": trial.g, **subject.inputs(trial.call)}
        for name, after in {"g": g, **subject.inputs(call)}.items():
            if not np.array_equal(after, before[name]):
                raise _Fault(f"code changes its argument {name}")
        shapes = {OUT: g.shape, **by_key([*before][1:], [x.shape for x in before.values()][1:])}
        # Away from ordinary values, a large error may be the formula's and not the source's.
        ordinary = all(np.all((abs(x) > 1 / 64) & (abs(x) < 5)) for x in before.values())
        for function, key, value in results:
            if np.shape(value) != shapes[key]:
                raise _Fault(f"{function} gives {key} the shape {np.shape(value)}")
            strict = function in self.unread
            bound = FLOAT64.half_the_digits if strict else _GROSS_ERROR
            found = truth.error(key, value, FLOAT64, bound) if ordinary or strict else None
            if found and (strict or np.isfinite(found.size)):
                raise _Fault(f"{function} is wrong in float64: {found.text}")


def _compare(doing: str, what: str, got: Any, expected: Any) -> None:
    got, expected = as_array(got), as_array(expected)
    if got.shape != expected.shape:
        raise _Fault(f"{doing} {what} the shape {got.shape}, not {expected.shape}")
    for at, value in np.ndenumerate(expected):
        if mp.isfinite(value) and not EXACT.allows(got[at], value):
            got_text, right_text = show_pair(got[at], value)
            raise _Fault(f"{doing} {place(what, at)} = {got_text}, not {right_text}")


def _sentence(shown: dict[str, str]) -> str:
    groups: dict[str, list[str]] = {}
    for function, how in shown.items():
        groups.setdefault(how, []).append(function)
    if len(groups) == 1:
        return f"This source was {next(iter(groups))}."
    return " ".join(f"The source of {listed(names)} was {how}." for how, names in groups.items())


def with_source(found: Verification, module: Loaded) -> Report:
    """The report, with how the text was held against it or with the fault in the text."""
    subject, cases = found.subject, found.cases
    unmatched = [
        function
        for function in FUNCTIONS
        if not matches_on_every_path(subject, module, function)
        and not matches_in_every_case(subject, module, function, found.runs)
    ]
    runs = _Runs(subject, module, unmatched)

    def one_sided() -> list[str]:
        return [test for function in unmatched for test in module.one_sided(function)]

    try:
        for trial in trials(subject, cases, _CALLS_OTHERWISE if unmatched else _CALLS_IF_MATCHED):
            runs.at(trial)
        sampler = Sampler(subject, module.integers())
        more = drawn_trials(subject, cases, _MORE_CALLS, sampler)
        while one_sided() and (another := next(more, None)):
            runs.at(another)
    except _Fault as fault:
        return Report(Verdict.REFUTED, detail=f"{fault}{_OURS}")
    if tests := one_sided():
        detail = f"no call was found that takes both arms of the module's test `{tests[0]}`"
        return Report(Verdict.UNDECIDED, detail=detail)
    shown = dict.fromkeys(FUNCTIONS, "matched with that symbolically")
    for function in unmatched:
        arithmetic = "float64" if function in runs.unread else f"{DIGITS[0]}-digit arithmetic"
        shown[function] = f"tested on every branch, in {arithmetic}"
    return replace(found.report, source=_sentence(shown))
