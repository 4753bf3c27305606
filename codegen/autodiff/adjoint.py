"""One graph for a rule's output and all its gradients: what is proved, and then printed."""

from ..ir.builder import Builder, name_value
from ..ir.graph import Atom, Block, Const, Var
from ..registry.rule import Rule
from .inline import inline
from .reverse import Pullback
from .trace import Tracer


def adjoint_graph(rule: Rule) -> Block:
    """Takes the arguments and the cotangent; gives the output, the cotangent once it has been
    checked against the output, and a gradient for each input.

    A rule with an input such as `*operands` also takes the positions to differentiate, and its
    one gradient is a tuple with an entry for each of them.
    """
    builder, args, g = Builder(), [Var(name) for name in rule.arguments], Var("g")
    inputs = [args[rule.arguments.index(name)] for name in rule.inputs]
    tracer = Tracer(inputs)
    if rule.variadic:
        return inline(_variadic_graph(rule, builder, args, g, inputs[0]))
    call = Builder()
    trace = tracer.trace(builder, call.block(args, call.emit(rule, args)), args)
    out = trace.results[0]
    checked = _checked(builder, g, out)
    gradients = Pullback(tracer.active).gradients(builder, trace, [checked], inputs)
    return inline(builder.block([*args, g], [out, checked, *gradients]))


def _checked(builder: Builder, g: Var, out: Atom) -> Atom:
    shape, dtype = builder.primitive("shape", out), builder.primitive("dtype", out)
    checked = builder.primitive("cotangent", g, shape, dtype)
    name_value(checked, g.name)
    return checked


def _variadic_graph(rule: Rule, builder: Builder, args: list[Var], g: Var, items: Var) -> Block:
    backward = rule.formulas.backward
    if backward is None:
        raise rule.declaration.error(f"a rule with *{items.name} needs a `backward`")
    values = builder.copy(rule.formulas.forward, args)
    checked, slots = _checked(builder, g, values[0]), Var("slots")

    def trip(inner: Builder, slot: Var, carried: tuple[Var, ...]) -> list[Atom]:
        slot.name, carried[0].name = "slot", f"d{items.name}"
        gradient = inner.copy(backward, [*args, *values, checked, slot])[0]
        return [inner.primitive("chain", carried[0], inner.primitive("pack", gradient))]

    gradients = builder.loop(slots, [Const(())], trip)
    return builder.block([*args, g, slots], [values[0], checked, *gradients])
