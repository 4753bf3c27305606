"""The changes to a function's graph that come before any derivative is taken."""

from collections.abc import Collection
from dataclasses import replace

from ..autodiff.kinked_runs import with_smooth_runs
from ..autodiff.matrix_functions import with_matrix_functions
from ..frontend.reader import Reading
from .sparsity import with_sparse_checks


def prepared(reading: Reading, wrt: Collection[str]) -> Reading:
    reading = with_sparse_checks(reading, wrt)
    graph = reading.graph
    places = [i for i, x in enumerate(reading.parameters) if x.name in wrt]
    for change in (with_matrix_functions, with_smooth_runs):
        graph = change(graph, [graph.params[i] for i in places])
    return replace(reading, graph=graph)
