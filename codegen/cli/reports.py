"""Verdicts and rules as the commands print them."""

import math
import os
from dataclasses import replace
from typing import Any

from ..errors import Position
from ..registry.rule import Rule
from ..verify.verdict import Accuracy, Report


def _position(rule: Rule) -> Position:
    """Relative to the working directory, if the file is under it."""
    file, here = rule.position.file, os.getcwd() + os.sep
    return replace(rule.position, file=file.removeprefix(here))


def verdict_line(rule: Rule, report: Report) -> str:
    is_inaccurate = report.accuracy is Accuracy.INACCURATE
    if report.passes:
        claims = f"{report.scope}. {report.accuracy_claim()}".strip()
        return f"{rule.name}: {report.verdict.value}: {claims}"
    verdict = report.accuracy if is_inaccurate else report.verdict
    detail = ". ".join(filter(None, [report.detail, report.correction]))
    return f"{_position(rule)}: {rule.name}: {verdict.value}: {detail}"


def verdict_record(rule: Rule, report: Report) -> dict[str, Any]:
    return {
        "name": rule.name,
        "verdict": report.verdict.value,
        "accuracy": report.accuracy.value,
        "prover": report.prover,
        "scope": report.scope,
        "detail": report.detail,
        "file": _position(rule).file,
        "line": rule.position.line,
        "passes": report.passes,
        "source": report.source,
        "correction": report.correction,
        "limits": dict(report.limits),
        # JSON has no infinity, which is the error of a result that is not finite.
        "worst_errors": {
            x.precision: {"error": x.error if math.isfinite(x.error) else None, "where": x.where}
            for x in report.worst_errors
        },
    }


def listing(rule: Rule) -> str:
    summary = " ".join(rule.declaration.spec.summary.split())
    return f"{rule.name}{rule.module_signature}" + f"\n    {summary}" * bool(summary)


def counted(count: int, noun: str) -> str:
    return f"{count} {noun}" + "s" * (count != 1)
