"""The steps that only spell the entries of an array in another order, and those that measure it."""

from collections.abc import Sequence

import numpy as np
from numpy.lib.array_utils import normalize_axis_index, normalize_axis_tuple

from ...support.arrays import reduced_axes
from .draft import Draft, cast
from .joins import array, with_axis
from .loops import BOOL, ONE, ZERO, Index, Inexpressible, Load, Size, Slot, call, product
from .table import lowers
from .values import Stack, Tensor, Value, axes, constant, integer, shape_of, size_of, tensor


@lowers("alias like copy writable deep_copy")
def _same(draft: Draft, value: Value, *others: Value) -> Value:
    if isinstance(value, Stack):
        raise Inexpressible("a copy of a list")
    return value


@lowers("shape")
def _shape(draft: Draft, a: Value) -> tuple[Value, ...]:
    return tuple(map(integer, array(draft, a).shape))


@lowers("ndim")
def _ndim(draft: Draft, a: Value) -> int:
    return array(draft, a).rank


@lowers("size")
def _size(draft: Draft, a: Value, axis: Value = None) -> Value:
    return reduced_size(draft, _shape(draft, a), axis)


@lowers("dtype")
def _dtype(draft: Draft, a: Value) -> Value:
    return array(draft, a).dtype


@lowers("iscomplexobj")
def _is_complex(draft: Draft, x: Value) -> bool:
    return array(draft, x).dtype.kind == "c"


@lowers("holds_floats")
def _holds_floats(draft: Draft, x: Value) -> bool:
    return array(draft, x).dtype.kind == "f"


def _limit(name: str, attribute: str) -> None:
    @lowers(name)
    def lowered(draft: Draft, dtype: Value) -> Value:
        if draft.is_generic:
            return Tensor(call(f"np.finfo(np.{dtype.name}).{attribute}"), (), dtype)
        return float(getattr(np.finfo(dtype), attribute))


_limit("largest_float", "max")
_limit("float_epsilon", "eps")


@lowers("cotangent")
def _cotangent(draft: Draft, g: Value, shape: Value, dtype: Value) -> Value:
    for pair in zip(tensor(g).shape, shape_of(shape), strict=True):
        draft.equal(*pair)
    return g


@lowers("broadcast_shapes")
def _broadcast_shapes(draft: Draft, shapes: Value) -> Value:
    return tuple(map(integer, draft.broadcast(*map(shape_of, shapes))))


@lowers("reduced_shape")
def reduced_shape(draft: Draft, shape: Value, axis: Value, keepdims: Value) -> Value:
    gone = reduced_axes(shape, constant(axis))
    return tuple(1 if i in gone else x for i, x in enumerate(shape) if keepdims or i not in gone)


@lowers("reduced_size")
def reduced_size(draft: Draft, shape: Value, axis: Value) -> Value:
    return integer(product(size_of(shape[i]) for i in reduced_axes(shape, constant(axis))))


@lowers("transpose")
def transpose(draft: Draft, a: Value, order: Value = None) -> Tensor:
    given = array(draft, a)
    every = range(given.rank)
    order = every[::-1] if order is None else normalize_axis_tuple(constant(order), given.rank)
    index = [axes(given.rank)[order.index(i)] for i in every]
    return given.viewed([given.shape[i] for i in order], index)


def _reordering(name: str) -> None:
    @lowers(name)
    def lowered(draft: Draft, a: Value, *options: Value) -> Tensor:
        given = array(draft, a)
        model = np.empty((0,) * given.rank)
        # The strides of a model with no entries say where each axis went.
        model = np.lib.stride_tricks.as_strided(model, strides=range(given.rank))
        return transpose(draft, given, getattr(np, name)(model, *constant(options)).strides)


for _name in ("matrix_transpose", "swapaxes", "moveaxis"):
    _reordering(_name)


@lowers("expand_dims")
def _expand_dims(draft: Draft, a: Value, axis: Value) -> Tensor:
    found = array(draft, a)
    for place in sorted(normalize_axis_tuple(constant(axis), found.rank + np.size(axis))):
        found = with_axis(found, place)
    return found


@lowers("squeeze")
def _squeeze(draft: Draft, a: Value, axis: Value = None) -> Tensor:
    given = array(draft, a)
    gone = normalize_axis_tuple(() if axis is None else constant(axis), given.rank)
    for place, size in enumerate(given.shape):
        if place in gone:
            draft.equal(size, ONE)
        elif axis is None and size != ONE:
            draft.at_most(Size.of(2), size)
    kept = (x for i, x in enumerate(given.shape) if i not in gone and (gone or x != ONE))
    return reshape(draft, given, tuple(map(integer, kept)))


@lowers("flip")
def _flip(draft: Draft, a: Value, axis: Value = None) -> Tensor:
    given = array(draft, a)
    flipped, places = reduced_axes(given.shape, constant(axis)), enumerate(axes(given.rank))
    return given.viewed(
        given.shape, [given.shape[i] - 1 - x if i in flipped else x for i, x in places]
    )


@lowers("broadcast_to")
def broadcast_to(draft: Draft, value: Value, shape: Value) -> Tensor:
    given, sizes = array(draft, value), shape_of(shape)
    for size, wanted in zip(draft.broadcast(given.shape, sizes), sizes, strict=True):
        draft.equal(size, wanted)
    return given.stretched(sizes)


@lowers("diagonal")
def diagonal(
    draft: Draft, a: Value, offset: Value = 0, axis1: Value = 0, axis2: Value = 1
) -> Tensor:
    given = array(draft, a)
    first, second = normalize_axis_tuple(constant((axis1, axis2)), given.rank)
    others = [i for i in range(given.rank) if i not in (first, second)]
    size = draft.equal(given.shape[first], given.shape[second]) - abs(constant(offset))
    draft.at_most(ZERO, size)
    *outer, along = axes(given.rank - 1)
    index = dict(zip(others, outer, strict=True))
    index |= {first: along + max(-offset, 0), second: along + max(offset, 0)}
    shape = [*(given.shape[i] for i in others), size]
    return given.viewed(shape, [index[i] for i in range(given.rank)])


@lowers("on_diagonal")
def _on_diagonal(draft: Draft, sizes: Value, offset: Value, axis1: Value, axis2: Value) -> Tensor:
    shape = shape_of(sizes)
    index = axes(len(shape))
    return Tensor(call("_0 == _1", index[axis1] + size_of(offset), index[axis2]), shape, BOOL)


def _triangle(name: str, test: str) -> None:
    @lowers(name)
    def lowered(draft: Draft, m: Value, k: Value = 0) -> Tensor:
        given = array(draft, m)
        shape = given.shape * 2 if given.rank == 1 else given.shape
        template, zero = f"select(_0 {test} _1, _2, _3)", cast(tensor(0), (), given.dtype)
        return draft.computed(
            shape,
            given.dtype,
            lambda i: call(template, i[-1], i[-2] + size_of(k), given.at(i), zero),
        )


_triangle("tril", "<=")
_triangle("triu", ">=")


def _flat_place(index: Index, shape: Index) -> Size:
    found = ZERO
    for place, size in zip(index, shape, strict=True):
        found = found * size + place
    return found


def _inferred(draft: Draft, sizes: Sequence[Size], wanted: Sequence[Size]) -> Size:
    """The size that -1 stands for."""
    left, divisors = [*sizes], []
    for size in (x for x in wanted if x.number not in (1, -1)):
        left.remove(size) if size in left else divisors.append(size)
    draft.at_most(ONE, product(x for x in wanted if x.number != -1))
    if not divisors:
        return product(left)
    return draft.count(call("_0 // _1", product(left), product(divisors)), "length", ZERO)


def _reshaped_input(draft: Draft, given: Slot, shape: Index) -> Tensor:
    """Nothing writes to an input, so two names for it do no harm."""
    draft.contiguous.add(given)
    other = Slot(draft.names, given.dtype, shape, draft.is_named, is_input=True)
    sizes = "".join(f"_{i + 1}, " for i in range(len(shape)))
    draft.store(Load(other), call(f"_0.reshape(({sizes}))", Load(given), *shape))
    return Tensor.of(other)


@lowers("reshape")
def reshape(draft: Draft, a: Value, shape: Value) -> Tensor:
    given, wanted = array(draft, a), shape_of(shape)
    wanted = tuple(_inferred(draft, given.shape, wanted) if x.number == -1 else x for x in wanted)
    own, new = ([x for x in sizes if x != ONE] for sizes in (given.shape, wanted))
    places = [x for x, size in zip(axes(len(wanted)), wanted, strict=True) if size != ONE]
    if len(own) == len(new) and all(x == y or len(own) == 1 for x, y in zip(own, new, strict=True)):
        draft.equal(product(own), product(new))
        return given.viewed(wanted, [ZERO if x == ONE else places.pop(0) for x in given.shape])
    for size in wanted:
        draft.at_most(ZERO, size)
    count = draft.equal(product(own), product(new))
    place = _flat_place(axes(len(wanted)), wanted)
    if len(own) <= 1:
        return given.viewed(wanted, [place] * given.rank)
    if given.whole and given.whole.is_input and draft.body is draft.top:
        return _reshaped_input(draft, given.whole, wanted)
    flat = draft.slot(given.dtype, (count,))
    with draft.nest(given.shape) as index:
        draft.store(Load(flat, (_flat_place(index, given.shape),)), given.at(index))
    found = Tensor.of(flat).viewed(wanted, [place])
    if draft.is_generic and draft.body is draft.top and not found.whole:
        draft.reshaped[found] = draft.copied(given)
    return found


@lowers("ravel flatten")
def _ravel(draft: Draft, a: Value) -> Tensor:
    return reshape(draft, a, -1)


@lowers("roll")
def _roll(draft: Draft, a: Value, shift: Value, axis: Value = None) -> Tensor:
    given = array(draft, a)
    if axis is None and given.rank != 1:
        return reshape(draft, _roll(draft, _ravel(draft, given), shift), _shape(draft, given))
    along = normalize_axis_index(constant(axis) or 0, given.rank)
    size = given.shape[along]
    draft.at_most(ONE, size)
    cut = draft.count(call("_0 % _1", size_of(shift), size), "shift", ZERO, size - 1)
    found = Tensor.of(draft.slot(given.dtype, given.shape))
    for length, source, target in [(size - cut, ZERO, cut), (cut, size - cut, ZERO)]:
        with draft.nest((*given.shape[:along], length, *given.shape[along + 1 :])) as index:
            read, written = (
                [*index[:along], index[along] + x, *index[along + 1 :]] for x in (source, target)
            )
            draft.store(found.at(written), given.at(read))
    return found


@lowers("opposite")
def _opposite(draft: Draft, shift: Value) -> Value:
    return integer(ZERO - size_of(shift))


@lowers("unstack")
def _unstack(draft: Draft, x: Value, axis: Value = 0) -> Value:
    given = array(draft, x)
    along = normalize_axis_index(constant(axis), given.rank)
    moved = transpose(draft, given, [along, *(i for i in range(given.rank) if i != along)])
    if (count := moved.shape[0].number) is None:
        return moved
    rest = moved.shape[1:]
    parts = (moved.viewed(rest, [Size.of(i), *axes(len(rest))]) for i in range(count))
    return tuple(x if rest else draft.copied(x) for x in parts)
