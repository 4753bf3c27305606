"""The steps of a rewrite that are no library's function."""

from collections.abc import Sequence

from ..errors import UserError
from ..ir.builder import name_after
from ..ir.external import External
from ..ir.graph import Apply, Block, Const, Var
from ..registry.registry import built_in_rules
from .changes import change
from .context import Context
from .externals import Piece
from .operands import STORED, as_array, promoted
from .operators import joined
from .rewrites.table import Operation, Verbatim
from .rule_calls import apply_rule, computed_by
from .signatures import Keywords
from .sorts import IMMUTABLE, SEQUENCES, Sort
from .values import NONE, Cell, Held, Known, Tupled, Value


def _add_at(context: Context, target: Value, index: Value, more: Value) -> Value:
    """`np.add.at`, which changes the target itself, and so costs only the part."""
    if not isinstance(target, Cell) or context.sort(target) in {*IMMUTABLE, *SEQUENCES, Sort.DICT}:
        raise UserError("np.add.at changes an array; pass it one")
    before, place, added = context.hold(target), context.hold(index), as_array(context, more)
    if not isinstance(added, Const):
        (added,) = context.emit(STORED, added, before)
        # Only a gradient needs the broadcast written out, to be summed over it.
        value, shape, spread = Var(), Var(), Var()
        broadcast = Apply(built_in_rules()["broadcast_to"], (value, shape), (spread,))
        op = External(template="_0", meaning=Block((value, shape), (broadcast,), (spread,)))
        sizes = External(template="np.shape(_0[_1])", noun="shape", discrete=True)
        (added,) = context.emit(op, added, *context.emit(sizes, before, place))
    (after,) = context.emit("add_at", before, place, added)
    name_after(after, before)
    change(context, target, Held(after, Sort.ARRAY))
    return NONE


def operation(context: Context, op: Operation, args: Sequence[Value], keywords: Keywords) -> Value:
    name, rule = op.name, built_in_rules().get(op.name)
    if name == "is_constant":
        return Known(context.plain(args[0]) is not None and not isinstance(args[0], Tupled))
    if name == "promoted":
        return Tupled(tuple(promoted(context, args)))
    if name == "add_at":
        return _add_at(context, *args)
    if rule and rule.takes_list and context.items(args[0]) is None:
        # The primitive joins a list whose length only run time knows. An array stands for its rows.
        is_list = context.sort(args[0]) in SEQUENCES
        args = [args[0] if is_list else joined(context, [args[0]], Sort.LIST), *args[1:]]
    # A rule takes its input for an array already, so it cannot be what makes one of a list.
    elif rule and name not in ("array", "asarray"):
        rule = computed_by(rule, op.computed_by) if op.computed_by else rule
        return apply_rule(context, rule, args, keywords)
    return context.value(context.emit(name, *map(context.hold, args))[0], Sort.ARRAY)


def verbatim(context: Context, source: Verbatim, args: Sequence[Value]) -> Value:
    piece = Piece(context)
    texts = [*map(piece.text, args)]
    template = source.pattern.format(
        *([", ".join(texts)] if source.pattern.count("{") == 1 else texts)
    )
    op = External(template=template, noun=source.noun, effect=not source.noun, discrete=True)
    return context.value(piece.emit(op), Sort.UNKNOWN)
