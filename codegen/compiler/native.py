"""Puts kernels in a compiled function's graphs, for the target `numba`."""

from __future__ import annotations

import copy
from collections.abc import Iterator, Mapping
from dataclasses import replace
from typing import TYPE_CHECKING

from ..ir.external import External
from ..ir.graph import Apply, Loop, Node, Var, walk
from ..ir.primitives import Kind, Primitive
from ..ir.types import Type
from ..passes.checkpoints import with_checkpoints
from ..passes.simplify import Typed
from ..targets.numba.carving import Carved, carved
from .guesses import assuming, described, guessed
from .requests import Request

if TYPE_CHECKING:
    from .derivatives import Reverse


def _left_to_numpy(found: Carved) -> Iterator[str]:
    kept = {x for node in found.graph.nodes for x in node.results}
    has_loop = False
    for node, error in (x for x in found.left if not kept.isdisjoint(x[0].results)):
        step: Node = error.args[1] if error.args[1:] else node
        if any(isinstance(x, Loop) for x in walk([node])):
            line = step.position.source if isinstance(step, Apply) and step.position else ""
            if line or not has_loop:  # its backward has no cause of its own
                yield f"a loop, for {error.args[0]}" + f" in `{line}`" * bool(line)
            has_loop = True
        elif isinstance(node, Apply) and isinstance(node.op, Primitive) and node.op.data_places:
            if isinstance(node.op, External) and (node.op.meaning or node.op.is_foreign):
                yield (
                    f"`{node.op.template.partition('(')[0]}`"
                    if "(" in node.op.template[1:] and node.op.template[0] != "_"
                    else ""
                )
            elif (
                node.op.kind in (Kind.ELEMENTWISE, Kind.REDUCTION, Kind.NEW)
                or node.op.name == "einsum"
            ):
                yield f"`{node.op.name}`"


class Natives:
    """Notes what the file's header has to say about its kernels."""

    def __init__(self, request: Request) -> None:
        self._request = request
        self._guesses: list[Type] = []
        self._left: dict[str, None] = {}

    def _carved(
        self, typed: Typed, twins: Mapping[Var, Var], start: int, runs_again: bool
    ) -> Carved:
        if self._request.samples is None:
            self._guesses = self._guesses or guessed(self._request, typed)
            assumed = assuming(self._request, typed, self._guesses)
        else:
            assumed = copy.copy(typed.types)
        found = carved(typed, assumed, twins, start, runs_again)
        self._left.update(dict.fromkeys(filter(None, _left_to_numpy(found))))
        return found

    def forward(self, typed: Typed) -> Typed:
        return replace(typed, graph=self._carved(typed, {}, len(typed.graph.nodes), False).graph)

    def reverse(self, reverse: Reverse, runs_again: bool = False) -> Reverse:
        typed = Typed(reverse.graph, reverse.types)
        found = self._carved(typed, reverse.twins, reverse.start, runs_again)
        graph, start = with_checkpoints(found.graph, found.start, reverse.types, reverse.twins)
        return replace(reverse, graph=graph, start=start)

    def remarks(self) -> Iterator[str]:
        yield (
            "Its loops and its runs of array steps are Numba kernels. A call that a kernel "
            "declines, as for an error, runs the NumPy lines beside it."
        )
        if self._guesses:
            pairs = zip(self._request.reading.parameters, self._guesses, strict=True)
            yield f"The kernels take {', '.join(f'{x.name} as {described(y)}' for x, y in pairs)}."
        if self._left:
            yield f"These steps run in NumPy: {'; '.join(self._left)}."
