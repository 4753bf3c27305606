"""Expressions."""

from __future__ import annotations

import ast
import logging
import types
from collections.abc import Callable, Sequence
from functools import partial

from ..errors import UserError
from ..ir.external import External
from ..ir.graph import Atom, Const
from . import operators
from .attributes import call_attribute, get_attribute
from .builtin_calls import make_slice
from .context import Context
from .externals import Piece
from .iteration import iterate
from .links import caught_up, links_of
from .merging import Arm, branch
from .methods import GROWING
from .rewrites import containers
from .scopes import Scope, bound_names
from .sharing import Region
from .sorts import Sort
from .spelling import is_installed
from .subscripts import counted_items, get_item, set_item
from .values import (
    NONE,
    Arguments,
    Cell,
    Closure,
    Instance,
    Keyed,
    Known,
    Spread,
    Stream,
    Tupled,
    Value,
)

_INSTEAD: dict[type[ast.AST], str] = {
    **dict.fromkeys((ast.Yield, ast.YieldFrom), "let it stand alone, as nothing is sent back"),
    ast.Await: "pass in the result",
}
_CONVERSIONS = {ord("s"): str, ord("r"): repr, ord("a"): ascii}


def _is_helper(function: object) -> bool:
    return isinstance(function, types.FunctionType) and not is_installed(function)


class Evaluator:
    """Evaluates expressions in one scope. A subclass knows assignment and definitions."""

    def __init__(self, context: Context, scope: Scope) -> None:
        self.context = context
        self.scope = scope

    def assign(self, target: ast.expr, value: Value) -> None:
        raise NotImplementedError

    def define(self, node: ast.Lambda | ast.FunctionDef) -> Value:
        raise NotImplementedError

    def locate(self, error: UserError, node: ast.expr | ast.stmt) -> UserError:
        """Place an error at the innermost piece of code that is not the compiler's."""
        if not error.position and self.scope.text.is_users:
            error.position = self.scope.text.place(node, self.scope.callers)
        return error

    def value(self, node: ast.expr) -> Value:
        return caught_up(self.context, self.lagging(node))

    def lagging(self, node: ast.expr) -> Value:
        """The value, for a use that needs none of the arrays that it may hold to be up to date."""
        try:
            return self._value(node)
        except UserError as error:
            raise self.locate(error, node) from None

    def callee(self, node: ast.expr) -> object:
        """What a call calls, if that is a known function, or one in a known object or module."""
        names, inner = [], node.func if isinstance(node, ast.Call) else None
        while isinstance(inner, ast.Attribute):
            names.append(inner.attr)
            inner = inner.value
        found = getattr(self.lagging(inner), "obj", None) if isinstance(inner, ast.Name) else None
        for name in reversed(names):
            is_open = isinstance(found, types.ModuleType | logging.Logger)
            found = getattr(found, name, None) if is_open else None
        return found

    def test(self, node: ast.expr) -> Atom:
        """The truth of an expression, which for `and` and `or` needs less than its value."""
        context = self.context
        if not isinstance(node, ast.BoolOp):
            return operators.truth(context, self.value(node))
        found, stops_at = self.test(node.values[0]), isinstance(node.op, ast.Or)
        for operand in node.values[1:]:
            arms: list[Arm] = [partial(self._as_flag, operand), partial(Known, stops_at)]
            found = operators.truth(
                context, branch(context, found, *arms[:: -1 if stops_at else 1])
            )
        return found

    def _as_flag(self, node: ast.expr) -> Value:
        return self.context.value(self.test(node), Sort.SCALAR)

    def _value(self, node: ast.expr) -> Value:
        context = self.context
        match node:
            case ast.Constant(value=value):
                return context.lift(value)
            case ast.Name(id=name):
                return self.scope.read(context, name)
            case ast.Attribute(value=owner, attr=name):
                return get_attribute(context, self.value(owner), name)
            case ast.BinOp():
                return self._arithmetic(node)
            case ast.UnaryOp(op=ast.Not(), operand=operand):
                return operators.negation(context, self._as_flag(operand))
            case ast.UnaryOp(op=op, operand=operand):
                return operators.unary(context, op, self.value(operand))
            case ast.Compare(left=left, ops=ops, comparators=others):
                return self._comparison(self.value(left), ops, others)
            case ast.BoolOp(op=op, values=operands):
                return self._logic(op, operands)
            case ast.IfExp(test=test, body=body, orelse=orelse):
                arms = partial(self.value, body), partial(self.value, orelse)
                return branch(context, self.test(test), *arms)
            case ast.Tuple(elts=items) | ast.List(elts=items):
                sort = Sort.LIST if isinstance(node, ast.List) else Sort.TUPLE
                return operators.gathered(context, self._spread(items), sort)
            case ast.Dict():
                return self._dict(node)
            case ast.Subscript(value=container, slice=index):
                return get_item(context, self.lagging(container), self.value(index))
            case ast.Slice(lower=lower, upper=upper, step=step):
                return make_slice(
                    context, [self.value(x) if x else NONE for x in (lower, upper, step)]
                )
            case ast.Call(func=ast.Attribute(value=owner, attr=name)):
                return self._method_call(self.lagging(owner), name, node)
            case ast.Call(func=function):
                return self._call(self.value(function), node)
            case ast.Lambda():
                return self.define(node)
            case ast.GeneratorExp(elt=item, generators=loops):
                return self._generator(item, loops)
            case ast.ListComp(elt=item, generators=loops):
                return context.call(list, self._generator(item, loops))
            case ast.Set(elts=items):
                return context.call(
                    set, operators.gathered(context, self._spread(items), Sort.LIST)
                )
            case ast.SetComp(elt=item, generators=loops):
                return context.call(set, self._generator(item, loops))
            case ast.DictComp(key=key, value=value, generators=loops):
                pair = ast.copy_location(ast.Tuple([key, value], ast.Load()), node)
                return context.call(dict, self._generator(pair, loops))
            case ast.NamedExpr(target=target, value=value):
                self.assign(target, result := self.value(value))
                return result
            case ast.JoinedStr(values=parts):
                return self._text(parts)
        instead = _INSTEAD.get(type(node), "write it with plain operations")
        raise UserError(f"`{ast.unparse(node)}` cannot be compiled; {instead}")

    def _method_call(self, owner: Value, name: str, node: ast.Call) -> Value:
        context, (args, keywords) = self.context, self._arguments(node)
        for value in (*[owner] * (name not in GROWING), *args, *keywords.values()):
            caught_up(context, value)
        return call_attribute(context, owner, name, args, keywords)

    def _call(self, callee: Value, node: ast.Call) -> Value:
        context, (args, keywords) = self.context, self._arguments(node)
        function = getattr(callee, "obj", None)
        if function is len and len(args) == 1 and (links := links_of(context, args[0])):
            return context.call(len, context.value(links.atom, links.sort))
        # A helper's body is read in its place, and catches up with what it reads.
        if not (isinstance(callee, Closure) or _is_helper(function)):
            for value in (*args, *keywords.values()):
                caught_up(context, value)
        return context.call(callee, *args, **keywords)

    def _arithmetic(self, node: ast.BinOp) -> Value:
        """A long sum leans left, so it is walked without recursion."""
        chain = [node]
        while isinstance(chain[-1].left, ast.BinOp):
            chain.append(chain[-1].left)
        total = self.value(chain[-1].left)
        for link in reversed(chain):
            total = operators.binary(self.context, link.op, total, self.value(link.right))
        return total

    def _comparison(
        self, left: Value, ops: Sequence[ast.cmpop], others: Sequence[ast.expr]
    ) -> Value:
        context, right = self.context, self.value(others[0])
        found = operators.compare(context, ops[0], left, right)
        if len(ops) == 1:
            return found
        rest = partial(self._comparison, right, ops[1:], others[1:])
        return branch(context, operators.truth(context, found), rest, partial(Known, False))

    def _logic(self, op: ast.boolop, operands: Sequence[ast.expr]) -> Value:
        first = self.value(operands[0])
        if len(operands) == 1:
            return first
        arms: list[Arm] = [partial(self._logic, op, operands[1:]), lambda: first]
        condition = operators.truth(self.context, first)
        return branch(self.context, condition, *arms[:: -1 if isinstance(op, ast.Or) else 1])

    def _spread(self, nodes: Sequence[ast.expr]) -> list[Value]:
        context, found = self.context, list[Value]()
        for node in nodes:
            if not isinstance(node, ast.Starred):
                found.append(self.lagging(node))
                continue
            value = self.value(node.value)
            if not isinstance(value, Cell | Tupled) or context.sort(value) is Sort.DICT:
                value = context.call(list, value)
            items = counted_items(context, value)
            found += [Spread(value)] if items is None else items
        return found

    def _dict(self, node: ast.Dict) -> Value:
        made = Cell(Keyed({}), Region())
        for key, value in zip(node.keys, node.values, strict=True):
            if key is None:
                self.context.call(containers.update, made, self.value(value))
            else:
                set_item(self.context, made, self.value(key), self.value(value))
        return made

    def _arguments(self, node: ast.Call) -> Arguments:
        args, keywords = self._spread(node.args), dict[str, Value]()
        for keyword in node.keywords:
            value = self.value(keyword.value)
            content = self.context.content(value) if keyword.arg is None else None
            if keyword.arg:
                keywords[keyword.arg] = value
            elif isinstance(content, Keyed):
                keywords.update(content.items)
            else:
                args.append(Spread(value, by_name=True))
        return args, keywords

    def _generator(self, item: ast.expr, loops: Sequence[ast.comprehension]) -> Value:
        context, first = self.context, self.value(loops[0].iter)
        self.scope.capture()

        def produce(take: Callable[[Value], object]) -> None:
            names = bound_names(loop.target for loop in loops)
            inner = type(self)(
                context, Scope(self.scope.text, names, self.scope, self.scope.callers)
            )

            def run(depth: int) -> None:
                if depth == len(loops):
                    take(inner.value(item))
                    return
                loop = loops[depth]

                def trip(value: Value) -> None:
                    inner.assign(loop.target, value)
                    tests = ast.copy_location(ast.BoolOp(ast.And(), loop.ifs), item)
                    passes = inner.test(tests) if loop.ifs else Const(True)
                    branch(context, passes, partial(run, depth + 1), lambda: None)

                iterate(context, inner.value(loop.iter) if depth else first, trip)

            run(0)

        return Stream("generator", produce=produce)

    def _text(self, parts: Sequence[ast.expr]) -> Value:
        context, piece = self.context, Piece(self.context)
        pieces: list[ast.expr] = []
        for part in parts:
            if not isinstance(part, ast.FormattedValue):
                pieces.append(part)
                continue
            value = self.value(part.value)
            spec = context.plain(self.value(part.format_spec) if part.format_spec else Known(""))
            if spec is None:
                raise UserError("a format that is computed at run time needs `format(value, spec)`")
            if isinstance(value, Instance | Closure):
                raise UserError("this object cannot be put into a text; put in its attributes")
            if known := context.plain(value):
                shown = _CONVERSIONS.get(part.conversion, lambda x: x)(known.obj)
                pieces.append(ast.Constant(format(shown, spec.obj)))
            else:
                name = ast.Name(piece.text(context.value(context.hold(value), context.sort(value))))
                fixed = ast.JoinedStr([ast.Constant(spec.obj)]) if spec.obj else None
                pieces.append(ast.FormattedValue(name, part.conversion, fixed))
        if not piece.cells:
            return Known("".join(str(x.value) for x in pieces if isinstance(x, ast.Constant)))
        op = External(template=ast.unparse(ast.JoinedStr(pieces)), noun="text", discrete=True)
        return context.value(piece.emit(op), Sort.SCALAR)
