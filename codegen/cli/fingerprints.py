"""Digests of everything that a rule's verdict and module depend on."""

import dataclasses
import hashlib
import platform
import sys
from collections.abc import Iterator
from functools import cache
from importlib import metadata, resources
from pathlib import Path
from typing import Any

from ..code_checks.examine import draft
from ..errors import Position
from ..ir.graph import Const, Operation, Var
from ..passes.program import Program
from ..registry.registry import built_in_rules
from ..registry.rule import Rule
from ..targets.numpy.layout import START_OF_CODE
from ..transforms.inline import inline
from ..verify.claims import Subject

_LIBRARIES = ("black", "jinja2", "mpmath", "numpy", "scipy", "sympy")
# A formula counts by its graph, and the other two are only shown or tested.
_WORDING = {"definition", "forward", "backward", "summary", "examples"}
# The passes bring in these operations, which no formula need name.
_OF_PASSES = (
    *("add", "subtract", "multiply", "times", "divide", "maximum", "minimum"),
    *("append", "getitem", "as_dtype", "copy", "unbroadcast", "unbroadcast_copy"),
)


def digest(*parts: str) -> str:
    return hashlib.sha256(repr(parts).encode(errors="backslashreplace")).hexdigest()


@cache
def _of_vjpgen() -> str:
    templates = Path(str(resources.files("vjpgen.templates")))
    files = [*Path(__file__).parents[1].rglob("*.py"), *templates.glob("*.jinja")]
    # An installed copy holds the built-in rules and modules too, which count only where used.
    own = (x for x in sorted(files) if x.parent.name not in ("generated", "_support"))
    versions = map(metadata.version, _LIBRARIES)
    texts = (x.read_text(encoding="utf-8") for x in own)
    return digest(sys.version, platform.machine(), *versions, *texts)


def _spelt(value: Any, numbers: dict[Var, int], used: set[Operation]) -> Iterator[str]:
    """Words that tell any two graphs apart. Where in a file they stand is left out."""
    if isinstance(value, Var):
        yield f"{value.name}%{numbers.setdefault(value, len(numbers))}"
    elif isinstance(value, Operation):
        used.add(value)
        is_own = isinstance(value, Rule) and value is not built_in_rules().get(value.name)
        yield f"{type(value).__name__} {value.name} {is_own}"
    elif isinstance(value, tuple):
        yield f"({len(value)}"
        for item in value:
            yield from _spelt(item, numbers, used)
    elif not dataclasses.is_dataclass(value) or isinstance(value, Const):
        yield repr(value)
    elif not isinstance(value, Position):
        yield type(value).__name__
        for field in dataclasses.fields(value):
            yield from _spelt(getattr(value, field.name), numbers, used)


@cache
def _of_formulas(rule: Rule) -> tuple[str, frozenset[Rule]]:
    """Also the rules that they use, with those that hold their primitives' gradients."""
    used: set[Operation] = set()
    words = [*_spelt(rule.formulas, {}, used)]
    rules = (op if isinstance(op, Rule) else built_in_rules().get(op.name) for op in used)
    keys = repr(rule.declaration.spec.model_dump(exclude={"summary"}))
    return digest(rule.name, str(rule.signature), keys, *words), frozenset(filter(None, rules))


def _of_text(rule: Rule) -> str:
    return digest(_of_vjpgen(), rule.declaration.origin, repr(rule.declaration.spec))


def rules_behind(rule: Rule) -> set[Rule]:
    """Itself, and every rule that could have a part in it."""
    waiting, found = [rule, *filter(None, map(built_in_rules().get, _OF_PASSES))], set[Rule]()
    while waiting:
        if (used := waiting.pop()) not in found:
            found.add(used)
            waiting += _of_formulas(used)[1]
    return found


def of_sources(rule: Rule) -> str:
    """Quick to compute. It changes with every rule behind this one."""
    behind = sorted(_of_formulas(x)[0] for x in rules_behind(rule))
    return digest(_of_text(rule), _of_formulas(rule)[0], *behind)


def of_program(program: Program) -> str:
    """Slower, but it changes only with what is verified, and not with how that is worded."""
    spec = program.rule.declaration.spec.model_dump(exclude=_WORDING)
    code = (draft(program) or "").rpartition(START_OF_CODE)[2]
    subject, limits = Subject(program), program.rule.formulas.limits
    graphs = (*subject.graphs, *subject.kinks, *(inline(limit.graph) for limit in limits))
    return digest(_of_vjpgen(), repr(spec), code, *_spelt(graphs, {}, set()))
