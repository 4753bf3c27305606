# distances.py, written by `vjpgen gen`.
"""SciPy's distances between rows, its condensed form of them, and sums over the gaps of rows.

Those sums are matrix products about the centre of the points. Where they cancel, as they do for
two points that are far closer to each other than to the centre, the gaps are formed one by one.
"""

import math
from typing import Any

import numpy as np
from scipy.spatial.distance import cdist

from .arrays import Array, times
from .params import check_choice
from .silence import Quiet

_LEAST_SHARE = 1e-5  # of the size of its terms, for a sum to be trusted
_MOST_GAPS = 1 << 16  # entries held at once


def row_distances(XA: Array, XB: Array, metric: Any) -> Array:
    """cdist, which gives float64 whatever it is given."""
    check_choice("metric", metric, ("euclidean", "sqeuclidean"))
    distances: Array = cdist(XA, XB, metric)
    return distances


def _about_centre(XA: Array, XB: Array) -> tuple[Array, Array, Array, Array]:
    first, second = np.asarray(XA, float), np.asarray(XB, float)
    centre = second.sum(0) / max(len(second), 1)
    return first, second, first - centre, second - centre


def _cancelled(sums: Array, sizes: Array) -> Array:
    trusted: Array = (np.abs(sums) >= _LEAST_SHARE * sizes) & (sizes < np.inf)
    return ~trusted


def weighted_gaps(weights: Array, XA: Array, XB: Array) -> Array:
    """For each i, the sum over j of weights[i, j] * (XA[i] - XB[j]), in float64."""
    with Quiet():
        first, second, left, right = _about_centre(XA, XB)
        weights = np.asarray(weights, float)
        sums: Array = weights.sum(1)[:, None] * left - weights @ right
        strengths = np.abs(weights)
        sizes = strengths.sum(1)[:, None] * np.abs(left) + strengths @ np.abs(right)
        rows, columns = np.nonzero(_cancelled(sums, sizes))
        step = max(_MOST_GAPS // max(len(second), 1), 1)
        for start in range(0, len(rows), step):
            i, k = rows[start : start + step], columns[start : start + step]
            sums[i, k] = times(weights[i], first[i, k, None] - second.T[k]).sum(1)
    return sums


def gap_products(directions: Array, XA: Array, XB: Array) -> Array:
    """For each i and j, directions[i] @ (XA[i] - XB[j]), in float64."""
    with Quiet():
        first, second, left, right = _about_centre(XA, XB)
        sums: Array = (directions * left).sum(1)[:, None] - directions @ right.T
        strengths = np.abs(directions)
        sizes = (strengths * np.abs(left)).sum(1)[:, None] + strengths @ np.abs(right).T
        rows, columns = np.nonzero(_cancelled(sums, sizes))
        step = max(_MOST_GAPS // max(second.shape[1], 1), 1)
        for start in range(0, len(rows), step):
            i, j = rows[start : start + step], columns[start : start + step]
            sums[i, j] = times(directions[i], first[i] - second[j]).sum(1)
    return sums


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
