"""Polynomials: NumPy's older functions, and those of `np.polynomial` in each of its bases."""

from typing import Any

import numpy as np

from ...support.arrays import Array
from .table import Function, imitates

# For each basis, P[k + 1] from k, x, P[k] and P[k - 1].
_RECURRENCES: dict[str, Function] = {
    "polynomial.poly": lambda k, x, last, before: x * last,
    "chebyshev.cheb": lambda k, x, last, before: (1 + (k > 0)) * x * last - before,
    "legendre.leg": lambda k, x, last, before: ((2 * k + 1) * x * last - k * before) / (k + 1),
    "laguerre.lag": lambda k, x, last, before: ((2 * k + 1 - x) * last - k * before) / (k + 1),
    "hermite.herm": lambda k, x, last, before: 2 * (x * last - k * before),
    "hermite_e.herme": lambda k, x, last, before: x * last - k * before,
}


def _basis(step: Function, x: Any, count: int) -> Any:
    """The first polynomials at x, along a new first axis."""
    before, last = np.zeros(np.shape(x)), np.ones(np.shape(x))
    rows = [last]
    for k in range(count - 1):
        before, last = last, step(k, x, last, before)
        rows.append(last)
    return np.stack(rows)


def _fitted(design: Any, y: Any, rcond: Any, w: Any) -> Any:
    if w is not None:
        design, y = design * np.asarray(w)[:, None], (y.T * np.asarray(w)).T
    sizes = np.linalg.norm(design, axis=0)
    cutoff = len(y) * 2.0**-52 if rcond is None else rcond
    return (np.linalg.lstsq(design / sizes, y, cutoff)[0].T / sizes).T


def _in_basis(prefix: str, step: Function) -> None:
    module, _, short = prefix.partition(".")
    home = f"numpy.polynomial.{prefix}"
    derivative = getattr(getattr(np.polynomial, module), f"{short}der")
    integral = getattr(getattr(np.polynomial, module), f"{short}int")

    @imitates(f"{home}val")
    def value(x: Array, c: Array, tensor: bool = True) -> Any:
        c = np.atleast_1d(c)
        basis = _basis(step, x, len(c))
        if tensor:
            return np.tensordot(c, basis, (0, 0))
        return np.sum(np.moveaxis(c, 0, -1) * np.moveaxis(basis, 0, -1), -1)

    @imitates(f"{home}val2d")
    def value_2d(x: Array, y: Array, c: Array) -> Any:
        return value(y, value(x, c), False)

    @imitates(f"{home}grid2d")
    def on_grid(x: Array, y: Array, c: Array) -> Any:
        return value(y, value(x, c))

    @imitates(f"{home}vander")
    def vander(x: Array, deg: int) -> Any:
        return np.moveaxis(_basis(step, x, deg + 1), 0, -1)

    @imitates(f"{home}fit")
    def fit(x: Array, y: Array, deg: int, rcond: Any = None, w: Any = None) -> Any:
        return _fitted(vander(x, deg), y, rcond, w)

    @imitates(f"{home}der")
    def differentiated(c: Array, m: int = 1, scl: Any = 1, axis: int = 0) -> Any:
        matrix = derivative(np.eye(c.shape[axis]), m) * scl**m
        return np.moveaxis(np.tensordot(matrix, c, (1, axis)), 0, axis)

    @imitates(f"{home}int")
    def integrated(c: Array, m: int = 1, lbnd: Any = 0, scl: Any = 1, axis: int = 0) -> Any:
        matrix = integral(np.eye(c.shape[axis]), m, [], lbnd) * scl**m
        return np.moveaxis(np.tensordot(matrix, c, (1, axis)), 0, axis)


for _prefix, _step in _RECURRENCES.items():
    _in_basis(_prefix, _step)


@imitates("vander")
def _vander(x: Array, N: int | None = None, increasing: bool = False) -> Any:
    powers = np.arange(len(x) if N is None else N)
    return x[:, None] ** (powers if increasing else powers[::-1])


@imitates("polyfit")
def _polyfit(x: Array, y: Array, deg: int, rcond: Any = None, w: Any = None) -> Any:
    return _fitted(_vander(x, deg + 1), y, rcond, w)


@imitates("polyder")
def _polyder(p: Array, m: int = 1) -> Any:
    for _ in range(m):
        p = p[:-1] * np.arange(len(p) - 1, 0, -1)
    return p


@imitates("polyint")
def _polyint(p: Array, m: int = 1, k: Any = None) -> Any:
    constants = np.broadcast_to(np.asarray(0.0 if k is None else k), (m,))
    for i in range(m):
        p = np.append(p / np.arange(len(p), 0, -1), constants[i])
    return p


def _of_length(p: Any, length: int) -> Any:
    return np.concatenate([np.zeros(length - np.size(p)), np.ravel(p)])


@imitates("polyadd")
def _polyadd(a1: Array, a2: Array, *, own: Any) -> Any:
    return _of_length(a1, len(own)) + _of_length(a2, len(own))


@imitates("polysub")
def _polysub(a1: Array, a2: Array, *, own: Any) -> Any:
    return _polyadd(a1, -a2, own=own)


@imitates("polymul numpy.polynomial.polynomial.polymul")
def _polymul(a1: Array, a2: Array) -> Any:
    return np.convolve(np.atleast_1d(a1), np.atleast_1d(a2))


@imitates("polydiv")
def _polydiv(u: Array, v: Array, *, own: Any) -> Any:
    quotient = []
    for _ in range(len(u) - len(v) + 1):
        quotient.append(u[0] / v[0])
        u = (u - quotient[-1] * np.concatenate([v, np.zeros(len(u) - len(v))]))[1:]
    return np.array(quotient), np.append(0.0, u)[-len(own[1]) :]


@imitates("poly")
def _poly(seq_of_zeros: Array) -> Any:
    p = np.ones(1)
    if seq_of_zeros.ndim == 2:  # the characteristic polynomial, by Faddeev and LeVerrier
        identity = term = np.eye(len(seq_of_zeros))
        for k in range(1, len(seq_of_zeros) + 1):
            product = seq_of_zeros @ term
            p = np.append(p, -np.trace(product) / k)
            term = product + p[-1] * identity
        return p
    for zero in seq_of_zeros:
        p = np.append(p, 0) - zero * np.append(0, p)
    return p


@imitates("numpy.polynomial.polynomial.polyfromroots")
def _rising_poly(roots: Array) -> Any:
    return _poly(roots)[::-1]


@imitates("scipy.linalg.companion")
def _companion(a: Array) -> Any:
    return np.vstack([-a[1:] / a[0], np.eye(len(a) - 2, len(a) - 1)])


@imitates("roots")
def _roots(p: Array, *, own: Any) -> Any:
    """Two steps of Newton's method stay at each root, and give it three orders of derivatives."""
    roots, slope = own, _polyder(p)
    roots = roots - np.polyval(p, roots) / np.polyval(slope, roots)
    return roots - np.polyval(p, roots) / np.polyval(slope, roots)


@imitates("numpy.polynomial.polynomial.polyroots")
def _rising_roots(c: Array, *, own: Any) -> Any:
    return _roots(c[::-1], own=own)


def _by_recurrence(name: str, step: Function) -> None:
    """`step` takes the parameters, k, x, P[k] and P[k - 1]. The degree is a whole number."""

    @imitates(f"scipy.special.eval_{name}")
    def evaluated(n: Array, *args: Any) -> Any:
        x = np.asarray(args[-1])
        before, last = 0 * x, 1 + 0 * x
        found = np.where(n == 0, last, 0)
        for k in range(int(np.max(n))):
            before, last = last, step(*args[:-1], k, x, last, before)
            found = np.where(n == k + 1, last, found)
        return found


def _laguerre(alpha: Any, k: Any, x: Any, last: Any, before: Any) -> Any:
    return ((2 * k + 1 + alpha - x) * last - (k + alpha) * before) / (k + 1)


def _gegenbauer(alpha: Any, k: Any, x: Any, last: Any, before: Any) -> Any:
    return (2 * (k + alpha) * x * last - (k + 2 * alpha - 1) * before) / (k + 1)


for _name, _prefix in [
    *[("chebyt", "chebyshev.cheb"), ("legendre", "legendre.leg"), ("laguerre", "laguerre.lag")],
    *[("hermite", "hermite.herm"), ("hermitenorm", "hermite_e.herme")],
]:
    _by_recurrence(_name, _RECURRENCES[_prefix])
_by_recurrence("chebyu", lambda k, x, last, before: 2 * x * last - before)
_by_recurrence("genlaguerre", _laguerre)
_by_recurrence("gegenbauer", _gegenbauer)
