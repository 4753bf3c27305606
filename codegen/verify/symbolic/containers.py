"""The cotangents of indexing, on arrays and on tuples of them."""

from typing import Any

from ..outcomes import OutOfReach
from ..terms import ZERO
from ..tuples import over_tuples
from .elementwise import cast, elementwise
from .indexing import scatter_add
from .tensors import Field, Tensor, as_tensor


def _zeros_like(like: Any) -> Tensor:
    array = as_tensor(like)
    return Tensor(array.shape, max(array.field, Field.REAL), lambda _: ZERO)


def _add(total: Any, more: Any) -> Any:
    if isinstance(total, tuple) or isinstance(more, tuple):
        raise OutOfReach("the provers add no tuple to an array")
    return elementwise("add", total, more)


def _add_to_entries(total: Any, index: Any, more: Any) -> Any:
    array = as_tensor(total)
    return elementwise("add", array, scatter_add(cast(more, array.field), index, array.shape))


MEANINGS = over_tuples(_zeros_like, _add, _add_to_entries)
