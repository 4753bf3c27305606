"""Reads a function in the way that suits: for any arguments, for a call's, or for likely ones."""

import inspect
from collections.abc import Callable, Collection, Hashable, Mapping, Sequence
from contextlib import suppress
from dataclasses import replace
from typing import Any

from ..errors import UserError
from ..frontend.arguments import Assumed
from ..frontend.outside import Outside
from ..frontend.parameters import Call, free_parameters
from ..frontend.reader import NeedsTypes
from ..ir import types
from ..ir.argument_types import shape_of
from ..ir.types import DType, Holds, Is, Type
from ..targets.request import Request
from .dead_ends import unread_path, with_refusals
from .project import Project, Unused
from .requests import Options, make_request

Function = Callable[..., Any]
Made = tuple[Project, Outside]
_P = inspect.Parameter


def _checked(request: Request) -> Project:
    try:
        return Project(request)
    except UserError as error:
        cause = error
    if isinstance(cause, Unused) and (why := unread_path(request.reading.graph)):
        raise NeedsTypes(why)  # that path is the one that depends on it
    with suppress(UserError):
        if graph := with_refusals(request.reading.graph, request.wrt):
            try:
                return Project(replace(request, reading=replace(request.reading, graph=graph)))
            except UserError as error:  # such as an operation that every path runs
                cause = cause if isinstance(error, Unused) else error
    raise NeedsTypes(cause.message, cause.position) if request.reading.prefers_types else cause


def for_any(function: Function, options: Options, live: frozenset[str] = frozenset()) -> Made:
    request, outside = make_request(function, options, live)
    return _checked(request), outside


def for_call(
    function: Function,
    options: Options,
    args: Sequence[Any],
    keywords: Mapping[str, Any],
    live: frozenset[str],
) -> Made:
    """The code has a parameter for each argument. What is left out keeps its default."""
    declared = [*free_parameters(function)]
    inspect.Signature(declared).bind(*args, **keywords)
    places = [x for x in declared if x.kind < _P.VAR_POSITIONAL][: len(args)]
    star = next((x.name for x in declared if x.kind is _P.VAR_POSITIONAL), "")
    more = [f"{star}_{i}" for i in range(len(args) - len(places))]
    parameters = [x.replace(default=_P.empty) for x in places]
    parameters += [_P(name, _P.POSITIONAL_OR_KEYWORD) for name in more]
    values = {x.name: value for x, value in zip(parameters, args, strict=True)} | dict(keywords)
    parameters += [_P(name, _P.KEYWORD_ONLY) for name in keywords]
    named = [x for x in declared if x.kind not in (_P.VAR_POSITIONAL, _P.VAR_KEYWORD)]
    order = [*(x.name for x in places), *more, *(x.name for x in named[len(places) :]), *keywords]
    wrt = [y for x in options.inputs(order) for y in (more if x == star else [x])]
    for x in named:
        if x.name not in values and x.name in (*wrt, *options.shapes):
            parameters.append(x.replace(kind=_P.KEYWORD_ONLY))
            values[x.name] = x.default
    is_bare = options.is_bare and options.wrt != star
    options = replace(options, wrt=wrt[0] if is_bare else tuple(wrt))
    request, outside = make_request(function, options, live, Call(parameters, values))
    return _checked(request), outside


def _assumed(
    name: str, options: Options, is_input: bool, converts: bool, is_numeric: bool
) -> Assumed:
    shape, holds = shape_of(options.shapes.get(name)), Holds.FLOAT if is_input else Holds.ANY
    field = None if options.takes_complex else frozenset[Hashable]()
    if converts:
        dtype = types.FLOAT64 if is_input and not options.takes_complex else DType(field=field)
        return Assumed(Type(Is.ARRAY, dtype, shape), is_converted=True)
    kind = Is.ARRAY if shape and shape.sizes else Is.NUMERIC
    return Assumed(Type(kind, DType(holds), shape) if shape or is_numeric else None)


def _likely(
    function: Function,
    options: Options,
    live: frozenset[str],
    owner: type | None,
    converts: bool,
    numeric: Collection[str] = (),
) -> Made:
    """If it `converts`, each argument is made an array, and one that has a default keeps that."""
    declared = [*free_parameters(function)]
    wrt = options.inputs([x.name for x in declared])
    kept = [x for x in declared if x.kind not in (_P.VAR_POSITIONAL, _P.VAR_KEYWORD)]
    if converts:
        wanted = [x for x in kept if x.default is _P.empty or x.name in (*wrt, *options.shapes)]
        gap = next((i for i, x in enumerate(wanted) if x is not kept[i]), len(wanted))
        kept = [*wanted[:gap], *(x.replace(kind=_P.KEYWORD_ONLY) for x in wanted[gap:])]
    values = {
        x.name: _assumed(x.name, options, x.name in wrt, converts, x.name in numeric) for x in kept
    }
    values |= {kept[0].name: Assumed(kind=owner)} if owner else {}
    options = replace(options, wrt=wrt[0] if options.is_bare else wrt)
    request, outside = make_request(function, options, live, Call(kept, values))
    return _checked(request), outside


def for_file(
    function: Function,
    options: Options,
    live: frozenset[str] = frozenset(),
    owner: type | None = None,
) -> Made:
    """For the widest arguments that it can be read for. The first is an object of the `owner`."""
    general: Made | None = None
    with suppress(NeedsTypes):
        general = None if owner else for_any(function, options, live)
    if general and not general[0].may_refuse:
        return general
    if general or options.shapes or owner:
        with suppress(UserError):
            shaped = _likely(
                function, options, live, owner, False, general[0].numeric if general else ()
            )
            if not shaped[0].request.reading.prefers_types:
                return shaped
    return general or _likely(function, options, live, owner, converts=True)
