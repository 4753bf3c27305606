"""How each primitive is spelt in Python."""

import ast
import cmath
import inspect
import math
import re
from collections.abc import Sequence
from typing import Any

from ...ir.external import External
from ...ir.graph import UNASSIGNED, Apply, Atom, Const
from ...ir.inference import Types
from ...ir.primitives import Kind, Primitive
from ...ir.shapes import covers
from ...ir.types import Holds, Is, Type
from .syntax import fill

_PREFIXES = {"numpy": "np.", "numpy.linalg": "np.linalg.", "numpy.fft": "np.fft."}
_NEGATIONS: dict[type[ast.cmpop], ast.cmpop] = {
    ast.Is: ast.IsNot(),
    ast.IsNot: ast.Is(),
    ast.In: ast.NotIn(),
    ast.NotIn: ast.In(),
    ast.Eq: ast.NotEq(),
    ast.NotEq: ast.Eq(),
}
_NAMED_NUMBERS = {math.pi: "np.pi", math.e: "np.e", math.inf: "np.inf"}


def _function(op: Primitive) -> ast.expr:
    return fill(op.function or _PREFIXES.get(op.home, "") + op.attribute)


def literal(value: Any) -> ast.expr:
    if value is UNASSIGNED.value:
        return ast.Constant(None)
    if isinstance(value, Primitive):
        return _function(value)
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
    if isinstance(test, ast.BoolOp) and as_truth:
        opposites = [negation(x, as_truth) for x in test.values]
        if not any(isinstance(x, ast.UnaryOp) for x in opposites):
            return ast.BoolOp(ast.And() if isinstance(test.op, ast.Or) else ast.Or(), opposites)
    return fill("not _0", test)


def without_sign(value: ast.expr) -> ast.expr | None:
    """What a value is minus, if it is written with a sign in front."""
    match value:
        case ast.UnaryOp(ast.USub(), inner):
            return inner
        case ast.BinOp(left, ast.Mult() | ast.Div() as op, right) if found := without_sign(left):
            return ast.BinOp(found, op, right)
    return None


def _is_flag(op: Primitive, parameter: inspect.Parameter, atom: Atom, follows_one: bool) -> bool:
    """A bare True says nothing, so support code gets it by name, and then all that follows."""
    is_own = op.home.startswith("..") and parameter.default is parameter.empty
    return is_own and (follows_one or type(getattr(atom, "value", None)) is bool)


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
        elif _is_flag(op, parameter, atom, bool(keywords)):
            keywords.append(ast.keyword(parameter.name, arg))
        elif parameter.default is parameter.empty or (parameter.name == "axis" and not keywords):
            positional.append(arg)
        elif atom != Const(parameter.default):
            keywords.append(ast.keyword(parameter.name, arg))
    keywords += [ast.keyword(name, value) for name, value in extra.items()]
    return ast.Call(_function(op), positional, keywords)


def spell(node: Apply, args: list[ast.expr], types: Types) -> ast.expr:
    """The expression for a node, given those of its arguments."""
    op = node.op
    assert isinstance(op, Primitive)
    if isinstance(op, External):
        return fill(op.template, *args)
    if op.display:
        return op.display([x for arg in args for x in _spread(arg)] if op.splices else args)
    is_python = types[node.results[0]].is_python
    on_array = bool(args) and _is_array(node, types)
    if found := _specially(node, args, types, on_array):
        return found
    if op.function and not isinstance(_argument(node, "keepdims"), Const):
        # NumPy's stubs let `reduce` take only a literal for keepdims.
        reduction = call(node, args)
        array = args[0] if on_array else fill("np.asarray(_0)", args[0])
        return ast.Call(ast.Attribute(array, op.name), reduction.args[1:], reduction.keywords)
    if op.on_arrays and on_array:
        return fill(op.on_arrays, *args)
    compared = all(isinstance(x, ast.Compare) for x in args) and len(args) > 1
    if op.on_flags and (is_python or (compared and all(types[x].rank == 0 for x in node.args))):
        logic = _chained(fill(op.on_flags, *args))
        flags = all(isinstance(x, ast.Compare | ast.BoolOp | ast.UnaryOp) for x in args)
        return logic if flags or len(args) == 1 else fill("bool(_0)", logic)
    if is_python and types.weak and _leaves_the_reals(node):
        return fill(f"np.{'float_' * (op.name == 'power')}{op.name}(_0, _1).item()", *args)
    if op.kind is Kind.PREDICATE and not is_python and len(set(node.args)) < len(node.args):
        return call(node, args)  # `x == x` would look like a slip
    if op.syntax:
        return fill(op.syntax, *args)
    if is_python and (types.weak or op.is_weak) and op.kind in (Kind.ELEMENTWISE, Kind.PART):
        if op.name == "sqrt" and _is_positive(args[0]):
            return fill("_0 ** 0.5", *args)
        # A NumPy scalar would turn float32 into float64.
        return fill("float(_0)" if op.name in ("real", "imag") else "_0.item()", call(node, args))
    return call(node, args)


def _repeats(given: Type, result: Type) -> bool:
    is_known = given.rank == 0 or (given.rank is not None and result.least_rank > 0)
    return is_known and covers(result.shape, given.shape)


def _is_array(node: Apply, types: Types) -> bool:
    """A rule asks nothing of an optional input but after a test."""
    known = types[node.args[0]]
    return known.has_attributes or (types.weak and known.kind == Is.ARRAY | Is.NONE)


def _specially(node: Apply, args: list[ast.expr], types: Types, on_array: bool) -> ast.expr | None:
    """The spellings that depend on more than a primitive's record."""
    match node.op.name, node.args, args:
        case "writable", _, _ if on_array:
            return fill("_0.copy()", *args)
        case "deep_copy", [value], _ if (
            types[value].is_(Is.NUMPY) and value not in types.unassigned
        ):
            return fill("_0.copy('K')", *args)
        case "add" | "multiply", [Const(complex()), _], _:
            # Python's complex would take a NumPy float for one of its own.
            return fill(getattr(node.op, "syntax", ""), *args[::-1])
        case "divide" | "power", _, [
            ast.Call(ast.Attribute(_, "asarray"), [ast.Constant(float()) as number], []),
            other,
        ] if not types.weak:  # a scalar raises no more than an array does, and is far quicker
            return fill(getattr(node.op, "syntax", ""), fill("np.float64(_0)", number), other)
        case "negative", [x], [
            ast.BinOp(ast.Constant(int() | float() as number), ast.Mult(), y)
        ] if not types.weak and types[x].is_floating and types[x].is_real and number > 0:
            return fill(f"-{number!r} * _0", y)
        case "named_outputs", [_, Const(())], _:
            return args[0]
        case "broadcast_sum", _, [ast.BinOp(left, ast.Mult(), right), axis]:
            return fill("broadcast_dot(_0, _1, _2)", left, right, axis)
        case "pack_dict", _, [keys, *values]:
            return ast.Dict([*_spread(keys)], values)
        case "accumulate", _, [total, more] if any(types[x].is_(Is.NUMERIC) for x in node.args):
            positive = without_sign(more)
            return fill("_0 - _1", total, positive) if positive else fill("_0 + _1", *args)
        case "not", _, [test]:
            return negation(test)
        case "getitem", _, [container, index]:
            return fill("_0[_1]", container, subscript(index))
        case "reduced_size", [_, Const(None)], [ast.Attribute(array, "shape"), _]:
            return fill("_0.size", array)
        case "take", [_, _, Const(None)], _ if on_array:
            return fill("_0.take(_1)", *args)
        case "size", [_, Const(None)], _ if on_array:
            return fill("_0.size", *args)
        case "as_dtype", [x, _], _ if (
            not types.weak and types[x].is_(Is.ARRAY) and types[x].dtype.holds == Holds.BOOL
        ):
            return fill("_0.astype(_1)", *args)
        case "zeros", [_, Const(None)], _:
            return fill("np.zeros(_0)", *args)
        case "unbroadcast", [x, _], _ if not types.weak and _repeats(
            types[x], types[node.results[0]]
        ):
            return fill("np.full(_1, _0)", *args)
        case "unbroadcast", _, _ if not types.weak:  # a few lines, since a file holds a copy
            return fill("summed_to(_0, _1)", *args)
        case "unbroadcast", _, [ast.BinOp(left, ast.Mult(), right), shape] if on_array:
            return fill("unbroadcast_product(_0, _1, _2)", left, right, shape)
        case "unbroadcast" | "unbroadcast_copy", _, [x, shape] if not on_array:
            return call(node, [fill("np.asarray(_0)", x), shape])
        case "expand_dims", [x, Const(int(axis))], _ if (
            not types.weak and types[x].is_(Is.ARRAY) and -1 <= axis <= (types[x].rank or 0)
        ):
            return fill(f"_0[{'..., ' if axis < 0 else ':, ' * axis}None]", args[0])
        case "maximum" | "minimum" | "abs" as name, _, _ if not types.weak and all(
            types[x].is_python and types[x].is_integer for x in (*node.args, *node.results)
        ):
            return ast.Call(fill(name[:3]), args, [])
        case "transpose", [_, Const(None)], _ if on_array:
            return fill("_0.T", args[0])
        case "reshape", _, [array, shape] if on_array and _is_written_out(shape):
            return ast.Call(fill("_0.reshape", array), _spread(shape), [])
    return None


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
    return node.args[[*node.op.signature.parameters].index(name)]


def _is_written_out(shape: ast.expr) -> bool:
    """Whether this is a tuple that cannot be empty."""
    return isinstance(shape, ast.Tuple) and not all(isinstance(x, ast.Starred) for x in shape.elts)


def _spread(arg: ast.expr) -> list[ast.expr]:
    return list(arg.elts) if isinstance(arg, ast.Tuple | ast.List) else [ast.Starred(arg)]


def subscript(index: ast.expr) -> ast.expr:
    """Calls of `slice` in Python's own notation."""
    match index:
        case ast.Subscript(ast.Attribute(_, "s_"), written):
            return written
        case ast.Tuple(elts=items):
            return ast.Tuple([subscript(item) for item in items])
        case ast.Call(func=ast.Name(id="slice"), args=[_, _, _] as bounds):
            lower, upper, step = (
                None if isinstance(x, ast.Constant) and x.value is None else x for x in bounds
            )
            return ast.Slice(lower, upper, step)
    return index
