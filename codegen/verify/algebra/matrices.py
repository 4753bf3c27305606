"""The inverse of a matrix of any size, known by its derivative and by its symmetries."""

from dataclasses import dataclass

from .atoms import Slope
from .indices import Index, Indices
from .monomials import Expr, monomials
from .ring import Change, Ring
from .sums import Binder, bind, total


@dataclass(frozen=True)
class Inverse(Binder):
    """An entry of the inverse. The body is the matrix's entry at the two bound indices."""

    row: Index
    column: Index

    def indices(self) -> Indices:
        return self.row, self.column

    def rebuilt(self, change: Change) -> Expr:
        return inverse(change.ring, *self.open(change), *change.indices(self.indices()))

    def derivative(self, ring: Ring, slope: Slope) -> Expr:
        """From M inv(M) = I: d inv(M) = -inv(M) dM inv(M)."""
        (r, c), entry = self.open(Change(ring))
        left = inverse(ring, (r, c), entry, self.row, r)
        right = inverse(ring, (r, c), entry, c, self.column)
        return -total(ring, (r, c), ring.product(left, slope(entry), right))


@dataclass(frozen=True)
class Regularity(Binder):
    """The modulus of the determinant. Only whether it is zero is ever used."""

    always_real = True

    def rebuilt(self, change: Change) -> Expr:
        return regularity(change.ring, *self.open(change.of_real_value()))


def _rank(ring: Ring, matrix: Expr) -> object:
    return sorted((ring.table.monomial_rank(x), x.as_coeff_Mul()[0]) for x in monomials(matrix))


def inverse(ring: Ring, at: Indices, entry: Expr, row: Index, column: Index) -> Expr:
    """The inverse of the transpose is the transpose of the inverse, so the two share an atom."""
    forms = [(*bind(ring, at, entry), row, column), (*bind(ring, at[::-1], entry), column, row)]
    return ring.atom(Inverse(*min(forms, key=lambda form: (_rank(ring, form[1]), form[2:]))))


def regularity(ring: Ring, at: Indices, entry: Expr) -> Expr:
    forms = [bind(ring, way, x) for way in (at, at[::-1]) for x in (entry, ring.conj(entry))]
    return ring.atom(Regularity(*min(forms, key=lambda form: (_rank(ring, form[1]),))))
