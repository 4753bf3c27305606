"""NumPy's ranges, remainders and products of vectors, and the methods of its ufuncs."""

from typing import Any

import numpy as np

from ...support.arrays import Array
from .table import Function, imitates, stands_for


@stands_for("radians")
def _radians(x: Array) -> Any:
    return np.deg2rad(x)


@stands_for("degrees")
def _degrees(x: Array) -> Any:
    return np.rad2deg(x)


@imitates("fmod math.fmod math.remainder")
def _remainder(x: Array, y: Array, *, own: Any) -> Any:
    return x - np.round((x - own) / y) * y


@imitates("modf")
def _modf(x: Array) -> Any:
    return x - np.trunc(x), None


@imitates("ldexp math.ldexp")
def _ldexp(x: Array, exponent: Array) -> Any:
    return x * 2.0**exponent


@imitates("frexp")
def _frexp(x: Array, *, own: Any) -> Any:
    return x / 2.0 ** own[1], None


@stands_for("heaviside")
def _heaviside(x: Array, at_zero: Array) -> Any:
    return (np.sign(x) + 1) * np.where(x == 0, at_zero, 0.5)


@imitates("unwrap")
def _unwrap(
    p: Array, discont: Any = None, axis: int = -1, period: Any = 2 * np.pi, *, own: Any
) -> Any:
    return p + np.round((own - p) / period) * period


@imitates("arange")
def _arange(first: Any, stop: Any = None, step: Any = 1, *, own: Any) -> Any:
    return (0 if stop is None else first) + step * np.arange(len(own))


@imitates("linspace")
def _linspace_and_step(
    start: Array, stop: Array, num: int = 50, endpoint: bool = True, axis: int = 0, *, retstep: bool
) -> Any:
    points = start + np.multiply.outer(np.arange(num), step := (stop - start) / (num - endpoint))
    return np.moveaxis(points, 0, axis), step


@imitates("logspace")
def _logspace(
    start: Array, stop: Array, num: int = 50, endpoint: bool = True, base: Any = 10.0, axis: int = 0
) -> Any:
    scale = np.log(base)
    return np.exp(np.linspace(start * scale, stop * scale, num, endpoint, axis=axis))


@imitates("geomspace")
def _geomspace(
    start: Array, stop: Array, num: int = 50, endpoint: bool = True, axis: int = 0
) -> Any:
    return np.moveaxis(start * (stop / start) ** _shares(num, endpoint, start * stop), 0, axis)


def _shares(count: int, endpoint: bool, like: Any) -> Any:
    return np.reshape(np.linspace(0, 1, count, endpoint), (count,) + (1,) * np.ndim(like))


@imitates("ediff1d")
def _ediff1d(ary: Array, to_end: Any = None, to_begin: Any = None) -> Any:
    steps = np.diff(np.ravel(ary))
    steps = steps if to_begin is None else np.append(to_begin, steps)
    return steps if to_end is None else np.append(steps, to_end)


@imitates("interp")
def _periodic_interp(x: Array, xp: Array, fp: Array, *, period: Any) -> Any:
    order = np.argsort(xp % period)
    knots, ends = xp[order] % period, np.concatenate([order[-1:], order, order[:1]])
    knots = np.concatenate([knots[-1:] - period, knots, knots[:1] + period])
    return np.interp(x % period, knots, fp[ends])


@imitates("matvec")
def _matvec(a: Array, x: Array) -> Any:
    return a @ x[..., None]


@imitates("vecmat")
def _vecmat(x: Array, a: Array) -> Any:
    return np.conj(x)[..., None, :] @ a


def _of_two(function: Function) -> Function:
    def same(x1: Array, x2: Array, **options: Any) -> Any:
        return function(x1, x2, **options)

    return same


for _name in ("matmul", "outer", "tensordot", "vecdot"):
    imitates(f"numpy.linalg.{_name}")(_of_two(getattr(np, _name)))


@stands_for("numpy.linalg.matrix_transpose")
def _matrix_transpose(x: Array) -> Any:
    return np.matrix_transpose(x)


def _along(function: Function) -> Function:
    def along(array: Array, axis: Any = 0, **options: Any) -> Any:
        return function(array, axis, **options)

    return along


_METHODS: list[tuple[str, Function]] = [
    ("multiply.reduce", np.prod),
    ("maximum.reduce", np.max),
    ("minimum.reduce", np.min),
    ("fmax.reduce", np.nanmax),
    ("fmin.reduce", np.nanmin),
    ("add.reduce", np.sum),
    ("add.accumulate", np.cumsum),
    ("multiply.accumulate", np.cumprod),
]
for _name, _function in _METHODS:
    imitates(f"numpy.{_name}")(_along(_function))


@imitates("numpy.maximum.accumulate numpy.minimum.accumulate")
@imitates("numpy.fmax.accumulate numpy.fmin.accumulate")
def _running_extreme(array: Array, axis: int = 0, *, own: Any) -> Any:
    """Of equal entries, the latest has the gradient."""
    lanes, records = np.swapaxes(array, axis, -1), np.swapaxes(array == own, axis, -1)
    places = np.maximum.accumulate(records * np.arange(lanes.shape[-1]), -1)
    return np.swapaxes(np.take_along_axis(lanes, places, -1), axis, -1)


@imitates("numpy.logaddexp.accumulate")
def _running_logsumexp(array: Array, axis: int = 0) -> Any:
    totals, reach = np.swapaxes(array, axis, 0), 1
    while reach < len(totals):
        totals = np.concatenate([totals[:reach], np.logaddexp(totals[reach:], totals[:-reach])])
        reach = 2 * reach
    return np.swapaxes(totals, axis, 0)


@imitates("numpy.add.reduceat")
def _add_reduceat(array: Array, indices: Array, axis: int = 0) -> Any:
    lanes = np.swapaxes(array, axis, 0)
    counts = np.maximum(np.diff(indices, append=len(lanes)), 1)
    runs = np.repeat(np.arange(len(indices)), counts)
    places = np.arange(len(runs)) + (indices + counts - np.cumsum(counts))[runs]
    totals = np.zeros((len(indices), *lanes.shape[1:]), lanes.dtype)
    np.add.at(totals, runs, lanes[places])
    return np.swapaxes(totals, axis, 0)
