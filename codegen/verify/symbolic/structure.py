"""Primitives that move or combine entries: views, reductions and undoing a broadcast."""

from collections.abc import Callable, Sequence
from functools import lru_cache, partial
from typing import Any

from numpy.lib.array_utils import normalize_axis_tuple

from ...support import arrays
from .. import terms
from ..outcomes import OutOfReach
from ..terms import Term
from . import dims
from .dims import UNIT, Dim, Shape
from .elementwise import cast, elementwise, mapped
from .tensors import At, Field, Tensor, bound_index, flat, grouped, shared, summed


def _reindexed(x: Tensor, shape: Sequence[Dim], source: Callable[[At], Sequence[Any]]) -> Tensor:
    return Tensor(tuple(shape), x.field, lambda at: x.entry(tuple(source(at))))


def require_fixed(axis: Any) -> None:
    if any(isinstance(x, Tensor | Dim) for x in (axis if isinstance(axis, tuple) else (axis,))):
        raise OutOfReach("an axis is computed from a number that the provers cannot enumerate")


def axes_of(shape: Shape, axis: Any) -> tuple[int, ...]:
    require_fixed(axis)
    kept = arrays.reduced_shape((2,) * len(shape), axis, True)
    return tuple(i for i, size in enumerate(kept) if size == 1)


def reduced_shape(shape: Shape, axis: Any, keepdims: bool) -> Shape:
    axes = axes_of(shape, axis)
    kept = ((i, dim) for i, dim in enumerate(shape) if keepdims or i not in axes)
    return tuple(UNIT if i in axes else dim for i, dim in kept)


def reduced_size(shape: Shape, axis: Any) -> Dim:
    return dims.flattened([shape[i] for i in axes_of(shape, axis)])


def reduce_over(x: Tensor, axis: Any, keepdims: bool, op: str, data: Any = None) -> Tensor:
    return _reduced(x, axes_of(x.shape, axis), keepdims, op, data)


@shared
def _reduced(x: Tensor, axes: tuple[int, ...], keepdims: bool, op: str, data: Any) -> Tensor:
    def entry(at: At) -> Term:
        over = bound_index([x.shape[i] for i in axes], at)
        inner, outer = iter(over), (d for i, d in enumerate(at) if not keepdims or i not in axes)
        body = x.entry(tuple(next(inner if i in axes else outer) for i in range(len(x.shape))))
        return terms.term(op, body, data=data, bound=flat(over)) if flat(over) else body

    return Tensor(reduced_shape(x.shape, axes, keepdims), x.field, entry)


def total(x: Tensor, axis: Any, dtype: Field | None, keepdims: bool) -> Tensor:
    return reduce_over(cast(x, dtype or max(x.field, Field.REAL)), axis, keepdims, "total")


_divided = shared(partial(elementwise, "divide"))


def mean(x: Tensor, axis: Any, dtype: Field | None, keepdims: bool) -> Tensor:
    return _divided(total(x, axis, dtype, keepdims), reduced_size(x.shape, axis))


def greatest(x: Tensor, axis: Any, keepdims: bool, initial: Any) -> Tensor:
    largest = reduce_over(x, axis, keepdims, "greatest", x.is_complex)
    return largest if initial is None else elementwise("maximum", largest, initial)


def least(x: Tensor, axis: Any, keepdims: bool, initial: Any) -> Tensor:
    largest = greatest(mapped(Term.__neg__, x.field, x), axis, keepdims, None)
    smallest = mapped(Term.__neg__, x.field, largest)
    return smallest if initial is None else elementwise("minimum", smallest, initial)


def transpose(x: Tensor, axes: Any) -> Tensor:
    rank = len(x.shape)
    order = tuple(reversed(range(rank))) if axes is None else normalize_axis_tuple(axes, rank)
    if len(order) != rank:
        raise ValueError("the axes do not match the array")
    return _transposed(x, order)


@shared
def _transposed(x: Tensor, order: tuple[int, ...]) -> Tensor:
    shape = [x.shape[i] for i in order]
    return _reindexed(x, shape, lambda at: [at[order.index(i)] for i in range(len(order))])


def matrix_transpose(x: Tensor) -> Tensor:
    return transpose(x, (*range(len(x.shape) - 2), -1, -2))


def adjoint(a: Tensor) -> Tensor:
    return matrix_transpose(elementwise("conj", a))


def expand_dims(x: Tensor, axis: Any) -> Tensor:
    added = axis if isinstance(axis, tuple) else (axis,)
    rank, old = len(x.shape) + len(added), iter(x.shape)
    added = normalize_axis_tuple(added, rank)
    return reshape(x, tuple(UNIT if i in added else next(old) for i in range(rank)))


def broadcast_to(x: Tensor, shape: Shape) -> Tensor:
    if len(shape) < len(x.shape):
        raise ValueError("an array cannot broadcast to a lower rank")
    for source, target in zip(reversed(x.shape), reversed(shape), strict=False):
        dims.stretched(source, target)
    return Tensor(shape, x.field, x.broadcast_entry)


def unbroadcast(x: Tensor, shape: Shape) -> Tensor:
    if shape == x.shape:
        return x
    common = dims.broadcast(x.shape, shape)
    own = (UNIT,) * (len(common) - len(shape)) + shape
    source = (UNIT,) * (len(common) - len(x.shape)) + x.shape
    axes = tuple(i for i, dim in enumerate(own) if dim == UNIT)
    kept = reduce_over(reshape(x, source), axes, True, "total")
    return Tensor(shape, x.field, lambda at: kept.broadcast_entry(((),) * len(common) + at))


def raveled(x: Tensor) -> Tensor:
    return reshape(x, (dims.flattened(x.shape),))


def _resolved(whole: Dim, sizes: Any) -> Shape:
    """A shape with any -1 filled in."""
    sizes = sizes if isinstance(sizes, tuple) else (sizes,)
    if -1 not in sizes:
        return dims.as_shape(sizes)
    if sizes.count(-1) > 1:
        raise ValueError("only one size can be -1")
    rest = dims.quotient(whole, dims.flattened([dims.as_dim(x) for x in sizes if x != -1]))
    return dims.as_shape(tuple(rest if size == -1 else size for size in sizes))


@lru_cache(maxsize=4096)
def regrouped(whole: Dim, shape: Shape) -> Shape | None:
    """The shape as runs of the whole's digits, if it is."""
    runs, remaining = [], whole.digits
    for dim in shape:
        run, remaining = remaining[: len(dim.digits)], remaining[len(dim.digits) :]
        if sorted(run) != sorted(dim.digits):
            return None
        runs.append(Dim(run))
    return None if remaining else tuple(runs)


@shared
def _in_runs(x: Tensor, runs: Shape) -> Tensor:
    return x if runs == x.shape else _reindexed(x, runs, lambda at: grouped(flat(at), x.shape))


def reshape(x: Tensor, sizes: Any, allowed: Callable[[Dim, Dim], bool] | None = None) -> Tensor:
    """Regroups digits. Any other reshape is an unknown matching of entries, if it is allowed."""
    whole = dims.flattened(x.shape)
    shape = _resolved(whole, sizes)
    if (runs := regrouped(whole, shape)) is not None:
        return _in_runs(x, runs)
    other = dims.flattened(shape)
    if not (allowed and allowed(whole, other)):
        raise ValueError(f"{whole} entries cannot be reshaped into {other}")

    def matched(source: At, target: At) -> Term:
        sides = sorted([(str(whole), flat(source)), (str(other), flat(target))])
        return terms.entry(f"<{sides[0][0]} as {sides[1][0]}>", sides[0][1] + sides[1][1])

    def entry(at: At) -> Term:
        return summed(x.shape, at, lambda source: matched(source, at) * x.entry(source))

    return Tensor(shape, x.field, entry)
