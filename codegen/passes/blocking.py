"""Finds the rules whose output can be computed in blocks of rows, each from its own rows alone.

This is read off the definition. The proof then carries it over to the forward, and the gradients
follow since they are linear in the cotangent.
"""

from collections.abc import Sequence
from dataclasses import replace

from ..ir.graph import Apply, Atom, Block, Const, If, Node, Operation, Var, applications
from ..ir.liveness import prune
from ..ir.primitives import Kind, Primitive
from ..ir.shapes import Reduced, Shape
from ..ir.types import Is
from ..registry.rule import Rule
from ..registry.spec import ParamKind
from ..support.patterns import alternatives
from ..transforms.inline import inline
from .program import split_at_output
from .pullbacks import derive_early, values_read
from .rule_types import types_of

_PLAIN_KINDS = (
    *(ParamKind.NUMBER, ParamKind.INTEGER, ParamKind.FLAG, ParamKind.CHOICE),
    *(ParamKind.AXIS, ParamKind.SHAPE, ParamKind.MASK, ParamKind.ARRAY),
)


class _Entangled(Exception):
    """Some entry may depend on another row, or on how many rows there are."""


class _Rows:
    """Follows which arrays each value is the broadcast of, on every path."""

    def __init__(self, rule: Rule, graph: Block) -> None:
        self._types = types_of(rule, graph)
        self.axes: list[Atom] = []
        self.spans: dict[Atom, frozenset[Var]] = {
            x: frozenset([x]) for x in graph.params if not self._is_plain(x)
        }
        self._follow(graph.nodes)

    def _is_plain(self, atom: Atom) -> bool:
        return self._types[atom].is_python

    def of(self, atom: Atom) -> frozenset[Var]:
        return self.spans.get(atom, frozenset())

    def _follow(self, nodes: Sequence[Node]) -> None:
        for node in nodes:
            if isinstance(node, Apply):
                self.spans[node.results[0]] = self._span(node)
            elif isinstance(node, If) and self._is_plain(node.condition):
                self._follow((*node.then.nodes, *node.orelse.nodes))
                arms = zip(node.results, node.then.results, node.orelse.results, strict=True)
                self.spans.update({x: self.of(y) & self.of(z) for x, y, z in arms})
            else:
                raise _Entangled

    def _span(self, node: Apply) -> frozenset[Var]:
        assert isinstance(node.op, Primitive)
        given = dict(zip(node.op.signature.parameters, node.args, strict=False))
        if node.op.keeps_entries or (node.op.by_entry and not node.op.reads_all):
            values = node.args[:1] if node.op.kind is Kind.PART else node.args
            return frozenset[Var]().union(*map(self.of, values))
        if node.op.kind is Kind.REDUCTION and given.get("keepdims") == Const(True):
            self.axes.append(given["axis"])
        elif not (node.op.asks_dtype or node.op.name == "is_none") and not (
            node.op.kind in (Kind.STATIC, Kind.CONTAINER) and all(map(self._is_plain, node.args))
        ):
            raise _Entangled
        return frozenset()


def sized_inputs(rule: Rule) -> list[str]:
    """The inputs that every call passes."""
    spec = rule.declaration.spec
    return [name for name in rule.inputs if name not in (*spec.optional, *spec.defaults)]


def trailing_shapes(rule: Rule) -> list[str]:
    """The params that a shape pattern takes as its last axes."""
    words = (word for pattern in rule.patterns.values() for word in pattern.split())
    return list(dict.fromkeys(word[1:] for word in words if word[0] == "*"))


def _fits_any_block(pattern: str) -> bool:
    words, *others = alternatives(pattern)
    own = [word for word in words if word != "..."]
    is_tail = len(own) == 1 and own[0][0] == "*"
    return not others and (is_tail or (len(own) < 2 and all(x.isidentifier() for x in own)))


def reduced_axes(rule: Rule) -> Block | None:
    """A graph from the arguments to the axes that a block must keep whole; None for no blocks."""
    spec = rule.declaration.spec
    plain = all(param.kind in _PLAIN_KINDS for param in rule.params.values())
    if rule.outputs or rule.variadic or rule.tuples or spec.frozen or not plain:
        return None
    if not all(map(_fits_any_block, rule.patterns.values())) or not sized_inputs(rule):
        return None
    graph = inline(rule.formulas.definition, definitions=True)
    try:
        rows = _Rows(rule, graph)
        conditions = [_Rows(rule, inline(x.graph, definitions=True)) for x in rule.formulas.domain]
    except _Entangled:
        return None
    arguments = dict(zip(rule.arguments, graph.params, strict=True))
    # An optional input may be left out of the output's shape only if a pattern ties it to another.
    owed = (arguments[x] for x, y in rule.patterns.items() if x in sized_inputs(rule) or y == "...")
    masks = (arguments[x] for x in rule.params if arguments[x] in rows.spans)
    at_top = {*graph.params, *(x for node in graph.nodes for x in node.results)}
    axes = tuple(dict.fromkeys(rows.axes))
    known = all(isinstance(x, Const) or x in at_top for x in axes)
    whole = rows.of(graph.results[0]).issuperset((*owed, *masks))
    return prune(graph, axes) if known and whole and not any(x.axes for x in conditions) else None


def _is_free(op: Operation) -> bool:
    """On real arrays, and beside what any call costs."""
    assert isinstance(op, Primitive)
    return op.is_routine or op.name == "unbroadcast_copy" or (op.kind is Kind.PART and op.linear)


def passes(rule: Rule, graph: Block, nodes: Sequence[Node]) -> int:
    """How many times these nodes of a graph may go over a whole array."""
    types = types_of(rule, graph)
    return sum(
        not (types[node.results[0]].is_python or _is_free(node.op))
        for node in applications(Block((), tuple(nodes), ()))
    )


def kept_arrays(rule: Rule, vjp: Block) -> set[Var]:
    """The arrays that the pullback computes with, but for the results of reductions."""
    types, (forward, pullback) = types_of(rule, vjp), split_at_output(vjp)
    block, cotangents = replace(vjp, nodes=(*forward, *pullback)), vjp.params[len(rule.arguments) :]
    block, start = derive_early(block, len(forward), types, cotangents, pullback)
    inputs = (
        x for name, x in zip(rule.arguments, vjp.params, strict=False) if name in sized_inputs(rule)
    )
    made = {*inputs, *(x for node in block.nodes[:start] for x in node.results)}
    read = made & values_read(block.nodes[start:], types)
    return {x for x in read if types[x].may_be(Is.NUMPY) and not _is_reduced(types[x].shape)}


def _is_reduced(shape: Shape | None) -> bool:
    return shape is not None and {*map(type, shape.parts)} == {Reduced}
