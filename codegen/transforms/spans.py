"""Lets a loop that cuts an array down, as with `X = X[1:]`, carry slices of the first array.

The cotangent of each trip's part then goes straight into that array's, and not into a new one.
"""

from collections.abc import Collection, Iterable, Sequence
from dataclasses import replace
from typing import TypeVar

from ..ir.builder import Builder
from ..ir.external import constant_python
from ..ir.flows import descendants
from ..ir.graph import (
    Apply,
    Atom,
    Block,
    Const,
    If,
    Loop,
    Node,
    Var,
    spliced,
    variables,
    walk,
)
from ..ir.primitives import PRIMITIVES
from ..ir.types import of_python
from .activity import data_of

_NARROWED = constant_python("narrowed(_0, _1, _2, _3)", "span", gives=lambda _: of_python(slice))
Value = TypeVar("Value")
Cuts = dict[int, Atom]  # a slice for each of some axes


class _Family:
    """The values from a carried one to the next trip's, if each is a slice of one before it."""

    def __init__(self, body: Block, start: Var, end: Atom) -> None:
        self._made = Builder()
        for node in walk(body.nodes):
            self._made.add(node)
        self.members: dict[Atom, Cuts] = {start: {}}
        is_whole = end is not start and self._admits(end)
        axes = sorted({axis for cuts in self.members.values() for axis in cuts})
        # A branch may be there to spare an array that lacks the other axes.
        branches = any(isinstance(self._made.producers.get(x), If) for x in variables(self.members))
        fits = axes in ([0], [-1]) or (axes and not branches and (axes[0] >= 0 or axes[-1] < 0))
        self.axes = axes if is_whole and fits else []

    def _cuts(self, index: Atom) -> Cuts | None:
        parts = self._made.items(index) or (index,)
        first = 1 - len(parts) if parts[0] == Const(...) else 0
        cuts = dict(enumerate(parts[parts[0] == Const(...) :], first))
        are_slices = (
            isinstance(getattr(x, "value", None), slice) or self._made.made_by(x, "slice")
            for x in cuts.values()
        )
        return cuts if all(are_slices) else None

    def _admits(self, value: Atom) -> bool:
        if value in self.members:
            return True
        node = self._made.producers.get(value) if isinstance(value, Var) else None
        if isinstance(node, If):
            self.members[value], place = {}, node.results.index(value)
            return all(self._admits(arm.results[place]) for arm in (node.then, node.orelse))
        read = self._made.made_by(value, "getitem")
        if not (read and (cuts := self._cuts(read[1]))):
            return False
        self.members[value] = cuts
        return self._admits(read[0])


class _Spans:
    """Rewrites a loop, so that each value of a family is one part of the loop's first array."""

    def __init__(self, family: _Family, whole: Atom) -> None:
        self._family, self._whole, self._axes = family, whole, family.axes
        self._of: dict[Atom, list[Atom]] = {}

    def _part(self, value: Var, spans: Sequence[Atom]) -> list[Node]:
        self._of[value], by_axis = [*spans], dict(zip(self._axes, spans, strict=True))
        axes = range(min(self._axes[0], 0), max(self._axes[-1] + 1, 0))
        parts = [Const(...)] * (axes[0] < 0) + [by_axis.get(x, Const(slice(None))) for x in axes]
        builder = Builder()
        index = builder.primitive("pack", *parts) if len(parts) > 1 else parts[0]
        return [*builder.nodes, Apply(PRIMITIVES["getitem"], (self._whole, index), (value,))]

    def _new(self) -> tuple[Var, ...]:
        return tuple(Var("span") for _ in self._axes)

    def _sliced(self, node: Apply) -> list[Node]:
        builder, cuts = Builder(), self._family.members[node.results[0]]
        spans = [
            builder.emit(_NARROWED, [self._whole, Const(axis), span, cuts[axis]], node.position)[0]
            if axis in cuts
            else span
            for axis, span in zip(self._axes, self._of[node.args[0]], strict=True)
        ]
        return [*builder.nodes, *self._part(node.results[0], spans)]

    def _branch(self, node: If) -> list[Node]:
        places = [i for i, x in enumerate(node.results) if x in self._family.members]
        spans = {node.results[place]: self._new() for place in places}
        then, orelse = (self._region(arm, places) for arm in (node.then, node.orelse))
        results = (*_without(node.results, places), *(x for new in spans.values() for x in new))
        parts = (x for value, new in spans.items() for x in self._part(value, new))
        return [If(node.condition, then, orelse, results), *parts]

    def _region(self, block: Block, places: Collection[int]) -> Block:
        """It gives their spans last, in place of its results at these places."""
        nodes: list[Node] = []
        for node in block.nodes:
            if isinstance(node, If):
                nodes += self._branch(node)
            elif isinstance(node, Apply) and node.results[0] in self._family.members:
                nodes += self._sliced(node)
            else:
                nodes.append(node)
        spans = (x for place in places for x in self._of[block.results[place]])
        return Block(block.params, tuple(nodes), (*_without(block.results, places), *spans))

    def loop(self, loop: Loop, place: int) -> tuple[Loop, list[Node]]:
        """Also the nodes that follow it."""
        carried, last = self._new(), self._new()
        first = self._part(loop.body.params[place + 1], carried)
        body = self._region(loop.body, [place])
        params = (*_without(body.params, [place + 1]), *carried)
        changed = replace(
            loop,
            initial=(*_without(loop.initial, [place]), *[Const(slice(None))] * len(carried)),
            body=Block(params, (*first, *body.nodes), body.results),
            results=(*_without(loop.results, [place]), *last),
        )
        return changed, self._part(loop.results[place], last)


def _without(values: Sequence[Value], places: Collection[int]) -> tuple[Value, ...]:
    return tuple(x for place, x in enumerate(values) if place not in places)


def with_spans(graph: Block, inputs: Iterable[Var]) -> Block:
    if not any(isinstance(node, Loop) for node in walk(graph.nodes)):
        return graph
    active = descendants(graph, inputs, data_of)

    def of_loop(loop: Loop) -> list[Node]:
        after: list[Node] = []
        for place in reversed(range(len(loop.initial))):
            if loop.initial[place] in active:
                family = _Family(loop.body, loop.body.params[place + 1], loop.body.results[place])
                if family.axes:
                    loop, more = _Spans(family, loop.initial[place]).loop(loop, place)
                    after += more
        return [loop, *after]

    return spliced(graph, lambda node: of_loop(node) if isinstance(node, Loop) else [node])
