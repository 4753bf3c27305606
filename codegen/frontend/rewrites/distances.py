"""SciPy's distances. Each is written over the last axis, for vectors and for pairs of rows."""

from typing import Any

import numpy as np
import scipy

from ...support.arrays import Array
from .table import Function, imitates


def _weighted(terms: Any, w: Any) -> Any:
    return terms if w is None else terms * np.asarray(w)


def _root(total: Any, p: Any = 2) -> Any:
    """Equal points get gradient 0."""
    apart = total > 0
    return np.where(apart, np.where(apart, total, 1) ** (1 / p), 0)


def _sqeuclidean(u: Any, v: Any, w: Any = None) -> Any:
    return np.sum(_weighted((u - v) ** 2, w), -1)


def _euclidean(u: Any, v: Any, w: Any = None) -> Any:
    return np.linalg.norm(u - v, axis=-1) if w is None else _root(_sqeuclidean(u, v, w))


def _cityblock(u: Any, v: Any, w: Any = None) -> Any:
    return np.sum(_weighted(np.abs(u - v), w), -1)


def _chebyshev(u: Any, v: Any, w: Any = None) -> Any:
    return np.max(np.abs(u - v) if w is None else np.abs(u - v) * (np.asarray(w) > 0), -1)


def _minkowski(u: Any, v: Any, p: Any = 2, w: Any = None) -> Any:
    if p == np.inf:
        return _chebyshev(u, v, w)
    return _root(np.sum(_weighted(np.abs(u - v) ** p, w), -1), p)


def _cosine(u: Any, v: Any, w: Any = None) -> Any:
    squares = np.sum(_weighted(u * u, w), -1) * np.sum(_weighted(v * v, w), -1)
    return 1 - np.einsum("...i,...i", _weighted(u, w), v) / np.sqrt(squares)


def _correlation(u: Any, v: Any, w: Any = None, centered: bool = True) -> Any:
    if centered:
        u, v = u - np.average(u, -1, w, keepdims=True), v - np.average(v, -1, w, keepdims=True)
    return _cosine(u, v, w)


def _seuclidean(u: Any, v: Any, V: Any) -> Any:
    return _euclidean(u, v, 1 / np.asarray(V))


def _mahalanobis(u: Any, v: Any, VI: Any) -> Any:
    return _root(np.sum((u - v) @ np.atleast_2d(np.asarray(VI)) * (u - v), -1))


def _braycurtis(u: Any, v: Any, w: Any = None) -> Any:
    return _cityblock(u, v, w) / _cityblock(u, -v, w)


def _canberra(u: Any, v: Any, w: Any = None) -> Any:
    sizes = np.abs(u) + np.abs(v)
    return np.sum(_weighted(np.abs(u - v) / np.where(sizes == 0, 1, sizes), w), -1)


def _jensenshannon(p: Any, q: Any, base: Any = None) -> Any:
    p, q, entr = (
        p / np.sum(p, -1, keepdims=True),
        q / np.sum(q, -1, keepdims=True),
        scipy.special.entr,
    )
    total = np.sum(entr((p + q) / 2) - (entr(p) + entr(q)) / 2, -1)
    return _root(total if base is None else total / np.log(base))


_METRICS: dict[str, Function] = {
    metric.__name__[1:]: metric
    for metric in (
        *(_sqeuclidean, _euclidean, _cityblock, _chebyshev, _minkowski, _cosine, _correlation),
        *(_seuclidean, _mahalanobis, _braycurtis, _canberra, _jensenshannon),
    )
}


def _of_vectors(metric: Function) -> Function:
    def distance(u: Array, v: Array, *more: Any, **options: Any) -> Any:
        return metric(u, v, *more, **options)

    return distance


for _name, _metric in _METRICS.items():
    imitates(f"scipy.spatial.distance.{_name}")(_of_vectors(_metric))


def _between(u: Any, v: Any, rows: Any, metric: str, options: Any) -> Any:
    """Two of the metrics take the spread of all the rows, unless they are given one."""
    if metric == "seuclidean" and "V" not in options:
        return _seuclidean(u, v, np.var(rows, 0, ddof=1))
    if metric == "mahalanobis" and "VI" not in options:
        return _mahalanobis(u, v, np.linalg.inv(np.atleast_2d(np.cov(rows.T))))
    if metric not in _METRICS:
        raise ValueError("this metric has no gradient; give the full name of one that has")
    return _METRICS[metric](u, v, **options)


@imitates("scipy.spatial.distance.cdist")
def _cdist(XA: Array, XB: Array, metric: str = "euclidean", **options: Any) -> Any:
    return _between(XA[:, None], XB, np.vstack([XA, XB]), metric, options)


@imitates("scipy.spatial.distance.pdist")
def _pdist(X: Array, metric: str = "euclidean", **options: Any) -> Any:
    first, second = np.triu_indices(len(X), 1)
    return _between(X[first], X[second], X, metric, options)


@imitates("scipy.spatial.distance_matrix")
def _distance_matrix(x: Array, y: Array, p: Any = 2, threshold: int = 0) -> Any:
    return _minkowski(x[:, None], y, p)


@imitates("scipy.spatial.minkowski_distance")
def _minkowski_distance(x: Array, y: Array, p: Any = 2) -> Any:
    return _minkowski(x, y, p)
