"""Smooth functions that are written with kinked steps."""

from collections.abc import Sequence

from ..ir.graph import Block, Var


def with_smooth_runs(graph: Block, inputs: Sequence[Var]) -> Block:
    return graph
