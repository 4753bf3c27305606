"""The steps through which a function's inputs reach its outputs."""

from collections.abc import Iterator, Sequence

from ..errors import UserError
from ..ir.builder import Builder
from ..ir.calls import MOVED, Differentiated
from ..ir.flows import ancestors
from ..ir.graph import Apply, Atom, Block
from ..transforms.activity import data_of, no_rule
from ..transforms.trace import BranchStep, LoopStep, OtherStep, RuleStep, Trace, Tracer


def every_step(trace: Trace) -> Iterator[RuleStep | OtherStep]:
    for step in trace.steps:
        if isinstance(step, BranchStep | LoopStep):
            for inner in step.arms if isinstance(step, BranchStep) else [step.body]:
                yield from every_step(inner)
        else:
            yield step


class Traced:
    """A graph, with the steps through which some of its params reach its results."""

    def __init__(self, graph: Block, wrt: Sequence[str]) -> None:
        self.builder, self.params = Builder(), [param.twin() for param in graph.params]
        self.inputs = [next(x for x in self.params if x.name == name) for name in wrt]
        tracer = Tracer(self.inputs)
        self.trace, self.active = tracer.trace(self.builder, graph, self.params), tracer.active
        self.forward = self.builder.block(self.params, self.trace.results)

    def _leading_to(self, value: Atom) -> set[Atom]:
        def sources(node: Apply) -> Sequence[Atom]:
            is_step = node.op.known_as == "unpack" and node.results[0] in self.active
            return node.args if is_step or MOVED in node.args else data_of(node)

        return ancestors(self.forward, [value], sources)

    def sources(self, value: Atom) -> list[str]:
        """The inputs that a value depends on differentiably."""
        found = self._leading_to(value)
        return [var.name for var in self.inputs if var in found]

    def blocking(self, output: int) -> list[OtherStep]:
        """The operations without a rule through which an input's way to an output leads."""
        needed = self._leading_to(self.trace.results[output])
        return [
            step
            for step in every_step(self.trace)
            if isinstance(step, OtherStep)
            and not (getattr(step.op, "transpose", None) or step.op.known_as == "unpack")
            and not isinstance(step.op, Differentiated)
            and not needed.isdisjoint(step.results)
        ]

    def blocked(self, output: int) -> dict[str, UserError]:
        """The inputs whose way leads through one of those."""
        return {
            name: no_rule(step.op, step.position)
            for step in self.blocking(output)
            for name in self.sources(step.results[0])
        }
