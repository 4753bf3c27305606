"""The functions of `scipy.sparse` that make a matrix or solve a system.

Each takes SciPy's own function and its name, and then the call's arguments.
"""

from typing import Any

import numpy as np

from ..sparse_steps import (
    by_rule,
    gives_matrix,
    has_gradient,
    is_a,
    refuse,
    role,
    sharing,
    step,
    tied,
)
from .arranging import entries
from .sparse import NO_GRADIENT, Sparse, as_sparse, assembled, by_columns
from .table import SPARSE, Function, Verbatim, stands_for_sparse

_numbered = Verbatim("numbered({})", "numbers")
_numbers, _called = step("{}.numbers({})", "matrix"), step("{}({all})", "matrix")
_listed = step("listed_entries({}({all}))", "places places shape places")
_coordinates = step("listed_entries(scipy.sparse.coo_array({all}))", "places places shape places")
_moved = step("moved_entries({}({all}))", "layout places")
_crossed = step("paired_entries({all})", "layout places places")
_factors, _given = step("SparseFactors({all})", "layout"), step("GivenFactors({})", "layout")
_iteration, _solution = step("SparseIteration({all})", "layout"), by_rule("sparse_solve")
_FORMATS = ("csr", "csc", "coo", "lil", "dok", "dia", "bsr")


def _made(matrix: Any, name: str, parts: Any, form: Any, dtype: Any = None) -> Any:
    values = matrix.values if dtype is None else matrix.values.astype(dtype)
    return Sparse(matrix.layout, values, gives_matrix(name, parts), form)


def _listing(found: Any, source: Any) -> Any:
    rows, columns, shape, places = found
    return assembled(rows, columns, shape, source[places], False)


@stands_for_sparse(" ".join(f"{x}_array {x}_matrix" for x in _FORMATS))
def _constructed(
    kind: Function, name: str, arg1: Any, shape: Any = None, dtype: Any = None, copy: bool = False
) -> Any:
    form, memory = name[:3], None
    if not is_a(arg1, tuple):
        matrix = as_sparse(arg1, True).asformat(form, copy)
        memory = matrix.memory
    elif not has_gradient(arg1) or role(arg1[0]) == "number":
        matrix = as_sparse(_called(kind, arg1, shape, dtype)).asformat(form, True)
    else:
        data = np.asarray(arg1[0])
        given = (_numbered(data), *arg1[1:])
        if len(arg1) == 2 and form != "dia":  # any other class would add up the numbers
            matrix = _listing(_coordinates(given, shape), np.ravel(data))
        else:
            matrix = _listing(_listed(kind, given, shape), np.ravel(data))
        memory = arg1[0] if not copy and (len(arg1) == 3 or form in ("coo", "dia")) else None
    made = _made(matrix, name, (), form, dtype)
    if memory is not None:
        made.memory = sharing(memory)
    return made


@stands_for_sparse("diags diags_array")
def _diags(
    function: Function,
    name: str,
    diagonals: Any,
    offsets: Any = 0,
    shape: Any = None,
    format: Any = None,
    dtype: Any = None,
) -> Any:
    found = _listed(function, _numbered(diagonals), offsets=offsets, shape=shape, dtype=float)
    return _made(_listing(found, entries(diagonals)), name, (), format or "dia", dtype)


@stands_for_sparse("spdiags")
def _spdiags(function: Function, name: str, data: Any, *more: Any, **options: Any) -> Any:
    found = _listed(function, _numbered(data), *more, **options)
    return _made(_listing(found, entries(data)), name, (), None)


@stands_for_sparse("kron")
def _kron(function: Function, name: str, A: Any, B: Any, format: Any = None) -> Any:
    left, right = as_sparse(A, True), as_sparse(B, True)
    layout, firsts, seconds = _crossed(function, left.layout, right.layout)
    product = Sparse(layout, left.values[firsts] * right.values[seconds], False)
    return _made(product, name, (A, B), format)


@stands_for_sparse("tril triu")
def _triangle(function: Function, name: str, A: Any, k: int = 0, format: Any = None) -> Any:
    matrix = as_sparse(A, True)
    return _made(matrix.moved(_moved(function, _numbers(matrix.layout, 0), k)), name, A, format)


@stands_for_sparse("hstack vstack block_diag bmat block_array")
def _of_blocks(
    function: Function, name: str, blocks: Any, format: Any = None, dtype: Any = None
) -> Any:
    parts: list[Any] = []

    def numbers(block: Any) -> Any:
        if block is None:
            return None
        matrix, before = as_sparse(block, True), sum([len(part) for part in parts])
        parts.append(matrix.values)
        return _numbers(matrix.layout, before)

    if name in ("bmat", "block_array"):
        layout, places = _moved(function, [[numbers(x) for x in row] for row in blocks])
    else:
        layout, places = _moved(function, [numbers(x) for x in blocks])
    return _made(Sparse(layout, np.concatenate(parts)[places], False), name, blocks, format, dtype)


class Factors:
    """What `splu` gives."""

    def __init__(self, values: Any, system: Any) -> None:
        self.values, self.system = values, system

    def solve(self, rhs: Any, trans: str = "N") -> Any:
        if trans == "T":
            return np.conj(self.solve(np.conj(rhs), "H"))
        if trans not in ("N", "H"):
            raise ValueError("trans must be N, T, or H")
        return by_columns(_solution, self.values, rhs, self.system, trans == "H")

    def __getattr__(self, name: str) -> Any:
        refuse("of the factors of a matrix with a gradient only `.solve` is modelled")


def _factorised(name: str, A: Any, side: Any, **options: Any) -> Any:
    matrix = as_sparse(A, True)
    return Factors(matrix.values, _factors(name, matrix.layout, matrix.values, side, **options))


@stands_for_sparse("splu")
def _splu(function: Function, name: str, A: Any, permc_spec: Any = None, **options: Any) -> Any:
    return _factorised(name, A, None, permc_spec=permc_spec, **options)


@stands_for_sparse("factorized")
def _factorized(function: Function, name: str, A: Any) -> Any:
    return _factorised(name, A, None).solve


@stands_for_sparse("spsolve")
def _spsolve(
    function: Function, name: str, A: Any, b: Any, permc_spec: Any = None, use_umfpack: bool = True
) -> Any:
    if role(b) == "sparse":
        refuse("spsolve with a gradient needs a dense right side; use .toarray()")
    b = np.asarray(b)
    x = _factorised(name, A, b.dtype, permc_spec=permc_spec).solve(b)
    return x[:, 0] if b.ndim == 2 and b.shape[1] == 1 else x


def _solve_by_given(factors: Any, rhs: Any, trans: str = "N") -> Any:
    return Factors(tied(np.zeros(0), factors, NO_GRADIENT), _given(factors)).solve(rhs, trans)


@stands_for_sparse("spilu")
def _spilu(function: Function, name: str, A: Any, **options: Any) -> Any:
    refusal = "spilu has no gradient in its matrix; use it for a preconditioner"
    values = tied(np.zeros(0), as_sparse(A, True).values, refusal)
    return Factors(values, _given(_called(function, A, **options)))


class Operator:
    """A `LinearOperator` of the user's functions, which can only be a preconditioner."""

    def __init__(self, operator: Any) -> None:
        self.operator = operator


@stands_for_sparse("cg cgs bicg bicgstab gmres lgmres")
def _iterated(
    function: Function, name: str, A: Any, b: Any, x0: Any = None, M: Any = None, **options: Any
) -> Any:
    if is_a(A, Operator):
        refuse(name, " has no gradient for a LinearOperator of your own; pass a sparse matrix")
    matrix, b = as_sparse(A, True), np.ravel(np.asarray(b))
    near = M.operator if is_a(M, Operator) else M
    system = _iteration(function, matrix.layout, matrix.values, b, x0=x0, M=near, **options)
    return Factors(matrix.values, system).solve(b), 0


SPARSE.update(solve=_solve_by_given)
