"""An operation without a gradient rule is an error only on the paths that run it."""

import ast
from collections.abc import Iterator, Sequence
from dataclasses import replace
from functools import partial

from ..errors import located_text
from ..ir import types
from ..ir.external import External, raising
from ..ir.flows import descendants
from ..ir.graph import Apply, Block, If, Node, Operation, Var, applications, with_regions
from ..ir.type_rules import fixed
from ..transforms.activity import data_of, no_rule
from .tracing import Traced


def _holds(op: Operation, wanted: Operation) -> bool:
    meaning = op.meaning if isinstance(op, External) else None
    return op is wanted or any(
        _holds(x.op, wanted) for x in (applications(meaning) if meaning else ())
    )


def with_refusals(graph: Block, wrt: Sequence[str]) -> Block | None:
    """Each one inside a branch raises as it is reached. None if there is none."""
    traced = Traced(graph, wrt)
    steps = [x for output in range(len(graph.results)) for x in traced.blocking(output)]
    active = descendants(graph, (x for x in graph.params if x.name in wrt), data_of)
    places, refused = {node.position for node in applications(graph)}, list[Apply]()

    def checked(node: Apply) -> Iterator[Apply]:
        here = (x for x in steps if x.position == node.position or x.position not in places)
        step = next((x for x in here if _holds(node.op, x.op)), None)
        if not step or active.isdisjoint(node.results):
            yield node
            return
        refused.append(node)
        text = located_text(no_rule(step.op, step.position))
        yield Apply(raising(f"Refusal({text!r})"), (), (Var(),), node.position)
        nothing = External(template="None", discrete=True, gives=fixed(types.UNKNOWN))
        yield from (Apply(nothing, (), (result,), node.position) for result in node.results)

    def rebuilt(region: Block, is_arm: bool) -> Block:
        nodes: list[Node] = []
        for node in region.nodes:
            if isinstance(node, Apply):
                nodes += checked(node) if is_arm else [node]
            else:
                is_inside = is_arm or isinstance(node, If)
                nodes.append(with_regions(node, partial(rebuilt, is_arm=is_inside)))
        return replace(region, nodes=tuple(nodes))

    found = rebuilt(graph, is_arm=False)
    return found if refused else None


def _refusals(graph: Block) -> Iterator[str]:
    templates = (getattr(node.op, "template", "") for node in applications(graph))
    return (x.removeprefix("raise Refusal") for x in templates if x.startswith("raise Refusal"))


def may_refuse(graph: Block) -> bool:
    return any(_refusals(graph))


def unread_path(graph: Block) -> str | None:
    """Why the last path that could not be read was given up."""
    return next((x for x in map(ast.literal_eval, [*_refusals(graph)][::-1]) if "\n" in x), None)
