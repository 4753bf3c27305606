"""Judges the gradients at kinks that very many entries share.

A mean of gradients has no greater sum, length or extreme entry than the greatest of them. Floats
look for a value that has, and the definition's slopes in many digits then confirm the fault.
"""

import math
from collections.abc import Iterator, Sequence
from contextlib import suppress
from itertools import islice
from typing import Any

import numpy as np
from mpmath import mp

from ...ir.graph import Block, Loop, regions
from ...ir.primitives import PRIMITIVES
from ...registry.spec import ParamKind
from ...support.arrays import Array
from ..cases import Case, long_axes, substituted, unknowns
from ..claims import CALL_ERRORS, Subject
from ..coverage import is_elementwise
from ..symbolic.dims import as_dim, flattened
from .arrays import as_array
from .centres import centres
from .counterexamples import Trial
from .floats import FloatMachine
from .kinks import Coordinates, Surroundings, not_a_subgradient
from .outputs import joined
from .points import NO_VALUE, NotAdmitted, converted, definition_at, rule_at, show_call, with_inputs
from .samples import Sampler, free_sizes
from .tolerance import DIGITS

_WIDTHS = (40, 300, 5000)
_MOST_ENTRIES = 120_000  # of any array that a call computes
_MOST_ENTRIES_IN_MANY_DIGITS, _MOST_CALLS_IN_MANY_DIGITS = 600, 8
_MOST_CASES, _MOST_AXES, _MOST_LEVELS = 6, 3, 8
_LONGEST_RUN = 30_000  # steps of one call; far more at a width that a constant of the rule suggests
_MOST_STEPS = 1500  # in solving for kinks
_STEP, _MARGIN = 1e-7, 1e-3
_LAST_TRIES, _SIDES_CHECKED = 48, 6


class _Measuring(FloatMachine):
    largest, steps = 1, 0

    def apply(self, name: str, args: list[Any]) -> Any:
        result = super().apply(name, args)
        self.steps += 1
        self.largest = max(self.largest, getattr(result, "size", 0))
        return result


def _nesting(block: Block) -> int:
    """How deep its loops go."""
    return max(
        (isinstance(x, Loop) + _nesting(y) for x in block.nodes for y in regions(x)), default=0
    )


def _measures(gradient: Array) -> Array:
    return np.array(
        [gradient.sum(), -gradient.sum(), np.linalg.norm(gradient), gradient.max(), -gradient.min()]
    )


def _directions(gradient: Array) -> list[Array]:
    """Those along which its slopes are its measures."""
    places, ones = np.arange(len(gradient)), np.ones(len(gradient))
    unit = gradient / (np.linalg.norm(gradient) or 1)
    return [
        ones,
        -ones,
        unit,
        ones * (places == gradient.argmax()),
        -ones * (places == gradient.argmin()),
    ]


class _Kink(Coordinates):
    """One call, with a cotangent for one entry of the output. Raises one of CALL_ERRORS."""

    def __init__(self, subject: Subject, call: Case) -> None:
        super().__init__(subject, call)
        self._subject, self._call, self._random = subject, call, np.random.default_rng(0)
        self._here, machine = self.flat(subject.inputs(call)), _Measuring()
        out = np.asarray(joined(subject.output(machine, list(call.values()))))
        self._g = np.zeros(out.shape, np.result_type(out, 1.0))
        self._g.flat[0] = 1
        self._claimed = self._gradient(0 * self._here, machine)
        self.largest, self.steps = max(machine.largest, self.size), machine.steps
        self.is_exempt = False  # floats saw a fault here, where many digits see nothing owed
        self.is_undefined = np.isfinite(out).all() and not np.isfinite(self._claimed).all()
        self._nearby: list[tuple[Array, Array]] = []
        self._look(self._random.normal(size=self.size))
        gap = max(np.abs(gradient - self._claimed).max() for _, gradient in self._nearby)
        self.is_smooth = not gap > _MARGIN * np.abs(self._claimed).max() + 1e-4

    def _gradient(self, move: Array, machine: FloatMachine) -> Array:
        subject = self._subject
        call = with_inputs(subject, self._call, self.shaped(self._here + move))
        found = subject.run(machine, subject.program.vjp, call, list(call.values()), self._g)[1]
        inputs = subject.inputs(call)
        return self.flat(
            {x: y if np.iscomplexobj(inputs[x]) else np.real(y) for x, y in found.items()}
        )

    def _look(self, direction: Array) -> None:
        """On both sides, and a little askew, since the direction itself may run along the kink."""
        skew = self._random.normal(size=self.size) * np.linalg.norm(direction) / self.size**0.5
        direction = (direction + 1e-4 * skew) / np.abs(direction).max()
        step = _STEP * max(np.abs(self._here).max(), 1)
        self._nearby += [
            (x, self._gradient(step * x, FloatMachine())) for x in (direction, -direction)
        ]

    def _exceeds(self, part: Array) -> Array:
        """For each measure of some entries, whether the claimed value's is the greatest by far."""
        claimed = _measures(self._claimed[part])
        nearby = np.array([_measures(gradient[part]) for _, gradient in self._nearby])
        size = np.abs(self._claimed[part]).sum() * np.array([1, 1, 0, 0, 0]) + np.abs(claimed)
        return np.asarray(claimed > nearby.max(0) + _MARGIN * size + 1e-6)

    def _stays_outside(self, part: Array, measure: int, along: Array) -> bool:
        for turn in range(_LAST_TRIES):
            if (turn < 4 or turn % 8 == 0) and not self._exceeds(part)[measure]:
                return False
            if turn % 8 == 1:  # each entry goes the way that did best for it
                directions, gradients = map(np.array, zip(*self._nearby, strict=True))
                self._look(directions[(gradients * along).argmax(0), np.arange(self.size)])
            else:
                self._look(self._random.normal(size=self.size) if turn else along)
        return bool(self._exceeds(part)[measure])

    def fault(self) -> str | None:
        places = self.shaped(np.arange(self.size, dtype=float))
        parts = [np.ravel(x).view(float).astype(int) for x in places.values()]
        for part in [*parts, *[np.arange(self.size)] * (len(parts) > 1)]:
            for measure in np.flatnonzero(self._exceeds(part)).tolist():
                along = np.zeros(self.size)
                along[part] = _directions(self._claimed[part])[measure]
                if self._stays_outside(part, measure, along):
                    self.is_exempt = True
                    with mp.workdps(DIGITS[0]), suppress(NotAdmitted, *NO_VALUE):
                        return self._confirmed(along.round(6) + 0.0)
                    return None
        return None

    def _confirmed(self, along: Array) -> str | None:
        subject, call = self._subject, converted(self._subject, self._call)
        around = Surroundings(subject, call, definition_at(subject, call), self._g)
        claimed = around.flat(rule_at(subject, call, as_array(self._g))[1])
        for direction, _ in self._nearby[:_SIDES_CHECKED]:
            around.slope(direction, along)  # it raises at an edge or a jump, where nothing is owed
        direction, gradient = max(self._nearby, key=lambda pair: pair[1] @ along)
        most, margin = around.slope(direction, along), _MARGIN / 4 * abs(claimed @ along) + 1e-7
        if abs(most - gradient @ along) > margin or claimed @ along < most + 2 * margin:
            return None
        return (
            f"{show_call(self._call, self._g)}: {not_a_subgradient(around, claimed, along, most)}"
        )


def _varied(cases: Sequence[Case]) -> list[Case]:
    """Those with the fewest and the most long axes, and then a spread of the others."""
    ordered = sorted(cases, key=long_axes)
    ordered = [case for case in ordered if long_axes(case)] or ordered
    places = np.linspace(0, len(ordered) - 1, min(len(ordered), _MOST_CASES)).round().astype(int)
    return [ordered[place] for place in dict.fromkeys([0, *places[::-1]])]


def _widths(constants: Sequence[float], longest: int) -> list[int]:
    """Also at, just past and well past each constant that a size or a count may be held against."""
    bounds = {round(max(x, 1 / x)) for x in constants if x}
    near = (y for x in sorted(bounds) if x > 2 for y in (x, x + 1, 2 * x + 1))
    return sorted(x for x in {*_WIDTHS, *islice(near, 12)} if x <= longest)


def _filled(subject: Subject, call: Case, level: Case, partly: bool) -> Case:
    """With a level's params, and its value in all entries of an input, or in the first half."""
    inputs, arrays = subject.inputs(call), {}
    for name in inputs.keys() & level.keys():
        arrays[name] = inputs[name].copy()
        arrays[name].flat[: -(inputs[name].size // -(1 + partly))] = level[name]
    return with_inputs(subject, {x: level.get(x, y) for x, y in call.items()}, arrays)


class KinkSearch:
    """`widest` is the longest axis on which a kink was judged."""

    def __init__(self, subject: Subject) -> None:
        self._subject, self._sampler = subject, Sampler(subject)
        self._calls_in_many_digits = _MOST_CALLS_IN_MANY_DIGITS
        self._steps, self._exempt = iter(range(_MOST_STEPS if subject.is_quick else 0)), set[str]()
        self._longest = self.widest = 0

    def fault(self, cases: Sequence[Case]) -> str | None:
        subject = self._subject
        if subject.rule.is_stop or any(PRIMITIVES[x].factorises for x in subject.primitives):
            return None  # many digits could confirm nothing
        with np.errstate(all="ignore"):
            for turn, case in enumerate(_varied(cases)[: None if subject.is_quick else 1]):
                self._longest = _WIDTHS[-1 if turn < 2 else -2] if subject.is_quick else _WIDTHS[0]
                if fault := next(filter(None, self._faults(case)), None):
                    return fault
        return None

    def _in_many_digits(self, call: Case) -> str | None:
        with suppress(NotAdmitted):
            return Trial(self._subject, call, self._sampler).fault()
        return None

    def _faults(self, case: Case) -> Iterator[str | None]:
        subject = self._subject
        small = self._sampler.call(case, 1, int(min(max(subject.reach, 3), 12)))
        numbers = (x.name for x in subject.rule.params.values() if x.kind is ParamKind.NUMBER)
        params, names = {name: small[name] for name in numbers}, list(subject.inputs(small))
        levels = [dict.fromkeys(names, 0), dict.fromkeys(names, 1)]
        levels += [{name: 0} for name in names[:2] if len(names) > 1]
        for centre in centres(subject, small, self._steps):
            yield self._in_many_digits(centre)
            with suppress(*CALL_ERRORS):
                yield _Kink(subject, centre).fault()
            levels.append({name: x.item(0) for name, x in subject.inputs(centre).items()})
        free = [] if is_elementwise(subject) else free_sizes(unknowns(case).values())
        families = [(size,) for size in free[:_MOST_AXES]] + [tuple(free[:2]), tuple(free)]
        for long in filter(None, dict.fromkeys(families)):
            waiting = [
                ({**params, **x}, partly) for x in levels[:_MOST_LEVELS] for partly in (False, True)
            ]
            yield from self._ever_wider(case, free, long, waiting)

    def _ever_wider(
        self, case: Case, free: Sequence[Any], long: Sequence[Any], levels: list[tuple[Case, bool]]
    ) -> Iterator[str | None]:
        """The `long` sizes grow, and the others are 2 at most."""
        subject, largest, last, steps = self._subject, 1, 1, 0
        depth = _nesting(subject.definition)
        short = {size: as_dim(2 if place < 2 else 1) for place, size in enumerate(free)}
        for width in (5, *_widths(self._sampler.constants, self._longest)):
            sized = substituted(case, short | dict.fromkeys(long, as_dim(width)))
            shapes = (flattened(x.shape).digits for x in unknowns(sized).values())
            given = max(math.prod(size.value for size in digits) for digits in shapes)
            # What is computed from the arrays may grow faster than they do.
            degree = round(math.log(max(largest / 4, 1), max(last, 2)))
            if not levels or max(given, largest * (width / last) ** degree) > _MOST_ENTRIES:
                return
            if steps * (width / last) ** depth > _LONGEST_RUN * (1 if width in _WIDTHS else 20):
                continue
            drawn = self._sampler.call(sized, 1)
            for level in list(levels):
                name = repr([level[0].get(x) for x in subject.inputs(drawn)])
                try:
                    if name in self._exempt:
                        continue
                    kink = _Kink(subject, call := _filled(subject, drawn, *level))
                    yield None if kink.is_smooth else kink.fault()
                except CALL_ERRORS:
                    continue
                largest, last, steps = max(largest, kink.largest), width, kink.steps
                if self._owes_more(kink, width):
                    self._calls_in_many_digits -= 1
                    yield self._in_many_digits(call)
                if kink.is_exempt:
                    self._exempt.add(name)
                elif not kink.is_smooth:
                    self.widest = max(self.widest, width)
                is_done = kink.is_smooth or (level[1] and width >= _WIDTHS[0])
                if is_done and width >= subject.reach:
                    levels.remove(level)

    def _owes_more(self, kink: _Kink, width: int) -> bool:
        """Only many digits judge a value that the rule states, or one that is not finite."""
        is_stated = bool(self._subject.kinks) and not kink.is_smooth
        is_new = width > max(self._subject.reach / 2 - 1, 5)
        affordable = self._calls_in_many_digits > 0 and kink.size <= _MOST_ENTRIES_IN_MANY_DIGITS
        return (is_stated or kink.is_undefined) and is_new and affordable
