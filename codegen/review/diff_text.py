"""A diff as Markdown for a pull request, and as JSON."""

import difflib
from collections import Counter
from collections.abc import Iterable, Iterator
from dataclasses import asdict
from typing import Any

from . import parts
from .changes import Change, Diff, Kind
from .comparison import Comparison, Relation
from .dossier import location
from .edits import FORMULAS, Edit
from .markdown import block, code, plain, prose, table

_IN_WORDS = ("verdict", "accuracy", "scope", "summary", "tested")
_KINDS = {Kind.INDIRECT: "changed through another"}


def _names(names: Iterable[str]) -> str:
    return ", ".join(map(code, names))


def _meaning(comparison: Comparison) -> str:
    if witness := comparison.witness:
        arguments = _names(f"{name} = {value}" for name, value in witness.input.items())
        cotangent = f", with cotangent {code(f'g = {witness.cotangent}')}" * bool(witness.cotangent)
        values = f"{code(witness.of)} was {code(witness.old)}, and is now {code(witness.new)}"
        note = f", {plain(comparison.detail)}" * bool(comparison.detail)
        return f"**The two differ.** At {arguments}{cotangent}{note}: {values}."
    if comparison.relation is Relation.EQUIVALENT:
        proved = "Proved in exact arithmetic, on the calls that both take"
        return f"**The two are equivalent.** {proved}: {prose(comparison.detail)}."
    return f"**Undecided:** {prose(comparison.detail)}."


def _formulas(change: Change) -> str:
    lines = []
    for key in (x for x in FORMULAS if x in change.edits):
        edit = change.edits[key]
        absent = "# derived" if key == "backward" else "# the definition"
        is_one_sided = change.kind in (Kind.ADDED, Kind.REMOVED)
        old, new = ((x or absent * (not is_one_sided)).splitlines() for x in (edit.old, edit.new))
        lines.append(f"@@ {key} @@")
        for tag, start, stop, first, last in difflib.SequenceMatcher(None, old, new).get_opcodes():
            lines += [f"{' ' if tag == 'equal' else '-'} {x}" for x in old[start:stop]]
            lines += [f"+ {x}" for x in new[first:last] if tag != "equal"]
    return block("\n".join(lines), "diff") if lines else ""


def _rows(change: Change) -> str:
    def cell(key: str, text: str) -> str:
        return "none" if not text else prose(text) if key in _IN_WORDS else code(text)

    shown = {key: x for key, x in {**change.edits, **change.effects}.items() if key not in FORMULAS}
    if "verdict" in shown and not (change.kind is Kind.ADDED and not change.fails):
        shown.pop("scope", None)  # only a pass has one
    sides = {Kind.ADDED: ["new"], Kind.REMOVED: ["old"]}.get(change.kind, ["old", "new"])
    head = ["", *({"old": "Before", "new": "Now"}[side] for side in sides)]
    rows = [[key, *(cell(key, getattr(x, side)) for side in sides)] for key, x in shown.items()]
    return table(head, rows) if rows else ""


def _section(change: Change) -> Iterator[str]:
    rule = change.rule
    where = rule.declaration.origin if change.kind is Kind.REMOVED else str(location(rule))
    yield f"### {code(rule.name)}: {_KINDS.get(change.kind, change.kind.value)}"
    yield code(where) + f" uses {_names(change.through)}." * bool(change.through)
    if change.comparison:
        yield _meaning(change.comparison)
    if change.now and change.fails:
        fault, *pasted = change.now.report.fault().splitlines() or [""]
        yield f"**It fails, as {change.now.standing.value}:** {prose(fault)}"
        yield block("\n".join(x.strip() for x in pasted), "yaml") if pasted else ""
    yield _formulas(change)
    yield _rows(change)
    if change.modules not in ([], [rule.name]):
        yield f"Modules: {_names(change.modules)}."


def _overview(change: Change) -> list[str]:
    verdict = change.now.standing.value if change.now else ""
    relation = change.comparison.relation.value if change.comparison else ""
    return [
        code(change.rule.name),
        _KINDS.get(change.kind, change.kind.value),
        f"**{relation}**" if relation == Relation.DIFFER.value else relation,
        f"**{verdict}**" if change.fails else verdict,
    ]


def _moves(moved: dict[str, Edit]) -> Iterator[str]:
    by_move: dict[Edit, list[str]] = {}
    for name, move in moved.items():
        by_move.setdefault(move, []).append(name)
    for move, names in by_move.items():
        yield f"Moved from {code(move.old)} to {code(move.new)}: {_names(names)}."


def as_markdown(diff: Diff, revision: str) -> str:
    if not diff.changes:
        return "\n\n".join([f"No changes to any rule since {code(revision)}.", *_moves(diff.moved)])
    kinds, failing = Counter(x.kind for x in diff.changes), sum(x.fails for x in diff.changes)
    tally = ", ".join(f"{kinds[x]} {plain(_KINDS.get(x, x.value))}" for x in Kind if kinds[x])
    blocks = [
        f"## Rules since {code(revision)}",
        f"{tally}." + f" **{parts.counted(failing, 'rule')} failed.**" * bool(failing),
        table(["Rule", "Change", "Old and new", "Verdict"], map(_overview, diff.changes)),
        f"Modules affected: {_names(diff.modules) or 'none'}.",
        *_moves(diff.moved),
        *(text for change in diff.changes for text in _section(change)),
    ]
    return "\n\n".join(filter(None, blocks))


def _record(change: Change) -> dict[str, Any]:
    comparison, now = change.comparison, change.now
    return {
        "name": change.rule.name,
        "change": change.kind.value,
        "relation": comparison.relation.value if comparison else None,
        "detail": comparison.detail if comparison else "",
        "witness": asdict(comparison.witness) if comparison and comparison.witness else None,
        "passes": now.report.passes if now else None,
        "fault": now.report.fault() if now else "",
        "parts": {key: asdict(x) for key, x in {**change.edits, **change.effects}.items()},
        "through": change.through,
        "modules": change.modules,
    }


def as_record(diff: Diff, revision: str) -> dict[str, Any]:
    return {
        "revision": revision,
        "rules": [_record(change) for change in diff.changes],
        "modules": diff.modules,
        "moved": {name: asdict(move) for name, move in diff.moved.items()},
    }
