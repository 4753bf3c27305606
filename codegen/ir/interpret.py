"""Runs a graph on any kind of value: symbols for the provers, long floats for counterexamples."""

from collections.abc import Callable, Sequence
from typing import Any

from .graph import UNASSIGNED, Apply, Atom, Block, Const, If, Var
from .static import NotStatic, evaluate_static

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
                results = self._results(node.op.name, lookup(node.args))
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
        if name != "record" and any(arg is UNASSIGNED.value for arg in args):
            raise ValueError("a name is used on a path that does not assign it")
        try:
            return [evaluate_static(name, args)]
        except NotStatic:
            return [self.apply(name, args)]
