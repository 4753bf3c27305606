"""Derivatives of smooth functions of a length, such as `norm(x)**2`, where the length is 0.

There a length r has slope 0 by convention, so the chain rule loses the term f''(0) r**2 / 2 of any
f(r) that starts flat. The graph gains that term, with r**2 as the sum of squares that it is.
That matters only to second derivatives, unless r is the root of something else, as in `sqrt(x)**2`.
"""

import math
from collections.abc import Collection, Iterator, Sequence
from contextlib import suppress
from dataclasses import replace
from functools import lru_cache, partial

from ..errors import UserError
from ..ir.builder import Builder
from ..ir.flows import ancestors, descendants
from ..ir.graph import (
    Apply,
    Atom,
    Block,
    Const,
    If,
    Node,
    Operation,
    Var,
    applications,
    operands,
    rewired,
    spliced,
    substituted,
    variables,
    walk,
)
from ..ir.liveness import prune
from ..ir.primitives import Discard, Kind, Primitive, primitive_name
from .activity import data_of
from .definitions import (
    ingredients,
    is_elementwise,
    lengths_in,
    may_be_length,
    open_up,
    opened,
    works_entrywise,
)
from .neighbours import Layout
from .one_sided import ANY_EQUAL, TOLERANCE, along, constant_step
from .settled import values_at
from .shortcuts import Shortcut, with_limit
from .switches import Print, Switches

_WEIGHING = ("add", "divide", "maximum", "mean")
_LONGEST_RUN, _LONGEST_SUM = 32, 8
_FLAT = constant_step("(np.abs(_0) <= _1 * np.abs(_2)) & np.isfinite(_2)", "flat")
_ARE_VECTORS = constant_step(
    "np.ndim(_0) == 1 == np.ndim(_1) > np.ndim(_2) and np.isrealobj(_2)", "are_vectors"
)
_WEIGHT = constant_step("np.where((_0 == 0) & _1, _2 / 2, 0)", "weight")


def may_be_root(op: Operation) -> bool:
    return "sqrt" in lengths_in(op) and is_elementwise(op)


def _is_product(op: Operation) -> bool:
    """Whether it is one that gives the sum of the products of two vectors' entries."""
    steps = ingredients(op)
    return any(x.takes_sparse for x in steps) and all(x.linear or moves_entries(x) for x in steps)


def moves_entries(op: Primitive) -> bool:
    kinds = (Kind.VIEW, Kind.PART, Kind.CONTAINER, Kind.STATIC, Kind.PREDICATE)
    selects = op.transpose or (op.linear and op.discards is Discard.SKIPS)
    return op.keeps_entries or bool(selects) or op.kind in kinds


def _square(builder: Builder, node: Apply, squares: dict[Atom, Atom]) -> Atom | None:
    """The square of a primitive's result, if that is a length."""
    name, args, emit = primitive_name(node.op), node.args, builder.primitive

    def squared(x: Atom) -> Atom:
        return emit("add", emit("square", x), squares[x]) if x in squares else emit("square", x)

    def of_complex(inner: Builder) -> Sequence[Atom]:
        parts = (inner.primitive("square", inner.primitive(x, *args)) for x in ("real", "imag"))
        return [inner.primitive("add", *parts)]

    if name == "sqrt":
        return args[0]
    if name == "hypot":
        return emit("add", *map(squared, args))
    if name == "euclidean_norm":
        return emit("sum", squared(args[0]), args[1], Const(None), args[2])
    if name == "abs":  # a real one has two sides, and is dealt with as a switch
        zeros = [emit("zeros_like", *args)]
        return builder.branch(emit("iscomplexobj", *args), of_complex, lambda _: zeros)[0]
    if (
        type(node.op) is Primitive
        and data_of(node)
        and args[0] in squares
        and moves_entries(node.op)
    ):
        return builder.emit(node.op, [squares[args[0]], *args[1:]])[0]
    return None


def _with_squares(block: Block, squares: dict[Atom, Atom]) -> Builder:
    builder = Builder()
    for node in block.nodes:
        if isinstance(node, If):
            arms = [(_with_squares(x, squares), x.results) for x in (node.then, node.orelse)]
            places = [i for i in range(len(node.results)) if any(x[i] in squares for _, x in arms)]
            then, orelse = (
                arm.block(
                    (),
                    [*x, *(squares.get(x[i]) or arm.primitive("zeros_like", x[i]) for i in places)],
                )
                for arm, x in arms
            )
            more = {node.results[i]: Var() for i in places}
            node = If(node.condition, then, orelse, (*node.results, *more.values()))
            squares.update(more.items())
        builder.add(node)
        if isinstance(node, Apply) and (square := _square(builder, node, squares)):
            squares[node.results[0]] = square
    return builder


@lru_cache(maxsize=4096)
def _squared(step: Block) -> Block | None:
    """The graph of the square of a step's result, if that is a length."""
    squares: dict[Atom, Atom] = {}
    builder = _with_squares(step, squares)
    square = squares.get(step.results[0])
    return prune(builder.block(step.params, [square])) if square else None


def _is_square(
    value: Atom, layout: Layout, active: Collection[Atom], depth: int = _LONGEST_SUM
) -> bool:
    """Whether it is seen to be a weighted sum of squares, which has no slope where it is 0."""
    node = layout.producers.get(value)
    if isinstance(value, Const):
        return not isinstance(value.value, int | float) or value.value >= 0
    if not (depth and isinstance(node, Apply) and value in active):
        return False
    steps, data = ingredients(node.op), data_of(node)
    names, is_twice = {x.name for x in steps}, len(data) == 2 and data[0] == data[1]
    powers = (x.args[1] for x in applications(opened(node)) if x.op.name == "power")
    if names == {"square"} or (names == {"power"} and Const(2) in powers):
        return True
    if is_twice and ("multiply" in names or _is_product(node.op)):
        return True
    terms = data if "add" in names else [x for x in data if x in active]
    is_sum = all(x.linear or x.name in _WEIGHING or moves_entries(x) for x in steps)
    is_sum &= bool(steps) and "negative" not in names
    return is_sum and all(_is_square(x, layout, active, depth - 1) for x in terms)


def under_root(node: Node, layout: Layout, active: Collection[Atom]) -> Var | None:
    """What a step takes the root of, if that may pass through 0 with a slope."""
    data = [*variables(data_of(node))] if isinstance(node, Apply) and may_be_root(node.op) else []
    return data[0] if len(data) == 1 and not _is_square(data[0], layout, active) else None


class _Lengths:
    """Follows each length through the elementwise steps, up to where it leaves them."""

    def __init__(self, graph: Block, active: Collection[Atom], twice: bool) -> None:
        self._active, self._twice = active, twice
        self._layout, self._print_of = Layout(graph), Switches(graph, active).print_of
        self._under = partial(under_root, layout=self._layout, active=active)
        self._lengths: set[Atom] = set()
        self._within: dict[Atom, list[Print]] = {}
        self._depths: dict[Atom, int] = {}
        self.values: dict[Var, Atom] = {}
        for node in walk(graph.nodes):
            if not isinstance(node, Apply) or node.results[0] not in active or node.op.has_effect:
                continue
            result, sources = node.results[0], [x for x in node.args if self._goes_on(x)]
            if self._is_length(node):
                self._lengths.add(result)
                self._within[result], self._depths[result] = [self._print_of(result)], 0
            elif sources and works_entrywise(node):
                self._within[result] = list({y: None for x in sources for y in self._within[x]})
                self._depths[result] = 1 + max(self._depths[x] for x in sources)

    def _goes_on(self, value: Atom) -> bool:
        return self._depths.get(value, _LONGEST_RUN) < _LONGEST_RUN

    def _is_length(self, node: Apply) -> bool:
        if may_be_length(node.op):
            return bool((self._twice or self._under(node)) and _squared(opened(node)))
        data, steps = list(variables(data_of(node))), ingredients(node.op)
        rearranges = all(moves_entries(x) or x.name == "add" for x in steps) and (
            all(x.keeps_entries for x in steps) or not works_entrywise(node)
        )
        return len(data) == 1 and data[0] in self._lengths and bool(steps) and rearranges

    def _stays(self, value: Atom, user: Node | None) -> bool:
        inside = user is not None and works_entrywise(user) and user.results[0] not in self._lengths
        return inside and self._goes_on(value)

    def _square_of(self, builder: Builder, length: Atom) -> Atom:
        node = self._layout.producers[length]
        assert isinstance(node, Apply)
        if may_be_length(node.op) and (graph := _squared(opened(node))):
            return builder.copy(graph, substituted(node.args, self.values))[0]
        (source,) = variables(data_of(node))
        moved, counts = (
            open_up(builder, node, substituted(node.args, {source: x}))[0]
            for x in (self._square_of(builder, source), builder.primitive("ones_like", source))
        )
        # An entry that is the sum of several lengths has no such square.
        return builder.primitive(
            "where", builder.primitive("less", counts, Const(2)), moved, Const(0)
        )

    def _is_needed(self, builder: Builder, length: Atom) -> Atom:
        """Code for real values has nothing of what only a complex `abs` needs."""
        node = self._layout.producers[length]
        assert isinstance(node, Apply)
        names, (first, *_) = lengths_in(node.op), variables(data_of(node))
        if not names:
            return self._is_needed(builder, first)
        return builder.primitive("iscomplexobj", first) if names == {"abs"} else Const(True)

    def _with_term(self, builder: Builder, value: Var, total: Atom, length: Print) -> Atom:
        def is_on_the_way(var: Var) -> bool:
            within = length in self._within.get(var, ())
            return within and self._goes_on(var) and var not in self._lengths

        nodes = self._layout.leading_to(value, is_on_the_way, 4 * _LONGEST_RUN)
        run = self._layout.cut(nodes, value)
        moving = [x for x in run.params if x in self._lengths and self._print_of(x) == length]
        if not moving:
            return total
        own, params = Builder(), [Var() for _ in run.params]
        graph = own.block(params, own.copy(run, params, open_up))
        graph = along(graph, [params[run.params.index(x)] for x in moving], order=2)

        others = (0 if x in moving else 0.7 + i / 9 for i, x in enumerate(run.params))
        numbers, root = [*others, *[1] * len(moving)], self._layout.producers[moving[0]]
        if not self._twice:  # most roots are not flattened, and their code is to stay plain
            _, slope, curvature = values_at(graph, numbers)
            if not abs(slope) < 1e-9 * abs(curvature) < math.inf:
                return total
        elif (square := self._under(root)) and total is value and values_at(graph, numbers)[1] == 0:
            # Its curvature in what is under the root would take four derivatives in the length.
            whole = self._layout.cut({*nodes, root}, value)
            whole = replace(whole, params=tuple(dict.fromkeys([square, *whole.params])))
            return with_limit(builder, Shortcut(whole, 1, (square, Const(0))), self.values)

        def at_zero(inner: Builder) -> Sequence[Atom]:
            ones = [inner.primitive("ones_like", x) for x in moving]
            _, slope, curvature = inner.copy(graph, [*run.params, *ones])
            (tolerance,) = inner.emit(TOLERANCE, [value])
            (flat,) = inner.emit(_FLAT, [slope, tolerance, curvature])
            (weight,) = inner.emit(_WEIGHT, [moving[0], flat, curvature])
            term = inner.primitive("times", weight, self._square_of(inner, moving[0]))
            return [inner.primitive("add", total, term)]

        (test,) = builder.branch(
            self._is_needed(builder, moving[0]),
            lambda inner: inner.emit(ANY_EQUAL, [moving[0], Const(0)]),
            lambda _: [Const(0)],
        )
        return builder.branch(test, at_zero, lambda _: [total])[0]

    def change(self, node: Node) -> Iterator[Node]:
        """Only what leaves a run has the term, so that no later step of the run counts it twice."""
        leaving = (x for x in variables(operands(node)) if not self._stays(x, node))
        yield rewired(node, {x: self.values[x] for x in leaving if x in self.values})
        for value in (x for x in node.results if self._depths.get(x)):
            if all(self._stays(value, user) for user in self._layout.users[value]):
                continue
            builder, total = Builder(), self.values.get(value, value)
            with suppress(UserError):  # a step without a rule is reported where that is needed
                for length in self._within[value]:
                    total = self._with_term(builder, value, total, length)
                self.values[value] = total
                yield from builder.nodes

    def as_sum(self, node: Node) -> Iterator[Node]:
        """A product of two vectors of the same lengths, as in `n @ n`, goes entry by entry."""
        lengths = [{*self._within.get(x, ())} for x in operands(node)]
        is_pair = isinstance(node, Apply) and len(lengths) == 2 and lengths[0] & lengths[1]
        if not (isinstance(node, Apply) and is_pair and _is_product(node.op)):
            yield node
            return
        builder, whole = Builder(), replace(node, results=(Var(),))
        builder.add(whole)
        (are_vectors,) = builder.emit(_ARE_VECTORS, [*node.args, *whole.results])
        inner = builder.arm(are_vectors, True)
        terms = inner.primitive("multiply", *node.args)
        then = inner.block(
            (), [inner.primitive("sum", terms, Const(None), Const(None), Const(False))]
        )
        yield from builder.nodes
        yield If(are_vectors, then, Block((), (), whole.results), node.results)


def with_squared_lengths(graph: Block, inputs: Sequence[Var], twice: bool) -> Block:
    def lengths_of(graph: Block) -> _Lengths:
        needed = ancestors(graph, graph.results, data_of)
        return _Lengths(graph, needed & descendants(graph, inputs, data_of), twice)

    lengths = lengths_of(graph)
    if any(_is_product(x.op) for x in applications(graph)):
        lengths = lengths_of(graph := spliced(graph, lengths.as_sum, {}))
    return spliced(graph, lengths.change, lengths.values)
