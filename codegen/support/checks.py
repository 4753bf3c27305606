"""Checks inside a compiled function, of what could not be settled when it was compiled."""

import base64
import io
import zlib
from functools import lru_cache
from typing import Any

import numpy as np

from .patterns import check_pattern
from .trees import all_items


class Refusal(ValueError):
    """A call has come to a line that could not be compiled."""


def overlaps(value: Any, changed: Any) -> bool:
    """Whether changing an array or a container in place could change this value."""
    if not isinstance(changed, np.ndarray | list | dict):
        return False
    if isinstance(value, list | tuple | dict):
        items = value.values() if isinstance(value, dict) else value
        return value is changed or any(overlaps(item, changed) for item in items)
    both = isinstance(value, np.ndarray) and isinstance(changed, np.ndarray)
    return both and np.may_share_memory(value, changed) and np.shares_memory(value, changed)


def holds_kind(value: Any, kinds: str) -> bool:
    """Whether any item in it has one of these kinds of dtype."""
    plain = str | bytes | float | complex | np.generic | np.ndarray
    return any(isinstance(x, plain) and np.asarray(x).dtype.kind in kinds for x in all_items(value))


def require_separate(name: str, changed: Any, *others: Any) -> None:
    parts = [*all_items(changed)]
    twice = any(overlaps(parts[:i], x) for i, x in enumerate(parts) if isinstance(x, np.ndarray))
    if twice or any(overlaps(others, part) for part in (changed, *parts)):
        raise ValueError(f"{name} is changed in place, and overlaps an argument; pass a copy")


def require_floats(target: Any) -> None:
    if isinstance(target, np.ndarray) and target.dtype.kind not in "fc":
        raise TypeError(f"an array of {target.dtype} would round what is assigned; make it float")


def unlisted(value: Any) -> Any:
    """An array in place of a list or a tuple. A Python number stays one, and so keeps float32."""
    return np.asarray(value) if isinstance(value, list | tuple) else value


def check_shapes(op: str, patterns: tuple[str, ...], /, **arguments: Any) -> None:
    """Takes an array or None for each pattern, and then the sizes that the patterns name."""
    values = [*arguments.values()]
    shapes = [None if x is None else np.shape(x) for x in values[: len(patterns)]]
    _check_shapes(op, patterns, tuple(arguments), *shapes, *values[len(patterns) :])


@lru_cache(maxsize=256)
def _check_shapes(op: str, patterns: tuple[str, ...], names: tuple[str, ...], *given: Any) -> None:
    sizes = dict(zip(names[len(patterns) :], given[len(patterns) :], strict=True))
    for name, pattern, shape in zip(names, patterns, given, strict=False):
        if shape is not None:
            check_pattern(op, name, pattern, shape, sizes)


def stored_array(text: str) -> Any:
    """An array from its .npy file, compressed and in base 64."""
    return np.load(io.BytesIO(zlib.decompress(base64.b64decode(text))))
