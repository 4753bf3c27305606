"""Linear maps along one axis, whose matrices the provers know only by name.

What is proved for an unknown matrix holds for the one that it stands for.
"""

from collections.abc import Callable
from typing import Any

from numpy.lib.array_utils import normalize_axis_index

from .. import terms
from ..algebra.indices import Indices
from ..terms import Term
from .dims import Dim, as_shape
from .structure import require_fixed
from .tensors import At, Field, Tensor, flat, summed

# From the output's index and the input's to that entry of the matrix.
Kernel = Callable[[Indices, Indices], Term]


def unknown(name: str, *at: Indices, is_complex: bool = False) -> Term:
    """An entry of a constant array that its name and the sizes of its axes determine."""
    digits = ",".join(str(len(indices)) for indices in at)
    return terms.term("constant_entry", data=(f"<{name} {digits}>", is_complex), at=flat(at))


def one_axis(axis: Any, rank: int) -> int:
    require_fixed(axis)
    return normalize_axis_index(axis, rank)


def along_lanes(
    x: Tensor, axis: int, size: Dim, weight: Callable[[At, Indices], Term], field: Field
) -> Tensor:
    """`weight` takes all of the output's index, so each lane may have a matrix of its own."""

    def entry(at: At) -> Term:
        def body(inner: At) -> Term:
            return weight(at, inner[0]) * x.entry((*at[:axis], *inner, *at[axis + 1 :]))

        return summed([x.shape[axis]], at, body)

    return Tensor((*x.shape[:axis], size, *x.shape[axis + 1 :]), max(x.field, field), entry)


def along(x: Tensor, axis: int, size: Dim, kernel: Kernel, field: Field = Field.REAL) -> Tensor:
    return along_lanes(x, axis, size, lambda at, old: kernel(at[axis], old), field)


def resized_along(x: Tensor, axis: int, size: Dim) -> Tensor:
    """Resizing from m to n is the transpose of resizing from n to m."""
    if x.shape[axis] == size:
        return x
    in_order = size.digits < x.shape[axis].digits
    return along(x, axis, size, lambda *at: unknown("resizing", *(at if in_order else at[::-1])))


def resized(x: Tensor, shape: Any) -> Tensor:
    for axis, (_, size) in enumerate(zip(x.shape, as_shape(shape), strict=True)):
        x = resized_along(x, axis, size)
    return x
