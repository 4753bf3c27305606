# params.py, written by `vjpgen gen`.
"""Conversion of an op's non-differentiable arguments to the kinds that were proved."""

import numbers
import operator
import os
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, DTypeLike

from .arrays import INDEX, Array, Shape

# Among the choices of a param, it stands for every real number that is not listed.
ANY_NUMBER = "<any number>"


def as_number(name: str, value: Any) -> Any:
    """A Python number, which unlike a NumPy scalar leaves float32 as it is."""
    if type(value) is float or type(value) is int:
        return value
    number = np.asarray(value)
    if number.ndim or number.dtype.kind not in "biuf":
        raise TypeError(f"{name} must be one real number, not {value!r}")
    return int(number) if number.dtype.kind in "biu" else float(number)


def as_members(name: str, value: Any, count: int) -> tuple[Any, ...]:
    """A tuple of this many members. An array would unpack into its rows."""
    if not isinstance(value, tuple | list) or len(value) != count:
        raise TypeError(f"{name} must be a tuple of {count} values")
    return tuple(value)


def as_size(name: str, value: Any) -> int:
    """A positive integer."""
    if type(value) is not int and not isinstance(value, numbers.Integral):
        raise TypeError(f"{name} must be an integer, not {value!r}")
    if value < 1:
        raise ValueError(f"{name} must be at least 1, not {value}")
    return int(value)


def as_integer(name: str, value: Any) -> int:
    """An integer of any sign."""
    try:
        return operator.index(value)
    except TypeError:
        raise TypeError(f"{name} must be an integer, not {value!r}") from None


def as_indices(name: str, value: ArrayLike) -> Array:
    """An array of integers."""
    indices = np.asarray(value)
    if indices.dtype is INDEX:
        return indices
    if indices.dtype.kind not in "iu" and indices.size:
        raise TypeError(f"{name} must hold integers, not {indices.dtype}")
    return indices.astype(np.intp, copy=False)


def as_shape(name: str, value: Any) -> Shape:
    """A tuple of integers, from one integer or any sequence of them."""
    if type(value) is int:
        return (value,)
    if type(value) is tuple and len(value) == 1 and type(value[0]) is int:
        return value
    try:
        sizes = value if isinstance(value, (tuple, list)) or np.ndim(value) else (value,)
        return tuple(map(operator.index, sizes))
    except TypeError:
        raise TypeError(f"{name} must be an integer or integers, not {value!r}") from None


def as_plain(name: str, value: Any) -> Any:
    """Python's own numbers, strings and tuples, in place of NumPy's and of lists."""
    if value is None or type(value) in (int, str, float, bool):
        return value
    if isinstance(value, np.ndarray | np.generic):
        return as_plain(name, value.tolist())
    if not isinstance(value, tuple | list):
        raise TypeError(f"{name} must be a number, a string or a sequence, not {value!r}")
    return tuple([as_plain(name, item) for item in value])


def as_fixed_seed(name: str, value: Any) -> int | None:
    """A seed that gives the same draws every time, or None if the value is not one."""
    if value is None or isinstance(value, np.random.Generator):
        return None
    if not isinstance(value, numbers.Integral) or int(value) < 0:
        raise TypeError(f"{name} must be a Generator, a seed from 0 up or None, not {value!r}")
    return int(value)


def as_seed(name: str, value: Any) -> int:
    """A seed, which a Generator is advanced to give, and which for None is unpredictable."""
    seed = as_fixed_seed(name, value)
    if seed is None:
        return int.from_bytes(os.urandom(8)) if value is None else int(value.integers(2**63))
    return seed


def check_choice(name: str, value: Any, choices: tuple[Any, ...]) -> None:
    """Raise unless the value is one of the choices."""
    if value not in choices and not (ANY_NUMBER in choices and isinstance(value, numbers.Real)):
        raise ValueError(f"{name} must be one of {', '.join(map(repr, choices))}, not {value!r}")


def _holds_arrays(value: Any) -> bool:
    return isinstance(value, list | tuple) and any(isinstance(x, np.ndarray) for x in value)


def as_mask(name: str, value: Any) -> Array:
    """A boolean array. Masks in a list are stacked, and need only broadcast together."""
    mask = np.asarray(np.broadcast_arrays(*value) if _holds_arrays(value) else value)
    if mask.dtype.kind not in "biufc":
        raise TypeError(f"{name} must hold booleans or numbers, not {mask.dtype}")
    return mask.astype(bool, copy=False)


def as_fixed_array(name: str, value: ArrayLike, dtype: np.dtype[Any], keeps: str = "") -> Array:
    """Real numbers that have no gradient, in the precision of the inputs unless they are kept."""
    array = np.asarray(value)
    kind = array.dtype.kind
    if kind not in "biuf" or (array is not value and isinstance(value, np.ma.MaskedArray)):
        raise TypeError(f"{name} must be a plain array of real numbers, not {value!r}")
    if array.dtype is dtype and kind == "f":
        return array
    if keeps and kind != "f":
        if (kind == "b") != (keeps == "booleans"):
            raise TypeError(f"{name} must hold {keeps} or floats, not {array.dtype}")
        return array
    return array.astype(np.finfo(dtype).dtype if dtype.kind in "fc" else float, copy=False)


def as_float_dtype(name: str, value: DTypeLike) -> np.dtype[Any]:
    """A dtype that rounds but does not truncate, so that the gradient still holds."""
    dtype = np.dtype(value)
    if dtype.kind not in "fc":
        raise TypeError(f"{name} must be a floating-point type, not {dtype}")
    return dtype
