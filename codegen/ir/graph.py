"""An immutable graph in SSA form, with nested regions for branches and loops."""

from __future__ import annotations

import inspect
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from typing import Any

from ..errors import Position


@dataclass(eq=False)
class Var:
    """A value, defined once. Its name is the author's, and is only a hint for printing."""

    name: str = ""


@dataclass(frozen=True, eq=False)
class Const:
    """A Python constant. Unlike in Python, 1, 1.0 and True are three different ones."""

    value: Any

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Const) and repr(self.value) == repr(other.value)

    def __hash__(self) -> int:
        return hash(repr(self.value))


Atom = Var | Const


class _Unassigned:
    def __repr__(self) -> str:
        return "<unassigned>"


# What a branch gives for a value that only the other branch computes.
UNASSIGNED = Const(_Unassigned())


@dataclass(eq=False)
class Operation:
    """A primitive or a rule. A node has one argument for each parameter; `*args` is one tuple."""

    name: str
    signature: inspect.Signature

    def __repr__(self) -> str:
        return self.name


@dataclass(frozen=True, eq=False)
class Block:
    """A region. Its nodes may also use values of the regions around it."""

    params: tuple[Var, ...]
    nodes: tuple[Node, ...]
    results: tuple[Atom, ...]


@dataclass(frozen=True, eq=False)
class Apply:
    """One use of an operation."""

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
    """Runs the body on each item. It takes the item and the carried values, and gives the next."""

    items: Atom
    initial: tuple[Atom, ...]
    body: Block
    results: tuple[Var, ...]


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
        for region in regions(node):
            yield from walk(region.nodes)


def applications(block: Block) -> Iterator[Apply]:
    """Every use of an operation in a block."""
    return (node for node in walk(block.nodes) if isinstance(node, Apply))


def variables(atoms: Iterable[Atom]) -> Iterator[Var]:
    """The atoms that are not constants."""
    return (atom for atom in atoms if isinstance(atom, Var))


def reads(nodes: Iterable[Node]) -> Iterator[Var]:
    """Each use of a variable by these nodes or inside them."""
    for node in walk(nodes):
        yield from variables(operands(node))
        for region in regions(node):
            yield from variables(region.results)
