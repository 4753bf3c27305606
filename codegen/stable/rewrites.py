"""Identities that may keep digits or range. The search finds out where they do."""

from collections.abc import Callable, Iterator
from contextlib import suppress
from functools import cache
from itertools import combinations, permutations

from .algebra import expanded, factored, together
from .bounds import Bounds
from .expressions import (
    HALF,
    ONE,
    PI,
    ZERO,
    Expr,
    Fraction,
    as_expr,
    call,
    exp,
    factors,
    log,
    product,
    scaled,
    terms,
    total,
    transformed,
)
from .reading import opened

_MOST_TERMS, _MOST_GROWTH = 6, 16
_ROOT_2 = as_expr(2) ** HALF

# 1 + weight * f(u) ** exponent, under the key (weight, f, exponent).
_ONE_PLUS: dict[tuple[int, str, int], Callable[..., Expr]] = {
    (1, "tanh", 1): lambda u: 2 * call("expit", 2 * u),
    (-1, "tanh", 1): lambda u: 2 * call("expit", -2 * u),
    (-1, "tanh", 2): lambda u: call("sech", u) ** 2,
    (-1, "tanh", -1): lambda u: -2 / call("expm1", 2 * u),
    (-1, "tanh", -2): lambda u: -(call("sinh", u) ** -2),
    (-1, "sech", 1): lambda u: call("tanh", u) * call("tanh", u / 2),
    (-1, "sech", 2): lambda u: call("tanh", u) ** 2,
    (1, "erf", 1): lambda u: 2 * call("ndtr", u * _ROOT_2),
    (-1, "erf", 1): lambda u: call("erfc", u),
    (-1, "erfc", 1): lambda u: call("erf", u),
    (-1, "ndtr", 1): lambda u: call("ndtr", -u),
    (-2, "ndtr", 1): lambda u: -call("erf", u / _ROOT_2),
    (-1, "expit", 1): lambda u: call("expit", -u),
    (-2, "expit", 1): lambda u: -call("tanh", u / 2),
    (1, "expm1", 1): exp,
    (1, "cos", 1): lambda u: 2 * call("cos", u / 2) ** 2,
    (-1, "cos", 1): lambda u: 2 * call("sin", u / 2) ** 2,
    (-1, "cos", 2): lambda u: call("sin", u) ** 2,
    (-1, "sin", 2): lambda u: call("cos", u) ** 2,
    (-1, "cosh", 1): lambda u: -2 * call("sinh", u / 2) ** 2,
    (-1, "cosh", 2): lambda u: -(call("sinh", u) ** 2),
    (-1, "gammainc", 1): lambda a, u: call("gammaincc", a, u),
    (-1, "gammaincc", 1): lambda a, u: call("gammainc", a, u),
}
# f(a) - f(b)
_DIFFERENCES: dict[str, Callable[[Expr, Expr], Expr]] = {
    "log": lambda a, b: log(a / b),
    "sin": lambda a, b: 2 * call("cos", (a + b) / 2) * call("sin", (a - b) / 2),
    "cos": lambda a, b: -2 * call("sin", (a + b) / 2) * call("sin", (a - b) / 2),
    "tanh": lambda a, b: call("sinh", a - b) * call("sech", a) * call("sech", b),
    "expit": lambda a, b: -call("expm1", b - a) * call("expit", a) * call("expit", -b),
    "digamma": lambda a, b: call("polygamma_difference", 0, b, a - b),
}
# Other forms of f(u), one of which may suit each tail.
_FORMS: dict[str, Callable[..., list[Expr]]] = {
    "sin": lambda u: [u * call("cos", u) - u**2 * call("sinc_slope", u / PI) / PI],
    "log1p": lambda u: [log(1 + u)],
    "expm1": lambda u: [-exp(u) * call("expm1", -u)],
    "expit": lambda u: [1 - call("expit", -u), exp(u) * call("expit", -u)],
    "erf": lambda u: [1 - call("erfc", u), call("erfc", -u) - 1],
    "erfc": lambda u: [call("erfcx", u) * exp(-(u**2))],
    "ndtr": lambda u: [1 - call("ndtr", -u), call("erfcx", -u / _ROOT_2) * exp(-(u**2) / 2) / 2],
    "cosh": lambda u: [1 / call("sech", u), exp(u) / (2 * call("expit", 2 * u))],
    "sinh": lambda u: [call("tanh", u) * call("cosh", u), -exp(u) * call("expm1", -2 * u) / 2],
    "logaddexp": lambda a, b: [a + call("logaddexp", 0, b - a), b + call("logaddexp", 0, a - b)],
}
_LOGARITHMS: dict[str, Callable[..., Expr]] = {
    "exp": lambda u: u,
    "expit": lambda u: -call("logaddexp", 0, -u),
    "ndtr": lambda u: call("log_ndtr", u),
    "erfc": lambda u: call("log_ndtr", -u * _ROOT_2) + log(2),
    "cosh": lambda u: call("logaddexp", u, -u) - log(2),
    "sech": lambda u: log(2) - call("logaddexp", u, -u),
    "gamma": lambda u: call("gammaln", u),
    "beta": lambda a, b: call("betaln", a, b),
}
_AS_EXPONENTIALS: dict[str, Callable[[Expr], Expr]] = {
    "sinh": lambda u: (exp(u) - exp(-u)) / 2,
    "cosh": lambda u: (exp(u) + exp(-u)) / 2,
    "tanh": lambda u: (exp(2 * u) - 1) / (exp(2 * u) + 1),
}


def _unfolded(x: Expr) -> Expr:
    """With the functions that stand for a few exponentials or roots written out."""
    if x.op in _AS_EXPONENTIALS:
        return _AS_EXPONENTIALS[x.op](*x.args)
    if x.op == "hypot":
        return (x.args[0] ** 2 + x.args[1] ** 2) ** HALF
    return opened(x) if x.op in ("expit", "expm1", "sech") else x


def _summed(x: Expr) -> Expr:
    return together(x) if x.op == "sum" else x


class Rewrites:
    """Some hold only where a part is positive, which the bounds are asked."""

    def __init__(self, bounds: Bounds) -> None:
        self._positive, self._nonnegative = cache(bounds.is_positive), cache(bounds.is_nonnegative)

    def __call__(self, x: Expr) -> list[Expr]:
        found: dict[Expr, None] = {}
        with suppress(ArithmeticError):
            for other in self._of(x):
                found[other] = None
        return [
            other
            for other in found
            if other is not x and len(other.below) < len(x.below) + _MOST_GROWTH
        ]

    def _of(self, x: Expr) -> Iterator[Expr]:
        if x.op == "sum" and 1 < len(x.args) <= _MOST_TERMS:
            yield from self._of_pairs(x)
            yield from (together(x), factored(x), expanded(x))
        if x.op == "product":
            yield from self._of_product(x)
        if x.op in ("sum", "product"):
            yield from self._with_other_forms(x)
            yield transformed(transformed(x, _unfolded), _summed)
        elif x.op == "log":
            yield from self._of_logarithm(*x.args)
        elif x.op == "log1p":
            yield from self._of_logarithm(1 + x.args[0])
        elif x.op == "power" and self._positive(x.args[0]):
            yield exp(self._logarithm(x))
        elif x.op in ("arccos", "arccosh") and ONE in terms(x.args[0]):
            inverse, way = ("arcsin", -1) if x.op == "arccos" else ("arcsinh", 1)
            yield 2 * call(inverse, ((x.args[0] - 1) * way / 2) ** HALF)
        elif x.op == "logit":
            yield opened(x)

    def _signed(self, x: Expr) -> tuple[Fraction, dict[Expr, Fraction]]:
        """A number and powers, with each sum turned so that it is positive if it can be."""
        weight, rest = scaled(x)
        found = {}
        for base, k in factors(rest).items():
            turns = k.denominator == 1 and not self._positive(base) and self._positive(-base)
            weight *= (-1) ** int(k) if turns and k > 0 else (-1) ** int(-k) if turns else 1
            found[-base if turns else base] = k
        return weight, found

    def _logarithm(self, x: Expr) -> Expr:
        """Of a positive value, as a sum over the factors that are positive too."""
        weight, own = self._signed(x)
        found, rest = list[tuple[Expr, Fraction]](), [(as_expr(weight), Fraction(1))]
        for base, k in own.items():
            if not self._positive(base):
                rest.append((base, k))
            elif base.op in _LOGARITHMS:
                found.append((_LOGARITHMS[base.op](*base.args), k))
            elif base.op == "power" and self._positive(base.args[0]):
                found.append((base.args[1] * self._logarithm(base.args[0]), k))
            elif base.op == "product" and all(map(self._positive, base.args)):
                found.append((self._logarithm(base), k))
            elif terms(base).get(ONE) == 1 and base is not ONE:
                found.append((call("log1p", base - 1), k))
            elif base.op == "hypot" and ONE in base.args:
                found.append((call("log1p_square", base.args[base.args[0] is ONE]), k / 2))
            else:
                rest.append((base, k)) if base.is_constant else found.append((log(base), k))
        return total(found) + log(product(rest))

    def _of_logarithm(self, u: Expr) -> Iterator[Expr]:
        yield self._logarithm(u)
        yield call("log1p", u - 1)
        yield call("log1p", together(u - 1))
        weight, rest = scaled(u)
        if len(own := factors(rest)) > 1 or own.get(rest) != 1:
            yield -call("log1p", together(1 / u - 1))
            if weight == 1 and len(set(map(abs, own.values()))) == 1 and abs(rest.data[0]) != 1:
                k = abs(rest.data[0])  # the logarithm of a power
                root = product((base, j / k) for base, j in own.items())
                yield k * log(root if self._nonnegative(root) else call("abs", root))
        each = [term * k for term, k in terms(u).items()]
        if 1 < len(each) <= _MOST_TERMS:
            for first in filter(self._positive, each):
                if self._positive(u - first):
                    yield call("logaddexp", self._logarithm(first), self._logarithm(u - first))
                if first is not ONE:
                    ratio = total((x / first, 1) for x in each if x is not first)
                    yield self._logarithm(first) + call("log1p", ratio)
            if length := self._length(u):
                yield 2 * self._logarithm(length)

    def _root(self, x: Expr) -> Expr | None:
        """A formula whose square is this term."""
        weight, own = self._signed(x)
        if weight > 0 and all(k % 2 == 0 or self._nonnegative(base) for base, k in own.items()):
            return product([(as_expr(weight), HALF), *((base, k / 2) for base, k in own.items())])
        return None

    def _length(self, x: Expr) -> Expr | None:
        """The root of a sum of squares, by `hypot`."""
        roots = [self._root(term * k) for term, k in terms(x).items()]
        found = roots[0]
        for root in roots[1:]:
            found = found and root and call("hypot", found, root)
        return found if len(roots) > 1 else None

    def _of_product(self, x: Expr) -> Iterator[Expr]:
        own = factors(x)
        for base, k in own.items():
            rest = [pair for pair in own.items() if pair[0] is not base]
            if base.op == "sum" and (length := self._length(base)):
                yield product([*rest, (length, 2 * k)])
            elif base.op == "product" and k.denominator > 1 and (root := self._root(base)):
                size = root if self._nonnegative(root) else call("abs", root)
                yield product([*rest, (size, 2 * k)])
            if base.op == "sum" and k.denominator == 1 and rest and len(base.args) <= _MOST_TERMS:
                for other, j in rest:  # a factor goes inside, where it may cancel what grows
                    if (j / k).denominator == 1 and j * k < 0 and self._positive(other):
                        inside = total((y * other ** (j / k), w) for y, w in terms(base).items())
                        yield product([*(y for y in rest if y[0] is not other), (inside, k)])
        steep = [y for y in own if y.op in (*_LOGARITHMS, "power")]
        if len(steep) > 1 or (steep and len(own) > 1 and steep[0].op == "exp"):
            _, signed = self._signed(x)
            for chosen in (steep, list(own)):
                part = product((y, own[y]) for y in chosen if y in signed and self._positive(y))
                yield x / part * exp(self._logarithm(part))

    def _with_other_forms(self, x: Expr) -> Iterator[Expr]:
        """One function's other form, for all its uses among these terms or factors."""
        functions = (y for term in terms(x) for y in factors(term) if y.op in _FORMS)
        groups: dict[str, list[Expr]] = {}
        for function in dict.fromkeys(functions):
            groups.setdefault(function.op, []).append(function)
        for op, group in groups.items():
            for chosen in [[y] for y in group] + [group] * (len(group) > 1):
                for forms in zip(*(_FORMS[op](*y.args) for y in chosen), strict=True):
                    new = dict(zip(chosen, forms, strict=True))
                    yield total(
                        (product((new.get(y, y), k) for y, k in factors(term).items()), weight)
                        for term, weight in terms(x).items()
                    )

    def _of_pairs(self, x: Expr) -> Iterator[Expr]:
        each = [term * k for term, k in terms(x).items()]
        for first, second in permutations(each, 2):
            rest = x - first - second
            yield from (rest + first * y for y in self._one_plus(second / first))
            yield from (rest + y for y in self._difference(first, second))
        for first, second in combinations(each, 2):
            if (rest := x - first - second) is not ZERO:
                yield from (rest + way(first + second) for way in (together, factored))
        for first in each:
            if any(
                y.op == "hypot" or k.denominator == 2 for y, k in factors(scaled(first)[1]).items()
            ):
                rest = x - first
                squares = transformed(first**2 - rest**2, _squared_out)
                if len(terms(gap := expanded(expanded(squares)))) < len(each) + 1:
                    yield factored(gap) / (first - rest)

    def _one_plus(self, ratio: Expr) -> Iterator[Expr]:
        weight, rest = scaled(ratio)
        for base, k in factors(rest).items() if len(factors(rest)) == 1 else ():
            if form := _ONE_PLUS.get((weight, base.op, k)):  # type: ignore[arg-type]
                yield form(*base.args)
        size = ratio if self._positive(ratio) else -ratio
        if any(_is_steep(*pair) for pair in factors(rest).items()) and self._positive(size):
            power = self._logarithm(size)
            yield 1 / call("expit", -power) if size is ratio else -call("expm1", power)
            if scaled(power)[0] % 2 == 0:
                hyperbolic = call("cosh", power / 2) if size is ratio else -call("sinh", power / 2)
                yield 2 * exp(power / 2) * hyperbolic
        if all(k % 2 == 0 for k in factors(rest).values()) and (root := self._root(-ratio)):
            yield (1 - root) * (1 + root)

    def _difference(self, first: Expr, second: Expr) -> Iterator[Expr]:
        """If the two terms are a multiple of f(a) - f(b)."""
        weight, ratio = scaled(second / first)
        own = {k: base for base, k in factors(ratio).items()}
        if weight != -1 or len(factors(ratio)) != 2 or set(own) != {1, -1}:
            return
        a, b = own[Fraction(-1)], own[Fraction(1)]
        if a.op == b.op and a.op in _DIFFERENCES:
            yield first / a * _DIFFERENCES[a.op](*a.args, *b.args)


def _is_steep(base: Expr, exponent: Fraction) -> bool:
    """Whether its logarithm is simpler than it, or keeps the digits that it loses near 1."""
    near_one = terms(base).get(ONE) == 1 or (base.op == "hypot" and ONE in base.args)
    return base.op in ("exp", "power") or (near_one and (exponent != 1 or base.op == "hypot"))


def _squared_out(x: Expr) -> Expr:
    if x.op != "product":
        return x
    pairs = factors(x).items()
    return product((_unfolded(y) if y.op == "hypot" and k % 2 == 0 else y, k) for y, k in pairs)
