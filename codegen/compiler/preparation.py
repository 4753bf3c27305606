"""The changes to a function's graph that come before any derivative is taken."""

from collections.abc import Sequence

from ..ir.graph import Block, Var, applications
from ..targets.request import Request
from ..transforms.distant_kinks import with_kink_flag
from ..transforms.hoisting import with_hoisted_views
from ..transforms.kinked_runs import with_fixed_orders, with_smooth_runs
from ..transforms.matrix_functions import with_matrix_functions
from ..transforms.parts import with_paths
from ..transforms.solvers import with_solvers
from ..transforms.spans import with_spans
from .derivatives import acts
from .detours import refusing_detours


def _inputs(graph: Block, places: Sequence[int]) -> list[Var]:
    return [graph.params[i] for i in places]


def for_derivatives(graph: Block, places: Sequence[int], twice: bool) -> Block:
    """Makes the derivatives in the params at these places right; if `twice`, the second too."""
    graph = with_solvers(graph)
    graph = with_matrix_functions(graph, _inputs(graph, places))
    return with_smooth_runs(graph, _inputs(graph, places), twice)


def prepared(request: Request, twice: bool = False) -> Block:
    """The same, and what makes them quick."""
    places = [i for i, x in enumerate(request.reading.parameters) if x.name in request.wrt]
    graph = refusing_detours(request.reading.graph, _inputs(request.reading.graph, places))
    if not any(map(acts, applications(graph))):
        graph = with_kink_flag(graph, _inputs(graph, places), twice)
    graph = for_derivatives(graph, places, twice)
    graph = with_fixed_orders(graph) if twice else graph
    return with_paths(with_hoisted_views(with_spans(graph, _inputs(graph, places))))
