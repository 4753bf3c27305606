"""Reading and assigning items, and unpacking."""

import operator
from collections.abc import Collection, Sequence
from dataclasses import replace
from functools import partial

import numpy as np

from ..errors import UserError, suggestion
from ..ir.external import constant_python
from ..ir.graph import Atom, Const
from ..ir.primitives import with_results
from ..ir.types import Is
from .changes import change
from .classes import own_class, special_method
from .context import Context
from .externals import discrete
from .index_tricks import index_parts, index_trick, is_slice
from .links import caught_up, linked_item, links_of, note_repeats, stored
from .operands import STORED, as_array
from .operators import item_region
from .overlapping import refuse_overwriting
from .rewrites import containers
from .sharing import Region
from .sorts import IMMUTABLE, NUMBERS, SEQUENCES, Sort
from .sparse_values import refuse_change
from .spelling import origin_of
from .values import (
    Cell,
    Choice,
    Failure,
    Held,
    Keyed,
    Known,
    Linked,
    Listed,
    Tupled,
    Value,
    is_function,
    is_result,
)
from .views import note_item


def is_basic(context: Context, index: Value) -> bool:
    """Whether it is certainly made of numbers, slices and keys, and so gives no copy."""
    return all(
        not isinstance(part.obj, range | bool)
        if isinstance(part, Known)
        else context.sort(part) in (Sort.INTEGER, Sort.SCALAR)
        for part in index_parts(index)
    )


def item_sort(context: Context, container: Value) -> Sort:
    sort = context.sort(container)
    if sort in (Sort.SHAPE, Sort.RANGE):
        return Sort.INTEGER
    return Sort.NUMERIC if sort in NUMBERS else Sort.SCALAR if sort is Sort.SCALAR else Sort.UNKNOWN


def _known_item(context: Context, container: Value, key: Known) -> Value | None:
    content, items = context.content(container), context.items(container)
    if is_result(container) and key.obj in container.fields:
        return container.items[container.fields.index(key.obj)]
    try:
        if isinstance(content, Keyed):
            return content.items[key.obj]
        if items is not None and isinstance(key.obj, slice):
            return Tupled(items[key.obj]) if content is None else context.new_list(items[key.obj])
        if items is not None:
            picked: Value = items[key.obj]
            return picked
        if isinstance(container, Known) and not origin_of(container.obj):
            return context.outside(partial(operator.getitem, container.obj, key.obj), "item")
    except KeyError:
        keys = map(str, content.items if isinstance(content, Keyed) else ())
        hint = suggestion(str(key.obj), keys)
        raise Failure(KeyError, f"there is no key {key.obj!r}{hint}") from None
    except (IndexError, TypeError) as error:
        raise Failure(type(error), str(error)) from None
    return None


def _function_at(context: Context, container: Value, index: Value) -> Value | None:
    """One of a table of functions, by a run-time key."""
    content = context.content(container)
    options = [*content.items.values()] if isinstance(content, Keyed) else context.items(container)
    if not options or any(isinstance(x, Choice) or not is_function(x) for x in options):
        return None
    if all(getattr(x, "obj", None) in np.sctypeDict.values() for x in options):
        return None  # dtypes, which are values
    keys = content.items if isinstance(content, Keyed) else None
    places = repr({key: i for i, key in enumerate(keys)}) if keys else f"range({len(options)})"
    pattern = places.replace("{", "{{").replace("}", "}}") + "[{}]"
    selector = discrete(context, pattern, index, sort=Sort.INTEGER, noun="choice")
    assert isinstance(selector, Cell)
    return Choice(selector, tuple(options))


def _slice_of(context: Context, container: Cell, links: Linked, index: Atom) -> Cell:
    """It lags as the whole list does."""
    atom, identities = (
        context.emit("getitem", x, index)[0] for x in (links.atom, links.identities)
    )
    region, lags = Region(), context.state.get(container.stale)
    region.items.join(container.region.items)
    part = Cell(replace(links, atom=atom, identities=identities), region, lags)
    part.cause = container.cause
    return part


def get_item(context: Context, container: Value, index: Value) -> Value:
    if method := special_method(context, container, "__getitem__"):
        return context.call(method, container, index)
    if isinstance(container, Cell) and container.factory:
        context.call(containers.fill_in, container, index, container.factory)
    if (links := links_of(context, container)) and isinstance(container, Cell):
        place = context.hold(index)
        if is_slice(context, index):
            return caught_up(context, _slice_of(context, container, links, place))
        return linked_item(context, container, place, *context.emit("getitem", links.atom, place))
    if not (context.plain(index) and isinstance(context.content(container), Listed | Keyed)):
        caught_up(context, container)
    key = context.plain(index)
    found = key and _known_item(context, container, key)
    if found := found or _function_at(context, container, index):
        return found
    if isinstance(container, Known) and origin_of(container.obj):
        return index_trick(context, container, index)
    holder = Region()
    container = (
        Tupled(container.items)
        if own_class(container) and isinstance(container, Tupled)
        else container
    )
    whole, place = context.hold(container, holder), context.hold(index)
    (atom,) = context.emit("getitem", whole, place)
    sort, parts = context.sort(container), index_parts(index)
    slices = any(is_slice(context, part) for part in parts)
    if sort in SEQUENCES | {Sort.RANGE, Sort.SCALAR} and slices:
        region = Region()
        region.items.join(holder.items)
        return context.value(atom, sort, region)
    if any(context.sort(part) in (Sort.ARRAY, Sort.LIST) for part in parts):
        return context.value(atom, Sort.NUMERIC)
    region = holder.items
    if isinstance(container, Cell) and sort not in IMMUTABLE:
        region = item_region(context, container)
    adds_axes = any(isinstance(x, Known) and x.obj in (None, ...) for x in parts)
    is_view = slices and (sort in NUMBERS or len(parts) > 1)
    is_view |= adds_axes and sort is not Sort.DICT
    item = context.value(atom, Sort.ARRAY if is_view else item_sort(context, container), region)
    if isinstance(item, Cell) and isinstance(container, Cell) and is_view:
        item.base = container if is_basic(context, index) else None
    if region.records and not slices and sort not in NUMBERS:
        return _as_object(context, atom, region)
    note_item(context, item, container, place, is_basic(context, index))
    return _note_source(context, item, container, place)


def _as_object(context: Context, atom: Atom, region: Region) -> Value:
    record, *others = region.records
    message = "this list or dict holds objects of several forms; keep each in a list of its own"
    if others:
        raise UserError(message)
    test = f"not (isinstance(_0, tuple | list) and str(_0[-1]) == {record.kind.__name__!r})"
    (is_other,) = context.emit(constant_python(test, "is_other"), atom)
    context.refuse_if(is_other, "Refusal", context.located(message))
    parts = (context.emit("getitem", atom, Const(i))[0] for i in range(record.size))
    made: Value = record.made_of(context.value(x, Sort.UNKNOWN, region.items) for x in parts)
    return made


def _note_source(context: Context, item: Value, container: Value, index: Atom) -> Value:
    may_be_array = context.sort(container) in NUMBERS | {Sort.UNKNOWN}
    if isinstance(item, Cell) and isinstance(container, Cell) and may_be_array:
        array, indices = container.taken_from or (container, ())
        item.taken_from = array, (*indices, index)
    return item


def set_item(
    context: Context, container: Value, index: Value, value: Value, spared: Collection[Cell] = ()
) -> None:
    """Containers that are `spared` get the changed one back, as an item that they had."""
    if method := special_method(context, container, "__setitem__"):
        context.call(method, container, index, value)
        return None
    refuse_change(context, container, value)
    content, key = links_of(context, container) or context.content(container), context.plain(index)
    if not isinstance(container, Cell) or context.sort(container) in IMMUTABLE | {Sort.TUPLE}:
        raise UserError(
            "only an array, a list or a dict takes assignment to an item; build a new one"
        )
    if key and isinstance(content, Keyed):
        return change(context, container, Keyed({**content.items, key.obj: value}))
    if key and isinstance(content, Listed) and isinstance(key.obj, int):
        items = list(content.items)
        _known_item(context, container, key)
        items[key.obj] = value
        return change(context, container, Listed(tuple(items)))
    sort, place = context.sort(container), context.hold(index)
    if sort is Sort.LIST and is_slice(context, index):
        raise UserError("assignment to a slice of a list is not followed; build a new list")
    if sort in (Sort.LIST, Sort.DICT):
        changed = stored(context, container, value, place, is_back=value in spared)
        return change(context, container, changed, spared)
    # An array copies what it is given. What may be a list holds on to it.
    keeps = sort is Sort.UNKNOWN and len(index_parts(index)) == 1 and not is_slice(context, index)
    if value not in spared:  # as the result of `+=` is
        refuse_overwriting(context, container, place, value)
    before = context.hold(container)
    if keeps and value not in spared:
        note_repeats(context, container.region.items, value)
    atom = context.hold(value, container.region.items) if keeps else as_array(context, value)
    if not isinstance(atom, Const):
        (atom,) = context.emit(STORED, atom, before)
    (after,) = context.emit("setitem", before, place, atom)
    return change(context, container, Held(after, Sort.ARRAY if sort in NUMBERS else sort), spared)


def as_item_of(context: Context, container: Value, index: Atom, item: Atom) -> Value:
    """An item that is at hand, as one through which a gradient reaches its container."""
    if (links := links_of(context, container)) and isinstance(container, Cell):
        (atom,) = context.emit("item_of", links.atom, index, item)
        return linked_item(context, container, index, atom)
    holder = Region()
    (atom,) = context.emit("item_of", context.hold(container, holder), index, item)
    region = item_region(context, container) if isinstance(container, Cell) else holder.items
    if region.records and context.sort(container) not in NUMBERS:
        return _as_object(context, atom, region)
    found = context.value(atom, item_sort(context, container), region)
    note_item(context, found, container, index, is_basic=True)
    return _note_source(context, found, container, index)


def counted_items(context: Context, value: Value) -> Sequence[Value] | None:
    """The items of a list or a tuple, if the source or the types give their number."""
    content, items = context.content(value), context.items(value)
    known = context.facts.type_of(content.atom) if isinstance(content, Held) else None
    if known and known.is_(Is.TUPLE) and known.items is not None:
        return [get_item(context, value, Known(i)) for i in range(len(known.items))]
    return items


def unpack(context: Context, value: Value, count: int) -> Sequence[Value]:
    if not isinstance(value, Cell | Tupled) or context.sort(value) is Sort.DICT:
        value = context.call(list, value)
    items = context.items(value)
    if items is None:
        atoms = context.emit(with_results("unpack", count), context.hold(value))
        return [as_item_of(context, value, Const(i), atom) for i, atom in enumerate(atoms)]
    if len(items) != count:
        raise Failure(ValueError, f"{len(items)} values cannot fill {count} names")
    return items
