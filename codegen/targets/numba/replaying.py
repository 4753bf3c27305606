"""Keeps a kernel's tapes small. Past a limit it declines, and a second one runs in segments."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Any

from ...support.segments import MOST_SAVED
from .draft import Draft, Lessons
from .fusion import uses_of
from .loops import (
    ONE,
    ZERO,
    Exit,
    For,
    Load,
    Size,
    Slot,
    Statement,
    Store,
    call,
    changed,
    product,
    rewritten,
    with_bodies,
)
from .values import Tensor, axes


def _may_be_large(column: Slot) -> bool:
    return column.is_tape and any(size.number is None for size in column.shape[1:])


def _row_bytes(slots: Sequence[Slot], leading: int) -> Size:
    return sum((product(x.shape[leading:]) * x.dtype.itemsize for x in slots), ZERO)


def limited(statements: Sequence[Statement]) -> list[Statement]:
    """With a test wherever a tape of arrays gets its memory."""
    found, seen = list[Statement](), set[Slot]()
    for statement in statements:
        own = [x for x in uses_of([statement]).places if _may_be_large(x) and x not in seen]
        seen.update(own)
        if whole := [x for x in own if x.shape[0] != ZERO]:
            size = _row_bytes(whole, 0)
            found.append(Exit(call(f"_0 <= {MOST_SAVED >> 20} << 20", size)))
        found.append(with_bodies(statement, _limited_growth))
    return found


def _limited_growth(statements: Sequence[Statement]) -> list[Statement]:
    found = list[Statement]()
    for step in statements:
        if isinstance(step, Store) and not step.target.index and _may_be_large(step.target.slot):
            size = vars(step.value)["args"][1] * _row_bytes([step.target.slot], 1)
            found.append(Exit(call(f"_0 <= {MOST_SAVED >> 21} << 20", size)))
        found.append(with_bodies(step, _limited_growth))
    return found


def _renamed(
    statements: Sequence[Statement], twins: Mapping[Slot, Slot], first: Size
) -> list[Statement]:
    """In other variables. A tape that has a row for each trip then starts at the `first`."""
    sizes = {x: Size.of(y) for x, y in twins.items() if not x.shape}

    def moved(load: Load) -> Load:
        is_row = load.slot.is_tape and load.index and load.slot in twins
        index = (load.index[0] - first, *load.index[1:]) if is_row else load.index
        return Load(twins.get(load.slot, load.slot), index)

    def counted(body: Sequence[Statement]) -> list[Statement]:
        inner = (with_bodies(x, counted) for x in body)
        return [
            replace(x, counter=twins.get(x.counter, x.counter)) if isinstance(x, For) else x
            for x in inner
        ]

    def change(expr: Any) -> Any:
        return rewritten(expr, lambda size: size.where(sizes), moved)

    return counted([changed(x, change) for x in statements])


def _without_tapes(statements: Sequence[Statement]) -> list[Statement]:
    kept = (
        x
        for x in statements
        if not (isinstance(x, Store) and x.target.slot.is_tape and x.target.slot.shape)
    )
    return [with_bodies(x, _without_tapes) for x in kept]


class _Segments:
    """A loop and its backward, cut where the checkpoints and one segment's tape weigh the same."""

    def __init__(self, before: Sequence[Statement], forward: For, backward: For) -> None:
        self._forward, self._backward, self._draft = forward, backward, Draft(Lessons())
        uses, earlier = uses_of([forward]), uses_of(before).changed
        # A list keeps its items, so to run again only writes the same ones.
        self._own = [x for x in uses.places if x in uses.changed and not x.is_list]
        self._rows = [x for x in self._own if x.is_tape and x.shape and x.shape[0] != ZERO]
        self._state = [x for x in self._own if x in earlier and not x.is_tape]
        self._trips = backward.start + 1
        weights = self._trips * _row_bytes(self._state, 0), _row_bytes(self._rows, 1) + 1
        self._length = self._count("segment_length", "int(np.sqrt(_0 / _1)) + 1", *weights)
        self._segments = self._count("segments", "-(-_0 // _1)", self._trips, self._length)
        self._checkpoints = [
            Tensor.of(Slot((f"{x.names[0]}_checkpoints",), x.dtype, (self._segments, *x.shape)))
            for x in self._state
        ]

    def _count(self, name: str, template: str, *args: Size) -> Size:
        self._draft.store(Load(slot := Slot((name,), is_named=True)), call(template, *args))
        return Size.of(slot)

    def _segment(self, segment: Slot) -> tuple[For, list[Tensor], Size, Size]:
        """The forward over one segment, that one's checkpoints, and the numbers of its trips."""
        loop, first = self._forward, self._length * segment
        last = self._count("segment_end", "min(_0, _1)", first + self._length, self._trips)
        part = replace(
            loop, start=loop.start + first * loop.step, stop=loop.start + last * loop.step
        )
        rows = [
            x.viewed(x.shape[1:], [Size.of(segment), *axes(x.rank - 1)]) for x in self._checkpoints
        ]
        return part, rows, first, last

    def forward(self) -> list[Statement]:
        draft, segment = self._draft, Slot(("segment",), is_named=True)
        with draft.region([]) as body:
            part, rows, _, _ = self._segment(segment)
            for row, slot in zip(rows, self._state, strict=True):
                draft.assign(row, Tensor.of(slot))
        return [*draft.top, For(segment, ZERO, self._segments, 1, [*body, *_without_tapes([part])])]

    def backward(self) -> For:
        draft, segment = self._draft, Slot(("segment",), is_named=True)
        rows = {x: replace(x, shape=(self._length, *x.shape[1:])) for x in self._rows}
        twins = {x: x.twin() for x in self._own if not (x.is_tape and x.shape)}
        sizes = {x: Size.of(y) for x, y in twins.items() if not x.shape}
        for twin in twins.values():
            twin.shape = tuple(size.where(sizes) for size in twin.shape)
        with draft.region([]) as body:
            part, checkpoints, first, last = self._segment(segment)
            for row, slot in zip(checkpoints, self._state, strict=True):
                draft.assign(Tensor.of(twins[slot]), row)
            body += (Store(Load(y), ZERO) for x, y in twins.items() if x.is_tape)
        again = _renamed([part], twins | rows, first)
        back = _renamed([replace(self._backward, start=last - 1, stop=first - 1)], rows, first)
        return For(segment, self._segments - 1, ZERO - ONE, -1, [*body, *again, *back])


def _backward_of(statements: Sequence[Statement], place: int) -> int | None:
    """The one loop that reads this one's tapes, if this one can run again just before it."""
    forward, uses = statements[place], uses_of([statements[place]])
    tapes = {x for x in uses.changed if x.is_tape and x.shape}
    if not (isinstance(forward, For) and forward.stop and any(map(_may_be_large, tapes))):
        return None
    readers = [
        i for i, x in enumerate(statements) if i != place and tapes & uses_of([x]).places.keys()
    ]
    if len(readers) != 1 or not isinstance(backward := statements[readers[0]], For):
        return None
    is_whole = (
        backward.step < 0 and backward.start + 1 == (forward.stop - forward.start) * forward.step
    )
    since = uses_of(statements[place + 1 : readers[0] + 1]).changed
    lasting = {x for x in uses.places if x.is_list or x not in uses.changed}
    is_intact = since.isdisjoint(lasting | tapes)
    is_intact &= all(x.is_list or x.is_tape for x in uses.changed if x.has_spare_rows)
    ends_early = any(isinstance(x, Exit) and not x.declines for x in forward.body)
    return readers[0] if is_whole and is_intact and not ends_early else None


def in_segments(statements: Sequence[Statement]) -> list[Statement] | None:
    """None unless every tape of arrays can do without most of its rows."""
    changes = dict[int, list[Statement]]()
    for place, forward in enumerate(statements):
        if not any(map(_may_be_large, uses_of([forward]).changed)):
            continue
        other = _backward_of(statements, place)
        if other is None or not changes.keys().isdisjoint((place, other)):
            return None
        backward = statements[other]
        assert isinstance(forward, For)
        assert isinstance(backward, For)
        segments = _Segments(statements[:place], forward, backward)
        changes[place], changes[other] = segments.forward(), [segments.backward()]
    return [y for i, x in enumerate(statements) for y in changes.get(i, [x])] if changes else None
