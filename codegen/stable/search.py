"""Searches the rewrites of a formula for one that keeps its digits, on a budget of steps."""

from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress
from functools import cache
from itertools import combinations

import numpy as np

from ..support.arrays import Array
from .bounds import ALWAYS_POSITIVE, WORST
from .expressions import Expr, Fraction, as_computed, call, node, parts, rebuilt, replaced, terms
from .points import Points
from .rewrites import Rewrites

_STEPS = 2500  # formulas to bound, for each one that is to be improved
_DEEPEST = 3  # rewrites in a row, none of which gains by itself
_HARMLESS, _SLACK, _TROUBLE = 3, 3, 7.5  # lost bits
_COST_OF_A_STEP = 2  # in bits, at one ordinary point
_MOST_ARMS, _MOST_PIVOTS = 12, 10


def _chain(pairs: Iterable[tuple[Expr, Fraction]]) -> Expr:
    kept = [pair for pair in pairs if pair[1]]
    return node("chain", *(x for x, _ in kept), data=tuple(k for _, k in kept))


def _regroupings(x: Expr) -> Iterator[Expr]:
    """Other orders in which to take a chain's factors."""
    pairs = as_computed(x)
    for (a, j), (b, k) in combinations(pairs, 2):
        if j > 0 and min(j, abs(k)) >= 1 and not (a.is_constant or b.is_constant):
            rest, sign = [y for y in pairs if y[0] not in (a, b)], k / abs(k)
            group = _chain([(a, Fraction(1)), (b, sign)])
            for shared in dict.fromkeys((min(j, abs(k)) // 1, 1)):
                yield _chain(
                    [(group, Fraction(shared)), *rest, (a, j - shared), (b, k - sign * shared)]
                )
    fading = [pair for pair in pairs if pair[0].op in ALWAYS_POSITIVE and pair[1] > 0]
    if 0 < len(fading) < len(pairs):
        yield node("times", _chain(fading), _chain(y for y in pairs if y not in fading))


class Search:
    """What it learns of a part, it uses again in every later formula."""

    def __init__(self, points: Points) -> None:
        self.points, self._rewrites = points, cache(Rewrites(points))
        self._best: dict[Expr, tuple[int, Expr]] = {}
        self._last_step, self.best = 0, cache(self._new_best)
        self._computed: set[Expr] = set()  # by the formulas found so far

    def _new_best(self, *forms: Expr) -> Expr:
        """The best formula that was found from these equal ones."""
        self._last_step, found = self.points.steps + _STEPS, list(forms)
        for depth in range(1, _DEEPEST + 1):
            found += [self._improved(x, depth) for x in (*forms, self._choice(found))]
        best = self._without_idle_regimes(self._choice(found, forms[0]))
        self._computed |= {best, *best.below}
        return best

    def _work(self, x: Expr) -> float:
        """About how many passes over an array it takes."""
        steps = (y for y in (x, *x.below) if not (y.is_constant or y.is_leaf))
        return sum(
            (max(len(y.args) - 1, 0.5) if y.op in ("sum", "product", "chain") else 2)
            / (2 if y in self._computed else 1)
            for y in steps
        )

    def _is_troubled(self, x: Expr) -> bool:
        return not (x.is_leaf or x.is_constant) and self.points.lost_bits(x).max() > _TROUBLE

    def _improved(self, x: Expr, depth: int) -> Expr:
        reached, known = self._best.get(x, (0, x))
        if depth <= reached or not self._is_troubled(known) or self.points.steps > self._last_step:
            return known if x in self._best or x.is_leaf else self._with_better_parts(x, 0)
        self._best[x] = depth, known  # a rewrite may lead back to it
        inner = self._with_better_parts(x, depth)
        options = [x, known, inner]
        if self._is_troubled(inner):
            for form in dict.fromkeys((inner, x)):
                for other in self._rewrites(form):
                    with suppress(ArithmeticError):
                        options += [other, self._improved(other, depth - 1)]
        self._best[x] = depth, (found := self._choice(options, x))
        return found

    def _with_better_parts(self, x: Expr, depth: int) -> Expr:
        """Only those that make the whole better are taken."""
        if x.is_leaf or not self._is_troubled(x):
            return x
        args = [self._improved(arg, depth) for arg in x.args]
        for place in (i for i, arg in enumerate(x.args) if arg is not args[i]):
            fewer = [*args[:place], x.args[place], *args[place + 1 :]]
            if depth and self._choice([rebuilt(x, fewer), rebuilt(x, args)]) is rebuilt(x, fewer):
                args = fewer
        return rebuilt(x, args)

    def _losses(self, options: Sequence[Expr]) -> Array:
        """For each formula and point, how much more is lost than has to be."""
        lost = np.maximum([self.points.lost_bits(x) for x in options], _HARMLESS)
        return np.asarray(np.maximum(lost - lost.min(0) - _SLACK, 0) * self.points.weights)

    def _choice(self, options: Sequence[Expr], origin: Expr | None = None) -> Expr:
        """The first of the best. Given the formula that they come from, it may be in regimes."""
        options = list(dict.fromkeys(options))
        if len(options) == 1:
            return options[0]
        for splits_left in (2, 1, 0):
            losses = self._losses(options)
            costs = _COST_OF_A_STEP * np.array([*map(self._work, options)])
            scores = np.round(losses.sum(1) + costs)  # so that no machine's last digits decide
            best = int(scores.argmin())
            if not (origin and splits_left and losses[best].sum() > WORST):
                break
            options += self._splits(options, losses + costs[:, None] / losses.shape[1], origin)
        return options[best]

    def _splits(self, options: Sequence[Expr], losses: Array, origin: Expr) -> list[Expr]:
        found = []
        for condition in self._conditions(origin):
            holds = self.points(condition)[0] > 0
            sums = [np.round(losses[:, side].sum(1)) for side in (holds, ~holds)]
            arms = [options[int(x.argmin())] for x in sums]
            found.append((sum(x.min() for x in sums), call("regime", condition, *arms)))
        return [x for _, x in sorted(found, key=lambda pair: pair[0])[:3]]

    def _conditions(self, x: Expr) -> Iterator[Expr]:
        inside = [y for y in parts(x) if y.op not in ("regime", "where") and not y.is_leaf]
        pivots = [y for y in parts(x) if y.is_leaf]
        pivots += [z for y in inside if y.op not in ("sum", "product") for z in y.args]
        pivots += [z for y in inside if y.op == "sum" for z in terms(y)]
        usable = (y for y in dict.fromkeys(pivots) if not y.is_constant and self._is_plain(y))
        for pivot in list(usable)[:_MOST_PIVOTS]:
            if self.points.is_nonnegative(pivot):
                yield call("less", pivot, 1)
            else:
                yield from (call("less", pivot, 0), call("less", call("abs", pivot), 1))

    def _is_plain(self, x: Expr) -> bool:
        """Whether it is a number everywhere, and holds no choice that a proof would split on."""
        has_choice = any(y.op in ("regime", "where") for y in (x, *x.below))
        return not has_choice and bool(np.isfinite(self.points(x)[:, self.points.mild]).all())

    def _without_idle_regimes(self, x: Expr) -> Expr:
        """A part's regime may matter only where the whole does not read it."""
        for regime in (y for y in reversed(parts(x)) if y.op == "regime"):
            with suppress(ArithmeticError):
                x = self._choice([x, *(replaced(x, {regime: arm}) for arm in regime.args[1:])])
        return x

    def ordered(self, x: Expr) -> Expr:
        """With the factors of each product in an order that stays in range, where one does."""
        while waiting := [y for y in parts(x) if y.op == "product" and not y.is_constant]:
            whole, chain = waiting[-1], _chain(as_computed(waiting[-1]))
            while chain.op == "chain" and self._falls_short(chain, whole):
                others = {_with_part(x, whole, y): y for y in (chain, *_regroupings(chain))}
                if (better := others[self._choice(list(others))]) is chain:
                    break
                chain = better
            x = _with_part(x, whole, chain)
        return x

    def _falls_short(self, chain: Expr, whole: Expr) -> bool:
        return bool(self._losses([chain, whole])[0].any())


def _with_part(x: Expr, old: Expr, new: Expr) -> Expr:
    """Unlike `replaced`, it leaves the rest just as it is."""

    @cache
    def visit(part: Expr) -> Expr:
        if old not in part.below:
            return new if part is old else part
        return node(part.op, *map(visit, part.args), data=part.data)

    return visit(x)
