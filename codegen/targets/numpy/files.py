"""Writes output without ever leaving half a file, or touching one that vjpgen did not write."""

import os
import re
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path

from ...errors import Position, UserError, raise_together
from .imports import SUPPORT_PACKAGE

_PARTIAL = ".vjpgen-partial"


@dataclass(frozen=True)
class Changes:
    """What it takes to bring a folder up to date."""

    write: dict[Path, bytes]
    remove: list[Path]


def _stamp(command: str, path: Path) -> bytes:
    """A file's first line. It holds the file's name, so that a renamed copy is the user's own."""
    name = re.sub(r"[\r\n]", " ", path.name)
    line = f"# {name}, written by `vjpgen {command}`."
    if path.suffix.lower() in (".md", ".html", ".htm"):
        line = f"<!-- {line[2:].replace('>', ' ')} -->"
    return f"{line}\n".encode(errors="replace")


def without_stamp(source: str) -> str:
    return re.sub(r"\A# .*, written by `vjpgen \w+`\.\n", "", source)


def _content(path: Path) -> bytes | None:
    if path.is_symlink() or not path.is_file():
        return None
    return path.read_bytes().replace(b"\r\n", b"\n")  # a Windows checkout is not stale


def is_written_by(command: str, path: Path) -> bool:
    return (_content(path) or b"").startswith(_stamp(command, path))


def _to_write(command: str, files: Mapping[Path, str], check: bool) -> dict[Path, bytes]:
    """To a check, which writes nothing, a file that has lost its stamp is merely stale."""
    write, errors = {}, []
    for path, text in files.items():
        content = _stamp(command, path) + text.encode()
        if not os.path.lexists(path) or is_written_by(command, path):
            if _content(path) != content:
                write[path] = content
        elif path.name == "__init__.py":
            pass  # the user's own makes it a package just as well
        elif check:
            write[path] = content
        else:
            message = f"`vjpgen {command}` did not write this, so will not replace it; move it away"
            errors.append(UserError(message, Position(str(path))))
    raise_together(errors)
    return write


def package_changes(
    folder: Path, files: Mapping[str, str], command: str = "gen", check: bool = False
) -> Changes:
    """The files to write, and the modules of rules that are gone."""
    paths = {folder / name: text for name, text in files.items()}
    remove = []
    for place in (folder, folder / SUPPORT_PACKAGE):
        others = (x for x in sorted(place.glob("*.py")) if x not in paths)
        remove += [x for x in others if is_written_by(command, x)]
    return Changes(_to_write(command, paths, check), remove)


def file_changes(command: str, path: Path, text: str, check: bool = False) -> Changes:
    return Changes(_to_write(command, {path: text}, check), [])


def apply_changes(changes: Changes) -> None:
    """Write everything under temporary names first, so that a failure changes nothing."""
    partials = {path: path.with_name(f".{path.name}{_PARTIAL}") for path in changes.write}
    try:
        for path, content in changes.write.items():
            path.parent.mkdir(parents=True, exist_ok=True)
            partials[path].unlink(missing_ok=True)
            partials[path].write_bytes(content)
        for path in changes.remove:
            path.unlink()
        for path, partial in partials.items():
            partial.replace(path)
    finally:
        for partial in partials.values():
            if partial.is_file():
                partial.unlink()
