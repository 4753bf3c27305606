"""The variables in which the arms of a branch, or the trips of a loop, leave their values."""

from collections.abc import Iterator, Sequence
from dataclasses import replace

from .arithmetic import common_dtype
from .draft import Draft
from .loops import BOOL, Inexpressible, Slot
from .values import (
    COMPOUND,
    MISSING,
    Stack,
    Tensor,
    Value,
    integer,
    parts_of,
    size_of,
    slots_of,
    tensor,
    with_parts,
)

_NUMBERS = bool | int | float | Tensor


def is_numeric(value: Value) -> bool:
    return isinstance(value, _NUMBERS) or (hasattr(value, "itemsize") and hasattr(value, "item"))


def _are_alike(first: Value, second: Value) -> bool:
    both = all(isinstance(x, COMPOUND) for x in (first, second))
    if isinstance(first, dict) or isinstance(second, dict):
        return type(first) is type(second) and [*first] == [*second]
    return both and len(parts_of(first)) == len(parts_of(second))


def is_same(first: Value, second: Value) -> bool:
    if _are_alike(first, second):
        return all(map(is_same, parts_of(first), parts_of(second)))
    return type(first) is type(second) and bool(first == second)


def widest(draft: Draft, first: Value, second: Value) -> Value:
    """A model of what holds either value. Only its form counts."""
    if first is MISSING or second is MISSING:
        return second if first is MISSING else first
    if _are_alike(first, second):
        pairs = zip(parts_of(first), parts_of(second), strict=True)
        return with_parts(first, [widest(draft, *pair) for pair in pairs])
    if is_numeric(first) and is_numeric(second):
        one, other = tensor(first), tensor(second)
        if one.rank != other.rank:
            raise Inexpressible("a value whose rank varies")
        is_mask = any(x.dtype == BOOL and not x.is_weak for x in (one, other))
        if one.dtype.kind != other.dtype.kind and (one.shape or is_mask):
            raise Inexpressible("a value whose dtype varies")
        shape = tuple(map(draft.equal, one.shape, other.shape))
        dtype, is_weak = common_dtype([one, other]), one.is_weak and other.is_weak
        return replace(one, shape=shape, dtype=dtype, is_weak=is_weak)
    if isinstance(first, Stack) and isinstance(second, Stack):
        if first.storage is second.storage and first.start == second.start:
            return second if second.is_slice else first
    elif is_same(first, second):
        return first
    raise Inexpressible("a value whose kind varies")


def form_of(value: Value) -> object:
    if isinstance(value, COMPOUND):
        return tuple(map(form_of, parts_of(value)))
    if isinstance(value, Stack):
        return Stack, value.is_slice
    found = tensor(value) if is_numeric(value) else None
    return (found.dtype, found.rank, found.is_weak) if found else type(value)


def variable(draft: Draft, model: Value) -> Value:
    """A value of that form, whose slots are still to be filled."""
    if isinstance(model, COMPOUND):
        return with_parts(model, [variable(draft, x) for x in parts_of(model)])
    if isinstance(model, Stack):
        counter = Slot((f"{model.storage.names[0]}_count", "count"), least=model.start)
        return replace(model, stop=size_of(Tensor.of(counter)))
    if not is_numeric(model):
        return model
    given = tensor(model)
    slot = draft.slot(given.dtype, given.shape)
    slot.is_fixed = False
    return Tensor.of(slot, given.is_weak)


def leaves(target: Value, value: Value) -> Iterator[tuple[Tensor, Value]]:
    """Each slot of a variable, with what is to go in it."""
    if isinstance(target, COMPOUND):
        given = [MISSING] * len(parts_of(target)) if value is MISSING else parts_of(value)
        for pair in zip(parts_of(target), given, strict=True):
            yield from leaves(*pair)
    elif isinstance(target, Stack):
        stop = (
            target.start
            if value is MISSING and target.start.is_fixed
            else getattr(value, "stop", None)
        )
        yield tensor(integer(target.stop)), MISSING if stop is None else integer(stop)
    elif isinstance(target, Tensor):
        yield target, value


def hand_over(draft: Draft, targets: Sequence[Value], values: Sequence[Value]) -> None:
    """All at once, so that each new value is made of the old ones."""
    moves, changed = list[tuple[Tensor, Tensor]](), set[Slot | None]()
    for target, value in leaves(tuple(targets), tuple(values)):
        if value is MISSING and target.shape:
            continue
        given = tensor(0 if value is MISSING else value)
        if given.entry != target.entry:
            changed.add(target.whole if target.shape else None)
            moves.append(
                (target, given if changed.isdisjoint(slots_of(given)) else draft.copied(given))
            )
            changed.add(target.whole)
    for target, given in moves:
        draft.assign(target, given)
