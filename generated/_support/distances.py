# distances.py, written by `vjpgen gen`.
"""SciPy's distances between rows, and its condensed form of them."""

import math
from typing import Any

import numpy as np
from scipy.spatial.distance import cdist

from .arrays import Array
from .params import check_choice


def row_distances(XA: Array, XB: Array, metric: Any) -> Array:
    """cdist, which gives float64 whatever it is given."""
    check_choice("metric", metric, ("euclidean", "sqeuclidean"))
    distances: Array = cdist(XA, XB, metric)
    return distances


def upper_places(count: int) -> tuple[Array, Array]:
    """The row and the column of each pair of this many points, in condensed order."""
    rows, columns = np.triu_indices(count, 1)
    return rows, columns


def condensed_places(X: Array, checks: bool) -> tuple[Array, Array, int]:
    """The same for distances in either form, and how many points they are between."""
    count = len(X) if X.ndim == 2 else (1 + math.isqrt(1 + 8 * len(X))) // 2
    if X.ndim == 1 and count * (count - 1) != 2 * len(X):
        raise ValueError(f"X has {len(X)} entries, which is not a count of pairs")
    if X.ndim == 2 and checks and ((X != X.T).any() or (X.diagonal() != 0).any()):
        raise ValueError("X must be symmetric, with zeros on its diagonal, unless checks is False")
    return *upper_places(count), count
