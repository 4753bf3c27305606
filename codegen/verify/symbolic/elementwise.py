"""What each elementwise primitive means, and where it is defined."""

import inspect
from collections.abc import Callable
from functools import partial
from typing import Any

import sympy

from ..outcomes import OutOfReach
from ..terms import HALF, ONE, ZERO, I, Term, constant, given, term, where
from .dims import broadcast
from .tensors import At, Field, Tensor, as_tensor

nonzero, conj, exp = (partial(term, op) for op in ("nonzero", "conj", "exp"))


def positive(x: Term) -> Term:
    sign = term("sign", x)
    return (sign * sign + sign) * HALF


def _nonnegative(x: Term) -> Term:
    return ONE - positive(-x)


def real_part(x: Term) -> Term:
    return (x + conj(x)) * HALF


def _imaginary_part(x: Term) -> Term:
    return (conj(x) - x) * I * HALF


def _whole_power(x: Term, exponent: Any) -> Term:
    if x.rational is not None and abs(exponent) <= 1000 and (x.rational != 0 or exponent >= 0):
        return constant(x.rational**exponent)
    value = term("power", x, data=sympy.Integer(exponent))
    return given(nonzero(x), value) if exponent < 0 else value


def divide(x: Term, y: Term) -> Term:
    return x * _whole_power(y, -1)


class _Real:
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

    def root(self, x: Term, exponent: Any) -> Term:
        return given(
            _nonnegative(x) if exponent > 0 else positive(x), term("root", x, data=exponent)
        )

    def general_power(self, x: Term, y: Term) -> Term:
        size = exp(y * term("log", x))
        whole = ONE - nonzero(term("fraction", y))
        sign = where(positive(x), ONE, given(whole, term("parity", y)))
        return where(nonzero(x), sign * size, given(_nonnegative(y), ONE - nonzero(y)))

    def inverse_function(self, name: str, x: Term) -> Term:
        gap = ONE - x * x
        domains = {
            "asin": _nonnegative(gap),
            "acos": _nonnegative(gap),
            "atanh": positive(gap),
            "acosh": _nonnegative(x - 1),
        }
        value = self.call(name, x)
        return given(domains[name], value) if name in domains else value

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

    def gammaln(self, x: Term) -> Term:
        return self._of_gamma(-ONE, x)

    def digamma(self, x: Term) -> Term:
        return self._of_gamma(ZERO, x)

    def polygamma(self, n: Term, x: Term) -> Term:
        whole = ONE - nonzero(term("fraction", n))
        return given(_nonnegative(n), given(whole, self._of_gamma(n, x)))

    def _of_gamma(self, order: Term, x: Term) -> Term:
        if self.is_complex:
            raise OutOfReach("the provers take the gamma function of real values only")
        no_pole = where(positive(x), ONE, nonzero(term("fraction", x)))
        return given(no_pole, term("polygamma", order, x))

    def logaddexp(self, x: Term, y: Term) -> Term:
        return self.log(exp(x) + exp(y))

    def hypot(self, x: Term, y: Term) -> Term:
        return self.sqrt(x * x + y * y)

    def tan(self, x: Term) -> Term:
        return divide(self.call("sin", x), self.call("cos", x))

    def tanh(self, x: Term) -> Term:
        return divide(self.call("sinh", x), self.call("cosh", x))


class _Complex(_Real):
    is_complex = True

    def compare(self, x: Term, y: Term) -> Term:
        """By real part, then by imaginary part."""
        first = term("sign", real_part(x - y))
        return first + (ONE - first * first) * term("sign", _imaginary_part(x - y))

    def abs(self, x: Term) -> Term:
        return switching_at(x, term("modulus", x))

    def sign(self, x: Term) -> Term:
        return where(nonzero(x), divide(x, self.abs(x)), ZERO)

    def log(self, x: Term) -> Term:
        return given(nonzero(x), term("complex_log", x))

    def root(self, x: Term, exponent: Any) -> Term:
        value = term("complex_root", x, data=exponent)
        return switching_at(x, value) if exponent > 0 else given(nonzero(x), value)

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


_ANY_FIELD: dict[str, Callable[..., Term]] = {
    "add": Term.__add__,
    "subtract": Term.__sub__,
    "multiply": Term.__mul__,
    "negative": Term.__neg__,
    "divide": divide,
    "times": partial(term, "times"),
    "reciprocal": lambda x: divide(ONE, x),
    "square": lambda x: x * x,
    "exp": exp,
    "expm1": lambda x: exp(x) - 1,
    "equal": lambda x, y: ONE - nonzero(x - y),
    "not_equal": lambda x, y: nonzero(x - y),
    "zeros_like": lambda _: ZERO,
    "ones_like": lambda _: ONE,
    # In exact arithmetic whatever is defined is finite.
    "isfinite": lambda x: term("not_finite", x) + 1,
    "isinf": partial(term, "not_finite"),
    "isnan": partial(term, "not_finite"),
}
_LOGICAL: dict[str, Callable[..., Term]] = {
    "logical_and": Term.__mul__,
    "logical_or": lambda x, y: x + y - x * y,
    "logical_not": lambda x: ONE - x,
}
_CALLS = ("sin", "cos", "sinh", "cosh", "erf")
_COMPARISONS = ("less", "less_equal", "greater", "greater_equal", "equal", "not_equal")
_BOOLEAN_RESULT = (*_COMPARISONS, *_LOGICAL, "isfinite", "isinf", "isnan")
_KEEPS_BOOLEANS = ("multiply", "maximum", "minimum", "abs", "zeros_like", "ones_like")


def mapped(function: Callable[..., Term], field: Field, *args: Tensor) -> Tensor:
    def entry(at: At) -> Term:
        return function(*(arg.broadcast_entry(at) for arg in args))

    return Tensor(broadcast(*(arg.shape for arg in args)), field, entry)


def cast(value: Any, field: Field) -> Tensor:
    x = as_tensor(value)
    if field >= x.field:
        return x if field is x.field else Tensor(x.shape, field, x.entry)
    return mapped(nonzero if field is Field.BOOLEAN else real_part, field, x)


def _select(condition: Any, *arms: Any) -> Tensor:
    tensors = [as_tensor(arm) for arm in arms]
    return mapped(where, max(x.field for x in tensors), cast(condition, Field.BOOLEAN), *tensors)


def _clip(x: Any, low: Any, high: Any) -> Tensor:
    raised = x if low is None else elementwise("maximum", x, low)
    return as_tensor(raised if high is None else elementwise("minimum", raised, high))


def _part(name: str, x: Tensor) -> Tensor:
    if not x.is_complex:
        return mapped(lambda entry: entry * 0, x.field, x) if name == "imag" else x
    if name == "conj":
        return mapped(conj, Field.COMPLEX, x)
    return mapped(real_part if name == "real" else _imaginary_part, Field.REAL, x)


def elementwise(name: str, *args: Any) -> Tensor:
    if name in ("where", "clip"):
        return _select(*args) if name == "where" else _clip(*args)
    if name in _LOGICAL:
        return mapped(_LOGICAL[name], Field.BOOLEAN, *(cast(x, Field.BOOLEAN) for x in args))
    tensors = [as_tensor(arg) for arg in args]
    if name in ("conj", "real", "imag"):
        return _part(name, *tensors)
    field = max(x.field for x in tensors)
    if field is Field.BOOLEAN and name in ("add", "subtract", "negative"):
        raise OutOfReach("NumPy does not add or subtract booleans as numbers")
    meaning = _meaning(name, _Complex() if field is Field.COMPLEX else _Real())
    if name in _BOOLEAN_RESULT or (field is Field.BOOLEAN and name in _KEEPS_BOOLEANS):
        return mapped(meaning, Field.BOOLEAN, *tensors)
    return mapped(meaning, Field.REAL if name == "abs" else max(field, Field.REAL), *tensors)


def _meaning(name: str, numbers: _Real) -> Callable[..., Term]:
    if name in _ANY_FIELD:
        return _ANY_FIELD[name]
    if name in _CALLS:
        return partial(numbers.call, name)
    if name.startswith("arc") and name != "arctan2":
        return partial(numbers.inverse_function, f"a{name[3:]}")
    method = getattr(numbers, name, None)
    if not inspect.ismethod(method):
        raise OutOfReach(f"the provers do not model '{name}'")
    return method
