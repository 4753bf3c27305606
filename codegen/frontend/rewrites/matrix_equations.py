"""Functions of a matrix, and the equations of Lyapunov and Riccati."""

from typing import Any

import numpy as np
import scipy

from ...support.arrays import Array
from .matrices import adjoint
from .table import Function, imitates

_MOST_ROOTS = 64


@imitates("scipy.linalg.logm")
def _logm(A: Array) -> Any:
    """Square roots bring it near I, where Gauss's rule gives the integral of X / (I + t X)."""
    eye, roots = np.eye(A.shape[-1]), 0
    while np.max(np.sum(np.abs(A - eye), -1)) > 0.4 and roots < _MOST_ROOTS:
        A, roots = scipy.linalg.sqrtm(A), roots + 1
    nodes, weights = np.polynomial.legendre.leggauss(10)
    excess = (A - eye)[..., None, :, :]
    terms = np.linalg.solve(eye + (nodes[:, None, None] + 1) / 2 * excess, excess)
    return 2.0 ** (roots - 1) * np.sum(weights[:, None, None] * terms, -3)


@imitates("scipy.linalg.fractional_matrix_power")
def _fractional_power(A: Array, t: Any) -> Any:
    return scipy.linalg.expm(t * _logm(A))


def _waves(a: Any, sign: int) -> Any:
    """cosh and sinh, or cos and sin, which are the blocks of one exponential."""
    size, zero = a.shape[-1], np.zeros(a.shape)
    rows = [np.concatenate([zero, a], -1), np.concatenate([sign * a, zero], -1)]
    top = scipy.linalg.expm(np.concatenate(rows, -2))[..., :size, :]
    return top[..., :size], top[..., size:]


def _of_waves(sign: int, combine: Function) -> Function:
    def function(A: Array) -> Any:
        return combine(*_waves(A, sign))

    return function


for _suffix, _sign in (("m", -1), ("hm", 1)):
    imitates(f"scipy.linalg.cos{_suffix}")(_of_waves(_sign, lambda even, odd: even))
    imitates(f"scipy.linalg.sin{_suffix}")(_of_waves(_sign, lambda even, odd: odd))
    imitates(f"scipy.linalg.tan{_suffix}")(_of_waves(_sign, np.linalg.solve))


@imitates("scipy.linalg.expm_frechet")
def _expm_frechet(A: Array, E: Array, method: Any = None, compute_expm: bool = True) -> Any:
    size = len(A)
    top = scipy.linalg.expm(np.vstack([np.hstack([A, E]), np.hstack([np.zeros(A.shape), A])]))[
        :size
    ]
    return (top[:, :size], top[:, size:]) if compute_expm else top[:, size:]


@imitates("scipy.linalg.polar")
def _polar(a: Array, side: str = "right") -> Any:
    """By a square root, which unlike the singular vectors is smooth where their values repeat."""
    tall = a if a.shape[-2] >= a.shape[-1] else adjoint(a)
    unitary = tall @ np.linalg.inv(scipy.linalg.sqrtm(adjoint(tall) @ tall))
    unitary = unitary if a.shape[-2] >= a.shape[-1] else adjoint(unitary)
    return unitary, adjoint(unitary) @ a if side == "right" else a @ adjoint(unitary)


@imitates("scipy.linalg.solve_continuous_lyapunov scipy.linalg.solve_lyapunov")
def _continuous_lyapunov(a: Array, q: Array) -> Any:
    a = np.atleast_2d(a)
    return scipy.linalg.solve_sylvester(a, adjoint(a), np.atleast_2d(q))


@imitates("scipy.linalg.solve_discrete_lyapunov")
def _discrete_lyapunov(a: Array, q: Array, method: Any = None) -> Any:
    """Cayley's transform makes it a continuous one."""
    a, q = np.atleast_2d(a), np.atleast_2d(q)
    eye = np.eye(a.shape[-1])
    inverse = np.linalg.inv(a + eye)
    return _continuous_lyapunov(eye - 2 * inverse, -2 * inverse @ q @ adjoint(inverse))


def _riccati(gain_of: Function, lyapunov: Function) -> Function:
    """Two steps of Newton's method stay at the solution, and give three orders of derivatives."""

    def solution(
        a: Array, b: Array, q: Array, r: Array, s: Any = None, balanced: bool = True, *, own: Any
    ) -> Any:
        a, b, q, r = np.atleast_2d(a), np.atleast_2d(b), np.atleast_2d(q), np.atleast_2d(r)
        cross, weight = np.zeros(b.shape) if s is None else np.asarray(s), (r + adjoint(r)) / 2

        def improved(x: Any) -> Any:
            gain = gain_of(x, a, b, weight, adjoint(cross))
            cost = q + adjoint(gain) @ weight @ gain - 2 * cross @ gain
            return lyapunov(adjoint(a - b @ gain), (cost + adjoint(cost)) / 2)

        return improved(improved(own))

    return solution


def _continuous_gain(x: Any, a: Any, b: Any, r: Any, cross: Any) -> Any:
    return np.linalg.solve(r, adjoint(b) @ x + cross)


def _discrete_gain(x: Any, a: Any, b: Any, r: Any, cross: Any) -> Any:
    return np.linalg.solve(r + adjoint(b) @ x @ b, adjoint(b) @ x @ a + cross)


imitates("scipy.linalg.solve_continuous_are")(
    _riccati(_continuous_gain, lambda a, q: _continuous_lyapunov(a, -q))
)
imitates("scipy.linalg.solve_discrete_are")(_riccati(_discrete_gain, _discrete_lyapunov))
