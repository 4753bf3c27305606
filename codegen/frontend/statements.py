"""Statements, and the calls that run them.

A jump inside a run-time branch sets flags, and what follows is read under a test of them.
"""

from __future__ import annotations

import ast
import importlib
import inspect
import logging
import sys
import threading
import types
import warnings
from collections.abc import Callable, Collection, Mapping, Sequence
from contextlib import suppress
from dataclasses import replace
from functools import lru_cache, partial

from ..errors import UserError
from ..ir.graph import ENDLESS, Apply, Atom, Const, Var
from . import operators
from .attempts import KEPT, keep_errors
from .attributes import call_attribute
from .binding import bind_arguments, signature_of
from .context import Context
from .guards import Guard
from .iteration import iterate
from .merging import branch, loop
from .scopes import Scope, bound_names, has
from .sources import Definition, Text
from .spelling import is_installed
from .state import Slot
from .unbound import doubtful_names
from .values import MISSING, NONE, Cell, Closure, Failure, Known, Runaway, Stream, Value

_TRUE, _FALSE = Known(True), Known(False)
_DEEPEST_CALLS = 1000  # as in Python
_DEEPEST_RECURSION = 64  # of one function, with a run-time branch or loop around each call
_DEEPEST_IN_LIBRARY = 4
_FRAMES_OF_A_CALL = 50  # room for what reading one takes
_RECURSION_LIMIT = threading.Lock()
# Up to this depth, what follows an early exit goes into the other arm, which needs no flag.
_DEEPEST_ELSE = 4
_MOST_UNROLLED = 8
_LONGEST_CHAIN = 24
_INSTEAD: dict[type[ast.AST], str] = {
    ast.TryStar: "write it with a plain `except`",
    ast.AsyncWith: "put it around the call",
    ast.Global: "pass the value in, and return the new one",
    ast.ClassDef: "define the class outside the function",
    ast.Delete: "build a new list or dict without the item",
}
_LEAVING = (ast.Return, ast.Yield)  # a generator ends where no more items are wanted


def _may_jump(statement: ast.stmt) -> bool:
    leaves_trip = has([statement], ast.Break, ast.Continue, in_loops=False)
    return leaves_trip or has([statement], *_LEAVING)


def _ends_in_jump(statements: Sequence[ast.stmt]) -> bool:
    return bool(statements) and isinstance(statements[-1], ast.Return | ast.Break | ast.Continue)


class Frame(Guard):
    def __init__(self, context: Context, scope: Scope) -> None:
        super().__init__(context, scope)
        self.result = Slot(MISSING, ".out")
        self._returned = Slot(_FALSE, ".returned")
        self._skipping = Slot(_FALSE, ".skipping")
        self._running: list[Slot] = []  # for each open loop, whether it may make another trip
        self._broken: list[Slot] = []
        self.unread: Collection[str] = ()  # the names that are only ever assigned
        self.take: Callable[[Value], Value | None] | None = None  # a generator's items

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
            site = self.scope.text.statement(node, self.scope.callers)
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
            case ast.Assign(targets=[ast.Name(id=name)], value=value) if name in self.unread:
                known = len(context.builder.nodes)
                self.bind(name, self.value(value))
                keep_errors(context, context.builder.nodes[known:])
            case ast.Assign(targets=targets, value=value):
                assigned = self.value(value)
                for target in targets:
                    self.assign(target, assigned)
            case ast.AnnAssign(target=target, value=ast.expr() as value):
                self.assign(target, self.value(value))
            case ast.AugAssign():
                self.update(statement)
            case ast.Expr(value=ast.Yield(value=value)):
                self._yield(self.value(value) if value else NONE)
            case ast.Expr(value=value):
                self._discard(value)
            case ast.Return(value=value):
                self._return(self.value(value) if value else NONE)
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
            case ast.Raise(exc=error):
                self.raise_(error)
            case ast.Try():
                self.try_(statement)
            case ast.Assert(test=test, msg=message):
                error = ast.Call(ast.Constant(AssertionError), [message] if message else [], [])  # type: ignore[arg-type]
                failure = partial(self.raise_, ast.copy_location(error, statement))
                branch(context, self.test(test), lambda: None, failure)
            case ast.With(items=items, body=body):
                self.with_(items, body)
            case ast.Import() | ast.ImportFrom():
                self._import(statement)
            case ast.Delete(targets=targets) if all(isinstance(x, ast.Name) for x in targets):
                for name in bound_names(targets):
                    self.bind(name, MISSING)
            case ast.Delete(targets=[ast.Subscript(value=table, slice=key)]):
                call_attribute(context, self.value(table), "pop", [self.value(key)], {})
            case ast.Pass() | ast.Nonlocal() | ast.AnnAssign():
                pass
            case _:
                keyword = ast.unparse(statement).split()[0].rstrip(":")
                instead = _INSTEAD.get(type(statement), "write it with assignments, `if` and `for`")
                raise UserError(f"this `{keyword}` cannot be compiled; {instead}")

    def _return(self, value: Value) -> None:
        self.context.state.set(self.result, value)
        self._raise_flags(self._returned, self._skipping, lowered=self._running)

    def _yield(self, item: Value) -> None:
        """The body of the loop that takes the item is read in this place."""
        context, site = self.context, self.context.site
        if self.trying:
            raise UserError("`yield` cannot stand in a `try` with `except`; yield after it")
        assert self.take
        goes_on = operators.truth(context, self.take(item) or _TRUE)
        context.site = site
        branch(context, goes_on, lambda: None, partial(self._return, NONE))

    def finish(self, statements: Sequence[ast.stmt]) -> None:
        if any(map(_may_jump, statements)):
            raise UserError("this jumps out of a `finally`; do that after the `try`")
        Frame(self.context, self.scope).run(statements)  # which knows of no jump so far

    def _discard(self, expression: ast.expr) -> None:
        """An expression that stands alone is there for the error that it may raise."""
        changes = len(self.context.state.changed)
        if self._reports(expression):
            return
        value = self.lagging(expression)
        checks = self.scope.text.is_users and len(self.context.state.changed) == changes
        content = self.context.state.get(value) if isinstance(value, Cell) else None
        node = self.context.builder.producers.get(getattr(content, "atom", Var()))
        if isinstance(node, Apply) and node.args and getattr(node.op, "is_foreign", False):
            raise UserError(
                "this call may change its arguments; make it outside the function, or use "
                "vjpgen.opaque on a function that returns the result"
            )
        if isinstance(node, Apply) and checks and not node.op.has_effect:
            self.context.emit(KEPT, node.results[0])

    def _reports(self, call: ast.expr) -> bool:
        """Read a call that only prints, warns or logs. False if it is another."""
        context = self.context
        function = self.callee(call)
        if not isinstance(call, ast.Call) or not is_installed(function):
            return False
        if function in (warnings.simplefilter, warnings.filterwarnings):
            action = getattr(self.value(call.args[0]), "obj", None) if call.args else None
            if action == "error" and not context.in_library:
                raise UserError("warnings cannot be made errors here; use np.errstate(all='raise')")
            context.set_quiet(context.state.quiet or action == "ignore")
            return True
        is_logged = isinstance(getattr(function, "__self__", None), logging.Logger)
        if not (is_logged or function in (print, warnings.warn)):
            return False
        with suppress(UserError), context.tentatively():  # a message is no reason to refuse
            self.value(call) if not is_logged else None
        return True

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
                raise Failure(ImportError, f"this import fails: {error}") from None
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

    def _unrolled(self, statement: ast.While) -> Atom:
        """Read a library's loop trip by trip if the types end it soon. Gives whether it goes on."""
        starts, context = self._located_test(statement), self.context
        if starts == Const(True) and context.in_library and context.facts.types:
            with suppress(UserError), context.tentatively():
                for _ in range(_MOST_UNROLLED):
                    goes_on = operators.truth(context, self._trip(statement.body))
                    goes_on = self._located_test(statement) if goes_on == Const(True) else goes_on
                    if goes_on != Const(True):
                        break
                if goes_on != Const(False):
                    raise UserError("it must stay a loop")
                return goes_on
        return starts

    def _loop(self, statement: ast.For | ast.While) -> None:
        context, body = self.context, statement.body
        breaks = has(body, ast.Break, in_loops=False)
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
                    context, self.value(statement.iter), for_trip, breaks or has(body, *_LEAVING)
                )
            elif (starts := self._unrolled(statement)) != Const(False):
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
            kept.write(context, f"<{name}>", value)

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
    if context.calls == _DEEPEST_CALLS or len(depths) == (
        _DEEPEST_IN_LIBRARY if text.is_installed else _DEEPEST_RECURSION
    ):
        state.runaways += 1
        raise Runaway(f"{name} calls itself to a depth that is not known; write it as a loop", node)
    given = bind_arguments(context, name, signature_of(node), defaults, args, keywords)
    body, names, is_generator = _body_of(node)
    site = context.site
    callers = (*site.callers[:_LONGEST_CHAIN], replace(site, callers=())) if site else ()

    callers = tuple(dict.fromkeys(callers))  # a recursion shows once

    def run(take: Callable[[Value], Value | None] | None) -> Value:
        doubtful = doubtful_names(node) if text.is_users else ()
        frame = Frame(context, Scope(text, [*given, *names], outer, callers, doubtful))
        frame.take, before = take, context.site
        frame.unread = _unread(node) if text.is_users and not text.is_installed else ()
        context.calls += 1
        state.calls.append((node, context.regions))
        _make_room(_FRAMES_OF_A_CALL)
        try:
            for parameter, value in given.items():
                frame.bind(parameter, value)
            frame.run(body)
        except Runaway as error:
            if error.function is node and not depths:  # only the path that leads to it is lost
                raise UserError(error.message, error.position) from None
            raise
        finally:
            _make_room(-_FRAMES_OF_A_CALL)
            state.calls.pop()
            context.calls -= 1
            context.site = before
        result: Value = state.get(frame.result)
        return result

    if not is_generator:
        return run(None)
    return Stream("generator", produce=run, can_stop=True, is_endless=any(map(_is_endless, body)))


@lru_cache(maxsize=1024)
def _unread(node: Definition) -> set[str]:
    names = [x for x in ast.walk(node) if isinstance(x, ast.Name)]
    shared = (name for x in ast.walk(node) if isinstance(x, ast.Nonlocal) for name in x.names)
    return {x.id for x in names} - {x.id for x in names if isinstance(x.ctx, ast.Load)} - {*shared}


def _is_endless(statement: ast.stmt) -> bool:
    is_true = isinstance(statement, ast.While) and isinstance(statement.test, ast.Constant)
    return is_true and not has([statement], ast.Break, ast.Return)


@lru_cache(maxsize=1024)
def _body_of(node: Definition) -> tuple[list[ast.stmt], list[str], bool]:
    """Its statements, the names that they assign, and whether it is a generator."""
    last = node.body if isinstance(node, ast.Lambda) else None
    ending = ast.copy_location(ast.Return(last), last or node)
    body = [*([] if isinstance(node, ast.Lambda) else node.body), ending]
    return body, [*bound_names(body)], has(body, ast.Yield, ast.YieldFrom)
