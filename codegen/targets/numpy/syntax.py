"""Builds pieces of Python's syntax tree, and finds the names in them."""

import ast
import re
from collections.abc import Iterator
from functools import cache
from typing import Any, NamedTuple

from ...ir.python_types import parsed

# As bits: a statement must not warn, or its warning must be heard.
QUIET, LOUD = 1, 2
WANTED = "wanted"
_LOAD, _STORE = ast.Load(), ast.Store()


class Note(NamedTuple):
    """Of a statement: the user's line that it comes from, and whether it may warn."""

    quote: str = ""
    volume: int = 0


def load(name: str) -> ast.Name:
    return ast.Name(name, _LOAD)


def store(name: str) -> ast.Name:
    return ast.Name(name, _STORE)


def assign(names: str | list[str], value: ast.expr) -> ast.Assign:
    target = store(names) if isinstance(names, str) else ast.Tuple([*map(store, names)], _STORE)
    return ast.Assign([target], value, lineno=0)


def function(name: str, parameters: list[str], body: list[ast.stmt]) -> ast.FunctionDef:
    arguments = ast.arguments([], [*map(ast.arg, parameters)], None, [], [], None, [])
    return ast.FunctionDef(name, arguments, body, [], None, lineno=0)


def fill(template: str, *args: ast.expr) -> ast.expr:
    """An expression in which _0, _1, ... stand for the arguments."""
    filled: ast.expr = _filled(parsed(template), args)
    return filled


def fill_statements(template: str, result: str, *args: ast.expr) -> list[ast.stmt]:
    """The same for statements, in which `_` stands for the result."""
    whole: ast.Module = _filled(ast.parse(re.sub(r"\b_\b", result, template)), args)
    for statement in (x for x in ast.walk(whole) if isinstance(x, ast.stmt)):
        statement.lineno = 0
    return whole.body


def _filled(node: Any, args: tuple[ast.expr, ...]) -> Any:
    kind: Any = type(node)
    if kind is ast.Name:
        is_place = node.id[0] == "_" and node.id[1:].isdigit()
        return args[int(node.id[1:])] if is_place else ast.Name(node.id, node.ctx)
    if kind is list:
        return [_filled(item, args) for item in node]
    if isinstance(node, ast.AST) and node._fields:
        return kind(*[_filled(getattr(node, name), args) for name in node._fields])
    return node


@cache
def _fields_with_names(kind: Any) -> tuple[str, ...]:
    fields = () if kind is ast.Constant else getattr(kind, "_fields", ())
    return tuple(x for x in fields if x not in ("ctx", "op", "ops", "attr", "type_comment"))


def name_nodes(tree: ast.AST) -> list[ast.Name]:
    """Every name in a piece of code. `ast.walk` takes several times as long."""
    found: list[ast.Name] = []
    waiting: list[Any] = [tree]
    while waiting:
        node = waiting.pop()
        kind: Any = type(node)
        if kind is ast.Name:
            found.append(node)
        elif kind is ast.BinOp:
            waiting += node.left, node.right
        elif kind is ast.Call:
            waiting += node.func, *node.args, *node.keywords
        elif kind is ast.Assign:
            waiting += *node.targets, node.value
        elif kind is list:
            waiting += node
        else:
            for field in _fields_with_names(kind):
                waiting.append(getattr(node, field, None))
    return found


def names_in(tree: ast.AST) -> set[str]:
    """The names that a piece of code reads."""
    return {node.id for node in name_nodes(tree) if isinstance(node.ctx, ast.Load)}


def bodies(outer: ast.FunctionDef) -> Iterator[list[ast.stmt]]:
    """Every list of statements, the innermost first."""
    found, waiting = [], [outer.body]
    while waiting:
        found.append(waiting.pop())
        waiting += [getattr(x, y) for x in found[-1] for y in ("body", "orelse") if hasattr(x, y)]
    return reversed(found)


def assigned_name(statement: ast.stmt) -> str | None:
    match statement:
        case ast.Assign([ast.Name(name)], _):
            return name
    return None


def is_guard(branch: ast.If) -> bool:
    """Whether it only asks a module's call which gradients are wanted."""
    return not branch.orelse and names_in(branch.test) == {WANTED}
