"""Atoms that say which entry goes where. They are whole numbers, so they have no slope."""

from dataclasses import dataclass

from .atoms import NONNEGATIVE, Atom, Signs
from .indices import Indices
from .monomials import Expr
from .ring import Change, Ring


@dataclass(frozen=True)
class Hit(Atom):
    """1 at the one place of an axis that an integer names, else 0. `at` are the axis's digits."""

    value: Expr
    at: Indices
    solvable = False
    always_real = True

    def children(self) -> tuple[Expr, ...]:
        return (self.value,)

    def indices(self) -> Indices:
        return self.at

    def rebuilt(self, change: Change) -> Expr:
        return change.ring.atom(Hit(change.of_real_value()(self.value), change.indices(self.at)))

    def raised(self, ring: Ring, exponent: Expr) -> Expr | None:
        return None if exponent == 1 else ring.atom(self)

    def signs(self, ring: Ring) -> Signs:
        return NONNEGATIVE


@dataclass(frozen=True)
class Relation(Atom):
    """Whether some integers are related in a named way, of which nothing more is known."""

    name: str
    values: tuple[Expr, ...]
    solvable = False
    always_real = True

    def children(self) -> tuple[Expr, ...]:
        return self.values

    def rebuilt(self, change: Change) -> Expr:
        values = tuple(map(change.of_real_value(), self.values))
        return change.ring.atom(Relation(self.name, values))

    def raised(self, ring: Ring, exponent: Expr) -> Expr | None:
        return None if exponent == 1 else ring.atom(self)

    def signs(self, ring: Ring) -> Signs:
        return NONNEGATIVE
