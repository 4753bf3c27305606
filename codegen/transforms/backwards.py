"""A rule's backward, cut down to one use of it: its constants, and the gradients that it needs."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import lru_cache

from ..ir.builder import Builder
from ..ir.external import Formula
from ..ir.flows import descendants
from ..ir.graph import Atom, Block, Const, Var, applications, reads
from ..ir.liveness import prune
from ..ir.primitives import Discard
from ..registry.rule import Rule
from .activity import data_of
from .inline import inline
from .masking import absorbing_zeros, discards

# Which arguments are known: a constant, None for a run-time value, or for `*operands` a count.
Pattern = tuple[Const | int | None, ...]


@dataclass(frozen=True)
class Setting:
    """A rule with some of its arguments fixed."""

    rule: Rule
    pattern: Pattern

    @classmethod
    def of(cls, rule: Rule, args: Sequence[Atom], count: int) -> "Setting":
        """For these arguments, and perhaps the rule's values after them."""
        pattern: list[Const | int | None] = [x if isinstance(x, Const) else None for x in args]
        if rule.variadic:
            pattern[rule.arguments.index(next(iter(rule.inputs)))] = count
        return cls(rule, tuple(pattern))

    def free(self, args: Sequence[Atom], inputs: Sequence[Atom]) -> list[Atom]:
        """Of a use's arguments, those that a graph made for this setting takes."""
        found: list[Atom] = []
        for arg, known in zip(args, self.pattern, strict=True):
            found += [arg] if known is None else inputs if isinstance(known, int) else []
        return found

    def open(self, builder: Builder, models: Sequence[Var]) -> tuple[list[Var], list[Atom]]:
        """New params for a graph, and all the arguments that they make up."""
        params: list[Var] = []
        args: list[Atom] = []
        for model, known in zip(models, self.pattern, strict=False):
            if isinstance(known, int):
                operands = [Var(f"{model.name}_{i}") for i in range(known)]
                params += operands
                args.append(builder.primitive("pack", *operands))
            else:
                args.append(known or model.twin())
                params += [x for x in args[-1:] if isinstance(x, Var)]
        return params, args

    def inputs(self, builder: Builder, args: Sequence[Atom]) -> Sequence[Atom]:
        inputs = [args[self.rule.arguments.index(name)] for name in self.rule.inputs]
        return (builder.items(inputs[0]) or ()) if self.rule.variadic else inputs


def _fit(builder: Builder, gradient: Atom, value: Atom) -> Atom:
    """Undo broadcasting and the promotion of real to complex."""
    summed = builder.primitive("unbroadcast", gradient, builder.primitive("shape", value))
    return builder.primitive("as_dtype", summed, builder.primitive("dtype", value))


@lru_cache(maxsize=4096)
def backward_graph(setting: Setting, slots: tuple[int, ...]) -> Block:
    """Takes the free arguments and values, then the cotangent; gives the gradients at the slots."""
    rule, builder, g = setting.rule, Builder(), Var("g")
    backward = rule.formulas.backward
    assert backward
    params, args = setting.open(builder, backward.params)
    if rule.variadic:
        gradients = [builder.copy(backward, [*args, g, Const(slot)])[0] for slot in slots]
    else:
        every = builder.copy(backward, [*args, g])
        gradients = [every[slot] for slot in slots]
    inputs = setting.inputs(builder, args)
    gradients = [_fit(builder, x, inputs[i]) for x, i in zip(gradients, slots, strict=True)]
    return prune(builder.block([*params, g], gradients))


@lru_cache(maxsize=4096)
def independent_parts(setting: Setting, slots: tuple[int, ...]) -> list[tuple[int, ...]]:
    """The slots one by one, unless their gradients share work."""

    def work(*chosen: int) -> int:
        graph = backward_graph(setting, chosen)
        on_cotangent = descendants(graph, graph.params[-1:], data_of)
        return sum(node.results[0] in on_cotangent for node in applications(graph))

    apart = len(slots) > 1 and sum(map(work, slots)) <= work(*slots)
    return [(slot,) for slot in slots] if apart else [slots]


masked_graph = lru_cache(maxsize=4096)(absorbing_zeros)


@lru_cache(maxsize=4096)
def discarding(setting: Setting) -> Discard:
    builder, definition = Builder(), setting.rule.formulas.definition
    params, args = setting.open(builder, definition.params)
    graph = inline(builder.block(params, builder.copy(definition, args)[:1]), definitions=True)
    inputs = setting.inputs(builder, args)
    return discards(
        graph, [new for new, old in zip(graph.params, params, strict=True) if old in inputs]
    )


@lru_cache(maxsize=4096)
def _formula(name: str, graph: Block) -> tuple[Formula, list[int]]:
    """The graph as one operation, and the places of the params that it reads."""
    read = {*reads(graph.nodes), *graph.results}
    places = [i for i, param in enumerate(graph.params) if param in read]
    body = Block(tuple(graph.params[i] for i in places), graph.nodes, graph.results)
    return Formula(noun=name, meaning=body, results=len(graph.results)), places


def call_formula(builder: Builder, name: str, graph: Block, args: Sequence[Atom]) -> Sequence[Atom]:
    """A derivative as one node, which the simplifier opens once it knows the types."""
    formula, places = _formula(name, graph)
    return builder.emit(formula, [args[i] for i in places])
