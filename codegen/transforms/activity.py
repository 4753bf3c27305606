"""What becomes of a node that reads an active value, in either mode of differentiation."""

from collections.abc import Collection
from dataclasses import dataclass
from functools import cache, lru_cache
from itertools import compress

from ..errors import Position, UserError
from ..ir.builder import Builder
from ..ir.calls import Derived
from ..ir.external import External
from ..ir.graph import Apply, Atom, Block, Const, Operation, Var
from ..ir.primitives import Primitive
from ..registry.registry import built_in_rules
from ..registry.rule import Rule
from ..registry.spec import ParamKind


@lru_cache(maxsize=1024)
def _holds_data(rule: Rule) -> list[bool]:
    kinds = (rule.params[name].kind if name in rule.params else None for name in rule.arguments)
    return [kind in (None, ParamKind.NUMBER, ParamKind.ARRAY) for kind in kinds]


def data_arguments(op: Operation, args: tuple[Atom, ...]) -> tuple[Atom, ...]:
    """The arguments through which a gradient could pass."""
    if isinstance(op, Rule):
        return tuple(compress(args, _holds_data(op)))
    assert isinstance(op, Primitive)
    return tuple(op.data(args))


def data_of(node: Apply) -> tuple[Atom, ...]:
    return data_arguments(node.op, node.args)


@dataclass(frozen=True)
class Use:
    """A rule with a backward for each active argument."""

    rule: Rule
    args: tuple[Atom, ...]

    def inputs(self, builder: Builder) -> tuple[Atom, ...]:
        """The differentiable arrays, one by one."""
        rule = self.rule
        inputs = tuple(self.args[rule.arguments.index(name)] for name in rule.inputs)
        items = builder.items(inputs[0]) if rule.variadic else inputs
        if items is None:
            raise UserError(f"{rule.name} needs its operands written out to be differentiated")
        return items


@cache
def _with_initial(op: Operation) -> Block:
    builder, params = Builder(), [Var() for _ in op.signature.parameters]
    (extreme,) = builder.emit(op, [*params[:-1], Const(None)])
    of_two = "maximum" if op.name == "max" else "minimum"
    return builder.block(params, [builder.primitive(of_two, extreme, params[-1])])


@cache
def _as_call_of(name: str, count: int) -> Block:
    """A built-in rule on its first arguments, with the defaults of the others."""
    builder, params, rule = Builder(), [Var() for _ in range(count)], built_in_rules()[name]
    defaults = [Const(x.default) for x in rule.signature.parameters.values()][count:]
    return builder.block(params, builder.emit(rule, [*params, *defaults]))


def treatment(
    op: Operation, args: tuple[Atom, ...], active: Collection[Atom]
) -> Use | Block | None:
    """A rule to apply, or a graph to differentiate in the node's place, or neither."""
    if isinstance(op, External):
        return op.opened() if isinstance(op, Derived) else op.meaning
    rule = op if isinstance(op, Rule) else built_in_rules().get(op.name)
    # A ufunc's arguments have places, and its rule may call them otherwise.
    is_ufunc = isinstance(op, Primitive) and op.by_entry and op.home.startswith("scipy")
    names = rule.arguments if rule and is_ufunc else op.signature.parameters
    given = dict(zip(names, args, strict=False))
    if rule and (moving := [x for x in rule.fixed_arrays if given.get(x) in active]):
        ways = [rule.params[x].differentiable for x in moving]
        if all(ways) and isinstance(ways[0], str):
            return _as_call_of(ways[0], len(args))
        return rule.formulas.forward if op is rule and all(ways) else None
    if isinstance(op, Primitive) and "initial" in given and given["initial"] != Const(None):
        return _with_initial(op)
    if rule and rule.formulas.backward and not (isinstance(op, Primitive) and op.transpose):
        parameters = rule.signature.parameters.values()
        bound = tuple([given.get(p.name) or Const(p.default) for p in parameters])
        extra = (arg for name, arg in given.items() if name not in rule.arguments)
        numbers = (x.name for x in rule.params.values() if x.kind is ParamKind.NUMBER)
        if all(arg == Const(None) for arg in extra) and not any(
            given.get(name) in active for name in numbers
        ):
            return Use(rule, bound)
    return op.formulas.forward if isinstance(op, Rule) else None


def no_rule(op: Operation, position: Position | None) -> UserError:
    if isinstance(op, External):
        return UserError(op.refusal, position)
    rule = op if isinstance(op, Rule) else built_in_rules().get(op.name)
    if rule and rule.fixed_arrays:
        message = (
            f"{rule.name} has no gradient in {' or '.join(rule.fixed_arrays)}, only in "
            f"{', '.join(rule.inputs)}; to hold a value fixed, pass it through vjpgen.stop_gradient"
        )
        return UserError(message, position)
    if position and position.source:
        message = f"a rule that this line needs uses '{op.name}', which has no gradient rule"
        return UserError(message, position)
    return UserError(
        f"there is no gradient rule for this use of '{op.name}' yet; write the rule's `backward`",
        position,
    )
