"""Runs a graph on any kind of value: symbols for the provers, long floats for counterexamples."""

from collections.abc import Callable, Hashable, Iterable, Sequence
from functools import lru_cache, partial
from operator import itemgetter
from typing import Any, NamedTuple

from .constants import NotStatic
from .graph import UNASSIGNED, Apply, Atom, Block, Const, If, Node, operands
from .primitives import PRIMITIVES

Arm = Callable[[], list[Any]]
Values = dict[Hashable, Any]
Getter = Callable[[Values], Iterable[Any]]

_NO_VALUE = UNASSIGNED.value
_EXACT = {name: op.exact for name, op in PRIMITIVES.items() if op.exact}
_BY_ENTRY = {name for name in _EXACT if PRIMITIVES[name].by_entry}


class _Plan(NamedTuple):
    """A block, with a getter of each step's operands. Steps with one plain result have names."""

    constants: Values
    steps: list[tuple[str, Getter, Node]]
    results: Getter


@lru_cache(maxsize=4096)  # a verification runs each block thousands of times
def _plan(block: Block) -> _Plan:
    constants: Values = {}

    def getter(atoms: Iterable[Atom]) -> Getter:
        found = [(id(x), x) if isinstance(x, Const) else (x, None) for x in atoms]
        constants.update((key, constant.value) for key, constant in found if constant)
        keys = [key for key, _ in found]
        if len(keys) > 1:
            return itemgetter(*keys)
        return (lambda values: (values[keys[0]],)) if keys else lambda _: ()

    def name(node: Node) -> str:
        return node.op.name if isinstance(node, Apply) and node.op.name != "restore" else ""

    steps = [(name(node), getter(operands(node)), node) for node in block.nodes]
    return _Plan(constants, steps, getter(block.results))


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
        # Arithmetic on arrays is the commonest step, so it is spared the exception.
        if name in _EXACT and not (
            name in _BY_ENTRY and (hasattr(args[0], "shape") or hasattr(args[-1], "shape"))
        ):
            try:
                return _EXACT[name](*args)
            except NotStatic:
                pass
        return self.apply(name, args)

    def _run(self, block: Block, args: Sequence[Any], values: Values) -> list[Any]:
        (constants, steps, results), evaluate = _plan(block), self.evaluate
        values.update(constants)
        if block.params or args:
            values.update(zip(block.params, args, strict=True))
        for name, given, node in steps:
            if name:
                (result,) = node.results
                values[result] = evaluate(name, [*given(values)])
            else:
                found = self._several(node, given(values), values)
                values.update(zip(node.results, found, strict=True))
        return [*results(values)]

    def _several(self, node: Node, args: Iterable[Any], values: Values) -> list[Any]:
        first, *results = args
        if isinstance(node, Apply):
            return list(first)  # it restores what a loop recorded
        if isinstance(node, If):
            if type(first) is bool:
                return self._run(node.then if first else node.orelse, (), values)
            arms = (partial(self._run, arm, (), values) for arm in (node.then, node.orelse))
            return self.branch(first, *arms)
        for item in first:
            results = self._run(node.body, [item, *results], values)
        return results
