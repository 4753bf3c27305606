"""Finds the rule that a user means: by its name, as a decorated function, or in a file."""

import ast
import os
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from ..errors import suggestion
from ..ir.primitives import ALIASES
from ..registry.python_rules import PythonRule
from ..registry.registry import built_in_rules, link_rules, load_rules
from ..registry.rule import Rule
from ..registry.spec import Declaration


def load(path: str | os.PathLike[str]) -> dict[str, Rule]:
    """The rules of a file or a folder, by name, for `vjpgen.check`. A `.py` file is run."""
    return dict(load_rules([Path(path)]))


def _mentioned(declaration: Declaration) -> Iterator[Any]:
    for source in declaration.functions.values():
        for node in (x for statement in source.statements for x in ast.walk(statement)):
            if isinstance(node, ast.Call):
                root, *attributes = ast.unparse(node.func).split(".")
                found = (source.namespace or {}).get(root)
                for attribute in attributes:
                    found = getattr(found, attribute, None)
                yield found


def _linked(rule: PythonRule) -> Rule:
    """With the other Python rules that it calls."""
    declarations: dict[PythonRule, Declaration] = {}
    waiting = [rule]
    while waiting:
        if (found := waiting.pop()) not in declarations:
            declarations[found] = found._declaration(found.__name__)
            waiting += [x for x in _mentioned(declarations[found]) if isinstance(x, PythonRule)]
    return link_rules(declarations.values())[rule.__name__]


def as_rule(rule: object) -> Rule:
    if isinstance(rule, Rule):
        return rule
    if isinstance(rule, PythonRule):
        return _linked(rule)
    if not isinstance(rule, str):
        raise TypeError(
            "the rule must be a built-in's name, a function decorated with @vjpgen.rule, or "
            f"vjpgen.load(path)[name], not {rule!r}"
        )
    rules = built_in_rules()
    if found := rules.get(rule) or rules.get(ALIASES.get(rule, "")):
        return found
    raise ValueError(f"there is no built-in rule '{rule}'{suggestion(rule, rules)}")
