"""Calls whose result depends only on constants and types, and so is found while reading."""

import dataclasses
import enum
import functools
import math
import operator
import re
import types
from collections.abc import Callable, ItemsView, Iterator, KeysView, Sequence, ValuesView
from contextlib import suppress
from itertools import product
from typing import Any

import numpy as np

from ..errors import UserError
from .classes import ABSENT, special_method
from .context import Context
from .signatures import Keywords
from .sorts import Sort
from .spelling import is_installed
from .values import Cell, Failure, Held, Keyed, Known, Listed, Stream, Tupled, Value

_ON_ITEMS = (all, any, frozenset, max, min, set, sorted)
_PURE = (
    *(abs, bool, callable, chr, divmod, float, format, int, isinstance, issubclass, len, ord),
    *(range, repr, round, slice, str, type, operator.index, *_ON_ITEMS),
    *(dataclasses.fields, dataclasses.is_dataclass),
    *(np.dtype, np.finfo, np.iinfo, np.isdtype, np.issubdtype, np.promote_types),
)
_PURE_HOMES = ("inspect", "re", "string", "textwrap", "keyword", "typing")
_IMMUTABLE = (
    *(str, bytes, int, float, complex, tuple, frozenset, range, slice),
    *(np.dtype, re.Pattern, re.Match, types.MappingProxyType),
)
_CHANGING = re.compile(r"add|append|clear|discard|extend|insert|pop.*|re[mv].*|set.*|sort|.*update")
# These read no entry of an array.
_OF_TYPES = (
    *(np.can_cast, np.common_type, np.finfo, np.iscomplexobj, np.isrealobj, np.isscalar),
    *(np.iterable, np.ma.isMaskedArray, np.ndim, np.result_type),
)
_MOST_SPECIMENS = 200


def constant_of(context: Context, value: Value, arrays: bool = False) -> Any:
    """The object that a value is, or a copy of a container. ABSENT if run time decides a part."""
    content = value if isinstance(value, Known | Tupled) else context.content(value)
    if isinstance(content, Known):
        return content.obj
    if isinstance(content, Held):
        return context.facts.values.get(content.atom, ABSENT) if arrays else ABSENT
    if not isinstance(content, Tupled | Listed | Keyed):
        return ABSENT
    parts = content.items.values() if isinstance(content, Keyed) else content.items
    found = [constant_of(context, part, arrays) for part in parts]
    if any(x is ABSENT for x in found):
        return ABSENT
    if isinstance(content, Keyed):
        return dict(zip(content.items, found, strict=True))
    return found if isinstance(content, Listed) else tuple(found)


def computed(
    context: Context, function: Any, args: Sequence[Value], keywords: Keywords
) -> Value | None:
    """Call it now, if all its arguments are known."""
    given = [constant_of(context, x, context.in_library) for x in (*args, *keywords.values())]
    if any(x is ABSENT for x in given):
        return None
    try:
        found = function(
            *given[: len(args)], **dict(zip(keywords, given[len(args) :], strict=True))
        )
    except Exception as error:
        raise Failure(type(error), str(error)) from None
    if isinstance(found, Iterator | ItemsView | KeysView | ValuesView):
        found = tuple(found)
    if isinstance(found, set):
        context.sets.append(found)
    if id(found) not in context.findings.owners and not isinstance(found, list | dict):
        context.findings.fixed[id(found)] = found
    return context.lift(found)


def _by_options(
    context: Context, function: Any, args: Sequence[Value], keywords: Keywords
) -> Value | None:
    """The answer, if it is the same for each class or dtype that the first argument may be."""
    content = context.content(args[0]) if args else None
    options = context.facts.options.get(content.atom, ()) if isinstance(content, Held) else ()
    with suppress(Failure):
        found = [computed(context, function, [Known(x), *args[1:]], keywords) for x in options]
        answers = {getattr(x, "obj", None) for x in found}
        return found[0] if answers in ({True}, {False}) else None
    return None


def constant_method(
    context: Context, owner: Value, name: str, args: Sequence[Value], keywords: Keywords
) -> Value | None:
    """A method of a string, a set or another constant that leaves it as it is."""
    if name in ("copy", "get", "items", "values") and isinstance(owner, Cell):
        return None  # what these give must stay the very objects that it holds
    obj = constant_of(context, owner)
    if not isinstance(obj, (*_IMMUTABLE, set, list)) or not hasattr(obj, name):
        return None
    if isinstance(obj, set | list) and _CHANGING.fullmatch(name):
        if isinstance(obj, list):
            return None
        is_new = any(obj is x for x in context.sets)
        if found := is_new and computed(context, getattr(obj, name), args, keywords):
            return found
        raise UserError("this set is changed at run time; use a list, or write `a = a | {item}`")
    args = [context.call(list, x) if isinstance(x, Stream) else x for x in args]
    return computed(context, getattr(obj, name), args, keywords)


def _is_pure(function: Any) -> bool:
    owner = getattr(function, "__self__", None)
    if any(function is x for x in _PURE) or isinstance(function, enum.EnumType):
        return True
    if isinstance(function, types.BuiltinMethodType) and isinstance(owner, _IMMUTABLE):
        return True
    is_cached = isinstance(function, type(functools.cache(abs))) and is_installed(function)
    return is_cached or getattr(function, "__module__", None) in _PURE_HOMES


def _by_types(
    context: Context, function: Callable[..., Any], args: Sequence[Value]
) -> Value | None:
    """The answer, if it is the same for all that the arguments may be."""
    choices = []
    for arg in args:
        content, obj = context.content(arg), constant_of(context, arg)
        if isinstance(content, Held):
            choices.append(context.facts.specimens(content.atom))
        else:
            choices.append([obj] * (obj is not ABSENT))
        if isinstance(content, Held) and any(
            isinstance(x, list | tuple | dict) for x in choices[-1]
        ):
            return None
    if not 0 < np.prod([len(x) for x in choices]) <= _MOST_SPECIMENS:
        return None
    try:
        answers = [function(*given) for given in product(*choices)]
    except (TypeError, ValueError):
        return None
    if len({repr(x) for x in answers}) > 1:
        return None
    context.findings.fixed[id(answers[0])] = answers[0]
    return context.lift(answers[0])


def _as_it_is(
    context: Context, function: Any, args: Sequence[Value], keywords: Keywords
) -> Value | None:
    """The argument itself, of a conversion that the types show to have nothing to do."""
    name = getattr(function, "__name__", "")
    ranks = {"asarray": 0, "asanyarray": 0, "atleast_1d": 1, "atleast_2d": 2}
    copies = {"array": "copy", "astype": "copy"}
    if not (args and name in {*ranks, *copies} and function is getattr(np, name)):
        return None
    content = context.content(args[0])
    specimens = context.facts.specimens(content.atom) if isinstance(content, Held) else []
    options = [constant_of(context, x) for x in (*args[1:], *keywords.values())]
    copy = constant_of(context, keywords.get("copy", Known(name in copies)))
    is_kept = constant_of(context, keywords.get("order", Known(None))) in (None, "K", "A")
    if not specimens or copy or not is_kept or len(args) > 2 or any(x is ABSENT for x in options):
        return None
    named = dict(zip(keywords, options[len(args) - 1 :], strict=True))
    try:
        is_same = all(function(x, *options[: len(args) - 1], **named) is x for x in specimens)
    except (TypeError, ValueError):
        return None
    return args[0] if is_same and context.sort(args[0]) is Sort.ARRAY else None


def constant_call(
    context: Context, function: Any, args: list[Value], keywords: Keywords
) -> Value | None:
    """None if the call is left to run time. An iterator among the arguments may become a list."""
    if any(function is x for x in _ON_ITEMS) and len(args) == 1:
        iterates = isinstance(args[0], Stream) or special_method(context, args[0], "__iter__")
        is_iterated = iterates or isinstance(context.content(args[0]), Keyed)
        args[0] = context.call(list, args[0]) if is_iterated else args[0]
    if function is math.isnan and args and context.sort(args[0]) is Sort.INTEGER:
        return Known(False)
    if getattr(function, "__name__", "") == "array_namespace" and is_installed(function):
        # The array API standard's name for it. Every array of compiled code is NumPy's.
        options = {name: constant_of(context, x) for name, x in keywords.items()}
        return Known(function(np.ones(1), **options))
    is_sparse_test = getattr(function, "__name__", "") == "issparse" and is_installed(function)
    if is_sparse_test or any(function is x for x in _OF_TYPES):
        if not keywords and (found := _by_types(context, function, args)):
            return found
        is_container = args and context.sort(args[0]) in (Sort.LIST, Sort.TUPLE, Sort.DICT)
        of_class = is_sparse_test or function in (np.isscalar, np.iterable, np.ma.isMaskedArray)
        if is_container and of_class:
            return Known(function is np.iterable)
        context.findings.asks_types = True
    if _is_pure(function) and (
        found := computed(context, function, args, keywords)
        or _by_options(context, function, args, keywords)
    ):
        return found
    return _as_it_is(context, function, args, keywords)
