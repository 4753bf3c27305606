"""A rule's optimised graphs, which keep the calling convention's promises about memory."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

from ..autodiff.adjoint import adjoint_graph, tangent_graph
from ..autodiff.inline import inline
from ..autodiff.keeping import keep_values
from ..errors import UserError
from ..ir.builder import Builder
from ..ir.graph import Apply, Atom, Block, Const, Node, Var, applications
from ..ir.liveness import live_values, prune
from ..ir.primitives import FROM_SPECTRUM, PRIMITIVES, TO_SPECTRUM
from ..registry.rule import Rule
from .broadcast_sums import with_broadcast_sums
from .facts import Facts, Field, Precision
from .memory import Memory, may_give_view
from .simplify import simplify


@dataclass(frozen=True)
class Program:
    """Both graphs take what `adjoint_graph` takes.

    `vjp` gives the output, the checked cotangent and the gradients. `stateless` gives the last
    two, and avoids computing the output where it can. `checks` are the conditions of the domain
    that involve no array's values. `jvp` takes what `tangent_graph` takes, or says why there is
    none.
    """

    rule: Rule
    vjp: Block
    stateless: Block
    checks: tuple[tuple[str, Block], ...]

    @cached_property
    def jvp(self) -> Block | str:
        try:
            plain = tangent_graph(self.rule)
        except UserError as error:
            return error.message
        block = simplify(self.rule, plain, tangents=True)
        builder, memory = _extend(block), Memory(block)
        out, tangent = _output(self.rule, builder, plain, block), block.results[1]
        shares = not memory[tangent].isdisjoint(memory[block.results[0]] | {*block.params})
        if shares and not self.rule.outputs:  # several are copied as they are delivered
            tangent = _copied(builder, tangent)
        return prune(builder.block(block.params, [out, tangent]))


def build_program(rule: Rule) -> Program:
    plain = adjoint_graph(rule, unroll_pairs=True)
    vjp = _finish(rule, plain, keep_values(simplify(rule, plain)))
    vjp = with_broadcast_sums(vjp, Facts.of_graph(rule, vjp))
    conditions = ((x.text, simplify(rule, inline(x.graph))) for x in rule.formulas.domain)
    checks = tuple(
        (text, graph)
        for text, graph in conditions
        if Facts.of_graph(rule, graph)[graph.results[0]].precision is Precision.PYTHON
    )
    return Program(rule, vjp, _stateless(rule, vjp), checks)


def split_at_output(block: Block) -> tuple[list[Node], list[Node]]:
    """The nodes that run for the first result, and those that can wait for the pullback."""
    roots = list(block.results[:1])
    while True:  # a branch or loop runs once, so what it keeps for the pullback is computed too
        needed = live_values(block.nodes, roots)
        forward = [node for node in block.nodes if not needed.isdisjoint(node.results)]
        roots = [result for node in forward for result in node.results]
        if needed.issuperset(roots):
            return forward, [node for node in block.nodes if needed.isdisjoint(node.results)]


def _extend(block: Block) -> Builder:
    builder = Builder()
    for node in block.nodes:
        builder.add(node)
    return builder


def _working_dtype(rule: Rule, builder: Builder, params: Sequence[Var]) -> Atom:
    name = next(name for name in rule.inputs if name not in rule.declaration.spec.optional)
    first: Atom = params[rule.arguments.index(name)]
    if rule.variadic:
        first = builder.primitive("getitem", first, Const(0))
    return builder.primitive("dtype", first)


def _output(rule: Rule, builder: Builder, plain: Block, block: Block) -> Atom:
    """The first result, with memory of its own unless it is a view, and in float32 for float32."""
    if rule.outputs:
        return block.results[0]
    out = block.results[0]
    if not may_give_view(plain) and not Memory(block)[out].isdisjoint(block.params):
        out = builder.primitive("copy", out)
    # Judged by the forward alone, since a backward may hold a complex constant of its own.
    forward_facts = Facts.of_graph(rule, prune(block, block.results[:1]))
    fact = forward_facts[block.results[0]]
    is_real = fact.field is Field.REAL and not rule.declaration.spec.complex
    if is_real and fact.precision is not Precision.WORKING:
        out = builder.primitive("as_dtype", out, _working_dtype(rule, builder, block.params))
    return out


def _copied(builder: Builder, value: Atom) -> Var:
    summed = builder.made_by(value, "unbroadcast")
    copy = PRIMITIVES["unbroadcast_copy" if summed else "copy"]
    node = Apply(copy, summed or (value,), (Var(),))
    builder.add(node)  # not through `primitive`, which would share two equal copies
    return node.results[0]


def _finish(rule: Rule, plain: Block, block: Block) -> Block:
    """Give each result memory of its own."""
    builder, facts, memory = _extend(block), Facts.of_graph(rule, block), Memory(block)
    _, g, *gradients = block.results
    forward, _ = split_at_output(block)
    taken = memory.of(x for node in forward for x in node.results) | memory.foreign
    out = _output(rule, builder, plain, block)
    owned = []
    input_field = Field.AS_INPUTS if rule.declaration.spec.complex else Field.REAL
    for gradient in gradients:
        cast = builder.made_by(gradient, "as_dtype")
        if cast and facts[gradient].field is input_field:  # delivery makes this same cast
            gradient = cast[0]
        if rule.variadic:
            _require_new_gradients(rule, block, memory)
        elif not memory[gradient].isdisjoint(taken):
            gradient = _copied(builder, gradient)
        else:
            taken |= memory[gradient]
        owned.append(gradient)
    return prune(builder.block(block.params, [out, g, *owned]))


def _require_new_gradients(rule: Rule, block: Block, memory: Memory) -> None:
    """The last thing that a variadic graph does is to pack one more gradient."""
    last = [node for node in applications(block) if node.op.name == "pack"][-1]
    if not memory.of(last.args).isdisjoint(memory.foreign):
        raise rule.declaration.error("each gradient of *operands must be a new array", "backward")


def _stateless(rule: Rule, vjp: Block) -> Block:
    out, g, *gradients = vjp.results
    if rule.outputs:
        return prune(vjp, [g, *gradients])
    facts = Facts.of_graph(rule, vjp)
    check = next(node for node in applications(vjp) if node.op.name == "cotangent")
    others = [node for node in vjp.nodes if node is not check]
    if all(out in live_values(others, [gradient]) for gradient in gradients):
        return prune(vjp, [g, *gradients])

    # The nodes are kept as they are, since building them anew would share equal copies.
    builder, params = Builder(), vjp.params

    def cheap_check() -> Apply:
        cotangent, shape, dtype = check.args
        parts = [x for x in params if x in facts[out].shape]
        if rule.formulas.output_shape:
            formula = inline(rule.formulas.output_shape)
            (shape,) = builder.copy(formula, params[: len(rule.arguments)])
            if any(node.op.name in TO_SPECTRUM | FROM_SPECTRUM for node in applications(vjp)):
                is_complex = Const(facts[out].field is not Field.REAL)
                working = _working_dtype(rule, builder, params)
                dtype = builder.primitive("spectrum_dtype", working, is_complex)
            elif facts[out].field is not Field.REAL or not rule.declaration.spec.complex:
                dtype = _working_dtype(rule, builder, params)
        elif len(parts) == len(facts[out].shape) > 1 and facts.maybe_absent.isdisjoint(
            facts[out].shape
        ):
            shapes = builder.primitive("pack", *(builder.primitive("shape", x) for x in parts))
            shape = builder.primitive("broadcast_shapes", shapes)
        return Apply(check.op, (cotangent, shape, dtype), check.results)

    for node in vjp.nodes:
        builder.add(cheap_check() if node is check else node)
    return prune(builder.block(params, [g, *gradients]))
