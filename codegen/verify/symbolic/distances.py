"""Euclidean lengths, of one array and between the rows of two."""

from functools import partial
from typing import Any

from ..terms import HALF, term
from . import dims
from .dims import Dim
from .elementwise import elementwise, mapped
from .indexing import positions
from .numbers import switching_at
from .structure import expand_dims, mean, total
from .tensors import Field, Tensor


def euclidean_norm(x: Tensor, axis: Any, keepdims: bool) -> Tensor:
    squared = total(elementwise("square", x), axis, None, keepdims)
    # Not `sqrt`, which would have to be shown to be defined.
    return mapped(lambda x: switching_at(x, term("root", x, data=HALF.data)), Field.REAL, squared)


def root_mean_square(x: Tensor, eps: Any, axis: Any, keepdims: bool) -> Tensor:
    square = mean(elementwise("square", x), axis, None, keepdims)
    return elementwise("sqrt", elementwise("add", square, eps))


def _gaps(first: Tensor, second: Tensor) -> Tensor:
    (_, width), (_, other) = first.shape, second.shape
    dims.equal(width, other)
    return elementwise("subtract", expand_dims(first, 1), second)


def _summed_gaps(factors: Tensor, first: Tensor, second: Tensor, axis: int) -> Tensor:
    """Over one axis of the gaps. The factors lack the other of the last two."""
    gaps = _gaps(first, second)
    dims.require_equal(factors.shape, (gaps.shape[0], gaps.shape[axis]))
    return total(elementwise("multiply", expand_dims(factors, 3 - axis), gaps), axis, None, False)


weighted_gaps, gap_products = partial(_summed_gaps, axis=1), partial(_summed_gaps, axis=2)


def cdist(first: Tensor, second: Tensor, metric: str) -> Tensor:
    squared = total(elementwise("square", _gaps(first, second)), -1, None, False)
    return elementwise("sqrt", squared) if metric == "euclidean" else squared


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
