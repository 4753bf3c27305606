"""Real formulas in a light normal form, in which like terms and like factors have been collected.

Nothing here is trusted: whatever is made of these formulas is proved like a written one.
"""

from __future__ import annotations

import zlib
from collections.abc import Callable, Iterable, Iterator, Mapping
from dataclasses import dataclass
from functools import cache, partial
from operator import attrgetter
from typing import TYPE_CHECKING, Any, TypeAlias
from weakref import WeakValueDictionary

if TYPE_CHECKING:
    from fractions import Fraction as Fraction
else:
    from gmpy2 import mpq as Fraction  # many times quicker, and the search spends its time here

Number: TypeAlias = "int | Fraction"
HALF, _UNIT = Fraction(1, 2), Fraction(1)
_LARGEST_EXPONENT = 1000
_LEAVES = {"name", "optional", "literal", "array", "if", "loop", "carried", "after"}


@dataclass(eq=False, repr=False)
class Expr:
    """Equal ones are one object. `op` is an elementwise built-in, or one of these:

    sum      `data` has the weight of each of `args`. A number is a multiple of ONE.
    product  `data` has the exponent of each of `args`.
    chain    A product whose order has been settled.
    regime   A `where` between equal formulas.
    name     An argument, or pi. One that may be None is `optional`.
    literal  Any constant but a number.
    array    The operation in `data`, which is not elementwise.
    if       A branch.
    loop     Its items and its item; then the carried values, their first values and their next.
    carried  The item of a loop, or a value that it carries. `data` starts with its name.
    after    The last value that a loop carries in the place `data`.
    """

    op: str
    args: tuple[Expr, ...]
    data: Any
    below: frozenset[Expr]  # all that it is made of, down to its leaves
    order: tuple[int, str, int]  # the same in every process
    is_constant: bool

    @property
    def is_leaf(self) -> bool:
        """Whether elementwise algebra takes it for an unknown."""
        return self.op in _LEAVES

    @property
    def rational(self) -> Fraction | None:
        weight, term = scaled(self)
        return weight if term is ONE else None

    def __add__(self, other: Expr | Number) -> Expr:
        return total([(self, 1), (as_expr(other), 1)])

    def __sub__(self, other: Expr | Number) -> Expr:
        return total([(self, 1), (as_expr(other), -1)])

    def __rsub__(self, other: Number) -> Expr:
        return as_expr(other) - self

    def __neg__(self) -> Expr:
        return total([(self, -1)])

    def __mul__(self, other: Expr | Number) -> Expr:
        return product([(self, 1), (as_expr(other), 1)])

    def __truediv__(self, other: Expr | Number) -> Expr:
        return product([(self, 1), (as_expr(other), -1)])

    def __rtruediv__(self, other: Number) -> Expr:
        return as_expr(other) / self

    def __pow__(self, exponent: Number) -> Expr:
        return product([(self, exponent)])

    __radd__, __rmul__ = __add__, __mul__


Pairs = Iterable[tuple[Expr, "Number"]]
_KNOWN = WeakValueDictionary[object, Expr]()


def node(op: str, *args: Expr, data: Any = None) -> Expr:
    """Just as it is given."""
    if (found := _KNOWN.get(key := (op, args, data))) is None:
        digest = zlib.crc32(repr((op, [x.order for x in args], data)).encode(errors="replace"))
        found = _KNOWN[key] = Expr(op, args, data, frozenset(), (0, "", 0), data == "pi")
        if not found.is_leaf:
            found.below = frozenset(args).union(*(x.below for x in args))
            found.is_constant = all(x.is_constant for x in args)
        found.order = len(found.below), data if op == "name" else "~" * bool(data), digest
    return found


ZERO, ONE, PI = node("sum", data=()), node("product", data=()), node("name", data="pi")


def in_order(exprs: Iterable[Expr]) -> list[Expr]:
    """Each after those that it is made of."""
    return sorted(exprs, key=attrgetter("order"))


def parts(x: Expr) -> list[Expr]:
    return in_order({x, *x.below})


def as_expr(value: Expr | Number) -> Expr:
    return value if isinstance(value, Expr) else total([(ONE, value)])


def terms(x: Expr) -> dict[Expr, Fraction]:
    return dict(zip(x.args, x.data, strict=True)) if x.op == "sum" else {x: _UNIT}


def factors(x: Expr) -> dict[Expr, Fraction]:
    return dict(zip(x.args, x.data, strict=True)) if x.op == "product" else {x: _UNIT}


def scaled(x: Expr) -> tuple[Fraction, Expr]:
    """A number and the rest, which is the same for x and -x."""
    if x.op != "sum":
        return _UNIT, x
    if len(x.args) < 2:
        return (x.data[0], x.args[0]) if x.args else (Fraction(0), ONE)
    first = x.data[0]
    weight = first if all(abs(k) == abs(first) for k in x.data) else first / abs(first)
    return weight, x if weight == 1 else node(
        "sum", *x.args, data=tuple(k / weight for k in x.data)
    )


def _collected(op: str, found: Mapping[Expr, Fraction]) -> Expr:
    args = in_order(x for x, k in found.items() if k)
    if len(args) == 1 and found[args[0]] == 1:
        return args[0]
    return node(op, *args, data=tuple(found[x] for x in args))


def total(pairs: Pairs) -> Expr:
    found: dict[Expr, Fraction] = {}
    for x, weight in pairs:
        for term, k in terms(x).items():
            found[term] = found[term] + k * weight if term in found else k * weight
    return _collected("sum", found)


def _has_free_powers(base: Expr, exponent: Fraction) -> bool:
    """Whether a root of this factor is a power of its base, whatever the other factors are."""
    is_positive = base.op in ("exp", "hypot") or base is PI or base.rational is not None
    return is_positive or exponent.denominator % 2 == 0


def _powers(x: Expr, k: Fraction) -> Iterator[tuple[Expr, Fraction]]:
    """x**k as powers of simpler things."""
    if x.op not in ("sum", "product"):
        yield x, k
        return
    weight, rest = scaled(x)
    if k.denominator > 1 and (weight < 0 or len(terms(x)) > 1):
        yield x, k
        return
    if weight != 1:
        yield from ((as_expr(weight.numerator), k), (as_expr(weight.denominator), -k))
    own = factors(rest)
    kept = (
        {} if k.denominator == 1 else {y: j for y, j in own.items() if not _has_free_powers(y, j)}
    )
    if len(kept) == 1 and all(j.numerator % 2 for j in kept.values()):
        kept = {}
    yield from ((y, j * k) for y, j in own.items() if y not in kept)
    if kept:
        yield _collected("product", kept), k


def product(pairs: Pairs) -> Expr:
    """Raises an ArithmeticError for a division by zero, or a huge power."""
    found, weight = dict[Expr, Fraction](), Fraction(1)
    for x, k in pairs:
        if x is ZERO and k:
            if k < 0:
                raise ZeroDivisionError
            return ZERO
        for base, exponent in _powers(x, Fraction(k)):
            found[base] = found[base] + exponent if base in found else exponent
    found.pop(ONE, None)
    for base, k in list(found.items()):
        if base.op == "sum" and (value := base.rational) is not None:
            if abs(k) > _LARGEST_EXPONENT:
                raise OverflowError
            root = (
                round(abs(float(value)) ** float(1 / Fraction(k.denominator)))
                if abs(value) < 2**50
                else 0
            )
            if k.denominator == 1 or root**k.denominator == value:
                weight *= (value if k.denominator == 1 else Fraction(root)) ** k.numerator
                del found[base]
    whole = (x for x, k in found.items() if k and k.denominator == 1)
    if any(x.op == "product" or scaled(x)[0] != 1 for x in whole):  # roots have come together
        return product([(as_expr(weight), 1), *found.items()])
    rest = _collected("product", found)
    return rest if weight == 1 else total([(rest, weight)])


_AT_ZERO = {
    **dict.fromkeys(("sin", "tan", "sinh", "tanh", "arcsin", "arctan", "arcsinh", "arctanh"), ZERO),
    **dict.fromkeys(("expm1", "log1p", "erf", "abs", "sign", "cbrt"), ZERO),
    **dict.fromkeys(("exp", "cos", "cosh", "sech", "erfc", "sinc"), ONE),
    **dict.fromkeys(("expit", "ndtr"), as_expr(HALF)),
}
_COMPARISONS: dict[str, Callable[[Fraction], bool]] = {
    "equal": lambda gap: gap == 0,
    "not_equal": lambda gap: gap != 0,
    "less": lambda gap: gap < 0,
    "less_equal": lambda gap: gap <= 0,
    "greater": lambda gap: gap > 0,
    "greater_equal": lambda gap: gap >= 0,
}


def call(op: str, *values: Expr | Number) -> Expr:
    """An elementwise function, or its value if that is plain."""
    args = [as_expr(x) for x in values]
    first = args[0]
    if first is ZERO and op in _AT_ZERO:
        return _AT_ZERO[op]
    if op in _COMPARISONS and (gap := (first - args[1]).rational) is not None:
        return as_expr(int(_COMPARISONS[op](gap)))
    match op:
        case "exp":
            weight, rest = scaled(first)
            return (rest.args[0] if rest.op == "log" else node(op, rest)) ** weight
        case "log" if first is ZERO:
            raise ZeroDivisionError
        case "log" if all(x.op == "exp" for x in factors(first)):
            return total((x.args[0], k) for x, k in factors(first).items())
        case "power" if (exponent := args[1].rational) is not None:
            return first**exponent
        case "power" if (first.rational or 0) > 0 or first.op == "exp":
            return exp(args[1] * log(first))
        case "sin" | "cos" if (turns := (first / PI * 2).rational) and turns.denominator == 1:
            return as_expr((0, 1, 0, -1)[(int(turns) + (op == "cos")) % 4])
        case "where" | "regime" if first.rational is not None or args[1] is args[2]:
            return args[2 if first is ZERO else 1]
    return node(op, *args)


exp, log, where = partial(call, "exp"), partial(call, "log"), partial(call, "where")


def rebuilt(x: Expr, args: Iterable[Expr]) -> Expr:
    """The same operation on other arguments."""
    if (args := tuple(args)) == x.args:
        return x
    if x.op in ("sum", "product"):
        return (total if x.op == "sum" else product)(zip(args, x.data, strict=True))
    return node(x.op, *args, data=x.data) if x.is_leaf or x.op == "chain" else call(x.op, *args)


def transformed(x: Expr, change: Callable[[Expr], Expr]) -> Expr:
    """With a change made to each part, from the leaves up."""

    @cache
    def visit(part: Expr) -> Expr:
        return change(part if part.is_leaf else rebuilt(part, map(visit, part.args)))

    return visit(x)


def replaced(x: Expr, values: Mapping[Expr, Expr]) -> Expr:
    @cache
    def visit(part: Expr) -> Expr:
        if part in values or part.below.isdisjoint(values):
            return values.get(part, part)
        return rebuilt(part, map(visit, part.args))

    return visit(x)


def as_computed(x: Expr) -> list[tuple[Expr, Fraction]]:
    """A product's factors in the order of their use, and with one exponential for all of them."""
    pairs = list(zip(x.args, x.data, strict=True))
    if x.op == "product" and any(base.op == "exp" for base in x.args):
        exponent = total((base.args[0], k) for base, k in pairs if base.op == "exp")
        pairs = [pair for pair in pairs if pair[0].op != "exp"]
        pairs += [(node("exp", exponent), Fraction(1))] * (exponent is not ZERO)
    return sorted(pairs, key=lambda pair: (pair[1] < 0, not pair[0].is_constant))
