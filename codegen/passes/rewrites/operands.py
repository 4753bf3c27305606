"""Gives a formula's operands the types on which NumPy and Python compute what it means."""

from ...errors import Position, UserError
from ...ir.builder import Builder
from ...ir.external import External
from ...ir.graph import Atom, Const
from ...ir.inference import Types
from ...ir.primitives import Primitive
from ...ir.types import Holds, Is, Type

_AT_LEAST_ONE = External(template="_0 or 1", noun="count", discrete=True, is_distinct=False)


def _cannot_raise(op: Primitive, last: Atom) -> bool:
    """Whether Python can divide any number by this, or take any to this power."""
    value = getattr(last, "value", None) if op.syntax else None
    return (isinstance(value, int) and value > 0) or (op.name == "divide" and bool(value))


def _may_be_whole(op: Primitive, given: Type, in_rule: bool) -> bool:
    holds = given.dtype.holds
    if not given.is_python:
        return holds != Holds.FLOAT and bool(in_rule or op.syntax or not holds & Holds.FLOAT)
    if in_rule or not op.syntax:
        return bool(holds & Holds.BOOL)
    return bool(holds & Holds.WHOLE) and not given.constant


def converted(
    builder: Builder, types: Types, op: Primitive, args: tuple[Atom, ...], position: Position | None
) -> tuple[Atom, ...]:
    given, in_rule = [types[arg] for arg in args], types.weak
    masks = all(x.is_(Is.NUMPY) and x.dtype.holds == Holds.BOOL for x in given)
    if in_rule and masks and op.name in ("add", "subtract", "negative"):
        message = "NumPy does not add or subtract booleans as numbers; multiply one by 1.0"
        raise UserError(message, position)
    is_safe = not in_rule and _cannot_raise(op, args[-1])
    if op.needs_floats and not is_safe and not any(x.is_floating for x in given):
        for i in [i for i, x in enumerate(given) if _may_be_whole(op, x, in_rule)][:1]:
            args = (*args[:i], builder.primitive("multiply", args[i], Const(1.0)), *args[i + 1 :])
    if (
        op.syntax
        and op.risk
        and not (in_rule or is_safe)
        and all(x.may_be(Is.NUMBER) for x in given)
    ):
        counts = builder.made_by(args[1], "size") or builder.made_by(args[1], "reduced_size")
        if op.name == "divide" and counts:  # of no entries, the share of each may be anything
            return args[0], builder.emit(_AT_LEAST_ONE, args[1:])[0]
        return builder.primitive("asarray", args[0]), *args[1:]  # Python would raise
    model = next((x for x, y in zip(args, given, strict=True) if y.is_floating), None)
    if op.widens and in_rule and model and types[model].is_real:
        dtype = builder.primitive("dtype", model)
        return tuple(
            builder.primitive("as_dtype", x, dtype) if types[x].is_python else x for x in args
        )
    return args
