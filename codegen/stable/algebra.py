"""Slopes, and the ways to multiply a formula out and to factor it."""

from collections.abc import Mapping
from functools import cache

from .expressions import ONE, ZERO, Expr, Fraction, call, factors, product, scaled, terms, total
from .reading import partial_slope

_MOST_TERMS, _HIGHEST_POWER = 24, 4


def slope(x: Expr, rates: Mapping[Expr, Expr]) -> Expr:
    """How fast x changes, if these parts of it do so fast."""

    @cache
    def of(part: Expr) -> Expr:
        if part in rates or part.below.isdisjoint(rates):
            return rates.get(part, ZERO)
        if part.op == "sum":
            return total((of(term), k) for term, k in terms(part).items())
        if part.op == "product":
            return total(
                (product([*factors(part).items(), (base, -1), (of(base), 1)]), k)
                for base, k in factors(part).items()
            )
        if part.op in ("where", "regime"):
            return call(part.op, part.args[0], *map(of, part.args[1:]))
        moving = ((place, of(arg)) for place, arg in enumerate(part.args) if of(arg) is not ZERO)
        return total((_times(partial_slope(part, place), rate), 1) for place, rate in moving)

    return of(x)


def _times(outer: Expr, rate: Expr) -> Expr:
    """The rate may be undefined where a choice leaves it out."""
    if outer.op == "where" and ZERO in outer.args[1:]:
        return call("where", outer.args[0], *(_times(arm, rate) for arm in outer.args[1:]))
    return outer * rate


def expanded(x: Expr) -> Expr:
    """With the sums in its numerators multiplied out, unless that gives too many terms."""
    found = []
    for term, weight in terms(x).items():
        own = factors(term)
        sums = [
            base
            for base, k in own.items()
            if base.op == "sum" and k.denominator == 1 and k <= _HIGHEST_POWER
            for _ in range(int(k))
        ]
        whole = product(pair for pair in own.items() if pair[0] not in sums)
        for inner in map(expanded, sums):
            if len(terms(whole)) * len(terms(inner)) > _MOST_TERMS:
                return x
            pairs = ((a, j, b, k) for a, j in terms(whole).items() for b, k in terms(inner).items())
            whole = total((a * b, j * k) for a, j, b, k in pairs)
        found.append((whole, weight))
    return total(found)


def _lowest_powers(x: Expr) -> dict[Expr, Fraction]:
    each = [factors(term) for term in terms(x)]
    bases = dict.fromkeys(base for own in each for base in own)
    return {base: min(own.get(base, Fraction(0)) for own in each) for base in bases}


def _divided(x: Expr, divisor: Mapping[Expr, Fraction]) -> Expr:
    inverse = [(base, -k) for base, k in divisor.items()]
    return total((product([*factors(term).items(), *inverse]), k) for term, k in terms(x).items())


def factored(x: Expr) -> Expr:
    """With the factors that all its terms have taken out."""
    shared = {
        base: k if k > 0 else max(factors(term).get(base, Fraction(0)) for term in terms(x))
        for base, k in _lowest_powers(x).items()
    }
    lowest = _lowest_powers(x)
    shared = {base: k for base, k in shared.items() if k * lowest[base] > 0}
    return product([*shared.items(), (_divided(x, shared), 1)])


def together(x: Expr) -> Expr:
    """Over one denominator, with the numerator multiplied out."""
    common = {base: k for base, k in _lowest_powers(x).items() if k}
    return product([*common.items(), (factored(expanded(_divided(x, common))), 1)])


def exponent_of(x: Expr) -> Expr:
    """That of all the exponentials among its factors."""
    return total((base.args[0], k) for base, k in factors(scaled(x)[1]).items() if base.op == "exp")


def without_exponentials(x: Expr) -> Expr:
    weight, rest = scaled(x)
    return product(pair for pair in factors(rest).items() if pair[0].op != "exp") * weight


def with_shared_exponentials(x: Expr) -> Expr:
    """Terms cancel if their exponents differ by logarithms alone, as two normal densities may."""
    first: dict[Expr, tuple[Expr, Expr]] = {}
    found = []
    for term, weight in terms(expanded(x)).items():
        each = terms(expanded(exponent_of(term))).items()
        logarithms = total(pair for pair in each if pair[0].op == "log")
        rest = without_exponentials(term)
        key = total(pair for pair in each if pair[0].op != "log")
        shared, own = first.setdefault(key, (term / rest, logarithms))
        ratio = product((y.args[0], k) for y, k in terms(logarithms - own).items())
        found.append((rest * shared * ratio, weight))
    whole = total(found)
    return whole if _exponentials_in(whole) < _exponentials_in(x) else x


def _exponentials_in(x: Expr) -> int:
    return sum(y.op == "exp" for y in (x, *x.below))


def as_fraction(x: Expr) -> tuple[Expr, Expr]:
    weight, rest = scaled(together(x))
    below = product((base, -k) for base, k in factors(rest).items() if k < 0)
    return rest * below * weight, below if rest is not ONE else ONE
