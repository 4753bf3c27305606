"""The rules as they are in the working tree, and as they were at a git revision."""

import os
import sys
from collections.abc import Collection, Iterator, Sequence
from contextlib import ExitStack, contextmanager, suppress
from functools import cached_property
from importlib.machinery import ModuleSpec, SourceFileLoader
from pathlib import Path
from typing import Any

from ..code_checks.examine import program_of
from ..errors import UserError
from ..passes.program import Program
from ..registry.registry import built_in_folder, built_ins_from, load_rules
from ..review.dossier import Dossier
from ..review.edits import Rules
from .cache import Cache
from .config import project_root, read_config
from .git import Snapshot
from .pipeline import outcomes_of

_RULE_SUFFIXES = (".yaml", ".yml", ".py")


class Present:
    def __init__(self, paths: Sequence[Path], store: Cache) -> None:
        self.paths, self._store = paths, store
        self.is_built_in = [x.resolve() for x in paths] == [built_in_folder().resolve()]

    @cached_property
    def rules(self) -> Rules:
        return load_rules(self.paths)

    def program(self, name: str) -> Program:
        return program_of(self.rules[name])

    def dossiers(self, names: Collection[str]) -> dict[str, Dossier]:
        found = outcomes_of({x: self.rules[x] for x in sorted(names)}, self._store, self.paths)
        return {rule.name: Dossier(program_of(rule), outcome) for rule, outcome in found}


class _FormerImports:
    """Gives a Python rule file the modules of its repository as they were, constants and all."""

    def __init__(self, snapshot: Snapshot) -> None:
        self._snapshot = snapshot

    def _is_tracked(self, name: str, file: object) -> bool:
        is_own = name.partition(".")[0] in ("vjpgen", "__main__")
        is_source = isinstance(file, str) and file.endswith(".py")
        return is_source and not is_own and self._snapshot.has_file(Path(str(file)))

    def find_spec(self, name: str, path: Any = None, target: Any = None) -> ModuleSpec | None:
        specs = (x.find_spec(name, path, target) for x in sys.meta_path if x is not self)
        spec = next(filter(None, specs), None)
        if spec and self._is_tracked(name, spec.origin):
            spec.loader = SourceFileLoader(name, str(self._snapshot.export(Path(str(spec.origin)))))
        return spec

    def _unload(self) -> dict[str, Any]:
        root = str(self._snapshot.root)
        files = {x: getattr(y, "__dict__", {}).get("__file__") for x, y in sys.modules.items()}
        inside = [x for x, y in files.items() if root in str(y) and self._is_tracked(x, y)]
        return {name: sys.modules.pop(name) for name in inside}

    @contextmanager
    def installed(self) -> Iterator[None]:
        present = self._unload()
        sys.meta_path.insert(0, self)
        try:
            yield
        finally:
            sys.meta_path.remove(self)
            self._unload()
            sys.modules.update(present)


def former_paths(snapshot: Snapshot, paths: Sequence[Path], configured: bool) -> list[Path]:
    """Copies of the rules as they were: where the settings then had them, or before a rename."""
    settings = project_root() / "pyproject.toml"
    if configured and snapshot.has_file(settings) and (copy := snapshot.export(settings)):
        with suppress(UserError):  # broken settings say nothing of where the rules were
            then = (os.path.relpath(x, snapshot.folder) for x in read_config(copy).rules)
            paths = [snapshot.root / x for x in then] or paths
    moved = [x for path in paths for x in snapshot.renamed_into(path) if not configured]
    sources = [*paths, *(x for x in moved if x.suffix.lower() in _RULE_SUFFIXES)]
    copies = [*filter(None, map(snapshot.export, sources))]
    return [x for x in copies if not any(x != y and x.is_relative_to(y) for y in copies)]


class Past:
    """Where the rules are vjpgen's own, they are also the built-ins that they are linked to."""

    def __init__(
        self, snapshot: Snapshot, paths: Sequence[Path], store: Cache, is_built_in: bool
    ) -> None:
        self._snapshot, self._paths, self._store = snapshot, paths, store
        self._is_built_in = is_built_in and len(paths) == 1

    @contextmanager
    def _as_then(self) -> Iterator[None]:
        try:
            with ExitStack() as stack:
                if self._is_built_in:
                    stack.enter_context(built_ins_from(self._paths[0]))
                yield
        except UserError as error:
            copy, name = f"{self._snapshot.folder}{os.sep}", self._snapshot.name
            raise UserError(str(error).replace(copy, f"{name}:")) from None

    @cached_property
    def rules(self) -> Rules:
        with self._as_then(), _FormerImports(self._snapshot).installed():
            return dict(load_rules(self._paths))

    def program(self, name: str) -> Program:
        with self._as_then():
            return program_of(self.rules[name])

    def dossiers(self, names: Collection[str]) -> dict[str, Dossier]:
        with self._as_then():  # which another process would know nothing of
            found = outcomes_of({x: self.rules[x] for x in sorted(names)}, self._store, None)
            return {rule.name: Dossier(program_of(rule), outcome) for rule, outcome in found}
