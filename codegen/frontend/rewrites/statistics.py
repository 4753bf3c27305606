"""Summaries of samples: those that skip NaN, covariances, quantiles, histograms and moments."""

from typing import Any

import numpy as np
import scipy

from ...support.arrays import Array
from ..stopping import stop_gradient
from .table import Function, imitates


def _skipping(reduce: Function, neutral: float) -> Function:
    def skipping(a: Array, axis: Any = None, **options: Any) -> Any:
        return reduce(np.where(np.isnan(a), neutral, a), axis, **options)

    return skipping


def _of_known(reduce: Function) -> Function:
    def of_known(a: Array, axis: Any = None, where: Any = True, **options: Any) -> Any:
        known = ~np.isnan(a)
        return reduce(np.where(known, a, 0), axis, where=known & where, **options)

    return of_known


for _name, _neutral in [("sum", 0), ("prod", 1), ("cumsum", 0), ("cumprod", 1)]:
    imitates(f"nan{_name}")(_skipping(getattr(np, _name), _neutral))
imitates("nanmax")(_skipping(np.max, -np.inf))
imitates("nanmin")(_skipping(np.min, np.inf))
for _name in ("mean", "var", "std"):
    imitates(f"nan{_name}")(_of_known(getattr(np, _name)))


@imitates("ptp")
def _ptp(a: Array, axis: Any = None) -> Any:
    return np.max(a, axis) - np.min(a, axis)


def _samples_first(a: Any, axis: Any) -> Any:
    """A matrix with a column for each entry of a reduction over these axes."""
    if axis is None:
        return np.reshape(a, (-1, 1))
    count = np.size(axis)
    moved = np.moveaxis(a, axis, tuple(range(count)))
    return np.reshape(moved, (int(np.prod(moved.shape[:count])), -1))


@imitates("quantile nanquantile")
def _quantile(a: Array, q: Array, axis: Any = None, method: Any = "linear") -> Any:
    ordered = np.sort(_samples_first(a, axis), 0)
    known = ~np.isnan(ordered)
    last = np.maximum(np.sum(known, 0) - 1, 0)
    if method == "linear":
        place = np.reshape(q, (-1, 1)) * last
    else:  # the quantile of the ranks says where to look
        ranks = np.where(known, np.cumsum(known, 0) - 1, np.nan)
        place = np.nan_to_num(np.nanquantile(ranks, np.ravel(q), 0, method=method))
    below = np.minimum(place.astype(int), np.maximum(last - 1, 0))
    low = np.take_along_axis(ordered, below, 0)
    high = np.take_along_axis(ordered, np.minimum(below + 1, last), 0)
    return low + (place - below) * (high - low)


@imitates("percentile nanpercentile")
def _percentile(a: Array, q: Array, axis: Any = None, method: str = "linear") -> Any:
    return _quantile(a, q / 100, axis, method)


@imitates("nanmedian")
def _nanmedian(a: Array, axis: Any = None) -> Any:
    return _quantile(a, np.asarray(0.5), axis)


def _variables(m: Any, rowvar: bool) -> Any:
    return np.atleast_2d(m if rowvar else np.transpose(m))


@imitates("cov")
def _cov(
    m: Array,
    y: Any = None,
    rowvar: bool = True,
    bias: bool = False,
    ddof: Any = None,
    fweights: Any = None,
    aweights: Any = None,
) -> Any:
    rows = _variables(m, rowvar)
    if y is not None:
        rows = np.concatenate([rows, _variables(np.asarray(y), rowvar)])
    lost = (0 if bias else 1) if ddof is None else ddof
    if fweights is None and aweights is None:
        centred = rows - np.mean(rows, 1, keepdims=True)
        return centred @ np.conj(centred).T / (rows.shape[1] - lost)
    trust = 1 if aweights is None else np.asarray(aweights)
    weights = trust * (1 if fweights is None else np.asarray(fweights))
    total = np.sum(weights)
    centred = rows - (rows @ weights / total)[:, None]
    return centred * weights @ np.conj(centred).T / (total - lost * np.sum(weights * trust) / total)


@imitates("corrcoef")
def _corrcoef(x: Array, y: Any = None, rowvar: bool = True) -> Any:
    covariance = _cov(x, y, rowvar)
    spread = np.sqrt(np.real(np.diagonal(covariance)))
    return covariance / spread / spread[:, None]


def _totals(places: Any, weights: Any, count: int) -> Any:
    totals = np.zeros(count, np.result_type(weights, float))
    np.add.at(totals, places, weights)
    return totals


@imitates("bincount")
def _bincount(x: Array, weights: Array, minlength: int = 0, *, own: Any) -> Any:
    return _totals(x.astype(int), weights, len(own))


@imitates("histogram_bin_edges")
def _bin_edges(a: Array, bins: Any = 10, range: Any = None, *, own: Any) -> Any:
    if np.ndim(bins):
        return np.asarray(bins)
    low, high = (np.min(a), np.max(a)) if range is None else (range[0], range[1])
    margin = 0.5 * (low == high)
    return np.linspace(low - margin, high + margin, len(own))


def _bin_of(x: Any, edges: Any) -> Any:
    """Counted from 1. The last bin holds its right edge too."""
    return np.searchsorted(edges, np.ravel(x), "right") - (np.ravel(x) == edges[-1])


@imitates("histogram")
def _histogram(
    a: Array,
    bins: Any = 10,
    range: Any = None,
    density: bool | None = None,
    weights: Any = None,
    *,
    own: Any,
) -> Any:
    edges = _bin_edges(a, bins, range, own=own[1])
    if weights is None and not density:
        return None, edges
    masses = np.ones(a.size) if weights is None else np.ravel(np.asarray(weights))
    totals = _totals(_bin_of(a, own[1]), masses, len(own[1]) + 1)[1:-1]
    return totals / np.diff(edges) / np.sum(totals) if density else totals, edges


@imitates("histogram2d")
def _histogram_2d(
    x: Array,
    y: Array,
    bins: Any = 10,
    range: Any = None,
    density: bool | None = None,
    weights: Any = None,
    *,
    own: Any,
) -> Any:
    each = bins if isinstance(bins, list | tuple) and len(bins) == 2 else (bins, bins)
    rows = _bin_edges(x, each[0], None if range is None else range[0], own=own[1])
    columns = _bin_edges(y, each[1], None if range is None else range[1], own=own[2])
    if weights is None and not density:
        return None, rows, columns
    masses, width = np.ones(x.size) if weights is None else np.asarray(weights), len(columns) + 1
    places = _bin_of(x, own[1]) * width + _bin_of(y, own[2])
    totals = _totals(places, masses, (len(rows) + 1) * width).reshape(-1, width)[1:-1, 1:-1]
    if density:
        totals = totals / np.outer(np.diff(rows), np.diff(columns)) / np.sum(totals)
    return totals, rows, columns


@imitates("unique")
def _unique(ar: Array) -> Any:
    """Of equal entries, the first has the gradient."""
    return np.ravel(ar)[np.unique(stop_gradient(ar), return_index=True)[1]]


def _centred(a: Any, axis: Any) -> Any:
    return a - np.mean(a, axis, keepdims=True)


@imitates("scipy.stats.zscore")
def _zscore(a: Array, axis: Any = 0, ddof: int = 0) -> Any:
    return _centred(a, axis) / np.std(a, axis, ddof=ddof, keepdims=True)


def _standard_moment(a: Any, axis: Any, order: int) -> Any:
    """And the number of samples."""
    moment = np.mean(_zscore(a, axis) ** order, axis)
    return moment, np.size(a) / np.size(moment)


@imitates("scipy.stats.skew")
def _skew(a: Array, axis: Any = 0, bias: bool = True) -> Any:
    skew, n = _standard_moment(a, axis, 3)
    return skew if bias else skew * np.sqrt(n * (n - 1)) / (n - 2)


@imitates("scipy.stats.kurtosis")
def _kurtosis(a: Array, axis: Any = 0, fisher: bool = True, bias: bool = True) -> Any:
    moment, n = _standard_moment(a, axis, 4)
    excess = moment - 3 if bias else ((n + 1) * moment - 3 * (n - 1)) * (n - 1) / (n - 2) / (n - 3)
    return excess if fisher else excess + 3


@imitates("scipy.stats.moment")
def _moment(a: Array, order: int = 1, axis: Any = 0, center: Any = None) -> Any:
    return np.mean((_centred(a, axis) if center is None else a - center) ** order, axis)


@imitates("scipy.stats.sem")
def _sem(a: Array, axis: Any = 0, ddof: int = 1) -> Any:
    spread = np.std(a, axis, ddof=ddof)
    return spread / np.sqrt(a.size / np.size(spread))


@imitates("scipy.stats.variation")
def _variation(a: Array, axis: Any = 0, ddof: int = 0) -> Any:
    return np.std(a, axis, ddof=ddof) / np.mean(a, axis)


@imitates("scipy.stats.gmean")
def _gmean(a: Array, axis: Any = 0, weights: Any = None) -> Any:
    return np.exp(np.average(np.log(a), axis, weights))


@imitates("scipy.stats.hmean")
def _hmean(a: Array, axis: Any = 0, weights: Any = None) -> Any:
    return 1 / np.average(1 / a, axis, weights)


@imitates("scipy.stats.trim_mean")
def _trim_mean(a: Array, proportiontocut: float, axis: Any = 0) -> Any:
    ordered = np.sort(_samples_first(a, axis), 0)
    cut = int(proportiontocut * len(ordered))
    return np.mean(ordered[cut : len(ordered) - cut], 0)


@imitates("scipy.stats.iqr")
def _iqr(x: Array, axis: Any = None, rng: Any = (25, 75), interpolation: str = "linear") -> Any:
    ends = _percentile(x, np.sort(np.asarray(rng)), axis, interpolation)
    return ends[1] - ends[0]


@imitates("scipy.stats.median_abs_deviation")
def _median_deviation(x: Array, axis: Any = 0, scale: Any = 1.0) -> Any:
    unit = scipy.special.ndtri(0.75) if isinstance(scale, str) else scale
    return np.median(np.abs(x - np.median(x, axis, keepdims=True)), axis) / unit


@imitates("scipy.stats.entropy")
def _entropy(pk: Array, qk: Any = None, base: Any = None, axis: Any = 0) -> Any:
    shares = pk / np.sum(pk, axis, keepdims=True)
    terms = scipy.special.entr(shares)
    if qk is not None:
        others = np.asarray(qk)
        terms = -terms - scipy.special.xlogy(shares, others / np.sum(others, axis, keepdims=True))
    return np.sum(terms, axis) if base is None else np.sum(terms, axis) / np.log(base)
