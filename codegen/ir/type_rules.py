"""The type of a primitive's result, from those of its arguments."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from functools import partial
from typing import TYPE_CHECKING, Any

import numpy as np

from . import shapes, types
from .graph import Const
from .shapes import NO_AXES, ONE, Reduced, Shape, Size
from .types import DOUBLE, DType, Holds, Is, Type, numeric

if TYPE_CHECKING:
    from .primitives import Primitive

_OPEN = object()  # in place of a constant that is not known
_ABSENT = types.of_constant(Const(None))


class Call:
    """A primitive on typed arguments. With `weak`, Python's numbers give Python's numbers."""

    def __init__(self, op: Primitive, args: Sequence[Type], weak: bool = False) -> None:
        self.op, self.args, self.weak = op, args, weak

    def __getitem__(self, name: str) -> Type:
        """An argument by its name, or None if the primitive has no such one."""
        place = self.op.places.get(name)
        return _ABSENT if place is None else self.args[place]

    def constant(self, name: str) -> Any:
        found = self[name].constant
        return found.value if found else _OPEN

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


def axes_given(call: Call, name: str = "axis") -> Sequence[int] | None:
    axis = call.constant(name)
    found = axis if isinstance(axis, tuple) else (axis,)
    return found if all(type(x) is int for x in found) else None


# Dtypes


def _asked(call: Call, otherwise: DType) -> DType:
    return otherwise if call["dtype"].is_(Is.NONE) else dtype_given(call["dtype"])


def usual(call: Call) -> DType:
    """Floats stay as they are, though a library may widen narrow ones."""
    found = types.promoted(call.data)
    bits = [x for x in found.precision or () if isinstance(x, int)]
    if found.holds != Holds.FLOAT or not found.precision or max(bits, default=64) < 64:
        holds = Holds.FLOAT if found.holds == Holds.FLOAT else Holds.ANY
        found = DType(holds, None, found.field)
    return _asked(call, found)


def promoted(call: Call) -> DType:
    return types.promoted(map(as_array, call.data))


def joined(call: Call) -> DType:
    return (
        types.promoted(map(as_array, call.args[0].inner))
        if call.args[0].is_(Is.SEQUENCE)
        else call.first.dtype
    )


def as_first(call: Call) -> DType:
    return call.first.dtype


def summed(call: Call) -> DType:
    found = call.first.dtype
    if found.holds != Holds.FLOAT:
        found = DType(found.holds & Holds.FLOAT | Holds.INT, None, found.field)
    return _asked(call, found)


def averaged(call: Call) -> DType:
    return _asked(call, quotient(call.first.dtype))


def real(call: Call) -> DType:
    return usual(call)._replace(field=frozenset())


def maybe_complex(call: Call) -> DType:
    return usual(call)._replace(field=None)


def always(dtype: DType) -> Callable[[Call], DType]:
    return lambda _: dtype


def floats_unless_asked(call: Call) -> DType:
    return _asked(call, types.FLOAT64)


# Shapes


def any_shape(call: Call) -> Shape | None:
    return None if call["shape"] is _ABSENT else shape_given(call["shape"])


def same_shape(call: Call) -> Shape | None:
    return call.first.shape


def same_rank(call: Call) -> Shape | None:
    return (
        None
        if call["axis"] is not _ABSENT and call["axis"].may_be(Is.NONE)
        else shapes.of_rank(call.first.rank)
    )


def along_axis(call: Call) -> Shape | None:
    """The same shape, unless no axis is given and the array is flattened."""
    if call["axis"].is_(Is.NONE):
        return call.first.shape if call.first.rank == 1 else shapes.of_rank(1)
    return call.first.shape if call["axis"].is_integer and call.first.least_rank else None


def as_matrices(call: Call) -> Shape | None:
    return call.first.shape if call.first.least_rank > 1 else shapes.any_matrices()


def without_axes(count: int) -> ShapeRule:
    return lambda call: shapes.batched(lambda x: Shape(x.sizes[:-count]), count, call.first.shape)


def broadcast_of(count: int) -> ShapeRule:
    """That of the first arguments."""
    return lambda call: shapes.broadcast(map(operand_shape, call.args[:count]))


def factor(thin: str, full: str) -> ShapeRule:
    """A factor of m by n matrices, where k is the smaller of the two."""

    def of_matrix(call: Call, shape: Shape) -> Shape:
        *batch, m, n = shape.sizes
        sizes = {"m": m, "n": n, "k": m if m == n else shapes.size_of(("least", m, n))}
        is_thin = call.constant("full_matrices") is False or call.constant("mode") == "reduced"
        known = zip(thin, thin if is_thin else full, strict=True)
        last = (sizes[x] if sizes[x] == sizes[y] and None not in (m, n) else None for x, y in known)
        return Shape((*batch, *last))

    return lambda call: shapes.batched(partial(of_matrix, call), 2, call.first.shape)


def of_pairs(call: Call) -> Shape | None:
    """Matrices, with an entry for each pair of entries of the second argument."""
    pairs = shapes.batched(lambda x: Shape((*x.sizes, x.sizes[-1])), 1, operand_shape(call.args[1]))
    return shapes.broadcast([call.first.shape, pairs])


def of_argument(place: int) -> ShapeRule:
    return lambda call: operand_shape(call.args[place])


def of_last_matrices(call: Call) -> Shape | None:
    """Those of the last argument, in a batch that all the arguments broadcast to."""
    *others, last = map(operand_shape, call.args)
    batches = [shapes.batched(lambda x: Shape((*x.sizes[:-2], ONE, ONE)), 2, x) for x in others]
    return shapes.broadcast([*batches, last])


def product(call: Call) -> Shape | None:
    return shapes.batched(shapes.of_product, 2, *map(operand_shape, call.args[:2]))


def dotted(call: Call) -> Shape | None:
    return product(call) if {as_array(x).rank for x in call.args} <= {1, 2} else None


def reduction(call: Call) -> Shape | None:
    shape, keepdims = call.first.shape, call.constant("keepdims")
    axes, is_all = axes_given(call), call["axis"].is_(Is.NONE)
    keepdims = keepdims if call["keepdims"] is not _ABSENT else False
    if keepdims is _OPEN:
        return None
    found = shapes.reduced(shape, axes, bool(keepdims)) if axes is not None or is_all else None
    if found is None and keepdims and shape:
        return Shape((ONE,) * len(shape.sizes), frozenset([Reduced(shape, call["axis"].value)]))
    return found


def broadcasting_back(call: Call) -> Shape | None:
    """Some shape that broadcasts to the array's, and that no other value is known to have."""
    shape = call.first.shape
    return shape and Shape((), frozenset([Reduced(shape, object())]))


def reshaped(call: Call) -> Shape | None:
    found, sizes = shape_given(call["shape"], trusting=False), call.first.sizes
    long = [x for x in sizes or () if x != ONE]
    if found and len(long) == 1 and [x for x in found.sizes if x != ONE] == [None]:
        return Shape(tuple(long[0] if x is None else x for x in found.sizes))
    return found


def _permuted(call: Call, move: Callable[..., Any], *names: str) -> Shape | None:
    """NumPy moves the axes of an empty stand-in, whose strides then tell them apart."""
    given, adds_axes = [*map(call.constant, names)], move is np.expand_dims

    def moved(shape: Shape) -> Shape:
        stand_in = np.broadcast_to(0, range(2, len(shape.sizes) + 2))
        places = move(stand_in, *given).shape
        return Shape(tuple(ONE if x == 1 else shape.sizes[x - 2] for x in places))

    if _OPEN in given:
        return shapes.of_rank(None if adds_axes else call.first.rank)
    if call.first.shape and call.first.rank is not None:
        return moved(call.first.shape)
    axes = axes_given(call) if adds_axes else None
    if axes and max(axes) < 0:
        return shapes.batched(moved, -min(axes) - len(axes), call.first.shape)
    if move is np.matrix_transpose:
        return shapes.batched(moved, 2, call.first.shape) or shapes.any_matrices()
    return None


def vector(call: Call) -> Shape | None:
    return shapes.of_rank(1)


def squares(call: Call) -> Shape | None:
    return Shape((size_given(call.args[0]),) * 2)


def counted(call: Call) -> Shape | None:
    return Shape((size_given(call.args[0], trusting=False),))


def stacked(call: Call) -> Shape | None:
    arrays, axes = call.args[0], axes_given(call)
    rows = [as_array(x).sizes for x in arrays.inner] if arrays.is_(Is.SEQUENCE) else []
    sizes = next((x for x in rows if x is not None), None)
    if sizes is None or not axes:
        return None
    axis = axes[0] % (len(sizes) + 1)
    count = shapes.size_of(len(arrays.items)) if arrays.items else None
    return Shape((*sizes[:axis], count, *sizes[axis:]))


def concatenated(call: Call) -> Shape | None:
    arrays, axes = call.args[0], axes_given(call)
    rows = [as_array(x).sizes for x in arrays.inner] if arrays.is_(Is.SEQUENCE) else []
    sizes = next((x for x in rows if x), None)
    if sizes is None or not axes:
        return None
    return Shape(tuple(None if i == axes[0] % len(sizes) else x for i, x in enumerate(sizes)))


def solved(call: Call) -> Shape | None:
    return operand_shape(call.args[1]) if call.first.rank == 2 else product(call)


def traced(call: Call) -> Shape | None:
    return NO_AXES if call.first.rank == 2 else None


def diagonal(call: Call) -> Shape | None:
    return shapes.of_rank(rank - 1 if (rank := call.first.rank) else None)


def contracted(call: Call) -> Shape | None:
    equation, operands = call.constant("subscripts"), call["operands"].items
    if not isinstance(equation, str) or "." in equation or "->" not in equation or not operands:
        return None
    left, _, right = equation.replace(" ", "").partition("->")
    sizes: dict[str, list[Shape]] = {label: [] for label in right}
    for labels, operand in zip(left.split(","), operands, strict=False):
        own = as_array(operand).sizes or (None,) * len(labels)
        for label, size in zip(labels, own, strict=False):
            sizes.setdefault(label, []).append(Shape((size,)))
    found = (shapes.broadcast(sizes[label]) for label in right)
    return Shape(tuple(x.sizes[0] if x and x.sizes else None for x in found))


# Whole rules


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
    return view(lambda call: _permuted(call, move, *names))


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


def quotient(dtype: DType) -> DType:
    is_whole = not dtype.holds & Holds.FLOAT
    return DType(Holds.FLOAT, DOUBLE, dtype.field) if is_whole else types.floating(dtype)


def perhaps_real(dtype: DType) -> DType:
    return dtype._replace(field=None) if dtype.field else dtype


def or_floats(dtype: DType) -> DType:
    """An integer to a negative power is a float in Python."""
    return dtype if dtype.holds == Holds.FLOAT else DType(Holds.ANY, None, dtype.field)


def magnitude(dtype: DType) -> DType:
    return dtype._replace(field=frozenset())


def special(dtype: DType) -> DType:
    """SciPy's functions have no loops for narrow floats, or widen them beside a number."""
    found = types.floating(dtype)
    narrow = any(isinstance(x, int) and x < 64 for x in found.precision or ())
    return found._replace(precision=None) if narrow else found


def truths(_: DType) -> DType:
    return types.BOOLEAN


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


def _regardless(found: Type, _: Call) -> Type:
    return found


def fixed(found: Type) -> Rule:
    return partial(_regardless, found)  # which can be pickled, as the rule of a piece of Python


def unchanged(call: Call) -> Type:
    return call.args[0]


def converted(call: Call) -> Type:
    return call.first
