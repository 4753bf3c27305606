"""Identities that reach across a sum, a product of entries or an index."""

from ..ir.primitives import PRIMITIVES, Kind
from .algebra import exponent_of, without_exponentials
from .expressions import ONE, Expr, call, exp, factors, log, node, parts, replaced, transformed
from .reading import arguments_of, array_call, literal, name_of

_PICKING = ("getitem", "take", "take_along_axis", "diagonal", "diag")


def moves_entries(x: Expr) -> bool:
    op = PRIMITIVES.get(name_of(x))
    return name_of(x) in _PICKING or bool(op and op.kind is Kind.VIEW)


def _on(x: Expr, operand: Expr) -> Expr:
    return node("array", operand, *x.args[1:], data=x.data)


def _exponent(x: Expr) -> Expr | None:
    return None if exponent_of(x).is_constant else exponent_of(x)


def _shifted(x: Expr) -> Expr:
    """A sum of exponentials, with the largest taken out."""
    if name_of(x) not in ("sum", "mean") or not (power := _exponent(x.args[0])):
        return x
    weights, given = without_exponentials(x.args[0]), arguments_of(x)
    whole = power if weights.is_constant else power + call("zeros_like", weights)

    def largest(keepdims: Expr) -> Expr:
        top = array_call("max", whole, axis=given["axis"], keepdims=keepdims)
        return array_call("stop_gradient", top)

    rest = _on(x, weights * exp(power - largest(literal(True))))
    return exp(largest(given["keepdims"])) * rest


def _logarithm(x: Expr) -> Expr | None:
    """Of an array, by an operation on the logarithms of its operand."""
    if name_of(x) == "softmax":
        return array_call("log_softmax", *x.args)
    if name_of(x) == "prod":
        return array_call("sum", log(call("abs", x.args[0])), *x.args[1:])
    if moves_entries(x) and (name_of(x.args[0]) == "softmax" or _exponent(x.args[0])):
        return _on(x, log(x.args[0]))
    return None


def across_arrays(x: Expr) -> Expr:
    """For the arrays that an elementwise formula divides by, or takes a logarithm or root of."""
    divisors = [y for part in parts(x) for y, k in factors(part).items() if k < 0]
    logged = [part.args[0] for part in parts(x) if part.op in ("log", "log1p")]
    sums = {y for whole in (*divisors, *logged) for y in parts(whole) if y.is_leaf}
    changes = {y: _shifted(y) for y in sums}
    for leaf in (y for y in parts(x) if sums and moves_entries(y)):
        if without_exponentials(leaf.args[0]) is ONE and (power := _exponent(leaf.args[0])):
            changes[leaf] = exp(_on(leaf, power))

    def change(part: Expr) -> Expr:
        if part.op == "log":
            return _logarithm(part.args[0]) or part
        if part.op == "power" and name_of(part.args[0]) == "prod":
            return exp(part.args[1] * (_logarithm(part.args[0]) or log(part.args[0])))
        return part

    return transformed(replaced(x, changes), change)
