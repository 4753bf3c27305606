"""The bodies of a module's `forward`, `vjp` and `backward`."""

import ast
from collections.abc import Mapping, Sequence
from dataclasses import dataclass

from ..ir.graph import Apply, Atom, Block, Node, Var, operands, regions, variables, walk
from ..ir.liveness import live_values, prune
from ..optimize.buffers import METADATA, reusable_buffers
from ..optimize.facts import Facts
from ..optimize.program import Program
from ..optimize.quiet import absorbs_infinities
from ..optimize.schedule import Guards
from ..registry.rule import Rule
from .expressions import negation, spell
from .imports import HELPERS
from .naming import Naming
from .statements import Printer, indent

WANTED = "wanted"
RESERVED = frozenset({*HELPERS, "_OP", "pullback", WANTED, "wrt"})


@dataclass(frozen=True)
class VjpBody:
    forward: list[str]
    pullback: list[str]
    out: str


def _quietly(nodes: Sequence[Node], lines: list[str]) -> list[str]:
    if lines and absorbs_infinities(nodes):
        return ["with np.errstate(all='ignore'):", *indent(lines)]
    return lines


def _printer(
    rule: Rule,
    block: Block,
    preferred: Mapping[Var, str],
    guards: Guards | None = None,
    pullback_start: Node | None = None,
    overwrite: bool = True,
) -> tuple[Printer, Naming, Facts]:
    facts = Facts.of_graph(rule, block)
    overwrites = reusable_buffers(block, facts, pullback_start) if overwrite else {}
    names = Naming(block, RESERVED, preferred, overwrites)
    return Printer(block, facts, names, overwrites, guards, WANTED), names, facts


def _output_name(out: Atom) -> dict[Var, str]:
    return {var: var.name or "out" for var in variables([out])}


def _gradient_names(rule: Rule, gradients: Sequence[Atom]) -> dict[Var, str]:
    pairs = zip(gradients, rule.inputs, strict=True)
    return {gradient: f"d{name}" for gradient, name in pairs if isinstance(gradient, Var)}


def check_lines(program: Program) -> list[str]:
    """Lines that refuse parameters outside the domain, where nothing was proved."""
    lines = []
    for text, graph in program.checks:
        printer, _, _ = _printer(program.rule, graph, {})
        lines += printer.statements(graph.nodes, graph.results)
        lines.append(f"if {ast.unparse(negation(printer.value(graph.results[0])))}:")
        message = f"{program.rule.name}: needs {text}"
        lines.append(f"    raise ValueError({message!r})")
    return lines


def forward_body(program: Program) -> list[str]:
    out = program.vjp.results[0]
    block = prune(program.vjp, [out])
    # Where integers stay integers, a temporary's dtype is not known.
    overwrite = not program.rule.declaration.spec.integer
    printer, names, _ = _printer(program.rule, block, _output_name(out), overwrite=overwrite)
    lines = _quietly(block.nodes, printer.statements(block.nodes))
    name = printer.text(out)
    # NumPy's stubs often give Any, which a strict type checker does not let a function return.
    first = next(
        (i for i, line in enumerate(lines) if line.lstrip().startswith(f"{name} = ")), None
    )
    if first is not None:
        lines[first] = lines[first].replace(f"{name} = ", f"{name}: Array = ", 1)
    return [*lines, f"return {name}"]


def _guards(rule: Rule, block: Block, always: Sequence[Atom]) -> Guards:
    gradients = block.results[-len(rule.inputs) :]
    return Guards(block.nodes, always, dict(zip(rule.inputs, gradients, strict=True)))


def _gradient_lines(
    rule: Rule, printer: Printer, nodes: Sequence[Node], gradients: Sequence[Atom]
) -> list[str]:
    lines = _quietly(nodes, printer.statements(nodes))
    values = [printer.text(gradient) for gradient in gradients]
    if rule.variadic:
        return [*lines, f"return {WANTED}.deliver_in_order({values[0]})"]
    if len(gradients) > 1:
        skippable = [text for text, x in zip(values, gradients, strict=True) if isinstance(x, Var)]
        lines = [*(f"{name}: Any = None" for name in skippable), *lines]
    return [*lines, f"return {WANTED}.deliver({', '.join(values)})"]


def backward_body(program: Program) -> list[str]:
    rule, (g, *gradients) = program.rule, program.stateless.results
    guards = _guards(rule, program.stateless, [g])
    block = Block(program.stateless.params, guards.order(program.stateless.nodes), (g, *gradients))
    preferred = {**_output_name(program.vjp.results[0]), **_gradient_names(rule, gradients)}
    printer, _, _ = _printer(rule, block, preferred, guards)
    return _gradient_lines(rule, printer, block.nodes, gradients)


def vjp_body(program: Program) -> VjpBody:
    rule, (out, g, *gradients) = program.rule, program.vjp.results
    needed = live_values(program.vjp.nodes, [out])
    forward = [node for node in program.vjp.nodes if not needed.isdisjoint(node.results)]
    later = [node for node in program.vjp.nodes if needed.isdisjoint(node.results)]
    computed = [result for node in forward for result in node.results]
    guards = _guards(rule, program.vjp, [g, *computed])
    backward = guards.order(later)
    block = Block(program.vjp.params, (*forward, *backward), program.vjp.results)
    preferred = {**_output_name(out), **_gradient_names(rule, gradients)}
    printer, names, facts = _printer(rule, block, preferred, guards, backward[0])
    lines = _quietly(forward, printer.statements(forward))
    arguments = block.params[: len(rule.arguments)]
    for node in _metadata_to_save(backward, {*arguments, *computed} - facts.maybe_absent):
        (array,) = variables(node.args)
        if (node.op.name, array) not in printer.saved:
            name = names.fresh(f"{names[array]}_{node.op.name}".replace("obj", ""))
            lines.append(f"{name} = {ast.unparse(spell(node, [printer.value(array)], facts))}")
            printer.saved[node.op.name, array] = name
    return VjpBody(lines, _gradient_lines(rule, printer, backward, gradients), printer.text(out))


def _metadata_to_save(backward: Sequence[Node], earlier: set[Var]) -> list[Apply]:
    """Shapes and dtypes of arrays that the pullback would otherwise keep alive for them alone."""
    metadata: list[Apply] = []
    kept: set[Atom] = set()
    for node in walk(backward):
        if isinstance(node, Apply) and node.op.name in METADATA and node.op.name != "is_none":
            metadata.append(node)
        else:
            kept.update(operands(node), *(region.results for region in regions(node)))
    return [node for node in metadata if node.args[0] in earlier and node.args[0] not in kept]
