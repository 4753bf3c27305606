"""Solves for the inputs at which a rule switches branch or is singular."""

import math
import operator
from collections.abc import Iterator
from contextlib import suppress
from random import Random
from typing import Any

import numpy as np
from mpmath import mp

from ...ir.primitives import PRIMITIVES, Kind
from ...registry.spec import ParamKind
from ...support.arrays import Array
from ..cases import Case
from ..claims import Subject
from .arrays import as_array, each
from .machine import RememberingMachine
from .points import NO_VALUE, converted, with_inputs
from .scalars import plain_fraction

# For a primitive, the arguments at whose zero it is singular.
_AT_ZERO = {"divide": 1, **dict.fromkeys(("abs", "sign", "sqrt", "log", "reciprocal", "power"), 0)}
_MOST_STEPS = 10
_MOST_SWITCHES = 12


class _Reached(Exception):
    pass


class _Recorder(RememberingMachine):
    """Notes each pair of values whose difference decides a branch, and stops after `last`."""

    pairs: list[tuple[Any, Any]]
    last: float

    def apply(self, name: str, args: list[Any]) -> Any:
        compares = PRIMITIVES[name].kind is Kind.PREDICATE and not name.startswith("logical")
        if compares or name in ("maximum", "minimum", "clip"):
            self.pairs += [(args[0], x) for x in args[1:] if x is not None]
        elif name in _AT_ZERO:
            self.pairs.append((args[_AT_ZERO[name]], 0))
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


def switch_points(
    subject: Subject, call: Case, g: Array, name: str, at: tuple[int, ...]
) -> list[Any]:
    """Values of one entry that put the call on a boundary, found by the secant method."""
    is_complex = np.iscomplexobj(subject.inputs(call)[name])

    machine = _Recorder()

    def pairs(value: Any, last: float = math.inf) -> list[tuple[Any, Any]]:
        machine.pairs, machine.last = [], last
        point = with_entry(subject, exact, name, at, value)
        args = list(point.values())
        with suppress(_Reached):
            for graph in (*subject.domain, subject.definition):
                machine.run(graph, args)
            subject.run(machine, subject.program.vjp, point, args, cotangent)
        return machine.pairs

    def root(which: int, entry: int, known: list[tuple[Any, Any]]) -> Iterator[Any]:
        for _ in range(_MOST_STEPS):
            (x0, y0), (x1, y1) = known[-2:]
            x = x1 - y1 * (x1 - x0) / (y1 - y0)
            if not abs(x) < 1e300:
                return
            has_settled = abs(x - x1) < 1e-16 * abs(x)
            if has_settled or (y := _gap(*pairs(x, which)[which]).flat[entry]) == 0:
                parts = [_short(x.real), _short(x.imag)]
                yield complex(*parts) if is_complex else parts[0]
                return
            known.append((x, y))

    found: list[Any] = []
    with mp.workdps(50), suppress(*NO_VALUE):
        exact, cotangent = converted(subject, call), as_array(g)
        start = subject.inputs(exact)[name][at]
        starts, switches = (start, start + mp.mpf(3) / 32), {}
        for which, (here, there) in enumerate(zip(*map(pairs, starts), strict=False)):
            if all(map(operator.is_, here, there)):  # the entry has no part in it
                continue
            first, second = _gap(*here), _gap(*there)
            for entry in np.flatnonzero(np.ravel(first != second))[:1]:
                switches[first.flat[entry], second.flat[entry]] = which, entry
        chosen = Random(0).sample(list(switches.items()), min(len(switches), _MOST_SWITCHES))
        for values, (which, entry) in chosen:
            with suppress(*NO_VALUE):
                found += root(which, entry, list(zip(starts, values, strict=True)))
    return list(dict.fromkeys(found))


def at_boundaries(subject: Subject, call: Case, g: Array, beside: bool) -> Iterator[Case]:
    """Calls that differ from this in one entry, which is on a boundary or, if asked, beside one.

    Also those with an entry of each input on one, where branches meet.
    """
    corner = call
    for turn, (name, array) in enumerate(subject.inputs(call).items()):
        random = Random(array.tobytes())
        at = random.choice(list(np.ndindex(array.shape)))
        points = switch_points(subject, call, g, name, at)
        if points:
            corner = with_entry(subject, corner, name, at, random.choice(points))
            yield from [corner] if turn else []
        for point in points:
            near = 1e-9 * (abs(point) or 1)
            for value in (point, point + near, point - near)[: 3 if beside else 1]:
                yield with_entry(subject, call, name, at, value)


def degenerate_calls(subject: Subject, call: Case) -> Iterator[Case]:
    """Where norms, spreads and distances vanish, which no move of one entry would reach."""
    inputs = subject.inputs(call)
    for value in (0, 1):
        yield with_inputs(
            subject, call, {name: np.full_like(x, value) for name, x in inputs.items()}
        )
    for param in subject.program.rule.params.values():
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
