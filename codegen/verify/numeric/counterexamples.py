"""Compares gradients with difference quotients of a rule's definition, at one call."""

from collections.abc import Callable, Iterator
from contextlib import suppress
from dataclasses import dataclass
from functools import cached_property
from random import Random

import numpy as np
from mpmath import mp

from ...support.arrays import Array
from ..cases import Case
from ..claims import CALL_ERRORS, Subject
from ..coverage import is_elementwise
from .arrays import as_array, cast, field_of
from .kinks import (
    MOST_COORDINATES,
    Backward,
    is_mean_of_limits,
    outside_subdifferential,
    stated_values,
)
from .machine import RememberingMachine
from .outputs import shapes_of
from .points import (
    NO_VALUE,
    NotAdmitted,
    Sample,
    as_one_array,
    converted,
    definition_at,
    inner,
    place,
    rule_at,
    show_call,
    show_pair,
)
from .roots import Line, Root
from .samples import Sampler
from .scalars import is_finite, whole_range
from .slopes import Slopes
from .tolerance import DIGITS, EXACT, SETTLED, Tolerance, first_difference

_ENTRIES_PROBED, _MOST_ENTRIES_SEARCHED = 3, 300  # of each input
_DERIVED = (
    ". The backward is derived by the chain rule, which can fail where a step is not smooth; "
    "write a `backward`, or leave the point out with `domain`"
)


@dataclass(frozen=True)
class _Probe:
    """One entry of an input, and the direction in which it is moved."""

    name: str
    at: tuple[int, ...]
    direction: complex


class Trial(Sample):
    """One call. Raises NotAdmitted unless the definition takes it.

    With `irrational`, one of its entries stands for that root, which no float holds.
    """

    was_solved_for = False  # to lie on or beside a boundary

    def __init__(
        self,
        subject: Subject,
        call: Case,
        sampler: Sampler,
        irrational: tuple[Line, Root] | None = None,
    ) -> None:
        self._subject, self._irrational = subject, irrational
        self.call = call
        self._inputs = subject.inputs(call)
        self._points: dict[int, tuple[Case, Array]] = {}
        self._gradients: dict[str, Array] = {}
        with mp.workdps(DIGITS[0]):
            value = self._here()[1]
        self.g = sampler.cotangent(value.shape, field_of(value))

    @cached_property
    def _slopes(self) -> Slopes:
        return Slopes(self._subject, self.call, self.g, self._here)

    @property
    def was_judged(self) -> bool:
        """False if the rule's values were too large to compute."""
        return bool(self._gradients)

    def is_smooth(self) -> bool:
        return self._slopes.is_smooth()

    @whole_range()  # a forward may mask entries with the largest float
    def fault(self) -> str | None:
        """What is wrong with the rule at this call, if anything."""
        if text := self._confirmed(self._forward_fault):
            return text
        if not self.was_judged:
            return None
        is_right = self._agrees_along_a_drift()
        if is_right and not self._confirmed(lambda: self._stated_fault(self._gradients, EXACT)):
            return None

        def backward(g: Array) -> dict[str, Array]:
            return rule_at(self._subject, self._here()[0], as_array(g))[1]

        text = self.fault_of(backward, EXACT)
        if not text and is_right is False:
            text = self.fault_of(backward, EXACT, _MOST_ENTRIES_SEARCHED)
        text = text or self._confirmed(lambda: self._fault_at_zero(backward))
        return text and text + _DERIVED * (self._subject.rule.formulas.backward is None)

    def fault_of(
        self, backward: Backward, tolerance: Tolerance, entries: int = _ENTRIES_PROBED
    ) -> str | None:
        """What is wrong with these gradients, which may be another implementation's."""
        probes = list(self._probes(entries))

        def first_fault() -> str | None:
            gradients = backward(self.g)
            while probes:
                if text := self._judge(probes[0], gradients, tolerance):
                    return f"{self._shown(self.g)}: {text}"
                del probes[0]
            if text := self._stated_fault(gradients, tolerance):
                return text
            text = self._joint_fault(backward, gradients, tolerance is EXACT)
            if text and entries < _MOST_ENTRIES_SEARCHED:  # one wrong entry says it more plainly
                return self.fault_of(backward, tolerance, _MOST_ENTRIES_SEARCHED) or text
            return text

        return self._confirmed(first_fault)

    def _fault_at_zero(self, backward: Backward) -> str | None:
        """At a kink, a value that ignores the cotangent is a subgradient for many large ones."""
        zero = np.zeros_like(self.g)
        for name, gradient in backward(zero).items():
            for at, value in np.ndenumerate(gradient):
                if is_finite(value) and not EXACT.allows(value, mp.zero):
                    what = place(f"d{name}", at)
                    return f"{self._shown(zero)}: {what} is {mp.nstr(value, 6)}, but must be 0"
        return None

    def _agrees_along_a_drift(self) -> bool | None:
        """Whether the gradients give the slope along a direction that nothing is special about.

        One such slope tests every entry, and at a kink shows that they are a limit from nearby.
        None if they do not, but the two sides differ.
        """
        drift, slopes = self._slopes.drift(), []
        with mp.workdps(DIGITS[0]), suppress(*NO_VALUE):
            claimed = sum(inner(self._gradients[name], x) for name, x in drift.items())
            for slope in self._slopes.each_side(drift, mp.dps // 3):
                if abs(claimed - slope) <= EXACT.relative * EXACT.floor:
                    return True
                slopes.append(slope)
            if len(slopes) == 2 and EXACT.allows(*slopes) and not EXACT.allows(claimed, slopes[0]):
                return False
        return None

    def _confirmed(self, find: Callable[[], str | None]) -> str | None:
        text = None
        try:
            for digits in DIGITS:
                with mp.workdps(digits):
                    if not (text := find()):
                        break
        except (NotAdmitted, *NO_VALUE):
            return None
        return text

    def _shown(self, g: Array) -> str:
        if not self._irrational:
            return show_call(self.call, g)
        entry = place(self._irrational[0].name, self._irrational[0].at)
        return f"{show_call(self.call, g)} ({entry} is rounded from a point on a boundary)"

    def _here(self) -> tuple[Case, Array]:
        """The call and the definition's value, in the current precision."""
        if mp.dps not in self._points:
            call = (
                Line.exactly_at(*self._irrational)
                if self._irrational
                else converted(self._subject, self.call)
            )
            self._points[mp.dps] = call, definition_at(self._subject, call)
        return self._points[mp.dps]

    def _probes(self, entries: int) -> Iterator[_Probe]:
        for name, array in self._inputs.items():
            places = list(np.ndindex(array.shape))
            for at in Random(array.tobytes()).sample(places, min(len(places), entries)):
                yield from (_Probe(name, at, x) for x in (1, 1j)[: 1 + np.iscomplexobj(array)])

    def _forward_fault(self) -> str | None:
        text = self._run_the_rule()
        return text and f"{self._shown(self.g)}: {text}"

    def _run_the_rule(self) -> str | None:
        """Notes the gradients, and says what is wrong apart from their values."""
        subject, (call, expected) = self._subject, self._here()
        machine, args, g = RememberingMachine(), list(call.values()), as_array(self.g)
        try:
            (out, gradients), (_, recomputed) = (
                subject.run(machine, graph, call, args, g)
                for graph in (subject.program.vjp, subject.program.stateless)
            )
        except CALL_ERRORS as error:
            return f"the definition has a value, but the rule raises: {error}"
        several = subject.rule.outputs
        like = machine.run(subject.definition, args)[0] if several else expected
        shapes = [("the output", shapes_of(out), shapes_of(like))]
        for name, x in self._inputs.items():
            shapes += [(f"d{name}", np.shape(y[name]), x.shape) for y in (gradients, recomputed)]
        for what, got, right in shapes:
            if got != right:
                return f"{what} has shape {got}, not {right}"
        if found := first_difference("out", as_one_array(out), expected):
            return "{} is {}, but the definition gives {}".format(*found)
        for name, x in subject.inputs(call).items():
            kept, again = (cast(y[name], field_of(x)) for y in (gradients, recomputed))
            if found := first_difference(f"d{name}", again, kept):
                return "in the stateless backward, {} is {}, but in the pullback {}".format(*found)
            self._gradients[name] = kept
        return None

    def _judge(
        self, probe: _Probe, gradients: dict[str, Array], tolerance: Tolerance
    ) -> str | None:
        gradient = gradients[probe.name][probe.at]
        got = gradient.real if probe.direction == 1 else gradient.imag
        direction = np.zeros_like(self._inputs[probe.name])
        direction[probe.at] = probe.direction
        slopes = []
        for slope in self._slopes.each_side({probe.name: direction}, mp.dps // 3):
            if tolerance.allows(got, slope):
                return None
            slopes.append(slope)
        if not slopes:
            return None
        again = self._slopes.sides({probe.name: direction}, mp.dps // 4)
        if len(again) != len(slopes) or not all(map(SETTLED.allows, again, slopes)):
            return None  # a jump or an infinite slope, where no value is owed
        if any(abs(got - x) <= abs(y - x) for x, y in zip(slopes, again, strict=True)):
            return None  # it converges slowly, as for x ** 1.1 at 0
        what = place(f"d{probe.name}", probe.at)
        if isinstance(gradient, mp.mpc):
            what = f"the {'real' if probe.direction == 1 else 'imaginary'} part of {what}"
        low, high = (mp.chop(x, 1e-30) for x in (min(slopes), max(slopes)))
        # Beyond one real entry of an elementwise rule, a subgradient need not lie between the two.
        arrays = self._inputs.values()
        single = all(x.size == 1 and not np.iscomplexobj(x) for x in arrays)
        bounded = single and (len(arrays) == 1 or is_elementwise(self._subject))
        if mp.isfinite(got) and (
            low <= got <= high if bounded else self._slopes.has_kink(slopes, probe.direction)
        ):
            return None
        # Where kinks cross, as in a clamp at x = low = high, some slopes show along no axis.
        if bounded and len(arrays) > 1 and all(is_finite(x.item()) for x in gradients.values()):
            here = self._subject, *self._here(), self.g
            if not self.is_smooth() and is_mean_of_limits(*here, gradients, tolerance is EXACT):
                return None
        if EXACT.allows(low, high):
            got_text, right_text = show_pair(got, low)
            return f"{what} is {got_text}, but the derivative is {right_text}"
        slopes_text = f"{mp.nstr(low, 6)} and {mp.nstr(high, 6)}"
        return f"{what} is {mp.nstr(got, 6)}, but the slopes beside this kink are {slopes_text}"

    def _stated_fault(self, gradients: dict[str, Array], tolerance: Tolerance) -> str | None:
        for text, name, at, value in stated_values(self._subject, *self._here(), as_array(self.g)):
            if not tolerance.allows(gradients[name][at], value):
                got_text, right_text = show_pair(gradients[name][at], value)
                return (
                    f"{self._shown(self.g)}: {place(f'd{name}', at)} is {got_text}, "
                    f"but where {text} the rule states {right_text}"
                )
        return None

    def _joint_fault(
        self, backward: Backward, gradients: dict[str, Array], is_exact: bool
    ) -> str | None:
        entries = sum(x.size * (1 + np.iscomplexobj(x)) for x in self._inputs.values())
        patterns = " ".join(self._subject.rule.patterns.values())
        # Ties among many entries take long to judge, so smaller calls do that where there are any.
        if entries > MOST_COORDINATES and not any(map(str.isdigit, patterns.split())):
            return None
        found = outside_subdifferential(
            self._subject, *self._here(), backward, self.g, gradients, is_exact
        )
        return f"{self._shown(found[0])}: {found[1]}" if found else None
