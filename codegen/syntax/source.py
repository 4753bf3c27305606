"""The text of a formula, and where in its file each part stands."""

import ast
import re
import warnings
from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from functools import lru_cache
from typing import Any, Protocol

from ..errors import Position, UserError
from ..ir.graph import Const, Operation
from .limits import DEEPEST_FORMULA, LONGEST_FORMULA, LONGEST_NUMBER

TOO_DEEP = "this formula nests too deeply; name its parts"


class FaultyRule(Exception):
    """A name stands for a rule whose own mistake is being reported."""


class Names(Protocol):
    """What the free names of a formula mean. A look-up raises LookupError with the cause."""

    def lookup(self, dotted: str) -> Operation | Const: ...

    def builtin(self, name: str) -> Operation:
        """The operation behind an array method, which no rule of a user's replaces."""

    def report(self, error: UserError) -> None:
        """Raise this, or note it so that the rest of the formula is read too."""


@dataclass(frozen=True)
class Folded(Position):
    """The start of text that its file spells otherwise: over several lines, or with escapes."""

    written: str = field(default="", compare=False)


@dataclass(frozen=True)
class Source:
    """Parsed statements. Those of a Python function also have its parameters and globals.

    `parsed` is the text that the statements' lines and columns refer to.
    """

    text: str
    statements: tuple[ast.stmt, ...]
    start: Position
    parameters: tuple[str, ...] | None = None
    namespace: Mapping[str, Any] | None = None
    parsed: str = ""

    def locate(self, node: ast.expr | ast.stmt) -> Position:
        column = node.col_offset
        if not self.parsed.isascii():  # the syntax tree counts bytes
            line = re.split(b"\r\n?|\n", self.parsed.encode())[node.lineno - 1]
            column = len(line[:column].decode(errors="ignore"))
        return _shift(self.start, self.parsed, node.lineno, column)


@lru_cache(maxsize=16)
def _unfolded(start: Position, written: str, text: str) -> dict[tuple[int, int], Position]:
    """The place in the file of each visible character, by its line and column in the text."""
    visible = re.sub(r"\\[nt]", "  ", written)
    found = (
        (x, Position(start.file, start.line + row, column + (1 if row else start.column)))
        for row, line in enumerate(visible.split("\n"))
        for column, x in enumerate(line)
    )
    places, last = {}, start
    for row, line in enumerate(text.split("\n"), 1):
        for column, character in enumerate(f"{line} "):
            if not character.isspace():
                last = next((place for x, place in found if x == character), last)
            places[row, column] = last
    return places


def _shift(start: Position, text: str, line: int, column: int) -> Position:
    if isinstance(start, Folded):
        plain = Position(start.file, start.line, start.column)
        return _unfolded(plain, start.written, text).get((line, column), plain)
    return Position(start.file, start.line + line - 1, start.column + column)


def _depth(tree: ast.AST) -> int:
    level, depth = [tree], 0
    while level := [child for node in level for child in ast.iter_child_nodes(node)]:
        depth += 1
    return depth


def read_formula(text: str, start: Position) -> Source:
    """Parse text whose first character, and every line's, stands in the column of `start`."""
    if len(text) > LONGEST_FORMULA:
        message = f"this formula is over the limit of {LONGEST_FORMULA:,} characters"
        raise UserError(f"{message}; split it into rules", start)
    try:
        with warnings.catch_warnings():
            warnings.simplefilter("ignore")
            tree = ast.parse(text)
    except SyntaxError as error:
        where = _shift(start, text, error.lineno or 1, max(error.offset or 1, 1) - 1)
        if "too many nested" in error.msg:
            raise UserError(TOO_DEEP, where) from None
        if "integer string conversion" in error.msg:
            raise UserError(
                f"a number is over the limit of {LONGEST_NUMBER} digits", where
            ) from None
        raise UserError(f"this formula is not valid Python: {error.msg}", where) from None
    except (RecursionError, MemoryError):
        raise UserError(TOO_DEEP, start) from None
    except ValueError as error:
        raise UserError(f"this formula cannot be read: {error}", start) from None
    if not tree.body:
        raise UserError("this formula is empty", start)
    if (
        len(text) > DEEPEST_FORMULA and _depth(tree) > DEEPEST_FORMULA + 3
    ):  # module, statement, name
        raise UserError(TOO_DEEP, start)
    return Source(text.strip(), tuple(tree.body), start, parsed=text)


def _joined(node: ast.expr) -> list[ast.expr]:
    match node:
        case ast.BoolOp(op=ast.And(), values=parts) | ast.Tuple(elts=parts):
            return [condition for part in parts for condition in _joined(part)]
        case ast.BinOp(left=left, op=ast.BitAnd(), right=right):
            return _joined(left) + _joined(right)
    return [node]


def conjuncts(source: Source) -> list[Source]:
    """The conditions that `and`, `&` or a comma joins in a one-line formula."""
    first = source.statements[0]
    if len(source.statements) > 1 or not isinstance(first, ast.Expr):
        return [source]
    return [
        replace(
            source, text=ast.unparse(part), statements=(ast.copy_location(ast.Expr(part), part),)
        )
        for part in _joined(first.value)
    ]
