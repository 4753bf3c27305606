"""Operations that call what the compiler does not open, and so bring derivatives of their own."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from functools import lru_cache
from itertools import count

from . import types
from .builder import Builder, name_value
from .external import External
from .graph import Atom, Block, Const, Var, reads, regions, variables, walk
from .liveness import prune
from .primitives.record import EVERY
from .types import Type


@dataclass(eq=False, repr=False)
class Carrier(External):
    """Hands on its first arg, with the derivative of the second, or with none if there is none.

    It stands in the graph of a `Derived`, and lasts for one differentiation.
    """


CARRIER = Carrier(template="_0")
MOVED = Const("moved")  # tags the alias that a carrier leaves
_TAGS = count()


def apart(builder: Builder, value: Atom, *tags: Atom) -> Atom:
    """The same value under a variable that nothing else shares."""
    return builder.primitive("alias", value, Const(next(_TAGS)), *tags)


@dataclass(eq=False, repr=False)
class Differentiated(External):
    """`args` are those of a node, `out` is its result, and `places` are of its active args."""

    def push(
        self, builder: Builder, args: Sequence[Atom], out: Atom, dots: dict[int, Atom]
    ) -> Atom:
        """The tangent of the result, from those of the active args by their places."""
        raise NotImplementedError

    def pull(
        self, builder: Builder, args: Sequence[Atom], out: Atom, g: Atom, places: Sequence[int]
    ) -> Sequence[Atom]:
        """The cotangent of each active arg."""
        raise NotImplementedError


def placeholders(start: int, number: int) -> str:
    """Arguments in a template, each with a comma after it."""
    return "".join(f"_{i}, " for i in range(start, start + number))


def each_like(builder: Builder, found: Atom, models: Sequence[Atom]) -> list[Atom]:
    """The items of a list of cotangents, which have the forms of these values."""
    items = builder.several("unpack", found, count=len(models))
    return [builder.primitive("like", *pair) for pair in zip(items, models, strict=True)]


def type_of_first(args: Sequence[Type]) -> Type:
    return args[0]


@dataclass(frozen=True)
class Gives:
    """A type rule that pickles."""

    known: Type

    def __call__(self, _: Sequence[Type]) -> Type:
        return self.known


@dataclass(eq=False, repr=False)
class Call(External):
    """A node with a graph of its own, whose last params are given by the node's last args."""

    graph: Block = field(default_factory=lambda: Block((), (), ()))


@dataclass(eq=False, repr=False)
class Callback(Call):
    """The graph as a function of the generated file. Its args give only the types of params.

    `given` are the types of the first params, and once it has no args, of them all.
    """

    given: tuple[Type, ...] = ()
    is_derived: bool = False

    def __post_init__(self) -> None:
        self.discrete, self.model_places, self.gives = True, EVERY, Gives(types.OTHER)
        super().__post_init__()

    def for_types(self, args: Sequence[Type]) -> "Callback":
        return _for_types(self, tuple(map(types.lasting, args))) if args else self


@lru_cache(maxsize=1024)
def _for_types(op: Callback, args: tuple[Type, ...]) -> Callback:
    return replace(op, given=(*op.given, *args))


@dataclass(eq=False, repr=False)
class Derived(Call):
    """Its first arg, with the derivative of the graph's result, whose value does not matter.

    The graph takes that first arg as a constant. It need only be right to first order: what it
    holds fixed depends on the args again in the derivative's graph, through this very operation.
    """

    def opened(self) -> Block:
        builder, params = Builder(), [Var() for _ in self.graph.params]
        (value,) = builder.emit(self, [builder.emit(CARRIER, [x])[0] for x in params])
        moved = builder.copy(self.graph, [value, *params[1:]])
        return builder.block(params, builder.emit(CARRIER, [value, *moved]))


@dataclass(eq=False, repr=False)
class Slope(Call):
    """Takes a direction, then the graph's args; gives the derivative in the first along it."""


@dataclass(eq=False, repr=False)
class Integral(Call):
    """The solution of `y' = graph(t, y, *rest)`, which is its first arg, with a row for each time.

    The others are how to integrate, y at the start, the start, the times, and the rest.
    """

    given: tuple[Type, ...] = ()  # of t and y


def closed(block: Block) -> tuple[Block, list[Var]]:
    """With a further param for each value that it reads from around it, and those values."""
    block = prune(block)
    inner = (x for node in walk(block.nodes) for x in (node, *regions(node)))
    own = {var for x in inner for var in (x.params if isinstance(x, Block) else x.results)}
    read = dict.fromkeys([*reads(block.nodes), *variables(block.results)])
    free = [var for var in read if var not in own and var not in block.params]
    builder, params = Builder(), [var.twin() for var in (*block.params, *free)]
    for param in params[len(block.params) :]:
        name_value(param, "given")
    results = builder.copy(replace(block, params=(*block.params, *free)), params)
    return builder.block(params, results), free
