"""Finds the syntax tree of a function object, in a file or a notebook's cell."""

import ast
import dis
import inspect
import linecache
import types
import warnings
from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import lru_cache
from typing import Any
from weakref import WeakKeyDictionary

from ..errors import Position, UserError
from .lowering import lowered
from .spelling import is_installed_file

Definition = ast.FunctionDef | ast.Lambda

_TELLING = ("BINARY_OP", "COMPARE_OP", "UNARY_NEGATIVE", "LOAD_CONST", "LOAD_FAST", "LOAD_GLOBAL")


@dataclass(frozen=True)
class Text:
    """A file. The compiler's own definitions are not the user's, and are never quoted."""

    file: str
    lines: tuple[str, ...]
    is_users: bool
    is_installed: bool

    def place(self, node: ast.expr | ast.stmt, callers: tuple[Position, ...]) -> Position:
        line, column = self.lines[node.lineno - 1].strip(), node.col_offset + 1
        return Position(self.file, node.lineno, column, line, False, self.is_installed, callers)

    def statement(self, node: ast.expr | ast.stmt, callers: tuple[Position, ...]) -> Position:
        """The same, with all of a statement that runs over several lines."""
        several = node.end_lineno != node.lineno and not hasattr(node, "body")
        place = self.place(node, callers)
        return replace(place, source=_on_one_line(node)) if several else place


_on_one_line = lru_cache(maxsize=1024)(ast.unparse)


def _codes(code: types.CodeType) -> Iterator[types.CodeType]:
    yield code
    for constant in code.co_consts:
        if isinstance(constant, types.CodeType):
            yield from _codes(constant)


def _fingerprint(code: types.CodeType) -> list[Any]:
    steps = (step for x in _codes(code) for step in dis.get_instructions(x))
    telling = (step for step in steps if step.opname in _TELLING)
    return [repr(x.argval) for x in telling if not isinstance(x.argval, types.CodeType)]


@lru_cache(maxsize=32)
def _compiled(lines: tuple[str, ...]) -> list[types.CodeType]:
    with warnings.catch_warnings(action="ignore"):
        flags = ast.PyCF_ALLOW_TOP_LEVEL_AWAIT
        return list(_codes(compile("".join(lines), "", "exec", flags, dont_inherit=True)))


@lru_cache(maxsize=64)
def _parsed(lines: tuple[str, ...]) -> dict[int, list[Definition]]:
    """The definitions that start on each line."""
    with warnings.catch_warnings(action="ignore"):
        tree = ast.parse("".join(lines))
    found: dict[int, list[Definition]] = {}
    for node in ast.walk(tree):
        if isinstance(node, Definition):
            first = [*getattr(node, "decorator_list", ()), node][0]
            found.setdefault(first.lineno, []).append(node)
    return found


def _covers(node: Definition, code: types.CodeType) -> bool:
    """Whether a lambda's body holds all that the code does."""
    if isinstance(node, ast.FunctionDef):
        return node.name == code.co_name
    body = node.body
    spans = [x for x in code.co_positions() if None not in x and x[2:] != (0, 0)]
    start, end = (body.lineno, body.col_offset), (body.end_lineno, body.end_col_offset)
    inside = [start <= (x[0], x[2]) and (x[1], x[3]) <= end for x in spans]
    return code.co_name == "<lambda>" and all(inside)


def _definition(function: types.FunctionType, is_settled: bool) -> tuple[Definition, Text]:
    """The file of one that `is_settled` is not edited while a program runs."""
    code, name = function.__code__, function.__name__
    linecache.checkcache(code.co_filename)
    lines = tuple(linecache.getlines(code.co_filename, function.__globals__))
    if not lines:
        raise UserError(
            f"the source of {name} cannot be found; define it in a file or a notebook, "
            "or give it a backward with vjpgen.opaque"
        )
    outdated = UserError(f"{code.co_filename} has changed since {name} was defined; load it again")
    try:
        definitions, codes = _parsed(lines), [] if is_settled else _compiled(lines)
    except SyntaxError:
        raise outdated from None
    candidates = [x for x in definitions.get(code.co_firstlineno, ()) if _covers(x, code)]
    if code.co_flags & (inspect.CO_COROUTINE | inspect.CO_ASYNC_GENERATOR):
        raise UserError(f"{name} is asynchronous; compile a plain function")
    if not candidates:
        raise outdated
    node = candidates[-1]  # of nested lambdas, the innermost
    # A test runner rewrites `assert`, so there the code says nothing about the text.
    if codes and code not in codes and not any(isinstance(x, ast.Assert) for x in ast.walk(node)):
        twins = (x for x in codes if x.co_firstlineno == code.co_firstlineno)
        if _fingerprint(code) not in (_fingerprint(x) for x in twins if x.co_name == code.co_name):
            raise outdated
    text = Text(code.co_filename, lines, not is_own(function), is_settled and not is_own(function))
    return lowered(node, code.co_qualname), text


def is_own(function: types.FunctionType) -> bool:
    """Whether it is one of the compiler's, which stand for those of libraries."""
    return str(function.__globals__.get("__name__")).startswith(f"{__package__}.")


_SETTLED: WeakKeyDictionary[Any, tuple[Definition, Text]] = WeakKeyDictionary()


def definition_of(function: types.FunctionType) -> tuple[Definition, Text]:
    if not (is_own(function) or is_installed_file(function.__code__.co_filename)):
        return _definition(function, is_settled=False)
    if function not in _SETTLED:
        _SETTLED[function] = _definition(function, is_settled=True)
    return _SETTLED[function]
