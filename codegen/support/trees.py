"""Arguments, cotangents and gradients that may be lists, tuples and dicts of arrays."""

import numbers
from collections.abc import Callable, Iterator, Mapping
from typing import Any

import numpy as np


class ComplexError(TypeError):
    """Code that was written for real values met a complex one."""


def all_items(tree: Any) -> Iterator[Any]:
    if isinstance(tree, list | tuple | dict):
        for item in tree.values() if isinstance(tree, dict) else tree:
            yield from all_items(item)
    else:
        yield tree


def is_number_list(value: Any) -> bool:
    plain = isinstance(value, list | tuple) and len(value) > 0
    return plain and all(isinstance(x, numbers.Number) for x in all_items(value))


def _rebuilt(model: Any, change: Callable[[Any, Any], Any]) -> Any:
    """A container like the model, of change(key, item)."""
    if isinstance(model, dict):
        return {key: change(key, item) for key, item in model.items()}
    items = [change(index, item) for index, item in enumerate(model)]
    if hasattr(type(model), "_make"):
        return type(model)(*items)
    return items if isinstance(model, list) else tuple(items)


def as_variable(name: str, value: Any, scalar_type: Any, converts_lists: bool = True) -> Any:
    """Every number in it as a floating-point NumPy value."""

    def item(key: Any, x: Any) -> Any:
        if type(x) is bool:
            return x
        x = np.asarray(x) if converts_lists and isinstance(x, list) and is_number_list(x) else x
        return as_variable(f"{name}[{key!r}]", x, scalar_type, converts_lists)

    if type(value) is np.ndarray and value.dtype.kind in "fc":
        return value
    if isinstance(value, list | tuple | dict):
        return _rebuilt(value, item)
    if value is None or isinstance(value, str | np.inexact):
        return value
    if isinstance(value, numbers.Real | np.bool_):
        return scalar_type(value)
    array = np.asarray(value)
    if array.dtype.kind not in "biufc" or isinstance(value, np.ma.MaskedArray | np.matrix):
        raise TypeError(f"{name} must be an array, or hold arrays, not a {type(value).__name__}")
    array = array if array.dtype.kind in "fc" else array.astype(float)
    return array[()] if isinstance(value, complex) else array


def as_direction(name: str, given: Any, model: Any) -> Any:
    """A tangent or cotangent in the form of its value. None stands for zeros."""
    if isinstance(model, list | tuple | dict):
        if given is None:
            return _rebuilt(model, lambda _, x: as_direction(name, None, x))
        if isinstance(model, dict):
            fits = isinstance(given, Mapping) and given.keys() <= model.keys()
            given = {key: given.get(key) for key in model} if fits else given
        else:
            fits = isinstance(given, list | tuple | np.ndarray) and len(given) == len(model)
        if not fits:
            raise ValueError(f"{name} must be a {type(model).__name__} like its value")
        return _rebuilt(model, lambda key, x: as_direction(f"{name}[{key!r}]", given[key], x))
    like = np.asarray(model)
    if like.dtype.kind not in "biufc":
        return None
    dtype = like.dtype if like.dtype.kind in "fc" else np.dtype(float)
    array = np.zeros(like.shape, dtype) if given is None else np.asarray(given)
    if array.shape != like.shape:
        raise ValueError(f"{name} has shape {array.shape}, but its value has {like.shape}")
    if array.dtype.kind not in "biufc":
        raise TypeError(f"{name} must hold numbers, not {array.dtype}")
    array = array if dtype.kind == "c" else array.real
    return array.astype(dtype, copy=False)[...]  # a view, which delivery will not hand back


def as_gradient(found: Any, model: Any, given: set[int], takes_complex: bool) -> Any:
    """In the form and dtype of its value, and in memory of its own."""
    if isinstance(model, list | tuple | dict):
        if len(found) < len(model) or (len(found) > len(model) and not isinstance(model, dict)):
            raise TypeError("a list was used in arithmetic; convert it with np.asarray")
        return _rebuilt(model, lambda key, x: as_gradient(found[key], x, given, takes_complex))
    if not isinstance(model, np.ndarray | np.number | float | complex):
        return np.zeros(()) if type(model) is int else None
    if not isinstance(found, np.ndarray | np.generic | float | list) or isinstance(
        found, np.matrix
    ):
        raise TypeError(f"a {type(found).__name__} took part in arithmetic; make it an array")
    array, like = np.asarray(found), np.asarray(model)
    if array.shape != like.shape:
        raise TypeError("a list was used in arithmetic; convert it with np.asarray")
    if array.dtype.kind == "c" and like.dtype.kind != "c":
        if not takes_complex:
            raise TypeError("a complex value took part; compile this function for complex values")
        array = array.real
    dtype = like.dtype if like.dtype.kind in "fc" else np.dtype(float)
    if array.dtype != dtype or array.base is not None or id(array) in given:
        array = array.astype(dtype)
    given.add(id(array))
    return array
