"""The cotangents of indexing, on arrays and on tuples of them."""

from typing import Any

from ..outcomes import OutOfReach
from ..terms import ZERO
from .elementwise import cast, elementwise
from .indexing import scatter_add
from .tensors import Field, Tensor, as_tensor


def zero_gradient(like: Any) -> Any:
    if isinstance(like, tuple):
        return tuple(map(zero_gradient, like))
    if like is None:
        return None
    array = as_tensor(like)
    return Tensor(array.shape, max(array.field, Field.REAL), lambda _: ZERO)


def accumulate(total: Any, more: Any) -> Any:
    if total is None or more is None:
        return more if total is None else total
    if isinstance(total, tuple) != isinstance(more, tuple):
        raise OutOfReach("the provers add no tuple to an array")
    if isinstance(total, tuple):
        return tuple(accumulate(*pair) for pair in zip(total, more, strict=True))
    return elementwise("add", total, more)


def add_at(total: Any, index: Any, more: Any) -> Any:
    if isinstance(total, tuple):
        items = list(total)
        if not isinstance(index, int | slice):
            raise OutOfReach("the provers index a tuple only at fixed places")
        items[index] = accumulate(total[index], more)
        return tuple(items)
    array = as_tensor(total)
    return elementwise("add", array, scatter_add(cast(more, array.field), index, array.shape))
