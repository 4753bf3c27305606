"""Decides where a value must be copied, so that assignment and `append` can work in place.

A node may change a value that is owned, was made on the same trip of the same loop, and shares
memory with nothing that is read later. One walk backwards finds that, in linear time.
"""

import math
from collections import Counter, defaultdict
from collections.abc import Iterable, Sequence
from itertools import accumulate

from ..ir.container_types import index_parts
from ..ir.external import OVERLAP, External
from ..ir.flows import ancestors
from ..ir.graph import (
    Apply,
    Atom,
    Block,
    If,
    Loop,
    Node,
    Var,
    applications,
    operands,
    regions,
    variables,
    walk,
)
from ..ir.inference import Types
from ..ir.primitives import primitive_of
from ..ir.types import Is
from .memory import shared_arguments

# A value's own memory, or (in a tuple) that of its items, or (a loop) whatever it hands on.
Place = Var | tuple[Var] | Loop


class Ownership:
    """`copies` holds (node, 0) for a target, (loop, i) for a start, and (region, i) for a result.
    It holds (node, 2) for a value that must be read whole before it is assigned.

    `snapshots` are small views to copy, which spares copying what they are views of.
    """

    def __init__(self, block: Block, types: Types, pullback_start: int) -> None:
        self.copies: set[tuple[Node | Block, int]] = set()
        self.snapshots: set[Var] = set()
        self.in_place: set[Apply] = set()
        self._types = types
        self._producers = {x: node for node in walk(block.nodes) for x in node.results}
        targets, self._wanted = self._find_wanted(block)
        self._owned: set[Atom] = set()
        self._within: dict[Place, list[Place]] = defaultdict(list)
        self._level: dict[Atom, object] = {}
        self._live: set[Var] = set()
        self._holders = Counter[Atom]()
        self._reached: dict[Place, frozenset[Atom]] = {}
        self._changes: list[Var] = []
        forward, pullback = block.nodes[:pullback_start], block.nodes[pullback_start:]
        self._describe(forward, "forward")
        self._describe(pullback, "pullback")
        sums = (node.args[0] for node in applications(block) if node.op.name == "accumulate")
        self._changeable = self._owned & {*targets, *sums}
        self._use(block.results)
        self._visit(pullback, "pullback")
        self._visit(forward, "forward")

    def _is_array(self, atom: Atom) -> bool:
        return self._types[atom].is_(Is.NUMERIC)

    def _contents_read(self, node: Apply) -> Sequence[Atom]:
        """A change in place leaves an array's form as it is, but not a list's."""
        op = primitive_of(node)
        models = (x for x in op.models(node.args) if not (op.measures or self._is_array(x)))
        return [*op.values_read(node.args), *models]

    def _find_wanted(self, block: Block) -> tuple[set[Atom], set[Atom]]:
        """What is changed, or becomes what is; and of those, what a copy may make owned."""
        nodes = list(applications(block))
        targets = [node.args[0] for node in nodes if primitive_of(node).changes]
        for loop in (node for node in walk(block.nodes) if isinstance(node, Loop)):
            pairs = zip(loop.body.params[1:], loop.body.results, strict=True)
            targets += [var for var, end in pairs if end is not var and self._sums_into(end, var)]
        wanted = ancestors(block, targets, lambda _: (), items=False)
        # A copy would hide the sharing that such a test is there to find.
        tests = [x for x in nodes if isinstance(x.op, External) and x.op.noun == OVERLAP]
        watched = ancestors(block, [arg for x in tests for arg in x.args], self._viewed)
        if wanted:
            self._find_snapshots(block, wanted, watched)
        return wanted, wanted - watched

    def _viewed(self, node: Apply) -> Sequence[Atom]:
        return node.args[1:] if primitive_of(node).changes else shared_arguments(node, self._types)

    def _sums_into(self, end: Atom, start: Var) -> bool:
        """Whether a value is another with things added to it."""
        waiting, seen = [end], {start}
        while waiting:
            value = waiting.pop()
            if not isinstance(value, Var):
                return False
            if value in seen:
                continue
            seen.add(value)
            node = self._producers.get(value)
            if isinstance(node, Apply) and primitive_of(node).adds_into:
                waiting.append(node.args[0])
            elif isinstance(node, If):
                waiting += [x.results[node.results.index(value)] for x in (node.then, node.orelse)]
            elif isinstance(node, Loop):
                waiting.append(node.initial[node.results.index(value)])
            else:
                return False
        return True

    def _find_snapshots(self, block: Block, changed: set[Atom], watched: set[Atom]) -> None:
        nodes = list(applications(block))
        changes = list(accumulate(primitive_of(node).changes for node in nodes))
        # How many changes come before a value's memory is last read.
        last: dict[Atom, float] = dict.fromkeys(block.results, math.inf)
        for outer in (node for node in walk(block.nodes) if not isinstance(node, Apply)):
            handed = (*operands(outer), *(x for region in regions(outer) for x in region.results))
            last.update(dict.fromkeys(handed, math.inf))
        for count, node in zip(reversed(changes), reversed(nodes), strict=True):
            result, op = node.results[0], primitive_of(node)
            until = max(last.get(x, 0) for x in node.results)
            outlives = op.reads_item and node.args[0] in changed and until > count
            if outlives and result not in watched and not self._types[result].is_fixed:
                self.snapshots.add(result)
            held = shared_arguments(node, self._types)
            for arg in self._contents_read(node):
                read = until if arg in held and result not in self.snapshots else count - op.changes
                last[arg] = max(last.get(arg, 0), read)

    def _describe(self, nodes: Sequence[Node], level: object) -> None:
        """Note which memory each value may lie in or hold."""
        for node in nodes:
            self._level.update(dict.fromkeys(node.results, level))
            if isinstance(node, Apply):
                self._describe_apply(node)
            elif isinstance(node, If):
                for arm in (node.then, node.orelse):
                    self._describe(arm.nodes, level)
                    for result, source in zip(node.results, arm.results, strict=True):
                        self._hand_on(result, [*variables([source])])
            else:
                self._describe(node.body.nodes, node)
                handed = [*variables((node.items, *node.initial, *node.body.results))]
                self._within[node] += handed
                for var, result in zip(node.body.params[1:], node.results, strict=True):
                    self._level[var] = node
                    self._owned.update([var, result] * (var in self._wanted))
                    self._within[result].append((result,))
                    self._within[result,].append(node)

    def _hand_on(self, result: Var, sources: Sequence[Var]) -> None:
        self._within[result].append((result,))
        self._within[result,] += [(source,) for source in sources]
        if result in self._wanted:
            self._owned.add(result)
        else:
            self._within[result] += sources

    def _describe_apply(self, node: Apply) -> None:
        op, shared = primitive_of(node), [*variables(shared_arguments(node, self._types))]
        copies_first = op.changes or op.name in ("accumulate", "writable")
        copies_first |= node.results[0] in self.snapshots
        for index, result in enumerate(node.results):
            is_new = op.is_new and index == 0
            self._owned.update([result] * is_new)
            if (is_new or result in self.snapshots) and self._is_array(result):
                continue
            self._within[result].append((result,))
            for arg in shared:
                items_only = copies_first and arg is node.args[0]
                self._within[result,].append((arg,) if items_only else arg)
                if not (is_new or items_only or op.display):
                    self._within[result].append(arg)

    def _reach(self, start: Place) -> frozenset[Atom]:
        """The values that might be changed in place, and that this one lies in or holds."""
        waiting = [start]
        while start not in self._reached:
            place = waiting[-1]
            inner = self._within.get(place, ())
            if unknown := [x for x in inner if x not in self._reached]:
                waiting += unknown
                continue
            own = [place] if isinstance(place, Var) and place in self._changeable else []
            self._reached[waiting.pop()] = frozenset(own).union(
                *map(self._reached.__getitem__, inner)
            )
        return self._reached[start]

    def _toggle(self, var: Var) -> None:
        self._live ^= {var}
        for value in self._reach(var):
            self._holders[value] += 1 if var in self._live else -1
        self._changes.append(var)

    def _use(self, atoms: Iterable[Atom]) -> None:
        for var in variables(atoms):
            if var not in self._live:
                self._toggle(var)

    def _define(self, results: Iterable[Var]) -> None:
        for var in results:
            if var in self._live:
                self._toggle(var)

    def _is_free(self, atom: Atom, level: object, holders: int = 0) -> bool:
        ours = atom in self._owned and self._level[atom] is level
        return ours and isinstance(atom, Var) and self._holders[atom] == holders

    def _give(
        self, key: Node | Block, atoms: Sequence[Atom], receivers: Sequence[Var], level: object
    ) -> None:
        """Hand values to those of the receivers that must own them."""
        owning = [i for i, var in enumerate(receivers) if var in self._wanted]
        self._use(atom for i, atom in enumerate(atoms) if receivers[i] not in self._wanted)
        taken = {atom for atom in atoms if atom in self._live}
        self._use(atoms)
        for i in (i for i in owning if not self._types[atoms[i]].is_fixed):
            if atoms[i] in taken or not self._is_free(atoms[i], level, holders=1):
                self.copies.add((key, i))
            taken.update(variables(atoms[i : i + 1]))

    def _visit(self, nodes: Sequence[Node], level: object) -> None:
        for node in reversed(nodes):
            if isinstance(node, Apply):
                self._visit_apply(node, level)
                continue
            self._define(node.results)
            if isinstance(node, If):
                self._visit_branch(node, level)
            else:
                item, *carried = node.body.params
                self._give(node.body, node.body.results, carried, node)
                self._visit(node.body.nodes, node)
                self._define([item, *carried])
                self._use([node.items])
                self._give(node, node.initial, carried, level)

    def _visit_branch(self, node: If, level: object) -> None:
        start = len(self._changes)
        self._give(node.then, node.then.results, node.results, level)
        self._visit(node.then.nodes, level)
        changed = Counter(self._changes[start:])
        read = [var for var, times in changed.items() if times % 2 and var in self._live]
        self._define(read)
        self._give(node.orelse, node.orelse.results, node.results, level)
        self._visit(node.orelse.nodes, level)
        self._use([*read, node.condition])

    def _may_turn_complex(self, node: Apply) -> bool:
        """The cotangent of a complex value is real so far, if only its real part was used."""
        if node.op.name != "accumulate":
            return False
        total, more = (self._types[x].dtype.field or frozenset() for x in node.args)
        return not more <= total

    def _strides(self, index: Atom) -> list[int | None]:
        """The step of each part, if it is known. That of an integer is 0."""
        found = list[int | None]()
        for part in index_parts(self._types[index]):
            if part.constant and isinstance(part.constant.value, slice):
                found.append(part.constant.value.step or 1)
            else:
                found.append(0 if part.is_integer else None)
        return found

    def _may_cross(self, target: Atom, index: Atom, value: Atom) -> bool:
        """NumPy overwrites what it has yet to read, if vectors of unlike strides overlap."""
        if self._types[target].is_(Is.CONTAINER) or self._types[value].is_fixed:
            return False
        if not isinstance(value, Var) or target not in self._reach(value):
            return False
        source = self._producers.get(value)
        if not (isinstance(source, Apply) and source.op.name == "getitem"):
            return True
        own, other = self._strides(index), self._strides(source.args[1])
        return source.args[0] is not target or own != other or None in own

    def _visit_apply(self, node: Apply, level: object) -> None:
        name = node.op.name
        if primitive_of(node).changes or name == "accumulate":
            # A value may overlap the array that it is assigned into, but see `_may_cross`.
            self._use(() if self._is_array(node.args[0]) else node.args[1:])
            self._define(node.results)
            if self._is_free(node.args[0], level) and not self._may_turn_complex(node):
                self.in_place.add(node)
                self.copies.update(
                    [(node, 2)] * (name == "setitem" and self._may_cross(*node.args))
                )
            elif name != "accumulate":
                self.copies.add((node, 0))
        self._use(self._contents_read(node))
        self._define(node.results)
