"""Running sums, and products over axes."""

from typing import Any

from ..algebra.indices import Indices
from ..terms import HALF, ONE, Term, term
from .dims import equal, flattened
from .elementwise import cast, elementwise
from .kernels import one_axis
from .structure import axes_of, reduce_over, reshape
from .tensors import At, Field, Tensor, as_tensor, bound_index, flat, same_place, summed


def _up_to(first: Indices, second: Indices) -> Term:
    """1 unless the first index comes after the second."""
    if not first:
        return ONE
    order = term("order", at=(second[0], first[0]))
    tied = same_place(first[:1], second[:1])
    return (order * order + order) * HALF + tied * _up_to(first[1:], second[1:])


def _running_sum(x: Tensor, axis: Any, backwards: bool) -> Tensor:
    along = one_axis(axis, len(x.shape))

    def entry(at: At) -> Term:
        def body(inner: At) -> Term:
            ends = (at[along], inner[0]) if backwards else (inner[0], at[along])
            return _up_to(*ends) * x.entry((*at[:along], *inner, *at[along + 1 :]))

        return summed([x.shape[along]], at, body)

    return Tensor(x.shape, x.field, entry)


def cumsum(x: Tensor, axis: Any, dtype: Field | None) -> Tensor:
    if axis is None or not x.shape:
        x, axis = reshape(x, (flattened(x.shape),)), 0 if axis is None else axis
    return _running_sum(cast(x, dtype or max(x.field, Field.REAL)), axis, backwards=False)


def reverse_cumsum(x: Tensor, axis: Any) -> Tensor:
    return _running_sum(x, axis, backwards=True)


def prod(x: Tensor, axis: Any, dtype: Field | None, keepdims: bool) -> Tensor:
    return reduce_over(cast(x, dtype or max(x.field, Field.REAL)), axis, keepdims, "product")


def product_of_others(x: Tensor, axis: Any) -> Tensor:
    axes = axes_of(x.shape, axis)

    def entry(at: At) -> Term:
        over = bound_index([x.shape[i] for i in axes], at)
        inner = iter(over)
        body = x.entry(tuple(next(inner) if i in axes else own for i, own in enumerate(at)))
        place = flat(at[i] for i in axes)
        return term("others", body, at=place, bound=flat(over)) if place else body * 0 + 1

    return Tensor(x.shape, x.field, entry)


def _run(x: Tensor, along: int, at: At, *ends: Indices) -> Term:
    """The product of a lane's entries between two places, or before one."""
    (over,) = bound_index([x.shape[along]], (*at, *ends))
    body = x.entry((*at[:along], over, *at[along + 1 :]))
    return term("run", body, at=flat(ends), bound=over) if over else body * 0 + (2 - len(ends))


def product_before(x: Tensor, axis: Any) -> Tensor:
    along = one_axis(axis, len(x.shape))
    return Tensor(x.shape, x.field, lambda at: _run(x, along, at, at[along]))


def cumprod(x: Tensor, axis: Any, dtype: Field | None) -> Tensor:
    if axis is None or not x.shape:
        x, axis = reshape(x, (flattened(x.shape),)), 0 if axis is None else axis
    x = cast(x, dtype or max(x.field, Field.REAL))
    return elementwise("multiply", product_before(x, axis), x)


def carried_sum(x: Tensor, factors: Any, axis: Any, backwards: bool) -> Tensor:
    along, between = one_axis(axis, len(x.shape)), as_tensor(factors)
    for own, other in zip(x.shape, between.shape, strict=True):
        equal(own, other)

    def entry(at: At) -> Term:
        def body(inner: At) -> Term:
            ends = (at[along], inner[0]) if backwards else (inner[0], at[along])
            return _run(between, along, at, *ends) * x.entry(
                (*at[:along], *inner, *at[along + 1 :])
            )

        return summed([x.shape[along]], at, body)

    return Tensor(x.shape, max(x.field, between.field), entry)
