"""`vjpgen compile`."""

import importlib.util
import inspect
import sys
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path
from types import ModuleType
from typing import Any

import click

from ..errors import Position, UserError, suggestion
from ..registry.running import run_file
from ..targets.numpy.files import apply_changes, file_changes
from . import options
from .config import FunctionSpec


@contextmanager
def _importable(path: Path, project: Path) -> Iterator[str]:
    """Let the file import its neighbours, as a script or as part of its package; give its name."""
    root, parts = path.resolve().parent, [path.stem]
    while (root / "__init__.py").is_file():
        root, parts = root.parent, [root.name, *parts]
    roots = [root, project.resolve()]
    search_path, loaded, wrote_none = list(sys.path), set(sys.modules), sys.dont_write_bytecode
    sys.path[:0] = map(str, roots)
    sys.dont_write_bytecode = True
    importlib.invalidate_caches()  # the modules may have been written a moment ago
    try:
        yield ".".join(parts)
    finally:
        # The next function may have other neighbours of the same names.
        new = [name for name in sys.modules if name.partition(".")[0] not in loaded]
        for name in [name for name in new if _lies_in(name.partition(".")[0], roots)]:
            del sys.modules[name]
        sys.path[:], sys.dont_write_bytecode = search_path, wrote_none


def _lies_in(package: str, roots: Sequence[Path]) -> bool:
    spec = getattr(sys.modules.get(package), "__spec__", None)
    places = (spec.submodule_search_locations or [spec.origin or ""]) if spec else []
    return any(Path(place).parent in roots for place in places)


def _run(path: Path, module_name: str) -> ModuleType:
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
    return module


def _import(name: str) -> ModuleType:
    try:
        return importlib.import_module(name)
    except Exception as error:
        cause = f"it cannot be imported: {type(error).__name__}: {error}"
        raise UserError(cause, Position(name)) from None


def _find(module: ModuleType, name: str, place: Position) -> tuple[Any, type | None]:
    """The function, and its class if it is a method that still needs its object."""
    owner, found = None, module
    for part in name.split("."):
        if not hasattr(found, part):
            raise UserError(f"it defines no '{part}'{suggestion(part, dir(found))}", place)
        owner, found = found, getattr(found, part)
    if not callable(found):
        raise UserError(f"'{name}' is not a function", place)
    is_method = isinstance(owner, type) and inspect.isfunction(inspect.getattr_static(owner, part))
    return found, owner if is_method and isinstance(owner, type) else None


def compiled_text(spec: FunctionSpec, project: Path, command: str, target: str) -> str:
    """The module of a function whose file is named from the folder `project`."""
    # Imported here, since no other command needs the compiler.
    from ..compiler.building import building
    from ..compiler.project import Project
    from ..compiler.readings import for_file
    from ..compiler.requests import Options
    from ..targets.methods import METHODS

    file, _, name = spec.source.rpartition(":")
    for name_asked in (x for x in spec.only or () if x not in METHODS):
        hint = suggestion(name_asked, METHODS) or f"; choose from {', '.join(METHODS)}"
        raise UserError(f"`only` names '{name_asked}', which cannot be written{hint}")
    path = project / file
    is_module = not (file.endswith(".py") or path.is_file()) and all(
        map(str.isidentifier, file.split("."))
    )
    with _importable(project / "_" if is_module else path, project) as module_name, building():
        module = _import(file) if is_module else _run(path, module_name)
        function, owner = _find(module, name, Position(file if is_module else str(path)))
        wrt = 1 if owner and spec.wrt is None else spec.wrt  # the parameter after `self`
        options = Options(
            wrt,
            spec.shapes or {},
            spec.allow_unused,
            spec.complex,
            spec.has_aux,
            spec.target or target,
        )
        request = for_file(function, options, owner=owner)[0].request
        names = [*(spec.only or request.usual_methods), *["jvp"] * spec.jvp, *["hvp"] * spec.hvp]
        written = replace(request, is_running=False, is_brief=bool(spec.only))
        return Project(written).file(names, command)


@click.command("compile")
@click.argument("source", metavar="FILE.py:FUNCTION")
@options.output_file
@click.option("--wrt", metavar="A,B", help="The parameters to differentiate; by default the first.")
@click.option("--shape", "shapes", multiple=True, metavar="'NAME=n d'", help="An argument's shape.")
@click.option("--only", metavar="NAME,...", help="Write only these functions, such as grad.")
@click.option("--jvp", is_flag=True, help="Also write jvp.")
@click.option("--hvp", is_flag=True, help="Also write hvp.")
@click.option("--has-aux", is_flag=True, help="The function returns (value, aux).")
@click.option("--complex", "takes_complex", is_flag=True, help="Take complex values too.")
@click.option("--allow-unused", is_flag=True, help="Give zeros for what nothing depends on.")
@options.target
def compile_command(
    source: str,
    output: Path,
    wrt: str | None,
    shapes: Sequence[str],
    only: str | None,
    jvp: bool,
    hvp: bool,
    has_aux: bool,
    takes_complex: bool,
    allow_unused: bool,
    target: str | None,
) -> None:
    """Write one self-contained module with a NumPy function's gradient.

    A package.module may stand for FILE.py, and a Class.method for FUNCTION.
    """
    file, _, name = source.rpartition(":")
    if not file or not name or any("=" not in shape for shape in shapes):
        raise click.UsageError("Give FILE.py:FUNCTION, and each --shape as 'NAME=n d'.")
    names = [part.strip() for part in (wrt or "").split(",") if part.strip()]
    patterns = {key.strip(): text for key, _, text in (shape.partition("=") for shape in shapes)}
    spec = FunctionSpec.model_construct(
        source=source,
        wrt=None if wrt is None else names if "," in wrt else wrt.strip(),
        shapes=patterns,
        only=None if only is None else [part.strip() for part in only.split(",")],
        jvp=jvp,
        hvp=hvp,
        has_aux=has_aux,
        complex=takes_complex,
        allow_unused=allow_unused,
    )
    text = compiled_text(spec, Path(), "`vjpgen compile`", target or "numpy")
    apply_changes(file_changes("compile", output, text))
    click.echo(f"Wrote {output}.")
