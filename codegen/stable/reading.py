"""Turns a rule's graphs into formulas."""

import math
from collections.abc import Callable, Sequence
from functools import lru_cache
from typing import Any

from ..ir.constants import NotStatic
from ..ir.graph import UNASSIGNED, Apply, Atom, Block, Const, If, Loop, Operation
from ..ir.primitives import PRIMITIVES, Kind, Primitive
from ..registry.portable import is_built_in
from ..registry.registry import built_in_rules
from ..registry.rule import Rule
from ..registry.spec import ParamKind
from ..transforms.definitions import works_entrywise
from .expressions import (
    HALF,
    ONE,
    PI,
    ZERO,
    Expr,
    Fraction,
    as_expr,
    call,
    exp,
    log,
    node,
    replaced,
)


class Unreadable(Exception):
    """The graph holds something that a formula here cannot, such as a `while` loop."""


_ALGEBRA: dict[str, Callable[..., Expr]] = {
    "add": lambda x, y: x + y,
    "subtract": lambda x, y: x - y,
    "multiply": lambda x, y: x * y,
    "divide": lambda x, y: x / y,
    "negative": lambda x: -x,
    "reciprocal": lambda x: 1 / x,
    "square": lambda x: x**2,
    "sqrt": lambda x: x**HALF,
    "exp2": lambda x: exp(x * log(2)),
    "log2": lambda x: log(x) / log(2),
    "log10": lambda x: log(x) / log(10),
    **dict.fromkeys(("conj", "real", "copy"), lambda x: x),
}


_REAL_VALUED = ("abs", "real", "imag", "angle", "norm", "vector_norm", "var", "std", "svdvals")


def literal(value: Any) -> Expr:
    if type(value) not in (int, float) or not math.isfinite(value):
        return node("literal", data=Const(value))
    if abs(value) in (math.pi, math.e):
        return (PI if abs(value) == math.pi else exp(1)) * (1 if value > 0 else -1)
    return as_expr(Fraction(repr(value)))


def array_call(name: str, *args: Expr, **keywords: Expr) -> Expr:
    """A call of a built-in rule that is not elementwise."""
    rule = built_in_rules()[name]
    bound = rule.signature.bind(*args, **keywords)
    bound.apply_defaults()
    values = (x if isinstance(x, Expr) else literal(x) for x in bound.arguments.values())
    return node("array", *values, data=rule)


def name_of(x: Expr) -> str:
    """That of the operation that makes an array."""
    return str(x.data.name) if x.op == "array" else ""


def arguments_of(x: Expr) -> dict[str, Expr]:
    return dict(zip(x.data.signature.parameters, x.args, strict=True))


def is_static(x: Expr) -> bool:
    """Whether it is made of shapes and the like, to which the laws of numbers do not all apply."""
    if x.op == "carried":
        return len(x.args) == 1 and is_static(x.args[0])
    if x.op != "array":
        return x.op == "literal" and not isinstance(x.data.value, float)
    asks = isinstance(x.data, Primitive) and x.data.kind is Kind.STATIC
    return asks or all(is_static(y) or y.rational is not None for y in x.args)


@lru_cache(maxsize=4096)
def _is_complex(x: Expr) -> bool:
    """Whether it may be. Steps on such a value stay as they are, since the algebra is real."""
    if x.op == "literal":
        return isinstance(x.data.value, complex)
    if x.op == "after":
        return _is_complex(loop_parts(x.args[0])[-1][x.data])
    asks = x.op == "array" and getattr(x.data, "kind", None) in (Kind.STATIC, Kind.PREDICATE)
    return x.is_leaf and not (asks or name_of(x) in _REAL_VALUED) and any(map(_is_complex, x.args))


def loop_parts(loop: Expr) -> list[Sequence[Expr]]:
    """The carried values, their first values and their next."""
    return [loop.args[2 + i * loop.data :][: loop.data] for i in range(3)]


def _folded(op: Operation, args: Sequence[Expr]) -> Expr | None:
    if op.name == "iscomplexobj" or (op.name == "is_none" and args[0].op in ("name", "sum")):
        return literal(False)
    if isinstance(op, Primitive) and op.exact and all(x.op == "literal" for x in args):
        try:
            return literal(op.exact(*(x.data.value for x in args)))
        except (NotStatic, TypeError):
            return None
    return literal(False) if op.name == "is_none" and not args[0].is_leaf else None


def _applied(step: Apply, args: list[Expr]) -> Expr:
    op = step.op
    if isinstance(op, Rule) and not is_built_in(op):
        return read(op.formulas.forward, args)[0]
    if op.name != "is_none" and any(map(_is_complex, args)):
        is_root = op.name == "power" and args[1].rational == HALF  # `sqrt` has a slope at 0
        return array_call("sqrt", args[0]) if is_root else node("array", *args, data=op)
    if found := _folded(op, args):
        return found
    on_shapes = any(map(is_static, args)) and all(
        x.rational is not None or is_static(x) for x in args
    )
    if on_shapes and op.name in ("add", "subtract", "multiply", "floor_divide", "negative"):
        return node("array", *args, data=op)
    if op.name in _ALGEBRA:
        return _ALGEBRA[op.name](*args)
    is_opaque = isinstance(op, Primitive) and (op.kind is Kind.PART or not op.home)  # such as `not`
    if is_opaque or not works_entrywise(step):
        return node("array", *args, data=op)
    has_settings = any(x.op in ("literal", "optional") and x is not args[0] for x in args)
    has_settings |= "dtype" in op.signature.parameters
    if isinstance(op, Rule) and op.declaration.spec.optional:
        return read(op.formulas.definition, args)[0]
    is_composite = isinstance(op, Rule) and op.name not in PRIMITIVES
    if isinstance(op, Rule) and is_composite and (has_settings or not op.formulas.backward):
        return read(op.formulas.forward, args)[0]
    return node("array", *args, data=op) if has_settings else call(op.name, *args)


def _after(step: Loop, items: Expr, initial: list[Expr], values: dict[Atom, Expr]) -> list[Expr]:
    origins = [(items,), *((items, x) for x in initial)]
    params = [
        node("carried", *origin, data=(x.name, len(values), place))
        for place, (x, origin) in enumerate(zip(step.body.params, origins, strict=True))
    ]
    following = read(step.body, params, values)
    loop = node("loop", items, *params, *initial, *following, data=len(initial))
    return [node("after", loop, data=place) for place in range(len(initial))]


def read(block: Block, args: Sequence[Expr], known: dict[Atom, Expr] | None = None) -> list[Expr]:
    """The results of a graph. `known` gains each of its values."""
    values = {} if known is None else known
    values.update(zip(block.params, args, strict=True))

    def value(atom: Atom) -> Expr:
        return literal(atom.value) if isinstance(atom, Const) else values[atom]

    for step in block.nodes:
        if isinstance(step, Apply) and len(step.results) == 1:
            results = [_applied(step, [*map(value, step.args)])]
        elif isinstance(step, Loop) and not step.conditional:
            results = _after(step, value(step.items), [*map(value, step.initial)], values)
        elif not isinstance(step, If):
            raise Unreadable
        elif (test := value(step.condition)).op == "literal" or test.rational is not None:
            truth = test.data.value if test.op == "literal" else test.rational
            results = read(step.then if truth else step.orelse, (), values)
        else:
            missing = literal(UNASSIGNED.value)
            arms = zip(read(step.then, (), values), read(step.orelse, (), values), strict=True)
            results = [
                node("if", test, *(literal(None) if x is missing else x for x in pair))
                for pair in arms
            ]
        values.update(zip(step.results, results, strict=True))
    return [*map(value, block.results)]


def symbols(rule: Rule) -> list[Expr]:
    """A formula for each argument. One that may be complex holds the imaginary unit."""
    params = rule.params.values()
    doubtful = {x.name for x in params if x.may_be_none or x.kind is ParamKind.CHOICE}
    doubtful.update(rule.declaration.spec.optional)
    units = dict.fromkeys(rule.inputs if rule.declaration.spec.complex else (), (literal(1j),))
    return [
        node("optional" if x in doubtful else "name", *units.get(x, ()), data=x)
        for x in rule.arguments
    ]


@lru_cache(maxsize=1024)
def _templates(rule: Rule) -> tuple[list[Expr], dict[str, Expr], dict[int, Expr]]:
    """A built-in function's arguments, its formulas, and its slope in each input."""
    args = [node("name", data=f"<{name}>") for name in rule.arguments]
    values = read(rule.formulas.forward, args)
    formulas = {"forward": values[0], "definition": read(rule.formulas.definition, args)[0]}
    found = read(rule.formulas.backward, [*args, *values, ONE]) if rule.formulas.backward else []
    same = {values[0]: node(rule.name, *args)}
    same |= {node("zeros_like", x): ZERO for x in args}
    places = map(rule.arguments.index, rule.inputs)
    return args, formulas, {i: replaced(x, same) for i, x in zip(places, found, strict=False)}


def opened(x: Expr, formula: str = "definition") -> Expr:
    """A built-in function's value by one of its rule's formulas."""
    args, formulas, _ = _templates(built_in_rules()[x.op])
    return replaced(formulas[formula], dict(zip(args, x.args, strict=True)))


def partial_slope(x: Expr, place: int) -> Expr:
    """A built-in function's slope in one argument, as its rule gives it."""
    if x.op not in built_in_rules():
        if x.op in ("zeros_like", "ones_like") or PRIMITIVES[x.op].kind is Kind.PREDICATE:
            return ZERO
        raise Unreadable
    args, _, slopes = _templates(built_in_rules()[x.op])
    if place not in slopes:
        raise Unreadable
    return replaced(slopes[place], dict(zip(args, x.args, strict=True)))
