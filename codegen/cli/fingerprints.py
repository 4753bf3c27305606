"""Digests of all that a rule's proof, the check of its module and that module depend on."""

import hashlib
import platform
import re
import sys
from collections.abc import Iterable, Iterator
from functools import cache
from importlib import metadata, resources
from pathlib import Path

from ..code_checks.examine import draft
from ..ir.spelling import spelling
from ..passes.program import Program
from ..registry.portable import is_built_in
from ..registry.registry import built_in_rules
from ..registry.rule import Rule
from ..targets.numpy.layout import START_OF_CODE
from ..transforms.inline import inline
from ..verify.claims import Subject
from . import stages

_OF_MATHEMATICS = ("gmpy2", "mpmath", "numpy", "scipy", "sympy")
_OF_PRINTING = ("black", "jinja2")
# A formula counts by its graph, and the other two are only shown or tested.
_WORDING = {"definition", "forward", "backward", "tangent", "summary", "examples"}


def digest(*parts: str) -> str:
    return hashlib.sha256(repr(parts).encode(errors="backslashreplace")).hexdigest()


def _of_files(files: Iterable[Path], libraries: Iterable[str]) -> str:
    versions = map(metadata.version, libraries)
    return digest(sys.version, platform.machine(), *versions, *map(stages.text_of, files))


@cache
def _of_prover() -> str:
    return _of_files(stages.proving(), _OF_MATHEMATICS)


@cache
def _of_checker() -> str:
    return _of_files(stages.checking(), _OF_MATHEMATICS)


@cache
def _of_generator() -> str:
    templates = sorted(Path(str(resources.files("vjpgen.templates"))).glob("*.jinja"))
    return _of_files([*stages.generating(), *templates], _OF_MATHEMATICS + _OF_PRINTING)


@cache
def _named_by_transforms(is_users: bool) -> set[str]:
    """Among them are the operations that a graph can come to hold though no formula names them."""
    files = [*stages.differentiating(), *(stages.stabilising() if is_users else ())]
    return {x for y in files for x in re.findall(r'"(\w+)"', stages.text_of(y))}


def _spelt(*graphs: object) -> Iterator[str]:
    for word in spelling(graphs):
        is_own = isinstance(word, Rule) and not is_built_in(word)
        yield word if isinstance(word, str) else f"{type(word).__name__} {word.name} {is_own}"


@cache
def _of_formulas(rule: Rule) -> tuple[str, frozenset[Rule]]:
    """Also the rules that they use, with those that hold their primitives' gradients."""
    used = rule.formulas.operations
    rules = (op if isinstance(op, Rule) else built_in_rules().get(op.name) for op in used)
    keys = repr(rule.declaration.spec.model_dump(exclude={"summary"}))
    words = _spelt(rule, rule.formulas)
    return digest(str(rule.signature), keys, *words), frozenset(filter(None, rules))


def rules_behind(rule: Rule) -> set[Rule]:
    """Itself, and every rule that could have a part in it."""
    named = _named_by_transforms(not is_built_in(rule))
    waiting = [rule, *filter(None, map(built_in_rules().get, named))]
    found = set[Rule]()
    while waiting:
        if (used := waiting.pop()) not in found:
            found.add(used)
            waiting += _of_formulas(used)[1]
    return found


def of_sources(rule: Rule) -> str:
    """Quick to compute. It changes with every rule behind this one, and with the generator."""
    behind = sorted(_of_formulas(x)[0] for x in rules_behind(rule))
    text = rule.declaration.origin, repr(rule.declaration.spec)
    return digest(_of_generator(), *text, _of_formulas(rule)[0], *behind)


def of_proof(program: Program) -> str:
    """It changes with what is proved and with the prover, but not with wording or printing."""
    rule, subject = program.rule, Subject(program)
    keys = repr(rule.declaration.spec.model_dump(exclude=_WORDING))
    graphs = rule, rule.formulas, *subject.graphs, *subject.kinks, *subject.frozen.items()
    calls = str(rule.signature), repr(rule.params)
    return digest(_of_prover(), keys, *calls, *_spelt(*graphs))


def of_code(program: Program, proof: str) -> str:
    """It also changes with the module's code, and with what that is held against."""
    code = (draft(program) or "").rpartition(START_OF_CODE)[2]
    graphs = program.jvp, *(inline(limit.graph) for limit in program.rule.formulas.limits)
    return digest(_of_checker(), proof, code, *_spelt(*graphs))
