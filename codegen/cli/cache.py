"""Keeps the outcome of each rule that passed, so that it is not verified again."""

import contextlib
import os
from dataclasses import dataclass
from pathlib import Path

from pydantic import TypeAdapter

from ..code_checks.examine import Outcome
from ..registry.rule import Rule
from .config import project_root
from .fingerprints import digest


@dataclass(frozen=True)
class Entry:
    """An outcome, and the fingerprints under which all or part of it still holds."""

    outcome: Outcome
    sources: str = ""  # all of it
    code: str = ""  # its report
    proof: str = ""  # its evidence


_ENTRY = TypeAdapter(Entry)


class Cache:
    """One file for each rule and target. One that cannot be read or written only costs time."""

    def __init__(self, read_only: bool = False) -> None:
        self._folder, self._read_only = project_root() / ".vjpgen_cache", read_only

    def _path(self, rule: Rule, target: str) -> Path:
        return self._folder / digest(rule.declaration.origin, rule.name, target)[:32]

    def read(self, rule: Rule, target: str) -> Entry | None:
        try:
            checksum, _, text = self._path(rule, target).read_text(encoding="utf-8").partition("\n")
            return _ENTRY.validate_json(text) if checksum == digest(text) else None
        except (OSError, ValueError):
            return None

    def write(self, rule: Rule, target: str, entry: Entry) -> None:
        if self._read_only:
            return
        path = self._path(rule, target)
        with contextlib.suppress(OSError, ValueError):
            text = _ENTRY.dump_json(entry).decode()
            self._folder.mkdir(exist_ok=True)
            (self._folder / ".gitignore").write_text("*\n", encoding="utf-8")
            partial = path.with_suffix(f".{os.getpid()}")  # another run may be reading it
            partial.write_text(f"{digest(text)}\n{text}", encoding="utf-8")
            partial.replace(path)
