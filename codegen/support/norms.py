"""Which norm a call of np.linalg.norm asks for, and a 2-norm whose squares stay in range."""

import math
from typing import Any

import numpy as np

from .arrays import Axis, reduced_shape


def norm_order(ord: Any, axis: Axis, ndim: int) -> float:
    """The order of the vector norm that these arguments take over the entries."""
    if ord is None and axis is None:
        return 2
    count = ndim if axis is None else ndim - len(reduced_shape((1,) * ndim, axis, False))
    if count == 1 and ord in (None, 1, 2, math.inf):
        return 2 if ord is None else float(ord)
    if count == 2 and ord in (None, "fro"):
        return 2
    raise ValueError(
        f"norm: ord={ord!r} over {count} {'axis' if count == 1 else 'axes'} is not supported; "
        "a vector takes None, 1, 2 or inf, and a matrix None or 'fro'"
    )


def euclidean_norm(x: Any, axis: Axis = None, keepdims: bool = False) -> Any:
    """The root of a sum of real squares. It rescales only if a square leaves the float range."""
    x = np.asarray(x)
    if x.dtype.kind != "f":
        x = x.astype(float)
    limits = np.finfo(x.dtype)
    least = limits.tiny / limits.eps
    total: Any
    if axis is None and not keepdims:
        total = np.vdot(x, x)
        in_range = least <= total <= limits.max
    else:
        with np.errstate(over="ignore"):
            total = (x * x).sum(axis, keepdims=keepdims)
        in_range = ((least <= total) & (total <= limits.max)).all()
    if in_range:
        return np.sqrt(total)
    exponent = np.frexp(np.abs(x).max(axis, keepdims=True, initial=0))[1]
    scaled = np.ldexp(x, -exponent)
    total = (scaled * scaled).sum(axis, keepdims=keepdims)
    return np.ldexp(np.sqrt(total), exponent.reshape(total.shape))
