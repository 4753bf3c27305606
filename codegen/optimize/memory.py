"""Which values may share memory."""

from collections.abc import Iterable

from ..ir.graph import Apply, Atom, Block, If, Node, Var, reads, regions
from ..ir.primitives import Kind, Primitive

Buffers = frozenset[Var]


class Memory:
    """A buffer is named by the value that allocated it. None in `foreign` is ours to write."""

    def __init__(self, block: Block) -> None:
        self._buffers: dict[Var, Buffers] = {}
        self._packs: dict[Atom, int] = {}
        self.foreign: set[Var] = set()
        self._enter(block)

    def __getitem__(self, atom: Atom) -> Buffers:
        return self._buffers[atom] if isinstance(atom, Var) else frozenset()

    def of(self, atoms: Iterable[Atom]) -> Buffers:
        return frozenset[Var]().union(*(self[atom] for atom in atoms))

    def _enter(self, block: Block) -> None:
        for param in block.params:
            self._buffers[param] = frozenset([param])
            self.foreign.add(param)
        for node in block.nodes:
            for region in regions(node):
                self._enter(region)
            for index, result in enumerate(node.results):
                self._buffers[result] = self._of_result(node, index)

    def _of_result(self, node: Node, index: int) -> Buffers:
        result = node.results[index]
        if isinstance(node, If):
            return self.of([node.then.results[index], node.orelse.results[index]])
        if not isinstance(node, Apply):
            self.foreign.add(result)
            return self.of(reads([node])) | {result}
        assert isinstance(node.op, Primitive)
        name, kind = node.op.name, node.op.kind
        if name == "pack":
            self._packs[result] = len(node.args)
        if kind is Kind.STATIC and name not in ("tuple", "reversed"):
            return frozenset()
        if name == "einsum" and self._packs.get(node.args[1], 0) > 1:
            return frozenset([result])
        if name in ("broadcast_to", "imag", "diagonal"):  # these may be read-only
            self.foreign.add(result)
            return self[node.args[0]] | {result}
        if kind in (Kind.PART, Kind.VIEW) and name != "einsum":
            return self[node.args[0]] | {result}
        if kind in (Kind.VIEW, Kind.CONTAINER, Kind.STATIC):
            return self.of(node.args) | {result}
        return frozenset([result])


def may_give_view(block: Block) -> bool:
    """Whether the first result may share memory with an argument."""
    memory = Memory(block)
    return not memory[block.results[0]].isdisjoint(memory.foreign)
