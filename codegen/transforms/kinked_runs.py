"""Smooth functions that are written with kinked steps.

At a kink each step has a convention of its own, and the chain rule over several of them can be
wrong although the whole is smooth: `abs` gives 0 where `x >= 0` has chosen a side. So where the
effects of such steps come together, the graph gains a branch that is taken only at the kink. It
computes those steps on both sides, and takes the derivatives of one side where the two agree.
"""

from collections.abc import Iterator, Sequence
from contextlib import suppress

from ..errors import UserError
from ..ir.builder import Builder, name_after
from ..ir.flows import ancestors, descendants
from ..ir.graph import Atom, Block, Node, Var, applications, rewired
from ..ir.liveness import prune
from .activity import data_of
from .confluences import Confluences
from .definitions import may_switch
from .indexed_steps import with_indices_first
from .lengths import may_be_length, with_squared_lengths
from .neighbours import spliced
from .one_sided import smoothed
from .settled import settled


def _with_sides(graph: Block, inputs: Sequence[Var], twice: bool) -> Block:
    seen, originals = with_indices_first(graph, twice)
    runs = Confluences(seen, descendants(seen, inputs, data_of), twice).runs()
    values: dict[Var, Atom] = {}

    def change(node: Node) -> Iterator[Node]:
        yield rewired(originals.get(node.results[0], node) if node.results else node, values)
        for value in (x for x in node.results if x in runs):
            builder, run = Builder(), runs[value]
            with suppress(UserError):  # a step without a rule is reported where that is needed
                x = values.get(run.graph.params[0], run.graph.params[0])
                known = settled(builder, run, x, twice) if run.points else None
                values[value] = known or smoothed(builder, run, values, twice)
                name_after(values[value], value)
                yield from builder.nodes

    return prune(spliced(seen, change, values)) if runs else graph


def with_smooth_runs(graph: Block, inputs: Sequence[Var], twice: bool = False) -> Block:
    """The same function, with right derivatives where it is smooth; if `twice`, second ones."""
    operations = {node.op for node in applications(graph)}
    if any(map(may_switch, operations)):
        graph = _with_sides(graph, inputs, twice)
    if twice and any(map(may_be_length, operations)):
        needed = ancestors(graph, graph.results, data_of)
        graph = with_squared_lengths(graph, needed & descendants(graph, inputs, data_of))
    return graph
