"""Runs a graph on any kind of value: symbols for the provers, long floats for counterexamples."""

from collections.abc import Callable, Sequence
from typing import Any

from .graph import UNASSIGNED, Apply, Atom, Block, Const, If, Var
from .static import NotStatic, evaluate_static, may_be_static

Arm = Callable[[], list[Any]]


class Machine:
    """The meaning of the primitives on one kind of array."""

    def apply(self, name: str, args: list[Any]) -> Any:
        raise NotImplementedError

    def branch(self, condition: Any, then: Arm, orelse: Arm) -> list[Any]:
        return then() if condition else orelse()

    def run(self, block: Block, args: Sequence[Any]) -> list[Any]:
        """The results of a block of primitives."""
        return self._run(block, args, {})

    def _run(self, block: Block, args: Sequence[Any], values: dict[Var, Any]) -> list[Any]:
        def lookup(atoms: Sequence[Atom]) -> list[Any]:
            return [atom.value if isinstance(atom, Const) else values[atom] for atom in atoms]

        def arm(region: Block) -> Arm:
            return lambda: self._run(region, (), values)

        values.update(zip(block.params, args, strict=True))
        for node in block.nodes:
            if isinstance(node, Apply):
                operands = [x.value if isinstance(x, Const) else values[x] for x in node.args]
                results = self._results(node.op.name, operands)
                if len(results) == 1 == len(node.results):  # the commonest node, kept quick
                    values[node.results[0]] = results[0]
                    continue
            elif isinstance(node, If):
                results = self.branch(lookup([node.condition])[0], arm(node.then), arm(node.orelse))
            else:
                results = lookup(node.initial)
                for item in lookup([node.items])[0]:
                    results = self._run(node.body, [item, *results], values)
            values.update(zip(node.results, results, strict=True))
        return lookup(block.results)

    def _results(self, name: str, args: list[Any]) -> list[Any]:
        if name == "restore":
            return list(args[0])
        for arg in args:
            if arg is UNASSIGNED.value and name != "record":
                raise ValueError("a name is used on a path that does not assign it")
        if not may_be_static(name, args):
            return [self.apply(name, args)]
        try:
            return [evaluate_static(name, args)]
        except NotStatic:
            return [self.apply(name, args)]
