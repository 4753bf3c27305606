"""Statements: assignments, branches and loops, and then the formula's value."""

import ast
from collections.abc import Sequence

from ..errors import UserError
from ..ir.builder import Builder, name_value
from ..ir.graph import UNASSIGNED, Atom, Const, Var
from .expressions import Expressions, Variables, choose
from .limits import Meter, OverLimit
from .source import TOO_DEEP, Names, Source


def parse_formula(source: Source, names: Names, builder: Builder, scope: Variables) -> Atom:
    """Add a formula to a graph and return its value. Its assignments are added to `scope`."""
    try:
        return _Statements(source, names, builder, scope, Meter()).result(source.statements)
    except RecursionError:
        raise UserError(TOO_DEEP, source.start) from None
    except OverLimit as error:
        raise UserError(str(error), source.locate(source.statements[0])) from None


def _returns(statements: Sequence[ast.stmt]) -> bool:
    return any(isinstance(node, ast.Return) for s in statements for node in ast.walk(s))


def _assigned(statements: Sequence[ast.stmt]) -> list[str]:
    found = (node for statement in statements for node in ast.walk(statement))
    stores = (n for n in found if isinstance(n, ast.Name) and isinstance(n.ctx, ast.Store))
    return list(dict.fromkeys(node.id for node in stores))


class _Statements(Expressions):
    def _nested(self, builder: Builder) -> "_Statements":
        return _Statements(self.source, self.names, builder, dict(self.scope), self.meter)

    def result(self, statements: Sequence[ast.stmt]) -> Atom:
        for index, statement in enumerate(statements):
            rest = statements[index + 1 :]
            match statement:
                case ast.Return(value=ast.expr() as value):
                    return self.value(value)
                case ast.Expr(value=value) if not rest:
                    return self.value(value)
                case ast.If() if _returns([statement]) or not rest:
                    return self._early_return(statement, rest)
            self._execute(statement)
        last = statements[-1] if statements else self.source.statements[-1]
        raise self.error(last, "a formula must end with its value, on a line of its own")

    def _early_return(self, node: ast.If, rest: Sequence[ast.stmt]) -> Atom:
        return choose(
            self.builder,
            self.value(node.test),
            lambda builder: self._nested(builder).result([*node.body, *rest]),
            lambda builder: self._nested(builder).result([*node.orelse, *rest]),
        )

    def _execute(self, statement: ast.stmt) -> None:
        match statement:
            case ast.Assign(targets=targets, value=value):
                assigned = self.value(value)
                for target in targets:
                    self._assign(target, assigned)
            case ast.AnnAssign(target=target, value=ast.expr() as value):
                self._assign(target, self.value(value))
            case ast.AugAssign(target=ast.Name() as target, op=op, value=value):
                if self.source.namespace is not None:
                    # In Python this would also change every alias of the array.
                    raise self.error(statement, f"write `{target.id} = {target.id} ...` instead")
                updated = self.operator(statement, op, self.value(target), self.value(value))
                self._assign(target, self.measured(statement, updated))
            case ast.If():
                self._if(statement)
            case ast.For(orelse=[]):
                self._for(statement)
            case ast.Expr():
                raise self.error(statement, "this value is never used; assign it to a name")
            case _:
                first_line = ast.unparse(statement).splitlines()[0]
                raise self.error(
                    statement,
                    f"a formula cannot hold `{first_line}`; it takes assignments to names, "
                    "`if`, `for`, and a last line that is its value",
                )

    def _assign(self, target: ast.expr, value: Atom) -> None:
        if isinstance(target, ast.Name):
            name_value(value, target.id)
            self.scope[target.id] = value
        elif isinstance(target, ast.Tuple | ast.List):
            items = self.builder.items(value)
            if items is not None and len(items) != len(target.elts):
                raise self.error(
                    target, f"{len(items)} values cannot fill {len(target.elts)} names"
                )
            for index, item in enumerate(target.elts):
                self._assign(item, self._primitive(target, "getitem", value, Const(index)))
        else:
            raise self.error(target, "a formula assigns to names only; build a new array instead")

    def _run(
        self, builder: Builder, statements: Sequence[ast.stmt], names: list[str]
    ) -> list[Atom]:
        nested = self._nested(builder)
        for statement in statements:
            nested._execute(statement)
        return [nested.scope.get(name, UNASSIGNED) for name in names]

    def _if(self, node: ast.If) -> None:
        names = _assigned([node])
        values = self.builder.branch(
            self.value(node.test),
            lambda builder: self._run(builder, node.body, names),
            lambda builder: self._run(builder, node.orelse, names),
        )
        self._store(names, values)

    def _for(self, node: ast.For) -> None:
        names = [name for name in _assigned([node]) if name in self.scope]

        def body(builder: Builder, item: Var, carried: tuple[Var, ...]) -> list[Atom]:
            inner = self._nested(builder)
            inner._store(names, carried)
            inner._assign(node.target, item)
            return inner._run(builder, node.body, names)

        initial = [self.scope[name] for name in names]
        self._store(names, self.builder.loop(self.value(node.iter), initial, body))

    def _store(self, names: list[str], values: Sequence[Atom]) -> None:
        for name, value in zip(names, values, strict=True):
            if value != UNASSIGNED:
                name_value(value, name)
                self.scope[name] = value
