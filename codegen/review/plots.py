"""Lays curves out as the lines and ticks of small charts."""

import math
from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np

from ..code_checks.precisions import FLOAT32, FLOAT64
from ..support.arrays import Array
from .curves import DECADES, Curves

WIDTH, HEIGHT = 280, 120

_RAISED = str.maketrans("-0123456789", "⁻⁰¹²³⁴⁵⁶⁷⁸⁹")
_LEAST_ERROR = -17


@dataclass(frozen=True)
class Chart:
    """Paths are SVG's, and ticks are labels by their place, within WIDTH and HEIGHT."""

    title: str
    paths: Mapping[str, str]
    x_ticks: Mapping[float, str]
    y_ticks: Mapping[float, str]


def _label(value: float) -> str:
    return f"{value + 0.0:.5g}".replace("-", "\N{MINUS SIGN}")


def _power(exponent: int) -> str:
    return f"10{str(exponent).translate(_RAISED)}" if exponent else "1"


def _path(x: Array, y: Array, joined: Array) -> str:
    """`joined` says which points are linked to the next. One that stands alone shows as a dot."""
    drawn, words = np.isfinite(y), []
    for i in np.flatnonzero(drawn):
        point = f"{x[i]:.1f} {np.clip(y[i], -HEIGHT, 2 * HEIGHT):.1f}"
        words.append(f" {point}" if i and drawn[i - 1] and joined[i - 1] else f"M{point}h0L{point}")
    return "".join(words)


def _bounds(y: Array) -> tuple[float, float]:
    """Of most points, so that a pole does not flatten the rest."""
    finite = y[np.abs(y) < 1e100]
    if not finite.size:
        return -1.0, 1.0
    low, high = np.percentile(finite, [4, 96])
    if low == high:  # the few points that differ are all that there is to see
        low, high = finite.min(), finite.max()
    low, high = max(finite.min(), 2 * low - high), min(finite.max(), 2 * high - low)
    size = max(abs(low), abs(high))
    if not size / 1000 < high - low < size / 4:  # or else 0 would flatten it
        low, high = min(low, 0.0), max(high, 0.0)
    margin = (high - low) / 12 if high - low > 1e-100 else 1.0
    return low - margin, high + margin


def _round_values(low: float, high: float, most: int) -> Array:
    unit = 10.0 ** math.floor(math.log10((high - low) / most))
    step = next(x * unit for x in (1, 2, 5, 10) if (high - low) / (x * unit) <= most + 0.01)
    return np.arange(math.ceil(low / step), math.floor(high / step) + 1) * step


def _curve(title: str, x: Array, y: Array, jumps: Array) -> Chart:
    low, high = _bounds(y)

    def across(value: Array) -> Array:
        across: Array = (value - x[0]) / (x[-1] - x[0]) * WIDTH
        return across

    def down(value: Array) -> Array:
        with np.errstate(over="ignore"):
            return (high - value) / (high - low) * HEIGHT

    ticks, levels = _round_values(x[0], x[-1], 8), _round_values(low, high, 5)
    return Chart(
        title,
        {title: _path(across(x), down(y), ~jumps)},
        dict(zip(across(ticks).round(1).tolist(), map(_label, ticks.tolist()), strict=True)),
        dict(zip(down(levels).round(1).tolist(), map(_label, levels), strict=True)),
    )


def _errors(curves: Curves) -> Chart:
    """Both axes are logarithmic; negative inputs are on the left."""

    def across(x: Array) -> Array:
        outward = (np.log10(np.abs(x)) - DECADES[0] + 0.5) / (len(DECADES) - 0.5)
        return np.asarray((1 + np.sign(x) * outward) * WIDTH / 2)

    def down(error: Array) -> Array:
        return np.asarray((0.5 - np.log10(error)) / (0.5 - _LEAST_ERROR) * HEIGHT)

    x, paths = curves.wide_x, {}
    for precision in (FLOAT32, FLOAT64):
        # Under a quarter of the spacing of floats, an error is luck.
        errors = np.clip(curves.errors[precision.dtype.name], precision.eps / 4, 1)
        paths[precision.dtype.name] = _path(across(x), down(errors), x[:-1] * x[1:] > 0)
    x_ticks = {
        round(float(across(np.array(side * 10.0**n))), 1): sign + _power(n)
        for side, sign in ((-1, "\N{MINUS SIGN}"), (1, ""))
        for n in (-4, 0, 2)
    }
    y_ticks = {round(float(down(np.array(10.0**n))), 1): _power(n) for n in range(-16, 1, 4)}
    return Chart("relative error", paths, x_ticks, y_ticks)


def charts(curves: Curves) -> list[Chart]:
    value = _curve("value", curves.x, curves.value, curves.jumps[0])
    return [value, _curve("slope", curves.x, curves.slope, curves.jumps[1]), _errors(curves)]
