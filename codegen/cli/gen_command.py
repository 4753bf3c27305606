"""`vjpgen gen`."""

import contextlib
import os
import sys
from collections.abc import Collection, Sequence
from dataclasses import replace
from pathlib import Path

import click

from ..errors import Position, UserError, raise_together
from ..review.parts import counted
from ..review.reference import reference_page
from ..targets import check_target
from ..targets.numpy.files import Changes, apply_changes, file_changes, package_changes
from ..targets.numpy.module import package_files
from . import options
from .cache import Cache
from .compile_command import compiled_text
from .config import Config, find_config
from .export_command import exported_files, fail_if_stale, summary
from .pipeline import outcomes
from .reports import verdict_line
from .repository import NoRepository, Repository


def _resolved(*paths: Path) -> set[Path]:
    return {path.resolve() for path in paths}


def _plan(paths: Sequence[Path], output: Path | None) -> tuple[Config, bool]:
    """What to generate, and whether it is only a part of what its folder holds."""
    project = Config()
    with contextlib.suppress(UserError) if paths and output else contextlib.nullcontext():
        project = find_config()
    if not paths and not project.file:
        raise click.UsageError("Give a PATH, or run `vjpgen init` to set up [tool.vjpgen].")
    output = output or project.output
    is_its_folder = bool(project.file) and _resolved(output) == _resolved(project.output)
    if not paths or (is_its_folder and _resolved(*paths) == _resolved(*project.rules)):
        reference = project.reference if is_its_folder and not paths else None
        rules = tuple(paths) or project.rules
        return replace(project, rules=rules, output=output, reference=reference), False
    return Config(
        tuple(paths), output, target=project.target if is_its_folder else "numpy"
    ), is_its_folder


def _refuse_clashes(config: Config, rules: Collection[str], exported: Collection[str]) -> None:
    taken = {f"{name}.py".casefold(): "a rule" for name in rules}
    wanted = [(name, "an exported built-in", config.locate("export")) for name in exported]
    wanted += [(f"{x}.py", "a function", config.locate("functions", x)) for x in config.functions]
    errors = []
    for name, what, position in wanted:
        if other := taken.get(name.casefold()):
            errors.append(UserError(f"{other} and {what} would both be {name}", position))
        taken[name.casefold()] = what
    raise_together(errors)


def _function_changes(config: Config, check: bool) -> Changes:
    root, changes, errors = config.file.parent if config.file else Path(), Changes({}, []), []
    for name, spec in config.functions.items():
        try:
            text = compiled_text(spec, root, "`vjpgen gen`", config.target)
            changes.write.update(
                file_changes("gen", config.output / f"{name}.py", text, check).write
            )
        except UserError as error:
            errors.append(error)
    raise_together(errors)
    return changes


def _fail_if_unstaged(config: Config, modules: set[Path], rules: set[Path]) -> None:
    """What was generated or checked is the working tree, and what is committed is the index."""
    try:
        repository = Repository.holding(config.output)
    except NoRepository:
        return
    root = config.file.parent if config.file else Path()
    functions = (root / x.source.rpartition(":")[0] for x in config.functions.values())
    modules, output = _resolved(*modules), config.output.resolve()
    others = _resolved(*rules, *functions, *filter(None, [config.reference]))
    states = repository.unstaged([output, *others])
    if all(states.get(x) == "ignored" for x in modules):
        return  # this project does not commit its output
    lines = [
        f"{os.path.relpath(path)}: not staged: it is {state}"
        for path, state in states.items()
        if path in modules or path in others or (state == "deleted" and path.suffix == ".py")
    ]
    if lines:
        click.echo("\n".join([*lines, "Run `git add` on them, or the commit is stale."]), err=True)
        sys.exit(1)


@click.command()
@options.paths
@click.option("-o", "--output", type=options.FOLDER, metavar="DIR")
@click.option("--check", is_flag=True, help="Trust no cache, write nothing, and fail if stale.")
@click.option("--staged", is_flag=True, help="Also fail if git would not commit these files.")
@options.target
def gen(
    paths: Sequence[Path], output: Path | None, check: bool, staged: bool, target: str | None
) -> None:
    """Verify the rules, then write their modules as a package."""
    config, is_part = _plan(paths, output)
    config = replace(config, target=target or config.target)
    check_target(config.target)
    exported = exported_files(config.export, "gen", config.locate("export"), config.target)
    store = None if check else Cache()
    found = outcomes(config.rules, store, config.target) if config.rules else []
    if not (found or config.functions or config.export):
        where = Position(str(config.rules[0])) if config.rules else config.locate("rules")
        raise UserError("there are no rules here", where)
    failures = [verdict_line(rule, x.report) for rule, x in found if not x.report.passes]
    if failures:
        count = f"{len(failures)} of {counted(len(found), 'rule')} failed; nothing was written."
        click.echo("\n".join([*failures, count]), err=True)
        sys.exit(1)

    modules = {rule.name: x.module for rule, x in found if x.module}
    vendored = [name for name in exported if not name.startswith("_")]
    _refuse_clashes(config, modules, vendored)
    files = exported | package_files(modules)
    changes = package_changes(config.output, files, check=check)
    compiled = {config.output / f"{name}.py" for name in config.functions}
    changes = replace(changes, remove=[x for x in changes.remove if not (is_part or x in compiled)])
    if config.reference:
        page = reference_page([(rule, x.report) for rule, x in found])
        changes.write.update(file_changes("gen", config.reference, page, check).write)

    # A function may import the modules, so it is compiled once they are written.
    if not check:
        apply_changes(changes)
    try:
        functions = _function_changes(config, check)
    except UserError:
        if check:
            fail_if_stale(changes, "vjpgen gen")
        raise
    changes.write.update(functions.write)
    if check:
        fail_if_stale(changes, "vjpgen gen")
    apply_changes(functions)
    written = summary(len(modules) + len(vendored) + len(compiled), config.output, changes)
    also = f"{counted(len(compiled), 'function')} compiled; " * bool(compiled)
    click.echo(f"{counted(len(found), 'rule')} passed; {also}{written}")
    if staged:
        sources = {Path(rule.position.file) for rule, _ in found}
        _fail_if_unstaged(config, {*(config.output / name for name in files), *compiled}, sources)
