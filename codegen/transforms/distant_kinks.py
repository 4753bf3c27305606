"""Kinks that may cancel where the graph does not show it.

That happens through a matrix product, across the trips of a loop, or because two arguments are
equal. The graph only gains a flag, which says whether such a step was at its kink. If one was,
the printed function compares its derivative with those beside the point: see `support/kinks.py`.
"""

from collections import defaultdict
from collections.abc import Callable, Collection, Iterator, Sequence
from dataclasses import replace
from functools import cached_property, partial

from ..ir import types
from ..ir.builder import Builder, keep, name_value
from ..ir.calls import Gives
from ..ir.external import constant_python
from ..ir.flows import ancestors, descendants, origins
from ..ir.graph import (
    Apply,
    Atom,
    Block,
    Const,
    If,
    Loop,
    Node,
    Var,
    applications,
    regions,
    walk,
)
from ..ir.liveness import prune
from ..ir.primitives import PRIMITIVES
from .activity import data_of
from .corners import Corner
from .definitions import (
    ingredients,
    is_indexing,
    may_be_length,
    may_switch,
    opened,
    works_entrywise,
)
from .lengths import may_be_root, moves_entries, under_root
from .neighbours import Layout
from .one_sided import tied_pairs
from .switches import Print, Switches, is_even

# Emits the tests of whether a step is at its kink.
_Watch = Callable[[Builder], Sequence[Atom]]
_PACK = PRIMITIVES["pack"]
_RANKING = frozenset({"max", "min", "sort", "middle_entry"})
_REFORMING = ("nonzero", "flatnonzero", "where", "array", "asarray", "reshape")
_PLACING = ("argmax", "argmin", "argsort", "argpartition")


def _meeting(given: Sequence[types.Type]) -> str:
    if all(x.is_(types.Is.NUMERIC) and x.rank == 0 for x in given):
        return "_0 == _1"
    is_array = any(x.is_(types.Is.ARRAY) and x.least_rank for x in given)
    return "(_0 == _1).any()" if is_array else "np.equal(_0, _1).any()"


_flag = partial(
    constant_python, noun="at_kink", is_distinct=False, fresh=True, gives=Gives(types.FLAG)
)
_EITHER = _flag("_0 or _1")
_MEET = _flag(_meeting([types.Type()] * 2), respelt=_meeting)
_SHARED = _flag("np.sum(_0 == _1) > np.size(_1)")
_REPEATS = _flag("np.unique(_0).size < np.size(_0)")
_AMONG = _flag("np.isin(_0, _1).any()")
_MARKER = _flag("_0", effect=True, aside="at_kink")


def _at_tie(step: Apply, builder: Builder) -> Sequence[Atom]:
    return [builder.emit(_MEET, pair)[0] for pair in tied_pairs(builder, [step], {})]


def _at_shared_extreme(step: Apply, builder: Builder) -> Sequence[Atom]:
    found: list[Atom] = []

    def note(inner: Builder, node: Apply, args: tuple[Atom, ...]) -> Sequence[Atom]:
        (out,) = keep(inner, node, args)
        if inner is builder and node.op.known_as in ("max", "min"):
            shape = inner.primitive("shape", args[0])
            shape = inner.primitive("reduced_shape", shape, args[1], Const(True))
            found.extend(inner.emit(_SHARED, [args[0], inner.primitive("reshape", out, shape)]))
        return [out]

    builder.copy(opened(step), step.args, note)
    return found


def _at_knot(step: Apply, builder: Builder) -> Sequence[Atom]:
    found: list[Atom] = []

    def note(inner: Builder, node: Apply, args: tuple[Atom, ...]) -> Sequence[Atom]:
        if inner is builder and node.op.name == "knot_beside":
            found.extend(inner.emit(_AMONG, [args[1], args[0]]))
        return keep(inner, node, args)

    builder.copy(opened(step), step.args, note)
    return found


def _is_only(node: Node | None, name: str) -> bool:
    return isinstance(node, Apply) and {x.name for x in ingredients(node.op)} == {name}


def _carried(node: Apply) -> Sequence[Atom]:
    """The arguments in which it is linear."""
    parts = ingredients(node.op)
    is_linear = all(x.linear or moves_entries(x) or x.name == "divide" for x in parts)
    return data_of(node)[: 1 if any(x.divides for x in parts) else None] * is_linear


class _Suspects:
    """The steps whose convention may give a smooth function a wrong derivative."""

    def __init__(self, graph: Block, inputs: Sequence[Var], twice: bool) -> None:
        self._graph, self._inputs, self._twice = graph, inputs, twice
        self._active = descendants(graph, inputs, data_of)
        self._needed = self._active & ancestors(graph, graph.results, data_of)
        steps = (x for x in applications(graph) if not self._active.isdisjoint(x.args))
        self._steps = [x for x in steps if x.results[0] in self._needed or not data_of(x)]
        self._layout, self._switches = Layout(graph), Switches(graph, self._active)

    def _factors(self, step: Apply) -> list[Atom]:
        """Its arguments, if it multiplies several. `einsum` takes them in a tuple."""
        found: list[Atom] = []
        for arg in data_of(step):
            maker = self._layout.producers.get(arg)
            found += maker.args if isinstance(maker, Apply) and maker.op is _PACK else [arg]
        parts = (x for x in ingredients(step.op) if not (x.moves or x.keeps_entries))
        return found if len(found) > 1 and any(x.linear for x in parts) else []

    def _after_layers(self, starts: Collection[Node]) -> set[Atom]:
        """What is made from these steps through a matrix product, up to the next of them.

        Beyond that one, as in `abs(relu(z))`, a tie mostly holds all around the point.
        """
        made = descendants(self._graph, [x.results[0] for x in starts], data_of)
        later = (x for x in self._steps if x.results[0] in made and not works_entrywise(x))
        products = filter(self._factors, later)
        ends = [x.results[0] for x in products]
        return descendants(self._graph, ends, lambda x: () if x in starts else data_of(x))

    def _in_parallel_loops(self, steps: Collection[Apply]) -> set[Apply]:
        """Those that feed themselves in a later trip, beside another that they do not feed."""
        before = origins(self._graph, data_of)
        cyclic = [x for x in steps if any(x.results[0] in before(y) for y in data_of(x))]
        return {x for x in cyclic if any(x.results[0] not in before(y.results[0]) for y in cyclic)}

    def _signs_a_size(self, step: Apply) -> bool:
        """Whether it is the `sign` in `sign(a) * abs(b)`, where a and b may be equal."""
        users = (x for x in self._layout.users[step.results[0]] if isinstance(x, Apply))
        makers = (self._layout.producers.get(y) for x in users for y in self._factors(x))
        return _is_only(step, "sign") and any(_is_only(x, "abs") for x in makers)

    @cached_property
    def _selecting(self) -> set[Atom]:
        """The masks that some step with a gradient takes, perhaps in a list or as indices."""

        def reformed(node: Apply) -> Sequence[Atom]:
            is_moved = {*map(moves_entries, ingredients(node.op))} == {True}
            is_other = getattr(node.op, "noun", "") in _REFORMING or works_entrywise(node)
            return node.args * ((is_moved or is_other) and node.results[0] not in self._active)

        taken = (y for x in self._steps if x.results[0] in self._needed for y in x.args)
        return ancestors(self._graph, taken, reformed)

    def _is_alone(self, step: Apply, corner: Corner) -> bool:
        """Whether its entries switch independently or never meet, and none other does elsewhere."""
        places = self._switches.places
        loops = (x for x in walk(self._graph.nodes) if isinstance(x, Loop))
        if any(x.keys() - places[step].keys() for x in places.values()):
            return False
        is_apart = not corner.masks and {*corner.ends} <= {*self._graph.results}
        is_apart |= len(corner.leaves) == 1 and {*corner.leaves.values()} <= {*self._inputs}
        return is_apart and step not in walk(loops)

    def switches(self) -> Iterator[tuple[Node, _Watch]]:
        """Means of two slopes add up rightly, but not their products, as in a second layer."""
        steps = [x for x in self._steps if x in self._switches.places and may_switch(x.op)]
        sloped = {x for x in steps if data_of(x)}
        deep, looped = self._after_layers(sloped), self._in_parallel_loops(sloped)
        for step in steps:
            is_first = deep.isdisjoint(step.args) and step not in looped
            if is_even(step.op) and not self._twice and is_first:
                continue
            corner = Corner(step, self._layout, self._switches, self._active, self._needed)
            is_kink = corner.is_kink(1 + self._twice) or not self._selecting.isdisjoint(
                corner.masks
            )
            is_hidden = self._signs_a_size(step) and len(corner.leaves) > 1
            if is_hidden or (is_kink and not self._is_alone(step, corner)):
                yield step, partial(_at_tie, step)

    def knots(self) -> Iterator[tuple[Node, _Watch]]:
        """The corners of a broken line may cancel those of another step, or each other."""
        lines = [x for x in self._steps if "knot_beside" in {y.name for y in ingredients(x.op)}]
        for step in lines:
            inner, is_alone = opened(step), len(lines) == 1 and not self._switches.places
            calls = (x for x in applications(inner) if x.op.name == "knot_beside")
            places = ancestors(inner, (y for x in calls for y in x.args[:2]), data_of)
            moving = self._active & {
                x for x, y in zip(step.args, inner.params, strict=True) if y in places
            }
            if moving and not (is_alone and moving <= {*self._inputs}):
                yield step, partial(_at_knot, step)

    def rankings(self) -> Iterator[tuple[Node, _Watch]]:
        """Two ways to rank one array may settle its ties differently."""
        ways: dict[Print, list[Apply]] = defaultdict(list)
        indices = (x.args[1] for x in self._steps if is_indexing(x) or "take" in x.op.known_as)
        placing = ancestors(self._graph, indices, lambda x: x.args)
        for step in (x for x in self._steps if not works_entrywise(x) and x.args):
            parts = {x.name for x in ingredients(step.op) if not moves_entries(x)}
            is_place = getattr(step.op, "noun", "") in _PLACING and step.results[0] in placing
            if self._twice and parts and parts <= {"max", "min", "subtract"}:
                yield step, partial(_at_shared_extreme, step)
            ranks = {x.name for x in ingredients(step.op)} & _RANKING
            if is_place or (ranks and parts <= {*_RANKING, "add", "subtract", "divide"}):
                ways[self._switches.print_of(step.args[0])].append(step)
        for steps in (x for x in ways.values() if len(x) > 1):
            for step in steps:
                names = {x.name for x in ingredients(step.op)}
                if not names or (self._twice and names.isdisjoint(("max", "min"))):
                    yield step, partial(Builder.emit, op=_REPEATS, args=step.args[:1])

    def roots(self) -> Iterator[tuple[Node, _Watch]]:
        """A root has slope 0 at 0, which is lost if it is squared again, as in `L @ L.T`."""
        under = {x: under_root(x, self._layout, self._active) for x in self._steps}
        roots = {step: value for step, value in under.items() if value}
        scaled = descendants(self._graph, [x.results[0] for x in roots], _carried)
        arrays = (x.results[0] for x in self._steps if not works_entrywise(x))
        mixed = descendants(self._graph, scaled.intersection(arrays), _carried)
        squared: list[Atom] = []
        for step in self._steps:
            taken = [x for x in self._factors(step) or data_of(step) if x in scaled]
            is_sum = {x.name for x in ingredients(step.op)} <= {"add", "subtract", "divide"}
            is_bent = not is_sum and not _carried(step)
            is_twice = len(taken) > 1 and bool(self._factors(step))
            is_beyond = not works_entrywise(step) or not mixed.isdisjoint(taken)
            squared += taken * ((is_bent or is_twice) and is_beyond)
        sources = ancestors(self._graph, squared, _carried)
        for step, value in roots.items():
            if step.results[0] in sources:
                yield step, partial(Builder.emit, op=_MEET, args=[value, Const(0)])

    def lengths(self) -> Iterator[tuple[Node, _Watch]]:
        """Two lengths that vanish together may have a smooth product, with a curvature."""
        steps = (x for x in self._steps if may_be_length(x.op) or may_be_root(x.op))
        lengths = {x.results[0]: x for x in steps if self._twice}
        before = origins(self._graph, _carried)
        for product in self._steps if len(lengths) > 1 else ():
            sources = [lengths.keys() & before(x) for x in self._factors(product)]
            if sum(map(bool, sources)) > 1 and len(found := set[Var]().union(*sources)) > 1:
                for value in found:
                    yield lengths[value], partial(Builder.emit, op=_MEET, args=[value, Const(0)])


def _flagged(block: Block, flag: Atom, watches: dict[Node, _Watch]) -> Block:
    """With the flag as one more result: whether it was set before, or a step sets it."""
    builder, tested = Builder(), set[Atom]()
    for node in block.nodes:
        if isinstance(node, Apply) or watches.keys().isdisjoint(walk([node])):
            builder.add(node)
            for test in watches[node](builder) if node in watches else ():
                if test not in tested:
                    tested.add(test)
                    (flag,) = (
                        [test] if flag == Const(False) else builder.emit(_EITHER, [flag, test])
                    )
                    name_value(flag, "at_kink", pinned=True)
            continue
        before, flag = flag, Var("at_kink", pinned=True)
        if isinstance(node, If):
            then, orelse = (_flagged(x, before, watches) for x in regions(node))
            builder.add(If(node.condition, then, orelse, (*node.results, flag)))
        else:
            body = _flagged(node.body, carried := flag.twin(), watches)
            body = replace(body, params=(*body.params, carried))
            results = (*node.results, flag)
            builder.add(replace(node, initial=(*node.initial, before), body=body, results=results))
    return builder.block(block.params, [*block.results, flag])


def with_kink_flag(graph: Block, inputs: Sequence[Var], twice: bool) -> Block:
    """The same function, which sets the flag aside if any step needs one."""
    suspects = _Suspects(graph, inputs, twice)
    kinds = suspects.switches, suspects.knots, suspects.rankings, suspects.roots, suspects.lengths
    watches = dict(pair for kind in kinds for pair in kind())
    if not watches:
        return graph
    flagged = _flagged(graph, Const(False), watches)
    marker = Apply(_MARKER, flagged.results[-1:], (Var("at_kink", pinned=True),))
    return prune(Block(graph.params, (*flagged.nodes, marker), graph.results))
