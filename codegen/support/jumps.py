"""Finds a jump in a rate whose time moves with the inputs, which no derivative of it can see."""

from collections.abc import Callable, Sequence
from itertools import pairwise
from typing import Any

import numpy as np

from .arrays import Array
from .closures import Closed


def _nudged(value: Any, sign: int, random: np.random.Generator) -> Any:
    if isinstance(value, dict):
        return {key: _nudged(item, sign, random) for key, item in value.items()}
    if isinstance(value, list | tuple):
        return getattr(value, "_make", type(value))(_nudged(x, sign, random) for x in value)
    if np.asarray(value).dtype.kind != "f":
        return value
    return value + sign * 1e-6 * np.abs(value) * random.uniform(0.1, 1, np.shape(value))


def _bisected(rate_at: Callable[[float], Array], ends: list[Any], least: Array) -> Any:
    """Two times, each with its rate, that a jump lies between; or None."""
    for _ in range(200):
        (start, before), (end, after) = ends
        middle, change = (start + end) / 2, np.abs(after - before)
        if not np.any(change > least):
            return None
        if abs(end - start) <= 1e-12 * abs(middle):
            return ends
        between = rate_at(middle)
        halves = np.abs([between - before, after - between])
        # Halving an interval halves a smooth change, and leaves a jump whole.
        kept = np.where(halves > 0.7 * change, halves / least, 0)
        if not kept.max() > 1:
            return None
        ends[int(kept[0].max() > kept[1].max())] = middle, between
    return ends


def require_no_moving_jump(
    name: str, rate: Closed, moving: Sequence[int], state: Callable[[float], Array], times: Any
) -> None:
    """A solver's `times` crowd around each jump. `moving` are places among what is captured."""

    def rate_at(t: float) -> Array:
        return np.array(rate(t, state(t)))

    def nudged_rate(t: float, sign: int) -> Any:
        random = np.random.default_rng(0)
        given = (
            x if i not in moving else _nudged(x, sign, random) for i, x in enumerate(rate.captured)
        )
        return rate.function(t, _nudged(state(t), sign, random), *given)

    rates = [*map(rate_at, times)]
    least = 1e-4 * np.abs(rates).max(0, initial=0) + np.finfo(float).tiny
    for pair in pairwise(zip(times, rates, strict=True)):
        if ends := _bisected(rate_at, [*pair], least):
            jump = np.abs(ends[1][1] - ends[0][1])
            changes = (np.abs(nudged_rate(t, sign) - at) for t, at in ends for sign in (1, -1))
            if any(np.any((jump > least) & (np.abs(x - jump) < jump / 2)) for x in changes):
                raise ValueError(
                    f"{name}: the function jumps at {ends[0][0]:.6g}, a point that moves with the "
                    "inputs. That event is not modelled; integrate up to it, and on from it"
                )
