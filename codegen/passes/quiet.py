"""Finds the steps that pass through infinity or NaN on purpose, and so should not warn."""

from collections.abc import Mapping, Sequence

from ..ir.flows import ancestors, descendants
from ..ir.graph import Apply, Atom, Block, Node, applications
from ..ir.primitives import Discard, Kind, Risk, primitive_of


def _risk(node: Apply) -> Risk:
    last = getattr(node.args[-1], "value", None) if node.args else None
    is_safe = (
        last is not None
        if primitive_of(node).divides
        else node.op.name == "power" and last in (1, 2, 3)
    )
    return Risk.NONE if is_safe else primitive_of(node).risk


def may_warn(node: Apply) -> bool:
    """Whether it is a step whose warning says something, unlike a plain sum or product."""
    op = primitive_of(node)
    return _risk(node) is not Risk.NONE or (op.kind is Kind.EXTERNAL and bool(op.data_places))


def quiet_steps(nodes: Sequence[Node], by_calls: bool = False) -> set[Apply]:
    """Those from such a value to where a test discards it, or an overflow is divided by.

    With `by_calls`, only within one call of the user's, whose own steps warn as they would.
    """
    block, found = Block((), tuple(nodes), ()), set[Apply]()
    steps = list(applications(block))
    risky = [node for node in steps if primitive_of(node).risk is not Risk.NONE]

    places: dict[Atom, object] = (
        {node.results[0]: node.position for node in steps} if by_calls and risky else {}
    )

    def near(node: Apply, args: Sequence[Atom]) -> Sequence[Atom]:
        return (
            [x for x in args if places.get(x, node.position) == node.position] if places else args
        )

    def add_between(
        risks: Risk, absorbing: Mapping[Apply, Sequence[Atom]], through_sums: bool
    ) -> None:
        def operands(node: Apply) -> Sequence[Atom]:
            # A sum of exponentials that overflows is a fault worth a warning.
            return near(node, node.args) if through_sums or node.op.name != "sum" else ()

        starts = [node.results[0] for node in risky if _risk(node) & risks]
        reached = descendants(block, starts, operands) if starts and absorbing else set()
        ends = {node: reached.intersection(near(node, args)) for node, args in absorbing.items()}
        leading = ancestors(block, [x for args in ends.values() for x in args], operands) & reached
        found.update(node for node in steps if ends.get(node) or node.results[0] in leading)

    rejecting = {x: x.args[1:] for x in steps if primitive_of(x).discards is Discard.REJECTS}
    dividing = {x: x.args[-1:] for x in steps if primitive_of(x).divides}
    add_between(Risk.OVERFLOW | Risk.UNDEFINED, rejecting, through_sums=True)
    add_between(Risk.OVERFLOW, dividing, through_sums=False)
    return found | {node for node in steps if node.position and node.position.quiet}
