"""A symbolic array: a shape, and a function from an index to the term for that entry."""

import enum
from collections.abc import Callable, Iterable, Sequence
from functools import lru_cache, reduce
from itertools import islice
from typing import Any

from .. import terms
from ..algebra.indices import Indices, Role, numbered
from ..outcomes import OutOfReach
from ..terms import Term
from .dims import UNIT, Dim, Shape, flattened

# The digits of the index into each axis.
At = tuple[Indices, ...]
# For a maker of tensors. Calls that spell one step in different ways then share all later steps.
shared = lru_cache(maxsize=4096, typed=True)


class Field(enum.IntEnum):
    """What stands for a dtype, in the order of promotion."""

    BOOLEAN = 0
    REAL = 1
    COMPLEX = 2


# The primitives that choose a dtype, in every machine.
ON_FIELDS: dict[str, Callable[..., Field]] = {
    "in_double": lambda field: field,
    "spectrum_dtype": lambda _, is_complex: Field.COMPLEX if is_complex else Field.REAL,
}


class Sealed:
    """A value that formulas may hand to the primitives that know it, but not compute with."""

    def __bool__(self) -> bool:
        raise OutOfReach("the provers cannot branch on a value that they do not look into")


class _Entries(dict[At, Term]):
    """Far cheaper to set up than `functools.cache`, and most tensors are asked once or twice."""

    __slots__ = ("compute",)
    compute: Callable[[At], Term]

    def __missing__(self, at: At) -> Term:
        found = self[at] = self.compute(at)
        return found


class Tensor:
    __slots__ = ("entry", "field", "shape")

    def __init__(self, shape: Shape, field: Field, entry: Callable[[At], Term]) -> None:
        self.shape = shape
        self.field = field
        entries = _Entries()
        entries.compute = entry
        self.entry: Callable[[At], Term] = entries.__getitem__

    @property
    def is_complex(self) -> bool:
        return self.field is Field.COMPLEX

    def broadcast_entry(self, at: At) -> Term:
        """The entry at an index into a shape that this one broadcasts to."""
        return self.entry(project(at, self.shape))


def project(at: At, shape: Shape) -> At:
    own = at[len(at) - len(shape) :]
    if UNIT not in shape and len(own) == len(shape):
        return own
    return tuple([digits if dim.digits else () for dim, digits in zip(shape, own, strict=True)])


def flat(at: Iterable[Indices]) -> Indices:
    return sum(at, ())


def grouped(indices: Indices, shape: Sequence[Dim]) -> At:
    remaining = iter(indices)
    return tuple([(*islice(remaining, len(dim.digits)),) for dim in shape])


@lru_cache(maxsize=4096)
def _numbered(shape: Shape, role: Role, level: int) -> At:
    return grouped(numbered(flattened(shape).digits, role, level), shape)


def free_index(shape: Shape, level: int = 0) -> At:
    """An index that stands for every entry."""
    return _numbered(shape, Role.FREE, level)


def bound_index(shape: Sequence[Dim], around: At) -> At:
    """An index to sum over, in a body that may also use the indices around it."""
    level = 1 + max([index.level for index in flat(around) if index.role is Role.SUMMED], default=0)
    return _numbered(tuple(shape), Role.SUMMED, level)


def summed(shape: Sequence[Dim], around: At, body: Callable[[At], Term]) -> Term:
    at = bound_index(shape, around)
    return terms.total(flat(at), body(at))


def product(factors: Iterable[Term]) -> Term:
    factors = list(factors)
    return reduce(Term.__mul__, factors) if factors else terms.ONE


def same_place(first: Indices, second: Indices) -> Term:
    return product(terms.term("delta", at=pair) for pair in zip(first, second, strict=True))


def length(dim: Dim) -> Term:
    return product(terms.term("size", data=size) for size in dim.digits)


@lru_cache(maxsize=4096)
def array(name: str, shape: Shape, field: Field) -> Tensor:
    """An array of unknowns. Equal ones are one object, so what is computed from it is shared."""

    def entry(at: At) -> Term:
        value = terms.entry(name, flat(at), field is Field.COMPLEX)
        return terms.term("nonzero", value) if field is Field.BOOLEAN else value

    return Tensor(shape, field, entry)


def as_tensor(value: Any) -> Tensor:
    if isinstance(value, Tensor):
        return value
    if isinstance(value, Dim):
        return Tensor((), Field.REAL, lambda _: length(value))
    fields = {bool: Field.BOOLEAN, int: Field.REAL, float: Field.REAL, complex: Field.COMPLEX}
    if type(value) not in fields:
        if isinstance(value, Sealed):
            raise OutOfReach("the provers only pass on a param of kind `index`, or a split's parts")
        what = {tuple: "a tuple or a shape", Field: "a dtype"}.get(type(value)) or repr(value)
        raise TypeError(f"{what} is used as an array of numbers")
    return Tensor((), fields[type(value)], lambda _: terms.literal(value))
