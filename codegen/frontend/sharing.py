"""Which objects may share memory, by Steensgaard's analysis. Run-time tests settle the "may"."""

from __future__ import annotations

import enum
from collections.abc import Iterator
from typing import Any
from weakref import WeakValueDictionary


class Trait(enum.Flag):
    NONE = 0
    CHANGED = enum.auto()
    HELD = enum.auto()  # a list or a dict that the function makes holds one of these
    ESCAPED = enum.auto()  # one of these may be in a container, although it `is_stored` in none
    REPEATED = enum.auto()  # a container may hold one of these twice


class Region:
    """A set of objects that may overlap, and the region of the items that they hold."""

    def __init__(self) -> None:
        self._parent = self
        self._traits = Trait.NONE
        self._members: WeakValueDictionary[int, Any] = WeakValueDictionary()
        self._items: Region | None = None
        self._records: set[Any] = set()
        self._holders: list[Region] = []
        self.is_new = True  # so the first object in it shares memory with none before it
        self.is_held_outside = False  # its first object is part of one that outlives the call

    @property
    def root(self) -> Region:
        while self._parent._parent is not self._parent:
            self._parent = self._parent._parent
        return self._parent

    def has(self, trait: Trait) -> bool:
        return trait in self.root._traits

    def mark(self, trait: Trait) -> None:
        self.root._traits |= trait

    @property
    def records(self) -> set[Any]:
        """How to make the objects again that its tuples stand for."""
        return self.root._records

    def holds_records(self) -> bool:
        seen, inner = set(), self.root._items
        while inner and inner.root not in seen and not inner.records:
            seen.add(inner.root)
            inner = inner.root._items
        return bool(inner and inner.records)

    def admit(self, birth: int, member: Any) -> None:
        """A member that nothing refers to any more drops out."""
        self.root._members[birth] = member
        self.is_new = False

    def members(self) -> list[Any]:
        return [member for _, member in sorted(self.root._members.items())]

    @property
    def items(self) -> Region:
        root = self.root
        if root._items is None:
            root._items = Region()
            root._items._holders.append(root)
            root._items.is_new = False
        return root._items

    def holders(self) -> Iterator[Region]:
        """The other regions whose objects may hold one of this region's, at any depth."""
        seen, waiting = {self.root}, [self.root]
        while waiting:
            region = waiting.pop()
            region._holders = list(dict.fromkeys(holder.root for holder in region._holders))
            fresh = [holder for holder in region._holders if holder not in seen]
            seen.update(fresh)
            waiting += fresh
            yield from fresh

    def sharers(self) -> list[Any]:
        """The objects that may overlap or hold one of this region's."""
        return [x for region in (self, *self.holders()) for x in region.members()]

    def join(self, other: Region) -> Region:
        self.is_new = other.is_new = False
        large, small = sorted((self.root, other.root), key=lambda x: -len(x._members))
        if large is not small:
            small._parent = large
            large._traits |= small._traits
            large._records |= small._records
            large._members.update(small._members)
            large._holders += small._holders
            if large._items and small._items:
                large._items.join(small._items)
            else:
                large._items = large._items or small._items
        return self
