"""One graph for a rule's output and all its gradients: what is proved, and then printed."""

from collections.abc import Sequence

from ..ir.builder import Builder, name_value
from ..ir.graph import Atom, Block, Const, Var
from ..registry.rule import Rule
from .inline import inline
from .reverse import Pullback
from .tangents import Tangents, is_multilinear
from .trace import Tracer

_PAIR = Const(0), Const(1)


def adjoint_graph(rule: Rule, unroll_pairs: bool = False) -> Block:
    """Takes the arguments and the cotangent; gives the output, the cotangent once it has been
    checked against the output, and a gradient for each input.

    A rule with an input such as `*operands` also takes the positions to differentiate, and its
    one gradient is a tuple with an entry for each of them. With `unroll_pairs`, the usual case,
    both gradients of two operands, is also written out without the loop.

    The gradients read values of the forward's regions directly; see `keep_values`.
    """
    builder, args, g = Builder(), [Var(name) for name in rule.arguments], Var("g")
    inputs = [args[rule.arguments.index(name)] for name in rule.inputs]
    tracer = Tracer(inputs)
    if rule.variadic:
        return inline(_variadic_graph(rule, builder, args, g, inputs[0], unroll_pairs))
    call = Builder()
    trace = tracer.trace(builder, call.block(args, call.emit(rule, args)), args)
    out = trace.results[0]
    checked = _checked(rule, builder, g, out)
    gradients = Pullback(tracer.active).gradients(builder, trace, [checked], inputs)
    return inline(builder.block([*args, g], [out, checked, *gradients]))


def tangent_graph(rule: Rule) -> Block:
    """Takes the arguments and a tangent for each input; gives the output and its tangent."""
    builder, call, args = Builder(), Builder(), [Var(name) for name in rule.arguments]
    inputs = [args[rule.arguments.index(name)] for name in rule.inputs]
    dots = [Var(f"{name}_dot") for name in rule.inputs]
    tangents = Tangents(dict(zip(inputs, dots, strict=True)))
    if rule.variadic and is_multilinear(rule):
        (out,) = builder.emit(rule, args)
        tangent = _variadic_tangent(rule, builder, args, inputs[0], dots[0])
    else:
        (out,) = tangents.copy(builder, call.block(args, call.emit(rule, args)), args)
        tangent = tangents.or_zeros(builder, out)
    return inline(tangents.finish(builder.block([*args, *dots], [out, tangent])), marked=True)


def _variadic_tangent(rule: Rule, builder: Builder, args: list[Var], items: Var, dots: Var) -> Atom:
    def term(inner: Builder, slot: Atom) -> Atom:
        def part(whole: Atom, *bounds: Atom) -> Atom:
            index = inner.primitive("slice", inner.primitive("pack", *bounds, Const(None)))
            return inner.primitive("getitem", whole, index)

        after = inner.primitive("add", slot, Const(1))
        moved = inner.primitive("pack", inner.primitive("getitem", dots, slot))
        parts = part(items, Const(None), slot), moved, part(items, after, Const(None))
        changed = inner.primitive("chain", *parts)
        return inner.emit(rule, [changed if arg is items else arg for arg in args])[0]

    def trip(inner: Builder, slot: Var, carried: tuple[Var, ...]) -> list[Atom]:
        slot.name = "slot"
        return [inner.primitive("add", carried[0], term(inner, slot))]

    slots = builder.primitive("range", builder.primitive("pack", builder.primitive("len", items)))
    return builder.loop(slots, [Const(0)], trip)[0]


def _checked(rule: Rule, builder: Builder, g: Var, out: Atom) -> Atom:
    if rule.outputs:
        checked = builder.primitive("cotangents", g, out)
    else:
        shape, dtype = builder.primitive("shape", out), builder.primitive("dtype", out)
        checked = builder.primitive("cotangent", g, shape, dtype)
    name_value(checked, g.name)
    return checked


def _variadic_graph(
    rule: Rule, builder: Builder, args: list[Var], g: Var, items: Var, unroll_pairs: bool
) -> Block:
    backward = rule.formulas.backward
    if backward is None:
        raise rule.declaration.error(f"a rule with *{items.name} needs a `backward`")
    values = builder.copy(rule.formulas.forward, args)
    checked, slots = _checked(rule, builder, g, values[0]), Var("slots")
    multiplies = is_multilinear(rule)  # then the backward gives new arrays of the right shapes
    if not multiplies:  # the loop then reuses what does not depend on the slot
        builder.copy(backward, [*args, *values, checked, Var()])

    def trip(inner: Builder, slot: Var, carried: tuple[Var, ...]) -> list[Atom]:
        slot.name, carried[0].name = "slot", f"d{items.name}"
        gradient = inner.copy(backward, [*args, *values, checked, slot])[0]
        if not multiplies:
            shape = inner.primitive("shape", inner.primitive("getitem", items, slot))
            gradient = inner.primitive("unbroadcast_copy", gradient, shape)
        return [inner.primitive("chain", carried[0], inner.primitive("pack", gradient))]

    def loop(inner: Builder) -> Sequence[Atom]:
        return inner.loop(slots, [Const(())], trip)

    def pair(inner: Builder) -> Sequence[Atom]:
        both = inner.primitive("pack", *(inner.primitive("getitem", items, x) for x in _PAIR))
        given = [both if arg is items else arg for arg in args]
        found = [inner.copy(backward, [*given, *values, checked, slot])[0] for slot in _PAIR]
        return [inner.primitive("pack", *found)]

    if unroll_pairs and multiplies:
        other_count = builder.primitive("not_equal", builder.primitive("len", items), Const(2))
        other_slots = builder.primitive("not_equal", slots, builder.primitive("pack", *_PAIR))
        unusual = builder.primitive("logical_or", other_count, other_slots)
        gradients = builder.branch(unusual, loop, pair)
    else:
        gradients = tuple(loop(builder))
    return builder.block([*args, g, slots], [values[0], checked, *gradients])
