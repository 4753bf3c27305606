"""The abstract type of a value: its kind, dtype and shape, each of which may be unknown."""

from __future__ import annotations

from collections.abc import Hashable, Iterable, Sequence
from functools import reduce
from typing import Any, Final, NamedTuple

import numpy as np

from . import shapes
from .graph import UNASSIGNED, Const
from .shapes import NO_AXES, Shape, Size

Symbols = frozenset[Hashable]
_NO_SYMBOLS: Symbols = frozenset()


class Is:
    """The kinds of value, as bits. A type has every one that its value may be."""

    NUMBER: Final = 1  # Python's, which leaves an array's precision as it is
    SCALAR: Final = 2  # NumPy's
    ARRAY: Final = 4
    LIST: Final = 8
    TUPLE: Final = 16
    DICT: Final = 32
    NONE: Final = 64
    SLICE: Final = 128
    RANGE: Final = 256
    OTHER: Final = 512  # a string, a dtype or a generator
    FOREIGN: Final = 1024  # an object with operators of its own, such as a table

    NUMPY: Final = SCALAR | ARRAY
    NUMERIC: Final = NUMBER | NUMPY
    SEQUENCE: Final = LIST | TUPLE
    CONTAINER: Final = SEQUENCE | DICT
    FIXED: Final = NUMBER | SCALAR | NONE | SLICE | RANGE | OTHER  # has no entries to change
    PLAIN: Final = FOREIGN - 1
    ANY: Final = PLAIN | FOREIGN


class Holds:
    """The kinds of entry, as bits."""

    BOOL: Final = 1
    INT: Final = 2
    FLOAT: Final = 4  # real or complex

    WHOLE: Final = BOOL | INT
    ANY: Final = WHOLE | FLOAT


COMPLEX: Symbols = frozenset(["complex"])
SPARSE = ("sparse",)  # as the keys of a foreign value that can only be a sparse matrix
DOUBLE: Symbols = frozenset([64])


class DType(NamedTuple):
    """`precision` is the widest of some symbols or numbers of bits, and `field` has what may
    make the value complex. Python's numbers have an empty precision. None stands for "unknown".
    """

    holds: int = Holds.ANY
    precision: Symbols | None = None
    field: Symbols | None = None


BOOLEAN = DType(Holds.BOOL, _NO_SYMBOLS, _NO_SYMBOLS)
INTEGRAL = DType(Holds.INT, _NO_SYMBOLS, _NO_SYMBOLS)
INDICES = DType(Holds.INT, DOUBLE, _NO_SYMBOLS)
FLOAT64 = DType(Holds.FLOAT, DOUBLE, _NO_SYMBOLS)


class Type(NamedTuple):
    """`dtype` and `shape` hold if the value is numeric, and `items` or `item` if it has items."""

    kind: int = Is.PLAIN
    dtype: DType = DType()
    shape: Shape | None = None
    items: tuple[Type, ...] | None = None  # each one, if their number is known
    keys: tuple[Any, ...] | None = None  # of a dict that has `items`, or a named tuple's fields
    item: Type | None = None  # what holds for all of them
    subject: Type | None = None  # of a shape, a size or a dtype: an array that has it
    value: Hashable = None  # a `Const`, or a symbol that equal values share

    def is_(self, kinds: int) -> bool:
        """Whether it is certainly one of these."""
        return not self.kind & ~kinds

    def may_be(self, kinds: int) -> bool:
        return bool(self.kind & kinds)

    @property
    def constant(self) -> Const | None:
        return self.value if isinstance(self.value, Const) else None

    @property
    def sizes(self) -> tuple[Size | None, ...] | None:
        """Each axis, if it is certainly numeric and its rank is known."""
        return shapes.exact_sizes(self.shape) if self.is_(Is.NUMERIC) else None

    @property
    def rank(self) -> int | None:
        return None if (sizes := self.sizes) is None else len(sizes)

    @property
    def has_attributes(self) -> bool:
        """Whether it certainly has `shape`, `T` and the like."""
        return self.is_(Is.NUMPY | Is.FOREIGN * (self.keys == SPARSE))

    @property
    def rank_is_known(self) -> bool:
        """Whatever else it may be, as an array it would have one rank."""
        return shapes.exact_sizes(self.shape) is not None

    @property
    def least_rank(self) -> int:
        return len(self.shape.sizes) if self.shape else 0

    @property
    def is_real(self) -> bool:
        return self.dtype.field == _NO_SYMBOLS

    @property
    def is_floating(self) -> bool:
        """Whether it is a NumPy value that holds real or complex floats."""
        return self.is_(Is.NUMPY) and self.dtype.holds == Holds.FLOAT

    @property
    def may_be_float16(self) -> bool:
        return self.may_be(Is.NUMPY) and {32, 64, 128}.isdisjoint(self.dtype.precision or ())

    @property
    def is_integer(self) -> bool:
        """Whether it is one integer, and no flag."""
        return self.is_(Is.NUMBER | Is.SCALAR) and self.dtype.holds == Holds.INT

    @property
    def is_python(self) -> bool:
        """Whether no array can be in it."""
        return not self.may_be(Is.NUMPY | Is.FOREIGN) and (
            not self.may_be(Is.CONTAINER) or all(x.is_python for x in self.inner)
        )

    @property
    def is_fixed(self) -> bool:
        """Whether nothing in it can be changed."""
        return self.is_(Is.FIXED) or (
            self.is_(Is.FIXED | Is.TUPLE) and all(x.is_fixed for x in self.inner)
        )

    @property
    def inner(self) -> Sequence[Type]:
        """The types of its items."""
        return self.items if self.items is not None else [self.item or self.unknown_part]

    @property
    def unknown_part(self) -> Type:
        return ANYTHING if self.may_be(Is.FOREIGN) else UNKNOWN

    def has_dtype_of(self, other: Type) -> bool:
        return self.is_floating and None not in self.dtype and self.dtype == other.dtype

    def has_shape_of(self, other: Type) -> bool:
        return shapes.are_same(self.shape, other.shape)


UNKNOWN = Type()
ANYTHING = Type(Is.ANY)
NOTHING = Type(0, DType(0, _NO_SYMBOLS, _NO_SYMBOLS))  # of a value that is never there
FLAG = Type(Is.NUMBER, BOOLEAN, NO_AXES)
INTEGER = Type(Is.NUMBER, INTEGRAL, NO_AXES)
NUMBER = Type(Is.NUMBER, DType(Holds.INT | Holds.FLOAT, _NO_SYMBOLS, _NO_SYMBOLS), NO_AXES)
OTHER = Type(Is.OTHER, BOOLEAN, NO_AXES)
SHAPE = Type(Is.TUPLE, item=INTEGER)
# An axis, a shape, an equation or the like.
SETTING = NUMBER._replace(
    kind=Is.NUMBER | Is.TUPLE | Is.NONE | Is.SLICE | Is.RANGE | Is.OTHER,
    item=NUMBER._replace(kind=Is.NUMBER | Is.NONE | Is.SLICE | Is.OTHER),
)


def numeric(dtype: DType, shape: Shape | None, is_array: bool = False) -> Type:
    """What NumPy gives, which at rank 0 is a scalar unless `is_array`."""
    is_array |= bool(shape and shape.sizes)
    return Type(Is.ARRAY if is_array else Is.SCALAR if shape == NO_AXES else Is.NUMPY, dtype, shape)


def dtype_of(dtype: np.dtype[Any]) -> DType:
    if dtype.kind == "b":
        return BOOLEAN
    if dtype.kind in "iu":  # beside a signed integer, the widest unsigned one becomes a float
        holds = Holds.INT | Holds.FLOAT * (dtype == np.uint64)
        return DType(holds, frozenset([min(16 * dtype.itemsize, 64)]), _NO_SYMBOLS)
    bits = 8 * dtype.itemsize // (1 + (dtype.kind == "c"))
    return DType(Holds.FLOAT, frozenset([bits]), COMPLEX if dtype.kind == "c" else _NO_SYMBOLS)


_OF_PYTHON = {
    bool: FLAG,
    int: INTEGER,
    float: NUMBER._replace(dtype=NUMBER.dtype._replace(holds=Holds.FLOAT)),
    complex: NUMBER._replace(dtype=DType(Holds.FLOAT, _NO_SYMBOLS, COMPLEX)),
    type(None): OTHER._replace(kind=Is.NONE),
    slice: OTHER._replace(kind=Is.SLICE),
    range: OTHER._replace(kind=Is.RANGE, item=INTEGER),
}


def of_python(kind: type) -> Type:
    return _OF_PYTHON.get(kind, OTHER)


def of_constant(constant: Const) -> Type:
    value = constant.value
    if value is UNASSIGNED.value:
        return NOTHING
    if isinstance(value, tuple):
        return Type(Is.TUPLE, items=tuple(of_constant(Const(x)) for x in value), value=constant)
    return of_python(type(value))._replace(value=constant)


def _widest(symbols: Symbols) -> Symbols:
    bits = sorted(x for x in symbols if isinstance(x, int))
    return symbols.difference(bits[:-1])


def entries(given: Type) -> Type:
    """A value as the numbers in it, where NumPy takes it for an array."""
    if not given.may_be(Is.CONTAINER):
        return given
    if given.is_python:
        return NUMBER._replace(
            dtype=promoted(given.inner) if given.is_(Is.CONTAINER) else given.dtype
        )
    if given.is_(Is.SEQUENCE) and (given.items is not None or given.item):
        return Type(Is.ARRAY, promoted(given.inner))
    return given if given.dtype.holds == Holds.FLOAT else Type(Is.NUMERIC)


def promoted(types: Iterable[Type]) -> DType:
    """The dtype of a sum of these."""
    types = [*types]
    if len(types) == 2:  # the usual sums, which are most of a long function
        first, second = types if types[0].kind == Is.ARRAY else types[::-1]
        is_weak = second.kind == Is.NUMBER and second.is_real and not second.dtype.precision
        is_alike = second.kind == Is.ARRAY and second.dtype == first.dtype
        if first.kind == Is.ARRAY and first.dtype.holds == Holds.FLOAT and (is_weak or is_alike):
            return first.dtype
    given = [x for x in map(entries, types) if x.may_be(Is.NUMERIC | Is.FOREIGN)]
    dtypes = [x.dtype for x in given]
    if len(dtypes) < 2:
        return dtypes[0] if dtypes else BOOLEAN
    fields = [x.field for x in dtypes if x.field is not None]
    field = _NO_SYMBOLS.union(*fields) if len(fields) == len(dtypes) else None
    least = max(x.holds & -x.holds for x in dtypes)
    holds = reduce(int.__or__, (x.holds for x in dtypes)) & -least
    return DType(holds, _precision(given, holds), field)


def _precision(given: Sequence[Type], holds: int) -> Symbols | None:
    strong = [x for x in given if x.may_be(Is.NUMPY | Is.FOREIGN) and x.dtype.holds != Holds.BOOL]
    if not strong:
        on_masks = holds != Holds.BOOL and any(x.may_be(Is.NUMPY) for x in given)
        return DOUBLE if on_masks else _NO_SYMBOLS
    if any(x.dtype.precision is None for x in strong):
        return None
    every = _widest(_NO_SYMBOLS.union(*(x.dtype.precision or () for x in strong)))
    certain = (x.dtype.precision or () for x in strong if not x.may_be(Is.NUMBER))
    if all(x.may_be(Is.NUMBER) for x in strong):
        return (
            every
            if len({x.dtype for x in strong}) == 1 and strong[0].dtype.holds == holds
            else None
        )
    if _widest(_NO_SYMBOLS.union(*certain)) != every:
        return None
    if any(x.is_floating for x in strong) or every == DOUBLE:
        return every
    return (
        DOUBLE if holds == Holds.FLOAT and all(x.dtype.holds == Holds.INT for x in strong) else None
    )


def floating(dtype: DType) -> DType:
    """The dtype of a function such as `exp`."""
    exact = dtype.holds == Holds.FLOAT or dtype.precision == DOUBLE
    return DType(Holds.FLOAT, dtype.precision if exact else None, dtype.field)


def either(first: Type, second: Type) -> Type:
    """What holds for a value that has one of two types."""
    if first == second:
        return first
    if not first.kind or not second.kind:
        return lasting(first if first.kind else second)
    kind, numbers = first.kind | second.kind, [x for x in (first, second) if x.may_be(Is.NUMERIC)]
    found = Type(kind, *_either_numbers(numbers or [first]))
    holders = [x for x in (first, second) if x.may_be(Is.CONTAINER | Is.RANGE)]
    if len(holders) == 1:
        (x,) = holders
        return found._replace(items=x.items, keys=x.keys, item=x.item)
    if (
        first.items
        and second.items
        and (len(first.items), first.keys) == (len(second.items), second.keys)
    ):
        found = found._replace(items=tuple(map(either, first.items, second.items)), keys=first.keys)
    elif holders and all(x.items is not None or x.item for x in holders):
        found = found._replace(item=common(y for x in holders for y in x.inner))
    return found._replace(subject=first.subject) if first.subject == second.subject else found


def _either_numbers(numbers: Sequence[Type]) -> tuple[DType, Shape | None]:
    first, second = numbers[0], numbers[-1]
    widths = {x.dtype.precision for x in numbers if x.may_be(Is.NUMPY)} or {_NO_SYMBOLS}
    dtype = DType(
        first.dtype.holds | second.dtype.holds,
        widths.pop() if len(widths) == 1 else None,
        first.dtype.field if first.dtype.field == second.dtype.field else None,
    )
    return dtype, shapes.either(first.shape, second.shape)


def common(types: Iterable[Type], depth: int = 4) -> Type:
    """What holds for every item of a container. A loop may nest one without end."""
    return lasting(reduce(either, types, NOTHING), depth)


def lasting(given: Type, depth: int = 4) -> Type:
    """Without the symbols that may mean something else on another trip of a loop."""
    holds, *symbols = given.dtype
    dtype = DType(holds, *(x if shapes.is_lasting(x) else None for x in symbols))
    found = Type(given.kind, dtype, shapes.lasting(given.shape))
    if not depth:
        return found._replace(kind=found.kind | Is.FOREIGN * may_hold_foreign(given))
    items = given.items and tuple(lasting(x, depth - 1) for x in given.items)
    return found._replace(
        items=items, keys=given.keys, item=given.item and lasting(given.item, depth - 1)
    )


def may_hold_foreign(given: Type) -> bool:
    inner = given.items or [given.item]
    return given.may_be(Is.FOREIGN) or any(x and may_hold_foreign(x) for x in inner)


def with_symbols(given: Type, may_be_complex: bool) -> Type:
    """The type of one particular value, with a new symbol for each thing that is unknown."""
    holds, precision, field = given.dtype
    if precision is None:
        precision = frozenset([object()])
    if field is None or not may_be_complex:
        field = frozenset([object()]) if may_be_complex else _NO_SYMBOLS
    return Type(
        given.kind,
        DType(holds, precision, field),
        shapes.with_symbols(given.shape),
        *given[3:-1],
        given.value or object(),
    )
