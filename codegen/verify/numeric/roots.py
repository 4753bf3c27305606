"""Solves for the values of one entry at which a rule switches branch or is singular."""

import math
import operator
from contextlib import suppress
from dataclasses import dataclass
from random import Random
from typing import Any

import numpy as np
from mpmath import mp

from ...ir.primitives import PRIMITIVES, Kind, Switch
from ...support.arrays import Array
from ..cases import Case
from ..claims import Subject
from .arrays import as_array, each
from .machine import RememberingMachine
from .points import NO_VALUE, NotAdmitted, converted, with_inputs
from .scalars import is_complex, plain_fraction

# For a primitive, the arguments at whose zero it is singular.
_AT_ZERO = {"divide": 1, **dict.fromkeys(("abs", "sign", "sqrt", "log", "reciprocal", "power"), 0)}
_MOST_STEPS, _MOST_STEPS_DOWN = 10, 48  # it takes long to come down to a tiny threshold
_MOST_SWITCHES = 12


def switching_pairs(name: str, args: list[Any]) -> list[tuple[Any, Any]]:
    """The pairs of values at whose ties a step switches, or is singular."""
    op = PRIMITIVES[name]
    compares = op.kind is Kind.PREDICATE and not name.startswith("logical")
    if compares or Switch.AT_TIE in op.switches or name == "clip":
        return [(args[0], x) for x in args[1:] if x is not None]
    return [(args[_AT_ZERO[name]], 0)] if name in _AT_ZERO else []


class _Reached(Exception):
    pass


class _Recorder(RememberingMachine):
    """Notes each pair of values whose difference decides a branch, and stops after `last`."""

    pairs: list[tuple[Any, Any]]
    last: float

    def apply(self, name: str, args: list[Any]) -> Any:
        self.pairs += switching_pairs(name, args)
        if len(self.pairs) > self.last:
            raise _Reached
        return super().apply(name, args)


def _gap(first: Any, second: Any) -> Array:
    return each(operator.sub, as_array(first), as_array(second))


def _short(x: Any) -> float:
    """A float that stands for this number, if it is a short decimal or a plain fraction."""
    fraction = plain_fraction(float(x))
    return float(fraction) if fraction else float(mp.nstr(mp.chop(x, 1e-35), 14))


def with_entry(subject: Subject, call: Case, name: str, at: tuple[int, ...], value: Any) -> Case:
    array = subject.inputs(call)[name].copy()
    array[at] = value
    return with_inputs(subject, call, {name: array})


@dataclass(frozen=True)
class Root:
    """A value of one entry that puts an entry of the switch of this number on its boundary."""

    switch: int
    place: int
    value: Any
    is_exact: bool  # or else it is a float beside an irrational number


class Line:
    """The calls that differ from one call in one entry."""

    def __init__(
        self, subject: Subject, call: Case, g: Array, name: str, at: tuple[int, ...]
    ) -> None:
        self._subject, self._call, self._g, self.name, self.at = subject, call, g, name, at
        self._exact: dict[int, tuple[Case, Array, _Recorder]] = {}

    def call_at(self, value: Any) -> Case:
        return with_entry(self._subject, self._call, self.name, self.at, value)

    def _in_this_precision(self) -> tuple[Case, Array, _Recorder]:
        if mp.prec not in self._exact:
            exact = converted(self._subject, self._call)
            self._exact[mp.prec] = exact, as_array(self._g), _Recorder()
        return self._exact[mp.prec]

    def _exact_call_at(self, value: Any) -> Case:
        return with_entry(self._subject, self._in_this_precision()[0], self.name, self.at, value)

    def _pairs(self, value: Any, last: int | None) -> list[tuple[Any, Any]]:
        subject, (_, g, machine) = self._subject, self._in_this_precision()
        machine.pairs, machine.last = [], math.inf if last is None else last
        point = self._exact_call_at(value)
        args = list(point.values())
        with suppress(_Reached):
            for graph in (*subject.domain, subject.definition):
                machine.run(graph, args)
            subject.run(machine, subject.program.vjp, point, args, g)
        return machine.pairs

    def _gap_at(self, value: Any, switch: int, place: int) -> Any:
        return _gap(*self._pairs(value, switch)[switch]).flat[place]

    def _secant(
        self, switch: int, place: int, known: list[tuple[Any, Any]], error: Any, most_steps: int
    ) -> Any:
        """None if it does not settle to within this relative error."""
        for step in range(most_steps):
            (x0, y0), (x1, y1) = known[-2:]
            x = x1 - y1 * (x1 - x0) / (y1 - y0)
            if not abs(x) < 1e300 or (step >= _MOST_STEPS and abs(y1) > abs(y0) / 2):
                return None
            if abs(x - x1) < error * abs(x) or (y := self._gap_at(x, switch, place)) == 0:
                return x
            known.append((x, y))
        return None

    def _switches(self, starts: tuple[Any, Any], only: int | None) -> list[tuple[Any, Any]]:
        """Some that the entry has a part in: their gaps at the starts, and how to solve them."""
        found = {}
        both = zip(*(self._pairs(x, only) for x in starts), strict=False)
        for switch, (here, there) in enumerate(both):
            if only not in (None, switch) or all(map(operator.is_, here, there)):
                continue
            first, second = _gap(*here), _gap(*there)
            has_threshold = all(any(as_array(x).flat) for x in here)
            for place in np.flatnonzero(np.ravel(first != second))[:1]:
                steps = _MOST_STEPS_DOWN if has_threshold else _MOST_STEPS
                found[first.flat[place], second.flat[place]] = switch, place, steps
        return Random(0).sample(list(found.items()), min(len(found), _MOST_SWITCHES))

    def roots(self, only: int | None = None) -> list[Root]:
        """Of each switch, or `only` of one whose root is about as large as the entry."""
        found = []
        with mp.workdps(50), suppress(*NO_VALUE):
            start = self._subject.inputs(self._in_this_precision()[0])[self.name][self.at]
            starts = start, start + mp.mpf(3) / 32 * (1 if only is None else start)
            for gaps, (switch, place, steps) in self._switches(starts, only):
                with suppress(*NO_VALUE):
                    known = list(zip(starts, gaps, strict=True))
                    if (x := self._secant(switch, place, known, 1e-16, steps)) is not None:
                        real, imaginary = _short(x.real), _short(x.imag)
                        value = complex(real, imaginary) if is_complex(start) else real
                        is_exact = abs(as_array(value).item() - x) <= 1e-19 * abs(x) + 1e-35
                        found.append(Root(switch, place, value, is_exact))
        return found

    def exactly_at(self, root: Root) -> Case:
        """The call at an irrational root, in all of the current precision."""
        near = as_array(root.value).item()
        starts = near, near * (1 + mp.mpf(1e-15))
        with suppress(*NO_VALUE):
            known = [(x, self._gap_at(x, root.switch, root.place)) for x in starts]
            error = mp.ldexp(1, 16 - mp.prec)
            x = self._secant(root.switch, root.place, known, error, _MOST_STEPS_DOWN)
            if x is not None:
                return self._exact_call_at(x)
        raise NotAdmitted
