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


def _over_gaps(factors: Array, XA: Array, XB: Array, axis: int) -> Array:
    """Of the gaps XA[i, k] - XB[j, k] times factors, the sum over j (axis 1) or over k (axis 2)."""
    factors, first, second = (np.asarray(x, float) for x in (factors, XA, XB))

    def totals(f: Array, left: Array, right: Array) -> Any:
        if axis == 1:
            return f.sum(1)[:, None] * left + f @ right
        return (f * left).sum(1)[:, None] + f @ right.T

    with Quiet():
        centre = second.sum(0) / max(len(second), 1)
        terms = factors, first - centre, centre - second
        sums: Array = totals(*terms)
        sizes = totals(*map(np.abs, terms))
        rows, columns = np.nonzero(~((np.abs(sums) >= _LEAST_SHARE * sizes) & (sizes < np.inf)))
        step = max(_MOST_GAPS // max(factors.shape[1], 1), 1)
        for start in range(0, len(rows), step):
            i, at = rows[start : start + step], columns[start : start + step]
            gaps = first[i, at, None] - second.T[at] if axis == 1 else first[i] - second[at]
            sums[i, at] = times(factors[i], gaps).sum(1)
    return sums


def weighted_gaps(weights: Array, XA: Array, XB: Array) -> Array:
    """For each i, the sum over j of weights[i, j] * (XA[i] - XB[j]), in float64."""
    return _over_gaps(weights, XA, XB, 1)


def gap_products(directions: Array, XA: Array, XB: Array) -> Array:
    """For each i and j, directions[i] @ (XA[i] - XB[j]), in float64."""
    return _over_gaps(directions, XA, XB, 2)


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
