"""Objects and named tuples in a list or dict of run time, which holds each as a plain tuple.

The region of the items remembers how to make the object again. The tuple ends in the name of its
class, so that no other item is ever taken for one.
"""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass, field

from ..errors import UserError
from ..ir.constants import is_plain
from .state import State
from .values import NO, YES, Fields, Instance, Known, Tupled, Value


@dataclass(frozen=True)
class Record:
    """A part is the record of an inner object, the id of a `fixed` one, or None for a value."""

    kind: type
    names: tuple[str, ...]
    parts: tuple[Record | int | None, ...]
    is_tuple: bool
    fixed: tuple[Value, ...] = field(compare=False)

    @property
    def size(self) -> int:
        return sum(x.size if isinstance(x, Record) else x is None for x in self.parts)

    def made_of(self, values: Iterator[Value]) -> Value:
        items = [
            x.made_of(values) if isinstance(x, Record) else next(values) if x is None else kept
            for x, kept in zip(self.parts, self.fixed, strict=True)
        ]
        if self.is_tuple:
            return Tupled(tuple(items), Fields.of(self.kind))
        made = Instance(self.kind)
        made.is_copied = True
        for name, item in zip(self.names, items, strict=True):
            made.declare(name, item, YES)
        return made


def taken_apart(state: State, value: Value, values: list[Value], depth: int = 0) -> Record | None:
    """Adds the values in it that are kept at run time. None if it is no object."""
    if isinstance(value, Tupled) and isinstance(value.fields, Fields):
        kind, items = value.fields.kind, dict(zip(value.fields, value.items, strict=True))
    elif isinstance(value, Instance) and not value.source:
        if depth > 8:
            raise UserError("this object holds itself, and cannot be put in this list; use a dict")
        slots, value.is_copied = sorted(value.attributes.items()), True
        kind, items = value.kind, {k: state.get(x) for k, (x, y) in slots if state.get(y) is not NO}
    else:
        return None
    parts: list[Record | int | None] = []
    for item in items.values():
        obj = item.obj if isinstance(item, Known) else None
        parts.append(taken_apart(state, item, values, depth + 1) if is_plain(obj) else id(obj))
        values += [item] * (parts[-1] is None)
    fixed = tuple(x if isinstance(x, Known) else NO for x in items.values())
    return Record(kind, tuple(items), tuple(parts), isinstance(value, Tupled), fixed)
