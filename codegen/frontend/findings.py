"""What reading a function gathers beside its graph."""

from dataclasses import dataclass, field
from typing import Any

from ..ir.external import External
from ..ir.graph import Atom, Operation, Var
from ..registry.rule import Rule
from .facts import Facts
from .outside import Watch
from .sharing import Region
from .values import Cell, Instance, Value


@dataclass
class Findings:
    live: frozenset[str] = frozenset()  # the numbers outside that are read at run time
    facts: Facts = field(default_factory=Facts)
    constants: dict[Var, Any] = field(default_factory=dict)  # arrays and those numbers
    watches: dict[Any, tuple[Watch, Value]] = field(default_factory=dict)
    owners: dict[int, str] = field(default_factory=dict)  # the names of objects outside
    fixed: dict[int, Any] = field(default_factory=dict)  # a library's own, which need no watch
    lifted: dict[int, tuple[Any, Value]] = field(default_factory=dict)
    instances: dict[int, Instance] = field(default_factory=dict)  # what is assigned to those
    tables: dict[int, list[Cell]] = field(default_factory=dict)  # a `__dict__` read before that
    held: dict[Var, Cell] = field(default_factory=dict)  # the arrays among their attributes
    changes_objects: bool = False  # an object outside no longer is as the function sees it
    externals: dict[Any, External] = field(default_factory=dict)
    raised: dict[Operation, type] = field(default_factory=dict)  # by each `raise`
    floating: list[str] = field(default_factory=list)  # the errors that `np.errstate` raises
    renewed: set[Atom] = field(default_factory=set)  # views that no line of the source reads
    rules: dict[Any, Rule] = field(default_factory=dict)
    unproved: list[Rule] = field(default_factory=list)
    maybe_none: set[Atom] = field(default_factory=set)
    expanding: list[Any] = field(default_factory=list)  # library functions being given a meaning
    named_at: dict[Atom, int] = field(default_factory=dict)  # how deep in calls a name was given
    resizes: list[Region] = field(default_factory=list)  # of each list whose length is changed
    reads_fields: bool = False
    reads_ahead: bool = False  # it lists an iterator that Python might not go through
    is_complex: bool = False
    has_sparse: bool = False
    assigns_sparse: bool = False  # a gradient enters one in place, so all are read as objects
    asks_types: bool = False  # the types of the arguments would have answered some question
    prefers_types: bool = False  # it reads a library's Python, which is full of such questions
