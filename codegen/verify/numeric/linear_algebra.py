"""Every primitive of tensor products, norms, factorisations and functions of a matrix."""

from collections.abc import Callable
from typing import Any

import numpy as np
from mpmath import mp

from ...support import pseudoinverses
from ...support.arrays import Array
from . import matrices, matrix_functions, scalars, spectra
from .stacks import holds_complex, in_field


def _cross_product(a: Array, b: Array) -> Array:
    if a.shape[-1:] != (3,) or b.shape[-1:] != (3,):
        raise ValueError("a cross product is of vectors of 3 entries")
    after, before = [1, 2, 0], [2, 0, 1]
    return np.asarray(a[..., after] * b[..., before] - a[..., before] * b[..., after])


def power_norm(values: list[Any], p: Any) -> Any:
    power, order = scalars.FUNCTIONS["power"], scalars.number(p)
    return power(mp.fsum(power(abs(x), order) for x in values), 1 / order)


def _cofactor_derivative(a: Array, e: Array) -> Array:
    """The cofactors are linear in each row but their own, which they do not read."""
    a, e = np.broadcast_arrays(a, e)
    rows = np.eye(a.shape[-1], dtype=bool)[..., None]
    parts = (np.where(row, mp.zero, matrices.cofactors(np.where(row, e, a))) for row in rows)
    return in_field(sum(parts, np.full(a.shape, mp.zero)), holds_complex(a, e))


def _slogdet(a: Array) -> tuple[Array, Array]:
    determinants = matrices.det(a)
    signs, logarithms = (
        np.asarray(np.frompyfunc(function, 1, 1)(determinants), object)
        for function in (mp.sign, lambda x: mp.log(abs(x)))
    )
    return in_field(signs, holds_complex(a)), logarithms


ON_ARRAYS: dict[str, Callable[..., Any]] = {
    **spectra.MEANINGS,
    **matrix_functions.MEANINGS,
    "cross_product": _cross_product,
    "slogdet": _slogdet,
    "cofactor_derivative": _cofactor_derivative,
}
OTHERS: dict[str, Callable[..., Any]] = {
    "pinv_cutoff": lambda rcond, rtol, sizes, _: pseudoinverses.pinv_cutoff(
        rcond, rtol, sizes, float
    ),
}
