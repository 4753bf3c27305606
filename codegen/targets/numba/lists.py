"""Tuples, ranges, and lists. One that grows in a loop becomes arrays, with a row for each item."""

from collections.abc import Callable, Sequence
from dataclasses import replace

from .draft import Draft, cast
from .indexing import getitem
from .joins import array
from .loops import INT, ONE, ZERO, Inexpressible, Load, Size, Slot, call, outer_bound, substituted
from .table import lowers
from .values import (
    COMPOUND,
    Record,
    Stack,
    Storage,
    Tensor,
    Trips,
    Value,
    constant,
    integer,
    is_constant,
    parts_of,
    places_in,
    size_of,
    slots_of,
    tensor,
    with_parts,
)

Reader = Callable[[Size, dict[Slot, Size]], Value]


@lowers("pack")
def _pack(draft: Draft, *items: Value) -> Value:
    return items


@lowers("pack_list")
def _pack_list(draft: Draft, *items: Value) -> Value:
    return [*items]


@lowers("pack_dict")
def _pack_dict(draft: Draft, keys: Value, *values: Value) -> Value:
    return dict(zip(constant(keys), values, strict=True))


@lowers("record")
def _record(draft: Draft, *items: Value) -> Record:
    return Record(items)


@lowers("chain")
def _chain(draft: Draft, *parts: Value) -> Value:
    return tuple(item for part in parts for item in items_of(draft, part))


@lowers("tuple restore")
def items_of(draft: Draft, items: Value, count: int | None = None) -> tuple[Value, ...]:
    if isinstance(items, tuple | list | range):
        return tuple(items)
    every = trips(draft, items)
    length = length_of(draft, every)
    number = (length if count is None else draft.equal(length, Size.of(count))).number
    if number is None:
        raise Inexpressible("a tuple of any length")
    return tuple(every.item(every.start + i * every.step) for i in range(number))


@lowers("slice")
def _slice(draft: Draft, bounds: Value) -> slice:
    return slice(*bounds)


@lowers("is_none")
def _is_none(draft: Draft, x: Value) -> bool:
    return x is None


@lowers("like_items")
def _like_items(draft: Draft, like: Value, items: Value) -> Value:
    return array(draft, items) if isinstance(like, Tensor) else items


@lowers("range")
def counting(draft: Draft, bounds: Sequence[Value]) -> Trips:
    start, stop, step = map(size_of, (*[0] * (len(bounds) == 1), *bounds, 1)[:3])
    if step.number in (1, -1):
        return Trips(start, stop, step.number or 1, integer)
    draft.require(call("_0 != 0", step))
    count = draft.count(call("len(range(_0, _1, _2))", start, stop, step), "trips", ZERO)
    return Trips(ZERO, count, 1, lambda trip: integer(start + trip * step))


def trips(draft: Draft, items: Value) -> Trips:
    if isinstance(items, Trips):
        return items
    if isinstance(items, range):
        return counting(draft, (items.start, items.stop, items.step))
    if isinstance(items, Stack) and items.storage.item:
        return Trips(items.start, items.stop, 1, items.storage.item, (items,))
    rows = array(draft, items)
    size = rows.shape[0]
    return Trips(ZERO, size, 1, lambda i: getitem(draft, items, integer(i)), (items,))


def length_of(draft: Draft, every: Trips) -> Size:
    return draft.natural((every.stop - every.start) * every.step)


@lowers("len")
def _len(draft: Draft, items: Value) -> Value:
    is_short = isinstance(items, tuple | list)
    return len(items) if is_short else integer(length_of(draft, trips(draft, items)))


@lowers("reversed")
def _reversed(draft: Draft, items: Value) -> Value:
    if isinstance(items, tuple | list):
        return items[::-1]
    every = trips(draft, items)
    start, stop = every.stop - every.step, every.start - every.step
    return replace(every, start=start, stop=stop, step=-every.step, rows=None)


def zipped(draft: Draft, *parts: Value, strict: bool = False) -> Value:
    if all(isinstance(x, tuple | list) for x in parts):
        return [*zip(*parts, strict=strict)]
    each = [trips(draft, x) for x in parts]
    length, *others = (length_of(draft, x) for x in each)
    for other in others:
        gap = (other - length).number
        length = draft.equal(length, other) if strict or gap is None else length + min(gap, 0)
    return Trips(
        ZERO, length, 1, lambda i: tuple(x.item(x.start + i * x.step) for x in each), parts
    )


def enumerated(draft: Draft, items: Value, start: Value = 0) -> Value:
    if isinstance(items, tuple | list):
        return [*enumerate(items, start)]
    stop = integer(size_of(start) + length_of(draft, trips(draft, items)))
    return zipped(draft, counting(draft, (start, stop)), items)


def _row(column: Slot, place: Size, is_weak: bool = False) -> Tensor:
    shape = column.shape[1:]
    return Tensor(Load(column, (place, *places_in(shape))), shape, column.dtype, is_weak)


class _Layout:
    """Finds the columns that an item needs, and how to read it from them again."""

    def __init__(self, draft: Draft, storage: Storage) -> None:
        self._draft, self._storage = draft, storage
        self.kept: dict[Tensor, Slot] = {}

    def _column(self, value: Tensor) -> Slot:
        """Where a size varies between trips, each row has room for the largest."""
        if value not in self.kept:
            own = [name for slot in [*slots_of(value)][:1] for name in slot.names]
            names = [*self._storage.names * bool(self._storage.plain), *(f"saved_{x}" for x in own)]
            bounds = (outer_bound(size, 1) for size in value.shape)
            shape = ZERO, *(x for x in bounds if x is not None)
            if len(shape) <= value.rank or (self._storage.plain and shape[1:] != value.shape):
                raise Inexpressible("keeping an array whose size varies between trips")
            self.kept[value] = self._draft.slot(value.dtype, shape, names or ["saved"])
        return self.kept[value]

    def _counters(self, slots: Sequence[Slot]) -> Callable[[Size, dict[Slot, Size]], None]:
        columns = {x: self._column(Tensor.of(x)) for x in slots if not x.is_fixed}
        # Taken now, since a variable counts as fixed once the loop that changes it has ended.
        bounds = {x: (outer_bound(x.least, -1), outer_bound(x.most, 1)) for x in columns}

        def restore(place: Size, known: dict[Slot, Size]) -> None:
            for slot in (x for x in columns if x not in known):
                again = Slot(slot.names, INT, (), slot.is_named, is_counter=slot.is_counter)
                again.least, again.most = bounds[slot]
                again.is_counter &= again.most is not None
                self._draft.store(Load(again), Load(columns[slot], (place,)))
                known[slot] = Size.of(again)

        return restore

    def reader(self, value: Value, is_record: bool) -> Reader:
        if is_record and is_constant(value):
            return lambda place, known: value
        if isinstance(value, COMPOUND):
            parts = [
                self.reader(x, is_record or isinstance(value, Record)) for x in parts_of(value)
            ]
            return lambda place, known: with_parts(value, [x(place, known) for x in parts])
        if isinstance(value, Stack):
            ends = self.reader((integer(value.start), integer(value.stop)), True)

            def rows(place: Size, known: dict[Slot, Size]) -> Stack:
                start, stop = map(size_of, ends(place, known))
                return replace(value, start=start, stop=stop)

            return rows
        given, slots = tensor(value), [*slots_of(value)]
        # What the kernel's inputs hold is still there later, so only the way to it is kept.
        if is_record and all(
            x.is_input or x.is_fixed or (x.dtype == INT and not x.shape) for x in slots
        ):
            restore = self._counters([x for x in slots if not x.shape])

            def respelt(place: Size, known: dict[Slot, Size]) -> Tensor:
                restore(place, known)
                shape = tuple(x.where(known) for x in given.shape)
                return replace(given, entry=substituted(given.entry, known), shape=shape)

            return respelt
        column, names = self._column(given), [y for x in slots[:1] for y in x.names]

        measure = self._counters([x for size in given.shape for x in size.slots])

        def copied(place: Size, known: dict[Slot, Size]) -> Tensor:
            is_weak = self._storage.is_weak if self._storage.plain else given.is_weak
            row = _row(column, place, is_weak)
            if row.shape:
                measure(place, known)
                return replace(row, shape=tuple(x.where(known) for x in given.shape))
            again = Tensor.of(self._draft.slot(row.dtype, (), names * is_record), row.is_weak)
            self._draft.store(again.entry, row.entry)
            return again

        return copied


def reserve(draft: Draft, storage: Storage, rows: Size) -> None:
    for column in storage.columns:
        column.has_spare_rows = True
        draft.store(Load(column), call("with_room(_0, _1)", Load(column), rows))


def _inner_lists(item: Value) -> list[Stack]:
    if isinstance(item, tuple | list):
        return [inner for part in item for inner in _inner_lists(part)]
    return [item] * isinstance(item, Stack)


def _is_pythons(item: Value) -> bool:
    return not isinstance(item, (*COMPOUND, Stack)) and tensor(item).is_weak


@lowers("append")
def append(draft: Draft, items: Value, item: Value) -> Value:
    if isinstance(items, list):
        return [*items, item]
    stack = as_stack(draft, items, None)
    if stack.is_slice:
        raise Inexpressible("appending to a slice of a list")
    storage = stack.storage
    if storage.item is None:
        storage.plain = None if isinstance(item, tuple | list | Stack) else tensor(item)
        storage.is_weak = _is_pythons(item) and storage.origin not in draft.lessons.mixed
        layout = _Layout(draft, storage)
        reader, values = layout.reader(item, is_record=False), [*layout.kept]
        storage.columns, storage.item = [*layout.kept.values()], lambda place: reader(place, {})
        for column in storage.columns:
            column.is_tape, column.is_list = isinstance(item, Record), not isinstance(item, Record)
    elif storage.plain and (values := [tensor(item)])[0].rank == storage.plain.rank:
        if values[0].dtype != storage.plain.dtype:
            raise Inexpressible("a list of several dtypes")
        for pair in zip(values[0].shape, storage.plain.shape, strict=True):
            draft.equal(*pair)
        if storage.is_weak and not values[0].is_weak:
            storage.is_weak = False
            draft.lessons.mixed.add(storage.origin)
            draft.lessons.count += 1
    else:
        raise Inexpressible("a list of unlike items")
    counter, *_ = *stack.stop.slots, None
    if counter in draft.growth and counter and (added := (stack.stop + 1 - counter).number):
        draft.growth[counter] = max(draft.growth[counter], added)
    else:
        reserve(draft, storage, stack.stop + 1)
    draft.quote *= not isinstance(item, Record)
    for column, value in zip(storage.columns, values, strict=True):
        with draft.nest(value.shape) as index:
            draft.store(Load(column, (stack.stop, *index)), cast(value, index, column.dtype))
    for inner in _inner_lists(item):
        if inner.is_slice:  # its end does not say how many rows are in use
            raise Inexpressible("keeping a slice of a list")
        draft.lessons.count += inner.storage.origin not in draft.lessons.nested
        draft.lessons.nested.add(inner.storage.origin)
        if inner.storage.used:
            inner.storage.used.is_tape = isinstance(item, Record) and not inner.storage.plain
            draft.store(Load(inner.storage.used), inner.stop)
    return Stack(storage, stack.start, stack.stop + 1)


def rows_of(draft: Draft, column: Slot, is_weak: bool = False) -> Stack:
    def item(place: Size) -> Tensor:
        row = _row(column, place, storage.is_weak)
        return row if row.shape else draft.copied(row)

    storage = Storage(column.names, column.is_input and column, [column], item)
    storage.plain = _row(column, ZERO)
    column.is_list, storage.is_weak = True, is_weak and column not in draft.lessons.mixed
    return Stack(storage, ZERO, column.shape[0])


def as_stack(draft: Draft, items: Value, origin: object) -> Stack:
    """`origin` is the same in each draft of the kernel."""
    if isinstance(items, Stack):
        return items
    storage, start = Storage(draft.names, origin), ZERO
    if isinstance(items, Tensor):
        column = draft.slot(items.dtype, items.shape)
        draft.assign(Tensor.of(column), items)
        return rows_of(draft, column)
    if origin in draft.lessons.nested:
        storage.used, first = Slot(("kept_rows", "all_rows")), Slot(("first_row", "first_kept"))
        with draft.region(draft.top):
            draft.store(Load(storage.used), ZERO)
        draft.store(Load(first), Size.of(storage.used))
        start = Size.of(first)
    found = Stack(storage, start, start)
    for item in items:
        found = append(draft, found, item)
    return found


@lowers("split_last")
def _split_last(draft: Draft, g: Value) -> tuple[Value, Value]:
    if isinstance(g, tuple | list):
        return [*g[:-1]], g[-1]
    stack = as_stack(draft, g, None)
    draft.at_most(stack.start + ONE, stack.stop)
    assert stack.storage.item
    return replace(stack, stop=stack.stop - 1), stack.storage.item(stack.stop - 1)
