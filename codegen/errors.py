"""Mistakes of the user's, reported with their place and never as a traceback."""

import difflib
import re
from collections.abc import Callable, Iterable
from dataclasses import dataclass, field
from pathlib import PurePath

_ADVICE = re.compile(r"(; |: write it with )[^;]*$")
_AROUND_A_LIBRARY = "; wrap the library's function with vjpgen.opaque, and give it a backward"


@dataclass(frozen=True)
class Position:
    """A place in a file; line and column count from 1. In a compiled function it has its text."""

    file: str
    line: int = 1
    column: int = 1
    source: str = field(default="", compare=False)
    quiet: bool = False  # it is inside `with np.errstate(...)`, which switches warnings off
    is_installed: bool = field(default=False, compare=False)  # it is in a library's own Python
    callers: tuple["Position", ...] = field(default=(), compare=False, repr=False)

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
        return self.text(lambda file: file)

    def text(self, shown: Callable[[str], str]) -> str:
        """It is placed at the user's own innermost line, and ends with the calls that led to it."""
        assert self.position
        chain = [*self.position.callers, self.position]
        own = next((x for x in reversed(chain) if not x.is_installed), chain[0])
        message = self.message
        if self.position.is_installed:  # where advice on how to rewrite the line is of no use
            message = _ADVICE.sub("", message) + _AROUND_A_LIBRARY
        lines = [f"{shown(own.file)}:{own.line}:{own.column}: {message}"]
        lines += [f"    {own.source}"] * bool(own.source)
        if len(chain) > 1:
            lines.append("The calls that lead there, outermost first:")
            lines += (f"    {shown(x.file)}:{x.line}: {x.source}" for x in chain)
        return "\n".join(lines)


class CompileError(UserError, ValueError):
    """Why a function cannot be compiled, with its file, line and source line."""


def located_text(error: UserError) -> str:
    """For generated code, which must not depend on the folder that it was made in."""
    return error.text(lambda file: PurePath(file).name) if error.position else error.message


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
