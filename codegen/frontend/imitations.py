"""Calls whose value is the library's own, and whose derivative is that of an imitation.

So the library checks the arguments, and settles shapes and dtypes. An imitation that comes to
another value for some arguments is found out at run time, and its derivative is never used.
"""

import inspect
from collections.abc import Iterator
from dataclasses import replace
from typing import Any

import numpy as np

from ..ir.external import constant_python
from ..support.arrays import Array
from . import rewrites
from .context import Context
from .externals import Piece, discrete
from .own_values import with_own_value
from .rewrites import arranging
from .signatures import Bound
from .sorts import Sort
from .spelling import Origin
from .subscripts import get_item
from .values import Known, Spread, Tupled, Value

# They change only the form of the result, which is the library's anyway.
_OF_FORM = ("keepdims", "dtype", "copy", "casting", "driver", "lapack_driver")


def is_imitated(origin: Origin) -> bool:
    return str(origin) in rewrites.IMITATIONS or str(origin) in rewrites.GATHERING


def _as_constant(context: Context, origin: Origin, function: Any, bound: Bound) -> Value:
    piece = Piece(context)
    call = f"{piece.library(function)}({piece.arguments(bound.args, bound.options)})"
    op = constant_python(call, f"{origin.name.rpartition('.')[2]}_value")
    return context.value(piece.emit(op), Sort.UNKNOWN)


def _joined(context: Context, name: str, model: Value, own: Value) -> Value:
    """The library's result, with the model's derivative."""
    if isinstance(model, Tupled):
        parts = [get_item(context, own, Known(i)) for i in range(len(model.items))]
        pairs = zip(model.items, parts, strict=True)
        return Tupled(tuple(_joined(context, name, *pair) for pair in pairs))
    if isinstance(model, Known) and model.obj is None:
        return own
    shape = discrete(
        context, "agreed_shape({}, {}, {})", Known(name), model, own, sort=Sort.SHAPE, effect=True
    )
    model = context.call(np.reshape, model, shape)
    (out,) = context.emit(with_own_value(), context.hold(model), context.hold(own))
    return context.value(out, Sort.NUMERIC)


def _leaves(context: Context, value: Value) -> Iterator[Value]:
    """The entries of each array in a nest of lists, in order."""
    value = value.items if isinstance(value, Spread) else value
    if (items := context.items(value)) is not None:
        for item in items:
            yield from _leaves(context, item)
    elif not (isinstance(value, Known) and value.obj is None):
        yield context.call(arranging.entries, value)


def _gathered(context: Context, origin: Origin, function: Any, bound: Bound) -> Value:
    """Let the function move the entries' numbers, which says where each entry came from."""
    names = [*bound.parameters]
    given: dict[Any, Value] = {**dict(enumerate(bound.args)), **bound.options}
    keys = [
        key
        for key in given
        if (key if key in names else names[min(key, len(names) - 1)])
        in rewrites.GATHERING[str(origin)]
    ]
    sources = Tupled(tuple(x.items if isinstance(x := given[k], Spread) else x for k in keys))
    numbers = discrete(context, "numbered({})", sources, sort=Sort.TUPLE, noun="numbers")
    for place, key in enumerate(keys):
        part = get_item(context, numbers, Known(place))
        given[key] = Spread(part) if isinstance(given[key], Spread) else part
    args = [given.pop(i) for i in range(len(bound.args))]
    places = _as_constant(context, origin, function, replace(bound, args=args, options=given))
    return context.call(arranging.picked, Tupled(tuple(_leaves(context, sources))), places)


def _imitation(context: Context, origin: Origin, bound: Bound, own: Value) -> Value:
    model = rewrites.IMITATIONS[str(origin)]
    parameters = inspect.signature(model).parameters
    takes_any = any(x.kind is x.VAR_KEYWORD for x in parameters.values())
    bound = bound.without(*(x for x in _OF_FORM if x not in parameters))
    options = {**bound.options_for(bound.options if takes_any else parameters)}

    def prepared(name: str, value: Value) -> Value:
        is_array = name in parameters and parameters[name].annotation in (Array, Array | None)
        is_absent = isinstance(value, Known) and value.obj is None
        return context.call(np.asarray, value) if is_array and not is_absent else value

    names = [*parameters, *[""] * len(bound.args)]
    args = [*map(prepared, names, bound.args)]
    options = {name: prepared(name, value) for name, value in options.items()}
    return context.call(model, *args, **options, **({"own": own} if "own" in parameters else {}))


def imitated_call(context: Context, origin: Origin, function: Any, bound: Bound) -> Value:
    own = _as_constant(context, origin, function, bound)
    context.findings.expanding.append(origin)
    try:
        if str(origin) in rewrites.GATHERING:
            model = _gathered(context, origin, function, bound)
        else:
            model = _imitation(context, origin, bound, own)
    finally:
        context.findings.expanding.pop()
    return _joined(context, origin.text, model, own)
