"""Pieces of a function's graph, and values that take their derivative from such a piece."""

import inspect
from collections.abc import Sequence
from dataclasses import replace

from ..ir.builder import Builder, rewritten
from ..ir.graph import Atom, Block, Const, Var
from ..ir.liveness import prune
from ..registry.registry import built_in_rules
from ..registry.rule import REQUIRED, Condition, Formulas, Param, Rule
from ..registry.spec import ParamKind
from .definitions import with_meanings
from .inline import inline
from .one_sided import along
from .reverse import differentiate


class Surrogate(Rule):
    """Gives its first argument, with a derivative that is of others.

    No derivative passes to the rest, but a second one sees how the first depends on them.
    """


def tangent_of(graph: Block) -> Block:
    """Also takes a tangent of the first param, and gives only that of the result."""
    both = along(graph, graph.params[:1], order=1)
    return prune(both, both.results[1:])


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
    backward = rewritten(backward, with_meanings, {})  # what is printed apart brings no imports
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
