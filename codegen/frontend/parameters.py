"""The parameters of the compiled function, and the values that they stand for as it is read."""

import functools
import inspect
from collections.abc import Collection, Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from ..errors import UserError
from ..ir import types
from ..ir.argument_types import type_of
from ..ir.builder import Builder, name_value
from ..ir.constants import is_plain
from ..ir.external import External, raising
from ..ir.graph import Atom, Const, Var
from ..ir.type_rules import fixed
from ..support.trees import is_number_list
from .arguments import Assumed, Taken, holds_sparse, how_taken, is_record, parts_of
from .context import Context
from .externals import Piece
from .rewrites import BY_NAME
from .sharing import Region
from .sorts import Sort
from .spelling import literal_text
from .values import YES, Cell, Fields, Held, Instance, Keyed, Known, Listed, Tupled, Value

_P = inspect.Parameter


@dataclass(frozen=True)
class Call:
    """The arguments for which a function is read, and those parameters that they fill."""

    parameters: Sequence[inspect.Parameter]
    arguments: Mapping[str, Any]


def free_parameters(function: Any) -> Iterator[inspect.Parameter]:
    """Those that stay parameters: not a function given as a default, nor one that is bound."""
    if not callable(function):
        raise TypeError(f"a function is needed, not {type(function).__name__}")
    bound = function.keywords if isinstance(function, functools.partial) else {}
    try:
        parameters = inspect.signature(function).parameters.values()
    except (TypeError, ValueError):
        raise UserError(f"{function!r} has no signature; wrap it in a `def`") from None
    after_fixed = False
    for parameter in parameters:
        default = parameter.default
        if parameter.name in bound or (callable(default) and not isinstance(default, type)):
            after_fixed = True
        elif not (after_fixed and parameter.kind is _P.VAR_POSITIONAL):
            yield (
                parameter.replace(kind=max(parameter.kind, _P.KEYWORD_ONLY))
                if after_fixed
                else parameter
            )


def _field(name: str, place: int, known: types.Type) -> External:
    """A dataclass that gets a gradient comes in as a tuple that has its attributes."""
    builder, record = Builder(), Var()
    meaning = builder.block([record], [builder.primitive("getitem", record, Const(place))])
    return External(template=f"_0.{name}", noun=name, meaning=meaning, gives=fixed(known))


class Opener:
    """Makes the values of the arguments. `cells` has each that is an object of run time."""

    def __init__(self, context: Context, wrt: Collection[str] | None, call: Call | None) -> None:
        self._context, self._wrt, self._call = context, wrt, call
        self.cells: list[tuple[str, Cell, Atom]] = []

    def parameter(self, var: Var) -> Value:
        context, has_gradient = self._context, self._wrt is None or var.name in self._wrt
        context.facts.inert.update([var] * (not has_gradient))
        if not self._call:
            return self._cell(var.name, var)
        given = self._call.arguments[var.name]
        if isinstance(given, Assumed):
            return self._assumed(var, given)
        if has_gradient and isinstance(given, int | np.ndarray | np.generic):
            number: Any = given
            given = number * 1.0 if np.result_type(given).kind in "biu" else given  # as it comes in
        taken = how_taken(given, has_gradient)
        if taken is Taken.FIXED and given is not None and is_plain(given):
            message = f"this code was made for {var.name}={given!r}"
            context.emit(
                raising(f"ValueError({message!r}) if _0 != {literal_text(given)} else None"), var
            )
        return self._value(var.name, var, given, has_gradient)

    def _cell(self, label: str, atom: Atom) -> Cell:
        cell = Cell(Held(atom, self._context.facts.sort(atom, Sort.UNKNOWN)), Region())
        self.cells.append((label, cell, atom))
        return cell

    def _assumed(self, var: Var, given: Assumed) -> Value:
        context = self._context
        context.facts.declare(var, (not given.is_converted and given.known) or types.ANYTHING)
        value: Value = self._cell(var.name, var)
        if given.is_converted:
            piece, dtype = Piece(context), [Known(float)] * bool(given.known.is_floating)
            op = External(
                template=f"np.asarray({piece.arguments([value, *dtype], {})})",
                noun=var.name,
                gives=fixed(given.known),
            )
            atom = piece.emit(
                op, lambda inner, values: inner.call(BY_NAME["numpy.asarray"], *values)
            )
            name_value(atom, var.name, pinned=True)
            self.cells.pop()
            value = self._cell(var.name, atom)
        return Instance(given.kind, value) if given.kind else value

    def _value(self, label: str, atom: Atom, given: Any, has_gradient: bool) -> Value:
        context, taken = self._context, how_taken(given, has_gradient)
        assert self._call and isinstance(atom, Var)
        if taken is Taken.FIXED:
            return context.outside(functools.partial(_itself, given), label)
        if taken is Taken.DATA:
            context.facts.declare_like(atom, given, label)
            context.findings.has_sparse |= holds_sparse(given)
            return self._cell(label, atom)
        parts: dict[Any, Value] = {}
        for place, (key, part) in enumerate(parts_of(given).items()):
            is_vector = has_gradient and type(part) is list and is_number_list(part)
            part = np.asarray(part) if is_vector else part
            name = f"{label}.{key}" if is_record(given) else f"{label}[{key!r}]"
            op = _field(key, place, type_of(part, name)) if is_record(given) else None
            builder = context.builder
            (inner,) = (
                builder.emit(op, [atom]) if op else [builder.primitive("getitem", atom, Const(key))]
            )
            name_value(inner, key if isinstance(key, str) and key.isidentifier() else "")
            parts[key] = self._value(name, inner, part, has_gradient)
        if is_record(given):
            made = Instance(type(given))
            for key, value in parts.items():
                made.declare(key, value, YES)
            return made
        if isinstance(given, tuple):
            return Tupled((*parts.values(),), Fields.of(type(given)))
        return Cell(
            Keyed(parts) if isinstance(given, dict) else Listed((*parts.values(),)), Region()
        )


def _itself(obj: Any) -> Any:
    return obj
