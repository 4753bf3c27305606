"""Cotangents of tuples of arrays, which are the same whatever stands for an array."""

from collections.abc import Callable
from typing import Any

import numpy as np

from .outcomes import OutOfReach


def over_tuples(
    zeros_like: Callable[[Any], Any],
    add: Callable[[Any, Any], Any],
    add_to_entries: Callable[[Any, Any, Any], Any],
) -> dict[str, Callable[..., Any]]:
    """The meanings of three primitives, from what they mean for one array."""

    def zero_gradient(like: Any) -> Any:
        if isinstance(like, tuple):
            return tuple(map(zero_gradient, like))
        return None if like is None else zeros_like(like)

    def accumulate(total: Any, more: Any) -> Any:
        if total is None or more is None:
            return more if total is None else total
        if isinstance(total, tuple) and isinstance(more, tuple):
            return tuple(accumulate(*pair) for pair in zip(total, more, strict=True))
        return add(total, more)

    def add_at(total: Any, index: Any, more: Any) -> Any:
        if not isinstance(total, tuple):
            return add_to_entries(total, index, more)
        if not isinstance(index, int | slice | np.integer | np.ndarray):
            raise OutOfReach("the provers index a tuple only at fixed places")
        items = list(total)
        items[index] = accumulate(total[index], more)
        return tuple(items)

    return {"zero_gradient": zero_gradient, "accumulate": accumulate, "add_at": add_at}
