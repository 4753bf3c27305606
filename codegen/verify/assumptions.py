"""The trusted primitives that a verdict, or a compiled file, rests on."""

import re
from collections.abc import Iterable

from ..ir.graph import Block, applications
from ..ir.primitives import PRIMITIVES, Primitive


def _names(operations: Iterable[object]) -> tuple[str, ...]:
    primitives = [x for x in operations if isinstance(x, Primitive)]
    return tuple(sorted({x.quick or x.name for x in primitives if x.quick or x.is_trusted}))


def assumed_by(*graphs: Block | str) -> tuple[str, ...]:
    """Those that these graphs apply. A string stands for a graph that a rule lacks."""
    return _names(x.op for graph in graphs if isinstance(graph, Block) for x in applications(graph))


def assumed_in(code: str) -> tuple[str, ...]:
    """Those that these printed functions call."""
    called = set(re.findall(r"(?<![\w.])([\w.]+)\(", code))

    def spelling(op: Primitive) -> str:
        own = op.imported if op.home[:1] == "." else f"np{op.home[5:]}.{op.attribute}"
        return op.quick or own

    return _names(op for op in PRIMITIVES.values() if spelling(op) in called)
