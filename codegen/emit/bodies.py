"""The bodies of a module's `forward`, `vjp` and `backward`."""

import ast
import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass

from ..ir.builder import Builder
from ..ir.graph import Atom, Block, Const, Node, Var, variables, walk
from ..ir.liveness import prune
from ..optimize.buffers import reusable_buffers
from ..optimize.facts import Facts, Precision
from ..optimize.ownership import Ownership
from ..optimize.program import Program, split_at_output
from ..optimize.quiet import absorbs_infinities
from ..optimize.schedule import Guards
from ..registry.rule import Rule
from .annotations import annotated
from .control import indent
from .expressions import negation, string, wrapped_string
from .imports import HELPERS, name_nodes, names_in
from .naming import Naming
from .saving import save_metadata
from .statements import Printer

WANTED = "wanted"
RESERVED = frozenset({*HELPERS, "_OP", "pullback", WANTED, "wrt"})


@dataclass(frozen=True)
class VjpBody:
    forward: list[str]
    pullback: list[str]
    out: str
    is_quiet: bool  # the pullback passes through infinity or NaN on purpose
    arrays: frozenset[str]  # the names of the forward's values that are arrays


def _quietly(nodes: Sequence[Node], lines: list[str]) -> list[str]:
    if lines and absorbs_infinities(nodes):
        return ["with Quiet():", *indent(lines)]
    return lines


def _printer(
    rule: Rule,
    block: Block,
    preferred: Mapping[Var, str],
    guards: Guards | None = None,
    pullback_start: int = 0,
    overwrite: bool = True,
    tangents: bool = False,
) -> tuple[Printer, Naming, Facts]:
    facts = Facts.of_graph(rule, block, tangents)
    overwrites = reusable_buffers(block, facts, pullback_start, preferred) if overwrite else {}
    names = Naming(block, RESERVED, preferred, overwrites, pullback_start)
    ownership = Ownership(block, lambda x: facts[x].precision is Precision.WORKING, pullback_start)
    return Printer(block, facts, names, ownership, overwrites, guards, WANTED), names, facts


def _annotated(printer: Printer, lines: list[str], /, **more: str) -> list[str]:
    return annotated(lines, {**dict.fromkeys(printer.untyped_names(), "Any"), **more})


def _output_name(out: Atom) -> dict[Var, str]:
    return {var: var.name or "out" for var in variables([out])}


def _gradient_names(rule: Rule, gradients: Sequence[Atom]) -> dict[Var, str]:
    pairs = zip(gradients, rule.inputs, strict=True)
    return {gradient: f"d{name}" for gradient, name in pairs if isinstance(gradient, Var)}


def _follows_from_choices(rule: Rule, condition: Block) -> bool:
    """Whether it holds for the one value that the params which it reads are allowed."""
    choices = (rule.params[x].choices if x in rule.params else () for x in rule.arguments)
    args = [Const(x[0]) if len(x) == 1 else Var() for x in choices]
    return Builder().copy(condition, args) == (Const(True),)


def check_lines(program: Program) -> list[str]:
    """Lines that refuse parameters outside the domain, where nothing was proved."""
    lines = []
    for text, graph in program.checks:
        if _follows_from_choices(program.rule, graph):
            continue
        printer, _, _ = _printer(program.rule, graph, {})
        lines += printer.statements(graph.nodes, graph.results)
        lines.append(f"if {ast.unparse(negation(printer.value(graph.results[0]), as_truth=True))}:")
        message = f"{program.rule.name}: needs {text}"
        lines.append(f"    raise ValueError({string(message)})")
    return lines


def expressions_of(rule: Rule, graph: Block) -> list[str] | None:
    """The results of a graph of the arguments, unless they take statements."""
    params, builder = [x.twin() for x in graph.params], Builder()
    block = builder.block(params, builder.copy(graph, params))
    for node in walk(block.nodes):
        for result in node.results:
            result.name = ""
    printer, _, _ = _printer(rule, block, {})
    return (
        None
        if printer.statements(block.nodes, block.results)
        else [*map(printer.text, block.results)]
    )


def forward_body(program: Program) -> list[str]:
    out = program.vjp.results[0]
    block = prune(program.vjp, [out])
    # Where integers stay integers, a temporary's dtype is not known.
    overwrite = not program.rule.declaration.spec.integer
    printer, names, _ = _printer(program.rule, block, _output_name(out), overwrite=overwrite)
    lines = _quietly(block.nodes, printer.statements(block.nodes))
    name = printer.text(out)
    # NumPy's stubs often give Any, which a strict type checker does not let a function return.
    if program.rule.outputs:
        return [*_annotated(printer, lines), f"return {name}"]
    if (
        sum(
            line.startswith(" ") and line.lstrip().startswith((f"{name} = ", f"{name}: "))
            for line in lines
        )
        > 1
    ):
        result = names.fresh("result")
        lines, name = [*lines, f"{result} = {name}"], result
    return [*_annotated(printer, lines, **{name: "Array"}), f"return {name}"]


def jvp_body(program: Program, tangents: str) -> list[str]:
    """`tangents` is the name of the parameter that holds them."""
    rule, graph = program.rule, program.jvp
    if isinstance(graph, str):
        message = f"{rule.name} has no forward mode: {graph}"
        return [f"raise NotImplementedError({wrapped_string(message)})"]
    out, tangent = graph.results
    dots = graph.params[len(rule.arguments) :]
    for dot in dots:
        while dot.name in (*rule.arguments, tangents):
            dot.name += "_"
    preferred = {**dict.fromkeys(variables([tangent]), "out_dot"), **_output_name(out)}
    printer, _, facts = _printer(rule, graph, preferred, tangents=True)
    targets, inputs = ", ".join(x.name for x in dots), ", ".join(rule.inputs)
    if not rule.variadic:
        comma = "," * (len(dots) == 1)
        targets, inputs = f"({targets}{comma})", f"({inputs}{comma})"
    lines = _quietly(graph.nodes, printer.statements(graph.nodes))
    name = printer.text(out)
    dtype = f"{name}.dtype" if facts[out].is_array else f"np.result_type({name})"
    moved = printer.text(tangent)
    moved = (
        f"_OP.output_tangents({moved}, {name})" if rule.outputs else f"as_dtype({moved}, {dtype})"
    )
    lines = [f"{targets} = _OP.tangents({tangents}, {inputs})", *lines, f"return {name}, {moved}"]
    return _annotated(printer, _without_unread_names(lines))


def _without_unread_names(lines: list[str]) -> list[str]:
    """A tangent may be idle, and so may some of what a trip saved."""
    tree = ast.parse("\n".join(lines))
    unread = "|".join({node.id for node in name_nodes(tree)} - names_in(tree))
    return [re.sub(rf"\b({unread})\b", "_", line) for line in lines] if unread else lines


def _guards(rule: Rule, block: Block, always: Sequence[Atom]) -> Guards:
    gradients = block.results[-len(rule.inputs) :]
    return Guards(block.nodes, always, dict(zip(rule.inputs, gradients, strict=True)))


def _gradient_lines(
    rule: Rule, printer: Printer, nodes: Sequence[Node], gradients: Sequence[Atom], quiet: bool
) -> list[str]:
    """`quiet` says that warnings are off already."""
    lines = printer.statements(nodes)
    checked = 1 if lines[0].startswith("g = ") else 0
    check, lines = lines[:checked], lines[checked:] if quiet else _quietly(nodes, lines[checked:])
    values = [printer.text(gradient) for gradient in gradients]
    if rule.variadic:
        return [
            *check,
            *_annotated(printer, lines),
            f"return {WANTED}.deliver_in_order({values[0]})",
        ]
    if len(gradients) > 1:
        skippable = [text for text, x in zip(values, gradients, strict=True) if isinstance(x, Var)]
        lines = [*(f"{name}: Any = None" for name in skippable), *lines]
    return [*check, *_annotated(printer, lines), f"return {WANTED}.deliver({', '.join(values)})"]


def backward_body(program: Program) -> list[str]:
    rule, (g, *gradients) = program.rule, program.stateless.results
    guards = _guards(rule, program.stateless, [g])
    block = Block(program.stateless.params, guards.order(program.stateless.nodes), (g, *gradients))
    preferred = {**_output_name(program.vjp.results[0]), **_gradient_names(rule, gradients)}
    printer, _, _ = _printer(rule, block, preferred, guards)
    return _gradient_lines(rule, printer, block.nodes, gradients, quiet=False)


def vjp_body(program: Program) -> VjpBody:
    rule, (out, g, *gradients) = program.rule, program.vjp.results
    forward, later = split_at_output(program.vjp)
    computed = [result for node in forward for result in node.results]
    guards = _guards(rule, program.vjp, [g, *computed])
    backward = guards.order(later)
    block = Block(program.vjp.params, (*forward, *backward), program.vjp.results)
    preferred = {**_output_name(out), **_gradient_names(rule, gradients)}
    printer, names, facts = _printer(rule, block, preferred, guards, len(forward))
    lines = _quietly(forward, printer.statements(forward))
    lines = _annotated(printer, lines)
    arguments = block.params[: len(rule.arguments)]
    optional = {x for x in arguments if x.name in rule.declaration.spec.optional}
    earlier = [*variables([out]), *arguments, *computed]
    lines += save_metadata(printer, names, facts, backward, earlier, optional)
    quiet = absorbs_infinities(backward)
    pullback = _gradient_lines(rule, printer, backward, gradients, quiet)
    result = printer.text(out)
    arrays = frozenset(names[x] for x in earlier if facts[x].precision is not Precision.PYTHON)
    return VjpBody(lines, pullback, result, quiet, arrays)
