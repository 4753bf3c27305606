"""Finds the type of a library call that has no type rule, by trying the call on small arrays.

A library's Python asks about ranks and dtypes at every turn, and both answers to each question
would have to be read. What was found this way is checked at run time.
"""

from collections.abc import Callable, Sequence
from contextlib import suppress
from typing import Any

import numpy as np

from ..ir import shapes, types
from ..ir.types import DType, Holds, Is, Type
from ..support.updates import form_of_value

_SIZES = (1, 2, 3)


def _dtype(known: DType) -> np.dtype[Any] | None:
    """The usual one of those that it may be, if they all hold the same kind of number."""
    if known.holds != Holds.FLOAT:
        return {Holds.BOOL: np.dtype(bool), Holds.INT: np.dtype(int)}.get(known.holds)
    bits: Any = max(known.precision or (), default=64, key=str)
    if len(known.precision or ()) > 1 or type(bits) is not int:
        return None
    if known.field == types.COMPLEX:
        return np.dtype(f"complex{2 * max(bits, 32)}")
    return np.dtype(f"float{bits}") if known.field == frozenset() else None


def is_vague(known: Type) -> bool:
    if known.is_(Is.TUPLE) and known.items is not None:
        return any(map(is_vague, known.items))
    return known.rank is None or _dtype(known.dtype) is None


def _sample(known: Type, size: int) -> Any:
    if known.constant:
        return known.constant.value
    if known.is_(Is.TUPLE) and known.items is not None:
        return tuple(_sample(x, size) for x in known.items)
    if known.rank is None:
        raise TypeError("its rank is not known")
    shape, dtype = (size,) * known.rank, _dtype(known.dtype) or np.dtype(float)
    steps = np.arange(size**known.rank).reshape(shape)
    if dtype.kind in "fc":  # a matrix is positive definite
        found = (steps + steps.T + 1) / (4 * steps.size) + (np.eye(size) if known.rank == 2 else 0)
    else:
        found = steps % size if known.rank else np.array(size)
    found = np.asarray(found, dtype)
    return found if known.may_be(Is.ARRAY) else found.item() if known.is_(Is.NUMBER) else found[()]


def _is_exact(known: Type) -> bool:
    """Whether its samples have the very dtype that it has."""
    if known.constant or known.items is not None:
        return all(map(_is_exact, known.items or ()))
    is_narrow = known.dtype.holds == Holds.INT and known.dtype.precision not in (
        types.DOUBLE,
        set(),
    )
    return _dtype(known.dtype) is not None and not is_narrow


def type_of_form(form: Any) -> Type:
    if isinstance(form, list):
        return Type(Is.TUPLE, items=tuple(map(type_of_form, form)))
    rank, *name = form
    dtype = types.dtype_of(np.dtype(*name)) if name else DType()
    return Type(Is.ARRAY if rank else Is.NUMERIC, dtype, shapes.of_rank(rank))


def form_of_result(
    compute: Callable[[Sequence[Any]], Any], given: Sequence[Type], values: Sequence[Any]
) -> Any:
    """As `form_of_value` gives it, if it is the same for all sizes. Else None.

    `values` has each argument that is known, and None for the others.
    """
    pairs = [*zip(given, values, strict=True)]
    has_dtype = all(_is_exact(known) or value is not None for known, value in pairs)
    forms = []
    for size in _SIZES:
        with suppress(Exception):
            args = [_sample(known, size) if value is None else value for known, value in pairs]
            forms.append(form_of_value(compute(args), has_dtype))
    return forms[0] if len(forms) > 1 and all(x == forms[0] for x in forms) else None
