"""Everything that a function can change, kept so that a branch or a trip can be undone."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from itertools import count
from typing import Any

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

    @contextmanager
    def viewing(self, changes: Changes) -> Iterator[None]:
        """Read the state as it was when an attempt ended."""
        outer, self._view = self._view, changes
        try:
            yield
        finally:
            self._view = outer
