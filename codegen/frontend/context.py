"""The graph under construction, and the ways from a value into it."""

from __future__ import annotations

import operator
import types
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field
from functools import partial
from pathlib import PurePath
from typing import Any

import numpy as np

from ..errors import Position, UserError
from ..ir.builder import Builder
from ..ir.constants import is_plain
from ..ir.external import External
from ..ir.graph import Atom, Block, Const, Operation, Var
from ..ir.primitives import PRIMITIVES
from ..registry.rule import Rule
from .outside import Watch
from .sharing import Region, Trait
from .sorts import IMMUTABLE, Sort
from .spelling import is_library, is_sparse, known_text, literal_text
from .state import State
from .values import NO, Broken, Cell, Content, Held, Keyed, Known, Listed, Stream, Tupled, Value

Call = Callable[["Context", Value, list[Value], dict[str, Value]], Value]

_LONGEST_OPEN_LIST = 16


@dataclass
class Findings:
    """What reading a function gathers beside its graph."""

    live: frozenset[str] = frozenset()  # the numbers outside that are read at run time
    constants: dict[Var, Any] = field(default_factory=dict)  # arrays and those numbers
    watches: dict[Any, tuple[Watch, Value]] = field(default_factory=dict)
    owners: dict[int, str] = field(default_factory=dict)  # the names of objects outside
    lifted: dict[int, tuple[Any, Value]] = field(default_factory=dict)
    externals: dict[Any, External] = field(default_factory=dict)
    rules: dict[Any, Rule] = field(default_factory=dict)
    unproved: list[Rule] = field(default_factory=list)
    maybe_none: set[Atom] = field(default_factory=set)
    expanding: list[Any] = field(default_factory=list)  # library functions being given a meaning
    named_at: dict[Atom, int] = field(default_factory=dict)  # how deep in calls a name was given
    resizes: list[Region] = field(default_factory=list)  # of each list whose length is changed
    is_complex: bool = False


class Context:
    def __init__(self, call: Call, findings: Findings) -> None:
        self._call = call
        self.findings = findings
        self.builder = Builder()
        self.state = State()
        self.site: Position | None = None
        self.calls = 0  # how many are open
        self.regions = 0  # likewise, of branches and loops

    def apart(self) -> Context:
        """A context for a graph of its own."""
        return Context(self._call, self.findings)

    def call(self, function: Any, /, *args: Value, **keywords: Value) -> Value:
        """Call a value, or a Python object."""
        callee = function if isinstance(function, Value) else Known(function)
        return self._call(self, callee, list(args), keywords)

    @contextmanager
    def inside(self, builder: Builder) -> Iterator[None]:
        outer, self.builder = self.builder, builder
        self.regions += 1
        try:
            yield
        finally:
            self.builder = outer
            self.regions -= 1

    def emit(self, op: Operation | str, *args: Atom) -> tuple[Atom, ...]:
        return self.builder.emit(PRIMITIVES[op] if isinstance(op, str) else op, args, self.site)

    def value(self, atom: Atom, sort: Sort, region: Region | None = None) -> Value:
        if isinstance(atom, Const) and is_plain(atom.value):
            return self.lift(atom.value)
        return Cell(Held(atom, sort), region or Region())

    def new_list(self, items: Sequence[Value]) -> Cell:
        return Cell(Listed(tuple(items)), Region())

    def content(self, value: Value) -> Content | None:
        """What an object holds now. Reading one that went stale is refused."""
        if isinstance(value, Broken):
            raise value.error
        if not isinstance(value, Cell):
            return None
        stale = self.state.get(value.stale).atom
        if stale == Const(True):
            raise UserError(value.cause)
        if isinstance(stale, Var) and self.builder.first(("tested", stale), mine := Var()) is mine:
            self.refuse_if(stale, "ValueError", self.located(value.cause))
        content: Content = self.state.get(value)
        return content

    def located(self, message: str) -> str:
        """For an error at run time, in a file that must not depend on where it was made."""
        if not self.site:
            return message
        return f"{PurePath(self.site.file).name}:{self.site.line}: {message}: {self.site.source}"

    def refuse_if(self, condition: Atom, error: str, message: str) -> None:
        """Raise at run time."""
        template = f"raise {error}({message!r})"
        op = External(template=template, effect=True, is_statement=True, discrete=True)
        arm = self.builder.arm(condition, True)
        arm.emit(op, (), self.site)
        self.builder.join(condition, arm.block((), ()), Block((), (), ()))

    def sort(self, value: Value | Content) -> Sort:
        content = self.state.get(value) if isinstance(value, Cell) else value
        if isinstance(content, Held):
            return content.sort
        if isinstance(content, Known):
            sorts = {int: Sort.INTEGER, range: Sort.RANGE, type(None): Sort.UNKNOWN}
            other = Sort.SCALAR if is_plain(content.obj) else Sort.UNKNOWN
            return sorts.get(type(content.obj), other)
        kinds: dict[type, Sort] = {Listed: Sort.LIST, Keyed: Sort.DICT, Tupled: Sort.TUPLE}
        return kinds.get(type(content), Sort.UNKNOWN)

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
        raise UserError("a function can only be called here, not kept for run time; call it")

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
        if isinstance(content, Listed):
            return self.emit("pack_list", *(self.hold(x, region.items) for x in content.items))[0]
        values = [self.hold(item, region.items) for item in content.items.values()]
        return self.emit("pack_dict", Const(tuple(content.items)), *values)[0]

    def plain(self, value: Value) -> Known | None:
        """The value as a Python object, if all of it is known."""
        if isinstance(value, Known):
            return value
        parts = [self.plain(item) for item in value.items] if isinstance(value, Tupled) else [None]
        return None if None in parts else Known(tuple(part.obj for part in parts if part))

    def outside(self, fetch: partial[Any], name: str) -> Value:
        """A global, a closure's variable, or an attribute or item of one, which is then watched."""
        findings, (owner, *key) = self.findings, fetch.args
        identity = fetch.func, id(owner), repr(key)
        if identity in findings.watches:
            return findings.watches[identity][1]
        obj = fetch()
        if is_library(owner) or is_library(obj):
            return self.lift(obj, name, is_global=True)
        shown = name
        if prefix := findings.owners.get(id(owner)):
            shown = (
                f"{prefix}.{name}" if fetch.func in (getattr, hasattr) else f"{prefix}[{key[0]!r}]"
            )
        findings.owners.setdefault(id(obj), shown)
        if shown in findings.live and type(obj) in (int, float):
            value: Value = self._lasting(self._constant(obj, name))
        else:
            value = self._lifted(obj, name, is_global=True)
        atom = getattr(getattr(value, "value", None), "atom", None)
        place = [*findings.constants].index(atom) if atom in findings.constants else None
        findings.watches[identity] = Watch(shown, fetch, obj, place), value
        if isinstance(obj, types.FunctionType):  # reloading a module can replace these
            self._watch(obj, lambda x: x.__code__)
        return value

    def _watch(self, obj: Any, part: Callable[[Any], Any]) -> None:
        watch = Watch("", partial(part, obj), part(obj))
        self.findings.watches.setdefault((part.__class__, id(obj)), (watch, Known(None)))

    def lift(self, obj: Any, name: str = "", is_global: bool = False) -> Value:
        """A Python object as a value. An array becomes a constant of the graph."""
        value = self._lifted(obj, name, is_global)
        atom = getattr(getattr(value, "value", None), "atom", None)
        if atom in self.findings.constants:  # it stays this object, whatever its names come to mean
            watch = Watch("", lambda: obj, obj, [*self.findings.constants].index(atom))
            self.findings.watches.setdefault(atom, (watch, value))
        return value

    def _lifted(self, obj: Any, name: str, is_global: bool) -> Value:
        self.findings.is_complex |= isinstance(obj, complex)
        is_open = isinstance(obj, list | tuple) and (
            len(obj) <= _LONGEST_OPEN_LIST or literal_text(obj) is None
        )
        if isinstance(obj, tuple) and (is_open or not is_global):
            items = tuple(self.lift(x, f"{name}_{i}", is_global) for i, x in enumerate(obj))
            return Tupled(items, getattr(obj, "_fields", ()))
        is_array = hasattr(type(obj), "__array__") and hasattr(type(obj), "shape")
        if isinstance(obj, set) and is_global:
            self._watch(obj, frozenset)
        if not (is_array or is_sparse(obj) or isinstance(obj, list | tuple | dict)):
            return Known(obj)
        if isinstance(obj, np.integer | np.bool_ | np.str_):
            return Known(obj.item())
        if id(obj) not in self.findings.lifted:
            content = self._content(obj, name or "constant", is_open, is_global)
            if not is_global:
                return Cell(content, Region())
            self.findings.lifted[id(obj)] = obj, self._lasting(content)
        return self.findings.lifted[id(obj)][1]

    def constant(self, obj: Any, name: str) -> Cell:
        """An object that the code is handed at run time, and never looks into."""
        return self._lasting(Held(self._constant(obj, name).atom, Sort.UNKNOWN))

    @staticmethod
    def _lasting(content: Content) -> Cell:
        cell = Cell(content, Region())
        cell.birth, cell.stale.birth, cell.is_global, cell.family = 0, 0, True, cell.serial
        return cell

    def _content(self, obj: Any, name: str, is_open: bool, is_global: bool) -> Content:
        if not (is_open or isinstance(obj, dict)):
            return self._constant(obj, name)

        def item(key: Any) -> Value:
            fetch, label = partial(operator.getitem, obj, key), f"{name}_{key}"
            return self.outside(fetch, label) if is_global else self.lift(fetch(), label)

        if is_global:
            self._watch(obj, _keys if isinstance(obj, dict) else len)
        if isinstance(obj, dict):
            return Keyed({key: item(key) for key in obj})
        return Listed(tuple(map(item, range(len(obj)))))

    def _constant(self, obj: Any, name: str) -> Held:
        name = "".join(x if f"_{x}".isidentifier() else "_" for x in name)
        while any(var.name == name for var in self.findings.constants):
            name += "_"
        var = Var(name, pinned=True)
        self.findings.is_complex |= getattr(getattr(obj, "dtype", None), "kind", "") == "c"
        self.findings.constants[var] = obj
        sorts = {np.ndarray: Sort.ARRAY, list: Sort.LIST, tuple: Sort.TUPLE, int: Sort.INTEGER}
        is_number = isinstance(obj, np.generic | float)
        return Held(var, sorts.get(type(obj), Sort.SCALAR if is_number else Sort.NUMERIC))


def _keys(table: dict[Any, Any]) -> str:
    return repr([*table])
