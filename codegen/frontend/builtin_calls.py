"""The built-in functions that make or inspect containers and iterators."""

import collections
import types
from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from ..errors import UserError
from ..ir.types import Is
from . import standard
from .classes import own_class, special_method
from .constants import constant_call
from .context import Context
from .iteration import known_items, listed_ahead, unwrapped
from .links import links_of
from .objects import HANDLERS, Handler
from .operators import gathered, joined
from .rewrites import containers
from .sharing import Region
from .signatures import Keywords
from .sorts import SEQUENCES, Sort
from .subscripts import get_item
from .values import NO, NONE, Cell, Failure, Keyed, Known, Spread, Stream, Tupled, Value


def make_slice(context: Context, bounds: Sequence[Value]) -> Value:
    return _bounded(context, "slice", bounds, Sort.SCALAR)


def _bounded(context: Context, name: str, bounds: Sequence[Value], sort: Sort) -> Value:
    (packed,) = context.emit("pack", *map(context.hold, bounds))
    return context.value(context.emit(name, packed)[0], sort)


def _range(context: Context, args: Sequence[Value], _: Keywords) -> Value | None:
    if any(isinstance(x, Spread) for x in args):
        return None
    start = args[0].obj if len(args) == 2 and isinstance(args[0], Known) else None
    return _bounded(context, "range", args[type(start) is int and start == 0 :], Sort.RANGE)


def _collect(context: Context, args: Sequence[Value], sort: Sort) -> Value:
    value = unwrapped(context, args[0]) if args else Tupled(())
    is_open = isinstance(value, Cell | Tupled) and context.sort(value) is not Sort.DICT
    if not is_open:
        value = context.call(containers.collected, value)
        if sort is Sort.LIST:
            return value
    return joined(context, [value], sort)


def _dict(context: Context, args: Sequence[Value], keywords: Keywords) -> Value:
    made = Cell(Keyed({}), Region())
    context.call(containers.update, made, *args, **keywords)
    return made


def _default_dict(context: Context, args: Sequence[Value], keywords: Keywords) -> Value:
    made = _dict(context, args[1:], keywords)
    assert isinstance(made, Cell)
    made.factory = args[0]
    return made


def _len(context: Context, args: Sequence[Value], _: Keywords) -> Value | None:
    items = getattr(context.content(args[0]) or args[0], "items", None)
    context.findings.asks_types |= items is None
    if isinstance(args[0], Cell) and items is None and args[0].region.holds_records():
        return context.value(context.emit("len", context.hold(args[0]))[0], Sort.INTEGER)
    if context.state.catching and items is None and context.type_of(args[0]).rank == 0:
        raise Failure(TypeError, "a number has no length")
    return None if items is None or isinstance(args[0], Spread) else Known(len(items))


def _reversed(context: Context, args: Sequence[Value], _: Keywords) -> Value:
    ordered = isinstance(args[0], Cell | Tupled) and context.sort(args[0]) is not Sort.DICT
    items = (
        args[0] if ordered or context.sort(args[0]) is Sort.RANGE else context.call(list, args[0])
    )
    return Stream("reversed", (get_item(context, items, Known(slice(None, None, -1))),))


def _zip(context: Context, args: Sequence[Value], keywords: Keywords) -> Value:
    if any(isinstance(arg, Spread) for arg in args):
        rows = args[0]
        if len(args) > 1 or not isinstance(rows, Spread):
            raise UserError("`*` must be the only argument of this zip; write zip(*[a, *rows])")
        return context.call(containers.columns, rows.items)
    strict = bool(getattr(keywords.get("strict"), "obj", False))
    is_cursor = [own_class(x) is standard.Cursor for x in args]
    if any(is_cursor) and not any(getattr(x, "is_endless", False) for x in args):
        cursors = (x if y else _cursor(context, x) for x, y in zip(args, is_cursor, strict=True))
        return context.call(standard.in_turn, Tupled(tuple(cursors)), Known(strict))
    lazy = [i for i, x in enumerate(args) if isinstance(x, Stream) and x.can_stop]
    lazy = [i for i in lazy if getattr(args[i], "is_endless", False)] or lazy
    if len(lazy) == 1 < len(args) and not strict:
        lists = [x if i in lazy else context.call(list, x) for i, x in enumerate(args)]
        before, after = Tupled(tuple(lists[: lazy[0]])), Tupled(tuple(lists[lazy[0] + 1 :]))
        return context.call(standard.zipped, args[lazy[0]], before, after)
    return Stream("zip", tuple(args), strict=strict)


def _enumerate(context: Context, args: Sequence[Value], keywords: Keywords) -> Value:
    items, start = (*args, keywords.get("start", Known(0)))[:2]
    if getattr(items, "can_stop", False) or own_class(items) is standard.Cursor:
        found = context.call(standard.enumerated, items, start)
        is_endless = getattr(items, "is_endless", False)
        return replace(found, is_endless=is_endless) if isinstance(found, Stream) else found
    return Stream("enumerate", (items, start))


def _cursor(context: Context, items: Value) -> Value:
    changes = len(context.state.changed)
    listed = listed_ahead(context, items)
    is_lazy = isinstance(items, Stream) and items.can_stop
    changed = (x for region in context.state.changed[changes:] for x in region.members())
    if is_lazy and any(context.sort(x) is not Sort.LIST for x in changed):
        raise UserError(
            "this generator changes an array between its items; loop over it with `for`"
        )
    return context.call(standard.Cursor, listed)


def _iter(context: Context, args: Sequence[Value], _: Keywords) -> Value:
    if own_class(args[0]) is standard.Cursor:
        return args[0]
    if method := special_method(context, args[0], "__iter__"):
        return context.call(method, args[0])
    if isinstance(args[0], Cell) and context.type_of(args[0]).rank == 0:
        raise Failure(TypeError, "a number cannot be looped over")
    context.findings.asks_types |= context.sort(args[0]) in (Sort.UNKNOWN, Sort.NUMERIC)
    return args[0] if isinstance(args[0], Stream) else _cursor(context, args[0])


def _next(context: Context, args: Sequence[Value], _: Keywords) -> Value:
    source, *default = args
    if isinstance(source, Stream):
        if source.is_endless:
            return context.call(standard.first, *args)
        if context.state.get(source.rest) is NO:
            context.state.set(source.rest, _cursor(context, source))
        source = context.state.get(source.rest)
    if own_class(source) is standard.Cursor:
        return context.call(standard.Cursor.take, source, *default)
    if method := special_method(context, source, "__next__"):
        return context.call(method, source)
    raise UserError("`next` needs an iterator that the function itself has made; pass a list")


def _has_key(keywords: Keywords) -> bool:
    return getattr(keywords.get("key", NONE), "obj", 0) is not None


def _extreme(choose: Any) -> Handler:
    """`max` or `min` of what is no number, or by a key, which picks one of the items."""

    def handler(context: Context, args: Sequence[Value], keywords: Keywords) -> Value | None:
        if any(isinstance(x, Spread) and not x.by_name for x in args):
            return context.call(choose, gathered(context, args, Sort.LIST), **keywords)
        given = Tupled(tuple(args)) if len(args) > 1 else args[0]
        items = context.items(given) or ()
        links, item = links_of(context, given), context.type_of(given).item
        has_tuples = (links and getattr(links.layout.outline, "kind", None)) or (
            item and item.kind and item.is_(Is.SEQUENCE)
        )
        has_tuples = has_tuples or any(context.sort(x) in SEQUENCES for x in items)
        if not (_has_key(keywords) or has_tuples or context.sort(given) is Sort.DICT):
            return None
        return context.call(containers.pick, Known(choose), given, **keywords)

    return handler


def _sorted(context: Context, args: Sequence[Value], keywords: Keywords) -> Value | None:
    """A dict's items in the order of its keys, which is the usual way to fix one."""
    value = args[0]
    if _has_key(keywords):
        return context.call(containers.builtin_sorted, *args, **keywords)
    if isinstance(value, Stream) and value.kind == "items":
        return context.call(containers.sorted_items, value.parts[0], **keywords)
    keys = known_items(context, value) if context.sort(value) is Sort.DICT else None
    return context.call(sorted, Tupled(tuple(keys)), **keywords) if keys is not None else None


_HANDLERS: dict[Any, Handler] = {
    range: _range,
    slice: lambda context, args, _: make_slice(
        context, [*[NONE] * (len(args) == 1), *args, NONE][:3]
    ),
    list: lambda context, args, _: _collect(context, args, Sort.LIST),
    tuple: lambda context, args, _: _collect(context, args, Sort.TUPLE),
    dict: _dict,
    collections.OrderedDict: _dict,
    collections.defaultdict: _default_dict,
    len: _len,
    reversed: _reversed,
    zip: _zip,
    enumerate: _enumerate,
    iter: _iter,
    next: _next,
    sorted: _sorted,
    max: _extreme(max),
    min: _extreme(min),
}
_LOOKED_UP = (
    type,
    types.FunctionType,
    types.BuiltinFunctionType,
    types.WrapperDescriptorType,
    type(np.sum),
)
_REFUSED = (eval, exec, globals, locals, open, input, id)


def call_builtin(
    context: Context, function: Any, args: list[Value], keywords: Keywords
) -> Value | None:
    """An iterator among the arguments may be replaced by the list of its items."""
    if not isinstance(function, _LOOKED_UP):
        return constant_call(context, function, args, keywords)
    if function in _REFUSED:
        raise UserError(
            f"`{function.__name__}` cannot be compiled; pass in its result, or use vjpgen.opaque"
        )
    is_lazy = args and (isinstance(args[0], Stream) or own_class(args[0]) is standard.Cursor)
    if is_lazy and function in (any, all):
        args[0] = listed_ahead(context, args[0])
    fewest, of_objects = HANDLERS.get(
        function, (int(function not in (list, tuple, dict, collections.OrderedDict)), None)
    )
    if (of_objects or function in _HANDLERS) and len(args) < fewest:
        raise UserError(f"`{function.__name__}` needs more arguments")
    if found := of_objects and of_objects(context, args, keywords):
        return found
    if found := constant_call(context, function, args, keywords):
        return found
    if rewrite := standard.STANDARD.get(function) or containers.STANDARD.get(function):
        return context.call(rewrite, *args, **keywords)
    handler = _HANDLERS.get(function)
    return handler(context, args, keywords) if handler else None
