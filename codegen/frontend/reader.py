"""Reads a function object into a graph of its parameters."""

import functools
import inspect
from collections.abc import Callable, Iterator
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
from .context import Context, Findings
from .merging import Unreachable
from .outside import Outside
from .sharing import Region, Trait
from .sorts import Sort
from .spelling import constant_text, known_text
from .values import Cell, Held, Keyed, Known, Tupled, Value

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


def _innermost(function: Any) -> Any:
    while isinstance(function, functools.partial):
        function = function.func
    return inspect.unwrap(getattr(function, "__func__", function))


def _default_text(context: Context, default: Any, imports: list[Import]) -> str:
    value = context.lift(default, "default", is_global=True)
    if isinstance(value, Known) or context.plain(value):
        text, needed = known_text(default)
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


def _free_parameters(function: Any) -> Iterator[inspect.Parameter]:
    """Those that stay parameters: not a function given as a default, nor one that is bound."""
    bound = function.keywords if isinstance(function, functools.partial) else {}
    try:
        parameters = inspect.signature(function).parameters.values()
    except (TypeError, ValueError):
        raise UserError(f"{function!r} has no signature; wrap it in a `def`") from None
    after_fixed = False
    for parameter in parameters:
        if parameter.kind in (_P.VAR_POSITIONAL, _P.VAR_KEYWORD):
            stars = "*" * (1 + (parameter.kind is _P.VAR_KEYWORD))
            raise UserError(f"`{stars}{parameter.name}` cannot be compiled; take a list or a dict")
        default = parameter.default
        if parameter.name in bound or (callable(default) and not isinstance(default, type)):
            after_fixed = True
        else:
            yield parameter.replace(kind=_P.KEYWORD_ONLY) if after_fixed else parameter


def _outputs(context: Context, result: Value) -> tuple[type | None, tuple[Any, ...], list[Atom]]:
    content, items = context.content(result), context.items(result)
    if isinstance(content, Keyed):
        return dict, tuple(content.items), [*map(context.hold, content.items.values())]
    if items is not None:
        kind = tuple if isinstance(result, Tupled) else list
        return kind, tuple(range(len(items))), [*map(context.hold, items)]
    if isinstance(result, Known) and result.obj is None:
        raise UserError("this function returns nothing; end it with `return`")
    return None, (0,), [context.hold(result)]


def _separation_check(cells: dict[str, Cell], params: list[Var]) -> list[Apply]:
    """An argument that is changed in place must not overlap another, which would change too."""
    nodes = []
    for index, (name, cell) in enumerate(cells.items()):
        others = "".join(f", _{i}" for i in range(len(params)) if i != index)
        if cell.region.has(Trait.CHANGED) and others:
            template = f"require_separate({name!r}, _{index}{others})"
            op = External(template=template, effect=True, discrete=True)
            nodes.append(Apply(op, tuple(params), (Var(),)))
    return nodes


def _is_data(obj: Any) -> bool:
    return is_plain(obj) or hasattr(obj, "shape") or isinstance(obj, list | tuple | set)


def read_function(
    function: Callable[..., Any], live: frozenset[str] = frozenset(), has_aux: bool = False
) -> tuple[Reading, Outside, list[Rule]]:
    """Also gives the user's rules that it calls, which nothing has proved yet."""
    if not callable(function):
        raise TypeError(f"a function is needed, not {type(function).__name__}")
    inner, findings = _innermost(function), Findings(live)
    code = getattr(inner, "__code__", None) or getattr(type(inner).__call__, "__code__", None)
    position = Position(code.co_filename, code.co_firstlineno) if code else Position("<unknown>")
    context, imports = Context(call, findings), list[Import]()
    try:
        free = list(_free_parameters(function))
        params = [Var(x.name, pinned=True) for x in free]
        cells = {var.name: Cell(Held(var, Sort.UNKNOWN), Region()) for var in params}
        args = [cells[x.name] for x in free if x.kind is not _P.KEYWORD_ONLY]
        keywords = {x.name: cells[x.name] for x in free if x.kind is _P.KEYWORD_ONLY}
        result = context.call(function, *args, **keywords)
        result = without_aux(context, result) if has_aux else result
        container, labels, results = _outputs(context, result)
        scratch = Context(call, Findings())
        defaults = [
            None if x.default is _P.empty else _default_text(scratch, x.default, imports)
            for x in free
        ]
    except UserError as error:
        raise UserError(error.message, error.position or position) from None
    except Unreachable:
        raise UserError("this function always raises", position) from None
    except RecursionError:
        raise UserError("this function nests too deeply; name its parts", position) from None
    graph = context.builder.block([*params, *findings.constants], results)
    graph = prune(replace(graph, nodes=(*_separation_check(cells, params), *graph.nodes)))
    graph = settle_joins(graph)
    parameters = (
        Parameter(x.name, x.kind, text, x.default is None or var in findings.maybe_none)
        for x, text, var in zip(free, defaults, params, strict=True)
    )
    name = getattr(inner, "__name__", type(inner).__name__).replace("<lambda>", "function")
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
    )
    given = {x.name: x.default for x in free if x.default is not _P.empty}
    return reading, Outside(watches, [*findings.constants.values()], given), findings.unproved
