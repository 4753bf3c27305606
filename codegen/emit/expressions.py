"""How each primitive is spelt in Python."""

import ast
import cmath
import inspect
import math
import re
from collections.abc import Callable, Sequence
from functools import lru_cache
from typing import Any

from ..ir.external import External
from ..ir.graph import UNASSIGNED, Apply, Atom, Const
from ..ir.primitives import Kind, Primitive
from ..optimize.facts import Facts, Precision

OPERATORS = {
    "add": "+",
    "subtract": "-",
    "multiply": "*",
    "divide": "/",
    "floor_divide": "//",
    "remainder": "%",
    "power": "**",
}
_SYNTAX = {
    **{name: f"_0 {symbol} _1" for name, symbol in OPERATORS.items()},
    "negative": "-_0",
    "matmul": "_0 @ _1",
    "less": "_0 < _1",
    "less_equal": "_0 <= _1",
    "greater": "_0 > _1",
    "greater_equal": "_0 >= _1",
    "equal": "_0 == _1",
    "not_equal": "_0 != _1",
    "is_none": "_0 is None",
    "contains": "_1 in _0",
    "getitem": "_0[_1]",
    "reversed": "_0[::-1]",  # an iterator would be spent before the backward loop ran
    "alias": "_0",
    "unpack": "_0",
    "restore": "_0",
    "dtype": "np.result_type(_0)",
    "largest_float": "np.finfo(_0).max",
    "float_epsilon": "np.finfo(_0).eps",
    "cotangent": "_OP.cotangent(_0, _1, _2)",
    "cotangents": "_OP.cotangents(_0, _1)",
}
# Quicker than the functions of the same name, but Python's numbers lack them.
_ON_ARRAYS = {
    "shape": "_0.shape",
    "ndim": "_0.ndim",
    "dtype": "_0.dtype",
    "iscomplexobj": "_0.dtype.kind == 'c'",
    "conj": "_0.conj()",
    "size": "_0.size",
    "real": "_0.real",
    "imag": "_0.imag",
    "reshape": "_0.reshape(_1)",
    "transpose": "_0.transpose(_1)",
    "matrix_transpose": "_0.mT",
    "take": "_0.take(_1, _2)",
}
_ON_FLAGS = {"logical_and": "_0 and _1", "logical_or": "_0 or _1", "logical_not": "not _0"}
_REDUCERS = {"sum": "np.add.reduce", "max": "np.maximum.reduce", "min": "np.minimum.reduce"}
_PREFIXES = {"numpy": "np.", "numpy.linalg": "np.linalg.", "numpy.fft": "np.fft."}
_NEGATIONS: dict[type[ast.cmpop], ast.cmpop] = {
    ast.Is: ast.IsNot(),
    ast.IsNot: ast.Is(),
    ast.In: ast.NotIn(),
    ast.NotIn: ast.In(),
    ast.Eq: ast.NotEq(),
    ast.NotEq: ast.Eq(),
}
_DISPLAYS: dict[str, Callable[[list[ast.expr]], ast.expr]] = {
    **dict.fromkeys(("pack", "chain", "record"), ast.Tuple),
    **dict.fromkeys(("pack_list", "chain_lists"), ast.List),
}
_NAMED_NUMBERS = {math.pi: "np.pi", math.e: "np.e", math.inf: "np.inf"}


@lru_cache(maxsize=4096)
def _parsed(template: str) -> ast.expr:
    return ast.parse(template, mode="eval").body


def fill(template: str, *args: ast.expr) -> ast.expr:
    """An expression in which _0, _1, ... stand for the arguments."""

    def copied(node: Any) -> Any:
        if isinstance(node, list):
            return [copied(item) for item in node]
        if isinstance(node, ast.Name) and node.id[0] == "_" and node.id[1:].isdigit():
            return args[int(node.id[1:])]
        if isinstance(node, ast.AST) and node._fields:
            return type(node)(**{name: copied(value) for name, value in ast.iter_fields(node)})
        return node

    filled: ast.expr = copied(_parsed(template))
    return filled


def literal(value: Any) -> ast.expr:
    if value is UNASSIGNED.value:
        return ast.Constant(None)
    if isinstance(value, tuple):
        return ast.Tuple([literal(item) for item in value])
    if isinstance(value, float) and abs(value) in _NAMED_NUMBERS:
        return fill("-" * (value < 0) + _NAMED_NUMBERS[abs(value)])
    if isinstance(value, slice):
        return fill("slice(_0, _1, _2)", *map(literal, (value.start, value.stop, value.step)))
    if isinstance(value, range) and (value.start, value.step) == (0, 1):
        return fill(f"range({value.stop})")
    if isinstance(value, float | complex) and not cmath.isfinite(value):
        return fill("np.nan" if isinstance(value, float) else f"complex({str(value)!r})")
    return fill("..." if value is ... else repr(value))


def wrapped_string(text: str) -> str:
    """A long string as adjacent literals, which Black puts on lines of their own."""
    return " ".join(map(repr, re.findall(r"(?s).{1,60}(?:\s|\Z)|.{60}", text)))


def string(text: str) -> str:
    """A literal that fits on its line, however it is indented in a function."""
    return wrapped_string(text) if len(text) > 72 else repr(text)


def negation(test: ast.expr, as_truth: bool = False) -> ast.expr:
    if isinstance(test, ast.Compare) and len(test.ops) == 1 and type(test.ops[0]) in _NEGATIONS:
        return ast.Compare(test.left, [_NEGATIONS[type(test.ops[0])]], test.comparators)
    if isinstance(test, ast.UnaryOp) and isinstance(test.op, ast.Not) and as_truth:
        return test.operand
    return fill("not _0", test)


def call(node: Apply, args: Sequence[ast.expr], **extra: ast.expr) -> ast.Call:
    """A primitive as a call of its function."""
    op = node.op
    assert isinstance(op, Primitive)
    positional: list[ast.expr] = []
    keywords = []
    for parameter, atom, arg in zip(op.signature.parameters.values(), node.args, args, strict=True):
        if parameter.kind is inspect.Parameter.VAR_POSITIONAL:
            positional += _spread(arg)
        elif parameter.name == "axis" and op.kind is Kind.REDUCTION and isinstance(atom, Const):
            keywords.append(ast.keyword("axis", arg))
        elif parameter.default is parameter.empty or parameter.name in ("axis", "k"):
            positional.append(arg)
        elif atom != Const(parameter.default):
            keywords.append(ast.keyword(parameter.name, arg))
    keywords += [ast.keyword(name, value) for name, value in extra.items()]
    function = _REDUCERS.get(op.name) or _PREFIXES.get(op.home, "") + op.attribute
    return ast.Call(fill(function), positional, keywords)


def spell(node: Apply, args: list[ast.expr], facts: Facts) -> ast.expr:
    """The expression for a node, given those of its arguments."""
    op = node.op
    assert isinstance(op, Primitive)
    is_python = facts[node.results[0]].precision is Precision.PYTHON
    if isinstance(op, External):
        return fill(op.template, *args)
    if op.name in _DISPLAYS:
        items = [x for arg in args for x in _spread(arg)] if "chain" in op.name else args
        return _DISPLAYS[op.name](items)
    if op.name == "writable" and facts.is_surely_array(node.args[0]):
        return fill("_0.copy()", *args)
    if op.name in ("add", "multiply") and isinstance(getattr(node.args[0], "value", 0), complex):
        args = args[::-1]  # Python's complex would take a NumPy float for one of its own
    if op.name == "named_outputs" and node.args[1] == Const(()):
        return args[0]
    if op.name == "broadcast_sum" and isinstance(getattr(args[0], "op", None), ast.Mult):
        assert isinstance(args[0], ast.BinOp)
        return fill("broadcast_dot(_0, _1, _2)", args[0].left, args[0].right, args[1])
    if op.name == "unstack":
        return fill("np.unstack(_0, axis=_1)", *args)
    if op.name == "pack_dict":
        return ast.Dict([*_spread(args[0])], args[1:])
    if op.name == "accumulate" and any(map(facts.is_surely_array, node.args)):
        return fill("_0 + _1", *args)
    if op.name == "not":
        return negation(args[0])
    if op.name == "getitem":
        args = [args[0], subscript(args[1])]
    if op.name == "size" and node.args[1] != Const(None):
        return call(node, args)
    if op.name.startswith("unbroadcast") and not facts[node.args[0]].is_array:
        args = [fill("np.asarray(_0)", args[0]), args[1]]
    if op.name == "transpose" and node.args[1] == Const(None) and facts[node.args[0]].is_array:
        return fill("_0.T", args[0])
    if op.name == "reshape" and facts[node.args[0]].is_array and _is_written_out(args[1]):
        return ast.Call(fill("_0.reshape", args[0]), _spread(args[1]), [])
    if op.name in _REDUCERS and not isinstance(_argument(node, "keepdims"), Const):
        # NumPy's stubs let `reduce` take only a literal for keepdims.
        reduction = call(node, args)
        array = args[0] if facts[node.args[0]].is_array else fill("np.asarray(_0)", args[0])
        return ast.Call(ast.Attribute(array, op.name), reduction.args[1:], reduction.keywords)
    if op.name in _ON_ARRAYS and facts[node.args[0]].is_array:
        return fill(_ON_ARRAYS[op.name], *args)
    if op.name in _ON_FLAGS and is_python:
        logic = _chained(fill(_ON_FLAGS[op.name], *args))
        tests = op.name == "logical_not" or all(isinstance(x, ast.Compare) for x in args)
        return logic if tests else fill("bool(_0)", logic)
    if is_python and _leaves_the_reals(node):
        return fill(f"np.{'float_' * (op.name == 'power')}{op.name}(_0, _1).item()", *args)
    if op.kind is Kind.PREDICATE and not is_python and len(set(node.args)) < len(node.args):
        return call(node, args)  # `x == x` would look like a slip
    if op.name in _SYNTAX:
        return fill(_SYNTAX[op.name], *args)
    if is_python and op.name == "sqrt" and _is_positive(args[0]):
        return fill("_0 ** 0.5", *args)
    if is_python and op.kind in (Kind.ELEMENTWISE, Kind.PART):
        # A NumPy scalar would turn float32 into float64.
        return fill("float(_0)" if op.name in ("real", "imag") else "_0.item()", call(node, args))
    return call(node, args)


def _chained(logic: ast.expr) -> ast.expr:
    """`a <= b and b <= c` as `a <= b <= c`."""
    match logic:
        case ast.BoolOp(ast.And(), [ast.Compare() as first, ast.Compare() as second]) if ast.dump(
            first.comparators[-1]
        ) == ast.dump(second.left):
            return ast.Compare(
                first.left, first.ops + second.ops, first.comparators + second.comparators
            )
    return logic


def _is_positive(value: ast.expr) -> bool:
    """Whether it is made of positive constants alone, so that Python's arithmetic is safe."""
    match value:
        case ast.BinOp(left, ast.Add() | ast.Mult() | ast.Div(), right):
            return _is_positive(left) and _is_positive(right)
        case ast.Constant(int() | float() as number):
            return number > 0
    return ast.unparse(value) in ("np.pi", "np.e")


def _leaves_the_reals(node: Apply) -> bool:
    """Whether Python might raise or go complex, where NumPy gives a value for `where` to drop."""
    if node.op.name not in ("divide", "power"):
        return False
    first, second = (x.value if isinstance(x, Const) else None for x in node.args)
    if node.op.name == "divide":
        return not second
    positive_base = isinstance(first, int | float) and first > 0
    return not (positive_base or (isinstance(second, int) and second >= 0))


def _argument(node: Apply, name: str) -> Atom:
    return node.args[list(node.op.signature.parameters).index(name)]


def _is_written_out(shape: ast.expr) -> bool:
    """Whether this is a tuple that cannot be empty."""
    return isinstance(shape, ast.Tuple) and not all(isinstance(x, ast.Starred) for x in shape.elts)


def _spread(arg: ast.expr) -> list[ast.expr]:
    return list(arg.elts) if isinstance(arg, ast.Tuple | ast.List) else [ast.Starred(arg)]


def subscript(index: ast.expr) -> ast.expr:
    """Calls of `slice` in Python's own notation."""
    match index:
        case ast.Tuple(elts=items):
            return ast.Tuple([subscript(item) for item in items])
        case ast.Call(func=ast.Name(id="slice"), args=[_, _, _] as bounds):
            lower, upper, step = (
                None if isinstance(x, ast.Constant) and x.value is None else x for x in bounds
            )
            return ast.Slice(lower, upper, step)
    return index
