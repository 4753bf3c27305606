"""Python's operators on values."""

import ast
import enum
import operator
import types
from collections.abc import Callable, Collection, Sequence
from dataclasses import replace
from functools import cache
from itertools import groupby
from typing import Any

import numpy as np

from ..errors import UserError
from ..ir.builder import Builder
from ..ir.constants import is_plain
from ..ir.external import External
from ..ir.graph import Apply, Atom, Const, Var
from ..ir.types import Holds
from ..registry.registry import built_in_rules
from .changes import change, change_or_replace
from .classes import classes_of, overloaded, special_method
from .context import Context
from .externals import Meaning, Piece, discrete
from .identities import is_computed, is_same, refuse_reshaped_number
from .links import caught_up, end_to_end, note_repeats, of_constants, stored
from .rewrites import containers
from .rule_calls import apply_rule
from .sharing import Region, Trait
from .sorts import IMMUTABLE, NUMBERS, SEQUENCES, TUPLES, Sort
from .sparse_values import is_modelled, modelled, refuse_change
from .values import (
    Cell,
    Choice,
    Closure,
    Failure,
    Held,
    Instance,
    Keyed,
    Known,
    Listed,
    Spread,
    Stream,
    Tupled,
    Value,
)

# Its symbol, how Python computes it, and its rule if it has one.
_BINARY: dict[type[ast.AST], tuple[str, Callable[..., Any], str]] = {
    ast.Add: ("+", operator.add, "add"),
    ast.Sub: ("-", operator.sub, "subtract"),
    ast.Mult: ("*", operator.mul, "multiply"),
    ast.Div: ("/", operator.truediv, "divide"),
    ast.Pow: ("**", operator.pow, "power"),
    ast.MatMult: ("@", operator.matmul, "matmul"),
    ast.Mod: ("%", operator.mod, "remainder"),
    ast.FloorDiv: ("//", operator.floordiv, ""),
    ast.BitAnd: ("&", operator.and_, ""),
    ast.BitOr: ("|", operator.or_, ""),
    ast.BitXor: ("^", operator.xor, ""),
    ast.LShift: ("<<", operator.lshift, ""),
    ast.RShift: (">>", operator.rshift, ""),
    ast.Lt: ("<", operator.lt, ""),
    ast.LtE: ("<=", operator.le, ""),
    ast.Gt: (">", operator.gt, ""),
    ast.GtE: (">=", operator.ge, ""),
    ast.Eq: ("==", operator.eq, ""),
    ast.NotEq: ("!=", operator.ne, ""),
}
_UPDATES = {
    "and": "intersection_update",
    "sub": "difference_update",
    "xor": "symmetric_difference_update",
}
IN_PLACE = "in_place"
_MAY_BE_ARRAY = (Sort.ARRAY, Sort.NUMERIC, Sort.UNKNOWN)
_NOUNS = {"+": "total", "-": "difference", "*": "product", "/": "ratio", "@": "product"}


@cache
def _fitting(computed: bool) -> External:
    """Takes the result of `a op b`, and `a`; gives what `a op= b` makes of it."""
    builder, params = Builder(), [Var(), Var()]
    fitted = builder.primitive(IN_PLACE, *params, Const(int(computed)))
    return External(
        template="in_place(_0, _1, least_ndim=1)" if computed else "in_place(_0, _1)",
        noun=IN_PLACE,
        meaning=builder.block(params, [fitted]),
        elementwise=True,
        keeps_sparse=True,
    )


def truth(context: Context, value: Value) -> Atom:
    """What `if` would test."""
    content = context.content(value)
    if isinstance(content, Held):
        flag = context.facts.values.get(content.atom)
        return Const(bool(flag)) if isinstance(flag, np.bool_) else content.atom
    if isinstance(value, Choice):
        return truth(context, negation(context, is_none(context, value)))
    if method := special_method(context, value, "__bool__") or special_method(
        context, value, "__len__"
    ):
        return truth(context, context.call(method, value))
    items = getattr(content or value, "items", True)
    return Const(bool(value.obj if isinstance(value, Known) else items))


def negation(context: Context, value: Value) -> Value:
    return context.value(context.emit("not", truth(context, value))[0], Sort.SCALAR)


def is_none(context: Context, value: Value) -> Value:
    content = context.content(value)
    if isinstance(value, Choice):
        places = (i for i, x in enumerate(value.options) if isinstance(x, Known) and x.obj is None)
        return binary(context, ast.Eq(), value.selector, Known(next(places, -1)))
    if not isinstance(content, Held) or context.sort(value) is not Sort.UNKNOWN:
        return Known(isinstance(value, Known) and value.obj is None)
    context.findings.asks_types = True
    context.findings.maybe_none.add(content.atom)
    return discrete(context, "{} is None", value, sort=Sort.SCALAR, noun="is_absent")


def _folded(context: Context, compute: Callable[..., Any], *values: Value) -> Value | None:
    """The result, if it is known. Arithmetic that rounds is left for the reader to see."""
    known = [context.plain(value) for value in values]
    if None in known:
        return None
    objects = [x.obj for x in known if x]
    if compute is operator.pow and not all(isinstance(x, int) and abs(x) <= 64 for x in objects):
        return None
    try:
        result = compute(*objects)
    except ArithmeticError:
        return None
    except TypeError as error:
        raise Failure(TypeError, str(error)) from None
    rounds = isinstance(result, float) and len(repr(result)) > 8 and len(values) > 1
    is_constant = is_plain(result) or isinstance(result, set | frozenset | types.UnionType)
    return context.lift(result) if is_constant and not rounds else None


def joined(context: Context, parts: list[Value], sort: Sort) -> Value:
    """The items of these sequences, end to end, as a list or a tuple."""
    known = [context.items(part) for part in parts]
    if None not in known:
        items = tuple(item for part in known for item in part or ())
        return context.new_list(items) if sort is Sort.LIST else Tupled(items)
    region, atoms, first = Region(), [], parts[0]
    grows = sort is context.sort(first) is Sort.LIST and len(parts) > 1 and None not in known[1:]
    if grows and isinstance(first, Cell):  # the gradient of `append` costs one item
        region.items.join(first.region.items)
        longer = Cell(context.state.get(first), region)
        for item in (item for part in known[1:] for item in part or ()):
            longer.value = stored(context, longer, item)
        return longer
    for part, own in zip(parts, known, strict=True):
        note_repeats(context, region, part)
        if own is None and isinstance(part, Cell):
            if region.items.root is item_region(context, part).root:
                region.items.mark(Trait.REPEATED)
            region.items.join(item_region(context, part))
        own = own and tuple(context.as_item(x, region.items) for x in own)
        atoms.append(context.hold(part) if own is None else context.hold(Tupled(own), region))
    whole = all(
        context.sort(part) is Sort.SHAPE
        or all(context.sort(x) is Sort.INTEGER for x in own or [part])
        for part, own in zip(parts, known, strict=True)
    )
    (atom,) = context.emit("chain_lists" if sort is Sort.LIST else "chain", *atoms)
    if sort is Sort.LIST:
        return Cell(end_to_end(context, atom, parts), region)
    return context.value(atom, Sort.SHAPE if whole else sort, region)


def gathered(context: Context, items: Sequence[Value], sort: Sort) -> Value:
    """A list or a tuple of items, some of which are spread with `*`."""
    parts: list[Value] = []
    for is_spread, run in groupby(items, lambda item: isinstance(item, Spread)):
        given = tuple(run)
        parts += [x.items for x in given if isinstance(x, Spread)] if is_spread else [Tupled(given)]
    return joined(context, parts, sort)


def item_region(context: Context, container: Cell) -> Region:
    sort, region = context.sort(container), container.region
    if sort is Sort.UNKNOWN:  # an array's rows lie in it, and a list's items beside it
        return region.join(region.items)
    return region if sort in NUMBERS else region.items


def _for_sequences(piece: Piece, symbol: str, left: Value, right: Value) -> External:
    template = f"{piece.text(left)} {symbol} {piece.text(right)}"
    rewrite = containers.add_sequence if symbol == "+" else containers.multiply_sequence
    refusal = f"this `{symbol}` has no gradient"
    op = External(template=template, noun="joined", tells_lists=True, refusal=refusal)
    return piece.operation(op, lambda inner, values: inner.call(rewrite, *values))


def _may_be_count(context: Context, value: Value) -> bool:
    """Whether what NumPy gave may be one integer, which repeats a list as Python's does."""
    if context.sort(value) is not Sort.NUMERIC:
        return False
    known = context.type_of(value)
    return bool(known.dtype.holds & Holds.INT) and not known.least_rank


def _on_sequences(context: Context, symbol: str, left: Value, right: Value) -> Value:
    """`+` and `*` where one side is a list or a tuple, and the other is no array for certain."""
    sorts = context.sort(left), context.sort(right)
    if symbol == "+" and set(sorts) <= SEQUENCES:
        return joined(context, [left, right], Sort.LIST if Sort.LIST in sorts else Sort.TUPLE)
    items, other = (left, right) if sorts[0] in SEQUENCES else (right, left)
    known = context.items(items)
    times = other.obj if symbol == "*" and isinstance(other, Known) else None
    if known is not None and times is not None and len(known) * times < 65:
        repeated = known * times
        return Tupled(repeated) if isinstance(items, Tupled) else context.new_list(repeated)
    piece = Piece(context)
    (atom,) = context.emit(_for_sequences(piece, symbol, left, right), *piece.atoms)
    region = piece.shared_region()
    region.items.mark(Trait.HELD)
    constants = [context.plain(item) for item in known or ()]
    if symbol == "*" and not (constants and all(constants)):
        region.items.mark(Trait.REPEATED)
    certain = context.sort(other) is Sort.INTEGER or (
        context.sort(items) in TUPLES and context.sort(other) is not Sort.NUMERIC
    )
    fills = symbol == "*" and context.sort(items) is Sort.LIST and constants and all(constants)
    if fills and (certain or any(x and x.obj is None for x in constants)):
        return Cell(of_constants(context, atom), region)
    return context.value(atom, context.sort(items) if certain else Sort.UNKNOWN, region)


def _result_sort(symbol: str, sorts: set[Sort]) -> Sort:
    if sorts == {Sort.INTEGER} and symbol in ("+", "-", "*", "//", "%"):
        return Sort.INTEGER
    if sorts <= IMMUTABLE:
        return Sort.SCALAR
    may_join = symbol in "+*%|" and sorts.isdisjoint((Sort.ARRAY, Sort.NUMERIC))
    return Sort.UNKNOWN if may_join else Sort.NUMERIC


def _by_rule(name: str) -> Meaning:
    return lambda inner, values: apply_rule(inner, built_in_rules()[name], values, {})


def _are_equal(context: Context, left: Value, right: Value) -> Value | None:
    """Where the forms of two values settle it."""
    if any(isinstance(x, Instance | Closure) for x in (left, right)):
        return Known(left is right)
    first, second = context.items(left), context.items(right)
    if first is not None and second is not None:
        if len(first) != len(second) or context.sort(left) is not context.sort(right):
            return Known(False)
        plain = context.plain(Tupled(first)), context.plain(Tupled(second))
        return Known(plain[0].obj == plain[1].obj) if plain[0] and plain[1] else None
    is_text = any(isinstance(getattr(x, "obj", None), str | enum.Enum) for x in (left, right))
    is_text &= not any(isinstance(getattr(x, "obj", None), int) for x in (left, right))
    has_form = any(context.sort(x) in (*SEQUENCES, Sort.DICT, Sort.INTEGER) for x in (left, right))
    return Known(False) if is_text and has_form else None


def _as_pythons(context: Context, value: Value) -> Value:
    """Python's flags add up as 0 and 1, although compiled code may hold them as NumPy's."""
    maker = context.builder.producers.get(getattr(context.content(value), "atom", Var()))
    is_flag = isinstance(maker, Apply) and getattr(maker.op, "noun", "") == "mask"
    return context.call(bool, value) if is_flag and context.sort(value) is Sort.SCALAR else value


def binary(context: Context, op: ast.AST, left: Value, right: Value) -> Value:
    symbol, compute, name = _BINARY[type(op)]
    if symbol in "+-*/":
        left, right = modelled(context, left, right), modelled(context, right, left)
    if own := overloaded(context, compute.__name__.strip("_"), left, right):
        return own
    if symbol in ("==", "!=") and (same := _are_equal(context, left, right)):
        return same if symbol == "==" else negation(context, same)
    if symbol in "-&|^" and any(isinstance(x, Tupled) for x in (left, right)):
        # A tuple has none of these, so it stands for the keys of a dict, unless it meets an array.
        is_keys = not any(isinstance(context.content(x), Held) for x in (left, right))
        left, right = (context.call(set, x) if is_keys else x for x in (left, right))
    if folded := _folded(context, compute, left, right):
        return folded
    sorts = {context.sort(left), context.sort(right)}
    if symbol in ("+", "-") and sorts == {Sort.SCALAR}:
        left, right = _as_pythons(context, left), _as_pythons(context, right)
    has_float = any(isinstance(getattr(x, "obj", None), float) for x in (left, right))
    has_numbers = has_float or not sorts.isdisjoint((Sort.ARRAY, Sort.NUMERIC))
    may_repeat = symbol == "*" and any(_may_be_count(context, x) for x in (left, right))
    if symbol in "+*" and sorts & SEQUENCES and (may_repeat or not has_numbers):
        return _on_sequences(context, symbol, left, right)
    if symbol == "|" and Sort.DICT in sorts:
        return context.call(containers.merged_dicts, left, right)
    piece = Piece(context)
    is_text = any(isinstance(getattr(x, "obj", None), str) for x in (left, right))
    external = External(
        template=f"{piece.text(left)} {symbol} {piece.text(right)}",
        noun="text" if is_text and name else _NOUNS.get(symbol, "value" if name else "mask"),
        discrete=not name or is_text,
        fresh=True,
        elementwise=symbol != "@" and sorts.isdisjoint(SEQUENCES) and not is_text,
        keeps_sparse=symbol != "@",
        makes_sparse=symbol == "@" and Sort.ARRAY not in sorts,
    )

    sort = Sort.SCALAR if is_text else _result_sort("/" if has_float else symbol, sorts)
    region = Region()
    if sort is Sort.UNKNOWN and symbol in "+*" and (left is not right or symbol == "+"):
        joins = symbol == "+" and sorts == {Sort.UNKNOWN}
        on_lists = _for_sequences(Piece(context), symbol, left, right) if joins else None
        external = replace(external, tells_lists=joins or symbol == "*", on_lists=on_lists)
        for cell in (x for x in piece.cells if joins or x.region.items.has(Trait.HELD)):
            region.items.mark(Trait.NONE if joins else Trait.REPEATED)
            region.items.join(cell.region.items)
    return context.value(
        piece.emit(external, None if external.discrete else _by_rule(name)), sort, region
    )


def unary(context: Context, op: ast.unaryop, value: Value) -> Value:
    name = {ast.UAdd: "__pos__", ast.USub: "__neg__"}.get(type(op), "__invert__")
    if method := special_method(context, value, name):
        return context.call(method, value)
    if isinstance(op, ast.UAdd):
        return binary(context, ast.Mult(), value, Known(1))
    negates = isinstance(op, ast.USub)
    if folded := _folded(context, operator.neg if negates else operator.invert, value):
        return folded
    piece = Piece(context)
    external = External(
        template=("-" if negates else "~") + piece.text(_as_pythons(context, value)),
        noun="negated",
        discrete=not negates,
        fresh=True,
        elementwise=True,
        keeps_sparse=True,
    )
    atom = piece.emit(external, _by_rule("negative") if negates else None)
    return context.value(atom, _result_sort("-", {context.sort(value)}))


def _is_same(context: Context, left: Value, right: Value) -> Value:
    known, other = (right, left) if isinstance(right, Known) else (left, right)
    if isinstance(known, Known) and known.obj is None:
        return is_none(context, other)
    if isinstance(known, Known) and isinstance(other, Known):
        return Known(other.obj is known.obj)
    if left is right:
        return Known(True)
    if isinstance(known, Known):
        kinds = classes_of(context, other)
        if kinds and type(known.obj) not in kinds:
            return Known(False)
        context.findings.asks_types = True
        return discrete(context, "{} is {}", other, known, sort=Sort.SCALAR)
    if isinstance(left, Instance) and isinstance(right, Instance):
        if not (left.is_copied or right.is_copied):
            return Known(False)
    elif isinstance(left, Cell) and isinstance(right, Cell):
        # Two arguments count as two objects, as they do when one of them moves along a gradient.
        if left.region.root is not right.region.root:
            return Known(False)
        if left.family == right.family and {context.sort(left), context.sort(right)} <= NUMBERS:
            return context.value(is_same(context, left, right), Sort.SCALAR)
        if context.in_library:  # which asks only to save a copy or a step
            return discrete(context, "{} is {}", left, right, sort=Sort.SCALAR)
    context.findings.asks_types = True
    raise UserError("it cannot be told whether these are one object; compare them with `==`")


def compare(context: Context, op: ast.cmpop, left: Value, right: Value) -> Value:
    if isinstance(op, ast.IsNot | ast.NotIn):
        plain = ast.Is() if isinstance(op, ast.IsNot) else ast.In()
        return negation(context, compare(context, plain, left, right))
    if isinstance(op, ast.Is):
        return _is_same(context, left, right)
    if not isinstance(op, ast.In):
        return binary(context, op, left, right)
    if method := special_method(context, right, "__contains__"):
        return context.call(method, right, left)
    right = context.call(list, right) if isinstance(right, Stream) else right
    content = context.content(right)
    if isinstance(content, Keyed):
        right = context.lift(tuple(content.items))
    elif isinstance(content, Listed):
        right = Tupled(content.items)
    found = _folded(context, operator.contains, right, left)
    if not found and isinstance(right, Tupled) and getattr(left, "obj", 0) is None:
        is_there = any(context.sort(x) not in (Sort.INTEGER, *SEQUENCES) for x in right.items)
        found = None if is_there else Known(False)
    return found or discrete(context, "{} in {}", left, right, sort=Sort.SCALAR, noun="is_there")


def updated(context: Context, op: ast.operator, old: Value, other: Value) -> Value:
    """`old op other`, with the dtype and the shape of `old` if that is an array."""
    new, sort = binary(context, op, old, other), context.sort(old)
    if not (isinstance(old, Cell) and isinstance(new, Cell) and sort in _MAY_BE_ARRAY):
        return new
    fitting = _fitting(sort is not Sort.ARRAY and is_computed(context, old))
    (atom,) = context.emit(fitting, context.hold(new), context.hold(old))
    new.value = Held(atom, Sort.ARRAY if sort is Sort.ARRAY else context.sort(new))
    return new


def _changes_list(context: Context, op: ast.operator, other: Value) -> bool:
    """An array's operator comes before a list's own `+=` or `*=`, and gives a new array."""
    sort = context.sort(other)
    is_numpys = sort in (Sort.ARRAY, Sort.NUMERIC)
    if isinstance(op, ast.Mult) and _may_be_count(context, other):
        is_numpys, sort = False, Sort.UNKNOWN
    if is_numpys or not isinstance(op, ast.Add | ast.Mult):
        return False
    if sort is Sort.UNKNOWN:
        test = discrete(context, "isinstance({}, np.ndarray)", other, sort=Sort.SCALAR)
        message = "with an array, this turns the list into a new array; convert it with np.asarray"
        context.refuse_if(context.hold(test), "Refusal", context.located(message))
    return True


def in_place(
    context: Context, op: ast.operator, old: Value, other: Value, spared: Collection[Cell] = ()
) -> Value:
    """The value of `old op= other`, which changes an array or a list but replaces a number."""
    sort, name = context.sort(old), _BINARY[type(op)][1].__name__.strip("_")
    if name in ("add", "sub") and context.findings.assigns_sparse:
        old = modelled(context, old)
    refuse_change(context, old, other)
    if method := special_method(context, old, f"__i{name}__"):
        return context.call(method, old, other)
    if isinstance(getattr(old, "obj", None), set):
        context.call(getattr(set, _UPDATES.get(name, "update")), old, other)
        return old
    if isinstance(old, Cell) and sort is Sort.LIST:
        if not _changes_list(context, op, other):
            return updated(context, op, caught_up(context, old), other)
        if isinstance(op, ast.Add):
            extend(context, old, other)
            return old
    new = updated(context, op, caught_up(context, old), other)
    if not isinstance(old, Cell) or sort in IMMUTABLE or sort in TUPLES:
        return new
    if is_modelled(new):
        context.findings.asks_types = True
        raise UserError("this may be a sparse matrix or an array; write `a = a + b` for `a += b`")
    content = context.content(new)
    assert isinstance(new, Cell) and content
    if sort not in NUMBERS:
        old.region.items.join(new.region.items)
    if sort in (Sort.ARRAY, Sort.LIST, Sort.DICT):
        refuse_reshaped_number(context, old)
        changed = Held(content.atom, sort) if isinstance(content, Held) else content
        change(context, old, changed, spared)
        return old
    return change_or_replace(context, old, Held(context.hold(new), context.sort(new)), spared)


def append(context: Context, items: Cell, item: Value) -> None:
    context.findings.resizes.append(items.region)
    context.note_stored(item)
    content = context.state.get(items)
    if isinstance(content, Listed):
        return change(context, items, Listed((*content.items, item)))
    longer = stored(context, items, item)
    return change(context, items, replace(longer, sort=Sort.LIST))


def extend(context: Context, items: Cell, more: Value) -> None:
    more = more if context.sort(more) in SEQUENCES else context.call(list, more)
    if (known := context.items(more)) is not None:
        for item in known:
            append(context, items, item)
        return
    context.call(_append_all, items, joined(context, [more], Sort.LIST))


def _append_all(items: list[Any], more: list[Any]) -> None:
    for item in more:
        items.append(item)
