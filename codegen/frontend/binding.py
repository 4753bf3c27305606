"""Matches a call's arguments with a function's parameters."""

import inspect
from collections.abc import Mapping, Sequence
from functools import lru_cache
from typing import Any

from ..errors import UserError
from .context import Context
from .operators import gathered
from .rewrites import containers
from .sharing import Region
from .sorts import Sort
from .sources import Definition
from .subscripts import get_item, unpack
from .values import Cell, Failure, Keyed, Known, Spread, Tupled, Value

_P = inspect.Parameter


@lru_cache(maxsize=1024)
def signature_of(node: Definition) -> inspect.Signature:
    """With the syntax tree of each default in its place."""
    given = node.args
    kinds: list[Any] = [_P.POSITIONAL_ONLY] * len(given.posonlyargs)
    kinds += [_P.POSITIONAL_OR_KEYWORD] * len(given.args)
    defaults = [*[None] * (len(kinds) - len(given.defaults)), *given.defaults]
    named = zip(given.kwonlyargs, given.kw_defaults, strict=True)
    rows = [
        *zip((*given.posonlyargs, *given.args), kinds, defaults, strict=True),
        (given.vararg, _P.VAR_POSITIONAL, None),
        *((x, _P.KEYWORD_ONLY, y) for x, y in named),
        (given.kwarg, _P.VAR_KEYWORD, None),
    ]
    return inspect.Signature([_P(x.arg, kind, default=y or _P.empty) for x, kind, y in rows if x])


def _spread_out(
    context: Context,
    signature: inspect.Signature,
    args: Sequence[Value],
    keywords: Mapping[str, Value],
) -> list[Value]:
    """A `*` of unknown length fills the parameters that would otherwise have no value."""
    spreads = [i for i, arg in enumerate(args) if isinstance(arg, Spread)]
    if not spreads:
        return list(args)
    places = [x for x in signature.parameters.values() if x.kind <= _P.VAR_POSITIONAL]
    places = [x for x in places if x.name not in keywords]
    if len(spreads) > 1 or any(x.kind is _P.VAR_POSITIONAL for x in places):
        raise UserError("the number of these arguments is not known; pass the list itself")
    count = sum(x.default is _P.empty for x in places)
    if count < len(args):
        raise UserError("the number of these arguments is not known; unpack them into names first")
    return spread_out(context, args, count)


def spread_out(context: Context, args: Sequence[Value], count: int) -> list[Value]:
    """So many arguments, if one `*` of unknown length is among them."""
    spreads = [(i, x) for i, x in enumerate(args) if isinstance(x, Spread) and not x.by_name]
    if len(spreads) != 1 or count < len(args):
        return list(args)
    ((place, spread),) = spreads
    items = unpack(context, spread.items, count - len(args) + 1)
    return [*args[:place], *items, *args[place + 1 :]]


def bind_arguments(
    context: Context,
    name: str,
    signature: inspect.Signature,
    defaults: Mapping[str, Value],
    args: Sequence[Value],
    keywords: Mapping[str, Value],
) -> dict[str, Value]:
    tables = [arg.items for arg in args if isinstance(arg, Spread) and arg.by_name]
    args = [arg for arg in args if not (isinstance(arg, Spread) and arg.by_name)]
    # Those that only run time can count may still all go to a `*args`.
    kinds = [x.kind for x in signature.parameters.values()]
    star = kinds.index(_P.VAR_POSITIONAL) if _P.VAR_POSITIONAL in kinds else len(args)
    is_open = [isinstance(arg, Spread) for arg in args]
    rest = (
        gathered(context, args[star:], Sort.TUPLE)
        if any(is_open[star:]) and not any(is_open[:star])
        else None
    )
    args = args[:star] if rest else args
    bind = signature.bind_partial if tables else signature.bind
    try:
        bound = bind(*_spread_out(context, signature, args, keywords), **keywords).arguments
    except TypeError as error:
        raise Failure(TypeError, f"{name}: {error}") from None
    given: dict[str, Value] = {}
    for key, parameter in signature.parameters.items():
        if parameter.kind is _P.VAR_POSITIONAL:
            given[key] = rest or Tupled(bound.get(key, ()))
        elif parameter.kind is _P.VAR_KEYWORD or len(tables) > 1:
            if tables:
                raise UserError("the names in this `**` are not known; pass the dict itself")
            given[key] = Cell(Keyed(bound.get(key, {})), Region())
        elif key in bound or not tables:
            given[key] = bound.get(key) or defaults[key]
        elif key in defaults:
            given[key] = context.call(containers.get, tables[0], Known(key), defaults[key])
        else:
            given[key] = get_item(context, tables[0], Known(key))
    return given
