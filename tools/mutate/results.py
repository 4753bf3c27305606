"""What became of a rule's mutants. It is kept in a file, so that a run can be resumed."""

import hashlib
from dataclasses import dataclass
from pathlib import Path
from random import Random

from pydantic import TypeAdapter

from vjpgen.registry import registry

from .mutants import Fate, Original


@dataclass(frozen=True)
class Result:
    mutant: str
    kind: str
    fate: Fate
    why: str


_RESULTS = TypeAdapter(list[Result])


def _file(folder: Path, name: str) -> Path:
    """An edit of the rule makes it another file."""
    spec = registry.built_in_rules()[name].declaration.spec
    keys = spec.model_dump(exclude={"summary", "examples"}, exclude_defaults=True)
    return folder / f"{name}.{hashlib.sha256(repr(keys).encode()).hexdigest()[:12]}.json"


def _recorded(file: Path) -> list[Result] | None:
    """A wrong survivor is always tried again, since the verifier may have been mended."""
    try:
        results = _RESULTS.validate_json(file.read_bytes())
    except (OSError, ValueError):
        return None
    return None if any(x.fate is Fate.WRONG for x in results) else results


def results_of(name: str, most: int | None, seed: int, folder: Path | None) -> list[Result]:
    """For all of a rule's mutants, or for a sample of them."""
    file = _file(folder, name) if folder else None
    if file and (results := _recorded(file)) is not None:
        return results
    original = Original(name)
    mutants = original.mutants()
    if most is not None:
        mutants = Random(f"{seed} {name}").sample(mutants, min(most, len(mutants)))
    results = [Result(str(x), x.kind, *original.fate(x)) for x in mutants]
    if file:
        file.parent.mkdir(parents=True, exist_ok=True)
        file.write_bytes(_RESULTS.dump_json(results, indent=1))
    return results
