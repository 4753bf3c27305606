"""Chooses Python names: the author's where there is one, else one that says what a value is."""

import builtins
import keyword
from collections import Counter
from collections.abc import Callable, Iterable, Mapping, Sequence
from typing import Protocol

from ..ir.external import External, Formula
from ..ir.graph import (
    Apply,
    Atom,
    Block,
    Const,
    If,
    Loop,
    Node,
    Var,
    applications,
    reads,
    regions,
    variables,
    walk,
)
from ..ir.primitives import MUTATING
from ..optimize.buffers import METADATA

_NOUNS = {
    "add": "total",
    "subtract": "difference",
    "multiply": "product",
    "matmul": "product",
    "einsum": "product",
    "times": "product",
    "divide": "ratio",
    "negative": "negated",
    "sum": "total",
    "broadcast_sum": "total",
    "where": "chosen",
    "getitem": "item",
    "pack": "items",
    "chain": "items",
    "reshape": "reshaped",
    "unbroadcast": "summed",
    "reduced_shape": "kept_shape",
    "reduced_size": "count",
    "max": "largest",
    "min": "smallest",
    "range": "trips",
    "reversed": "trips",
    "zeros_like": "zeros",
    "einsum_onto": "product",
    "add_at": "total",
    "accumulate": "total",
    "zero_gradient": "zeros",
    "zeros": "zeros",
    "pack_list": "items",
    "unpack": "item",
    "take_out": "part",
    "split_last": "last",
    "slice": "part",
    "masked_matmul": "product",
    "broadcast_shapes": "full_shape",
    **dict.fromkeys(("less", "less_equal", "greater", "greater_equal"), "mask"),
    **dict.fromkeys(("equal", "not_equal", "logical_and", "logical_or", "logical_not"), "mask"),
}
# These hand on their first argument, so the two can go by one name.
_HANDING_ON = ("unbroadcast", "reshape", "conj", "as_dtype")


def _keeps_shape(node: Apply) -> bool:
    return node.op.name not in ("tril", "triu")  # these turn a vector into a matrix


def describe(node: Node | None, name_of: Callable[[Var], str | None]) -> str:
    """A name that says what a node computes."""
    if not isinstance(node, Apply):
        return "value"
    if isinstance(node.op, External):
        return "gradient" if isinstance(node.op, Formula) else node.op.noun
    name, first = node.op.name, node.args[0] if node.args else Const(None)
    subject = name_of(first) if isinstance(first, Var) else None
    if subject and name in (*METADATA, "size"):
        return f"{subject}_{name}"
    index = node.args[1] if name == "getitem" else None
    if subject and isinstance(index, Const) and type(index.value) is int and index.value >= 0:
        return f"{subject}_{index.value}"
    if isinstance(index, Const) and isinstance(index.value, str) and index.value.isidentifier():
        return index.value
    if subject and index:
        return f"{subject}_{index.name if isinstance(index, Var) and index.pinned else 'part'}"
    return _NOUNS.get(name) or f"{name}_{subject or 'value'}"


class Names(Protocol):
    def __getitem__(self, var: Var) -> str: ...

    def is_named(self, var: Var) -> bool:
        """Whether the value deserves a line of its own."""

    def are_one(self, var: Var, other: Var) -> bool:
        """Whether the two go by one name."""


class Naming:
    """The names of one function's values."""

    def __init__(
        self,
        block: Block,
        reserved: Iterable[str],
        preferred: Mapping[Var, str],
        overwrites: Mapping[Apply, Var],
        pullback_start: int,
    ) -> None:
        self._overwrites = overwrites
        self._names = {param: param.name for param in block.params}
        self._taken = {*reserved, *self._names.values(), *keyword.kwlist, *dir(builtins), "_"}
        self._producers = {result: node for node in walk(block.nodes) for result in node.results}
        self._successors: dict[Var, Var] = {}
        self._carried: set[Atom] = set()
        self._reads = Counter[Atom]([*reads(block.nodes), *variables(block.results)])
        for node in block.nodes:
            if isinstance(node, Apply) and node.op.name == "cotangent":
                self._successors[node.results[0]] = next(variables(node.args))
        for loop in (node for node in walk(block.nodes) if isinstance(node, Loop)):
            self._successors.update(zip(loop.body.params[1:], loop.results, strict=True))
            self._carried.update(loop.body.params[1:])
        for var, name in preferred.items():
            if var not in self._names and var not in self._successors:
                self._names[var] = self.fresh(name)
        self._given = set(self._names)
        # A shape may be read from these at any time, so no other shape may take their name.
        self._measured = {node.args[0] for node in applications(block) if node.op.name in METADATA}
        # A pullback cannot assign to a name that it reads from the forward.
        self._link(block.nodes[:pullback_start])
        self._link(block.nodes[pullback_start:])

    def __getitem__(self, var: Var) -> str:
        var = self._last(var)
        if var not in self._names:
            self._names[var] = self.fresh(var.name or self._describe(var))
        return self._names[var]

    def _last(self, var: Var) -> Var:
        while var in self._successors:
            var = self._successors[var]
        return var

    def are_one(self, var: Var, other: Var) -> bool:
        return self._last(var) is self._last(other)

    def is_named(self, var: Var) -> bool:
        return bool(var.name) or var in self._given

    def fresh(self, wish: str) -> str:
        name, number = wish, 1
        while name in self._taken:
            number += 1
            name = f"{wish}_{number}"
        self._taken.add(name)
        return name

    def _link(self, nodes: Sequence[Node]) -> None:
        """Let a nameless value go by the name of the one that takes its place."""
        local = {result for node in nodes for result in node.results}
        for node in nodes:
            if isinstance(node, Apply) and node in self._overwrites:
                target = self._overwrites[node]
                if target in local and (target not in self._measured or _keeps_shape(node)):
                    self._succeed(target, node.results[0])
                    self._measured.update(node.results if target in self._measured else ())
            elif isinstance(node, Apply) and node.op.name in MUTATING:
                if node.args[0] in local and self._reads[node.args[0]] == 1:
                    self._succeed(node.args[0], node.results[0])
                elif node.op.name == "append" or self._is_only_carried(node.args[0]):
                    self._successors[node.results[0]] = next(variables(node.args))
            elif isinstance(node, Apply) and node.op.name in _HANDING_ON:
                source = node.args[0]
                if source in local and self._reads[source] == 1 and source not in self._measured:
                    self._succeed(source, node.results[0])
            for region in regions(node):
                if isinstance(node, If):
                    inner = {result for x in region.nodes for result in x.results}
                    for source, result in zip(region.results, node.results, strict=True):
                        if source in inner:
                            self._succeed(source, result)
                self._link(region.nodes)

    def _is_only_carried(self, value: Atom) -> bool:
        """Whether it is a loop's value that one step alone reads, as a tape is."""
        return value in self._carried and self._reads[value] == 1

    def _succeed(self, var: Atom, successor: Var) -> None:
        free = isinstance(var, Var) and var not in self._names and var not in self._successors
        if (
            isinstance(var, Var)
            and free
            and var.name in ("", successor.name, self._names.get(successor))
        ):
            self._successors[var] = successor

    def _describe(self, var: Var) -> str:
        node = self._producers.get(var)
        if isinstance(node, Apply) and node.op.name in ("conj", "as_dtype"):
            first = node.args[0]
            if isinstance(first, Var) and not (first.name or first in self._names):
                return self._describe(first)
        return describe(node, lambda x: x.name or self._names.get(x))
