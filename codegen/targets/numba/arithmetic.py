"""The steps that work entry by entry."""

import operator
from collections.abc import Sequence
from typing import Any

import numpy as np

from ...ir.primitives import PRIMITIVES, Kind, Primitive, Risk
from .draft import Draft, cast
from .joins import array
from .loops import (
    BOOL,
    FLOAT,
    INT,
    ZERO,
    DType,
    Expr,
    Index,
    Inexpressible,
    Size,
    call,
    is_natural,
    outer_bound,
)
from .table import lowers
from .values import Tensor, Value, constant, integer, is_constant, tensor

_NUMBAS = (
    "sign floor ceil trunc sqrt exp exp2 expm1 log log1p log2 log10 sin cos tan sinh cosh tanh "
    "arcsin arccos arctan arcsinh arccosh arctanh arctan2 cbrt hypot copysign logaddexp "
    "logaddexp2 fmax fmin isfinite isinf isnan"
)
_ON_FLOATS = {
    **{name: f"np.{name}({{}})" for name in _NUMBAS.split()},
    **{name: f"{name}({{}})" for name in ("abs", "greater_of", "lesser_of")},
    "maximum": "greater_of(_0, _1)",
    "minimum": "lesser_of(_0, _1)",
    "clip": "lesser_of(greater_of(_0, _1), _2)",
    "square": "_0 ** 2",
    "times": "zero_or_product(_0, _1)",
    "minus_top": "gap_to_top(_0, _1)",
    "power": "np.power(_0, _1)",
}
# The C library's take one number at a time.
_IN_MAPS = {
    name: f"vector_{name}({{}})" for name in ("exp", "expm1", "log", "log1p", "tanh", "logaddexp")
}
# Outside a loop, NumPy is quicker at these, since it takes several entries at once.
_ONE_AT_A_TIME = {"sin", "cos", "tan", "power", "exp2", "log2", "log10"}
_ON_INTEGERS = {
    "abs": "abs(_0)",
    "sign": "np.sign(_0)",
    "maximum": "max(_0, _1)",
    "minimum": "min(_0, _1)",
    "clip": "min(max(_0, _1), _2)",
}
_ON_FLAGS = {
    **dict.fromkeys(("logical_and", "multiply", "minimum"), "_0 & _1"),
    **dict.fromkeys(("logical_or", "add", "maximum"), "_0 | _1"),
    "logical_not": "not _0",
}
# Python's integers have no end, so a kernel declines before one would overflow.
_OF_COUNTS: dict[str, Any] = {
    "add": operator.add,
    "subtract": operator.sub,
    "multiply": operator.mul,
}
_PYTHONS: dict[str, Any] = {
    **_OF_COUNTS,
    "divide": operator.truediv,
    "floor_divide": operator.floordiv,
    "remainder": operator.mod,
    "power": operator.pow,
    "negative": operator.neg,
    "abs": abs,
}


def _sample(value: Tensor) -> Any:
    one = value.dtype.type(1)
    return one.item() if value.is_weak else one


def common_dtype(values: Sequence[Tensor]) -> DType:
    return np.result_type(*map(_sample, values))


def _evaluated(op: Primitive, args: Sequence[Any], is_weak: bool) -> Any:
    with np.errstate(all="ignore"):
        found = (_PYTHONS.get(op.name) if is_weak else None) or op.implementation()
        value = np.asarray(found(*args))[()]
    return value.item() if is_weak else value


def _is_modest(draft: Draft, size: Size) -> bool:
    """Whether it stays far from overflow. For a product, tests before the loops see to that."""
    loose = [x for x in size.slots if x.least is None]
    is_shift = not loose or (len(loose) == 1 and size.slope(loose[0]) in (1, -1))
    if not (is_shift and all(len(x) < 4 and abs(factor) < 1 << 24 for x, factor in size.terms)):
        return False
    for slots, factor in size.terms:
        # A small multiple of a count is safe, but a range may start anywhere.
        is_count = len(slots) == 1 and is_natural(Size.of(slots[0])) and abs(factor) < 1 << 8
        for slot in slots if not is_count and (len(slots) > 1 or abs(factor) > 1) else ():
            own, bits = Size.of(slot), (60 - abs(factor).bit_length()) // len(slots)
            ends = (outer_bound(own, side) or own for side in (-1, 1))
            for end in (x for x in ends if x.number is None or abs(x.number) >> bits):
                draft.require(call(f"abs(_0) < 2**{bits}", end))
    return True


def _on_counts(draft: Draft, op: Primitive, sizes: Sequence[Size], is_weak: bool) -> Value:
    """The result, if polynomials settle it."""
    if op.name == "negative" or op.name in _OF_COUNTS:
        size = _OF_COUNTS.get(op.name, operator.sub)(*(ZERO, *sizes)[-2:])
        if _is_modest(draft, size):
            return integer(size) if is_weak else Tensor(size, (), INT)
    elif op.name == "maximum" and is_natural(sizes[0] - sizes[1]):
        return integer(sizes[0]) if is_weak else Tensor(sizes[0], (), INT)
    elif op.kind is Kind.PREDICATE and op.syntax and op.exact:
        gap = sizes[0] - sizes[1]
        signs = {1} if is_natural(gap - 1) else {0, 1} if is_natural(gap) else {-1, 0, 1}
        answers = {op.exact(x, 0) for x in (signs if gap.number is None else [gap.number])}
        if len(answers) == 1:
            return answers.pop()
    return None


def _is_exported(op: Primitive) -> bool:
    from ...support.native_libraries import special_export  # Numba takes long to import

    return special_export(op.name, len(op.places)) is not None


def _template(draft: Draft, op: Primitive, working: DType, is_weak: bool) -> str:
    if working == BOOL and op.name in _ON_FLAGS:
        return _ON_FLAGS[op.name]
    if op.kind is Kind.PREDICATE and op.syntax:
        return op.syntax
    if working.kind == "f":
        # A module is tested at huge entries, where a series in several numbers may never end.
        is_testable = len(op.places) == 1 or not draft.is_generic
        if op.home.startswith("scipy") and is_testable and _is_exported(op):
            return f"scipy_special({op.name!r}, {{}})"
        found = _IN_MAPS.get(op.name) if draft.is_vector else None
        if found := found or _ON_FLOATS.get(op.name) or op.syntax:
            return found
    elif working.kind == "i" and is_weak and op.name in (*_OF_COUNTS, "power"):
        return f"without_overflow({op.syntax}, {op.syntax.replace('_0', 'float(_0)')})"
    elif (
        working.kind == "i"
        and op.name != "power"
        and (found := _ON_INTEGERS.get(op.name) or op.syntax)
    ):
        return found if working == INT else f"np.{working.name}({found})"
    raise Inexpressible(f"{op.name} of {working}")


def by_entry(draft: Draft, op: Primitive, args: Sequence[Value], is_pythons: bool) -> Value:
    """If `is_pythons`, of Python's numbers it gives one, and raises where Python does."""
    given = [array(draft, x) for x in args]
    is_weak = is_pythons and all(x.is_weak for x in given)
    if all(is_constant(x) and not isinstance(x, tuple | list | np.float32) for x in args):
        return _evaluated(op, args, is_weak)
    sizes = [x.entry for x in given if isinstance(x.entry, Size) and not x.shape]
    if len(sizes) == len(given) and (found := _on_counts(draft, op, sizes, is_weak)) is not None:
        return found
    dtype = np.result_type(_evaluated(op, [*map(_sample, given)], is_weak))
    working = dtype if op.kind is not Kind.PREDICATE else common_dtype(given)
    working = BOOL if op.on_flags else working
    if op.name == "add" and working == BOOL and not any(x.shape for x in given):
        raise Inexpressible("a sum of flags")  # which may be Python's, whose sum is a count
    power = args[1] if op.name == "power" and type(args[1]) in (int, float) else None
    is_small_power = dtype.kind == "f" and power in range(-4, 13)
    divides = op.name in ("divide", "floor_divide", "remainder")
    if is_weak and divides and not (is_constant(args[1]) and args[1]):
        draft.require(call("_0 != 0", given[1].entry))
    if op.name == "power" and dtype.kind == "i" and is_weak:
        draft.require(call("_0 >= 0", given[1].entry))

    def entry(index: Index) -> Expr:
        # Numba widens an integer to float64 as NumPy does, so that needs no cast.
        is_widened = op.syntax and working == FLOAT and any(x.dtype == FLOAT for x in given)
        operands = [
            x.at(index) if is_widened and x.dtype == INT else cast(x, index, working) for x in given
        ]
        if is_small_power or power == 0.5:
            return call("np.sqrt(_0)" if power == 0.5 else f"_0 ** {power:.0f}", operands[0])
        if op.name == "power":
            operands = [cast(x, index, working) for x in given]
        places = ", ".join(f"_{i}" for i in range(len(operands)))
        return call(_template(draft, op, working, is_weak).format(places), *operands)

    shape = draft.broadcast(*(x.shape for x in given))
    is_slow = op.name in _ONE_AT_A_TIME and not (is_small_power or power == 0.5)
    if is_slow and (shape or draft.is_vector) and not draft.recurrences:
        raise Inexpressible(op.name)
    result = draft.computed(shape, dtype, entry, is_weak)
    if is_weak and dtype == FLOAT and op.risk is not Risk.NONE and not divides:
        draft.require(call("np.isfinite(_0)", result.entry))
    return result


def step(draft: Draft, name: str, *args: Value) -> Value:
    return by_entry(draft, PRIMITIVES[name], args, is_pythons=True)


@lowers("where")
def where(draft: Draft, condition: Value, x: Value, y: Value) -> Value:
    test, first, second = (array(draft, value) for value in (condition, x, y))
    dtype, shape = (
        common_dtype([first, second]),
        draft.broadcast(test.shape, first.shape, second.shape),
    )
    return draft.computed(
        shape,
        dtype,
        lambda i: call(
            "select(_0, _1, _2)", cast(test, i, BOOL), cast(first, i, dtype), cast(second, i, dtype)
        ),
    )


@lowers("clip")
def _clip(draft: Draft, a: Value, a_min: Value, a_max: Value) -> Value:
    for name, bound in (("maximum", a_min), ("minimum", a_max)):
        a = a if bound is None else by_entry(draft, PRIMITIVES[name], [a, bound], False)
    return a


@lowers("reciprocal")
def _reciprocal(draft: Draft, x: Value) -> Value:
    if array(draft, x).dtype.kind != "f":
        raise Inexpressible("the reciprocal of an integer")
    return by_entry(draft, PRIMITIVES["divide"], [1, x], False)


@lowers("conj real")
def _real(draft: Draft, x: Value) -> Value:
    return x


@lowers("imag")
def _imag(draft: Draft, x: Value) -> Value:
    return tensor(tensor(x).dtype.type(0)).stretched(tensor(x).shape)


@lowers("as_dtype astype")
def as_dtype(draft: Draft, x: Value, dtype: Value, copy: Value = True) -> Tensor:
    given, wanted = array(draft, x), np.dtype(constant(dtype))
    if given.dtype.kind == "f" and wanted.kind == "i":
        with draft.nest(given.shape) as index:
            draft.require(call(f"abs(_0) < {np.iinfo(wanted).max / 2}", given.at(index)))
    if is_constant(x) and not given.shape:
        is_float = wanted.kind == "f"
        return Tensor(cast(given, (), wanted), (), wanted) if is_float else tensor(wanted.type(x))
    return given.strong() if given.dtype == wanted else draft.copied(given, wanted)


@lowers("in_place")
def _in_place(draft: Draft, result: Value, target: Value, least_ndim: Value = 0) -> Value:
    old = array(draft, target)
    if not old.shape:
        return result
    new = array(draft, result)
    if new.rank != old.rank or not np.can_cast(new.dtype, old.dtype, "same_kind"):
        raise Inexpressible("a change in place of a shape or a dtype")
    for pair in zip(new.shape, old.shape, strict=True):
        draft.equal(*pair)
    return as_dtype(draft, new, old.dtype)


@lowers("accumulate")
def accumulate(draft: Draft, total: Value, more: Value) -> Value:
    if total is None or more is None:
        return more if total is None else total
    if isinstance(total, dict):
        return {key: accumulate(draft, total.get(key), more.get(key)) for key in total | more}
    if isinstance(total, tuple | list) and isinstance(more, tuple | list):
        return [accumulate(draft, *pair) for pair in zip(total, more, strict=True)]
    return step(draft, "add", total, more)
