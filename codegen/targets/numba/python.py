"""The pieces of Python that a compiled function holds, in terms of primitives."""

import ast
import builtins
import math
from collections.abc import Callable, Sequence
from functools import cache, partial, reduce
from typing import Any

import numpy as np

from ...ir.external import External
from ...ir.primitives import ALIASES, PRIMITIVES, Primitive
from ...ir.primitives.record import weakly
from ...ir.python_types import library_object, operator_of, operators, parsed
from ...support.patterns import alternatives
from .arithmetic import as_dtype, common_dtype, step, where
from .draft import Draft
from .joins import array, zero_gradient
from .lists import enumerated, items_of, zipped
from .loops import BOOL, FLOAT, INT, Inexpressible, Number, Size
from .table import LOWERINGS, lowers
from .values import Stack, Tensor, Trips, Value, constant, is_constant, tensor

Applying = Callable[[Primitive, Sequence[Value]], Value]
_ATTRIBUTES = {"T": "transpose", "mT": "matrix_transpose", "shape": "shape", "dtype": "dtype"}
_ATTRIBUTES |= {name: name for name in ("ndim", "size", "real")}
_METHODS = {"copy", "sum", "mean", "max", "min", "any", "all", "dot", "ravel", "flatten", "astype"}


@cache
def _by_function() -> dict[Any, Primitive]:
    own = (x for x in PRIMITIVES.values() if x.home.startswith(("numpy", "scipy", "builtins")))
    return {x.implementation(): x for x in own}


def truth(draft: Draft, value: Value) -> Value:
    if is_constant(value) or isinstance(value, tuple | list):
        return bool(value)
    if isinstance(value, Stack | Trips):
        return step(draft, "greater", LOWERINGS["len"](draft, value), 0)
    return _as_pythons(draft, BOOL, LOWERINGS["reshape"](draft, value, ()))


def _as_pythons(draft: Draft, dtype: Any, value: Value) -> Value:
    found = as_dtype(draft, value, dtype)
    if found.shape:
        raise Inexpressible("an array in place of a number")
    if isinstance(found.entry, Number | Size) and not [*getattr(found.entry, "slots", ())]:
        return found.entry.number if isinstance(found.entry, Size) else found.entry.value
    return Tensor(found.entry, (), found.dtype, is_weak=True)


def _choice(draft: Draft, test: Value, first: Value, second: Value) -> Value:
    if is_constant(test := truth(draft, test)):
        return first if test else second
    if tensor(first).shape or tensor(second).shape:
        raise Inexpressible("a choice between arrays")
    found = where(draft, test, first, second)
    return Tensor(found.entry, (), found.dtype, tensor(first).is_weak and tensor(second).is_weak)


def _extreme(comparison: str, draft: Draft, *values: Value) -> Value:
    given = items_of(draft, values[0]) if len(values) == 1 else values
    return reduce(lambda x, y: _choice(draft, step(draft, comparison, y, x), y, x), given)


_BUILTINS: dict[Any, Callable[..., Value]] = {
    abs: lambda draft, x: step(draft, "abs", x),
    bool: truth,
    float: lambda draft, x: _as_pythons(draft, FLOAT, x),
    int: lambda draft, x: _as_pythons(draft, INT, x),
    max: partial(_extreme, "greater"),
    min: partial(_extreme, "less"),
    enumerate: enumerated,
    zip: zipped,
}


@lowers("not")
def _not(draft: Draft, x: Value) -> Value:
    return step(draft, "logical_not", truth(draft, x))


@lowers("chosen_of")
def _chosen_of(draft: Draft, choose: Value, items: Value) -> Value:
    return _BUILTINS[choose](draft, items)


@lowers("common_dtype")
def _common_dtype(draft: Draft, *values: Value, integers: bool = False) -> Value:
    dtype = common_dtype([array(draft, x) for x in values if x is not None])
    return dtype if integers or dtype.kind == "f" else FLOAT


@lowers("result_type")
def _result_type(draft: Draft, *values: Value) -> Value:
    given = (x.type(0) if isinstance(x, np.dtype) else x for x in values)
    return common_dtype([array(draft, x) for x in given])


@lowers("unit_cotangent")
def _unit_cotangent(draft: Draft, name: str, out: Value) -> Value:
    if tensor(out).shape:
        raise Inexpressible("an output that is no number")
    return zero_gradient(draft, out).dtype.type(1)


@lowers("as_like")
def _as_like(draft: Draft, name: str, given: Value, like: Value) -> Value:
    zeros = zero_gradient(draft, array(draft, like))
    found = zeros if given is None else array(draft, given)
    for pair in zip(found.shape, zeros.shape, strict=True):
        draft.equal(*pair)
    return as_dtype(draft, found, zeros.dtype)


@lowers("discard")
def _discard(draft: Draft, value: Value) -> None:
    return None


@lowers("require_fit")
def _require_fit(draft: Draft, result: Value, out: Value, broadcasts: Value) -> None:
    given, target = array(draft, result), tensor(out)
    if not target.shape or given.rank != target.rank or given.dtype.kind != target.dtype.kind:
        raise Inexpressible("an `out` of another rank or kind")
    for pair in zip(given.shape, target.shape, strict=True):
        draft.equal(*pair)


@lowers("require_floats")
def _require_floats(draft: Draft, target: Value) -> None:
    if isinstance(target, Tensor) and target.dtype.kind != "f":
        raise Inexpressible("floats assigned to an array of integers")


@lowers("check_shapes")
def _check_shapes(draft: Draft, op: str, patterns: Sequence[str], /, **arguments: Value) -> None:
    sizes = dict[str, Size]()
    if len(arguments) > len(patterns) or "*" in "".join(patterns):
        raise Inexpressible("a shape that depends on a parameter")
    for pattern, value in zip(patterns, arguments.values(), strict=True):
        shape = () if value is None else array(draft, value).shape
        forms = (
            [*x[1:]]
            if x[:1] == ["..."] and len(x) <= len(shape) + 1
            else x
            if len(x) == len(shape)
            else None
            for x in alternatives(pattern)
        )
        words = next((x for x in forms if x is not None), None)
        if words is None and value is not None:
            raise Inexpressible(f"a rank that {op} does not take")
        for word, size in zip((words or [])[::-1], shape[::-1], strict=False):
            draft.equal(
                size, Size.of(int(word)) if word.isdigit() else sizes.setdefault(word, size)
            )


class Template:
    """Evaluates one external on these arguments."""

    def __init__(self, draft: Draft, apply: Applying, op: External, args: Sequence[Value]) -> None:
        self._draft, self._apply, self._op, self._args = draft, apply, op, args

    def result(self) -> Value:
        node = parsed(self._op.template)
        if not self._op.is_statement:
            return self._value(node)
        raises = self._value(node.test) if isinstance(node, ast.IfExp) else True
        return self._draft.require(tensor(_not(self._draft, raises)).entry)

    def _value(self, node: ast.expr | None) -> Value:
        draft = self._draft
        match node:
            case None:
                return None
            case ast.Name(name) if name[0] == "_" and name[1:].isdigit():
                return self._args[int(name[1:])]
            case ast.Constant(value):
                return value
            case ast.Tuple(items):
                return tuple(map(self._value, items))
            case ast.List(items):
                return [*map(self._value, items)]
            case ast.Slice(lower, upper, stride):
                return slice(*map(self._value, (lower, upper, stride)))
            case ast.UnaryOp(ast.Not(), operand):
                return _not(draft, self._value(operand))
            case ast.Compare(left, [ast.Is() | ast.IsNot() as test], [ast.Constant(None)]):
                return (self._value(left) is None) == isinstance(test, ast.Is)
            case ast.UnaryOp(_, operand) if op := operators().get(operator_of(node)):
                return self._apply(op, [self._value(operand)])
            case ast.BinOp(left, _, right) | ast.Compare(left, [_], [right]) if (
                op := operators().get(operator_of(node))
            ):
                return self._apply(op, [self._value(left), self._value(right)])
            case ast.BinOp(left, ast.BitAnd() | ast.BitOr() as logic, right):
                return self._logic("and" if isinstance(logic, ast.BitAnd) else "or", left, right)
            case ast.UnaryOp(ast.Invert(), operand):
                return self._logic("not", operand)
            case ast.BoolOp(logic, [left, right]):
                first, second = self._value(left), self._value(right)
                return _choice(
                    draft,
                    first,
                    *((first, second) if isinstance(logic, ast.Or) else (second, first)),
                )
            case ast.IfExp(test, then, orelse):
                return _choice(draft, *map(self._value, (test, then, orelse)))
            case ast.Subscript(owner, index):
                return LOWERINGS["getitem"](draft, self._value(owner), self._value(index))
            case ast.Call(function, args, keywords):
                options = {x.arg or "": self._value(x.value) for x in keywords}
                return self._call(function, [*map(self._value, args)], options)
            case ast.Name() | ast.Attribute() if self._is_librarys(node):
                return library_object(node, self._op)
            case ast.Attribute(owner, name):
                given = self._value(owner)
                if isinstance(given, np.dtype):
                    return getattr(given, name)
                if name in _ATTRIBUTES and isinstance(given, Tensor) and not given.is_weak:
                    return LOWERINGS[_ATTRIBUTES[name]](draft, given)
        raise Inexpressible(f"`{ast.unparse(node)}`")

    def _is_librarys(self, node: ast.expr) -> bool:
        return type(library_object(node, self._op)) is not object

    def _logic(self, name: str, *operands: ast.expr) -> Value:
        masks = [tensor(self._value(x)) for x in operands]
        if any(x.dtype != BOOL or (x.is_weak and name == "not") for x in masks):
            raise Inexpressible("an operator on bits")
        return step(self._draft, f"logical_{name}", *masks)

    def _call(self, node: ast.expr, args: list[Value], options: dict[str, Value]) -> Value:
        draft = self._draft
        if isinstance(node, ast.Name) and not self._is_librarys(node) and node.id in LOWERINGS:
            return LOWERINGS[node.id](draft, *args, **options)  # of the support code
        if (
            isinstance(node, ast.Attribute)
            and node.attr in _METHODS
            and not self._is_librarys(node)
        ):
            owner, name = self._value(node.value), node.attr.replace("flatten", "ravel")
            if not isinstance(owner, Tensor) or owner.is_weak:
                raise Inexpressible(f"the method {name} of what is no array")
            return self._function(getattr(np, name), [owner, *args], options)
        return self._function(self._value(node), args, options)

    def _function(self, function: Any, args: list[Value], options: dict[str, Value]) -> Value:
        draft, name = self._draft, getattr(constant(function), "__name__", "")
        if function in _BUILTINS:
            return _BUILTINS[function](draft, *args, **options)
        if isinstance(function, type) and issubclass(function, np.generic):
            return as_dtype(draft, args[0], function)
        op = PRIMITIVES.get(ALIASES.get(name, name))
        if function is getattr(math, name, None) and op and op.by_entry and name != "remainder":
            given = [_as_pythons(draft, FLOAT, x) for x in args]
            found = self._apply(weakly(op), given)
            return _as_pythons(draft, INT, found) if name in ("floor", "ceil", "trunc") else found
        op, is_numpys = _by_function().get(function), function is getattr(np, name, None)
        if (
            is_numpys
            and name in LOWERINGS
            and not (op and (op.by_entry or "operands" in op.places or "shapes" in op.places))
            and len(args) < 3 + (name == "full")
        ):
            draft.require_loop(name)
            return LOWERINGS[name](draft, *args, **options)
        if op and (op.by_entry or len(args) < 3 or function is getattr(builtins, name, None)):
            bound = op.signature.bind(*args, **options)
            bound.apply_defaults()
            given = [*bound.arguments.values()]
            return self._apply(
                op, [tensor(x).strong() if op.syntax and op.by_entry else x for x in given]
            )
        raise Inexpressible(f"the function {name}")
