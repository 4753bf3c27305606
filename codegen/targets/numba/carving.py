"""Cuts a function's graph into kernels, and the NumPy steps between them."""

from __future__ import annotations

import re
from collections import ChainMap
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, field, replace
from itertools import chain, count
from typing import Any

from ...ir.external import External
from ...ir.graph import (
    Apply,
    Block,
    If,
    Loop,
    Node,
    Var,
    applications,
    free_values,
    reads,
    variables,
    walk,
)
from ...ir.inference import Types
from ...ir.liveness import prune
from ...ir.types import Type
from ...passes.simplify import Outlined, Typed
from ..numpy.naming import Claim, Names
from .borders import can_leave, entered, entrances, leaves_of, like_numpys, type_of
from .draft import Draft, Lessons
from .driver import reserved_names
from .kernels import Kernel, kernel_of
from .loops import For, Inexpressible
from .lowering import Lowering, Naming, Scope
from .values import Stack, Tensor, Value, slots_of

# A kernel gives each array as a new one, in rows. These would notice.
_OF_MEMORY = re.compile(r"\b(overlaps|require_separate|is_held_twice)\(|\.(strides|flags)\b")


@dataclass(eq=False, repr=False)
class KernelCall(Outlined):
    """Its `callee` is the same work for NumPy, where the backward begins at `start`."""

    kernel: Kernel | None = None
    parameters: Sequence[str] = ()
    start: int = 0
    twins: Mapping[Var, Var] = field(default_factory=dict)


@dataclass(frozen=True)
class Carved:
    graph: Block
    start: int
    left: Sequence[tuple[Node, Inexpressible]]  # the nodes that no kernel can hold, and why


def naming_of(graph: Block, types: Types, twins: Mapping[Var, Var]) -> Naming:
    names = Names(graph, types, {}, twins)

    def naming(var: Var) -> tuple[tuple[str, ...], bool]:
        wish = names.wishes[names[var]]
        return (
            *wish.names[: bool(var.name)],
            *wish.purposes[:1] * (not var.name),
            *wish.names,
        ), wish.claim >= (Claim.NAMED if types.weak else Claim.PINNED)

    return naming


def _is_vague(known: Type) -> bool:
    precision = known.dtype.precision
    return known.rank is None or precision is None or not all(type(x) is int for x in precision)


def _only_refers(value: Value) -> bool:
    if isinstance(value, Tensor):
        return bool(value.shape) and (not value.whole or value.whole.is_input)
    return isinstance(value, list | dict) or (isinstance(value, Stack) and value.is_slice)


def _has_effect(node: Node) -> bool:
    return any(x.op.has_effect for x in applications(Block((), (node,), ())))


def _pinned(typed: Typed, start: int, naming: Naming) -> dict[Node, str]:
    """The nodes whose results would tell a kernel from NumPy, and how."""
    graph, found, watched = typed.graph, dict[Node, str](), set[Var]()
    steps = (x for x in graph.nodes[:start] if isinstance(x, Apply))
    used = {*reads([*steps]), *variables(graph.results)}
    for node in reversed(graph.nodes):
        for var in (x for x in node.results if isinstance(node, If) and x in used):
            if var in typed.types.unassigned and naming(var)[1]:
                found[node] = f"`{var.name}`, which may have no value"
        if not watched.isdisjoint(node.results):
            found[node] = "an array whose place in memory is tested"
        inner = applications(Block((), (node,), ()))
        if not watched.isdisjoint(node.results) or any(map(_sees_memory, inner)):
            watched.update(x for x in reads([node]) if typed.types[x].rank != 0)
    return found


def _sees_memory(step: Apply) -> bool:
    return isinstance(step.op, External) and bool(_OF_MEMORY.search(step.op.template))


class _Run:
    """Nodes that follow each other into one kernel. A trial draft shows which can."""

    def __init__(self, carver: _Carver) -> None:
        self._carver, self._draft = carver, Draft(Lessons())
        self._lowering = Lowering(self._draft, carver.naming)
        self.scope: Scope = ChainMap()
        self.arguments: dict[Var, Any] = {}
        self.again: list[Node] = []  # earlier nodes, whose results cannot be handed in
        self.nodes: list[Node] = []
        self.passes: dict[Node, int] = {}  # how many loops each makes

    def _fetch(self, var: Var) -> None:
        carver = self._carver
        source = carver.producers.get(var)
        try:
            if source and var in carver.fillings:
                raise Inexpressible
            argument = entrances(carver.assumed[var], carver.naming(var)[0])
        except Inexpressible:
            if source is None:
                raise
            self.lower(source)  # a kernel's only effect is to decline, so it may run twice
            return self.again.append(source)
        for entrance in leaves_of(argument):
            entrance.measure(self._draft)
        self.scope[var] = entered(self._draft, argument)
        self.arguments[var] = carver.assumed[var]
        return None

    def lower(self, node: Node) -> None:
        for var in free_values([node]):
            self._fetch(var) if var not in self.scope else None
        before = len(self._draft.top)
        self._lowering.run([node], self.scope, ())
        self.passes[node] = sum(isinstance(x, For) for x in self._draft.top[before:])

    @property
    def is_worth_it(self) -> bool:
        return (
            any(isinstance(x, Loop) for x in walk(self.nodes))
            or sum(self.passes[x] > 0 for x in self.nodes) > 1
        )

    def stays_outside(self, node: Node, needed: Collection[Var]) -> bool:
        """Whether NumPy must give its results: a tape cannot leave, and a view would be copied."""
        values = [self.scope[x] for x in node.results if x in needed]
        is_free = isinstance(node, Apply) and not self.passes[node]
        return (is_free and any(map(_only_refers, values))) or not all(map(can_leave, values))


class _Carver:
    def __init__(self, typed: Typed, assumed: Types, twins: Mapping[Var, Var], start: int) -> None:
        self._graph, self._types, self._twins = typed.graph, typed.types, twins
        self._backward = {*typed.graph.nodes[start:]}
        self.assumed, self.naming = assumed, naming_of(typed.graph, typed.types, twins)
        self._pinned = _pinned(typed, start, self.naming)
        self.producers: dict[Var, Node] = {}
        self.fillings: set[Var] = set()  # such as zeros, which cost less to make again
        self.left: list[tuple[Node, Inexpressible]] = []

    def _close(self, run: _Run) -> list[Node | _Run]:
        for var in (x for node in run.nodes for x in node.results if run.is_worth_it):
            value = run.scope[var]
            if can_leave(value) and like_numpys(value, self._types[var]) is value:
                self.assumed.declare(var, type_of(value))
            if (
                isinstance(value, Tensor)
                and value.shape
                and not any(x.shape for x in slots_of(value))
            ):
                self.fillings.add(var)
        return [run] if run.is_worth_it else [*run.nodes]

    def plan(self, runs_again: bool) -> list[Node | _Run]:
        found, run = list[Node | _Run](), _Run(self)
        for node in self._graph.nodes:
            crosses = (
                node in self._backward and bool(run.nodes) and run.nodes[0] not in self._backward
            )
            if crosses and runs_again:
                found, run, crosses = found + self._close(run), _Run(self), False
            try:
                if node in self._pinned:
                    raise Inexpressible(self._pinned[node])
                run.lower(node)
                run.nodes.append(node)
            except Inexpressible as error:
                self.left.append((node, error))
                own = {x for y in run.nodes for x in y.results}
                if crosses or _has_effect(node) or not own.isdisjoint(reads([node])):
                    found, run = found + self._close(run), _Run(self)
                found.append(node)
                is_vague = any(map(_is_vague, (self.assumed[x] for x in node.results)))
                self.assumed.infer([node] if is_vague and isinstance(node, Apply) else [])
            self.producers.update(dict.fromkeys(node.results, node))
        return found + self._close(run)

    def _parameters(self, params: Sequence[Var]) -> list[str]:
        names, reserved = list[str](), reserved_names()
        for wished in (self.naming(x)[0] for x in params):
            choices = chain(wished, (f"{wished[0]}_{i}" for i in count(2)))
            names.append(next(x for x in choices if x not in names and x not in reserved))
        return names

    def _call(self, run: _Run, results: Sequence[Var]) -> Apply:
        again = sorted(run.again, key=self._graph.nodes.index)
        block = prune(Block((), (*again, *run.nodes), tuple(results)))
        params = tuple(free_values(block.nodes))
        block = replace(block, params=params)
        if not any(run.passes.get(x, 1) for x in block.nodes):
            raise Inexpressible("nothing to compute")

        def compute(draft: Draft, values: list[Value]) -> list[Value]:
            scope: Scope = ChainMap(dict(zip(params, values, strict=True)))
            Lowering(draft, self.naming).run(block.nodes, scope, results)
            return [like_numpys(scope[x], self._types[x]) for x in results]

        arguments = [entrances(run.arguments[x], self.naming(x)[0]) for x in params]
        backward = {x for node in run.nodes if node in self._backward for x in node.results}
        starts = (i for i, x in enumerate(block.nodes) if not backward.isdisjoint(x.results))
        op = KernelCall(
            noun="loops" if any(isinstance(x, Loop) for x in walk(block.nodes)) else "steps",
            results=len(results),
            effect=any(map(_has_effect, block.nodes)),
            callee=Typed(block, self._types),
            kernel=kernel_of(arguments, compute),
            parameters=self._parameters(params),
            start=next(starts, len(block.nodes)),
            twins=self._twins,
        )
        return Apply(op, params, tuple(results))

    def _replaced(self, run: _Run, needed: set[Var]) -> list[Node]:
        outside, results, wanted = list[Node](), list[Var](), {*needed}
        for node in reversed(run.nodes):
            if run.stays_outside(node, wanted):
                outside.insert(0, node)
                wanted.update(reads([node]))
            else:
                results[:0] = (x for x in node.results if x in wanted)
        try:
            if any(isinstance(x, Loop) for x in outside):
                raise Inexpressible("what it keeps for a loop in NumPy")
            call = self._call(run, results) if results else None
        except Inexpressible as error:
            self.left += ((x, error) for x in run.nodes if isinstance(x, Loop))
            call = None
        if call and not self._backward.isdisjoint(run.nodes):
            self._backward.update([call, *outside])
        return [call, *outside] if call else run.nodes

    def carved(self, runs_again: bool) -> Carved:
        nodes, needed = list[Node](), {*variables(self._graph.results)}
        for step in reversed(self.plan(runs_again)):
            own = self._replaced(step, needed) if isinstance(step, _Run) else [step]
            live = prune(
                Block((), tuple(own), (*needed.intersection(x for y in own for x in y.results),))
            ).nodes
            if not self._backward.isdisjoint(own):
                first = next(i for i, x in enumerate(own) if x in self._backward)
                later = {x for node in own[first:] for x in node.results}
                self._backward.update(x for x in live if not later.isdisjoint(x.results))
            nodes[:0] = live
            needed.update(reads(live))
        start = next((i for i, x in enumerate(nodes) if x in self._backward), len(nodes))
        return Carved(replace(self._graph, nodes=tuple(nodes)), start, self.left)


def carved(
    typed: Typed, assumed: Types, twins: Mapping[Var, Var], start: int, runs_again: bool = False
) -> Carved:
    """The kernels are for the `assumed` types, and decline any others. If the backward, which
    begins at `start`, `runs_again`, no kernel reaches across that place.
    """
    return _Carver(typed, assumed, twins, start).carved(runs_again)


def reach(typed: Typed, assumed: Types) -> float:
    """What share of the loops' steps a kernel gets through, before one that it cannot hold."""
    carver, loops = _Carver(typed, assumed, {}, len(typed.graph.nodes)), {}
    carver.plan(runs_again=False)
    for node in typed.graph.nodes:
        steps = [*walk([node])]
        loops.update({node: steps} if any(isinstance(x, Loop) for x in steps) else {})
    missed = 0.0
    for node, error in (x for x in carver.left if x[0] in loops):
        step = error.args[1] if error.args[1:] and error.args[1] in loops[node] else None
        missed += len(loops[node]) - (loops[node].index(step) + 0.5 if step else 0)
    return 1 - missed / max(sum(map(len, loops.values())), 1)
