"""Everything that a function can change, kept so that a branch or a trip can be undone."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from itertools import count
from typing import Any

from ..ir.graph import Var
from .sharing import Region

_CLOCK = count(1)


def now() -> int:
    """A time that is later than the birth of everything made so far."""
    return next(_CLOCK)


@dataclass(eq=False)
class Slot:
    """A variable, or the content of an object. A captured one may outlive its function's call."""

    value: Any
    name: str = ""
    captured: bool = False

    def __post_init__(self) -> None:
        self.birth = now()


# The slots that differ from the present state, with their values.
Changes = dict[Slot, Any]


class State:
    def __init__(self) -> None:
        self._journals: list[Changes] = []
        self._view: Changes = {}
        self.trips: list[tuple[int, Var]] = []  # of each open loop, its start and its counter
        self.changed: list[Region] = []  # of each object that has been changed in place
        self.may_lag = False  # whether any container has had to note a change to an item
        self.quiet = False  # whether NumPy's warnings are off
        self.calls: list[tuple[object, int]] = []  # each open one, with the regions around it
        self.runaways = 0  # how often recursion has been refused
        self.is_strict = False  # an error on one path is then an error on all
        self.catching: list[tuple[Any, int]] = []  # what each open `try` catches, and its regions
        self.raising: list[str] = []  # the floating-point errors that are to be raised

    def get(self, slot: Slot) -> Any:
        return self._view.get(slot, slot.value)

    def set(self, slot: Slot, value: Any) -> None:
        if self._journals:
            self._journals[-1].setdefault(slot, slot.value)
        slot.value = value

    @contextmanager
    def attempt(self) -> Iterator[Changes]:
        """Undo every change at the end, and note it in what this yields."""
        changes: Changes = {}
        self._journals.append({})
        try:
            yield changes
        finally:
            for slot, before in self._journals.pop().items():
                if slot.value is not before:
                    changes[slot], slot.value = slot.value, before

    def commit(self, changes: Changes) -> None:
        for slot, value in changes.items():
            self.set(slot, value)

    @contextmanager
    def strictly(self, is_strict: bool = True) -> Iterator[None]:
        outer, self.is_strict = self.is_strict, self.is_strict or is_strict
        try:
            yield
        finally:
            self.is_strict = outer

    @contextmanager
    def trip(self, start: int, counter: Var) -> Iterator[None]:
        self.trips.append((start, counter))
        try:
            yield
        finally:
            self.trips.pop()

    @contextmanager
    def viewing(self, changes: Changes) -> Iterator[None]:
        """Read the state as it was when an attempt ended."""
        outer, self._view = self._view, changes
        try:
            yield
        finally:
            self._view = outer
