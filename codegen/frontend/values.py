"""What a name can stand for while a function is being read."""

from __future__ import annotations

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from typing import Any, TypeGuard

from ..errors import UserError
from ..ir.graph import Atom, Const, Operation
from .sharing import Region
from .sorts import Sort
from .state import Slot, now


@dataclass(frozen=True, eq=False)
class Known:
    """An object that exists already: a constant, a module, a function, an instance."""

    obj: Any


NO, YES = Known(False), Known(True)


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


@dataclass(frozen=True, eq=False)
class View:
    """How an array is made from another: by an operation, on that and on further arguments."""

    array: Cell
    op: Operation | str
    args: tuple[Atom, ...]
    is_certain: bool  # if it is an array, it is a view
    name: str = ""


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
        self.view: View | None = None  # if it is followed as one
        self.first = content.atom if isinstance(content, Held) else Const(None)
        self.taken_from: tuple[Cell, tuple[Atom, ...]] | None = None  # and by which indices
        self.serial = self.birth  # which stays as it is when the cell is made global
        self.family = 0 if region.is_new else self.serial
        self.identity: Atom | None = None
        self.is_computed: bool | None = None  # once it is settled; see `is_computed`
        self.is_global = False  # it lives on between calls, and may not be changed
        self.writes_to: Callable[[Content], None] | None = None  # the object, for a `__dict__`
        self.factory: Value | None = None  # of a defaultdict
        self.original: Any = None  # the list or dict outside that it was read from
        region.admit(self.birth, self)


class Fields(tuple[str, ...]):
    """Those of a named tuple, with its class."""

    kind: type

    @classmethod
    def of(cls, kind: Any) -> tuple[str, ...]:
        if not (names := getattr(kind, "_fields", None) or getattr(kind, "__match_args__", None)):
            return ()
        fields = cls(names)
        fields.kind = kind
        return fields

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Fields) and self.kind is other.kind

    def __ne__(self, other: object) -> bool:
        return not self == other

    def __hash__(self) -> int:
        return hash(self.kind)


class Instance:
    """An object whose attributes are followed one by one, as variables are.

    One that exists before the call has a `source`, which has the attributes that are not assigned.
    One that `is_copied` has passed a branch as two, so that an assignment would reach only one.
    """

    def __init__(self, kind: type, source: Value | None = None) -> None:
        self.kind, self.source, self.is_copied = kind, source, False
        self.birth = 0 if source else now()
        self.attributes: dict[str, tuple[Slot, Slot]] = {}  # the value, and whether it is set
        self.tables: list[Cell] = []  # each `__dict__` of it that has been read

    def declare(self, name: str, value: Value, is_set: Value) -> tuple[Slot, Slot]:
        """Say what an attribute has been since the object was made."""
        slots = self.attributes[name] = Slot(value, name), Slot(is_set, ".is_set")
        slots[0].birth = slots[1].birth = self.birth
        return slots


@dataclass(frozen=True, eq=False)
class Super:
    """An object as `super` shows it, with the classes that come after one of its own."""

    owner: Value
    after: type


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
    owner: Value | None = None  # of a bound method


@dataclass(frozen=True, eq=False)
class Choice:
    """One of several functions, by a run-time position."""

    selector: Cell
    options: tuple[Value, ...]


@dataclass(frozen=True, eq=False)
class Stream:
    """An iterator: `zip`, `enumerate`, `reversed`, `items`, `values`, or one with `produce`."""

    kind: str
    parts: tuple[Value, ...] = ()
    produce: Callable[[Callable[[Value], Any]], object] | None = None
    strict: bool = False
    can_stop: bool = False  # `produce` ends once an item is answered with something false
    is_endless: bool = False  # as far as its source shows
    rest: Slot = field(default_factory=lambda: Slot(NO))  # what `next` takes its items from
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


Value = Known | Cell | Tupled | Instance | Super | Closure | Choice | Stream | Spread | Broken
Arguments = tuple[list[Value], dict[str, Value]]


class Failure(UserError):
    """What Python itself would raise here, so that a `try` may catch it."""

    def __init__(self, kind: type[BaseException], message: str) -> None:
        super().__init__(message)
        self.kind = kind


class Runaway(UserError):
    """A recursion has no end in sight, so it is given up on every path inside it."""

    def __init__(self, message: str, function: object) -> None:
        super().__init__(message)
        self.function = function


MISSING = Broken(UserError("this name has no value here; assign it first"))
NONE = Known(None)


# The first field of a solver's result, which is SciPy's own object. The others have gradients.
WHOLE = "_whole"


def is_result(value: object) -> TypeGuard[Tupled]:
    return isinstance(value, Tupled) and value.fields[:1] == (WHOLE,)


def is_function(value: Value) -> bool:
    return isinstance(value, Closure | Choice) or (isinstance(value, Known) and callable(value.obj))
