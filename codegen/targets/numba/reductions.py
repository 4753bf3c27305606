"""The steps that combine entries along axes. Floats are summed in float64."""

from collections.abc import Callable, Sequence

import numpy as np
from numpy.lib.array_utils import normalize_axis_index

from ...support.arrays import reduced_axes
from .arithmetic import as_dtype, step
from .draft import Draft, cast
from .joins import array
from .loops import BOOL, FLOAT, INT, ONE, ZERO, DType, Expr, Index, Inexpressible, call
from .table import lowers
from .values import Tensor, Value, constant, integer, shape_of, tensor
from .views import diagonal, reduced_shape, reduced_size, reshape

Entry = Callable[[Index], Expr]


def folded(
    draft: Draft, shape: Index, gone: Sequence[int], start: Tensor, entry: Entry, how: str = ""
) -> Tensor:
    """The entries of a shape, combined along axes, which stay with size 1. By default, added."""
    kept = tuple(ONE if i in gone else x for i, x in enumerate(shape))
    sizes = tuple(x for x in kept if x != ONE)
    slot = draft.slot(start.dtype, sizes)
    slot.is_fixed = False
    total = reshape(draft, Tensor.of(slot), tuple(map(integer, kept)))
    draft.assign(total, start)
    with draft.nest(shape) as index:
        value = call(how, total.at(index), entry(index)) if how else entry(index)
        draft.store(total.at(index), value, adds=not how)
    return total


def summed(draft: Draft, shape: Index, gone: Sequence[int], dtype: DType, entry: Entry) -> Tensor:
    wide = FLOAT if dtype.kind == "f" else INT
    total = folded(draft, shape, gone, tensor(wide.type(0)), entry)
    return total if dtype == wide else draft.copied(total, dtype)


def _shaped(draft: Draft, total: Tensor, given: Tensor, axis: Value, keepdims: Value) -> Tensor:
    shape = tuple(map(integer, given.shape))
    return reshape(draft, total, reduced_shape(draft, shape, axis, constant(keepdims)))


def _counted(draft: Draft, a: Value, dtype: Value) -> Tensor:
    given = array(draft, a)
    return as_dtype(draft, given, dtype or (given.dtype if given.dtype.kind == "f" else INT))


@lowers("sum")
def total_of(
    draft: Draft, a: Value, axis: Value = None, dtype: Value = None, keepdims: Value = False
) -> Tensor:
    given = _counted(draft, a, dtype)
    gone = [i for i in reduced_axes(given.shape, constant(axis)) if given.shape[i] != ONE]
    total = summed(draft, given.shape, gone, given.dtype, given.at) if gone else given
    return _shaped(draft, total, given, axis, keepdims)


@lowers("broadcast_sum")
def _broadcast_sum(draft: Draft, x: Value, axis: Value) -> Tensor:
    return total_of(draft, x, axis, keepdims=True)


@lowers("mean")
def _mean(
    draft: Draft, a: Value, axis: Value = None, dtype: Value = None, keepdims: Value = False
) -> Value:
    count = reduced_size(draft, tuple(map(integer, array(draft, a).shape)), axis)
    return step(draft, "divide", total_of(draft, a, axis, dtype, keepdims), count)


@lowers("prod")
def _prod(
    draft: Draft, a: Value, axis: Value = None, dtype: Value = None, keepdims: Value = False
) -> Tensor:
    given = _counted(draft, a, dtype)
    gone, one = reduced_axes(given.shape, constant(axis)), tensor(given.dtype.type(1))
    total = folded(draft, given.shape, gone, one, given.at, "_0 * _1")
    return _shaped(draft, total, given, axis, keepdims)


@lowers("trace")
def _trace(
    draft: Draft,
    a: Value,
    offset: Value = 0,
    axis1: Value = 0,
    axis2: Value = 1,
    dtype: Value = None,
) -> Tensor:
    return total_of(draft, diagonal(draft, a, offset, axis1, axis2), -1, dtype)


def _extreme(name: str, how: str, end: float) -> Callable[..., Tensor]:
    @lowers(name)
    def lowered(
        draft: Draft, a: Value, axis: Value = None, keepdims: Value = False, initial: Value = None
    ) -> Tensor:
        given = array(draft, a)
        if given.dtype.kind != "f":
            raise Inexpressible(f"{name} of {given.dtype}")
        gone = reduced_axes(given.shape, constant(axis))
        for place in gone if initial is None else ():
            draft.at_most(ONE, given.shape[place])
        start = as_dtype(draft, end if initial is None else initial, given.dtype)
        total = folded(draft, given.shape, gone, start, given.at, how)
        return _shaped(draft, total, given, axis, keepdims)

    return lowered


_greatest = _extreme("max", "greater_of(_0, _1)", -np.inf)
_extreme("min", "lesser_of(_0, _1)", np.inf)


@lowers("greatest_entry")
def _greatest_entry(draft: Draft, x: Value) -> Tensor:
    given = array(draft, x)
    is_single = all(size == ONE for size in given.shape)
    return reshape(draft, given, ()) if is_single else _greatest(draft, given, initial=-np.inf)


def _quantifier(name: str, how: str, start: bool) -> None:
    @lowers(name)
    def lowered(draft: Draft, a: Value, axis: Value = None, keepdims: Value = False) -> Tensor:
        given, first = array(draft, a), tensor(np.bool_(start))
        gone = reduced_axes(given.shape, constant(axis))
        total = folded(draft, given.shape, gone, first, lambda i: cast(given, i, BOOL), how)
        return _shaped(draft, total, given, axis, keepdims)


_quantifier("any", "_0 | _1", False)
_quantifier("all", "_0 & _1", True)


@lowers("unbroadcast unbroadcast_copy")
def unbroadcast(draft: Draft, x: Value, shape: Value) -> Value:
    given, wanted = array(draft, x), shape_of(shape)
    if not given.shape and not wanted:
        return x
    padded = ((ONE,) * given.rank + wanted)[len(wanted) :]
    gone = tuple(i for i, size in enumerate(padded) if size == ONE)
    total = total_of(draft, given, gone, keepdims=True) if given.shape else given
    total = reshape(
        draft, total, tuple(map(integer, total.shape[max(total.rank - len(wanted), 0) :]))
    )
    return total.stretched(draft.broadcast(total.shape, wanted))


@lowers("fit_like")
def _fit_like(draft: Draft, g: Value, like: Value) -> Value:
    return unbroadcast(draft, g, tuple(map(integer, array(draft, like).shape)))


def _root_of_squares(
    draft: Draft, given: Tensor, axis: Value, divisor: Value, eps: Value
) -> Tensor:
    """NumPy's code rescales where a square leaves the range of float64, so that is declined."""
    gone = reduced_axes(given.shape, constant(axis))
    squares = summed(
        draft, given.shape, gone, FLOAT, lambda i: call("_0 ** 2", cast(given, i, FLOAT))
    )
    squares = squares if divisor is None else step(draft, "divide", squares, divisor)
    squares = squares if eps is None else step(draft, "add", squares, eps)
    if given.dtype == FLOAT or draft.is_generic:
        sizes = summed(draft, given.shape, gone, FLOAT, lambda i: call("abs(_0)", given.at(i)))
        with draft.nest(squares.shape) as index:
            test = "1e-290 < _0 < np.inf or _0 == _1 == 0"
            draft.require(call(test, squares.at(index), sizes.at(index)))
    dtype = given.dtype if given.dtype.kind == "f" else FLOAT
    return as_dtype(draft, step(draft, "sqrt", squares), dtype)


@lowers("euclidean_norm")
def _euclidean_norm(draft: Draft, x: Value, axis: Value = None, keepdims: Value = False) -> Tensor:
    given = array(draft, x)
    return _shaped(draft, _root_of_squares(draft, given, axis, None, None), given, axis, keepdims)


@lowers("root_mean_square")
def _root_mean_square(draft: Draft, x: Value, eps: Value, axis: Value, keepdims: Value) -> Tensor:
    given = array(draft, x)
    count = reduced_size(draft, tuple(map(integer, given.shape)), axis)
    return _shaped(draft, _root_of_squares(draft, given, axis, count, eps), given, axis, keepdims)


def _scan(name: str, how: str, start: int, is_reversed: bool) -> None:
    @lowers(name)
    def lowered(draft: Draft, a: Value, axis: Value = None, dtype: Value = None) -> Tensor:
        given = _counted(draft, a, dtype)
        given = reshape(draft, given, -1) if axis is None else given
        along = normalize_axis_index(constant(axis) or 0, given.rank)
        found, size = Tensor.of(draft.slot(given.dtype, given.shape)), given.shape[along]
        with draft.nest((*given.shape[:along], *given.shape[along + 1 :])) as others:
            running = draft.slot(given.dtype, (), ("running",))
            running.is_fixed, total = False, Tensor.of(running).entry
            draft.store(total, cast(tensor(start), (), given.dtype))
            with draft.in_order(ZERO, size) as place:
                place = size - 1 - place if is_reversed else place
                index = *others[:along], place, *others[along:]
                draft.store(total, call(how, total, given.at(index)))
                draft.store(found.at(index), total)
        return found


_scan("cumsum", "_0 + _1", 0, is_reversed=False)
_scan("reverse_cumsum", "_0 + _1", 0, is_reversed=True)
_scan("cumprod", "_0 * _1", 1, is_reversed=False)
