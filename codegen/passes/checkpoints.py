"""Lets a long loop keep its state now and then, in place of what every trip saves.

A loop that saves arrays, and its backward, become

    for segment in Segments(items):          for segment, start, saved in reversed(checkpoints):
        start = a copy of the state, or None         if start is not None:
        saved = the loop, over the segment               saved = the loop again, from start
        checkpoints.append(...)                      the backward loop, over reversed(saved)

`Segments` settles at run time, by the sizes that it meets, whether anything is dropped.
"""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from typing import TypeGuard

from ..ir import types as lattice
from ..ir.calls import Gives, placeholders
from ..ir.external import External
from ..ir.flows import ancestors
from ..ir.graph import (
    ENDLESS,
    Apply,
    Atom,
    Block,
    If,
    Loop,
    Node,
    Operation,
    Var,
    applications,
    defined,
    mapped,
    reads,
    variables,
    walk,
    with_regions,
)
from ..ir.inference import Types
from ..ir.liveness import prune, without_unread
from ..ir.primitives import PRIMITIVES, with_results
from ..ir.types import UNKNOWN, Is, Type

# Below these numbers of trips, written in the source, an outer loop and one inside it stay whole.
_FEWEST_TRIPS = (16, 64)
_LIST = Type(Is.LIST)


def _python(template: str, gives: Type, shares: Sequence[int] = (), **traits: bool) -> External:
    op = External(template=template, discrete=True, gives=Gives(gives))
    op.shared_places = tuple(shares)
    vars(op).update(traits)
    return op


def _acts(node: Apply) -> bool:
    """Whether it draws, or does anything else that is more than to check or to print."""
    op = node.op
    return isinstance(op, External) and op.effect and (not op.discrete or op.noun == "seed")


def _is_check(node: Apply) -> bool:
    return node.op.has_effect and not _acts(node)


@dataclass(frozen=True)
class _Replay:
    """A loop that gives only its tape, and where it finds what it reads."""

    loop: Loop
    generators: Sequence[Var]  # in the checkpoint, after the state
    passing: Sequence[Var]  # of a region that will have ended, and so beside the checkpoint
    draws_globally: bool


class _Checkpointer:
    def __init__(self, block: Block, types: Types, twins: dict[Var, Var]) -> None:
        self._types, self._twins = types, twins
        self._at_top = {*block.params, *(x for node in block.nodes for x in node.results)}
        self._producers = {x: node for node in walk(block.nodes) for x in node.results}
        self._replays: dict[Var, _Replay] = {}  # by the tape

    def _twin(self, var: Var) -> Var:
        twin = Var(var.name, var.pinned, var.is_early)
        self._types.declare(twin, self._types[var])
        self._types.unassigned.update([twin] * (var in self._types.unassigned))
        return twin

    def _new(self, name: str, known: Type) -> Var:
        self._types.declare(var := Var(name, pinned=bool(name)), known)
        return var

    def _emit(self, nodes: list[Node], op: Operation | str, *args: Atom, name: str = "") -> Var:
        result = Var(name, pinned=bool(name))
        nodes.append(Apply(PRIMITIVES[op] if isinstance(op, str) else op, args, (result,)))
        self._types.infer(nodes[-1:])
        return result

    def _saved(self, loop: Loop) -> Sequence[Atom]:
        """What each trip puts on the loop's tape, if it has one."""
        last = self._producers.get(next(variables(loop.body.results[-1:]), Var()))
        is_append = isinstance(last, Apply) and last.op.name == "append"
        record = self._producers.get(next(variables(last.args[1:]), Var())) if is_append else None  # type: ignore[union-attr]
        return record.args if isinstance(record, Apply) and record.op.name == "record" else ()

    def _is_worth_it(self, loop: Loop, depth: int) -> bool:
        items = self._types[loop.items].constant
        if items and items.value is not None and len(items.value) < _FEWEST_TRIPS[depth]:
            return False
        steps = (x.op for x in applications(loop.body) if isinstance(x.op, External))
        if any(op.effect and (op.is_foreign or "time." in op.template) for op in steps):
            return False  # it might not do the same again
        saved = (x for node in walk([loop]) if isinstance(node, Loop) for x in self._saved(node))
        tapes = {
            node.results[-1] for node in walk([loop]) if isinstance(node, Loop) and node.results
        }
        known = (self._types[x] for x in saved if self._original(x) not in tapes)
        arrays = [x for x in known if x.may_be(Is.ARRAY) and x.rank != 0]
        # Where ranks are open, a loop that could be of numbers alone is spared the longer code.
        is_sure = any(x.is_(Is.ARRAY) for x in arrays) or any(
            map(self._needs_axes, applications(loop.body))
        )
        return bool(self._saved(loop) and arrays and is_sure)

    def _needs_axes(self, node: Apply) -> bool:
        if getattr(node.op, "reads_item", False):
            index = self._types[node.args[1]]
            return any(x.is_(Is.SLICE) for x in index.items or [index])
        return (
            self._types[node.results[0]].least_rank > 0
            or getattr(node.op, "takes_sparse", False)
            or "axis" in node.op.signature.parameters
        )

    def _original(self, atom: Atom) -> Atom:
        while isinstance(atom, Var) and atom in self._twins:
            atom = self._twins[atom]
        return atom

    def _replay_of(self, loop: Loop) -> _Replay:
        whole = Block((), (loop,), loop.results[-1:])
        (again,) = prune(without_unread(whole, _is_check, {*reads([loop])})).nodes
        assert isinstance(again, Loop)
        own, inner = defined([again]), Block((), again.body.nodes, again.body.results)
        free = [
            x
            for x in dict.fromkeys([*reads(inner.nodes), *variables(inner.results)])
            if x not in own
        ]
        draws = [node for node in applications(inner) if _acts(node)]
        sources = ancestors(whole, [x for node in draws for x in node.args], lambda x: x.args)
        holders = Is.OTHER | Is.CONTAINER
        generators = [x for x in free if x in sources and self._types[x].may_be(holders)]
        passing = [x for x in free if x not in self._at_top and x not in generators]
        on_own = (getattr(node.op, "template", "").startswith("_0.") for node in draws)
        return _Replay(again, generators, passing, not all(on_own))

    def _segmented(self, loop: Loop) -> list[Node]:
        replay = self._replays[loop.results[-1]] = self._replay_of(loop)
        before, nodes, is_while = list[Node](), list[Node](), loop.items == ENDLESS
        items = Type(Is.RANGE, item=lattice.INTEGER) if is_while else self._types[loop.items]
        items = items._replace(value=None, items=None, item=lattice.common(items.inner))
        op = _python("Segments(_0)", Type(Is.LIST, item=items), shares=[0])
        plan = self._emit(before, op, loop.items, name="segments")
        *state, so_far = map(self._twin, loop.body.params[1:])
        item = self._new("" if is_while else "segment", items)
        take = _python("next(_0)", items)
        segment = self._emit(nodes, take, plan, name="segment") if is_while else item
        places = [loop.body.params.index(x) - 1 for x in replay.loop.body.params[1:-1]]
        lists = placeholders(1, len(places)), placeholders(len(places) + 1, len(replay.generators))
        more = lists[1] + "swap_global_draws(None), " * replay.draws_globally
        op = _python(f"_0.checkpoint(({lists[0]}){f', ({more})' * bool(more)})", UNKNOWN)
        given = (*(state[i] for i in places), *replay.generators)
        start = self._emit(nodes, op, plan, *given, name="checkpoint")
        ends = tuple(map(self._twin, loop.results))
        initial = (*state, self._emit(nodes, "pack_list"))
        nodes.append(replace(loop, items=segment, initial=initial, results=ends))
        saved = self._emit(nodes, _python("_0.kept(_1)", _LIST, shares=[1]), plan, ends[-1])
        record = self._emit(nodes, "record", segment, start, saved, *replay.passing)
        longer = self._emit(nodes, "append", so_far, record)
        for var in (so_far, loop.results[-1]):
            var.name, var.pinned = "checkpoints", True
        body = Block((item, *state, so_far), tuple(nodes), (*ends[:-1], longer))
        return [*before, replace(loop, items=ENDLESS if is_while else plan, body=body)]

    def _copied(self, loop: Loop, outside: Mapping[Var, Var]) -> Loop:
        twins = {**{var: self._twin(var) for var in defined([loop])}, **outside}
        (copy,) = mapped(Block((), (loop,), ()), lambda x: twins.get(x, x)).nodes
        assert isinstance(copy, Loop)
        return copy

    def _run_again(self, replay: _Replay, segment: Var, start: Var, passed: Sequence[Var]) -> Block:
        loop, nodes = replay.loop, list[Node]()
        state = [*map(self._twin, loop.body.params[1:-1])]
        generators = [*map(self._twin, replay.generators)]
        globally = [self._new("draws", UNKNOWN)] * replay.draws_globally
        if generators:  # a pullback may run again
            start = self._emit(nodes, _python("replica(_0, arrays=False)", UNKNOWN, [0]), start)
        if given := (*state, *generators, *globally):
            nodes.append(Apply(with_results("restore", len(given)), (start,), given))
        swap = _python("swap_global_draws(_0)", UNKNOWN, effect=True)
        globally = [self._emit(nodes, swap, x, name="draws") for x in globally]
        outside = dict(
            zip((*replay.generators, *replay.passing), (*generators, *passed), strict=True)
        )
        initial = (*state, self._emit(nodes, "pack_list"))
        nodes.append(copy := replace(self._copied(loop, outside), items=segment, initial=initial))
        for draws in globally:
            self._emit(nodes, swap, draws)
        return Block((), tuple(nodes), copy.results[-1:])

    def _replaying(self, loop: Loop, replay: _Replay) -> Loop:
        record, nodes = self._new("", Type(Is.TUPLE)), list[Node]()
        segment = self._new("segment", UNKNOWN._replace(kind=Is.LIST | Is.RANGE))
        start, kept = self._new("checkpoint", UNKNOWN), self._new("saved", _LIST)
        restored = (segment, start, kept, *map(self._twin, replay.passing))
        nodes.append(Apply(with_results("restore", len(restored)), (record,), restored))
        is_kept, saved = self._emit(nodes, "is_none", start), self._new("saved", _LIST)
        again = self._run_again(replay, segment, start, restored[3:])
        nodes.append(If(is_kept, Block((), (), (kept,)), again, (saved,)))
        state, ends = (tuple(map(self._twin, x)) for x in (loop.body.params[1:], loop.results))
        trips = self._emit(nodes, "reversed", saved)
        nodes.append(replace(loop, items=trips, initial=state, results=ends))
        return replace(loop, body=Block((record, *state), tuple(nodes), ends))

    def rebuilt(self, nodes: Sequence[Node], depth: int = 0) -> list[Node]:
        found: list[Node] = []
        for node in nodes:
            below = depth + isinstance(node, Loop)
            source = self._producers.get(node.items) if isinstance(node, Loop) else None  # type: ignore[arg-type]
            is_long = isinstance(node, Loop) and depth < 2 and self._is_worth_it(node, depth)
            node = with_regions(
                node,
                lambda x, d=below: replace(x, nodes=(*self.rebuilt(x.nodes, d),)),  # type: ignore[misc]
            )
            tape = self._original(source.args[0]) if _reverses(source) else None
            if isinstance(node, Loop) and isinstance(tape, Var) and tape in self._replays:
                found.append(self._replaying(node, self._replays[tape]))
            else:
                found += self._segmented(node) if is_long and isinstance(node, Loop) else [node]
        return found


def _reverses(node: Node | None) -> TypeGuard[Apply]:
    return isinstance(node, Apply) and node.op.name == "reversed"


def with_checkpoints(
    block: Block, start: int, types: Types, twins: dict[Var, Var]
) -> tuple[Block, int]:
    """The backward begins at `start`. `twins` are the originals of the values that are kept."""
    checkpointer = _Checkpointer(block, types, twins)
    forward, backward = (
        checkpointer.rebuilt(x) for x in (block.nodes[:start], block.nodes[start:])
    )
    return replace(block, nodes=(*forward, *backward)), len(forward)
