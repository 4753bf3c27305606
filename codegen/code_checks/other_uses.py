"""The accuracy of `jvp` and of complex inputs, at the calls where the real gradients are accurate.

A loss here is reported and fails no rule, since `limits` speak of real inputs and gradients.
"""

import math
from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import replace
from itertools import cycle, islice

import numpy as np

from ..support.arrays import Array
from ..verify.claims import Subject
from ..verify.coverage import is_elementwise
from ..verify.numeric.points import NotAdmitted, converted, show_call
from ..verify.verdict import Report, WorstError
from .accuracy import Sound, as_floats, results
from .errors import Truth
from .limits import is_ordinary
from .precisions import FLOAT32, Precision
from .running import Loaded, gradient_key, in_precision, quietly, rounded_to, spread
from .tangents import JVP, has_jvp

_JVP_CALLS = 48  # about so many for each input
_TURNS = (0.6 + 0.8j, 0.96 - 0.28j, -0.28 + 0.96j)


def _by_jvp(subject: Subject, module: Loaded, sound: Sound, turn: int) -> tuple[str, Array]:
    """A true gradient, but for one entry, which comes from the tangent along that entry."""
    probe, truth, precision = sound
    call = as_floats(subject, probe.call, precision)
    (args, keywords), inputs = spread(subject.rule, call), subject.inputs(call)
    turn, place = divmod(turn, len(inputs))
    name, tangents = list(inputs)[place], [np.zeros_like(x) for x in inputs.values()]
    gradient = truth.rounded(gradient_key(name)).real.copy()
    if gradient.size:
        entry = turn % gradient.size
        tangents[place].flat[entry] = 1
        bare = len(tangents) == 1 and not subject.rule.variadic
        try:
            tangent = module[JVP](tangents[0] if bare else tuple(tangents), *args, **keywords)[1]
            gradient.flat[entry] = np.vdot(probe.g, np.where(probe.g == 0, 0, tangent)).real
        except (ArithmeticError, ValueError):
            gradient.flat[entry] = np.nan
    return gradient_key(name), gradient


def _loss(sound: Sound, subject: Subject, label: str, key: str, got: Array) -> Iterator[WorstError]:
    probe, truth, precision = sound
    if error := truth.error(key, got, precision, precision.half_the_digits):
        where = show_call(as_floats(subject, probe.call, precision), probe.g)
        yield WorstError(label, error.size, f"{where}: {error.text}")


def _of_jvp(subject: Subject, module: Loaded, calls: Sequence[Sound]) -> Iterator[WorstError]:
    count = _JVP_CALLS * len({x.probe.name for x in calls})
    # An odd step, since positive and negative values alternate.
    for turn, sound in enumerate(calls[:: len(calls) // count | 1]):
        label = f"jvp in {sound.precision.dtype.name}"
        yield from _loss(sound, subject, label, *_by_jvp(subject, module, sound, turn))


def _of_complex(
    subject: Subject, module: Loaded, calls: Sequence[Sound], precisions: Sequence[Precision]
) -> Iterator[WorstError]:
    """Ordinary real inputs of each order of magnitude, turned about 0."""
    entrywise, turns = is_elementwise(subject), cycle(_TURNS)
    ordinary = (x.probe for x in calls if x.probe.value and is_ordinary(x.probe))
    decades = 1 if entrywise else 2
    for real in {(x.name, math.log10(abs(x.value)) // decades): x for x in ordinary}.values():
        call = converted(subject, real.call, lambda x: rounded_to(x * next(turns), FLOAT32.dtype))
        with suppress(NotAdmitted):
            probe, truth = replace(real, call=call), Truth(subject, call, real.g, entrywise)
            for precision in precisions:
                label, sound = np.result_type(precision.dtype, 1j).name, (probe, truth, precision)
                g = in_precision(probe.g, precision.dtype)
                for key, got in results(subject, module, as_floats(subject, call, precision), g):
                    yield from _loss(Sound(*sound), subject, label, key, got)


@quietly()
def with_other_uses(
    report: Report, subject: Subject, module: Loaded, calls: Sequence[Sound]
) -> Report:
    """With an input at which each use loses half its digits."""
    precisions = list(dict.fromkeys(x.precision for x in calls))
    each = [[x for x in calls if x.precision is precision] for precision in precisions]
    found = [x for own in each if has_jvp(module) for x in islice(_of_jvp(subject, module, own), 1)]
    if subject.spec.complex and each:
        losses = _of_complex(subject, module, min(each, key=len), precisions)
        found += {x.precision: x for x in reversed(list(losses))}.values()
    return replace(report, other_losses=tuple(sorted(found, key=lambda x: x.precision)))
