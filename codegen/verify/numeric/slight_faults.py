"""Finds a fault however small, such as in a tail that a branch cuts off.

Rounding, and the error of a difference quotient, change with the digits used. A fault does not.
"""

from collections.abc import Iterator
from random import Random
from typing import Any

import numpy as np
from mpmath import mp

from ...support.arrays import Array
from ..cases import Case
from ..claims import Subject
from .arrays import as_array
from .machine import NumericMachine
from .points import (
    NO_VALUE,
    NotAdmitted,
    converted,
    definition_at,
    inner,
    moved,
    place,
    rule_at,
    show_call,
)
from .tolerance import Tolerance

_FEWEST_DIGITS = 200
_STEADY = Tolerance(1e-9, 0.0)

# What the rule gives, and what it should.
Pair = tuple[Any, Any]


class _Measuring(NumericMachine):
    """Notes the least and the greatest decimal exponent of the values that it computes."""

    least = greatest = 0

    def apply(self, name: str, args: list[Any]) -> Any:
        result = super().apply(name, args)
        for x in (*args, result):
            entries = x.flat if isinstance(x, np.ndarray) and x.dtype == object else ()
            for exponent in (mp.mag(y) * 3 // 10 for y in entries if y and mp.isfinite(y)):
                self.least, self.greatest = min(self.least, exponent), max(self.greatest, exponent)
        return result


class _Comparison:
    """A rule beside its definition at one call, with enough digits for every value in either."""

    def __init__(self, subject: Subject, call: Case, g: Array) -> None:
        self._subject, self._call, self._g = subject, call, g
        machine = _Measuring(strict=True)
        with mp.workdps(30):
            definition_at(subject, converted(subject, call), machine)
            largest = machine.greatest
            rule_at(subject, converted(subject, call), as_array(g), machine)
        span = max(3 * machine.greatest, -3 * machine.least, 2 * (largest - machine.least))
        self.digits = _FEWEST_DIGITS + int(span)
        self._noise = mp.mpf(10) ** (largest + 30 - self.digits // 2)

    def _pairs(self, directions: dict[str, Any], digits: int) -> Iterator[list[Pair]]:
        """Each entry of the output, and then the slope of the loss on both sides."""
        subject, step = self._subject, mp.mpf(10) ** -(digits // 2)
        call, g = converted(subject, self._call), as_array(self._g)
        here, (out, gradients) = definition_at(subject, call), rule_at(subject, call, g)
        yield from ([pair] for pair in zip(out.flat, here.flat, strict=True))
        got = sum(
            inner(x[x != 0], gradients[name][x != 0]) for name, x in directions.items() if x.any()
        )
        sides = (
            (definition_at(subject, moved(subject, call, directions, x)), x) for x in (step, -step)
        )
        yield [(got, inner(g, there - here) / x) for there, x in sides]

    def _differs(self, pair: Pair) -> bool:
        return not abs(pair[0] - pair[1]) <= self._noise

    def gap(self, directions: dict[str, Any]) -> tuple[int, Pair] | None:
        """The place among `_pairs` of the first that differs steadily, and that pair."""
        with mp.workdps(self.digits):
            first = list(self._pairs(directions, self.digits))
            if not any(all(map(self._differs, pairs)) for pairs in first):
                return None
        with mp.workdps(2 * self.digits):
            for slot, again in enumerate(self._pairs(directions, 2 * self.digits)):
                pairs = [*first[slot], *again]
                gaps = [got - right if mp.isfinite(got) else right for got, right in pairs]
                if all(map(self._differs, pairs)) and all(_STEADY.allows(gaps[0], x) for x in gaps):
                    return slot, pairs[-1]
        return None

    def text(self, what: str, pair: Pair, truth: str) -> str:
        with mp.workdps(2 * self.digits):
            got, right, gap = (mp.nstr(x, 6) for x in (*pair, pair[0] - pair[1]))
        told = (
            f"is off by {gap}: {truth} {right}"
            if got == right
            else f"is {got}, but {truth} {right}"
        )
        return f"{show_call(self._call, self._g)}: {what} {told}"


def slight_fault(subject: Subject, call: Case, g: Array, most_digits: int) -> str | None:
    """What is wrong at a call, if the definition is smooth there."""
    inputs, random = subject.inputs(call), Random(0)
    steps = [
        (name, at, unit)
        for name, x in inputs.items()
        for at in np.ndindex(x.shape)
        for unit in (1, 1j)[: 1 + np.iscomplexobj(x)]
    ]
    together = {name: np.zeros_like(x) for name, x in inputs.items()}
    for name, at, unit in steps:
        together[name][at] += unit * random.randint(64, 127) / 64
    try:
        comparison = _Comparison(subject, call, g)
        if comparison.digits > most_digits or not (found := comparison.gap(together)):
            return None
        if found[0] < g.size:
            what = place("out", list(np.ndindex(g.shape))[found[0]])
            return comparison.text(what, found[1], "the definition gives")
        for name, at, unit in steps:
            alone = np.zeros_like(inputs[name])
            alone[at] = unit
            if found := comparison.gap({name: alone}):
                part = f"the {'real' if unit == 1 else 'imaginary'} part of "
                what = part * np.iscomplexobj(alone) + place(f"d{name}", at)
                return comparison.text(what, found[1], "the derivative is")
    except (NotAdmitted, *NO_VALUE):
        pass
    return None
