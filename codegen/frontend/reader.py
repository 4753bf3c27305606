"""Reads a function object into a graph of its parameters."""

import functools
import inspect
from collections.abc import Callable, Collection, Sequence
from dataclasses import dataclass, replace
from typing import Any

from ..errors import Position, UserError
from ..ir.constants import is_plain
from ..ir.external import External, Import
from ..ir.graph import Apply, Atom, Block, Var
from ..ir.liveness import prune
from ..registry.rule import Rule
from .ambiguity import settle_joins
from .auxiliary import without_aux
from .calls import call
from .context import Context
from .facts import Facts
from .findings import Findings
from .merging import Unreachable
from .outside import Outside
from .parameters import Call, Opener, free_parameters
from .sharing import Trait
from .sparse_values import Shared
from .spelling import constant_text, is_installed_file, known_text
from .values import Cell, Instance, Keyed, Known, Stream, Tupled, Value

_P = inspect.Parameter


@dataclass(frozen=True)
class Parameter:
    """`default` is source. A fixed one is a function, for which the code is specialised."""

    name: str
    kind: Any
    default: str | None
    may_be_none: bool


@dataclass(frozen=True)
class Reading:
    """The graph takes the parameters and then the constants, and gives the outputs.

    `container` is the type that holds several outputs, and `labels` are their keys or places.
    """

    name: str
    position: Position
    summary: str
    parameters: tuple[Parameter, ...]
    captured: tuple[str, ...]  # the names of the data that it reads from outside
    imports: tuple[Import, ...]  # of the defaults
    graph: Block
    container: type | None
    labels: tuple[Any, ...]
    is_complex: bool
    has_aux: bool
    prefers_types: bool  # a reading for the arguments of a call would give better code
    reads_fields: bool  # of what may be a named tuple or a dataclass


class NeedsTypes(UserError):
    """It cannot be read for any arguments, but may be for those of a call."""


def _innermost(function: Any) -> Any:
    while isinstance(function, functools.partial):
        function = function.func
    return inspect.unwrap(getattr(function, "__func__", function))


def _default_text(context: Context, default: Any, imports: list[Import]) -> str:
    value = context.lift(default, "default", is_global=True)
    if isinstance(value, Known) or context.plain(value):
        try:
            text, needed = known_text(default)
        except UserError as error:  # as a constant, it needs no text
            raise NeedsTypes(error.message) from None
    elif isinstance(default, dict):
        pairs = (f"{key!r}: {_default_text(context, x, imports)}" for key, x in default.items())
        return f"{{{', '.join(pairs)}}}"
    elif isinstance(default, list | tuple):
        text = "".join(f"{_default_text(context, x, imports)}, " for x in default)
        return f"[{text}]" if isinstance(default, list) else f"({text})"
    else:
        text, needed = constant_text(default)
    imports += needed
    return text


def _outputs(context: Context, result: Value) -> tuple[type | None, tuple[Any, ...], list[Atom]]:
    content, items = context.content(result), context.items(result)
    if isinstance(content, Keyed):
        return dict, tuple(content.items), [*map(context.handed_out, content.items.values())]
    if items is not None:
        kind = tuple if isinstance(result, Tupled) else list
        return kind, tuple(range(len(items))), [*map(context.handed_out, items)]
    if isinstance(result, Instance) and issubclass(result.kind, tuple):
        return _outputs(context, context.call(tuple, result))
    if isinstance(result, Stream):
        return _outputs(context, context.call(list, result))
    if isinstance(result, Instance):
        raise UserError(
            f"this returns a {result.kind.__name__}; return the attributes that you need"
        )
    if isinstance(result, Known) and result.obj is None:
        raise UserError("this function returns nothing; end it with `return`")
    return None, (0,), [context.handed_out(result)]


def _separation_check(cells: Sequence[tuple[str, Cell, Atom]]) -> list[Apply]:
    """An argument that is changed in place must not overlap another, which would change too."""
    nodes = []
    for index, (name, cell, _) in enumerate(cells):
        others = "".join(f", _{i}" for i in range(len(cells)) if i != index)
        if cell.region.has(Trait.CHANGED) and others:
            template = f"require_separate({name!r}, _{index}{others})"
            op = External(template=template, effect=True, discrete=True)
            nodes.append(Apply(op, tuple(atom for _, _, atom in cells), (Var(),)))
    return nodes


def place_of(function: Any) -> tuple[str, Position]:
    """A function's name, and where it is defined."""
    inner = _innermost(function)
    code = getattr(inner, "__code__", None) or getattr(type(inner).__call__, "__code__", None)
    position = Position(code.co_filename, code.co_firstlineno) if code else Position("<unknown>")
    return getattr(inner, "__name__", type(inner).__name__).replace(
        "<lambda>", "function"
    ), position


def _is_data(obj: Any) -> bool:
    return is_plain(obj) or hasattr(obj, "shape") or isinstance(obj, list | tuple | set)


def read_function(
    function: Callable[..., Any],
    live: frozenset[str] = frozenset(),
    has_aux: bool = False,
    wrt: Collection[str] | None = None,
    given: Call | None = None,
    assigns_sparse: bool = False,
) -> tuple[Reading, Outside, list[Rule]]:
    """Also gives the user's rules that it calls, which nothing has proved yet.

    The graph holds for any arguments, or else for those of the types that are `given`.
    """
    findings = Findings(live, Facts(is_typed=bool(given)), assigns_sparse=assigns_sparse)
    again = functools.partial(read_function, function, live, has_aux, wrt, given, True)
    (name, position), inner = place_of(function), _innermost(function)
    findings.prefers_types = is_installed_file(position.file)
    context, imports = Context(call, findings), list[Import]()
    try:
        free = [*(given.parameters if given else free_parameters(function))]
        for starred in (x for x in free if x.kind in (_P.VAR_POSITIONAL, _P.VAR_KEYWORD)):
            findings.asks_types = True
            raise UserError(f"what `{starred}` holds is known only in a call; name the arguments")
        params, opener = [Var(x.name, pinned=True) for x in free], Opener(context, wrt, given)
        values = {var.name: opener.parameter(var) for var in params}
        args = [values[x.name] for x in free if x.kind is not _P.KEYWORD_ONLY]
        keywords = {x.name: values[x.name] for x in free if x.kind is _P.KEYWORD_ONLY}
        opening = len(context.builder.nodes)
        result = context.call(function, *args, **keywords)
        result = without_aux(context, result) if has_aux else result
        container, labels, results = _outputs(context, result)
        scratch = Context(call, Findings())
        defaults = [
            None if x.default is _P.empty else _default_text(scratch, x.default, imports)
            for x in free
        ]
    except UserError as error:
        if findings.assigns_sparse > assigns_sparse:
            return again()
        asks = findings.asks_types or findings.prefers_types or isinstance(error, NeedsTypes)
        kind = NeedsTypes if asks else UserError
        kind = Shared if given and isinstance(error, Shared) else kind
        raise kind(error.message, error.position or position) from None
    except Unreachable as raised:
        cause = f" for such arguments: {raised}" * bool(given)
        raise UserError(f"this function always raises{cause}", position) from None
    except RecursionError:
        raise UserError("this function nests too deeply; name its parts", position) from None
    if findings.assigns_sparse > assigns_sparse:
        return again()
    graph = context.builder.block([*params, *findings.constants], results)
    held = [(var.name, cell, var) for var, cell in findings.held.items()]
    checks, nodes = _separation_check([*opener.cells, *held]), graph.nodes
    graph = prune(replace(graph, nodes=(*nodes[:opening], *checks, *nodes[opening:])))
    graph = settle_joins(graph)
    parameters = (
        Parameter(x.name, x.kind, text, x.default is None or var in findings.maybe_none)
        for x, text, var in zip(free, defaults, params, strict=True)
    )
    summary = " ".join((inspect.getdoc(inner) or "").split("\n\n")[0].split())
    watches = [watch for watch, _ in findings.watches.values()]
    reading = Reading(
        name,
        position,
        summary,
        tuple(parameters),
        tuple(dict.fromkeys(x.name for x in watches if x.name and _is_data(x.seen))),
        tuple(imports),
        graph,
        container,
        labels,
        findings.is_complex,
        has_aux,
        findings.prefers_types,
        findings.reads_fields,
    )
    usual = {x.name: x.default for x in free if x.default is not _P.empty}
    return reading, Outside(watches, [*findings.constants.values()], usual), findings.unproved
