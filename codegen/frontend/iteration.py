"""`for`, over anything. A loop stays a loop unless its items are written out in the source."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from enum import EnumType
from types import MappingProxyType

from ..errors import UserError
from ..ir.external import External
from ..ir.graph import Atom, Const, Var
from ..ir.primitives import with_results
from . import standard
from .classes import own_class, special_method
from .context import Context
from .merging import branch, loop
from .operators import truth
from .sharing import Region
from .sorts import Sort
from .subscripts import as_item_of, counted_items, get_item
from .values import NO, Cell, Failure, Keyed, Known, Stream, Tupled, Value

# Takes the item. Gives whether there may be another trip, or None if there always may.
Body = Callable[[Value], Value | None]

_MOST_UNROLLED = 256
_MOST_RUNAWAYS = 8
_FEW = 8  # a library's loop of so few trips is over axes or arguments, each of its own type
_CONSTANTS = (range, str, set, frozenset, MappingProxyType, EnumType)


def known_items(context: Context, value: Value) -> Sequence[Value] | None:
    """Every item, if their number is known and small."""
    content = context.content(value)
    if isinstance(content, Keyed):
        return [context.lift(key) for key in content.items]
    if isinstance(value, Known):
        if not isinstance(value.obj, _CONSTANTS):
            message = f"a {type(value.obj).__name__} cannot be looped over; make it a list"
            raise (
                UserError(message)
                if isinstance(value.obj, Iterable)
                else Failure(TypeError, message)
            )
        return [*map(context.lift, value.obj)] if len(value.obj) <= _MOST_UNROLLED else None
    if not isinstance(value, Stream):
        return counted_items(context, value) if context.in_library else context.items(value)
    if value.produce or value.kind == "reversed":
        return None
    first = context.content(value.parts[0]) if value.parts else None
    if value.kind in ("items", "values"):
        if not isinstance(first, Keyed):
            return None
        pairs = (Tupled((context.lift(key), item)) for key, item in first.items.items())
        return [*(pairs if value.kind == "items" else first.items.values())]
    found = [
        known_items(context, x) for x in value.parts[: 1 if value.kind == "enumerate" else None]
    ]
    parts = [part for part in found if part is not None]
    if len(parts) < len(found):
        return None
    if value.kind == "zip":
        if value.strict and len(set(map(len, parts))) > 1:
            raise UserError("the arguments of this zip differ in length")
        return [Tupled(row) for row in zip(*parts, strict=False)]
    start = value.parts[1]
    if not isinstance(start, Known):
        return None
    return [Tupled((Known(i), item)) for i, item in enumerate(parts[0], start.obj)]


def _sources(value: Value) -> Iterator[Value]:
    yield value
    for part in value.parts if isinstance(value, Stream) else ():
        yield from _sources(part)


def _is_numbers(context: Context, value: Value) -> bool:
    if isinstance(value, Stream):
        return all(_is_numbers(context, part) for part in value.parts)
    if isinstance(value, Known):
        return isinstance(value.obj, range | int | float | complex)
    items = context.items(value)
    return bool(items) and all(_is_numbers(context, item) for item in items or ())


def _spend(context: Context, stream: Stream) -> None:
    if context.state.get(stream.spent) is not NO:
        noun = "generator" if stream.produce else "iterator"
        raise UserError(f"this {noun} may have been used up already; make a list of it")
    context.state.set(stream.spent, Known(True))


def unwrapped(context: Context, value: Value) -> Value:
    """What is left of an iterator after `next`, or the sequence that `reversed` gives once."""
    rest: Value = context.state.get(value.rest) if isinstance(value, Stream) else NO
    if rest is not NO:
        return rest
    if isinstance(value, Stream) and value.kind == "reversed":
        _spend(context, value)
        return value.parts[0]
    return value


def _iterator_of(context: Context, value: Value) -> Value:
    """The same, or what an object's `__iter__` gives."""
    value = unwrapped(context, value)
    if method := special_method(context, value, "__iter__"):
        value = context.call(method, value)
        if special_method(context, value, "__next__"):
            is_cursor = own_class(value) is standard.Cursor
            return context.call(standard.Cursor.__iter__ if is_cursor else standard.drawn, value)
    return value


def listed_ahead(context: Context, items: Value) -> Value:
    """All the items, where Python might take only some, and leave the others in an iterator."""
    before, context.findings.reads_ahead = context.findings.reads_ahead, True
    try:
        return context.call(list, items)
    finally:
        context.findings.reads_ahead = before


def _without_generators(context: Context, value: Value) -> Value:
    if not isinstance(value := _iterator_of(context, value), Stream):
        return value
    if value.produce:
        if value.is_endless:
            raise UserError("this generator has no end; cut it short with itertools.islice")
        return listed_ahead(context, value)
    _spend(context, value)
    parts = tuple(_without_generators(context, part) for part in value.parts)
    return Stream(value.kind, parts, strict=value.strict)


def iterate(context: Context, value: Value, body: Body, may_stop: bool = False) -> None:
    value = _iterator_of(context, value)
    if isinstance(value, Stream) and value.produce and (value.can_stop or not may_stop):
        _spend(context, value)
        value.produce(body)
        return None
    value = _without_generators(context, value)
    items = known_items(context, value)
    if items is None or (
        len(items) > (_FEW if context.in_library else 1) and _is_numbers(context, value)
    ):
        try:
            with context.state.strictly(items is not None):
                return _as_loop(context, value, body)
        except UserError:
            # The body may need to know each item, as an index perhaps. In a recursion that has no
            # end, a second try at each depth would have none either.
            if items is None or context.state.runaways > _MOST_RUNAWAYS:
                raise
    return _unrolled(context, value, items, body)


def _unrolled(context: Context, value: Value, items: Sequence[Value], body: Body) -> None:
    cells = [x for x in _sources(value) if isinstance(x, Cell)]
    contents = [context.state.get(cell) for cell in cells]
    goes_on: Value = Known(True)
    for index in range(len(items)):
        if contents != (contents := [context.state.get(cell) for cell in cells]):
            changed = known_items(context, value)
            if changed is None or len(changed) != len(items):
                raise _changes_its_items()
            items = changed
        item = items[index]
        goes_on = branch(
            context,
            truth(context, goes_on),
            lambda item=item: body(item) or Known(True),  # type: ignore[misc]
            lambda: Known(False),
        )
    if len(known_items(context, value) or ()) != len(items):
        raise _changes_its_items()


def _changes_its_items() -> UserError:
    return UserError("this loop changes what it loops over; loop over a range, or over a copy")


class _Items:
    """The Python that gives a loop's items, and the way from each item back to its container."""

    def __init__(self, context: Context) -> None:
        self._context = context
        self.atoms: list[Atom] = []
        self._contents: dict[Cell, object] = {}
        self.changing: set[Cell] = set()

    def text(self, value: Value) -> str:
        if not isinstance(value, Stream):
            self.atoms.append(self._context.hold(value))
            return f"_{len(self.atoms) - 1}"
        parts = [self.text(part) for part in value.parts]
        if value.kind == "zip":
            return f"zip({', '.join(parts)}, strict={value.strict})"
        if value.kind == "enumerate":
            return f"enumerate({parts[0] if _counts_from_zero(value) else ', '.join(parts)})"
        return f"{parts[0]}.items()"

    def bind(self, value: Value, item: Atom, index: Atom) -> Value:
        context = self._context
        if context.sort(value) is Sort.RANGE:
            return context.value(item, Sort.INTEGER)
        if not isinstance(value, Stream):
            return self._item(value, index, item, Sort.INTEGER)
        parts = context.emit(
            with_results("unpack", len(value.parts) if value.kind == "zip" else 2), item
        )
        if value.kind == "zip":
            return Tupled(tuple(self.bind(*x, index) for x in zip(value.parts, parts, strict=True)))
        if value.kind == "enumerate":
            inner = self.bind(value.parts[0], parts[1], index)
            return Tupled((context.value(parts[0], Sort.INTEGER), inner))
        found = self._item(value.parts[0], parts[0], parts[1], Sort.SCALAR)
        key = context.value(parts[0], Sort.SCALAR)
        return Tupled((key, found)) if value.kind == "items" else found

    def _item(self, container: Value, index: Atom, item: Atom, sort: Sort) -> Value:
        context = self._context
        if context.sort(container) is Sort.DICT and sort is Sort.INTEGER:
            return context.value(item, Sort.SCALAR)
        if isinstance(container, Cell):
            self._contents[container] = self.snapshot(container)
        if container in self.changing:  # as Python does, see what earlier trips assigned
            return get_item(context, container, context.value(index, sort))
        return as_item_of(context, container, index, item)

    def snapshot(self, cell: Cell) -> object:
        return self._context.state.get(cell), self._context.state.get(cell.stale)

    def note_changes(self, resized: Sequence[Region]) -> None:
        for cell, before in self._contents.items():
            if self.snapshot(cell) != before:
                if cell.region.root in [region.root for region in resized]:
                    raise _changes_its_items()
                self.changing.add(cell)


def _counts_from_zero(value: Value) -> bool:
    counts = isinstance(value, Stream) and value.kind == "enumerate"
    return counts and isinstance(value, Stream) and getattr(value.parts[1], "obj", None) == 0


def _as_loop(context: Context, value: Value, body: Body) -> None:
    items, is_range = _Items(context), context.sort(value) is Sort.RANGE
    counted = value if _counts_from_zero(value) else Stream("enumerate", (value, Known(0)))
    if is_range:
        source = context.hold(value)
    else:
        op = External(template=items.text(counted), noun="items", discrete=True, keeps_sparse=True)
        (source,) = context.emit(op, *items.atoms)

    def trip(item: Var) -> Atom:
        if is_range:
            return truth(context, body(context.value(item, Sort.INTEGER)) or Known(True))
        index, rest = context.emit(with_results("unpack", 2), item)
        assert isinstance(counted, Stream) and isinstance(index, Var)
        index.name = "index"
        found = items.bind(counted.parts[0], rest, index)
        pair = Tupled((context.value(index, Sort.INTEGER), found))
        resizes = context.findings.resizes
        known = len(resizes)
        goes_on = body(pair if counted is value else found)
        items.note_changes(resizes[known:])
        return truth(context, goes_on or Known(True))

    loop(context, source, trip, Const(True))
