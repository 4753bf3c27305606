"""Code that computes a run of steps on each side of a kink, to see whether it is one."""

from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import partial, reduce

from ..ir.builder import Builder, keep, name_value
from ..ir.external import External, constant_python
from ..ir.graph import Apply, Atom, Block, Const, Node, Var, substituted, variables, walk
from ..ir.liveness import prune
from ..ir.primitives import Kind, Primitive
from .definitions import may_switch, open_up, opened
from .switches import compared
from .tangents import Tangents

constant_step = partial(constant_python, fresh=True)
ANY_EQUAL = constant_step("np.count_nonzero(_0 == _1)", "ties")
TOLERANCE = constant_step("np.finfo(np.result_type(_0, 1.0)).eps ** 0.75", "tolerance")
# An infinite slope gives NaN here, and so agrees with none.
AGREE = constant_step("np.abs(_0 - _1) / _2 - np.abs(_0) - _3 <= 0", "agree")
_SIZES = [constant_step(x, "size") for x in ("np.abs(_0)", "np.abs(_0) + np.abs(_1)")]
_BOTH = constant_step("_0 & _1", "agree")
_SIGN = constant_step("np.sign(_0)", "side")
_SIGN_BIT = constant_step("np.copysign(1, _0)", "side")
# Unlike from entry to entry, so that the kinks of several entries cannot cancel in a sum.
_UNEVEN = constant_step(
    "2 + np.cos(_1 * np.arange(1, np.size(_0) + 1)).reshape(np.shape(_0))", "direction"
)
# Stands for the tangent of its argument, until there is one.
_RATE = constant_step("_0", "rate")


@dataclass(frozen=True)
class Run:
    """Steps that lead to one value. `moving` numbers the inputs that move, alike if they are equal.

    The `sided` steps take a side, and one of the `tests` is at its kink whenever any of them is.
    The conventions give way where the sides agree in the derivatives up to `order`.
    """

    graph: Block
    moving: Mapping[Var, int]
    sided: Collection[Node]
    tests: Sequence[Apply]
    is_elementwise: bool
    order: int
    points: Sequence[float]  # all its kinks, if it is a function of one value and they are known


def _on_a_side(builder: Builder, node: Apply, args: tuple[Atom, ...]) -> Sequence[Atom]:
    """A primitive that settles a tie by the way that its arguments move."""
    name, emit = node.op.name, builder.primitive
    if not (isinstance(node.op, Primitive) and node.op.switches):
        return keep(builder, node, args)

    def test(name: str) -> Atom:
        rates = (builder.emit(_RATE, [x])[0] for x in args)
        return emit("where", emit("equal", *args), emit(name, *rates), emit(name, *args))

    def side(inner: Builder, x: Atom, op: External = _SIGN) -> Atom:
        (rate,) = inner.emit(_RATE, [x])
        moved = inner.primitive("where", inner.primitive("equal", x, Const(0)), rate, x)
        return inner.emit(op, [x if isinstance(x, Const) else moved])[0]

    def of_complex(inner: Builder) -> Sequence[Atom]:
        return keep(inner, node, (inner.primitive("copy", *args),))

    def of_real(inner: Builder) -> Sequence[Atom]:
        sign = side(inner, args[0])
        return [sign if name == "sign" else inner.primitive("multiply", sign, args[0])]

    if node.op.kind is Kind.PREDICATE:
        return [test(name)]
    if name == "copysign":
        sign = emit("multiply", side(builder, args[0]), side(builder, args[1], _SIGN_BIT))
        return [emit("multiply", sign, args[0])]
    if name in ("abs", "sign"):
        return builder.branch(emit("iscomplexobj", *args), of_complex, of_real)
    return [emit("where", test("greater" if "max" in name else "less"), *args)]


def _with_tangents(graph: Block, moving: Sequence[Var], tangents: Sequence[Var]) -> Block:
    """The graph, with the tangent of its last result too. `tangents` are among its params."""
    builder, forward = Builder(), Tangents(dict(zip(moving, tangents, strict=True)), True)
    results = forward.copy(builder, graph, graph.params)
    whole = builder.block(graph.params, [*results, forward.or_zeros(builder, results[-1])])
    values: dict[Var, Atom] = {}

    def with_rates(inner: Builder, node: Apply, args: tuple[Atom, ...]) -> Sequence[Atom]:
        if node.op is not _RATE:
            return keep(inner, node, args)
        rate = forward.of.get(node.args[0], Const(0))
        return [values.get(rate, rate) if isinstance(rate, Var) else rate]

    builder = Builder()
    results = builder.copy(whole, graph.params, with_rates, values)
    return forward.finish(builder.block(graph.params, results))


def along(graph: Block, moving: Sequence[Var], order: int) -> Block:
    """Also takes a direction for each moving param, and gives the value, slope and curvature."""
    directions = [Var() for _ in moving]
    graph = Block((*graph.params, *directions), graph.nodes, graph.results)
    for _ in range(order):
        graph = _with_tangents(graph, moving, directions)
    return graph


def on_sides(run: Run, order: int) -> Block:
    """The run as `along` gives it, in which each tie goes the way of the direction."""

    def rewrite(builder: Builder, node: Apply, args: tuple[Atom, ...]) -> Sequence[Atom]:
        is_sided = node in run.sided
        # One side may be undefined at the kink, which is no fault of the function's.
        node = replace(node, position=node.position and replace(node.position, quiet=True))
        if not is_sided:
            return open_up(builder, node, args)
        inner, params = Builder(), [Var() for _ in args]
        given = tuple(x if isinstance(x, Const) else y for x, y in zip(args, params, strict=True))
        step = inner.block(params, open_up(inner, node, given, may_switch))
        builder.visit(node.position)
        return builder.copy(step, args, _on_a_side)

    builder, params = Builder(), [Var() for _ in run.graph.params]
    graph = prune(builder.block(params, builder.copy(run.graph, params, rewrite)))
    moving = [new for old, new in zip(run.graph.params, params, strict=True) if old in run.moving]
    return along(graph, moving, order)


def any_equal(builder: Builder, ties: Sequence[tuple[Atom, Atom]]) -> Atom:
    """Whether any of these pairs of real numbers meet."""
    pair, *others = ties
    (found,) = builder.branch(
        builder.primitive("iscomplexobj", pair[isinstance(pair[0], Const)]),
        lambda _: [Const(0)],
        lambda inner: inner.emit(ANY_EQUAL, pair),
    )
    return builder.primitive("add", found, any_equal(builder, others)) if others else found


def tied_pairs(
    builder: Builder, tests: Sequence[Apply], values: Mapping[Var, Atom]
) -> list[tuple[Atom, Atom]]:
    """The pairs that these steps compare, or none if a branch hides one."""
    in_reach: dict[tuple[Atom, Atom], bool] = {}

    def note(inner: Builder, node: Apply, args: tuple[Atom, ...]) -> Sequence[Atom]:
        for pair in compared(node.op, args):
            if any(isinstance(x, Var) for x in pair):
                known = outside.union(*(x.results for x in builder.nodes))
                in_reach[pair] = known.issuperset(variables(pair))
        return keep(inner, node, args)

    for step in tests:
        outside = set(variables(substituted(step.args, values)))
        builder.copy(opened(step), substituted(step.args, values), note)
    return list(in_reach) if all(in_reach.values()) else []


def with_gradient_of(builder: Builder, model: Atom, value: Atom) -> Atom:
    """The function's own value, to the last bit, whose gradient goes to the model."""
    return builder.primitive("item_of", model, Const(...), value)


def _one_side(builder: Builder, graph: Block, args: Sequence[Atom], word: str) -> Sequence[Atom]:
    known = len(builder.nodes)
    results = builder.copy(graph, args)
    names = dict(zip(results, ("value", "slope", "curvature"), strict=False))
    for var in (x for node in walk(builder.nodes[known:]) for x in node.results):
        name = names.get(var) or var.name * var.pinned
        var.name, var.pinned = name and f"{name}_{word}", var in names
    return results


def _smooth(builder: Builder, value: Atom, ahead: Sequence[Atom], behind: Sequence[Atom]) -> Atom:
    """Where both sides have this value, and the same derivatives."""
    (tolerance,) = builder.emit(TOLERANCE, [value])
    (size,) = builder.emit(_SIZES[len(ahead) - 2], ahead[1:])
    # The two sides move in opposite directions, so equal slopes have opposite signs.
    sides = [(ahead[0], value), (behind[0], value)]
    sides += [
        (ahead[1], builder.primitive("negative", behind[1])),
        *zip(ahead[2:], behind[2:], strict=True),
    ]
    tests = (builder.emit(AGREE, [*pair, tolerance, size])[0] for pair in sides)
    smooth = reduce(lambda *pair: builder.emit(_BOTH, pair)[0], tests)
    name_value(smooth, "smooth", pinned=True)
    return smooth


def smoothed(builder: Builder, run: Run, values: Mapping[Var, Atom], twice: bool) -> Atom:
    """The run's value, with the derivatives of one side wherever the other side has them too.

    `values` has what stands for a value of the function by now. With `twice` the curvatures
    may still differ, and then their mean is taken.
    """
    graph, (value,) = on_sides(run, run.order), run.graph.results

    def direction(inner: Builder, var: Var) -> Atom:
        number = Const(round((run.moving[var] + 1) ** -0.3, 6))  # no simple ratio between any two
        if not run.is_elementwise:
            return inner.emit(_UNEVEN, [values.get(var, var), number])[0]
        ones = inner.primitive("ones_like", values.get(var, var))
        return inner.primitive("multiply", number, ones) if run.moving[var] else ones

    def at_kink(inner: Builder) -> Sequence[Atom]:
        args = [values.get(x, x) for x in run.graph.params]
        for place in (i for i, x in enumerate(run.graph.params) if x in run.moving):
            args[place] = inner.primitive("asarray", args[place])  # Python's numbers may raise
        forth = [direction(inner, x) for x in run.graph.params if x in run.moving]
        ahead = _one_side(inner, graph, [*args, *forth], "ahead")
        back = [inner.primitive("negative", x) for x in forth]
        behind = _one_side(inner, graph, [*args, *back], "behind")
        sided = ahead[0]
        if twice and run.order == 1:
            sided = inner.primitive("divide", inner.primitive("add", sided, behind[0]), Const(2))
        chosen = inner.primitive("where", _smooth(inner, value, ahead, behind), sided, value)
        return [with_gradient_of(inner, chosen, value)]

    ties = tied_pairs(builder, run.tests, values)
    test = any_equal(builder, ties) if ties else Const(True)
    return builder.branch(test, at_kink, lambda _: [value])[0]
