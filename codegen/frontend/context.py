"""The graph under construction, and the ways from a value into it."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import replace
from functools import partial
from pathlib import PurePath
from typing import Any

import numpy as np

from ..errors import Position, UserError
from ..ir import types
from ..ir.builder import Builder
from ..ir.constants import is_plain
from ..ir.external import External, raising
from ..ir.graph import Atom, Block, Const, Operation, Var
from ..ir.primitives import PRIMITIVES
from ..ir.types import Is, Type
from .facts import Facts
from .findings import Findings
from .lifting import Lifter
from .records import taken_apart
from .sharing import Region, Trait
from .sorts import IMMUTABLE, NUMBERS, Sort
from .spelling import known_text
from .state import State
from .values import (
    NO,
    Broken,
    Cell,
    Content,
    Held,
    Instance,
    Keyed,
    Known,
    Listed,
    Stream,
    Tupled,
    Value,
    is_result,
)

Call = Callable[["Context", Value, list[Value], dict[str, Value]], Value]


class Context:
    def __init__(self, call: Call, findings: Findings, facts: Facts | None = None) -> None:
        self._call, self._lifter = call, Lifter(findings)
        self.findings, self.facts = findings, facts or findings.facts
        self.root = self.builder = Builder(observer=self.facts.learn)
        self.state = State()
        self.site: Position | None = None
        self.calls = 0  # how many are open
        self.regions = 0  # likewise, of branches and loops
        self.sets: list[set[Any]] = []  # those made in this region, where they can be changed
        self.gaps = 0  # how many pieces of Python have been met that have no gradient rule

    @property
    def in_library(self) -> bool:
        """Whether the line that is being read is an installed package's."""
        return bool(self.site and self.site.is_installed)

    def apart(self) -> Context:
        """A context for a graph of its own, which holds for any types."""
        context = Context(self._call, self.findings, Facts())
        context.state.is_strict = True
        return context

    def call(self, function: Any, /, *args: Value, **keywords: Value) -> Value:
        """Call a value, or a Python object."""
        callee = function if isinstance(function, Value) else Known(function)
        return self._call(self, callee, list(args), keywords)

    @contextmanager
    def inside(self, builder: Builder) -> Iterator[None]:
        outer, self.builder = self.builder, builder
        sets, self.sets = self.sets, []
        self.regions += 1
        try:
            yield
        finally:
            self.builder, self.sets = outer, sets
            self.regions -= 1

    @contextmanager
    def tentatively(self) -> Iterator[None]:
        """Leave no trace of what is read here if it is refused."""
        outer, site, is_refused = self.builder, self.site, False
        inner = self.builder = Builder(outer)
        try:
            with self.state.attempt() as changes:
                yield
        except UserError:
            self.site, is_refused = site, True
            raise
        finally:
            self.builder = outer
            if not is_refused:
                outer.absorb(inner)
                self.state.commit(changes)

    def set_quiet(self, quiet: bool) -> None:
        self.state.quiet = quiet
        self.site = self.site and replace(self.site, quiet=quiet)

    def emit(self, op: Operation | str, *args: Atom) -> tuple[Atom, ...]:
        op = PRIMITIVES[op] if isinstance(op, str) else op
        results = self.builder.emit(op, args, self.site)
        results = self.facts.settled(op, args, results, self.in_library)
        if (
            self.in_library
            and results
            and (check := self.facts.check_of_guess(op, args, results[0]))
        ):
            self.builder.emit(check, results, self.site)
        return results

    def value(self, atom: Atom, sort: Sort, region: Region | None = None) -> Value:
        if isinstance(atom, Const) and is_plain(atom.value):
            return self.lift(atom.value)
        if isinstance(known := self.facts.values.get(atom), np.dtype | type):
            return Known(known)
        if sort in (Sort.ARRAY, Sort.NUMERIC):
            self.facts.narrow(atom, Type(Is.NUMPY if sort is Sort.ARRAY else Is.NUMERIC))
        return Cell(Held(atom, self.facts.sort(atom, sort)), region or Region())

    def new_list(self, items: Sequence[Value]) -> Cell:
        return Cell(Listed(tuple(items)), Region())

    def content(self, value: Value) -> Content | None:
        """What an object holds now. Reading one that went stale is refused."""
        if isinstance(value, Broken):
            raise value.error
        if not isinstance(value, Cell):
            return None
        stale = self.state.get(value.stale).atom
        self.findings.asks_types |= stale != Const(False)
        if stale == Const(True):
            raise UserError(value.cause)
        if isinstance(stale, Var) and self.builder.first(("tested", stale), mine := Var()) is mine:
            self.refuse_if(stale, "Refusal", self.located(value.cause))
        content: Content = self.state.get(value)
        return content

    def located(self, message: str) -> str:
        """For an error at run time, in a file that must not depend on where it was made."""
        if not self.site:
            return message
        return f"{PurePath(self.site.file).name}:{self.site.line}: {message}: {self.site.source}"

    def refuse_if(self, condition: Atom, error: str, message: str) -> None:
        """Raise at run time."""
        if condition == Const(False):
            return
        arm = self.builder.arm(condition, True)
        arm.emit(raising(f"{error}({message!r})"), (), self.site)
        self.builder.join(condition, arm.block((), ()), Block((), (), ()))

    def sort(self, value: Value | Content) -> Sort:
        content = self.state.get(value) if isinstance(value, Cell) else value
        if isinstance(content, Held):
            return self.facts.sort(content.atom, content.sort)
        if isinstance(content, Known):
            sorts = {int: Sort.INTEGER, range: Sort.RANGE, type(None): Sort.UNKNOWN}
            other = Sort.SCALAR if is_plain(content.obj) else Sort.UNKNOWN
            return sorts.get(type(content.obj), other)
        kinds: dict[type, Sort] = {Listed: Sort.LIST, Keyed: Sort.DICT, Tupled: Sort.TUPLE}
        return kinds.get(type(content), Sort.UNKNOWN)

    def type_of(self, value: Value | Content) -> Type:
        content = self.state.get(value) if isinstance(value, Cell) else value
        if isinstance(content, Held):
            return self.facts.type_of(content.atom)
        if isinstance(content, Known):
            return types.of_constant(Const(content.obj)) if is_plain(content.obj) else types.OTHER
        if isinstance(content, Listed | Tupled):
            kind = Is.LIST if isinstance(content, Listed) else Is.TUPLE
            return Type(kind, item=types.common(map(self.type_of, content.items)))
        return types.ANYTHING

    def varies(self, *values: Value) -> bool:
        """Whether a gradient may pass through any of them."""
        for value in values:
            content = self.state.get(value) if isinstance(value, Cell) else value
            if isinstance(content, Held):
                varies = isinstance(content.atom, Var) and content.atom not in self.facts.inert
            elif isinstance(content, Tupled | Listed | Keyed):
                parts = content.items.values() if isinstance(content, Keyed) else content.items
                varies = self.varies(*parts)
            else:
                varies = (
                    not isinstance(content, Known) or id(content.obj) in self.findings.instances
                )
            if varies:
                return True
        return False

    def items(self, value: Value) -> tuple[Value, ...] | None:
        """The items of a list or tuple, if their number is known."""
        content = value if isinstance(value, Tupled) else self.content(value)
        return content.items if isinstance(content, Tupled | Listed) else None

    def hold(self, value: Value, region: Region | None = None) -> Atom:
        """The value as one of the graph. If a region is given, the value joins it."""
        content = self.content(value)
        if isinstance(value, Cell):
            assert content
            if region and self.sort(value) not in IMMUTABLE:
                region.join(value.region)
                self.note_escape(value)
            return self.hold_content(content, value.region)
        if is_result(value):
            return self.hold(value.items[0], region)
        if isinstance(value, Tupled):
            if value.fields:
                raise UserError("a named tuple cannot be kept for run time; use a tuple or a dict")
            inner = region and region.items
            return self.emit("pack", *(self.hold(item, inner) for item in value.items))[0]
        if isinstance(value, Known) and is_plain(value.obj):
            return Const(value.obj)
        if isinstance(value, Known):
            text, imports = known_text(value.obj)
            return self.emit(External(template=text, imports=imports, discrete=True))[0]
        if isinstance(value, Stream):
            return self.hold(self.call(list, value), region)
        if (built := self.built(value)) is not value:
            return self.hold(built, region)
        if isinstance(value, Instance):
            name = value.kind.__name__
            raise UserError(f"a {name} cannot be kept for run time; keep its attributes instead")
        raise UserError("a function can only be called here, not kept for run time; call it")

    def built(self, value: Value) -> Value:
        """The library's own object, for one of the compiler's that stands for it."""
        build = vars(value.kind).get("_as_library_object") if isinstance(value, Instance) else None
        return self.call(build, value) if build else value

    def handed_out(self, value: Value) -> Atom:
        """The same, for code that was not read, and would take an object for its tuple."""
        atom, waiting = self.hold(value), [value]
        while waiting:
            part = waiting.pop()
            waiting += part.items if isinstance(part, Tupled) else ()
            self.require_no_objects(part) if isinstance(part, Cell) else None
        return atom

    def require_no_objects(self, cell: Cell) -> None:
        if self.sort(cell) not in NUMBERS | IMMUTABLE and cell.region.holds_records():
            raise UserError(
                "a list or dict of objects can only be indexed, sliced, extended or looped over; "
                "make a list of their attributes"
            )

    def as_item(self, value: Value, region: Region) -> Value:
        """What a container of run time, whose items have this region, holds for the value."""
        values: list[Value] = []
        if not (record := taken_apart(self.state, value, values)):
            return value
        region.records.add(record)
        return Tupled((*values, Known(record.kind.__name__)))

    def is_apart(self, value: Value) -> bool:
        """Whether it is a list or a dict that no container of run time holds, on this path."""
        if not isinstance(value, Cell) or self.sort(value) not in (Sort.LIST, Sort.DICT):
            return False
        return self.state.get(value.is_stored) is NO and not value.region.has(Trait.ESCAPED)

    def note_stored(self, item: Value) -> None:
        """The item is put into a container, and so is whatever may be the same object."""
        if isinstance(item, Cell) and self.sort(item) in (Sort.LIST, Sort.DICT):
            for cell in item.region.members():
                self.state.set(cell.is_stored, Known(True))

    def note_escape(self, cell: Cell) -> None:
        """It may come into a container in another way, which is not followed path by path."""
        if self.state.get(cell.is_stored) is NO or self.sort(cell) is Sort.UNKNOWN:
            cell.region.mark(Trait.ESCAPED)

    def hold_content(self, content: Content, region: Region) -> Atom:
        if isinstance(content, Held):
            return content.atom
        items = content.items if isinstance(content, Listed) else content.items.values()
        values = [self.hold(self.as_item(x, region.items), region.items) for x in items]
        if isinstance(content, Listed):
            return self.emit("pack_list", *values)[0]
        return self.emit("pack_dict", Const(tuple(content.items)), *values)[0]

    def plain(self, value: Value) -> Known | None:
        """The value as a Python object, if all of it is known."""
        if isinstance(value, Known):
            return value
        parts = [self.plain(item) for item in value.items] if isinstance(value, Tupled) else [None]
        return None if None in parts else Known(tuple(part.obj for part in parts if part))

    def outside(self, fetch: partial[Any], name: str, is_fixed: bool = False) -> Value:
        """A global, a closure's variable, or an attribute or item of one, which is then watched."""
        return self._lifter.outside(fetch, name, is_fixed)

    def lift(self, obj: Any, name: str = "", is_global: bool = False) -> Value:
        """A Python object as a value. An array becomes a constant of the graph."""
        return self._lifter.lift(obj, name, is_global)

    def constant(self, obj: Any, name: str) -> Cell:
        """An object that the code is handed at run time, and never looks into."""
        return self._lifter.unopened(obj, name)
