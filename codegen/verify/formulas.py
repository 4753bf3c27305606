"""The meanings of trusted primitives, which `rules/primitives` writes in the rule language.

A machine runs a primitive's formula unless it knows that primitive by itself.
"""

import ast
import inspect
import math
from collections.abc import Callable
from dataclasses import dataclass
from functools import cache, cached_property
from importlib import resources
from operator import attrgetter
from pathlib import Path
from typing import Any

import numpy as np

from ..errors import Position, UserError
from ..ir.builder import Builder
from ..ir.graph import Atom, Block, Const, Operation, Var, applications
from ..ir.interpret import Arm, Machine
from ..ir.primitives import PRIMITIVES
from ..syntax.source import Source
from ..syntax.statements import parse_formula

_NUMPYS = "np."
_CONSTANTS = {"pi": math.pi, "inf": math.inf, "nan": math.nan}
# The words that only these formulas have, as the signatures that they are called with.
_WORDS: dict[str, Callable[..., None]] = {
    "require": lambda condition: None,
    "as_integers": lambda x: None,
    "by_table": lambda table, x, count, transposed=False: None,
}


@dataclass(frozen=True)
class Formula:
    """Of a primitive, or of a step that several share. `source` holds its decorators too."""

    source: ast.FunctionDef
    file: Path

    @property
    def parameters(self) -> list[str]:
        return [parameter.arg for parameter in self.source.args.args]

    @cached_property
    def is_table(self) -> bool:
        """Whether it is a constant array, whose first argument is its shape."""
        return "table" in map(ast.unparse, self.source.decorator_list)

    @cached_property
    def graph(self) -> Block | None:
        """None if it has only a docstring."""
        body = self.source.body[bool(ast.get_docstring(self.source)) :]
        if not body:
            return None
        builder, params = Builder(), [Var(name) for name in self.parameters]
        scope: dict[str, Atom] = {param.name: param for param in params}
        source = Source("", tuple(body), Position(str(self.file), 1, 1))
        return builder.block(params, [parse_formula(source, _Names(), builder, scope)])

    @cached_property
    def is_for_any_numbers(self) -> bool:
        """False if it calls NumPy's own functions, which only floats can."""
        names = [node.op.name for node in applications(self.graph)] if self.graph else [_NUMPYS]
        steps = (formulas()[x] for x in names if x in formulas() and x not in PRIMITIVES)
        has_numpys = any(name.startswith(_NUMPYS) for name in names)
        return not has_numpys and all(x.is_table or x.is_for_any_numbers for x in steps)


def formula_files() -> list[Path]:
    return sorted(Path(str(resources.files("vjpgen.rules")), "primitives").glob("*.formulas"))


@cache
def formulas() -> dict[str, Formula]:
    trees = ((file, ast.parse(file.read_text(encoding="utf-8"))) for file in formula_files())
    found = ((x, file) for file, tree in trees for x in tree.body if isinstance(x, ast.FunctionDef))
    return {source.name: Formula(source, file) for source, file in found}


def has_formula(name: str) -> bool:
    """Whether it has one that every machine can run."""
    return name in formulas() and formulas()[name].is_for_any_numbers


class _Names:
    def lookup(self, dotted: str) -> Operation | Const:
        return Const(_CONSTANTS[dotted]) if dotted in _CONSTANTS else self.builtin(dotted)

    def builtin(self, name: str) -> Operation:
        if name in PRIMITIVES:
            return PRIMITIVES[name]
        if name in formulas():
            kind = inspect.Parameter.POSITIONAL_OR_KEYWORD
            parameters = [inspect.Parameter(x, kind) for x in formulas()[name].parameters]
            return Operation(name, inspect.Signature(parameters))
        if name in _WORDS or name.startswith(_NUMPYS):
            return Operation(name, inspect.signature(_WORDS.get(name, lambda *args: None)))
        raise LookupError(f"unknown name '{name}'")

    def report(self, error: UserError) -> None:
        raise error


@dataclass(frozen=True)
class FormulaRunner(Machine):
    """Runs formulas on another machine's arrays, given what their own words mean for those.

    `by_table(table, x, count)` sums the last `count` axes of x against the table's last axes, or
    if `transposed` its first. `table` takes a table's name and arguments.
    """

    machine: Machine
    table: Callable[[str, list[Any]], Any]
    by_table: Callable[..., Any]
    as_integers: Callable[[Any], Any]

    def value(self, name: str, args: list[Any]) -> Any:
        graph = formulas()[name].graph
        assert graph is not None
        return self.run(graph, args)[0]

    def apply(self, name: str, args: list[Any]) -> Any:
        if name in PRIMITIVES:
            return self.machine.apply(name, args)
        if name.startswith(_NUMPYS):
            return attrgetter(name.removeprefix(_NUMPYS))(np)(*args[0])
        if name == "require":
            if not args[0]:
                raise ValueError("a primitive does not take these arguments")
            return True
        if name in _WORDS:
            return getattr(self, name)(*args)
        return self.table(name, args) if formulas()[name].is_table else self.value(name, args)

    def branch(self, condition: Any, then: Arm, orelse: Arm) -> list[Any]:
        return self.machine.branch(condition, then, orelse)
