"""Settles the kind of each parameter from its default and its use."""

import ast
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
        spec, samples = specs[name], _samples(rule, name, kind)
        of_array = spec.pattern, spec.keeps, spec.differentiable
        params[name] = Param(name, default, kind, choices, spec.single, samples, *of_array)
    return params


def _index(node: ast.expr | None) -> Any:
    if isinstance(node, ast.Slice):
        return slice(*map(_index, (node.lower, node.upper, node.step)))
    if isinstance(node, ast.Tuple):
        return tuple(map(_index, node.elts))
    return node and ast.literal_eval(node)


def _samples(rule: Rule, name: str, kind: ParamKind) -> tuple[Any, ...]:
    """Each is written as it would be between square brackets."""
    texts = rule.declaration.spec.params[name].samples
    if kind in (ParamKind.INDEX, ParamKind.OPAQUE) and not texts:
        message = f"a param of kind `{kind.value}` needs `samples`"
        raise rule.declaration.error(message, "params", name)
    samples = []
    for text in texts:
        try:
            match ast.parse(f"_[{text}]", mode="eval").body:
                case ast.Subscript(ast.Name(), index):
                    samples.append(
                        (ast.literal_eval if kind is ParamKind.OPAQUE else _index)(index)
                    )
                case _:
                    raise ValueError
        except (SyntaxError, ValueError, TypeError, RecursionError, MemoryError):
            message = f"the sample {text!r} must be made of integers, slices, tuples and lists"
            raise rule.declaration.error(message, "params", name, "samples") from None
    return tuple(samples)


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
            if node.op.known_as in ("equal", "not_equal") and constants:
                compared += constants
                other_uses -= 1
            elif node.op.known_as == "contains" and constants and isinstance(constants[0], tuple):
                compared += constants[0]
                other_uses -= 1
    return roles, compared, not other_uses
