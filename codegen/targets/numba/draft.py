"""Collects the statements of a kernel, and what they need of its sizes."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field
from itertools import zip_longest

from .loops import (
    INT,
    ONE,
    ZERO,
    DType,
    Exit,
    Expr,
    For,
    Index,
    Inexpressible,
    Load,
    Number,
    Size,
    Slot,
    Statement,
    Store,
    call,
    is_natural,
    loads,
)
from .table import FOR_LOOPS
from .values import Tensor, literal

_COUNTERS = tuple("ijklmpq")


@dataclass
class Lessons:
    """What one draft finds out, and the next one knows from the start."""

    sizes: dict[Slot, Size] = field(default_factory=dict)  # of inputs, in terms of others
    nested: set[object] = field(default_factory=set)  # lists that are kept in lists
    growing: set[object] = field(default_factory=set)  # lists that start with some items
    mixed: set[object] = field(default_factory=set)  # lists of Python's numbers and NumPy's
    count: int = 0


def cast(value: Tensor, index: Sequence[Size], dtype: DType) -> Expr:
    """An entry in this dtype."""
    entry: Expr = value.at(index)
    number = entry.number if isinstance(entry, Size) else getattr(entry, "value", None)
    if number is not None and dtype.kind == "f":
        return literal(float(number), dtype)
    if value.dtype == dtype:
        return entry
    return call("_0 != 0" if dtype.kind == "b" else f"np.{dtype.name}(_0)", entry)


class Draft:
    """A size is taken to be 1 only where the source says so. Other calls are declined."""

    def __init__(self, lessons: Lessons) -> None:
        self.lessons = lessons
        self.top: list[Statement] = []
        self.tests: list[Statement] = []  # of the inputs alone
        self.body = self.top
        self.recurrences = 0  # how many loops of the graph are open
        self.branches = 0
        self.is_vector = False  # inside a map, which should run several entries at once
        self.is_generic = False  # float32 stands for the precision of the call, whichever it is
        self.names: tuple[str, ...] = ("value",)  # for what the current step computes
        self.is_named = False
        self.quote = ""
        self.contiguous: set[Slot] = set()  # that BLAS reads
        self.reshaped: dict[Tensor, Tensor] = {}  # the same entries, for a driver to reshape
        # For the lists that the innermost counted loop carries: how many items a trip may add.
        self.growth: dict[Slot, int] = {}
        self._known: dict[Expr, Size] = {}

    def slot(self, dtype: DType, shape: Index = (), names: Sequence[str] = ()) -> Slot:
        if dtype.kind not in "bif" or dtype.char in "eg":
            raise Inexpressible(f"the dtype {dtype}")
        is_fixed = self.body is self.top and not shape
        return Slot(
            (*names,) or self.names, dtype, shape, self.is_named and not names, False, is_fixed
        )

    def emit(self, statement: Statement) -> None:
        self.body.append(statement)

    def store(self, target: Expr, value: Expr, adds: bool = False) -> None:
        target = Load(target.slots[0]) if isinstance(target, Size) else target
        assert isinstance(target, Load)
        self.emit(Store(target, value, adds, self.quote))

    @contextmanager
    def region(self, body: list[Statement], branches: int = 0) -> Iterator[list[Statement]]:
        outer = self.body, self.branches
        self.body, self.branches = body, self.branches + branches
        try:
            yield body
        finally:
            self.body, self.branches = outer

    @contextmanager
    def nest(self, shape: Index) -> Iterator[Index]:
        """Statements that run once for each index."""
        counters = [Slot(_COUNTERS, least=ZERO, most=size - 1) for size in shape]
        was_vector, self.is_vector = self.is_vector, self.is_vector or bool(shape)
        with self.region([]) if shape else self.region(self.body) as body:
            yield tuple(ZERO if x.most == ZERO else Size.of(x) for x in counters)
        self.is_vector = was_vector
        for counter, size in reversed([*zip(counters, shape, strict=True)]):
            body = body if size == ONE else [For(counter, ZERO, size, 1, body, is_map=True)]
        self.body += body if shape else ()

    @contextmanager
    def in_order(self, start: Size, stop: Size) -> Iterator[Size]:
        counter = Slot(_COUNTERS, least=start, most=stop - 1)
        with self.region([]) as body:
            yield Size.of(counter)
        self.emit(For(counter, start, stop, 1, body))

    def computed(
        self, shape: Index, dtype: DType, entry: Callable[[Index], Expr], is_weak: bool = False
    ) -> Tensor:
        found = Tensor.of(self.slot(dtype, shape), is_weak and not shape)
        with self.nest(shape) as index:
            self.store(found.at(index), entry(index))
        return found

    def copied(self, value: Tensor, dtype: DType | None = None) -> Tensor:
        own = dtype or value.dtype
        is_weak = value.is_weak and dtype is None
        return self.computed(value.shape, own, lambda i: cast(value, i, own), is_weak)

    def assign(self, target: Tensor, value: Tensor, adds: bool = False) -> None:
        """`target[...] = value`, where the two share no memory."""
        spare = value.rank - target.rank
        for size, own in zip_longest(value.shape[::-1], target.shape[::-1], fillvalue=ONE):
            self.equal(size, size if size == ONE else own)
        with self.nest(target.shape) as index:
            self.store(target.at(index), cast(value, (ZERO,) * spare + index, target.dtype), adds)

    def count(
        self, value: Expr, name: str, least: Size | None = None, most: Size | None = None
    ) -> Size:
        """A whole number that is no polynomial."""
        if value in self._known:
            return self._known[value]
        slot = Slot((name,), INT, least=least, most=most)
        slot.is_fixed = not self.branches and all(x.slot.is_fixed for x in loads(value))
        with self.region(self.top if slot.is_fixed else self.body):
            self.store(Load(slot), value)
        if slot.is_fixed:
            self._known[value] = Size.of(slot)
        return Size.of(slot)

    def require(self, test: Expr) -> None:
        """To decline a call is never wrong, so a test may leave a loop that might not run."""
        if test == Number(True):
            return
        if self.branches or not all(x.slot.is_fixed for x in loads(test)):
            self.emit(Exit(test))
        elif test not in self._known:
            self._known[test] = ONE
            is_of_inputs = all(x.slot.is_input for x in loads(test))
            (self.tests if is_of_inputs else self.top).append(Exit(test))

    def require_loop(self, name: str) -> None:
        if name in FOR_LOOPS and not self.recurrences:
            raise Inexpressible(name)

    def at_most(self, small: Size, large: Size) -> None:
        gap = (large - small).where(self.lessons.sizes)
        if gap.number is not None and gap.number < 0:
            raise Inexpressible("a size or a slice that is out of range")
        if not is_natural(gap):
            self.require(call("_0 <= _1", small, large))
            slot, *others = gap.slots
            if not (others or self.branches) and slot.is_fixed and gap.slope(slot) == 1:
                slot.least = Size.of(slot) - gap

    def equal(self, first: Size, second: Size) -> Size:
        known = self.lessons.sizes
        gap = (first - second).where(known)
        if gap.number:
            raise Inexpressible("sizes that do not match")
        if gap != ZERO:
            self.require(call("_0 == _1", first, second))
            is_free = not self.branches and all(x.is_input for x in gap.slots)
            free = [x for x in gap.slots if is_free and gap.slope(x) in (1, -1)]
            for slot in sorted(free, key=lambda x: x.serial)[-1:]:
                solved = {slot: Size.of(slot) - gap * (gap.slope(slot) or 0)}
                known.update({x: size.where(solved) for x, size in known.items()} | solved)
                self.lessons.count += 1
        return min(first, second, key=lambda x: (not x.is_fixed, len(x.slots)))

    def broadcast(self, *shapes: Index) -> Index:
        found = []
        for sizes in zip_longest(*(shape[::-1] for shape in shapes), fillvalue=ONE):
            size, *others = [x for x in sizes if x != ONE] or [ONE]
            for other in others:
                size = self.equal(size, other)
            found.append(size)
        return tuple(found[::-1])

    def natural(self, size: Size) -> Size:
        """The size, or 0 if it is negative."""
        if size.number is not None or is_natural(size):
            return Size.of(max(size.number, 0)) if size.number else size
        if size.is_fixed and not self.branches:
            self.at_most(ZERO, size)
            return size
        return self.count(call("max(_0, 0)", size), "count", ZERO)

    def place(self, index: Expr, size: Size) -> Size:
        """An index that lies inside an axis, as NumPy takes it."""
        if isinstance(index, Size):
            if is_natural(ZERO - index - 1):
                self.at_most(ZERO - index, size)
                return index + size
            if is_natural(index):
                self._below(index, size)
                return index
        slot = Slot(("place", "position"), INT, least=ZERO, most=size - 1)
        self.store(Load(slot), call("inside(_0, _1)", index, size))
        return Size.of(slot)

    def _below(self, index: Size, size: Size) -> None:
        """Where the greatest index of a loop is known, one test before the loop does."""
        top = index
        while not self.branches and (
            rising := [x for x in top.slots if x.is_counter and (top.slope(x) or 0) > 0]
        ):
            top = top.where({x: x.most or ZERO for x in rising})
        if not is_natural(size - index - 1):
            self.at_most((top if top.is_fixed and size.is_fixed else index) + 1, size)
