"""np.dot for operands that may be sparse, and the entries that np.trace reads."""

import operator
from typing import Any

import numpy as np
from numpy.lib.array_utils import normalize_axis_tuple

from .arrays import Array, Shape


def dot(a: Any, b: Any) -> Array:
    """a.dot(b), which a sparse matrix has and a number lacks."""
    product: Array = a.dot(b) if hasattr(a, "dot") else np.dot(a, b)
    return product


def on_diagonal(sizes: Shape, offset: Any, axis1: Any, axis2: Any) -> Array:
    """A mask of one diagonal of an array of these sizes, with size 1 on the other axes."""
    first, second = normalize_axis_tuple((axis1, axis2), len(sizes))
    mask = np.eye(sizes[first], sizes[second], operator.index(offset), bool)
    shape = [size if axis in (first, second) else 1 for axis, size in enumerate(sizes)]
    return (mask if first < second else mask.T).reshape(shape)
