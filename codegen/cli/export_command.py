"""`vjpgen export`, which copies built-in modules into a package of the user's."""

import ast
import posixpath
import sys
from collections.abc import Iterable, Iterator, Sequence
from importlib import resources
from pathlib import Path

import click

from ..errors import Position, UserError, raise_together, suggestion
from ..ir.primitives import ALIASES
from ..registry.registry import built_in_rules
from ..review.parts import counted
from ..targets import check_target
from ..targets.numpy.files import (
    Changes,
    apply_changes,
    is_written_by,
    package_changes,
    without_stamp,
)
from ..targets.numpy.module import package_files
from . import options
from .pipeline import outcomes_of


def _folder() -> Path:
    try:
        return Path(str(resources.files("vjpgen.generated")))
    except ModuleNotFoundError:
        raise UserError(
            "there are no built-in modules to export; run `make codegen` in vjpgen's checkout"
        ) from None


def _built_in_modules() -> set[str]:
    return {path.stem for path in _folder().glob("[!_]*.py")}


def _imported(file: str, text: str) -> Iterator[str]:
    """The files of the package that one of its files needs."""
    yield posixpath.join(posixpath.dirname(file), "__init__.py")
    for node in ast.walk(ast.parse(text)):
        if isinstance(node, ast.ImportFrom) and node.level:
            home = posixpath.join(file, *[".."] * node.level, *(node.module or "").split("."))
            for name in (home, *(f"{home}/{alias.name}" for alias in node.names)):
                if (_folder() / (found := f"{posixpath.normpath(name)}.py")).is_file():
                    yield found


def _written_anew(names: Sequence[str], command: str, target: str) -> dict[str, str]:
    """Only the modules for NumPy come ready."""
    rules = {name: built_in_rules()[name] for name in names}
    modules = {x.name: y.module for x, y in outcomes_of(rules, None, None, target) if y.module}
    raise_together([UserError(f"'{x}' could not be verified") for x in names if x not in modules])
    files = sorted(package_files(modules).items())
    return {name: text.replace("`vjpgen gen`", f"`vjpgen {command}`", 1) for name, text in files}


def exported_files(
    names: Iterable[str], command: str, position: Position | None = None, target: str = "numpy"
) -> dict[str, str]:
    """The text of these built-in modules and of all that they import, by path in the package."""
    waiting, errors = [f"{name}.py" for name in names], []
    known = _built_in_modules() if waiting else set()  # `gen` may be about to write them
    for name in (x.removesuffix(".py") for x in waiting):
        if name not in known:
            hint = suggestion(ALIASES.get(name, name), known) or "; `vjpgen list` shows them"
            errors.append(UserError(f"there is no built-in module '{name}'{hint}", position))
    raise_together(errors)
    if target != "numpy" and waiting:
        return _written_anew([x.removesuffix(".py") for x in waiting], command, target)
    files: dict[str, str] = {}
    while waiting:
        if (file := waiting.pop()) not in files:
            text = without_stamp((_folder() / file).read_text(encoding="utf-8"))
            files[file] = text.replace("`vjpgen gen`", f"`vjpgen {command}`", 1)
            waiting += _imported(file, text)
    return dict(sorted(files.items()))


def fail_if_stale(changes: Changes, command: str) -> None:
    lines = [
        f"{path}: stale: "
        + ("it was edited, or its source has changed" if path.exists() else "it is missing")
        for path in changes.write
    ]
    lines += [f"{path}: stale: it is an orphan, which nothing gives now" for path in changes.remove]
    if lines:
        click.echo("\n".join([*lines, f"Run `{command}` to bring them up to date."]), err=True)
        sys.exit(1)


def summary(modules: int, folder: Path, changes: Changes) -> str:
    changed = len(changes.write) + len(changes.remove)
    state = f"{counted(changed, 'file')} changed" if changed else "up to date"
    return f"{counted(modules, 'module')} in {folder}, {state}."


@click.command()
@click.argument("names", nargs=-1, required=True, metavar="NAME...")
@click.option("-o", "--output", required=True, type=options.FOLDER, metavar="DIR")
@click.option("--check", is_flag=True, help="Write nothing, and fail if the copies are stale.")
@options.target
def export(names: Sequence[str], output: Path, check: bool, target: str | None) -> None:
    """Copy built-in modules into a package that needs no vjpgen."""
    check_target(target := target or "numpy")
    if any(is_written_by("gen", path) for path in output.glob("*.py")):
        raise UserError(
            "`vjpgen gen` writes this package; export to another folder, or list the modules "
            "under `export` in [tool.vjpgen]",
            Position(str(output)),
        )
    # Earlier copies share the support code, so they are renewed with it.
    earlier = {path.stem for path in output.glob("[!_]*.py") if is_written_by("export", path)}
    files = exported_files([*names, *earlier & _built_in_modules()], "export", target=target)
    changes = package_changes(output, files, "export", check)
    if check:
        fail_if_stale(changes, "vjpgen export")
    apply_changes(changes)
    click.echo(summary(sum(not name.startswith("_") for name in files), output, changes))
