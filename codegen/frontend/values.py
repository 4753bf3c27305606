"""What a name can stand for while a function is being read."""

from __future__ import annotations

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from typing import Any

from ..errors import UserError
from ..ir.graph import Atom, Const
from .sharing import Region
from .sorts import Sort
from .state import Slot, now


@dataclass(frozen=True, eq=False)
class Known:
    """An object that exists already: a constant, a module, a function, an instance."""

    obj: Any


NO = Known(False)


@dataclass(frozen=True, eq=False)
class Held:
    """The content of an object that is known only at run time."""

    atom: Atom
    sort: Sort


@dataclass(frozen=True)
class Outline:
    """How a value is nested. An array or a number has no kind."""

    kind: type | None = None
    keys: tuple[Any, ...] = ()
    parts: tuple[Outline, ...] = ()


@dataclass(frozen=True)
class Layout:
    """What the items of a container have in common. None means that any would do, as yet."""

    outline: Outline | None = None
    family: int | None = None
    opaque: bool = False  # what is taken for an array may be a container
    is_computed: bool = True
    depth: int = 0  # the most indices by which an item was taken from its array

    @property
    def is_of_arrays(self) -> bool:
        """Whether each item is a whole array of the family, or a number."""
        return self.outline == Outline() and self.family is not None and not self.depth


@dataclass(frozen=True, eq=False)
class Linked(Held):
    """The content of a list or dict that knows which objects it holds.

    `identities` has theirs, place by place. The arrays that may have changed since are `changed`,
    or are in `latest`, a dict by identity. While the items lag behind them, and only then, the
    container is stale. It cannot catch up if the flag `unsure` is true.
    """

    identities: Atom
    layout: Layout
    unsure: Atom = field(default=Const(False))
    changed: frozenset[Cell] = frozenset()
    latest: Atom | None = None


@dataclass(frozen=True, eq=False)
class Listed:
    """The content of a list whose length is known."""

    items: tuple[Value, ...]


@dataclass(frozen=True, eq=False)
class Keyed:
    """The content of a dict whose keys are known."""

    items: Mapping[Any, Value]


Content = Held | Listed | Keyed
FALSE = Held(Const(False), Sort.SCALAR)


class Cell(Slot):
    """One object, whichever names refer to it.

    `stale` holds whether it was changed through another object, which `cause` then explains.
    `base` is the array that it is certainly a view of. Two arrays of one `family` are the same
    object or do not overlap; family 0 has all that were made in memory of their own. A cell that
    stands for one of several objects has the `identity` of that one.
    """

    def __init__(self, content: Content, region: Region, stale: Held = FALSE) -> None:
        super().__init__(content)
        self.region = region
        self.stale = Slot(stale, ".is_stale")
        self.cause = ""
        self.is_stored = Slot(NO if region.is_new else Known(True))  # of a list or a dict
        self.base: Cell | None = None
        self.taken_from: tuple[Cell, tuple[Atom, ...]] | None = None  # and by which indices
        self.serial = self.birth  # which stays as it is when the cell is made global
        self.family = 0 if region.is_new else self.serial
        self.identity: Atom | None = None
        self.is_computed: bool | None = None  # once it is settled; see `is_computed`
        self.is_global = False  # it lives on between calls
        region.admit(self.birth, self)


@dataclass(frozen=True, eq=False)
class Tupled:
    """A tuple whose length is known. A named tuple has fields."""

    items: tuple[Value, ...]
    fields: tuple[str, ...] = ()


@dataclass(frozen=True, eq=False)
class Closure:
    """A function that is defined inside the one being read. `identity` tells equal ones."""

    call: Callable[[list[Value], dict[str, Value]], Value]
    identity: tuple[Any, ...]
    birth: int  # of the newest variable that it refers to


@dataclass(frozen=True, eq=False)
class Choice:
    """One of several functions, by a run-time position."""

    selector: Cell
    options: tuple[Value, ...]


@dataclass(frozen=True, eq=False)
class Stream:
    """An iterator: `zip`, `enumerate`, `items`, `values`, or a generator, which has `produce`."""

    kind: str
    parts: tuple[Value, ...] = ()
    produce: Callable[[Callable[[Value], Any]], None] | None = None
    strict: bool = False
    spent: Slot = field(default_factory=lambda: Slot(NO))
    birth: int = field(default_factory=now)


@dataclass(frozen=True, eq=False)
class Spread:
    """`*items` or `**items` in a call, where their number is not known."""

    items: Value
    by_name: bool = False


@dataclass(frozen=True, eq=False)
class Broken:
    """What could not be followed, which is an error only if it is used."""

    error: UserError


Value = Known | Cell | Tupled | Closure | Choice | Stream | Spread | Broken
Arguments = tuple[list[Value], dict[str, Value]]

MISSING = Broken(UserError("this name has no value here; assign it first"))
NONE = Known(None)


def is_function(value: Value) -> bool:
    return isinstance(value, Closure | Choice) or (isinstance(value, Known) and callable(value.obj))
