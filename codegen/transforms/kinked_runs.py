"""Smooth functions that are written with kinked steps.

At a kink each step has a convention of its own, and the chain rule over several of them can be
wrong although the whole is smooth: `abs` gives 0 where `x >= 0` has chosen a side. So where the
effects of such steps come together, the graph gains a branch that is taken only at the kink. It
computes those steps on both sides, and takes the derivatives of one side where the two agree.
"""

from collections.abc import Iterator, Sequence
from contextlib import suppress

from ..errors import UserError
from ..ir.builder import Builder, keep, name_after, rewritten
from ..ir.flows import descendants
from ..ir.graph import Apply, Atom, Block, If, Node, Var, applications, rewired, spliced, walk
from ..ir.liveness import prune
from ..ir.primitives import PRIMITIVES
from .activity import data_of
from .confluences import Confluences
from .definitions import definition, ingredients, may_be_length, may_switch
from .indexed_steps import with_indices_first
from .lengths import may_be_root, with_squared_lengths
from .one_sided import constant_step, smoothed
from .settled import settled
from .shortcuts import Shortcuts, with_appends_last, with_limit

_SORT = PRIMITIVES["sort"]
_ORDER = constant_step("np.argsort(_0, _1, kind='stable')", "order")


def _with_sides(graph: Block, inputs: Sequence[Var], twice: bool) -> Block:
    seen, originals = with_indices_first(with_appends_last(graph), twice)
    active = descendants(seen, inputs, data_of)
    runs = Confluences(seen, active, twice).runs()
    limits = Shortcuts(seen, active, runs, twice).found
    values: dict[Var, Atom] = {}

    def change(node: Node) -> Iterator[Node]:
        yield rewired(originals.get(node.results[0], node) if node.results else node, values)
        for value in (x for x in node.results if x in runs or x in limits):
            builder = Builder()
            with suppress(UserError):  # a step without a rule is reported where that is needed
                if value in limits:
                    values[value] = with_limit(builder, limits[value], values)
                else:
                    run = runs[value]
                    x = values.get(run.graph.params[0], run.graph.params[0])
                    known = settled(builder, run, x, twice) if run.points else None
                    values[value] = known or smoothed(builder, run, values, twice)
                name_after(values[value], value)
                yield from builder.nodes

    return prune(spliced(seen, change, values)) if runs or limits else graph


def with_smooth_runs(graph: Block, inputs: Sequence[Var], twice: bool = False) -> Block:
    """The same function, with right derivatives where it is smooth; if `twice`, second ones."""
    operations = {node.op for node in applications(graph)}
    if any(map(may_switch, operations)) or any(isinstance(x, If) for x in walk(graph.nodes)):
        graph = _with_sides(graph, inputs, twice)
    if any(map(may_be_length if twice else may_be_root, operations)):
        graph = with_squared_lengths(graph, inputs, twice)
    return graph


def with_fixed_orders(graph: Block) -> Block:
    """For a second derivative, which needs each of the entries that tie in a sort to keep its rank.

    The first derivative shares theirs evenly, but the product of two such means is wrong.
    """

    def rewrite(builder: Builder, node: Apply, args: tuple[Atom, ...]) -> Sequence[Atom]:
        if node.op is _SORT:
            (order,) = builder.emit(_ORDER, args[:2])
            return [builder.primitive("take_along_axis", args[0], order, args[1])]
        if _SORT in ingredients(node.op) and (body := definition(node.op)):
            return builder.copy(body, args, rewrite)[: len(node.results)]
        return keep(builder, node, args)

    sorts = any(_SORT in ingredients(node.op) for node in applications(graph))
    return rewritten(graph, rewrite, {}) if sorts else graph
