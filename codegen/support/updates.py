"""What NumPy and Python do in the statements of a compiled function, such as `a += b`."""

from typing import Any

import numpy as np

from .checks import overlaps
from .trees import all_items


def kept_dtype(result: Any, target: Any) -> Any:
    """The dtype of an array after `target op= ...`, which raises if the result does not fit."""
    result = np.asarray(result)
    if result.shape != target.shape:
        raise ValueError(
            f"an array of shape {target.shape} cannot be changed in place to one of shape "
            f"{result.shape}; write `a = a + b` for `a += b`"
        )
    if result.dtype is not target.dtype and not np.can_cast(
        result.dtype, target.dtype, "same_kind"
    ):
        raise TypeError(
            f"an array of {target.dtype} would round a result of {result.dtype}, so NumPy does not "
            "cast it in place; write `a = a + b` for `a += b`"
        )
    return target.dtype


def in_place(result: Any, target: Any, least_ndim: int = 0) -> Any:
    """The value of `target op= other`, given that of `target op other`."""
    if isinstance(target, np.ndarray) and target.ndim >= least_ndim:
        return np.asanyarray(result, kept_dtype(result, target))
    return result


def discard(value: Any) -> None:
    """Takes what a statement computes only for the error that it may raise."""


def is_one_object(identity: Any, other: Any) -> bool:
    """None is the identity of what cannot change, such as a number."""
    return identity is not None and identity == other


def identity_of_view(part: Any, identity: Any, indices: Any) -> Any:
    """That of an array with the indices that gave this part; None for a number or a copy."""
    if not isinstance(part, np.ndarray):
        return None
    steps = (x for index in indices for x in (index if isinstance(index, tuple) else (index,)))
    basic = (int, slice, type(None), type(...))
    views = all(type(x) in basic or isinstance(x, np.integer) for x in steps)
    return (identity, *indices) if views else None


def is_held_twice(container: Any, item: Any) -> bool:
    """Whether changing this item of a container in place would change another part of it."""
    if not isinstance(container, list | tuple | dict) or not isinstance(
        item, np.ndarray | list | dict
    ):
        return False
    if isinstance(item, np.ndarray):
        return sum(overlaps(other, item) for other in all_items(container)) > 1
    return _times_held(container, item) > 1


def _times_held(tree: Any, item: Any) -> int:
    if tree is item or not isinstance(tree, list | tuple | dict):
        return tree is item
    return sum(_times_held(x, item) for x in (tree.values() if isinstance(tree, dict) else tree))
