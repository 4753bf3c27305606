"""Interprets a module's functions on any machine, with each call read as the primitive it is.

A function is known by its object, so a new primitive needs nothing here.
"""

import ast
import builtins
from collections import Counter
from collections.abc import Callable, Iterable
from contextlib import suppress
from dataclasses import dataclass
from functools import cache, lru_cache, partial
from itertools import count
from typing import Any

import numpy as np

from ..ir.interpret import Machine
from ..ir.primitives import FINFO, PRIMITIVES, Kind
from ..support import params
from ..support.choosing import fast_where
from ..support.containers import writable
from ..support.copies import deep_copy
from ..support.sums import broadcast_dot, unbroadcast_product
from ..verify.outcomes import OutOfReach
from .running import Loaded, only_hands_over, only_refuses

_OPERATORS: dict[type[ast.AST], str] = {
    **{ast.Add: "add", ast.Sub: "subtract", ast.Mult: "multiply", ast.Div: "divide"},
    **{ast.FloorDiv: "floor_divide", ast.Mod: "remainder", ast.Pow: "power"},
    **{ast.MatMult: "matmul", ast.USub: "negative", ast.Not: "not"},
    **{ast.Lt: "less", ast.LtE: "less_equal", ast.Gt: "greater", ast.GtE: "greater_equal"},
    **{ast.Eq: "equal", ast.NotEq: "not_equal"},
}
_ATTRIBUTES = {"T": "transpose", "mT": "matrix_transpose"}
_REDUCERS = {"np.add.reduce": "sum", "np.maximum.reduce": "max", "np.minimum.reduce": "min"}
_OF_PRODUCTS: dict[Any, str] = {broadcast_dot: "broadcast_sum", unbroadcast_product: "unbroadcast"}
_SHARING = (Kind.VIEW, Kind.PART, Kind.CONTAINER, Kind.STATIC)
_NOWHERE = frozenset[tuple[int, int]]()


class Unreadable(Exception):
    """The source does something whose meaning is not known here, or is not safe."""


@dataclass(slots=True)
class Held:
    """A value, and each buffer that it may lie in, with the writes that this had had by then."""

    value: Any
    memory: frozenset[tuple[int, int]] = frozenset()
    items: tuple["Held", ...] = ()  # of a tuple, where each one's own memory is known


Scope = dict[str, Held]


class _Wanted(tuple[str, ...]):
    """The names of the gradients asked for. `slots` are their places among all the inputs."""

    slots: tuple[int, ...]


@cache
def _primitives() -> dict[Any, str]:
    found = {x.implementation(): name for name, x in PRIMITIVES.items() if x.home}
    del found[np.asarray]  # in a module it only turns a scalar into an array
    found |= {np.float_power: "power", np.result_type: "dtype"}
    return found | {writable: "copy", fast_where: "where"}


@dataclass(frozen=True)
class _Passed:
    """Stands for the argument at this place in a call."""

    place: int


@cache
def _binding(name: str, positional: int, keywords: tuple[str, ...]) -> list[Any]:
    """A primitive's arguments, with their defaults, for one way of calling it."""
    named = {key: _Passed(place) for place, key in enumerate(keywords, positional)}
    try:
        bound = PRIMITIVES[name].signature.bind(*map(_Passed, range(positional)), **named)
    except TypeError as error:
        raise Unreadable(f"{name}: {error}") from None
    bound.apply_defaults()
    return list(bound.arguments.values())


def _filled(argument: Any, passed: list[Held]) -> Any:
    if isinstance(argument, tuple):
        return tuple([_filled(item, passed) for item in argument])
    return passed[argument.place].value if isinstance(argument, _Passed) else argument


def _memory(held: Iterable[Held]) -> frozenset[tuple[int, int]]:
    return _NOWHERE.union(*[x.memory for x in held])


@lru_cache(maxsize=4096)
def _dotted(node: ast.expr) -> str:
    """The text of a dotted name, without the cost of `ast.unparse`."""
    if isinstance(node, ast.Attribute):
        return f"{_dotted(node.value)}.{node.attr}"
    return node.id if isinstance(node, ast.Name) else "(...)"


@lru_cache(maxsize=256)
def _is_constant(node: ast.expr) -> bool:
    return all(x.id == "np" for x in ast.walk(node) if isinstance(x, ast.Name))


class Reader:
    """`names` are those of every input, passed or not; `wrt` is always a tuple of names."""

    def __init__(self, module: Loaded, machine: Machine, names: list[str]) -> None:
        self._module, self._machine, self._names = module, machine, names
        self._buffers, self._writes = count(), Counter[int]()
        self._follows_memory = True

    def ignore_memory(self) -> None:
        """For a question about which operations run, and not about where they write."""
        self._follows_memory = False

    def given(self, value: Any) -> Held:
        return Held(value, frozenset({(next(self._buffers), 0)}))

    def intact(self, held: Held) -> Any:
        for buffer, writes in held.memory if self._writes else ():
            if self._writes.get(buffer, 0) != writes:
                raise Unreadable("an array is used after it may have been overwritten")
        return held.value

    def call(self, function: str, scope: Scope) -> Held:
        return self._function(self._module.functions[function], scope)

    def _function(self, node: ast.FunctionDef, scope: Scope) -> Held:
        *statements, last = node.body
        if not (isinstance(last, ast.Return) and last.value):
            raise Unreadable(f"{node.name} does not end by returning")
        self._block(statements, scope)
        return self._value(last.value, scope)

    def _block(self, statements: list[ast.stmt], scope: Scope) -> None:
        for statement in statements:
            self._statement(statement, scope)

    def _statement(self, node: ast.stmt, scope: Scope) -> None:
        match node:
            case ast.Assign([target], value) | ast.AnnAssign(target, _, ast.expr() as value):
                self._assign(target, self._value(value, scope), scope)
            case ast.AugAssign(ast.Name(name) as target, op, value):
                result = self._value(ast.BinOp(target, op, value), scope)
                scope[name] = self._overwrite(scope[name], result)
            case ast.AugAssign(ast.Subscript(ast.Name(name), index), ast.Add(), value):
                more = self._value(index, scope), self._value(value, scope)
                scope[name] = self._apply("add_at", scope[name], *more)
            case ast.Expr(ast.Call(ast.Attribute(ast.Name(name), "append"), [value])):
                scope[name] = self._apply("append", scope[name], self._value(value, scope))
            case ast.If(test, then, orelse):
                if not (only_refuses(node) or only_hands_over(node)):
                    self._block(then if self._truth(self._value(test, scope)) else orelse, scope)
            case ast.For(target, items, body, []):
                held = self._value(items, scope)
                for item in held.value:
                    self._assign(target, Held(item, held.memory), scope)
                    self._block(body, scope)
            case ast.With([ast.withitem(ast.Call(ast.Name("Quiet")))], body):
                self._block(body, scope)
            case ast.FunctionDef(name, ast.arguments(args=[ast.arg(parameter)])):
                scope[name] = Held(lambda x: self._function(node, {**scope, parameter: x}))
            case ast.Expr(value):
                self._value(value, scope)
            case ast.Pass():
                pass
            case _:
                raise Unreadable(ast.unparse(node))

    def _assign(self, target: ast.expr, held: Held, scope: Scope) -> None:
        match target:
            case ast.Name(name):
                scope[name] = held
            case ast.Tuple(targets) if isinstance(held.value, tuple):
                for inner, item in zip(targets, self.items(held), strict=True):
                    self._assign(inner, item, scope)
            case ast.Tuple(targets):  # such as the factors of a matrix that is only a symbol
                for place, inner in enumerate(targets):
                    self._assign(inner, self._apply("getitem", held, Held(place)), scope)
            case _:
                raise Unreadable(ast.unparse(target))

    def items(self, held: Held) -> list[Held]:
        if not isinstance(held.value, tuple):
            raise Unreadable("a value is unpacked that is not known to be a tuple")
        return list(held.items) or [Held(item, held.memory) for item in held.value]

    def _overwrite(self, target: Held, result: Held) -> Held:
        buffers = {buffer for buffer, _ in target.memory}
        self._writes.update(buffers if self._follows_memory else ())
        return Held(result.value, frozenset((x, self._writes[x]) for x in buffers))

    def _truth(self, held: Held) -> bool:
        (truth,) = self._machine.branch(self.intact(held), lambda: [True], lambda: [False])
        if not isinstance(truth, bool):
            raise OutOfReach("the source branches on a number")
        return truth

    def _apply(self, name: str, *args: Held, **keywords: Held) -> Held:
        if name not in PRIMITIVES:
            raise Unreadable(f"'{name}' is not a primitive")
        primitive, passed = PRIMITIVES[name], [*args, *keywords.values()]
        reads = primitive.kind is not Kind.STATIC and not name.endswith("_like")
        for held in passed if reads and self._writes else ():
            self.intact(held)
        if name in ("pack", "chain"):
            values = [x.value for x in args]
        else:
            binding = _binding(name, len(args), tuple(keywords))
            values = [
                passed[x.place].value if type(x) is _Passed else _filled(x, passed) for x in binding
            ]
        value = self._machine.evaluate(name, values)
        if primitive.kind is Kind.STATIC and name not in ("tuple", "reversed"):
            return Held(value)
        if primitive.changes and name != "append":  # a list of saved values is only ever added to
            return self._overwrite(args[0], Held(value))
        own = self.given(value)
        if primitive.kind not in _SHARING:
            return own
        memory = own.memory | _memory(passed)
        if name == "chain" and all(len(x.items) == 1 for x in args):
            return Held(value, memory, tuple(x.items[0] for x in args))
        return Held(value, memory, args if name == "pack" else ())

    def _tuple(self, nodes: list[ast.expr], scope: Scope) -> Held:
        if ast.Starred not in map(type, nodes):
            return self._apply("pack", *[self._value(x, scope) for x in nodes])
        parts = [
            self._value(x.value, scope)
            if isinstance(x, ast.Starred)
            else self._apply("pack", self._value(x, scope))
            for x in nodes
        ]
        return self._apply("chain", *parts)

    def _global(self, node: ast.expr, scope: Scope) -> Any:
        """The object that a dotted name stands for, or None if it starts at a local."""
        if isinstance(node, ast.Attribute):
            return getattr(self._global(node.value, scope) or object(), node.attr, None)
        if not isinstance(node, ast.Name) or node.id in scope:
            return None
        return self._module.namespace.get(node.id) or vars(builtins).get(node.id)

    def _value(self, node: ast.expr, scope: Scope) -> Held:
        if type(node) is ast.Name and node.id in scope:
            return scope[node.id]
        if type(node) is ast.Call:
            return self._call(node, scope)
        if type(node) is ast.Constant:
            return Held(node.value)
        value = partial(self._value, scope=scope)
        match node:
            case ast.Subscript(ast.Attribute(attr="s_"), index):
                return value(index)
            case ast.Tuple(items) | ast.List(items):
                return self._tuple(items, scope)
            case ast.BinOp(left, ast.Pow(), ast.Constant(0.5)) if _is_constant(left):
                return self._apply("sqrt", value(left))
            case ast.BinOp(left, op, right) if type(op) in _OPERATORS:
                if isinstance(right, ast.Constant) and isinstance(right.value, complex):
                    with suppress(ValueError):
                        return Held(ast.literal_eval(node))
                return self._apply(_OPERATORS[type(op)], value(left), value(right))
            case ast.UnaryOp(op, operand) if type(op) in _OPERATORS:
                return self._apply(_OPERATORS[type(op)], value(operand))
            case ast.BoolOp(op, [*firsts, last]):
                for held in map(value, firsts):
                    if self._truth(held) == isinstance(op, ast.Or):
                        return held
                return value(last)
            case ast.IfExp(test, then, orelse):
                return value(then if self._truth(value(test)) else orelse)
            case ast.Compare(left, [op], [right]):
                return self._comparison(left, op, right, value)
            case ast.Compare(left, [op, *ops], [right, *rights]):
                links = ast.Compare(left, [op], [right]), ast.Compare(right, ops, rights)
                return value(ast.BoolOp(ast.And(), [*links]))
            case ast.Subscript(array, index):
                return self._apply("getitem", value(array), Held(self.intact(value(index))))
            case ast.Slice(lower, upper, step):
                bounds = (value(x) if x else Held(None) for x in (lower, upper, step))
                return self._apply("slice", *bounds)
            case ast.Attribute(ast.Call(ast.Attribute(attr="finfo"), [dtype]), key) if key in FINFO:
                return self._apply(FINFO[key], value(dtype))
            case ast.Attribute() if isinstance(number := self._global(node, scope), float):
                return Held(number)
            case ast.Attribute(owner, name):
                held = value(owner)
                if isinstance(held.value, _Wanted) and name == "slots":
                    return Held(held.value.slots)
                return self._apply(_ATTRIBUTES.get(name, name), held)
        raise Unreadable(ast.unparse(node))

    def _comparison(
        self, left: ast.expr, op: ast.cmpop, right: ast.expr, value: Callable[[ast.expr], Held]
    ) -> Held:
        match left, op, right:
            case ast.Attribute(ast.Attribute(array, "dtype"), "kind"), _, ast.Constant("c"):
                if not isinstance(op, ast.Eq | ast.NotEq):
                    raise Unreadable("a dtype's kind is ordered")
                result = self._apply("iscomplexobj", value(array))
            case _, ast.Is() | ast.IsNot(), ast.Constant(None):
                result = self._apply("is_none", value(left))
            case _, ast.In() | ast.NotIn(), _:
                result = self._apply("contains", value(right), value(left))
            case _:
                return self._apply(_OPERATORS.get(type(op), "is"), value(left), value(right))
        negated = isinstance(op, ast.NotEq | ast.IsNot | ast.NotIn)
        return self._apply("not", result) if negated else result

    def _call(self, node: ast.Call, scope: Scope) -> Held:
        function, text = self._global(node.func, scope), _dotted(node.func)
        args: list[Held] = []
        for arg in node.args:
            starred = isinstance(arg, ast.Starred)
            args += self.items(self._tuple([arg], scope)) if starred else [self._value(arg, scope)]
        keywords = {x.arg or "": self._value(x.value, scope) for x in node.keywords}
        if text in _REDUCERS:
            axis = {} if len(args) > 1 else {"axis": Held(0)}
            return self._apply(_REDUCERS[text], *args, **{**axis, **keywords})
        if function is deep_copy:  # which also takes None and tuples
            return self.given(self.intact(*args))
        if function in _OF_PRODUCTS:
            return self._apply(_OF_PRODUCTS[function], self._apply("multiply", *args[:2]), args[2])
        if function in _primitives():
            out, overwrite = keywords.pop("out", None), keywords.pop("overwrite", None)
            result = self._apply(_primitives()[function], *args, **keywords)
            if out:
                (target,) = (x.value for x in node.keywords if x.arg == "out")
                self._assign(target, result := self._overwrite(out, result), scope)
            return self._overwrite(args[0], result) if overwrite else result
        if function in (np.asarray, bool, float) and len(args) == 1 and not keywords:
            return args[0]
        if getattr(function, "__module__", None) == params.__name__:
            return args[1]  # it checks a param, which already has the kind that was proved
        if text.startswith("_OP."):
            return self._convention(text.removeprefix("_OP."), args)
        if function is None and isinstance(node.func, ast.Attribute):
            return self._method(self._value(node.func.value, scope), node.func.attr, args, keywords)
        raise Unreadable(text)

    def _method(self, owner: Held, name: str, args: list[Held], keywords: dict[str, Held]) -> Held:
        if isinstance(owner.value, _Wanted) and name in ("deliver", "deliver_in_order"):
            chosen = [args[slot] for slot in owner.value.slots] if name == "deliver" else None
            return args[0] if chosen is None else self._apply("pack", *chosen)
        args = [] if name == "copy" else args  # its layout
        if name == "item":
            return owner
        if name == "reshape" and len(args) > 1:
            args = [self._apply("pack", *args)]
        return self._apply(name, owner, *args, **keywords)

    def _convention(self, name: str, args: list[Held]) -> Held:
        """The methods of `Op`, on arguments that need no conversion."""
        match name, args:
            case "arrays" | "floats", _:
                return self._apply("pack", *args)
            case "tangents", [tangents, _]:
                return tangents
            case "accept", [wrt, inputs]:
                wanted = _Wanted(wrt.value)
                wanted.slots = tuple(map(self._names.index, wanted))
                return Held((inputs.value, wanted), inputs.memory)
            case "check_shapes", _:
                return Held(None)
            case "cotangent" | "cotangents", _:
                return self._apply(name, *args)
        raise Unreadable(f"_OP.{name}")
