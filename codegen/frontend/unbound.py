"""Finds the names that a function may read before it has assigned them, going by its text."""

import ast
from collections.abc import Iterable, Sequence
from functools import lru_cache

from .scopes import bound_names
from .sources import Definition

# The names that some path to a place leaves without a value. No path, no names.
Unset = frozenset[str]
_UNREACHED = Unset()


class _Paths:
    def __init__(self) -> None:
        self.doubtful: set[str] = set()
        self._at_breaks = _UNREACHED

    def _after(self, nodes: Sequence[ast.AST], unset: Unset) -> Unset:
        """For what holds no branch of statements."""
        for part in (x for node in nodes for x in ast.walk(node)):
            match part:
                case ast.Name(name, ast.Load()) | ast.AugAssign(ast.Name(name)) if name in unset:
                    self.doubtful.add(name)
        return unset.difference(bound_names(nodes))

    def through(self, statements: Iterable[ast.stmt], unset: Unset) -> Unset:
        for statement in statements:
            unset = self._statement(statement, unset)
        return unset

    def _statement(self, statement: ast.stmt, unset: Unset) -> Unset:
        match statement:
            case ast.If(test, body, orelse):
                unset = self._after([test], unset)
                return self.through(body, unset) | self.through(orelse, unset)
            case ast.For(target, items, body, orelse):
                unset = self._after([items], unset)
                return self._loop(body, self._after([target], unset), orelse, unset)
            case ast.While(test, body, orelse):
                unset = self._after([test], unset)
                is_endless = isinstance(test, ast.Constant) and test.value
                return self._loop(body, unset, orelse, _UNREACHED if is_endless else unset)
            case ast.With(items, body):
                return self.through(body, self._after(items, unset))
            case ast.Try(body, handlers, orelse, last):
                ends = [self.through(x.body, unset - {x.name}) for x in handlers]
                self.through(last, unset)
                return self.through(last, self.through([*body, *orelse], unset).union(*ends))
            case ast.AnnAssign(value=None):
                return unset
            case ast.Break():
                self._at_breaks |= unset
        unset = self._after([statement], unset)
        jumps = isinstance(statement, ast.Break | ast.Continue | ast.Return | ast.Raise)
        return _UNREACHED if jumps else unset

    def _loop(
        self, body: Sequence[ast.stmt], inside: Unset, orelse: Sequence[ast.stmt], at_end: Unset
    ) -> Unset:
        outer, self._at_breaks = self._at_breaks, _UNREACHED
        self.through(body, inside)
        own, self._at_breaks = self._at_breaks, outer
        return own | self.through(orelse, at_end)


@lru_cache(maxsize=1024)
def doubtful_names(node: Definition) -> frozenset[str]:
    body, paths = [] if isinstance(node, ast.Lambda) else node.body, _Paths()
    given = (x.arg for x in ast.walk(node.args) if isinstance(x, ast.arg))
    paths.through(body, Unset(bound_names(body)).difference(given))
    # A `del` may run before any read, and a `:=` may be skipped by its own expression.
    unsure = (x for x in ast.walk(node) if isinstance(x, ast.Delete | ast.NamedExpr))
    return frozenset((*paths.doubtful, *bound_names(unsure)))
