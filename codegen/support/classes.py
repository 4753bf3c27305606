"""The entries that class labels name. Classes run along axis 1, or along the only axis."""

from functools import lru_cache

import numpy as np

from .arrays import Array, Shape


def holds_floats(x: Array) -> bool:
    """Whether it is neither labels nor a mask."""
    return x.dtype.kind not in "biu"


def required_shape(name: str, given: Shape, wanted: Shape) -> Shape:
    """The shape that is wanted, unless the given one differs."""
    if given != wanted:
        raise ValueError(f"{name} has shape {given}, but must have {wanted}")
    return wanted


def class_indices(labels: Array, count: int, ignore_index: int | None = None) -> Array:
    """The labels, checked to be from 0 to count - 1, with 0 in place of those to ignore."""
    if labels.dtype.kind not in "iu" and labels.size:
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
def _other_axes(scores: Shape, labels: Shape) -> tuple[tuple[Array, ...], tuple[Array, ...]]:
    """An index of every place on the axes before the classes, and on those after."""
    expected = scores[:1] + scores[2:] if len(scores) > 1 else ()
    places = np.indices(required_shape("a target of class indices", labels, expected), sparse=True)
    return places[:1], places[1:]


def pick_class(x: Array, classes: Array) -> Array:
    """The entry of each label's class."""
    before, after = _other_axes(x.shape, classes.shape)
    return np.asarray(x[*before, classes, *after])


def add_at_class(x: Array, classes: Array, more: Array, overwrite: bool = False) -> Array:
    """x, with more added to the entry of each label's class."""
    before, after = _other_axes(x.shape, classes.shape)
    total = x if overwrite else x.copy()
    total[*before, classes, *after] += more
    return total
