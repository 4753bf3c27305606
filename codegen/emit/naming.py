"""Chooses Python names: the author's where there is one, else one that says what a value is."""

import builtins
import keyword
from collections import Counter
from collections.abc import Iterable, Mapping

from ..ir.graph import (
    Apply,
    Atom,
    Block,
    Const,
    If,
    Loop,
    Node,
    Var,
    reads,
    regions,
    variables,
    walk,
)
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
    "where": "chosen",
    "getitem": "item",
    "pack": "items",
    "chain": "items",
    "reshape": "reshaped",
    "unbroadcast": "summed",
    "reduced_shape": "kept_shape",
    "reduced_size": "count",
}
# These hand on their first argument, so the two can go by one name.
_HANDING_ON = ("unbroadcast", "reshape", "conj", "as_dtype")


class Naming:
    """The names of one function's values."""

    def __init__(
        self,
        block: Block,
        reserved: Iterable[str],
        preferred: Mapping[Var, str],
        overwrites: Mapping[Apply, Var],
    ) -> None:
        self._names = {param: param.name for param in block.params}
        self._taken = {*reserved, *self._names.values(), *keyword.kwlist, *dir(builtins)}
        self._producers = {result: node for node in walk(block.nodes) for result in node.results}
        self._successors: dict[Var, Var] = {}
        self._reads = Counter([*reads(block.nodes), *variables(block.results)])
        for node in block.nodes:
            if isinstance(node, Apply) and node.op.name == "cotangent":
                self._successors[node.results[0]] = next(variables(node.args))
        for loop in (node for node in walk(block.nodes) if isinstance(node, Loop)):
            self._successors.update(zip(loop.body.params[1:], loop.results, strict=True))
        for var, name in preferred.items():
            if var not in self._names and var not in self._successors:
                self._names[var] = self.fresh(name)
        self._link(block, overwrites)

    def __getitem__(self, var: Var) -> str:
        while var in self._successors:
            var = self._successors[var]
        if var not in self._names:
            self._names[var] = self.fresh(var.name or self._describe(var))
        return self._names[var]

    def is_shared(self, var: Var, successor: Var) -> bool:
        return self._successors.get(var) is successor

    def is_named(self, var: Var) -> bool:
        return bool(var.name) or var in self._names

    def fresh(self, wish: str) -> str:
        name, number = wish, 1
        while name in self._taken:
            number += 1
            name = f"{wish}_{number}"
        self._taken.add(name)
        return name

    def _link(self, block: Block, overwrites: Mapping[Apply, Var]) -> None:
        """Let a nameless value go by the name of the one that takes its place."""
        local = {result for node in block.nodes for result in node.results}
        for node in block.nodes:
            if isinstance(node, Apply) and node in overwrites:
                if overwrites[node] in local:
                    self._succeed(overwrites[node], node.results[0])
            elif isinstance(node, Apply) and node.op.name in _HANDING_ON:
                source = node.args[0]
                if isinstance(source, Var) and source in local and self._reads[source] == 1:
                    self._succeed(source, node.results[0])
            for region in regions(node):
                if isinstance(node, If):
                    inner = {result for x in region.nodes for result in x.results}
                    for source, result in zip(region.results, node.results, strict=True):
                        if source in inner:
                            self._succeed(source, result)
                self._link(region, overwrites)

    def _succeed(self, var: Atom, successor: Var) -> None:
        free = isinstance(var, Var) and var not in self._names and var not in self._successors
        if isinstance(var, Var) and free and var.name in ("", successor.name):
            self._successors[var] = successor

    def _describe(self, var: Var) -> str:
        node: Node | None = self._producers.get(var)
        if not isinstance(node, Apply):
            return "value"
        name, first = node.op.name, node.args[0] if node.args else Const(None)
        subject = (first.name or self._names.get(first)) if isinstance(first, Var) else None
        if subject and name in METADATA:
            return f"{subject}_{name}"
        if name in _NOUNS:
            return _NOUNS[name]
        return f"{name}_{subject or 'value'}"
