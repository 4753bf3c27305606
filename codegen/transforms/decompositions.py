"""Finds the eigenvalues, singular values and their vectors in a function's graph."""

from collections.abc import Collection, Iterator, Sequence
from dataclasses import dataclass

from ..ir.builder import Builder, keep
from ..ir.external import External
from ..ir.flows import descendants
from ..ir.graph import Apply, Atom, Block, Const, Node, Operation, Var, applications, regions
from ..ir.primitives import Primitive
from ..registry.registry import built_in_rules
from ..registry.rule import Rule
from .activity import data_of
from .definitions import with_meanings

# For each primitive that gives a spectrum, its place among the results, if there are several.
_VALUES = {"eigh": 0, "eig": 0, "svd": 1, "eigvalsh": None, "svdvals": None}


@dataclass(frozen=True)
class Call:
    """What a node comes to. Its name is empty if it only hands on its argument."""

    op: Operation | None
    args: tuple[Atom, ...]

    @property
    def name(self) -> str:
        return self.op.known_as or "<own>" if self.op else ""


def use(builder: Builder, name: str, *args: Atom) -> Atom:
    """The result of a built-in rule."""
    return builder.emit(built_in_rules()[name], args)[0]


def _without_conversions(builder: Builder, node: Apply, args: tuple[Atom, ...]) -> Sequence[Atom]:
    return args[:1] if node.op.known_as in ("asarray", "in_place") else keep(builder, node, args)


def call_of(node: Apply) -> Call:
    """The last step of a node's meaning, with the items of a list of operands in its place."""
    builder = Builder()
    out = with_meanings(builder, node, node.args, _without_conversions)[0]
    last = builder.producers.get(out) if isinstance(out, Var) else None
    if not isinstance(last, Apply):
        return Call(node.op, ()) if last else Call(None, (out,))
    spread = (builder.made_by(arg, "pack") or (arg,) for arg in last.args)
    return Call(last.op, tuple(x for part in spread for x in part))


def gives_array(node: Apply, arrays: Collection[Atom]) -> bool:
    """Whether its result is certainly no list or tuple, given that these values are none."""
    call = call_of(node)
    if isinstance(call.op, Rule):
        return not call.op.outputs
    return call.name in ("", "writable", "getitem", "item_of") and call.args[0] in arrays


@dataclass(frozen=True)
class Decomposition:
    """`later` are the nodes that follow it in its region, with that region's results."""

    node: Apply
    call: Call
    method: str
    later: Block
    parts: dict[Var, int]  # the values that are one of its results, each with its place

    @property
    def matrix(self) -> tuple[Atom, ...]:
        return self.call.args[:1]

    @property
    def place(self) -> int | None:
        return _VALUES[self.method]

    def place_read_by(self, node: Apply) -> int | None:
        """Which result a node would pick from this one's tuple."""
        assert isinstance(self.call.op, Rule)
        return _place(node, self.call.op.outputs)

    @property
    def values(self) -> list[Var]:
        if self.place is None:
            return [*self.node.results]
        return [var for var, place in self.parts.items() if place == self.place]

    @property
    def vectors(self) -> list[Var]:
        return [var for var, place in self.parts.items() if place != self.place]


def _place(node: Apply, fields: Sequence[str]) -> int | None:
    match node.op, node.args:
        case External(template=text), [_] if text.removeprefix("_0.") in fields:
            return fields.index(text.removeprefix("_0."))
        case Primitive(name="getitem" | "item_of"), [_, Const(int(place)), *_]:
            return place % len(fields)
    return None


def _method(call: Call) -> str | None:
    if not (isinstance(call.op, Rule) and call.name in (*_VALUES, "eigvals")):
        return None
    builder = Builder()
    builder.copy(call.op.formulas.forward, call.args)
    steps = applications(builder.block((), ()))
    several = bool(call.op.outputs) and all(x.op.known_as != "svdvals" for x in steps)
    return call.name if several else "svdvals" if "svd" in call.name else "eigvalsh"


def decompositions(graph: Block, inputs: Sequence[Var]) -> list[Decomposition]:
    """Those of matrices that depend on the inputs."""
    active = descendants(graph, inputs, data_of)

    def within(region: Block) -> Iterator[Decomposition]:
        for index, node in enumerate(region.nodes):
            for inner in regions(node):
                yield from within(inner)
            if not (isinstance(node, Apply) and node.results[0] in active and _may_be_one(node.op)):
                continue
            if (method := _method(call := call_of(node))) and call.args[0] in node.args:
                later = Block((), region.nodes[index + 1 :], region.results)
                yield Decomposition(node, call, method, later, _parts(node, call, method, later))

    return list(within(graph))


def _may_be_one(op: Operation) -> bool:
    """A quick test, so that other functions pay next to nothing."""
    if isinstance(op, External) and op.meaning:
        return any(_may_be_one(node.op) for node in applications(op.meaning))
    return op.known_as in (*_VALUES, "eigvals")


def _parts(node: Node, call: Call, method: str, later: Block) -> dict[Var, int]:
    assert isinstance(call.op, Rule)
    readers = (x for x in applications(later) if x.args[:1] == node.results)
    places = ((x, _place(x, call.op.outputs)) for x in readers if _VALUES[method] is not None)
    return {x.results[0]: place for x, place in places if place is not None}
