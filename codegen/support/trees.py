"""Arguments, cotangents and gradients that may be lists, tuples and dicts of arrays."""

from collections.abc import Callable, Iterator, Mapping
from numbers import Number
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


def rebuilt_like(model: Any, change: Callable[[Any, Any], Any]) -> Any:
    """A container like the model, of change(key, item)."""
    if isinstance(model, dict):
        return {key: change(key, item) for key, item in model.items()}
    items = [change(index, item) for index, item in enumerate(model)]
    return getattr(model, "_make", list if isinstance(model, list) else tuple)(items)


def as_tree(name: str, tree: Any, **allowed: bool) -> Any:
    """An input that gets a gradient. An integer in a container may count, so stays."""
    if not isinstance(tree, list | tuple | dict):
        return as_operand(name, tree, not isinstance(tree, str), **allowed)

    def item(key: Any, x: Any) -> Any:
        if isinstance(x, list) and x and allowed.get("lists", True):
            x = np.asarray(x) if all(isinstance(y, Number) for y in all_items(x)) else x
        if isinstance(x, list | tuple | dict):
            return as_tree(f"{name}[{key!r}]", x, **allowed)
        return require_plain(f"{name}[{key!r}]", x, real=allowed.get("real", True))

    return rebuilt_like(tree, item)


def require_plain_items(name: str, tree: Any, **allowed: bool) -> Any:
    """Data that bears on a gradient. In a sparse array, `*` is NumPy's."""
    for x in all_items(tree):
        is_array = {"sparse": type(x).__name__.endswith("_array")}
        require_plain(name, x, **is_array | allowed)
    return tree


def require_real_items(name: str, tree: Any) -> Any:
    """Data that may hold tables, since the function converts them itself."""
    kinds = (getattr(getattr(x, "dtype", 0), "kind", type(x)) for x in all_items(tree))
    if not {"c", complex}.isdisjoint(kinds):
        raise TypeError(f"{name} is complex; compile this function for complex values")
    return tree


def as_direction(name: str, given: Any, model: Any) -> Any:
    """A tangent or cotangent in the form of its value. None stands for zeros."""
    if not isinstance(model, list | tuple | dict):
        return as_like(name, given, model) if np.asarray(model).dtype.kind in "biufc" else None
    if given is None:
        return rebuilt_like(model, lambda _, x: as_direction(name, None, x))
    if hasattr(given, "__dataclass_fields__"):
        given = [getattr(given, key) for key in getattr(model, "_fields", ())]
    if isinstance(model, dict):
        fits = isinstance(given, Mapping) and given.keys() <= model.keys()
        given = {key: given.get(key) for key in model} if fits else given
    else:
        fits = isinstance(given, list | tuple | np.ndarray) and len(given) == len(model)
    if not fits:
        raise ValueError(f"{name} must be a {type(model).__name__} like its value")
    return rebuilt_like(model, lambda key, x: as_direction(f"{name}[{key!r}]", given[key], x))


def as_gradient(found: Any, model: Any) -> Any:
    """New arrays, in the form and the dtypes of the value."""
    if isinstance(model, dict | list | tuple):
        if isinstance(model, dict) or len(found) == len(model):
            made = rebuilt_like(model, lambda key, x: as_gradient(found[key], x))
            return made._closed() if hasattr(made, "_closed") else made
    elif type(model) is bool or np.asarray(model).dtype.kind not in "biufc":
        return None
    elif np.shape(found) == np.shape(model):
        return np.array(found, np.result_type(model, 0.0))
    raise TypeError("a list was used in arithmetic; convert it with np.asarray")


def flattened(tree: Any, model: Any) -> Any:
    """One vector of the entries of a tree that stand where the model has floats."""
    if isinstance(model, dict | list | tuple):
        keys = model if isinstance(model, dict) else range(len(model))
        return np.concatenate([np.zeros(0), *(flattened(tree[x], model[x]) for x in keys)])
    if np.asarray(model).dtype.kind not in "fc":
        return np.zeros(0)
    entries = np.asarray(tree, np.result_type(tree, model, np.float64))
    shape = np.shape(model)
    return (entries if entries.shape == shape else np.broadcast_to(entries, shape)).ravel()


def unflattened(entries: Any, model: Any) -> Any:
    """The reverse, as a cotangent: with lists for tuples, and zeros for integers."""
    start = 0

    def take(_: Any, like: Any) -> Any:
        nonlocal start
        if isinstance(like, dict | list | tuple):
            return rebuilt_like(like if isinstance(like, dict) else list(like), take)
        like = np.asarray(like)
        if like.dtype.kind not in "fc":
            return np.zeros(like.shape) if like.dtype.kind in "biu" else None
        start += like.size
        return entries[start - like.size : start].reshape(like.shape)[()]

    return take(None, model)


def as_input(value: Any) -> Any:
    """What a function takes a derivative in, while it is differentiated itself."""
    found = as_tree("an input", np.asarray(value) if is_number_list(value) else value, real=False)
    return np.asarray(found)[()] if isinstance(found, Number) else found


def one_hot(like: Any, place: int) -> Any:
    if isinstance(like, list | tuple | dict):
        raise TypeError(
            "for a Jacobian inside a compiled function, write out the arrays of a container"
        )
    found = np.zeros(np.shape(like), np.result_type(like, 0.0))
    found.flat[place] = 1
    return found[()]


def require_determined(out: Any, tangent: Any) -> None:
    for value, moved in zip(all_items(out), all_items(tangent), strict=False):
        if np.any((moved != moved) & (value == value)):
            raise ValueError(
                "the tangent is NaN, as it is for what is made from columns of svd that only "
                "complete a basis; pass full_matrices=False, or use vjp or jacobian"
            )
