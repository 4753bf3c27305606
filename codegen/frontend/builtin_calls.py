"""The built-in functions that make or inspect containers and iterators."""

import numbers
from collections.abc import Callable, Sequence
from functools import partial
from typing import Any

import numpy as np

from ..errors import UserError
from .context import Context
from .iteration import known_items
from .methods import get_attribute
from .operators import gathered, joined
from .rewrites import containers
from .sharing import Region
from .signatures import Keywords
from .sorts import SEQUENCES, TUPLES, Sort
from .subscripts import get_item
from .values import NONE, Cell, Choice, Closure, Keyed, Known, Spread, Stream, Tupled, Value

# Gives None to leave the call to run time.
Handler = Callable[[Context, Sequence[Value], Keywords], Value | None]

_ON_CONSTANTS = (
    *(abs, bool, divmod, float, int, len, max, min, range, repr, round, slice, sorted, str),
    *(callable, isinstance, type, any, all),
)
_TYPES: dict[Sort, Any] = {
    Sort.ARRAY: np.ndarray,
    Sort.LIST: list,
    Sort.DICT: dict,
    **dict.fromkeys(TUPLES, tuple),
}


def make_slice(context: Context, bounds: Sequence[Value]) -> Value:
    return _bounded(context, "slice", bounds, Sort.SCALAR)


def _bounded(context: Context, name: str, bounds: Sequence[Value], sort: Sort) -> Value:
    (packed,) = context.emit("pack", *map(context.hold, bounds))
    return context.value(context.emit(name, packed)[0], sort)


def _collect(context: Context, args: Sequence[Value], sort: Sort) -> Value:
    value = args[0] if args else Tupled(())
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


def _len(context: Context, args: Sequence[Value], _: Keywords) -> Value | None:
    items = getattr(context.content(args[0]) or args[0], "items", None)
    return None if items is None or isinstance(args[0], Spread) else Known(len(items))


def _reversed(context: Context, args: Sequence[Value], _: Keywords) -> Value:
    ordered = not isinstance(args[0], Stream) and context.sort(args[0]) is not Sort.DICT
    items = args[0] if ordered else context.call(list, args[0])
    return get_item(context, items, Known(slice(None, None, -1)))


def _zip(context: Context, args: Sequence[Value], keywords: Keywords) -> Value:
    if any(isinstance(arg, Spread) for arg in args):
        rows = args[0]
        if len(args) > 1 or not isinstance(rows, Spread):
            raise UserError("`*` must be the only argument of this zip; write zip(*[a, *rows])")
        return context.call(containers.columns, rows.items)
    return Stream("zip", tuple(args), strict=bool(getattr(keywords.get("strict"), "obj", False)))


def _enumerate(context: Context, args: Sequence[Value], keywords: Keywords) -> Value:
    return Stream("enumerate", (*args, keywords.get("start", Known(0)))[:2])


def _isinstance(context: Context, args: Sequence[Value], _: Keywords) -> Value | None:
    kinds, sort = context.plain(args[1]), context.sort(args[0])
    if isinstance(args[0], Stream | Closure | Choice):
        return Known(False)
    if kinds and sort in _TYPES:
        return Known(issubclass(_TYPES[sort], kinds.obj))
    if kinds and sort is Sort.INTEGER and not issubclass(numbers.Integral, kinds.obj):
        neither = not issubclass(int, kinds.obj) and not issubclass(np.intp, kinds.obj)
        return Known(False) if neither else None
    return None


def _hasattr(context: Context, args: Sequence[Value], _: Keywords) -> Value | None:
    owner, name = map(context.plain, args)
    return context.outside(partial(hasattr, owner.obj, name.obj), "has") if owner and name else None


def _getattr(context: Context, args: Sequence[Value], _: Keywords) -> Value:
    owner, name, *default = args
    if not isinstance(name, Known):
        raise UserError("`getattr` needs a name that is known when compiling; use a dict")
    if default and not getattr(_hasattr(context, args[:2], {}), "obj", False):
        if not isinstance(owner, Known):
            raise UserError("`getattr` with a default needs a known object; use `hasattr` and `if`")
        return default[0]
    return get_attribute(context, owner, name.obj)


def _has_key(keywords: Keywords) -> bool:
    return getattr(keywords.get("key", NONE), "obj", 0) is not None


def _extreme(choose: Any) -> Handler:
    """`max` or `min` of what is no number, or by a key, which picks one of the items."""

    def handler(context: Context, args: Sequence[Value], keywords: Keywords) -> Value | None:
        if any(isinstance(x, Spread) and not x.by_name for x in args):
            return context.call(choose, gathered(context, args, Sort.LIST), **keywords)
        given = Tupled(tuple(args)) if len(args) > 1 else args[0]
        items = context.items(given) or ()
        if not (_has_key(keywords) or any(context.sort(x) in SEQUENCES for x in items)):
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
    range: lambda context, args, _: (
        None
        if any(isinstance(x, Spread) for x in args)
        else _bounded(context, "range", args, Sort.RANGE)
    ),
    slice: lambda context, args, _: make_slice(
        context, [*[NONE] * (len(args) == 1), *args, NONE][:3]
    ),
    list: lambda context, args, _: _collect(context, args, Sort.LIST),
    tuple: lambda context, args, _: _collect(context, args, Sort.TUPLE),
    callable: lambda context, args, _: (
        Known(True) if isinstance(args[0], Closure | Choice) else None
    ),
    dict: _dict,
    len: _len,
    reversed: _reversed,
    zip: _zip,
    enumerate: _enumerate,
    isinstance: _isinstance,
    getattr: _getattr,
    hasattr: _hasattr,
    sorted: _sorted,
    max: _extreme(max),
    min: _extreme(min),
}
_REFUSED = (eval, exec, globals, locals, vars, open, input, iter, next, super, id)


def call_builtin(
    context: Context, function: Any, args: Sequence[Value], keywords: Keywords
) -> Value | None:
    if any(function is x for x in _REFUSED):
        raise UserError(
            f"`{function.__name__}` cannot be compiled; pass in its result, or use `for`"
        )
    known = [context.plain(value) for value in (*args, *keywords.values())]
    if any(function is x for x in _ON_CONSTANTS) and None not in known:
        objects = [value.obj for value in known if value]
        try:
            named = dict(zip(keywords, objects[len(args) :], strict=True))
            return context.lift(function(*objects[: len(args)], **named))
        except (TypeError, ValueError, ArithmeticError) as error:
            raise UserError(str(error)) from None
    if rewrite := next((x for key, x in containers.STANDARD.items() if key is function), None):
        return context.call(rewrite, *args, **keywords)
    handler = next((handler for key, handler in _HANDLERS.items() if key is function), None)
    fewest = (
        0
        if function in (list, tuple, dict)
        else 2
        if function in (isinstance, getattr, hasattr)
        else 1
    )
    if handler and len(args) < fewest:
        raise UserError(f"`{function.__name__}` needs more arguments")
    return handler(context, args, keywords) if handler else None
