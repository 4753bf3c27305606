"""Which values may share memory."""

from collections.abc import Iterable, Sequence

from ..ir.external import OVERLAP
from ..ir.flows import origins
from ..ir.graph import Apply, Atom, Block, If, Node, Var, applications, reads, regions, variables
from ..ir.inference import Types
from ..ir.primitives import Primitive
from ..ir.types import Is

Buffers = frozenset[Var]


def shared_arguments(node: Apply, types: Types) -> Sequence[Atom]:
    """The arguments whose memory the results may be, or hold."""
    op = node.op
    assert isinstance(op, Primitive)
    if not op.shared_places:
        return ()
    results = [types[result] for result in node.results]
    if all(x.is_fixed for x in results) or (op.is_new and all(x.is_(Is.NUMERIC) for x in results)):
        return ()
    # A product of several operands is a new array.
    if op.name == "einsum" and len(types[node.args[1]].items or ()) > 1:
        return ()
    return op.shared(node.args)


class Memory:
    """A buffer is named by the value that allocated it. None in `foreign` is ours to write."""

    def __init__(self, block: Block, types: Types) -> None:
        self._types = types
        self._buffers: dict[Var, Buffers] = {}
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
        if self._types[result].is_python:
            return frozenset()
        self.foreign.update([result] * node.op.read_only)
        shared = node.args if node.op.changes else shared_arguments(node, self._types)
        return self.of(shared) | {result}


def may_give_view(block: Block, types: Types) -> bool:
    """Whether the first result may share memory with an argument."""
    memory = Memory(block, types)
    return not memory[block.results[0]].isdisjoint(memory.foreign)


def idle_tests(block: Block, types: Types) -> set[Var]:
    """The results of the tests for shared memory between values that cannot share any."""
    tests = [x for x in applications(block) if getattr(x.op, "noun", "") == OVERLAP]
    made_from = origins(block, lambda node: shared_arguments(node, types)) if tests else None

    def are_apart(first: set[Atom], second: set[Atom]) -> bool:
        is_own = first.isdisjoint(block.params) or second.isdisjoint(block.params)
        return is_own and not any(variables(first & second))

    return {x.results[0] for x in tests if made_from and are_apart(*map(made_from, x.args[:2]))}
