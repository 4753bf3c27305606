"""Which library function each rewrite stands for."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, TypeVar

Function = TypeVar("Function", bound=Callable[..., Any])

# Used where a gradient passes through the call; elsewhere the library's own function runs.
BY_NAME: dict[str, Callable[..., Any]] = {}
# Used where a call has an argument that the function's rule lacks.
EXTENDED: dict[str, Callable[..., Any]] = {}
# Used always, since they change an argument or call one.
INLINED: dict[str, Callable[..., Any]] = {}


@dataclass(frozen=True)
class Operation:
    """A rule or a primitive that no library function names."""

    name: str

    def __call__(self, *args: Any, **keywords: Any) -> Any:
        raise TypeError(f"{self.name} exists only for the compiler to read")


def stands_for(names: str, always: bool = False) -> Callable[[Function], Function]:
    """A name without a dot is NumPy's."""

    def register(function: Function) -> Function:
        for name in names.split():
            dotted = name if "." in name else f"numpy.{name}"
            (INLINED if always else BY_NAME)[dotted.removeprefix("builtins.")] = function
        return function

    return register


def extends(names: str) -> Callable[[Function], Function]:
    """It gets the rule's own arguments in the rule's order, and the others by name."""

    def register(function: Function) -> Function:
        EXTENDED.update({f"numpy.{name}": function for name in names.split()})
        return function

    return register
