"""Difference quotients of a rule's definition at one call, and whether it is smooth there."""

from collections.abc import Callable, Iterator
from random import Random
from typing import Any

import numpy as np
from mpmath import mp

from ...support.arrays import Array
from ..cases import Case
from ..claims import Subject
from .points import NotAdmitted, definition_at, inner, moved
from .tolerance import DIGITS, EXACT, SETTLED

_PAIRS_OF_DIRECTIONS = 8


class Slopes:
    """`here` gives the call and the definition's value, in the current precision."""

    def __init__(
        self, subject: Subject, call: Case, g: Array, here: Callable[[], tuple[Case, Array]]
    ) -> None:
        self._subject, self._inputs, self._g, self._here = subject, subject.inputs(call), g, here
        self._kinks: dict[complex, bool] = {}

    def sides(self, directions: dict[str, Any], digits: int) -> list[Any]:
        return list(self.each_side(directions, digits))

    def each_side(self, directions: dict[str, Any], digits: int) -> Iterator[Any]:
        """The difference quotient of the loss on each side where the definition has a value."""
        (call, here), step = self._here(), mp.mpf(10) ** -digits
        if self._subject.rule.is_stop:
            yield from [mp.zero] * 2
            return
        for signed in (-step, step):
            try:
                there = definition_at(self._subject, moved(self._subject, call, directions, signed))
            except NotAdmitted:
                continue
            yield inner(self._g, there - here) / signed

    def drift(self, along: complex | None = None, seed: int = 0) -> dict[str, Any]:
        """A direction in which all entries move at once; complex ones `along` an axis, if given."""
        draw, drift = Random(seed), {}
        for name, x in self._inputs.items():
            steps = [complex(*(draw.randint(10**8, 10**9) / 2**29 for _ in "xy")) for _ in x.flat]
            signed = np.reshape([step * draw.choice((-1, 1)) for step in steps], x.shape)
            if not np.iscomplexobj(x):
                drift[name] = signed.real
            else:
                drift[name] = signed.real * along if along else signed
        return drift

    def _add_up(self, along: complex) -> bool:
        """At a three-way tie in a median each line has a slope, but no plane has them all."""
        for seed in range(0, 2 * _PAIRS_OF_DIRECTIONS, 2):
            first, second = self.drift(along, seed), self.drift(along, seed + 1)
            both = {name: first[name] + second[name] for name in first}
            slopes = [self.sides(x, mp.dps // 3) for x in (first, second, both)]
            if all(slopes) and not SETTLED.allows(slopes[0][0] + slopes[1][0], slopes[2][0]):
                return False
        return True

    def is_smooth(self) -> bool:
        """Whether the call is clear of kinks, jumps and the edge of the domain."""
        with mp.workdps(DIGITS[0]):
            slopes = self.sides(self.drift(), mp.dps // 3)
            return len(slopes) == 2 and SETTLED.allows(*slopes)

    def has_kink(self, slopes: list[Any], along: complex) -> bool:
        """Whether the two sides differ along this probe, or when all entries move its way.

        They move no other way, since along a branch cut a slope is owed.
        """
        if not EXACT.allows(min(slopes), max(slopes)):
            return True
        if along not in self._kinks:
            with mp.workdps(DIGITS[0]):
                across = self.sides(self.drift(along), mp.dps // 3)
                self._kinks[along] = len(across) == 2 and not (
                    EXACT.allows(*across) and self._add_up(along)
                )
        return self._kinks[along]
