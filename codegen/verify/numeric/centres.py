"""Solves for the kinks that several entries must move to reach, such as the centre of a distance.

The search is in floats. What it finds is rounded to short numbers, and kept if those lie on it.
"""

from collections.abc import Callable, Iterator
from contextlib import suppress
from fractions import Fraction
from functools import partial
from typing import Any

import numpy as np

from ...support.arrays import Array
from ..cases import Case
from ..claims import CALL_ERRORS, Subject
from .floats import FloatMachine
from .kinks import Coordinates
from .points import with_inputs
from .roots import switching_pairs

Residual = Callable[[Array], Array]

_LENGTHS = ("euclidean_norm", "power_norm", "root_mean_square")
_ORDERS = ("max", "min", "sort", "partition", "middle_entry")
_MOST_SWITCHES, _MOST_STEPS = 8, 16
_MOST_COORDINATES, _MOST_FOR_A_MINIMUM = 300, 12


class _Recorder(FloatMachine):
    """Notes each array at whose zeros a step has a kink, and whether a root is taken of it."""

    def __init__(self) -> None:
        self.gaps: list[tuple[Any, bool]] = []

    def apply(self, name: str, args: list[Any]) -> Any:
        is_root = name == "sqrt" or (name == "power" and np.any(np.mod(np.real(args[1]), 1)))
        self.gaps += [
            (np.subtract(x, y, dtype=complex), bool(is_root))
            for x, y in switching_pairs(name, args)
        ]
        if name in (*_LENGTHS, "square") or (name == "multiply" and args[0] is args[1]):
            self.gaps.append((args[0], False))
        elif name in ("hypot", "arctan2"):
            self.gaps.append((np.append(*args), False))
        elif name in _ORDERS:
            self.gaps.append((np.diff(np.ravel(args[0])), False))
        return super().apply(name, args)


def _slopes(function: Residual, x: Array, step: float) -> Array:
    moves = step * np.eye(len(x))
    return np.transpose([(function(x + move) - function(x - move)) / (2 * step) for move in moves])


def _newton_step(residual: Residual, x: Array, step: float) -> Array:
    """It moves as few entries as it can, so that the others stay short."""
    from scipy.linalg import qr  # slow to load, and most rules have no such kink

    slopes, change = _slopes(residual, x, step), np.zeros(len(x))
    triangle, order = qr(slopes, mode="r", pivoting=True)
    sizes = np.abs(triangle.diagonal())
    moving = order[: np.count_nonzero(sizes > 1e-6 * sizes[0])]
    change[moving] = np.linalg.lstsq(slopes[:, moving], residual(x))[0]
    return change


def _short_points(x: Array) -> Iterator[Array]:
    yield np.array([float(Fraction(entry).limit_denominator(1000)) for entry in x])
    for digits in (4, 6, 8, 10, 12):
        yield np.array([float(f"{entry:.{digits}g}") * (abs(entry) > 1e-13) for entry in x]) + 0.0


def _zero_of(gap: Residual, is_root: bool, x: Array) -> Array | None:
    """What a root is taken of only touches zero, so there it is the slope that is solved for."""
    if is_root and len(x) > _MOST_FOR_A_MINIMUM:
        return None
    sizes = [np.inf, np.inf]
    for _ in range(_MOST_STEPS):
        sizes.append(size := np.abs(gap(x)).max())
        if not 0 < size < sizes[-3] / 2:
            break
        step = 1e-2 * max(size**0.5, 1e-4) if is_root else 1e-4 * (1 + np.abs(x).max())
        slope = partial(_slopes, lambda y: gap(y).sum(), step=step)
        x = x - (change := _newton_step(slope if is_root else gap, x, step))
        if np.all(np.abs(change) <= 1e-11 * np.abs(x) + 1e-14):
            break
    misses = [(np.abs(gap(point)).max(), point) for point in _short_points(x)]
    miss, point = min(misses, key=lambda pair: pair[0])
    return point if miss <= 1e-13 else None


def centres(subject: Subject, call: Case, steps: Iterator[int]) -> Iterator[Case]:
    """Calls like this one, with all entries of one switch, or of all so far, on its boundary.

    Each run of the definition takes one of the `steps`.
    """
    coordinates = Coordinates(subject, call)

    def call_at(x: Array) -> Case:
        return with_inputs(subject, call, coordinates.shaped(x))

    def gaps(x: Array) -> list[tuple[Any, bool]]:
        if next(steps, None) is None:
            raise ArithmeticError("the search has run out of steps")
        (machine := _Recorder()).run(subject.definition, list(call_at(x).values()))
        return machine.gaps

    def gap(number: int, x: Array) -> Array:
        entries = np.ravel(gaps(x)[number][0])
        return np.append(entries.real, entries.imag)

    start = corner = coordinates.flat(subject.inputs(call))
    if len(start) > _MOST_COORDINATES:
        return
    waiting, seen = [], {start.tobytes()}
    with suppress(*CALL_ERRORS):
        found = zip(gaps(start), gaps(0 * start), gaps(0 * start + 1), strict=False)
        for number, ((here, is_root), (at_zero, _), (at_one, _)) in enumerate(found):
            # Other calls are all 0 or all 1, and a constant has no kink.
            if np.any(at_zero) and np.any(at_one) and not np.array_equal(here, at_zero):
                waiting.append((number, is_root))
    waiting.sort(key=lambda switch: not switch[1])
    for number, is_root in waiting[:_MOST_SWITCHES]:
        for origin in (start, corner)[: 1 + (corner is not start)]:
            with suppress(*CALL_ERRORS):
                if (point := _zero_of(partial(gap, number), is_root, origin)) is not None:
                    corner = point
                    yield from [call_at(point)] * (point.tobytes() not in seen)
                    seen.add(point.tobytes())
