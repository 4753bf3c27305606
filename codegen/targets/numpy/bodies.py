"""The bodies of a module's `forward`, `vjp`, `backward` and `jvp`."""

import ast
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import partial
from typing import Any

from ...ir.builder import Builder
from ...ir.external import External
from ...ir.graph import Atom, Block, Const, Node, Var, applications, mapped, reads, variables, walk
from ...ir.inference import Types
from ...ir.liveness import prune
from ...ir.primitives import PRIMITIVES
from ...ir.types import FLAG, Is
from ...passes.program import Program, split_at_output
from ...passes.pullbacks import derive_early, measure_early, values_read, with_copies
from ...passes.quiet import quiet_steps
from ...passes.rule_types import types_of
from ...passes.schedule import Guards
from ...registry.rule import Rule
from .control import as_test
from .expressions import negation, wrapped_string
from .imports import HELPERS
from .routine import Routine
from .syntax import WANTED, assign, fill, function, load

RESERVED = frozenset({*HELPERS, "_OP", "pullback", WANTED, "wrt"})


@dataclass(frozen=True)
class VjpBody:
    lines: list[str]
    saved: list[str]  # the arrays that the pullback keeps


def _renamed(block: Block, names: Mapping[Atom, str]) -> Block:
    """A copy, whose values can be named without touching the graph that was proved."""
    twins: dict[Var, Var] = {}

    def twin(atom: Any) -> Any:
        if isinstance(atom, Var) and atom not in twins:
            twins[atom] = Var(
                atom.name if atom in block.params else names.get(atom, atom.name), atom in names
            )
        return twins.get(atom, atom)

    return mapped(block, twin)


def _named(rule: Rule, block: Block, out: Atom | None, gradients: Sequence[Atom] = ()) -> Block:
    names = {x: f"d{name}" for x, name in zip(gradients, rule.inputs, strict=False)}
    return _renamed(block, {**names, **{x: x.name or "out" for x in variables([out or Const(0)])}})


def _routine(block: Block, types: Types, count: int | None = None, **options: Any) -> Routine:
    parameters = {var: var.name for var in block.params[:count]}
    return Routine(block, types, parameters, **{"overwrite": True, **options})


def _lines(program: Program, routine: Routine, body: list[ast.stmt], *taken: str) -> list[str]:
    """A value may have the name of a primitive that its function does not call."""
    checking = {node.op for _, graph in program.checks for node in applications(graph)}
    free = {op.imported for op in PRIMITIVES.values() if op not in checking}
    return routine.lines(body, {*RESERVED - free, *taken} - {*program.rule.arguments}, True)


def _follows_from_choices(rule: Rule, condition: Block) -> bool:
    """Whether it holds for the one value that the params which it reads are allowed."""
    choices = (rule.params[x].choices if x in rule.params else () for x in rule.arguments)
    args = [Const(x[0]) if len(x) == 1 else Var() for x in choices]
    return Builder().copy(condition, args) == (Const(True),)


def check_lines(program: Program) -> list[str]:
    """Lines that refuse parameters outside the domain, where nothing was proved."""
    rule, lines = program.rule, list[str]()
    for text, graph in program.checks:
        if not _follows_from_choices(rule, graph):
            routine = _routine(graph, types_of(rule, graph))
            body = routine.statements(graph.nodes, graph.results)
            test = negation(as_test(routine.value(graph.results[0])), as_truth=True)
            error = fill("ValueError(_0)", ast.Constant(f"{rule.name}: needs {text}"))
            lines += _lines(program, routine, [*body, ast.If(test, [ast.Raise(error)], [])])
    return lines


def expressions_of(rule: Rule, graph: Block) -> list[str] | None:
    """The results of a graph of the arguments, unless they take statements."""
    block = _renamed(graph, {})
    for node in walk(block.nodes):
        for result in node.results:
            result.name = ""
    routine = Routine(block, types_of(rule, block), {}, constants={x: x.name for x in block.params})
    if routine.statements(block.nodes, block.results):
        return None
    return [ast.unparse(routine.value(result)) for result in block.results]


def forward_body(program: Program) -> list[str]:
    rule, out = program.rule, program.vjp.results[0]
    block = _named(rule, prune(program.vjp, [out]), out)
    # Where integers stay integers, a temporary's dtype is not known.
    overwrite = not rule.declaration.spec.integer
    routine = _routine(block, types_of(rule, block), len(rule.arguments), overwrite=overwrite)
    routine.gives_array = not rule.outputs
    return _lines(
        program, routine, [*routine.statements(block.nodes), routine.returning(*block.results)]
    )


def jvp_body(program: Program, tangents: str) -> list[str]:
    """`tangents` is the name of the parameter that holds them."""
    rule, graph = program.rule, program.jvp
    if isinstance(graph, str):
        message = f"{rule.name} has no forward mode: {graph}"
        return [f"raise NotImplementedError({wrapped_string(message)})"]
    (first, second), count = graph.results, len(rule.arguments)
    names: dict[Atom, str] = {dot: dot.name for dot in graph.params[count:]}
    graph = _renamed(
        graph, {**names, second: "out_dot", first: getattr(first, "name", "") or "out"}
    )
    out, tangent = graph.results
    types = types_of(rule, graph, tangents=True)
    routine = _routine(graph, types, count)
    inputs = [routine.value(graph.params[rule.arguments.index(name)]) for name in rule.inputs]
    dots = [routine.names[dot] for dot in graph.params[count:]]
    given = fill(
        "_OP.tangents(_0, _1)", load(tangents), inputs[0] if rule.variadic else ast.Tuple(inputs)
    )
    body = [assign(dots[0] if rule.variadic else dots, given), *routine.statements(graph.nodes)]
    if rule.outputs:
        template = "_OP.cotangents(_0, _1)"
    else:
        template = (
            f"as_dtype(_0, {'_1.dtype' if types[out].is_(Is.NUMPY) else 'np.result_type(_1)'})"
        )
    moved = fill(template, routine.value(tangent), routine.value(out))
    return _lines(program, routine, [*body, routine.returning(out, moved)], tangents)


def _guards(rule: Rule, block: Block, always: Sequence[Atom]) -> Guards:
    gradients = block.results[-len(rule.inputs) :]
    return Guards(block.nodes, always, dict(zip(rule.inputs, gradients, strict=True)))


def _gradient_statements(
    rule: Rule, routine: Routine, nodes: Sequence[Node], gradients: Sequence[Atom]
) -> list[ast.stmt]:
    body = routine.statements(nodes)
    deliver = "deliver_in_order" if rule.variadic else "deliver"
    if len(gradients) > 1:  # one that is not wanted stays None
        routine.loose += [routine.names[x] for x in variables(gradients)]
        checked = next((i for i, x in enumerate(body) if not isinstance(x, ast.Assign)), 0) and 1
        body[checked:checked] = [assign(name, ast.Constant(None)) for name in routine.loose]
    delivered = ast.Call(fill(f"{WANTED}.{deliver}"), [*map(routine.value, gradients)], [])
    return [*body, routine.returning(delivered)]


def backward_body(program: Program) -> list[str]:
    rule, graph = program.rule, program.stateless
    out = program.vjp.results[0]
    graph = _named(rule, graph, out if out in {*reads(graph.nodes)} else None, graph.results[1:])
    g, *gradients = graph.results
    guards = _guards(rule, graph, [g])
    block = Block(graph.params, guards.order(graph.nodes), graph.results)
    routine = _routine(block, types_of(rule, block), guards=guards)
    return _lines(program, routine, _gradient_statements(rule, routine, block.nodes, gradients))


def _if_wanted(
    rule: Rule, guards: Guards, builder: Builder, value: Var, readers: Sequence[Node]
) -> Atom:
    """Whether a gradient that reads this value is asked for."""
    needs = [guards.of(node.results) for node in readers]
    names = dict.fromkeys(name for need in needs for name in need)
    if not all(needs) or len(names) == len(rule.inputs):
        return Const(True)
    test = " or ".join(f"{name!r} in {WANTED}" for name in names)
    return builder.emit(External(template=test, discrete=True, gives=lambda _: FLAG), ())[0]


def vjp_body(program: Program) -> VjpBody:
    rule, count = program.rule, len(program.rule.arguments)
    graph = _named(rule, program.vjp, program.vjp.results[0], program.vjp.results[2:])
    types, (forward, later) = types_of(rule, graph), split_at_output(graph)
    guards = _guards(
        rule, graph, [graph.results[1], *(x for node in forward for x in node.results)]
    )
    block, start = (
        Block(graph.params, (*forward, *guards.order(later)), graph.results),
        len(forward),
    )
    always = [node for node in block.nodes[start:] if not guards.of(node.results)]
    slopes = {x.results[0] for x in later} if quiet_steps(later) else set()
    block, start = derive_early(block, start, types, graph.params[count:], always)
    block, start = measure_early(block, start, types)
    block, start = with_copies(
        block, start, types, graph.params[:count], 1, partial(_if_wanted, rule, guards)
    )
    (out, g, *gradients), forward = block.results, [*block.nodes[:start]]
    guards = _guards(rule, block, [g, *(x for node in forward for x in node.results)])
    slots = {var: var.name for var in block.params[count + 1 :]}
    routine = _routine(
        block,
        types,
        count,
        constants=slots,
        start=start,
        guards=guards,
        quiet=slopes.intersection(x for y in forward for x in y.results),
    )
    cotangent = routine.parameter("g", block.params[count], types)
    body = routine.statements(
        forward, [out] * (not routine.names.is_named(out) if isinstance(out, Var) else 0)
    )
    result = routine.value(out)
    pullback = function(
        "pullback", [cotangent], _gradient_statements(rule, routine, block.nodes[start:], gradients)
    )
    pullback.args.args[0].annotation = load("Any" if rule.outputs else "ArrayLike")
    pullback.returns = load("Gradients")
    lines = _lines(program, routine, [*body, pullback, routine.returning(result, load("pullback"))])
    earlier = {*block.params[:count], *(x for node in forward for x in node.results)}
    kept = (
        x
        for x in variables(values_read(block.nodes[start:], types) & earlier)
        if not types[x].is_python
    )
    return VjpBody(lines, sorted({routine.final.get(routine.names[x], x.name) for x in kept}))
