"""Settles the kind of each parameter from its default and its use."""

import re
from typing import Any

from ..ir.graph import Block, Const, applications, reads
from .rule import ANY_OTHER, REQUIRED, Param, Rule
from .spec import ParamKind

# The kind of a param that has this name, or is passed to an argument of this name.
_KIND_OF_ARGUMENT = {
    "axis": ParamKind.AXIS,
    "axes": ParamKind.PERMUTATION,
    "dtype": ParamKind.DTYPE,
    "keepdims": ParamKind.FLAG,
    "normalized_shape": ParamKind.SHAPE,
    "shape": ParamKind.SHAPE,
    "subscripts": ParamKind.EQUATION,
}


def settle_params(rule: Rule) -> dict[str, Param]:
    """Each parameter with its kind, in the order of the signature."""
    specs = rule.declaration.spec.params
    params = {}
    for name in (name for name in rule.arguments if name in specs):
        default = rule.signature.parameters[name].default
        roles, compared, only_compared = _uses(rule, name)
        choices = specs[name].choices
        kind = specs[name].kind or (ParamKind.CHOICE if choices else _kind(rule, name, roles))
        if kind is ParamKind.CHOICE and not choices:
            choices = tuple(
                dict.fromkeys(compared if default is REQUIRED else [default, *compared])
            )
            choices += (ANY_OTHER,) * only_compared
        if kind is ParamKind.CHOICE and not (choices and default in (*choices, REQUIRED)):
            raise rule.declaration.error("`choices` must hold the default", "params", name)
        params[name] = Param(name, default, kind, choices)
    return params


def _kind(rule: Rule, name: str, roles: list[str]) -> ParamKind:
    default = rule.signature.parameters[name].default
    words = " ".join(rule.inputs.values()).split()
    if f"*{name}" in words:
        return ParamKind.SHAPE
    if any(name in re.split(r"\W", word) for word in words):
        return ParamKind.SIZE
    if isinstance(default, bool):
        return ParamKind.FLAG
    if isinstance(default, str):
        return ParamKind.CHOICE
    for role in (*roles, name):
        if role in _KIND_OF_ARGUMENT:
            return _KIND_OF_ARGUMENT[role]
    if isinstance(default, tuple):
        message = f"say what '{name}' is, as in {{default: ..., kind: axis}}"
        raise rule.declaration.error(message, "params", name)
    return ParamKind.NUMBER


def _uses(rule: Rule, name: str) -> tuple[list[str], list[Any], bool]:
    """The arguments that a param is passed as, the constants that it is compared with, and
    whether those comparisons are its only uses."""
    formulas = rule.formulas
    blocks: list[Block | None] = [formulas.definition, formulas.forward, formulas.backward]
    blocks += [condition.graph for condition in formulas.domain]
    roles: list[str] = []
    compared: list[Any] = []
    other_uses = 0
    for block in filter(None, blocks):
        var = block.params[rule.arguments.index(name)]
        other_uses += [*reads(block.nodes), *block.results].count(var)
        for node in (node for node in applications(block) if var in node.args):
            pairs = zip(node.op.signature.parameters, node.args, strict=False)
            roles += [role for role, arg in pairs if arg is var]
            constants = [arg.value for arg in node.args if isinstance(arg, Const)]
            if node.op.name in ("equal", "not_equal") and constants:
                compared += constants
                other_uses -= 1
            elif node.op.name == "contains" and constants and isinstance(constants[0], tuple):
                compared += constants[0]
                other_uses -= 1
    return roles, compared, not other_uses
