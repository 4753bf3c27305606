"""Functions of a matrix that are written with its eigenvalues and eigenvectors.

The derivative of V f(w) V^H is V (F * (V^H dA V)) V^H, with F the divided differences of f. At a
tie the cotangents of w and V cannot give it. So V is held fixed, and each factor f(w) counts as
the matrix diag(f(w)) + F * (V^H dA V), off whose diagonal F stands. The value is still computed
as it was written.
"""

from collections import ChainMap
from collections.abc import Mapping, Sequence
from contextlib import suppress

from ..errors import UserError
from ..ir.builder import Builder, keep, name_value, rewritten
from ..ir.external import External
from ..ir.flows import descendants
from ..ir.graph import Apply, Atom, Block, Const, Var, substituted
from .activity import data_of
from .covariance import Assumption, Covariance, Scaling
from .decompositions import Decomposition, call_of, decompositions, use
from .kinked_runs import with_smooth_runs
from .neighbours import piece
from .surrogates import backward_of, tangent_of, with_backward
from .ties import with_tie_checks

_AS_ROW = Const((..., None, slice(None)))
_ANY = Var()
_SAME = External(template="_0", meaning=Block((_ANY,), (), (_ANY,)))
_DENSE = External(template="as_dense(_0)", noun="operand", discrete=True, gives_array=True)
_EQUATION = External(template="product_equation(_0, _1)", noun="equation", discrete=True)
_BLURRED = External(template="blurred_chords(_0, _1, _2)", noun="blurred", discrete=True)


def with_matrix_functions(graph: Block, inputs: Sequence[Var]) -> Block:
    places = [graph.params.index(var) for var in inputs]
    for index in range(len(decompositions(graph, inputs))):
        found = decompositions(graph, inputs)[index]
        if found.method == "eigh":
            with suppress(UserError):  # a step without a rule is reported if a gradient needs it
                graph = _Products(found, descendants(graph, inputs, data_of)).rewritten(graph)
                inputs = [graph.params[i] for i in places]
    return with_tie_checks(graph, inputs)


def _holds(builder: Builder, assumptions: Sequence[Assumption], known: Mapping[Var, Atom]) -> Atom:
    values = list(dict.fromkeys(x for _, atoms in assumptions for x in atoms))
    texts = (text.format(*(f"_{values.index(x)}" for x in atoms)) for text, atoms in assumptions)
    template = " and ".join(f"({text})" for text in dict.fromkeys(texts))
    op = External(template=template, noun="is_matrix_function", discrete=True)
    return builder.emit(op, substituted(values, known))[0]


def _change(builder: Builder, a: Atom, triangle: Atom, w: Atom, v: Atom) -> Atom:
    """Zeros whose derivative is V^H dA V."""
    inner, params = Builder(), [Var(name) for name in ("a", "UPLO", "w", "v", "g")]
    _, uplo, values, vectors, g = params
    row = inner.primitive("getitem", values, _AS_ROW)
    turned = use(inner, "matrix_product", vectors, inner.primitive("first_order", g, row))
    adjoint = use(inner, "matrix_transpose", use(inner, "conj", vectors))
    full = use(inner, "matrix_product", turned, adjoint)
    is_lower = inner.primitive("equal", uplo, Const("L"))
    backward = inner.block(params, [use(inner, "fold_hermitian", full, is_lower)])
    zeros = builder.primitive("zeros_like", v)
    change = with_backward(builder, "eigenbasis", zeros, backward, [a, triangle, w, v], [0])
    name_value(change, "change")
    return change


def _values(builder: Builder, w: Atom, change: Atom) -> Atom:
    """The eigenvalues, with the diagonal of that change for their derivative."""
    inner, (matrix, g) = Builder(), (Var("change"), Var("g"))
    sizes = inner.primitive("shape", matrix)
    diagonal = inner.primitive("on_diagonal", sizes, *map(Const, (0, -2, -1)))
    gradient = use(inner, "where", diagonal, inner.primitive("getitem", g, _AS_ROW), Const(0))
    backward = inner.block([matrix, g], [gradient])
    return with_backward(builder, "eigenvalues", w, backward, [change], [0])


def _at_no_change(backward: Block) -> Block:
    """With constant zeros for its first param: a second derivative moves w and V themselves."""
    builder, (change, *rest) = Builder(), (param.twin() for param in backward.params)
    zeros = builder.primitive("zeros_like", change)
    return builder.block([change, *rest], builder.copy(backward, [zeros, *rest]))


def _product(builder: Builder, x: Atom, y: Atom, of_matrices: bool) -> Atom:
    if of_matrices:
        return use(builder, "matrix_product", x, y)
    (equation,) = builder.emit(_EQUATION, [x, y])
    return use(builder, "einsum", equation, builder.primitive("pack", x, y), Const(False))


def _mixed(builder: Builder, scaling: Scaling, x: Atom, mixing: Atom) -> Atom:
    """x, with a matrix applied along its covariant axis."""
    form = scaling.form
    if form.conjugated == (form.axis == -1):
        mixing = use(builder, "matrix_transpose", mixing)
    left, right = (x, mixing) if form.axis == -1 else (mixing, x)
    return _product(builder, left, right, not form.may_be_vector)


class _Products:
    """Gives each closed product of one `eigh` its derivative."""

    def __init__(self, found: Decomposition, active: set[Atom]) -> None:
        self._found, self._active, self._flow = found, active, Covariance(found)
        self._known: dict[Var, Atom] = {}
        self._change = Var("change")

    def rewritten(self, graph: Block) -> Block:
        return rewritten(graph, self._rewrite, self._known) if self._flow.closed else graph

    def _rewrite(self, builder: Builder, node: Apply, args: tuple[Atom, ...]) -> Sequence[Atom]:
        results, flow = keep(builder, node, args), self._flow
        if node is self._found.node:
            a, triangle = substituted(self._found.call.args, self._known)
            w, v = (builder.primitive("getitem", results[0], Const(i)) for i in (0, 1))
            self._known.update({flow.w: w, flow.v: v})
            self._known[self._change] = _change(builder, a, triangle, w, v)
        return self._closed(builder, node, results[0]) if node in flow.closed else results

    def _closed(self, builder: Builder, last: Apply, value: Atom) -> Sequence[Atom]:
        return builder.branch(
            _holds(builder, self._flow.closed[last], self._known),
            lambda arm: [self._as_matrices(arm, last, value)],
            lambda arm: [self._as_written(arm, last, value)],
        )

    def _copy(self, builder: Builder, steps: Block, w: Atom, v: Atom) -> Atom:
        flow = self._flow
        parts = {**dict.fromkeys(flow.values, w), **dict.fromkeys(flow.vectors, v)}
        return builder.copy(steps, substituted(steps.params, ChainMap(parts, self._known)))[0]

    def _as_written(self, builder: Builder, last: Apply, value: Atom) -> Atom:
        """Where the ranks are not as assumed, it is differentiated step by step, in this arm."""
        # Values of its own, so that the checks on them run only here.
        w, v = (builder.emit(_SAME, [self._known[x]])[0] for x in (self._flow.w, self._flow.v))
        again = self._copy(builder, piece([*self._flow.steps, last], last.results[0]), w, v)
        g = Var("g")
        return with_backward(builder, "product", value, Block((Var(), g), (), (g,)), [again], [0])

    def _as_matrices(self, builder: Builder, last: Apply, value: Atom) -> Atom:
        flow, inner, known = self._flow, Builder(), dict[Var, Atom]()
        products = (x for x in flow.steps if x.results[0] not in flow.functions)
        steps = piece([*products, last], last.results[0], [self._change])
        scalings = {x: flow.scalings[x] for x in steps.nodes if x in flow.scalings}
        twins, chords = [x.twin() for x in steps.params], {x: Var("chords") for x in scalings}

        def rewrite(inner: Builder, node: Apply, args: tuple[Atom, ...]) -> Sequence[Atom]:
            results = self._step(inner, node, args)
            if not (scaling := scalings.get(node)):
                return results
            x, factor = substituted([scaling.x, scaling.factor], known)
            more = _mixed(inner, scaling, x, use(inner, "multiply", chords[node], twins[0]))
            if scaling.among_others:
                changed = [inner.primitive("ones_like", y) if y == factor else y for y in args]
                changed[node.args.index(scaling.x)] = more
                (more,) = keep(inner, node, tuple(changed))
            return [use(inner, "add", results[0], more)]

        graph = inner.block([*twins, *chords.values()], inner.copy(steps, twins, rewrite, known))
        w, v = _values(builder, *substituted([flow.w, self._change], self._known)), flow.v
        args = [
            self._copy(builder, piece(flow.steps, x), w, self._known[v])
            if x in flow.functions
            else self._known[v if x in flow.vectors else x]
            for x in steps.params
        ]
        args += [self._chords(builder, scaling) for scaling in scalings.values()]
        moving = (self._active - {*flow.vectors}) | {self._change}
        places = [i for i, x in enumerate(steps.params) if x in moving]
        backward = _at_no_change(backward_of(graph, places))
        return with_backward(builder, "matrix_function", value, backward, args, places)

    def _step(self, builder: Builder, node: Apply, args: tuple[Atom, ...]) -> Sequence[Atom]:
        """The same node, but a product in a form whose gradient has no case for each rank."""
        call = call_of(node)
        if call.name not in ("matmul", "dot"):
            return keep(builder, node, args)
        given = dict(zip(node.args, args, strict=True))
        x, y = (
            given[z] if z in self._active else builder.emit(_DENSE, [given.get(z, z)])[0]
            for z in call.args
        )
        return [_product(builder, x, y, all(map(self._flow.is_matrix, call.args)))]

    def _chords(self, builder: Builder, scaling: Scaling) -> Atom:
        """The divided differences of a factor."""
        flow, inner, w = self._flow, Builder(), Var("w")
        steps = piece(flow.steps, scaling.factor)
        twins = {x: x.twin() for x in steps.params if x not in flow.values}
        (factor,) = inner.copy(steps, [twins.get(x, w) for x in steps.params])
        flat = use(inner, "reshape", factor, inner.primitive("shape", w))
        ones = inner.primitive("ones_like", w)
        heights = use(inner, "divide" if scaling.divides else "multiply", ones, flat)
        curve = inner.block([w, *twins.values()], [heights])
        args = substituted([flow.w, *twins], self._known)
        tangent = tangent_of(with_smooth_runs(curve, [w]))
        (slopes,) = builder.copy(tangent, [*args, builder.primitive("ones_like", args[0])])
        points = (args[0], *builder.copy(curve, args), slopes)
        chords = use(builder, "divided_differences", *points, *builder.emit(_BLURRED, points))
        for value, name in zip((*points[1:], chords), ("heights", "slopes", "chords"), strict=True):
            name_value(value, name)
        return chords
