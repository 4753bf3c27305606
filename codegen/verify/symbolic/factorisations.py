"""Determinants, cofactors and the Cholesky factor."""

from ..terms import ONE, Term, given
from .elementwise import cast, elementwise
from .numbers import nonzero, positive
from .products import matmul
from .solves import determinant, eye, inverse, matrix_function, square_size, triangle
from .structure import adjoint, matrix_transpose, total
from .tensors import At, Field, Tensor


def cofactors(a: Tensor) -> Tensor:
    if not square_size(a).digits:
        return Tensor(a.shape, a.field, lambda _: ONE)
    return matrix_function("cofactor", a)


def cofactor_derivative(a: Tensor, e: Tensor) -> Tensor:
    minors, turned = cofactors(a), matrix_transpose(inverse(a))
    along = total(elementwise("multiply", e, minors), (-2, -1), None, True)
    across = matmul(matmul(turned, matrix_transpose(e)), minors)
    return elementwise("subtract", elementwise("multiply", along, turned), across)


def cholesky(a: Tensor, upper: bool) -> Tensor:
    if upper:
        return adjoint(cholesky(adjoint(a), False))
    size, real = square_size(a), cast(a, Field.REAL)
    if not size.digits:
        root = elementwise("sqrt", real)
        return Tensor(a.shape, a.field, lambda at: given(positive(real.entry(at)), root.entry(at)))
    strict = triangle(a, -1, lower=True)
    diagonal = elementwise("multiply", real, eye(size))
    hermitian = elementwise("add", elementwise("add", strict, adjoint(strict)), diagonal)
    factor = triangle(matrix_function("cholesky", hermitian), 0, lower=True)
    definite = determinant(factor)  # the atom is 0 unless the matrix is positive definite

    def entry(at: At) -> Term:
        return given(nonzero(definite.entry(at[:-2])), factor.entry(at))

    return Tensor(a.shape, a.field, entry)
