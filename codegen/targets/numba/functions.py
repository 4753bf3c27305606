"""Writes a compiled function with kernels in its graphs."""

import copy
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace

from ...ir.calls import Callback
from ...ir.external import External
from ...ir.graph import Apply, Loop, Node, Var, walk
from ...ir.primitives import Kind, Primitive
from ...ir.types import Type
from ...passes.checkpoints import with_checkpoints
from ...passes.pullbacks import Reverse
from ...passes.simplify import Outlined, Typed
from ..numpy.functions import Writer
from ..numpy.signatures import function_text, untyped
from ..request import Request
from .carving import Carved, KernelCall, carved
from .driver import attempt
from .guesses import assuming, described, guessed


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


class KernelWriter(Writer):
    is_support_first = True

    def __init__(self, request: Request, constants: Sequence[str]) -> None:
        super().__init__(request, constants)
        self._guesses: list[Type] = []
        self._left: dict[str, None] = {}

    def _carved(
        self, typed: Typed, twins: Mapping[Var, Var], start: int, runs_again: bool
    ) -> Carved:
        if self.request.samples is None:
            self._guesses = self._guesses or guessed(self.request, typed)
            assumed = assuming(self.request, typed, self._guesses)
        else:
            assumed = copy.copy(typed.types)
        found = carved(typed, assumed, twins, start, runs_again)
        self._left.update(dict.fromkeys(filter(None, _left_to_numpy(found))))
        return found

    def lowered(self, typed: Typed) -> Typed:
        return replace(typed, graph=self._carved(typed, {}, len(typed.graph.nodes), False).graph)

    def lowered_reverse(self, reverse: Reverse, runs_again: bool = False) -> Reverse:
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
            pairs = zip(self.request.reading.parameters, self._guesses, strict=True)
            yield f"The kernels take {', '.join(f'{x.name} as {described(y)}' for x, y in pairs)}."
        if self._left:
            yield f"These steps run in NumPy: {'; '.join(self._left)}."

    def _helper(self, op: Outlined | Callback) -> str:
        if not isinstance(op, KernelCall):
            return super()._helper(op)
        assert op.callee and op.kernel
        graph, start = with_checkpoints(op.callee.graph, op.start, op.callee.types, {**op.twins})
        name, names = self.helpers[op], op.parameters
        routine = self._helper_routine(graph, op.callee.types, names, twins=op.twins, split=start)
        body = routine.both_ways(graph.nodes[:start], graph.nodes[start:], graph.results)
        lines = self._lines(routine, graph, [*body, routine.returning(*graph.results)])
        text = attempt(op.kernel, name, names, {*self.constants, *routine.globals})
        self.globals |= text.globals
        summary = "Run the kernel, or else the same steps in NumPy."
        driver = function_text(name, untyped(names), [*text.driver, *lines], summary)
        return "\n\n\n".join([*text.functions, driver])
