"""A sparse matrix with a gradient: a vector of values, and a layout that says where they lie.

Its methods are plain NumPy on the values. Only products with dense columns have a rule.
"""

from typing import Any

import numpy as np

from ..sparse_steps import (
    by_rule,
    changing,
    gives_matrix,
    has_gradient,
    is_a,
    is_known,
    names_entries,
    refuse,
    role,
    sharing,
    step,
    tied,
)
from ..sparse_values import SHARED
from .table import SPARSE, Function, Verbatim

NO_GRADIENT = "a sparse matrix has no gradient rule here, or once it is in a list or returned"
_taken = step("layout_and_values({}, {})", "layout values")
_copied = step("entries_as_stored({})", "layout places values")
_built, _has_data = step("{}.built({all})", "matrix"), Verbatim("require_flat_data({})")
_is_matrix = step("scipy.sparse.isspmatrix({})", "flag")
_full = step("SparseLayout(scipy.sparse.csr_array(np.ones({}, bool)))", "layout")
_shape, _places = step("{}.shape", "size size"), step("{}.tocoo().coords", "places places")
_summed = step("summed_entries({all})", "layout places")
_both = step("entries_of_both({all})", "places places shape")
_terms = step("product_terms({all})", "places places shape places places")
_paired = step("paired_entries(scipy.sparse.csr_array.multiply, {all})", "layout places places")
_part = step("moved_entries({}.part({all}))", "layout places")
_transposed = step("moved_entries({}.numbers().T)", "layout places")
_outside = step("entries_outside({all})", "layout places")
_assigned = step("assigned_entries({all})", "layout places")
_met = step("broadcast_places({all})", "places places")
_at, _diagonal = step("numbers_at({all})", "numbers"), step("{}.numbers().diagonal({})", "places")
_on_diagonal = step("scipy.sparse.eye_array({all}).tocoo().coords", "places places")
_dense_operand, _product = Verbatim("dense_operand({})"), by_rule("sparse_matmul")


def by_columns(rule: Function, values: Any, x: Any, layout: Any, adjoint: bool) -> Any:
    _dense_operand(x, (1, 2), "is taken for a dense vector or matrix; else wrap it in csr_array")
    x = np.asarray(x)
    if x.ndim == 1:
        return rule(values, x[:, None], layout, adjoint)[:, 0]
    return rule(values, x, layout, adjoint)


def as_sparse(x: Any, takes_dense: bool = False) -> Any:
    """Every entry of a dense matrix with a gradient is stored, since a zero has a gradient too."""
    if is_a(x, Sparse):
        return x
    if takes_dense and role(x) != "sparse" and has_gradient(x):
        x = np.atleast_2d(plain(x))
        return Sparse(_full(x.shape), np.ravel(x), False)
    layout, values = _taken(x, takes_dense)
    values, flag = tied(values, x, NO_GRADIENT), gives_matrix("", x)
    matrix = Sparse(layout, values, _is_matrix(x) if flag is None else flag)
    matrix.original, matrix.memory = x, SHARED
    return matrix


def assembled(rows: Any, columns: Any, shape: Any, terms: Any, is_matrix: Any) -> Any:
    """Terms at one place add up."""
    layout, slots = _summed(rows, columns, shape)
    values = np.zeros(len(_places(layout)[0]), terms.dtype)
    np.add.at(values, slots, terms)
    return Sparse(layout, values, is_matrix)


class DenseMatrix:
    """An `np.matrix`, whose operators are not an array's. It can only be made an array."""

    def __init__(self, array: Any) -> None:
        self.A, self.A1 = array, np.ravel(array)

    def __getattr__(self, other: Any) -> Any:
        refuse("this is an np.matrix with a gradient; pass it through np.asarray")

    __add__ = __sub__ = __mul__ = __truediv__ = __matmul__ = __pow__ = __getitem__ = __getattr__
    __radd__ = __rsub__ = __rmul__ = __rtruediv__ = __rmatmul__ = __getattr__


def plain(x: Any) -> Any:
    return x.A if is_a(x, DenseMatrix) else x


class Sparse:
    """`is_matrix` tells an `spmatrix` from a sparse array. `memory` is what it shares in SciPy.

    One that is SciPy's own, or a copy of that, has an `original`. A copy also has `.data` in that
    one's order, which is its memory, and `slots` that say where each of those entries lies.
    """

    ndim = 2
    form: Any = None
    memory: Any = None
    original: Any = None
    slots: Any = None

    def __init__(self, layout: Any, values: Any, is_matrix: Any, form: Any = None) -> None:
        self.layout, self.stored, self.is_matrix, self.form = layout, values, is_matrix, form
        self.memory = sharing(np.zeros(1))

    @property
    def values(self) -> Any:
        sharing(self.memory)  # which is refused if another name has changed it
        if is_known(self.slots, None):
            return self.stored
        values = np.zeros(len(self.stored), self.memory.dtype)
        np.add.at(values, self.slots, self.memory)
        return values

    @property
    def data(self) -> Any:
        if is_known(self.slots, None):
            self.__getattr__("data")
        _has_data(self.original)
        return self.memory

    @data.setter
    def data(self, data: Any) -> None:
        if data is not self.data:
            changing(self.data)
            self.memory = data

    def _as_library_object(self) -> Any:
        built = _built(self.layout, self.values, self.is_matrix, self.form)
        return tied(built, self.values, NO_GRADIENT)

    @property
    def shape(self) -> Any:
        return _shape(self.layout)

    @property
    def dtype(self) -> Any:
        return self.values.dtype

    def __getattr__(self, name: str) -> Any:
        if is_known(self.slots, None) or name not in ("indices", "indptr", "row", "col", "nnz"):
            refuse("`.", name, "` of a sparse matrix with a gradient is not modelled")
        return getattr(self.original, name)

    def _with(self, values: Any) -> Any:
        return Sparse(self.layout, values, self.is_matrix)

    def moved(self, found: Any) -> Any:
        return Sparse(found[0], self.values[found[1]], self.is_matrix)

    def _dense(self, array: Any) -> Any:
        return DenseMatrix(np.atleast_2d(array)) if self.is_matrix else array

    def _picked(self, numbers: Any) -> Any:
        return np.concatenate([np.zeros(1, self.dtype), self.values])[numbers]

    # Formats

    def asformat(self, format: Any, copy: bool = False) -> Any:
        other = Sparse(self.layout, self.values, self.is_matrix, format or self.form)
        is_open = self.form is None and format not in ("lil", "dok")
        if not copy and (is_open or self.form == other.form):
            other.memory = sharing(self.memory)
        return other

    def tocsr(self, copy: bool = False) -> Any:
        return self.asformat("csr", copy)

    def tocsc(self, copy: bool = False) -> Any:
        return self.asformat("csc", copy)

    def tocoo(self, copy: bool = False) -> Any:
        return self.asformat("coo", copy)

    def tolil(self, copy: bool = False) -> Any:
        return self.asformat("lil", copy)

    def copy(self) -> Any:
        other = self.asformat(None, True)
        if is_known(self.memory, SHARED) and not is_known(self.original, None):
            other.original = self.original
            other.layout, other.slots, data = _copied(self.original)
            other.memory = tied(data, self.original, NO_GRADIENT)
        return other

    def astype(self, dtype: Any) -> Any:
        return self._with(self.values.astype(dtype))

    def sum_duplicates(self) -> None:
        """None of the three changes an entry's value."""

    eliminate_zeros = sort_indices = sum_duplicates

    def toarray(self) -> Any:
        array = np.zeros(self.shape, self.dtype)
        array[_places(self.layout)] = self.values
        return array

    def todense(self) -> Any:
        return self._dense(self.toarray())

    # Entries

    def transpose(self) -> Any:
        other = self.moved(_transposed(self.layout))
        other.memory = sharing(self.memory)
        return other

    T = property(transpose)

    def __getitem__(self, index: Any) -> Any:
        if not names_entries(index):
            return self.moved(_part(self.layout, index, self.is_matrix))
        entries = self._picked(_at(self.layout, index))
        return self._dense(entries) if "dense" in (role(index[0]), role(index[1])) else entries

    def _become(self, other: Any) -> Any:
        changing(self.memory)
        self.layout, self.stored, self.slots = other.layout, other.values, None
        return self

    def __setitem__(self, index: Any, value: Any) -> None:
        others = self.moved(_outside(self.layout, index))
        if not is_known(value, 0):
            given = np.asarray(value.toarray() if role(value) == "sparse" else plain(value))
            layout, sources = _assigned(self.layout, index, given.shape)
            others = others + Sparse(layout, np.ravel(given)[sources].astype(self.dtype), False)
        self._become(others)

    def setdiag(self, values: Any, k: int = 0) -> None:
        rows, columns = _on_diagonal(self.shape[0], self.shape[1], k=k)
        count = min(len(values), len(rows)) if np.ndim(values) else len(rows)
        self[rows[:count], columns[:count]] = values[:count] if np.ndim(values) else values

    def diagonal(self, k: int = 0) -> Any:
        return self._picked(_diagonal(self.layout, k))

    def trace(self, offset: int = 0) -> Any:
        return np.sum(self.diagonal(offset))

    def sum(self, axis: int | None = None) -> Any:
        if axis is None:
            return np.sum(self.values)
        ones = np.ones(self.shape[axis], self.dtype)
        if axis in (0, -2):
            return self._dense(ones @ self)
        return DenseMatrix((self @ ones)[:, None]) if self.is_matrix else self @ ones

    def mean(self, axis: int | None = None) -> Any:
        return (self / (self.shape[0] * self.shape[1] if axis is None else self.shape[axis])).sum(
            axis
        )

    # Arithmetic

    def __neg__(self) -> Any:
        return self._with(-self.values)

    def __abs__(self) -> Any:
        return self._with(np.abs(self.values))

    def __pow__(self, n: Any) -> Any:
        if self.is_matrix:
            refuse("write a power of a sparse matrix with a gradient as products, with `@`")
        return self.power(n)

    def conj(self) -> Any:
        return self._with(np.conj(self.values))

    def power(self, n: Any) -> Any:
        return self._with(self.values**n)

    def __add__(self, other: Any) -> Any:
        if is_known(other, 0):
            return self.copy()
        if role(other) == "dense" or (role(other) == "open" and has_gradient(other)):
            _dense_operand(other, (1, 2), "is taken for a dense one; else wrap it in csr_array")
            return self._dense(self.toarray() + other)
        other = as_sparse(other)
        rows, columns, shape = _both(self.layout, other.layout)
        terms = np.concatenate([self.values, other.values])
        return assembled(rows, columns, shape, terms, self.is_matrix)

    def __radd__(self, other: Any) -> Any:
        return as_sparse(other) + self if role(other) == "sparse" else self + other

    def __sub__(self, other: Any) -> Any:
        return self + -other

    def __rsub__(self, other: Any) -> Any:
        return other + -self

    def __iadd__(self, other: Any) -> Any:
        if self.form in ("lil", "dok"):
            return self._become(as_sparse(plain(self + other), True))
        return self + other

    def __isub__(self, other: Any) -> Any:
        return self.__iadd__(-other)

    def _scaled(self, factor: Any) -> Any:
        _dense_operand(factor, (0,), "is taken for a number; for a product, write `@`")
        return self._with(self.values * factor)

    def multiply(self, other: Any) -> Any:
        if role(other) == "number":
            return self._scaled(other)
        if role(other) == "sparse":
            other = as_sparse(other)
            layout, own, theirs = _paired(self.layout, other.layout)
            return Sparse(layout, self.values[own] * other.values[theirs], self.is_matrix)
        _dense_operand(other, (0, 1, 2), "is taken for a dense one; else wrap it in csr_array")
        table = np.atleast_2d(other)
        return self._with(self.values * table[_met(self.layout, table.shape)])

    def __mul__(self, other: Any) -> Any:
        if role(other) != "number" and not self.is_matrix:
            return self.multiply(other)
        return self._scaled(other) if role(other) in ("number", "open") else self @ other

    def __rmul__(self, other: Any) -> Any:
        if role(other) == "sparse":
            return as_sparse(other) * self
        return other @ self if role(other) == "dense" and self.is_matrix else self * other

    def __imul__(self, other: Any) -> Any:
        return self._become(self._scaled(other))

    def __truediv__(self, other: Any) -> Any:
        return self.multiply(1 / other)

    def __itruediv__(self, other: Any) -> Any:
        return self._become(self._scaled(1 / other))

    def __matmul__(self, other: Any) -> Any:
        if role(other) != "sparse":
            return by_columns(_product, self.values, other, self.layout, False)
        other = as_sparse(other)
        rows, columns, shape, own, theirs = _terms(self.layout, other.layout)
        terms = self.values[own] * other.values[theirs]
        return assembled(rows, columns, shape, terms, self.is_matrix)

    dot = __matmul__

    def __rmatmul__(self, other: Any) -> Any:
        if role(other) == "sparse":
            return as_sparse(other) @ self
        return by_columns(_product, np.conj(self.values), other.T, self.layout, True).T


def _parts(x: Any) -> Any:
    matrix = as_sparse(x)
    return matrix.layout, matrix.values


SPARSE.update(matrix=Sparse, as_sparse=as_sparse, parts=_parts)
