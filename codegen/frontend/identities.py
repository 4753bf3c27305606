"""Tells at run time which arrays are one object, also among the items of a list or a dict.

A graph has values and no objects, so an object has an identity beside its value: the place where
it was made, and the trips of the loops around that place. Unless a change needs it, it is pruned.
"""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from functools import cache
from typing import Any

from ..ir.builder import Builder, name_value
from ..ir.external import External
from ..ir.graph import Atom, Const, Var
from .context import Context
from .sharing import Region, Trait
from .values import (
    FALSE,
    IMMUTABLE,
    MISSING,
    NUMBERS,
    Cell,
    Content,
    Held,
    Keyed,
    Known,
    Layout,
    Linked,
    Listed,
    Outline,
    Sort,
    Tupled,
    Value,
)

IDENTITY = "identity"
_SAME = External(template="_0 == _1", noun="is_same", discrete=True)
_HAS = External(template="_1 in _0", noun="was_changed", discrete=True)
_PLACES = External(template="range(len(_0))", noun="items", discrete=True)
_IS_CONTAINER = External(
    template="isinstance(_0, list | tuple | dict)", noun="is_container", discrete=True
)
_NESTED = (
    "an item of this container shares memory with what was changed in place, and is itself a "
    "container; store a .copy() of it"
)


@cache
def _maker(loops: int) -> External:
    text = " ".join(f"{{_{i}}}" for i in range(1 + loops))
    return External(template=f"f'{text}'" if loops else "_0", noun=IDENTITY, discrete=True)


def identity_of(context: Context, value: Any) -> Atom:
    if not isinstance(value, Cell) or context.sort(value) in IMMUTABLE:
        return Const(None)
    if value.identity:
        return value.identity
    trips = [counter for start, counter in context.state.trips if start < value.birth]
    return context.emit(_maker(len(trips)), Const(value.serial), *trips)[0]


def is_computed(context: Context, value: Any) -> bool:
    """Whether it is a number if it has no axes, even where a rule gives an array for that."""
    if not isinstance(value, Cell) or context.sort(value) in IMMUTABLE:
        return True
    if value.is_computed is not None:
        return value.is_computed
    node = context.builder.producers.get(getattr(context.state.get(value), "atom", Var()))
    op = getattr(node, "op", None)
    return isinstance(op, External) and op.noun != "where" and context.sort(value) is not Sort.ARRAY


def is_same(context: Context, first: Cell, second: Cell) -> Atom:
    """For two of one family."""
    if not (first.identity or second.identity):
        return Const(False)
    return context.emit(_SAME, identity_of(context, first), identity_of(context, second))[0]


def _inside(context: Context, thing: Any) -> tuple[Any, Sequence[Value] | None]:
    """A thing's content, and its items if they are followed one by one."""
    content = context.state.get(thing) if isinstance(thing, Cell) else thing
    if isinstance(content, Keyed):
        return content, [*content.items.values()]
    return content, content.items if isinstance(content, Tupled | Listed) else None


def common_layout(layouts: Iterable[Layout | None]) -> Layout | None:
    found = [*layouts]
    if not all(found):
        return None
    outlines = {x.outline for x in found if x and x.outline is not None}
    families = {x.family for x in found if x and x.family is not None}
    if len(outlines) > 1 or len(families) > 1:
        return None
    opaque = any(x and x.opaque for x in found)
    computed = all(x and x.is_computed for x in found)
    return Layout(next(iter(outlines), None), next(iter(families), None), opaque, computed)


def layout_of(context: Context, item: Value) -> Layout | None:
    """That of a container with this item, if its arrays can be told apart by their identities."""
    content, parts = _inside(context, item)
    if parts is None:
        sort = context.sort(item)
        if item is MISSING or isinstance(item, Known) or sort in IMMUTABLE:
            return Layout(Outline())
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


def _identities(context: Context, item: Value) -> Atom:
    parts = _inside(context, item)[1]
    if parts is None:
        return identity_of(context, item)
    return context.emit("pack", *(_identities(context, part) for part in parts))[0]


def with_links(context: Context, content: Content, region: Region) -> Held:
    """A container's content as one of run time, which is linked if it can be."""
    if isinstance(content, Held):
        return content
    admit(context, region, content)
    held = Held(context.hold_content(content, region), context.sort(content))
    if not (layout := layout_within(context, content)):
        return held
    identities = [_identities(context, x) for x in _inside(context, content)[1] or ()]
    if isinstance(content, Keyed):
        (packed,) = context.emit("pack_dict", Const(tuple(content.items)), *identities)
    else:
        (packed,) = context.emit("pack_list", *identities)
    name_value(packed, "identities")
    return Linked(held.atom, held.sort, packed, None, layout)


def _objects(context: Context, thing: Any, region: Region) -> Iterator[tuple[Cell, Region]]:
    """Each object that can change in a thing, and the region that holding the thing gives it."""
    if isinstance(thing, Cell) and context.sort(thing) not in IMMUTABLE:
        yield thing, region
    for part in _inside(context, thing)[1] or ():
        yield from _objects(context, part, region.items)


def admit(context: Context, region: Region, thing: Any) -> None:
    """What is followed item by item becomes a run-time value of this region."""
    found = [*_objects(context, thing, region)]
    apart = {cell for cell, _ in found if cell.family == 0 and not cell.identity}
    for cell, home in found:
        home.join(cell.region)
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

    An item `is_back` if it was read from that place. Old links need not be up to date for this.
    """
    content, region = context.state.get(container), container.region
    if not isinstance(content, Linked):
        content = with_links(context, context.content(container) or content, region)
    layout = isinstance(content, Linked) and common_layout(
        [content.layout, layout_of(context, item)]
    )
    if not layout:
        context.content(container)
    if not is_back:
        note_repeats(context, region.items, item)
    admit(context, region.items, item)
    op, place = ("append", ()) if index is None else ("setitem", (index,))
    (atom,) = context.emit(op, content.atom, *place, context.hold(item, region.items))
    if not (layout and isinstance(content, Linked)):
        return Held(atom, content.sort)
    (identities,) = context.emit(op, content.identities, *place, _identities(context, item))
    name_value(identities, "identities")
    return Linked(atom, content.sort, identities, content.latest, layout)


def nothing_changed(context: Context) -> Atom:
    (latest,) = context.emit("pack_dict", Const(()))
    name_value(latest, "latest")
    return latest


def note_change(context: Context, container: Cell, cell: Cell, atom: Atom) -> None:
    """An array that the container may hold has a new value. Its items lag until they are read."""
    content = context.state.get(container)
    latest = content.latest or nothing_changed(context)
    (latest,) = context.emit("setitem", latest, identity_of(context, cell), atom)
    name_value(latest, "latest")
    context.state.set(container, replace(content, latest=latest))
    context.state.set(container.stale, Held(Const(True), Sort.SCALAR))
    context.state.may_lag = True


def _current(context: Context, links: Linked, outline: Outline, item: Atom, identity: Atom) -> Atom:
    if outline.kind:
        parts = (
            _current(
                context,
                links,
                inner,
                context.emit("getitem", item, Const(key))[0],
                context.emit("getitem", identity, Const(place))[0],
            )
            for place, (key, inner) in enumerate(zip(outline.keys, outline.parts, strict=True))
        )
        if outline.kind is Keyed:
            return context.emit("pack_dict", Const(outline.keys), *parts)[0]
        return context.emit("pack" if outline.kind is Tupled else "pack_list", *parts)[0]
    latest = links.latest
    assert latest
    if links.layout.opaque:
        context.refuse_if(
            context.emit(_IS_CONTAINER, item)[0], "ValueError", context.located(_NESTED)
        )
    return context.builder.branch(
        context.emit(_HAS, latest, identity)[0],
        lambda arm: [arm.primitive("getitem", latest, identity)],
        lambda _: [item],
    )[0]


def _current_item(context: Context, builder: Builder, links: Linked, index: Atom) -> Atom:
    with context.inside(builder):
        item, identity = (
            context.emit("getitem", x, index)[0] for x in (links.atom, links.identities)
        )
        return _current(context, links, links.layout.outline or Outline(), item, identity)


def linked_item(
    context: Context, container: Cell, index: Atom, item: Atom, region: Region
) -> Value:
    """An item as it is now, given what was stored."""
    links, lags = context.state.get(container), context.state.get(container.stale).atom
    if links.latest:
        (item,) = context.builder.branch(
            lags, lambda arm: [_current_item(context, arm, links, index)], lambda _: [item]
        )
    found = context.value(item, Sort.UNKNOWN, region)
    if (
        isinstance(found, Cell)
        and links.layout.outline == Outline()
        and links.layout.family is not None
    ):
        found.family, found.is_computed = links.layout.family, links.layout.is_computed
        (found.identity,) = context.emit("getitem", links.identities, index)
    return found


def _catch_up(context: Context, container: Cell, links: Linked) -> None:
    def trip(body: Builder, index: Var, carried: tuple[Var, ...]) -> list[Atom]:
        index.name = "index"
        item = _current_item(context, body, links, index)
        if links.sort is Sort.LIST:
            return [body.primitive("append", carried[0], item)]
        return [body.primitive("setitem", carried[0], index, item)]

    def rebuilt(arm: Builder) -> Sequence[Atom]:
        if links.sort is Sort.LIST:
            (places,) = arm.emit(_PLACES, [links.identities])
            return arm.loop(places, [arm.primitive("pack_list")], trip)
        return arm.loop(links.identities, [arm.primitive("pack_dict", Const(()))], trip)

    lags = context.state.get(container.stale).atom
    (atom,) = context.builder.branch(lags, rebuilt, lambda _: [links.atom])
    name_value(atom, getattr(links.atom, "name", ""), getattr(links.atom, "pinned", False))
    context.state.set(container, replace(links, atom=atom))
    context.state.set(container.stale, FALSE)


def caught_up(context: Context, value: Value) -> Value:
    """The value, once every container in it holds the present values of its arrays."""
    waiting, seen = [value] * context.state.may_lag, set[int]()
    while waiting:
        if id(thing := waiting.pop()) in seen:
            continue
        seen.add(id(thing))
        content, parts = _inside(context, thing)
        waiting += parts or getattr(thing, "parts", ())
        is_linked = isinstance(thing, Cell) and isinstance(content, Linked) and content.latest
        if (
            is_linked
            and isinstance(thing, Cell)
            and context.state.get(thing.stale).atom != FALSE.atom
        ):
            _catch_up(context, thing, content)
    return value
