"""Drops the statements that nothing needs, and folds a value that is used once into its use."""

import re
from collections import Counter, defaultdict
from collections.abc import Collection, Sequence
from dataclasses import replace
from functools import partial

from .fusion import uses_of
from .loops import (
    Branch,
    Call,
    Exit,
    Expr,
    For,
    Load,
    Number,
    Run,
    Slot,
    Statement,
    Store,
    bodies,
    changed,
    each,
    loads,
    read,
    swapped,
    with_bodies,
    written,
)

_FARTHEST = 24  # statements that a value is moved down past
_MOST_TERMS = 9  # in an expression that still fits on a line


def _must_run(statement: Statement) -> bool:
    """Whether it may raise, or end a loop."""
    is_checked = isinstance(statement, Store) and "inside(" in getattr(
        statement.value, "template", ""
    )
    return is_checked or isinstance(statement, Exit | Run)


def pruned(statements: Sequence[Statement], outputs: Collection[Slot]) -> list[Statement]:
    sources = defaultdict[Slot | None, set[Slot]](set)

    def collect(body: Sequence[Statement], around: Sequence[Load]) -> None:
        for statement in body:
            needs = [*around, *read(statement)]
            for slot in (*(x.slot for x in written(statement)), *[None] * _must_run(statement)):
                sources[slot].update(x.slot for x in needs)
                sources[slot].update(y for size in getattr(slot, "shape", ()) for y in size.slots)
            for inner in bodies(statement):
                collect(inner, needs)

    collect(statements, ())
    live, waiting = set[Slot](), [*outputs, *sources[None]]
    while waiting:
        if (slot := waiting.pop()) not in live:
            live.add(slot)
            waiting += sources[slot]

    def swept(body: Sequence[Statement]) -> list[Statement]:
        found = [with_bodies(x, swept) for x in body]
        return [
            x
            for x in found
            if any(y for inner in bodies(x) for y in inner)
            or _must_run(x)
            or (isinstance(x, Store) and x.target.slot in live)
        ]

    return swept(statements)


def _weight(expr: Expr) -> int:
    if isinstance(expr, Call):
        return len(expr.template) // 12 + sum(map(_weight, expr.args))
    return 1 + (len(expr.index) // 2 if isinstance(expr, Load) else 0)


def _spelt(expr: Expr) -> list[Load]:
    """The uses that an expression could take the place of, as one in an index cannot."""
    if isinstance(expr, Call):
        places = map(int, re.findall(r"\b_(\d+)\b", expr.template))
        return [load for place in places for load in _spelt(expr.args[place])]
    return [expr] if isinstance(expr, Load) else []


def _takes_in(user: Store | Run | Exit | Branch, step: Store) -> bool:
    """Whether the one reads as well with the other's value in it."""
    if isinstance(user, Store) and user.value == step.target:
        return True
    same_line = getattr(user, "quote", step.quote) == step.quote
    is_anonymous = isinstance(step.value, Number) or (same_line and not step.target.slot.is_named)
    return is_anonymous and _weight(step.value) + _weight(user.value) <= _MOST_TERMS + 1


def _folded_into(step: Store, later: list[Statement]) -> bool:
    sources = {x.slot for x in loads(step.value)}
    for place, user in enumerate(later[:_FARTHEST]):
        if not isinstance(user, For) and (count := _spelt(user.value).count(step.target)):
            if count > 1 or not _takes_in(user, step):
                return False
            if isinstance(user, Store) and user.value == step.target:
                user = replace(user, quote=step.quote)
            later[place] = replace(user, value=swapped(user.value, {step.target: step.value}))
            return True
        if not sources.isdisjoint(uses_of([user]).changed):
            break
    return False


def folded(statements: Sequence[Statement], outputs: Collection[Slot]) -> list[Statement]:
    every = [*each(statements)]
    reads = Counter([*(x.slot for y in every for x in read(y)), *outputs])
    writes = Counter(x.slot for y in every for x in written(y))
    single = {x for x in writes if not x.shape and reads[x] == writes[x] == 1}

    def fold(body: Sequence[Statement]) -> list[Statement]:
        left, done = [with_bodies(x, fold) for x in body], []
        while left:
            step = left.pop(0)
            is_single = isinstance(step, Store) and not step.adds and step.target.slot in single
            if not (isinstance(step, Store) and is_single and _folded_into(step, left)):
                done.append(step)
        return done

    return fold(statements)


def _updated_variable(step: Statement) -> Slot | None:
    """The x of `total = x + y`, if a loop carries x and the two could be one variable."""
    if not isinstance(step, Store) or step.adds or not isinstance(step.value, Call):
        return None
    new, first = step.target.slot, step.value.args[:1]
    for old in (x.slot for x in first if isinstance(x, Load) and x.slot.is_carried):
        is_alike = not (old.shape or new.shape) and old.dtype == new.dtype and old.dtype.kind == "f"
        if is_alike and old is not new and (not new.is_named or new.names[0] == old.names[0]):
            return old
    return None


def in_place(statements: Sequence[Statement], outputs: Collection[Slot]) -> list[Statement]:
    """`total = x + y` as `x = x + y`, where nothing reads x before it is next assigned."""
    whole = uses_of(statements).places

    def visit(body: Sequence[Statement]) -> list[Statement]:
        found = [with_bodies(x, visit) for x in body]
        for place in range(len(found)):
            if not (old := _updated_variable(found[place])):
                continue
            (new,) = written(found[place])
            later = (i for i in range(place + 1, len(found)) if old in uses_of([found[i]]).places)
            span = found[place : next(later, place) + 1]
            last, is_left = span[-1], any(getattr(x, "declines", 1) is False for x in each(span))
            is_assigned = isinstance(last, Store) and not last.adds and Load(old) not in read(last)
            is_local = len(uses_of(span).places[new.slot]) == len(whole[new.slot])
            if is_assigned and is_local and not is_left and new.slot not in outputs:
                swap = partial(swapped, values={new: Load(old)})
                found[place : place + len(span)] = [changed(x, swap) for x in span]
        return [x for x in found if not isinstance(x, Store) or x.adds or x.value != x.target]

    return visit(statements)
