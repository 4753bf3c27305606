"""Finds the points around a shortcut from which a function's derivatives can be interpolated.

At the shortcut's own point the general formula may be 0/0. Too near it that formula cancels, and
too far it is no polynomial, so the step is searched for, from a tenth of each input outwards.
"""

from collections.abc import Callable, Sequence
from contextlib import suppress
from functools import cache
from typing import Any

import numpy as np

from .arrays import Array

POINT_COUNT = 10
# The step at level 0. It is no power of two, at which rounding errors would look regular.
_FIRST_STEP = 0.1173
_LEVELS = sorted(range(-24, 45), key=abs)  # each halves the step
_PROBED_LEVELS = range(-16, 45, 10)

# How far the function is from its value, on a side (1 or -1) and at a level.
_Rise = Callable[[int, int], Array]


@cache
def _lagrange_weights(nodes: tuple[float, ...]) -> tuple[Array, Array]:
    """Those for the value at 0 of the polynomial through these nodes, and for its slope."""
    others = np.array([[x for x in nodes if x != node] for node in nodes])
    weights = np.prod(others / (others - np.array(nodes)[:, None]), axis=1)
    return weights, -weights * np.sum(1 / others, axis=1)


def _interpolation_error(
    rises: Array, nodes: tuple[float, ...], rounding: Array, by_entry: bool
) -> tuple[Array, Array]:
    """The relative error of the slope, and that less what the value's last digits explain."""
    (weights, slopes), (_, coarser) = _lagrange_weights(nodes), _lagrange_weights(nodes[2:])
    error = abs(weights @ rises / nodes[-1]) + abs(slopes @ rises - coarser @ rises[2:])
    size = np.max(abs(rises.T / nodes), axis=1)
    size = size if by_entry else size + 1e-6 * np.max(size)
    errors = np.array([error, error - 100 * rounding / abs(nodes[-1])]) / size
    total, unexplained = errors if by_entry else np.max(errors, axis=1)
    return total, unexplained


def _best_steps(
    rise: _Rise, window: Sequence[tuple[int, int]], value: Array, by_entry: bool
) -> Array:
    """0 where the function does not pass smoothly through its value."""
    nodes = tuple(side * 0.5**level for side, level in window)
    eps = np.finfo(np.result_type(value, 1.0)).eps
    gaps = abs(np.array([rise(window[0][0], level) for level in _PROBED_LEVELS]))
    closes = np.any(gaps[1:] < gaps[:-1] / 10, axis=0)  # neither a jump nor a pole
    steps, best = np.zeros(()), np.where(closes if by_entry else closes.any(), np.inf, 0)
    for level in _LEVELS:
        # Far from level 0 a function may look straight because a term has been rounded away.
        doubt = 2.0 ** abs(level)
        if np.all(best <= 1e-12 * doubt):
            break
        rises = np.array([rise(side, level + more) for side, more in window])
        error, unexplained = _interpolation_error(rises, nodes, eps * abs(value), by_entry)
        score = np.maximum(error, 1e-12) * doubt
        is_better = (score < best) & (unexplained < eps**0.4) & (error < 0.01)
        steps = np.where(is_better, _FIRST_STEP * 0.5**level, steps)
        best = np.where(is_better, score, best)
    return steps


def points_around(
    function: Callable[..., Any], value: Any, tied: Any, *inputs: Array, by_entry: bool = False
) -> list[tuple[Any, ...]]:
    """A weight and a shift of each input, for points whose weighted sum has the true derivatives.

    There are none at a jump, a pole or a kink. With `by_entry` each entry of the value has a step
    of its own, which is 0 if that entry is at one of these.
    """
    value, directions = np.asarray(value), list[Array]()
    counts = np.isfinite(value) | by_entry
    for place, x in enumerate(inputs):
        uneven = 1 + np.cos(np.arange(x.size) + 0.7 * place).reshape(x.shape) / 3
        moves = tied if np.shape(tied) == x.shape else True
        directions.append(np.where(x == 0, 1, abs(x)) * uneven * moves)

    @cache
    def rise(side: int, level: int) -> Array:
        step, found = side * _FIRST_STEP * 0.5**level, None
        with suppress(ArithmeticError, LookupError, ValueError):  # outside its domain
            moved = (np.asarray(x + step * d) for x, d in zip(inputs, directions, strict=True))
            found = function(*moved)
        if found is None or np.shape(found) != value.shape:
            found = np.full(value.shape, np.nan)
        return np.asarray(np.asarray(found - value)[counts])

    with np.errstate(all="ignore"):
        probes = {side: [rise(side, x) for x in _PROBED_LEVELS] for side in (1, -1)}
        undefined = {side: np.isnan(x).all(axis=0) for side, x in probes.items()}
        sides = [x for x in (1, -1) if not np.any(undefined[x] & ~undefined[-x])] or [1]
        window = [(side, level) for level in range(9 - 2 * len(sides)) for side in sides]
        steps = _best_steps(rise, window, value[counts], by_entry)
    nodes = tuple(side * 0.5**level for side, level in window)
    weighted = [*zip(_lagrange_weights(nodes)[0].tolist(), nodes, strict=True)]
    weighted += [(0.0, nodes[-1])] * (POINT_COUNT - len(nodes))
    points = [(w, *(np.asarray(node * steps * d) for d in directions)) for w, node in weighted]
    return points if steps.any() else []
