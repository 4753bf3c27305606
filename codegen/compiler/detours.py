"""Refuses a number that reaches an output as a text or a dict's key, which carry no gradient."""

import re
from collections.abc import Collection, Sequence

from ..errors import UserError
from ..ir.flows import ancestors, descendants
from ..ir.graph import Apply, Atom, Block, applications
from ..transforms.activity import data_of

_WRITES = re.compile("text|str|repr|format")
_READS = re.compile(r"(float|complex)\d*|double|\w*array|astype|fromstring|\w+txt|\w+_result")
_REMEDY = "keep the number itself, or hold it fixed with vjpgen.stop_gradient"


def _noun(node: Apply) -> str:
    return getattr(node.op, "noun", "")


def _holding(node: Apply) -> Sequence[Atom]:
    """A dict is `vacated` of the `former` item at a key that it takes. A loop unpacks its keys."""
    return node.args if node.op.name in ("vacated", "unpack") else data_of(node)


def refuse_detours(graph: Block, inputs: Collection[Atom], outputs: Collection[Atom]) -> None:
    steps = [x for x in applications(graph) if _noun(x) == "former" or _WRITES.fullmatch(_noun(x))]
    active = descendants(graph, inputs, data_of) if steps else set()
    needed = ancestors(graph, outputs, _holding) if steps else set()
    for step in steps:
        is_key = _noun(step) == "former"
        if active.isdisjoint(step.args[is_key:]):
            continue
        holders = descendants(graph, step.results, _holding)
        later = (x for x in applications(graph) if not holders.isdisjoint(x.args))
        nouns = {_noun(x) for x in later if not needed.isdisjoint(x.results)}
        if nouns & {"items", "keys"} if is_key else any(map(_READS.fullmatch, nouns)):
            way = "the key of a dict" if is_key else "a text"
            raise UserError(f"no gradient can pass through {way}; {_REMEDY}", step.position)
