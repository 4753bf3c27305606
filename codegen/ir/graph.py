"""An immutable graph in SSA form, with nested regions for branches and loops."""

from __future__ import annotations

import inspect
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Any

from ..errors import Position


@dataclass(eq=False, slots=True)
class Var:
    """A value, defined once. Its name is only a hint for printing.

    A pinned name is from the function being compiled, and wins over one from a rule's formula.
    """

    name: str = ""
    pinned: bool = False
    is_early: bool = False  # it is computed where it stands, and not where it is used

    def twin(self) -> Var:
        """Another value of the same name."""
        return Var(self.name, self.pinned)


@dataclass(frozen=True, eq=False)
class Const:
    """A Python constant. Unlike in Python, 1, 1.0 and True are three different ones."""

    value: Any
    _text: str = field(init=False, repr=False)

    def __eq__(self, other: object) -> bool:
        return type(other) is Const and self._text == other._text

    def __hash__(self) -> int:
        return hash(self._text)

    def __post_init__(self) -> None:
        object.__setattr__(self, "_text", repr(self.value))


Atom = Var | Const
_is_var: Any = Var.__instancecheck__  # `filter` runs it with no Python in between


class _Unassigned:
    def __repr__(self) -> str:
        return "<unassigned>"

    def __reduce__(self) -> str:
        return "_NO_VALUE"


_NO_VALUE = _Unassigned()


# What a branch gives for a value that only the other branch computes.
UNASSIGNED = Const(_NO_VALUE)
# The items of a `while` loop.
ENDLESS = Const(None)


@dataclass(eq=False)
class Operation:
    """A primitive or a rule. A node has one argument for each parameter; `*args` is one tuple."""

    name: str
    signature: inspect.Signature

    def __repr__(self) -> str:
        return self.name

    @property
    def known_as(self) -> str:
        """The name by which a pass may recognise it. A user's rule has none."""
        return self.name

    @property
    def has_effect(self) -> bool:
        """Whether it must run, once and in its turn, even if nothing reads its result."""
        return False

    @property
    def body(self) -> Block:
        """What a call computes, if this is no primitive. Its first result is the value."""
        raise NotImplementedError


@dataclass(frozen=True, eq=False)
class Block:
    """A region. Its nodes may also use values of the regions around it."""

    params: tuple[Var, ...]
    nodes: tuple[Node, ...]
    results: tuple[Atom, ...]


@dataclass(eq=False, slots=True)
class Apply:
    """One use of an operation. It is never changed, but freezing it would triple its cost."""

    op: Operation
    args: tuple[Atom, ...]
    results: tuple[Var, ...]
    position: Position | None = None


@dataclass(frozen=True, eq=False)
class If:
    """The results of one of two blocks."""

    condition: Atom
    then: Block
    orelse: Block
    results: tuple[Var, ...]


@dataclass(frozen=True, eq=False)
class Loop:
    """Runs the body on each item. It takes the item and the carried values, and gives the next.

    A conditional loop stops as soon as its first carried value is false.
    """

    items: Atom
    initial: tuple[Atom, ...]
    body: Block
    results: tuple[Var, ...]
    conditional: bool = False


Node = Apply | If | Loop


def operands(node: Node) -> tuple[Atom, ...]:
    """What a node reads itself, apart from its regions."""
    if isinstance(node, Apply):
        return node.args
    return (node.condition,) if isinstance(node, If) else (node.items, *node.initial)


def regions(node: Node) -> tuple[Block, ...]:
    """The blocks directly inside a node."""
    if isinstance(node, Apply):
        return ()
    return (node.then, node.orelse) if isinstance(node, If) else (node.body,)


def walk(nodes: Iterable[Node]) -> Iterator[Node]:
    """Every node, nested ones included, each before the nodes inside it."""
    for node in nodes:
        yield node
        if type(node) is not Apply:
            for region in regions(node):
                yield from walk(region.nodes)


def applications(block: Block) -> Iterator[Apply]:
    """Every use of an operation in a block."""
    return (node for node in walk(block.nodes) if isinstance(node, Apply))


def variables(atoms: Iterable[Atom]) -> Iterator[Var]:
    """The atoms that are not constants."""
    return filter(_is_var, atoms)


def reads(nodes: Iterable[Node]) -> Iterator[Var]:
    """Each use of a variable by these nodes or inside them."""
    for node in walk(nodes):
        yield from variables(operands(node))
        for region in regions(node):
            yield from variables(region.results)


def defined(nodes: Iterable[Node]) -> set[Var]:
    """Every variable that these nodes define, inside them too."""
    inner = [*walk(nodes)]
    params = (x for node in inner for region in regions(node) for x in region.params)
    return {*params, *(x for node in inner for x in node.results)}


def free_values(nodes: Sequence[Node]) -> list[Var]:
    """What these nodes read, and do not define themselves."""
    own = defined(nodes)
    return [x for x in dict.fromkeys(reads(nodes)) if x not in own]


def rewired(node: Node, values: Mapping[Var, Atom]) -> Node:
    """The node with other operands. Its regions stay as they are."""
    atoms = substituted(operands(node), values)
    if isinstance(node, Apply):
        return Apply(node.op, atoms, node.results, node.position)
    if isinstance(node, If):
        return replace(node, condition=atoms[0])
    return replace(node, items=atoms[0], initial=atoms[1:])


def substituted(atoms: Sequence[Atom], values: Mapping[Any, Atom]) -> tuple[Atom, ...]:
    return tuple(map(values.get, atoms, atoms))


def with_regions(node: Node, change: Callable[[Block], Block]) -> Node:
    """The node with each of its regions changed."""
    if isinstance(node, If):
        return replace(node, then=change(node.then), orelse=change(node.orelse))
    return replace(node, body=change(node.body)) if isinstance(node, Loop) else node


def spliced(
    block: Block, change: Callable[[Node], Iterable[Node]], values: Mapping[Var, Atom] | None = None
) -> Block:
    """The block with nodes in place of each node, in order, and with `values` in its results."""
    nodes: list[Node] = []
    for node in block.nodes:
        nodes += change(with_regions(node, lambda region: spliced(region, change, values)))
    return replace(block, nodes=tuple(nodes), results=substituted(block.results, values or {}))


def mapped(block: Block, change: Callable[[Any], Any]) -> Block:
    """The block with each atom changed, where it is defined and where it is read."""

    def of_node(node: Node) -> Node:
        values = {x: change(x) for x in variables(operands(node))}
        inner = with_regions(rewired(node, values), lambda region: mapped(region, change))
        return replace(inner, results=tuple(map(change, node.results)))

    params, nodes = tuple(map(change, block.params)), tuple(map(of_node, block.nodes))
    return Block(params, nodes, tuple(map(change, block.results)))
