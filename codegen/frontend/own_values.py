"""A step that gives one value, with the derivative of another that is equal to it."""

import copy
from dataclasses import replace
from functools import cache

from ..ir.external import External
from ..ir.graph import Apply, Var
from ..registry.registry import built_in_rules
from ..registry.rule import Rule


@cache
def with_own_value() -> Rule:
    """The rule `same_value`, giving the second of its two equal inputs."""
    rule, out = copy.copy(built_in_rules()["same_value"]), Var()
    forward = rule.formulas.forward
    node = Apply(External(template="_1"), forward.params, (out,))
    rule.formulas = replace(rule.formulas, forward=replace(forward, nodes=(node,), results=(out,)))
    return rule
