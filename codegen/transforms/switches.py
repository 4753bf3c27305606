"""Finds the steps that switch between formulas, and which of them switch at the same place.

Each value is worked out, modulo a prime, at two arbitrary points. Two quantities that are multiples
of each other have the same ratio between these, however they are spelt: `x > 1` and `abs(2 - 2*x)`.
This only says where to look. Whether steps meet, and on which side, is found out when they run.
"""

import itertools
import math
from collections import defaultdict
from collections.abc import Callable, Collection, Hashable, Iterable, Sequence
from dataclasses import dataclass
from fractions import Fraction
from functools import lru_cache

from ..ir.graph import Apply, Atom, Block, Const, If, Node, Operation, applications, regions
from ..ir.primitives import PRIMITIVES, Switch, primitive_name
from ..registry.rule import Rule
from .activity import data_of
from .definitions import definition, ingredients, is_elementwise, is_indexing, may_switch, opened

_GETITEM = PRIMITIVES["getitem"]
_PRIME = 2**61 - 1
_MOST_PIECES, _MOST_FACTORS = 4, 2
_ARITHMETIC: dict[str, Callable[[int, int], int]] = {
    "add": lambda a, b: (a + b) % _PRIME,
    "subtract": lambda a, b: (a - b) % _PRIME,
    "multiply": lambda a, b: a * b % _PRIME,
    "times": lambda a, b: a * b % _PRIME,
    "divide": lambda a, b: a * pow(b or 1, -1, _PRIME) % _PRIME,
}

# A value at the two points, which are alike in all that is not differentiated.
Print = tuple[int, int]
# Where a quantity is zero: the ratio within its print.
Place = int


def switch_of(op: Operation) -> Switch:
    return getattr(op, "switches", Switch.NONE)


def compared(op: Operation, args: Sequence[Atom]) -> list[tuple[Atom, Atom]]:
    """The pairs whose meeting makes a primitive switch."""
    if Switch.AT_ZERO in switch_of(op):
        return [(x, Const(0)) for x in args]
    return [(args[0], args[1])] if switch_of(op) else []


@lru_cache(maxsize=4096)
def is_even(op: Operation) -> bool:
    """Whether it is continuous, with the mean of its two slopes as its gradient at a kink."""
    if any(x.switches and Switch.EVENLY not in x.switches for x in ingredients(op)):
        return False
    if isinstance(op, Rule) and op.formulas.backward:
        return op.known_as in PRIMITIVES or not may_switch(op)  # any other has its own convention
    body = op.formulas.forward if isinstance(op, Rule) else definition(op)
    return not body or all(is_even(node.op) for node in applications(body))


@dataclass(frozen=True)
class _Value:
    """Its own print, then those of the formulas that it switches between. A factor may cancel."""

    pieces: tuple[Print, ...]
    factors: tuple[Print, ...] = ()

    @property
    def moves(self) -> bool:
        return self.pieces[0][0] != self.pieces[0][1]


def _opaque(key: Hashable, moves: bool) -> _Value:
    # Through text, since the hashes of tuples that differ in one item are too regular.
    first, second = (hash(f"{hash(key)} {point}") % _PRIME for point in (False, moves))
    return _Value(((first, second),))


@lru_cache(maxsize=4096)
def _constant(constant: Const) -> _Value:
    if not isinstance(constant.value, int | float) or not abs(constant.value) < math.inf:
        return _opaque(constant, False)
    exact = Fraction(constant.value if isinstance(constant.value, int) else str(constant.value))
    return _Value(((_ARITHMETIC["divide"](exact.numerator, exact.denominator),) * 2,))


def _few(prints: Iterable[Print], most: int) -> tuple[Print, ...]:
    return tuple(dict.fromkeys(prints))[:most]


def _combined(name: str, left: _Value, right: _Value) -> _Value:
    compute, factors = _ARITHMETIC[name], (*left.factors, *right.factors)
    if name == "divide" and right.moves:
        factors = (right.pieces[0], *factors)
    elif name in ("multiply", "times") and left.moves and right.moves:
        factors = (left.pieces[0][::-1], right.pieces[0][::-1])  # as ratios go, their inverses
    pairs = itertools.product(left.pieces, right.pieces)
    pieces = [(compute(a[0], b[0]), compute(a[1], b[1])) for a, b in pairs]
    return _Value(_few(pieces, _MOST_PIECES), _few(factors, _MOST_FACTORS))


def _places(left: _Value, right: _Value) -> list[Place]:
    gap = _combined("subtract", left, right)
    pairs = itertools.product(((1, 1), *gap.factors), gap.pieces)
    ratios = (_ARITHMETIC["divide"](a[0] * b[0], a[1] * b[1] % _PRIME) for a, b in pairs)
    return [x for x in ratios if x > 1] if gap.moves else []


class Switches:
    """For each step that switches on an active value, its `places`.

    With each place go the switches that the step has there, as anything that tells them apart.
    """

    def __init__(self, graph: Block, active: Collection[Atom]) -> None:
        self._active = active
        self._values: dict[Atom, _Value] = {}
        self.places: dict[Node, dict[Place, set[Hashable]]] = {}
        self._read(graph.nodes)

    def print_of(self, atom: Atom) -> Print:
        """The same for two values that are computed alike."""
        return self._value(atom, self._values).pieces[0]

    def places_of(self, value: Atom, point: float) -> list[Place]:
        """The places of a step that switches where a value is this number."""
        return _places(self._value(value, self._values), _constant(Const(point)))

    def _value(self, atom: Atom, values: dict[Atom, _Value]) -> _Value:
        if isinstance(atom, Const):
            return _constant(atom)
        return values.get(atom) or _opaque(atom, atom in self._active)

    def _read(self, nodes: Sequence[Node]) -> None:
        for node in nodes:
            for region in regions(node):
                self._read(region.nodes)
            if not isinstance(node, Apply) or node.op.has_effect or len(node.results) != 1:
                continue
            (result,), args = node.results, [self._value(x, self._values) for x in node.args]
            if is_elementwise(node.op):
                body, found = opened(node), defaultdict[Place, set[Hashable]](set)
                values: dict[Atom, _Value] = dict(zip(body.params, args, strict=True))
                self._follow(body.nodes, values, found)
                self._values[result] = self._value(body.results[0], values)
                if found:
                    self.places[node] = found
            else:
                op, args = (_GETITEM, args[:2]) if is_indexing(node) else (node.op, args)
                key = op, *(x.pieces[0] for x in args)
                self._values[result] = _opaque(key, result in self._active)

    def _follow(
        self, nodes: Sequence[Node], values: dict[Atom, _Value], found: dict[Place, set[Hashable]]
    ) -> None:
        for node in nodes:
            if isinstance(node, If):
                for region in regions(node):
                    self._follow(region.nodes, values, found)
                rows = zip(node.results, node.then.results, node.orelse.results, strict=True)
                for result, *arms in rows:
                    first, second = (self._value(x, values) for x in arms)
                    either = _opaque((node, first, second), first.moves or second.moves)
                    pieces = (*either.pieces, *first.pieces, *second.pieces)
                    values[result] = first if first == second else _Value(pieces[:_MOST_PIECES])
            elif isinstance(node, Apply):
                values[node.results[0]] = value = self._applied(node, values)
                for pair in compared(node.op, node.args):
                    for place in _places(*(self._value(x, values) for x in pair)):
                        found[place].add(value.pieces[0])
                        if Switch.ASIDE in switch_of(node.op):  # as two switches can be
                            found[place].add(Switch.ASIDE)

    def _applied(self, node: Apply, values: dict[Atom, _Value]) -> _Value:
        name, args = primitive_name(node.op) or "", [self._value(x, values) for x in node.args]
        if name in _ARITHMETIC:
            return _combined(name, *args)
        if getattr(node.op, "keeps_entries", False):
            return args[0]
        if name == "negative":
            return _combined("subtract", _constant(Const(0)), args[0])
        moves = any(self._value(x, values).moves for x in data_of(node))
        own = _opaque((node.op, *(x.pieces[0] for x in args)), moves)
        if name == "abs":
            args.append(_combined("subtract", _constant(Const(0)), args[0]))
        elif Switch.EVENLY not in switch_of(node.op):
            args = args[1:] if name == "where" else []
        pieces = (x for value in args for x in value.pieces if x[0] != x[1])
        return _Value(_few((*own.pieces, *pieces), _MOST_PIECES))
