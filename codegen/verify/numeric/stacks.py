"""Applies a function of matrices over batch axes, once for each matrix that it has not seen."""

from collections.abc import Callable
from functools import lru_cache
from typing import Any

import numpy as np
from mpmath import mp

from ...support.arrays import Array
from ..symbolic.tensors import Field
from .arrays import cast, field_of
from .scalars import TooLarge

_LARGEST_SIZE = 8


def as_floats(matrix: Array) -> Array:
    """What LAPACK would be given. The tiny step of a difference quotient does not show in it."""
    floats = matrix.astype(complex)
    for part in (floats.real, floats.imag):
        part[np.abs(part) < 1e-22 * np.abs(floats).max()] = 0
    return floats if field_of(matrix) is Field.COMPLEX else floats.real


@lru_cache(maxsize=256)
def _once(function: Callable[..., Any], _precision: int, *matrices: Any) -> Any:
    return function(*(np.array(entries, object).reshape(shape) for shape, _, entries in matrices))


def over_batch(function: Callable[..., tuple[Array, ...]], *stacks: Array) -> tuple[Array, ...]:
    """A difference quotient moves one matrix, so the results for the others are remembered."""
    if any(x.ndim < 2 or not x.size for x in stacks):
        raise ValueError("a matrix is needed")
    if any(max(x.shape[-2:]) > _LARGEST_SIZE for x in stacks):
        raise TooLarge
    if not all(mp.isfinite(entry) for x in stacks for entry in x.flat):
        raise ArithmeticError("a matrix is not finite")
    batch = np.broadcast_shapes(*(x.shape[:-2] for x in stacks))
    spread = [(np.broadcast_to(x, batch + x.shape[-2:]), field_of(x)) for x in stacks]
    results = []
    for at in np.ndindex(batch):
        keys = ((x.shape[-2:], field, tuple(cast(x[at], field).flat)) for x, field in spread)
        results.append(_once(function, mp.prec, *keys))
    return tuple(
        np.array(each, object).reshape(batch + each[0].shape) for each in zip(*results, strict=True)
    )


def require_square(*stacks: Array) -> None:
    if any(x.ndim < 2 or x.shape[-1] != x.shape[-2] for x in stacks):
        raise ValueError("a square matrix is needed")
