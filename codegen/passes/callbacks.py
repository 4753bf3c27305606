"""The typed graph of a function that a solver calls."""

from ..ir.calls import Callback
from ..ir.graph import Var
from ..ir.inference import Types
from ..transforms.inline import inline
from ..transforms.keeping import keep_values
from .simplify import Typed, simplified
from .weak_numbers import with_weak_numbers


def typed_callback(op: Callback, takes_complex: bool) -> Typed:
    graph = inline(op.graph, whole_function=True)
    graph = with_weak_numbers(graph, graph.params)
    types, params = Types(takes_complex), [x.twin() for x in graph.params]
    for param, known in zip(params, op.given, strict=True):
        types.declare(param, known)
    graph = simplified(graph, params, types, is_derived=op.is_derived).graph

    def keep(twin: Var, original: Var) -> None:
        types.declare(twin, types[original])
        types.unassigned.add(twin)

    return Typed(keep_values(graph, keep), types)
