"""What each elementwise primitive means on symbolic arrays."""

import typing
from collections.abc import Callable
from functools import partial
from typing import Any

from ...ir.primitives import PRIMITIVES, Kind
from ..outcomes import OutOfReach
from ..terms import ONE, ZERO, Term, term, where
from .dims import broadcast
from .numbers import Complex, Real, conj, divide, exp, imaginary_part, nonzero, real_part
from .special import SpecialFunctions
from .tensors import At, Field, Tensor, as_tensor, project

_ANY_FIELD: dict[str, Callable[..., Term]] = {
    "add": Term.__add__,
    "subtract": Term.__sub__,
    "minus_top": Term.__sub__,
    "multiply": Term.__mul__,
    "negative": Term.__neg__,
    "divide": divide,
    "times": partial(term, "times"),
    "reciprocal": lambda x: divide(ONE, x),
    "square": lambda x: x * x,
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
_KEEPS_BOOLEANS = ("multiply", "maximum", "minimum", "abs", "zeros_like", "ones_like")


def mapped(function: Callable[..., Term], field: Field, *args: Tensor) -> Tensor:
    def entry(at: At) -> Term:
        return function(*[arg.entry(project(at, arg.shape)) for arg in args])

    return Tensor(broadcast(*[arg.shape for arg in args]), field, entry)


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
    return mapped(real_part if name == "real" else imaginary_part, Field.REAL, x)


def elementwise(name: str, *args: Any) -> Tensor:
    if name in ("where", "clip"):
        return _select(*args) if name == "where" else _clip(*args)
    if name == "nan_to_num" or (name == "real_if_close" and not as_tensor(args[0]).is_complex):
        return as_tensor(args[0])  # in exact arithmetic whatever is defined is finite
    if name in _LOGICAL:
        return mapped(_LOGICAL[name], Field.BOOLEAN, *(cast(x, Field.BOOLEAN) for x in args))
    tensors = [as_tensor(arg) for arg in args]
    if name in ("conj", "real", "imag"):
        return _part(name, *tensors)
    field = max(x.field for x in tensors)
    if field is Field.BOOLEAN and name in ("add", "subtract", "negative"):
        raise OutOfReach("NumPy does not add or subtract booleans as numbers")
    meaning = _meaning(name, Complex() if field is Field.COMPLEX else Real())
    if PRIMITIVES[name].kind is Kind.PREDICATE or (
        field is Field.BOOLEAN and name in _KEEPS_BOOLEANS
    ):
        return mapped(meaning, Field.BOOLEAN, *tensors)
    return mapped(meaning, Field.REAL if name == "abs" else max(field, Field.REAL), *tensors)


def is_modelled(name: str) -> bool:
    return name in _ANY_FIELD or hasattr(Real, name) or hasattr(SpecialFunctions, name)


def _meaning(name: str, numbers: Real) -> Callable[..., Term]:
    if name in _ANY_FIELD:
        return _ANY_FIELD[name]
    if name in _CALLS:
        return partial(numbers.call, name)
    if name.startswith("arc") and name != "arctan2":
        return partial(numbers.inverse_function, f"a{name[3:]}")
    method = getattr(numbers, name, None) or getattr(SpecialFunctions(numbers), name, None)
    if not callable(method):
        raise OutOfReach(f"the provers do not model '{name}'")
    return typing.cast(Callable[..., Term], method)
