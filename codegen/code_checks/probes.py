"""The inputs at which accuracy is judged."""

import heapq
import math
from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass
from itertools import cycle, islice
from random import Random
from typing import Any

import numpy as np

from ..ir.primitives import PRIMITIVES, Kind
from ..registry.spec import ParamKind
from ..support.arrays import Array
from ..verify.cases import Case, unknowns
from ..verify.claims import Subject
from ..verify.coverage import is_elementwise
from ..verify.numeric.counterexamples import Trial
from ..verify.numeric.points import NotAdmitted, converted, with_inputs
from ..verify.numeric.roots import Line
from ..verify.numeric.samples import Sampler
from ..verify.numeric.search import drawn_trials, entries_in
from ..verify.symbolic.tensors import Field
from .lattice import lattice_calls
from .running import Loaded

_FLOAT32 = np.finfo(np.float32)
# Dense where cancellation sets in, and on both sides of where exp(x) and powers of x overflow.
_EXPONENTS = [*range(2, 10), 11, 13, 15, 17, 19, 20, 23, 26, 29, 33, 37]
_EXPONENTS += [45, 60, 80, 105, 130, 155, 165, 200, 250, 285, 307]
_MAGNITUDES = [
    *(0.043, 0.11, 0.29, 0.53, 0.83, 0.99, 0.9999, 1, 1.0001, 1.01, 1.3, 2, 2.7, 3.6, 4.7, 5.9),
    *(7.3, 9.1, 12, 15, 19, 23, 27, 33, 39, 46, 55, 66, 80, 90, 105),
    *(190, 280, 360, 480, 650, 712, 750, 3e38, 1.6e308),
    *(1.37 * 10.0 ** (side * exponent) for exponent in _EXPONENTS for side in (1, -1)),
]
_ORDINARY = (0.71, -1.3, 2.0, 0.23, -0.37, 3.1, -2.0)
_MOST_SETTINGS = 12

_LARGEST_ENTRIES = (1.0, 1e4, 1e2, 30.0, 1e3, 1e-3, 10.0)
_ARRAY_PROBES = 84
_MOST_ENTRIES = 40
_LONG_AXIS, _LONGEST_AXIS = 12, 100
_ON_LONG_AXES = ((1e4, 0), (1e-3, 0), (1e2, 1), (1e4, -1))
_LEVELS, _SPREADS = np.geomspace(0.01, 9.9e3, 64), (0, 1e-6, 1e-4)
_LEVEL_DRAWS, _LEVEL_CALLS = 6, 2
_NOT_FOR_NEGATIVES = ("sqrt", "log", "power", "divide")
_ARITHMETIC = {x.name for x in PRIMITIVES.values() if x.kind is Kind.ELEMENTWISE} - {"zeros_like"}


# A call, the size and the side of zero to move it to, and whether all its inputs move.
_Plan = tuple[Case, float, int, bool]


@dataclass(frozen=True)
class Probe:
    """`value` is that of the one input `name`, or with no name the size of the largest entry."""

    call: Case
    g: Array
    name: str
    value: float

    def fits(self, dtype: np.dtype[Any]) -> bool:
        return bool(dtype != np.float32 or _in_float32(self.value))


def _in_float32(value: float) -> bool:
    return value == 0 or float(_FLOAT32.tiny) <= abs(value) <= float(_FLOAT32.max)


def _single(value: Any) -> Array:
    """Rounded to float32, so that one true value serves both precisions."""
    return np.asarray(value, np.float32).astype(float)


def _with_defaults(subject: Subject, call: Case) -> Case:
    numbers = (x for x in subject.rule.params.values() if x.kind is ParamKind.NUMBER)
    defaults = {x.name: x.default for x in numbers if type(x.default) in (int, float)}
    return {**call, **defaults}


def _admitted(subject: Subject, calls: Sequence[Case], sampler: Sampler) -> Iterator[Trial]:
    for call in calls:
        with suppress(NotAdmitted):
            yield Trial(subject, call, sampler)


def _real_cases(subject: Subject, cases: Sequence[Case]) -> list[Case]:
    real = [x for x in cases if Field.COMPLEX not in [y.field for y in unknowns(x).values()]]
    real = real or [as_real(subject, case) for case in cases]
    return [x for x in real if not any(value is Field.COMPLEX for value in x.values())]


def probes(subject: Subject, cases: Sequence[Case]) -> Iterator[Probe]:
    draw = _over_the_range if is_elementwise(subject) else _scaled
    return draw(subject, _real_cases(subject, cases))


def as_real(subject: Subject, case: Case) -> Case:
    """A proof for complex inputs may have stood for real ones too."""
    return converted(subject, case, lambda x: type(x)(x.shape, Field.REAL))


def _ordinary_calls(subject: Subject, case: Case, sampler: Sampler) -> list[Trial]:
    """Calls of one entry each, with positive and negative values if the domain has them."""
    rule, drawn_call = subject.rule, sampler.call(case, 2)
    fixed = {x: drawn_call[x] for x in rule.fixed_arrays if drawn_call[x] is not None}
    inputs = {**fixed, **subject.inputs(drawn_call)}
    calls = []
    for turn in range(len(_ORDINARY) ** 2):
        first, stride = turn % len(_ORDINARY), turn // len(_ORDINARY)
        values = (_ORDINARY[(first + i * stride) % len(_ORDINARY)] for i in range(len(inputs)))
        arrays = {
            name: _single(np.full(x.shape, value * (1 + i / 2)))
            for i, ((name, x), value) in enumerate(zip(inputs.items(), values, strict=True))
        }
        for name, x in inputs.items():  # the plainest calls leave out what has a default
            default = rule.signature.parameters[name].default if not rule.variadic else None
            if isinstance(default, int | float) and (turn < 2 or name in fixed):
                arrays[name] = np.full(x.shape, float(default))
        calls.append(_with_defaults(subject, with_inputs(subject, sampler.call(case, 2), arrays)))
    wanted = 3 if len(inputs) > 1 else 1
    found = list(islice(_admitted(subject, calls, sampler), wanted))
    drawn = (converted(subject, x.call, _single) for x in drawn_trials(subject, [case], 3, sampler))
    return found or list(islice(_admitted(subject, list(drawn), sampler), wanted))


def _over_the_range(subject: Subject, cases: Sequence[Case]) -> Iterator[Probe]:
    """One input at a time, for each setting of the flags and optional inputs."""
    sampler, settings = Sampler(subject), dict[str, Case]()
    for case in cases:
        arrays = unknowns(case)
        settings.setdefault(repr({x: y for x, y in case.items() if x not in arrays}), case)
    chosen = Random(0).sample(list(settings.values()), min(len(settings), _MOST_SETTINGS))
    for case in chosen:
        for turn, trial in enumerate(_ordinary_calls(subject, case, sampler)):
            g = np.full(trial.g.shape, 0.75, trial.g.dtype)
            for name, array in subject.inputs(trial.call).items():
                roots = Line(subject, trial.call, g, name, (0,) * array.ndim).roots()
                near = [x.value * (1 + y) for x in roots for y in (0, 1e-6, -1e-6, 0.01, -0.01)]
                stride = 5 if subject.spec.defaults else 2
                sizes = sorted(_MAGNITUDES)[turn - 1 :: stride] if turn else _MAGNITUDES
                values = {array.flat[0], 0.0, *near, *sizes, *(-x for x in sizes)}
                rounded = {float(_single(x) if _in_float32(x) else x) for x in values}
                # Mild values first, since the first of equal errors is the one reported.
                for value in sorted(rounded, key=lambda x: (abs(np.log(abs(x) or 1)), -x)):
                    call = with_inputs(subject, trial.call, {name: np.full(array.shape, value)})
                    yield Probe(call, g, name, value)


def _plans(subject: Subject, cases: Sequence[Case], sampler: Sampler) -> Iterator[_Plan]:
    is_plain = subject.primitives.isdisjoint(_ARITHMETIC)
    # One round of the sizes and offsets will do for a rule that has no formula to lose digits in.
    wanted = _ARRAY_PROBES // (3 if is_plain or not subject.is_quick else 1)
    fewest = math.inf
    for turn, trial in enumerate(drawn_trials(subject, cases, wanted, sampler)):
        fewest = min(fewest, entries := entries_in(subject, trial.call))
        if entries <= max(_MOST_ENTRIES, 2 * fewest) or sampler.reaches_far(turn):
            rounds, place = divmod(turn, len(_LARGEST_ENTRIES))
            yield trial.call, _LARGEST_ENTRIES[place], (0, 1, 0, -1)[rounds % 4], turn % 3 > 0
    # Products and sums of many entries overflow where those of a few do not.
    length = max(_LONG_AXIS, int(subject.reach) if subject.reach < _LONGEST_AXIS else 0)
    for turn, (size, offset) in enumerate(
        _ON_LONG_AXES if subject.is_quick and not is_plain else ()
    ):
        call = sampler.call(cases[turn * 7 % len(cases)], 1, length)
        if entries_in(subject, call) <= max(_LONG_AXIS * (length + 2), 2 * fewest):
            yield call, size, offset, True


def _scaled(subject: Subject, cases: Sequence[Case]) -> Iterator[Probe]:
    """Drawn calls, with all inputs or just one scaled up or moved far from zero."""
    sampler, random = Sampler(subject), Random(0)
    for drawn, size, offset, together in _plans(subject, cases, sampler):
        arrays, changed = subject.inputs(drawn), {}
        chosen = list(arrays) if together else [random.choice(list(arrays))]
        for name, x in arrays.items():
            unit = 0.937 * x / (np.abs(x).max(initial=0) or 1)
            far = offset * 0.99 * size + unit * min(size / 100, 1) * 3 if offset else unit * size
            changed[name] = _single(far if name in chosen else unit)
        call, plain = with_inputs(subject, drawn, changed), converted(subject, drawn, _single)
        options = [_with_defaults(subject, call), call, _with_defaults(subject, plain), plain]
        for found in islice(_admitted(subject, options, sampler), 1):
            largest = max(np.abs(x).max(initial=0) for x in subject.inputs(found.call).values())
            if largest <= max(_LARGEST_ENTRIES):
                yield Probe(found.call, found.g, "", float(largest))


def on_a_lattice(subject: Subject, cases: Sequence[Case], module: Loaded) -> list[Probe]:
    """An elementwise rule is probed on each of its boundaries already."""
    real = [] if is_elementwise(subject) else _real_cases(subject, cases)
    calls = lattice_calls(subject, real, module)
    return [Probe(_with_defaults(subject, x.call), x.g, "", 1.0) for x in calls]


def nearly_level(subject: Subject, cases: Sequence[Case]) -> Iterator[list[Probe]]:
    """Series of calls whose entries are almost equal, from small to large.

    A difference of sums may round below zero there, but only by chance, so it takes many tries.
    """
    if is_elementwise(subject) or subject.primitives.isdisjoint(_NOT_FOR_NEGATIVES):
        return
    drawn = drawn_trials(subject, _real_cases(subject, cases), _LEVEL_DRAWS, Sampler(subject))
    small = [x for x in drawn if 1 < entries_in(subject, x.call) <= _MOST_ENTRIES]

    def series(trial: Trial, names: list[str]) -> Iterator[Probe]:
        random, inputs = np.random.default_rng(0), subject.inputs(trial.call)
        plain = _with_defaults(subject, converted(subject, trial.call, _single))
        for size, spread in zip(_LEVELS, cycle(_SPREADS)):
            level = {
                x: _single(size * random.uniform(1 - spread, 1, inputs[x].shape)) for x in names
            }
            yield Probe(with_inputs(subject, plain, level), trial.g, "", float(size))

    for trial in heapq.nlargest(_LEVEL_CALLS, small, key=lambda x: entries_in(subject, x.call)):
        names = list(subject.inputs(trial.call))
        yield from ([*series(trial, names[:count])] for count in sorted({1, len(names)}))
