"""What a target is asked to make of a whole function."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any

from ..frontend.reader import Reading
from .methods import FIRST_ORDER


@dataclass(frozen=True)
class Request:
    reading: Reading
    captured: tuple[Any, ...]  # the values of its constants
    wrt: tuple[str, ...]
    bare: bool = False
    shapes: Mapping[str, str] = field(default_factory=dict)
    allow_unused: bool = False
    takes_complex: bool = False
    is_running: bool = True  # the constants are read from the program, and not written out
    is_brief: bool = False  # only some of the functions are wanted, in few lines
    samples: tuple[Any, ...] | None = None  # arguments to whose kinds the code is specialised
    selective: bool = False  # a pullback skips what `wrt` leaves out
    target: str = "numpy"
    roots: tuple[int, ...] | None = None  # the outputs that may get a cotangent, if not all

    @property
    def title(self) -> str:
        return f"{self.reading.name}, and its gradient with respect to {', '.join(self.wrt)}"

    @property
    def usual_methods(self) -> tuple[str, ...]:
        return FIRST_ORDER[: 3 if self.reading.container else None]
