"""Finds the derivative at a point where kinks of separate steps cancel, from the points beside it.

Each step has its own convention at a kink, and these need not add up to the slope of a smooth
whole. Just beside the point no step is at its kink. If the derivative there is the same on every
side, it is the true one. If not, the kink is real and the conventions hold.
"""

import copy
from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from contextvars import ContextVar
from dataclasses import fields, is_dataclass
from typing import Any

import numpy as np

from .trees import rebuilt_like

_IS_BESIDE = ContextVar("is_beside", default=False)
_CLEARLY = 100  # times the scatter among the sides
_RAYS = 32  # a real kink may show only in a narrow cone


def _with_floats(tree: Any, change: Callable[[Any], Any], integers: bool = False) -> Any:
    """An integer in a container may be a count, unless it is in a list of numbers."""
    if is_dataclass(tree) and not isinstance(tree, type):
        tree = copy.copy(tree)
        for name in (x.name for x in fields(tree) if hasattr(tree, x.name)):
            object.__setattr__(tree, name, _with_floats(getattr(tree, name), change))
    elif isinstance(tree, list | tuple | dict):
        is_vector = isinstance(tree, list) and all(map(np.isscalar, tree))
        return rebuilt_like(tree, lambda _, x: _with_floats(x, change, is_vector))
    elif isinstance(tree, int | float | complex | np.number) or hasattr(tree, "__array__"):
        x = np.asarray(tree)
        if x.dtype.kind in "fc" + "iu" * integers:
            x = np.asarray(change(x.astype(dtype := np.result_type(x, 0.0))), dtype)
            is_python = type(tree) in (int, float, complex)
            return x.item() if is_python else x[()] if np.isscalar(tree) else x
    return tree


def _entries(tree: Any) -> Any:
    parts = [np.zeros(0, np.float32)]
    _with_floats(tree, lambda x: parts.append(x.ravel()) or x)  # type: ignore[func-returns-value]
    return np.concatenate(parts)


def point_beside(inputs: Sequence[Any], ray: int = 0, side: int = 1) -> list[Any]:
    """The first two rays go up from 0 and towards 0 from elsewhere, as most domains do."""
    draws = np.random.default_rng(ray)

    def moved(x: Any) -> Any:
        step = draws.uniform(1, 2, x.shape) ** (1 + 3 * (ray > 1))
        step *= np.finfo(x.dtype).eps ** (2 / 3) * side / (1 + min(ray, 2) ** 2)
        step = step * draws.choice([-1, 1], x.shape) if ray > 1 else step
        if x.all() and np.isfinite(x).all():
            return x * (1 - step)
        scale = np.where(x == 0, np.max(abs(x), initial=0, where=np.isfinite(x)) or 1, -x)
        return np.where(np.isfinite(x), x + scale * step, x)

    return [_with_floats(x, moved, integers=True) for x in inputs]


def _sides(function: Callable[..., Any], inputs: Sequence[Any], rays: int) -> Iterator[Any]:
    for ray, side in ((ray, side) for ray in range(rays) for side in (1, -1)):
        with suppress(Exception):  # the side lies outside the function's domain
            yield _entries(function(*point_beside(inputs, ray, side)))


def _jumps(function: Callable[..., Any], inputs: Sequence[Any]) -> Any:
    """As a count of the entries that are not 0 does. The slopes beside the point are another's."""
    sides = np.array([*_sides(function, inputs, 4)])
    gaps = abs(sides - (here := _entries(function(*inputs))))
    scatter = _CLEARLY * np.fmax.reduce(abs(sides[:, None] - sides), (0, 1))
    return np.any(np.fmin.reduce(gaps) > scatter + np.finfo(here.dtype).eps ** 0.55 * abs(here))


def _true_entries(derivative: Callable[..., Any], inputs: Sequence[Any], here: Any) -> Any:
    """None if the conventions are right, or if the sides differ."""
    counts, eps = np.isfinite(here), np.finfo(here.dtype).eps
    sides = (np.where(counts, x, 0) for x in _sides(derivative, inputs, _RAYS))
    sides = (x for x in sides if np.isfinite(x).all())
    known = np.where(counts, here, 0)
    first, size = next(sides, known), abs(known).max(initial=0)
    gaps = abs(first - known)
    if gaps.max(initial=0) <= eps**0.55 * size:
        return None
    scatter, drifts = np.zeros_like(gaps), []
    for side in sides:
        drifts.append(side - first)
        scatter = np.maximum(scatter, abs(drifts[-1]))
        is_clear = gaps > np.maximum(eps**0.55 * size, _CLEARLY * scatter)
        if not is_clear.any() or scatter.max() > max(gaps.max() / _CLEARLY, eps**0.5 * size):
            return None
    # A pullback may be called after a global has changed, which makes it another function's.
    changes = abs(_entries(derivative(*inputs)) - here)
    if not drifts or np.any(_CLEARLY * changes > gaps.max()):
        return None
    return np.where(gaps > 2 * scatter, first + sum(drifts) / (1 + len(drifts)), here)


def across_kinks(
    found: Any, function: Callable[..., Any], derivative: Callable[..., Any], *inputs: Any
) -> Any:
    """What `derivative(*inputs)` found by the conventions, or the true one if it is smooth."""
    if _IS_BESIDE.get():
        return found
    token = _IS_BESIDE.set(True)
    try:
        with np.errstate(all="ignore"):
            entries = _true_entries(derivative, inputs, _entries(found))
            if entries is None or _jumps(function, inputs):
                return found
    finally:
        _IS_BESIDE.reset(token)

    def true(x: Any) -> Any:
        nonlocal entries
        part, entries = np.split(entries, [x.size])
        return (part if np.iscomplexobj(x) else part.real).reshape(x.shape)

    return _with_floats(found, true)


def pullback_across_kinks(
    pullback: Callable[..., Any],
    function: Callable[..., Any],
    make: Callable[..., Any],
    inputs: list[Any],
    others: list[Any],
) -> Callable[..., Any]:
    """The same for the pullback that `make(*inputs, *others)` gives."""
    if _IS_BESIDE.get():
        return pullback
    inputs = [copy.deepcopy(x) for x in inputs]
    others = [x.copy() if isinstance(x, np.ndarray) else x for x in others]
    return lambda *given: across_kinks(
        pullback(*given),
        lambda *moved: function(*moved, *others),
        lambda *moved: make(*moved, *others)(*given),
        *inputs,
    )
