"""NumPy's functions that only make, move or join entries."""

from collections.abc import Callable
from typing import Any

import numpy as np

from .table import Operation, stands_for

_array, _stack, _concatenate = Operation("array"), Operation("stack"), Operation("concatenate")
_moveaxis, _as_dtype = Operation("moveaxis"), Operation("as_dtype")
_asarray, _added_at, _writable = Operation("asarray"), Operation("add_at"), Operation("writable")
_item_of = Operation("item_of")

# Each entry of the result is an entry of the first argument.
MOVING = frozenset(
    f"numpy.{name}"
    for name in (
        *("delete", "diagonal", "flip", "repeat", "resize", "roll", "rollaxis", "rot90", "take"),
        *("take_along_axis", "tile", "lib.stride_tricks.sliding_window_view"),
    )
)


def moved(function: Callable[..., Any], a: Any, *args: Any, **keywords: Any) -> Any:
    """Let the function move the entries' numbers too, which says where each entry came from."""
    places = function(np.arange(np.size(a)).reshape(np.shape(a)), *args, **keywords)
    return _item_of(np.reshape(a, -1), places, function(a, *args, **keywords))


def moved_or_zero(function: Callable[..., Any], a: Any, *args: Any, **keywords: Any) -> Any:
    """The same for a function that also fills in zeros."""
    places = function(np.arange(1, np.size(a) + 1).reshape(np.shape(a)), *args, **keywords)
    entries = np.reshape(a, -1)
    return np.concatenate([np.zeros(1, entries.dtype), entries])[places]


@stands_for("pad")
def _pad(array: Any, pad_width: Any, mode: str = "constant", constant_values: Any = None) -> Any:
    if mode not in ("constant", "edge", "reflect", "symmetric", "wrap"):
        raise ValueError("this mode of padding computes new entries")
    padded = moved_or_zero(np.pad, array, pad_width, mode)
    if constant_values is not None:
        if np.ndim(constant_values) > 0:
            raise ValueError("constant_values must be one number")
        padded[np.pad(np.zeros(np.shape(array), bool), pad_width, constant_values=True)] = (
            constant_values
        )
    return padded


@stands_for("array copy")
def _new_array(a: Any, dtype: Any = None, copy: bool = True) -> Any:
    if not copy:
        return np.asarray(a, dtype)
    return _array(a) if dtype is None else _as_dtype(_array(a), dtype)


@stands_for("asarray asanyarray ascontiguousarray asarray_chkfinite")
def _same_array(a: Any, dtype: Any = None) -> Any:
    array = _asarray(a)
    return array if dtype is None else _as_dtype(array, dtype)


@stands_for("astype")
def _astype(x: Any, dtype: Any, copy: bool = True) -> Any:
    return np.array(x, dtype, copy=copy)


@stands_for("builtins.float float64")
def _float(x: Any) -> Any:
    return x


@stands_for("stack")
def _stacked(arrays: Any, axis: int = 0) -> Any:
    return _stack(arrays, axis)


@stands_for("concatenate concat")
def _joined(arrays: Any, axis: int | None = 0) -> Any:
    return _concatenate(arrays, axis)


def row_join(parts: Any) -> Any:
    return np.concatenate([np.atleast_1d(part) for part in parts])


@stands_for("hstack")
def _hstack(tup: Any) -> Any:
    return np.concatenate([np.atleast_1d(part) for part in tup], int(np.ndim(tup[0]) > 1))


@stands_for("vstack")
def _vstack(tup: Any) -> Any:
    return np.concatenate([np.atleast_2d(part) for part in tup])


@stands_for("column_stack")
def column_stack(tup: Any) -> Any:
    shaped = [np.reshape(x, np.shape(x) if np.ndim(x) > 1 else (np.size(x), 1)) for x in tup]
    return np.concatenate(shaped, 1)


@stands_for("split array_split")
def _split(ary: Any, indices_or_sections: Any, axis: int = 0) -> Any:
    before = (slice(None),) * (axis % np.ndim(ary))
    runs = np.array_split(np.arange(np.shape(ary)[axis]), indices_or_sections)
    return [ary[(*before, slice(run[0], run[-1] + 1) if len(run) else slice(0))] for run in runs]


@stands_for("moveaxis")
def _move(a: Any, source: Any, destination: Any) -> Any:
    return _moveaxis(a, source, destination)


@stands_for("full")
def _full(shape: Any, fill_value: Any, dtype: Any = None) -> Any:
    return np.array(np.broadcast_to(fill_value, shape), dtype)


@stands_for("full_like")
def _full_like(a: Any, fill_value: Any, dtype: Any = None) -> Any:
    filled = np.zeros_like(a, dtype)
    filled[...] = fill_value
    return filled


@stands_for("fill_diagonal", always=True)
def _fill_diagonal(a: Any, val: Any) -> None:
    along = np.arange(min(a.shape))
    a[(along,) * a.ndim] = val


@stands_for("copyto", always=True)
def assign_all(dst: Any, src: Any) -> None:
    dst[...] = src


def fill(a: Any, value: Any) -> None:
    a[...] = value


@stands_for("numpy.add.at", always=True)
def _add_at(a: Any, indices: Any, b: Any) -> None:
    more = np.broadcast_to(b, np.shape(a[indices]))
    a[...] = a + _added_at(np.zeros(a.shape, a.dtype), indices, more)


def with_flat(a: Any, index: Any, value: Any) -> Any:
    entries = a.flatten()
    entries[index] = value
    return entries.reshape(a.shape)


def field(record: Any, name: str) -> Any:
    """Only a named tuple's attributes can have gradients."""
    return record[record._fields.index(name)]


def remainder(x: Any, y: Any) -> Any:
    return x - (x // y) * y


def _copy(a: Any, order: str = "C") -> Any:
    return _writable(a)


def _clip(a: Any, min: Any = None, max: Any = None) -> Any:
    return np.clip(a, min, max)


METHODS: dict[str, Callable[..., Any]] = {
    "flatten": lambda a: np.copy(np.ravel(a)),
    "item": lambda a: np.reshape(a, ())[()],
    "clip": _clip,
    "copy": _copy,
}
