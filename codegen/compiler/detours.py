"""Refuses a number that reaches an output as a text or a dict's key, which carry no gradient.

A list or a tuple may hold names and messages beside its numbers, and the graph does not tell them
apart. So it only says where to look, and the values decide at run time.
"""

import re
from collections.abc import Collection, Iterator, Sequence

from ..errors import UserError, located_text
from ..ir.external import constant_python, raising
from ..ir.flows import ancestors, descendants
from ..ir.graph import Apply, Atom, Block, If, Node, Var, applications, spliced
from ..transforms.activity import data_of

_WRITES = re.compile("text|str|repr|format")
_READS = re.compile(r"(float|complex)\d*|double|\w*array|astype|fromstring|\w+txt|\w+_result")
_REMEDY = "keep the number itself, or hold it fixed with vjpgen.stop_gradient"
_IS_FLOAT = constant_python("holds_kind(_0, 'fc')", "is_float")
_WAS_TEXT = constant_python("holds_kind(_0, 'fc') and holds_kind(_1, 'SU')", "was_text")


def _noun(node: Apply) -> str:
    return getattr(node.op, "noun", "")


def _holding(node: Apply) -> Sequence[Atom]:
    """A dict is `vacated` of the `former` item at a key that it takes. A loop unpacks its keys."""
    return node.args if node.op.name in ("vacated", "unpack") else data_of(node)


def _refusal(test: Apply, way: str) -> list[Node]:
    site = test.position
    message = located_text(UserError(f"no gradient can pass through {way}; {_REMEDY}", site))
    arm = Block((), (Apply(raising(f"Refusal({message!r})"), (), (Var(),), site),), ())
    return [test, If(test.results[0], arm, Block((), (), ()), ())]


def refusing_detours(graph: Block, inputs: Collection[Atom]) -> Block:
    steps = [x for x in applications(graph) if _noun(x) == "former" or _WRITES.fullmatch(_noun(x))]
    if not steps:
        return graph
    active, needed = descendants(graph, inputs, data_of), ancestors(graph, graph.results, _holding)
    written = (x for x in steps if _noun(x) != "former" and not active.isdisjoint(x.args))
    texts = descendants(graph, (x.results[0] for x in written), _holding)

    def gives_keys(step: Apply) -> bool:
        holders = descendants(graph, step.results, _holding)
        later = (x for x in applications(graph) if _noun(x) in ("items", "keys"))
        return any(holders & {*x.args} and needed & {*x.results} for x in later)

    def guarded(node: Node) -> Iterator[Node]:
        yield node
        if not isinstance(node, Apply):
            return
        if _noun(node) == "former" and node.args[1] in active and gives_keys(node):
            test = Apply(_IS_FLOAT, node.args[1:], (Var(),), node.position)
            yield from _refusal(test, "the key of a dict")
        if _READS.fullmatch(_noun(node)) and not needed.isdisjoint(node.results):
            for text in (x for x in node.args if x in texts):
                test = Apply(_WAS_TEXT, (node.results[0], text), (Var(),), node.position)
                yield from _refusal(test, "a text")

    return spliced(graph, guarded)
