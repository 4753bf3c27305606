"""The source of vjpgen that each stage runs, found by following its imports."""

import re
from collections.abc import Iterator
from functools import cache
from pathlib import Path

from ..verify.formulas import formula_files

PACKAGE = Path(__file__).parents[1]
_IMPORT = re.compile(r"^ *from (\.+)([\w.]*) import (\([^)]*\)|.*)", re.MULTILINE)
# What these make is itself part of a key: a rule's graphs, and its module's text.
_MAKERS = frozenset({PACKAGE / "passes/program.py", PACKAGE / "targets/numpy/module.py"})


@cache
def text_of(file: Path) -> str:
    return file.read_text(encoding="utf-8")


def _imported_by(file: Path) -> Iterator[Path]:
    # The package's own only names the public functions, which no stage calls.
    yield from (x / "__init__.py" for x in file.parents if PACKAGE in x.parents)
    for dots, module, names in _IMPORT.findall(text_of(file)):
        home = file.parents[len(dots) - 1].joinpath(*module.split("."))
        if home.is_dir():
            yield home / "__init__.py"
            yield from (home / f"{name}.py" for name in re.findall(r"\w+", names))
        else:
            yield home.with_suffix(".py")


@cache
def _reached(*patterns: str, ends: frozenset[Path] = frozenset()) -> list[Path]:
    waiting, found = [x for pattern in patterns for x in PACKAGE.glob(pattern)], set[Path]()
    while waiting:
        if (file := waiting.pop()) not in found and file not in ends and file.is_file():
            found.add(file)
            waiting += _imported_by(file)
    return sorted(found)


# Primitives and modules import support code by name, so all of it counts in every stage.


def proving() -> list[Path]:
    return [*_reached("verify/**/*.py", "support/*.py", ends=_MAKERS), *formula_files()]


def checking() -> list[Path]:
    return [*_reached("code_checks/examine.py", "support/*.py", ends=_MAKERS), *formula_files()]


def generating() -> list[Path]:
    """All that leads from a rule to its module."""
    return [*_reached("code_checks/native.py", "support/*.py"), *formula_files()]


def differentiating() -> list[Path]:
    """What adds operations to a rule's graphs before they are differentiated for the last time."""
    own = (x for x in _reached("transforms/adjoint.py") if x.parent.name == "transforms")
    return [*own, PACKAGE / "ir/transposes.py"]


def stabilising() -> list[Path]:
    """What may write a user's rule with operations that none of its formulas names."""
    return sorted(PACKAGE.glob("stable/*.py"))
