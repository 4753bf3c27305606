"""The matrix exponential, and the inverse of a linear map on matrices."""

from dataclasses import dataclass

from ..outcomes import OutOfReach
from .atoms import Slope
from .indices import Index, Indices, Size, opened
from .matrices import MatrixEntry, either_way, form_rank
from .monomials import Expr
from .ring import Change, Ring
from .sums import Placed, bind, total

# A sum over it stands for the integral over t from 0 to 1.
TIME = Size("<time>")


@dataclass(frozen=True)
class Exponential(MatrixEntry):
    """Of exp(M) if `stage` is "whole", of exp(t M) if "early", and of exp((1 - t) M) if "late"."""

    stage: str
    time: Indices

    def indices(self) -> Indices:
        return self.row, self.column, *self.time

    def rebuilt(self, change: Change) -> Expr:
        place = change.indices(self.indices())
        return exponential(change.ring, *self.open(change), self.stage, place)

    def derivative(self, ring: Ring, slope: Slope) -> Expr:
        """Duhamel's formula: the integral of exp(t M) dM exp((1 - t) M)."""
        if self.time:
            raise OutOfReach("the provers differentiate a matrix exponential only once")
        (r, c), entry = self.open(Change(ring))
        used = {r, c, *self.indices(), *ring.table.free(entry)}
        (t,) = opened([r._replace(size=TIME)], used).values()
        early = exponential(ring, (r, c), entry, "early", (self.row, r, t))
        late = exponential(ring, (r, c), entry, "late", (c, self.column, t))
        return total(ring, (r, c, t), ring.product(early, slope(entry), late))


def exponential(ring: Ring, at: Indices, entry: Expr, stage: str, place: Indices) -> Expr:
    bound, body, row, column = either_way(ring, at, entry, place[0], place[1])
    return ring.atom(Exponential(bound, body, row, column, stage, place[2:]))


@dataclass(frozen=True)
class MapInverse(Placed):
    """The inverse of a matrix whose rows and columns are pairs of indices.

    With no place it is that matrix's determinant, of which only being zero or not is known.
    """

    def rebuilt(self, change: Change) -> Expr:
        return map_inverse(change.ring, *self.open(change), change.indices(self.place))

    def derivative(self, ring: Ring, slope: Slope) -> Expr:
        """From M inv(M) = I: d inv(M) = -inv(M) dM inv(M)."""
        if not self.place:
            raise OutOfReach("the provers do not differentiate the determinant of a map")
        at, entry = self.open(Change(ring))
        left = map_inverse(ring, at, entry, self.place[:2] + at[:2])
        right = map_inverse(ring, at, entry, at[2:] + self.place[2:])
        return -total(ring, at, ring.product(left, slope(entry), right))


def _transposed(indices: Indices) -> tuple[Index, ...]:
    return indices[2:] + indices[:2]


def map_inverse(ring: Ring, at: Indices, entry: Expr, place: Indices) -> Expr:
    forms = [
        (*bind(ring, at, entry), place),
        (*bind(ring, _transposed(at), entry), _transposed(place)),
    ]
    return ring.atom(MapInverse(*min(forms, key=lambda form: (form_rank(ring, form[1]), form[2]))))
