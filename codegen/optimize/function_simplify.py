"""Simplifies the graph of a whole function, and decides which backwards are printed only once."""

import cmath
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from functools import lru_cache

from ..autodiff.inline import inline
from ..ir.builder import Builder, keep
from ..ir.external import External, Formula
from ..ir.graph import (
    Apply,
    Atom,
    Block,
    Const,
    If,
    Loop,
    Node,
    Var,
    rewired,
    substituted,
    variables,
    walk,
    with_regions,
)
from ..ir.liveness import prune
from .facts import Field, Precision
from .function_facts import FunctionFacts
from .memory import Memory
from .simplify import Simplifier

# Tells the facts what is known of a graph's params.
Declare = Callable[[FunctionFacts, Sequence[Var]], None]


@dataclass(frozen=True)
class Simplified:
    graph: Block
    facts: FunctionFacts


@dataclass(eq=False, repr=False)
class Outlined(Formula):
    """A call of a function of the generated file."""

    body: Simplified | None = None


def simplify_function(block: Block, declare: Declare, may_be_complex: bool) -> Simplified:
    block = inline(block, whole_function=True)
    # What holds on every trip of a loop takes a pass of its own to find.
    outlook = FunctionFacts(may_be_complex)
    loops = [node for node in walk(block.nodes) if isinstance(node, Loop)]
    if loops:
        declare(outlook, block.params)
        outlook.learn_all(block.nodes)
    carried = {var for node in loops for var in (*node.body.params, *node.results)}

    facts, params = FunctionFacts(may_be_complex), [param.twin() for param in block.params]
    declare(facts, params)
    builder = Builder(observer=facts.learn)
    simplifier = _FunctionSimplifier(facts, outlook, carried, may_be_complex)
    results = builder.copy(block, params, simplifier.rewrite)
    graph, same = builder.block(params, results), dict[Var, Atom]()
    known = -1
    while known != (known := len(same)):  # a loop's invariant shows only after its body
        graph = _without_aliases(graph, same, facts)
    return Simplified(prune(graph), facts)


def _aliases(node: Node) -> Iterator[tuple[Var, Atom]]:
    """The values that a node only hands on, each with its source."""
    if isinstance(node, If):
        rows = zip(node.results, node.then.results, node.orelse.results, strict=True)
        yield from ((result, first) for result, first, second in rows if first == second)
    elif isinstance(node, Loop):
        trips = zip(
            node.body.params[1:], node.body.results, node.initial, node.results, strict=True
        )
        for var, end, start, result in list(trips)[node.conditional :]:
            yield from [(var, start), (result, start)] if end is var else ()
    elif node.op.name == "like":
        yield node.results[0], node.args[0]


def _without_aliases(block: Block, same: dict[Var, Atom], facts: FunctionFacts) -> Block:
    nodes: list[Node] = []
    for node in block.nodes:
        node = with_regions(rewired(node, same), lambda x: _without_aliases(x, same, facts))
        for alias, source in _aliases(node):
            same[alias] = source
            if isinstance(source, Var) and facts[alias].is_array and not facts[source].is_array:
                facts.declare(source, floating=True, maybe_container=True)
        nodes.append(node)
    return Block(block.params, tuple(nodes), substituted(block.results, same))


@lru_cache(maxsize=4096)
def _outlined(formula: Formula, arrays: tuple[bool, ...], may_be_complex: bool) -> Outlined:
    assert formula.meaning
    if formula.noun.startswith("matmul_") and not all(arrays):  # it takes no plain numbers
        return _outlined(formula, (True,) * len(arrays), may_be_complex)

    def declare(facts: FunctionFacts, params: Sequence[Var]) -> None:
        for param in (param for param, known in zip(params, arrays, strict=True) if known):
            facts.declare(param, floating=param.name == "g")

    body = simplify_function(formula.meaning, declare, may_be_complex)
    memory, results = Memory(body.graph), body.graph.results
    fresh = len(results) == 1 and memory.of(results).isdisjoint(memory.foreign)
    return Outlined(noun=formula.noun, results=formula.results, fresh=fresh, body=body)


@lru_cache(maxsize=4096)
def _in_primitives(formula: Formula) -> tuple[Block, bool]:
    """The formula's graph, and whether it may branch."""
    assert formula.meaning
    graph = inline(formula.meaning, whole_function=True)
    return graph, any(isinstance(node, If | Loop) for node in graph.nodes)


def _under_its_name(builder: Builder, gradient: Atom, model: Var) -> Atom:
    """A step that only hands a cotangent on still gets its line, where the reader expects one."""
    taken = isinstance(gradient, Var) and gradient.pinned and gradient.name != model.name
    return (
        builder.primitive("alias", gradient, Const(model.name))
        if taken and model.pinned
        else gradient
    )


class _FunctionSimplifier(Simplifier):
    facts: FunctionFacts

    def __init__(
        self, facts: FunctionFacts, outlook: FunctionFacts, carried: set[Var], may_be_complex: bool
    ) -> None:
        super().__init__(facts, [], share_shapes=True)
        self._outlook = outlook
        self._carried = carried
        self._may_be_complex = may_be_complex

    def rewrite(self, builder: Builder, node: Apply, args: tuple[Atom, ...]) -> Sequence[Atom]:
        facts, name = self.facts, node.op.name
        for old, new in zip(node.args, args, strict=True):
            if old in self._carried and isinstance(new, Var) and not facts.knows(new):
                facts.adopt(new, old, self._outlook)
        if isinstance(node.op, Formula):
            found = zip(self._formula(builder, node, node.op, args), node.results, strict=True)
            return [_under_its_name(builder, *pair) for pair in found]
        if name == "item_of":
            for item in variables(args[2:]):
                facts.adopt_item(item, args[0])
            return args[2:]
        if isinstance(node.op, External) and node.op.template == "_0":
            return args[:1]
        if isinstance(node.op, External) and node.op.noun in ("floats", "require_floats"):
            return (
                args[:1]
                if facts[args[0]].precision is Precision.WORKING
                else keep(builder, node, args)
            )
        if name == "asarray" and facts.is_surely_array(args[0]):
            return args
        simpler = self._for_arrays(builder, name, args)
        return [simpler] if simpler else super().rewrite(builder, node, args)

    def _formula(
        self, builder: Builder, node: Apply, formula: Formula, args: tuple[Atom, ...]
    ) -> Sequence[Atom]:
        graph, may_branch = _in_primitives(formula)
        if may_branch and any(self.facts.dims(arg) is None for arg in variables(args)):
            arrays = tuple(map(self.facts.is_surely_array, args))
            outlined = _outlined(formula, arrays, self._may_be_complex)
            assert outlined.body
            if any(isinstance(x, If | Loop) for x in outlined.body.graph.nodes):
                return builder.emit(outlined, args, node.position)
        return builder.copy(graph, args, self.rewrite)

    def _for_arrays(self, builder: Builder, name: str, args: tuple[Atom, ...]) -> Atom | None:
        """What can be said more plainly of values that are known to be arrays."""
        facts, emit = self.facts, builder.primitive
        if name == "like":
            known = facts.is_surely_array(args[0]) and facts.dims(args[0]) == facts.dims(args[1])
            same = facts[args[0]].shape == facts[args[1]].shape
            return args[0] if known and same else None
        if name == "zero_gradient" and facts.is_surely_array(args[0]):
            if facts[args[0]].precision is not Precision.WORKING:
                return None
            shape = self._metadata(builder, "shape", args)
            assert shape
            return emit("zeros", shape, emit("dtype", args[0]))
        if name == "fit_like" and facts.is_surely_array(args[1]):
            shape = self._metadata(builder, "shape", args[1:])
            assert shape
            return emit("unbroadcast", args[0], shape)
        if name == "times" and isinstance(args[1], Const) and cmath.isfinite(args[1].value):
            return emit("multiply", *args)
        if name == "multiply" and (gathered := self._scalars_first(builder, *args)):
            return gathered
        if name in ("add", "accumulate") and all(map(facts.is_surely_array, args)):
            for first, second in (args, args[::-1]):
                negated = builder.made_by(second, "negative")
                if negated and self._is_spare(second) and facts[second].field is Field.REAL:
                    return emit("subtract", first, *negated)
        if name == "power" and args[1] == Const(1):
            return args[0]
        if name == "as_dtype" and builder.made_by(args[1], "dtype"):
            return args[0] if facts[args[0]].field is Field.REAL else emit(name, *args)
        if name == "unbroadcast" and isinstance(args[1], Var):
            dims = facts.dims(args[0])
            return args[0] if dims is not None and dims == facts.dims(args[1]) else None
        if name == "unbroadcast" and args[1] == Const(()):
            return args[0] if facts.dims(args[0]) == () else None
        return None

    def _is_spare(self, value: Atom) -> bool:
        """Whether it is a float array that the reader will not look for."""
        is_named = isinstance(value, Var) and value.pinned
        return self.facts[value].precision is Precision.WORKING and not is_named

    def _scalars_first(self, builder: Builder, scalar: Atom, other: Atom) -> Atom | None:
        """`g * (2 * x)` as `g * 2 * x`, which goes over the array once."""
        factor, array = builder.made_by(other, "multiply") or (other, other)
        is_scalar = self.facts.dims(scalar) == () and self._is_spare(other)
        if is_scalar and factor == Const(2) and self.facts[scalar].precision is Precision.WORKING:
            return builder.primitive(
                "multiply", builder.primitive("multiply", scalar, factor), array
            )
        return None

    def _metadata(self, builder: Builder, name: str, args: tuple[Atom, ...]) -> Atom | None:
        dims = self.facts.dims(args[0]) if args else None
        if name == "ndim" and dims is not None:
            return Const(len(dims))
        if name == "size" and args[1] == Const(None):
            return builder.primitive(name, self._with_same_shape(args[0]), args[1])
        if name == "shape" and dims == ():
            return Const(())
        return super()._metadata(builder, name, args)

    def _with_same_shape(self, atom: Atom) -> Atom:
        first, *more = self.facts[atom].shape or [atom]
        if isinstance(first, Var) and not more and self.facts.is_surely_array(first):
            return first
        return super()._with_same_shape(atom)
