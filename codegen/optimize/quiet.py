"""Finds the formulas that pass through infinity or NaN on purpose, and so should not warn."""

from collections.abc import Sequence

from ..ir.graph import Apply, Atom, Const, If, Node, regions

_MAY_OVERFLOW = ("exp", "exp2", "expm1", "sinh", "cosh")
_MAY_BE_UNDEFINED = (
    *("divide", "reciprocal", "power", "sqrt", "log", "log1p", "log2", "log10"),
    *("arcsin", "arccos", "arccosh", "arctanh"),
)


def absorbs_infinities(nodes: Sequence[Node]) -> bool:
    """Whether such a value can be discarded by `where`, or an overflow be divided by."""
    return _absorbs(nodes, set(), set())


def _absorbs(nodes: Sequence[Node], huge: set[Atom], undefined: set[Atom]) -> bool:
    for node in nodes:
        if any(_absorbs(region.nodes, huge, undefined) for region in regions(node)):
            return True
        if isinstance(node, If):
            sources: Sequence[Atom] = (*node.then.results, *node.orelse.results)
        elif isinstance(node, Apply):
            name, sources = node.op.name, node.args
            if name in ("where", "times") and not undefined.isdisjoint(sources[1:]):
                return True
            if name in ("divide", "reciprocal") and sources[-1] in huge:
                return True
            if name == "sum":  # a sum of exponentials that overflows is a fault worth a warning
                undefined.update(node.results if not undefined.isdisjoint(sources) else ())
                continue
            by_constant = name == "divide" and isinstance(sources[1], Const)
            if name in _MAY_OVERFLOW:
                huge.update(node.results)
            if name in _MAY_OVERFLOW or (name in _MAY_BE_UNDEFINED and not by_constant):
                undefined.update(node.results)
        else:
            continue
        for marked in (huge, undefined):
            if not marked.isdisjoint(sources):
                marked.update(node.results)
    return False
