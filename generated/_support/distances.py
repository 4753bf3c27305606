# distances.py, written by `vjpgen gen`.
"""SciPy's distances between rows, for the metrics that have a gradient rule."""

from typing import Any

from scipy.spatial.distance import cdist

from .arrays import Array
from .params import check_choice


def row_distances(XA: Array, XB: Array, metric: Any) -> Array:
    """cdist, which gives float64 whatever it is given."""
    check_choice("metric", metric, ("euclidean", "sqeuclidean"))
    distances: Array = cdist(XA, XB, metric)
    return distances
