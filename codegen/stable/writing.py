"""Writes formulas in the language of rules."""

import ast
import re
from collections import Counter
from collections.abc import Collection, Iterator, Mapping, Sequence
from functools import lru_cache
from itertools import count
from textwrap import indent

from ..ir.graph import Const, Operation
from ..ir.primitives import PRIMITIVES, Kind
from ..registry.registry import built_in_rules
from .expressions import (
    HALF,
    ONE,
    Expr,
    Fraction,
    as_computed,
    factors,
    node,
    product,
    scaled,
    terms,
)
from .reading import is_static, literal, loop_parts, name_of

# What a formula spells otherwise than a module does. As there, _0 and _1 are the arguments.
_SPELLINGS = {
    **{name: PRIMITIVES[name].on_arrays for name in ("shape", "dtype", "ndim", "matrix_transpose")},
    "unbroadcast_copy": "unbroadcast(_0, _1)",
    "broadcast_sum": "sum(_0, _1, keepdims=True)",
    "logical_and": "_0 & _1",
    "logical_or": "_0 | _1",
    "logical_not": "~_0",
}
_NOUNS = {"sum": "total", "hypot": "length", "exp": "growth", "expit": "gate"}
_NOUNS |= dict.fromkeys(("where", "regime", "if"), "chosen")
_WORTH_A_NAME = 14  # characters


def _as_index(index: ast.expr) -> ast.expr:
    match index:
        case ast.Tuple(items):
            return ast.Tuple([*map(_as_index, items)], ast.Load())
        case ast.Call(ast.Name("slice"), [_, _, _] as bounds):
            given = (None if ast.unparse(x) == "None" else x for x in bounds)
            return ast.Slice(*given)
    return index


def tidied(line: str) -> str:
    """With no more parentheses than it needs, and no star before a tuple."""
    tree = ast.parse(line)
    for part in reversed(list(ast.walk(tree))):
        if isinstance(part, ast.Subscript):
            part.slice = _as_index(part.slice)
        for items in (getattr(part, name, []) for name in ("args", "elts")):
            for i, item in reversed(list(enumerate(items))):
                if isinstance(item, ast.Starred) and isinstance(item.value, ast.Tuple):
                    items[i : i + 1] = item.value.elts
    return ast.unparse(tree)


def as_formula(lines: Sequence[str], value: str, separator: str = "\n") -> str:
    last = tidied(value)
    is_tuple = isinstance(ast.parse(last, mode="eval").body, ast.Tuple)
    return separator.join([*map(tidied, lines), last[1:-1] if is_tuple else last])


def constant_text(constant: Const) -> str:
    return f"({constant.value!r})".replace("Ellipsis", "...")


def call_text(op: Operation, args: Sequence[str], defaults: Sequence[bool], name: str = "") -> str:
    """`defaults` says which of the arguments need not be passed."""
    if op.name in ("pack", "chain"):
        return f"({''.join('*' * (op.name == 'chain') + f'{arg}, ' for arg in args)})"
    if template := _SPELLINGS.get(op.name, getattr(PRIMITIVES.get(op.name), "syntax", "")):
        return "(" + re.sub(r"\b_(\d)", lambda place: args[int(place[1])], template) + ")"
    words = []
    for parameter, is_default, arg in zip(
        op.signature.parameters.values(), defaults, args, strict=True
    ):
        if parameter.default is parameter.empty:
            words.append("*" * (parameter.kind is parameter.VAR_POSITIONAL) + arg)
        elif not is_default:
            words.append(f"{parameter.name}={arg}")
    return f"{name or op.name}({', '.join(words)})"


def _number(value: Fraction) -> str:
    if value.denominator == 1 and abs(value) < 10**6:
        return f"({value})"
    if Fraction(repr(float(value))) == value:
        return f"({float(value)!r})"
    return f"({value.numerator} / {value.denominator})"


def _is_plain(x: Expr) -> bool:
    return x.is_constant or x.op in ("name", "optional", "literal") or is_static(x)


@lru_cache(maxsize=4096)
def _changing(x: Expr) -> frozenset[Expr]:
    """What it reads of the loops around it."""
    found = frozenset([x] if x.op == "carried" else ()).union(*map(_changing, x.args))
    return found - {x.args[1], *loop_parts(x)[0]} if x.op == "loop" else found


class Writer:
    """`taken` are the names that mean something else, and `hints` are good names for parts."""

    def __init__(self, taken: Collection[str], hints: Mapping[Expr, str]) -> None:
        self._taken, self._hints = set(taken), hints
        self._texts: dict[Expr, str] = {}
        self._uses = Counter[Expr]()
        self._seen: set[Expr] = set()
        self.lines: list[str] = []

    def assign(self, name: str, x: Expr, text: str) -> None:
        """From here on, the name stands for x."""
        self.lines.append(f"{name} = {text}")
        self._texts[x] = name
        self._taken.add(name)

    def reads(self, x: Expr) -> bool:
        return x in self._seen

    def expect(self, *exprs: Expr, surely: bool = True) -> None:
        """Notes what these share. The arms of a branch share nothing, as they may not run."""
        for x in exprs:
            self._uses[x] += surely
            if x not in self._seen or (surely and self._uses[x] == 1):
                self._seen.add(x)
                self.expect(*x.args[:1], surely=surely)
                self.expect(*x.args[1:], surely=surely and x.op != "if")

    def times(self, name: str, x: Expr) -> str:
        """The product of a value of this name and x."""
        if x is ONE or x is -ONE:
            return name if x is ONE else f"-{name}"
        text = tidied(self.value(x))
        if x.op == "chain" and max(x.data) < 0 and text.startswith("1 / "):
            return name + text[1:]
        return f"{name} * ({text})"

    def value(self, x: Expr) -> str:
        """Its text, which may read names that this assigns."""
        if x not in self._texts:
            text = self._spelt(x)
            if self._uses[x] > 1 and not _is_plain(x) and len(tidied(text)) >= _WORTH_A_NAME:
                self.assign(self._new_name(x), x, text)
            else:
                self._texts[x] = text
        return self._texts[x]

    def _write_loop(self, loop: Expr) -> None:
        (items, item, *_), (carried, initial, following) = loop.args, loop_parts(loop)
        head = self.value(items)
        for x in following:
            self._write_unchanging(x)
        for x, first in zip(carried, initial, strict=True):
            text = self.value(first)
            self.assign(self._new_name(x), x, text)
        names, name = [self._texts[x] for x in carried], self._new_name(item)
        self._taken.add(name)
        body = self._indented(names, following, {item: name})
        self.lines.append(f"for {name} in {head}:\n{body}")
        self._texts.update((node("after", loop, data=i), x) for i, x in enumerate(names))

    def _branch(self, x: Expr) -> str:
        """An arm with a loop of its own needs statements."""
        test, *arms = x.args
        head = self.value(test)
        if not any(map(self._needs_a_loop, arms)):
            return "({1} if {0} else {2})".format(head, *map(self.value, arms))
        self._taken.add(name := self._new_name(x))
        then, orelse = (self._indented([name], [arm], {}) for arm in arms)
        self.lines.append(f"if {head}:\n{then}\nelse:\n{orelse}")
        return name

    def _needs_a_loop(self, x: Expr) -> bool:
        return x not in self._texts and (x.op == "after" or any(map(self._needs_a_loop, x.args)))

    def _indented(self, names: list[str], values: Sequence[Expr], own: Mapping[Expr, str]) -> str:
        """A block that assigns these values. What else it names is forgotten after it."""
        outer = self.lines, self._texts
        self.lines, self._texts = [], {**self._texts, **own}
        last = f"{', '.join(names)} = {', '.join(map(self.value, values))}"
        text = indent("\n".join([*self.lines, last]), "    ")
        self.lines, self._texts = outer
        return text

    def _write_unchanging(self, x: Expr) -> None:
        """Names the parts that need only what has been written, so that no trip repeats them."""
        if not _changing(x) <= self._texts.keys():
            for part in x.args[:1] if x.op == "if" else x.args:
                self._write_unchanging(part)
        elif not _is_plain(x) and not (text := self.value(x)).isidentifier():
            self.assign(self._new_name(x), x, text)

    def _new_name(self, x: Expr) -> str:
        return next(name for name in self._names(x) if self._is_free(name))

    def _names(self, x: Expr) -> Iterator[str]:
        yield from [self._hints[x]] if x in self._hints else []
        noun = _NOUNS.get(x.op) or f"{name_of(x) or x.op}_value"
        if x.op == "carried":
            noun = x.data[0] or "item"
        if x.op in ("product", "chain"):
            noun = "root" if x.data == (HALF,) else "ratio" if min(x.data) < 0 else "factor"
        if x.op in PRIMITIVES and PRIMITIVES[x.op].kind is Kind.PREDICATE:
            noun = "mask"
        yield noun
        yield from (f"{noun}{i}" for i in count(2))

    def _is_free(self, name: str) -> bool:
        return not (name in self._taken or name in built_in_rules() or name in PRIMITIVES)

    def _function(self, name: str) -> str:
        return f"np.{name}" if name in self._taken else name

    def _spelt(self, x: Expr) -> str:
        if x in self._texts:
            return self._texts[x]
        if (value := x.rational) is not None:
            return _number(value)
        match x.op:
            case "name" | "optional":
                return self._function("pi") if x.is_constant else str(x.data)
            case "literal":
                return constant_text(x.data)
            case "sum":
                return self._sum(x)
            case "product" | "chain":
                return self._product(Fraction(1), x)
            case "after":
                self._write_loop(x.args[0])
                return self._texts[x]
            case "if":
                return self._branch(x)
        name = "where" if x.op == "regime" else x.op
        op = x.data if x.op == "array" else PRIMITIVES.get(name) or built_in_rules()[name]
        usual = [literal(y.default) for y in op.signature.parameters.values()]
        defaults = [y is z for y, z in zip(x.args, usual, strict=False)]
        return call_text(op, [*map(self.value, x.args)], defaults, self._function(op.name))

    def _sum(self, x: Expr) -> str:
        weight, rest = scaled(x)
        if len(x.args) > 1 and abs(weight) != 1:
            sign = 1 if max(x.data) < 0 or weight > 0 else -1
            return self._scaled(weight * sign, [self._sum(rest * sign)], [])
        pairs = sorted(terms(x).items(), key=lambda pair: pair[1] < 0)
        words = [self._product(pairs[0][1], pairs[0][0])]
        words += [f"{'-+'[k > 0]} {self._product(abs(k), term)}" for term, k in pairs[1:]]
        return f"({' '.join(words)})"

    def _product(self, weight: Fraction, x: Expr) -> str:
        is_named = x in self._texts or (self._uses[x] > 1 and weight != 1)
        if x is not ONE and (x.op not in ("product", "chain") or is_named):
            return self._scaled(weight, [self.value(x)], [])
        pairs = as_computed(x)
        constant = product(pair for pair in pairs if pair[0].is_constant)
        if not x.is_constant and constant is not ONE:  # one number, so that it takes one pass
            first = self._constant(constant * abs(weight))
            weight, pairs = weight / abs(weight), [y for y in pairs if not y[0].is_constant]
        else:
            first = ""
        powers = [(k > 0, self._power(base, abs(k))) for base, k in pairs]
        above, below = ([text for up, text in powers if up is side] for side in (True, False))
        return self._scaled(weight, [first] * bool(first) + above, below)

    def _constant(self, x: Expr) -> str:
        weight, rest = scaled(x)
        if any(k.denominator != 2 for k in factors(rest).values()):
            return self.value(x)
        inside, weight = (x**2, Fraction(1)) if weight.denominator < 10 else (rest**2, weight)
        return self._scaled(weight, [self._power(inside, HALF)], [])

    def _power(self, base: Expr, exponent: Fraction) -> str:
        text = self.value(base)
        if exponent == HALF:
            return f"{self._function('sqrt')}({text})"
        return text if exponent == 1 else f"({text} ** {_number(exponent)})"

    @staticmethod
    def _scaled(weight: Fraction, above: list[str], below: list[str]) -> str:
        size = abs(weight)
        if above and size.numerator == 1 and 1 < size.denominator < 100:
            below = [*below, _number(1 / size)]
        elif size != 1 or not above:
            above = [_number(size), *above]
        return f"({'-' * (weight < 0)}{' / '.join([' * '.join(above), *below])})"
