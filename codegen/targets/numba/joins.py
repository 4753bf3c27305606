"""The steps that make arrays: from nothing, or from several values."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.lib.array_utils import normalize_axis_index

from .draft import Draft
from .loops import FLOAT, INT, ZERO, Inexpressible, Size, call
from .table import lowers
from .values import Stack, Tensor, Trips, Value, axes, constant, shape_of, size_of, tensor


def array(draft: Draft, value: Value) -> Tensor:
    """As NumPy takes it."""
    return stack(draft, value) if isinstance(value, tuple | list) else tensor(value)


def _part(whole: Tensor, axis: int, start: Size, size: Size) -> Tensor:
    index, shape = [*axes(whole.rank)], [*whole.shape]
    index[axis], shape[axis] = index[axis] + start, size
    return whole.viewed(shape, index)


def with_axis(value: Tensor, axis: int) -> Tensor:
    shape, index = [*value.shape], [*axes(value.rank + 1)]
    shape.insert(axis, Size.of(1))
    del index[axis]
    return value.viewed(shape, index)


@lowers("concatenate")
def concatenate(draft: Draft, arrays: Sequence[Value], axis: Value = 0) -> Tensor:
    if not (isinstance(arrays, tuple | list) and arrays) or axis is None:
        raise Inexpressible("joining a list of any length")
    parts = [array(draft, x) for x in arrays]
    axis, shape = normalize_axis_index(constant(axis), parts[0].rank), [*parts[0].shape]
    for part in parts[1:]:
        pairs = enumerate(zip(shape, part.shape, strict=True))
        shape = [x + y if i == axis else draft.equal(x, y) for i, (x, y) in pairs]
    found = Tensor.of(draft.slot(np.result_type(*(x.dtype for x in parts)), tuple(shape)))
    start = ZERO
    for part in parts:
        draft.assign(_part(found, axis, start, part.shape[axis]), part)
        start += part.shape[axis]
    return found


@lowers("stack")
def stack(draft: Draft, arrays: Value, axis: Value = 0) -> Tensor:
    if isinstance(arrays, Stack | Trips | Tensor):
        whole = tensor(arrays)
        draft.at_most(Size.of(1), whole.shape[0])  # an empty list has no shape
        axis = normalize_axis_index(constant(axis), whole.rank)
        index, shape = [*axes(whole.rank)], [*whole.shape[1:]]
        shape.insert(axis, whole.shape[0])
        return whole.viewed(shape, [index.pop(axis), *index])
    parts = [array(draft, x) for x in arrays]
    axis = normalize_axis_index(constant(axis), parts[0].rank + 1)
    return concatenate(draft, [with_axis(x, axis) for x in parts], axis)


@lowers("split_like")
def _split_like(draft: Draft, g: Value, arrays: Sequence[Value], axis: Value) -> list[Tensor]:
    if not isinstance(arrays, tuple | list) or axis is None:
        raise Inexpressible("joining a list of any length")
    whole, start, found = array(draft, g), ZERO, []
    for size in (array(draft, x).shape[constant(axis)] for x in arrays):
        found.append(_part(whole, axis, start, size))
        start += size
    draft.equal(start, whole.shape[axis])
    return found


@lowers("array asarray ascontiguousarray")
def _array(draft: Draft, value: Value, dtype: Value = None) -> Tensor:
    found = (
        stack(draft, value) if isinstance(value, Stack | Trips) else array(draft, value).strong()
    )
    if dtype is None or np.dtype(constant(dtype)) == found.dtype:
        return found
    if np.dtype(dtype).kind != "f":
        raise Inexpressible(f"a conversion to {np.dtype(dtype)}")
    return draft.copied(found, np.dtype(dtype))


@lowers("full")
def full(draft: Draft, shape: Value, fill_value: Value, dtype: Value = None) -> Tensor:
    sizes, value = shape_of(shape), _array(draft, fill_value, dtype if dtype != INT else None)
    for size in sizes:
        draft.at_most(ZERO, size)
    if (
        draft.broadcast(sizes, value.shape) != sizes
        or np.dtype(dtype or value.dtype) != value.dtype
    ):
        raise Inexpressible("a filling of another shape or dtype")
    return value.stretched(sizes)


def _filled(name: str, number: int) -> None:
    def new(draft: Draft, shape: Value, dtype: Any = None) -> Tensor:
        return full(draft, shape, np.dtype(constant(dtype)).type(number))

    def like(draft: Draft, a: Value, dtype: Any = None) -> Tensor:
        model = array(draft, a)
        return tensor(np.dtype(dtype or model.dtype).type(number)).stretched(model.shape)

    lowers(name)(new)
    lowers(f"{name}_like")(like)


_filled("zeros", 0)
_filled("empty", 0)
_filled("ones", 1)


@lowers("zero_gradient")
def zero_gradient(draft: Draft, like: Value) -> Value:
    if isinstance(like, tuple | list):
        return [zero_gradient(draft, x) for x in like]
    if isinstance(like, dict):
        return {key: zero_gradient(draft, x) for key, x in like.items()}
    model = tensor(like)
    return tensor((model.dtype if model.dtype.kind == "f" else FLOAT).type(0)).stretched(
        model.shape
    )


@lowers("eye identity")
def _eye(draft: Draft, size: Value) -> Tensor:
    draft.at_most(ZERO, size_of(size))
    return Tensor(call("select(_0 == _1, 1.0, 0.0)", *axes(2)), shape_of((size, size)), FLOAT)


@lowers("arange")
def _arange(draft: Draft, *bounds: Value) -> Tensor:
    start, stop = (ZERO, *shape_of(bounds)) if len(bounds) == 1 else shape_of(bounds)
    return Tensor(axes(1)[0] + start, (draft.natural(stop - start),), INT)
