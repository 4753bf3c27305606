"""Matrix notation over a ring, so that the tangent of a factorisation reads as it does on paper."""

from __future__ import annotations

from collections.abc import Callable, Collection
from dataclasses import dataclass
from functools import cache
from itertools import count

from .atoms import HALF, ONE
from .indices import Index, Role, Size, opened
from .leaves import order
from .monomials import Expr
from .ring import Ring
from .sums import total

# An entry or, if the flag is set, its conjugate. A tangent's conjugate is not that of its formula,
# since a complex input and its conjugate move independently.
Entries = Callable[[Index, Index, bool], Expr]


class Notation:
    """Makes matrices, and the indices that their products sum over."""

    def __init__(self, ring: Ring, used: Collection[Index]) -> None:
        self.ring = ring
        (unused,) = opened([Index(Size(""), Role.OPENED, 0, 0)], used).values()
        self._level, self._numbers = unused.level, count()

    def index(self, size: Size) -> Index:
        return Index(size, Role.OPENED, self._level, next(self._numbers))

    def matrix(self, rows: Size, columns: Size, entry: Callable[[Index, Index], Expr]) -> Matrix:
        """Of values, not tangents."""

        def entries(i: Index, j: Index, conjugate: bool) -> Expr:
            return self.ring.conj(entry(i, j)) if conjugate else entry(i, j)

        return Matrix(self, rows, columns, cache(entries))


@dataclass(frozen=True)
class Matrix:
    """`*` is entry by entry. A row that is the same for every i scales the columns."""

    notation: Notation
    rows: Size
    columns: Size
    at: Entries

    def _like(self, entries: Entries) -> Matrix:
        return Matrix(self.notation, self.rows, self.columns, cache(entries))

    def _times(self, factor: Callable[[Index, Index], Expr]) -> Matrix:
        return self * self.notation.matrix(self.rows, self.columns, factor)

    def __add__(self, other: Matrix) -> Matrix:
        return self._like(lambda *at: self.at(*at) + other.at(*at))

    def __sub__(self, other: Matrix) -> Matrix:
        return self._like(lambda *at: self.at(*at) - other.at(*at))

    def __mul__(self, other: Matrix) -> Matrix:
        return self._like(lambda *at: self.notation.ring.product(self.at(*at), other.at(*at)))

    def __truediv__(self, other: Matrix) -> Matrix:
        """0 where the divisor is plainly 0, as on the diagonal of a matrix of gaps."""
        return self * other._like(lambda *at: self.notation.ring.power(other.at(*at), -ONE))

    def __matmul__(self, other: Matrix) -> Matrix:
        ring = self.notation.ring

        def entries(i: Index, j: Index, conjugate: bool) -> Expr:
            k = self.notation.index(self.columns)
            both = ring.product(self.at(i, k, conjugate), other.at(k, j, conjugate))
            return total(ring, (k,), both)

        return Matrix(self.notation, self.rows, other.columns, cache(entries))

    @property
    def T(self) -> Matrix:
        return Matrix(self.notation, self.columns, self.rows, lambda i, j, c: self.at(j, i, c))

    @property
    def conj(self) -> Matrix:
        return self._like(lambda i, j, conjugate: self.at(i, j, not conjugate))

    @property
    def H(self) -> Matrix:
        return self.T.conj

    @property
    def half(self) -> Matrix:
        return self._times(lambda *_: HALF)

    @property
    def real(self) -> Matrix:
        return (self + self.conj).half

    @property
    def imaginary(self) -> Matrix:
        """What is not the real part, with its factor of i."""
        return (self - self.conj).half

    @property
    def lower_half(self) -> Matrix:
        """The lower triangle, with its diagonal halved."""
        return self._times(lambda i, j: HALF * (ONE + order(self.notation.ring, i, j)))

    @property
    def diagonal(self) -> Matrix:
        """As a row."""
        return self._like(lambda _, j, conjugate: self.at(j, j, conjugate))

    @property
    def column_sums(self) -> Matrix:
        """As a row."""
        return self.notation.matrix(self.rows, self.rows, lambda *_: ONE) @ self
