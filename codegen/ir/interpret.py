"""Runs a graph on any kind of value: symbols for the provers, long floats for counterexamples."""

from collections.abc import Callable, Hashable, Iterable, Sequence
from functools import lru_cache
from typing import Any, NamedTuple

from .constants import NotStatic
from .graph import UNASSIGNED, Apply, Atom, Block, Const, If, Node, operands
from .primitives import PRIMITIVES

Arm = Callable[[], list[Any]]
Values = dict[Hashable, Any]

_NO_VALUE = UNASSIGNED.value
_EXACT = {name: op.exact for name, op in PRIMITIVES.items()}


class _Plan(NamedTuple):
    """A block, with a key for each operand. A step has a name if it is one plain result's."""

    constants: Values
    steps: list[tuple[str, list[Hashable], Node]]
    results: list[Hashable]


@lru_cache(maxsize=4096)  # a verification runs each block thousands of times
def _plan(block: Block) -> _Plan:
    constants: Values = {}

    def keys(atoms: Iterable[Atom]) -> list[Hashable]:
        found = [(id(x), x) if isinstance(x, Const) else (x, None) for x in atoms]
        constants.update((key, constant.value) for key, constant in found if constant)
        return [key for key, _ in found]

    def name(node: Node) -> str:
        return node.op.name if isinstance(node, Apply) and node.op.name != "restore" else ""

    steps = [(name(node), keys(operands(node)), node) for node in block.nodes]
    return _Plan(constants, steps, keys(block.results))


class Machine:
    """The meaning of the primitives on one kind of array."""

    def apply(self, name: str, args: list[Any]) -> Any:
        raise NotImplementedError

    def branch(self, condition: Any, then: Arm, orelse: Arm) -> list[Any]:
        return then() if condition else orelse()

    def run(self, block: Block, args: Sequence[Any]) -> list[Any]:
        """The results of a block of primitives."""
        return self._run(block, args, {})

    def evaluate(self, name: str, args: list[Any]) -> Any:
        """As `apply`, but plain Python values need no machine."""
        for arg in args:
            if arg is _NO_VALUE and name != "record":
                raise ValueError("a name is used on a path that does not assign it")
        if name == "zeros_like" and args[0] is None:  # a loop's sum for an input that is left out
            args = [0.0]
        if exact := _EXACT.get(name):
            try:
                return exact(*args)
            except NotStatic:
                pass
        return self.apply(name, args)

    def _run(self, block: Block, args: Sequence[Any], values: Values) -> list[Any]:
        (constants, steps, results), lookup = _plan(block), values.__getitem__
        values.update(constants)
        if block.params or args:
            values.update(zip(block.params, args, strict=True))
        for name, keys, node in steps:
            if name:
                (result,) = node.results
                values[result] = self.evaluate(name, [*map(lookup, keys)])
            else:
                found = self._several(node, [*map(lookup, keys)], values)
                values.update(zip(node.results, found, strict=True))
        return [*map(lookup, results)]

    def _several(self, node: Node, args: list[Any], values: Values) -> list[Any]:
        first, *results = args
        if isinstance(node, Apply):
            return list(first)  # it restores what a loop recorded
        if isinstance(node, If):
            then, orelse = node.then, node.orelse
            return self.branch(
                first, lambda: self._run(then, (), values), lambda: self._run(orelse, (), values)
            )
        for item in first:
            results = self._run(node.body, [item, *results], values)
        return results
