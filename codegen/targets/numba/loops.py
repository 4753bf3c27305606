"""The form of a kernel: variables, whole-number polynomials in them, and loops of scalar steps."""

from __future__ import annotations

from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from itertools import count
from typing import Any

import numpy as np

DType = np.dtype[Any]
BOOL: DType = np.dtype(bool)
INT: DType = np.dtype(np.int64)
FLOAT: DType = np.dtype(np.float64)


class Inexpressible(Exception):
    """A kernel cannot hold this step. The message says what it lacks."""


@dataclass(eq=False, repr=False)
class Slot:
    """A variable: an array, or a scalar if it has no axes. `names` are in the order of choice."""

    names: tuple[str, ...]
    dtype: DType = INT
    shape: tuple[Size, ...] = ()
    is_named: bool = False  # by the author, so it keeps a line of its own
    is_input: bool = False
    is_fixed: bool = False  # it has one value throughout the kernel
    is_carried: bool = False  # by a loop, which gives it the best claim to its name
    is_tape: bool = False  # it holds, or counts, what trips keep for their backward
    is_counter: bool = False  # of a loop that always reaches `most`
    is_list: bool = False  # its rows are the items of a list, which is only appended to
    has_spare_rows: bool = False  # it may grow past its `shape`
    least: Size | None = None
    most: Size | None = None
    serial: int = field(default_factory=count().__next__)

    def twin(self) -> Slot:
        return replace(self, serial=Slot(()).serial)


Monomial = tuple[Slot, ...]


@dataclass(frozen=True)
class Size:
    """A size or an index. Two that are equal as polynomials are equal."""

    terms: tuple[tuple[Monomial, int], ...] = ()

    @staticmethod
    def of(given: Size | Slot | int) -> Size:
        if isinstance(given, Size):
            return given
        return Size((((given,), 1),)) if isinstance(given, Slot) else _sum([((), int(given))])

    def __add__(self, other: Size | Slot | int) -> Size:
        return _sum([*self.terms, *Size.of(other).terms])

    def __sub__(self, other: Size | Slot | int) -> Size:
        return self + Size.of(other) * -1

    def __mul__(self, other: Size | Slot | int) -> Size:
        return _sum((x + y, a * b) for x, a in self.terms for y, b in Size.of(other).terms)

    @property
    def number(self) -> int | None:
        return None if self.slots else sum(factor for _, factor in self.terms)

    @property
    def slots(self) -> list[Slot]:
        return [slot for monomial, _ in self.terms for slot in monomial]

    @property
    def is_fixed(self) -> bool:
        return all(slot.is_fixed for slot in self.slots)

    def slope(self, slot: Slot) -> int | None:
        """The factor of a variable, if it stands in no product."""
        own = [term for term in self.terms if slot in term[0]]
        return sum(x for _, x in own) if all(len(monomial) == 1 for monomial, _ in own) else None

    def where(self, values: Mapping[Slot, Size]) -> Size:
        if values.keys().isdisjoint(self.slots):
            return self
        found = ZERO
        for monomial, factor in self.terms:
            found += product(values.get(slot, slot) for slot in monomial) * factor
        return found


def _sum(terms: Iterable[tuple[Monomial, int]]) -> Size:
    factors = Counter[Monomial]()
    for monomial, factor in terms:
        factors[tuple(sorted(monomial, key=lambda x: x.serial))] += factor
    order = sorted(factors, key=lambda x: (-len(x), [slot.serial for slot in x]))
    return Size(tuple((monomial, factors[monomial]) for monomial in order if factors[monomial]))


ZERO, ONE = Size.of(0), Size.of(1)
Index = tuple[Size, ...]


def product(sizes: Iterable[Size | Slot]) -> Size:
    found = ONE
    for size in sizes:
        found *= size
    return found


def is_natural(size: Size) -> bool:
    """Whether the bounds of its variables show that it is never negative."""
    for slot in sorted(size.slots, key=lambda x: -x.serial):  # a bound has only earlier ones
        if slope := size.slope(slot):
            bound = slot.least if slope > 0 else slot.most
            return bound is not None and is_natural(size.where({slot: bound}))
    counts = all(x.least is not None and is_natural(x.least) for x in size.slots)
    return counts and all(factor > 0 for _, factor in size.terms)


def outer_bound(bound: Size | None, side: int) -> Size | None:
    """One that holds outside the loops, too."""
    while bound is not None and (loose := [x for x in bound.slots if not x.is_fixed]):
        way = side * (bound.slope(loose[0]) or 0)
        further = outer_bound(loose[0].most if way > 0 else loose[0].least, way) if way else None
        bound = None if further is None else bound.where({loose[0]: further})
    return bound


@dataclass(frozen=True)
class Load:
    """An entry, or with fewer indices than axes, a part."""

    slot: Slot
    index: Index = ()


@dataclass(frozen=True)
class Number:
    value: bool | int | float
    text: str = field(init=False)  # which tells 1 from 1.0, and 0.0 from -0.0

    def __post_init__(self) -> None:
        object.__setattr__(self, "text", repr(self.value))


@dataclass(frozen=True)
class Call:
    """An expression in which _0, _1, ... stand for the arguments."""

    template: str
    args: tuple[Expr, ...] = ()


Expr = Size | Load | Number | Call


def call(template: str, *args: Expr) -> Call:
    return Call(template, args)


@dataclass(frozen=True, eq=False)
class Store:
    target: Load
    value: Expr
    adds: bool = False  # in any order
    quote: str = ""


@dataclass(frozen=True, eq=False)
class Run:
    """A call that writes into some of its arguments."""

    value: Expr
    changes: tuple[Load, ...]
    quote: str = ""


@dataclass(frozen=True, eq=False)
class Exit:
    """Unless the value is true, the kernel declines the call, or else the loop ends."""

    value: Expr
    declines: bool = True


@dataclass(frozen=True, eq=False)
class For:
    """Without a `stop` it counts on until an exit. A map's trips may run in any order."""

    counter: Slot
    start: Size
    stop: Size | None
    step: int
    body: Sequence[Statement]
    is_map: bool = False


@dataclass(frozen=True, eq=False)
class Branch:
    value: Expr
    then: Sequence[Statement]
    orelse: Sequence[Statement]


Statement = Store | Run | Exit | For | Branch


def loads(expr: Expr) -> Iterator[Load]:
    """Each use of a variable."""
    if isinstance(expr, Size):
        yield from map(Load, expr.slots)
    elif isinstance(expr, Load):
        yield expr
        yield from (Load(slot) for size in expr.index for slot in size.slots)
    elif isinstance(expr, Call):
        for arg in expr.args:
            yield from loads(arg)


def rewritten(expr: Any, on_size: Callable[[Size], Size], on_load: Callable[[Load], Expr]) -> Any:
    if isinstance(expr, Size):
        return on_size(expr)
    if isinstance(expr, Load):
        return on_load(Load(expr.slot, tuple(map(on_size, expr.index))))
    if isinstance(expr, Call):
        return Call(expr.template, tuple(rewritten(x, on_size, on_load) for x in expr.args))
    return expr


def substituted(expr: Any, values: Mapping[Slot, Size]) -> Any:
    return rewritten(expr, lambda size: size.where(values), lambda load: load)


def bodies(statement: Statement) -> list[Sequence[Statement]]:
    if isinstance(statement, Branch):
        return [statement.then, statement.orelse]
    return [statement.body] if isinstance(statement, For) else []


def with_bodies(statement: Statement, change: Callable[[Any], Sequence[Statement]]) -> Statement:
    if isinstance(statement, Branch):
        return Branch(statement.value, change(statement.then), change(statement.orelse))
    return (
        replace(statement, body=change(statement.body)) if isinstance(statement, For) else statement
    )


def each(statements: Iterable[Statement]) -> Iterator[Statement]:
    """Nested ones too."""
    for statement in statements:
        yield statement
        for body in bodies(statement):
            yield from each(body)


def written(statement: Statement) -> tuple[Load, ...]:
    """By the statement itself, and not by its bodies."""
    if isinstance(statement, For):
        return (Load(statement.counter),)
    if isinstance(statement, Run):
        return statement.changes
    return (statement.target,) if isinstance(statement, Store) else ()


def read(statement: Statement) -> list[Load]:
    """By the statement itself. A sum does not count as reading what it adds to."""
    if isinstance(statement, For):
        return [*loads(statement.start), *loads(statement.stop or ZERO)]
    places = (x for target in written(statement) for size in target.index for x in loads(size))
    return [*loads(statement.value), *places]


def changed(statement: Statement, change: Callable[[Any], Any]) -> Statement:
    """With each expression changed, in its bodies too."""
    match statement:
        case For():
            statement = replace(
                statement, start=change(statement.start), stop=change(statement.stop)
            )
        case Store():
            statement = replace(statement, target=change(statement.target))
        case Run():
            statement = replace(statement, changes=tuple(map(change, statement.changes)))
    if not isinstance(statement, For):
        statement = replace(statement, value=change(statement.value))
    return with_bodies(statement, lambda body: [changed(x, change) for x in body])


def swapped(expr: Any, values: Mapping[Load, Expr]) -> Any:
    return rewritten(expr, lambda size: size, lambda load: values.get(load, load))
