"""The text of a module's docstring: its mathematics, and what was shown of it."""

import contextlib
import re
import textwrap
from dataclasses import dataclass

import black
from black.parsing import InvalidInput

from ...ir.graph import Const, applications
from ...ir.liveness import live_values
from ...passes.program import Program
from ...registry.rule import Rule
from ...verify.verdict import Report, assumption

_WIDTH = 88
_NO_BREAK = "\N{NO-BREAK SPACE}"


@dataclass(frozen=True)
class Header:
    summary: str
    provenance: str
    formulas: list[tuple[str, str]]
    notes: list[str]


def visible(text: str) -> str:
    """With an escape in place of each character that could hide or reorder others."""
    return "".join(x if x.isprintable() or x == "\n" else ascii(x)[1:-1] for x in text)


def _text(value: str) -> str:
    """Text that stays text inside a docstring."""
    return visible(value.replace("\\", "\\\\").replace('"""', '\\"\\"\\"'))


def paragraph(value: str, first_line_used: int = 0) -> str:
    words = " ".join(value.split())
    unbroken = re.sub("`[^`]*`", lambda code: code[0].replace(" ", _NO_BREAK), words)
    lines = textwrap.wrap(
        " " * first_line_used + unbroken, _WIDTH, break_long_words=False, break_on_hyphens=False
    )
    return _text("\n".join(lines).lstrip().replace(_NO_BREAK, " "))


def _fitted(formulas: str) -> str:
    """The author's layout, unless it is too wide to be indented in a docstring."""
    width = _WIDTH - 4
    if max(map(len, formulas.splitlines())) > width:
        with contextlib.suppress(InvalidInput):  # `dx =` above a block is not Python
            return black.format_str(formulas, mode=black.Mode(line_length=width)).rstrip()
    return formulas


def equation(left: str, formula: str, among_others: bool = False) -> str:
    """A formula's lines, with the name of its value put before the last one."""
    *steps, value = formula.strip().splitlines()
    returns_early = among_others and any(x.lstrip().startswith("return ") for x in steps)
    if value[0] == " " or value[0] in ")]" or returns_early:  # the value takes several lines
        return f"{left} =\n{textwrap.indent(formula.strip(), '    ')}"
    return "\n".join([*steps, f"{left} = {value}"])


def gradient_names(rule: Rule) -> str:
    return ", ".join(f"d{name}" + "[slot]" * rule.variadic for name in rule.inputs)


def backward_equations(rule: Rule) -> str:
    stated = rule.declaration.spec.backward or {}
    return "\n".join(
        equation(f"d{name}" if name else gradient_names(rule), text, len(stated) > 1)
        for name, text in stated.items()
    )


def _rewritten_equations(program: Program) -> list[str]:
    """Each einsum of the backward whose equation is known."""
    rule, graph = program.rule, program.vjp
    lines = []
    for name, gradient in zip(rule.inputs, graph.results[2:], strict=True):
        live = live_values(graph.nodes, [gradient])
        for node in applications(graph):
            used = node.op.name == "einsum_onto" and node.results[0] in live
            if used and isinstance(node.args[0], Const):
                lines.append(f"for d{name}: {node.args[0].value}")
    return list(dict.fromkeys(lines))


def module_header(program: Program, report: Report, provenance: str, last: str = "") -> Header:
    rule, spec = program.rule, program.rule.declaration.spec
    formulas = [("Definition", equation("out", spec.definition))]
    if spec.forward:
        formulas.append(("Forward", equation("out", spec.forward)))
    notes = [f"Outputs: {', '.join(rule.outputs)}."] * bool(rule.outputs)
    if spec.backward is None:
        notes.append("The backward is derived from the rules of the operations above.")
        if equations := _rewritten_equations(program):
            formulas.append(("Rewritten equations", "\n".join(equations)))
    else:
        formulas.append(("Backward, where g is the cotangent of out", backward_equations(rule)))
    if spec.tangent:
        formulas.append(("Tangent", equation("out_dot", spec.tangent)))
    if report.found:
        notes.append(report.finding())
    if spec.defaults:
        values = ", ".join(f"`{name} = {value}`" for name, value in spec.defaults.items())
        notes.append(f"An input that is left out has no gradient, and its default: {values}.")
    if spec.domain:
        notes.append(f"Domain: {spec.domain}.")
    gradients_named = ", ".join(f"d{name}" for name in rule.inputs)
    notes += [f"Where `{x}`: `{gradients_named} = {y}`." for x, y in spec.kinks.items()]
    notes.append(f"{report.claim()} {assumption(report.assumes)}")
    notes += filter(None, [f"{report.source} {report.accuracy_claim()}".strip()])
    notes += filter(None, [last])
    return Header(
        paragraph(spec.summary or f"The op {rule.name} and its gradient.", first_line_used=3),
        paragraph(provenance),
        [(title, _text(_fitted(text))) for title, text in formulas],
        [paragraph(note) for note in notes],
    )
