"""What a library's function does to its arguments, for compiled calls that go through a rule."""

import math
import operator
from collections.abc import Callable
from typing import Any

import numpy as np
from numpy.lib.array_utils import normalize_axis_index

from .arrays import Array, Shape

_WEAK = (int, float, complex)
_DOUBLE = np.dtype(float)


def common_dtype(*values: Any, integers: bool = False) -> np.dtype[Any]:
    """The dtype that these meet in, where Python's numbers do not widen. It is floating."""
    if all(type(x) is float or getattr(x, "dtype", None) is _DOUBLE for x in values):
        return _DOUBLE
    given = [x if type(x) in _WEAK else np.asarray(x) for x in values if x is not None]
    dtype = np.result_type(*given)
    if dtype.kind not in "biufc":
        raise TypeError(f"an array of numbers is needed, not one of {dtype}")
    return dtype if integers or dtype.kind in "fc" else np.dtype(float)


def require_fixed(name: str, value: Any) -> None:
    """For an option that came from a differentiated input, which only a count or a flag may."""
    if np.asarray(value).dtype.kind in "fc":
        raise TypeError(f"there is no gradient in {name}; pass it through vjpgen.stop_gradient")


def require_fit(result: Any, out: Any, broadcasts: bool) -> None:
    """What `out=` asks for and assignment does not."""
    if not isinstance(out, np.ndarray):
        raise TypeError(f"`out` must be an array, not a {type(out).__name__}")
    shape = np.broadcast_shapes(np.shape(result), out.shape) if broadcasts else np.shape(result)
    if shape != out.shape:
        raise ValueError(f"`out` has shape {out.shape}, but the result has {shape}")
    dtype = np.result_type(result, out) if type(result) in _WEAK else np.asarray(result).dtype
    if (broadcasts or dtype.kind == "c") and not np.can_cast(dtype, out.dtype, "same_kind"):
        raise TypeError(f"`out` of {out.dtype} cannot take a result of {dtype}")


def chosen_of(choose: Callable[..., Any], items: Any) -> Any:
    """Python's `max` or `min`, of numbers."""
    if len(items) > 1 and np.size(items[0]) > 1:
        raise ValueError(f"{choose.__name__} compares numbers; for rows or tuples give it a key")
    return choose(items)


def _within(indices: Array, size: int, mode: str) -> Array:
    if mode not in ("raise", "wrap", "clip"):
        raise ValueError(f"mode must be 'raise', 'wrap' or 'clip', not {mode!r}")
    if mode == "raise" and indices.size and not -size <= indices.min() <= indices.max() < size:
        raise IndexError(f"an index is out of bounds for size {size}")
    return np.clip(indices, 0, size - 1) if mode == "clip" else indices % max(size, 1)


def take_index(shape: Shape, indices: Any, axis: int | None = None, mode: str = "raise") -> Any:
    """The index that picks what `np.take` does."""
    if isinstance(indices, np.ndarray):
        places = indices.astype(np.intp, casting="same_kind", copy=False)
    else:
        places = np.asarray(indices, np.intp)
    if axis is None and len(shape) > 1:
        return np.unravel_index(_within(places, math.prod(shape), mode), shape)
    if not shape:
        if _within(places, 1, mode).size != 1:
            raise ValueError("several entries cannot be taken of a number; use np.full")
        return (None,) * places.ndim
    axis = normalize_axis_index(0 if axis is None else operator.index(axis), len(shape))
    places = places if mode == "raise" else _within(places, shape[axis], mode)
    return (*[slice(None)] * axis, places) if axis else places


def flat_index(shape: Shape, index: Any) -> Any:
    """The index that picks what `.flat[index]` does, at the cost of what it picks."""
    index = index[0] if isinstance(index, tuple) and len(index) == 1 else index
    if isinstance(index, tuple):
        raise IndexError("`.flat` takes one index")
    if index is ... or isinstance(index, slice):
        index = np.arange(*(slice(None) if index is ... else index).indices(math.prod(shape)))
    elif np.asarray(index).dtype.kind == "b":
        index = np.flatnonzero(index)
    return take_index(shape, index) if len(shape) > 1 else (take_index(shape, index),)


def diagonal_index(shape: Shape, wrap: bool = False) -> Any:
    """The entries that `np.fill_diagonal` fills."""
    if len(shape) < 2 or (len(shape) > 2 and len(set(shape)) > 1):
        raise ValueError(f"an array of shape {shape} has no diagonal to fill")
    if wrap and len(shape) == 2:
        return flat_index(shape, slice(None, None, shape[1] + 1))
    return (np.arange(min(shape)),) * len(shape)


def in_turn(value: Any, index: Any) -> Array:
    """Which entry of a value goes to each place of an index, if it repeats to fill them."""
    shape = np.shape(index[0])
    if not shape and np.size(value) != 1:
        raise ValueError("one entry cannot be set to a sequence")
    return (np.arange(math.prod(shape)) % max(np.size(value), 1)).reshape(shape)
