"""Atoms that say which entry goes where. They are whole numbers, so they have no slope."""

from dataclasses import dataclass

from .atoms import Indicator
from .indices import Indices
from .monomials import Expr
from .ring import Change


@dataclass(frozen=True)
class Hit(Indicator):
    """1 at the one place of an axis that an integer names, else 0. `at` are the axis's digits."""

    value: Expr
    at: Indices

    def children(self) -> tuple[Expr, ...]:
        return (self.value,)

    def indices(self) -> Indices:
        return self.at

    def rebuilt(self, change: Change) -> Expr:
        return change.ring.atom(Hit(change.of_real_value()(self.value), change.indices(self.at)))


@dataclass(frozen=True)
class Relation(Indicator):
    """Whether some integers are related in a named way, of which nothing more is known."""

    name: str
    values: tuple[Expr, ...]

    def children(self) -> tuple[Expr, ...]:
        return self.values

    def rebuilt(self, change: Change) -> Expr:
        values = tuple(map(change.of_real_value(), self.values))
        return change.ring.atom(Relation(self.name, values))
