"""Exponentials and logarithms as polynomials, which a loop evaluates on several entries at once."""

import math
from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np
from llvmlite import ir
from numba.extending import overload, register_jitable

from .native_scalars import instruction, select


class _Format(NamedTuple):
    real: Any
    digits: int
    bias: int
    exp_terms: tuple[Any, ...]  # of (exp(r) - 1 - r) / r**2, the highest first
    log_terms: tuple[Any, ...]  # of (2 * arctanh(s) - 2 * s) / s**3, in s**2
    ln2: tuple[Any, Any]  # the first part has few digits, so that its multiples are exact
    reach: Any  # beyond which exp is 0 or infinite


def _format(real: Any, exp_degree: int, log_degree: int, reach: float) -> _Format:
    exp_terms = tuple(real(1 / math.factorial(n)) for n in range(exp_degree, 1, -1))
    log_terms = tuple(real(2 / n) for n in range(log_degree, 1, -2))
    limits, ln2 = np.finfo(real), (real(0.693359375), real(-2.1219444005469058e-4))
    return _Format(real, limits.nmant, limits.maxexp - 1, exp_terms, log_terms, ln2, real(reach))


_FORMATS = {32: _format(np.float32, 7, 9, 105.0), 64: _format(np.float64, 13, 21, 750.0)}
_INLINED = {"fastmath": {"contract"}, "forceinline": True, "error_model": "numpy"}


def _in_kernels(build: Callable[[_Format], Any]) -> Callable[[Any], Any]:
    """The function is the one that `build` gives for the precision of its argument."""

    def register(function: Any) -> Any:
        overload(function, _INLINED, strict=False)(lambda x: build(_FORMATS[x.bitwidth]))
        return function

    return register


def _width(value: Any) -> int:
    return 32 if isinstance(value.type, ir.FloatType) else 64


def _emit_power(builder: Any, k: Any) -> Any:
    whole, form = ir.IntType(_width(k)), _FORMATS[_width(k)]
    # Adding 2 ** digits leaves a whole number in the lowest bits, from where it moves up.
    biased = builder.fadd(k, ir.Constant(k.type, 2.0**form.digits + form.bias))
    bits = builder.shl(builder.bitcast(biased, whole), whole(form.digits))
    return builder.bitcast(bits, k.type)


@instruction(_emit_power)
def _power_of_two(k: Any) -> Any:
    return np.exp2(k)


def _emit_exponent(builder: Any, x: Any) -> Any:
    whole, form = ir.IntType(_width(x)), _FORMATS[_width(x)]
    big = ir.Constant(x.type, 2.0**form.digits)
    bits = builder.lshr(builder.bitcast(x, whole), whole(form.digits))
    biased = builder.bitcast(builder.or_(bits, builder.bitcast(big, whole)), x.type)
    return builder.fsub(biased, ir.Constant(x.type, 2.0**form.digits + form.bias))


@instruction(_emit_exponent)
def _exponent_of(x: Any) -> Any:
    return np.floor(np.log2(x))


def _reduction(form: _Format) -> Any:
    real, _, _, (first_term, *others), _, (high, low), _ = form
    rounding, terms = real(1.5 * 2.0**form.digits), tuple(others)

    @register_jitable(**_INLINED)
    def reduced(x: Any) -> Any:
        """The whole number k and the small `growth` for which exp(x) = (1 + growth) * 2 ** k."""
        k = x * real(1 / math.log(2)) + rounding - rounding
        r = x - k * high - k * low
        total = first_term
        for term in terms:
            total = total * r + term
        return k, r + r * r * total

    return reduced


def _exponential(form: _Format, less_one: bool) -> Any:
    real, reach, reduced = form.real, form.reach, _reduction(form)
    rounding = real(1.5 * 2.0**form.digits)

    def evaluate(x: Any) -> Any:
        capped = select(x > reach, reach, x)
        k, growth = reduced(select(capped < -reach, -reach, capped))
        half = k * real(0.5) + rounding - rounding  # 2 ** k itself may be out of range
        first, second = _power_of_two(half), _power_of_two(k - half)
        if less_one:
            return select(x == 0, x, (growth * first + (first - _power_of_two(half - k))) * second)
        return (growth * first + first) * second

    return evaluate


def _hyperbolic_tangent(form: _Format) -> Any:
    real, reduced = form.real, _reduction(form)

    def evaluate(x: Any) -> Any:
        k, growth = reduced(real(2) * select(abs(x) > real(20), real(20), abs(x)))
        scale = _power_of_two(k)
        rise = growth * scale + (scale - real(1))
        return math.copysign(rise / (rise + real(2)), x)

    return evaluate


def _logarithm(form: _Format) -> Any:
    real, digits, _, _, terms, (high, low), _ = form
    tiny, huge = np.finfo(real).tiny, real(2.0 ** (form.bias - 2))

    def evaluate(x: Any) -> Any:
        shift = select(x < tiny, real(digits), select(x > huge, real(-4), real(0)))
        normal = x * _power_of_two(shift)
        k = _exponent_of(normal * real(math.sqrt(2)))
        gap = normal * _power_of_two(-k) - real(1)
        s = gap / (gap + real(2))
        total = real(0)
        for term in terms:
            total = total * (s * s) + term
        found = (k - shift) * high + (gap - (s * (gap - s * s * total) - (k - shift) * low))
        beyond = select(x == 0, real(-np.inf), select(x < 0, real(np.nan), x))
        return select((x > 0) & (x < np.inf), found, beyond)

    return evaluate


@_in_kernels(lambda form: _exponential(form, less_one=False))
def vector_exp(x: Any) -> Any:
    return np.exp(x)


@_in_kernels(lambda form: _exponential(form, less_one=True))
def vector_expm1(x: Any) -> Any:
    return np.expm1(x)


@_in_kernels(_logarithm)
def vector_log(x: Any) -> Any:
    return np.log(x)


@register_jitable(forceinline=True, error_model="numpy")
def vector_log1p(x: Any) -> Any:
    one = type(x)(1)
    rounded = one + x
    found = vector_log(rounded)
    corrected = found + (x - (rounded - one)) / rounded
    return select(rounded == one, x, select(abs(found) < np.inf, corrected, found))


@_in_kernels(_hyperbolic_tangent)
def vector_tanh(x: Any) -> Any:
    return np.tanh(x)


@register_jitable(forceinline=True, error_model="numpy")
def vector_logaddexp(x: Any, y: Any) -> Any:
    gap = select(x == y, type(x)(0), -abs(x - y))
    return select(x > y, x, y) + vector_log1p(vector_exp(gap))
