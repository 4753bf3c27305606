"""Verdicts and rules as the commands print them."""

import math
from typing import Any

from ..registry.rule import Rule
from ..review import parts
from ..review.dossier import location
from ..verify.verdict import Accuracy, Report


def verdict_line(rule: Rule, report: Report) -> str:
    is_inaccurate = report.accuracy is Accuracy.INACCURATE
    if report.passes:
        claims = f"{report.scope}. {report.accuracy_claim()}".strip()
        return f"{rule.name}: {report.verdict.value}: {claims}"
    verdict = report.accuracy if is_inaccurate else report.verdict
    return f"{location(rule)}: {rule.name}: {verdict.value}: {report.fault()}"


def verdict_record(rule: Rule, report: Report) -> dict[str, Any]:
    return {
        "name": rule.name,
        "verdict": report.verdict.value,
        "accuracy": report.accuracy.value,
        "prover": report.prover,
        "scope": report.scope,
        "detail": report.detail,
        "file": location(rule).file,
        "line": rule.position.line,
        "passes": report.passes,
        "source": report.source,
        "assumes": list(report.assumes),
        "correction": report.correction,
        "limits": dict(report.limits),
        "found": dict(report.found),
        # JSON has no infinity, which is the error of a result that is not finite.
        "worst_errors": {
            x.precision: {"error": x.error if math.isfinite(x.error) else None, "where": x.where}
            for x in report.worst_errors + report.other_losses
        },
    }


def listing(rule: Rule) -> str:
    return f"{parts.signature(rule)}\n    {parts.summary(rule)}".rstrip()
