"""Triangles, bands and linear systems."""

from typing import Any

from .. import terms
from ..algebra.indices import Index, Indices
from ..outcomes import OutOfReach
from ..terms import HALF, ONE, ZERO, Term, term
from . import dims
from .dims import Dim
from .elementwise import elementwise, nonzero, positive
from .products import einsum, matmul
from .structure import matrix_transpose
from .tensors import At, Field, Tensor, bound_index, flat, same_place, summed


def _place(digits: Indices) -> Term:
    if len(digits) > 1:
        raise OutOfReach("the provers take no triangle of an axis that is a product of sizes")
    return term("place", at=digits) if digits else ZERO


def _below(row: Indices, column: Indices, k: int) -> Term:
    """1 on and below diagonal k."""
    if k in (0, -1) and len(row) == len(column) == 1 and row[0].size == column[0].size:
        order = term("order", at=row + column)
        return (order * order + order) * HALF + same_place(row, column) * (k + 1)
    return positive(_place(row) - _place(column) + k + HALF)


def triangle(x: Tensor, k: Any, lower: bool) -> Tensor:
    if len(x.shape) < 2 or type(k) is not int:
        raise OutOfReach("the provers take a triangle only of matrices, at a fixed diagonal")

    def entry(at: At) -> Term:
        inside = _below(at[-2], at[-1], k) if lower else _below(at[-1], at[-2], -k)
        return terms.where(inside, x.entry(at), ZERO)

    return Tensor(x.shape, x.field, entry)


def eye(size: Dim) -> Tensor:
    return Tensor((size, size), Field.REAL, lambda at: same_place(*at))


def _inverse(a: Tensor) -> Tensor:
    if len(a.shape) < 2:
        raise ValueError("a linear system needs a matrix")
    size = dims.equal(*a.shape[-2:])
    if len(size.digits) > 1:
        raise OutOfReach("the provers invert no matrix whose size is a product of sizes")
    if not size.digits:
        return elementwise("reciprocal", a)

    def entry(at: At) -> Term:
        inner = bound_index([size, size], at)
        body, bound = a.entry(at[:-2] + inner), flat(inner)
        regular = nonzero(term("regularity", body, bound=bound))
        return terms.given(regular, term("inverse", body, at=flat(at[-2:]), bound=bound))

    return Tensor(a.shape, a.field, entry)


def solve(a: Tensor, b: Tensor) -> Tensor:
    return matmul(_inverse(a), b)


def triangular_solve(a: Tensor, b: Tensor, trans: Any, lower: bool, unit_diagonal: bool) -> Tensor:
    if len(b.shape) < 2:
        raise ValueError("a triangular solve needs a matrix on the right")
    skip = int(bool(unit_diagonal))
    matrix = triangle(a, -skip if lower else skip, lower)
    if unit_diagonal:
        matrix = elementwise("add", matrix, eye(dims.equal(*a.shape[-2:])))
    if trans in (1, "T", 2, "C"):
        matrix = matrix_transpose(elementwise("conj", matrix) if trans in (2, "C") else matrix)
    elif trans not in (0, "N"):
        raise ValueError(f"trans cannot be {trans!r}")
    return solve(matrix, b)


def _stored(stored: At, placed: At, bands: Dim, lower: bool, layout: str) -> Term:
    """1 if a layout puts this stored entry here. Only that it keeps to its triangle is known."""
    indices: tuple[Index, ...] = flat(stored) + flat(placed)
    inside = _below(placed[0], placed[1], 0) if lower else _below(placed[1], placed[0], 0)
    return inside * terms.entry(f"<{bands} {layout} bands, lower={bool(lower)}>", indices)


def band_matrix(ab: Tensor, lower: bool, layout: str) -> Tensor:
    *batch, bands, size = ab.shape

    def entry(at: At) -> Term:
        def body(stored: At) -> Term:
            return _stored(stored, at[-2:], bands, lower, layout) * ab.entry(at[:-2] + stored)

        return summed([bands, size], at, body)

    return Tensor((*batch, size, size), ab.field, entry)


def band_product(
    u: Tensor, v: Tensor, bands: Any, lower: bool, layout: str, skip_diagonal: bool
) -> Tensor:
    full, count = einsum("...ik,...jk->...ij", [u, v]), dims.as_dim(bands)
    size = dims.equal(*full.shape[-2:])

    def entry(at: At) -> Term:
        def body(placed: At) -> Term:
            wanted = ONE - same_place(*placed) if skip_diagonal else ONE
            stored = _stored(at[-2:], placed, count, lower, layout)
            return wanted * stored * full.entry(at[:-2] + placed)

        return summed([size, size], at, body)

    return Tensor((*full.shape[:-2], count, size), full.field, entry)


def banded_solve(
    ab: Tensor, b: Tensor, trans: Any, lower: bool, unit_diagonal: bool, layout: str
) -> Tensor:
    return triangular_solve(band_matrix(ab, lower, layout), b, trans, lower, unit_diagonal)
