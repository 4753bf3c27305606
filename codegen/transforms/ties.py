"""Makes a derivative that repeated eigenvalues or singular values leave open an error.

A factorisation's rule sees only cotangents. They do not show that its vectors were scaled by a
factor that is 0 at the tie, nor whether the tangent of a tied vector is ever used. The graph does.
"""

import copy
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import replace
from functools import cache

from ..errors import UserError
from ..ir.builder import Builder, keep, rewritten
from ..ir.external import External
from ..ir.flows import ancestors, descendants, handed_on
from ..ir.graph import Apply, Atom, Block, Const, Var, applications, reads, substituted
from ..registry.rule import Rule
from .activity import data_of
from .decompositions import Decomposition, call_of, decompositions, gives_array, use
from .definitions import with_meanings, works_entrywise
from .neighbours import piece
from .surrogates import Surrogate, tangent_of, with_backward

_MOVES = External(template="tie_moves(_0)", noun="move", discrete=True, results=2)
_HELD = External(template="_0", discrete=True)
_DOUBT = External(template="nan_if_unlike(_0, _1, _2)", noun="doubt", discrete=True)


def with_tie_checks(graph: Block, inputs: Sequence[Var]) -> Block:
    places = [graph.params.index(var) for var in inputs]
    count = len(decompositions(graph, inputs))
    for change in (_opened, _with_doubts, _checked_late):
        for index in reversed(range(count)):  # the last change hides its factorisation
            every = decompositions(graph, [graph.params[i] for i in places])
            graph = change(graph, every[index], every) if index < len(every) else graph
    return graph


def _read_by(node: Apply) -> tuple[Atom, ...]:
    """A surrogate's derivative is made of all that it reads."""
    return node.args if isinstance(node.op, Surrogate) else data_of(node)


def _escapes(graph: Block, found: Decomposition) -> bool:
    """Whether its results are handed on as one tuple."""
    (whole,) = found.node.results
    readers = (x for x in applications(found.later) if whole in data_of(x))
    ends = {*graph.results, *(source for source, _ in handed_on(graph))}
    return whole in ends or any(x.results[0] not in found.parts for x in readers)


def _opened(graph: Block, found: Decomposition, _: Sequence[Decomposition]) -> Block:
    """Takes apart a tuple of results that is handed on, if its values may be read from it later."""
    if found.place is None or not _escapes(graph, found):
        return graph
    assert isinstance(found.call.op, Rule)
    fields, read = found.call.op.outputs, {*reads(graph.nodes), *graph.results}
    holders = descendants(graph, found.node.results, data_of)
    if not any(
        found.place_read_by(x) == found.place and x.args[0] in holders and x.results[0] in read
        for x in applications(graph)
    ):
        return graph

    def rewrite(builder: Builder, node: Apply, args: tuple[Atom, ...]) -> Sequence[Atom]:
        results = keep(builder, node, args)
        if node is not found.node:
            return results
        items = (builder.primitive("getitem", results[0], Const(i)) for i in range(len(fields)))
        return [
            builder.primitive("named_outputs", builder.primitive("pack", *items), Const(fields))
        ]

    return rewritten(graph, rewrite, {})


def _products(graph: Block, values: set[Atom], vectors: set[Atom]) -> dict[Apply, set[Atom]]:
    """The nodes that do more than add something of the values to something of the vectors."""
    found = {}
    for node in applications(graph):
        args = _read_by(node)
        others = (vectors.intersection(args[:i] + args[i + 1 :]) for i in range(len(args)))
        factors = {x for x, rest in zip(args, others, strict=True) if x in values and rest}
        if factors and call_of(node).name not in ("add", "subtract"):
            found[node] = factors.intersection(data_of(node))
    return found


def _with_doubts(graph: Block, found: Decomposition, every: Sequence[Decomposition]) -> Block:
    """Gives NaN to the derivative of what scales the vectors, where it changes as a tie parts."""
    alike = [x for x in every if x.matrix == found.matrix]
    vectors = descendants(graph, [var for x in alike for var in x.vectors], _read_by)
    products = _products(graph, descendants(graph, found.values, data_of), vectors)
    if not products:
        return graph
    feeds = ancestors(graph, set[Atom]().union(*products.values()), data_of)
    # Not round a loop, through which the values themselves may come from earlier vectors.
    nearby = set[Atom]().union(*(descendants(x.later, x.vectors, _read_by) for x in alike))
    turning = descendants(graph, [var for x in alike for var in x.vectors], data_of)
    plain, steps = set[Atom](found.values), list[Apply]()
    for node in applications(found.later):
        is_plain = not plain.isdisjoint(data_of(node)) and nearby.isdisjoint(_read_by(node))
        if is_plain and gives_array(node, plain):
            plain.update(node.results)
            steps.append(node)
    leaving = {x for x, target in handed_on(graph) if x in plain and target in feeds}
    known: dict[Var, Atom] = {}

    def doubted(builder: Builder, value: Atom, factor: Atom, always: bool = True) -> Atom:
        source = piece(steps, factor)
        (spectrum,) = [x for x in source.params if x in found.values][:1]
        source = piece(steps, factor, [spectrum])
        with suppress(UserError):  # a step without a rule is reported if a gradient needs it
            backward, args = _doubting(source, always), substituted(source.params, known)
            return with_backward(builder, "tied", value, backward, [*args, value], [len(args)])
        return value

    def rewrite(builder: Builder, node: Apply, args: tuple[Atom, ...]) -> Sequence[Atom]:
        matters = node.results[0] not in plain and (node in products or node.results[0] in feeds)
        factors = [x for x in dict.fromkeys(data_of(node)) if matters and x in plain]
        # The entries of scaled vectors that are then discarded do no harm.
        if factors and works_entrywise(node) and not turning.isdisjoint(node.args):
            (out,) = keep(builder, node, args)
            for factor in factors:
                out = doubted(builder, out, factor, always=False)
            return [out]
        changed = {x: doubted(builder, substituted([x], known)[0], x) for x in factors}
        results = keep(builder, node, tuple(map(changed.get, node.args, args)))
        if node.results[0] in leaving:
            known[node.results[0]] = results[0]
            return [doubted(builder, results[0], node.results[0])]
        return results

    return rewritten(graph, rewrite, known)


def _doubting(source: Block, always: bool) -> Block:
    """A backward that multiplies g by NaN where a function of the values sees a tie part."""
    builder, params, g = Builder(), [param.twin() for param in source.params], Var("g")
    tangent = tangent_of(source)
    moved = [builder.copy(tangent, [*params, x])[0] for x in builder.emit(_MOVES, params[:1])]
    (doubt,) = builder.emit(_DOUBT, [*moved, *builder.copy(source, params)])
    gradient = use(builder, "times", g, doubt)
    if always:  # as a term too, since a zero of g absorbs a factor
        gradient = use(builder, "add", gradient, use(builder, "subtract", doubt, Const(1)))
    return builder.block([*params, Var("scaled"), g], [gradient])


@cache
def _leaving_tangents_unchecked(rule: Rule) -> Rule:
    """The same rule, without the checks on its cotangents, which become those on its tangents."""
    backward, other = rule.formulas.backward, copy.copy(rule)
    assert backward

    def rewrite(builder: Builder, node: Apply, args: tuple[Atom, ...]) -> Sequence[Atom]:
        is_early = node.op.known_as == "tie_check" and builder.made_by(args[0], "getitem")
        return args[:1] if is_early else keep(builder, node, args)

    unchecked = rewritten(backward, rewrite, {})
    other.formulas = replace(rule.formulas, backward=unchecked, tangent=None)
    return other


def _checked_late(graph: Block, found: Decomposition, _: Sequence[Decomposition]) -> Block:
    """Checks a tangent where it leaves the arrays made from the vectors, not at the vectors."""
    if found.place is None or _escapes(graph, found):
        return graph
    arrays = set[Atom](found.parts)
    ends = {*graph.results, *(source for source, _ in handed_on(graph))}
    for node in (x for x in applications(found.later) if not arrays.isdisjoint(_read_by(x))):
        if gives_array(node, arrays):
            arrays.update(node.results)
        else:
            ends.update(data_of(node))
    known, spectrum = dict[Var, Atom](), Var()

    def inner(builder: Builder, node: Apply, args: tuple[Atom, ...]) -> Sequence[Atom]:
        if isinstance(node.op, Rule) and node.op is found.call.op:
            return builder.emit(_leaving_tangents_unchecked(node.op), args, node.position)
        return keep(builder, node, args)

    def rewrite(builder: Builder, node: Apply, args: tuple[Atom, ...]) -> Sequence[Atom]:
        if node is found.node:
            (whole,) = with_meanings(builder, node, args, inner)
            values = builder.primitive("getitem", whole, Const(found.place))
            (known[spectrum],) = builder.emit(_HELD, [values])
            return [whole]
        results = keep(builder, node, args)
        if node.results[0] in arrays and node.results[0] in ends:
            singular = Const(found.method == "svd")
            return [use(builder, "tie_check", results[0], known[spectrum], singular)]
        return results

    return rewritten(graph, rewrite, known)
