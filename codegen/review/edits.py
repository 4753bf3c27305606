"""What was edited between two revisions of some rules, apart from layout and comments."""

import dataclasses
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from typing import Any

from ..ir.graph import Block, applications
from ..ir.spelling import spelling
from ..passes.program import Program
from ..registry.portable import to_portable
from ..registry.rule import Param, Rule
from ..verify.claims import Subject
from . import parts

Rules = Mapping[str, Rule]

FORMULAS = ("definition", "forward", "backward")
# These change what a reader is told, and nothing that is verified.
WORDING = ("summary",)


@dataclass(frozen=True)
class Edit:
    """Either text is empty where the rule says nothing."""

    old: str
    new: str


def operations(graph: Block) -> str:
    """The same for two graphs that apply the same operations, whatever they call their values."""
    return " ".join(map(str, spelling(graph, named=False)))


def _spelling(graph: Block) -> str:
    """With the author's names. A parameter that is not used leaves no mark."""
    return " ".join(map(str, spelling((graph.nodes, graph.results))))


def _graphs(rule: Rule) -> dict[str, list[Block]]:
    formulas, spec = rule.formulas, rule.declaration.spec
    return {
        "definition": [formulas.definition],
        "forward": [formulas.forward] * bool(spec.forward),
        "backward": [*filter(None, [formulas.backward])],
        "tangent": [*filter(None, [formulas.tangent])],
        "output_shape": [*filter(None, [formulas.output_shape])],
        "domain": [x.graph for x in formulas.domain],
        "kinks": [x.graph for x in formulas.kinks],
        "limits": [x.graph for x in formulas.limits],
    }


def _meanings(rule: Rule, rules: Rules) -> dict[str, object]:
    """For each key that holds formulas, what is left of it without its layout."""

    def meaning(graph: Block) -> tuple[str, list[bool]]:
        # `exp` may be the user's own rule, where `np.exp` is the built-in one.
        return _spelling(graph), [rules.get(x.op.name) is x.op for x in applications(graph)]

    found: dict[str, object] = {k: sorted(map(meaning, x)) for k, x in _graphs(rule).items()}
    found["limits"] = sorted((x.text, meaning(x.graph)) for x in rule.formulas.limits)
    return found


def _on_one_line(value: Any) -> str:
    if isinstance(value, Mapping):
        return "; ".join(f"{key}: {_on_one_line(item)}" for key, item in value.items())
    if isinstance(value, tuple | list):
        return ", ".join(map(_on_one_line, value))
    return "true" if value is True else " ".join(str(value or "").split())


def _param(param: Param) -> str:
    """The values that it takes."""
    said = ("name", "default", "kind", "choices", "samples")
    others = {key: x for key, x in dataclasses.asdict(param).items() if x and key not in said}
    values = " | ".join(sorted(map(repr, param.choices))) or param.kind.value
    return f"{param.name}: {values}" + f" ({_on_one_line(others)})" * bool(others)


def texts(rule: Rule) -> dict[str, str]:
    """Each part of a rule, as a reader is shown it."""
    spec = rule.declaration.spec
    # The signature and the shapes say what these do, in one way for YAML and Python.
    said = {"inputs", "optional", "defaults", "params", "signature", *FORMULAS}
    keys = spec.model_dump(exclude=said)
    return {
        **dict.fromkeys(FORMULAS, ""),
        **parts.formulas(rule),
        "signature": parts.signature(rule),
        "inputs": ", ".join(rule.inputs),
        "shapes": parts.shapes(rule),
        "params": "; ".join(map(_param, rule.params.values())),
        **{key: _on_one_line(value) for key, value in keys.items()},
        "kinks": "; ".join(f"where {where}: {value}" for where, value in parts.kinks(rule)),
        "module": "" if spec.module else "false",
    }


def _resolved(rule: Rule, key: str, text: str) -> str:
    """A Python formula with the value of each constant that it names."""
    is_python = (key,) in rule.declaration.functions
    return str(to_portable(rule)[rule.name][key]) if is_python else text


def edits(name: str, old_rules: Rules, new_rules: Rules) -> dict[str, Edit]:
    old, new = old_rules[name], new_rules[name]
    before, after = texts(old), texts(new)
    was, now = _meanings(old, old_rules), _meanings(new, new_rules)
    found = {}
    for key in before:
        edit = Edit(before[key], after[key])
        if key in was and was[key] == now[key]:
            continue
        if key in was and edit.old == edit.new:
            edit = Edit(_resolved(old, key, edit.old), _resolved(new, key, edit.new))
        if edit.old != edit.new:
            found[key] = edit
    return found


def _uses(rule: Rule, rules: Rules, built_in: bool) -> set[str]:
    """Those of these rules that a rule names. Built-in ones also stand for their primitives."""
    ops = rule.formulas.operations
    return {x.name for x in ops if x.name in rules and (built_in or rules[x.name] is x)}


def dependents(
    names: Iterable[str], revisions: Iterable[Rules], built_in: bool
) -> dict[str, list[str]]:
    """For each rule that uses any of these, however indirectly, those that it uses."""
    users: dict[str, set[str]] = {}
    for rules in revisions:
        for name, rule in rules.items():
            for used in _uses(rule, rules, built_in):
                users.setdefault(used, set()).add(name)
    found: dict[str, list[str]] = {}
    for name in sorted(names):
        reached, waiting = {name}, [name]
        while waiting:
            for user in users.get(waiting.pop(), set()) - reached:
                reached.add(user)
                waiting.append(user)
                found.setdefault(user, []).append(name)
    return found


def is_same_program(old: Program, new: Program) -> bool:
    """For two revisions of a rule that was not edited itself."""

    def spelt(program: Program) -> list[str]:
        subject = Subject(program)
        return [operations(x) for x in (*subject.graphs, *(graph for _, graph in subject.kinks))]

    return spelt(old) == spelt(new)
