"""Where a sparse matrix stores its values, and the products that need only those places.

SciPy drops an entry whose value is zero, though it may have a gradient. So SciPy is only asked
to move the entries' numbers, which start at 1.
"""

from collections.abc import Callable
from functools import cached_property
from typing import Any

import numpy as np
from scipy.sparse import coo_array, csr_array, csr_matrix, issparse

from .arrays import Array


class SparseLayout:
    """The places of a matrix in CSR format, in order and without repeats."""

    def __init__(self, matrix: Any) -> None:
        if matrix.ndim != 2:
            raise ValueError("a sparse array with a gradient needs two axes; index it with [[i]]")
        self.shape, self.indices, self.indptr = matrix.shape, matrix.indices, matrix.indptr
        self.nbytes = 3 * self.indices.nbytes  # with its rows; a long loop counts what it keeps

    @cached_property
    def rows(self) -> Array:
        return np.repeat(np.arange(self.shape[0]), np.diff(self.indptr))

    def matrix(self, values: Array) -> Any:
        return csr_array((values, self.indices, self.indptr), self.shape)

    def built(self, values: Array, is_matrix: bool, form: Any) -> Any:
        kind = csr_matrix if is_matrix else csr_array
        return kind(self.matrix(values), copy=True).asformat(form)

    def numbers(self, before: int = 0) -> Any:
        return self.matrix(np.arange(len(self.indices)) + before + 1).copy()

    def part(self, index: Any, is_matrix: bool) -> Any:
        return (csr_matrix(self.numbers()) if is_matrix else self.numbers())[index]

    def tocoo(self) -> Any:
        return self.matrix(np.ones(len(self.indices), np.intp)).tocoo()


def _sorted_csr(matrix: Any) -> Any:
    matrix = csr_array(matrix, copy=True)
    matrix.sum_duplicates()
    return matrix


def layout_and_values(matrix: Any, takes_dense: bool) -> tuple[Any, Array]:
    """The 0 that a sum starts with has no layout."""
    if type(matrix) in (int, float) and matrix == 0:
        return None, np.zeros(0, bool)
    if not (issparse(matrix) or (takes_dense and isinstance(matrix, np.ndarray | list))):
        raise TypeError(f"a sparse matrix is needed here, not {type(matrix).__name__}")
    matrix = _sorted_csr(matrix)
    return SparseLayout(matrix), matrix.data


def moved_entries(numbers: Any) -> tuple[SparseLayout, Array]:
    """The layout of a matrix of numbers, and for each of its entries, where that comes from."""
    if not issparse(numbers):
        raise TypeError("this index into a sparse matrix was taken to give one; write it as [i, j]")
    numbers = _sorted_csr(numbers)
    numbers.eliminate_zeros()
    return SparseLayout(numbers), numbers.data.astype(np.intp) - 1


def summed_entries(rows: Any, columns: Any, shape: Any) -> tuple[SparseLayout, Array]:
    """The layout of entries at these places, and for each of them, where it is added."""
    places = coo_array((np.ones(len(rows), bool), (rows, columns)), shape)
    layout = SparseLayout(places.tocsr())
    slots = layout.numbers()[places.row, places.col] if len(rows) else np.zeros(0, np.intp)
    return layout, slots - 1


def entries_as_stored(matrix: Any) -> tuple[SparseLayout, Array, Array]:
    matrix = matrix.tocoo(copy=True)
    return *summed_entries(matrix.row, matrix.col, matrix.shape), matrix.data


def require_flat_data(matrix: Any) -> None:
    if matrix.format not in ("csr", "csc", "coo"):
        raise TypeError("`.data` takes a gradient only in the formats CSR, CSC and COO")


def listed_entries(numbers: Any) -> tuple[Array, Array, Any, Array]:
    """The rows, the columns and the shape of a matrix of numbers, and where each comes from."""
    numbers = numbers.tocoo()
    kept = numbers.data != 0
    sources = numbers.data[kept].astype(np.intp) - 1
    return numbers.row[kept], numbers.col[kept], numbers.shape, sources


def entries_of_both(left: Any, right: Any) -> tuple[Array, Array, Any]:
    layouts = [x for x in (left, right) if x is not None]
    if layouts[0].shape != layouts[-1].shape:
        raise ValueError(f"inconsistent shapes {left.shape} and {right.shape}")
    rows, columns = np.concatenate([(x.rows, x.indices) for x in layouts], 1)
    return rows, columns, layouts[0].shape


def paired_entries(product: Callable[..., Any], left: SparseLayout, right: SparseLayout) -> Any:
    """The layout of a product that has no sums, and the two factors of each entry."""
    layout, firsts = moved_entries(product(left.numbers(), right.tocoo()))
    return layout, firsts, moved_entries(product(left.tocoo(), right.numbers()))[1]


def product_terms(left: SparseLayout, right: SparseLayout) -> tuple[Array, Array, Any, Any, Any]:
    """The row and the column of each term of `left @ right`, the shape, and the two factors."""
    if left.shape[1] != right.shape[0]:
        raise ValueError(f"matmul: the shapes {left.shape} and {right.shape} do not fit")
    counts = np.diff(right.indptr)[left.indices]
    firsts = np.repeat(np.arange(len(counts)), counts)
    starts = right.indptr[left.indices] - (np.cumsum(counts) - counts)
    seconds = np.arange(len(firsts)) + starts[firsts]
    shape = left.shape[0], right.shape[1]
    return left.rows[firsts], right.indices[seconds], shape, firsts, seconds


def broadcast_places(layout: SparseLayout, shape: Any) -> tuple[Array, Array]:
    """For each stored entry, the place in a dense matrix of this shape that it meets."""
    if np.broadcast_shapes(shape, layout.shape) != layout.shape:
        raise ValueError(f"a sparse matrix with a gradient does not grow to the shape {shape}")
    return layout.rows % shape[0], layout.indices % shape[1]


def numbers_at(layout: SparseLayout, index: Any) -> Array:
    numbers = layout.numbers()[index]
    if issparse(numbers):
        raise TypeError("this index into a sparse matrix was taken to give numbers; use np.ix_")
    return np.asarray(numbers)


def entries_outside(layout: SparseLayout, index: Any) -> tuple[SparseLayout, Array]:
    numbers, inside = layout.numbers(), layout.numbers()[index]
    numbers.data[np.isin(numbers.data, inside.data if hasattr(inside, "nnz") else inside)] = 0
    return moved_entries(numbers)


def assigned_entries(layout: SparseLayout, index: Any, shape: Any) -> Any:
    """The layout of what an index names, and for each entry, its place in a value of this shape."""
    lines = np.indices(layout.shape, sparse=True)
    rows, columns = (np.broadcast_to(x, layout.shape)[index] for x in lines)
    sources = np.arange(np.prod(shape, dtype=int)).reshape(shape)
    sources = sources.ravel() if sources.size == rows.size else np.broadcast_to(sources, rows.shape)
    named, slots = summed_entries(rows.ravel(), columns.ravel(), layout.shape)
    last = np.zeros(len(named.indices), np.intp)
    last[slots] = sources.ravel()
    return named, last


def dense_operand(x: Any, ranks: tuple[int, ...], advice: str) -> None:
    if issparse(x) or np.ndim(x) not in ranks:
        raise TypeError(f"this operand of a sparse matrix with a gradient {advice}")


def full_layout(places: Array) -> tuple[SparseLayout, Array]:
    """The verifier gives a layout as an array, whose rows weigh the entries of this one."""
    layout = SparseLayout(csr_array(np.ones(places.shape[1:], bool)))
    return layout, places.reshape(len(places), len(layout.indices))


def sparse_matmul(values: Array, x: Array, places: Any, adjoint: bool) -> Array:
    if type(places) is np.ndarray:
        places, weights = full_layout(places)
        values = values @ weights
    product: Array = (places.matrix(values.conj()).T if adjoint else places.matrix(values)) @ x
    return product


def sparse_outer(u: Array, v: Array, places: Any) -> Array:
    """A few columns at a time, so that it needs little more memory than its result."""
    if type(places) is np.ndarray:
        places, weights = full_layout(places)
        return weights @ sparse_outer(u, v, places)
    total = np.zeros(len(places.indices), np.result_type(u, v))
    for start in range(0, u.shape[1], 8):
        left, right = u[:, start : start + 8], v[:, start : start + 8].conj()
        total += np.einsum("ek,ek->e", left.take(places.rows, 0), right.take(places.indices, 0))
    return total
