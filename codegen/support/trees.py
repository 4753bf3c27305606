"""Arguments, cotangents and gradients that may be lists, tuples and dicts of arrays."""

from collections.abc import Callable, Iterator, Mapping
from typing import Any

import numpy as np

from .foreign import require_plain
from .functions import as_like, as_operand


def all_items(tree: Any) -> Iterator[Any]:
    if isinstance(tree, list | tuple | dict):
        for item in tree.values() if isinstance(tree, dict) else tree:
            yield from all_items(item)
    else:
        yield tree


def is_number_list(value: Any) -> bool:
    fit = (isinstance(x, int | float | complex | np.number) for x in all_items(value))
    return isinstance(value, list | tuple) and len(value) > 0 and all(fit)


def _rebuilt(model: Any, change: Callable[[Any, Any], Any]) -> Any:
    """A container like the model, of change(key, item)."""
    if isinstance(model, dict):
        return {key: change(key, item) for key, item in model.items()}
    items = [change(index, item) for index, item in enumerate(model)]
    return getattr(model, "_make", list if isinstance(model, list) else tuple)(items)


def as_tree(name: str, value: Any, lists: bool = True, **allowed: bool) -> Any:
    """An input that gets a gradient. Inside a container, an integer stays one: it may count."""
    if not isinstance(value, list | tuple | dict):
        return as_operand(name, value, not isinstance(value, str), **allowed)

    def item(key: Any, x: Any) -> Any:
        x = np.asarray(x) if lists and isinstance(x, list) and is_number_list(x) else x
        if isinstance(x, list | tuple | dict):
            return as_tree(f"{name}[{key!r}]", x, lists, **allowed)
        return require_plain(f"{name}[{key!r}]", x, **allowed)

    return _rebuilt(value, item)


def require_plain_items(name: str, value: Any, tables: bool = False, **allowed: bool) -> Any:
    """Data that bears on a gradient. Any `tables` in it are converted before they meet one."""
    for x in all_items(value):
        # In a sparse array, unlike in a sparse matrix, `*` is NumPy's.
        is_fit = tables or (hasattr(x, "tocsr") and "array" in type(x).__name__)
        require_plain(
            name,
            x.dtype.type(0)
            if is_fit and np.iscomplexobj(x)
            else 0
            if is_fit and hasattr(x, "shape")
            else x,
            **allowed,
        )
    return value


def as_direction(name: str, given: Any, model: Any) -> Any:
    """A tangent or cotangent in the form of its value. None stands for zeros."""
    if not isinstance(model, list | tuple | dict):
        return as_like(name, given, model) if np.asarray(model).dtype.kind in "biufc" else None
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


def as_gradient(found: Any, model: Any, given: set[int]) -> Any:
    """In the form and dtype of its value, and in other memory than those `given` so far."""
    if isinstance(model, list | tuple | dict):
        if len(found) != len(model) and not isinstance(model, dict):
            raise TypeError("a list was used in arithmetic; convert it with np.asarray")
        return _rebuilt(model, lambda key, x: as_gradient(found[key], x, given))
    if type(model) is bool or np.asarray(model).dtype.kind not in "biufc":
        return None
    array = np.asarray(found, np.result_type(model, 0.0))
    if array.shape != np.shape(model):
        raise TypeError("a list was used in arithmetic; convert it with np.asarray")
    array = array.copy() if array.base is not None or id(array) in given else array
    given.add(id(array))
    return array
