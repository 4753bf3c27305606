"""The record of a primitive: all that any pass or printer knows of it."""

from __future__ import annotations

import ast
import enum
import importlib
import inspect
import sys
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import cache, cached_property
from operator import attrgetter
from typing import TYPE_CHECKING, Any, TypeVar

from .. import type_rules, types
from ..graph import Apply, Atom, Operation

if TYPE_CHECKING:
    from ..batch_rules import BatchRule
    from ..builder import Builder

Item = TypeVar("Item")
Places = tuple[int, ...] | range  # a range runs on to the last argument
EVERY, NONE, FIRST = range(sys.maxsize), (), (0,)

# Given a node's arguments and its result's cotangent, gives each argument with its share.
Transpose = Callable[["Builder", Sequence[Atom], Atom], Sequence[tuple[Atom, Atom]]]


class Kind(enum.Enum):
    """The family of a primitive, which gives the defaults of its record."""

    ELEMENTWISE = enum.auto()  # broadcasts its arguments into a new array
    PREDICATE = enum.auto()  # the same, of booleans
    PART = enum.auto()  # elementwise in its first argument, which it may return or view
    REDUCTION = enum.auto()  # a new array, with `axis` and `keepdims`
    NEW = enum.auto()  # any other new array
    VIEW = enum.auto()  # an array that may share memory with an argument
    CONTAINER = enum.auto()  # builds or opens a tuple, list or dict, or indexes an array
    STATIC = enum.auto()  # a shape, dtype, flag or equation: nothing to differentiate
    EXTERNAL = enum.auto()  # Python that a compiled function holds, printed as it is


class Discard(enum.IntEnum):
    """How a step leaves entries out, so that their cotangents are exactly zero."""

    NONE = 0
    SKIPS = 1  # by their places, or as a maximum does
    REJECTS = 2  # by a test, which is there to keep out what is undefined


class Switch(enum.Flag):
    """How an elementwise step goes over from one formula to another."""

    NONE = 0
    AT_TIE = enum.auto()  # where its two arguments are equal
    AT_ZERO = enum.auto()  # where any argument is zero
    EVENLY = enum.auto()  # it is continuous there, and its rule gives the mean of the two slopes
    ASIDE = enum.auto()  # at the very point it follows neither side


class Risk(enum.Flag):
    """What finite arguments may lead to."""

    NONE = 0
    OVERFLOW = enum.auto()
    UNDEFINED = enum.auto()  # NumPy warns outside its domain, or at a pole
    POLE = enum.auto()  # the same, but silently


@dataclass(eq=False, repr=False)
class Primitive(Operation):
    """`home` is the module that implements it as `attribute`; Python's own syntax has none."""

    kind: Kind
    home: str
    attribute: str
    results: int = 1
    unpacks: bool = False  # its results are the items of its value, even if there is one
    internal: bool = False  # a formula cannot call it by name
    for_functions: bool = False  # no rule's definition comes to hold it

    # Types and values
    infer: type_rules.Rule = type_rules.fixed(types.UNKNOWN)  # noqa: RUF009
    exact: Callable[..., Any] | None = None  # its value on Python's constants
    shape_function: str = ""  # the primitive that gives its shape, from those of two arguments
    needs_floats: bool = False  # NumPy would compute it on booleans in float16 or int8
    widens: bool = False  # beside a Python number, SciPy computes it in float64
    is_weak: bool = False  # see `weakly`
    makes_complex: bool = False
    is_transform: bool = False  # of Fourier's
    factorises: bool = False  # a matrix, which is slow in many digits
    takes_sparse: bool = False
    asks_dtype: bool = False  # it measures an array's dtype, and not its shape
    divides: bool = False  # by its last argument
    adds: bool = False  # it gives the sum or the difference of its two arguments
    multiplies: bool = False  # or their product
    is_length: bool = False  # it has the kink of a Euclidean length, at 0
    reads_all: bool = False  # any entry of its result may depend on all of its argument

    # Derivatives. Where there is no transpose, they come from the rule of the same name.
    data_places: Places = EVERY  # of the arguments through which a gradient passes
    linear: bool = False  # in each of those
    transpose: Transpose | None = None
    discards: Discard = Discard.NONE
    risk: Risk = Risk.NONE
    switches: Switch = Switch.NONE
    keeps_entries: bool = False  # it hands on those of its first argument, each in its place

    # Many directions at once; see `batching.py`. Without `batch`, a loop takes one at a time.
    batch: BatchRule | None = None
    entry_places: Places = FIRST  # of the arguments whose entries reach the result
    moves: bool = False  # each entry of the result is one of those, or 0
    links: str = ""  # or else a function of `support/links.py` says which entries reach it,
    lane: str | int | None = None  # or else all along this axis do, or the one of this name
    reads_form: bool = False  # it asks only what is the same for every direction

    # Memory and effects
    shared_places: Places = NONE  # of the arguments whose memory the result may be, or hold
    model_places: Places = NONE  # of those that are read only for their shape, dtype or form
    is_new: bool = True  # the result itself is a new object, whatever it holds
    read_only: bool = False
    reads_item: bool = False  # it is `a[index]`
    rearranges: bool = False  # it views each entry of its first argument at most once
    changes: bool = False  # in a graph it gives a changed copy, and printed it works in place
    adds_into: bool = False  # it gives its first argument with something added, in place if it may
    is_routine: bool = False  # a check or a copy that every call makes, and that never warns
    takes_anything: bool = False  # even a value that its branch did not compute
    is_distinct: bool = False  # each use makes an object of its own, which may be changed

    # Printing. In a template, _0, _1, ... stand for the arguments.
    syntax: str = ""
    on_arrays: str = ""  # quicker than the function, but Python's numbers lack it
    on_flags: str = ""
    plain: str | Callable[[type_rules.Call], str] = ""  # a function or a template; see `plain.py`
    function: str = ""  # to call in place of its own
    quick: str = ""  # support code with the same results, for modules and running derivatives
    display: type[ast.Tuple | ast.List] | None = None
    splices: bool = False  # its display holds the items of its arguments
    out: str = ""  # the keyword that lets it write into an argument
    noun: str = ""  # a name for its result
    phrase: str = ""  # a better one, in which {} stands for the name of an argument
    beside_constant: tuple[str, str] = ("", "")  # phrases, where one is left or right of a name
    roles: tuple[str, ...] = ()  # names for its arguments; the last serves for any others

    def implementation(self) -> Any:
        """The function that generated code calls."""
        return _implementation(self.home, self.attribute)

    @property
    def imported(self) -> str:
        """The name that generated code imports for it."""
        return self.attribute.partition(".")[0]

    @cached_property
    def places(self) -> dict[str, int]:
        return {name: place for place, name in enumerate(self.signature.parameters)}

    @cached_property
    def by_entry(self) -> bool:
        """Whether each entry of its result comes from one entry of each array."""
        return self.kind in (Kind.ELEMENTWISE, Kind.PREDICATE, Kind.PART)

    @cached_property
    def is_trusted(self) -> bool:
        """Whether a proof takes its meaning on trust: it is computed by support code or LAPACK."""
        if self.kind is Kind.STATIC or self.keeps_entries or self.takes_anything:
            return False
        if self.kind is Kind.CONTAINER and self.internal:  # it only packs or unpacks
            return False
        return self.home.startswith("..support.") or self.home in ("numpy.linalg", "numpy.fft")

    @cached_property
    def measures(self) -> bool:
        """Whether it only asks an array for its shape, dtype or the like."""
        return self.kind is Kind.STATIC and self.model_places == FIRST

    def data(self, args: Sequence[Item]) -> Sequence[Item]:
        return _picked(args, self.data_places)

    def entries(self, args: Sequence[Item]) -> Sequence[Item]:
        return _picked(args, self.entry_places)

    def shared(self, args: Sequence[Item]) -> Sequence[Item]:
        return _picked(args, self.shared_places)

    def models(self, args: Sequence[Item]) -> Sequence[Item]:
        return _picked(args, self.model_places)

    def values_read(self, args: Sequence[Item]) -> Sequence[Item]:
        if not self.model_places:
            return args
        models = self.models(range(len(args)))
        return [arg for place, arg in enumerate(args) if place not in models]


def _picked(args: Sequence[Item], places: Places) -> Sequence[Item]:
    return args[places.start :] if isinstance(places, range) else [args[i] for i in places]


@cache
def _implementation(home: str, attribute: str) -> Any:
    return attrgetter(attribute)(importlib.import_module(home, "vjpgen.ir"))


PRIMITIVES: dict[str, Primitive] = {}

_DEFAULTS: dict[Kind, dict[str, Any]] = {
    Kind.ELEMENTWISE: {"infer": type_rules.by_entry()},
    Kind.PREDICATE: {
        "infer": type_rules.by_entry(type_rules.truths),
        "data_places": NONE,
        "noun": "mask",
    },
    Kind.PART: {"shared_places": FIRST, "is_new": False},
    Kind.REDUCTION: {"infer": type_rules.array(shape=type_rules.reduction)},
    Kind.NEW: {"infer": type_rules.array()},
    Kind.VIEW: {"infer": type_rules.view(), "shared_places": FIRST, "is_new": False},
    Kind.CONTAINER: {"shared_places": EVERY, "is_new": False},
    Kind.STATIC: {"infer": type_rules.fixed(types.SETTING), "data_places": NONE, "is_new": False},
}


def _parameter(text: str) -> inspect.Parameter:
    name, has_default, default = text.strip().partition("=")
    if name.startswith("*"):
        return inspect.Parameter(name[1:], inspect.Parameter.VAR_POSITIONAL)
    value = ast.literal_eval(default) if has_default else inspect.Parameter.empty
    return inspect.Parameter(name, inspect.Parameter.POSITIONAL_OR_KEYWORD, default=value)


def declare(kind: Kind, home: str, names: str, parameters: str, **properties: Any) -> None:
    """A home that starts with a dot is a module of the support code."""
    signature = inspect.Signature([_parameter(text) for text in parameters.split(",")])
    home = f"..support{home}" if home.startswith(".") else home
    for name in names.split():
        given = {"attribute": f"special.{name}" if home == "scipy" else name, **properties}
        PRIMITIVES[name] = Primitive(name, signature, kind, home, **_DEFAULTS[kind] | given)


@cache
def with_results(name: str, count: int) -> Primitive:
    """`unpack` or `restore`, for this many values."""
    return replace(PRIMITIVES[name], results=count)


@cache
def weakly(op: Primitive) -> Primitive:
    """The same primitive, but of Python's numbers it gives one."""
    return replace(op, is_weak=True)


def primitive_of(node: Apply) -> Primitive:
    """The operation of a node in a graph whose rules have been inlined."""
    assert isinstance(node.op, Primitive)
    return node.op


def primitive_name(op: Operation) -> str | None:
    """The name of a primitive. A rule, which may have the same name, gives None."""
    return op.name if isinstance(op, Primitive) else None
