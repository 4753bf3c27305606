"""`vjpgen init`."""

import json
import tomllib
from pathlib import Path

import click

from ..errors import Position, UserError
from ..registry.registry import rule_files
from ..registry.schema import schema_text
from . import options
from .config import read_config, read_toml

_SCHEMA = "rules.schema.json"
_SAMPLE = f"""\
# yaml-language-server: $schema={_SCHEMA}

# `vjpgen gen` proves each rule, and writes a module of its name.
huber:
  summary: Quadratic near zero, and linear beyond delta.
  inputs: [r]
  params: {{delta: 1.0}}
  domain: delta > 0
  definition: where(abs(r) <= delta, r**2 / 2, delta * (abs(r) - delta / 2))
  backward: g * clip(r, -delta, delta)  # leave it out, and it is derived
"""
_TABLE = """\
[tool.vjpgen]
rules = [{rules}]
output = {output}

# Whole NumPy functions to compile, each into a module of the output:
# [tool.vjpgen.functions]
# loss_gradient = "model.py:loss"
"""


def _add_settings(file: Path, rules: Path, output: Path) -> None:
    """By appending, which keeps every byte that is there."""
    text = read_toml(file)[0] if file.exists() else ""
    quoted = [json.dumps(path.as_posix(), ensure_ascii=False) for path in (rules, output)]
    gap = "\n" * (2 - text[-2:].count("\n") if text.endswith("\n") else 2 * bool(text))
    table = gap + _TABLE.format(rules=quoted[0], output=quoted[1])
    try:
        tomllib.loads(text + table)
    except tomllib.TOMLDecodeError:
        message = "`tool` is not a table that can be added to; put `vjpgen = {}` in it by hand"
        raise UserError(message, Position(str(file))) from None
    newline = "\r\n" if text and b"\r\n" in file.read_bytes() else "\n"
    with file.open("a", encoding="utf-8", newline=newline) as stream:
        stream.write(table)


def _write_new(path: Path, text: str) -> None:
    if not path.exists():
        path.parent.mkdir(parents=True, exist_ok=True)
        with path.open("x", encoding="utf-8", newline="\n") as stream:
            stream.write(text)
        click.echo(f"Wrote {path}.")


@click.command()
@click.option(
    "--rules", type=options.FOLDER, metavar="DIR", help="The folder of the rules; by default rules."
)
@click.option(
    "-o",
    "--output",
    type=options.FOLDER,
    metavar="DIR",
    help="The package to generate; by default generated.",
)
def init(rules: Path | None, output: Path | None) -> None:
    """Start a project here: settings and a sample rule."""
    file = Path("pyproject.toml")
    if file.exists() and (config := read_config(file)).file:
        if rules or output:
            raise UserError("the settings are here already; edit them", config.locate())
        click.echo(f"Kept [tool.vjpgen] in {file}.")
    else:
        _add_settings(file, rules or Path("rules"), output or Path("generated"))
        click.echo(f"Added [tool.vjpgen] to {file}.")
    paths = read_config(file).rules
    found = [name for path in paths if path.exists() for name, _ in rule_files(path)]
    if found:
        scripts = any(name.suffix == ".py" for name in found)
        warning = " Its .py files will be run, as rule files." * scripts
        click.echo(f"Kept what is in {', '.join(map(str, paths))}.{warning}")
    elif paths and paths[0].suffix != ".py":
        is_file = paths[0].suffix in (".yaml", ".yml")
        sample = paths[0] if is_file else paths[0] / "huber.yaml"
        _write_new(sample, _SAMPLE)
        _write_new(sample.with_name(_SCHEMA), schema_text())
    click.echo("Next, run `vjpgen gen`.")


@click.command()
def schema() -> None:
    """Print the JSON Schema of rule files, for editors."""
    click.echo(schema_text(), nl=False)
