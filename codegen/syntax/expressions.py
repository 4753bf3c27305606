"""Expressions: operators, calls, attributes and indexing."""

import ast
import inspect
from collections.abc import Callable, Sequence
from functools import reduce
from itertools import groupby

from ..errors import UserError, suggestion
from ..ir.builder import Builder
from ..ir.graph import Atom, Const, Operation, Var
from ..ir.primitives import FINFO, PRIMITIVES
from .limits import Meter, OverLimit
from .source import FaultyRule, Names, Source

Variables = dict[str, Atom]

_OPERATORS: dict[type[ast.AST], str] = {
    ast.Add: "add",
    ast.Sub: "subtract",
    ast.Mult: "multiply",
    ast.Div: "divide",
    ast.FloorDiv: "floor_divide",
    ast.Mod: "remainder",
    ast.Pow: "power",
    ast.MatMult: "matmul",
    ast.BitAnd: "logical_and",
    ast.BitOr: "logical_or",
    ast.USub: "negative",
    ast.Invert: "logical_not",
    ast.Not: "not",
    ast.Lt: "less",
    ast.LtE: "less_equal",
    ast.Gt: "greater",
    ast.GtE: "greater_equal",
    ast.Eq: "equal",
    ast.NotEq: "not_equal",
}
_PROPERTIES = {
    "T": "transpose",
    "mT": "matrix_transpose",
    **{name: name for name in ("shape", "ndim", "size", "dtype", "real", "imag")},
}
_METHODS = (
    "clip",
    "conj",
    "conjugate",
    "copy",
    "max",
    "mean",
    "min",
    "reshape",
    "sum",
    "transpose",
)


def choose(
    builder: Builder,
    condition: Atom,
    then: Callable[[Builder], Atom],
    orelse: Callable[[Builder], Atom],
) -> Atom:
    """One of two values. Two tuples of one length are merged item by item."""
    truth = builder.decided(condition)
    if truth is not None:
        return (then if truth else orelse)(builder)
    first, second = builder.arm(condition, True), builder.arm(condition, False)
    left, right = then(first), orelse(second)
    lefts, rights = first.items(left), second.items(right)
    if lefts and rights and len(lefts) == len(rights):
        items = builder.join(condition, first.block((), lefts), second.block((), rights))
        return builder.primitive("pack", *items)
    return builder.join(condition, first.block((), [left]), second.block((), [right]))[0]


class Expressions:
    """Adds the nodes of an expression to a builder."""

    def __init__(
        self, source: Source, names: Names, builder: Builder, scope: Variables, meter: Meter
    ) -> None:
        self.source = source
        self.names = names
        self.builder = builder
        self.scope = scope
        self.meter = meter

    def error(self, node: ast.expr | ast.stmt, message: str) -> UserError:
        return UserError(message, self.source.locate(node))

    def value(self, node: ast.expr) -> Atom:
        """After a mistake that was noted, a value of which nothing is known."""
        self.meter.count()
        try:
            return self.measured(node, self._value(node))
        except UserError as error:
            self.names.report(error)
        except FaultyRule:
            pass
        return Var()

    def measured(self, node: ast.expr | ast.stmt, value: Atom) -> Atom:
        try:
            self.meter.check(self.builder, value)
        except OverLimit as error:
            raise self.error(node, str(error)) from None
        return value

    def _value(self, node: ast.expr) -> Atom:
        match node:
            case ast.Constant(value=value) if not isinstance(value, bytes):
                return Const(value)
            case ast.Name(id=name) if name in self.scope:
                return self.scope[name]
            case ast.Name() | ast.Attribute() if self._dotted(node):
                found = self._lookup(node)
                if isinstance(found, Const):
                    return found
                raise self.error(node, f"'{found.name}' is a function here; call it")
            case ast.Attribute():
                return self._attribute(node)
            case ast.BinOp(left=left, op=op, right=right):
                return self.operator(node, op, self.value(left), self.value(right))
            case ast.UnaryOp(op=ast.UAdd(), operand=operand):
                return self.value(operand)
            case ast.UnaryOp(op=op, operand=operand):
                return self.operator(node, op, self.value(operand))
            case ast.Compare():
                return self._comparison(node)
            case ast.BoolOp():
                return self._logic(node.op, node.values)
            case ast.IfExp(test=test, body=body, orelse=orelse):
                condition = self.value(test)
                return choose(self.builder, condition, self._later(body), self._later(orelse))
            case ast.Tuple(elts=items) | ast.List(elts=items):
                return self._tuple(items)
            case ast.Subscript(value=array, slice=index):
                return self._primitive(node, "getitem", self.value(array), self.value(index))
            case ast.Slice(lower=lower, upper=upper, step=step):
                bounds = [self.value(x) if x else Const(None) for x in (lower, upper, step)]
                return self._primitive(node, "slice", self._primitive(node, "pack", *bounds))
            case ast.Call():
                return self._call(node)
        raise self.error(node, f"a formula cannot hold `{ast.unparse(node)}`; use array operations")

    def operator(self, node: ast.expr | ast.stmt, op: ast.AST, *args: Atom) -> Atom:
        if isinstance(op, ast.BitXor):
            raise self.error(node, "'^' is not a power in Python; write '**'")
        if type(op) not in _OPERATORS:
            raise self.error(node, "a formula cannot shift bits")
        return self._primitive(node, _OPERATORS[type(op)], *args)

    def _primitive(self, node: ast.expr | ast.stmt, name: str, *args: Atom) -> Atom:
        return self.builder.primitive(name, *args, position=self.source.locate(node))

    def _within(self, builder: Builder) -> "Expressions":
        return Expressions(self.source, self.names, builder, self.scope, self.meter)

    def _later(self, node: ast.expr) -> Callable[[Builder], Atom]:
        return lambda builder: self._within(builder).value(node)

    def _dotted(self, node: ast.expr) -> str | None:
        """The text of a name such as `np.linalg.solve`, unless it starts at a variable."""
        if isinstance(node, ast.Attribute):
            owner = self._dotted(node.value)
            return owner and f"{owner}.{node.attr}"
        return node.id if isinstance(node, ast.Name) and node.id not in self.scope else None

    def _lookup(self, node: ast.expr) -> Operation | Const:
        dotted = self._dotted(node) or ""
        try:
            return self.names.lookup(dotted)
        except LookupError as error:
            local = suggestion(dotted, self.scope)
            message = f"unknown name '{dotted}'{local}" if local else error.args[0]
            raise self.error(node, message) from None

    def _attribute(self, node: ast.Attribute) -> Atom:
        match node:
            case ast.Attribute(value=ast.Call(func=function, args=[dtype]), attr=key) if (
                key in FINFO and (self._dotted(function) or "").endswith("finfo")
            ):
                return self._primitive(node, FINFO[key], self.value(dtype))
        if node.attr not in _PROPERTIES:
            hint = suggestion(node.attr, _PROPERTIES)
            raise self.error(node, f"a formula cannot read '.{node.attr}'{hint}")
        return self._bind(node, self.names.builtin(_PROPERTIES[node.attr]), [node.value], [])

    def _comparison(self, node: ast.Compare) -> Atom:
        values = [self.value(x) for x in (node.left, *node.comparators)]
        tests = []
        for op, left, right in zip(node.ops, values, values[1:], strict=False):
            if isinstance(op, ast.Is | ast.IsNot):
                if right != Const(None):
                    raise self.error(node, "'is' compares with None only; write '=='")
                test = self._primitive(node, "is_none", left)
            elif isinstance(op, ast.In | ast.NotIn):
                test = self._primitive(node, "contains", right, left)
            else:
                test = self.operator(node, op, left, right)
            negated = isinstance(op, ast.IsNot | ast.NotIn)
            tests.append(self._primitive(node, "not", test) if negated else test)
        return reduce(lambda a, b: self._primitive(node, "logical_and", a, b), tests)

    def _logic(self, op: ast.boolop, operands: Sequence[ast.expr]) -> Atom:
        first = self.value(operands[0])
        if len(operands) == 1:
            return first

        def rest(builder: Builder) -> Atom:
            return self._within(builder)._logic(op, operands[1:])

        if isinstance(op, ast.And):
            return choose(self.builder, first, rest, lambda _: first)
        return choose(self.builder, first, lambda _: first, rest)

    def _tuple(self, items: Sequence[ast.expr]) -> Atom:
        if not any(isinstance(item, ast.Starred) for item in items):
            return self.builder.primitive("pack", *map(self.value, items))
        parts: list[Atom] = []
        for starred, run in groupby(items, lambda item: isinstance(item, ast.Starred)):
            values = [self.value(x.value if isinstance(x, ast.Starred) else x) for x in run]
            parts += values if starred else [self.builder.primitive("pack", *values)]
        return parts[0] if len(parts) == 1 else self.builder.primitive("chain", *parts)

    def _call(self, node: ast.Call) -> Atom:
        function, args = node.func, list(node.args)
        if self._dotted(function):
            try:
                op = self._lookup(function)
            except (UserError, FaultyRule):
                for arg in (*args, *(keyword.value for keyword in node.keywords)):
                    self.value(arg.value if isinstance(arg, ast.Starred) else arg)  # their faults
                raise
            if isinstance(op, Const):
                raise self.error(node, f"'{ast.unparse(function)}' is not a function")
            return self._bind(node, op, args, node.keywords)
        if not isinstance(function, ast.Attribute):
            raise self.error(node, f"'{ast.unparse(function)}' is a value here, not a function")
        if function.attr not in _METHODS:
            hint = suggestion(function.attr, _METHODS)
            raise self.error(node, f"a formula cannot call '.{function.attr}()'{hint}")
        if function.attr in ("reshape", "transpose") and len(args) > 1:
            args = [ast.copy_location(ast.Tuple(args, ast.Load()), node)]
        op = self.names.builtin(function.attr)
        return self._bind(node, op, [function.value, *args], node.keywords)

    def _bind(
        self, node: ast.expr, op: Operation, args: list[ast.expr], keywords: list[ast.keyword]
    ) -> Atom:
        if any(keyword.arg is None for keyword in keywords):
            raise self.error(node, "a formula cannot use '**' in a call; name each argument")
        try:
            bound = op.signature.bind(*args, **{k.arg or "": k.value for k in keywords})
        except TypeError as error:
            primitive = PRIMITIVES.get(op.name)
            if primitive and len(primitive.signature.parameters) > len(op.signature.parameters):
                return self._bind(node, primitive, args, keywords)  # it takes more than its rule
            raise self.error(node, f"{op.name}{op.signature}: {error}") from None
        values = []
        for name, parameter in op.signature.parameters.items():
            if parameter.kind is inspect.Parameter.VAR_POSITIONAL:
                values.append(self._tuple(bound.arguments.get(name, ())))
            elif name in bound.arguments:
                values.append(self.value(bound.arguments[name]))
                if name == "axis" and isinstance(getattr(values[-1], "value", None), float):
                    hint = f"; to compare with a number, use {op.name}imum" * (
                        op.known_as in ("max", "min")
                    )
                    raise self.error(bound.arguments[name], f"an axis must be an integer{hint}")
            else:
                values.append(Const(parameter.default))
        return self.builder.emit(op, values, self.source.locate(node))[0]
