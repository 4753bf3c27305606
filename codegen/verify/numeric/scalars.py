"""NumPy's elementwise functions on mpmath's numbers, with IEEE's infinities and NaN."""

import math
import operator
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from contextvars import ContextVar
from fractions import Fraction
from functools import lru_cache, partial, wraps
from typing import Any

from mpmath import mp
from mpmath.libmp import mpf_add, mpf_neg, mpf_sum

# A real number's sign, mantissa, exponent and count of bits. The commonest steps work on these.
Parts = tuple[int, int, int, int]

_REAL, _COMPLEX, _real = mp.mpf, mp.mpc, mp.make_mpf
_ZERO: Parts = mp.zero._mpf_
_MODERATE, _MODERATE_BITS = mp.mpf(10**6), 20
_largest_argument: ContextVar[Any] = ContextVar("largest argument", default=_MODERATE)
# What `finfo(dtype).eps` stands for.
float_epsilon = ContextVar("float epsilon", default=2.0**-52)
_LARGEST_OF_ALL = mp.mpf("1e1000")
_MOST_REMEMBERED = 1 << 15
_PYTHON_NUMBERS = (bool, int, float, complex)


class TooLarge(Exception):
    """A value that would take very long to compute."""


@contextmanager
def whole_range() -> Iterator[None]:
    """Lets functions take any float, where a difference quotient would need too many digits."""
    token = _largest_argument.set(_LARGEST_OF_ALL)
    try:
        yield
    finally:
        _largest_argument.reset(token)


def remembered(function: Callable[..., Any]) -> Callable[..., Any]:
    """For a slow function. A difference quotient asks again for each entry that did not move."""
    known: dict[Any, Any] = {}

    @wraps(function)
    def recall(*args: Any) -> Any:
        bits = [getattr(x, "_mpf_", None) or getattr(x, "_mpc_", x) for x in args]
        found, limit = known.get(key := (mp.prec, *bits)), _largest_argument.get()
        # What was not too large under the lower limit is not under the higher.
        if found is None or not (found[1] is limit or found[1] is _MODERATE):
            if len(known) >= _MOST_REMEMBERED:
                known.clear()
            found = known[key] = function(*args), limit
        return found[0]

    return recall


def number(value: Any) -> Any:
    """A float stands for the decimal that it prints as, or for pi or e."""
    return _number(value, mp.prec) if type(value) in _PYTHON_NUMBERS else _converted(value)


@lru_cache(maxsize=_MOST_REMEMBERED, typed=True)
def _number(value: complex, precision: int) -> Any:
    return _converted(value)


def plain_fraction(value: float) -> Fraction | None:
    """The fraction, such as a third, that a float is nearest to."""
    fraction = Fraction(value).limit_denominator(1000) if abs(value) < 1e6 else None
    return fraction if fraction and float(fraction) == value else None


@lru_cache(maxsize=_MOST_REMEMBERED, typed=True)
def entry(value: Any, precision: int) -> Any:
    """As `number`, but an array's entry may also stand for a fraction, where a kink may lie."""
    is_long = type(value) is float and len(repr(value)) > 16
    fraction = plain_fraction(value) if is_long else None
    return mp.mpf(fraction.numerator) / fraction.denominator if fraction else number(value)


def _converted(value: Any) -> Any:
    if isinstance(value, complex):
        return mp.mpc(number(value.real), number(value.imag))
    if not isinstance(value, float):
        return mp.mpmathify(int(value) if isinstance(value, int) else value)
    named = {math.pi: mp.pi, math.e: mp.e}.get(abs(value))
    return mp.mpf(repr(value)) if named is None else named * (1 if value > 0 else -1)


def is_complex(value: Any) -> bool:
    return isinstance(value, mp.mpc)


def add(*values: Any) -> Any:
    """What is left of a cancellation is rounding, which would take the wrong side of a branch."""
    if len(values) == 2 and type(values[0]) is type(values[1]) is _REAL:
        return _real(_sum_of_two(values[0]._mpf_, values[1]._mpf_))
    parts = [x._mpf_ for x in values if type(x) is _REAL]
    if len(parts) == len(values):
        return _real(_sum(parts))
    pairs = [x._mpc_ if type(x) is _COMPLEX else (mp.mpf(x)._mpf_, _ZERO) for x in values]
    total = _complex_sum(*zip(*pairs, strict=True))
    return mp.make_mpc(total) if _COMPLEX in map(type, values) else _real(total[0])


def _complex_sum(reals: tuple[Parts, ...], imaginaries: tuple[Parts, ...]) -> tuple[Parts, Parts]:
    precision = mp.prec
    real, imaginary = _rounded_sum(reals, precision), _rounded_sum(imaginaries, precision)
    if sizes := [x[2] + x[3] for x in (real, imaginary) if x[1]]:
        least = max(sizes) + precision - 30
        for _, mantissa, exponent, bits in reals + imaginaries:
            if exponent + bits > least and mantissa:
                return _ZERO if real[1] else real, _ZERO if imaginary[1] else imaginary
    return real, imaginary


def _rounded_sum(parts: Sequence[Parts], precision: int) -> Parts:
    total: Parts = (
        mpf_add(*parts, precision, "n") if len(parts) == 2 else mpf_sum(parts, precision, "n")
    )
    return total


def _sum(parts: list[Parts]) -> Parts:
    total = _rounded_sum(parts, precision := mp.prec)
    if total[1]:
        least = total[2] + total[3] + precision - 30
        for _, mantissa, exponent, bits in parts:
            if exponent + bits > least and mantissa:
                return _ZERO
    return total


def _sum_of_two(x: Parts, y: Parts, subtracts: bool = False) -> Parts:
    total: Parts = mpf_add(x, y, precision := mp.prec, "n", subtracts)
    least = total[2] + total[3] + precision - 30
    is_rounding = total[1] and x[1] and y[1] and (x[2] + x[3] > least or y[2] + y[3] > least)
    return _ZERO if is_rounding else total


def subtract(x: Any, y: Any) -> Any:
    if type(x) is type(y) is _REAL:
        return _real(_sum_of_two(x._mpf_, y._mpf_, True))
    return add(x, -y)


def divide(x: Any, y: Any) -> Any:
    if y:
        return x / y
    return mp.nan if is_complex(x * y) else mp.inf * x


def is_finite(x: Any) -> bool:
    if type(x) is _REAL:
        return bool(x._mpf_[1] or not x._mpf_[2])
    return bool(mp.isfinite(x))


def without_pole(value: Any, *args: Any) -> Any:
    """NaN for an infinity that finite arguments gave, so that no later step can absorb it."""
    is_pole = not is_finite(value) and mp.isinf(value) and all(map(is_finite, args))
    return mp.nan if is_pole else value


def require_moderate(x: Any) -> None:
    if type(x) is _REAL and x._mpf_[2] + x._mpf_[3] < _MODERATE_BITS:
        return
    if is_finite(x) and abs(x) > _largest_argument.get():
        raise TooLarge


@remembered
def _library(name: str, x: Any) -> Any:
    if not is_finite(x) and mp.isnan(x):
        return x
    if not name.startswith(("log", "sqrt", "a")):
        require_moderate(x)
    value = getattr(mp, name)(x)
    # On these branch cuts mpmath takes the other side than NumPy does for a zero with no sign.
    if name in ("asin", "acos", "atanh") and is_complex(x) and x.imag == 0 and x.real > 1:
        return mp.conj(value)
    if name in ("asinh", "atan") and is_complex(x) and x.real == 0 and x.imag < -1:
        return -mp.conj(value)
    return mp.nan if is_complex(value) and not is_complex(x) else value


@remembered
def _power(x: Any, y: Any) -> Any:
    require_moderate(y)
    if x == 0 and y != 0:
        return x if y.real > 0 else divide(mp.one, x * y)
    value = x**y
    return mp.nan if is_complex(value) and not is_complex(x * y) else value


def _times_logarithm(name: str, x: Any, y: Any) -> Any:
    return x if x == 0 and not mp.isnan(y) else x * _library(name, y)


def _floor(x: Any) -> Any:
    """What rounding has left just under a whole number is that number."""
    if is_complex(x):
        raise TypeError("a complex number has no floor")
    return mp.nint(x) if add(x, -mp.nint(x)) == 0 else mp.floor(x)


def _round(x: Any, decimals: Any) -> Any:
    if is_complex(x):
        return mp.mpc(_round(x.real, decimals.real), _round(x.imag, decimals.real))
    if not mp.isint(decimals):
        return mp.nan
    raised = x * _power(mp.mpf(10), decimals) + 0.5
    nearest = _floor(raised)
    return (nearest - (nearest % 2 if add(raised, -nearest) == 0 else 0)) / 10**decimals


def _gap(x: Parts, y: Parts) -> Parts:
    """A number with the sign of x - y. Where one is far larger, there is no need to subtract."""
    excess = x[2] + x[3] - y[2] - y[3]
    if x[1] and (y == _ZERO or (y[1] and (x[0] != y[0] or excess > 1))):
        return x
    return mpf_neg(y) if y[1] and x[1] and excess < -1 else _sum_of_two(x, y, True)


def _comparing(compare: Callable[[Any, Any], bool]) -> Callable[[Any, Any], bool]:
    """Complex numbers compare by real part first."""

    def test(x: Any, y: Any) -> bool:
        if type(x) is type(y) is _REAL:
            sign, mantissa, exponent, _ = _gap(x._mpf_, y._mpf_)
            if mantissa or not exponent:  # it is finite
                return compare(1 - 2 * sign if mantissa else 0, 0)
        elif type(x) is type(y) is _COMPLEX:
            (a, b), (c, d) = x._mpc_, y._mpc_
            real, imaginary = _complex_sum((a, mpf_neg(c)), (b, mpf_neg(d)))
            sign, mantissa, exponent, _ = imaginary if real == _ZERO else real
            if mantissa or not exponent:
                return compare(1 - 2 * sign if mantissa else 0, 0)
        gap = mp.zero if x == y else add(x, -y)
        return bool(compare(gap.real if gap.real != 0 else gap.imag, 0))

    return test


PREDICATES: dict[str, Callable[..., Any]] = {
    "less": _comparing(operator.lt),
    "less_equal": _comparing(operator.le),
    "greater": _comparing(operator.gt),
    "greater_equal": _comparing(operator.ge),
    "equal": _comparing(operator.eq),
    "not_equal": _comparing(operator.ne),
    "logical_and": lambda x, y: bool(x and y),
    "logical_or": lambda x, y: bool(x or y),
    "logical_not": operator.not_,
    "isfinite": is_finite,
    "isinf": mp.isinf,
    "isnan": mp.isnan,
}


def maximum(x: Any, y: Any) -> Any:
    return x if PREDICATES["greater"](x, y) or (not is_finite(x) and mp.isnan(x)) else y


def minimum(x: Any, y: Any) -> Any:
    return -maximum(-x, -y)


_SAME_NAME = "sqrt exp expm1 log log1p log10 sin cos tan sinh cosh tanh erf erfc"

FUNCTIONS: dict[str, Callable[..., Any]] = {
    **{name: partial(_library, name) for name in _SAME_NAME.split()},
    **{
        f"arc{x}": partial(_library, f"a{x}") for x in ("sin", "cos", "tan", "sinh", "cosh", "tanh")
    },
    "add": add,
    "subtract": subtract,
    "multiply": operator.mul,
    "times": lambda x, y: x * y if x else x,
    "divide": divide,
    "power": _power,
    "floor_divide": lambda x, y: _floor(divide(x, y)),
    "remainder": lambda x, y: add(x, -y * _floor(divide(x, y))),
    "maximum": maximum,
    "minimum": minimum,
    "fmax": lambda x, y: y if mp.isnan(x) else x if mp.isnan(y) else maximum(x, y),
    "fmin": lambda x, y: -FUNCTIONS["fmax"](-x, -y),
    "floor": _floor,
    "ceil": lambda x: -_floor(-x),
    "trunc": lambda x: mp.sign(x) * _floor(abs(x)),
    "round": _round,
    "logaddexp": lambda x, y: add(maximum(x, y), mp.log1p(_library("exp", -abs(x - y)))),
    "exp2": lambda x: _library("exp", x * mp.ln2),
    "ndtr": lambda x: _library("erfc", -x / mp.sqrt(2)) / 2,
    "logit": lambda x: _library("log", divide(x, 1 - x)),
    "xlogy": partial(_times_logarithm, "log"),
    "xlog1py": partial(_times_logarithm, "log1p"),
    "entr": lambda x: -mp.inf if x < 0 else -_times_logarithm("log", x, x),
    "logaddexp2": lambda x, y: FUNCTIONS["logaddexp"](x * mp.ln2, y * mp.ln2) / mp.ln2,
    "cbrt": lambda x: mp.sign(x) * mp.cbrt(abs(x)),
    "copysign": lambda x, y: -abs(x) if y < 0 else abs(x),
    "arctan2": mp.atan2,
    "hypot": mp.hypot,
    "negative": operator.neg,
    "reciprocal": lambda x: divide(mp.one, x),
    "square": lambda x: x * x,
    "abs": abs,
    "sign": mp.sign,
    "log2": lambda x: _library("log", x) / mp.ln2,
    "zeros_like": lambda _: mp.zero,
    "ones_like": lambda _: mp.one,
    "conj": mp.conj,
    "real": mp.re,
    "imag": mp.im,
}
