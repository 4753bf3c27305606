"""The dtype of a primitive's result."""

from __future__ import annotations

from collections.abc import Callable

from .. import types
from ..types import DOUBLE, DType, Holds, Is
from .calls import (
    Call,
    as_array,
    dtype_given,
)


def _asked(call: Call, otherwise: DType) -> DType:
    return otherwise if call["dtype"].is_(Is.NONE) else dtype_given(call["dtype"])


def usual(call: Call) -> DType:
    """Floats stay as they are, though a library may widen narrow ones."""
    found = types.promoted(call.data)
    bits = [x for x in found.precision or () if isinstance(x, int)]
    if found.holds != Holds.FLOAT or not found.precision or max(bits, default=64) < 64:
        holds = Holds.FLOAT if found.holds == Holds.FLOAT else Holds.ANY
        found = DType(holds, None, found.field)
    return _asked(call, found)


def promoted(call: Call) -> DType:
    return types.promoted(map(as_array, call.data))


def joined(call: Call) -> DType:
    return (
        types.promoted(map(as_array, call.args[0].inner))
        if call.args[0].is_(Is.SEQUENCE)
        else call.first.dtype
    )


def as_first(call: Call) -> DType:
    return call.first.dtype


def summed(call: Call) -> DType:
    found = call.first.dtype
    if found.holds != Holds.FLOAT:
        found = DType(found.holds & Holds.FLOAT | Holds.INT, None, found.field)
    return _asked(call, found)


def averaged(call: Call) -> DType:
    return _asked(call, quotient(call.first.dtype))


def real(call: Call) -> DType:
    return usual(call)._replace(field=frozenset())


def maybe_complex(call: Call) -> DType:
    return usual(call)._replace(field=None)


def always(dtype: DType) -> Callable[[Call], DType]:
    return lambda _: dtype


def floats_unless_asked(call: Call) -> DType:
    return _asked(call, types.FLOAT64)


# Of an elementwise result, from the dtype that its operands are promoted to


def quotient(dtype: DType) -> DType:
    is_whole = not dtype.holds & Holds.FLOAT
    return DType(Holds.FLOAT, DOUBLE, dtype.field) if is_whole else types.floating(dtype)


def perhaps_real(dtype: DType) -> DType:
    return dtype._replace(field=None) if dtype.field else dtype


def or_floats(dtype: DType) -> DType:
    """An integer to a negative power is a float in Python."""
    return dtype if dtype.holds == Holds.FLOAT else DType(Holds.ANY, None, dtype.field)


def magnitude(dtype: DType) -> DType:
    return dtype._replace(field=frozenset())


def special(dtype: DType) -> DType:
    """SciPy's functions have no loops for narrow floats, or widen them beside a number."""
    found = types.floating(dtype)
    narrow = any(isinstance(x, int) and x < 64 for x in found.precision or ())
    return found._replace(precision=None) if narrow else found


def truths(_: DType) -> DType:
    return types.BOOLEAN
