"""A forward and a backward for a rule, as text."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cache
from itertools import count

import numpy as np

from ..ir.graph import Atom, Var, reads
from ..registry.portable import is_built_in
from ..registry.rule import Rule
from .algebra import slope, with_shared_exponentials
from .expressions import ONE, ZERO, Expr, call, factors, node, parts, rebuilt, transformed, where
from .mending import Convention, Mender, with_guards
from .points import Points, Setting
from .reading import Unreadable, is_static, name_of, read, symbols
from .reductions import across_arrays, moves_entries
from .search import Search
from .writing import Writer, as_formula

_MOST_PARTS = 150
_KEEPING_SIGNS = ("sum", "mean", "max", "min", "prod", "cumsum", "cumprod")
_NEVER_NEGATIVE = ("abs", "var", "std", "norm", "vector_norm", "cdist", "pdist")


@dataclass(frozen=True)
class Proposal:
    """Without a `backward`, the one that is derived from the `forward` is meant."""

    forward: str
    backward: str | None


def _in_one_regime(x: Expr, arm: int) -> Expr:
    return transformed(x, lambda part: part.args[arm] if part.op == "regime" else part)


def _is_polynomial(x: Expr) -> bool:
    powers = (k for part in parts(x) for k in factors(part).values())
    plain = all(part.is_leaf or part.op in ("sum", "product") for part in parts(x))
    return plain and all(k.denominator == 1 and k > 0 for k in powers)


class Proposer:
    """For a rule with no forward of its own. Raises Unreadable if it is beyond these formulas."""

    def __init__(self, rule: Rule) -> None:
        if rule.variadic or rule.formulas.tangent:
            raise Unreadable
        self._rule, self._symbols = rule, symbols(rule)
        self._by_name = dict(zip(rule.arguments, self._symbols, strict=True))
        self._inputs = [self._by_name[name] for name in rule.inputs]
        known: dict[Atom, Expr] = {}
        self._value, *named = read(rule.formulas.forward, self._symbols, known)
        self._hints = {x: var.name for var, x in known.items() if isinstance(var, Var) and var.name}
        self._kept = self._read_by_the_backward(named)
        conditions = (read(x.graph, self._symbols)[0] for x in rule.formulas.domain)
        self._domain = [x for x in conditions if not x.is_leaf]
        numbers = (x for x in rule.params.values() if type(x.default) in (int, float))
        self._defaults = {
            self._by_name[x.name]: x.default for x in numbers if np.isfinite(x.default)
        }
        self._search, self._stable = cache(self._new_search), cache(self._stable_form)

    def _read_by_the_backward(self, named: Sequence[Expr]) -> dict[str, Expr]:
        if not (backward := self._rule.formulas.backward):
            return {}
        used = {*reads(backward.nodes), *backward.results}
        pairs = zip(backward.params[len(self._symbols) + 1 :], named, strict=False)
        kept = {var.name: x for var, x in pairs if var in used and var.name != "out"}
        if not kept.keys().isdisjoint(self._by_name):
            raise Unreadable
        return kept

    def _signs(self, leaf: Expr) -> Iterator[Expr]:
        """What is known of an array's entries from the operation that makes it."""
        name = name_of(leaf)
        if name in _NEVER_NEGATIVE:
            yield call("greater_equal", leaf, 0)
        elif name == "softmax" or (name and is_static(leaf)):
            yield call("greater", leaf, 0)
        elif name in _KEEPING_SIGNS or moves_entries(leaf):
            points = self._search(leaf.args[0]).points
            if points.is_nonnegative(leaf.args[0]):
                yield call(
                    "greater" if points.is_positive(leaf.args[0]) else "greater_equal", leaf, 0
                )

    def _new_search(self, x: Expr) -> Search:
        if len(x.below) > _MOST_PARTS or any(y.op == "literal" for y in x.below):
            raise Unreadable
        signs = [y for leaf in parts(x) if leaf.is_leaf for y in self._signs(leaf)]
        return Search(Points(x, Setting([*self._domain, *signs], self._defaults)))

    def _stable_form(self, x: Expr) -> Expr:
        return self._search(x).best(x)

    def _moves(self, leaf: Expr) -> bool:
        passes_on = name_of(leaf) != "stop_gradient" and not is_static(leaf)
        inside = (y for arg in leaf.args for y in parts(arg) if y.is_leaf)
        is_carried = leaf.op == "carried" and len(leaf.args) > 1
        return leaf in self._inputs or is_carried or (passes_on and any(map(self._moves, inside)))

    def _mender(self, x: Expr, convention: Convention) -> Mender:
        moving = [y for y in parts(x) if y.is_leaf and self._moves(y)]
        return Mender(self._search(x).points, moving, convention)

    def _finished(self, origin: Expr, x: Expr) -> Expr:
        """In its final order, and with the author's names for the values that it still has."""
        search = self._search(origin)
        x, points = search.ordered(x), search.points
        for old in (y for y in parts(origin) if y in self._hints and not y.is_leaf):
            for new in (y for y in parts(x) if not y.is_leaf):
                if np.allclose(
                    points(old)[0, points.mild], points(new)[0, points.mild], 1e-3, 1e-5
                ):
                    self._hints.setdefault(new, self._hints[old])
        return x

    def _forward(self, x: Expr, convention: Convention | None, stable: bool) -> Expr:
        """With a convention, the derived backward follows it."""

        @cache
        def whole(part: Expr) -> Expr:
            if part.is_leaf:
                return rebuilt(part, map(whole, part.args))
            found = part = across_arrays(part) if stable else part
            if not (part.is_leaf or part.is_constant or _is_polynomial(part)):
                found = self._stable(part) if stable else part
                if convention:
                    mender = self._mender(part, convention)
                    found = mender.sided(found)
                    found = with_guards(
                        found, [y for y in mender.guards(found) if not y.is_implied]
                    )
                found = self._finished(part, found)
            return on_leaves(found)

        @cache
        def on_leaves(part: Expr) -> Expr:
            if part.is_leaf:
                return whole(part)
            new = node(part.op, *map(on_leaves, part.args), data=part.data)
            self._hints.update({new: self._hints[part]} if part in self._hints else {})
            return new

        return whole(x)

    def _slope(self, leaf: Expr, convention: Convention, stable: bool) -> Expr:
        x, search = self._value, self._search(self._value)
        mender, points = self._mender(x, convention), search.points

        def settled(part: Expr) -> Expr:
            gap = part.args[0] - part.args[1] if part.op == "equal" else ZERO
            return ZERO if gap is not ZERO and not mender.may_vanish(gap) else part

        def of(*forms: Expr) -> Expr:
            slopes = [transformed(slope(y, {leaf: ONE}), settled) for y in forms]
            if not stable:
                return slopes[0]
            shorter = with_shared_exponentials(slopes[0])
            return search.best(*(slopes if shorter is slopes[0] else [shorter, *slopes[1:]]))

        others = [_in_one_regime(self._stable(x), arm) for arm in (1, 2)] if stable else []
        forms = [mender.sided(y) for y in dict.fromkeys((x, *others))]
        found = of(*forms)
        for guard in reversed(mender.guards(forms[0])):
            there = (points(guard.condition)[1] > 0) & points.mild
            if not (there.any() and np.isfinite(points(found)[:, there]).all()):
                test = search.best(guard.condition) if stable else guard.condition
                inner = with_guards(guard.value, mender.guards(guard.value))
                found = where(test, of(inner), found)
        return self._finished(x, found)

    def _writer(self, values: Sequence[Expr], wide: bool) -> Writer:
        rule = self._rule
        used = (op for op in rule.formulas.operations if isinstance(op, Rule))
        shadowing = [op.name for op in used if not is_built_in(op)]
        taken = {"g", "out", *rule.arguments, *self._kept, *shadowing}
        writer = Writer(taken, self._hints)
        writer.expect(*values)
        for name in (*rule.inputs, *rule.fixed_arrays) if wide else ():
            if self._by_name[name].op == "name" and writer.reads(self._by_name[name]):
                names = (f"{name}{'_' * i}64" for i in count(name[-1].isdigit()))
                wider = next(x for x in names if x not in taken)
                writer.assign(
                    wider, self._by_name[name], f"as_dtype({name}, in_double({name}.dtype))"
                )
        return writer

    @np.errstate(all="ignore")
    def propose(self, convention: Convention, stable: bool, wide: bool = False) -> Proposal:
        """With `wide`, float32 is computed in float64."""
        leaves = [x for x in parts(self._value) if x.is_leaf]
        is_elementwise = not self._rule.declaration.spec.frozen and all(
            x.op == "name" for x in leaves
        )
        derives = None if is_elementwise else convention
        value = self._forward(self._value, derives, stable)
        kept = {name: self._forward(x, None, stable) for name, x in self._kept.items()}
        writer = self._writer([value, *kept.values()], wide)
        for name, x in kept.items():
            writer.assign(name, x, writer.value(x))
        last = writer.value(value.args[0] if name_of(value) == "named_outputs" else value)
        forward = as_formula(writer.lines, last)
        if not is_elementwise:
            return Proposal(forward, None)
        slopes = [self._slope(x, convention, stable) for x in self._inputs]
        writer = self._writer(slopes, wide)
        gradients = [
            f"zeros_like({name})" if x is ZERO else writer.times("g", x)
            for name, x in zip(self._rule.inputs, slopes, strict=True)
        ]
        return Proposal(forward, as_formula(writer.lines, ", ".join(gradients)))
