"""What a step of a compiled function is made of, read from the definitions of its rules."""

import ast
import re
from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import lru_cache, partial
from typing import TypeGuard

from ..ir.builder import Builder, Rewrite, keep
from ..ir.external import External
from ..ir.graph import Apply, Atom, Block, Const, Loop, Node, Operation, Var, applications, walk
from ..ir.liveness import prune
from ..ir.primitives import PRIMITIVES, Kind, Primitive
from ..ir.python_types import operator_of, operators, parsed
from ..registry.registry import built_in_rules
from ..registry.rule import Rule


def _comparison(op: External) -> Block | None:
    """A comparison passes no gradient, so the reader gave it no meaning."""
    if not (op.discrete and op.elementwise):
        return None
    builder, params = Builder(), [Var() for _ in set(re.findall(r"\b_\d+\b", op.template))]

    def operand(tree: ast.expr) -> Atom:
        text = ast.unparse(tree)
        if re.fullmatch(r"_\d+", text):
            return params[int(text[1:])]
        try:
            return Const(ast.literal_eval(text))
        except ValueError:
            return builder.emit(External(template=text, imports=op.imports), params)[0]

    tree = parsed(op.template)
    test = operators().get(operator_of(tree)) or PRIMITIVES.get(op.noun)
    match tree:
        case ast.Compare(left, _, [right]) | ast.Call(args=[left, right]) if test and test.switches:
            (result,) = builder.emit(test, [operand(left), operand(right)])
        case ast.Call(args=[value]) if op.noun == "signbit":
            sign = builder.primitive("copysign", Const(1.0), operand(value))
            result = builder.primitive("less", sign, Const(0))
        case _:
            return None
    return builder.block(params, [result])


@lru_cache(maxsize=4096)
def definition(op: Operation) -> Block | None:
    """The graph that an operation stands for, if its gradient is that graph's derivative."""
    if isinstance(op, Rule):
        return None if op.is_stop or op.formulas.frozen else op.formulas.definition
    return (op.meaning or _comparison(op)) if isinstance(op, External) else None


@lru_cache(maxsize=4096)
def ingredients(op: Operation) -> frozenset[Primitive]:
    """The primitives that it comes down to."""
    if body := definition(op):
        return frozenset[Primitive]().union(*(ingredients(node.op) for node in applications(body)))
    return frozenset([op] if type(op) is Primitive else [])


@lru_cache(maxsize=4096)
def is_elementwise(op: Operation) -> bool:
    """Whether each entry of its result is made of the entries in the same place."""
    if body := definition(op):
        return not any(isinstance(node, Loop) for node in walk(body.nodes)) and all(
            is_elementwise(node.op) or is_bookkeeping(node.op) for node in applications(body)
        )
    if isinstance(op, External):
        return op.elementwise or (op.discrete and op.noun in ("astype", "int"))
    if not isinstance(op, Primitive) or op.kind is Kind.STATIC:
        return op.name == "not"
    return op.by_entry or op.keeps_entries


def works_entrywise(node: Node | None) -> bool:
    return isinstance(node, Apply) and not node.op.has_effect and is_elementwise(node.op)


@lru_cache(maxsize=4096)
def may_switch(op: Operation) -> bool:
    return any(x.switches for x in ingredients(op)) and is_elementwise(op)


def lengths_in(op: Operation) -> frozenset[str]:
    return frozenset(x.name for x in ingredients(op) if x.is_length)


def may_be_length(op: Operation) -> bool:
    return bool(lengths_in(op))


def is_bookkeeping(op: Operation) -> bool:
    """Whether it counts, measures or checks."""
    if isinstance(op, External):
        return op.discrete
    return isinstance(op, Primitive) and op.kind is Kind.STATIC


def is_indexing(node: Node) -> TypeGuard[Apply]:
    return isinstance(node, Apply) and getattr(node.op, "reads_item", False)


def is_check(op: Operation) -> TypeGuard[External]:
    """Whether it only raises or reports. The function does that once, and a copy of it need not."""
    return isinstance(op, External) and op.effect and op.discrete and op.noun != "seed"


@lru_cache(maxsize=4096)
def _only_if_read(check: External) -> External:
    """Some checks also give a value, such as the shape that they have compared."""
    return replace(check, effect=False)


def with_meanings(
    builder: Builder, node: Apply, args: tuple[Atom, ...], then: Rewrite = keep
) -> Sequence[Atom]:
    """The rewrite that puts a meaning in the place of each piece of Python that has one."""
    if isinstance(node.op, External) and node.op.meaning:
        return builder.copy(node.op.meaning, args, partial(with_meanings, then=then))
    return then(builder, node, args)


def _in_numpy(rule: Rule) -> Rule:
    """For `math.log` and its like, which raise, the rule as NumPy computes it."""
    plain = built_in_rules().get(rule.name, rule)
    return plain if plain.formulas.definition is rule.formulas.definition else rule


def open_up(
    builder: Builder,
    node: Apply,
    args: tuple[Atom, ...],
    opens: Callable[[Rule], bool] = lambda _: False,
) -> Sequence[Atom]:
    """A rewrite into rules and primitives, without checks. It also `opens` some of the rules."""
    op, body = node.op, definition(node.op)
    if is_check(op):
        return builder.emit(_only_if_read(op), args, node.position)
    if isinstance(op, Rule) and not (body and opens(op)):
        return builder.emit(_in_numpy(op), args, node.position)
    if not body:
        return keep(builder, node, args)
    builder.visit(node.position)
    return builder.copy(body, args, partial(open_up, opens=opens))[: len(node.results)]


@lru_cache(maxsize=4096)
def _opened(op: Operation, constants: tuple[Const | None, ...]) -> Block:
    builder, params = Builder(), [Var() for _ in constants]
    args = tuple(constant or param for constant, param in zip(constants, params, strict=True))
    results = open_up(builder, Apply(op, args, (Var(),)), args, lambda _: True)
    return prune(builder.block(params, results))


def opened(node: Apply) -> Block:
    """The step in primitives, as a graph of its arguments."""
    return _opened(node.op, tuple([x if isinstance(x, Const) else None for x in node.args]))
