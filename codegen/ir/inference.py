"""The one pass that gives every value of a graph its type."""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from functools import lru_cache

from . import shapes, types
from .constants import NotStatic, is_plain
from .container_types import each_item
from .external import External
from .graph import (
    UNASSIGNED,
    Apply,
    Atom,
    Block,
    Const,
    If,
    Loop,
    Node,
    Operation,
    Var,
)
from .primitives import Primitive
from .python_types import PythonTyper
from .type_rules import Call
from .types import Is, Type

_of_constant = lru_cache(maxsize=4096)(types.of_constant)
_MISTAKES = (NotStatic, ArithmeticError, LookupError, TypeError, ValueError)


def widened(assumed: Type, start: Type, end: Type) -> Type:
    """What holds for a loop's value, if a trip that took it for `assumed` leaves it as `end`."""
    return assumed if end == start else types.either(assumed, end)


class Types:
    """With `weak`, as in a rule, any function of Python's numbers gives a Python number."""

    def __init__(self, may_be_complex: bool, weak: bool = False) -> None:
        self.may_be_complex, self.weak = may_be_complex, weak
        self._of: dict[Var, Type] = {}
        self.unassigned: set[Atom] = {UNASSIGNED}  # on some path, where it is None

    def __copy__(self) -> Types:
        other = Types(self.may_be_complex, self.weak)
        other._of, other.unassigned = {**self._of}, {*self.unassigned}
        return other

    def __getitem__(self, atom: Atom) -> Type:
        if isinstance(atom, Const):
            return _of_constant(atom)
        return self._of.get(atom) or self.declare(atom, types.UNKNOWN)

    def __contains__(self, var: Var) -> bool:
        return var in self._of

    def declare(self, var: Var, given: Type) -> Type:
        self._of[var] = found = types.with_symbols(given, self.may_be_complex)
        return found

    def of_call(self, op: Operation, args: Sequence[Type]) -> Sequence[Type]:
        """The type of each result."""
        if not isinstance(op, Primitive):
            return self.of_block(op.body, args)[:1]
        if isinstance(op, External):
            found = PythonTyper(self, op, args).result()
        else:
            found = self._of_primitive(op, args)
        if op.results == 1 and not op.unpacks:
            return [found]
        return found.items if found.items else [found.unknown_part] * op.results

    def _of_primitive(self, op: Primitive, args: Sequence[Type]) -> Type:
        try:
            if op.exact and not op.is_distinct and all(isinstance(x.value, Const) for x in args):
                value = op.exact(*(x.value.value for x in args if isinstance(x.value, Const)))
                if is_plain(value):
                    return _of_constant(Const(value))
        except _MISTAKES:
            pass  # a mistake is reported where it runs
        try:
            return op.infer(Call(op, args, self.weak or op.is_weak))
        except _MISTAKES:
            return types.UNKNOWN

    def of_block(self, block: Block, args: Sequence[Type]) -> list[Type]:
        """The types of the results of a graph that other calls share."""
        inner = Types(self.may_be_complex, self.weak)
        for param, given in zip(block.params, args, strict=False):
            inner.declare(param, given)
        inner.infer(block.nodes)
        return [inner[result] for result in block.results]

    def infer(self, nodes: Iterable[Node]) -> None:
        for node in nodes:
            if isinstance(node, Apply):
                found = self.of_call(node.op, [*map(self.__getitem__, node.args)])
                for result, given in zip(node.results, found, strict=True):
                    self.declare(result, given)
            elif isinstance(node, If):
                self._branch(node)
            else:
                self._loop(node)

    def _branch(self, node: If) -> None:
        known, arms = self[node.condition].constant, [node.then, node.orelse]
        arms = [arms[not known.value]] if known else arms
        for arm in arms:
            self.infer(arm.nodes)
        self.join(node.results, arms[0].results, arms[-1].results)

    def join(self, results: Sequence[Var], first: Sequence[Atom], second: Sequence[Atom]) -> None:
        for result, one, other in zip(results, first, second, strict=True):
            found = types.either(self[one], self[other])
            if self.weak and found.is_(Is.NUMERIC) and found.shape is None:
                found = found._replace(shape=shapes.between(self[one].shape, self[other].shape))
            self.declare(result, found)
            self.unassigned.update([result] * (not self.unassigned.isdisjoint((one, other))))

    def _loop(self, node: Loop) -> None:
        """Assume that each carried value stays as it starts, and retreat until that holds."""
        item, *carried = node.body.params
        assumed = [self[atom] for atom in node.initial]
        while True:
            self.declare(item, each_item(self[node.items]))
            starts = [self.declare(*pair) for pair in zip(carried, assumed, strict=True)]
            self.infer(node.body.nodes)
            found = list(map(widened, assumed, starts, map(self.__getitem__, node.body.results)))
            if found == assumed:
                break
            assumed = found
        for result, given in zip(node.results, assumed, strict=True):
            self.declare(result, given)
