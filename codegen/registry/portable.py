"""A user's rule as plain data in the YAML format, so that its module or a pickle can carry it."""

import ast
import copy
import enum
import math
from collections.abc import Mapping
from typing import Any

from ..errors import Position
from ..ir.graph import Const
from ..syntax.source import Source
from .names import RuleNames
from .registry import built_in_rules, link_rules
from .rule import Rule
from .spec import Declaration, validate

Portable = dict[str, dict[str, Any]]


def is_built_in(rule: Rule) -> bool:
    return built_in_rules().get(rule.name) is rule


def _with_those_used(rule: Rule) -> dict[str, Rule]:
    found, waiting = {rule.name: rule}, [rule]
    while waiting:
        for op in waiting.pop().formulas.operations:
            if isinstance(op, Rule) and not is_built_in(op) and op.name not in found:
                found[op.name] = op
                waiting.append(op)
    return found


def _as_formula(source: Source, names: RuleNames) -> str:
    """A Python function's body, with each global name replaced by what it stands for."""
    tree = ast.Module(copy.deepcopy(list(source.statements)), [])
    stored = (x for x in ast.walk(tree) if isinstance(x, ast.Name) and isinstance(x.ctx, ast.Store))
    local = {*(source.parameters or ()), *(node.id for node in stored)}

    class Resolver(ast.NodeTransformer):
        def resolve(self, node: ast.Name | ast.Attribute) -> ast.AST:
            parts = ast.unparse(node).split(".")
            if parts[0] in local or not all(map(str.isidentifier, parts)):
                return self.generic_visit(node)
            if parts[-1] == "finfo":
                return ast.Name("finfo")
            try:
                found = names.lookup(".".join(parts))
            except LookupError:  # nothing that the rule's graphs hold comes from it
                return node
            if isinstance(found, Const):
                return ast.parse(repr(found.value), mode="eval").body
            own = isinstance(found, Rule) and not is_built_in(found)
            return ast.Name(found.name if own else f"np.{found.name}")

        visit_Name = visit_Attribute = resolve

    return ast.unparse(Resolver().visit(tree))


def _plain(value: Any) -> Any:
    if isinstance(value, Mapping):
        return {key: _plain(item) for key, item in value.items()}
    if isinstance(value, tuple):
        return [_plain(item) for item in value]
    if isinstance(value, float) and math.isinf(value):
        return str(value)
    return value.value if isinstance(value, enum.Enum) else value


def to_portable(rule: Rule) -> Portable:
    """The rule, and those of the user's that it uses."""
    rules, data = _with_those_used(rule), Portable()
    for name, own in rules.items():
        spec = own.declaration.spec
        fields = _plain(spec.model_dump(exclude_unset=True, exclude={"summary"}))
        if spec.backward and "" in spec.backward:
            fields["backward"] = spec.backward[""]
        for (key, *_), source in own.declaration.functions.items():
            names = RuleNames(own, rules, built_in_rules(), source.namespace)
            fields[key] = _as_formula(source, names)
        data[name] = {key: value for key, value in fields.items() if value not in ([], {})}
    return data


def from_portable(data: Portable, name: str) -> Rule:
    def locate(*_: Any) -> Position:
        return Position(f"<the rule {name}>")

    specs = {own: validate(own, fields, locate) for own, fields in data.items()}
    return link_rules(Declaration(own, spec, "", locate) for own, spec in specs.items())[name]
