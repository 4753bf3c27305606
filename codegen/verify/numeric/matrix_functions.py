"""The exponential by its series; the square root and Sylvester's equation by their residuals."""

import warnings
from collections.abc import Callable
from itertools import count

import numpy as np
import scipy.linalg
from mpmath import mp

from ...support.arrays import Array
from .arrays import cast, field_of
from .long_matrices import Long, refined
from .scalars import TooLarge
from .stacks import as_floats, over_batch, require_square

_HALVINGS = 16  # beyond unit size, so that the series is short
_LARGEST_EXPONENT = 20  # in bits


def _series(a: Array, e: Array | None = None) -> tuple[Array]:
    """The exponential or, term by term and square by square, its derivative along e."""
    matrix = Long.of(a)
    if matrix.magnitude > _LARGEST_EXPONENT:
        raise TooLarge
    squarings = int(max(matrix.magnitude + _HALVINGS, 0))
    step = matrix.scaled(-squarings)
    value = power = Long.of_floats(np.eye(len(a)))
    direction = None if e is None else Long.of(e).scaled(-squarings)
    slope = change = Long.of_floats(np.zeros(a.shape))
    for order in count(1):
        if direction:
            change = (change @ step + power @ direction) / order
            slope += change
        if power.magnitude < -mp.prec - squarings:
            break
        power = power @ step / order
        value += power
    for _ in range(squarings):
        slope = slope @ value + value @ slope if direction else slope
        value = value @ value
    return ((slope if direction else value).numbers(),)


def expm(a: Array) -> Array:
    require_square(a)
    return cast(over_batch(_series, a)[0], field_of(a))


def expm_derivative(a: Array, e: Array) -> Array:
    require_square(a, e)
    return cast(over_batch(_series, a, e)[0], field_of(a, e))


def _rough_solver(a: Array, b: Array) -> Callable[[Array], list[Array]]:
    """For a x + x b = q, in floats."""
    operator = np.kron(a, np.eye(len(b))) + np.kron(np.eye(len(a)), b.T)
    inverse = np.linalg.inv(operator)
    if np.abs(inverse).max() * max(np.abs(a).max(), np.abs(b).max()) > 1e12:
        raise ZeroDivisionError
    return lambda q: [(inverse @ q.ravel()).reshape(q.shape)]


def _sylvester(a: Array, b: Array, q: Array) -> tuple[Array]:
    left, right, target = map(Long.of, (a, b, q))
    solve = _rough_solver(as_floats(a), as_floats(b))
    (x,) = refined(solve(q.astype(complex)), lambda x: target - left @ x - x @ right, solve)
    return (x.numbers(),)


def solve_sylvester(a: Array, b: Array, q: Array) -> Array:
    require_square(a, b)
    if q.shape[-2:] != (a.shape[-1], b.shape[-1]):
        raise ValueError("the sides of Sylvester's equation do not fit")
    return cast(over_batch(_sylvester, a, b, q)[0], field_of(a, b, q))


def _square_root(a: Array) -> tuple[Array]:
    """Only off the branch cut, where every eigenvalue of the root has a positive real part."""
    with warnings.catch_warnings(action="ignore"):
        guess = np.asarray(scipy.linalg.sqrtm(as_floats(a)), complex)
    if not np.linalg.eigvals(guess).real.min() > 1e-6 * np.abs(guess).max():
        raise ArithmeticError("an eigenvalue is on the branch cut")
    square = Long.of(a)
    (root,) = refined([guess], lambda x: square - x @ x, _rough_solver(guess, guess))
    return (root.numbers(),)


def sqrtm(a: Array) -> Array:
    require_square(a)
    return cast(over_batch(_square_root, a)[0], field_of(a))
