"""A rule's formulas as lines of MathML."""

import ast
from collections.abc import Collection, Iterator, Sequence
from typing import NamedTuple

from markupsafe import Markup

from ..registry.rule import Rule
from ..targets.numpy.header import gradient_names
from .mathml import Typesetter, name, operator, row, tag, word


class Line(NamedTuple):
    depth: int
    math: Markup


def _keyword(text: str) -> Markup:
    return word(text, class_="keyword")


def _math(depth: int, *children: Markup) -> Line:
    return Line(depth, row(*children))


class _Lines:
    def __init__(self, typeset: Typesetter, results: Sequence[str]) -> None:
        self._typeset, self._results = typeset, results

    def _value(self, node: ast.expr, depth: int) -> Iterator[Line]:
        items = node.elts if isinstance(node, ast.Tuple) else []
        is_plain = not any(isinstance(x, ast.Starred) for x in items)
        if is_plain and len(items) == len(self._results) > 1:
            pairs = [([result], item) for result, item in zip(self._results, items, strict=True)]
        else:
            pairs = [([*self._results], node)]
        for results, value in pairs:
            if [ast.unparse(value)] != results:  # or else an earlier line has given it
                left = tag("mo", ",").join(map(name, results))
                yield _math(depth, left, operator("="), self._typeset.items(value))

    def block(self, statements: Sequence[ast.stmt], depth: int = 0) -> list[Line]:
        lines = list(self._of(statements, depth))
        results = tag("mo", ",").join(map(name, self._results))
        return lines or [_math(depth, results, word(""), _keyword("as above"))]

    def _branch(
        self, node: ast.If, orelse: Sequence[ast.stmt], depth: int, start: str = "if"
    ) -> Iterator[Line]:
        yield _math(depth, _keyword(start), self._typeset(node.test))
        yield from self.block(node.body, depth + 1)
        match orelse:
            case [ast.If() as other, *rest] if not rest or _only_returns(other):
                yield from self._branch(other, rest or other.orelse, depth, "else if")
            case [_, *_]:
                yield _math(depth, _keyword("else"))
                yield from self.block(orelse, depth + 1)

    def _of(self, statements: Sequence[ast.stmt], depth: int) -> Iterator[Line]:
        typeset = self._typeset
        for index, node in enumerate(statements):
            match node:
                case ast.Return(value=ast.expr() as value) | ast.Expr(value=value):
                    yield from self._value(value, depth)
                case ast.Assign(targets=targets, value=value):
                    sides = map(typeset.items, [*targets, value])
                    yield _math(depth, operator("=").join(sides))
                case ast.AnnAssign(target=target, value=ast.expr() as value):
                    yield _math(depth, typeset(target), operator("="), typeset.items(value))
                case ast.AugAssign(target=target, op=op, value=value):
                    updated = typeset(ast.BinOp(target, op, value))
                    yield _math(depth, typeset(target), operator("←"), updated)
                case ast.If() if _only_returns(node):  # so the rest is its other arm
                    yield from self._branch(node, statements[index + 1 :], depth)
                    return
                case ast.If():
                    yield from self._branch(node, node.orelse, depth)
                    if index + 1 < len(statements) and _may_return(node):
                        yield _math(depth, _keyword("and if that gave no value"))
                case ast.For(target=target, iter=items, body=body):
                    among = typeset.items(target), operator("∈"), typeset(items)
                    yield _math(depth, _keyword("for"), *among)
                    yield from self.block(body, depth + 1)
                case _:
                    yield _math(depth, tag("mtext", ast.unparse(node), class_="code"))


def _only_returns(node: ast.If) -> bool:
    return isinstance(node.body[-1], ast.Return) and not node.orelse


def _may_return(node: ast.stmt) -> bool:
    return any(isinstance(x, ast.Return) for x in ast.walk(node))


def typeset_formulas(
    rule: Rule, own_rules: Collection[str] = (), linked: Collection[str] = ()
) -> dict[str, list[Line]]:
    """The formulas that are written. `own_rules` are the user's, which may take NumPy's names."""
    declaration, spec = rule.declaration, rule.declaration.spec
    outputs, gradients = ["out"], gradient_names(rule).split(", ")
    written: list[tuple[tuple[str, ...], str, list[str]]] = [
        (("definition",), spec.definition, outputs)
    ]
    written += [(("forward",), spec.forward, outputs)] if spec.forward else []
    for of, text in (spec.backward or {}).items():
        written.append((("backward", of), text, [f"d{of}"] if of else gradients))
    written += [(("tangent",), spec.tangent, ["out_dot"])] if spec.tangent else []
    trees = [declaration.source(text, *key).statements for key, text, _ in written]
    nodes = (node for tree in trees for statement in tree for node in ast.walk(statement))
    assigned = (x.id for x in nodes if isinstance(x, ast.Name) and isinstance(x.ctx, ast.Store))
    taken = {*rule.arguments, *assigned, *(x for x in own_rules if x != rule.name)}
    typeset = Typesetter(taken, linked)
    found: dict[str, list[Line]] = {}
    for (key, _, results), tree in zip(written, trees, strict=True):
        found.setdefault(key[0], []).extend(_Lines(typeset, results).block(tree))
    return found
