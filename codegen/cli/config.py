"""A project's settings: `[tool.vjpgen]` in the nearest pyproject.toml."""

import os
import tomllib
from dataclasses import dataclass
from pathlib import Path

from ..errors import Position, UserError, suggestion

_KEYS = ("rules", "output", "reference")


@dataclass(frozen=True)
class Config:
    rules: tuple[Path, ...] = ()
    output: Path = Path("generated")
    reference: Path | None = None


def project_root() -> Path:
    """The folder of the nearest pyproject.toml, or else the working directory."""
    folders = (Path.cwd(), *Path.cwd().parents)
    return next((x for x in folders if (x / "pyproject.toml").is_file()), Path.cwd())


def find_config() -> Config:
    """The settings for the working directory, with paths relative to it."""
    path = Path(os.path.relpath(project_root() / "pyproject.toml"))
    return _read(path) if path.is_file() else Config()


def _read(path: Path) -> Config:
    try:
        text = path.read_text(encoding="utf-8-sig")
        tools = tomllib.loads(text).get("tool", {})
    except (tomllib.TOMLDecodeError, UnicodeDecodeError) as error:
        raise UserError(f"this is not valid TOML: {error}", Position(str(path))) from None
    if not isinstance(tools, dict) or "vjpgen" not in tools:
        return Config()
    lines = (n for n, line in enumerate(text.splitlines(), 1) if "tool.vjpgen" in line)
    position, settings = Position(str(path), next(lines, 1)), tools["vjpgen"]
    if not isinstance(settings, dict):
        raise UserError("[tool.vjpgen] must be a table, with `rules` and `output`", position)
    for key in settings:
        if key not in _KEYS:
            raise UserError(f"[tool.vjpgen] has no key '{key}'{suggestion(key, _KEYS)}", position)
    rules, output = settings.get("rules", "rules"), settings.get("output", "generated")
    rules = [rules] if isinstance(rules, str) else rules
    if not (rules and isinstance(rules, list) and all(isinstance(x, str) for x in rules)):
        raise UserError("`rules` must be a path or a list of paths", position)
    if not isinstance(output, str):
        raise UserError("`output` must be a path", position)
    reference = settings.get("reference")
    if not (reference is None or (isinstance(reference, str) and reference.endswith(".md"))):
        raise UserError("`reference` must be the path of a file that ends in .md", position)
    return Config(
        tuple(path.parent / rule for rule in rules),
        path.parent / output,
        path.parent / reference if reference else None,
    )
