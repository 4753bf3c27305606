# tensor_products.py, written by `vjpgen gen`.
"""The axes and sizes of `tensordot` and `kron`, the cross product, and a power's squarings."""

import operator
from functools import lru_cache
from itertools import zip_longest
from string import ascii_letters
from typing import Any

import numpy as np
from numpy.lib.array_utils import normalize_axis_tuple

from .arrays import Array, Shape


def paired_axes(axes: Any, left: int, right: int) -> list[tuple[int, int]]:
    """The axes of arrays of these ranks that `tensordot` sums together."""
    if not np.iterable(axes):
        count = operator.index(axes)
        if not 0 <= count <= min(left, right):
            raise ValueError(f"tensordot: axes={count} does not fit ranks {left} and {right}")
        return [(left - count + i, i) for i in range(count)]
    first, second = axes
    first, second = normalize_axis_tuple(first, left), normalize_axis_tuple(second, right)
    if len(first) != len(second):
        raise ValueError(f"tensordot: axes={axes!r} must name as many axes of a as of b")
    return list(zip(first, second, strict=True))


@lru_cache(maxsize=1024)
def paired_equation(left: int, right: int, *pairs: tuple[int, int]) -> str:
    """The einsum that sums these pairs of axes, and keeps the others in order."""
    first, shared = ascii_letters[:left], {j: ascii_letters[i] for i, j in pairs}
    second = "".join(shared.get(j, ascii_letters[left + j]) for j in range(right))
    kept = "".join(label for label in first + second if label not in shared.values())
    return f"{first},{second}->{kept}"


def tensordot_equation(left: Shape, right: Shape, axes: Any) -> str:
    """The same, for `tensordot` of arrays of these shapes. Unlike einsum it broadcasts nothing."""
    pairs = paired_axes(axes, len(left), len(right))
    if any(left[i] != right[j] for i, j in pairs):
        raise ValueError(f"tensordot: shapes {left} and {right} differ along axes={axes!r}")
    return paired_equation(len(left), len(right), *pairs)


def kron_shape(left: Shape, right: Shape) -> Shape:
    """The product of each pair of sizes; the shorter shape gets leading ones."""
    return tuple(m * n for m, n in zip_longest(left[::-1], right[::-1], fillvalue=1))[::-1]


def cross_product(a: Array, b: Array) -> Array:
    """Of vectors along the last axis."""
    if a.shape[-1:] != (3,) or b.shape[-1:] != (3,):
        sizes = f"{a.shape[-1:]} and {b.shape[-1:]}"
        raise ValueError(f"cross: only vectors of 3 entries are supported, not of shapes {sizes}")
    product = np.empty(np.broadcast_shapes(a.shape, b.shape), np.result_type(a, b))
    for i, j, k in ((0, 1, 2), (1, 2, 0), (2, 0, 1)):
        np.subtract(a[..., j] * b[..., k], a[..., k] * b[..., j], out=product[..., i])
    return product


def binary_digits(n: int) -> tuple[int, ...]:
    """Those of the absolute value, highest first."""
    return tuple(map(int, f"{abs(operator.index(n)):b}"))
