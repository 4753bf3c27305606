"""Reads a git revision's files into a folder elsewhere. Nothing in the repository is written."""

import os
import posixpath
from collections.abc import Iterator
from functools import cached_property
from pathlib import Path, PurePosixPath

from ..errors import Position, UserError
from .repository import Repository

_LINK, _SUBMODULE = "120000", "160000"
_MOST_LINKS = 8


class Snapshot:
    """With no revision it is of HEAD, which before the first commit has no files."""

    def __init__(self, repository: Repository, revision: str | None, scratch: Path) -> None:
        root, git = repository.root, repository.git
        self.root, self.name, self._repository = root, revision or "HEAD", repository
        self.folder = scratch.resolve() / (root.name or "root")
        asked = "rev-parse", "--verify", "--quiet", "--end-of-options"
        found = git(*asked, self.name).stdout.decode(errors="replace").strip()
        # In two steps, since a suffix would become a part of a search such as `:/message`.
        self._commit = git(*asked, f"{found}^{{commit}}").stdout.decode().strip()
        if not self._commit.isalnum() and revision is not None:
            hint = f"; for a path, write `vjpgen diff HEAD {revision}`" * os.path.exists(revision)
            raise UserError(f"'{revision}' is not one commit of the repository at {root}{hint}")

    def _read(self, *args: str) -> bytes:
        return self._repository.read(self.name, *args)

    @cached_property
    def _entries(self) -> dict[str, tuple[str, str]]:
        """The mode and the object of each file."""
        listing = self._read("ls-tree", "-r", "-z", self._commit) if self._commit else b""
        rows = (os.fsdecode(row).split("\t", 1) for row in listing.split(b"\0") if row)
        safe = ((x.split(), name) for x, name in rows if ".." not in PurePosixPath(name).parts)
        return {name: (mode, blob) for (mode, _, blob), name in safe}

    def _relative(self, path: Path) -> PurePosixPath:
        if not path.resolve().is_relative_to(self.root):
            message = f"this is outside the repository at {self.root}, so it has no {self.name}"
            raise UserError(message, Position(str(path)))
        return PurePosixPath(path.resolve().relative_to(self.root).as_posix())

    def has_file(self, path: Path) -> bool:
        return (
            path.resolve().is_relative_to(self.root) and str(self._relative(path)) in self._entries
        )

    def _content(self, name: str) -> bytes | None:
        """A link is followed, as it would have been then."""
        for _ in range(_MOST_LINKS):
            if name not in self._entries:
                untracked = self.root / name
                return untracked.read_bytes() if untracked.is_file() else None
            mode, blob = self._entries[name]
            if mode == _SUBMODULE:
                message = "this is a submodule; run `vjpgen diff` inside it"
                raise UserError(message, Position(os.path.relpath(self.root / name)))
            content = self._read("cat-file", "blob", blob)
            if mode != _LINK:
                return content
            name = posixpath.normpath(posixpath.join(posixpath.dirname(name), os.fsdecode(content)))
        return None

    def export(self, path: Path) -> Path | None:
        """A copy of a file or a folder of the working tree as it was, if it was there."""
        relative = self._relative(path)
        for name in (x for x in self._entries if PurePosixPath(x).is_relative_to(relative)):
            if (content := self._content(name)) is not None:
                (self.folder / name).parent.mkdir(parents=True, exist_ok=True)
                (self.folder / name).write_bytes(content)
        return self.folder / relative if (self.folder / relative).exists() else None

    def renamed_into(self, path: Path) -> Iterator[Path]:
        """The former paths of the files that git knows to have moved to or under this one."""
        options = "--find-renames", "--diff-filter=R", "--name-status", "-z"
        listing = self._read("diff-index", *options, self._commit) if self._commit else b""
        words, relative = os.fsdecode(listing).split("\0"), self._relative(path)
        for old, new in zip(words[1::3], words[2::3], strict=False):
            if PurePosixPath(new).is_relative_to(relative):
                yield self.root / old
