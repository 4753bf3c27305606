"""Lists and dicts of run time that know which arrays they hold, and so see changes to them.

A change only leaves a note. The items catch up when they are read, so that a trip of a loop
costs no more than it does in Python.
"""

from collections.abc import Collection, Iterable, Iterator, Sequence
from dataclasses import replace
from functools import partial
from typing import Any

from ..ir.builder import Builder, name_after, name_value
from ..ir.external import constant_python
from ..ir.graph import Atom, Const, Var
from .context import Context
from .identities import SAME, either, identity_of, is_computed
from .sharing import Region, Trait
from .sorts import IMMUTABLE, NUMBERS, Sort
from .values import (
    FALSE,
    MISSING,
    Cell,
    Content,
    Held,
    Instance,
    Keyed,
    Known,
    Layout,
    Linked,
    Listed,
    Outline,
    Tupled,
    Value,
)

_HAS = constant_python("_0 is not None and _0 in _1", "was_changed")
_PLACES = constant_python("range(len(_0))", "items")
_NONE_FOR_EACH = constant_python("[None] * len(_0)", "identities")
_OF_A_VIEW = constant_python("identity_of_view(_0, _1, _2)", "identity_of_part")
_STEP = constant_python("_0[_1] if _1 < len(_0) else ...", "place")
_IS_CONTAINER = constant_python("isinstance(_0, list | tuple | dict)", "is_container")
_IS_NO_PART = constant_python("not (isinstance(_0, np.ndarray) or np.isscalar(_1))", "is_item")
_UNSURE = (
    "an item of this container is a container, or came out of one, and perhaps shares memory "
    "with what was changed in place; store a .copy() of it"
)

_ENTRY = constant_python("_0.get(_1)", "former")


def _inside(context: Context, thing: Any) -> tuple[Any, Sequence[Value] | None]:
    """A thing's content, and its items if they are followed one by one."""
    content = context.state.get(thing) if isinstance(thing, Cell) else thing
    if isinstance(content, Keyed):
        return content, [*content.items.values()]
    return content, content.items if isinstance(content, Tupled | Listed) else None


def links_of(context: Context, value: Value) -> Linked | None:
    content = context.state.get(value) if isinstance(value, Cell) else None
    return content if isinstance(content, Linked) else None


def common_layout(layouts: Iterable[Layout | None]) -> Layout | None:
    given = [*layouts]
    found = [x for x in given if x]
    outlines = {x.outline for x in found if x.outline is not None}
    families = {x.family for x in found if x.family is not None}
    if len(found) < len(given) or len(outlines) > 1 or len(families) > 1:
        return None
    return Layout(
        next(iter(outlines), None),
        next(iter(families), None),
        any(x.opaque for x in found),
        all(x.is_computed for x in found),
        max((x.depth for x in found), default=0),
    )


def layout_of(context: Context, item: Value) -> Layout | None:
    """That of a container with this item, if its arrays can be told apart by their identities."""
    content, parts = _inside(context, item)
    if isinstance(item, Instance) or (isinstance(item, Tupled) and item.fields):
        return None
    if parts is None:
        sort = context.sort(item)
        if item is MISSING or isinstance(item, Known) or sort in IMMUTABLE:
            return Layout(Outline())
        if isinstance(item, Cell) and item.taken_from:
            return Layout(Outline(), item.taken_from[0].family, depth=len(item.taken_from[1]))
        if isinstance(item, Cell) and sort in NUMBERS | {Sort.UNKNOWN}:
            return Layout(Outline(), item.family, sort is Sort.UNKNOWN, is_computed(context, item))
        return None
    inner = [x for part in parts if (x := layout_of(context, part))]
    shared = common_layout(replace(x, outline=None) for x in inner)
    if not shared or len(inner) < len(parts):
        return None
    keys = tuple(content.items) if isinstance(content, Keyed) else tuple(range(len(parts)))
    outlines = tuple(x.outline for x in inner if x.outline)
    return replace(shared, outline=Outline(type(content), keys, outlines))


def layout_within(context: Context, content: Any) -> Layout | None:
    if isinstance(content, Linked):
        return content.layout
    parts = _inside(context, content)[1] if isinstance(content, Listed | Keyed) else None
    return None if parts is None else common_layout(layout_of(context, x) for x in parts)


def _identities(context: Context, item: Value, doubts: list[Atom]) -> Atom:
    """Those of an item's arrays. That of a view is its array's with the indices."""
    content, parts = _inside(context, item)
    if parts is not None:
        return context.emit("pack", *[_identities(context, part, doubts) for part in parts])[0]
    if isinstance(item, Cell) and item.taken_from:
        array, indices = item.taken_from
        if context.sort(array) is Sort.UNKNOWN:
            doubts += context.emit(_IS_NO_PART, context.state.get(array).atom, content.atom)
        (path,) = context.emit("pack", *indices)
        return context.emit(_OF_A_VIEW, content.atom, identity_of(context, array), path)[0]
    if isinstance(item, Cell) and context.sort(item) is Sort.UNKNOWN:
        doubts += context.emit(_IS_CONTAINER, content.atom)
    return identity_of(context, item)


def _any(context: Context, doubts: Iterable[Atom]) -> Atom:
    found = FALSE.atom
    for doubt in doubts:
        found = either(context, found, doubt)
    name_value(found, "is_unsure")
    return found


def with_links(context: Context, content: Content, region: Region) -> Held:
    """A container's content as one of run time, which is linked if it can be."""
    if isinstance(content, Held):
        return content
    admit(context, region, content)
    held = Held(context.hold_content(content, region), context.sort(content))
    if not (layout := layout_within(context, content)):
        return held
    doubts: list[Atom] = []
    identities = [_identities(context, x, doubts) for x in _inside(context, content)[1] or ()]
    if isinstance(content, Keyed):
        (packed,) = context.emit("pack_dict", Const(tuple(content.items)), *identities)
    else:
        (packed,) = context.emit("pack_list", *identities)
    name_value(packed, "identities")
    return Linked(held.atom, held.sort, packed, layout, _any(context, doubts))


def of_constants(context: Context, atom: Atom) -> Linked:
    """A list that holds no array yet."""
    return Linked(atom, Sort.LIST, context.emit(_NONE_FOR_EACH, atom)[0], Layout(Outline()))


def end_to_end(context: Context, atom: Atom, parts: Sequence[Value]) -> Held:
    """The list that these were joined into, none of which lags."""
    contents = [Listed(x.items) if isinstance(x, Tupled) else _inside(context, x)[0] for x in parts]
    layout = common_layout(layout_within(context, x) for x in contents)
    if not layout or Sort.DICT in map(context.sort, contents):
        return Held(atom, Sort.LIST)
    links = [x for y in contents if isinstance(x := with_links(context, y, Region()), Linked)]
    (identities,) = context.emit("chain_lists", *(x.identities for x in links))
    return Linked(atom, Sort.LIST, identities, layout, _any(context, (x.unsure for x in links)))


def _objects(context: Context, thing: Any, region: Region) -> Iterator[tuple[Cell, Region]]:
    """Each object that can change in a thing, and the region that holding the thing gives it."""
    if isinstance(thing, Cell) and context.sort(thing) not in IMMUTABLE:
        yield thing, region
    content, parts = _inside(context, thing)
    for part in parts or ():
        item = part if isinstance(content, Tupled) else context.as_item(part, region.items)
        yield from _objects(context, item, region.items)


def admit(context: Context, region: Region, thing: Any) -> None:
    """What is followed item by item becomes a run-time value of this region."""
    found = [*_objects(context, thing, region)]
    apart = {cell for cell, _ in found if cell.family == 0 and not cell.identity}
    for cell, home in found:
        home.join(cell.region).mark(Trait.NONE if cell is thing else Trait.HELD)
        if cell is not thing:
            context.note_escape(cell)
        if len(found) > max(len(apart), 1):
            home.mark(Trait.REPEATED)


def note_repeats(context: Context, region: Region, item: Value) -> None:
    """The item is about to be stored among those of this region, where it may be already."""
    for cell, home in _objects(context, item, region):
        if home.root is cell.region.root:
            home.mark(Trait.REPEATED)


def stored(
    context: Context, container: Cell, item: Value, index: Atom | None = None, is_back: bool = False
) -> Held:
    """A list's or dict's content with an item appended, or assigned at an index.

    An item `is_back` if it was read from that place.
    """
    context.note_stored(item)
    links, region = links_of(context, container), container.region
    layout = links and common_layout([links.layout, layout_of(context, item)])
    if not (links and layout):
        content = context.content(caught_up(context, container))
        assert content
        held = with_links(context, content, region)
        links = held if isinstance(held, Linked) else None
        layout = links and common_layout([links.layout, layout_of(context, item)])
    else:
        held = links
    item = context.as_item(item, region.items)
    if not is_back:
        note_repeats(context, region.items, item)
    admit(context, region.items, item)
    region.items.mark(Trait.HELD)
    op, place = ("append", ()) if index is None else ("setitem", (index,))
    before = held.atom
    if index is not None and not is_back:
        (former,) = context.emit(_ENTRY if held.sort is Sort.DICT else "getitem", before, index)
        (before,) = context.emit("vacated", before, index, former)
    (atom,) = context.emit(op, before, *place, context.hold(item, region.items))
    if not (links and layout):
        return Held(atom, held.sort)
    doubts = [links.unsure]
    (identities,) = context.emit(op, links.identities, *place, _identities(context, item, doubts))
    name_value(identities, "identities")
    unsure = _any(context, doubts)
    return replace(links, atom=atom, identities=identities, layout=layout, unsure=unsure)


def with_latest(context: Context, links: Linked, cells: Collection[Cell]) -> Atom:
    """The latest values, with those of arrays whose cells are not kept."""
    latest = links.latest or context.emit("pack_dict", Const(()))[0]
    for cell in sorted(cells, key=lambda cell: cell.serial):
        name_value(latest, "latest")
        value = context.state.get(cell).atom
        (latest,) = context.emit("setitem", latest, identity_of(context, cell), value)
    name_value(latest, "latest")
    return latest


def note_change(context: Context, container: Cell, cell: Cell | None, condition: Atom) -> None:
    """An array that the container may hold changes if the condition is true.

    None stands for one whose identity is not known.
    """
    links, state = context.state.get(container), context.state
    if cell:
        state.set(container, replace(links, changed=links.changed | {cell}))
    elif condition != FALSE.atom:
        state.set(container, replace(links, unsure=_any(context, [links.unsure, condition])))
    lags = either(context, state.get(container.stale).atom, condition)
    state.set(container.stale, Held(lags, Sort.SCALAR))
    state.may_lag = True


def _choose(context: Context, condition: Atom, *arms: Any) -> Atom:
    """One of two values, each given or else computed in its arm."""

    def run(arm: Any, builder: Builder) -> list[Atom]:
        with context.inside(builder):
            return [arm() if callable(arm) else arm]

    return context.builder.branch(condition, *(partial(run, arm) for arm in arms))[0]


def _item(context: Context, atom: Atom, *indices: Atom) -> Atom:
    for index in indices:
        (atom,) = context.emit("getitem", atom, index)
    return atom


def _now(context: Context, links: Linked, old: Atom, identity: Atom, *indices: Atom) -> Atom:
    """The present value of an array, or of a view of it."""
    if links.latest:
        (has,) = context.emit(_HAS, identity, links.latest)
        old = _choose(context, has, partial(_item, context, links.latest, identity, *indices), old)
    for cell in sorted(links.changed, key=lambda cell: cell.serial):
        (same,) = context.emit(SAME, identity, identity_of(context, cell))
        new = partial(_item, context, context.state.get(cell).atom, *indices)
        old = _choose(context, same, new, old)
    return old


def _current(context: Context, links: Linked, outline: Outline, item: Atom, identity: Atom) -> Atom:
    def pick(container: Atom, key: Any) -> Atom:
        return _item(context, container, Const(key))

    def of_view() -> Atom:
        steps = (context.emit(_STEP, identity, Const(1 + i))[0] for i in range(links.layout.depth))
        return _now(context, links, item, pick(identity, 0), *steps)

    if not outline.kind:
        is_view = context.emit(_IS_CONTAINER, identity)[0] if links.layout.depth else FALSE.atom
        return _choose(context, is_view, of_view, partial(_now, context, links, item, identity))
    parts = [
        _current(context, links, inner, pick(item, key), pick(identity, place))
        for place, (key, inner) in enumerate(zip(outline.keys, outline.parts, strict=True))
    ]
    if outline.kind is Keyed:
        return context.emit("pack_dict", Const(outline.keys), *parts)[0]
    return context.emit("pack" if outline.kind is Tupled else "pack_list", *parts)[0]


def _current_item(context: Context, links: Linked, index: Atom) -> Atom:
    item, identity = (_item(context, x, index) for x in (links.atom, links.identities))
    return _current(context, links, links.layout.outline or Outline(), item, identity)


def _unless_sure(context: Context, links: Linked) -> None:
    if links.unsure != FALSE.atom:
        context.findings.asks_types = True
        context.refuse_if(links.unsure, "Refusal", context.located(_UNSURE))


def linked_item(context: Context, container: Cell, index: Atom, item: Atom) -> Value:
    """An item as it is now, given what was stored."""
    links, lags = context.state.get(container), context.state.get(container.stale).atom

    def current() -> Atom:
        _unless_sure(context, links)
        return _current_item(context, links, index)

    atom = _choose(context, lags, current, item)
    found = context.value(atom, Sort.UNKNOWN, container.region.items)
    if isinstance(found, Cell) and links.layout.is_of_arrays:
        found.family, found.is_computed = links.layout.family, links.layout.is_computed
        found.identity = _item(context, links.identities, index)
    return found


def _catch_up(context: Context, container: Cell, links: Linked) -> None:
    is_list = links.sort is Sort.LIST

    def trip(body: Builder, index: Var, carried: tuple[Var, ...]) -> Sequence[Atom]:
        index.name = "index"
        with context.inside(body):
            item = _current_item(context, links, index)
            if is_list:
                return context.emit("append", *carried, item)
            return context.emit("setitem", *carried, index, item)

    def rebuilt() -> Atom:
        _unless_sure(context, links)
        places = context.emit(_PLACES, links.identities)[0] if is_list else links.identities
        empty = context.emit("pack_list") if is_list else context.emit("pack_dict", Const(()))
        return context.builder.loop(places, empty, trip)[0]

    atom = _choose(context, context.state.get(container.stale).atom, rebuilt, links.atom)
    name_after(atom, links.atom)
    context.state.set(container, replace(links, atom=atom, latest=None, changed=frozenset()))
    context.state.set(container.stale, FALSE)


def caught_up(context: Context, value: Value) -> Value:
    """The value, once every container in it holds the present values of its arrays."""
    waiting, seen = [value] * context.state.may_lag, set[int]()
    while waiting:
        if id(thing := waiting.pop()) in seen:
            continue
        seen.add(id(thing))
        waiting += _inside(context, thing)[1] or getattr(thing, "parts", ())
        links = links_of(context, thing)
        if links and isinstance(thing, Cell) and context.state.get(thing.stale).atom != FALSE.atom:
            _catch_up(context, thing, links)
    return value
