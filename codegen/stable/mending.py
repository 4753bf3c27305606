"""Equal formulas on which the chain rule holds where it fails on the definition."""

from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass
from functools import reduce

from ..registry.registry import built_in_rules
from .algebra import as_fraction, expanded, slope
from .expressions import (
    HALF,
    ONE,
    PI,
    ZERO,
    Expr,
    Fraction,
    call,
    factors,
    node,
    parts,
    product,
    replaced,
    terms,
    transformed,
    where,
)
from .points import Points
from .reading import Unreadable, opened


@dataclass(frozen=True)
class Convention:
    """How slopes are settled at ties and roots. With no `way`, each step's rule settles ties."""

    guards_all: bool = False  # also the roots that no sampled point brings to zero
    way: int | None = None  # a tie goes to the side that this direction leads to; with 0, the first
    at_jumps: bool = False  # so do comparisons and signs, which is right if the whole has no jump


# From the plainest formulas to the most involved.
CONVENTIONS = (
    Convention(),
    Convention(True),
    Convention(True, 0, True),
    *(Convention(True, way, at_jumps) for at_jumps in (False, True) for way in (1, -1)),
)
_RATES = (1, 3, 7, 17, 41, 97)  # unequal, so that moving along them parts every simple tie
_HIGHEST_ORDER = 4
_ROUNDING = Fraction(1, 10**5)  # more than float32 adds to a cosine
_ANGLE = node("name", data="<angle>")
# For each end of the domain: the value there, and which way the argument curves with the value.
_ENDS = {
    "arcsin": {1: (PI / 2, -1), -1: (-PI / 2, 1)},
    "arccos": {1: (ZERO, -1), -1: (PI, 1)},
    "arccosh": {1: (ZERO, 1)},
}


@dataclass(frozen=True)
class Guard:
    """Where the condition holds, the formula has the value and the slopes of `value`."""

    condition: Expr
    value: Expr
    is_implied: bool  # by the rule of `sqrt`


def with_guards(x: Expr, guards: Sequence[Guard]) -> Expr:
    return reduce(lambda rest, guard: where(guard.condition, guard.value, rest), guards[::-1], x)


class Mender:
    def __init__(self, points: Points, moving: Sequence[Expr], convention: Convention) -> None:
        self._points, self._moving, self._convention = points, moving, convention

    def _moves(self, x: Expr) -> bool:
        return x in self._moving or not x.below.isdisjoint(self._moving)

    def sided(self, x: Expr) -> Expr:
        """With each tie given to one side, and a slope at each value that is stated apart."""
        return transformed(x, self._sided)

    def _sided(self, x: Expr) -> Expr:
        if x.is_leaf or not self._moves(x):
            return x
        if x.op == "where" and x.args[0].op in ("equal", "not_equal"):
            with suppress(ArithmeticError, Unreadable):
                return self._through_the_gap(x)
        if self._convention.way is None:
            return x
        at_jumps = self._convention.at_jumps
        match x.op, x.args:
            case "maximum" | "fmax", (a, b):
                return where(self._exceeds(a, b), a, b)
            case "minimum" | "fmin", (a, b):
                return where(self._exceeds(b, a), a, b)
            case "abs" | "fabs", (a,):
                return where(self._exceeds(a, ZERO), a, -a)
            case "sign", (a,) if at_jumps:
                return where(self._exceeds(a, ZERO), 1, -1)
            case "greater" | "greater_equal", (a, b) if at_jumps and self._convention.way:
                return self._exceeds(a, b)
            case "less" | "less_equal", (a, b) if at_jumps and self._convention.way:
                return self._exceeds(b, a)
        rule = built_in_rules().get(x.op)
        has_kinks = rule and rule.declaration.spec.kinks and x.op != opened(x).op
        return self.sided(opened(x)) if has_kinks else x

    def _exceeds(self, a: Expr, b: Expr) -> Expr:
        """Whether a > b just beside this point."""
        way = self._convention.way or 0
        rates = {x: ONE * way * _RATES[i % len(_RATES)] for i, x in enumerate(self._moving)}
        rate = slope(a - b, rates)
        if self._points.is_nonnegative(rate):
            return call("greater_equal", a, b)
        if self._points.is_nonnegative(-rate):
            return call("greater", a, b)
        rises = call("logical_and", call("equal", a, b), call("greater_equal", rate, 0))
        return call("logical_or", call("greater", a, b), rises)

    def _through_the_gap(self, x: Expr) -> Expr:
        """For `where(u == c, limit, formula)`, by the Taylor series of the formula's two halves."""
        test, *arms = x.args
        stated, formula = arms if test.op == "equal" else arms[::-1]
        gap = test.args[0] - test.args[1]
        for leaf, rate in terms(gap).items():
            if leaf not in self._moving or leaf in (place := leaf - gap / rate).below:
                continue
            above, below = (_taylor(y, leaf, place) for y in as_fraction(formula))
            for top, bottom in zip(above, below, strict=True):
                if bottom is not ZERO:
                    change = (next(above, top) * bottom - top * next(below, bottom)) / bottom**2
                    stated += (leaf - place) * change
                    return where(call("equal", *test.args), stated, formula)
                if top is not ZERO:
                    break
        return x

    def guards(self, x: Expr) -> list[Guard]:
        """One for each place where a step's slope is infinite, the innermost first."""
        found = []
        for part in filter(self._moves, parts(x)):
            roots = [y for y, k in factors(part).items() if 0 < k < 1 and self._moves(y)]
            for base in roots if part.op == "product" else ():
                with suppress(ArithmeticError):
                    found += [self._at_root(x, base)] * self.may_vanish(base)
            for end in _ENDS.get(part.op, ()):
                inside = (part.args[0] - end) * _ENDS[part.op][end][1]
                with suppress(ArithmeticError):
                    found += [self._at_end(x, part, end)] * self.may_vanish(inside)
        return list(dict.fromkeys(found))

    def may_vanish(self, x: Expr) -> bool:
        x = -x if self._points.is_nonnegative(-x) else x
        turns = any(y.op in ("sin", "cos") for y in parts(x))  # its zeros may be multiples of pi
        if not (self._convention.guards_all or turns) or x.is_leaf:
            return not self._points.is_positive(x)
        if x.op == "product":
            return any(self.may_vanish(y) for y, k in factors(x).items() if k > 0)
        if x.op == "hypot":
            return all(map(self.may_vanish, x.args))
        signs = (k > 0 and self._points.is_nonnegative(y) for y, k in terms(x).items())
        if x.op == "sum" and all(signs):
            return all(map(self.may_vanish, x.args))
        return x.op == "sum" or not self._points.is_positive(x) or x.op in ("sin", "cos")

    def _at_root(self, x: Expr, base: Expr) -> Guard:
        def in_terms_of_root(part: Expr) -> Expr:
            k = factors(part).get(base)
            if part.op != "product" or k is None or k.denominator == 1:
                return part
            return product([*factors(part).items(), (base, -k), (_ANGLE, 2 * k)])

        outer = transformed(x, in_terms_of_root)
        value, more = self._near(outer, ZERO)
        are_square = all(factors(y).get(base, HALF).denominator <= 2 for y in parts(x))
        condition = call("equal", base**HALF, 0)
        return Guard(condition, value + more * base / 2, are_square and more is ZERO)

    def _at_end(self, x: Expr, part: Expr, end: int) -> Guard:
        (u,), (angle, curve) = part.args, _ENDS[part.op][end]
        value, more = self._near(replaced(x, {part: _ANGLE}), angle)
        # What cannot pass the end in exact arithmetic may yet do so by rounding.
        short_of, beyond = ("less_equal", "greater_equal")[::-curve]
        test = call(beyond, u, end)
        if not self._points.everywhere.is_nonnegative((u - end) * curve):
            near = call("logical_and", test, call(short_of, u, end - curve * _ROUNDING))
            test = call("equal", u, end) if u.is_leaf else near
        return Guard(test, value + more * curve * (u - end), False)

    def _near(self, outer: Expr, angle: Expr) -> tuple[Expr, Expr]:
        """Its value at this angle, and its curvature if it may start flat.

        Where it does not, the whole has the tip of a cone or an infinite slope, and either will do.
        """
        series = _taylor(outer, _ANGLE, angle)
        value = next(series)
        with suppress(ArithmeticError, Unreadable):
            if (rate := next(series)) is ZERO or (not rate.is_constant and self.may_vanish(rate)):
                return value, 2 * next(series)
        return value, ZERO


def _taylor(x: Expr, leaf: Expr, place: Expr) -> Iterator[Expr]:
    for order in range(1, _HIGHEST_ORDER + 2):
        yield expanded(replaced(x, {leaf: place}))
        x = slope(x, {leaf: ONE}) / order
