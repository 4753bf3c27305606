"""For a refuted rule, a backward that passes: derived from its definition, and then verified."""

import json
from collections import Counter
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import replace
from typing import Any

from ..errors import UserError
from ..ir.graph import Apply, Atom, Block, Const, If, Node, Var, reads, variables, walk
from ..ir.interpret import Values
from ..ir.liveness import prune
from ..passes.program import Program, build_program
from ..registry.formulas import parse_formulas
from ..registry.names import RuleNames
from ..registry.registry import built_in_rules
from ..registry.rule import Rule, declare
from ..stable.writing import as_formula, call_text, constant_text, tidied
from .claims import Subject
from .coverage import groups, is_elementwise
from .numeric.arrays import as_array
from .numeric.machine import NumericMachine
from .numeric.points import NO_VALUE, converted
from .numeric.samples import Sampler
from .numeric.search import drawn_trials
from .outcomes import OutOfReach
from .verify import cases_to_sample, verify

_LONGEST = 600
_CALLS = 60


class _TooInvolved(Exception):
    pass


def variant(rule: Rule, sources: dict[Any, Any] | None = None, **keys: Any) -> Rule:
    """The rule with other keys, or with other parsed formulas under the same keys."""
    old = rule.declaration
    functions = {key: x for key, x in old.functions.items() if key[0] not in keys}
    spec = old.spec.model_copy(update=keys)
    changed = declare(replace(old, spec=spec, functions={**functions, **(sources or {})}))
    own = {op.name: op for op in rule.formulas.operations if isinstance(op, Rule)}
    built_in = built_in_rules()
    if built_in.get(rule.name) is rule:
        built_in = {**built_in, rule.name: changed}
    names = RuleNames(changed, {**own, rule.name: changed}, built_in)
    changed.formulas = parse_formulas(changed, lambda x: replace(names, namespace=x.namespace))
    changed.params = rule.params
    return changed


class _Tracker(NumericMachine):
    def __init__(self) -> None:
        super().__init__()
        self.reached: set[Block] = set()

    def _run(self, block: Block, args: Sequence[Any], values: Values) -> list[Any]:
        self.reached.add(block)
        return super()._run(block, args, values)


def _reached_arms(subject: Subject, graph: Block) -> set[Block]:
    """Shape patterns rule out many arms, such as those of a matrix product for other ranks."""
    machine = _Tracker()
    if any(isinstance(node, If) for node in walk(graph.nodes)):
        cases = cases_to_sample(groups(subject))
        for trial in drawn_trials(subject, cases, _CALLS, Sampler(subject)):
            with suppress(*NO_VALUE):
                machine.run(graph, [*converted(subject, trial.call).values(), as_array(trial.g)])
    return machine.reached


class _Writer:
    """Writes a graph's gradients in the language of formulas."""

    def __init__(self, program: Program) -> None:
        out, _, *self._gradients = program.vjp.results
        subject = Subject(program)
        self._elementwise = is_elementwise(subject)
        self._texts: dict[Atom, str] = {x: x.name for x in program.vjp.params}
        self._texts.setdefault(out, "out")
        graph = prune(program.vjp, self._gradients)
        self._reached = _reached_arms(subject, graph)
        self._makers = {x: node for node in walk(graph.nodes) for x in node.results}
        self._uses = Counter([*reads(graph.nodes), *variables(self._gradients)])
        self._shared = {x for node in graph.nodes for x in node.results}
        self._taken, self._lines = set(self._texts.values()), list[str]()

    def formula(self) -> str:
        values = [self._text(x, outermost=True) for x in self._gradients]
        return as_formula(self._lines, ", ".join(values), "; ")

    def _text(self, atom: Atom, outermost: bool = False) -> str:
        if isinstance(atom, Const):
            return constant_text(atom)
        if atom not in self._texts:
            text = self._made_by(self._makers[atom], atom, outermost)
            if len(text) > 10 * _LONGEST:
                raise _TooInvolved
            short = len(tidied(text)) < 12
            if self._uses[atom] > 1 and atom in self._shared and not short:
                names = (atom.name, *(f"t{i}" for i in range(1, len(self._taken) + 2)))
                name = next(x for x in names if x and x not in {*self._taken, *built_in_rules()})
                self._taken.add(name)
                self._lines.append(f"{name} = {text}")
                text = name
            self._texts[atom] = text
        return self._texts[atom]

    def _made_by(self, node: Node, result: Var, outermost: bool) -> str:
        if isinstance(node, If):
            slot, arms = node.results.index(result), (node.then, node.orelse)
            if len(taken := self._reached.intersection(arms)) == 1:
                return self._text(taken.pop().results[slot], outermost)
            then, orelse = (self._text(arm.results[slot], outermost) for arm in arms)
            return f"({then} if {self._text(node.condition)} else {orelse})"
        if not isinstance(node, Apply):
            raise _TooInvolved
        name = node.op.name
        undone_anyway = name.startswith("unbroadcast") and (outermost or self._elementwise)
        if (
            undone_anyway
            or name in ("cotangent", "cotangents", "copy")
            or (name == "as_dtype" and outermost)
        ):
            return self._text(node.args[0], outermost)
        usual = (Const(x.default) for x in node.op.signature.parameters.values())
        defaults = [x == y for x, y in zip(node.args, usual, strict=False)]
        return call_text(node.op, [self._text(arg) for arg in node.args], defaults)


def written_backward(rule: Rule) -> str | None:
    """A rule's backward as one formula that reads no value of its forward but the output."""
    try:
        return _Writer(build_program(rule)).formula()
    except (UserError, OutOfReach, _TooInvolved, SyntaxError, RecursionError):
        return None


def derived_backward(rule: Rule) -> str | None:
    """The chain rule's formula for the gradients of the definition, if it is short enough."""
    with suppress(UserError):
        text = written_backward(variant(rule, forward=None, backward=None))
        return text if text and len(text) <= _LONGEST else None
    return None


def pasted(key: str, formula: str) -> str:
    """One line of a rule file."""
    text = formula if ":\n" in formula else formula.replace("\n", "; ")
    is_plain = ": " not in text and "\n" not in text
    return f"{key}: {text if is_plain else json.dumps(text, ensure_ascii=False)}"


def correction(rule: Rule) -> str:
    """A sentence with the formula, or nothing if none was found to pass."""
    text = derived_backward(rule)
    options: list[dict[str, Any]] = [{}, {"forward": None}]
    for keys in options[: 1 + bool(rule.declaration.spec.forward)] if text else ():
        try:
            if verify(build_program(variant(rule, backward={"": text}, **keys))).passes:
                change = "Leave out `forward`, and this" if keys else "This"
                return f"{change} is right in exact arithmetic:\n  {pasted('backward', str(text))}"
        except UserError:
            continue
    return ""
