"""Running sums, and products over axes."""

from typing import Any

from ..algebra.indices import Indices
from ..terms import HALF, ONE, Term, term
from .dims import require_equal
from .elementwise import cast, elementwise
from .indexing import on_one_axis
from .kernels import Kernel, along, along_lanes, one_axis
from .structure import axes_of, reduce_over
from .tensors import At, Field, Tensor, as_tensor, bound_index, flat, same_place


def _up_to(first: Indices, second: Indices) -> Term:
    """1 unless the first index comes after the second."""
    if not first:
        return ONE
    order = term("order", at=(second[0], first[0]))
    tied = same_place(first[:1], second[:1])
    return (order * order + order) * HALF + tied * _up_to(first[1:], second[1:])


def _running_sum(x: Tensor, axis: int, kernel: Kernel) -> Tensor:
    return along(x, axis, x.shape[axis], kernel, x.field)


def cumsum(x: Tensor, axis: Any, dtype: Field | None) -> Tensor:
    x, axis = on_one_axis(cast(x, dtype or max(x.field, Field.REAL)), axis)
    return _running_sum(x, axis, lambda new, old: _up_to(old, new))


def reverse_cumsum(x: Tensor, axis: Any) -> Tensor:
    return _running_sum(x, one_axis(axis, len(x.shape)), _up_to)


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


def _run(x: Tensor, axis: int, at: At, *ends: Indices) -> Term:
    """The product of a lane's entries between two places, or before one."""
    (over,) = bound_index([x.shape[axis]], (*at, *ends))
    body = x.entry((*at[:axis], over, *at[axis + 1 :]))
    return term("run", body, at=flat(ends), bound=over) if over else body * 0 + (2 - len(ends))


def product_before(x: Tensor, axis: Any) -> Tensor:
    axis = one_axis(axis, len(x.shape))
    return Tensor(x.shape, x.field, lambda at: _run(x, axis, at, at[axis]))


def cumprod(x: Tensor, axis: Any, dtype: Field | None) -> Tensor:
    x, axis = on_one_axis(cast(x, dtype or max(x.field, Field.REAL)), axis)
    return elementwise("multiply", product_before(x, axis), x)


def carried_sum(x: Tensor, factors: Any, axis: Any, backwards: bool) -> Tensor:
    axis, between = one_axis(axis, len(x.shape)), as_tensor(factors)
    require_equal(x.shape, between.shape)

    def weight(at: At, old: Indices) -> Term:
        return _run(between, axis, at, *((at[axis], old) if backwards else (old, at[axis])))

    return along_lanes(x, axis, x.shape[axis], weight, between.field)
