"""Sorting, as the product with a matrix that stays the same while the entries keep their order.

Its entry (rank, place) is 1 / count if the entry at that place is among the count that tie for
that rank, and else 0.
"""

from typing import Any

from ..algebra.indices import Indices
from ..terms import ONE, Term, term
from . import dims
from .indexing import name_of
from .kernels import along_lanes, one_axis
from .structure import raveled, reduce_over
from .tensors import At, Field, Tensor, as_tensor, bound_index


def _ranking(keys: Tensor, axis: int, at: At, name: str, rank: Indices, place: Indices) -> Term:
    """`at` picks the lane of the keys."""
    (over,) = bound_index([keys.shape[axis]], (*at, rank, place))
    body = keys.entry((*at[:axis], over, *at[axis + 1 :]))
    if not over:
        return body * 0 + ONE
    return term("ranking", body, data=name, at=rank + place, bound=over)


def _moved(x: Tensor, keys: Tensor, axis: Any, name: str, back: bool) -> Tensor:
    axis = one_axis(axis, len(x.shape))
    dims.require_equal(x.shape, keys.shape)

    def weight(at: At, old: Indices) -> Term:
        return _ranking(keys, axis, at, name, *((old, at[axis]) if back else (at[axis], old)))

    return along_lanes(x, axis, x.shape[axis], weight, x.field)


class _Partitioned(Tensor):
    """It has the entries of `source` along an axis, in an order that depends on theirs alone."""

    def __init__(self, source: Tensor, axis: int, name: str) -> None:
        moved = _moved(sort_by(source, source, axis), source, axis, name, back=True)
        super().__init__(moved.shape, moved.field, moved.entry)
        self.source, self.axis, self.name = source, axis, name


def sort_by(x: Tensor, keys: Any, axis: Any, back: bool = False) -> Tensor:
    if isinstance(keys, _Partitioned) and keys.axis == one_axis(axis, len(keys.shape)):
        return _moved(x, keys.source, axis, keys.name, back)
    return _moved(x, as_tensor(keys), axis, "sorted", back)


def _flat_unless(x: Tensor, axis: Any) -> tuple[Tensor, Any]:
    return (raveled(x), 0) if axis is None else (x, axis)


def sort(x: Tensor, axis: Any, kind: Any) -> Tensor:
    x, axis = _flat_unless(x, axis)
    return sort_by(x, x, axis)


def middle_entry(x: Tensor, axis: Any, keepdims: bool, upper: bool) -> Tensor:
    return reduce_over(x, axis, keepdims, "middle", (x.is_complex, upper))


def partition(x: Tensor, kth: Any, axis: Any) -> Tensor:
    x, axis = _flat_unless(x, axis)
    return _Partitioned(x, one_axis(axis, len(x.shape)), f"partitioned at {name_of(kth)}")


def knot_beside(knots: Tensor, points: Any, step: Any, strictly: Any) -> Tensor:
    """An integer that depends only on which knots each point lies beyond."""
    x = as_tensor(points)

    def entry(at: At) -> Term:
        (over,) = bound_index(knots.shape, at)
        gap = x.entry(at) - knots.entry((over,))
        name = f"knot {name_of(step)} {name_of(strictly)}"
        return term("ranking", gap, data=name, bound=over) if over else gap * 0

    return Tensor(x.shape, Field.REAL, entry)
