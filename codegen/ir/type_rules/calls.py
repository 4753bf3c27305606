"""A primitive on typed arguments, and what those arguments stand for."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from typing import TYPE_CHECKING, Any

import numpy as np

from .. import shapes, types
from ..graph import Const
from ..shapes import Shape, Size
from ..types import DOUBLE, DType, Holds, Is, Type

if TYPE_CHECKING:
    from ..primitives import Primitive

OPEN = object()  # in place of a constant that is not known
ABSENT = types.of_constant(Const(None))


class Call:
    """A primitive on typed arguments. With `weak`, Python's numbers give Python's numbers."""

    def __init__(self, op: Primitive, args: Sequence[Type], weak: bool = False) -> None:
        self.op, self.args, self.weak = op, args, weak

    def __getitem__(self, name: str) -> Type:
        """An argument by its name, or None if the primitive has no such one."""
        place = self.op.places.get(name)
        return ABSENT if place is None else self.args[place]

    def constant(self, name: str) -> Any:
        found = self[name].constant
        return found.value if found else OPEN

    @property
    def data(self) -> Sequence[Type]:
        return self.op.data(self.args) or self.args

    @property
    def first(self) -> Type:
        return as_array(self.args[0])


Rule = Callable[[Call], Type]
ShapeRule = Callable[[Call], Shape | None]


def as_array(given: Type) -> Type:
    """What `np.asarray` makes of a value."""
    if not given.may_be(Is.CONTAINER | Is.RANGE | Is.FOREIGN) or given.keys == types.SPARSE:
        is_weak = given.is_(Is.NUMBER) and given.dtype.holds != Holds.BOOL
        precision = DOUBLE if is_weak else given.dtype.precision
        unsure = given.may_be(Is.NUMBER) and precision != DOUBLE
        dtype = given.dtype._replace(precision=None if unsure else precision)
        return Type(Is.ARRAY, dtype, given.shape)
    if not given.is_(Is.SEQUENCE) or given.items == () or not (given.items or given.item):
        return Type(Is.ARRAY)
    rows = [as_array(x) for x in given.inner]
    sizes = [x.sizes for x in rows if x.sizes is not None]
    if given.items is None:  # an empty list gives floats, and one axis
        is_flat = sizes == [()] and rows[0].dtype.holds == Holds.FLOAT
        exact = rows[0].dtype.precision == DOUBLE and rows[0].is_real
        dtype = DType(rows[0].dtype.holds | Holds.FLOAT, DOUBLE if exact else None)
        return Type(Is.ARRAY, dtype, shapes.of_rank(1 if is_flat else None))
    shape = Shape((shapes.size_of(len(rows)), *sizes[0])) if sizes else None
    return Type(Is.ARRAY, types.promoted(rows), shape)


def operand_shape(given: Type) -> Shape | None:
    """An operand that may be a container is taken for numeric, as the graph uses it so."""
    return as_array(given).shape if given.is_(Is.SEQUENCE) else given.shape


def size_given(given: Type, trusting: bool = True) -> Size | None:
    """The size that an integer stands for. Unless `trusting`, it may be -1."""
    if given.constant:
        number = given.constant.value
        return shapes.size_of(number) if type(number) is int and number >= 0 else None
    if given.subject and given.subject.sizes:
        return given.subject.sizes[0]
    return shapes.size_of(given.value) if trusting and given.is_integer and given.value else None


def shape_given(given: Type, trusting: bool = True) -> Shape | None:
    """The shape that a tuple or an integer stands for."""
    if given.is_integer:
        return Shape((size_given(given, trusting),))
    if given.is_(Is.SEQUENCE) and given.items is not None:
        return Shape(tuple(size_given(x, trusting) for x in given.items))
    return given.subject.shape if given.subject and given.is_(Is.TUPLE) else None


def dtype_given(given: Type) -> DType:
    if given.constant and isinstance(given.constant.value, str):
        return types.dtype_of(np.dtype(given.constant.value))
    return given.subject.dtype if given.subject else DType()


def of_size(size: Size | None) -> Type:
    if (number := shapes.as_number(size)) is not None:
        return types.of_constant(Const(number))
    subject = None if size is None else Type(Is.ARRAY, shape=Shape((size,)))
    return types.INTEGER._replace(subject=subject, value=size)


def of_shape(shape: Shape | None) -> Type:
    sizes, subject = shapes.exact_sizes(shape), Type(Is.ARRAY, shape=shape)
    if sizes is None:
        return types.SHAPE._replace(subject=subject)
    numbers = tuple(map(shapes.as_number, sizes))
    value = None if None in numbers else Const(numbers)
    return Type(Is.TUPLE, items=tuple(map(of_size, sizes)), subject=subject, value=value)


def of_flag(known: bool | None) -> Type:
    return types.FLAG if known is None else types.of_constant(Const(known))


def axes_given(call: Call) -> Sequence[int] | None:
    axis = call.constant("axis")
    found = axis if isinstance(axis, tuple) else (axis,)
    return found if all(type(x) is int for x in found) else None
