"""Axes of symbolic length, and what it takes for two of them to fit together."""

import math
from collections.abc import Mapping, Sequence
from functools import lru_cache
from typing import Any

from .. import terms
from ..algebra.indices import Size
from ..outcomes import OutOfReach


class Dim:
    """A product of sizes. An index into it has one digit for each, the slowest first.

    Equal ones are one object, which makes shapes quick to hash and compare.
    """

    digits: tuple[Size, ...]

    def __new__(cls, digits: tuple[Size, ...]) -> "Dim":
        if digits not in _DIMS:
            (dim := super().__new__(cls)).digits = digits
            _DIMS.setdefault(digits, dim)
        return _DIMS[digits]

    def __reduce__(self) -> tuple[Any, ...]:
        return Dim, (self.digits,)

    def __repr__(self) -> str:
        return f"Dim({self.digits})"

    def __str__(self) -> str:
        return "*".join(size.name for size in self.digits) or "1"

    def substituted(self, values: Mapping[Size, "Dim"]) -> "Dim":
        return Dim(tuple(x for size in self.digits for x in values.get(size, Dim((size,))).digits))

    def as_value(self) -> "Dim | int":
        """What a formula sees in a shape."""
        simple = len(self.digits) <= 1 and all(size.value for size in self.digits)
        return math.prod(size.value for size in self.digits) if simple else self


_DIMS: dict[tuple[Size, ...], Dim] = {}
_PIECES: dict[Dim, tuple[Dim, str]] = {}
Shape = tuple[Dim, ...]
Solution = dict[Size, Dim]
UNIT = Dim(())


class Unsettled(ValueError):
    """Two axes fit only if sizes are as in one of these solutions."""

    def __init__(self, first: Dim, second: Dim, solutions: Sequence[Solution | None]) -> None:
        super().__init__(f"axes of sizes {first} and {second} do not fit")
        self.solutions = [solution for solution in solutions if solution]


def named(name: str) -> Dim:
    return Dim((Size(name),))


def derived(description: str) -> Dim:
    """A size that follows from others in a way that is not modelled. No case can choose it."""
    return named(f"<{description}>")


def piece(whole: Dim, cut: str, is_first: bool) -> Dim:
    """The length of an axis before a place, or from there on."""
    found = derived(f"{whole} {'before' if is_first else 'from'} {cut}")
    _PIECES[found] = whole, cut
    return found


def rejoined(lengths: Sequence[Dim]) -> Dim | None:
    """The axis of which these are the two pieces, if they are."""
    origins = {_PIECES.get(x) for x in lengths}
    origin = origins.pop() if len(origins) == 1 and len(set(lengths)) == len(lengths) == 2 else None
    return origin[0] if origin else None


def shapeless(description: str) -> Dim:
    """Stands for all the axes of an array of which not even the rank is known."""
    return derived(f"?{description}")


def is_shapeless(dim: Dim) -> bool:
    return any(size.name.startswith("<?") for size in dim.digits)


def is_derived(dim: Dim) -> bool:
    return any(size.name.startswith("<") for size in dim.digits)


def as_dim(value: Any) -> Dim:
    if isinstance(value, Dim):
        return value
    if getattr(value, "shape", None) == ():  # arithmetic on sizes and integers
        number = value.entry(())
        if number.rational is None:
            return derived(terms.spelt(number))
        value = int(number.rational) if number.rational.is_Integer else None
    if type(value) is not int or value < 1:
        raise OutOfReach("a size is computed in a way that the provers cannot follow")
    return UNIT if value == 1 else Dim((Size(str(value), value),))


def as_shape(value: Any) -> Shape:
    return tuple(map(as_dim, value if isinstance(value, tuple) else (value,)))


@lru_cache(maxsize=4096)
def shape_value(shape: Shape) -> tuple[Dim | int, ...]:
    return tuple(dim.as_value() for dim in shape)


def _equating(first: Dim, second: Dim) -> Solution | None:
    """The most general sizes for which two axes are equal, or None if there are none."""
    if is_derived(first) or is_derived(second):
        raise OutOfReach("the provers cannot relate a computed size to another")
    for one, other in ((second, first), (first, second)):
        if other == UNIT:
            return None if any(x.value for x in one.digits) else dict.fromkeys(one.digits, UNIT)
    for one, other in ((second, first), (first, second)):
        if len(one.digits) == 1 and not one.digits[0].value and one.digits[0] not in other.digits:
            return {one.digits[0]: other}
    if isinstance(first.as_value(), int) and isinstance(second.as_value(), int):
        return None
    raise OutOfReach(f"the provers cannot relate axes of sizes {first} and {second}")


def equal(first: Dim, second: Dim) -> Dim:
    if first != second:
        raise Unsettled(first, second, [_equating(first, second)])
    return first


def require_equal(first: Sequence[Dim], second: Sequence[Dim]) -> None:
    for pair in zip(first, second, strict=True):
        equal(*pair)


def stretched(source: Dim, target: Dim) -> Dim:
    """The target, once the source broadcasts to it."""
    if source not in (target, UNIT):
        raise Unsettled(source, target, [_equating(target, source), _equating(source, UNIT)])
    return target


def broadcast_dims(first: Dim, second: Dim) -> Dim:
    if UNIT in (first, second) or first == second:
        return second if first == UNIT else first
    pairs = (first, second), (first, UNIT), (second, UNIT)
    raise Unsettled(first, second, [_equating(*pair) for pair in pairs])


@lru_cache(maxsize=4096)
def broadcast(*shapes: Shape) -> Shape:
    rank = max(map(len, shapes), default=0)
    result = (UNIT,) * rank
    for shape in shapes:
        result = tuple(map(broadcast_dims, result, (UNIT,) * (rank - len(shape)) + shape))
    return result


def quotient(whole: Dim, part: Dim) -> Dim | None:
    """The digits that remain without those of the part, if it has them all."""
    remaining = list(whole.digits)
    for size in part.digits:
        if size not in remaining:
            return None
        remaining.remove(size)
    return Dim(tuple(remaining))


def flattened(shape: Sequence[Dim]) -> Dim:
    return Dim(tuple([size for dim in shape for size in dim.digits]))
