"""Functions of a matrix that are written with its eigenvalues and eigenvectors."""

from collections.abc import Sequence

from ..ir.graph import Block, Var


def with_matrix_functions(graph: Block, inputs: Sequence[Var]) -> Block:
    return graph
