# classes.py, written by `vjpgen gen`.
"""The entries that class labels name. Classes run along axis 1, or along the only axis."""

import math
from functools import lru_cache

import numpy as np

from .arrays import INDEX, Array, Shape


def holds_floats(x: Array) -> bool:
    """Whether it is neither labels nor a mask."""
    return x.dtype.kind not in "biu"


def required_shape(name: str, given: Shape, wanted: Shape) -> Shape:
    """The shape that is wanted, unless the given one differs."""
    if given != wanted:
        raise ValueError(f"{name} has shape {given}, but must have {wanted}")
    return wanted


@lru_cache(maxsize=16)
def _plain_labels(count: int, ignore_index: int | None) -> frozenset[int]:
    """Some labels, from 0 up, that stand for themselves."""
    return frozenset(x for x in range(min(count, 1024)) if x != ignore_index)


def class_indices(labels: Array, count: int, ignore_index: int | None = None) -> Array:
    """The labels, checked to be from 0 to count - 1, with 0 in place of those to ignore."""
    if labels.dtype is INDEX and labels.size <= 64:  # Python is quicker with so few
        if _plain_labels(count, ignore_index).issuperset(labels.ravel().tolist()):
            return labels.copy()
    elif labels.dtype.kind not in "iu" and labels.size:
        raise TypeError(f"target must hold integer class indices, not {labels.dtype}")
    classes = labels.astype(np.intp)
    if ignore_index is not None:
        classes[classes == ignore_index] = 0
    # A negative label is a huge one here.
    if np.maximum.reduce(classes.view(np.uintp), None, initial=0) >= count and classes.size:
        wrong = classes[(classes < 0) | (classes >= count)][0]
        raise IndexError(f"index {wrong} is out of range: there are {count} classes or rows")
    return classes


@lru_cache(maxsize=16)
def _first_class(scores: Shape, labels: Shape) -> tuple[Array, int]:
    """For each label, the flat place of class 0, and how far it is to the next class."""
    expected = scores[:1] + scores[2:] if len(scores) > 1 else ()
    required_shape("a target of class indices", labels, expected)
    step = math.prod(scores[2:])
    rows = np.arange(math.prod(expected[:1])) * math.prod(scores[1:])
    return np.add.outer(rows, np.arange(step)).reshape(labels), step


def _class_places(x: Array, classes: Array) -> Array:
    first, step = _first_class(x.shape, classes.shape)
    places: Array = first + (classes if step == 1 else classes * step)
    return places


def pick_class(x: Array, classes: Array) -> Array:
    """The entry of each label's class."""
    return np.asarray(x.take(_class_places(x, classes)))


def add_at_class(x: Array, classes: Array, more: Array, overwrite: bool = False) -> Array:
    """x, with more added to the entry of each label's class."""
    total = x if overwrite and x.flags.c_contiguous else x.copy()
    total.ravel()[_class_places(x, classes)] += more
    return total
