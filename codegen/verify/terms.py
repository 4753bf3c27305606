"""Indexed formulas exactly as written. Nothing cancels here, so what must be defined shows."""

from __future__ import annotations

import hashlib
import math
from dataclasses import dataclass, replace
from fractions import Fraction
from functools import lru_cache
from typing import Any
from weakref import ref

import sympy

from .algebra.indices import Index, Indices
from .outcomes import OutOfReach

_LONGEST_CONSTANT = 10_000  # bits
_NO_INDICES = frozenset[Index]()


@dataclass(eq=False, slots=True, weakref_slot=True)
class Term:
    """Equal terms are one object. `data` is what is not a term; `bound` are indices bound here."""

    op: str
    args: tuple[Term, ...]
    data: Any
    at: Indices
    bound: Indices
    free: frozenset[Index]

    @property
    def rational(self) -> Any:
        """Its value if it is a rational constant, else None."""
        return self.data if self.op == "constant" and self.data.is_Rational else None

    def __add__(self, other: Term | int) -> Term:
        other = _as_term(other)
        if self.op == "constant" and self.rational is not None and other.rational is not None:
            return constant(self.rational + other.rational)
        return term("add", self, other)

    def __mul__(self, other: Term | int) -> Term:
        other = _as_term(other)
        if self.op == "constant" and self.rational is not None and other.rational is not None:
            return constant(self.rational * other.rational)
        return term("multiply", self, other)

    def __neg__(self) -> Term:
        return self * -1

    def __sub__(self, other: Term | int) -> Term:
        return self + -_as_term(other)


class _Terms(dict[object, ref[Term]]):
    """Those in use. Sweeping now and then costs far less than a WeakValueDictionary does."""

    room = 100_000

    def sweep(self) -> None:
        keys = list(self)
        while keys:  # the newest first, since a key keeps the terms inside it alive
            if self[key := keys.pop()]() is None:
                del self[key]
        self.room = max(_Terms.room, 2 * len(self))


_TERMS = _Terms()


def term(op: str, *args: Term, data: Any = None, at: Indices = (), bound: Indices = ()) -> Term:
    key = op, args, data, at, bound
    if (known := _TERMS.get(key)) and (found := known()):
        return found
    free = _NO_INDICES
    for arg in args:
        free = arg.free if free <= arg.free else free | arg.free
    free = free.difference(bound).union(at) if bound or at else free
    _TERMS[key] = ref(found := Term(op, args, data, at, bound, free))
    if len(_TERMS) > _TERMS.room:
        _TERMS.sweep()
    return found


@lru_cache(maxsize=1024, typed=True)
def constant(value: Any) -> Term:
    value = sympy.Integer(value) if isinstance(value, int) else value
    if value.is_Rational and (value.p * value.q).bit_length() > _LONGEST_CONSTANT:
        raise OutOfReach("a constant is too long")
    return term("constant", data=value)


def _as_term(value: Term | int) -> Term:
    return value if isinstance(value, Term) else constant(value)


ZERO, ONE, HALF, I = map(constant, (0, 1, sympy.S.Half, sympy.I))  # noqa: E741


def given(condition: Term, value: Term) -> Term:
    """A value that is defined only where the condition is 1."""
    return term("given", condition, value)


def where(condition: Term, then: Term, orelse: Term) -> Term:
    """Only the arm that is selected needs to be defined."""
    return term("where", condition, then, orelse)


UNDEFINED = given(ZERO, ZERO)
NOT_FINITE = term("not_finite", UNDEFINED)


@lru_cache(maxsize=1024, typed=True)
def literal(value: complex) -> Term:
    """A float stands for the decimal that it prints as, or for pi or e."""
    if isinstance(value, complex):
        return literal(value.real) + I * literal(value.imag)
    if isinstance(value, int):
        return constant(int(value))
    if not math.isfinite(value):
        return NOT_FINITE
    if abs(value) in (math.pi, math.e):
        named = term("pi") if abs(value) == math.pi else term("exp", ONE)
        return named if value > 0 else -named
    return constant(sympy.Rational(*Fraction(repr(value)).as_integer_ratio()))


def entry(name: str, at: Indices = (), is_complex: bool = False) -> Term:
    return term("entry", data=(name, is_complex), at=at)


def total(indices: Indices, body: Term) -> Term:
    return term("total", body, bound=indices) if indices else body


def spelt(root: Term) -> str:
    """A short name that only equal terms share."""
    names: dict[Term, str] = {}
    for node in subterms(root):
        text = repr((node.op, [names[x] for x in node.args], node.data, node.at, node.bound))
        names[node] = hashlib.sha256(text.encode()).hexdigest()[:24]
    return names[root]


def subterms(*roots: Term) -> list[Term]:
    """Each distinct term inside these, after the terms inside it."""
    done: dict[Term, None] = {}
    stack = [*reversed(roots)]
    while stack:
        for arg in stack[-1].args:
            if arg not in done:
                if arg.args:
                    stack.append(arg)
                    break
                done[arg] = None
        else:
            done[stack.pop()] = None
    return [*done]


@dataclass(frozen=True)
class Requirement:
    """Wherever all the guards are 1, the condition must be, for every value of every index."""

    guards: tuple[Term, ...]
    condition: Term
    bound: frozenset[Index] = frozenset()

    def implies(self, other: Requirement) -> bool:
        """By its form alone: the other is the same under more guards."""
        alike = self.condition is other.condition and self.bound == other.bound
        return alike and set(self.guards) <= set(other.guards)

    def under(self, guard: Term) -> Requirement:
        # An index of the guard's is not the index of that name which was bound further in.
        clashes = not guard.free.isdisjoint(self.bound)
        guards = (term("nonzero", entry("<unknown>")) if clashes else guard, *self.guards)
        return Requirement(guards, self.condition, self.bound)


def requirements(root: Term) -> list[Requirement]:
    """What it takes for a term to be defined, each after those that its own terms rely on."""
    found: dict[Term, dict[Requirement, None]] = {}

    def guarded(guard: Term, arm: Term) -> list[Requirement]:
        return [need.under(guard) for need in found[arm]]

    for node in subterms(root):
        if node.op == "where":
            test, then, orelse = node.args
            needs = [*found[test], *guarded(test, then), *guarded(ONE - test, orelse)]
        elif node.op == "times":
            first, second = node.args
            needs = [*found[first], *guarded(term("nonzero", first), second)]
        elif node.op == "given":
            test, value = node.args
            needs = [*found[test], Requirement((), test), *found[value]]
        else:
            needs = [need for arg in node.args for need in found[arg]]
        if node.bound:
            needs = [replace(need, bound=need.bound.union(node.bound)) for need in needs]
        found[node] = dict.fromkeys(needs)
    return list(found[root])
