"""Python's own functions on objects and iterators, and NumPy's that call a function.

The compiler reads these in their place; nothing runs them.
"""

import copy
import dataclasses
import functools
import itertools
import operator
import re
from collections.abc import Iterator
from typing import Any

import numpy as np

from ..errors import UserError
from .context import Context
from .rewrites.table import Function, Intrinsic, Verbatim
from .values import Known, Value

_indices = Verbatim("list(np.ndindex(*{}))", "indices")


def copied(value: Any, is_deep: bool) -> Any:
    def part(item: Any) -> Any:
        return copy.deepcopy(item) if is_deep else item

    if isinstance(value, dict):
        return {key: part(item) for key, item in value.items()}
    if isinstance(value, list):
        return [part(item) for item in value]
    if isinstance(value, tuple):
        return tuple(part(item) for item in value)
    return np.copy(value) if isinstance(value, np.ndarray) else value


def copied_object(made: Any, original: Any, is_deep: bool) -> Any:
    for name, value in vars(original).items():
        object.__setattr__(made, name, copy.deepcopy(value) if is_deep else value)
    return made


def _replace(obj: Any, /, **changes: Any) -> Any:
    kept = {x.name: getattr(obj, x.name) for x in dataclasses.fields(obj) if x.init}
    return type(obj)(**{**kept, **changes})


def _as_dict(obj: Any) -> Any:
    found = {x.name: getattr(obj, x.name) for x in dataclasses.fields(obj)}
    return {
        name: _as_dict(x) if dataclasses.is_dataclass(x) else copy.deepcopy(x)
        for name, x in found.items()
    }


def _as_tuple(obj: Any) -> Any:
    found = [getattr(obj, x.name) for x in dataclasses.fields(obj)]
    return tuple(_as_tuple(x) if dataclasses.is_dataclass(x) else copy.deepcopy(x) for x in found)


class Result:
    """The items of a named tuple that is followed as an object."""

    _fields: tuple[str, ...]

    def __iter__(self) -> Any:
        return [getattr(self, name) for name in self._fields]

    def __getitem__(self, index: Any) -> Any:
        return tuple(self)[index]

    def __len__(self) -> int:
        return len(self._fields)


@Intrinsic
def _reads_ahead(context: Context) -> Value:
    return Known(context.findings.reads_ahead)


@Intrinsic
def _refuse_reuse(context: Context) -> Value:
    raise UserError("a generator or `any` has read this iterator; use a list and an index")


class Cursor:
    """An iterator over a list."""

    def __init__(self, items: list[Any]) -> None:
        self.items, self.place, self.is_ahead = items, 0, False

    def __next__(self) -> Any:
        return self.take()

    def has_item(self, count: int = 1) -> bool:
        if self.is_ahead:
            _refuse_reuse()
        return self.place + count <= len(self.items)

    def take(self, *default: Any) -> Any:
        if not self.has_item():
            if default:
                return default[0]
            raise StopIteration
        self.place += 1
        return self.items[self.place - 1]

    def __iter__(self) -> Iterator[Any]:
        while self.has_item():
            self.place += 1
            yield self.items[self.place - 1]
        self.is_ahead = _reads_ahead()


def first(items: Any, *default: Any) -> Any:
    for item in items:
        return item
    if default:
        return default[0]
    raise StopIteration


def drawn(iterator: Any) -> Iterator[Any]:
    """The items of an object that has `__next__`."""
    while True:
        try:
            item = next(iterator)
        except StopIteration:
            break
        yield item


def enumerated(items: Any, start: int) -> Iterator[Any]:
    index = start
    for item in items:
        yield index, item
        index = index + 1


def zipped(items: Any, before: Any, after: Any) -> Iterator[Any]:
    """A generator, which need not end, between lists."""
    index, count = 0, min([len(other) for other in (*before, *after)])
    if count > 0:
        for item in items:
            yield (*[x[index] for x in before], item, *[x[index] for x in after])
            index = index + 1
            if index == count:
                return


def in_turn(cursors: Any, strict: bool) -> Iterator[Any]:
    """`zip` of iterators that may be one and the same, or be used again."""
    while sum([not x.has_item(sum([y is x for y in cursors])) for x in cursors]) == 0:
        yield tuple([x.take() for x in cursors])
    if strict and sum([x.has_item() for x in cursors]) > 0:
        raise ValueError("the arguments of zip() differ in length")
    goes_on = True  # the last row takes items until one is missing
    for x in cursors:
        goes_on = goes_on and x.has_item()
        x.place += goes_on


def count(start: Any = 0, step: Any = 1) -> Iterator[Any]:
    while True:
        yield start
        start = start + step


def _repeat(item: Any, times: int | None = None) -> Any:
    return forever(item) if times is None else (item for _ in range(times))


def forever(item: Any) -> Iterator[Any]:
    while True:
        yield item


def _islice(items: Any, *bounds: Any) -> Iterator[Any]:
    start, stop, step = (0, bounds[0], 1) if len(bounds) == 1 else (*bounds, 1)[:3]
    index, start, step = 0, start or 0, step or 1
    if stop is None or stop > 0:
        for item in items:
            if index >= start and (index - start) % step == 0:
                yield item
            index = index + 1
            if stop is not None and index >= stop:
                return


def _takewhile(test: Function, items: Any) -> Iterator[Any]:
    for item in items:
        if not test(item):
            return
        yield item


def _accumulate(items: Any, func: Function = operator.add, *, initial: Any = None) -> Iterator[Any]:
    items = list(items) if initial is None else [initial, *items]
    if len(items) > 0:
        total = items[0]
        yield total
        for item in items[1:]:
            total = func(total, item)
            yield total


def _cycle(iterable: Any) -> Iterator[Any]:
    items = list(iterable)
    while True:
        yield from items


def _zip_longest(*sources: Any, fillvalue: Any = None) -> Iterator[Any]:
    if sum([isinstance(x, Cursor) for x in sources]) > 0:  # which may be one and the same
        cursors: Any = [x if isinstance(x, Cursor) else Cursor(list(x)) for x in sources]
        while sum([x.has_item() for x in cursors]) > 0:
            yield tuple([x.take(fillvalue) for x in cursors])
        return
    lists = [list(source) for source in sources]
    for index in range(max([len(x) for x in lists])):
        yield tuple(x[index] if index < len(x) else fillvalue for x in lists)


def _rising(items: list[Any], r: int, step: int, last: int | None = None) -> Any:
    """Each choice of r items, whose places rise by at least the step."""
    places = range(len(items)) if last is None else range(last + step, len(items))
    if r == 0:
        return [()]
    return ((items[i], *rest) for i in places for rest in _rising(items, r - 1, step, i))


def _permutations(iterable: Any, r: int | None = None) -> Iterator[Any]:
    items = list(iterable)
    for places in itertools.product(range(len(items)), repeat=len(items) if r is None else r):
        if len(np.unique(places)) == len(places):
            yield tuple(items[i] for i in places)


def _attrgetter(name: str) -> Function:
    return lambda obj: functools.reduce(getattr, name.split("."), obj)


def _itemgetter(*keys: Any) -> Function:
    return lambda items: items[keys[0]] if len(keys) == 1 else tuple(items[key] for key in keys)


def _filled(first: Any, count: int, dtype: Any) -> Any:
    """As NumPy does, it gives every result the dtype of the first."""
    out = np.empty((count, *np.shape(first)), np.asarray(first).dtype if dtype is None else dtype)
    out[0] = first
    return out


def vectorize(
    pyfunc: Function,
    otypes: Any = None,
    *,
    excluded: Any = None,
    cache: bool = False,
    signature: str | None = None,
) -> Function:
    cores = re.findall(r"\((.*?)\)", (signature or "").partition("->")[0])
    ranks = [len(re.findall(r"\w+", core)) for core in cores]

    def split(x: Any, place: int) -> Any:
        """Its axes that are looped over, and those that each call gets."""
        rank = ranks[place] if signature else 0
        return (np.shape(x)[:-rank], np.shape(x)[-rank:]) if rank else (np.shape(x), ())

    def each(*args: Any, **keywords: Any) -> Any:
        given: dict[Any, Any] = {**dict(enumerate(args)), **keywords}
        keys = [key for key in given if excluded is None or key not in excluded]
        parts = [split(given[key], place) for place, key in enumerate(keys)]
        shape = np.broadcast_shapes(*[outer for outer, _ in parts])
        flat = {
            key: np.reshape(np.broadcast_to(given[key], (*shape, *core)), (-1, *core))
            for key, (_, core) in zip(keys, parts, strict=True)
        }
        size = len(flat[keys[0]])

        def at(index: int) -> Any:
            found = {key: flat[key][index] if key in flat else given[key] for key in given}
            out = pyfunc(
                *[found[key] for key in found if key not in keywords],
                **{key: found[key] for key in keywords},
            )
            return out if isinstance(out, tuple) else (out,)

        outs = [_filled(x, size, otypes[i] if otypes else None) for i, x in enumerate(at(0))]
        for index in range(1, size):
            for out, value in zip(outs, at(index), strict=True):
                out[index] = value
        shaped = tuple(np.reshape(out, (*shape, *out.shape[1:])) for out in outs)
        return shaped[0] if len(shaped) == 1 else shaped

    return each


def _apply_along_axis(func1d: Function, axis: int, arr: Any, *args: Any, **keywords: Any) -> Any:
    moved = np.moveaxis(np.asarray(arr), axis, -1)
    rows = np.reshape(moved, (-1, moved.shape[-1]))
    out = _filled(np.asarray(func1d(rows[0], *args, **keywords)), len(rows), None)
    for index in range(1, len(rows)):
        out[index] = func1d(rows[index], *args, **keywords)
    others, place = moved.ndim - 1, axis % moved.ndim
    out = np.reshape(out, (*moved.shape[:-1], *out.shape[1:]))
    return np.transpose(out, (*range(place), *range(others, out.ndim), *range(place, others)))


def broadcast_arrays(*arrays: Any) -> Any:
    if len(arrays) == 1:
        return (np.asarray(arrays[0]),)
    shape = np.broadcast_shapes(*[np.shape(x) for x in arrays])
    return tuple(np.broadcast_to(x, shape) for x in arrays)


def namespace(_: Any, *, api_version: str | None = None) -> Any:
    return np


def sort(a: Any, axis: int = -1, kind: str | None = None) -> None:
    a[...] = np.sort(a, axis)


def _fromiter(items: Any, dtype: Any, count: int = -1) -> Any:
    return np.array(list(items if count < 0 else itertools.islice(items, count)), dtype)


STANDARD: dict[Any, Function] = {
    dataclasses.replace: _replace,
    dataclasses.asdict: _as_dict,
    dataclasses.astuple: _as_tuple,
    functools.wraps: lambda _: lambda function: function,
    itertools.count: count,
    itertools.repeat: _repeat,
    itertools.islice: _islice,
    itertools.takewhile: _takewhile,
    itertools.accumulate: _accumulate,
    itertools.cycle: _cycle,
    itertools.zip_longest: _zip_longest,
    itertools.combinations: lambda iterable, r: _rising(list(iterable), r, 1),
    itertools.combinations_with_replacement: lambda iterable, r: _rising(list(iterable), r, 0),
    itertools.permutations: _permutations,
    itertools.starmap: lambda function, rows: (function(*row) for row in rows),
    itertools.chain.from_iterable: lambda rows: (item for row in rows for item in row),
    operator.attrgetter: _attrgetter,
    operator.itemgetter: _itemgetter,
    operator.getitem: lambda a, b: a[b],
    operator.pow: lambda a, b: a**b,
    operator.lt: lambda a, b: a < b,
    operator.le: lambda a, b: a <= b,
    operator.gt: lambda a, b: a > b,
    operator.ge: lambda a, b: a >= b,
    operator.eq: lambda a, b: a == b,
    operator.ne: lambda a, b: a != b,
    operator.and_: lambda a, b: a & b,
    operator.or_: lambda a, b: a | b,
    np.vectorize: vectorize,
    np.apply_along_axis: _apply_along_axis,
    np.ndindex: lambda *shape: _indices(shape),
    np.ndenumerate: lambda arr: ((index, arr[index]) for index in np.ndindex(arr.shape)),
    np.fromiter: _fromiter,
}
