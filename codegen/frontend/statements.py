"""Statements, and the calls that run them.

A jump inside a run-time branch sets flags, and what follows is read under a test of them.
"""

from __future__ import annotations

import ast
import importlib
import inspect
import sys
import threading
import types
from collections.abc import Mapping, Sequence
from contextlib import suppress
from dataclasses import replace
from functools import partial

import numpy as np

from ..errors import UserError
from ..ir.external import External
from ..ir.graph import ENDLESS, Apply, Atom, Const, Var
from . import operators
from .assignments import Assigner
from .binding import bind_arguments, signature_of
from .context import Context
from .externals import Piece
from .iteration import iterate
from .merging import Unreachable, branch, loop
from .scopes import Scope, bound_names
from .sources import Definition, Text
from .state import Slot
from .values import MISSING, NONE, Cell, Closure, Known, Value

_TRUE, _FALSE = Known(True), Known(False)
_DEEPEST_CALLS = 1000  # as in Python
_DEEPEST_RECURSION = 64  # of one function, with a run-time branch or loop around each call
_FRAMES_OF_A_CALL = 50  # room for what reading one takes
_RECURSION_LIMIT = threading.Lock()
# Up to this depth, what follows an early exit goes into the other arm, which needs no flag.
_DEEPEST_ELSE = 4
_KEPT = External(template="discard(_0)", noun="unused", effect=True, discrete=True)
_INSTEAD: dict[type[ast.AST], str] = {
    **dict.fromkeys((ast.Try, ast.TryStar), "test with `if`, or catch the error around the call"),
    **dict.fromkeys((ast.With, ast.AsyncWith), "put the `with` around the call"),
    ast.Global: "pass the value in, and return the new one",
    ast.ClassDef: "define the class outside the function",
    ast.Match: "write it with `if` and `elif`",
    ast.Delete: "build a new list or dict without the item",
}


def _has(nodes: Sequence[ast.AST], *kinds: type, in_loops: bool = True) -> bool:
    waiting = list(nodes)
    while waiting:
        node = waiting.pop()
        if isinstance(node, kinds):
            return True
        if isinstance(node, ast.For | ast.While) and not in_loops:
            waiting += node.orelse
        elif isinstance(node, ast.stmt) and not isinstance(node, ast.FunctionDef):
            waiting += ast.iter_child_nodes(node)
    return False


def _may_jump(statement: ast.stmt) -> bool:
    leaves_trip = _has([statement], ast.Break, ast.Continue, in_loops=False)
    return leaves_trip or _has([statement], ast.Return)


def _ends_in_jump(statements: Sequence[ast.stmt]) -> bool:
    return bool(statements) and isinstance(statements[-1], ast.Return | ast.Break | ast.Continue)


class Frame(Assigner):
    def __init__(self, context: Context, scope: Scope) -> None:
        super().__init__(context, scope)
        self.result = Slot(MISSING, ".out")
        self._returned = Slot(_FALSE, ".returned")
        self._skipping = Slot(_FALSE, ".skipping")
        self._running: list[Slot] = []  # for each open loop, whether it may make another trip
        self._broken: list[Slot] = []

    def _flag(self, slot: Slot) -> Atom:
        return operators.truth(self.context, self.context.state.get(slot))

    def _raise_flags(self, *slots: Slot, lowered: Sequence[Slot] = ()) -> None:
        for slot in (*slots, *lowered):
            self.context.state.set(slot, _TRUE if slot in slots else _FALSE)

    def run(self, statements: Sequence[ast.stmt]) -> None:
        context, index = self.context, 0
        while index < len(statements) and (skips := self._flag(self._skipping)) != Const(True):
            statement, start = statements[index], index
            index += 1
            if skips != Const(False):
                while index < len(statements) and not _may_jump(statements[index - 1]):
                    index += 1
                branch(context, skips, lambda: None, partial(self._resume, statements[start:index]))
            elif not (isinstance(statement, ast.If) and self._exits_early(statement)):
                self._execute(statement)
            elif (truth := context.builder.decided(test := self._located_test(statement))) is None:
                arms, rest = (statement.body, statement.orelse), statements[index:]
                tails = (arm if _ends_in_jump(arm) else [*arm, *rest] for arm in arms)
                branch(context, test, *(partial(self.run, tail) for tail in tails))
                return
            else:
                self.run(statement.body if truth else statement.orelse)

    def _exits_early(self, statement: ast.If) -> bool:
        arms = statement.body, statement.orelse
        return self.context.regions < _DEEPEST_ELSE and any(map(_ends_in_jump, arms))

    def _resume(self, statements: Sequence[ast.stmt]) -> None:
        """Read on where it is known that nothing has jumped."""
        self._raise_flags(*self._running[-1:], lowered=[self._skipping, self._returned])
        self.run(statements)

    def _visit(self, node: ast.stmt | ast.expr) -> None:
        if self.scope.text.is_users:
            site = self.scope.text.statement(node)
            self.context.site = replace(site, quiet=self.context.state.quiet)

    def _located_test(self, statement: ast.If | ast.While) -> Atom:
        self._visit(statement)
        try:
            return self.test(statement.test)
        except UserError as error:
            raise self.locate(error, statement.test) from None

    def _execute(self, statement: ast.stmt) -> None:
        self._visit(statement)
        try:
            self._statement(statement)
        except UserError as error:
            raise self.locate(error, statement) from None

    def _statement(self, statement: ast.stmt) -> None:
        context = self.context
        match statement:
            case ast.Assign(targets=targets, value=value):
                assigned = self.value(value)
                for target in targets:
                    self.assign(target, assigned)
            case ast.AnnAssign(target=target, value=ast.expr() as value):
                self.assign(target, self.value(value))
            case ast.AugAssign():
                self.update(statement)
            case ast.Expr(value=value):
                self._discard(value)
            case ast.Return(value=value):
                context.state.set(self.result, self.value(value) if value else NONE)
                self._raise_flags(self._returned, self._skipping, lowered=self._running)
            case ast.Break():
                self._raise_flags(self._skipping, self._broken[-1], lowered=self._running[-1:])
            case ast.Continue():
                self._raise_flags(self._skipping)
            case ast.If(body=body, orelse=orelse):
                arms = partial(self.run, body), partial(self.run, orelse)
                branch(context, self._located_test(statement), *arms)
            case ast.For() | ast.While():
                self._loop(statement)
            case ast.FunctionDef(name=name, decorator_list=decorators):
                wrappers, function = [*map(self.value, decorators)], self.define(statement)
                for wrapper in reversed(wrappers):
                    function = context.call(wrapper, function)
                self.bind(name, function)
            case ast.Raise(exc=ast.expr() as error):
                self._raise(error)
            case ast.Assert(test=test, msg=message):
                error = ast.Call(ast.Constant(AssertionError), [message] if message else [], [])  # type: ignore[arg-type]
                failure = partial(self._raise, ast.copy_location(error, statement))
                branch(context, self.test(test), lambda: None, failure)
            case ast.With(items=items, body=body) if all(map(self._sets_warnings, items)):
                self._with_warnings_set(items, body)
            case ast.Import() | ast.ImportFrom():
                self._import(statement)
            case ast.Delete(targets=targets) if all(isinstance(x, ast.Name) for x in targets):
                for name in bound_names(targets):
                    self.bind(name, MISSING)
            case ast.Pass() | ast.Nonlocal() | ast.AnnAssign():
                pass
            case _:
                keyword = ast.unparse(statement).split()[0].rstrip(":")
                instead = _INSTEAD.get(type(statement), "write it with assignments, `if` and `for`")
                raise UserError(f"this `{keyword}` cannot be compiled; {instead}")

    def _discard(self, expression: ast.expr) -> None:
        """An expression that stands alone is there for the error that it may raise."""
        changes = len(self.context.state.changed)
        value = self.lagging(expression)
        checks = self.scope.text.is_users and len(self.context.state.changed) == changes
        content = self.context.state.get(value) if isinstance(value, Cell) else None
        node = self.context.builder.producers.get(getattr(content, "atom", Var()))
        if isinstance(node, Apply) and node.args and getattr(node.op, "is_foreign", False):
            raise UserError("this call may change its arguments; make it outside the function")
        if isinstance(node, Apply) and checks and not node.op.has_effect:
            self.context.emit(_KEPT, node.results[0])

    def _sets_warnings(self, item: ast.withitem) -> bool:
        call = item.context_expr
        return (
            isinstance(call, ast.Call) and getattr(self.value(call.func), "obj", 0) is np.errstate
        )

    def _with_warnings_set(self, items: Sequence[ast.withitem], body: Sequence[ast.stmt]) -> None:
        outer = self.context.state.quiet
        settings = [y.value for x in items for y in getattr(x.context_expr, "keywords", ())]
        loud = (getattr(self.value(x), "obj", None) in ("warn", "raise") for x in settings)
        self._set_quiet(not all(loud))
        try:
            self.run(body)
        finally:
            self._set_quiet(outer)

    def _set_quiet(self, quiet: bool) -> None:
        self.context.state.quiet = quiet
        self.context.site = self.context.site and replace(self.context.site, quiet=quiet)

    def _raise(self, error: ast.expr) -> None:
        piece = Piece(self.context)
        kind, args = (error.func, error.args) if isinstance(error, ast.Call) else (error, [])
        name = piece.text(self.value(kind)).strip("()")
        text = f"{name}({piece.arguments([*map(self.value, args)], {})})"
        piece.emit(
            External(template=f"raise {text}", effect=True, is_statement=True, discrete=True)
        )
        raise Unreachable(
            " ".join(ast.unparse(x).strip("'") for x in args if isinstance(x, ast.Constant))
        )

    def _import(self, statement: ast.Import | ast.ImportFrom) -> None:
        for alias in statement.names:
            try:
                if isinstance(statement, ast.Import):
                    module = importlib.import_module(alias.name)
                    root = alias.name.partition(".")[0]
                    name, found = alias.asname or root, module if alias.asname else __import__(root)
                else:
                    home, namespace = statement.module or "", self.scope.namespace
                    module = __import__(home, namespace, None, [alias.name], statement.level)
                    name, found = alias.asname or alias.name, getattr(module, alias.name)
            except (ImportError, AttributeError) as error:
                raise UserError(f"this import fails: {error}") from None
            self.bind(name, self.context.lift(found, name, is_global=True))

    def _trip(self, body: Sequence[ast.stmt]) -> Value:
        """Read a loop's body, and give whether there may be another trip."""
        running = Slot(_TRUE, ".running")
        self._running.append(running)
        try:
            self._resume(body)
        finally:
            self._running.pop()
        self._raise_flags(lowered=[self._skipping])
        goes_on: Value = self.context.state.get(running)
        return goes_on

    def _loop(self, statement: ast.For | ast.While) -> None:
        context, body = self.context, statement.body
        breaks = _has(body, ast.Break, in_loops=False)
        self._broken.append(broken := Slot(_FALSE, ".broken"))

        def for_trip(item: Value) -> Value:
            assert isinstance(statement, ast.For)
            self._visit(statement)
            self.assign(statement.target, item)
            return self._trip(body)

        def while_trip(_: Var) -> Atom:
            assert isinstance(statement, ast.While)
            goes_on = operators.truth(context, self._trip(body))
            self._visit(statement)
            again = branch(context, goes_on, partial(self._as_flag, statement.test), lambda: _FALSE)
            return operators.truth(context, again)

        try:
            if isinstance(statement, ast.For):
                iterate(
                    context, self.value(statement.iter), for_trip, breaks or _has(body, ast.Return)
                )
            elif (starts := self._located_test(statement)) != Const(False):
                loop(context, ENDLESS, while_trip, starts)
                if isinstance(statement.test, ast.Constant) and not breaks:
                    self._raise_flags(self._returned)  # it ends in no other way
        finally:
            self._broken.pop()
        context.state.set(self._skipping, context.state.get(self._returned))
        if statement.orelse:
            branch(context, self._flag(broken), lambda: None, partial(self.run, statement.orelse))

    def define(self, node: ast.Lambda | ast.FunctionDef) -> Value:
        context, scope = self.context, self.scope
        defaults = {
            name: self.value(parameter.default)
            for name, parameter in signature_of(node).parameters.items()
            if parameter.default is not inspect.Parameter.empty
        }
        # Kept as variables, so that they pass through a branch like any others.
        kept = Scope(scope.text, [f"<{name}>" for name in defaults], scope)
        kept.capture()
        for name, value in defaults.items():
            context.state.set(kept.slot(f"<{name}>"), value)

        def call(args: list[Value], keywords: dict[str, Value]) -> Value:
            given = {name: kept.read(context, f"<{name}>") for name in defaults}
            return run_function(context, node, scope.text, scope, given, args, keywords)

        newest = kept if defaults else scope
        return Closure(call, (node, newest), newest.birth)


def _make_room(frames: int) -> None:
    with _RECURSION_LIMIT, suppress(RecursionError):
        sys.setrecursionlimit(sys.getrecursionlimit() + frames)


def run_function(
    context: Context,
    node: Definition,
    text: Text,
    outer: Scope | types.FunctionType,
    defaults: Mapping[str, Value],
    args: Sequence[Value],
    keywords: Mapping[str, Value],
) -> Value:
    """Read a call by reading the function's body in its place."""
    name = getattr(node, "name", "this lambda") if text.is_users else "this call"
    state = context.state
    depths = {regions for called, regions in state.calls if called is node}
    if context.calls == _DEEPEST_CALLS or len(depths) == _DEEPEST_RECURSION:
        state.runaways += 1
        raise UserError(f"{name} calls itself to a depth that is not known; write it as a loop")
    given = bind_arguments(context, name, signature_of(node), defaults, args, keywords)
    last = node.body if isinstance(node, ast.Lambda) else None
    ending = ast.copy_location(ast.Return(last), last or node)
    body = [*([] if isinstance(node, ast.Lambda) else node.body), ending]
    frame = Frame(context, Scope(text, [*given, *bound_names(body)], outer))
    site = context.site
    context.calls += 1
    state.calls.append((node, context.regions))
    _make_room(_FRAMES_OF_A_CALL)
    try:
        for parameter, value in given.items():
            frame.bind(parameter, value)
        frame.run(body)
    finally:
        _make_room(-_FRAMES_OF_A_CALL)
        state.calls.pop()
        context.calls -= 1
        context.site = site
    result: Value = context.state.get(frame.result)
    return result
