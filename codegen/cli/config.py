"""A project's settings: `[tool.vjpgen]` in the nearest pyproject.toml."""

import keyword
import os
import re
import tomllib
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Annotated, Any, Literal

from pydantic import BaseModel, BeforeValidator, ConfigDict, Field, ValidationError

from ..errors import Position, UserError, raise_together, suggestion
from ..registry.registry import built_in_folder

_STRICT = ConfigDict(extra="forbid", frozen=True, strict=True)


class FunctionSpec(BaseModel):
    """A function to compile, with the options of `vjpgen compile`."""

    model_config = _STRICT

    source: str = Field(pattern=r"^.+:[^:/\\]+$", description='"FILE.py:FUNCTION"')
    wrt: str | list[str] | None = Field(None, description="a parameter's name or a list of them")
    shapes: dict[str, str] = Field({}, description='a table of patterns, as in {X = "n d"}')
    only: list[str] | None = Field(None, description="a list of the functions to write")
    jvp: bool = Field(False, description="true or false")
    hvp: bool = Field(False, description="true or false")
    has_aux: bool = Field(False, alias="has-aux", description="true or false")
    complex: bool = Field(False, description="true or false")
    allow_unused: bool = Field(False, alias="allow-unused", description="true or false")
    target: Literal["numpy", "numba"] | None = Field(None, description='"numpy" or "numba"')


_Strings = Annotated[list[str], BeforeValidator(lambda x: [x] if isinstance(x, str) else x)]
_Function = Annotated[
    FunctionSpec, BeforeValidator(lambda x: {"source": x} if isinstance(x, str) else x)
]


class _Settings(BaseModel):
    model_config = _STRICT

    rules: _Strings = Field(["rules"], description="a path or a list of paths")
    output: str = Field("generated", description="a path")
    reference: str | None = Field(
        None, pattern=r"\.md$", description="the path of a file that ends in .md"
    )
    target: Literal["numpy", "numba"] = Field("numpy", description='"numpy" or "numba"')
    export: _Strings = Field([], description="a list of the names of built-in modules")
    functions: dict[str, _Function] = Field(
        {}, description='a table whose entries are NAME = "FILE.py:FUNCTION", or tables'
    )


@dataclass(frozen=True)
class Config:
    """Paths are relative to the working directory. Without the table, `file` is None."""

    rules: tuple[Path, ...] = ()
    output: Path = Path("generated")
    reference: Path | None = None
    export: tuple[str, ...] = ()
    functions: Mapping[str, FunctionSpec] = field(default_factory=dict)
    file: Path | None = None
    text: str = ""
    target: str = "numpy"

    def locate(self, *key: str) -> Position:
        return _locate(self.file or Path("pyproject.toml"), self.text, key)


def project_root() -> Path:
    """The folder of the nearest pyproject.toml, or else the working directory."""
    folders = (Path.cwd(), *Path.cwd().parents)
    return next((x for x in folders if (x / "pyproject.toml").is_file()), Path.cwd())


def find_config() -> Config:
    """The settings for the working directory."""
    path = Path(os.path.relpath(project_root() / "pyproject.toml"))
    return read_config(path) if path.is_file() else Config()


def rule_paths(paths: Sequence[Path]) -> Sequence[Path]:
    """The paths given, or else the project's rules, or outside a project the built-in ones."""
    if paths:
        return paths
    config = find_config()
    if config.file and not config.rules:
        raise UserError("this project has no rules; give a PATH", config.locate("rules"))
    return config.rules or [built_in_folder()]


def read_toml(path: Path) -> tuple[str, dict[str, Any]]:
    try:
        text = path.read_text(encoding="utf-8-sig")
        return text, tomllib.loads(text)
    except (tomllib.TOMLDecodeError, UnicodeDecodeError, RecursionError) as error:
        found = re.fullmatch(r"(.*) \(at line (\d+), column (\d+)\)", str(error))
        cause, line, column = found.groups() if found else (str(error), 1, 1)
        where = Position(str(path), int(line), int(column))
        raise UserError(f"this is not valid TOML: {cause}", where) from None


def read_config(path: Path) -> Config:
    text, document = read_toml(path)
    tools = document.get("tool", {})
    if not isinstance(tools, dict) or "vjpgen" not in tools:
        return Config()
    try:
        settings = _Settings.model_validate(tools["vjpgen"])
    except ValidationError as invalid:
        faults = ((tuple(map(str, x["loc"])), x["type"]) for x in invalid.errors())
        raise_together([_explained(path, text, key, kind) for key, kind in faults])
        raise
    for name in settings.functions:
        if not name.isidentifier() or keyword.iskeyword(name) or name.startswith("_"):
            message = f"'{name}' names a module, so must be a Python name without a leading '_'"
            raise UserError(message, _locate(path, text, ("functions", name)))
    rules = [path.parent / rule for rule in settings.rules]
    if "rules" not in settings.model_fields_set and (settings.functions or settings.export):
        rules = [rule for rule in rules if rule.exists()]
    return Config(
        tuple(rules),
        path.parent / settings.output,
        path.parent / settings.reference if settings.reference else None,
        tuple(settings.export),
        settings.functions,
        path,
        text,
        settings.target,
    )


def _explained(path: Path, text: str, key: tuple[str, ...], kind: str) -> UserError:
    in_function = key[:1] == ("functions",) and len(key) > 2
    model, key = (FunctionSpec, key[:3]) if in_function else (_Settings, key[:1])
    fields = {x.alias or name: x for name, x in model.model_fields.items()}
    table = ".".join(["tool.vjpgen", *key[:-1]])
    if not key:
        message = "[tool.vjpgen] must be a table, with `rules` and `output`"
    elif kind == "extra_forbidden":
        message = f"[{table}] has no key '{key[-1]}'{suggestion(key[-1], fields)}"
    else:
        message = f"`{key[-1]}` must be {fields[key[-1]].description}"
    return UserError(message, _locate(path, text, key))


def _locate(path: Path, text: str, key: Sequence[str]) -> Position:
    """tomllib keeps no places, so this finds each part of the key after the one before."""
    place = 0
    for index, part in enumerate(("vjpgen", *key)):
        before = r"^[ \t]*(?:\[?[ \t]*tool[ \t]*\.[ \t]*)?" if not index else r"(?:^|[ \t.{,])"
        pattern = rf"""(?m){before}(["']?{re.escape(part)}["']?)[ \t]*[=.\]]"""
        if found := re.compile(pattern).search(text, place):
            place = found.start(1) if index else found.start()
    return Position(str(path), text.count("\n", 0, place) + 1, place - text.rfind("\n", 0, place))
