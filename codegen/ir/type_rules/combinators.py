"""Whole type rules, most of them made of a dtype rule and a shape rule."""

from __future__ import annotations

from collections.abc import Callable
from functools import partial
from typing import Any

from .. import shapes, types
from ..graph import Const
from ..shapes import NO_AXES
from ..types import DOUBLE, DType, Holds, Is, Type, numeric
from .calls import (
    Call,
    Rule,
    ShapeRule,
    as_array,
    dtype_given,
    operand_shape,
)
from .dtype_rules import (
    as_first,
    truths,
    usual,
)
from .shape_rules import (
    any_shape,
    permuted,
)


def array(dtype: Callable[[Call], DType] = usual, shape: ShapeRule = any_shape) -> Rule:
    """At rank 0 it may give a scalar or an array."""

    def rule(call: Call) -> Type:
        found = numeric(dtype(call), shape(call))
        return found._replace(kind=Is.NUMPY) if found.is_(Is.SCALAR) else found

    return rule


def computed(dtype: Callable[[Call], DType], shape: ShapeRule) -> Rule:
    """At rank 0 it gives a scalar, as a ufunc does."""
    return lambda call: numeric(dtype(call), shape(call))


def view(shape: ShapeRule = any_shape) -> Rule:
    return array(as_first, shape)


def moved_axes(move: Callable[..., Any], *names: str) -> Rule:
    of_arrays = view(lambda call: permuted(call, move, *names))

    def rule(call: Call) -> Type:
        found, given = of_arrays(call), call.args[0]
        is_sparse = given.keys == types.SPARSE  # and its transpose is no array either
        return found._replace(kind=given.kind & ~Is.NONE, keys=given.keys) if is_sparse else found

    return rule


def surely_array(dtype: Callable[[Call], DType], shape: ShapeRule) -> Rule:
    return lambda call: numeric(dtype(call), shape(call), is_array=True)


def by_entry(dtype: Callable[[DType], DType] = lambda x: x, is_operator: bool = False) -> Rule:
    """An operator leaves Python's numbers Python's, and a function makes them NumPy's."""

    def rule(call: Call) -> Type:
        given = call.args
        found = dtype(types.promoted(given))
        shape = shapes.broadcast(map(operand_shape, given))
        if not all(x.may_be(Is.NUMBER) for x in given):
            result = numeric(found, shape)
            # Python's complex takes a float64 on its right for one of its own numbers.
            stays = (
                is_operator
                and not call.weak
                and given[0].may_be(Is.NUMBER)
                and not given[0].is_real
            )
            return result._replace(
                kind=result.kind | Is.NUMBER * (stays and result.may_be(Is.SCALAR))
            )
        is_python = all(types.entries(x).is_python for x in given)
        if is_operator or call.weak:
            found = found._replace(precision=frozenset()) if is_python else found
            kind = Is.NUMBER if is_python else Is.NUMBER | numeric(found, shape).kind
            return Type(kind, found, NO_AXES if is_python else shape)
        exact = is_python or found.precision == DOUBLE
        return numeric(found._replace(precision=DOUBLE if exact else None), shape)

    return rule


def compared(call: Call) -> Type:
    """In a rule, Python's own strings and tuples compare as a whole."""
    if call.weak and all(x.is_python for x in call.args):
        return types.FLAG
    return by_entry(truths, is_operator=True)(call)


def arithmetic(dtype: Callable[[DType], DType] = lambda x: x) -> Rule:
    rule = by_entry(dtype, is_operator=True)

    def on_flags_too(call: Call) -> Type:
        found = rule(call)
        if found.may_be(Is.NUMBER) and found.dtype.holds & Holds.BOOL:  # True + True is 2
            found = found._replace(dtype=found.dtype._replace(holds=found.dtype.holds | Holds.INT))
        sequences = found.is_python and any(x.may_be(Is.TUPLE) for x in call.args)
        return types.SETTING if sequences else found

    return on_flags_too


def chosen(call: Call) -> Type:
    """That of `where`."""
    shape, values = shapes.broadcast(map(operand_shape, call.args)), call.args[1:]
    found = types.promoted(values)
    if call.weak and all(x.is_python for x in call.args):
        return Type(Is.NUMBER, found, NO_AXES)
    if all(x.may_be(Is.NUMBER) for x in values):
        found = types.promoted(map(as_array, values))
    return numeric(found, shape, is_array=True)


def filled(call: Call) -> Type:
    is_weak = call.weak and call.args[0].is_python
    return Type(Is.NUMBER, call.args[0].dtype, NO_AXES) if is_weak else call.first


def cast(call: Call) -> Type:
    return numeric(dtype_given(call["dtype"]), call.first.shape, is_array=True)


def part_of(dtype: Callable[[DType], DType]) -> Rule:
    """Elementwise in the first argument, which it may hand back."""

    def rule(call: Call) -> Type:
        first = call.args[0]
        if first.is_python and call.weak:
            return Type(Is.NUMBER, dtype(first.dtype), NO_AXES)
        kind = Is.ARRAY if first.least_rank else Is.NUMPY | first.kind & Is.NUMBER
        return Type(
            kind,
            dtype(first.dtype if first.is_(Is.NUMPY) else call.first.dtype),
            operand_shape(first),
        )

    return rule


def several(*parts: Rule) -> Rule:
    return lambda call: Type(Is.TUPLE, items=tuple(part(call) for part in parts))


def pieces(kind: int) -> Rule:
    """A sequence of parts of the first argument."""
    return lambda call: Type(kind, item=types.lasting(Type(Is.NUMPY, call.first.dtype)))


def _regardless(found: Type, _: object) -> Type:
    return found


def fixed(found: Type) -> Callable[[object], Type]:
    return partial(_regardless, found)  # which can be pickled, as the rule of a piece of Python


def on_constants(call: Call) -> Type:
    """Its very value, where `exact` would take the place of the provers' own model."""
    given = [x.constant.value for x in call.args if x.constant]
    if len(given) < len(call.args):
        return types.SETTING
    return types.of_constant(Const(call.op.implementation()(*given)))


def unchanged(call: Call) -> Type:
    return call.args[0]


def converted(call: Call) -> Type:
    return call.first
