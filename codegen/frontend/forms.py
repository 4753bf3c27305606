"""What the values that a slot has on several paths have in common.

A form says which parts are fixed and which are run-time values, so that the latter can pass
through a branch or round a loop.
"""

from __future__ import annotations

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field
from typing import Any

from ..errors import UserError
from ..ir import types
from ..ir.builder import name_value
from ..ir.constants import is_plain
from ..ir.graph import UNASSIGNED, Atom, Const
from ..ir.shapes import of_rank
from ..ir.types import Type
from .context import Context
from .facts import Facts
from .identities import identity_of, is_computed
from .links import admit, common_layout, layout_within, with_latest, with_links
from .rewrites.table import SPARSE
from .sharing import Region
from .sorts import IMMUTABLE, NUMBERS, Sort, common_sort
from .sparse_values import Flavour, flavour_of, is_modelled
from .state import Changes, Slot
from .values import (
    FALSE,
    MISSING,
    NO,
    YES,
    Broken,
    Cell,
    Choice,
    Closure,
    Held,
    Instance,
    Keyed,
    Known,
    Layout,
    Linked,
    Listed,
    Stream,
    Super,
    Tupled,
    Value,
    View,
    is_function,
)

# A value or a content, and the state in which it was seen.
Sample = tuple[Any, Changes]

_VARIES = Broken(
    UserError(
        "this name stands for a function or an iterator that differs from one path or trip to "
        "the next; move its definition next to its use"
    )
)
_DIFFERS = Broken(
    UserError(
        "this name stands for objects of different classes on different paths or trips; use each "
        "object in the branch that makes it"
    )
)


def _identity(thing: Any) -> Any:
    if isinstance(thing, Known):
        return Const(thing.obj) if is_plain(thing.obj) else id(thing.obj)
    if isinstance(thing, Linked):
        return thing.atom, thing.identities, thing.unsure, thing.changed, thing.latest
    if isinstance(thing, Held):
        return thing.atom
    return thing.identity if isinstance(thing, Closure) else id(thing)


class Form:
    def atoms(self, context: Context, thing: Any) -> Iterator[Atom]:
        """The run-time parts of a thing of this form."""
        yield from ()

    def build(self, atoms: Iterator[Atom]) -> Any:
        raise NotImplementedError

    def declare(self, facts: Facts, thing: Any) -> None:
        """Give types to the run-time parts of a thing that it has just built."""


@dataclass
class Same(Form):
    thing: Any = field(compare=False)
    identity: Any = None

    def build(self, atoms: Iterator[Atom]) -> Any:
        return self.thing


@dataclass
class Loose(Form):
    """One run-time value."""

    sort: Sort
    region: Region = field(compare=False)
    model: Atom = field(compare=False)  # whose name it takes
    known: Type
    flavour: Flavour | None = field(default=None, kw_only=True)  # if it is a sparse matrix

    def declare(self, facts: Facts, thing: Any) -> None:
        facts.declare(thing.atom, self.known)
        facts.flavours.update({thing.atom: self.flavour} if self.flavour else {})

    def atoms(self, context: Context, thing: Any) -> Iterator[Atom]:
        if thing is MISSING:
            yield UNASSIGNED
        elif isinstance(thing, Held | Listed | Keyed):
            yield context.hold_content(thing, self.region)
        else:
            yield context.hold(thing, self.region)

    def build(self, atoms: Iterator[Atom]) -> Held:
        atom = next(atoms)
        name_value(atom, getattr(self.model, "name", ""))
        return Held(atom, self.sort)


@dataclass
class Links(Loose):
    """A run-time list or dict that knows which objects it holds."""

    layout: Layout
    changed: frozenset[Cell]  # those of them that last
    has_latest: bool
    may_be_unsure: bool

    def atoms(self, context: Context, thing: Any) -> Iterator[Atom]:
        if thing is MISSING:
            yield from [UNASSIGNED] * (2 + self.may_be_unsure + self.has_latest)
            return
        links = with_links(context, thing, self.region)
        assert isinstance(links, Linked)
        yield from (links.atom, links.identities, *[links.unsure] * self.may_be_unsure)
        if self.has_latest:
            yield with_latest(context, links, links.changed - self.changed)

    def build(self, atoms: Iterator[Atom]) -> Linked:
        def named(name: str) -> Atom:
            name_value(atom := next(atoms), name)
            return atom

        atom, identities = super().build(atoms).atom, named("identities")
        unsure = named("is_unsure") if self.may_be_unsure else FALSE.atom
        latest = named("latest") if self.has_latest else None
        return Linked(atom, self.sort, identities, self.layout, unsure, self.changed, latest)


@dataclass
class Parts(Form):
    kind: type
    labels: tuple[Any, ...]  # a dict's keys, or a named tuple's fields
    forms: list[Form]

    def atoms(self, context: Context, thing: Any) -> Iterator[Atom]:
        for form, item in zip(self.forms, _parts(thing, len(self.forms)), strict=True):
            yield from form.atoms(context, item)

    def declare(self, facts: Facts, thing: Any) -> None:
        for form, item in zip(self.forms, _parts(thing, len(self.forms)), strict=True):
            form.declare(facts, item)

    def build(self, atoms: Iterator[Atom]) -> Any:
        items = tuple(form.build(atoms) for form in self.forms)
        if self.kind is Keyed:
            return Keyed(dict(zip(self.labels, items, strict=True)))
        return Listed(items) if self.kind is Listed else Tupled(items, self.labels)


@dataclass
class Attributes(Form):
    """An object that is one of several of one class. `parts` has each value and its flag."""

    kind: type
    names: tuple[str, ...]
    parts: Form
    sources: list[Instance] = field(compare=False)
    is_copied: bool = field(compare=False)

    def atoms(self, context: Context, thing: Any) -> Iterator[Atom]:
        return self.parts.atoms(context, _attributes(context.state.get, thing, self.names))

    def declare(self, facts: Facts, thing: Any) -> None:
        self.parts.declare(facts, _attributes(lambda slot: slot.value, thing, self.names))

    def build(self, atoms: Iterator[Atom]) -> Instance:
        made, items = Instance(self.kind), iter(self.parts.build(atoms).items)
        for name in self.names:
            made.declare(name, next(items), next(items))
        made.is_copied = self.is_copied or any(x.is_copied for x in self.sources)
        for source in self.sources:
            source.is_copied = True
        return made


def _attributes(read: Callable[[Slot], Any], thing: Any, names: Sequence[str]) -> Any:
    if thing is MISSING:
        return MISSING
    found = (thing.attributes.get(name) for name in names)
    return Tupled(
        tuple(x for slots in found for x in (map(read, slots) if slots else (MISSING, NO)))
    )


@dataclass
class Fresh(Form):
    """An object that is one of several. It has a `family` if they are all of one."""

    content: Form
    stale: Form
    family: int | None
    is_computed: bool
    is_apart: bool
    whole: Cell | None  # the array of which each is the part at some index
    view: View | None  # what each is, if they are the same view
    region: Region = field(compare=False)
    cause: str = field(compare=False)

    def atoms(self, context: Context, thing: Any) -> Iterator[Atom]:
        content, stale = _opened(context, thing)
        yield from self.content.atoms(context, content)
        yield from self.stale.atoms(context, stale)
        if self.family is not None:
            yield identity_of(context, thing)
        if self.whole:
            yield from thing.view.args

    def declare(self, facts: Facts, thing: Any) -> None:
        self.content.declare(facts, thing.value)

    def build(self, atoms: Iterator[Atom]) -> Cell:
        cell = Cell(self.content.build(atoms), self.region, self.stale.build(atoms))
        cell.cause, cell.family, cell.is_computed = self.cause, cell.serial, self.is_computed
        cell.is_stored.value = NO if self.is_apart else Known(True)
        if self.family is not None:
            cell.family, cell.identity = self.family, next(atoms)
            name_value(cell.identity, "identity")
        cell.view = self.view
        if self.whole:
            name_value(index := next(atoms), "index")
            cell.view = View(self.whole, "getitem", (index,), is_certain=True)
            cell.taken_from = self.whole, (index,)
        return cell


@dataclass
class Options(Form):
    options: tuple[Value, ...] = field(compare=False)
    identities: list[Any]

    def atoms(self, context: Context, thing: Any) -> Iterator[Atom]:
        own = thing.options if isinstance(thing, Choice) else [thing] * (thing is not MISSING)
        places = tuple(self.identities.index(_identity(option)) for option in own)
        if isinstance(thing, Choice):
            yield context.emit("getitem", Const(places), context.hold(thing.selector))[0]
        else:
            yield Const(places[0]) if places else UNASSIGNED

    def build(self, atoms: Iterator[Atom]) -> Choice:
        return Choice(Cell(Held(next(atoms), Sort.INTEGER), Region()), self.options)


def _opened(context: Context, thing: Any) -> tuple[Any, Held]:
    if isinstance(thing, Cell):
        return context.state.get(thing), context.state.get(thing.stale)
    return thing, FALSE


def _parts(thing: Any, count: int) -> Sequence[Any]:
    if thing is MISSING:
        return [MISSING] * count
    return [*thing.items.values()] if isinstance(thing, Keyed) else thing.items


def _outline(thing: Any) -> tuple[type, tuple[Any, ...], int] | None:
    if not isinstance(thing, Tupled | Listed | Keyed):
        return None
    labels = tuple(thing.items) if isinstance(thing, Keyed) else getattr(thing, "fields", ())
    return type(thing), labels, len(thing.items)


@dataclass
class Stored(Form):
    """A sparse matrix that has a gradient on some path. On others it is SciPy's own, or 0."""

    is_matrix: Any
    sources: list[Instance] = field(compare=False)
    context: Context = field(compare=False)

    def atoms(self, context: Context, thing: Any) -> Iterator[Atom]:
        if thing is MISSING:
            return iter([UNASSIGNED] * 2)
        return map(context.hold, context.items(context.call(SPARSE["parts"], thing)) or ())

    def build(self, atoms: Iterator[Atom]) -> Any:
        layout, values = next(atoms), next(atoms)
        self.context.facts.declare(layout, types.OTHER)
        self.context.facts.declare(values, Type(types.Is.ARRAY, shape=of_rank(1)))
        made: Any = Instance(SPARSE["matrix"])  # type: ignore[arg-type]
        made.declare("layout", Cell(Held(layout, Sort.SCALAR), Region()), YES)
        made.declare("stored", Cell(Held(values, Sort.ARRAY), Region()), YES)
        made.declare("is_matrix", Known(self.is_matrix), YES)
        for source in (made, *self.sources):
            source.is_copied = True
        return made


class Describer:
    """Finds forms. What was born after `start` does not exist on every path."""

    def __init__(self, context: Context, start: int, in_loop: bool) -> None:
        self._context = context
        self._start = start
        self._in_loop = in_loop
        self._open: list[Instance] = []  # the objects whose attributes are being described

    def _lasts(self, thing: Any, everywhere: bool) -> bool:
        if isinstance(thing, Held):
            return everywhere or isinstance(thing.atom, Const)
        if isinstance(thing, Closure | Super) and thing.owner:
            return self._lasts(thing.owner, everywhere)
        if isinstance(thing, Closure):
            return thing.birth < self._start or not self._in_loop
        if isinstance(thing, Cell | Instance | Stream | Choice):
            return (thing.selector if isinstance(thing, Choice) else thing).birth < self._start
        return isinstance(thing, Known | Broken)

    def _same(self, samples: Sequence[Sample]) -> Form | None:
        things = [thing for thing, _ in samples if thing is not MISSING] or [MISSING]
        things = [thing for thing in things if isinstance(thing, Broken)][:1] or things
        identity = _identity(things[0])
        if all(_identity(thing) == identity for thing in things) and self._lasts(
            things[0], len(things) == len(samples)
        ):
            return Same(things[0], None if isinstance(things[0], Broken) else identity)
        return None

    def _parts(self, samples: Sequence[Sample]) -> Form | None:
        outlines = {_outline(thing) for thing, _ in samples if thing is not MISSING}
        outline = outlines.pop() if len(outlines) == 1 else None
        if outline is None:
            return None
        kind, labels, count = outline
        rows = [[(item, view) for item in _parts(thing, count)] for thing, view in samples]
        return Parts(kind, labels, [self.value(column) for column in zip(*rows, strict=True)])

    def _object(self, samples: Sequence[Sample], things: list[Any]) -> Form:
        kinds = {x.kind if isinstance(x, Instance) and not x.source else None for x in things}
        kind = kinds.pop()
        if kinds or not kind or any(x in self._open for x in things):
            return Same(_DIFFERS)
        names = tuple(sorted({name for x in things for name in x.attributes}))
        rows = [
            (_attributes(lambda slot, view=view: view.get(slot, slot.value), x, names), view)  # type: ignore[misc]
            for x, view in samples
        ]
        self._open += things
        parts = self._parts(rows)
        del self._open[-len(things) :]
        assert parts
        return Attributes(kind, names, parts, things, any(x.birth < self._start for x in things))

    def value(self, samples: Sequence[Sample]) -> Form:
        if form := self._same(samples) or self._parts(samples):
            return form
        things = [thing for thing, _ in samples if thing is not MISSING]
        if matrices := [x for x in things if is_modelled(x)]:
            slots = [(x.attributes["is_matrix"][0], view) for x, view in samples if x in matrices]
            flags = {_identity(view.get(slot, slot.value)) for slot, view in slots}
            if flags in ({Const(True)}, {Const(False)}):
                return Stored(flags.pop().value, matrices, self._context)
        if any(isinstance(thing, Instance | Super) for thing in things):
            return self._object(samples, things)
        functions = [
            x for x in things if is_function(x) and not isinstance(getattr(x, "obj", 0), type)
        ]
        if functions and all(x in functions or getattr(x, "obj", 0) is None for x in things):
            found = [y for x in things for y in (x.options if isinstance(x, Choice) else [x])]
            options = {_identity(option): option for option in found}
            if all(self._lasts(option, True) for option in found):
                return Options(tuple(options.values()), list(options))
        if functions or any(isinstance(thing, Stream) for thing in things):
            return Same(_VARIES)
        region, contents, stales, computed, apart = Region(), [], [], True, True
        for thing, view in samples:
            with self._context.state.viewing(view):
                content, stale = _opened(self._context, thing)
                computed &= is_computed(self._context, thing)
                apart &= thing is MISSING or self._context.is_apart(thing)
                if isinstance(thing, Cell) and self._context.sort(thing) not in IMMUTABLE:
                    region.join(thing.region)
            contents.append((content, view))
            stales.append((stale, view))
        cause = next((x.cause for x in things if isinstance(x, Cell) and x.cause), "")
        content = self.content(contents, region, stales)
        flag, family = self.content(stales, Region()), self._family(samples)
        views = {getattr(thing, "view", None) for thing, _ in samples}
        is_kept = len(views) == 1 and any(self._lasts(x, True) for x in things)
        kept = views.pop() if is_kept else None
        whole = None if kept else self._whole(samples)
        return Fresh(content, flag, family, computed, apart, whole, kept, region, cause)

    def _whole(self, samples: Sequence[Sample]) -> Cell | None:
        views = [thing.view if isinstance(thing, Cell) else None for thing, _ in samples]
        arrays = {x.array if x and x.op == "getitem" and x.is_certain else None for x in views}
        whole = arrays.pop()
        return whole if whole and not (arrays or whole.view) and whole.birth < self._start else None

    def _is_older(self, family: int | None) -> bool:
        """A family that began on a trip would be another on the next."""
        return not (self._in_loop and family and family > self._start)

    def _family(self, samples: Sequence[Sample]) -> int | None:
        families: set[int | None] = set()
        for thing, view in samples:
            with self._context.state.viewing(view):
                sort = self._context.sort(thing)
            if not (thing is MISSING or isinstance(thing, Known) or sort in IMMUTABLE):
                is_array = isinstance(thing, Cell) and sort in NUMBERS | {Sort.UNKNOWN}
                families.add(thing.family if is_array else None)
        family = families.pop() if len(families) == 1 else None
        return family if self._is_older(family) else None

    def content(
        self, samples: Sequence[Sample], region: Region, stales: Sequence[Sample] = ()
    ) -> Form:
        context, things = self._context, [thing for thing, _ in samples if thing is not MISSING]
        if all(isinstance(thing, Held | Listed | Keyed) for thing in things) and (
            form := self._same(samples) or self._parts(samples)
        ):
            return form
        layouts, known = [], types.NOTHING if context.facts.types else types.ANYTHING
        for thing, view in (sample for sample in samples if sample[0] is not MISSING):
            with context.state.viewing(view):
                layouts.append(layout_within(context, thing))
                admit(context, region, thing)
                if context.facts.types:
                    known = types.common([known, context.type_of(thing)])
        model = next((thing.atom for thing in things if isinstance(thing, Held)), UNASSIGNED)
        sort, layout = common_sort(map(context.sort, things)), common_layout(layouts)
        # Catching up would hide that a container is stale for another reason.
        spoilt = any(
            stale.atom != FALSE.atom and not isinstance(thing, Linked)
            for (thing, _), (stale, _) in zip(samples, stales, strict=False)
        )
        is_container = sort in (Sort.LIST, Sort.DICT)
        if layout and is_container and self._is_older(layout.family) and not spoilt:
            linked = [x for x in things if isinstance(x, Linked)]
            changed = {cell for x in linked for cell in x.changed}
            lasting = frozenset(cell for cell in changed if cell.birth < self._start)
            has_latest = changed != lasting or any(x.latest for x in linked)
            unsure = (
                layout.opaque or layout.depth > 0 or any(x.unsure != FALSE.atom for x in linked)
            )
            return Links(sort, region, model, known, layout, lasting, has_latest, unsure)
        flavours = {flavour_of(context, thing) for thing in things}
        return Loose(
            sort, region, model, known, flavour=flavours.pop() if len(flavours) == 1 else None
        )
