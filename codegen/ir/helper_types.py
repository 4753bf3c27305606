"""The type rules of the checks and conversions that a compiled function calls.

Where one has nothing to do, it gives its argument's own type, or a constant, and so folds away.
"""

import sys
from collections.abc import Callable

from ..support.patterns import check_pattern
from . import types
from .graph import Const
from .shapes import as_number as as_count
from .type_rules import as_array
from .types import Holds, Is, Type

_PASSED, _FALSE = types.of_constant(Const(None)), types.of_constant(Const(False))


def _dtype(dtype: types.DType) -> Type:
    return types.OTHER._replace(subject=Type(Is.ARRAY, dtype))


def _fits(result: Type, target: Type) -> bool:
    same = result.dtype == target.dtype and result.dtype.holds in (Holds.FLOAT, Holds.BOOL)
    return result.is_(Is.NUMPY) and same and result.has_shape_of(target)


def in_place(result: Type, target: Type, least_ndim: Type = _FALSE) -> Type:
    is_number = least_ndim.value == Const(1) and target.rank == 0
    if (
        is_number
        or not target.may_be(Is.ARRAY | Is.FOREIGN)
        or (_fits(result, target) and result.is_(Is.ARRAY))
    ):
        return result
    return (
        target._replace(value=None)
        if target.is_(Is.ARRAY)
        else types.either(result, target)._replace(value=None)
    )


def unlisted(value: Type) -> Type:
    if not value.may_be(Is.SEQUENCE):
        return value
    return as_array(value) if value.is_(Is.SEQUENCE) else Type(value.kind & ~Is.SEQUENCE | Is.ARRAY)


def common_dtype(*values: Type, integers: Type = _FALSE) -> Type:
    found = types.promoted(
        x if x.is_(Is.NUMERIC) else as_array(x) for x in values if not x.is_(Is.NONE)
    )
    known = (
        found.holds == Holds.FLOAT
        and found.precision
        and not any(x.may_be(Is.NONE) for x in values)
    )
    return _dtype(found if known else types.DType(Holds.FLOAT if integers is _FALSE else Holds.ANY))


def chosen_of(_: Type, items: Type) -> Type:
    if items.is_(Is.LIST | Is.TUPLE):
        return types.common(items.inner)._replace(value=None)
    return types.numeric(items.dtype, None) if items.is_(Is.ARRAY) else types.UNKNOWN


def as_number(_: Type, value: Type) -> Type:
    return value if value.is_(Is.NUMBER) and not value.dtype.holds & Holds.BOOL else types.NUMBER


def as_integer(_: Type, value: Type) -> Type:
    return value if value.is_(Is.NUMBER) and value.is_integer else types.INTEGER


def require_floats(target: Type) -> Type:
    is_fit = not target.may_be(Is.ARRAY) or target.dtype.holds == Holds.FLOAT
    return _PASSED if is_fit else types.UNKNOWN


def require_separate(_: Type, changed: Type, *others: Type) -> Type:
    is_alone = changed.is_fixed or (changed.is_(Is.ARRAY) and all(x.is_fixed for x in others))
    return _PASSED if is_alone else types.UNKNOWN


def _holds_no_array(value: Type) -> bool:
    return value.is_fixed or (value.is_(Is.CONTAINER) and all(map(_holds_no_array, value.inner)))


def overlaps(value: Type, changed: Type) -> Type:
    is_apart = value.is_fixed or changed.is_fixed
    is_apart |= changed.is_(Is.NUMERIC) and _holds_no_array(value)
    return _FALSE if is_apart else types.FLAG


def is_held_twice(container: Type, item: Type) -> Type:
    return _FALSE if item.is_fixed or not container.may_be(Is.CONTAINER) else types.FLAG


def identity_of_view(part: Type, *_: Type) -> Type:
    return types.UNKNOWN if part.may_be(Is.ARRAY) else _PASSED


def is_one_object(*identities: Type) -> Type:
    return _FALSE if any(x.is_(Is.NONE) for x in identities) else types.FLAG


def check_shapes(_: Type, patterns: Type, /, **arrays: Type) -> Type:
    """What holds for sizes that all differ holds for any, unless a pattern has a product."""
    texts = [x.constant.value if x.constant else "*" for x in patterns.inner]
    found, examples, sizes = (
        [x.sizes for x in arrays.values()],
        dict[object, int](),
        dict[str, int](),
    )
    if (
        "*" in "".join(texts)
        or len(texts) != len(found)
        or any(x is None or None in x for x in found)
    ):
        return types.UNKNOWN
    for pattern, axes in zip(texts, found, strict=True):
        numbers = (
            (as_count(x), examples.setdefault(x, sys.maxsize - len(examples))) for x in axes or ()
        )
        check_pattern("", "", pattern, tuple(y if x is None else x for x, y in numbers), sizes)
    return _PASSED


HELPER_TYPES: dict[str, Callable[..., Type]] = {
    rule.__name__: rule
    for rule in (
        *(in_place, unlisted, common_dtype, chosen_of, as_number),
        check_shapes,
        *(as_integer, require_floats, require_separate, overlaps, is_held_twice),
        *(identity_of_view, is_one_object),
    )
}
