"""Operations that stand for a piece of Python, or for a function of the generated file."""

import inspect
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from typing import Any

from .graph import Block
from .primitives import Kind, Primitive
from .primitives.record import EVERY
from .types import Type

# A module, and a name in it or None for the module itself.
Import = tuple[str, str | None]

# The noun of a run-time test for shared memory, whose arguments no pass may copy.
OVERLAP = "overlap"


@dataclass(eq=False, repr=False)
class External(Primitive):
    """An expression in which _0, _1, ... stand for the arguments.

    Where no gradient is needed it is printed as it is, so it means just what it means in Python.
    Otherwise its `meaning` takes its place, and if it has none, `refusal` says why.
    """

    name: str = field(default="python", init=False)
    signature: inspect.Signature = field(default_factory=inspect.Signature, init=False)
    kind: Kind = field(default=Kind.EXTERNAL, init=False)
    home: str = field(default="", init=False)
    attribute: str = field(default="", init=False)
    is_distinct: bool = True
    takes_anything: bool = True

    template: str = ""
    noun: str = "value"
    gives: Callable[[Sequence[Type]], Type] | None = None  # where its template does not say
    imports: tuple[Import, ...] = ()
    meaning: Block | None = None
    refusal: str = ""
    discrete: bool = False  # it counts, compares or rounds, so there is nothing to differentiate
    effect: bool = False
    respelt: Callable[[Sequence[Type]], str] | None = None  # a plainer template, for some types
    starts_backward: bool = False
    aside: str = ""  # its value is wanted at the end, beside the outputs, as "aux" or "at_kink"
    is_foreign: bool = False  # of a library that the compiler knows nothing of
    is_statement: bool = False
    fresh: bool = False  # nothing else holds its result's memory
    elementwise: bool = False
    gives_array: bool = False
    keeps_sparse: bool = False
    makes_sparse: bool = False
    # On a list it would mean something else than on an array; `on_lists` is it, ready for both.
    tells_lists: bool = False
    on_lists: "External | None" = None

    def __post_init__(self) -> None:
        self.is_new = self.fresh
        self.data_places = () if self.discrete else EVERY
        self.shared_places = () if self.fresh and self.gives_array else EVERY

    @property
    def has_effect(self) -> bool:
        return self.effect


class Conversion(External):
    """Takes arguments in. It leaves a plain array of floats as it is."""


def constant_python(template: str, noun: str, **traits: Any) -> External:
    """A piece of Python through which no gradient passes."""
    return External(template=template, noun=noun, discrete=True, **traits)


@dataclass(eq=False, repr=False)
class Formula(External):
    """A rule's backward for some of its inputs, which is printed once if it is long."""


@dataclass(eq=False, repr=False)
class Attempt(External):
    """Runs a graph on its arguments only to see what that raises.

    It gives the number that goes with the first of `catches` to match, or else 0. NumPy's
    floating-point errors of the kinds in `raising` are raised.
    """

    tried: Block | None = None
    catches: tuple[tuple[str, int], ...] = ()
    raising: tuple[str, ...] = ()


def raising(error: str, **traits: Any) -> External:
    """A statement that raises. It may end with `if ... else None`."""
    return External(
        template=f"raise {error}", effect=True, is_statement=True, discrete=True, **traits
    )
