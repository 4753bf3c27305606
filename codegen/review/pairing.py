"""Restates two versions of a rule over the arguments that they share, so one call fits both."""

import inspect
from collections.abc import Collection, Mapping
from dataclasses import dataclass, replace
from functools import cached_property

from ..ir.builder import Builder
from ..ir.graph import Block, Const, Var
from ..ir.liveness import prune
from ..passes.program import Program
from ..registry.rule import ANY_OTHER, REQUIRED, Formulas, Param, Rule
from ..registry.spec import ParamKind
from ..verify.cases import Case
from ..verify.claims import Subject


class Incomparable(Exception):
    """No call means the same to both versions."""


@dataclass(frozen=True)
class Version(Subject):
    """Cases and samples are chosen by the graphs of both versions, so they suit either.

    `names` gives the shared name of each argument of `original` that has one.
    """

    rival: Subject
    original: Rule
    names: Mapping[str, str]

    @cached_property
    def graphs(self) -> list[Block]:
        return [*Subject(self.program).graphs, *self.rival.graphs]

    def original_call(self, call: Case) -> Case:
        parameters = self.original.signature.parameters
        return {
            name: call[self.names[name]] if name in self.names else parameter.default
            for name, parameter in parameters.items()
        }


def _matched(lead: Rule, other: Rule) -> dict[str, str]:
    """The lead's name for each argument of the other's. The lead has no more inputs."""
    if (lead.variadic, lead.takes_list) != (other.variadic, other.takes_list):
        raise Incomparable("the two do not take their inputs in the same way")
    # Gradients come by position, so inputs that are renamed or reordered are matched by it.
    own = lead.inputs if set(lead.inputs) < set(other.inputs) else other.inputs
    names = dict(zip(own, lead.inputs, strict=False))
    names.update({x: x for x in other.arguments if x in lead.params and x not in names})
    for mine, theirs in zip(lead.arguments, other.arguments, strict=False):
        is_renamed = mine not in other.arguments and theirs not in lead.arguments
        if is_renamed and mine in lead.params and theirs in other.params:
            names[theirs] = mine
    return names


def _shared_param(param: Param, other: Param | None) -> Param:
    if param.kind is ParamKind.FLAG:  # a flag that a rule does not read is tried one way only
        return replace(param, kind=ParamKind.CHOICE, choices=(False, True))
    if param.kind is not ParamKind.CHOICE or not other or other.kind is not ParamKind.CHOICE:
        return param
    both = param.choices, other.choices
    listed = dict.fromkeys(value for choices in both for value in choices)
    shared = (x for x in listed if all(x in choices or ANY_OTHER in choices for choices in both))
    return replace(param, choices=tuple(shared))


def _shared_rule(lead: Rule, other: Rule, names: Mapping[str, str]) -> Rule:
    """It has no formulas yet."""
    theirs = {shared: name for name, shared in names.items()}
    spec, other_spec = lead.declaration.spec, other.declaration.spec
    for name in (x for x in lead.params if x not in theirs):
        if f"*{name}" in " ".join(lead.inputs.values()).split():
            raise Incomparable(f"the shapes depend on {name}, which the two do not share")
    keys = {
        "complex": spec.complex and other_spec.complex,
        "optional": tuple(x for x in spec.optional if theirs.get(x) in other_spec.optional),
    }
    parameters = [x for name, x in lead.signature.parameters.items() if name in theirs]
    declaration = replace(lead.declaration, spec=spec.model_copy(update=keys))
    shared = Rule(lead.name, inspect.Signature(parameters), declaration)
    shared.params = {
        name: _shared_param(param, other.params.get(theirs[name]))
        for name, param in lead.params.items()
        if name in theirs
    }
    return shared


def _restated(program: Program, shared: Rule, names: Mapping[str, str]) -> Program:
    rule = program.rule
    for name, parameter in rule.signature.parameters.items():
        if name not in names and parameter.default is REQUIRED:
            raise Incomparable(f"only one version takes {name}, which has no default")
    slots = {names.get(name): slot for slot, name in enumerate(rule.inputs)}

    def moved(graph: Block, has_gradients: bool = False) -> Block:
        builder, params = Builder(), {name: Var(name) for name in shared.arguments}
        args = [
            params[names[name]] if name in names else Const(parameter.default)
            for name, parameter in rule.signature.parameters.items()
        ]
        rest = [x.twin() for x in graph.params[len(args) :]]
        results = builder.copy(graph, [*args, *rest])
        if has_gradients:
            first = len(results) - len(rule.inputs)
            results = (*results[:first], *(results[first + slots[x]] for x in shared.inputs))
        return prune(builder.block([*params.values(), *rest], results))

    restated = Rule(shared.name, shared.signature, shared.declaration)
    definition = moved(rule.formulas.definition)
    domain = tuple(replace(x, graph=moved(x.graph)) for x in rule.formulas.domain)
    restated.formulas = Formulas(definition, definition, None, None, domain)
    restated.params = shared.params
    graphs = moved(program.vjp, True), moved(program.stateless, True)
    return replace(program, rule=restated, vjp=graphs[0], stateless=graphs[1], checks=())


def _lead_first(old: Program, new: Program) -> tuple[Program, Program]:
    return (old, new) if len(old.rule.inputs) < len(new.rule.inputs) else (new, old)


def changed_defaults(old: Program, new: Program) -> list[str]:
    """The shared names of the arguments that mean something else when they are left out."""
    lead, other = (x.rule for x in _lead_first(old, new))
    found = []
    for name, shared in _matched(lead, other).items():
        defaults = [x.signature.parameters[y].default for x, y in ((lead, shared), (other, name))]
        if REQUIRED not in defaults and defaults[0] != defaults[1]:
            found.append(shared)
    return found


def paired(old: Program, new: Program, left_out: Collection[str] = ()) -> tuple[Version, Version]:
    """The old and the new. An argument that is not shared, or is left out, takes its default."""
    lead, other = _lead_first(old, new)
    theirs = {x: y for x, y in _matched(lead.rule, other.rule).items() if y not in left_out}
    mine = {name: name for name in theirs.values()}
    shared = _shared_rule(lead.rule, other.rule, theirs)
    first, second = _restated(lead, shared, mine), _restated(other, shared, theirs)
    versions = (
        Version(first, Subject(second), lead.rule, mine),
        Version(second, Subject(first), other.rule, theirs),
    )
    return versions if lead is old else versions[::-1]
