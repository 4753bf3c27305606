"""What a solver returns: SciPy's own object, with gradients in some of its fields."""

from ..ir.calls import Gives, type_of_first
from ..ir.external import External
from ..ir.types import UNKNOWN
from .context import Context
from .externals import discrete
from .operands import if_active
from .rewrites.table import Intrinsic
from .sorts import Sort
from .values import WHOLE, Cell, Known, Tupled, Value

_REPORTS = (
    *("success", "status", "message", "nfev", "njev", "nhev", "nit", "nlu", "active_mask"),
    *("converged", "iterations", "function_calls", "flag"),
)


@Intrinsic
def report(context: Context, found: Value, *sources: Value, **fields: Value) -> Value:
    """A solver's object, whose other fields are refused if these fields or sources are active."""
    refusal = (
        f"of this solver's result only {', '.join(f'`.{x}`' for x in fields) or 'the answer'} can "
        "be differentiated (an event's time cannot), and not once the result is in a list"
    )
    op = External(template="_0", gives=type_of_first, refusal=refusal, noun="result")
    active = (context.hold(x) for x in (*sources, *fields.values()) if isinstance(x, Cell))
    whole = context.value(context.emit(op, context.hold(found), *active)[0], Sort.UNKNOWN)
    if not fields:
        return whole
    facts = {x: discrete(context, f"{{}}.{x}", found, sort=Sort.UNKNOWN, noun=x) for x in _REPORTS}
    return Tupled((whole, *fields.values(), *facts.values()), (WHOLE, *fields, *facts))


def other_field(context: Context, result: Tupled, name: str) -> Value:
    op = External(template=f"_0.{name}", noun=name.lower(), gives=Gives(UNKNOWN))
    op.refusal = f"`.{name}` of a solver's result is not modelled, so it has no gradient"
    return context.value(context.emit(op, context.hold(result))[0], Sort.UNKNOWN)


@Intrinsic
def checked(context: Context, value: Value, name: Known, found: Value) -> Value:
    """The value. If it has a gradient, the integration that `found` reports must be complete."""
    op = if_active(f"require_integrated({name.obj!r}, _1)")
    op.gives = type_of_first
    return context.value(context.emit(op, context.hold(value), context.hold(found))[0], Sort.ARRAY)
