"""Verdicts and rules as the commands print them."""

import os
from dataclasses import replace
from typing import Any

from ..errors import Position
from ..registry.rule import Rule
from ..verify.verdict import Report


def _position(rule: Rule) -> Position:
    """Relative to the working directory, if the file is under it."""
    file, here = rule.position.file, os.getcwd() + os.sep
    return replace(rule.position, file=file.removeprefix(here))


def verdict_line(rule: Rule, report: Report) -> str:
    if report.passes:
        return f"{rule.name}: {report.verdict.value}: {report.scope}"
    return f"{_position(rule)}: {rule.name}: {report.verdict.value}: {report.detail}"


def verdict_record(rule: Rule, report: Report) -> dict[str, Any]:
    return {
        "name": rule.name,
        "verdict": report.verdict.value,
        "accuracy": "unchecked",
        "prover": report.prover,
        "scope": report.scope,
        "detail": report.detail,
        "file": _position(rule).file,
        "line": rule.position.line,
    }


def listing(rule: Rule) -> str:
    summary = " ".join(rule.declaration.spec.summary.split())
    return f"{rule.name}{rule.signature}" + f"\n    {summary}" * bool(summary)


def counted(count: int, noun: str) -> str:
    return f"{count} {noun}" + "s" * (count != 1)
