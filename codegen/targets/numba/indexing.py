"""Reading and changing the parts of an array."""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import NamedTuple

import numpy as np
from numpy.lib.array_utils import normalize_axis_index

from ...ir.primitives import Primitive
from .arithmetic import accumulate, step, where
from .draft import Draft, cast
from .joins import array, full, zero_gradient
from .loops import INT, ONE, ZERO, Expr, Index, Inexpressible, Size, call, is_natural
from .table import LOWERINGS, lowers
from .values import (
    Stack,
    Tensor,
    Trips,
    Value,
    axes,
    constant,
    integer,
    is_constant,
    shape_of,
    size_of,
    slots_of,
    tensor,
)
from .views import reshape


class Path(tuple[Value, ...]):
    """An index that leads through views."""


class _Selection(NamedTuple):
    """A view, whose axes from `first` on are still to be picked from by arrays of indices."""

    view: Tensor
    first: int
    picks: tuple[Tensor, ...]
    shape: Index


def _bound(draft: Draft, given: Value, size: Size, default: Size) -> Size:
    """A slice that would be cut short is declined, since its length would vary."""
    if given is None:
        return default
    place = size_of(given)
    return place + size * is_natural(ZERO - place - 1)


def _sliced(draft: Draft, part: slice, size: Size) -> tuple[Size, int, Size]:
    """The first place, the step and the length."""
    stride = 1 if part.step is None else constant(part.step)
    ends = (ZERO, size) if stride > 0 else (size - 1, Size.of(-1))
    start, stop = _bound(draft, part.start, size, ends[0]), _bound(draft, part.stop, size, ends[1])
    low, high = (start, stop) if stride > 0 else (stop + 1, start + 1)
    for given, place in ((part.start, start), (part.stop, stop)):
        draft.at_most(ZERO, place if given is not None else ZERO)
    draft.at_most(low, high)
    draft.at_most(high, size)
    if abs(stride) == 1:
        return start, stride, high - low
    padded = high - low + abs(stride) - 1
    if padded.number is not None:
        return start, stride, Size.of(padded.number // abs(stride))
    return start, stride, draft.count(call(f"_0 // {abs(stride)}", padded), "length", ZERO)


def _selected(draft: Draft, whole: Tensor, index: Value) -> _Selection:
    if isinstance(index, Path):
        for part in index[:-1]:
            is_view = isinstance(part, tuple) and part and isinstance(part[0], Primitive)
            found = None if is_view else _selected(draft, whole, part)
            view = found.view if found else LOWERINGS[part[0].name](draft, whole, *part[1:])
            if (found and found.picks) or not {*slots_of(whole)} >= {
                x for x in slots_of(view) if x.shape
            }:
                raise Inexpressible("a change through a copy")
            whole = view
        index = index[-1]
    parts = [*index] if isinstance(index, tuple) else [index]
    spare = whole.rank - sum(x is not None and x is not ... for x in parts)
    at = next((i for i, x in enumerate(parts) if x is ...), len(parts))
    parts[at : at + 1] = [slice(None)] * spare
    given = {i: array(draft, x) for i, x in enumerate(parts) if not isinstance(x, slice | None)}
    if spare < 0 or any(x.dtype.kind != "i" for x in given.values()):
        raise Inexpressible("an index that is a mask, or has too many axes")
    if any(x.shape for x in given.values()) and max(given) - min(given) >= len(given):
        raise Inexpressible("arrays of indices that stand apart")
    shape, places, picks, first = list[Size](), list[Size](), list[Tensor](), 0
    for i, part in enumerate(parts):
        size, own = (*whole.shape, ONE)[len(places)], axes(len(shape) + 1)[-1]
        if part is None:
            shape.append(ONE)
        elif i in given and not given[i].shape:
            places.append(draft.place(cast(given[i], (), INT), size))
        else:
            start, stride, length = (ZERO, 1, size) if i in given else _sliced(draft, part, size)
            first = len(shape) if i in given and not picks else first
            picks += [given[i]] if i in given else []
            places.append(start + own * stride)
            shape.append(length)
    picked = draft.broadcast(*(x.shape for x in picks))
    result = *shape[:first], *picked, *shape[first + len(picks) :]
    return _Selection(whole.viewed(shape, places), first, tuple(picks), result)


@contextmanager
def _entries(draft: Draft, chosen: _Selection) -> Iterator[tuple[Index, Expr]]:
    """Runs over the selection, and gives each index of it with the entry that is there."""
    view, first, picks, shape = chosen
    last = len(shape) - (view.rank - first - len(picks)) if picks else 0
    with draft.nest(shape[:last]) as outer:
        sizes = view.shape[first:]
        places = [draft.place(cast(x, outer, INT), n) for x, n in zip(picks, sizes, strict=False)]
        with draft.nest(shape[last:]) as inner:
            yield (*outer, *inner), view.at([*outer[:first], *places, *inner])


def _read(draft: Draft, chosen: _Selection) -> Tensor:
    found = Tensor.of(draft.slot(chosen.view.dtype, chosen.shape))
    with _entries(draft, chosen) as (index, entry):
        draft.store(found.at(index), entry)
    return found


def _some_items(draft: Draft, items: Value, part: slice) -> Stack | Trips:
    """A slice of a list is no array: `*`, `==` and `if` mean other things for it."""
    if not (isinstance(items, Stack) and (item := items.storage.item)):
        raise Inexpressible("a slice of a short list, whose bounds vary")
    start, stride, length = _sliced(draft, part, items.stop - items.start)
    first = items.start + start
    if stride == 1:
        return Stack(items.storage, first, first + length, is_slice=True)
    rows = items.storage.plain and getitem(draft, tensor(items), part)
    return Trips(ZERO, length, 1, lambda i: item(first + i * stride), (items,), rows)


@lowers("getitem")
def getitem(draft: Draft, a: Value, index: Value) -> Value:
    if isinstance(a, tuple | list | dict) and is_constant(index):
        return a[index]
    if isinstance(a, Stack) and not isinstance(index, slice) and a.storage.item:
        return a.storage.item(a.start + draft.place(size_of(index), a.stop - a.start))
    if isinstance(a, Stack | tuple | list) and isinstance(index, slice):
        return _some_items(draft, a, index)
    if isinstance(a, Trips) and not isinstance(index, slice):
        count = draft.natural((a.stop - a.start) * a.step)
        return a.item(a.start + draft.place(size_of(index), count) * a.step)
    chosen = _selected(draft, array(draft, a), index)
    found = _read(draft, chosen) if chosen.picks or not chosen.shape else chosen.view
    is_pythons = isinstance(a, tuple | list) and all(getattr(tensor(x), "is_weak", 0) for x in a)
    return Tensor(found.entry, found.shape, found.dtype, is_pythons and not found.shape)


@lowers("item_of")
def _item_of(draft: Draft, a: Value, index: Value, item: Value) -> Value:
    return item


@lowers("take")
def _take(draft: Draft, a: Value, indices: Value, axis: Value = None) -> Value:
    given = array(draft, a) if axis is not None else reshape(draft, a, -1)
    before = [slice(None)] * normalize_axis_index(constant(axis) or 0, given.rank)
    return getitem(draft, given, (*before, indices))


@lowers("Path")
def _path(draft: Draft, *steps: Value) -> Path:
    return Path(steps)


def _write(draft: Draft, whole: Value, index: Value, value: Value, adds: bool) -> None:
    own, given = tensor(whole), array(draft, value)
    if given.dtype.kind == "f" and own.dtype.kind != "f":
        raise Inexpressible("floats assigned to an array of integers")
    chosen, arrays = _selected(draft, own, index), {x for x in slots_of(own) if x.shape}
    if not arrays.isdisjoint(slots_of(chosen.picks)):
        raise Inexpressible("an array that is its own index")
    if adds and given.rank > len(chosen.shape):
        raise Inexpressible("a change in place of a shape")
    if not arrays.isdisjoint(slots_of(given)):
        given = draft.copied(given)
    if not chosen.picks:
        return draft.assign(chosen.view, given, adds)
    given = LOWERINGS["broadcast_to"](draft, given, tuple(map(integer, chosen.shape)))
    with _entries(draft, chosen) as (places, entry):
        draft.store(entry, cast(given, places, own.dtype), adds)
    return None


def _with_item(draft: Draft, items: Value, index: Value, change: str, *more: Value) -> Value:
    """A short list, after a change of one of its items or of a part of that."""
    place, *rest = index if isinstance(index, Path) else [index]
    found, old = dict(items) if isinstance(items, dict) else [*items], items[constant(place)]
    if rest:
        own = old if isinstance(old, tuple | list | dict) else draft.copied(tensor(old))
        found[place] = LOWERINGS[change](draft, own, Path(rest), *more)
    else:
        found[place] = more[0] if change == "setitem" else accumulate(draft, old, more[0])
    return found


# These change their first argument, which nothing else reads any more.


@lowers("setitem")
def _setitem(draft: Draft, a: Value, index: Value, value: Value) -> Value:
    if isinstance(a, tuple | list | dict):
        return _with_item(draft, a, index, "setitem", value)
    if isinstance(a, Stack):
        raise Inexpressible("an assignment to a list that grows")
    _write(draft, a, index, value, adds=False)
    return a


@lowers("add_at")
def _add_at(draft: Draft, total: Value, index: Value, more: Value) -> Value:
    if isinstance(total, tuple | list | dict) and is_constant(
        index[0] if isinstance(index, Path) else index
    ):
        return _with_item(draft, total, index, "add_at", more)
    total = array(draft, total) if isinstance(total, tuple | list) else total
    _write(draft, total, index, more, adds=True)
    return total


@lowers("take_out")
def _take_out(draft: Draft, g: Value, index: Value) -> tuple[Value, Value]:
    if isinstance(g, tuple | list | dict):
        part = g[constant(index)]
        return _setitem(draft, g, index, zero_gradient(draft, part)), part
    chosen = _selected(draft, tensor(g), index)
    if chosen.picks:
        raise Inexpressible("an assignment at an array of indices")
    part = _read(draft, chosen)
    draft.assign(chosen.view, tensor(0))
    return g, part


@lowers("replaced")
def _replaced(draft: Draft, a: Value, index: Value, value: Value) -> Value:
    return _setitem(draft, draft.copied(array(draft, a)), index, value)


@lowers("scatter_add")
def _scatter_add(draft: Draft, x: Value, index: Value, shape: Value) -> Value:
    zeros = full(draft, shape, array(draft, x).dtype.type(0))
    return _add_at(draft, draft.copied(zeros), index, x)


@lowers("class_indices")
def _class_indices(draft: Draft, labels: Value, count: Value, ignore_index: Value = None) -> Value:
    classes = array(draft, labels)
    if classes.dtype != INT:
        raise Inexpressible(f"labels of {classes.dtype}")
    if ignore_index is not None:
        classes = where(draft, step(draft, "equal", classes, ignore_index), 0, classes)
    with draft.nest(classes.shape) as index:
        draft.require(call("0 <= _0 < _1", classes.at(index), size_of(count)))
    return classes


def _at_classes(draft: Draft, x: Tensor, classes: Value) -> Iterator[tuple[Index, Expr]]:
    labels, axis = array(draft, classes), min(x.rank - 1, 1)
    for pair in zip((*x.shape[:axis], *x.shape[axis + 1 :]), labels.shape, strict=True):
        draft.equal(*pair)
    with draft.nest(labels.shape) as index:
        place = draft.place(cast(labels, index, INT), x.shape[axis])
        yield index, x.at([*index[:axis], place, *index[axis:]])


@lowers("pick_class")
def _pick_class(draft: Draft, x: Value, classes: Value) -> Tensor:
    scores = array(draft, x)
    found = Tensor.of(draft.slot(scores.dtype, array(draft, classes).shape))
    for index, entry in _at_classes(draft, scores, classes):
        draft.store(found.at(index), entry)
    return found


@lowers("add_at_class")
def _add_at_class(draft: Draft, x: Value, classes: Value, more: Value) -> Tensor:
    total = draft.copied(array(draft, x))
    extra = LOWERINGS["broadcast_to"](draft, more, LOWERINGS["shape"](draft, classes))
    for index, entry in _at_classes(draft, total, classes):
        draft.store(entry, cast(extra, index, total.dtype), adds=True)
    return total


def _widths(pad_width: Value, rank: int) -> list[list[Size]]:
    sizes = np.array(pad_width, object)
    return [[size_of(x) for x in pair] for pair in np.broadcast_to(sizes, (rank, 2))]


@lowers("unpadded")
def _unpadded(draft: Draft, sizes: Value, pad_width: Value) -> tuple[slice, ...]:
    pairs = zip(shape_of(sizes), _widths(pad_width, len(sizes)), strict=True)
    return tuple(slice(integer(before), integer(before + size)) for size, (before, _) in pairs)


@lowers("pad")
def _pad(draft: Draft, a: Value, pad_width: Value, value: Value = 0) -> Value:
    given = array(draft, a)
    widths = _widths(pad_width, given.rank)
    for width in (x for pair in widths for x in pair):
        draft.at_most(ZERO, width)
    shape = [integer(size + x + y) for size, (x, y) in zip(given.shape, widths, strict=True)]
    border = draft.copied(full(draft, shape, tensor(value), given.dtype))
    return _setitem(draft, border, _unpadded(draft, [*map(integer, given.shape)], pad_width), given)
