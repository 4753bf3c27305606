"""Triangles and linear systems."""

from typing import Any

from numpy.lib.array_utils import normalize_axis_tuple

from .. import terms
from ..algebra.indices import Indices
from ..outcomes import OutOfReach
from ..terms import HALF, ONE, ZERO, Term, term
from . import dims
from .dims import Dim
from .elementwise import elementwise
from .indexing import name_of
from .numbers import nonzero, positive
from .products import matmul
from .structure import broadcast_to, require_fixed, total
from .tensors import At, Field, Tensor, as_tensor, bound_index, flat, same_place


def _place(digits: Indices) -> Term:
    if len(digits) > 1:
        raise OutOfReach("the provers take no triangle of an axis that is a product of sizes")
    return term("place", at=digits) if digits else ZERO


def _below(row: Indices, column: Indices, k: Term) -> Term:
    """1 on and below diagonal k."""
    if k.rational in (0, -1) and len(row) == len(column) == 1 and row[0].size == column[0].size:
        order = term("order", at=row + column)
        return (order * order + order) * HALF + same_place(row, column) * (k + 1)
    return positive(_place(row) - _place(column) + k + HALF)


def _diagonal_number(k: Any) -> Term:
    number = as_tensor(k)
    if number.shape or number.is_complex:
        raise TypeError("a diagonal is named by one whole number")
    return number.entry(())


def triangle(x: Tensor, k: Any, lower: bool) -> Tensor:
    if not x.shape:
        raise ValueError("a 0-d array has no triangle")
    matrix = x if len(x.shape) > 1 else broadcast_to(x, x.shape * 2)
    offset = _diagonal_number(k)

    def entry(at: At) -> Term:
        inside = _below(at[-2], at[-1], offset) if lower else _below(at[-1], at[-2], -offset)
        return terms.where(inside, matrix.entry(at), ZERO)

    return Tensor(matrix.shape, x.field, entry)


def on_diagonal(sizes: Any, offset: Any, axis1: Any, axis2: Any) -> Tensor:
    shape, k = dims.as_shape(sizes), _diagonal_number(offset)
    require_fixed((axis1, axis2))
    first, second = normalize_axis_tuple((axis1, axis2), len(shape))

    def entry(at: At) -> Term:
        if k is ZERO and shape[first] == shape[second]:
            return same_place(at[first], at[second])
        return ONE - nonzero(_place(at[first]) + k - _place(at[second]))

    kept = (dim if axis in (first, second) else dims.UNIT for axis, dim in enumerate(shape))
    return Tensor(tuple(kept), Field.BOOLEAN, entry)


def trace(a: Tensor, offset: Any, axis1: Any, axis2: Any, dtype: Field | None) -> Tensor:
    diagonal = elementwise("where", on_diagonal(a.shape, offset, axis1, axis2), a, 0)
    return total(diagonal, (axis1, axis2), dtype, False)


def eye(size: Dim) -> Tensor:
    return Tensor((size, size), Field.REAL, lambda at: same_place(*at))


def square_size(a: Tensor) -> Dim:
    if len(a.shape) < 2:
        raise ValueError("a matrix is needed")
    size = dims.equal(*a.shape[-2:])
    if len(size.digits) > 1:
        raise OutOfReach("the provers invert no matrix whose size is a product of sizes")
    return size


def _of_matrix(op: str, a: Tensor, batch: At, place: At) -> Term:
    inner = bound_index(a.shape[-2:], batch + place)
    return term(op, a.entry(batch + inner), at=flat(place), bound=flat(inner))


def matrix_function(op: str, a: Tensor) -> Tensor:
    return Tensor(a.shape, a.field, lambda at: _of_matrix(op, a, at[:-2], at[-2:]))


def determinant(a: Tensor) -> Tensor:
    if not square_size(a).digits:
        return Tensor(a.shape[:-2], a.field, lambda at: a.entry((*at, (), ())))
    return Tensor(a.shape[:-2], a.field, lambda at: _of_matrix("determinant", a, at, ()))


def inverse(a: Tensor) -> Tensor:
    if not square_size(a).digits:
        return elementwise("reciprocal", a)

    def entry(at: At) -> Term:
        value = _of_matrix("inverse", a, at[:-2], at[-2:])
        return terms.given(nonzero(term("determinant", *value.args, bound=value.bound)), value)

    return Tensor(a.shape, a.field, entry)


def solve(a: Tensor, b: Tensor) -> Tensor:
    return matmul(inverse(a), b)


def general_layout(l_and_u: Any, bands: Any) -> int:
    """Nothing is known of where such a layout puts its entries, so any number of its own does."""
    return int.from_bytes(name_of(l_and_u).encode())
