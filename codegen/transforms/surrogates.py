"""Pieces of a function's graph, and values that take their derivative from such a piece."""

import inspect
from collections.abc import Iterable, Sequence
from dataclasses import replace

from ..ir.builder import Builder, Rewrite, keep
from ..ir.external import External
from ..ir.graph import Apply, Atom, Block, Const, Node, Var, reads, regions, variables, walk
from ..ir.liveness import prune
from ..registry.registry import built_in_rules
from ..registry.rule import REQUIRED, Condition, Formulas, Param, Rule
from ..registry.spec import ParamKind
from .inline import inline
from .reverse import differentiate
from .tangents import Tangents


class Surrogate(Rule):
    """Gives its first argument, with a derivative that is of others.

    No derivative passes to the rest, but a second one sees how the first depends on them.
    """


def rewritten(graph: Block, rewrite: Rewrite, known: dict[Var, Atom]) -> Block:
    """A copy, which leaves the counterpart of each value in `known`."""
    builder, params = Builder(), [param.twin() for param in graph.params]
    return builder.block(params, builder.copy(graph, params, rewrite, known))


def _expanded(builder: Builder, node: Apply, args: tuple[Atom, ...]) -> Sequence[Atom]:
    """The rewrite that puts a meaning in the place of each piece of Python that has one."""
    if isinstance(node.op, External) and node.op.meaning:
        return builder.copy(node.op.meaning, args, _expanded)
    return keep(builder, node, args)


def piece(nodes: Iterable[Node], result: Atom, first: Sequence[Var] = ()) -> Block:
    """Those of these nodes that make a value, as a graph of `first` and all else that they read."""
    made = {var: node for node in nodes for var in node.results}
    needed: set[Node] = set()
    waiting = [*variables([result])]
    while waiting:
        if (node := made.get(waiting.pop())) and node not in needed:
            needed.add(node)
            waiting += reads([node])
    kept = tuple(dict.fromkeys(node for node in made.values() if node in needed))
    own = {var for node in walk(kept) for var in node.results}
    own.update(var for node in walk(kept) for region in regions(node) for var in region.params)
    free = (var for var in (*first, *reads(kept), *variables([result])) if var not in own)
    return Block(tuple(dict.fromkeys(free)), kept, (result,))


def tangent_of(graph: Block) -> Block:
    """Also takes a tangent of the first param, and gives only that of the result."""
    builder, params, dot = Builder(), [param.twin() for param in graph.params], Var()
    tangents = Tangents({params[0]: dot}, keep_rules=True)
    (out,) = tangents.copy(builder, graph, params)
    return tangents.finish(builder.block([*params, dot], [tangents.or_zeros(builder, out)]))


def with_backward(
    builder: Builder, name: str, value: Atom, backward: Block, args: Sequence[Atom], wrt: list[int]
) -> Atom:
    """A value whose gradients, for the args at `wrt`, come from a graph of the args and then g."""
    names = ["value", *(f"x{i}" for i in range(len(args)))]
    params, inputs = tuple(map(Var, names)), {names[i + 1]: "..." for i in wrt}
    model = built_in_rules()["tie_check"].declaration
    spec = model.spec.model_copy(update={"inputs": inputs, "params": {}})
    kind = inspect.Parameter.POSITIONAL_OR_KEYWORD
    signature = inspect.Signature([inspect.Parameter(x, kind) for x in names])
    rule = Surrogate(name, signature, replace(model, name=name, spec=spec))
    rule.params = {x: Param(x, REQUIRED, ParamKind.OPAQUE) for x in names if x not in inputs}
    backward = rewritten(backward, _expanded, {})  # what is printed apart brings no imports
    *taken, g = backward.params
    for var, fallback in zip(taken, names[1:], strict=True):
        var.name = var.name or fallback
    same = Block(params, (), params[:1])
    backward = replace(backward, params=(Var("value"), *taken, Var("out"), g))
    # So no pass takes its definition's derivative for its own.
    frozen = Condition("value", Block(params, (), (Const(True),)))
    rule.formulas = Formulas(same, same, backward, None, (), frozen=(frozen,))
    return builder.emit(rule, [value, *args])[0]


def backward_of(graph: Block, wrt: list[int]) -> Block:
    """Also takes the cotangent of the result, and gives only the gradients."""
    both = differentiate(graph, wrt)
    return inline(prune(both, both.results[1:]))
