"""Drafts a loop of the graph, with one variable for each value that it carries."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace

from ...ir.graph import Apply, Loop, Var, operands, regions, walk
from ...ir.primitives import Primitive
from .draft import Draft
from .lists import as_stack, length_of, reserve
from .loops import (
    ONE,
    ZERO,
    Exit,
    For,
    Inexpressible,
    Load,
    Size,
    Slot,
    Statement,
    changed,
    each,
    substituted,
    written,
)
from .python import truth
from .values import MISSING, Stack, Tensor, Trips, Value, is_constant, slots_of, tensor
from .variables import form_of, hand_over, is_numeric, leaves, variable, widest

# Takes the item and the carried values. Gives the next ones, and all that the trip computed.
Trip = Callable[[Value, Sequence[Value]], tuple[list[Value], Mapping[Var, Value]]]
_MOST_ATTEMPTS = 8


class Recurrence:
    def __init__(
        self,
        draft: Draft,
        node: Loop,
        every: Trips | None,
        starts: Sequence[Value],
        name_after: Callable[[Var], None],
        is_spare: Callable[[int], bool],
    ) -> None:
        self._draft, self._node, self._every, self._starts = draft, node, every, starts
        self._name_after, self._is_spare = name_after, is_spare
        self._is_counted = every is not None and not node.conditional
        self._count = length_of(draft, every) if every else ONE
        self._models = [*starts]
        self._grows = [x in draft.lessons.growing for x in node.body.params[1:]]
        self._needs_a_trip = False  # without one, a value would have another form

    def drafted(self, trip: Trip) -> list[Value]:
        """Drafts it again until a trip leaves each value in the form in which it found it."""
        draft, first_error = self._draft, None
        for _ in range(_MOST_ATTEMPTS):
            with draft.region([]) as before:
                starts, carried = self._entered()
            counter = self._counter()
            stops = [x.stop.slots[0] for x in carried if isinstance(x, Stack)]
            outer, growth = draft.growth, dict.fromkeys(stops * self._is_counted, 0)
            draft.growth, draft.recurrences = growth, draft.recurrences + 1
            try:
                with draft.region([]) as body:
                    ends = self._trip(trip, counter, carried)
            except Inexpressible as error:  # perhaps one arm of a branch appends to a short list
                first_error = first_error or error
                if not any(isinstance(x, list) for x in carried):
                    raise first_error from first_error.__cause__
                pairs, ends = zip(self._grows, carried, strict=True), None
                self._grows = [grows or isinstance(x, list) for grows, x in pairs]
            finally:
                draft.growth, draft.recurrences = outer, draft.recurrences - 1
            if ends is not None:
                draft.body += before
                return self._finished(
                    counter, body, [*zip(starts, carried, ends, strict=True)], growth
                )
        raise Inexpressible("a value whose form keeps changing")

    def _entered(self) -> tuple[list[Value], list[Value]]:
        draft, starts, carried = self._draft, [], []
        for place, param in enumerate(self._node.body.params[1:]):
            self._name_after(param)
            start, model = self._starts[place], self._models[place]
            if self._grows[place]:
                if isinstance(start, list) and start and param not in draft.lessons.growing:
                    draft.lessons.growing.add(param)  # an attempt may have tested its first length
                    draft.lessons.count += 1
                start = model = as_stack(draft, start, param)
            is_alike = isinstance(start, Tensor) and form_of(start) == form_of(model)
            starts.append(start)
            carried.append(start if is_alike and self._is_spare(place) else variable(draft, model))
        for slot in (x.whole for x in carried if isinstance(x, Tensor) and x.whole):
            slot.is_carried = True
        draft.quote = ""
        hand_over(draft, carried, starts)
        # An array that is first written inside the loop would pass for one trip's own.
        for target, start in leaves(tuple(carried), tuple(starts)):
            if start is MISSING and target.shape:
                draft.assign(target, tensor(0))
        return starts, carried

    def _counter(self) -> Slot:
        self._name_after(self._node.body.params[0])
        every = self._every
        if every is None:
            return Slot(("trip",))
        is_item = isinstance(every.sources, tuple) and not every.sources
        names = (*self._draft.names * (is_item and self._draft.is_named), "trip", "inner_trip")
        ends = every.start, every.stop - every.step
        least, most = ends[:: every.step]
        return Slot(names, is_named=True, is_counter=self._is_counted, least=least, most=most)

    def _trip(self, trip: Trip, counter: Slot, carried: Sequence[Value]) -> list[Value] | None:
        """What a trip hands on, unless the variables cannot hold that."""
        draft, node = self._draft, self._node
        if node.conditional:
            draft.emit(Exit(tensor(truth(draft, carried[0])).entry, declines=False))
        # What follows an exit may not run, so its tests stay where they are.
        with draft.region(draft.body, branches=self._every is not None and node.conditional):
            ends, values = trip(self._every and self._every.item(Size.of(counter)), carried)
        is_settled = True
        for place, (value, end) in enumerate(zip(carried, ends, strict=True)):
            if isinstance(value, list | Tensor) and _has_grown(value, end):
                self._grows[place], is_settled = True, False
            elif is_numeric(value) and is_numeric(end) and tensor(value).rank < tensor(end).rank:
                self._models[place], is_settled = self._stretched(place, end, values), False
            elif form_of(model := widest(draft, value, end)) != form_of(value):
                self._needs_a_trip |= not (is_numeric(value) and tensor(value).is_weak)
                self._models[place], is_settled = model, False
        sizes = (x for model in self._models if isinstance(model, Tensor) for x in model.shape)
        if any(x.serial >= counter.serial and not x.is_fixed for size in sizes for x in size.slots):
            raise Inexpressible("an array whose size varies between trips")
        return ends if is_settled else None

    def _stretched(self, place: int, end: Tensor, values: Mapping[Var, Value]) -> Tensor:
        """A constant may start as an array, if each use broadcasts it to that shape anyway."""
        body = self._node.body
        param = body.params[1 + place]
        inner = [y for x in walk(body.nodes) for region in regions(x) for y in region.results]
        is_sound = is_constant(self._starts[place]) and param not in (*body.results, *inner)
        for node in (x for x in walk(body.nodes) if param in operands(x)):
            op = node.op if isinstance(node, Apply) else None
            result = values.get(node.results[0]) if isinstance(op, Primitive) else None
            is_full = isinstance(result, Tensor) and result.shape == end.shape
            is_sum = getattr(op, "name", "") == "accumulate" or getattr(op, "elementwise", False)
            is_sound &= getattr(op, "name", "") == "shape" or (
                is_full and (is_sum or getattr(op, "by_entry", False))
            )
        if not is_sound:
            raise Inexpressible("a value whose rank varies")
        self._needs_a_trip = True
        return end

    def _finished(
        self,
        counter: Slot,
        body: list[Statement],
        values: Sequence[tuple[Value, Value, Value]],
        growth: Mapping[Slot, int],
    ) -> list[Value]:
        """`values` has each one as it starts, its variable, and what a trip hands on."""
        draft, every, results, places = self._draft, self._every, [], {}
        if self._needs_a_trip:
            draft.at_most(ONE, self._count)
            running = truth(draft, self._starts[0]) if self._node.conditional else True
            draft.require(tensor(running).entry) if running is not True else None
        draft.quote = ""
        moved: list[tuple[Value, Value]] = []
        for start, value, end in values:
            results.append(value)
            stop = value.stop.slots[0] if isinstance(value, Stack) else None
            if stop and growth.get(stop):
                self._make_room(value, start, growth[stop], body)
            if (
                stop
                and every
                and self._is_counted
                and (added := (end.stop - stop).number) is not None
            ):
                places[stop] = start.stop + (Size.of(counter) - every.start) * every.step * added
                results[-1] = replace(value, stop=start.stop + self._count * added)
            else:
                moved.append((value, end))
        with draft.region(body):
            hand_over(draft, [x for x, _ in moved], [x for _, x in moved])
        body = [changed(x, lambda expr: substituted(expr, places)) for x in body]
        first, last, step = (every.start, every.stop, every.step) if every else (ZERO, None, 1)
        draft.emit(For(counter, first, last, step, body))
        own = {x.slot for statement in each(body) for x in written(statement) if not x.slot.shape}
        for slot in own.intersection(slots_of(results)) if draft.body is draft.top else ():
            slot.is_fixed = True  # from here on
        return results

    def _make_room(self, value: Stack, start: Stack, added: int, body: list[Statement]) -> None:
        """For the items that a trip adds without asking for room. Others may use that up."""
        rows, columns = start.stop + self._count * added, [*map(Load, start.storage.columns)]
        if any(x in columns for statement in each(body) for x in written(statement)):
            with self._draft.region([]) as first:
                reserve(self._draft, start.storage, value.stop + added)
            body[:0] = first
        elif start.stop == ZERO and rows.is_fixed:
            for column in start.storage.columns:
                column.shape = rows, *column.shape[1:]
        else:
            reserve(self._draft, start.storage, rows)


def _has_grown(value: Value, end: Value) -> bool:
    if isinstance(end, Stack):
        return True
    return (
        isinstance(value, list)
        and end is not MISSING
        and isinstance(end, list)
        and len(end) != len(value)
    )
