"""Judges all the gradients at a kink together, and against the values that a rule states.

A subgradient is a weighted mean of the gradients at points nearby. So it is refuted by a
direction along which it claims more slope than any of them has.
"""

from collections.abc import Callable, Iterator, Sequence
from random import Random
from typing import Any

import numpy as np
from mpmath import mp

from ...support.arrays import Array
from ..cases import Case
from ..claims import Subject
from ..symbolic.tensors import Field
from .arrays import as_array, cast, field_of
from .machine import NumericMachine
from .points import NotAdmitted, definition_at, inner, moved, rule_at, show

# From a cotangent of floats to each input's gradient, in mpmath's numbers.
Backward = Callable[[Array], dict[str, Array]]

_MARGIN = 1e-4  # of the largest slope; well above the rounding of float32
_FINE_MARGIN = 1e-9  # in many digits, where the gradients nearby are few and so are all found
MOST_COORDINATES, _MOST_IN_ALL = 16, 600
_MOST_OUTPUTS = 3
_MOST_ROUNDS = 24
_LAST_TRIES = 64


def stated_values(
    subject: Subject, call: Case, out: Array, g: Array
) -> Iterator[tuple[str, str, tuple[int, ...], Any]]:
    """For each entry of a gradient that `kinks` fixes: the condition, input, index and value."""
    machine, inputs = NumericMachine(), subject.inputs(call)
    for text, graph in subject.kinks:
        holds, *values = machine.run(graph, [*call.values(), out, g])
        for name, value in zip(subject.rule.inputs, values, strict=True):
            if name in inputs:
                x = inputs[name]
                # An entry that is broadcast is fixed only if each copy of it is at the kink.
                misses, value, _ = np.broadcast_arrays(np.logical_not(holds), as_array(value), x)
                misses, value = (
                    machine.apply("unbroadcast", [y, x.shape]) for y in (misses, value)
                )
                for at, stated in np.ndenumerate(cast(value, field_of(x))):
                    if misses[at] == 0:
                        yield text, name, at, stated


class Coordinates:
    """The inputs of a call as one vector of real floats."""

    def __init__(self, subject: Subject, call: Case) -> None:
        inputs = subject.inputs(call)
        self._like = {name: np.zeros(x.shape, _dtype(x)) for name, x in inputs.items()}
        self.size = len(self.flat(self._like))

    def flat(self, arrays: dict[str, Array]) -> Array:
        parts = (np.ravel(arrays[name]).astype(x.dtype) for name, x in self._like.items())
        return np.concatenate([x.view(float) for x in parts])

    def shaped(self, vector: Array) -> dict[str, Array]:
        ends = np.cumsum([x.nbytes // 8 for x in self._like.values()])
        pairs = zip(self._like.items(), np.split(vector, ends), strict=False)
        return {name: part.copy().view(x.dtype).reshape(x.shape) for (name, x), part in pairs}


class Surroundings(Coordinates):
    """The points beside a call, in many digits. Directions and gradients are vectors."""

    def __init__(self, subject: Subject, call: Case, out: Array, g: Array) -> None:
        super().__init__(subject, call)
        self._subject, self._call, self._out, self._g = subject, call, out, as_array(g)
        self._step = mp.mpf(10) ** -(mp.dps // 4)
        self._random = Random(0)
        self.involved: Sequence[int] = range(self.size)

    def anywhere(self) -> Array:
        return np.array([self._random.gauss(0, 1) for _ in range(self.size)])

    def _beside(self, direction: Array, step: Any) -> Case:
        return moved(self._subject, self._call, self.shaped(direction), step)

    def gradient(self, direction: Array) -> Array:
        """The rule's own, which elsewhere is held against the definition."""
        point = self._beside(direction, self._step)
        gradient = self.flat(rule_at(self._subject, point, self._g)[1])
        if not np.isfinite(gradient).all():
            raise NotAdmitted
        return gradient

    def slope(self, direction: Array, along: Array) -> float:
        """The definition's. Raises NotAdmitted at an edge, a jump or an infinite slope."""
        slopes = []
        for step in (self._step, self._step**0.75):
            point, tiny = self._beside(direction, step), step * self._step
            value = definition_at(self._subject, point)
            there = definition_at(
                self._subject, moved(self._subject, point, self.shaped(along), tiny)
            )
            if abs(inner(self._g, value - self._out)) > 1e12 * step:
                raise NotAdmitted
            slopes.append(float(inner(self._g, there - value) / tiny))
        if not np.isclose(slopes[0], slopes[1], rtol=1e-9, atol=1e-12):
            raise NotAdmitted
        return slopes[0]

    def steepest(self, along: Array) -> list[tuple[Array, Array]]:
        """Directions and their gradients, from a climb to the one with most slope along this."""
        starts = [side * along + 1e-3 * self.anywhere() for side in (1, -1)]
        found = [(x, self.gradient(x)) for x in (*starts, self.anywhere())]
        for i in self.involved:
            best = max(found, key=lambda pair: pair[1] @ along)[0]
            for value in (3, -3):
                changed = best.copy()
                changed[i] = value * np.abs(best).max()
                changed /= np.abs(changed).max()
                found.append((changed, self.gradient(changed)))
        return found


def _dtype(x: Array) -> type:
    is_complex = field_of(x) is Field.COMPLEX if x.dtype.hasobject else np.iscomplexobj(x)
    return complex if is_complex else float


def _excess(claimed: Array, gradients: list[Array], margin: float) -> Array | None:
    """The way from the nearest mean of the gradients to the claimed one, unless that is one."""
    gaps = np.transpose(gradients) - claimed[:, None]
    scale = max(np.abs(gradients).max(), np.abs(claimed).max(), 1e-9)
    if len(gradients) == 1:
        weights = np.ones(1)
    else:
        from scipy.optimize import nnls  # slow to load, and most rules have no kink

        weights, _ = nnls(np.vstack([gaps / scale, np.ones(len(gradients))]), [*0 * claimed, 1])
    excess: Array = -gaps @ weights / weights.sum() / scale
    return excess / np.abs(excess).max() if np.abs(excess).max() > margin else None


def not_a_subgradient(around: Coordinates, claimed: Array, along: Array, most: float) -> str:
    gradients = ", ".join(f"d{x} = {show(y)}" for x, y in around.shaped(claimed).items())
    moves = ", ".join(f"{x} by {show(y)}" for x, y in around.shaped(along).items())
    return (
        f"{gradients} is not a subgradient at this kink: moving {moves}, it gives the slope "
        f"{claimed @ along:.10g}, but the slope nearby is at most {most:.10g}"
    )


def _refutation(around: Surroundings, claimed: Array, least: float) -> str | None:
    first = around.anywhere()
    found = [(x, around.gradient(x)) for x in (first, -first)]
    if around.size > MOST_COORDINATES:  # few of them may have a part in the kink
        found += [(x, around.gradient(x)) for x in (around.anywhere(), around.anywhere())]
        gaps = np.abs([gradient - claimed for _, gradient in found]).max(0)
        around.involved = np.flatnonzero(gaps > 1e-12 * np.abs(claimed)).tolist()
        if len(around.involved) > MOST_COORDINATES:
            return None
    for _ in range(_MOST_ROUNDS):
        along = _excess(claimed, [gradient for _, gradient in found], least)
        if along is None:
            return None
        along = along.round(3) + 0.0
        around.slope(first, along)  # to stop early where nothing is owed
        found += around.steepest(along)
        direction, top = max(found, key=lambda pair: pair[1] @ along)
        beside = around.gradient(direction + 1e-4 * around.anywhere())
        if np.abs(beside - top).max() > 1e-13 * np.abs(top).max():
            least = _MARGIN  # the kink is round here, and a climb stops short of its top
        margin = least * max(np.abs(x).max() for x in (claimed, *(x for _, x in found))) / 2
        if max(gradient @ along for _, gradient in found) > claimed @ along - margin:
            continue
        # A climb by single entries may not find the order that a median's tie needs.
        found += [(x, around.gradient(x)) for x in (around.anywhere() for _ in range(_LAST_TRIES))]
        if max(gradient @ along for _, gradient in found) > claimed @ along - margin:
            continue
        most = max(around.slope(direction, along) for direction, _ in found)
        if most > claimed @ along - margin:
            return None
        return not_a_subgradient(around, claimed, along, most)
    return None


def is_mean_of_limits(
    subject: Subject, call: Case, out: Array, g: Array, gradients: dict[str, Array], is_exact: bool
) -> bool:
    """Whether they are shown to be a subgradient, at a point with no edge or jump beside it."""
    around = Surroundings(subject, call, out, g)
    directions = [around.anywhere() for _ in range(_LAST_TRIES)]
    try:
        axes = np.eye(around.size)
        limits = [np.array([around.slope(x, axis) for axis in axes]) for x in directions]
    except NotAdmitted:
        return False
    return _excess(around.flat(gradients), limits, _FINE_MARGIN if is_exact else _MARGIN) is None


def outside_subdifferential(
    subject: Subject,
    call: Case,
    out: Array,
    backward: Backward,
    g: Array,
    gradients: dict[str, Array],
    is_exact: bool,
) -> tuple[Array, str] | None:
    """A cotangent whose gradients are no subgradient, and why. `gradients` are those for g."""
    around, margin = Surroundings(subject, call, out, g), _FINE_MARGIN if is_exact else _MARGIN
    claimed = around.flat(gradients)
    if not (1 < around.size <= _MOST_IN_ALL and np.isfinite(claimed).all()):
        return None
    if _excess(claimed, [around.gradient(around.anywhere())], margin) is None:
        return None
    # One output at a time, since the kinks of several may cancel in their sum.
    places = list(np.ndindex(g.shape))
    for at in Random(0).sample(places, min(len(places), _MOST_OUTPUTS)):
        single = np.zeros_like(g)
        single[at] = g[at]
        around = Surroundings(subject, call, out, single)
        claimed = around.flat(backward(single))
        if np.isfinite(claimed).all() and (text := _refutation(around, claimed, margin)):
            return single, text
    return None
