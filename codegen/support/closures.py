"""A callback of a solver, together with the values that it reads from around it."""

from collections.abc import Callable
from typing import Any


class Closed:
    """`traits` become its attributes, such as those of an event."""

    def __init__(self, function: Callable[..., Any], *captured: Any, **traits: Any) -> None:
        self.function, self.captured = function, captured
        vars(self).update(traits)

    def __call__(self, *args: Any) -> Any:
        return self.function(*args, *self.captured)
