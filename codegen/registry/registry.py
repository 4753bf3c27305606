"""Finds rule files, and links their rules to each other and to the built-ins."""

import graphlib
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import replace
from functools import cache
from importlib import resources
from pathlib import Path
from typing import TypeVar

from ..errors import Position, UserError, raise_together
from ..ir.graph import applications
from .formulas import parse_formulas
from .names import RuleNames
from .params import settle_params
from .python_rules import read_python_rules
from .rule import Rule, declare
from .spec import Declaration
from .yaml_rules import read_yaml_rules

Item = TypeVar("Item")
Result = TypeVar("Result")

_READERS = {".yaml": read_yaml_rules, ".yml": read_yaml_rules, ".py": read_python_rules}


def built_in_folder() -> Path:
    """Where the built-in rules are installed."""
    return Path(str(resources.files("vjpgen.rules")))


@cache
def built_in_rules() -> dict[str, Rule]:
    """The rules that ship with vjpgen."""
    return _link(_read([built_in_folder()]), None)


def load_rules(paths: Sequence[Path]) -> dict[str, Rule]:
    """The rules in these files and folders, by name."""
    if [path.resolve() for path in paths] == [built_in_folder().resolve()]:
        return built_in_rules()
    return link_rules(_read(paths))


def link_rules(declarations: Iterable[Declaration]) -> dict[str, Rule]:
    """A user's rules, which may use each other and the built-ins."""
    return _link(declarations, built_in_rules())


def _each(step: Callable[[Item], Result], items: Iterable[Item]) -> list[Result]:
    results, errors = [], []
    for item in items:
        try:
            results.append(step(item))
        except UserError as error:
            errors.append(error)
    raise_together(errors)
    return results


def _files(path: Path) -> Iterator[tuple[Path, str]]:
    """Each rule file, with a name for it that does not depend on the working directory."""
    if path.is_dir():
        found = sorted(path.rglob("*"), key=lambda file: file.parts)
        for file in (file for file in found if file.suffix.lower() in _READERS and file.is_file()):
            relative = file.relative_to(path)
            if not any(part.startswith(".") for part in relative.parts):
                yield file, (path.resolve().name / relative).as_posix()
    elif not path.exists():
        raise UserError("there is no such file or folder", Position(str(path)))
    elif path.suffix.lower() not in _READERS:
        raise UserError("a rule file ends in .yaml, .yml or .py", Position(str(path)))
    else:
        yield path, path.name


def _read(paths: Sequence[Path]) -> list[Declaration]:
    def read(found: tuple[Path, str]) -> list[Declaration]:
        file, origin = found
        try:
            return _READERS[file.suffix.lower()](file, origin)
        except OSError as error:
            raise UserError(f"cannot read this: {error.strerror}", Position(str(file))) from None

    files: dict[Path, tuple[Path, str]] = {}
    for file, origin in (found for path in paths for found in _files(path)):
        files.setdefault(file.resolve(), (file, origin))
    return [declaration for rules in _each(read, files.values()) for declaration in rules]


def _link(declarations: Iterable[Declaration], built_in: dict[str, Rule] | None) -> dict[str, Rule]:
    rules: dict[str, Rule] = {}
    by_file_name: dict[str, Rule] = {}

    def add(declaration: Declaration) -> None:
        rule = declare(declaration)
        # Names that differ in case alone would be one file on macOS and Windows.
        first = by_file_name.setdefault(rule.name.casefold(), rule)
        if first is not rule:
            raise declaration.error(f"the rule '{first.name}' is already at {first.position}")
        rules[rule.name] = rule

    def parse(rule: Rule) -> None:
        names = RuleNames(rule, rules, rules if built_in is None else built_in)
        rule.formulas = parse_formulas(rule, lambda x: replace(names, namespace=x.namespace))
        rule.params = settle_params(rule)

    _each(add, declarations)
    _each(parse, rules.values())
    _refuse_cycles(rules.values())
    return dict(sorted(rules.items()))


def _refuse_cycles(rules: Iterable[Rule]) -> None:
    """A backward may use any rule, its own too; only definitions and forwards must bottom out."""
    uses = {
        rule: [
            node.op
            for block in (rule.formulas.definition, rule.formulas.forward)
            for node in applications(block)
            if isinstance(node.op, Rule)
        ]
        for rule in rules
    }
    try:
        graphlib.TopologicalSorter(uses).prepare()
    except graphlib.CycleError as error:
        cycle: list[Rule] = error.args[1][::-1]
        names = " -> ".join(rule.name for rule in cycle)
        raise cycle[0].declaration.error(f"rules define each other in a cycle: {names}") from None
