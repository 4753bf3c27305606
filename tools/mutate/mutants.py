"""The mutants of a built-in rule, and what becomes of each."""

import ast
import enum
from dataclasses import dataclass, replace
from functools import cache, cached_property

from vjpgen import errors
from vjpgen.code_checks import examine, running
from vjpgen.registry import registry, rule
from vjpgen.verify import claims, corrections, deadline, verify

from .edits import Edit, edits
from .judge import Judge

Key = tuple[str, ...]

SOURCE = ("module",)
_SOURCE_MUTANTS = 1  # for each function, since a module repeats each formula several times


class Fate(enum.Enum):
    MALFORMED = "malformed"
    REFUTED = "refuted"
    UNDECIDED = "undecided"
    INACCURATE = "inaccurate"
    EQUIVALENT = "passed, and right"
    WRONG = "passed, but WRONG"


@dataclass(frozen=True)
class Mutant:
    """`formula` is the text that the edit is of."""

    key: Key
    formula: str
    edit: Edit

    @property
    def kind(self) -> str:
        return "in a module's text" if self.key == SOURCE else self.edit.kind

    def __str__(self) -> str:
        return f"{'.'.join(self.key)}, {self.edit.description}"


class Original:
    """A built-in rule, with what all its mutants share."""

    def __init__(self, name: str) -> None:
        self._rule = registry.built_in_rules()[name]

    @cached_property
    def _written_out(self) -> rule.Rule:
        """With its backward as a formula, where that was left to be derived."""
        if self._rule.declaration.spec.backward:
            return self._rule
        text = corrections.derived_backward(self._rule)
        try:
            return corrections.variant(self._rule, backward={"": text}) if text else self._rule
        except errors.UserError:
            return self._rule

    @cached_property
    def _subject(self) -> claims.Subject:
        return claims.Subject(examine.program_of(self._rule))

    @cached_property
    def _text(self) -> str:
        return examine.draft(self._subject.program) or ""

    @cached_property
    def _verified(self) -> verify.Verification:
        return verify.verification(self._subject)

    @cached_property
    def judge(self) -> Judge:
        return Judge(self._verified, running.Loaded(self._text))

    def mutants(self) -> list[Mutant]:
        declaration, inputs = self._written_out.declaration, list(self._rule.inputs)
        spec = declaration.spec
        texts: dict[Key, str] = {("forward",): spec.forward} if spec.forward else {}
        for name, text in (spec.backward or {}).items():
            texts[("backward", name) if name else ("backward",)] = text
        written = [
            Mutant(key, text, edit)
            for key, text in texts.items()
            for edit in edits(declaration.source(text, *key).statements, inputs)
        ]
        printed = [
            Mutant(SOURCE, self._text, edit)
            for function in ast.parse(self._text).body
            if isinstance(function, ast.FunctionDef)
            for edit in edits([function], inputs, _SOURCE_MUTANTS)
        ]
        return written + printed

    def _verification(self, mutant: Mutant) -> tuple[verify.Verification, str]:
        """Also its module's text, which is not printed for one that fails."""
        if mutant.key == SOURCE:
            (function,) = mutant.edit.statements
            tree, name = ast.parse(self._text), getattr(function, "name", None)
            tree.body = [function if getattr(x, "name", "") == name else x for x in tree.body]
            return self._verified, ast.unparse(tree)
        source = self._written_out.declaration.source(mutant.formula, *mutant.key)
        source = replace(source, statements=mutant.edit.statements)
        program = examine.program_of(corrections.variant(self._written_out, {mutant.key: source}))
        found = verify.verification(claims.Subject(program), as_built_in=True)
        return found, (examine.draft(program) or "") if found.report.passes else ""

    def _fate(self, mutant: Mutant) -> tuple[Fate, str]:
        found, text = self._verification(mutant)
        if not text:
            if found.report.passes:
                return Fate.UNDECIDED, "it passed, but has no module for the judge to run"
            return Fate(found.report.verdict.value), found.report.detail
        fault = cache(lambda: self.judge.fault(running.Loaded(text)))
        # Auditing a formula that holds and is right would only take time.
        if mutant.key != SOURCE and not fault():
            return Fate.EQUIVALENT, ""
        if not (report := examine.audited(found, text)).passes:
            return Fate.INACCURATE if report.holds else Fate(report.verdict.value), report.detail
        return (Fate.WRONG, where) if (where := fault()) else (Fate.EQUIVALENT, "")

    def fate(self, mutant: Mutant) -> tuple[Fate, str]:
        """Also what is known of why."""
        try:
            with running.quietly(), deadline.deadline():
                return self._fate(mutant)
        except errors.UserError as error:
            return Fate.MALFORMED, error.message
        except (Exception, deadline.OutOfTime) as error:  # as the commands report them
            return Fate.UNDECIDED, f"the verifier failed with {error!r}"
