"""The changes to a function's graph that come before any derivative is taken."""

from ..ir.graph import Block, Var
from ..transforms.hoisting import with_hoisted_views
from ..transforms.kinked_runs import with_smooth_runs
from ..transforms.matrix_functions import with_matrix_functions
from ..transforms.parts import with_paths
from ..transforms.solvers import with_solvers
from ..transforms.spans import with_spans
from .requests import Request


def prepared(request: Request, twice: bool = False) -> Block:
    """If `twice`, second derivatives are to be right as well."""
    places = [i for i, x in enumerate(request.reading.parameters) if x.name in request.wrt]

    def inputs(graph: Block) -> list[Var]:
        return [graph.params[i] for i in places]

    graph = with_solvers(request.reading.graph)
    graph = with_matrix_functions(graph, inputs(graph))
    graph = with_smooth_runs(graph, inputs(graph), twice)
    return with_paths(with_hoisted_views(with_spans(graph, inputs(graph))))
