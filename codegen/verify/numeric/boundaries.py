"""Calls at which a rule switches branch or is singular."""

import math
from collections import Counter
from collections.abc import Iterator, Sequence
from functools import partial
from random import Random
from typing import Any

import numpy as np

from ...registry.spec import ParamKind
from ...support.arrays import Array
from ..cases import Case
from ..claims import Subject
from .points import converted, with_inputs
from .roots import Line, Root, with_entry

_LATTICE = (0, 0, 1, 1, 1, -1, 2, 3)
_LATTICE_STARTS, _MEETINGS = 64, 2


class Boundaries:
    """Moves calls onto boundaries, and notes those that only an irrational entry would reach."""

    def __init__(self, subject: Subject) -> None:
        self._subject = subject
        self._met = Counter[int]()
        self._irrational: dict[int, list[tuple[Line, Root]]] = {}

    def _points(self, line: Line) -> list[Any]:
        roots = line.roots()
        for root in roots:
            if root.is_exact:
                self._met[root.switch] += 1
            elif isinstance(root.value, float) and root.value:
                self._irrational.setdefault(root.switch, []).append((line, root))
        return list(dict.fromkeys(root.value for root in roots))

    def _missed(self) -> list[list[tuple[Line, Root]]]:
        return [found for x, found in self._irrational.items() if self._met[x] < _MEETINGS]

    def near(self, call: Case, g: Array, beside: bool) -> Iterator[Case]:
        """This call with one entry moved onto a boundary or, if asked, beside one.

        Also with an entry of each input on one, where branches meet.
        """
        subject, corner = self._subject, call
        for turn, (name, array) in enumerate(subject.inputs(call).items()):
            random = Random(array.tobytes())
            line = Line(subject, call, g, name, random.choice(list(np.ndindex(array.shape))))
            points = self._points(line)
            if points:
                corner = with_entry(subject, corner, name, line.at, random.choice(points))
                yield from [corner] if turn else []
            for point in points:
                near = 1e-9 * (abs(point) or 1)
                yield from map(
                    line.call_at, (point, point + near, point - near)[: 3 if beside else 1]
                )

    def on_a_lattice(self, starts: Sequence[tuple[Case, Array]]) -> Iterator[Case]:
        """Plain calls on the boundaries that were missed: `sum(x * x) == 2` holds at [1, 1]."""
        subject, random = self._subject, Random(0)
        for turn in range(_LATTICE_STARTS if starts else 0):
            if not (missed := self._missed()):
                return
            known, largest = max(random.choice(missed), key=lambda x: abs(x[1].value))
            like, g = random.choice(starts)
            exponent = math.floor(math.log10(abs(largest.value))) * (turn % 2)
            call = converted(subject, like, partial(_on_lattice, random, exponent))
            if (array := subject.inputs(call).get(known.name)) is None:
                continue
            at = (0,) * array.ndim
            array[at] = largest.value
            line = Line(subject, call, g, known.name, at)
            for root in line.roots(only=largest.switch):
                if root.is_exact:
                    self._met[root.switch] += 1
                    yield line.call_at(root.value)

    def irrational(self) -> list[tuple[Line, Root]]:
        """Points of the boundaries that no call of floats has met."""
        return [pair for found in self._missed() for pair in found[:_MEETINGS]]


def _on_lattice(random: Random, exponent: int, like: Array) -> Array:
    entries = [float(f"{random.choice(_LATTICE)}e{exponent}") for _ in like.flat]
    return np.array(entries, like.dtype).reshape(like.shape)


def degenerate_calls(subject: Subject, call: Case) -> Iterator[Case]:
    """Where norms, spreads and distances vanish, which no move of one entry would reach."""
    inputs = subject.inputs(call)
    for value in (0, 1):
        yield with_inputs(
            subject, call, {name: np.full_like(x, value) for name, x in inputs.items()}
        )
    for param in subject.rule.params.values():
        if param.kind is ParamKind.INTEGER and 0 in param.samples:
            yield {**converted(subject, call, np.zeros_like), param.name: 0}
        if param.kind is ParamKind.NUMBER and call[param.name]:  # such as a negative power of 0
            name, x = next(iter(inputs.items()))
            yield {**with_entry(subject, call, name, (0,) * x.ndim, 0), param.name: -2.5}
    for name, x in inputs.items() if len(inputs) > 1 else ():
        yield with_inputs(subject, call, {name: np.zeros_like(x)})
    alike = {(x.shape, x.dtype): x for x in inputs.values()}
    if len(alike) < len(inputs):
        yield with_inputs(
            subject, call, {name: alike[x.shape, x.dtype] for name, x in inputs.items()}
        )


def zeros_for_each_setting(subject: Subject, calls: Sequence[Case]) -> list[Case]:
    """A flag or a choice may select a formula of its own, with its own kink."""
    params = subject.rule.params.values()
    names = [x.name for x in params if x.choices or isinstance(x.default, bool)]
    chosen = {(name, repr(call[name])): call for call in calls[::-1] for name in names}
    return [converted(subject, call, np.zeros_like) for call in chosen.values()]
