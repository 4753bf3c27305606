"""How accurate a module is in float32 and float64, against mpmath."""

import math
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import suppress
from contextvars import copy_context
from dataclasses import replace
from itertools import chain, islice
from typing import Any, NamedTuple

import numpy as np

from ..support.arrays import Array
from ..verify.cases import Case
from ..verify.claims import Subject
from ..verify.coverage import is_elementwise
from ..verify.numeric.points import NotAdmitted, converted, show_call
from ..verify.numeric.scalars import float_epsilon
from ..verify.verdict import Accuracy, Report, WorstError
from .errors import Error, Truth
from .limits import is_ordinary, is_within, limits_line, measured_limits
from .precisions import FLOAT32, FLOAT64, Precision
from .probes import Probe, nearly_level, on_a_lattice, probes
from .running import OUT, Loaded, by_key, gradient_key, in_precision, quietly, spread, with_dtypes

# Whether to stop at a loss of digits in this part, at an ordinary input or not.
Enough = Callable[[str, bool], bool]

_FIRST_FAILURES = 2
_FEWEST_PROBES = 5  # to claim anything; a shape pattern may ask for arrays too large for more


class Sound(NamedTuple):
    """A call within the rule's limits, at which the output and the gradients are accurate."""

    probe: Probe
    truth: Truth
    precision: Precision


def as_floats(subject: Subject, call: Case, precision: Precision) -> Case:
    dtype = precision.dtype
    return with_dtypes(converted(subject, call, lambda x: in_precision(x, dtype)), dtype)


def results(subject: Subject, module: Loaded, call: Case, g: Array) -> Iterator[tuple[str, Any]]:
    (args, keywords), inputs = spread(subject.rule, call), subject.inputs(call)
    try:
        out, pullback = module["vjp"](*args, **keywords)
        outputs = [out, module["forward"](*args, **keywords)]
        gradients = [pullback(g), module["backward"](g, *args, **keywords)]
    except (ArithmeticError, ValueError):  # such as a matrix that rounding has made singular
        yield OUT, np.full(g.shape, np.nan)
        yield from ((gradient_key(x), np.full(y.shape, np.nan)) for x, y in inputs.items())
        return
    pairs = [(OUT, x) for x in outputs] + [
        x for y in gradients for x in by_key([*inputs], y).items()
    ]
    yield from {(key, np.asarray(x).tobytes()): (key, x) for key, x in pairs}.values()


def _not_finite(subject: Subject, cases: Sequence[Case], module: Loaded) -> Iterator[Probe]:
    """The mildest of many calls that give NaN or infinity. Floats alone find them quickly."""

    def fails(probe: Probe, precision: Precision) -> bool:
        call, g = as_floats(subject, probe.call, precision), in_precision(probe.g, precision.dtype)
        return not all(np.isfinite(x).all() for _, x in results(subject, module, call, g))

    for series in nearly_level(subject, cases):
        for precision in (FLOAT32, FLOAT64):
            yield from islice((x for x in series if fails(x, precision)), _FIRST_FAILURES)
    yield from (x for x in on_a_lattice(subject, cases, module) if fails(x, FLOAT64))


class _Audit:
    """The findings in one precision."""

    def __init__(self, subject: Subject, module: Loaded, precision: Precision) -> None:
        self._subject, self._module, self.precision = subject, module, precision
        self.name = precision.dtype.name
        self.judged: list[tuple[Probe, bool]] = []
        self.worst = WorstError(self.name, 0.0, "")  # within the stated limits
        self.failures: list[tuple[Probe, WorstError]] = []  # likewise
        self.losses: set[tuple[str, bool]] = set()

    def judge(self, probe: Probe, truth: Truth) -> bool:
        """Whether the call is sound."""
        subject, precision = self._subject, self.precision
        call, g = as_floats(subject, probe.call, precision), in_precision(probe.g, precision.dtype)
        within, bound = is_within(subject, probe.call, self.name), precision.half_the_digits
        above = min(self.worst.error, bound) if within else bound
        error = Error(0.0, "")
        for key, value in results(subject, self._module, call, g):
            least = min(max(above, error.size), bound if within else math.inf)
            if found_error := truth.error(key, value, precision, least):
                error = max(error, found_error, key=lambda x: x.size)
                if within and found_error.size > bound:
                    self.losses.add(("forward" if key == OUT else "backward", is_ordinary(probe)))
        self.judged.append((probe, error.size > bound))
        if within and error.size > above:
            found = WorstError(self.name, error.size, f"{show_call(call, g)}: {error.text}")
            self.worst = max(self.worst, found, key=lambda x: x.error)
            self.failures += [(probe, found)] * (error.size > bound)
        return within and error.size <= bound

    def judge_with_own_epsilon(self, probe: Probe, entrywise: bool) -> None:
        """For a rule whose true value depends on the precision."""
        float_epsilon.set(self.precision.eps)
        with suppress(NotAdmitted):
            self.judge(probe, Truth(self._subject, probe.call, probe.g, entrywise))


def _cited(audits: Sequence[_Audit]) -> Iterable[WorstError]:
    """The most ordinary failure in each region that a limit would cut off, in that order."""
    found: dict[object, WorstError] = {}
    failures = (x for audit in audits for x in audit.failures)
    for probe, failure in sorted(failures, key=lambda x: abs(math.log(abs(x[0].value) or 1))):
        region = (probe.value < 0, abs(probe.value) < 1) if probe.name else None
        found.setdefault((failure.precision, probe.name, region), failure)
    return found.values()


@quietly()
def with_accuracy(
    report: Report,
    subject: Subject,
    cases: Sequence[Case],
    module: Loaded,
    enough: Enough | None = None,
    sound: list[Sound] | None = None,
) -> Report:
    """It adds the calls that pass to `sound`."""
    audits = [_Audit(subject, module, precision) for precision in (FLOAT32, FLOAT64)]
    entrywise = is_elementwise(subject)
    for probe in chain(probes(subject, cases), _not_finite(subject, cases, module)):
        try:
            truth = Truth(subject, probe.call, probe.g, entrywise)
        except NotAdmitted:
            continue
        for audit in (x for x in audits if probe.fits(x.precision.dtype)):
            if not subject.primitives.isdisjoint(("float_epsilon", "real_if_close")):
                copy_context().run(audit.judge_with_own_epsilon, probe, entrywise)
            elif audit.judge(probe, truth) and sound is not None:
                sound.append(Sound(probe, truth, audit.precision))
        if enough and any(enough(*loss) for audit in audits for loss in audit.losses):
            break
    failing = _cited(audits)
    if not failing and any(len(audit.judged) < _FEWEST_PROBES for audit in audits):
        return report
    anywhere = any(failed for audit in audits for _, failed in audit.judged)
    report = replace(
        report,
        accuracy=Accuracy.INACCURATE if anywhere else Accuracy.ACCURATE,
        worst_errors=tuple(audit.worst for audit in audits),
        limits=tuple(subject.spec.limits.items()),
    )
    if not failing:
        return report
    line = limits_line(subject.rule, {audit.name: audit.judged for audit in audits})
    detail = "; ".join(f"in {x.precision}, {x.where}" for x in failing)
    detail += (
        ". Rewrite the formula, or state its limit in the rule. "
        f"This line leaves out the sampled inputs that fail:\n  {line}"
    )
    losses = tuple(sorted({loss for audit in audits for loss in audit.losses}))
    limits = measured_limits(subject, {audit.name: audit.judged for audit in audits})
    return replace(
        report, detail=detail, exceeds_limits=True, losses=losses, measured_limits=limits
    )
