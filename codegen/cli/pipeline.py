"""Takes each rule from its declaration to a verdict and a module, on all cores."""

import os
import signal
from collections.abc import Iterator, Sequence
from concurrent.futures import ProcessPoolExecutor
from dataclasses import dataclass
from functools import cache, partial
from pathlib import Path

from ..emit.module import Module, render_module
from ..errors import UserError
from ..optimize.program import Program, build_program
from ..registry.registry import built_in_folder, load_rules
from ..registry.rule import Rule
from ..verify.verdict import Report, Verdict
from ..verify.verify import verify

_FEWEST_FOR_WORKERS = 8


@dataclass(frozen=True)
class Outcome:
    """A rule has a module only if it passes."""

    report: Report
    module: Module | None


def checked_program(rule: Rule) -> tuple[Program, Report]:
    try:
        program = build_program(rule)
    except RecursionError:
        raise rule.declaration.error("its formulas nest too deeply; split it into rules") from None
    except UserError as error:
        # A fault in the use of a built-in rule shows inside that rule, which is not the user's.
        position = error.position or rule.position
        built_in = Path(position.file).is_relative_to(built_in_folder())
        raise UserError(error.message, rule.position if built_in else position) from None
    try:
        return program, verify(program)
    except Exception as error:  # one rule's trouble must not hide the others' verdicts
        detail = f"the verifier failed with {error!r}; please report this rule as a bug"
        return program, Report(Verdict.UNDECIDED, detail=detail)


def _outcome(rule: Rule, render: bool) -> Outcome:
    program, report = checked_program(rule)
    wanted = render and report.passes and rule.declaration.spec.module
    return Outcome(report, render_module(program, report) if wanted else None)


_load_once = cache(load_rules)


def _in_worker(paths: tuple[Path, ...], render: bool, name: str) -> Outcome:
    return _outcome(_load_once(paths)[name], render)  # rules hold closures, so cannot be sent


def outcomes(paths: Sequence[Path], render: bool) -> Iterator[tuple[Rule, Outcome]]:
    """Each rule in these files and folders, in the order of their names."""
    rules = load_rules(paths)
    if len(rules) < _FEWEST_FOR_WORKERS or os.cpu_count() == 1:
        yield from ((rule, _outcome(rule, render)) for rule in rules.values())
        return
    workers = min(len(rules), os.cpu_count() or 1, 16)
    # Ctrl-C then ends a worker at once, with no traceback.
    quietly = (signal.SIGINT, signal.SIG_DFL)
    pool = ProcessPoolExecutor(workers, initializer=signal.signal, initargs=quietly)
    try:
        found = pool.map(partial(_in_worker, tuple(paths), render), rules)
        yield from zip(rules.values(), found, strict=True)
    finally:
        pool.shutdown(cancel_futures=True)
