"""Bounds on what float32 makes of a formula, at many points at once.

An interval holds both the true value and the computed one. It is worked out in float64, so its
width does not depend on how a machine rounds, and it needs no true value in many digits.
"""

from collections.abc import Callable, Mapping
from functools import reduce
from typing import Any

import numpy as np
from scipy.special import expit

from ..ir.primitives import PRIMITIVES, Kind, Risk
from ..support.arrays import Array
from .expressions import PI, Expr, Fraction, as_computed, factors, terms
from .reading import opened

# Two rows, of lower and upper bounds. One that is not finite says that the result may not be.
Interval = Array

WORST = 16.0  # lost bits. Beyond these, one wrong result is as bad as another.
_EPS, _TINY, _LARGEST, _CLEAR = 2.0**-24, 2.0**-149, float(np.finfo(np.float32).max), 1e30
_BEYOND = 1e300  # stands for a true value that float64 cannot hold
_OUTWARDS = np.array([[-1.0], [1.0]])
_DIRECTLY: dict[str, Callable[..., Any]] = {"expit": expit, "sech": lambda x: 1 / np.cosh(x)}
ALWAYS_POSITIVE = ("exp", "expit", "erfc", "erfcx", "ndtr", "sech", "cosh")


def _hull(values: Array) -> Interval:
    rows = values.reshape(-1, values.shape[-1])
    return np.array([rows.min(0), rows.max(0)])


def _rounded(x: Interval) -> Interval:
    size = np.minimum(np.abs(x), _BEYOND)
    x = np.copysign(size, x) + _OUTWARDS * (_EPS * size + np.minimum(size, _TINY))
    return np.asarray(np.where(_OUTWARDS * x > _LARGEST, _OUTWARDS * np.inf, x))


def _with_zero(x: Interval) -> Array:
    """Its ends, and zero if that is between them: where most functions turn or have a pole."""
    return np.array([x[0], x[1], np.minimum(np.maximum(x[0], 0.0), x[1])])


def _multiplied(x: Interval, y: Interval) -> Interval:
    return _hull(x[:, None] * y)


def _raised(x: Interval, exponent: Fraction) -> Interval:
    return x if exponent == 1 else _hull(_with_zero(x) ** float(exponent))


def _absorbed(whole: Interval, each: list[Interval], vanishing: list[Interval]) -> Interval:
    """A product in which a factor that has underflowed wins over one that has overflowed."""
    if np.isfinite(whole).all() or not vanishing:
        return whole
    tops = [np.abs(x).max(0) for x in vanishing]
    wins = np.any([(top < _TINY) & (top > 0) for top in tops], 0) & ~np.isfinite(whole).all(0)
    sizes = [np.where(np.isinf(x).any(0), np.abs(x).min(0), np.abs(x).max(0)) for x in each]
    return np.where(wins, _OUTWARDS * np.prod(sizes, 0), whole)


class Bounds:
    """At some values of the leaves. At the `mild` ones, nothing overflows or underflows."""

    def __init__(self, values: Mapping[Expr, Array], mild: Array) -> None:
        self.mild = mild
        self._known = {x: np.array([y, y]) for x, y in values.items()}
        self._known[PI] = _rounded(np.full((2, len(mild)), np.pi))
        self._lost: dict[Expr, Array] = {}

    @property
    def steps(self) -> int:
        return len(self._known)

    def __call__(self, x: Expr) -> Interval:
        if (found := self._known.get(x)) is None:
            found = self._known[x] = self._of(x)
        return found

    def _of(self, x: Expr) -> Interval:
        if (value := x.rational) is not None:
            exact = np.full((2, len(self.mild)), float(value))
            return exact if float(np.float32(value)) == value else _rounded(exact)
        if x.op == "sum":
            each = (self._weighted(*pair) for pair in terms(x).items())
            return reduce(lambda a, b: _rounded(a + b), each)
        if x.op in ("product", "chain"):
            return self._product(x)
        args = [self(arg) for arg in x.args]
        match x.op:
            case "regime":
                return np.where(args[0][0] > 0, args[1], args[2])
            case "where":
                either = np.where(args[0][1] == 0, args[2], _hull(np.array(args[1:])))
                return np.where(args[0][0] != 0, args[1], either)
            case "times":
                return _rounded(_absorbed(_multiplied(*args), args, args[:1]))
            case "equal" | "not_equal":
                gap = args[0] - args[1][::-1]
                equal = np.array([(gap == 0).all(0), (gap[0] <= 0) & (gap[1] >= 0)], float)
                return equal if x.op == "equal" else 1 - equal[::-1]
        if x.op not in PRIMITIVES and x.op not in _DIRECTLY:
            return self(opened(x, "forward"))
        found = _hull(self._at_corners(x))
        if x.op in ALWAYS_POSITIVE:
            found[1] = np.maximum(found[1], 1 / _BEYOND)
        op = PRIMITIVES.get(x.op)
        return found if op and (op.switches or op.kind is Kind.PREDICATE) else _rounded(found)

    def _at_corners(self, x: Expr) -> Array:
        count, function = len(x.args), _DIRECTLY.get(x.op) or PRIMITIVES[x.op].implementation()
        args = [
            np.full(1, float(arg.rational))
            if arg.rational is not None
            else _with_zero(self(arg)).reshape(3, *[1] * (count - 1 - i), -1)
            for i, arg in enumerate(x.args)
        ]
        values = np.asarray(function(*args), float)
        return np.broadcast_to(values, (*values.shape[:-1], len(self.mild)))

    def _weighted(self, term: Expr, weight: Fraction) -> Interval:
        found = self(term)[:: 1 if weight > 0 else -1] * float(weight)
        return found if abs(weight) in (1, 0.5) else _rounded(found)

    def _product(self, x: Expr) -> Interval:
        """Unless it is a chain, its factors count as taken in the best order."""
        pairs = as_computed(x)
        if x.op == "product":
            each = [_raised(self(base), k) for base, k in pairs] or [np.ones((2, len(self.mild)))]
            vanishing = [self(base) for base, k in pairs if k > 0 and base.op in ALWAYS_POSITIVE]
            return _rounded(_absorbed(reduce(_multiplied, each), each, vanishing))
        found = np.ones((2, len(self.mild)))
        for base, k in pairs:
            factor = self(base) if abs(k) == 1 else _rounded(_raised(self(base), abs(k)))
            found = _rounded(_multiplied(found, _raised(factor, k / abs(k))))
        return found

    def lost_bits(self, x: Expr) -> Array:
        """At each point. No value at a mild one is worse than any loss, as no proof allows it."""
        if (found := self._lost.get(x)) is None:
            low, high = ends = self(x)
            size = np.abs(ends).min(0)
            bits = np.log2((high - low) / np.maximum(size, 1 / _CLEAR) / _EPS + 1)
            found = np.where(np.isfinite(ends).all(0), np.fmin(bits, WORST), WORST)
            found[(size > _CLEAR) & (size < _BEYOND / 10) & (low * high > 0)] = 0
            found[self.mild & (found > 0) & ~np.isfinite(ends).all(0)] = 20 * WORST
            self._lost[x] = found
        return found

    def undefined(self, x: Expr) -> Array:
        """Where it surely has no value in exact arithmetic."""
        nowhere, known = np.zeros(len(self.mild), bool), dict[Expr, Array]()

        def of(part: Expr) -> Array:
            if part not in known:
                known[part] = nowhere if part.is_leaf or part.is_constant else found_for(part)
            return known[part]

        def found_for(part: Expr) -> Array:
            if part.op == "where":
                test, (first, then, orelse) = self(part.args[0]), map(of, part.args)
                return np.asarray(first | ((test[0] > 0) & then) | ((test[1] == 0) & orelse))
            masks = [*map(of, part.args)]
            if part.op == "product":
                for base, k in factors(part).items():
                    masks += [(self(base) == 0).all(0)] * (k < 0)
                    masks += [self(base)[1] < 0] * (k.denominator > 1)
            elif (op := PRIMITIVES.get(part.op)) and op.risk & (Risk.UNDEFINED | Risk.POLE):
                values = self._at_corners(part).reshape(-1, len(nowhere))
                finite = np.isfinite([self(arg) for arg in part.args]).all((0, 1))
                is_lost = np.isnan(values) | (np.isinf(values) & self.mild)
                masks.append(np.asarray(finite & is_lost.all(0)))
            return np.asarray(np.any(masks, 0))

        return of(x)

    def is_nonnegative(self, x: Expr) -> bool:
        """As far as the points show, which a proof may yet contradict."""
        low, high = self(x)
        return not ((high < 0) | (self.mild & (low < -1e-4))).any()

    def is_positive(self, x: Expr) -> bool:
        if x.op in ALWAYS_POSITIVE:
            return True
        if x.op == "product" and all(map(self.is_positive, x.args)):
            return True
        adds = x.op == "sum" and all(k > 0 and self.is_nonnegative(y) for y, k in terms(x).items())
        if adds and any(map(self.is_positive, x.args)):
            return True
        if x.op == "power" and self.is_positive(x.args[0]):
            return True
        low, high = self(x)
        return not ((high < 0) | (self.mild & (low <= 0))).any()
