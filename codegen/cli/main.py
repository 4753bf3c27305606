"""The commands. Exit status: 0 all is well, 1 a rule fails or output is stale, 2 bad input."""

import contextlib
import io
import json
import sys
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

import click

from ..audit.examine import examine, program_of
from ..emit.files import apply_changes, file_changes, package_changes
from ..emit.header import module_header
from ..emit.module import package_files, render_single_file
from ..errors import Position, UserError
from ..registry.registry import built_in_folder, load_rules
from ..review.reference import reference_page
from .cache import FOLDER, Cache
from .compile_command import compile_command
from .config import find_config, project_root
from .einsum_rule import einsum_rule
from .pipeline import outcomes
from .reports import counted, listing, verdict_line, verdict_record

_paths = click.argument("paths", nargs=-1, type=click.Path(path_type=Path), metavar="[PATH]...")


class _Commands(click.Group):
    def invoke(self, ctx: click.Context) -> Any:
        for stream in (sys.stdout, sys.stderr):
            if isinstance(stream, io.TextIOWrapper):  # a rule's text need not suit the locale
                stream.reconfigure(errors="backslashreplace")
        try:
            return super().invoke(ctx)
        except UserError as error:
            click.echo(str(error), err=True)
        except OSError as error:
            if error.filename is None:
                raise
            click.echo(f"{Position(str(error.filename))}: {error.strerror}", err=True)
        ctx.exit(2)


@click.group(cls=_Commands)
@click.version_option(package_name="vjpgen")
def main() -> None:
    """Gradients you can read, with proofs.

    PATH is a rule file or a folder of them. With none, the rules are those that [tool.vjpgen]
    names in pyproject.toml.
    """


main.add_command(compile_command)


def _rules_or_built_ins(paths: Sequence[Path]) -> Sequence[Path]:
    return paths or find_config().rules or [built_in_folder()]


def _require_some(count: int, paths: Sequence[Path]) -> None:
    if not count:
        raise UserError("there are no rules here", Position(str(paths[0])))


@main.command()
@_paths
@click.option("-o", "--output", type=click.Path(file_okay=False, path_type=Path), metavar="DIR")
@click.option("--check", is_flag=True, help="Trust no cache, write nothing, and fail if stale.")
def gen(paths: Sequence[Path], output: Path | None, check: bool) -> None:
    """Verify the rules, then write their modules as a package."""
    is_part = False
    reference = None if paths or output else find_config().reference
    if not paths or not output:
        config = find_config()
        is_part = bool(paths and config.rules)  # the project's other modules must stay
        paths, output = paths or config.rules, output or config.output
    if not paths:
        raise click.UsageError("Give a PATH, or set `rules` under [tool.vjpgen] in pyproject.toml.")
    found = outcomes(paths, None if check else Cache(project_root() / FOLDER))
    _require_some(len(found), paths)
    failures = [verdict_line(rule, x.report) for rule, x in found if not x.report.passes]
    if failures:
        summary = f"{len(failures)} of {counted(len(found), 'rule')} failed; nothing was written."
        click.echo("\n".join([*failures, summary]), err=True)
        sys.exit(1)
    modules = {rule.name: x.module for rule, x in found if x.module}
    changes = package_changes(output, package_files(modules))
    changes = replace(changes, remove=[]) if is_part else changes
    if reference:
        page = reference_page([(rule, x.report) for rule, x in found])
        changes.write.update(file_changes("gen", reference, page).write)
    stale = [*changes.write, *changes.remove]
    if check and stale:
        lines = [f"{path}: stale" for path in stale]
        click.echo("\n".join([*lines, "Run `vjpgen gen` to bring them up to date."]), err=True)
        sys.exit(1)
    apply_changes(changes)
    state = f"{counted(len(stale), 'file')} changed" if stale else "up to date"
    passed, written = counted(len(found), "rule"), counted(len(modules), "module")
    click.echo(f"{passed} passed; {written} in {output}, {state}.")


@main.command()
@_paths
@click.option("--json", "as_json", is_flag=True, help="Print the verdicts as JSON.")
def verify(paths: Sequence[Path], as_json: bool) -> None:
    """Print each rule's verdict."""
    paths = _rules_or_built_ins(paths)
    # What a Python rule file prints must not end up inside the JSON.
    with contextlib.redirect_stdout(sys.stderr) if as_json else contextlib.nullcontext():
        found = [(rule, x.report) for rule, x in outcomes(paths, Cache(project_root() / FOLDER))]
    _require_some(len(found), paths)
    passed = sum(report.passes for _, report in found)
    if as_json:
        click.echo(json.dumps({"rules": [verdict_record(*pair) for pair in found]}, indent=2))
    else:
        click.echo("\n".join(verdict_line(*pair) for pair in found))
        click.echo(f"{passed} of {counted(len(found), 'rule')} passed.")
    sys.exit(int(passed < len(found)))


@main.command("list")
@_paths
def list_rules(paths: Sequence[Path]) -> None:
    """Print each rule's signature and summary."""
    for rule in load_rules(_rules_or_built_ins(paths)).values():
        if rule.declaration.spec.module:
            click.echo(listing(rule))


@main.command(context_settings={"ignore_unknown_options": True})  # an equation may start with ->
@click.argument("equation")
@click.option(
    "-o", "--output", required=True, type=click.Path(dir_okay=False, path_type=Path), metavar="FILE"
)
def einsum(equation: str, output: Path) -> None:
    """Write a self-contained module for one equation."""
    rule = einsum_rule(equation)
    program = program_of(rule)
    report = examine(program).report
    if not report.passes:
        click.echo(f"{equation}: {report.verdict.value}: {report.detail}", err=True)
        sys.exit(1)
    provenance = f'Generated by `vjpgen einsum "{rule.declaration.origin}"`. Do not edit.'
    text = render_single_file(
        program, module_header(program, report, provenance), always_tuple=True
    )
    apply_changes(file_changes("einsum", output, text))
    click.echo(f"Wrote {output}. {report.claim()}")
