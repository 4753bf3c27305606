"""Arrays of mpmath's numbers. None is ever changed, so they may be shared."""

from collections.abc import Callable
from functools import lru_cache
from itertools import repeat, starmap
from typing import Any

import numpy as np
from mpmath import mp

from ...support.arrays import Array
from ..symbolic.tensors import Field
from . import scalars


def each(function: Callable[..., Any], *args: Any, dtype: type = object) -> Array:
    """As a ufunc, which would warn of each overflow in the floats that mpmath estimates with."""
    entries = np.broadcast(*args)
    return np.fromiter(starmap(function, entries), dtype, entries.size).reshape(entries.shape)


@lru_cache(maxsize=1024, typed=True)
def _constant(value: float, _precision: int) -> Array:
    return np.array(scalars.number(value), object)


def as_array(value: Any) -> Array:
    if type(value) is np.ndarray and value.dtype.hasobject:
        return value
    if type(value) in (int, float):
        return _constant(value, mp.prec)
    if value is None or isinstance(value, str):
        raise TypeError(f"{value!r} is used as an array of numbers")
    array = np.asarray(value)
    if array.dtype.hasobject:  # one of mpmath's numbers
        return array
    entries = map(scalars.entry, array.ravel().tolist(), repeat(mp.prec))
    return np.fromiter(entries, object, array.size).reshape(array.shape)


def field_of(*arrays: Any) -> Field:
    for array in arrays:
        if mp.mpc in map(type, as_array(array).flat):
            return Field.COMPLEX
    return Field.REAL


def _as_complex(x: Any) -> Any:
    return x if type(x) is mp.mpc else mp.mpc(x)


def cast(value: Any, field: Field) -> Array:
    array, is_complex = as_array(value), field is Field.COMPLEX
    if {*map(type, array.flat)} == {mp.mpc if is_complex else mp.mpf}:
        return array
    return each(_as_complex if is_complex else mp.re, array)
