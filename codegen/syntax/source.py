"""The text of a formula, and where in its file each part stands."""

import ast
import warnings
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any, Protocol

from ..errors import Position, UserError
from ..ir.graph import Const, Operation


class Names(Protocol):
    """What the free names of a formula mean. Both methods raise LookupError with the cause."""

    def lookup(self, dotted: str) -> Operation | Const: ...

    def builtin(self, name: str) -> Operation:
        """The operation behind an array method, which no rule of a user's replaces."""


@dataclass(frozen=True)
class Source:
    """Parsed statements. Those of a Python function also have its parameters and globals."""

    text: str
    statements: tuple[ast.stmt, ...]
    start: Position
    parameters: tuple[str, ...] | None = None
    namespace: Mapping[str, Any] | None = None

    def locate(self, node: ast.expr | ast.stmt) -> Position:
        return _shift(self.start, node.lineno, node.col_offset)


def _shift(start: Position, line: int, column: int) -> Position:
    return Position(start.file, start.line + line - 1, start.column + column)


def read_formula(text: str, start: Position) -> Source:
    """Parse text whose first character, and every line's, stands in the column of `start`."""
    try:
        with warnings.catch_warnings():
            warnings.simplefilter("ignore", SyntaxWarning)
            statements = ast.parse(text).body
    except SyntaxError as error:
        where = _shift(start, error.lineno or 1, (error.offset or 1) - 1)
        raise UserError(f"this formula is not valid Python: {error.msg}", where) from None
    except (ValueError, RecursionError, MemoryError) as error:
        raise UserError(f"this formula cannot be read: {error}", start) from None
    if not statements:
        raise UserError("this formula is empty", start)
    return Source(text.strip(), tuple(statements), start)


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
        Source(ast.unparse(part), (ast.copy_location(ast.Expr(part), part),), source.start)
        for part in _joined(first.value)
    ]
