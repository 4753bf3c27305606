"""Follows the switches of a graph to the values in which they come together."""

from collections import defaultdict
from collections.abc import Collection, Hashable, Iterable, Iterator, Sequence
from dataclasses import dataclass, replace

from ..ir.external import External
from ..ir.flows import descendants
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
    variables,
    walk,
)
from ..ir.primitives import PRIMITIVES, Kind, Primitive, Switch
from ..registry.rule import Rule
from .activity import data_of
from .definitions import definition, ingredients, is_bookkeeping, is_check, opened, works_entrywise
from .neighbours import Layout
from .one_sided import Run
from .switches import Place, Print, Switches, is_even, switch_of

# These keep the work linear: how many steps a run has, how far its inputs are traced to a common
# source, and how many of the steps on one path may mix entries.
_LONGEST_RUN, _LONGEST_ORIGIN, _MOST_MIXING = 64, 16, 3


@dataclass(frozen=True)
class _Trail:
    """How the switches at one place reach a value. A meeting counts as one switch from there on."""

    sources: frozenset[Hashable]
    is_even: bool
    length: int = 0
    mixing: int = 0
    has_met: bool = False
    is_bent: bool = False  # by a step that is not linear, since they last met
    is_doubtful: bool = False  # even its first derivative may be wrong
    is_ragged: bool = False  # its shape may differ between the sides


def _joined(trails: Sequence[_Trail]) -> _Trail:
    return _Trail(
        frozenset(list({x: None for trail in trails for x in trail.sources})[:3]),
        all(x.is_even for x in trails),
        min(x.length for x in trails) + 1,
        max(x.mixing for x in trails),
        any(x.has_met for x in trails),
        any(x.is_bent for x in trails),
        any(x.is_doubtful for x in trails),
        any(x.is_ragged for x in trails),
    )


def _can_repeat(node: Node) -> bool:
    """Whether it may run again, on values from the other side of a kink."""
    if isinstance(node, Apply):
        return not node.op.has_effect and (works_entrywise(node) or not is_bookkeeping(node.op))
    return all(
        is_check(inner.op) and UNASSIGNED not in region.results
        for outer in walk([node])
        for region in regions(outer)
        for inner in region.nodes
        if isinstance(inner, Apply) and inner.op.has_effect
    )


def _may_raise(op: Operation) -> bool:
    """Whether it may fail on numbers that a test keeps from it, as `inv` and `int` do."""
    if isinstance(op, External) and op.discrete:
        return bool(op.refusal) and not op.elementwise and not op.effect
    return any(x.kind is Kind.NEW and x.home != "numpy" for x in ingredients(op))


def _has_own_backward(node: Node) -> bool:
    return isinstance(node, Apply) and isinstance(node.op, Rule) and bool(node.op.formulas.backward)


def gives_numbers(node: Node) -> bool:
    """Whether it ends in a rule with one output, or in arithmetic."""
    if not isinstance(node, Apply) or isinstance(node.op, Rule):
        return isinstance(node, Apply) and not getattr(node.op, "outputs", ())
    body = definition(node.op)
    last = [x for x in body.nodes if body.results[0] in x.results] if body else []
    return works_entrywise(node) or any(map(gives_numbers, last))


def _is_linear_step(op: Operation) -> bool:
    return isinstance(op, Primitive) and (op.linear or op.adds or op.name == "where")


def _is_linear(node: Node) -> bool:
    """Whether it is at most one switch, sum or product, of different values."""
    if not isinstance(node, Apply) or not works_entrywise(node):
        return False
    steps = [x for x in applications(opened(node)) if data_of(x)]
    steps = [x for x in steps if not getattr(x.op, "keeps_entries", False)]
    return len(steps) < 2 and all(
        (switch_of(x.op) or _is_linear_step(x.op)) and len(set(x.args)) == len(x.args)
        for x in steps
    )


def _joins(node: Node) -> bool:
    return isinstance(node, Apply) and any(
        x.name in ("stack", "concatenate") for x in ingredients(node.op)
    )


def _sums_all(node: Apply) -> bool:
    return len(node.args) == 1 and any(x.kind is Kind.REDUCTION for x in ingredients(node.op))


class Confluences:
    """`found` has each value whose derivatives may be wrong at a kink, with the kinks' places."""

    def __init__(self, graph: Block, active: Collection[Atom], twice: bool) -> None:
        self._active, self._twice = active, twice
        self._switches = Switches(graph, active)
        everywhere: dict[Place, set[Hashable]] = defaultdict(set)
        for places in self._switches.places.values():
            for place, switches in places.items():
                everywhere[place] |= switches
        self._shared = {
            place for place, switches in everywhere.items() if len(switches) > 1 - twice
        }
        self._trails: dict[Atom, dict[Place, _Trail]] = {}
        self._numbers: set[Atom] = set()
        self._constants: set[Atom] = set()
        self._repeated: set[Atom] = set()
        self._first: set[Var] = set()
        self.found: dict[Var, set[Place]] = {}
        if self._shared:
            self._layout = Layout(graph)
            self._absent = descendants(graph, [UNASSIGNED, Const(None)], lambda _: ())
            self._follow(graph.nodes)

    def _follow(self, nodes: Sequence[Node]) -> None:
        for node in nodes:
            for region in regions(node):
                self._follow(region.nodes)
            loops = (x for x in walk([node]) if isinstance(x, Loop))
            if not _can_repeat(node) or not all(self._starts_afresh(x.items) for x in loops):
                continue
            if any(map(self._is_guard, walk([node]))):
                continue
            if isinstance(node, If):
                for result, *arms in zip(
                    node.results, node.then.results, node.orelse.results, strict=True
                ):
                    if result not in self._absent and not self._numbers.isdisjoint(arms):
                        self._numbers.add(result)
                    self._reach(result, node, [node.condition, *arms])
                continue
            if works_entrywise(node):
                self._numbers.update(operands(node))
                if self._constants.issuperset(variables(operands(node))):
                    self._constants.update(node.results)
            if gives_numbers(node):
                self._numbers.update(node.results)
            for result in node.results:
                self._reach(
                    result, node, operands(node) if not regions(node) else free_values([node])
                )

    def _is_guard(self, node: Node) -> bool:
        """Whether it is a branch on a switch, with an arm that cannot be tried at the kink."""
        steps = (x for region in regions(node) for x in applications(region))
        is_switched = isinstance(node, If) and self._trails.get(node.condition)
        return bool(is_switched) and any(_may_raise(x.op) or self._picks(x) for x in steps)

    def _picks(self, node: Apply) -> bool:
        """Whether it reads a part, which the other arm may lack or have in another shape."""
        return getattr(node.op, "reads_item", False) and node.results[0] in self._active

    def _starts_afresh(self, items: Atom) -> bool:
        """Whether a loop can have these items again. An iterator must be made again for that."""
        node = self._layout.producers.get(items)
        if (
            not isinstance(node, Apply)
            or not isinstance(node.op, External)
            or items in self._active
        ):
            is_range = isinstance(node, Apply) and node.op is PRIMITIVES["range"]
            return is_range or isinstance(items, Const) or items in self._active
        self._repeated.add(items)
        return not node.op.effect and all(map(self._starts_afresh, node.args))

    def _reach(self, result: Var, node: Node, sources: Iterable[Atom]) -> None:
        arriving: dict[Place, list[_Trail]] = defaultdict(list)
        for source in sources:
            for place, trail in self._trails.get(source, {}).items():
                arriving[place].append(trail)
        own = self._switches.places.get(node, {})
        trails = self._trails[result] = {}
        if result in self._absent:  # on some path it is None, which has no sides
            return
        for place in {*arriving, *self._shared.intersection(own)}:
            ways = len(arriving[place])
            if ways:
                trail = self._carried(_joined(arriving[place]), node, place)
                if place in own:  # on what has a kink here already, no step gives the mean
                    fresh = [x for x in operands(node) if place not in self._trails.get(x, ())]
                    more = own[place] if any(x in self._active for x in fresh) else set()
                    trail = replace(trail, sources=trail.sources | more, is_even=False)
                    ways += bool(more)
            else:
                assert isinstance(node, Apply)
                # What `x == 0` chooses for that one point need not have the slope around it.
                is_shortcut = Switch.ASIDE in own[place] and not data_of(node)
                trail = _Trail(frozenset(own[place]), is_even(node.op), is_doubtful=is_shortcut)
                ways = 1 if _has_own_backward(node) else len(own[place] - {Switch.ASIDE})
            if trail.length > _LONGEST_RUN or trail.mixing > _MOST_MIXING:
                continue
            if self._twice and not _is_linear(node):
                trail = replace(trail, is_bent=True)
            # The chain rule is linear in each slope, so steps that all give means give the mean.
            clashes = (
                (ways > 1 or trail.is_doubtful) and len(trail.sources) > 1 and not trail.is_even
            )
            trail = replace(trail, is_doubtful=True) if clashes else trail
            if self._can_meet(result, trail) and (clashes or self._bends(result, trail, ways)):
                self.found.setdefault(result, set()).add(place)
                self._first.update([result] * ((clashes or ways > 1) and not trail.has_met))
                trail = replace(trail, has_met=True, is_bent=False)
                if not (ways > 1 and _joins(node)):  # side by side, they have yet to meet
                    trail = replace(trail, sources=frozenset([result]))
            trails[place] = trail

    def _carried(self, trail: _Trail, node: Node, place: Place) -> _Trail:
        if not isinstance(node, Apply) or works_entrywise(node):
            return trail
        if node.op is PRIMITIVES["item_of"] or node.op.name.startswith(("pack", "unpack")):
            return trail
        indices = (x for x in node.args if x not in data_of(node))
        by_mask = any(place in self._trails.get(x, ()) for x in indices)
        if by_mask and node.op is PRIMITIVES["setitem"]:
            self._numbers.update(node.results)
            whole = self._trails.get(node.args[0], {}).get(place)
            return replace(trail, is_ragged=bool(whole and whole.is_ragged))
        is_ragged = by_mask or (trail.is_ragged and not _sums_all(node))
        return replace(trail, mixing=trail.mixing + 1, is_ragged=is_ragged)

    def _can_meet(self, value: Var, trail: _Trail) -> bool:
        return value in self._active and value in self._numbers and not trail.is_ragged

    def _bends(self, value: Var, trail: _Trail, ways: int) -> bool:
        """A second derivative multiplies a slope by itself, so there one switch is enough."""
        leaves = not all(map(works_entrywise, self._layout.users[value]))
        return self._twice and (ways > 1 or (leaves and trail.is_bent and not trail.mixing))

    def _steps(self, value: Var) -> set[Node]:
        """The nodes on the way from the switches to a meeting."""

        def is_on_the_way(var: Var) -> bool:
            return (
                var in self._constants
                or var in self._repeated
                or bool(self.found[value] & self._trails.get(var, {}).keys())
            )

        return self._layout.leading_to(value, is_on_the_way, _LONGEST_RUN)

    def _worth_testing(self) -> Iterator[Var]:
        """The first meetings, and those that do not just go on, entry by entry, to a later one."""
        covered: set[Atom] = set()
        for value in reversed(self.found):
            if value in covered and value not in self._first:
                continue
            yield value
            inside: set[Node | None] = {self._layout.producers[value]}
            for node in reversed(self._layout.cut(self._steps(value), value).nodes):
                users = [x for result in node.results for x in self._layout.users[result]]
                if all(x in inside and works_entrywise(x) for x in users):
                    inside.add(node)
                    covered.update(
                        x for x in node.results if self.found.get(x, set()) <= self.found[value]
                    )

    def _origin(self, value: Var) -> set[Print]:
        """The active values that it is made from, entry by entry."""

        def takes(var: Var) -> bool:
            return var in self._active and works_entrywise(self._layout.producers.get(var))

        nodes = self._layout.leading_to(value, takes, _LONGEST_ORIGIN) if takes(value) else ()
        values = (x for node in nodes for x in operands(node) if x in self._active)
        return set(map(self._switches.print_of, values)) - {self._switches.print_of(value)}

    def _with_origins(self, nodes: set[Node], value: Var) -> set[Node]:
        """Go back until no two inputs have a source in common: `x` and `-x` move as one."""
        layout, print_of = self._layout, self._switches.print_of
        for _ in range(2 * _LONGEST_ORIGIN):
            origins = {x: self._origin(x) for x in layout.cut(nodes, value).params}
            related = [
                layout.producers[x]
                for x, origin in origins.items()
                if any(
                    print_of(x) != print_of(y) and (print_of(y) in origin or origin & other)
                    for y, other in origins.items()
                )
            ]
            if not related:
                break
            nodes = nodes | {max(related, key=layout.order.__getitem__)}
        return nodes

    def runs(self) -> dict[Var, Run]:
        runs: dict[Var, Run] = {}
        for value in reversed(list(self._worth_testing())):
            nodes, places = self._with_origins(self._steps(value), value), self.found[value]
            sided = {x for x in walk(nodes) if places & self._switches.places.get(x, {}).keys()}
            # An earlier meeting that is computed again must not lose what was set right in it.
            for node in self._layout.cut(nodes, value).nodes[::-1]:
                for earlier in (
                    runs[x] for inner in walk([node]) for x in inner.results if x in runs
                ):
                    more = set(earlier.graph.nodes).difference(walk([node]))
                    if len(nodes | more) > 2 * _LONGEST_RUN:
                        nodes = nodes - {node} if value not in node.results else nodes
                    else:
                        nodes, sided = nodes | more, sided.union(earlier.sided)
            run = self._run(self._layout.cut(nodes, value), sided, places)
            # Two arms would seem to agree in their slopes if what they give stood still.
            stands_still = any(x in self._active and x not in run.moving for x in run.graph.params)
            if not (stands_still and any(isinstance(x, If) for x in sided | {*run.graph.nodes})):
                runs[value] = run
        return runs

    def _run(self, graph: Block, sided: set[Node], places: set[Place]) -> Run:
        numbered: dict[Print, int] = {}
        steps = list(applications(graph))
        # Only numbers can move; any other input may be a list or a dict.
        read = {x for node in steps if works_entrywise(node) for x in node.args}
        moving = {
            x: numbered.setdefault(self._switches.print_of(x), len(numbered))
            for x in graph.params
            if x in self._active and (x in read or x in self._numbers)
        }
        tests, untested = [], set(places)
        for node in graph.nodes:
            if isinstance(node, Apply) and untested & self._switches.places.get(node, {}).keys():
                tests.append(node)
                untested -= self._switches.places[node].keys()
        is_elementwise = all(works_entrywise(x) or is_bookkeeping(x.op) for x in steps)
        trails = self._trails[graph.results[0]]
        order = 1 if any(trails[place].is_doubtful for place in places) else 2
        is_alone = is_elementwise and len(numbered) == 1 and len(moving) == len(graph.params)
        points = self._points(graph, places) if is_alone else []
        return Run(graph, moving, sided, [] if untested else tests, is_elementwise, order, points)

    def _points(self, graph: Block, places: set[Place]) -> list[float]:
        """The values of the input at these places, if they are all among the run's numbers."""
        steps = (opened(x) for x in applications(graph) if works_entrywise(x))
        atoms = (x for step in steps for node in applications(step) for x in node.args)
        numbers = [x.value for x in atoms if isinstance(x, Const) and type(x.value) in (int, float)]
        points = {
            place: point
            for point in dict.fromkeys([0, 1, -1, *numbers, *(-x for x in numbers)])
            for place in places.intersection(self._switches.places_of(graph.params[0], point))
        }
        return list(dict.fromkeys(points.values())) if len(points) == len(places) else []
