"""A call into an installed package: by a rule, by reading the package's Python, or as it stands."""

import enum
import inspect
from collections.abc import Callable, Sequence
from contextlib import suppress
from dataclasses import replace
from typing import Any

import numpy as np

from ..errors import UserError
from ..ir.constants import is_plain
from ..ir.external import External
from ..ir.graph import Apply, Var
from ..ir.type_rules import fixed
from ..ir.types import UNKNOWN
from . import catalogue, rewrites
from .classes import ABSENT, class_member, is_readable
from .constants import computed, constant_of
from .context import Context
from .externals import Piece, discrete
from .library import call_library
from .sharing import Region
from .signatures import Keywords
from .sorts import IMMUTABLE, Sort
from .spelling import Origin
from .values import Broken, Cell, Failure, Held, Known, Runaway, Value
from .views import note_view

Read = Callable[[Sequence[Value], Keywords], Value]

_CLOCKS = ("datetime", "uuid", "threading")  # a library reads these for its records
_SEEDS = {"random_state", "rng", "seed"}


def is_numerical(origin: Origin) -> bool:
    return origin.home.partition(".")[0] in ("numpy", "scipy")


def _is_python(function: Any) -> bool:
    inner = getattr(function, "__func__", None) or getattr(function, "__wrapped__", function)
    is_called = inspect.isfunction(class_member(type(function), "__call__"))
    return inspect.isfunction(inner) or is_readable(function) or is_called


def _acts(origin: Origin) -> bool:
    """Whether it draws, prints or reads a clock, and so must run each time, as it stands."""
    name = str(origin)
    return "random" in name or name.endswith(".rvs") or name.startswith(catalogue.REPORTING)


def _takes_seed(function: Any) -> bool:
    with suppress(TypeError, ValueError):
        return not _SEEDS.isdisjoint(inspect.signature(function).parameters)
    return False


def _is_public(origin: Origin, function: Any) -> bool:
    """Whether its documentation would say so if it changed an argument."""
    is_private = any(part.startswith("_") for part in str(origin).split("."))
    is_known = is_numerical(origin) or origin.home in ("builtins", "math", "cmath")
    return isinstance(function, np.ufunc) or (is_known and not is_private)


def _explained(context: Context, result: Value, origin: Origin, cause: UserError) -> Value:
    """Let a call without a rule say why its Python was not read, should a gradient reach it."""
    nodes, content = context.builder.nodes, context.content(result)
    node = context.builder.producers.get(getattr(content, "atom", Var()))
    if isinstance(node, Apply) and isinstance(node.op, External) and node in nodes:
        refusal = f"{origin.text} has no gradient rule here, and its Python cannot be read: "
        op = replace(node.op, refusal=refusal + cause.message)
        explained = replace(node, op=op, position=cause.position or node.position)
        nodes[nodes.index(node)] = context.builder.producers[node.results[0]] = explained
    return result


def in_plain_words(keywords: Keywords) -> dict[str, Value]:
    """NumPy's options, without what an array API layer adds to them."""
    found = dict(keywords)
    if getattr(found.get("device"), "obj", 0) in (None, "cpu"):
        del found["device"]
    if isinstance(mode := getattr(found.get("copy"), "obj", None), enum.Enum):
        found["copy"] = Known({"ALWAYS": True, "NEVER": False}.get(mode.name))
    return found


def _on_data(
    context: Context, origin: Origin, function: Any, args: Sequence[Value], keywords: Keywords
) -> Value:
    """Run a library's own helper on values without a gradient. It raises if it writes to one."""

    def guarded(value: Value) -> Value:
        if context.sort(value) in (Sort.LIST, Sort.DICT) and constant_of(context, value) is ABSENT:
            raise UserError(f"{origin.text} cannot be read, and might change this list or dict")
        if not isinstance(context.content(value), Held) or context.sort(value) in IMMUTABLE:
            return value
        return discrete(context, "unwritable({})", value, sort=context.sort(value), noun="data")

    piece, given = Piece(context), {name: guarded(x) for name, x in keywords.items()}
    call = f"{piece.library(function)}({piece.arguments([*map(guarded, args)], given)})"
    template = f"as_plain_data({str(origin)!r}, {call})"
    op = External(
        template=template,
        noun=origin.name.strip("_"),
        discrete=True,
        effect=True,
        gives=fixed(UNKNOWN),
    )
    region = Region()
    for cell in (x for x in (*args, *keywords.values()) if isinstance(x, Cell)):
        region.join(cell.region)
    return context.value(piece.emit(op), Sort.UNKNOWN, region)


class _NoRule(UserError):
    """The call would have no gradient."""


def call_installed(
    context: Context,
    origin: Origin,
    function: Any,
    args: Sequence[Value],
    keywords: Keywords,
    read: Read,
) -> Value:
    def as_it_stands() -> Value:
        result = call_library(context, origin, function, args, keywords)
        name = origin.name if origin.home.startswith("numpy") and "out" not in keywords else ""
        return note_view(context, result, name, *args)

    is_public, varies = _is_public(origin, function), context.varies(*args, *keywords.values())
    if str(origin) in rewrites.INLINED or _acts(origin):
        return as_it_stands()
    if not _is_python(function):
        if is_public or not context.in_library:
            return as_it_stands()
        if origin.home in _CLOCKS:
            return Broken(UserError(f"what {origin.text} gives cannot be compiled"))
        if not varies:
            is_made = isinstance(function, type) and _are_fixed(context, args, keywords)
            if found := is_made and computed(context, function, args, keywords):
                return found
            return _on_data(context, origin, function, args, keywords)
        raise UserError(f"{origin.text} is compiled code, and has no gradient rule")
    # NumPy's own functions have rules, and any other that is met without types is refused at once.
    is_read = bool(context.facts.types) or origin.home != "numpy"
    first: UserError | None = None
    if is_public and not (is_readable(function) and ".sparse" not in origin.home):
        try:
            with context.tentatively():
                gaps, result = context.gaps, as_it_stands()
                if context.gaps > gaps and varies and is_read:
                    raise _NoRule("")
                return result
        except UserError as error:
            if not is_read:
                raise
            first = error
    try:
        # Where no gradient passes, the call itself serves better than a path that is refused.
        with context.tentatively(), context.state.strictly(not varies):
            return read(args, keywords)
    except UserError as error:
        cause = error
    if isinstance(cause, Runaway) or (isinstance(cause, Failure) and context.state.catching):
        raise cause
    is_object = (context.in_library or isinstance(function, type)) and not context.state.trips
    is_pure = not (varies or _takes_seed(function)) and _are_fixed(context, args, keywords)
    if is_object and is_pure and (found := computed(context, function, args, keywords)):
        return found
    if is_public or not context.in_library:
        with suppress(UserError), context.tentatively():
            if origin.home == "numpy" and isinstance(first, _NoRule):
                return as_it_stands()
            return _explained(context, as_it_stands(), origin, cause)
    elif not varies:
        with suppress(UserError), context.tentatively():
            return _on_data(context, origin, function, args, keywords)
    raise first if first and origin.home == "numpy" and not isinstance(first, _NoRule) else cause


def _are_fixed(context: Context, args: Sequence[Value], keywords: Keywords) -> bool:
    """Whether none of them is an object of the user's, which may change between calls."""
    objects = (getattr(x, "obj", None) for x in (*args, *keywords.values()))
    return all(id(x) not in context.findings.owners or is_plain(x) or callable(x) for x in objects)
