"""Operations that stand for a piece of Python, or for a function of the generated file."""

import inspect
from dataclasses import dataclass, field

from .graph import Block
from .primitives import Kind, Primitive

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
    results: int = field(default=1, kw_only=True)

    template: str = ""
    noun: str = "value"  # a name for its result
    imports: tuple[Import, ...] = ()
    meaning: Block | None = None
    refusal: str = ""
    discrete: bool = False  # it counts, compares or rounds, so there is nothing to differentiate
    effect: bool = False
    is_foreign: bool = False  # of a library that the compiler knows nothing of
    is_statement: bool = False
    fresh: bool = False  # nothing else holds its result's memory
    elementwise: bool = False
    gives_array: bool = False
    gives_floats: bool = False
    keeps_sparse: bool = False
    makes_sparse: bool = False
    # On a list it would mean something else than on an array; `on_lists` is it, ready for both.
    tells_lists: bool = False
    on_lists: "External | None" = None

    @property
    def has_effect(self) -> bool:
        return self.effect


@dataclass(eq=False, repr=False)
class Formula(External):
    """A rule's backward for some of its inputs, which is printed once if it is long."""
