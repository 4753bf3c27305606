"""Keeps what was made from a function true to the globals and attributes that it reads."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from contextlib import suppress
from typing import TYPE_CHECKING, Any, Generic, Protocol, Self, TypeVar

from ..errors import UserError
from ..ir.kinds import kind_of
from .building import building

if TYPE_CHECKING:
    from ..frontend.outside import Outside

_MOST_KEPT = 8


class Product(Protocol):
    def with_constants(self, values: Sequence[Any]) -> Self:
        """The same code, on other arrays and numbers of the same kinds."""


Made = TypeVar("Made", bound=Product)


class Watched(Generic[Made]):
    """`make` reads the function. It is given the names of the numbers to read at run time.

    Those are the ones that have changed before. A pickle is a snapshot, and watches nothing.
    """

    def __init__(self, make: Callable[[frozenset[str]], tuple[Made, Outside]]) -> None:
        self._make, self._live = make, frozenset[str]()
        self._latest: tuple[Made, Outside | None] = make(self._live)
        self._earlier: list[tuple[Made, Outside | None]] = []  # a flag may go back and forth

    def __getstate__(self) -> dict[str, Any]:
        return {"_latest": (self.current(), None)}

    def current(self) -> Made:
        made, outside = self._latest
        if outside is None or outside.is_as_it_was():
            return made
        with building():
            self._latest = self._renewed()
            return self._latest[0]

    def _renewed(self) -> tuple[Made, Outside | None]:
        for index, (made, outside) in enumerate([self._latest, *self._earlier]):
            now = outside.rebound() if outside else None
            if outside and now and [*map(kind_of, now.values)] == [*map(kind_of, outside.values)]:
                if index:
                    self._earlier[index - 1] = self._latest
                return made.with_constants(now.values), now
        assert self._latest[1]
        live, found = self._live | self._latest[1].changed_numbers(), None
        with suppress(UserError):  # it may need to know a number, as the length of a tuple
            found, self._live = self._make(live), live
        found = found or self._make(self._live)
        self._earlier = [self._latest, *self._earlier][:_MOST_KEPT]
        return found
