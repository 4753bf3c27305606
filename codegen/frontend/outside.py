"""What a function reads from outside itself: globals, closures, and their attributes and items."""

from __future__ import annotations

import types
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field, replace
from typing import Any, NamedTuple

from ..ir.constants import is_plain


class Watch(NamedTuple):
    """`constant` is its place among the graph's constants, if the code reads it at run time."""

    name: str
    fetch: Callable[[], Any]
    seen: Any
    constant: int | None = None


def is_same(now: Any, seen: Any) -> bool:
    if now is seen or type(now) is not type(seen):
        return now is seen
    if isinstance(now, types.MethodType | types.BuiltinMethodType | frozenset):
        return bool(now == seen)
    return is_plain(now) and repr(now) == repr(seen)


@dataclass(frozen=True)
class Outside:
    """`values` are those of the graph's constants, and `defaults` those of its parameters."""

    watches: Sequence[Watch] = ()
    values: Sequence[Any] = ()
    defaults: dict[str, Any] = field(default_factory=dict)

    def is_as_it_was(self) -> bool:
        try:
            for _, fetch, seen, _ in self.watches:
                if (now := fetch()) is not seen and not is_same(now, seen):
                    return False
        except (AttributeError, LookupError, ValueError):
            return False
        return True

    def _now(self) -> list[Any] | None:
        try:
            return [watch.fetch() for watch in self.watches]
        except (AttributeError, LookupError, ValueError):
            return None

    def rebound(self) -> Outside | None:
        """The present state, if only constants have changed, and each under all its names."""
        found, values = self._now(), dict[int, Any]()
        if found is None:
            return None
        for watch, now in zip(self.watches, found, strict=True):
            if watch.constant is None and not is_same(now, watch.seen):
                return None
            if watch.constant is not None and values.setdefault(watch.constant, now) is not now:
                return None
        watches = [watch._replace(seen=now) for watch, now in zip(self.watches, found, strict=True)]
        return replace(
            self, watches=watches, values=[values.get(i, x) for i, x in enumerate(self.values)]
        )

    def changed_numbers(self) -> frozenset[str]:
        pairs = zip(self.watches, self._now() or (), strict=False)
        return frozenset(
            x.name for x, now in pairs if type(now) in (int, float) and not is_same(now, x.seen)
        )
