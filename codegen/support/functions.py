"""The calling convention of a compiled function, for what is one array."""

from collections.abc import Callable
from typing import Any

import numpy as np

from .foreign import require_plain


def as_operand(
    name: str, value: Any, floats: bool = False, lists: bool = True, **allowed: bool
) -> Any:
    """An argument that is computed with. One that gets a gradient holds `floats`."""
    if isinstance(value, list | tuple):
        if any(isinstance(item, np.ndarray) for item in value):
            raise TypeError(f"{name} is used as one array; stack it, or join lists as [*a, *b]")
        if not lists:
            raise TypeError(f"{name} is a list, which `+` would join; use np.asarray")
        value = np.asarray(value)
    if type(require_plain(name, value, **allowed)) in (bool, int, float, complex):
        value = value * 1.0 if floats else value
        return np.asarray(value) if allowed.get("sparse") else value
    if hasattr(value, "__array__") and not (np.isscalar(value) or hasattr(value, "tocsr")):
        value = np.asarray(value)
    kind = getattr(getattr(value, "dtype", None), "kind", "O")
    if floats and value is not None and kind not in "biufc":
        raise TypeError(f"{name} must be an array of numbers, not a {type(value).__name__}")
    return value.astype(float) if floats and kind in "biu" else value


def as_like(name: str, given: Any, like: Any) -> Any:
    """A tangent or cotangent in the form of its value. None stands for zeros."""
    dtype = np.result_type(like, 0.0)
    array = np.zeros(np.shape(like)) if given is None else np.asarray(given)
    if array.shape != np.shape(like):
        raise ValueError(f"{name} has shape {array.shape}, but its value has {np.shape(like)}")
    if array.dtype.kind not in "biufc":
        raise TypeError(f"{name} must hold numbers, not {array.dtype}")
    return (array if dtype.kind == "c" else array.real).astype(dtype, copy=False)[()]


def unit_cotangent(name: str, out: Any) -> Any:
    """The cotangent that makes the gradient of one real number."""
    array = np.asarray(out) if np.isscalar(out) or isinstance(out, np.ndarray) else None
    if array is None or array.ndim or array.dtype.kind not in "biuf":
        found = type(out).__name__ if array is None else f"{array.dtype} of shape {array.shape}"
        raise TypeError(f"{name} must return one real number, not {found}; use vjp")
    return np.result_type(array, 0.0).type(1)


def choosing(wrt: Any, names: Any, pullback: Callable[[Any], Any]) -> Callable[[Any], Any]:
    """A pullback for the gradients in `wrt`, from one for those of `names`."""
    known, is_several = [names] if isinstance(names, str) else names, isinstance(wrt, tuple | list)
    asked = [known[x] if x in range(len(known)) else x for x in (wrt if is_several else [wrt])]
    if wrt is not None and not set(asked) <= set(known):
        raise ValueError(f"wrt={wrt!r} must be among {', '.join(known)}")

    def chosen(g: Any) -> Any:
        found = dict(zip(known, pullback(g) if known is names else [pullback(g)], strict=True))
        return tuple(found[name] for name in asked) if is_several else found[asked[0]]

    return pullback if wrt is None else chosen


def one_each(name: str, given: Any, labels: tuple[Any, ...], fixed: tuple[Any, ...] = ()) -> Any:
    """A tangent or a cotangent for each label, or None. Those that are `fixed` take none."""
    if isinstance(given, tuple | list) and len(given) == len(labels):
        given = dict(zip(labels, given, strict=True))
    if not isinstance(given, dict) or not given.keys() <= set(labels):
        raise ValueError(f"{name}: pass one or None for each of {[*labels]}")
    for label in (label for label in fixed[1:] if given.get(label) is not None):
        raise ValueError(f"{name}: {label!r} must be None, since it does not depend on {fixed[0]}")
    return [given.get(label) for label in labels]


def is_finite(gradient: Any) -> bool:
    """A sum of squares is the quickest test. If it overflows, a slower way gives the same."""
    if isinstance(gradient, list | tuple | dict):
        return all(map(is_finite, gradient.values() if isinstance(gradient, dict) else gradient))
    return gradient is None or bool(abs(np.vdot(gradient, gradient)) < np.inf)


def summed_to(x: Any, shape: tuple[int, ...]) -> Any:
    """Give x this shape: sum the axes that the shape lacks, and repeat along those x lacks."""
    if (given := getattr(x, "shape", ())) == shape:
        return x
    sizes = (1,) * len(given) + shape
    axes = tuple(i for i in range(-len(given), 0) if sizes[i] == 1)
    return (
        np.full(shape, np.add.reduce(x, axes, keepdims=True)) if shape else np.add.reduce(x, None)
    )
