"""Calls of SciPy's solvers. SciPy computes the answer, on callbacks that the file defines.

A solver's rewrite is read in place of the call. It takes `solve`, which makes that call without a
gradient, and then the call's arguments by name, with `args` already bound into each callback.
"""

import importlib
import inspect
import sys
from collections.abc import Callable, Sequence
from typing import Any

from ..errors import UserError
from ..ir.builder import name_value
from ..ir.calls import Callback, Gives
from ..ir.external import External
from ..ir.types import UNKNOWN
from .attributes import get_attribute, has_attribute
from .callbacks import floats, read_callback
from .context import Context
from .externals import Piece
from .rewrites import integrals, roots  # noqa: F401  # they fill the table
from .rewrites.table import SOLVERS
from .signatures import Keywords
from .sorts import IMMUTABLE, Sort
from .state import now
from .values import NONE, Closure, Instance, Known, Spread, Tupled, Value, is_function

_P = inspect.Parameter


def solver_for(function: Any) -> str | None:
    """The public name of a solver that has a rewrite."""
    home = ".".join(str(getattr(function, "__module__", "")).split(".")[:2])
    name = getattr(function, "__name__", None) if home.startswith("scipy.") else None
    is_public = isinstance(name, str) and getattr(sys.modules.get(home), name, None) is function
    return f"{home}.{name}" if is_public and f"{home}.{name}" in SOLVERS else None


def _as_tuple(args: Any) -> Any:
    return args if isinstance(args, tuple) else (args,)


def _extra(context: Context, args: Value, wraps: bool) -> Sequence[Value]:
    """What each callback gets after its own arguments. Some solvers wrap all but a tuple."""
    if isinstance(args, Known) and args.obj is None:
        return ()
    sort = context.sort(args)
    if wraps and sort is Sort.UNKNOWN:
        return [Spread(context.call(_as_tuple, args))]
    if (wraps and sort is not Sort.TUPLE) or sort in IMMUTABLE:
        return [args]
    items = context.items(args)
    return [Spread(args)] if items is None else items


def _closure(call: Callable[..., Value]) -> Closure:
    return Closure(lambda args, keywords: call(*args, **keywords), (call,), now())


def _is_callback(value: Value) -> bool:
    if isinstance(value, Instance):
        return any("__call__" in vars(kind) for kind in value.kind.__mro__)
    return is_function(value) and not isinstance(getattr(value, "obj", None), type)


def _by_name(function: Any, args: Sequence[Value], keywords: Keywords) -> dict[str, Value]:
    signature = inspect.signature(function)
    if any(isinstance(arg, Spread) for arg in args):
        raise UserError(f"the arguments of {function.__name__} are not known; write them out")
    try:
        given = signature.bind(*args, **keywords).arguments
    except TypeError as error:
        raise UserError(f"{function.__name__}: {error}") from None
    for name in [x for x in given if signature.parameters[x].kind is _P.VAR_KEYWORD]:
        given.update(given.pop(name))
    return dict(given)


class _Call:
    def __init__(self, context: Context, name: str, given: dict[str, Value]) -> None:
        self._context, self._name, self.given = context, name, given
        self._home, _, self._short = name.rpartition(".")
        wraps = self._short not in ("solve_ivp", "least_squares", "newton", "fixed_point")
        self._extra = _extra(context, given.pop("args", NONE), wraps)
        named = context.content(given.pop("kwargs", NONE))
        self._named: dict[str, Value] = getattr(named, "items", {})
        if named and not hasattr(named, "items"):
            raise UserError(f"the names in `kwargs` of {self._short} are not known; write them out")

    def with_args(self, key: str, value: Value) -> Value:
        if key == "callback" or not _is_callback(value):
            return value
        call = self._context.call
        return _closure(lambda *own: call(value, *own, *self._extra, **self._named))

    def _callback(self, piece: Piece, key: str, function: Value, ranks: Sequence[Any]) -> str:
        context = self._context
        special: dict[str, Sequence[Any]] = {"hessp": [1, 1], "callback": [None]}
        ranks = special.get(key, ranks)
        graph, captured = read_callback(
            context, self.with_args(key, function), [*map(floats, ranks)]
        )
        for param in graph.params:
            name_value(param, "value")
        own = getattr(getattr(function, "obj", None), "__name__", "")
        op = Callback(
            graph=graph,
            given=tuple(map(floats, ranks)),
            noun=own.strip("_") if own.isidentifier() and own.strip("_") else key,
            phrase=f"What {self._short} calls as `{key}`.",
        )
        atoms = [*context.emit(op, *captured), *captured]
        texts = [piece.text(context.value(atom, Sort.UNKNOWN)) for atom in atoms]
        for trait in ("terminal", "direction") if key == "events" else ():
            if getattr(has_attribute(context, function, trait), "obj", False):
                texts.append(f"{trait}={piece.text(get_attribute(context, function, trait))}")
        return f"Closed({', '.join(texts)})" if len(texts) > 1 else texts[0]

    def solve(self, *ranks: Known, **changed: Value) -> Value:
        """SciPy's call, whose callbacks take floats of these ranks."""
        context, piece, words = self._context, Piece(self._context), []
        if context.items(self.given.get("constraints", Tupled(()))) != ():
            raise UserError(f"{self._short} with constraints has no gradient; use a penalty")

        def text(key: str, value: Value) -> str:
            items = context.items(value)
            if items and all(map(_is_callback, items)):
                return f"[{', '.join(text(key, item) for item in items)}]"
            if _is_callback(value):
                return self._callback(piece, key, value, [rank.obj for rank in ranks])
            return piece.text(value)

        function = getattr(importlib.import_module(self._home), self._short)
        parameters = inspect.signature(function).parameters
        for key, value in (self.given | changed).items():
            is_required = key in parameters and parameters[key].default is _P.empty
            words.append(f"{key}=" * (not is_required) + text(key, value))
        op = External(
            template=f"{self._name}({', '.join(words)})",
            imports=((self._home, None),),
            discrete=True,
            gives=Gives(UNKNOWN),
            noun="found",
            fresh=True,
        )
        return context.value(piece.emit(op), Sort.UNKNOWN)


def call_solver(
    context: Context, name: str, function: Any, args: Sequence[Value], keywords: Keywords
) -> Value:
    call = _Call(context, name, _by_name(function, args, keywords))
    given = {key: call.with_args(key, value) for key, value in call.given.items()}
    first = next(iter(call.given))
    if not _is_callback(call.given[first]):
        context.findings.asks_types = True
        raise UserError(
            f"the function that {function.__name__} calls is known only at run time; give the "
            "parameter a default, or fix it with functools.partial"
        )
    head = _closure(call.solve), Known(function.__name__), given.pop(first)
    return context.call(SOLVERS[name], *head, **given)


def call_operator(context: Context, args: Sequence[Value], keywords: Keywords) -> Value:
    """A `LinearOperator` of the user's functions, without a gradient."""
    given = dict(zip(("shape", "matvec", "rmatvec"), args, strict=False)) | dict(keywords)
    given = {key: given[key] for key in ("shape", "matvec", "rmatvec") if key in given}
    return _Call(context, "scipy.sparse.linalg.LinearOperator", given).solve(Known(1))
