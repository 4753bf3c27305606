"""Everything that is checked of one rule, from its declaration to its module."""

from contextlib import suppress
from dataclasses import dataclass, replace
from functools import lru_cache
from pathlib import Path

from ..errors import Position, UserError
from ..passes.program import Program, build_program
from ..registry.registry import built_in_folder
from ..registry.rule import Rule
from ..targets.numpy.module import Module, render_module
from ..verify.assumptions import assumed_by
from ..verify.claims import Subject
from ..verify.corrections import correction, variant
from ..verify.deadline import OutOfTime, deadline
from ..verify.evidence import as_evidence, from_evidence
from ..verify.repairs import Repairs, with_formulas
from ..verify.verdict import Report, Verdict
from ..verify.verify import OUT_OF_TIME, Verification, verification
from .accuracy import Enough, Sound, with_accuracy
from .other_uses import with_other_uses
from .running import Loaded
from .source import with_source
from .stabilising import stabilised


@dataclass(frozen=True)
class Outcome:
    """A rule has a module only if it passes. `evidence` is what its proof leaves for the checks."""

    report: Report
    module: Module | None = None
    evidence: str = ""


def _is_users(position: Position) -> bool:
    return not Path(position.file).is_relative_to(built_in_folder())


def program_of(rule: Rule) -> Program:
    try:
        return build_program(rule)
    except RecursionError:
        raise rule.declaration.error("its formulas nest too deeply; split it into rules") from None
    except UserError as error:
        # A fault in the use of a built-in rule shows inside that rule, which is not the user's.
        position = error.position or rule.position
        raise UserError(error.message, position if _is_users(position) else rule.position) from None


@lru_cache(maxsize=4)  # for a key of the cache, and again to be checked
def draft(program: Program) -> str | None:
    """The module's text, but for what its docstring will claim.

    A rule that has no module of its own need not have names that would do for one.
    """
    try:
        return render_module(program, Report(Verdict.UNDECIDED)).text
    except UserError:
        if program.rule.declaration.spec.module:
            raise
        return None


def audited(found: Verification, text: str, enough: Enough | None = None) -> Report:
    """The report on a rule that holds, once its module's text is checked too."""
    module = Loaded(text)
    report = with_source(found, module)
    if not report.passes:
        return report
    sound: list[Sound] = []
    report = with_accuracy(report, found.subject, found.cases, module, enough, sound)
    return with_other_uses(report, found.subject, module, sound)


def shipped(program: Program, report: Report) -> Program:
    """With the formulas that were found for it, and the limits that were measured."""
    rule = with_formulas(program.rule, dict(report.found)) if report.found else program.rule
    if report.passes and report.limits and dict(report.limits) != rule.declaration.spec.limits:
        rule = variant(rule, limits=dict(report.limits))
    return program if rule is program.rule else program_of(rule)


def _report(found: Verification, text: str | None, corrects: bool) -> Report:
    """A built-in rule is held to the whole range, just as it is written."""
    program = found.subject.program

    def audit(other: Verification, enough: Enough | None) -> Report:
        own = text if other.subject.program is program else draft(other.subject.program)
        return audited(other, own or "", enough)

    repairs = Repairs(program.rule) if _is_users(program.rule.position) else None
    found = repairs.mended(found) if repairs else found
    if found.report.verdict is Verdict.REFUTED and corrects:
        with suppress(OutOfTime):
            return replace(found.report, correction=correction(program.rule))
    if not found.report.passes or text is None:
        return found.report
    return stabilised(program.rule, repairs, found, audit) if repairs else audit(found, None)


def examine(program: Program, evidence: str = "", corrects: bool = True) -> Outcome:
    """With the `evidence` of a proof of the same graphs, only the module's text is checked.

    `corrects` asks for the right formula of a rule that is refuted.
    """
    text, subject = draft(program), Subject(program)
    try:
        with deadline():
            found = from_evidence(subject, evidence) or verification(subject)
            report = _report(found, text, corrects)
            evidence = as_evidence(found) if report.passes and found.report.passes else ""
    except OutOfTime:
        report = OUT_OF_TIME
    except Exception as error:  # one rule's trouble must not hide the others' verdicts
        detail = f"the verifier failed with {error!r}; please report this rule as a bug"
        report = Report(Verdict.UNDECIDED, detail=detail)
    return outcome_of(program, report, evidence)


def outcome_of(program: Program, report: Report, evidence: str = "") -> Outcome:
    program = shipped(program, report)
    if report.holds:
        report = replace(report, assumes=assumed_by(program.vjp, program.stateless))
    wanted = report.passes and program.rule.declaration.spec.module
    return Outcome(report, render_module(program, report) if wanted else None, evidence)
