"""Hands a backward the values of the forward's branches and loops that it reads."""

from collections.abc import Callable, Sequence
from dataclasses import replace

from ..ir.graph import (
    UNASSIGNED,
    Apply,
    Atom,
    Block,
    If,
    Loop,
    Node,
    Var,
    operands,
    regions,
    rewired,
    substituted,
    variables,
)
from ..ir.primitives import with_results

# Told of each new variable, and of the one whose value it has.
Observer = Callable[[Var, Var], None]


def keep_values(block: Block, observer: Observer | None = None) -> Block:
    """A branch gives such values as more results, and a loop records them on its tape."""
    return _Keeper(block, observer).region(block)[0]


def _with_record_last(nodes: Sequence[Node]) -> list[Node]:
    """A trip's record, and its appending, must follow all that it may have to hold."""
    records = {x.results[0] for x in nodes if isinstance(x, Apply) and x.op.known_as == "record"}
    return sorted(nodes, key=lambda x: not records.isdisjoint((*x.results, *operands(x))))


class _Keeper:
    def __init__(self, block: Block, observer: Observer | None) -> None:
        self._observer = observer
        self._clock = 0
        self._last_read: dict[Var, int] = {}
        self._end: dict[Block, int] = {}
        self._time(block)
        self._current: dict[Var, Atom] = {}  # where a value of an ended region is now
        self._recorded: dict[Atom, list[Var]] = {}  # for each tape, and each reversal of one

    def _time(self, block: Block) -> None:
        for node in block.nodes:
            self._clock += 1
            self._last_read.update(dict.fromkeys(variables(operands(node)), self._clock))
            for region in regions(node):
                self._time(region)
        self._clock += 1
        self._last_read.update(dict.fromkeys(variables(block.results), self._clock))
        self._end[block] = self._clock

    def _renew(self, originals: Sequence[Var]) -> tuple[Var, ...]:
        twins = tuple(var.twin() for var in originals)
        for twin, original in zip(twins, originals, strict=True):
            self._current[original] = twin
            if self._observer:
                self._observer(twin, original)
        return twins

    def region(self, block: Block) -> tuple[Block, list[Var]]:
        """The region rebuilt, and those of its values that are read after it."""
        own: list[Var] = list(block.params)
        nodes: list[Node] = []

        def escaping() -> list[Var]:
            return [var for var in own if self._last_read.get(var, 0) > self._end[block]]

        for node in _with_record_last(block.nodes):
            own += node.results
            if isinstance(node, If):
                node, more = self._branch(node)
                own += more
            elif isinstance(node, Loop):
                node = self._loop(node)
            elif node.op.known_as == "record" and not node.args:
                node = replace(node, args=tuple(escaping()))
            elif node.op.known_as == "reversed" and node.args[0] in self._recorded:
                self._recorded[node.results[0]] = self._recorded[node.args[0]]
            nodes.append(rewired(node, self._current) if isinstance(node, Apply) else node)
        results = substituted(block.results, self._current)
        return Block(block.params, tuple(nodes), results), escaping()

    def _branch(self, node: If) -> tuple[If, list[Var]]:
        (condition,) = substituted([node.condition], self._current)
        (then, first), (orelse, second) = self.region(node.then), self.region(node.orelse)
        results, sides = list(node.results), (list(then.results), list(orelse.results))
        for side, other, values in ((*sides, first), (*sides[::-1], second)):
            for var in values:
                value = self._current.get(var, var)
                # An observer knows more of a value than holds for a result of both arms.
                if value in side and not self._observer:
                    self._current[var] = results[side.index(value)]
                else:
                    side.append(value)
                    other.append(UNASSIGNED)
                    results += self._renew([var])
        then, orelse = replace(then, results=(*sides[0],)), replace(orelse, results=(*sides[1],))
        return If(condition, then, orelse, tuple(results)), [*first, *second]

    def _loop(self, node: Loop) -> Node:
        outside = rewired(node, self._current)
        restoring = []
        if recorded := self._recorded.get(node.items):
            op = with_results("restore", len(recorded))
            restoring.append(Apply(op, node.body.params[:1], self._renew(recorded)))
        body, escaping = self.region(node.body)
        if escaping:
            self._recorded[node.results[-1]] = escaping
        assert isinstance(outside, Loop)
        return replace(outside, body=replace(body, nodes=(*restoring, *body.nodes)))
