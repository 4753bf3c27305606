"""Mistakes of the user's, reported with their place and never as a traceback."""

import difflib
from collections.abc import Iterable
from dataclasses import dataclass, field


@dataclass(frozen=True)
class Position:
    """A place in a file; line and column count from 1. In a compiled function it has its text."""

    file: str
    line: int = 1
    column: int = 1
    source: str = field(default="", compare=False)
    quiet: bool = False  # it is inside `with np.errstate(...)`, which switches warnings off

    def __str__(self) -> str:
        return f"{self.file}:{self.line}:{self.column}"


class UserError(Exception):
    """What is wrong and what to do about it."""

    def __init__(self, message: str, position: Position | None = None) -> None:
        super().__init__(message, position)
        self.message = message
        self.position = position
        self.parts: list[UserError] = []  # of an error that reports several

    def __str__(self) -> str:
        if not self.position:
            return self.message
        quoted = f"\n    {self.position.source}" if self.position.source else ""
        return f"{self.position}: {self.message}{quoted}"


class CompileError(UserError, ValueError):
    """Why a function cannot be compiled, with its file, line and source line."""


def raise_together(errors: list[UserError]) -> None:
    """Report every fault of a run at once."""
    if len(errors) == 1:
        raise errors[0]
    if errors:
        together = UserError("\n".join(dict.fromkeys(map(str, errors))))
        together.parts = [part for error in errors for part in error.parts or [error]]
        raise together


def suggestion(name: str, known: Iterable[str]) -> str:
    """A clause that offers the nearest known name, or nothing."""
    near = difflib.get_close_matches(name, sorted(known), n=1)
    return f"; did you mean '{near[0]}'?" if near else ""
