"""The factors of a matrix, each known only by its tangent. These formulas are trusted.

Each comes from differentiating the equations that define the factors, and holds where those leave
no choice but of signs. Sampling holds them against differences, as it does any proof.
"""

from collections.abc import Callable
from dataclasses import dataclass

from ..outcomes import OutOfReach
from .atoms import ANY_SIGN, NONNEGATIVE, ZERO, Signs, Slope
from .indices import Index, Indices, Size
from .leaves import Entry, order
from .matrices import form_rank, inverse
from .matrix_functions import map_inverse
from .matrix_notation import Matrix, Notation
from .monomials import Expr
from .ring import Change, Ring
from .sums import Binder, Placed, bind, total

# Arrays of 0 and 1, of which a proof may assume nothing.
FIRST_ROW, LAST_ROW = "<first row>", "<last row>"
LEADING, SPARE = "<leading columns>", "<columns beyond {}>"

_REAL_PARTS = ("real values", "singular values", "real entries")


@dataclass(frozen=True)
class Factor(Placed):
    """An entry of one `part` of what a `method` makes of the body. `side` is as for an entry."""

    method: str
    part: str
    side: int
    solvable = False

    def rebuilt(self, change: Change) -> Expr:
        at, entry = self.open(change.of_real_value())
        place, side = change.indices(self.place), change.side(self.side)
        return factor(change.ring, at, entry, self.method, self.part, place, side)

    def derivative(self, ring: Ring, slope: Slope) -> Expr:
        if self.part == "real entries":
            return ZERO
        tangent = _TANGENTS[self.method.partition(" ")[0]](_Factors(ring, self, slope))
        return tangent.at(self.place[0], self.place[-1], self.side < 0)


@dataclass(frozen=True)
class RealFactor(Factor):
    always_real = True

    def signs(self, ring: Ring) -> Signs:
        return NONNEGATIVE if self.part == "singular values" else ANY_SIGN


def factor(
    ring: Ring, at: Indices, entry: Expr, method: str, part: str, place: Indices, side: int
) -> Expr:
    if part in _REAL_PARTS:
        return ring.atom(RealFactor(*bind(ring, at, entry), place, method, part, 0))
    return ring.atom(Factor(*bind(ring, at, entry), place, method, part, side))


@dataclass(frozen=True)
class Separation(Binder):
    """The least distance between two of the values."""

    solvable = False
    always_real = True

    def rebuilt(self, change: Change) -> Expr:
        return separation(change.ring, *self.open(change))

    def derivative(self, ring: Ring, slope: Slope) -> Expr:
        raise OutOfReach("the provers do not differentiate the least gap between values")


def separation(ring: Ring, at: Indices, entry: Expr) -> Expr:
    forms = [bind(ring, at, x) for x in (entry, ring.conj(entry))]
    return ring.atom(Separation(*min(forms, key=lambda form: form_rank(ring, form[1]))))


class _Factors:
    """What a tangent is written in: the factors of one atom's matrix, and that matrix's `move`."""

    def __init__(self, ring: Ring, atom: Factor, slope: Slope) -> None:
        self.ring, self.atom = ring, atom
        self._at, self._entry = at, entry = atom.open(Change(ring))
        self.rows, self.columns = (index.size for index in at)
        self.notation = Notation(ring, {*at, *atom.place, *ring.table.free(entry)})
        self.is_complex = "complex" in atom.method
        slopes = slope(entry), slope(ring.conj(entry))

        def move(i: Index, j: Index, conjugate: bool) -> Expr:
            return ring.rename(slopes[conjugate], {at[0]: i, at[1]: j})

        self.move = Matrix(self.notation, self.rows, self.columns, move)

    def _of(self, part: str, *place: Index) -> Expr:
        method, side = self.atom.method, int(self.is_complex)
        return factor(self.ring, self._at, self._entry, method, part, place, side)

    def matrix(self, part: str, rows: Size, columns: Size) -> Matrix:
        return self.notation.matrix(rows, columns, lambda i, j: self._of(part, i, j))

    def row(self, part: str, size: Size) -> Matrix:
        return self.notation.matrix(size, size, lambda _, j: self._of(part, j))

    def mask(self, name: str, size: Size) -> Matrix:
        """As a row."""
        return self.notation.matrix(size, size, lambda _, j: self.ring.atom(Entry(name, (j,))))

    def leading(self, rows: Size, columns: Size) -> Matrix:
        """The first columns of the identity."""

        def entry(i: Index, j: Index) -> Expr:
            if rows == columns:
                return self.ring.delta(i, j)
            return self.ring.atom(Entry(LEADING, (i, j)))

        return self.notation.matrix(rows, columns, entry)

    def function(self, of: Matrix, make: Callable[[Indices, Expr, Index, Index], Expr]) -> Matrix:
        def entry(i: Index, j: Index) -> Expr:
            r, c = self.notation.index(of.rows), self.notation.index(of.columns)
            return make((r, c), of.at(r, c, False), i, j)

        return self.notation.matrix(of.rows, of.columns, entry)

    def inverse(self, of: Matrix) -> Matrix:
        return self.function(of, lambda *args: inverse(self.ring, *args))

    def completed(self, part: str, thin: Matrix, move: Matrix) -> Matrix:
        """If the atom is of a full basis, its spare columns follow the others, and do not turn."""
        if self.atom.place[-1].size == thin.columns:
            return move
        size = thin.rows
        spare = self.matrix(part, size, size) * self.mask(SPARE.format(thin.columns.name), size)
        return move @ self.leading(size, thin.columns).T - thin @ (move.H @ spare)


def _phase(vectors: Matrix, move: Matrix, pinned: Matrix) -> Matrix:
    """How fast each column must turn back, for its pinned entry to stay real."""
    return (move * pinned).column_sums.imaginary / (vectors * pinned).column_sums.real


def _eigh(of: _Factors) -> Matrix:
    """From A V = V diag(w) and V^H V = I, where A is the Hermitian matrix of a lower triangle."""
    size, half = of.rows, of.move.lower_half
    v, w = of.matrix("vectors", size, size), of.row("real values", size)
    turned = v.H @ (half + half.H) @ v
    if of.atom.part == "real values":
        return turned.diagonal
    dv = v @ (turned / (w - w.T))
    pinned = of.mask(LAST_ROW if "upper" in of.atom.method else FIRST_ROW, size).T
    return dv - v * _phase(v, dv, pinned) if of.is_complex else dv


def _eig(of: _Factors) -> Matrix:
    """From A V = V diag(w), with columns of unit length."""
    size = of.rows
    v, w = of.matrix("vectors", size, size), of.row("values", size)
    turned = of.inverse(v) @ of.move @ v
    if of.atom.part == "values":
        return turned.diagonal
    dv = v @ (turned / (w - w.T))
    pinned = of.function(
        v, lambda at, entry, *place: factor(of.ring, at, entry, "", "real entries", place, 0)
    )
    return dv - v * ((v.conj * dv).column_sums.real + _phase(v, dv, pinned))


def _svd(of: _Factors) -> Matrix:
    """From A = U diag(s) V^H, U^H U = I and V^H V = I."""
    is_tall, is_wide = "tall" in of.atom.method, "wide" in of.atom.method
    count = of.rows if is_wide else of.columns
    u, v = of.matrix("left", of.rows, count), of.matrix("right", of.columns, count)
    s, turned = of.row("singular values", count), u.H @ of.move @ v
    if of.atom.part == "singular values":
        return turned.diagonal.real
    together, against = (turned + turned.H).half / (s - s.T), (turned - turned.H).half / (s + s.T)
    du, dv = u @ (together + against), v @ (together - against)
    if is_tall:
        du += (of.move @ v - u @ turned) / s
    if is_wide:
        dv += (of.move.H @ u - v @ turned.H) / s
    if of.is_complex:
        phase = _phase(*((u, du) if is_wide else (v, dv)), of.mask(FIRST_ROW, count).T)
        du, dv = du - u * phase, dv - v * phase
    return of.completed(of.atom.part, *((u, du) if of.atom.part == "left" else (v, dv)))


def _qr(of: _Factors) -> Matrix:
    """From A = Q R and Q^H Q = I, where R is upper triangular with a real diagonal."""
    count = of.rows if "wide" in of.atom.method else of.columns
    q, r = of.matrix("Q", of.rows, count), of.matrix("R", count, of.columns)
    upper = of.notation.matrix(count, count, lambda i, j: _on_or_above(of, i, j))
    solved = of.move @ of.leading(of.columns, count)
    solved @= of.inverse(of.matrix("R", count, count) * upper)
    half = (q.H @ solved).lower_half
    turn = half - half.H
    if of.atom.part == "R":
        return of.leading(of.atom.place[0].size, count) @ (q.H @ of.move - turn @ r)
    dq = q @ turn + solved - q @ (q.H @ solved) if "tall" in of.atom.method else q @ turn
    return of.completed("Q", q, dq)


def _on_or_above(of: _Factors, i: Index, j: Index) -> Expr:
    return (1 - order(of.ring, i, j) + of.ring.delta(i, j)) / 2


def _sqrtm(of: _Factors) -> Matrix:
    """From X X = A: X dX + dX X = dA."""
    ring, x = of.ring, of.matrix("root", of.rows, of.rows)

    def entry(row: Index, column: Index, conjugate: bool) -> Expr:
        i, j, r, c = at = tuple(of.notation.index(of.rows) for _ in range(4))
        left = ring.product(x.at(i, r, conjugate), ring.delta(j, c))
        right = ring.product(ring.delta(i, r), x.at(c, j, conjugate))
        kernel = map_inverse(ring, at, left + right, (row, column, r, c))
        return total(ring, (r, c), ring.product(kernel, of.move.at(r, c, conjugate)))

    return Matrix(of.notation, of.rows, of.rows, entry)


_TANGENTS = {"eigh": _eigh, "eig": _eig, "svd": _svd, "qr": _qr, "sqrtm": _sqrtm}
