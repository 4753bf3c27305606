"""Finds the rule behind a Python rule, or behind a generated module's `forward`."""

import ast
import types
from collections.abc import Iterator
from typing import Any

from ..errors import UserError
from ..registry.portable import from_portable
from ..registry.python_rules import PythonRule, function_source
from ..registry.registry import built_in_rules, link_rules
from ..registry.rule import Rule
from .findings import Findings


def _mentioned(node: ast.AST, namespace: Any) -> Any:
    if isinstance(node, ast.Attribute):
        owner = _mentioned(node.value, namespace)
        return getattr(owner, node.attr, None) if isinstance(owner, types.ModuleType) else None
    return namespace.get(node.id) if isinstance(node, ast.Name) else None


def _with_those_used(rule: PythonRule, seen: list[PythonRule]) -> Iterator[PythonRule]:
    seen.append(rule)
    yield rule
    for source in map(function_source, rule._functions.values()):
        for node in (node for statement in source.statements for node in ast.walk(statement)):
            other = _mentioned(node, source.namespace)
            if isinstance(other, PythonRule) and other not in seen:
                yield from _with_those_used(other, seen)


def python_rule(findings: Findings, declared: PythonRule) -> Rule:
    if declared not in findings.rules:
        rules = link_rules(x._declaration("") for x in _with_those_used(declared, []))
        findings.rules[declared] = rules[declared.__name__]
        findings.unproved += rules.values()
    return findings.rules[declared]


def _namespace(function: Any) -> dict[str, Any]:
    """The globals of a function, or of the one inside a module's own decorator."""
    namespace: dict[str, Any] = getattr(function, "__globals__", {})
    is_decorated = "float16_in_float32" in namespace and hasattr(function, "__wrapped__")
    return function.__wrapped__.__globals__ if is_decorated else namespace


def is_generated(function: Any) -> bool:
    return type(_namespace(function).get("_OP")).__name__ in ("Op", "ListOp")


def module_rule(findings: Findings, function: types.FunctionType) -> Rule:
    namespace = _namespace(function)
    name = namespace["_OP"].name
    if function.__name__ != "forward":
        raise UserError(
            f"only {name}.forward can be differentiated, not {name}.{function.__name__}"
        )
    if function not in findings.rules:
        built_in = built_in_rules().get(name)
        if "_RULES" in namespace:
            findings.rules[function] = from_portable(namespace["_RULES"], name)
        elif built_in and (
            namespace["__name__"].startswith("vjpgen.")
            or built_in.declaration.origin in (namespace["__doc__"] or "")
        ):
            findings.rules[function] = built_in
        else:
            raise UserError(f"the module {name} does not hold its rule; generate it again")
    return findings.rules[function]
