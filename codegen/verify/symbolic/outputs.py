"""The value of a rule that may have several outputs."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

from .elementwise import cast
from .moves import Parts
from .tensors import Field, Tensor, as_tensor


def outputs_of(value: Any) -> list[Tensor]:
    if isinstance(value, Parts):
        return [value.whole]
    return [as_tensor(x) for x in (value if isinstance(value, tuple) else (value,))]


def arranged(outputs: Sequence[Tensor], like: Any) -> Any:
    """The inverse of `outputs_of`."""
    if isinstance(like, Parts):
        return replace(like, whole=outputs[0])
    return tuple(outputs) if isinstance(like, tuple) else outputs[0]


def layout(value: Any) -> Any:
    """What two values must share for their entries to be compared."""
    form = (value.axis, value.joined_by) if isinstance(value, Parts) else isinstance(value, tuple)
    return form, [x.shape for x in outputs_of(value)]


def cotangents(g: Any, value: Any) -> Any:
    if layout(g) != layout(value):
        raise ValueError("the shapes expected of the cotangents are not the outputs'")
    pairs = zip(outputs_of(g), outputs_of(value), strict=True)
    return arranged([cast(x, max(out.field, Field.REAL)) for x, out in pairs], value)
