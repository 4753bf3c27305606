"""Shortcuts for one value whose other arm cannot be tried there, as when it is 0/0.

The derivatives at that point are the limits of those around it. The graph gains a branch that is
taken only there, and interpolates the steps from the test to the shortcut between nearby points.
"""

from collections.abc import Collection, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace

from ..ir import types
from ..ir.builder import Builder, name_value
from ..ir.calls import Callback, Gives, placeholders
from ..ir.external import External, constant_python
from ..ir.flows import descendants, origins
from ..ir.graph import (
    UNASSIGNED,
    Apply,
    Atom,
    Block,
    Const,
    If,
    Loop,
    Node,
    Operation,
    Var,
    applications,
    free_values,
    operands,
    regions,
    spliced,
    substituted,
    variables,
    walk,
)
from ..ir.liveness import prune
from ..ir.primitives import PRIMITIVES, Switch
from ..ir.types import Type
from ..support.limits import POINT_COUNT
from .activity import data_of
from .confluences import gives_numbers
from .definitions import (
    is_check,
    is_indexing,
    may_be_length,
    may_switch,
    open_up,
    opened,
    works_entrywise,
)
from .neighbours import Layout, piece
from .one_sided import any_equal, with_gradient_of
from .settled import values_at
from .switches import compared, switch_of

# These keep the work linear: how many steps back a search goes, and how many ties a flag follows.
_FARTHEST, _MOST_TIES = 64, 4
_APPEND = PRIMITIVES["append"]
_Tie = tuple[Var, Atom]


@dataclass(frozen=True)
class Shortcut:
    """The steps from the `moving` inputs, which come first, to a value that the tie decides."""

    graph: Block
    moving: int
    tie: _Tie


def _inner_first(block: Block) -> Iterator[Node]:
    for node in block.nodes:
        for region in regions(node):
            yield from _inner_first(region)
        yield from [node] * (not isinstance(node, Loop))


def _divisors(node: Apply) -> Iterator[Atom]:
    """The arguments that a step may divide by."""
    body = opened(node)
    for step in applications(body):
        op, last = step.op, step.args[-1] if step.args else None
        is_positive = (
            isinstance(last, Const) and type(last.value) in (int, float) and last.value > 0
        )
        if getattr(op, "divides", False) or (op.known_as == "power" and not is_positive):
            divisor = step.args[0 if op.known_as == "power" else -1]
            pairs = zip(body.params, node.args, strict=True)
            yield from (y for x, y in pairs if divisor in descendants(body, [x], data_of))


def _comparisons(node: Node) -> Iterator[tuple[Operation, Atom, Atom]]:
    """Those that a test makes of its own arguments."""
    if isinstance(node, Apply) and may_switch(node.op) and not data_of(node):
        body = opened(node)
        given = dict(zip(body.params, node.args, strict=True))
        for step in applications(body):
            for pair in compared(step.op, step.args):
                if {*variables(pair)} <= given.keys():
                    first, second = substituted(pair, given)
                    yield step.op, first, second


def _can_run_again(nodes: Sequence[Node], layout: Layout) -> bool:
    """It may not draw random numbers, say, or go on with an iterator that was made before it."""
    steps = [*walk(nodes)]
    makers = (layout.producers.get(x.items) for x in steps if isinstance(x, Loop))
    ops = (x.op for x in makers if isinstance(x, Apply) and x not in steps)
    effects = (x.op for x in steps if isinstance(x, Apply) and x.op.has_effect)
    return all(map(is_check, effects)) and not any(isinstance(x, External) for x in ops)


def with_appends_last(block: Block) -> Block:
    """A branch whose arms both append to a list gives the item, which can then be a shortcut."""

    def change(node: Node) -> Iterator[Node]:
        appends = []
        for place, result in enumerate(node.results if isinstance(node, If) else ()):
            ends = [(x, y) for x in regions(node) for y in x.nodes if x.results[place] in y.results]
            args = [y.args for _, y in ends if isinstance(y, Apply) and y.op is _APPEND]
            if isinstance(node, If) and len(args) == 2 and args[0][0] == args[1][0]:
                then, orelse = (
                    replace(x, results=(*x.results, item))
                    for (x, _), (_, item) in zip(ends, args, strict=True)
                )
                results = (*node.results[:place], Var(), *node.results[place + 1 :], Var())
                node = If(node.condition, then, orelse, results)
                appends.append(Apply(_APPEND, (args[0][0], results[-1]), (result,)))
        yield from (node, *appends)

    return prune(spliced(block, change, {}))


class Shortcuts:
    """`found` has those among the values, unless they are `smoothed` at the point itself."""

    def __init__(
        self, graph: Block, active: Collection[Atom], smoothed: Collection[Var], twice: bool
    ) -> None:
        self._active, self._twice, self._layout = active, twice, Layout(graph)
        self._absent = descendants(graph, [UNASSIGNED, Const(None)], lambda _: ())
        self._stored_in = origins(graph, lambda x: x.args[: x.op.known_as == "setitem"])
        self._tests = {(op.name, *x) for node in walk(graph.nodes) for op, *x in _comparisons(node)}
        self.found: dict[Var, Shortcut] = {}
        ties: dict[Atom, list[_Tie]] = {}  # that each flag follows from
        for node in _inner_first(graph):
            deciding = [*self._ties_of(node), *(y for x in operands(node) for y in ties.get(x, ()))]
            for result in node.results if not is_indexing(node) else ():
                if result not in active:
                    ends = (x for arm in regions(node) for x in arm.results)
                    more = (y for x in ends for y in ties.get(x, ()))
                    ties[result] = [*dict.fromkeys([*deciding, *more])][:_MOST_TIES]
                    continue
                is_left = isinstance(node, If) and result not in smoothed
                for tie in deciding if deciding and self._is_number(result) else ():
                    found = self._shortcut(result, tie)
                    if found and (_is_singular(found) or (is_left and not self._is_between(tie))):
                        self.found.setdefault(result, found)

    def _is_number(self, value: Atom) -> bool:
        """Whether it is seen to be a number or an array."""
        node = self._layout.producers.get(value)
        if value in self._absent:
            return False
        if isinstance(node, If):
            place = [*node.results].index(value)  # type: ignore[arg-type]
            return any(self._is_number(x.results[place]) for x in regions(node))
        if isinstance(node, Apply) and node.op.known_as == "setitem":
            makers = (self._layout.producers.get(x) for x in self._stored_in(value))
            return any(
                getattr(x.op, "gives_array", False) or gives_numbers(x)
                for x in makers
                if isinstance(x, Apply)
            )
        users = (x for x in self._layout.users[value] if isinstance(x, Apply) and data_of(x))
        return bool(node and gives_numbers(node)) or any(map(works_entrywise, users))

    def _is_length(self, value: Atom) -> bool:
        node = self._layout.producers.get(value)
        return isinstance(node, Apply) and may_be_length(node.op)

    def _is_between(self, pair: Sequence[Atom]) -> bool:
        """Whether there is a test for each side of the tie, which leaves the tie to itself."""
        return {("less", *pair), ("greater", *pair)} <= self._tests

    def _ties_of(self, node: Node) -> Iterator[_Tie]:
        """Those that it singles out: by equality, by the truth of a number, or as a length's 0."""
        pairs: list[Sequence[Atom]] = []
        if isinstance(node, If) or (isinstance(node, Apply) and node.op.known_as == "not"):
            pairs = [(x, Const(0)) for x in operands(node) if x in self._active]
            pairs = [x for x in pairs if self._is_number(x[0])]
        for op, *pair in _comparisons(node):
            at_zero = any(isinstance(x, Const) and x.value == 0 for x in pair)
            is_edge = at_zero and any(map(self._is_length, pair))
            if Switch.ASIDE in switch_of(op) or is_edge or self._is_between(pair):
                pairs.append(pair)
        for first, second in (x if x[0] in self._active else x[::-1] for x in pairs):
            if isinstance(first, Var) and first in self._active:
                yield first, second

    def _sources(self, value: Var) -> list[Var]:
        """The numbers that it is computed from. Two parts of an array are taken as unrelated."""
        node = self._layout.producers.get(value)
        if not isinstance(node, Apply) or is_indexing(node) or not gives_numbers(node):
            return []
        found = [x for x in variables(data_of(node)) if x in self._active]
        is_joined = len(found) == 1 and not works_entrywise(node) and not self._is_length(value)
        return [] if is_joined and not self._is_number(found[0]) else found

    def _moving(self, value: Var, tested: Var) -> list[Var]:
        """What was tested, or its sources where the value is also made from those directly."""
        moving, layout = [tested], self._layout

        def is_open(var: Var) -> bool:
            return var in self._active and var not in moving

        def made_of(var: Var) -> set[Var]:
            made = layout.leading_to(var, lambda x: bool(self._sources(x)), _FARTHEST)
            return {y for node in made for x in node.results for y in self._sources(x)}

        for _ in range(_FARTHEST):
            nodes = layout.leading_to(value, is_open, _FARTHEST)
            read = {x for node in nodes for x in free_values([node])}
            stale = (
                x
                for x in moving
                if self._sources(x) and (made_of(x) & read or (self._twice and self._is_length(x)))
            )
            if not (found := next(stale, None)):
                break
            moving = [*dict.fromkeys([*moving, *self._sources(found)])]
            moving.remove(found)
        return moving

    def _shortcut(self, value: Var, tie: _Tie) -> Shortcut | None:
        layout, moving = self._layout, self._moving(value, tie[0])
        first = min(layout.order.get(layout.producers.get(x), -1) for x in moving)  # type: ignore[arg-type]

        def may_follow(var: Var) -> bool:
            node = layout.producers.get(var)
            return var not in moving and node is not None and layout.order[node] >= first

        reached, nodes = {*moving}, list[Node]()
        for node in layout.cut(layout.leading_to(value, may_follow, 4 * _FARTHEST), value).nodes:
            if not reached.isdisjoint(free_values([node])):
                reached.update(node.results)
                nodes.append(node)
        if value not in reached or not _can_run_again(nodes, layout):
            return None
        params = tuple(dict.fromkeys([*moving, *free_values(nodes)]))
        graph = prune(Block(params, tuple(nodes), (value,)))
        if not {*variables(tie)} <= {*params, *(x for node in nodes for x in node.results)}:
            return None  # it is tested only inside an arm
        return Shortcut(graph, len(moving), tie)


def _is_singular(shortcut: Shortcut) -> bool:
    """Whether it may divide by what is 0 at the tie."""
    graph, moving, tie = shortcut.graph, shortcut.graph.params[: shortcut.moving], shortcut.tie
    moved, steps = descendants(graph, moving, data_of), [*applications(graph)]
    reads = [x for node in steps for x in data_of(node) if x in moved]
    if len(reads) == len({*reads}):  # nothing can cancel a pole
        return False

    def may_vanish(divisor: Atom) -> bool:
        made = piece(steps, divisor)
        if made.params != tie[:1] or not isinstance(tie[1], Const):
            return True
        near, far = (values_at(made, [tie[1].value + gap])[0] for gap in (1e-9, 1e-5))
        return not abs(near) > abs(far) / 2

    active = (node for node in steps if not moved.isdisjoint(data_of(node)))
    return any(may_vanish(x) for node in active for x in _divisors(node) if x in moved)


def _in_double(args: Sequence[Type]) -> Type:
    """The type of an array in the shape of the last argument."""
    return Type(types.Is.ARRAY, types.FLOAT64, args[-1].shape)


_AS_DOUBLE = External(
    template="np.asarray(_0, np.float64)", noun="point", discrete=True, gives=_in_double
)
_WEIGHT = constant_python("_0[_1][0]", "weight", gives=Gives(types.of_python(float)))


def _quietly(builder: Builder, node: Apply, args: tuple[Atom, ...]) -> Sequence[Atom]:
    position = node.position and replace(node.position, quiet=True)
    return open_up(builder, replace(node, position=position), args)


def _interpolated(
    builder: Builder, shortcut: Shortcut, args: Sequence[Atom], known: list[Atom], by_entry: bool
) -> Atom:
    """`known` are the value, and where the tie holds."""
    inner, count = Builder(), shortcut.moving
    params = [Var(x.name or "given", x.pinned) for x in shortcut.graph.params]
    graph = prune(inner.block(params, inner.copy(shortcut.graph, params, _quietly)))
    moving, rest = [builder.emit(_AS_DOUBLE, [x])[0] for x in args[:count]], args[count:]
    phrase = "The steps around a shortcut, whose derivatives at its point are limits."
    callback = Callback(graph=graph, noun="around_shortcut", phrase=phrase)
    function = f"Closed(_0, {placeholders(3 + count, len(rest))})" if rest else "_0"
    options = "by_entry=True" * by_entry
    template = f"points_around({function}, {placeholders(1, 2 + count)}{options})"
    search = constant_python(template, "points", fresh=True, gives=Gives(Type(types.Is.LIST)))
    (points,) = builder.emit(
        search, [*builder.emit(callback, [*moving, *rest]), *known, *moving, *rest]
    )

    def trip(inner: Builder, place: Var, total: tuple[Var, ...]) -> list[Atom]:
        name_value(total[0], "limit", pinned=True)
        shifts = (
            constant_python(f"_0[_1][{i + 1}]", "shift", gives=_in_double) for i in range(count)
        )
        moved = [
            inner.primitive("add", x, *inner.emit(shift, [points, place, x]))
            for x, shift in zip(args, shifts, strict=False)
        ]
        for near, x in zip(moved, params, strict=False):
            name_value(near, f"{x.name}_near", pinned=True)
        (weight,) = inner.emit(_WEIGHT, [points, place])
        term = inner.primitive("multiply", weight, *inner.copy(graph, [*moved, *rest]))
        return [inner.primitive("add", *total, term)]

    def summed(inner: Builder) -> Sequence[Atom]:
        start = inner.primitive("zeros_like", *inner.emit(_AS_DOUBLE, known[:1]))
        return inner.loop(Const(range(POINT_COUNT)), [start], trip)

    return builder.branch(points, summed, lambda _: known[:1])[0]


def with_limit(builder: Builder, shortcut: Shortcut, values: Mapping[Var, Atom]) -> Atom:
    """The shortcut's value, with the derivatives around its point wherever those are continuous."""
    graph, (value,) = shortcut.graph, shortcut.graph.results
    args = substituted(graph.params, values)
    first, second = substituted(shortcut.tie, values)

    def at_tie(inner: Builder) -> Sequence[Atom]:
        emit = inner.primitive
        tied, whole = emit("equal", first, second), emit("asarray", value)
        if all(map(works_entrywise, graph.nodes)):  # only the tied entries need the work
            shape = emit("shape", whole)
            tied = emit("broadcast_to", tied, shape)
            own, *parts = (
                emit("getitem", emit("broadcast_to", x, shape), tied) for x in (whole, *args)
            )
            limit = _interpolated(inner, shortcut, parts, [own, Const(True)], by_entry=True)
            limit = emit("setitem", emit("copy", whole), tied, limit)
        else:
            limit = _interpolated(inner, shortcut, args, [whole, tied], by_entry=False)
        return [with_gradient_of(inner, limit, value)]

    return builder.branch(any_equal(builder, [(first, second)]), at_tie, lambda _: [value])[0]
