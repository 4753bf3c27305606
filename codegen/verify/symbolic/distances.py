"""Euclidean lengths, and the pairs of points in a condensed matrix of distances."""

from typing import Any

from ..terms import HALF, term
from . import dims
from .dims import Dim
from .elementwise import elementwise, mapped
from .indexing import positions
from .numbers import switching_at
from .structure import total
from .tensors import Field, Tensor


def euclidean_norm(x: Tensor, axis: Any, keepdims: bool) -> Tensor:
    squared = total(elementwise("square", x), axis, None, keepdims)
    # Not `sqrt`, which would have to be shown to be defined.
    return mapped(lambda x: switching_at(x, term("root", x, data=HALF.data)), Field.REAL, squared)


def _pairs(points: Dim, pairs: Dim) -> tuple[Tensor, Tensor]:
    return positions(f"first of {points}", (pairs,)), positions(f"second of {points}", (pairs,))


def upper_places(count: Any) -> tuple[Tensor, Tensor]:
    points = dims.as_dim(count)
    return _pairs(points, dims.derived(f"pairs of {points}"))


def condensed_places(x: Tensor, checks: bool) -> tuple[Tensor, Tensor, Any]:
    if len(x.shape) == 2:
        return *upper_places(x.shape[0]), x.shape[0].as_value()
    points = dims.derived(f"points of {x.shape[0]}")
    return *_pairs(points, x.shape[0]), points
