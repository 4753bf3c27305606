"""`vjpgen compile`."""

import importlib.util
import sys
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import click

from ..emit.files import apply_changes, file_changes
from ..errors import Position, UserError, suggestion
from ..registry.running import run_file


@contextmanager
def _importable(path: Path) -> Iterator[str]:
    """Let the file import its neighbours, as a script or as part of its package; give its name."""
    root, parts = path.resolve().parent, [path.stem]
    while (root / "__init__.py").is_file():
        root, parts = root.parent, [root.name, *parts]
    before = list(sys.path)
    sys.path[:0] = [str(root)]
    try:
        yield ".".join(parts)
    finally:
        sys.path[:] = before


def _load(path: Path, module_name: str, name: str) -> Any:
    spec = importlib.util.spec_from_file_location(module_name, path)
    if not path.is_file() or not spec:
        raise UserError("there is no such Python file", Position(str(path)))
    module = importlib.util.module_from_spec(spec)
    is_new = sys.modules.setdefault(module_name, module) is module  # a dataclass looks itself up
    try:
        run_file(path, vars(module))
    finally:
        if is_new:
            del sys.modules[module_name]
    found: Any = module
    for part in name.split("."):
        if not hasattr(found, part):
            raise UserError(
                f"it defines no '{part}'{suggestion(part, dir(found))}", Position(str(path))
            )
        found = getattr(found, part)
    if not callable(found):
        raise UserError(f"'{name}' is not a function", Position(str(path)))
    return found


@click.command("compile")
@click.argument("target", metavar="FILE.py:FUNCTION")
@click.option(
    "-o", "--output", required=True, type=click.Path(dir_okay=False, path_type=Path), metavar="FILE"
)
@click.option("--wrt", metavar="A,B", help="The parameters to differentiate; by default the first.")
@click.option("--shape", "shapes", multiple=True, metavar="'NAME=n d'", help="An argument's shape.")
@click.option("--jvp", is_flag=True, help="Also write jvp.")
@click.option("--hvp", is_flag=True, help="Also write hvp.")
@click.option("--complex", "takes_complex", is_flag=True, help="Take complex values too.")
@click.option("--allow-unused", is_flag=True, help="Give zeros for what nothing depends on.")
def compile_command(
    target: str,
    output: Path,
    wrt: str | None,
    shapes: Sequence[str],
    jvp: bool,
    hvp: bool,
    takes_complex: bool,
    allow_unused: bool,
) -> None:
    """Write one self-contained module with a NumPy function's gradient."""
    # Imported here, since no other command needs the compiler.
    from ..compiler.compiled import building
    from ..compiler.files import render_file
    from ..compiler.requests import make_request

    file, _, name = target.rpartition(":")
    if not file or not name or any("=" not in shape for shape in shapes):
        raise click.UsageError("Give FILE.py:FUNCTION, and each --shape as 'NAME=n d'.")
    names = [part.strip() for part in (wrt or "").split(",") if part.strip()]
    patterns = {key.strip(): text for key, _, text in (shape.partition("=") for shape in shapes)}
    parts = ["forward", "vjp", *["jvp"] * jvp, *["hvp"] * hvp]
    with _importable(Path(file)) as module_name, building():
        function = _load(Path(file), module_name, name)
        chosen = None if wrt is None else names if "," in wrt else wrt.strip()
        request = make_request(function, chosen, patterns, allow_unused, takes_complex)
        text = render_file(request, parts, "`vjpgen compile`")
    apply_changes(file_changes("compile", output, text))
    click.echo(f"Wrote {output}.")
