"""NumPy's functions that only make, move or join entries."""

from typing import Any

import numpy as np

from ...support.arrays import Array
from ..context import Context
from ..overlapping import refuse_overwriting
from ..values import NONE, Value
from .table import Function, Intrinsic, Operation, Verbatim, replaces, stands_for

_array, _stack, _concatenate = Operation("array"), Operation("stack"), Operation("concatenate")
_moveaxis, _as_dtype = Operation("moveaxis"), Operation("as_dtype")
_asarray, _add_into, _writable = Operation("asarray"), Operation("add_at"), Operation("writable")
_item_of, _promoted = Operation("item_of"), Operation("promoted")
_is_constant = Operation("is_constant")
_contiguous = Operation("copy", "np.ascontiguousarray(_0)")
_by_columns = Operation("copy", "np.array(_0, order='F')")
_in_rows, _in_columns = (Operation("copy", f"np.asarray(_0, order={x!r})") for x in "CF")
_double, _single = Operation("copy", "np.float64(_0)"), Operation("copy", "np.float32(_0)")
_number = Operation("copy", "np.float64(float(_0))")
_require_finite, _require_fit = Verbatim("np.asarray_chkfinite({})"), Verbatim("require_fit({})")
_take_index, _flat_index = Verbatim("take_index({})", "index"), Verbatim("flat_index({})", "index")
_diagonal_index, _in_turn = Verbatim("diagonal_index({})", "index"), Verbatim("in_turn({})", "turn")

# Each entry of the result is an entry of the first argument.
MOVING = frozenset(
    f"numpy.{name}"
    for name in (
        *("delete", "diagonal", "flip", "repeat", "resize", "roll", "rollaxis", "rot90"),
        *("take_along_axis", "tile", "lib.stride_tricks.sliding_window_view"),
    )
)


def moved(function: Function, a: Any, *args: Any, **keywords: Any) -> Any:
    """Let the function move the entries' numbers too, which says where each entry came from."""
    places = function(np.arange(np.size(a)).reshape(np.shape(a)), *args, **keywords)
    return _item_of(np.reshape(a, -1), places, function(a, *args, **keywords))


@stands_for("pad")
def _pad(array: Array, pad_width: Any, mode: Any = "constant", constant_values: Any = None) -> Any:
    padded = np.pad(array, pad_width, mode)
    if constant_values is not None:
        if mode != "constant" or np.ndim(constant_values) > 0:
            raise ValueError("constant_values must be one number, and is for the mode 'constant'")
        padded = np.asarray(padded)
        border = np.pad(np.zeros(np.shape(array), bool), pad_width, constant_values=True)
        padded[border] = constant_values
    return padded


@stands_for("array copy")
def _new_array(
    a: Any,
    dtype: Any = None,
    copy: bool | None = True,
    order: str | None = None,
    subok: bool = False,
    ndmin: int = 0,
) -> Any:
    """No subclass comes to a call that a gradient passes through."""
    array = _array(a) if copy else _asarray(a)
    if order in ("C", "F"):
        array = _in_columns(array) if order == "F" else _in_rows(array)
    array = array if dtype is None else _as_dtype(array, dtype)
    return np.reshape(array, (1,) * (ndmin - array.ndim) + array.shape) if ndmin else array


@stands_for("asarray asanyarray")
def _same_array(a: Any, dtype: Any = None, order: str | None = None, copy: Any = None) -> Any:
    return _new_array(a, dtype, copy, order)


@stands_for("ascontiguousarray")
def _contiguous_array(a: Any, dtype: Any = None) -> Any:
    return _contiguous(np.atleast_1d(np.asarray(a, dtype)))


@stands_for("asarray_chkfinite")
def _finite_array(a: Any, dtype: Any = None) -> Any:
    array = np.asarray(a, dtype)
    _require_finite(array)
    return array


def check_finite(wanted: bool, *arrays: Any) -> None:
    """SciPy's option of this name."""
    if wanted:
        for array in arrays:
            _require_finite(array)


@stands_for("astype")
def _astype(x: Any, dtype: Any, *, copy: bool = True) -> Any:
    return np.array(x, float if dtype is None else dtype, copy=copy)


@stands_for("builtins.float")
def _float(x: Any) -> Any:
    return _number(x)


@stands_for("float64")
def double(x: Array) -> Any:
    return _double(x)


@stands_for("float32")
def _float32(x: Array) -> Any:
    return _single(x)


@stands_for("take")
def _take(a: Array, indices: Any, axis: int | None = None, mode: str = "raise") -> Any:
    array = np.asarray(a)
    return array[_take_index(array.shape, indices, axis, mode)]


@stands_for("stack")
def _stacked(arrays: Any, axis: int = 0) -> Any:
    return _stack(arrays, axis)


@stands_for("concatenate concat")
def _joined(arrays: Any, axis: int | None = 0) -> Any:
    return _concatenate(arrays, axis)


@stands_for("moveaxis")
def _move(a: Array, source: Any, destination: Any) -> Any:
    return _moveaxis(a, source, destination)


def row_join(*parts: Any) -> Any:
    return np.concatenate([np.atleast_1d(part) for part in _promoted(*parts)])


def _as_columns(x: Any) -> Any:
    return np.reshape(x, np.shape(x) if np.ndim(x) > 1 else (np.size(x), 1))


def column_join(*parts: Any) -> Any:
    return np.concatenate([_as_columns(part) for part in _promoted(*parts)], -1)


@stands_for("hstack")
def _hstack(tup: Any) -> Any:
    return np.concatenate([np.atleast_1d(part) for part in tup], int(np.ndim(tup[0]) > 1))


@stands_for("vstack")
def _vstack(tup: Any) -> Any:
    return np.concatenate([np.atleast_2d(part) for part in tup])


@stands_for("column_stack")
def _column_stack(tup: Any) -> Any:
    return np.concatenate([_as_columns(part) for part in tup], 1)


def _cut(ary: Any, runs: Any, axis: int) -> Any:
    before = (slice(None),) * (axis % np.ndim(ary))
    return [ary[(*before, slice(run[0], run[-1] + 1) if len(run) else slice(0))] for run in runs]


@stands_for("split")
def _split(ary: Array, indices_or_sections: Any, axis: int = 0) -> Any:
    return _cut(ary, np.split(np.arange(np.shape(ary)[axis]), indices_or_sections), axis)


@stands_for("array_split")
def _array_split(ary: Array, indices_or_sections: Any, axis: int = 0) -> Any:
    return _cut(ary, np.array_split(np.arange(np.shape(ary)[axis]), indices_or_sections), axis)


@stands_for("full")
def _full(shape: Any, fill_value: Array, dtype: Any = None) -> Any:
    return np.array(np.broadcast_to(fill_value, shape), dtype)


@stands_for("full_like")
def _full_like(a: Any, fill_value: Any, dtype: Any = None) -> Any:
    filled = np.zeros_like(a, dtype)
    filled[...] = fill_value
    return filled


@Intrinsic
def _read_first(context: Context, a: Value, index: Value, value: Value) -> Value:
    refuse_overwriting(context, a, context.hold(index), value, is_flat=True)
    return NONE


def _fill_in_turn(a: Any, index: Any, value: Any) -> None:
    a[index] = value if _is_constant(value) else np.reshape(value, -1)[_in_turn(value, index)]


@replaces("fill_diagonal")
def _fill_diagonal(a: Any, val: Any, wrap: bool = False) -> None:
    _read_first(a, places := _diagonal_index(a.shape, wrap), val)
    _fill_in_turn(a, places, val)


def set_flat(a: Any, index: Any, value: Any, copies: bool = False) -> None:
    places = _flat_index(a.shape, index)
    if not copies:
        _read_first(a, places, value)
    _fill_in_turn(a, places, value)


def store(out: Any, result: Any, where: Any, broadcasts: bool) -> None:
    _require_fit(result, out, broadcasts)
    out[...] = result if _is_constant(where) and where else np.where(where, result, out)


@replaces("copyto")
def _copy_to(dst: Any, src: Any, where: Any = True) -> None:
    store(dst, src, where, True)


def fill(a: Any, value: Any) -> None:
    a[...] = value if _is_constant(value) else np.reshape(value, ())


@replaces("numpy.add.at")
def _add_at(a: Any, indices: Any, b: Any) -> None:
    _add_into(a, indices, b)


def field(record: Any, name: str) -> Any:
    """Only a named tuple's attributes can have gradients."""
    return record[record._fields.index(name)]


def is_by_columns(order: str) -> bool:
    if order not in ("C", "F"):
        raise ValueError("order must be 'C' or 'F'")
    return order == "F"


def _copy(a: Any, order: str = "C") -> Any:
    return _by_columns(a) if is_by_columns(order) else _writable(a)


METHODS: dict[str, Function] = {
    "astype": _astype,
    "flatten": lambda a, order="C": np.copy(np.ravel(a, order)),
    "item": lambda a: float(np.reshape(a, ())),
    "clip": lambda a, min=None, max=None: np.clip(a, min, max),
    "copy": _copy,
}
