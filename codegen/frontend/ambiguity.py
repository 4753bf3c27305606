"""`+` and `*` whose meaning depends on types that only run time knows."""

from dataclasses import replace

from ..ir.external import External
from ..ir.flows import users_of
from ..ir.graph import Apply, Atom, Block, Const, Node, applications, spliced
from .identities import Identity
from .operators import IN_PLACE


def _only_opens(user: Node | None, value: Atom, joins: set[Node]) -> bool:
    """Whether a node treats the value as a sequence, which a list and an array both are."""
    if not isinstance(user, Apply):
        return False
    if isinstance(user.op, External):
        if user.op.noun == IN_PLACE and user.args[0] is not value:
            return True
        return user in joins or user.op.noun in ("items", "len_value")
    if user.op.known_as == "getitem":
        index = user.args[1]
        return index is not value and isinstance(index, Const) and type(index.value) is int
    return user.op.known_as in ("item_of", "unpack", "chain", "chain_lists")


def _joins(graph: Block) -> set[Node]:
    users, found = users_of(graph), set[Node]()
    for node in reversed(list(applications(graph))):
        if isinstance(node.op, External) and (node.op.on_lists or node.op.noun == IN_PLACE):
            result = node.results[0]
            found.update([node] * all(_only_opens(x, result, found) for x in users[result]))
    return found


def settle_joins(graph: Block) -> Block:
    """A sum that is only looped over or unpacked may well join lists, so it tests for that.

    The identities that are left are counted anew, so that one function always gives one text.
    """
    joins, numbers = _joins(graph), dict[Atom, Const]()

    def settled(node: Node) -> list[Node]:
        if not (isinstance(node, Apply) and isinstance(node.op, External)):
            return [node]
        if isinstance(node.op, Identity):
            number = numbers.setdefault(node.args[0], Const(len(numbers)))
            return [replace(node, args=(number, *node.args[1:]))]
        return [replace(node, op=node.op.on_lists or node.op) if node in joins else node]

    return spliced(graph, settled)
