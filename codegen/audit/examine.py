"""Everything that is checked of one rule, from its declaration to its module."""

from dataclasses import dataclass
from pathlib import Path

from ..emit.module import Module, render_module
from ..errors import UserError
from ..optimize.program import Program, build_program
from ..registry.registry import built_in_folder
from ..registry.rule import Rule
from ..verify.verdict import Report, Verdict
from ..verify.verify import verify


@dataclass(frozen=True)
class Outcome:
    """A rule has a module only if it passes."""

    report: Report
    module: Module | None = None


def program_of(rule: Rule) -> Program:
    try:
        return build_program(rule)
    except RecursionError:
        raise rule.declaration.error("its formulas nest too deeply; split it into rules") from None
    except UserError as error:
        # A fault in the use of a built-in rule shows inside that rule, which is not the user's.
        position = error.position or rule.position
        built_in = Path(position.file).is_relative_to(built_in_folder())
        raise UserError(error.message, rule.position if built_in else position) from None


def examine(program: Program) -> Outcome:
    try:
        report = verify(program)
    except Exception as error:  # one rule's trouble must not hide the others' verdicts
        detail = f"the verifier failed with {error!r}; please report this rule as a bug"
        return Outcome(Report(Verdict.UNDECIDED, detail=detail))
    wanted = report.passes and program.rule.declaration.spec.module
    return Outcome(report, render_module(program, report) if wanted else None)
