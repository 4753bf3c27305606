"""Joins loops over the same entries, and drops the arrays that then hold one entry at a time."""

from collections import defaultdict
from collections.abc import Collection, Iterable, Sequence
from dataclasses import dataclass, field, replace
from functools import lru_cache, partial

from .loops import (
    FLOAT,
    ONE,
    Exit,
    For,
    Index,
    Load,
    Size,
    Slot,
    Statement,
    Store,
    changed,
    each,
    loads,
    read,
    rewritten,
    substituted,
    with_bodies,
    written,
)

_FARTHEST = 40  # statements that a loop is moved past


@dataclass
class Uses:
    """Where some statements touch each variable."""

    places: dict[Slot, list[Index]] = field(default_factory=lambda: defaultdict(list))
    changed: set[Slot] = field(default_factory=set)
    exits: bool = False

    def clashes(self, other: "Uses") -> set[Slot]:
        return self.changed & other.places.keys() | other.changed & self.places.keys()


def uses_of(statements: Iterable[Statement]) -> Uses:
    found = Uses()
    for statement in each(statements):
        found.changed.update(x.slot for x in written(statement))
        found.exits |= isinstance(statement, Exit)
        for load in (*written(statement), *read(statement)):
            found.places[load.slot].append(load.index)
    return found


@lru_cache(maxsize=1024)
def _uses(statement: Statement) -> Uses:
    return uses_of([statement])


def _must_follow(later: Statement, earlier: Statement) -> bool:
    """A test may be what keeps a later index inside its array."""
    ends_loop = isinstance(later, Exit) and not later.declines
    return _uses(earlier).exits or ends_loop or bool(_uses(later).clashes(_uses(earlier)))


def own_axes(places: Sequence[Index], counter: Slot, varying: Collection[Slot]) -> list[int]:
    """The axes along which each trip of a loop touches a place of its own, and only that."""
    return [
        axis
        for axis, (size, *others) in enumerate(zip(*places, strict=False))
        if all(x == size for x in others)
        and size.slope(counter)
        and not any(x in varying for x in size.slots if x is not counter)
    ]


def _would_narrow(first: For, second: For) -> bool:
    """A sum in float64 halves how many float32 an exponential beside it takes at once."""
    steps = [x for x in (*first.body, *second.body) if isinstance(x, Store)]
    sums = (x for x in steps if x.adds and x.target.slot.dtype == FLOAT)
    widens = any(y.slot.dtype.name == "float32" for x in sums for y in loads(x.value))
    return widens and any(getattr(x.value, "template", "").startswith("vector_") for x in steps)


def _joined(first: Statement, second: For, is_nested: bool) -> For | None:
    if not (isinstance(first, For) and first.is_map and first.stop == second.stop):
        return None
    if is_nested and _would_narrow(first, second):
        return None
    if not any(x.shape for x in _uses(first).places.keys() & _uses(second).places.keys()):
        return None
    renamed = {second.counter: Size.of(first.counter)}
    body = [changed(x, lambda expr: substituted(expr, renamed)) for x in second.body]
    one, other = _uses(first), uses_of(body)
    varying = one.changed | other.changed
    for slot in one.clashes(other) - {first.counter}:
        if not own_axes([*one.places[slot], *other.places[slot]], first.counter, varying):
            return None
    return replace(first, body=[*first.body, *body])


def _absorb(done: list[Statement], loop: For, is_nested: bool) -> bool:
    """Join it to an earlier loop. What it needs from between them goes before both."""
    needed: list[Statement] = []
    for place in range(len(done) - 1, max(len(done) - _FARTHEST, 0) - 1, -1):
        earlier = done[place]
        is_passed = not any(_must_follow(x, earlier) for x in needed)
        if is_passed and (both := _joined(earlier, loop, is_nested)):
            others = [x for x in done[place + 1 :] if x not in needed]
            done[place:] = needed
            done += [*[both] * (not _absorb(done, both, is_nested)), *others]
            return True
        if not is_passed or _must_follow(loop, earlier):
            needed.insert(0, earlier)
    return False


def fused(statements: Sequence[Statement], is_nested: bool = False) -> list[Statement]:
    done: list[Statement] = []
    for step in statements:
        if not (isinstance(step, For) and step.is_map and _absorb(done, step, is_nested)):
            done.append(step)
    return [with_bodies(x, partial(fused, is_nested=is_nested or isinstance(x, For))) for x in done]


def contracted(statements: Sequence[Statement], kept: Collection[Slot]) -> list[Statement]:
    """An array that lives within one loop loses the axis that the loop runs along."""
    whole, gone = uses_of(statements), defaultdict[Slot, set[int]](set)
    for loop in (x for x in each(statements) if isinstance(x, For)):
        inner = uses_of(loop.body)
        for slot in (x for x in inner.changed if x.shape and x not in kept):
            places = inner.places[slot]
            if len(places) == len(whole.places[slot]) and {*map(len, places)} == {len(slot.shape)}:
                gone[slot].update(own_axes(places, loop.counter, inner.changed))
    for slot, places in whole.places.items():
        if {*map(len, places)} == {len(slot.shape)} and not slot.is_input and slot not in kept:
            gone[slot].update(i for i, size in enumerate(slot.shape) if size == ONE)
    smaller = {}
    for slot in (x for x in gone if gone[x]):
        stay = [i for i in range(len(slot.shape)) if i not in gone[slot]]
        smaller[slot] = replace(slot, shape=tuple(slot.shape[i] for i in stay)), stay

    def narrowed(load: Load) -> Load:
        if load.slot not in smaller:
            return load
        slot, stay = smaller[load.slot]
        return Load(slot, tuple(load.index[i] for i in stay))

    return [changed(x, lambda expr: rewritten(expr, lambda y: y, narrowed)) for x in statements]


def innermost(statement: Statement) -> tuple[list[For], Statement]:
    """The maps that hold nothing but each other, and the one statement inside them."""
    loops = []
    while isinstance(statement, For) and statement.is_map and len(statement.body) == 1:
        loops.append(statement)
        statement = statement.body[0]
    return loops, statement


def runs_over(loops: Sequence[For], entry: Load) -> bool:
    """Whether they reach each entry of its array, in order."""
    counters, sizes = tuple(Size.of(x.counter) for x in loops), tuple(x.stop for x in loops)
    return bool(loops) and (entry.index, entry.slot.shape) == (counters, sizes)


def without_copies(statements: Sequence[Statement], kept: Collection[Slot]) -> list[Statement]:
    """An array that is made only to be copied is made where the copy would go."""
    whole = uses_of(statements).places

    def elided(done: list[Statement], copy: Statement) -> bool:
        loops, step = innermost(copy)
        if not (isinstance(step, Store) and isinstance(step.value, Load) and not step.adds):
            return False
        source, target, counters = step.value.slot, step.target, [x.counter for x in loops]
        if source.is_input or source in kept or not runs_over(loops, step.value):
            return False
        first = next((i for i, x in enumerate(done) if source in _uses(x).places), len(done))
        span = uses_of(done[first:])
        places, around = span.places[source], {x.slot for x in loads(target)}
        is_local = len(places) + 1 == len(whole[source]) and {*map(len, places)} == {len(loops)}
        is_free = target.slot not in span.places and span.changed.isdisjoint(around)
        is_ready = all(x.is_input for size in target.slot.shape for x in size.slots)
        # A test on the way may be what keeps the copy inside its array.
        is_free &= not any(isinstance(x, Exit) for x in done[first:])
        if not (is_local and is_free and is_ready and source.dtype == target.slot.dtype):
            return False

        def moved(load: Load) -> Load:
            index = dict(zip(counters, load.index, strict=False))
            return substituted(target, index) if load.slot is source else load

        done[first:] = [
            changed(x, lambda y: rewritten(y, lambda z: z, moved)) for x in done[first:]
        ]
        return True

    def visit(body: Sequence[Statement]) -> list[Statement]:
        done: list[Statement] = []
        for statement in body:
            if not elided(done, statement):
                done.append(with_bodies(statement, visit))
        return done

    return visit(statements)
