"""What a name can stand for while a function is being read."""

from __future__ import annotations

import enum
from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass, field
from typing import Any

from ..errors import UserError
from ..ir.graph import Atom, Const
from .sharing import Region
from .state import Slot, now


class Sort(enum.Enum):
    """What is known of a run-time value's type."""

    ARRAY = enum.auto()
    NUMERIC = enum.auto()  # an array or a number
    INTEGER = enum.auto()
    SCALAR = enum.auto()  # a number, a flag, a string or a slice
    RANGE = enum.auto()
    SHAPE = enum.auto()  # a tuple of integers
    TUPLE = enum.auto()
    LIST = enum.auto()
    DICT = enum.auto()
    UNKNOWN = enum.auto()


NUMBERS = frozenset({Sort.ARRAY, Sort.NUMERIC, Sort.INTEGER})
TUPLES = frozenset({Sort.SHAPE, Sort.TUPLE})
SEQUENCES = TUPLES | {Sort.LIST}
IMMUTABLE = frozenset({Sort.INTEGER, Sort.SCALAR, Sort.RANGE, Sort.SHAPE})


def common_sort(sorts: Iterable[Sort]) -> Sort:
    found = set(sorts)
    if len(found) == 1:
        return found.pop()
    if found <= {Sort.INTEGER, Sort.SCALAR}:
        return Sort.SCALAR
    if found <= NUMBERS | {Sort.SCALAR}:
        return Sort.NUMERIC
    return Sort.TUPLE if found <= TUPLES else Sort.UNKNOWN


@dataclass(frozen=True, eq=False)
class Known:
    """An object that exists already: a constant, a module, a function, an instance."""

    obj: Any


UNSPENT = Known(False)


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
        self.base: Cell | None = None
        self.taken_from: tuple[Cell, tuple[Atom, ...]] | None = None  # and by which indices
        self.serial = self.birth  # which stays as it is when the cell is made global
        self._family = 0 if region.is_new else self.serial
        self.identity: Atom | None = None
        self.is_computed: bool | None = None  # once it is settled; see `is_computed`
        self.is_global = False  # it lives on between calls
        region.admit(self.birth, self)

    @property
    def family(self) -> int:
        return self.serial if self.is_global else self._family

    @family.setter
    def family(self, family: int) -> None:
        self._family = family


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
    spent: Slot = field(default_factory=lambda: Slot(UNSPENT))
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
