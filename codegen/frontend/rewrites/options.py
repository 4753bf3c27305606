"""Options that a rule lacks, such as `where`, in terms of calls without them."""

from typing import Any

import numpy as np

from ...support.arrays import Array
from .arrays import is_by_columns
from .table import Function, Operation, extends

_is_constant = Operation("is_constant")


def _masked(a: Any, where: Any, fill: Any) -> Any:
    return np.where(np.broadcast_to(where, np.shape(a)), a, fill)


def _like(initial: Any, total: Any) -> Any:
    """NumPy casts `initial` to the dtype of the result."""
    return initial if _is_constant(initial) else np.asarray(initial, total.dtype)


def _count(a: Any, where: Any, axis: Any, dtype: Any, keepdims: bool) -> Any:
    return np.sum(np.broadcast_to(where, np.shape(a)), axis, dtype, keepdims=keepdims)


def _total(reduce: Function, combine: Function, neutral: int) -> Function:
    def total(
        a: Array,
        axis: Any = None,
        dtype: Any = None,
        keepdims: bool = False,
        initial: Any = neutral,
        where: Any = True,
    ) -> Any:
        found = reduce(_masked(a, where, neutral), axis, dtype, keepdims=keepdims)
        return combine(found, _like(initial, found))

    return total


def _extreme(reduce: Function, combine: Function, neutral: float) -> Function:
    def extreme(
        a: Array, axis: Any = None, keepdims: bool = False, *, initial: Any, where: Any = True
    ) -> Any:
        initial = _like(initial, np.asarray(a))
        if np.size(a) == 0:
            return np.sum(a, axis, keepdims=keepdims) + initial
        return combine(reduce(_masked(a, where, neutral), axis, keepdims=keepdims), initial)

    return extreme


extends("sum")(_total(np.sum, np.add, 0))
extends("prod")(_total(np.prod, np.multiply, 1))
extends("max amax")(_extreme(np.max, np.maximum, -np.inf))
extends("min amin")(_extreme(np.min, np.minimum, np.inf))


@extends("mean")
def _mean(
    a: Array, axis: Any = None, dtype: Any = None, keepdims: bool = False, *, where: Any
) -> Any:
    total = np.sum(_masked(a, where, 0), axis, dtype, keepdims=keepdims)
    return total / _count(a, where, axis, total.dtype, keepdims)


@extends("reshape")
def _reshape(a: Array, shape: Any, order: str = "C", copy: bool | None = None) -> Any:
    if is_by_columns(order):
        reshaped = np.transpose(np.reshape(np.transpose(a), np.shape(np.reshape(a, shape))[::-1]))
    else:
        reshaped = np.reshape(a, shape)
    return np.copy(reshaped) if copy else reshaped


@extends("ravel")
def _ravel(a: Array, order: str = "C") -> Any:
    if order in ("K", "A") and np.ndim(a) < 2:  # with more axes, it depends on the layout
        return np.ravel(a)
    return np.ravel(np.transpose(a) if is_by_columns(order) else a)


@extends("clip")
def _clip(a: Array, *, min: Any = None, max: Any = None) -> Any:
    return np.clip(a, min, max)


@extends("var")
def _var(
    a: Array,
    axis: Any = None,
    dtype: Any = None,
    ddof: float = 0,
    keepdims: bool = False,
    *,
    where: Any = None,
    correction: float | None = None,
) -> Any:
    if correction is not None:
        if ddof != 0:
            raise ValueError("give ddof or correction, and not both")
        ddof = correction
    if where is None:
        return np.var(a, axis, dtype, ddof=ddof, keepdims=keepdims)
    centred = a - _mean(a, axis, dtype, True, where=where)
    # Centring again removes the mean's rounding, so that a constant array gets exactly 0.
    centred = _masked(centred - _mean(centred, axis, dtype, True, where=where), where, 0)
    total = np.sum(np.real(centred * np.conj(centred)), axis, dtype, keepdims=keepdims)
    return total / np.maximum(_count(a, where, axis, total.dtype, keepdims) - ddof, 0)


@extends("std")
def _std(
    a: Array,
    axis: Any = None,
    dtype: Any = None,
    ddof: float = 0,
    keepdims: bool = False,
    *,
    where: Any = None,
    correction: float | None = None,
) -> Any:
    return np.sqrt(_var(a, axis, dtype, ddof, keepdims, where=where, correction=correction))
