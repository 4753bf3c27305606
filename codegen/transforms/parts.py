"""Finds the array that a part is taken from, through any chain of views.

In a loop, the cotangent of the part can then be added to that array's, at the cost of the part.
"""

from collections import Counter
from collections.abc import Sequence
from dataclasses import replace

from ..ir.builder import Builder
from ..ir.external import External
from ..ir.graph import (
    Apply,
    Atom,
    Block,
    Const,
    Node,
    Var,
    applications,
    reads,
    spliced,
)
from ..ir.primitives import PRIMITIVES, Primitive
from ..registry.rule import Rule
from .trace import OtherStep, RuleStep, Step

# A view's function and its other arguments, or else an index alone.
Link = tuple[Primitive | None, Sequence[Atom]]


def _view_call(builder: Builder, step: RuleStep) -> Apply | None:
    """The one primitive that a rule comes down to, if that only rearranges its input."""
    node = builder.producers.get(step.values[0]) if isinstance(step.values[0], Var) else None
    if not isinstance(node, Apply) or step.inputs != node.args[:1]:
        return None
    op = PRIMITIVES.get(node.op.known_as) if isinstance(node.op, Rule) else node.op
    is_view = isinstance(op, Primitive) and op.rearranges and len(op.places) == len(node.args)
    return replace(node, op=op) if op and is_view else None


def link_of(builder: Builder, step: Step) -> tuple[Atom, Link] | None:
    """What a step's result is a part or a view of, and how it is reached from there."""
    node = _view_call(builder, step) if isinstance(step, RuleStep) else step
    if not isinstance(node, Apply | OtherStep) or not isinstance(node.op, Primitive):
        return None
    if node.op.reads_item:
        return node.args[0], (None, node.args[1:2])
    return (node.args[0], (node.op, node.args[1:])) if node.op.rearranges else None


def path_of(builder: Builder, links: Sequence[Link]) -> Atom:
    """One index for several steps."""
    steps = [builder.primitive("pack", Const(op), *args) if op else args[0] for op, args in links]
    return builder.primitive("Path", *steps) if len(steps) > 1 or links[0][0] else steps[0]


def _has_slice(index: Atom) -> bool:
    value = getattr(index, "value", None)
    parts = value if isinstance(value, tuple) else (value,)
    return slice in map(type, parts) and not any(isinstance(x, tuple) for x in parts)


def with_paths(graph: Block) -> Block:
    """`a[i][j] = v` and `a[i:j] += v` as one step each, which copies and replaces no part."""
    producers = {node.results[0]: node for node in applications(graph)}
    counts = Counter([*reads(graph.nodes), *graph.results])

    def source(value: Atom) -> Apply | None:
        node = producers.get(value) if isinstance(value, Var) else None
        is_check = node and isinstance(node.op, External) and node.op.template == "_0"
        return source(node.args[0]) if node and is_check else node

    def added(node: Apply) -> Atom | None:
        """The `v` of `a[i:j] += v`."""
        whole, index, value = node.args
        fitted = source(value)
        if not (fitted and getattr(fitted.op, "noun", "") == "in_place" and _has_slice(index)):
            return None
        total, part = map(source, fitted.args)
        is_sum = total and getattr(total.op, "template", "") == "_0 + _1"
        is_part = part and part.op.known_as == "getitem" and part.args == (whole, index)
        is_alone = counts[fitted.results[0]] == counts[value] == 1
        return (
            total.args[1]
            if total and is_sum and is_part and is_alone and total.args[0] == fitted.args[1]
            else None
        )

    def fused(node: Node) -> list[Node]:
        if not isinstance(node, Apply) or node.op.known_as != "setitem":
            return [node]
        whole, index, value = node.args
        if more := added(node):
            builder = Builder()
            builder.visit(node.position)
            shape = builder.primitive("shape", builder.primitive("getitem", whole, index))
            more = builder.primitive("broadcast_to", more, shape, position=node.position)
            return [
                *builder.nodes,
                replace(node, op=PRIMITIVES["add_at"], args=(whole, index, more)),
            ]
        steps, current = [index], whole
        while (inner := source(value)) and inner.op.known_as == "setitem":
            read = source(inner.args[0])
            is_item = read and read.op.known_as == "getitem" and read.args == (current, steps[-1])
            if not is_item or counts[inner.results[0]] > 1:
                break
            current, value = inner.args[0], inner.args[2]
            steps.append(inner.args[1])
        if len(steps) == 1:
            return [node]
        path = Apply(PRIMITIVES["Path"], tuple(steps), (Var(),), node.position)
        return [path, replace(node, args=(whole, path.results[0], value))]

    return spliced(graph, fused)
