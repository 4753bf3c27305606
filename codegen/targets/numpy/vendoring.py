"""Hands the support code to generated modules: as files beside them, or inlined by need."""

import ast
import re
from collections.abc import Iterable, Mapping
from functools import cache
from importlib import resources
from itertools import pairwise
from typing import NamedTuple, Self

from ...ir.external import Import
from .imports import import_lines
from .layout import formatted
from .syntax import names_in

# To parse all the support code for its names would be a fifth of a program's first compile.
_DEFINED = re.compile(r"\n(?:def |class |(?=\w+(?:: .*)? = ))(\w+)")
_IMPORTED = re.compile(r"\n(?:from \S+ )?import (\([^)]*|.*)")


@cache
def support_source(module: str) -> str:
    return resources.files("vjpgen.support").joinpath(f"{module}.py").read_text(encoding="utf-8")


@cache
def _tree(module: str) -> ast.Module:
    return ast.parse(support_source(module))


def support_modules(used: Iterable[str]) -> list[str]:
    """These support modules and all that they import, each after its own imports."""
    ordered: dict[str, None] = {}
    for module in sorted(used):
        imports = (x for x in _tree(module).body if isinstance(x, ast.ImportFrom) and x.level)
        ordered.update(dict.fromkeys([*support_modules(x.module or "" for x in imports), module]))
    return list(ordered)


def _defines(statement: ast.stmt) -> str | None:
    match statement:
        case ast.FunctionDef(name=name) | ast.ClassDef(name=name):
            return name
        case ast.Assign(targets=[ast.Name(id=name)]) | ast.AnnAssign(target=ast.Name(id=name)):
            return name
    return None


def _modules() -> list[str]:
    files = resources.files("vjpgen.support").iterdir()
    return sorted(file.name.removesuffix(".py") for file in files if file.name.endswith(".py"))


@cache
def support_homes() -> dict[str, str]:
    """For each public name of the support code, its module, with a dot before it."""
    found = ((x, module) for module in _modules() for x in _DEFINED.findall(support_source(module)))
    return {name: f".{module}" for name, module in found if name[0] != "_"}


@cache
def support_names() -> frozenset[str]:
    """Every name that inlined support code may define or import."""
    text = "\n".join(map(support_source, _modules()))
    imported = re.findall(r"[\w.]+(?= *[,\n])", "\n".join([*_IMPORTED.findall(text), ""]))
    return frozenset([*_DEFINED.findall(text), *imported])


@cache
def _text(module: str, statement: ast.stmt) -> str:
    """As Black lays it out, which takes most of the time of a small function's file."""
    lines = support_source(module).splitlines()
    decorators = getattr(statement, "decorator_list", [])
    start = min(node.lineno for node in (statement, *decorators)) - 1
    while lines[start - 1].startswith("#"):
        start -= 1
    return formatted("\n".join(lines[start : statement.end_lineno]))


def definition_of(module: str, name: str) -> str:
    return _text(module, next(x for x in _tree(module).body if _defines(x) == name))


def _joined(definitions: list[tuple[str, ast.stmt]]) -> str:
    apart = [isinstance(x, ast.FunctionDef | ast.ClassDef) for _, x in definitions]
    gaps = ["", *("\n\n" * any(pair) for pair in pairwise(apart))]
    return "".join(gap + _text(*found) for gap, found in zip(gaps, definitions, strict=False))


def _inlined(modules: Iterable[str], names: Iterable[str]) -> tuple[str, list[Import]]:
    """The definitions that these names need, and what those import from outside."""
    statements = [(module, x) for module in support_modules(modules) for x in _tree(module).body]
    definitions = {name: (module, x) for module, x in statements if (name := _defines(x))}
    needed: set[str] = set()
    waiting = list(names)
    while waiting:
        name = waiting.pop()
        if name not in needed:
            needed.add(name)
            waiting += names_in(definitions[name][1]) if name in definitions else ()
    imports: list[Import] = []
    for _, statement in statements:
        if isinstance(statement, ast.Import):
            bound = ((x.name, x.asname or x.name.partition(".")[0]) for x in statement.names)
            imports += [(module, None) for module, name in bound if name in needed]
        elif isinstance(statement, ast.ImportFrom) and not statement.level:
            imports += [
                (statement.module or "", x.name) for x in statement.names if x.name in needed
            ]
    return _joined([found for name, found in definitions.items() if name in needed]), imports


class Needs(NamedTuple):
    """What some code takes from libraries, and the support module of each of its other names."""

    imports: list[Import]
    support: dict[str, str]

    @classmethod
    def of(cls, names: Iterable[str], homes: Mapping[str, str]) -> Self:
        used = {name: homes[name] for name in sorted(names) if name in homes}
        imports = [(y, None if x in ("np", y) else x) for x, y in used.items() if y[0] != "."]
        return cls(imports, {name: home[1:] for name, home in used.items() if home[0] == "."})

    def imported_from(self, package: str) -> str:
        own = ((f"{package}.{home}", name) for name, home in self.support.items())
        return import_lines([*self.imports, *own])

    def inlined(self) -> tuple[str, str]:
        """The imports, and the definitions of the support code."""
        definitions, more = _inlined({*self.support.values()}, self.support)
        return import_lines([*self.imports, *more]), definitions
