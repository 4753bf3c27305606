"""Makes values of the Python objects that exist already, and watches those that may change."""

import operator
import types
from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np

from ..ir.constants import is_plain
from ..ir.graph import Var
from .findings import Findings
from .outside import Watch
from .sharing import Region
from .sorts import Sort
from .spelling import is_installed, is_library, is_sparse, literal_text
from .values import Cell, Content, Fields, Held, Keyed, Known, Listed, Tupled, Value

_LONGEST_OPEN_LIST = 16
_CODE = (type, types.FunctionType)


def _keys(table: dict[Any, Any]) -> str:
    return repr([*table])


def _atom_of(value: Value) -> Any:
    return getattr(getattr(value, "value", None), "atom", None)


def _lasting(content: Content) -> Cell:
    cell = Cell(content, Region())
    cell.birth, cell.stale.birth, cell.is_global, cell.family = 0, 0, True, cell.serial
    return cell


def _is_array(obj: Any) -> bool:
    return (hasattr(type(obj), "__array__") and hasattr(type(obj), "shape")) or is_sparse(obj)


class Lifter:
    def __init__(self, findings: Findings) -> None:
        self._findings = findings

    def _is_fixed(self, owner: Any) -> bool:
        is_code = isinstance(owner, _CODE) and is_installed(owner)
        return is_code or is_library(owner) or id(owner) in self._findings.fixed

    def outside(self, fetch: partial[Any], name: str, is_fixed: bool) -> Value:
        """What `is_fixed` is a library's own, and is taken to stay as it is."""
        findings, (owner, *key) = self._findings, fetch.args
        identity = fetch.func, id(owner), repr(key)
        if identity in findings.watches:
            return findings.watches[identity][1]
        obj = fetch()
        if is_fixed or self._is_fixed(owner) or is_library(obj):
            if id(obj) not in findings.owners:
                findings.fixed[id(obj)] = obj
            return self._changeable(self.lift(obj, name, is_global=True), is_users=False)
        shown, is_attribute = name, fetch.func in (getattr, hasattr)
        if key and (prefix := findings.owners.get(id(owner))):
            shown = f"{prefix}.{name}" if is_attribute else f"{prefix}[{key[0]!r}]"
        findings.owners.setdefault(id(obj), shown)
        findings.fixed.pop(id(obj), None)
        if shown in findings.live and type(obj) in (int, float):
            value: Value = _lasting(self._constant(obj, name))
        else:
            value = self._lifted(obj, name, is_global=True)
        atom = _atom_of(value)
        place = [*findings.constants].index(atom) if atom in findings.constants else None
        findings.watches[identity] = Watch(shown, fetch, obj, place), value
        if isinstance(obj, types.FunctionType):  # reloading a module can replace these
            self._watch(obj, lambda x: x.__code__)
        is_variable = isinstance(owner, types.CellType | types.ModuleType)
        return self._changeable(value) if is_attribute and not is_variable else value

    def _changeable(self, value: Value, is_users: bool = True) -> Value:
        """What an object holds may be changed as an argument may: for the length of the call."""
        content = value.value if isinstance(value, Cell) else value
        if isinstance(value, Cell):
            if not value.is_global:
                return value
            value.is_global, value.region.is_held_outside = False, is_users
            if isinstance(atom := _atom_of(value), Var):
                self._findings.held[atom] = value
        parts = content.items if isinstance(content, Tupled | Listed | Keyed) else ()
        for part in parts.values() if isinstance(parts, dict) else parts:
            self._changeable(part, is_users)
        return value

    def _watch(self, obj: Any, part: Callable[[Any], Any]) -> None:
        if id(obj) not in self._findings.fixed:
            watch = Watch("", partial(part, obj), part(obj))
            self._findings.watches.setdefault((part.__class__, id(obj)), (watch, Known(None)))

    def lift(self, obj: Any, name: str, is_global: bool) -> Value:
        value, findings = self._lifted(obj, name, is_global), self._findings
        atom = _atom_of(value)
        if atom in findings.constants:  # it stays this object, whatever its names come to mean
            watch = Watch("", lambda: obj, obj, [*findings.constants].index(atom))
            findings.watches.setdefault(atom, (watch, value))
        return value

    def unopened(self, obj: Any, name: str) -> Cell:
        return _lasting(Held(self._constant(obj, name).atom, Sort.UNKNOWN))

    def _lifted(self, obj: Any, name: str, is_global: bool) -> Value:
        findings = self._findings
        findings.is_complex |= isinstance(obj, complex)
        if not isinstance(obj, tuple) and is_plain(obj):
            return Known(obj)
        is_open = isinstance(obj, list | tuple) and (
            len(obj) <= _LONGEST_OPEN_LIST or literal_text(obj) is None
        )
        if isinstance(obj, tuple) and (is_open or not is_global):
            if id(obj) in findings.fixed:
                findings.fixed.update((id(x), x) for x in obj if id(x) not in findings.owners)
            items = tuple(self.lift(x, f"{name}_{i}", is_global) for i, x in enumerate(obj))
            return Tupled(items, Fields.of(type(obj)))
        if isinstance(obj, set) and is_global:
            self._watch(obj, frozenset)
        if not (_is_array(obj) or isinstance(obj, list | tuple | dict)):
            return Known(obj)
        if isinstance(obj, np.integer | np.str_):
            return Known(obj.item())
        if id(obj) in findings.lifted:
            return findings.lifted[id(obj)][1]
        cell = _lasting(Listed(())) if is_global else Cell(Listed(()), Region())
        if is_global:  # before its items, one of which may hold it
            findings.lifted[id(obj)] = obj, cell
        cell.value, cell.original = self._content(obj, name or "constant", is_open, is_global), obj
        cell.first = _atom_of(cell) or cell.first
        return cell

    def _content(self, obj: Any, name: str, is_open: bool, is_global: bool) -> Content:
        if not (is_open or isinstance(obj, dict)):
            return self._constant(obj, name)

        def item(key: Any) -> Value:
            fetch, label = partial(operator.getitem, obj, key), f"{name}_{key}"
            return (
                self.outside(fetch, label, False) if is_global else self.lift(fetch(), label, False)
            )

        if is_global:
            self._watch(obj, _keys if isinstance(obj, dict) else len)
        if isinstance(obj, dict):
            return Keyed({key: item(key) for key in obj})
        return Listed(tuple(map(item, range(len(obj)))))

    def _constant(self, obj: Any, name: str) -> Held:
        findings = self._findings
        name = "".join(x if f"_{x}".isidentifier() else "_" for x in name)
        while any(var.name == name for var in findings.constants):
            name += "_"
        var = Var(name, pinned=True)
        findings.is_complex |= getattr(getattr(obj, "dtype", None), "kind", "") == "c"
        findings.has_sparse |= is_sparse(obj[0] if isinstance(obj, list | tuple) and obj else obj)
        findings.constants[var] = obj
        findings.facts.inert.add(var)
        findings.facts.declare_like(var, obj)
        if id(obj) in findings.fixed:
            findings.facts.note_value(var, obj)
        sorts = {np.ndarray: Sort.ARRAY, list: Sort.LIST, tuple: Sort.TUPLE, int: Sort.INTEGER}
        is_number = isinstance(obj, np.generic | float)
        return Held(var, sorts.get(type(obj), Sort.SCALAR if is_number else Sort.NUMERIC))
