"""`raise`, `try` and `with`."""

from __future__ import annotations

import ast
import contextlib
import warnings
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import partial

import numpy as np

from ..errors import UserError
from ..ir.builder import Builder
from ..ir.external import raising
from ..ir.graph import Block, Const, applications
from .assignments import Assigner
from .attempts import Kinds, is_linear_algebra, may_raise, outcome
from .attributes import call_attribute
from .classes import special_method
from .constants import constant_of
from .context import Context
from .externals import Piece
from .merging import Unreachable, branch
from .scopes import Scope, bound_names, has
from .state import Changes, now
from .values import MISSING, NONE, Broken, Failure, Known, Stream, Value

_FLOATING = ("divide", "over", "under", "invalid")
_CAUGHT = Broken(UserError("a caught exception can only be raised again or shown; test the cause"))


@dataclass(frozen=True)
class _Handler:
    kinds: Kinds
    name: str | None
    body: Sequence[ast.stmt]

    @property
    def leaves(self) -> bool:
        return bool(self.body) and isinstance(self.body[-1], ast.Return | ast.Raise)

    def needs(self, name: str) -> bool:
        """Whether it, or what follows it, may read the value that a variable has as it starts."""
        nodes = [x for statement in self.body for x in ast.walk(statement)]
        updated = [x.target for x in nodes if isinstance(x, ast.AugAssign)]
        names = (x for x in nodes if isinstance(x, ast.Name) and x.id == name)
        is_read = any(isinstance(x.ctx, ast.Load) or x in updated for x in names)
        assigned = bound_names(x for x in self.body if isinstance(x, ast.Assign))
        return is_read or not (self.leaves or name in assigned)


class Guard(Assigner):
    """A subclass runs statements."""

    def __init__(self, context: Context, scope: Scope) -> None:
        super().__init__(context, scope)
        self.trying = 0  # how many `try` with handlers are open
        self._handling: list[Callable[[], None]] = []  # each raises what its handler caught

    def run(self, statements: Sequence[ast.stmt]) -> None:
        raise NotImplementedError

    def finish(self, statements: Sequence[ast.stmt]) -> None:
        """Run them even after a jump."""
        raise NotImplementedError

    def _message(self, piece: Piece, node: ast.expr) -> str:
        """An argument of an exception. Its source does for one that cannot be compiled."""
        with contextlib.suppress(UserError), self.context.tentatively():
            value = self.value(node)
            Piece(self.context).text(value)
            return piece.text(value)
        return repr(ast.unparse(node))

    def raise_(self, error: ast.expr | None) -> None:
        context, piece = self.context, Piece(self.context)
        is_caught = isinstance(error, ast.Name) and self.scope.holds(context, error.id, _CAUGHT)
        if error is None or is_caught:
            if not self._handling:
                raise UserError("there is no exception here to raise again; name one")
            return self._handling[-1]()
        called, args = (error.func, error.args) if isinstance(error, ast.Call) else (error, [])
        kind = constant_of(context, self.value(called))
        if not (isinstance(kind, type) and issubclass(kind, BaseException)):
            raise UserError("only a new exception can be raised; write `raise ValueError(...)`")
        message = " ".join(str(x.value) for x in args if isinstance(x, ast.Constant))
        return self._throw(kind, piece, [self._message(piece, x) for x in args], message)

    def _throw(
        self, kind: type[BaseException], piece: Piece, args: Sequence[str], message: str
    ) -> None:
        context = self.context
        tries = (x for x in reversed(context.state.catching) if issubclass(kind, x[0]))
        if next(tries, (None, None))[1] == context.regions:
            raise Failure(kind, message)
        op = piece.operation(raising(f"{piece.library(kind)}({', '.join(args)})"), None)
        context.findings.raised[op := replace(op)] = kind
        context.emit(op, *piece.atoms)
        raise Unreachable(message)

    def try_(self, statement: ast.Try) -> None:
        handlers = []
        for handler in statement.handlers:
            kinds = (
                constant_of(self.context, self.value(handler.type)) if handler.type else Exception
            )
            kinds = kinds if isinstance(kinds, tuple) else (kinds,)
            if not all(isinstance(x, type) for x in kinds):
                raise UserError("what this `except` catches is not known; name the exceptions")
            handlers.append(_Handler(kinds, handler.name, handler.body))
        self._guarded(statement.body, handlers, statement.orelse)
        self.finish(statement.finalbody)

    def _guarded(
        self, body: Sequence[ast.stmt], handlers: Sequence[_Handler], orelse: Sequence[ast.stmt]
    ) -> None:
        only_rewords = all(x.leaves and not has(x.body, ast.Return) for x in handlers)
        if not (handlers and body) or (only_rewords and self.scope.text.is_installed):
            return self.run([*body, *orelse])
        # A handler sees what the statements before the failing one did, unless it does not look.
        is_blind = all(x.leaves and not any(map(x.needs, bound_names(body))) for x in handlers)
        first, rest = (body, []) if is_blind else (body[:1], body[1:])

        def plainly() -> None:
            try:
                self._catching(first, handlers)
            except Failure as error:
                handler = next((x for x in handlers if issubclass(error.kind, x.kinds)), None)
                if not handler:
                    raise
                text, piece = error.message, Piece(self.context)
                self._handle(handler, partial(self._throw, error.kind, piece, [repr(text)], text))
            else:
                self._guarded(rest, handlers, orelse)

        return self._by_outcome(first, handlers, plainly)

    def _catching(self, statements: Sequence[ast.stmt], handlers: Sequence[_Handler]) -> None:
        kinds = tuple(kind for x in handlers for kind in x.kinds)
        self.context.state.catching.append((kinds, self.context.regions))
        self.trying += 1
        try:
            self.run(statements)
        finally:
            self.trying -= 1
            self.context.state.catching.pop()

    def _rehearsed(self, read: Callable[[], object]) -> tuple[Block, Changes]:
        """What some statements would add to the graph, and change of what exists already."""
        context, start, site = self.context, now(), self.context.site
        inner = Builder(context.builder)
        ends = contextlib.suppress(Failure, Unreachable)
        with context.state.attempt() as changes, context.inside(inner), ends:
            read()
        context.site = site
        older = {x: y for x, y in changes.items() if x.birth < start and x.value is not MISSING}
        return inner.block((), ()), older

    def _by_outcome(
        self, tried: Sequence[ast.stmt], handlers: Sequence[_Handler], plainly: Callable[[], None]
    ) -> None:
        context, kinds = self.context, tuple(kind for x in handlers for kind in x.kinds)
        is_library = self.scope.text.is_installed
        if is_library and not issubclass(np.linalg.LinAlgError, kinds):
            return plainly()
        floating, settings = [*context.state.raising], len(context.findings.floating)
        block, changes = self._rehearsed(partial(self._catching, tried, handlers))
        is_risky = is_linear_algebra if is_library else may_raise
        if not any(is_risky(node, kinds) for node in applications(block)):
            return plainly()
        floating += context.findings.floating[settings:]
        number = outcome(context, block, [x.kinds for x in handlers], floating)
        if len(tried) == 1 and changes and (value := getattr(tried[0], "value", None)):
            changes = self._rehearsed(partial(self.value, value))[1]  # it is assigned last

        def again() -> None:
            context.builder.copy(block, ())
            self._throw(RuntimeError, Piece(context), [], "")

        def handle(handler: _Handler) -> None:
            own = {slot: name for slot in changes if (name := self.scope.name_of(slot))}
            others = [x for x in changes if x not in own and not x.name.startswith(".")]
            is_last = handler.leaves and (
                context.calls == 1 or isinstance(handler.body[-1], ast.Raise)
            )
            if any(map(handler.needs, own.values())) or (others and not is_last):
                raise UserError(
                    "the handler would see a change that the failing statement made on its way; "
                    "put only the step that may fail in the `try`"
                )
            self._handle(handler, again)

        def choose(place: int) -> None:
            arm = partial(handle, handlers[place - 1]) if place else plainly
            if place == len(handlers):
                return arm()
            (is_this,) = context.emit("equal", number, Const(place))
            branch(context, is_this, arm, partial(choose, place + 1))
            return None

        return choose(0)

    def _handle(self, handler: _Handler, again: Callable[[], None]) -> None:
        self.bind(handler.name, _CAUGHT) if handler.name else None
        self._handling.append(again)
        try:
            self.run(handler.body)
        finally:
            self._handling.pop()

    def with_(self, items: Sequence[ast.withitem], body: Sequence[ast.stmt]) -> None:
        context, item = self.context, items[0]
        inner = [ast.copy_location(ast.With([*items[1:]], [*body]), body[0])] if items[1:] else body

        def run(entered: Value = NONE) -> None:
            self.assign(item.optional_vars, entered) if item.optional_vars else None
            self.run(inner)

        call = item.context_expr
        maker = self.callee(call)
        if isinstance(call, ast.Call) and maker in (np.errstate, warnings.catch_warnings):
            settings = {
                x.arg or "all": constant_of(context, self.value(x.value)) for x in call.keywords
            }
            if settings.pop("record", False):  # a library looks at them only to reword them
                if not context.in_library:
                    raise UserError("warnings cannot be recorded here; test for their cause")
                return self._with_settings(settings, partial(run, context.new_list([])))
            return self._with_settings(settings, run)
        if isinstance(call, ast.Call) and maker is contextlib.suppress:
            kinds = tuple(constant_of(context, self.value(x)) for x in call.args)
            return self._guarded(inner, [_Handler(kinds, None, [])], [])
        if maker is np.printoptions:
            return run()
        manager = self.value(call)
        if isinstance(manager, Stream) and manager.produce:  # of `contextlib.contextmanager`
            manager.produce(run)
        elif special_method(context, manager, "__enter__"):
            run(call_attribute(context, manager, "__enter__", [], {}))
            call_attribute(context, manager, "__exit__", [NONE] * 3, {})
        elif isinstance(manager, Known) and hasattr(manager.obj, "acquire"):  # a lock
            run()
        else:
            raise UserError("this `with` cannot be compiled; put it around the call")
        return None

    def _with_settings(self, settings: dict[str, object], run: Callable[[], None]) -> None:
        context, state = self.context, self.context.state
        if settings.get("action") == "error":
            raise UserError("warnings cannot be made errors here; use np.errstate(all='raise')")
        outer = state.quiet, state.raising
        usual = dict.fromkeys(state.raising, "raise") if "all" not in settings else {}
        chosen = dict.fromkeys(_FLOATING, settings.get("all")) | usual | settings
        state.raising = [kind for kind in _FLOATING if chosen[kind] == "raise"]
        context.findings.floating += state.raising
        try:
            if "raise" in settings.values() and not self.scope.text.is_installed:
                context.set_quiet(False)
                self._raise_floating(run)
            is_loud = all(x in ("warn", "raise") for x in settings.values())
            context.set_quiet(not is_loud if settings else outer[0])
            run()
        finally:
            context.set_quiet(outer[0])
            state.raising = outer[1]

    def _raise_floating(self, run: Callable[[], None]) -> None:
        """The block runs once on its own, since a derivative's steps must not raise in its name."""
        context = self.context
        if any(issubclass(FloatingPointError, kinds) for kinds, _ in context.state.catching):
            return  # the `try` finds that out
        block, _ = self._rehearsed(run)
        with contextlib.suppress(UserError):  # one that draws random numbers cannot run twice
            failed = outcome(context, block, [(FloatingPointError,)], context.state.raising)
            text = "a step under np.errstate met an error that is set to raise"
            fail = partial(self._throw, FloatingPointError, Piece(context), [repr(text)], text)
            branch(context, failed, fail, lambda: None)
