"""The variables of one call of a function, or of one comprehension."""

from __future__ import annotations

import ast
import builtins
import operator
import sys
import types
from collections.abc import Collection, Iterable, Iterator
from contextlib import suppress
from functools import partial
from typing import Any

import numpy as np

from ..errors import Position, UserError, suggestion
from ..ir.graph import Const, If, Var
from .context import Context
from .sources import Text
from .spelling import is_library
from .state import Slot, now
from .values import MISSING, NO, YES, Broken, Value

_OWN_SCOPE = (ast.Lambda, ast.ClassDef)


def has(nodes: Iterable[ast.AST], *kinds: type, in_loops: bool = True) -> bool:
    """Whether there is such a statement, or such an expression directly in one."""
    waiting = list(nodes)
    while waiting:
        node = waiting.pop()
        if isinstance(node, kinds):
            return True
        if isinstance(node, ast.For | ast.While) and not in_loops:
            waiting += node.orelse
        elif isinstance(node, ast.stmt | ast.ExceptHandler) and not isinstance(
            node, ast.FunctionDef
        ):
            waiting += ast.iter_child_nodes(node)
    return False


def bound_names(nodes: Iterable[ast.AST]) -> Iterator[str]:
    """The names that these statements or targets assign."""
    waiting, shared, found = list(nodes), set[str](), []
    while waiting:
        match node := waiting.pop():
            case ast.Name(name, ast.Store() | ast.Del()) | ast.FunctionDef(name):
                found.append(name)
            case ast.alias(name, other):
                found.append(other or name.partition(".")[0])
            case ast.ExceptHandler(name=str(name), body=body):
                found.append(name)
                waiting += body
            case ast.Nonlocal(names):
                shared.update(names)
            case ast.comprehension(iter=items, ifs=tests):
                waiting += [items, *tests]
            case _ if not isinstance(node, _OWN_SCOPE):
                waiting += ast.iter_child_nodes(node)
    return (name for name in found if name not in shared)


class Scope:
    """The outermost one has the function object whose closure and globals it reads.

    Each `doubtful` name has a flag beside it, which is true while the name has no value.
    """

    def __init__(
        self,
        text: Text,
        names: Iterable[str],
        outer: Scope | types.FunctionType,
        callers: tuple[Position, ...] = (),
        doubtful: Collection[str] = (),
    ) -> None:
        self.text, self.callers = text, callers
        self._outer = outer
        # A leading dot marks a name that is not the user's.
        self._slots = {x: Slot(MISSING, x if text.is_users else f".{x}") for x in names}
        self._unset = {x: Slot(YES, f".{x}_is_unset") for x in self._slots if x in doubtful}
        self.birth = now()

    @property
    def namespace(self) -> dict[str, Any]:
        return self._outer.namespace if isinstance(self._outer, Scope) else self._outer.__globals__

    def capture(self) -> None:
        """A closure refers to these variables, so they outlive the call."""
        for slot in (*self._slots.values(), *self._unset.values()):
            slot.captured = True
        if isinstance(self._outer, Scope):
            self._outer.capture()

    def write(self, context: Context, name: str, value: Value) -> None:
        if name in self._slots:
            context.state.set(self._slots[name], value)
            if name in self._unset:
                context.state.set(self._unset[name], YES if value is MISSING else NO)
        elif isinstance(self._outer, Scope):
            self._outer.write(context, name, value)
        else:
            raise UserError(f"`{name}` lives outside the compiled function; return its new value")

    def _require_value(self, context: Context, name: str) -> None:
        builder, is_unset = context.builder, context.hold(context.state.get(self._unset[name]))
        # The test under which it was assigned may be one that holds here.
        node = builder.producers.get(is_unset) if isinstance(is_unset, Var) else None
        if isinstance(node, If) and (truth := builder.decided(node.condition)) is not None:
            end = (node.then if truth else node.orelse).results[node.results.index(is_unset)]
            is_unset = end if isinstance(end, Const) else is_unset
        if builder.first(("tested", is_unset), mine := Var()) is mine:
            message = context.located(f"`{name}` has not been assigned")
            context.refuse_if(is_unset, "UnboundLocalError", message)

    def name_of(self, slot: Slot) -> str | None:
        return next((name for name, own in self._slots.items() if own is slot), None)

    def holds(self, context: Context, name: str, value: Value) -> bool:
        return name in self._slots and context.state.get(self._slots[name]) is value

    def read(self, context: Context, name: str) -> Value:
        if name in self._slots:
            value: Value = context.state.get(self._slots[name])
            if isinstance(value, Broken):
                raise UserError(f"`{name}`: {value.error.message}")
            if name in self._unset:
                self._require_value(context, name)
            return value
        if isinstance(self._outer, Scope):
            return self._outer.read(context, name)
        fetch = _fetching(self._outer, name)
        if self.text.is_users and fetch.args[0] is not builtins:
            # Of a library's globals, only a public setting is there to be changed.
            is_setting = name[0] != "_" and isinstance(fetch(), int | float | np.ndarray | dict)
            is_own = fetch.func is operator.getitem or _is_librarys(context, self._outer)
            return context.outside(
                fetch, name, self.text.is_installed and is_own and not is_setting
            )
        return context.lift(fetch(), name, is_global=True)


def _is_librarys(context: Context, function: types.FunctionType) -> bool:
    """Whether a library made it for itself, and not around something of the user's."""
    module = sys.modules.get(function.__module__)
    is_exported = getattr(module, function.__name__, None) is function and is_library(module)
    return is_exported or id(function) in context.findings.fixed


def _fetching(function: types.FunctionType, name: str) -> partial[Any]:
    if name in function.__code__.co_freevars and function.__closure__:
        cell = function.__closure__[function.__code__.co_freevars.index(name)]
        with suppress(ValueError):
            return (cell.cell_contents, partial(getattr, cell, "cell_contents"))[1]
    elif name in function.__globals__:
        return partial(operator.getitem, function.__globals__, name)
    elif hasattr(builtins, name):
        return partial(getattr, builtins, name)
    known = [*function.__globals__, *function.__code__.co_varnames]
    hint = suggestion(name, set(known) - {name}) or "; define or import it before compiling"
    raise UserError(f"`{name}` is not defined{hint}")
