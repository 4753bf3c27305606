"""The commands that show rules to a reader: `explain`, `diff` and `audit`."""

import contextlib
import difflib
import json
import sys
import tempfile
from collections.abc import Iterator, Sequence
from pathlib import Path

import click

from ..errors import Position, UserError
from ..ir.primitives import ALIASES
from ..registry.registry import built_in_folder
from ..review.changes import difference
from ..review.diff_text import as_markdown, as_record
from ..review.explain import explanation
from ..review.parts import counted
from ..targets.numpy.files import apply_changes, file_changes
from . import options
from .cache import Cache
from .config import find_config, rule_paths
from .git import Snapshot
from .repository import Repository
from .revisions import Past, Present, former_paths


@contextlib.contextmanager
def _rule_files_leaving_no_trace() -> Iterator[None]:
    """What they print must not end up in a report, nor their imports' bytecode in the tree."""
    before, sys.dont_write_bytecode = sys.dont_write_bytecode, True
    try:
        with contextlib.redirect_stdout(sys.stderr):
            yield
    finally:
        sys.dont_write_bytecode = before


@click.command()
@click.argument("name")
@options.paths
def explain(name: str, paths: Sequence[Path]) -> None:
    """Print one rule's formulas, and what was shown of it.

    NAME is one of your rules, or else a built-in one.
    """
    store = Cache()
    own, built_in = (Present(x, store) for x in (paths or find_config().rules, [built_in_folder()]))
    with contextlib.redirect_stdout(sys.stderr):
        places = [(own, name), (built_in, name), (built_in, ALIASES.get(name, name))]
        found = next((x.dossiers([key])[key] for x, key in places if key in x.rules), None)
    if not found:
        near = difflib.get_close_matches(name, sorted({*own.rules, *built_in.rules}))
        advice = f"did you mean {' or '.join(map(repr, near))}?" if near else "see `vjpgen list`"
        raise UserError(f"there is no rule {name!r}; {advice}")
    click.echo(explanation(found))
    sys.exit(int(not found.report.passes))


@click.command()
@click.argument("revision", required=False, metavar="[REV]")
@options.paths
@click.option("--json", "as_json", is_flag=True, help="Print JSON in place of Markdown.")
def diff(revision: str | None, paths: Sequence[Path], as_json: bool) -> None:
    """Say what the changes to rules since a git revision mean.

    REV is HEAD by default. Nothing is written, not even to the cache.
    """
    wanted = paths or find_config().rules
    if not wanted:
        raise click.UsageError(
            "Give a REV and a PATH, or set `rules` under [tool.vjpgen] in pyproject.toml."
        )
    store = Cache(read_only=True)
    with tempfile.TemporaryDirectory() as scratch, _rule_files_leaving_no_trace():
        snapshot = Snapshot(Repository.holding(wanted[0]), revision, Path(scratch))
        for path in (x for x in wanted if not x.exists() and not snapshot.export(x)):
            message = f"there is no such file or folder, now or at {snapshot.name}"
            raise UserError(message, Position(str(path)))
        new = Present([x for x in wanted if x.exists()], store)
        old = Past(snapshot, former_paths(snapshot, wanted, not paths), store, new.is_built_in)
        found = difference(old, new, new.is_built_in)
    if as_json:
        click.echo(json.dumps(as_record(found, snapshot.name), indent=2))
    else:
        click.echo(as_markdown(found, snapshot.name))
    sys.exit(int(any(change.fails for change in found.changes)))


@click.command()
@options.paths
@options.output_file
def audit(paths: Sequence[Path], output: Path) -> None:
    """Write one page of HTML that shows every rule, weakest first."""
    from ..review.audit_page import audit_page  # no other command needs its libraries
    from ..review.cards import cards_of

    if output.suffix.lower() not in (".html", ".htm"):
        raise click.BadParameter("the file's name must end in .html", param_hint="'-o'")
    file_changes("audit", output, "")  # refuses a file of the user's before the work is done
    rules = Present(rule_paths(paths), Cache())
    if not rules.rules:
        raise UserError("there are no rules here", Position(str(rules.paths[0])))
    dossiers = list(rules.dossiers(rules.rules).values())
    names = ", ".join(x.resolve().name for x in rules.paths)
    page = audit_page(cards_of(dossiers), "the built-in rules" if rules.is_built_in else names)
    apply_changes(file_changes("audit", output, page))
    passed = sum(x.report.passes for x in dossiers)
    click.echo(f"Wrote {output}. {passed} of {counted(len(dossiers), 'rule')} passed.")
    sys.exit(int(passed < len(dossiers)))
