"""A rule's optimised graphs, which keep the calling convention's promises about memory."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

from ..errors import UserError
from ..ir.builder import Builder
from ..ir.graph import Apply, Atom, Block, Const, Node, Var, applications
from ..ir.liveness import live_values, prune
from ..ir.primitives import PRIMITIVES, primitive_of
from ..ir.shapes import NO_AXES, broadcast, covers
from ..ir.types import Is
from ..registry.rule import Rule
from ..transforms.adjoint import adjoint_graph, tangent_graph
from ..transforms.inline import inline
from ..transforms.keeping import keep_values
from .broadcast_sums import with_broadcast_sums
from .conditions import with_tests_repeated
from .memory import Memory, may_give_view
from .rule_types import WORKING, declared_types, types_of
from .shape_formulas import with_shape_formulas
from .simplify import simplified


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
        block = with_shape_formulas(block, types_of(self.rule, block, True))
        block = _closed(self.rule, block, tangents=True)
        builder, memory = _extend(block), Memory(block, types_of(self.rule, block, True))
        out, tangent = _output(self.rule, builder, plain, block), block.results[1]
        # Where the output is a view of an input, its tangent is one of that input's.
        count = len(self.rule.arguments) if _only_views(self.rule, plain) else None
        taken = memory[block.results[0]] | {*block.params[:count]}
        if not memory[tangent].isdisjoint(taken):
            tangent = _copied(builder, tangent, "deep_copy" if self.rule.outputs else "copy")
        return prune(builder.block(block.params, [out, tangent]))


def _only_views(rule: Rule, tangent: Block) -> bool:
    """Whether no step towards the output makes a new array, whatever the params."""
    forward = prune(tangent, tangent.results[:1])
    types = types_of(rule, forward, True)
    new = (x.results[0] for x in applications(forward) if primitive_of(x).is_new)
    return may_give_view(forward, types) and all(types[x].is_python for x in new)


def simplify(rule: Rule, block: Block, tangents: bool = False) -> Block:
    """A graph of primitives that takes the rule's arguments first."""
    params = [Var(param.name) for param in block.params]
    # Any other output gets its own memory at the end.
    stated = rule.outputs or may_give_view(block, types_of(rule, block, tangents))
    copies = live_values(block.nodes, block.results[:1]) if stated else ()
    return simplified(block, params, declared_types(rule, block, params, tangents), copies).graph


def _closed(rule: Rule, block: Block, tangents: bool = False) -> Block:
    """Simplified, and reading no value of a region that has ended."""
    block = simplify(rule, block, tangents)
    return keep_values(with_tests_repeated(block, types_of(rule, block, tangents)))


def build_program(rule: Rule) -> Program:
    plain = adjoint_graph(rule, unroll_pairs=True)
    vjp = _finish(rule, plain, _closed(rule, plain))
    vjp = with_broadcast_sums(vjp, types_of(rule, vjp))
    conditions = ((x.text, simplify(rule, inline(x.graph))) for x in rule.formulas.domain)
    checks = tuple(
        (text, graph)
        for text, graph in conditions
        if types_of(rule, graph)[graph.results[0]].is_python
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
    # Judged by the forward alone, since a backward may hold a complex constant of its own.
    out, forward, stated = block.results[0], *(prune(x, x.results[:1]) for x in (block, plain))
    types = types_of(rule, forward)
    found, is_argument = types[out], not Memory(forward, types)[out].isdisjoint(block.params)
    if is_argument and not may_give_view(stated, types_of(rule, stated)):
        out = builder.primitive("copy", out)
    is_real = found.is_real and not rule.declaration.spec.complex
    if is_real and not (found.is_floating and found.dtype.precision == WORKING):
        out = builder.primitive("as_dtype", out, _working_dtype(rule, builder, block.params))
    elif any(node.op.name == "eye" for node in applications(forward)):  # which is in float64
        like = _working_dtype(rule, builder, block.params)
        dtype = builder.primitive("spectrum_dtype", like, builder.primitive("iscomplexobj", out))
        out = builder.primitive("as_dtype", out, dtype)
    return out


def _copied(builder: Builder, value: Atom, how: str = "copy") -> Var:
    summed = builder.made_by(value, "unbroadcast")
    copy = PRIMITIVES["unbroadcast_copy" if summed else how]
    node = Apply(copy, summed or (value,), (Var(),))
    builder.add(node)  # not through `primitive`, which would share two equal copies
    return node.results[0]


def _finish(rule: Rule, plain: Block, block: Block) -> Block:
    """Give each result memory of its own."""
    builder, types = _extend(block), types_of(rule, block)
    memory = Memory(block, types)
    _, g, *gradients = block.results
    forward, _ = split_at_output(block)
    taken = memory.of(x for node in forward for x in node.results) | memory.foreign
    out = _output(rule, builder, plain, block)
    owned = []
    input_field = WORKING if rule.declaration.spec.complex else frozenset()
    for gradient in gradients:
        cast = builder.made_by(gradient, "as_dtype")
        if cast and types[gradient].dtype.field == input_field:  # delivery makes this same cast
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
    types = types_of(rule, vjp)
    check = next(node for node in applications(vjp) if node.op.name == "cotangent")
    others = [node for node in vjp.nodes if node is not check]
    if all(out in live_values(others, [gradient]) for gradient in gradients):
        return prune(vjp, [g, *gradients])

    # The nodes are kept as they are, since building them anew would share equal copies.
    builder, params = Builder(), vjp.params

    def cheap_check() -> Apply:
        cotangent, shape, dtype = check.args
        whole = types[out].shape
        parts = [x for x in params if types[x].is_(Is.ARRAY) and covers(whole, types[x].shape)]
        parts = [x for x in parts if types[x].shape != NO_AXES]
        if rule.formulas.output_shape:
            formula = inline(rule.formulas.output_shape)
            (shape,) = builder.copy(formula, params[: len(rule.arguments)])
            if any(getattr(node.op, "is_transform", False) for node in applications(vjp)):
                is_complex = Const(not types[out].is_real)
                working = _working_dtype(rule, builder, params)
                dtype = builder.primitive("spectrum_dtype", working, is_complex)
            elif not types[out].is_real or not rule.declaration.spec.complex:
                dtype = _working_dtype(rule, builder, params)
        elif len(parts) > 1 and broadcast(types[x].shape for x in parts) == whole:
            shapes = builder.primitive("pack", *(builder.primitive("shape", x) for x in parts))
            shape = builder.primitive("broadcast_shapes", shapes)
        return Apply(check.op, (cotangent, shape, dtype), check.results)

    for node in vjp.nodes:
        builder.add(cheap_check() if node is check else node)
    return prune(builder.block(params, [g, *gradients]))
