"""What changed between two revisions of a set of rules, and what that means."""

import enum
from collections.abc import Callable, Collection, Mapping
from dataclasses import dataclass, field
from typing import Protocol

from ..passes.program import Program
from ..registry.rule import Rule
from .comparison import Comparison, Relation, compare
from .dossier import Dossier
from .edits import WORDING, Edit, Rules, dependents, edits, is_same_program, texts


class Revision(Protocol):
    @property
    def rules(self) -> Rules: ...

    def program(self, name: str) -> Program: ...

    def dossiers(self, names: Collection[str]) -> Mapping[str, Dossier]:
        """Verifies these rules, and no others."""


class Kind(enum.Enum):
    ADDED = "added"
    REMOVED = "removed"
    CHANGED = "changed"
    INDIRECT = "indirect"  # only rules that it uses were edited


@dataclass(frozen=True)
class Change:
    """`edits` holds what was written, and `effects` what follows from it."""

    rule: Rule
    kind: Kind
    edits: dict[str, Edit]
    effects: dict[str, Edit] = field(default_factory=dict)
    comparison: Comparison | None = None
    now: Dossier | None = None
    through: list[str] = field(default_factory=list)
    modules: list[str] = field(default_factory=list)

    @property
    def fails(self) -> bool:
        return bool(self.now and not self.now.report.passes)


@dataclass(frozen=True)
class Diff:
    """`moved` has the old and the new file of each rule that is in another one now."""

    changes: list[Change]
    moved: dict[str, Edit]

    @property
    def modules(self) -> list[str]:
        return sorted({name for change in self.changes for name in change.modules})


def _findings(dossier: Dossier) -> dict[str, str]:
    report = dossier.report
    return {
        "verdict": report.verdict.value,
        "scope": report.scope,
        "accuracy": report.accuracy.value,
        "saved": ", ".join(dossier.saved),
    }


def _effects(old: Dossier | None, new: Dossier) -> dict[str, Edit]:
    after = _findings(new)
    before = _findings(old) if old else dict.fromkeys(after, "")
    return {key: Edit(before[key], text) for key, text in after.items() if before[key] != text}


def _whole(rule: Rule, side: Callable[[str], Edit]) -> dict[str, Edit]:
    """A rule that was added or removed. Its signature names its inputs and params."""
    written = texts(rule).items()
    return {key: side(text) for key, text in written if text and key not in ("inputs", "params")}


def _urgency(change: Change) -> tuple[bool, int, str]:
    relation = change.comparison.relation if change.comparison else None
    order = [Relation.DIFFER, Relation.UNDECIDED, None, Relation.EQUIVALENT]
    return not change.fails, order.index(relation), change.rule.name


def difference(old: Revision, new: Revision, built_in: bool) -> Diff:
    """`built_in` says that these are vjpgen's own rules."""
    before, after = old.rules, new.rules
    kept = sorted(before.keys() & after.keys())
    added, removed = after.keys() - before.keys(), before.keys() - after.keys()
    edited = {name: found for name in kept if (found := edits(name, before, after))}
    altered = {name for name, found in edited.items() if found.keys() - WORDING}
    through = dependents({*added, *removed, *altered}, [before, after], built_in)
    reached = (name for name in kept if name in through and name not in altered)
    altered |= {x for x in reached if not is_same_program(old.program(x), new.program(x))}
    was, now = old.dossiers(altered), new.dossiers(altered | added)

    def modules(name: str) -> list[str]:
        users = (user for user, used in through.items() if name in used)
        # A user's module carries the rules that it uses, and a built-in one only their effect.
        users = (user for user in users if not built_in or user in {*altered, *added, *removed})
        return sorted(
            user
            for user in {name, *users}
            if any(user in x and x[user].declaration.spec.module for x in (before, after))
        )

    def change(name: str) -> Change:
        if name in removed:
            whole = _whole(before[name], lambda text: Edit(text, ""))
            return Change(before[name], Kind.REMOVED, whole, modules=modules(name))
        if name in added:
            kind, written = Kind.ADDED, _whole(after[name], lambda text: Edit("", text))
        else:
            kind, written = Kind.CHANGED if name in edited else Kind.INDIRECT, edited.get(name, {})
        return Change(
            after[name],
            kind,
            written,
            _effects(was.get(name), now[name]) if name in now else {},
            compare(was[name], now[name]) if name in was else None,
            now.get(name),
            through.get(name, []) if name in altered else [],
            modules(name),
        )

    files = {x: Edit(before[x].declaration.origin, after[x].declaration.origin) for x in kept}
    return Diff(
        sorted(map(change, {*added, *removed, *edited, *altered}), key=_urgency),
        {name: edit for name, edit in files.items() if edit.old != edit.new},
    )
