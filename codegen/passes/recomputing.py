"""Lets a backward loop compute again what is not worth saving on every trip.

That is an index, or a number or a view that is the same on all trips.
"""

from collections import ChainMap
from collections.abc import Iterable, Iterator

from ..ir.graph import (
    Apply,
    Atom,
    Block,
    Loop,
    Node,
    Var,
    operands,
    regions,
    rewired,
    substituted,
    variables,
    with_regions,
)
from ..ir.inference import Types
from ..ir.primitives import Primitive
from ..ir.python_types import operator_of, parsed
from ..ir.types import Is

Known = ChainMap[Var, Atom]
_LONGEST_CHAIN = 3


class _Recomputer:
    def __init__(self, types: Types) -> None:
        self._types = types
        self._varying: set[Atom] = set()
        self._cheap: dict[Atom, tuple[Apply, int]] = {}

    def _is_cheap(self, node: Apply) -> bool:
        op, result = node.op, self._types[node.results[0]]
        assert isinstance(op, Primitive)
        is_operator = bool(operator_of(parsed(op.syntax or getattr(op, "template", ""))))
        if op.has_effect or op.is_distinct > is_operator or len(node.results) > 1:
            return False
        if self._varying.isdisjoint(node.args):
            is_number = result.rank == 0 and (is_operator or op.reads_item)
            return is_number or op.rearranges or op.measures
        is_index = result.is_(Is.TUPLE | Is.SLICE) and result.is_fixed and not op.measures
        builds = op.display or result.is_(Is.SLICE)
        return bool(is_index and builds) or (is_operator and result.is_integer)

    def note(self, nodes: Iterable[Node], in_loop: bool) -> None:
        for node in nodes:
            for region in regions(node):
                self._varying.update(region.params)
                self.note(region.nodes, in_loop or isinstance(node, Loop))
            depth = max((self._cheap[x][1] for x in operands(node) if x in self._cheap), default=0)
            is_cheap = in_loop and isinstance(node, Apply) and self._is_cheap(node)
            if isinstance(node, Apply) and is_cheap and depth < _LONGEST_CHAIN:
                self._cheap[node.results[0]] = node, depth + 1
            if in_loop and not (is_cheap and self._varying.isdisjoint(operands(node))):
                self._varying.update(node.results)

    def _again(self, values: Iterable[Atom], known: Known) -> Iterator[Node]:
        for var in variables(values):
            if var in self._cheap and var not in known:
                node, _ = self._cheap[var]
                yield from self._again(node.args, known)
                known[var] = twin = var.twin()
                self._types.declare(twin, self._types[var])
                yield Apply(node.op, substituted(node.args, known), (twin,))

    def region(self, block: Block, outer: Known) -> Block:
        known, nodes = outer.new_child(), list[Node]()
        for node in block.nodes:
            nodes += self._again(operands(node), known)
            nodes.append(with_regions(rewired(node, known), lambda x: self.region(x, known)))
        nodes += self._again(block.results, known)
        return Block(block.params, tuple(nodes), substituted(block.results, known))


def with_recomputed(block: Block, start: int, types: Types) -> Block:
    """The backward begins at `start`, and reads the values of the forward's loops directly."""
    recomputer = _Recomputer(types)
    recomputer.note(block.nodes[:start], in_loop=False)
    backward = recomputer.region(Block((), block.nodes[start:], block.results), Known())
    return Block(block.params, (*block.nodes[:start], *backward.nodes), backward.results)
