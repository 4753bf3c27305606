"""The one pass that folds what the types settle, in a rule or in a whole function."""

from __future__ import annotations

from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import lru_cache
from itertools import groupby

from ..ir import types as lattice
from ..ir.builder import Builder, name_after
from ..ir.calls import Callback
from ..ir.container_types import each_item
from ..ir.external import Attempt, External, Formula
from ..ir.graph import (
    Apply,
    Atom,
    Block,
    Const,
    If,
    Loop,
    Node,
    Var,
    reads,
    rewired,
    substituted,
    with_regions,
)
from ..ir.inference import Types, widened
from ..ir.liveness import prune
from ..ir.primitives import Kind
from ..ir.shapes import Shape, as_number
from ..ir.types import Holds, Is, Type
from ..transforms.inline import inline
from .memory import Memory, idle_tests
from .questions import Questions
from .rewrites import Site
from .sinking import with_arms_filled

Values = dict[Var, Atom]


@dataclass(frozen=True)
class Typed:
    """`markers` were taken out of the graph. Each has the type of a value, perhaps more exactly."""

    graph: Block
    types: Types
    markers: Mapping[Var, Atom] = field(default_factory=dict)


@dataclass(eq=False, repr=False)
class Outlined(Formula):
    """A call of a function of the generated file."""

    callee: Typed | None = None
    attempt: Attempt | None = None  # whose outcome the function gives


def simplified(
    block: Block,
    params: Sequence[Var],
    types: Types,
    stated_copies: Collection[Var] = (),
    is_derived: bool = False,
    idle: Collection[Var] = (),
) -> Typed:
    """A graph of primitives and formulas, on these params, whose types are declared."""
    simplifier = _Simplifier(types, stated_copies, is_derived or types.weak)
    builder, simplifier.idle = Builder(observer=simplifier.learn), idle
    simplifier.top = builder
    for param in params:
        simplifier.questions.offer(builder, param)
    results = simplifier.copy(builder, block, params, {})
    graph = prune(_without_markers(builder.block(params, results), markers := Values()))
    if idle or not (idle := idle_tests(graph, types)):
        return Typed(graph if types.weak else with_arms_filled(graph), types, markers)
    return simplified(graph, params, types, stated_copies, is_derived, idle)


def _without_markers(block: Block, same: Values) -> Block:
    """A `like` has done its work once its type is known."""
    nodes: list[Node] = []
    for node in block.nodes:
        node = with_regions(rewired(node, same), lambda x: _without_markers(x, same))
        if isinstance(node, Apply) and node.op.name == "like":
            same[node.results[0]] = node.args[0]
            name_after(node.args[0], node.results[0])
        elif isinstance(node, If):
            rows = zip(node.results, node.then.results, node.orelse.results, strict=True)
            same.update((result, first) for result, first, second in rows if first == second)
        nodes.append(node)
    return Block(block.params, tuple(nodes), substituted(block.results, same))


def _handing_on_last(body: Block) -> Block:
    """Within each of the user's lines, what only the next trip reads comes last.

    It can then take over the name of the value that it replaces.
    """
    spare, lines = {*body.results} - {*reads(body.nodes)}, list[Node]()

    def waits(node: Node) -> bool:
        by_entry = isinstance(node, Apply) and getattr(node.op, "kind", None) is Kind.ELEMENTWISE
        return by_entry and node.results[0] in spare

    for _, run in groupby(body.nodes, lambda node: getattr(node, "position", node)):
        lines += sorted(run, key=waits)
    return replace(body, nodes=tuple(lines))


@lru_cache(maxsize=4096)
def _in_primitives(formula: Formula) -> tuple[Block, bool]:
    """The formula's graph, and whether it may branch."""
    assert formula.meaning
    graph = inline(formula.meaning, whole_function=True)
    return graph, any(isinstance(node, If | Loop) for node in graph.nodes)


@lru_cache(maxsize=4096)
def _outlined(formula: Formula, kinds: tuple[int, ...], may_be_complex: bool) -> Outlined | None:
    """None if it does not branch, even where nothing is known of shapes."""
    graph, types = _in_primitives(formula)[0], Types(may_be_complex)
    params = [param.twin() for param in graph.params]
    for param, kind in zip(params, kinds, strict=True):
        types.declare(
            param, Type(kind, lattice.DType(Holds.FLOAT if param.name == "g" else Holds.ANY))
        )
    callee = simplified(graph, params, types, is_derived=True)
    if not any(isinstance(node, If | Loop) for node in callee.graph.nodes):
        return None
    memory, results = Memory(callee.graph, types), callee.graph.results
    found = [lattice.lasting(types[result]) for result in results]
    return Outlined(
        noun=formula.noun,
        results=formula.results,
        fresh=len(results) == 1 and memory.of(results).isdisjoint(memory.foreign),
        gives=lambda _: found[0] if len(found) == 1 else Type(Is.TUPLE, items=tuple(found)),
        callee=callee,
    )


def _attempted(op: Attempt, given: Sequence[Type], may_be_complex: bool) -> Outlined:
    assert op.tried
    graph, types = inline(op.tried, whole_function=True), Types(may_be_complex)
    params = [param.twin() for param in graph.params]
    for param, known in zip(params, given, strict=True):
        types.declare(param, lattice.lasting(known))
    return Outlined(
        noun=op.noun,
        imports=op.imports,
        discrete=True,
        gives=op.gives,
        callee=simplified(graph, params, types),
        attempt=op,
    )


class _Simplifier:
    def __init__(self, types: Types, stated_copies: Collection[Var], is_derived: bool) -> None:
        self._types, self._stated_copies = types, stated_copies
        self._forward: Collection[Atom] = ()
        self.top: Builder | None = None
        self._matched: set[Var] = set()
        self.idle: Collection[Var] = ()  # tests that are known to fail
        self._inferred: Sequence[Type] = ()  # of the node that is about to be added
        self.questions, self._is_derived = Questions(types), is_derived

    def _site(self, builder: Builder) -> Site:
        return Site(builder, self._types, self.questions, self._is_derived)

    def learn(self, node: Node) -> None:
        if isinstance(node, Apply) and self._inferred:
            for result, known in zip(node.results, self._inferred, strict=True):
                self._types.declare(result, known)
            self._inferred = ()
        elif isinstance(node, Apply):
            self._types.infer([node])
            hands_on = node.op.name == "like" or getattr(node.op, "takes_anything", False)
            if hands_on and not self._types.unassigned.isdisjoint(node.args[:1]):
                self._types.unassigned.update(node.results)
        elif isinstance(node, If):
            self._types.join(node.results, node.then.results, node.orelse.results)

    def copy(
        self, builder: Builder, block: Block, args: Sequence[Atom], values: Values
    ) -> tuple[Atom, ...]:
        values.update(zip(block.params, args, strict=True))
        for node in block.nodes:
            results: Sequence[Atom]
            if isinstance(node, Apply):
                builder.visit(node.position)
                results = self._apply(builder, node, substituted(node.args, values))
            elif isinstance(node, If):
                results = self._branch(builder, node, values)
            else:
                results = self._loop(builder, node, values)
            for old, new in zip(node.results, results, strict=True):
                values[old] = new
                if old.name and new not in self._forward:  # which a cotangent may turn out to be
                    name_after(new, old)
                self.questions.offer(builder, new)
        return substituted(block.results, values)

    def _apply(self, builder: Builder, node: Apply, args: tuple[Atom, ...]) -> Sequence[Atom]:
        op = node.op
        if node.results[0] in self.idle:
            return [Const(False)]
        if isinstance(op, External):
            if isinstance(op, Formula) and op.meaning:
                return self._formula(builder, node, op, args)
            if isinstance(op, Attempt):
                op = _attempted(op, [self._types[x] for x in args], self._types.may_be_complex)
            return self._python(builder, node, op, args)
        if op.name == "copy" and self._is_derived and node.results[0] not in self._stated_copies:
            return args
        if builder is self.top and not self._is_derived and op.name == "matmul":
            self._match_inner_sizes(*args)
        results = self._site(builder).emit(op, args, node.position)
        return [*map(self._settled, results)]

    def _match_inner_sizes(self, left: Atom, right: Atom) -> None:
        """Past a product that always runs they are equal, so its gradients need no fitting."""
        first, second = self._types[left].sizes, self._types[right].sizes
        if first and second and isinstance(right, Var) and right not in self._matched:
            self._matched.add(right)
            sizes, inner = [*second], -min(len(second), 2)
            if as_number(sizes[inner]) is None:
                sizes[inner] = first[-1]
                self._types.declare(right, self._types[right]._replace(shape=Shape(tuple(sizes))))

    def _python(
        self, builder: Builder, node: Apply, op: External, args: tuple[Atom, ...]
    ) -> Sequence[Atom]:
        """It goes if its type shows it to be a constant, or one of its arguments."""
        given = [self._types[arg] for arg in args]
        if isinstance(op, Callback):
            return builder.emit(op.for_types(given), (), node.position)
        if op.starts_backward:
            self._is_derived, self._forward = True, {*builder.producers}
        found = self._types.of_call(op, given)
        if len(found) == 1 and found[0].value and not op.starts_backward and not op.unpacks:
            same = (
                x for x, known in zip(args, given, strict=True) if known.value == found[0].value
            )
            if known := next(same, None) or (found[0].is_fixed and found[0].constant):
                return [known]
        op = replace(op, template=op.respelt(given)) if op.respelt else op
        self._inferred = found
        return builder.emit(op, args, node.position)

    def _settled(self, atom: Atom) -> Atom:
        known = self._types[atom]
        constant = known.constant
        return constant if constant and known.is_python and not known.may_be(Is.LIST) else atom

    def _formula(
        self, builder: Builder, node: Apply, formula: Formula, args: tuple[Atom, ...]
    ) -> Sequence[Atom]:
        (graph, may_branch), given = _in_primitives(formula), [self._types[x] for x in args]
        if may_branch and any(
            x.may_be(Is.ARRAY | Is.FOREIGN) and not x.rank_is_known for x in given
        ):
            kinds = tuple(Is.NUMPY if x.has_attributes else Is.PLAIN for x in given)
            if outlined := _outlined(formula, kinds, self._types.may_be_complex):
                return builder.emit(outlined, args, node.position)
        was_derived, self._is_derived = self._is_derived, True
        results = self.copy(builder, graph, args, {})
        self._is_derived = was_derived
        return results

    def _branch(self, builder: Builder, node: If, values: Values) -> Sequence[Atom]:
        (condition,) = substituted([node.condition], values)
        return builder.branch(
            condition,
            lambda inner: self.copy(inner, node.then, (), values),
            lambda inner: self.copy(inner, node.orelse, (), values),
        )

    def _loop(self, builder: Builder, node: Loop, values: Values) -> Sequence[Atom]:
        """Assume that each carried value stays as it starts, and retreat until that holds."""
        types, (items, *initial) = self._types, substituted([node.items, *node.initial], values)
        assumed = {0: lattice.lasting(types[initial[0]])} if node.conditional else {}
        while True:
            inner, (item, *twins) = Builder(builder), (x.twin() for x in node.body.params)
            types.declare(item, each_item(types[items]))
            starts = [*map(types.__getitem__, initial)]
            for place, given in assumed.items():
                starts[place] = types.declare(twins[place], given)
                types.unassigned.update([twins[place]] * (initial[place] in types.unassigned))
                self.questions.offer(inner, twins[place])
            carried = [twins[i] if i in assumed else x for i, x in enumerate(initial)]
            ends = self.copy(inner, node.body, (item, *carried), values)
            found = {
                place: widened(assumed.get(place) or start, start, types[end])
                for place, (start, end) in enumerate(zip(starts, ends, strict=True))
                if place in assumed or self._site(inner).unmarked(end) != initial[place]
            }
            if found == assumed:
                break
            assumed = {place: x._replace(value=None) for place, x in found.items()}
        places = sorted(assumed)
        results = {place: twins[place].twin() for place in places}
        for place, result in results.items():
            types.declare(result, assumed[place])
            types.unassigned.update(
                [result] * (not types.unassigned.isdisjoint((twins[place], ends[place])))
            )
        body = inner.block((item, *(twins[i] for i in places)), [ends[i] for i in places])
        body = _handing_on_last(body) if self._is_derived and not types.weak else body
        starting = tuple(initial[i] for i in places)
        builder.add(
            replace(node, items=items, initial=starting, body=body, results=(*results.values(),))
        )
        return [results.get(place, start) for place, start in enumerate(initial)]
