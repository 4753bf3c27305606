"""What is known of one rule once it has been examined, in the words that every view uses."""

import ast
import enum
import math
import os
import textwrap
from dataclasses import dataclass, replace
from functools import cached_property

from ..code_checks.examine import Outcome, draft, shipped
from ..errors import Position
from ..passes.program import Program
from ..registry.rule import Rule
from ..targets.numpy.bodies import vjp_body
from ..verify.scope import listed
from ..verify.verdict import Accuracy, Report, Verdict
from . import parts

_LONGEST_CALL = 60
_MEASURED = "These limits were measured. To choose others, state `limits` in the rule."
_PROOFS = Verdict.PROVED, Verdict.AT_SHAPES


class Standing(enum.Enum):
    """The verdict and the accuracy together, weakest first."""

    REFUTED = "refuted"
    UNDECIDED = "undecided"
    INACCURATE = "inaccurate"
    TESTED = "tested"
    AT_SHAPES = "proved-at-shapes"
    LIMITED = "proved, with limits"
    PROVED = "proved"


def location(rule: Rule) -> Position:
    """Relative to the working directory, if the file is under it."""
    position = rule.position
    return replace(position, file=position.file.removeprefix(os.getcwd() + os.sep))


@dataclass(frozen=True)
class Dossier:
    program: Program
    outcome: Outcome

    @property
    def rule(self) -> Rule:
        return self.program.rule

    @property
    def report(self) -> Report:
        return self.outcome.report

    @property
    def standing(self) -> Standing:
        report = self.report
        if report.exceeds_limits:
            return Standing.INACCURATE
        if report.verdict is Verdict.PROVED and report.limits:
            return Standing.LIMITED
        return Standing(report.verdict.value)

    @cached_property
    def shipped(self) -> Program:
        """With the formulas that vjpgen found, and the limits that it measured."""
        return shipped(self.program, self.report)

    @cached_property
    def text(self) -> str | None:
        """The module, or what it would be if the rule passed and had one."""
        return self.outcome.module.text if self.outcome.module else draft(self.shipped)

    @cached_property
    def saved(self) -> list[str]:
        """The arrays that the pullback of `vjp` keeps alive, by their names in the module."""
        return vjp_body(self.shipped).saved

    def function(self, name: str) -> str:
        """One function of the module, without its docstring."""
        lines = (self.text or "").splitlines()
        for node in ast.walk(ast.parse(self.text or "")):
            if isinstance(node, ast.FunctionDef) and node.name == name:
                first = node.body[0]
                told = range(first.lineno - 1, first.end_lineno or 0)
                span = range(node.lineno - 1, node.end_lineno or 0)
                kept = (lines[i] for i in span if not (ast.get_docstring(node) and i in told))
                return textwrap.dedent("\n".join(kept))
        return ""

    def found(self) -> dict[str, str]:
        """The forward and the backward that vjpgen found, as equations."""
        formulas = parts.formulas(self.shipped.rule)
        return {key: formulas[key] for key, _ in self.report.found}

    def accuracy(self) -> str:
        report = self.report
        if report.accuracy is Accuracy.UNCHECKED:
            return "Not checked."
        return "Inaccurate." if report.exceeds_limits else report.accuracy_claim()

    @property
    def has_measured_limits(self) -> bool:
        return self.report.passes and bool(self.report.measured_limits)

    def worst_errors(self) -> list[str]:
        sentences = []
        for worst in self.report.worst_errors + self.report.other_losses:
            size = f"{worst.error:.2g}" if math.isfinite(worst.error) else "unbounded"
            call = worst.where.partition(", with cotangent")[0]
            where = f", {call}" * (0 < len(call) <= _LONGEST_CALL)
            which = "Error of" if worst in self.report.other_losses else "Worst sampled error in"
            sentences.append(f"{which} {worst.precision}: {size}{where}.")
        return sentences

    def facts(self) -> dict[str, list[str]]:
        """All but the formulas, as sentences in which backticks mark code."""
        rule, report = self.rule, self.report
        how = f"By the {listed(report.prover.split(', '))} prover{'s' * (',' in report.prover)}."
        proof = [replace(report, exceeds_limits=False).claim()] * report.holds
        proof += [how] * (report.verdict in _PROOFS) + [report.source] * bool(report.source)
        domain, saved = parts.domain(rule), ", ".join(f"`{name}`" for name in self.saved)
        facts = {
            "Inputs": [", ".join(f"`{name}`" for name in rule.inputs)] * bool(rule.params),
            "Outputs": [f"`{parts.outputs(rule)}`"] * bool(rule.outputs),
            "Shapes": [f"`{parts.shapes(rule)}`"] * bool(parts.shapes(rule)),
            "Domain": [f"`{domain}`" if domain else "Wherever the definition is defined."],
            "Kinks": [f"Where `{x}`: `{y}`" for x, y in parts.kinks(rule)] or ["None stated."],
            "Proof": proof,
            "Assumes": [", ".join(f"`{name}`" for name in report.assumes)] * bool(report.assumes),
            "Accuracy": [
                self.accuracy(),
                *[_MEASURED] * self.has_measured_limits,
                *self.worst_errors(),
            ],
            "Saved": [saved or "No array."],
            "Source": [f"`{location(rule)}`"],
        }
        return {title: sentences for title, sentences in facts.items() if sentences}
