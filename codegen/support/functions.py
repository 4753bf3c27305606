"""The calling convention of a compiled function, for what is one array."""

import cmath
from collections.abc import Callable
from typing import Any

import numpy as np

from .foreign import require_plain


def as_operand(name: str, x: Any, floats: bool = False, **allowed: bool) -> Any:
    """An argument that is computed with. One that gets a gradient holds `floats`."""
    lists = allowed.pop("lists", True)
    if isinstance(x, list | tuple | range):
        if any(isinstance(item, np.ndarray) for item in x):
            raise TypeError(f"{name} is used as one array; stack it")
        if not lists:
            raise TypeError(f"{name} is a list, which `+` would join; use np.asarray")
        x = np.asarray(x)
    require_plain(name, x, **allowed)
    is_array = hasattr(x, "__array__") and not np.isscalar(x)
    if is_array or "sparse" in allowed:
        x = x if x is None or hasattr(x, "tocsr") else np.asarray(x)
    kind = np.asarray(x).dtype.kind if floats and x is not None else "f"
    if kind not in "biufc":
        raise TypeError(f"{name} must be an array of numbers")
    return x * 1.0 if kind in "biu" else x


def as_like(name: str, given: Any, like: Any) -> Any:
    """A tangent or cotangent in the form of its value. None stands for zeros."""
    shape, dtype = np.shape(like), np.result_type(like, 0.0)
    array = np.zeros(shape) if given is None else np.asarray(given)
    if array.shape != shape:
        raise ValueError(f"{name} has shape {array.shape}, but its value has {shape}")
    if array.dtype.kind not in "biufc":
        raise TypeError(f"{name} must hold numbers, not {array.dtype}")
    return (array if dtype.kind == "c" else array.real).astype(dtype, copy=False)[()]


def unit_cotangent(name: str, out: Any) -> Any:
    """The cotangent that makes the gradient of one real number."""
    array = np.asarray(None if isinstance(out, list | tuple | dict) else out)
    if array.ndim or array.dtype.kind not in "biuf":
        found = f"{array.dtype} of shape {array.shape}"
        raise TypeError(f"{name} must return one real number, not {found}; use vjp")
    return np.result_type(array, 0.0).type(1)


def choosing(wrt: Any, names: Any, pullback: Callable[[Any], Any]) -> Any:
    """A pullback for the gradients in `wrt`, from one for those of `names`."""
    known = [names] if isinstance(names, str) else names
    places = {key: i for i, name in enumerate(known) for key in (i, name)}
    asked = wrt if isinstance(wrt, tuple | list) else [wrt]
    if wrt is not None and not places.keys() >= {*asked}:
        raise ValueError(f"wrt={wrt!r} must be among {', '.join(known)}")

    def chosen(g: Any) -> Any:
        every = pullback(g) if known is names else [pullback(g)]
        found = tuple(every[places[x]] for x in asked)
        return found if asked is wrt else found[0]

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
    for x in gradient if type(gradient) is tuple else (gradient,):
        if isinstance(x, (list, tuple, dict)):
            if not is_finite((*x.values(),) if isinstance(x, dict) else (*x,)):
                return False
        elif hasattr(x, "__dataclass_fields__"):
            if not is_finite([getattr(x, name, None) for name in x.__dataclass_fields__]):
                return False
        elif x is not None and not cmath.isfinite(np.vdot(x, x)):
            return False
    return True


def summed_to(x: Any, shape: tuple[int, ...]) -> Any:
    """Sum the axes that the shape lacks, and repeat along those that x lacks."""
    if (given := getattr(x, "shape", ())) == shape:
        return x
    sizes = (1,) * len(given) + shape
    axes = tuple(i for i in range(-len(given), 0) if sizes[i] == 1)
    total = np.full(shape, np.add.reduce(x, axes, keepdims=True))
    return total if shape else total[()]
