"""The mutants of a built-in rule, and what becomes of each."""

import ast
import enum
from dataclasses import dataclass, replace
from functools import cache, lru_cache

from vjpgen.audit.examine import audited, draft, examine, program_of
from vjpgen.audit.running import Loaded, quietly
from vjpgen.errors import UserError
from vjpgen.registry.registry import built_in_rules
from vjpgen.registry.rule import Rule
from vjpgen.registry.spec import Key
from vjpgen.verify.claims import Subject
from vjpgen.verify.corrections import derived_backward, variant
from vjpgen.verify.verdict import Report
from vjpgen.verify.verify import Verification, verification

from .edits import Edit, edits
from .judge import Judge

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
    rule: str
    key: Key
    edit: Edit

    def __str__(self) -> str:
        return f"{self.rule}: {'.'.join(self.key)}, {self.edit.description}"


@cache
def _written_out(name: str) -> Rule:
    """With its backward as a formula, where that was left to be derived."""
    rule = built_in_rules()[name]
    text = None if rule.declaration.spec.backward else derived_backward(rule)
    try:
        return variant(rule, backward={"": text}) if text else rule
    except UserError:
        return rule


def _text(rule: Rule) -> str:
    return draft(program_of(rule)) or ""


def mutants(name: str) -> list[Mutant]:
    rule = _written_out(name)
    spec, inputs = rule.declaration.spec, list(rule.inputs)
    texts: dict[Key, str] = {("forward",): spec.forward} if spec.forward else {}
    texts |= {("backward", x) if x else ("backward",): y for x, y in (spec.backward or {}).items()}
    found = [
        Mutant(name, key, edit)
        for key, text in texts.items()
        for edit in edits(rule.declaration.source(text, *key).statements, inputs)
    ]
    functions = ast.parse(_text(built_in_rules()[name])).body
    printed = [
        Mutant(name, SOURCE, edit)
        for function in functions
        if isinstance(function, ast.FunctionDef)
        for edit in edits([function], inputs, _SOURCE_MUTANTS)
    ]
    return found + printed


@lru_cache(maxsize=2)
def _original(name: str) -> Verification:
    return verification(Subject(program_of(built_in_rules()[name])))


@lru_cache(maxsize=2)
def judge_of(name: str) -> Judge:
    return Judge(_original(name), Loaded(_text(built_in_rules()[name])))


def _verified(mutant: Mutant) -> tuple[Report, str]:
    """The report on it, and its module's text."""
    if mutant.key == SOURCE:
        (function,) = mutant.edit.statements
        tree = ast.parse(_text(built_in_rules()[mutant.rule]))
        name = getattr(function, "name", None)
        tree.body = [function if getattr(x, "name", "") == name else x for x in tree.body]
        text = ast.unparse(tree)
        return audited(_original(mutant.rule), text), text
    rule = _written_out(mutant.rule)
    spec = rule.declaration.spec
    formula = (
        spec.forward
        if mutant.key == ("forward",)
        else (spec.backward or {})["".join(mutant.key[1:])]
    )
    source = replace(
        rule.declaration.source(formula or "", *mutant.key), statements=mutant.edit.statements
    )
    changed = variant(rule, {mutant.key: source})
    return examine(program_of(changed), corrects=False).report, _text(changed)


def fate(mutant: Mutant) -> tuple[Fate, str]:
    """Also what is known of why."""
    try:
        with quietly():
            report, text = _verified(mutant)
    except UserError as error:
        return Fate.MALFORMED, error.message
    except Exception as error:  # as the commands report it
        return Fate.UNDECIDED, f"the verifier failed with {error!r}"
    if not report.passes:
        return Fate.INACCURATE if report.holds else Fate(report.verdict.value), report.detail
    with quietly():
        fault = judge_of(mutant.rule).fault(Loaded(text))
    return (Fate.WRONG, fault) if fault else (Fate.EQUIVALENT, "")
