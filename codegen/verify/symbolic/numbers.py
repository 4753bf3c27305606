"""What the elementary functions mean on one real or complex number, and where they are defined."""

import math
from functools import partial
from typing import Any

import sympy

from ..terms import HALF, ONE, ZERO, I, Term, constant, given, term, where

nonzero, conj, exp = (partial(term, op) for op in ("nonzero", "conj", "exp"))


def positive(x: Term) -> Term:
    sign = term("sign", x)
    return (sign * sign + sign) * HALF


def nonnegative(x: Term) -> Term:
    return ONE - positive(-x)


def whole(x: Term) -> Term:
    return ONE - nonzero(term("fraction", x))


def summands(x: Term) -> list[Term]:
    return [y for arg in x.args for y in summands(arg)] if x.op == "add" else [x]


def real_part(x: Term) -> Term:
    return (x + conj(x)) * HALF


def imaginary_part(x: Term) -> Term:
    return (conj(x) - x) * I * HALF


def _whole_power(x: Term, exponent: Any) -> Term:
    if x.rational is not None and abs(exponent) <= 1000 and (x.rational != 0 or exponent >= 0):
        return constant(x.rational**exponent)
    value = term("power", x, data=sympy.Integer(exponent))
    return given(nonzero(x), value) if exponent < 0 else value


def divide(x: Term, y: Term) -> Term:
    return x * _whole_power(y, -1)


class Real:
    """Each public method is the primitive of its name."""

    is_complex = False

    def compare(self, x: Term, y: Term) -> Term:
        return term("sign", x - y)

    def abs(self, x: Term) -> Term:
        return term("sign", x) * x

    def sign(self, x: Term) -> Term:
        return term("sign", x)

    def log(self, x: Term) -> Term:
        return given(positive(x), term("log", x))

    def exp(self, x: Term) -> Term:
        """exp(xlogy(c, u) + rest) is u**c * exp(rest) at u = 0 too, as it is in floating point."""
        rest, powers = ZERO, []
        for part in summands(x):
            match part:
                case Term("times", (c, Term("given", (_, Term("log", (u,)))))):
                    powers.append(where(nonzero(u), exp(part), self.general_power(u, c)))
                case _:
                    rest += part
        return math.prod(powers, start=exp(rest)) if powers else exp(x)

    def root(self, x: Term, exponent: Any) -> Term:
        return given(
            nonnegative(x) if exponent > 0 else positive(x), term("root", x, data=exponent)
        )

    def general_power(self, x: Term, y: Term) -> Term:
        size = exp(y * term("log", x))
        sign = where(positive(x), ONE, given(whole(y), term("parity", y)))
        return where(nonzero(x), sign * size, given(nonnegative(y), ONE - nonzero(y)))

    def inverse_function(self, name: str, x: Term) -> Term:
        value = self.call(name, x)
        if name in ("asin", "acos", "atanh"):  # each end apart, so that each sign is known
            inside = positive if name == "atanh" else nonnegative
            return given(inside(ONE - x), given(inside(ONE + x), value))
        if name == "acosh":  # the second follows, but its slope needs the provers to know it
            return given(nonnegative(x - 1), given(positive(x + 1), value))
        return value

    def call(self, name: str, x: Term) -> Term:
        return term("call", x, data=(name, self.is_complex))

    def power(self, x: Term, y: Term) -> Term:
        if y.rational is None:
            return self.general_power(x, y)
        return _whole_power(x, y.rational) if y.rational.is_Integer else self.root(x, y.rational)

    def sqrt(self, x: Term) -> Term:
        return self.root(x, sympy.S.Half)

    def maximum(self, x: Term, y: Term) -> Term:
        return (x + y + self.compare(x, y) * (x - y)) * HALF

    def minimum(self, x: Term, y: Term) -> Term:
        return (x + y - self.compare(x, y) * (x - y)) * HALF

    # They differ from these only at NaN.
    fmax, fmin = maximum, minimum

    def floor(self, x: Term) -> Term:
        return switching_at(term("fraction", x), term("floor", x))

    def ceil(self, x: Term) -> Term:
        return self.floor(x) + ONE - whole(x)

    def trunc(self, x: Term) -> Term:
        return where(positive(-x), self.ceil(x), self.floor(x))

    def round(self, x: Term, decimals: Term) -> Term:
        """A tie goes to the even neighbour."""
        unit = self.power(constant(10), -decimals)
        raised = divide(x, unit) + HALF
        odd = (ONE - term("parity", raised)) * HALF
        return given(whole(decimals), (self.floor(raised) - whole(raised) * odd) * unit)

    def floor_divide(self, x: Term, y: Term) -> Term:
        return self.floor(divide(x, y))

    def remainder(self, x: Term, y: Term) -> Term:
        return x - y * self.floor_divide(x, y)

    def greater(self, x: Term, y: Term) -> Term:
        sign = self.compare(x, y)
        return (sign * sign + sign) * HALF

    def less(self, x: Term, y: Term) -> Term:
        return self.greater(y, x)

    def greater_equal(self, x: Term, y: Term) -> Term:
        return ONE - self.greater(y, x)

    def less_equal(self, x: Term, y: Term) -> Term:
        return ONE - self.greater(x, y)

    def log1p(self, x: Term) -> Term:
        return self.log(x + 1)

    def log2(self, x: Term) -> Term:
        return divide(self.log(x), term("log", constant(2)))

    def log10(self, x: Term) -> Term:
        return divide(self.log(x), term("log", constant(10)))

    def exp2(self, x: Term) -> Term:
        return exp(x * term("log", constant(2)))

    def logaddexp2(self, x: Term, y: Term) -> Term:
        return self.log2(self.exp2(x) + self.exp2(y))

    def cbrt(self, x: Term) -> Term:
        return self.sign(x) * term("root", x, data=sympy.Rational(1, 3))

    def copysign(self, x: Term, y: Term) -> Term:
        return where(positive(-y), -self.abs(x), self.abs(x))

    def erfc(self, x: Term) -> Term:
        return ONE - self.call("erf", x)

    def ndtr(self, x: Term) -> Term:
        return self.erfc(-divide(x, term("root", constant(2), data=HALF.data))) * HALF

    def logit(self, x: Term) -> Term:
        return self.log(divide(x, ONE - x))

    def xlogy(self, x: Term, y: Term) -> Term:
        return term("times", x, self.log(y))

    def entr(self, x: Term) -> Term:
        return -self.xlogy(x, x)

    def xlog1py(self, x: Term, y: Term) -> Term:
        return self.xlogy(x, y + 1)

    def arctan2(self, y: Term, x: Term) -> Term:
        off_axis = self.sign(y) * term("pi") * HALF - self.call("atan", divide(x, y))
        return where(nonzero(y), off_axis, positive(-x) * term("pi"))

    def logaddexp(self, x: Term, y: Term) -> Term:
        return self.log(exp(x) + exp(y))

    def hypot(self, x: Term, y: Term) -> Term:
        return self.sqrt(x * x + y * y)

    def tan(self, x: Term) -> Term:
        return divide(self.call("sin", x), self.call("cos", x))

    def tanh(self, x: Term) -> Term:
        return divide(self.call("sinh", x), self.call("cosh", x))


class Complex(Real):
    is_complex = True

    def compare(self, x: Term, y: Term) -> Term:
        """By real part, then by imaginary part."""
        first = term("sign", real_part(x - y))
        return first + (ONE - first * first) * term("sign", imaginary_part(x - y))

    def abs(self, x: Term) -> Term:
        return switching_at(x, term("modulus", x))

    def sign(self, x: Term) -> Term:
        return where(nonzero(x), divide(x, self.abs(x)), ZERO)

    def log(self, x: Term) -> Term:
        return given(nonzero(x), term("complex_log", x))

    def root(self, x: Term, exponent: Any) -> Term:
        value = term("complex_root", x, data=exponent)
        return switching_at(x, value) if exponent > 0 else given(nonzero(x), value)

    def floor(self, x: Term) -> Term:
        raise TypeError("a complex number has no floor")

    def round(self, x: Term, decimals: Term) -> Term:
        return Real().round(real_part(x), decimals) + I * Real().round(imaginary_part(x), decimals)

    def general_power(self, x: Term, y: Term) -> Term:
        at_zero = where(nonzero(y), given(positive(real_part(y)), ZERO), ONE)
        return where(nonzero(x), exp(y * self.log(x)), at_zero)

    def inverse_function(self, name: str, x: Term) -> Term:
        gap = x * x + (1 if name in ("atan", "asinh") else -1)
        value = self.call(name, x)
        if name == "atan":  # the provers do not factorise over the complex numbers
            value = given(nonzero(x + I), given(nonzero(x - I), value))
        return given(nonzero(gap), value) if "tan" in name else switching_at(gap, value)


def switching_at(x: Term, value: Term) -> Term:
    """The value, marked as not smooth where x is zero."""
    return where(nonzero(x), value, value)
