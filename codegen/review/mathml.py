"""Typesets a formula's expressions as MathML. What has no usual notation stays a call."""

import ast
import enum
import re
import unicodedata
from collections.abc import Collection, Iterable
from contextlib import suppress
from typing import NamedTuple

from markupsafe import Markup

from ..ir.primitives import ALIASES, PRIMITIVES, Kind
from ..registry.registry import built_in_rules
from ..targets.numpy.header import visible

MINUS, TIMES = "\N{MINUS SIGN}", "\N{DOT OPERATOR}"


class Level(enum.IntEnum):
    """How tightly a piece holds together. One that is too loose for its place is bracketed."""

    LOOSE = 0
    OR = 1
    AND = 2
    RELATION = 3
    SUM = 4
    SUMMATION = 5
    PRODUCT = 6
    FRACTION = 7
    POWER = 8
    ATOM = 9


class Piece(NamedTuple):
    markup: Markup
    level: Level = Level.ATOM


_INFIX: dict[type[ast.AST], tuple[str, Level]] = {
    ast.Add: ("+", Level.SUM),
    ast.Sub: (MINUS, Level.SUM),
    ast.Mult: (TIMES, Level.PRODUCT),
    ast.MatMult: ("@", Level.PRODUCT),
    ast.Mod: ("mod", Level.PRODUCT),
    ast.BitAnd: ("and", Level.AND),
    ast.BitOr: ("or", Level.OR),
    ast.And: ("and", Level.AND),
    ast.Or: ("or", Level.OR),
}
_RELATIONS: dict[type[ast.AST], str] = {
    **{ast.Lt: "<", ast.LtE: "≤", ast.Gt: ">", ast.GtE: "≥", ast.Eq: "=", ast.NotEq: "≠"},
    **{ast.Is: "is", ast.IsNot: "is not", ast.In: "∈", ast.NotIn: "∉"},
}
_FENCES = {"abs": "||", "absolute": "||", "floor": "⌊⌋", "ceil": "⌈⌉"}
_BIG = {"sum": "\N{N-ARY SUMMATION}", "prod": "\N{N-ARY PRODUCT}"}
_PLUMBING = ("keepdims", "dtype")
_LONGEST_EXPONENT = 24
_WORDS = {"real": "Re", "imag": "Im"}
_LIBRARY = re.compile(r"((np|numpy|scipy|special|linalg|math)\.)+")


def tag(name: str, *children: str, **attributes: str) -> Markup:
    """Children that are not markup already are escaped."""
    written = (Markup(' {}="{}"').format(x.rstrip("_"), y) for x, y in attributes.items())
    inside = Markup().join(x if isinstance(x, Markup) else visible(x) for x in children)
    return Markup("<{0}{1}>{2}</{0}>").format(name, Markup().join(written), inside)


def row(*children: Markup) -> Markup:
    return tag("mrow", *children)


def operator(text: str) -> Markup:
    return tag("mo", text, lspace="0.3em", rspace="0.3em") if text[0].isalpha() else tag("mo", text)


def word(text: str, **attributes: str) -> Markup:
    """With the space after it, which MathML would trim from the text."""
    return tag("mtext", text, **attributes) + tag("mspace", width="0.35em")


def _fenced(inside: Markup, fences: str = "()") -> Markup:
    # Brackets that may stretch are wider, even round a single letter.
    is_tall = any(name in inside for name in ("<mfrac", "<mtable", "<munder"))
    look = {"stretchy": str(is_tall).lower(), "lspace": "0", "rspace": "0"}
    return row(tag("mo", fences[0], **look), inside, tag("mo", fences[1], **look))


def _listed(items: Iterable[Markup]) -> Markup:
    return row(tag("mo", ",").join(items))


def name(text: str) -> Markup:
    if found := re.fullmatch(r"([A-Za-z])(\d+)", text):
        return tag("msub", tag("mi", found[1]), tag("mn", found[2]))
    if text.islower() and text not in ("psi", "iota", "omicron"):
        with suppress(KeyError):
            return tag("mi", unicodedata.lookup(f"GREEK SMALL LETTER {text.upper()}"))
    return tag("mi", text, class_="name") if len(text) > 1 else tag("mi", text)


def _number(value: complex) -> Piece:
    if isinstance(value, complex):
        unit = tag("mi", "i", mathvariant="normal")
        if value == 1j:
            return Piece(unit)
        factor = _number(int(value.imag) if value.imag.is_integer() else value.imag)
        return Piece(row(factor.markup, unit), Level.PRODUCT)
    digits, _, exponent = repr(value).partition("e")
    if not exponent:
        return Piece(tag("mn", digits))
    power = tag("msup", tag("mn", "10"), tag("mn", str(int(exponent)).replace("-", MINUS)))
    if digits == "1":
        return Piece(power, Level.POWER)
    return Piece(row(tag("mn", digits), operator(TIMES), power), Level.PRODUCT)


def _is_negated(node: ast.expr) -> bool:
    """Whether it starts with a sign."""
    while isinstance(node, ast.BinOp) and type(node.op) in _INFIX:
        node = node.left
    return isinstance(node, ast.UnaryOp) and isinstance(node.op, ast.USub | ast.UAdd)


def _reduction_arguments(function: str, call: ast.Call) -> dict[str, ast.expr] | None:
    """By name, if it is a call of a library function that reduces along axes."""
    if any(isinstance(x, ast.Starred) for x in call.args):
        return None
    keywords = {x.arg or "": x.value for x in call.keywords}
    primitive = PRIMITIVES.get(function)
    reduces = primitive and primitive.kind is Kind.REDUCTION
    for operation in (built_in_rules().get(function), primitive if reduces else None):
        if operation and "keepdims" in operation.signature.parameters:
            with suppress(TypeError):
                bound = operation.signature.bind(*call.args, **keywords)
                return {key: x for key, x in bound.arguments.items() if key not in _PLUMBING}
    return None


def _fits_in_an_exponent(inside: Markup) -> bool:
    is_flat = not re.search("<m(frac|table|under|sup)", inside)
    return is_flat and len(inside.striptags()) <= _LONGEST_EXPONENT


class Typesetter:
    """The names in `taken` are the user's own, so they get no notation, whatever they are.

    A call of one of the rules in `linked` is a link to it.
    """

    def __init__(self, taken: Collection[str] = (), linked: Collection[str] = ()) -> None:
        self._taken, self._linked = taken, linked

    def __call__(self, node: ast.expr, at_least: Level = Level.LOOSE) -> Markup:
        piece = self._piece(node)
        return piece.markup if piece.level >= at_least else _fenced(piece.markup)

    def items(self, node: ast.expr) -> Markup:
        """One side of an equation. A tuple needs no brackets there, and a comparison does."""
        several = node.elts if isinstance(node, ast.Tuple) and len(node.elts) > 1 else [node]
        each = [self(x, Level.SUM if isinstance(x, ast.Compare) else Level.LOOSE) for x in several]
        return _listed(each) if len(each) > 1 else each[0]

    def _piece(self, node: ast.expr) -> Piece:
        match node:
            case ast.Constant(value=int() | float() | complex() as value) if (
                type(value) is not bool
            ):
                return _number(value)
            case ast.Name() | ast.Attribute() if text := self._library_name(node):
                constants = {"inf": tag("mi", "∞"), "e": tag("mi", "e", mathvariant="normal")}
                return Piece(constants.get(text) or name(text))
            case ast.Name(id=text):
                return Piece(name(text))
            case ast.Attribute(value=value, attr="T" | "mT" as attribute):
                mark = tag("mi", attribute, mathvariant="normal")
                return Piece(tag("msup", self(value, Level.ATOM), mark), Level.POWER)
            case ast.Attribute(value=value, attr=attribute):
                return Piece(row(self._before_suffix(value), tag("mtext", f".{attribute}")))
            case ast.BinOp():
                return self._binary(node)
            case ast.UnaryOp(op=ast.USub() | ast.UAdd() as op, operand=operand):
                sign = tag("mo", MINUS if isinstance(op, ast.USub) else "+", form="prefix")
                return Piece(row(sign, self._after_sign(operand, Level.PRODUCT)), Level.PRODUCT)
            case ast.UnaryOp(operand=operand):
                return Piece(row(operator("not"), self(operand, Level.ATOM)), Level.AND)
            case ast.BoolOp(op=op, values=values):
                symbol, level = _INFIX[type(op)]
                return Piece(row(operator(symbol).join(self(x, level) for x in values)), level)
            case ast.Compare(left=left, ops=ops, comparators=others):
                pairs = zip(ops, others, strict=True)
                rest = (operator(_RELATIONS[type(op)]) + self(x, Level.SUM) for op, x in pairs)
                return Piece(row(self(left, Level.SUM), *rest), Level.RELATION)
            case ast.IfExp():
                return self._cases(node)
            case ast.Call():
                return self._call(node)
            case ast.Tuple(elts=items) | ast.List(elts=items):
                comma = Markup(tag("mo", ",") if len(items) == 1 else "")
                return Piece(_fenced(_listed(map(self, items)) + comma))
            case ast.Subscript(value=value, slice=index):
                return Piece(row(self._before_suffix(value), _fenced(self.items(index), "[]")))
        # Strings, flags, slices and stars read best as the code that they are.
        is_word = isinstance(node, ast.Constant)
        return Piece(
            tag("mtext", ast.unparse(node), class_="code"), Level.ATOM if is_word else Level.LOOSE
        )

    def _library_name(self, node: ast.expr) -> str | None:
        """The name of one of NumPy's functions or constants, without its prefix."""
        written = ast.unparse(node) if isinstance(node, ast.Name | ast.Attribute) else ""
        prefix = _LIBRARY.match(written)
        bare = written[prefix.end() :] if prefix else written
        return (
            bare if bare.isidentifier() and written.partition(".")[0] not in self._taken else None
        )

    def _before_suffix(self, node: ast.expr) -> Markup:
        """A call needs no brackets before an index, unless it is drawn as a power."""
        is_call = isinstance(node, ast.Call) and self._library_name(node.func) != "exp"
        return self(node, Level.POWER if is_call else Level.ATOM)

    def _after_sign(self, node: ast.expr, at_least: Level) -> Markup:
        is_remainder = isinstance(node, ast.BinOp) and isinstance(node.op, ast.Mod)
        return self(node, Level.ATOM if _is_negated(node) or is_remainder else at_least)

    def _binary(self, node: ast.BinOp) -> Piece:
        left, right = node.left, node.right
        if isinstance(node.op, ast.Div | ast.FloorDiv):
            fraction = tag("mfrac", self(left), self(right))
            is_whole = isinstance(node.op, ast.FloorDiv)
            return Piece(_fenced(fraction, "⌊⌋")) if is_whole else Piece(fraction, Level.FRACTION)
        if isinstance(node.op, ast.Pow):
            return Piece(tag("msup", self(left, Level.ATOM), self(right)), Level.POWER)
        if type(node.op) not in _INFIX:
            return Piece(tag("mtext", ast.unparse(node), class_="code"), Level.LOOSE)
        symbol, level = _INFIX[type(node.op)]
        if isinstance(node.op, ast.Mod):  # it has no agreed precedence on paper
            sides = (self(x, Level.FRACTION) for x in (left, right))
            return Piece(row(operator(symbol).join(sides)), Level.RELATION)
        # Brackets on the right stay, since the order of evaluation decides the rounding.
        second = self._after_sign(right, Level(level + 1))
        sign = (
            tag("mo", symbol, lspace="0.2em", rspace="0.2em") if symbol == "@" else operator(symbol)
        )
        return Piece(row(self(left, level), sign, second), level)

    def _arms(self, node: ast.expr) -> tuple[ast.expr, ast.expr, ast.expr] | None:
        match node:
            case ast.IfExp(test=test, body=then, orelse=orelse):
                return test, then, orelse
            case ast.Call(func=function, args=[test, then, orelse], keywords=[]):
                return (test, then, orelse) if self._library_name(function) == "where" else None
        return None

    def _cases(self, node: ast.expr) -> Piece:
        lines = []
        while arms := self._arms(node):
            start = "if" if isinstance(node, ast.IfExp) else "where"
            test, then, node = arms
            lines.append((self(then), row(word(start), self(test))))
        lines.append((self(node), tag("mtext", "otherwise")))
        rows = (tag("mtr", *(tag("mtd", cell) for cell in line)) for line in lines)
        return Piece(row(tag("mo", "{"), tag("mtable", *rows, displaystyle="true")), Level.LOOSE)

    def _head(self, text: str, is_own: bool = False) -> Markup:
        """A function's name. The library's is no link to a rule of the user's with that name."""
        rule, shown = (text, text) if is_own else (ALIASES.get(text, text), _WORDS.get(text, text))
        if rule in self._linked and is_own == (rule in self._taken):
            return tag("mtext", tag("a", shown, href=f"#rule-{rule}"))
        return tag("mi", shown, mathvariant="normal")

    def _keyword(self, key: str | None, value: ast.expr) -> Markup:
        return row(tag("mtext", f"{key}=" if key else "**"), self(value))

    def _reduction(self, function: str, arguments: dict[str, ast.expr]) -> Piece:
        """With its axes beneath it."""
        axis = arguments.pop("axis", ast.Constant(None))
        (_, operand), *options = arguments.items()
        is_big = function in _BIG and not options
        sign = tag("mo", _BIG[function]) if is_big else self._head(function)
        if (written := ast.unparse(axis)) != "None":
            noun = "axes" if isinstance(axis, ast.Tuple) else "axis"
            below = self.items(axis) if written.isidentifier() else word(noun) + self.items(axis)
            sign = tag("munder", sign, row(below))
        if is_big:  # it reaches to the right as far as it can, so is bracketed inside a product
            return Piece(row(sign, self._after_sign(operand, Level.PRODUCT)), Level.SUMMATION)
        rest = (self(x) if ast.unparse(x) == key else self._keyword(key, x) for key, x in options)
        return Piece(row(sign, _fenced(_listed([self(operand), *rest]))), Level.POWER)

    def _call(self, node: ast.Call) -> Piece:
        function, args = self._library_name(node.func), node.args
        if self._arms(node):
            return self._cases(node)
        called, call = function or "", node
        if not function and isinstance(node.func, ast.Attribute):  # such as x.sum(0)
            called, call = (
                node.func.attr,
                ast.Call(node.func, [node.func.value, *args], node.keywords),
            )
        called = ALIASES.get(called, called)
        if arguments := _reduction_arguments(called, call):
            return self._reduction(called, arguments)
        if len(args) == 1 and not node.keywords and not isinstance(args[0], ast.Starred):
            inside = self(args[0])
            if function in _FENCES:
                return Piece(_fenced(inside, _FENCES[function]))
            if function == "sqrt":
                return Piece(tag("msqrt", inside), Level.POWER)
            # Over more than a name, a bar is lost among those of roots and fractions.
            if function in ("conj", "conjugate") and isinstance(args[0], ast.Name):
                return Piece(tag("mrow", inside, class_="conj"), Level.POWER)
            if function == "exp" and _fits_in_an_exponent(inside):
                return Piece(tag("msup", tag("mi", "e", mathvariant="normal"), inside), Level.POWER)
        written = function or (node.func.id if isinstance(node.func, ast.Name) else None)
        head = self._head(written, not function) if written else self(node.func, Level.ATOM)
        keywords = (self._keyword(x.arg, x.value) for x in node.keywords)
        return Piece(row(head, _fenced(_listed([*map(self, args), *keywords]))), Level.POWER)
