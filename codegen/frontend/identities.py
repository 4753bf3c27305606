"""Tells at run time which arrays are one object.

A graph has values and no objects, so an object has an identity beside its value: the place where
it was made, and the trips of the loops around that place. Unless a change needs it, it is pruned.
"""

from functools import cache
from typing import Any

from ..ir.builder import Builder, name_value
from ..ir.external import External, constant_python
from ..ir.graph import Apply, Atom, Const, Node, Var
from .context import Context
from .sorts import IMMUTABLE, NUMBERS, Sort
from .values import Cell

SAME = constant_python("is_one_object(_0, _1)", "is_same")
_EITHER = constant_python("_0 or _1", "either")
# The second of each is for a value that is computed, which without axes is a number.
_IS_ARRAY = [
    constant_python("isinstance(_0, np.ndarray)", "is_array"),
    constant_python("isinstance(_0, np.ndarray) and _0.ndim > 0", "is_array"),
]
_CAN_CHANGE = [
    constant_python("isinstance(_0, np.ndarray | list | dict)", "is_array"),
    constant_python("getattr(_0, 'ndim', isinstance(_0, list | dict)) > 0", "is_array"),
]
_HAS_NO_AXES = constant_python("np.ndim(_0) == 0", "is_number")
_FORMS = ("squeeze", "reshape", "transpose", "astype", "operand")


class Identity(External):
    """Takes the number of the place where an object was made, and the trips around that."""


@cache
def _maker(loops: int) -> External:
    text = " ".join(f"{{_{i}}}" for i in range(1 + loops))
    return Identity(template=f"f'{text}'" if loops else "_0", noun="identity", discrete=True)


def identity_of(context: Context, value: Any) -> Atom:
    if not isinstance(value, Cell) or context.sort(value) in IMMUTABLE:
        return Const(None)
    if value.identity:
        return value.identity
    trips = [counter for start, counter in context.state.trips if start < value.birth]
    # It must stay a node, even where it is a constant, to be numbered anew at the end.
    return context.builder.emit(_maker(len(trips)), [Const(value.serial), *trips], context.site)[0]


def _maker_of(context: Context, atom: Atom) -> Node | None:
    return context.builder.producers.get(atom) if isinstance(atom, Var) else None


def _gives_numbers(node: Node | None) -> bool:
    op = getattr(node, "op", None)
    is_maker = getattr(op, "template", "").startswith(("np.copy(", "np.broadcast_to("))
    return isinstance(op, External) and op.noun not in ("where", "tensordot") and not is_maker


def _reshaped(context: Context, atom: Atom) -> Atom:
    """What it is another form of. That is an array if this is, even one without axes."""
    node = _maker_of(context, atom)
    if not (isinstance(node, Apply) and isinstance(node.op, External) and node.args):
        return atom
    is_form = node.op.noun in _FORMS or node.op.template in ("_0.copy()", "_0.T", "_0.real")
    return _reshaped(context, node.args[0]) if is_form else atom


def refuse_reshaped_number(context: Context, cell: Cell) -> None:
    """Of a NumPy number, `reshape(())` gives a number, but of one of Python's an array."""
    node = _maker_of(context, getattr(context.state.get(cell), "atom", Const(None)))
    match node:
        case Apply(External(noun="reshape") as op, [source, *_]) if op.template.endswith("())"):
            (test,) = context.emit(_HAS_NO_AXES, source)
            message = "a reshaped number may or may not change in place; write `a = a + b`"
            context.refuse_if(test, "Refusal", context.located(message))


def is_computed(context: Context, value: Any) -> bool:
    """Whether it is a number if it has no axes, even where a rule gives an array for that."""
    if not isinstance(value, Cell) or context.sort(value) in IMMUTABLE:
        return True
    if value.is_computed is not None:
        return value.is_computed
    node = _maker_of(context, getattr(context.state.get(value), "atom", Var()))
    return _gives_numbers(node) and context.sort(value) is not Sort.ARRAY


def is_same(context: Context, first: Cell, second: Cell) -> Atom:
    """For two of one family."""
    if not (first.identity or second.identity):
        return Const(False)
    return context.emit(SAME, identity_of(context, first), identity_of(context, second))[0]


def either(context: Context, first: Atom, second: Atom) -> Atom:
    for flag, other in ((first, second), (second, first)):
        if isinstance(flag, Const):
            return flag if flag.value else other
    return context.emit(_EITHER, first, second)[0]


def is_array(builder: Builder, atom: Atom, sort: Sort, computed: bool = False) -> Atom:
    if sort is Sort.ARRAY:
        return Const(True)
    if sort is Sort.NUMERIC and computed:
        found = builder.primitive("greater", builder.primitive("ndim", atom), Const(0))
        name_value(found, "is_array")
        return found
    return builder.emit(_IS_ARRAY[computed], [atom])[0]


def can_change(context: Context, cell: Cell) -> Atom:
    atom, sort = context.state.get(cell).atom, context.sort(cell)
    cell.is_computed = computed = is_computed(context, cell)  # which a change leaves as it is
    if sort is not Sort.ARRAY and (source := _reshaped(context, atom)) is not atom:
        computed = _gives_numbers(_maker_of(context, source))
        cell.is_computed, (found,) = False, context.emit(_CAN_CHANGE[computed], source)
    elif sort in NUMBERS:
        found = is_array(context.builder, atom, sort, computed)
    else:
        (found,) = context.emit(_CAN_CHANGE[computed], atom)
    return context.builder.first(("changes", atom), found) if isinstance(found, Var) else found
