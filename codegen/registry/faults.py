"""Gathers the mistakes in a set of rules, so that one run reports them all."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field

from ..errors import Position, UserError, raise_together


@dataclass
class Faults:
    """`rules` names those that could not be declared: to use one of them is no second mistake."""

    errors: list[UserError] = field(default_factory=list)
    rules: set[str] = field(default_factory=set)

    def add(self, error: UserError, *rules: str) -> None:
        self.errors += error.parts or [error]
        self.rules.update(rules)

    @contextmanager
    def noted(self, *rules: str) -> Iterator[None]:
        try:
            yield
        except UserError as error:
            self.add(error, *rules)

    def raise_any(self) -> None:
        """In the order in which they stand in their files."""

        def place(error: UserError) -> tuple[str, int, int]:
            position = error.position or Position("")
            return position.file, position.line, position.column

        raise_together(sorted(self.errors, key=place))
