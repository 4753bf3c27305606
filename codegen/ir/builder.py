"""Builds graphs, folding constants and sharing common subexpressions as it goes."""

from __future__ import annotations

from collections import ChainMap
from collections.abc import Callable, Hashable, Sequence
from dataclasses import dataclass

from ..errors import Position
from .constants import NotStatic
from .graph import Apply, Atom, Block, Const, If, Loop, Node, Operation, Var, substituted
from .primitives import PRIMITIVES, Primitive, primitive_name, with_results

Arm = Callable[["Builder"], Sequence[Atom]]
Body = Callable[["Builder", Var, tuple[Var, ...]], Sequence[Atom]]
# Emits the counterpart of a node, given the counterparts of its arguments.
Rewrite = Callable[["Builder", Apply, tuple[Atom, ...]], Sequence[Atom]]


def name_value(atom: Atom, name: str, pinned: bool = False) -> None:
    """Give a value a name, unless it has one that is as good."""
    if isinstance(atom, Var) and name and (not atom.name or pinned > atom.pinned):
        atom.name, atom.pinned = name, pinned


def name_after(atom: Atom, model: Atom, prefix: str = "") -> None:
    if isinstance(model, Var) and model.name:
        name_value(atom, prefix + model.name, model.pinned)


@dataclass
class _Site:
    """The line of a compiled function that is being worked on; a rule's nodes belong to it."""

    position: Position | None = None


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
        self._site: _Site = parent._site if parent else _Site()

    def visit(self, position: Position | None) -> Position | None:
        """Move to a line of a compiled function, if this is one; give the place of new nodes."""
        if position and position.source:
            self._site.position = position
        return self._site.position or position

    def first(self, key: Hashable, var: Var) -> Var:
        """The earliest value in reach that was offered under this key."""
        return (self._known(key) or self._computed.maps[0].setdefault(key, (var,)))[0]

    def _known(self, key: Hashable) -> tuple[Var, ...] | None:
        for scope in self._computed.maps:  # several times quicker than the ChainMap's own `get`
            if key in scope:
                return scope[key]
        return None

    def block(self, params: Sequence[Var], results: Sequence[Atom]) -> Block:
        return Block(tuple(params), tuple(self.nodes), tuple(results))

    def add(self, node: Node) -> None:
        self.nodes.append(node)
        for result in node.results:
            self.producers[result] = node
        if self._observer:
            self._observer(node)

    def absorb(self, inner: Builder) -> None:
        """Take over the nodes of a builder that was made on this one."""
        self.nodes += inner.nodes
        self._computed.maps[0].update(inner._computed.maps[0])

    def primitive(self, name: str, *args: Atom, position: Position | None = None) -> Atom:
        """The one result of a primitive."""
        return self.emit(PRIMITIVES[name], args, position)[0]

    @staticmethod
    def named(name: str) -> Primitive:
        return PRIMITIVES[name]

    def several(self, name: str, *args: Atom, count: int | None = None) -> tuple[Atom, ...]:
        """The results of a primitive that has several, or of one that gives any `count`."""
        return self.emit(PRIMITIVES[name] if count is None else with_results(name, count), args)

    def emit(
        self, op: Operation, args: Sequence[Atom], position: Position | None = None
    ) -> tuple[Atom, ...]:
        """The results of an operation, which adds a node only if they are not known yet."""
        args, position = tuple(args), self.visit(position)
        shared = not (isinstance(op, Primitive) and op.is_distinct)
        if shared:
            known = self._fold(op, args) or self._known((op, args))
            if known:
                return known if isinstance(known, tuple) else (known,)
        results = tuple([Var() for _ in range(op.results if isinstance(op, Primitive) else 1)])
        self.add(Apply(op, args, results, position))
        if shared:
            self._computed.maps[0][op, args] = results
        return results

    def made_by(self, atom: Atom, name: str) -> tuple[Atom, ...] | None:
        """The arguments of the primitive that made a value, if it is the named one."""
        node = self.producers.get(atom) if isinstance(atom, Var) else None
        return node.args if isinstance(node, Apply) and primitive_name(node.op) == name else None

    def items(self, atom: Atom) -> tuple[Atom, ...] | None:
        """The items of a tuple, if they are known."""
        if isinstance(atom, Const):
            return tuple(map(Const, atom.value)) if isinstance(atom.value, tuple) else None
        if named := self.made_by(atom, "named_outputs"):
            return self.items(named[0])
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
        if merged or then.nodes or orelse.nodes:  # a backward may read what an arm computes
            then = Block((), then.nodes, tuple(pair[0] for pair in merged))
            orelse = Block((), orelse.nodes, tuple(pair[1] for pair in merged))
            self.add(If(condition, then, orelse, tuple(merged.values())))
        return tuple(merged.get(pair, pair[0]) for pair in pairs)

    def loop(
        self, items: Atom, initial: Sequence[Atom], body: Body, conditional: bool = False
    ) -> tuple[Var, ...]:
        inner, item, carried = Builder(self), Var(), tuple(Var() for _ in initial)
        block = inner.block((item, *carried), body(inner, item, carried))
        results = tuple(var.twin() for var in carried)
        self.add(Loop(items, tuple(initial), block, results, conditional))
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
            name_after(arg, param)

        def lookup(atoms: Sequence[Atom]) -> tuple[Atom, ...]:
            return substituted(atoms, known)

        def arm(region: Block) -> Arm:
            return lambda inner: inner.copy(region, (), rewrite, known)

        def body(region: Block) -> Body:
            return lambda inner, item, carried: inner.copy(region, (item, *carried), rewrite, known)

        for node in block.nodes:
            results: Sequence[Atom]
            if isinstance(node, Apply):
                self.visit(node.position)
                results = rewrite(self, node, lookup(node.args))
            elif isinstance(node, If):
                (condition,) = lookup([node.condition])
                results = self.branch(condition, arm(node.then), arm(node.orelse))
            else:
                items, *initial = lookup([node.items, *node.initial])
                results = self.loop(items, initial, body(node.body), node.conditional)
            for old, new in zip(node.results, results, strict=True):
                known[old] = new
                name_after(new, old)
        return lookup(block.results)

    def _fold(self, op: Operation, args: tuple[Atom, ...]) -> Atom | tuple[Atom, ...] | None:
        if not isinstance(op, Primitive):
            return None
        name, constants = op.name, [arg.value for arg in args if isinstance(arg, Const)]
        try:
            if len(constants) == len(args):
                return Const(op.exact(*constants)) if op.exact else None
            if name == "chain":
                parts = [self.items(arg) for arg in args]
                if all(part is not None for part in parts):
                    return self.primitive("pack", *(x for part in parts for x in part or ()))
            opens = name in ("getitem", "item_of", "len", "unpack")
            items = self.items(args[0]) if opens else None
            if items is not None and name == "unpack":
                return items if len(items) == op.results else None
            if items is not None and name == "len":
                return Const(len(items))
            if items is not None and isinstance(args[1], Const):
                picked = items[args[1].value]
                return self.primitive("pack", *picked) if isinstance(picked, tuple) else picked
        except (NotStatic, ArithmeticError, AttributeError, LookupError, TypeError, ValueError):
            pass  # the node stays, so a mistake in it is reported where it runs
        return None


def rewritten(graph: Block, rewrite: Rewrite, known: dict[Var, Atom] | None = None) -> Block:
    """A copy, which leaves the counterpart of each value in `known`."""
    builder, params = Builder(), [param.twin() for param in graph.params]
    return builder.block(params, builder.copy(graph, params, rewrite, known))
