"""Builds graphs, folding constants and sharing common subexpressions as it goes."""

from __future__ import annotations

from collections import ChainMap
from collections.abc import Callable, Sequence

from ..errors import Position
from .graph import Apply, Atom, Block, Const, If, Loop, Node, Operation, Var
from .primitives import PRIMITIVES, Primitive, primitive_name
from .static import NotStatic, evaluate_static

Arm = Callable[["Builder"], Sequence[Atom]]
Body = Callable[["Builder", Var, tuple[Var, ...]], Sequence[Atom]]
# Emits the counterpart of a node, given the counterparts of its arguments.
Rewrite = Callable[["Builder", Apply, tuple[Atom, ...]], Sequence[Atom]]


def name_value(atom: Atom, name: str) -> None:
    """Give a value a name, unless it has one."""
    if isinstance(atom, Var) and not atom.name:
        atom.name = name


def keep(builder: Builder, node: Apply, args: tuple[Atom, ...]) -> Sequence[Atom]:
    """The rewrite that changes nothing."""
    return builder.emit(node.op, args, node.position)


class Builder:
    """One region under construction. `observer` sees each node as it is added."""

    def __init__(
        self, parent: Builder | None = None, observer: Callable[[Node], None] | None = None
    ) -> None:
        self.nodes: list[Node] = []
        self.producers: dict[Var, Node] = parent.producers if parent else {}
        self._observer: Callable[[Node], None] | None = parent._observer if parent else observer
        self._computed: ChainMap[object, tuple[Var, ...]] = (
            parent._computed.new_child() if parent else ChainMap()
        )
        self._decided: dict[Atom, bool] = dict(parent._decided) if parent else {}

    def block(self, params: Sequence[Var], results: Sequence[Atom]) -> Block:
        return Block(tuple(params), tuple(self.nodes), tuple(results))

    def add(self, node: Node) -> None:
        self.nodes.append(node)
        self.producers.update(dict.fromkeys(node.results, node))
        if self._observer:
            self._observer(node)

    def primitive(self, name: str, *args: Atom, position: Position | None = None) -> Atom:
        """The one result of a primitive."""
        return self.emit(PRIMITIVES[name], args, position)[0]

    def emit(
        self, op: Operation, args: Sequence[Atom], position: Position | None = None
    ) -> tuple[Atom, ...]:
        """The results of an operation, which adds a node only if they are not known yet."""
        args = tuple(args)
        folded = self._fold(op, args)
        if folded is not None:
            return (folded,)
        if (op, args) not in self._computed:
            results = tuple(Var() for _ in range(op.results if isinstance(op, Primitive) else 1))
            self.add(Apply(op, args, results, position))
            self._computed[op, args] = results
        return self._computed[op, args]

    def made_by(self, atom: Atom, name: str) -> tuple[Atom, ...] | None:
        """The arguments of the primitive that made a value, if it is the named one."""
        node = self.producers.get(atom) if isinstance(atom, Var) else None
        return node.args if isinstance(node, Apply) and primitive_name(node.op) == name else None

    def items(self, atom: Atom) -> tuple[Atom, ...] | None:
        """The items of a tuple, if they are known."""
        if isinstance(atom, Const):
            return tuple(map(Const, atom.value)) if isinstance(atom.value, tuple) else None
        return self.made_by(atom, "pack")

    def decided(self, condition: Atom) -> bool | None:
        """The truth of a condition that is constant, or that an enclosing branch has tested."""
        if isinstance(condition, Const):
            return bool(condition.value)
        return self._decided.get(condition)

    def arm(self, condition: Atom, truth: bool) -> Builder:
        """A builder for one side of a branch."""
        inner = Builder(self)
        inner._decided[condition] = truth
        return inner

    def branch(self, condition: Atom, then: Arm, orelse: Arm) -> tuple[Atom, ...]:
        truth = self.decided(condition)
        if truth is not None:
            return tuple((then if truth else orelse)(self))
        first, second = self.arm(condition, True), self.arm(condition, False)
        first_results, second_results = then(first), orelse(second)
        return self.join(
            condition, first.block((), first_results), second.block((), second_results)
        )

    def join(self, condition: Atom, then: Block, orelse: Block) -> tuple[Atom, ...]:
        """Add a branch, with one result for each distinct pair of values that differ."""
        pairs = list(zip(then.results, orelse.results, strict=True))
        merged = {pair: Var() for pair in pairs if pair[0] != pair[1]}
        if merged:
            then = Block((), then.nodes, tuple(pair[0] for pair in merged))
            orelse = Block((), orelse.nodes, tuple(pair[1] for pair in merged))
            self.add(If(condition, then, orelse, tuple(merged.values())))
        return tuple(merged.get(pair, pair[0]) for pair in pairs)

    def loop(self, items: Atom, initial: Sequence[Atom], body: Body) -> tuple[Var, ...]:
        inner, item, carried = Builder(self), Var(), tuple(Var() for _ in initial)
        block = inner.block((item, *carried), body(inner, item, carried))
        results = tuple(Var(var.name) for var in carried)
        self.add(Loop(items, tuple(initial), block, results))
        return results

    def copy(
        self,
        block: Block,
        args: Sequence[Atom],
        rewrite: Rewrite = keep,
        values: dict[Var, Atom] | None = None,
    ) -> tuple[Atom, ...]:
        """Emit a block's nodes here, on these arguments, and return its results."""
        known = {} if values is None else values
        known.update(zip(block.params, args, strict=True))
        for param, arg in zip(block.params, args, strict=True) if values is not None else ():
            name_value(arg, param.name)

        def lookup(atoms: Sequence[Atom]) -> tuple[Atom, ...]:
            return tuple(known.get(atom, atom) if isinstance(atom, Var) else atom for atom in atoms)

        def arm(region: Block) -> Arm:
            return lambda inner: inner.copy(region, (), rewrite, known)

        def body(region: Block) -> Body:
            return lambda inner, item, carried: inner.copy(region, (item, *carried), rewrite, known)

        for node in block.nodes:
            results: Sequence[Atom]
            if isinstance(node, Apply):
                results = rewrite(self, node, lookup(node.args))
            elif isinstance(node, If):
                (condition,) = lookup([node.condition])
                results = self.branch(condition, arm(node.then), arm(node.orelse))
            else:
                results = self.loop(lookup([node.items])[0], lookup(node.initial), body(node.body))
            for old, new in zip(node.results, results, strict=True):
                known[old] = new
                name_value(new, old.name)
        return lookup(block.results)

    def _fold(self, op: Operation, args: tuple[Atom, ...]) -> Atom | None:
        name = primitive_name(op)
        if name is None:
            return None
        constants = [arg.value for arg in args if isinstance(arg, Const)]
        try:
            if len(constants) == len(args) and name != "push":
                return Const(evaluate_static(name, constants))
            if name == "chain":
                parts = [self.items(arg) for arg in args]
                if all(part is not None for part in parts):
                    return self.primitive("pack", *(x for part in parts for x in part or ()))
            items = self.items(args[0]) if name in ("getitem", "len") else None
            if items is not None and name == "len":
                return Const(len(items))
            if items is not None and isinstance(args[1], Const):
                picked = items[args[1].value]
                return self.primitive("pack", *picked) if isinstance(picked, tuple) else picked
        except (NotStatic, ArithmeticError, LookupError, TypeError, ValueError):
            pass  # the node stays, so a mistake in it is reported where it runs
        return None
