"""Sorting, as the product with a matrix that stays the same while the entries keep their order.

Its entry (rank, place) is 1 / count if the entry at that place is among the count that tie for
that rank, and else 0.
"""

from typing import Any

from ..terms import ONE, Term, term
from . import dims
from .kernels import one_axis
from .structure import reduce_over, reshape
from .tensors import At, Tensor, as_tensor, bound_index, flat, summed


def _ranking(keys: Tensor, axis: int, at: At, name: str, rank: At, place: At) -> Term:
    """`at` picks the lane of the keys."""
    (over,) = bound_index([keys.shape[axis]], (*at, *rank, *place))
    body = keys.entry((*at[:axis], over, *at[axis + 1 :]))
    if not over:
        return body * 0 + ONE
    return term("ranking", body, data=name, at=flat((*rank, *place)), bound=over)


def _moved(x: Tensor, keys: Tensor, axis: Any, name: str, back: bool) -> Tensor:
    along = one_axis(axis, len(x.shape))
    for own, other in zip(x.shape, keys.shape, strict=True):
        dims.equal(own, other)

    def entry(at: At) -> Term:
        def body(inner: At) -> Term:
            pair = (inner, (at[along],)) if back else ((at[along],), inner)
            moving = x.entry((*at[:along], *inner, *at[along + 1 :]))
            return _ranking(keys, along, at, name, *pair) * moving

        return summed([x.shape[along]], at, body)

    return Tensor(x.shape, x.field, entry)


def sort_by(x: Tensor, keys: Any, axis: Any, back: bool = False) -> Tensor:
    return _moved(x, as_tensor(keys), axis, "sorted", back)


def _flat_unless(x: Tensor, axis: Any) -> tuple[Tensor, Any]:
    return (reshape(x, (dims.flattened(x.shape),)), 0) if axis is None else (x, axis)


def sort(x: Tensor, axis: Any, kind: Any) -> Tensor:
    x, axis = _flat_unless(x, axis)
    return sort_by(x, x, axis)


def middle(x: Tensor, axis: Any, keepdims: bool, upper: bool) -> Tensor:
    return reduce_over(x, axis, keepdims, "middle", (x.is_complex, upper))
