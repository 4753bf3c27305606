"""Finds the git repository that holds a path, whatever a hook has put in the environment."""

import os
import subprocess
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from pathlib import Path

from ..errors import Position, UserError

_Done = subprocess.CompletedProcess[bytes]
# They describe one repository, and perhaps only as seen from the folder where its hook began.
_LOCAL = (
    *("GIT_DIR", "GIT_WORK_TREE", "GIT_IMPLICIT_WORK_TREE", "GIT_COMMON_DIR", "GIT_PREFIX"),
    *("GIT_INDEX_FILE", "GIT_OBJECT_DIRECTORY", "GIT_ALTERNATE_OBJECT_DIRECTORIES"),
)
_STATES = {"?": "untracked", "A": "untracked", "!": "ignored", "D": "deleted"}


class NoRepository(UserError):
    pass


def _git(folder: Path, environment: Mapping[str, str], *args: str) -> _Done:
    command = ["git", "-C", str(folder), *args]
    english = {**environment, "LC_ALL": "C"}
    try:
        return subprocess.run(command, env=english, capture_output=True, check=False)
    except FileNotFoundError:
        raise UserError("this command needs git, which is not on the PATH; install it") from None


def _complaint(done: _Done) -> str:
    first = done.stderr.decode(errors="replace").strip().partition("\n")[0]
    return first.removeprefix("fatal: ")


def _places(folder: Path, environment: Mapping[str, str]) -> list[Path] | str:
    """The top of the working tree and git's own folder, or else git's complaint."""
    done = _git(folder, environment, "rev-parse", "--show-toplevel", "--absolute-git-dir")
    lines = done.stdout.splitlines()
    return _complaint(done) if done.returncode else [Path(os.fsdecode(x)).resolve() for x in lines]


@dataclass(frozen=True)
class Repository:
    root: Path
    _environment: Mapping[str, str]

    @classmethod
    def holding(cls, path: Path) -> "Repository":
        """The path need not exist."""
        path, environment = path.resolve(), {x: y for x, y in os.environ.items() if x not in _LOCAL}
        found = _places(next(x for x in (path, *path.parents) if x.is_dir()), environment)
        # With GIT_DIR alone, as in a worktree's hook, git takes any folder for the top. So it is
        # believed only for a working tree that is kept apart from its repository.
        told = _places(Path(), os.environ) if "GIT_DIR" in os.environ else ""
        if not isinstance(told, str) and path.is_relative_to(told[0]):
            is_apart = isinstance(found, str) or (
                "GIT_WORK_TREE" in os.environ
                and found[1] != told[1]
                and told[0].is_relative_to(found[0])
            )
            found = told if is_apart else found
        if isinstance(found, str):
            kind = NoRepository if found.startswith("not a git repository") else UserError
            message = f"this command compares with a git revision, but git says: {found}"
            raise kind(message, Position(os.path.relpath(path)))
        root, own = found
        environment |= {"GIT_DIR": str(own), "GIT_WORK_TREE": str(root)}
        # `git commit --all` and `git commit FILE` stage into an index of their own.
        index = (root / os.environ.get("GIT_INDEX_FILE", own / "index")).resolve()
        if index.parent == own:
            environment["GIT_INDEX_FILE"] = str(index)
        return cls(root, environment)

    def git(self, *args: str) -> _Done:
        return _git(self.root, self._environment, *args)

    def read(self, what: str, *args: str) -> bytes:
        done = self.git(*args)
        if done.returncode:
            raise UserError(f"git cannot read {what}: {_complaint(done)}")
        return done.stdout

    def unstaged(self, paths: Iterable[Path]) -> dict[Path, str]:
        """How each file at or under these resolved paths differs from the index, if it does."""
        inside = [str(x.relative_to(self.root)) for x in paths if x.is_relative_to(self.root)]
        command = "--no-optional-locks", "--literal-pathspecs", "status", "--porcelain", "-z"
        options = "--no-renames", "--untracked-files=all", "--ignored"
        rows = os.fsdecode(self.read("the index", *command, *options, "--", *inside)).split("\0")
        return {self.root / x[3:]: _STATES.get(x[1], "modified") for x in rows if x[1:2].strip()}
