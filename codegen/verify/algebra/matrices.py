"""Functions of a matrix of any size, each known by its derivative and by its symmetries."""

from dataclasses import dataclass
from typing import Any

from ..outcomes import OutOfReach
from .atoms import HALF, ONE, Slope
from .indices import Index, Indices, opened
from .leaves import order
from .monomials import Expr, monomials
from .ring import Change, Ring
from .sums import Binder, bind, total


@dataclass(frozen=True)
class MatrixEntry(Binder):
    """An entry of a function of a matrix. The body is that matrix at the two bound indices."""

    row: Index
    column: Index

    def indices(self) -> Indices:
        return self.row, self.column


@dataclass(frozen=True)
class Inverse(MatrixEntry):
    def rebuilt(self, change: Change) -> Expr:
        return inverse(change.ring, *self.open(change), *change.indices(self.indices()))

    def derivative(self, ring: Ring, slope: Slope) -> Expr:
        """From M inv(M) = I: d inv(M) = -inv(M) dM inv(M)."""
        (r, c), entry = self.open(Change(ring))
        left = inverse(ring, (r, c), entry, self.row, r)
        right = inverse(ring, (r, c), entry, c, self.column)
        return -total(ring, (r, c), ring.product(left, slope(entry), right))


@dataclass(frozen=True)
class Determinant(Binder):
    solvable = False

    def rebuilt(self, change: Change) -> Expr:
        return determinant(change.ring, *self.open(change))

    def derivative(self, ring: Ring, slope: Slope) -> Expr:
        """Laplace's expansion: the slope in an entry is its cofactor."""
        at, entry = self.open(Change(ring))
        return total(ring, at, ring.product(cofactor(ring, at, entry, *at), slope(entry)))


@dataclass(frozen=True)
class Cofactor(MatrixEntry):
    """Of a matrix that may be singular."""

    def rebuilt(self, change: Change) -> Expr:
        return cofactor(change.ring, *self.open(change), *change.indices(self.indices()))

    def derivative(self, ring: Ring, slope: Slope) -> Expr:
        raise OutOfReach("the provers differentiate a cofactor only if the matrix is regular")


@dataclass(frozen=True)
class Cholesky(MatrixEntry):
    """Of a Hermitian matrix's lower factor. It is 0 if that is not positive definite."""

    def rebuilt(self, change: Change) -> Expr:
        return cholesky(change.ring, *self.open(change), *change.indices(self.indices()))

    def derivative(self, ring: Ring, slope: Slope) -> Expr:
        """From L L^H = M: inv(L) dL is the lower half of inv(L) dM inv(L)^H."""
        (r, c), entry = self.open(Change(ring))
        used = {r, c, *self.indices(), *ring.table.free(entry)}
        k, _ = opened((r, c), used).values()

        def factor(row: Index, column: Index) -> Expr:
            inside = HALF * (ONE + order(ring, row, column) + ring.delta(row, column))
            return ring.product(inside, cholesky(ring, (r, c), entry, row, column))

        left = inverse(ring, (r, c), factor(r, c), k, r)
        right = ring.conj(inverse(ring, (r, c), factor(r, c), self.column, c))
        half = HALF * (ONE + order(ring, k, self.column))
        inner = total(ring, (r, c), ring.product(left, slope(entry), right))
        return total(ring, (k,), ring.product(factor(self.row, k), half, inner))


def form_rank(ring: Ring, matrix: Expr) -> Any:
    return sorted((ring.table.monomial_rank(x), x.as_coeff_Mul()[0]) for x in monomials(matrix))


def either_way(ring: Ring, at: Indices, entry: Expr, row: Index, column: Index) -> Any:
    """One form for a function that commutes with transposition."""
    forms = [(*bind(ring, at, entry), row, column), (*bind(ring, at[::-1], entry), column, row)]
    return min(forms, key=lambda form: (form_rank(ring, form[1]), form[2:]))


def inverse(ring: Ring, at: Indices, entry: Expr, row: Index, column: Index) -> Expr:
    return ring.atom(Inverse(*either_way(ring, at, entry, row, column)))


def determinant(ring: Ring, at: Indices, entry: Expr) -> Expr:
    forms = [bind(ring, way, entry) for way in (at, at[::-1])]
    return ring.atom(Determinant(*min(forms, key=lambda form: form_rank(ring, form[1]))))


def cofactor(ring: Ring, at: Indices, entry: Expr, row: Index, column: Index) -> Expr:
    whole = determinant(ring, at, entry)
    if ring.nonzero(whole) == 1:
        return ring.product(whole, inverse(ring, at, entry, column, row))
    return ring.atom(Cofactor(*either_way(ring, at, entry, row, column)))


def cholesky(ring: Ring, at: Indices, entry: Expr, row: Index, column: Index) -> Expr:
    return ring.atom(Cholesky(*bind(ring, at, entry), row, column))
