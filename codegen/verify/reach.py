"""How long an axis must be before a rule's constants stop mattering.

`x[7:] - x[:-7]` is empty up to 7 entries, and its two slices first overlap at 15. Likewise
`x.ndim > 10` first holds at rank 11.
"""

import math
from collections.abc import Collection
from typing import Any

from ..ir.graph import Apply, Atom, Block, Const, If, Loop, Var, applications, regions
from ..ir.primitives import PRIMITIVES, Kind

_GIVING_SIZES = ("shape", "size", "len", "reduced_size", "reduced_shape", "einsum_shape")
_SCALING = ("multiply", "divide", "floor_divide", "remainder")
_KEEPING = ("negative", "where", "logical_and", "logical_or", "logical_not", "as_dtype")
_BOUNDING = (
    *("maximum", "minimum", "clip", "floor_divide", "remainder", "abs", "sign", "floor", "ceil"),
    *("trunc", "round", "less", "less_equal", "greater", "greater_equal", "equal", "not_equal"),
    *("contains", "not"),
)
# The arguments that say where entries lie.
_PLACING = frozenset(
    {"index", "indices", "bounds", "stop", "shape", "shift", "repeats", "reps", "offset", "k"}
    | {"pad_width", "places", "n", "kth"}
)


def _weight(value: Any) -> float:
    if isinstance(value, slice | range):
        value = value.start, value.stop, value.step
    if isinstance(value, tuple):
        return max(map(_weight, value), default=0)
    return max(abs(value), 1 / abs(value)) if type(value) in (int, float) and value else 0


class _Reach:
    """Weighs each value that is computed from sizes by the constants that went into it."""

    def __init__(self, sizes: Collection[Var]) -> None:
        self._weights: dict[Atom, float] = dict.fromkeys(sizes, 0)
        self.bounds = {0.0}

    def _of(self, atom: Atom) -> float | None:
        return _weight(atom.value) if isinstance(atom, Const) else self._weights.get(atom)

    def visit(self, block: Block) -> None:
        for node in block.nodes:
            if isinstance(node, Apply):
                self._apply(node)
            elif isinstance(node, Loop):
                if (weight := self._of(node.items)) is not None:
                    self._weights[node.body.params[0]] = weight
                self._merge(node.body.params[1:], node.initial)
            else:
                self.bounds.add(self._of(node.condition) or 0)
            for region in regions(node):
                self.visit(region)
            if isinstance(node, If | Loop):
                for region in regions(node):
                    self._merge(node.results, region.results)

    def _merge(self, targets: Collection[Var], sources: Collection[Atom]) -> None:
        for target, source in zip(targets, sources, strict=True):
            if (weight := self._of(source)) is not None:
                self._weights[target] = max(weight, self._weights.get(target, 0))

    def _is_source(self, node: Apply) -> bool:
        return node.op.name in _GIVING_SIZES

    def _places(self, node: Apply) -> bool:
        """Whether the constants that say where its entries lie matter."""
        return True

    def _apply(self, node: Apply) -> None:
        name, weights = node.op.name, [*map(self._of, node.args)]
        known = [x for x in weights if x is not None]
        of_sizes = len(known) == len(weights) and any(x in self._weights for x in node.args)
        by_entry, adds = PRIMITIVES[name].by_entry, PRIMITIVES[name].adds
        if (is_source := self._is_source(node)) or (name == "getitem" and of_sizes):
            self._weights[node.results[0]] = 0 if is_source else known[0]
            return
        if not by_entry and self._places(node):
            pairs = zip(node.op.signature.parameters, weights, strict=False)
            self.bounds.update(y for x, y in pairs if y and x in _PLACING)
        if of_sizes or (not by_entry and len(known) == len(weights)):
            weight = max(known, default=0)
            if adds or name in _SCALING:
                weight = sum(known) if adds else math.prod(max(x, 1) for x in known)
            elif by_entry and name not in (*_BOUNDING, *_KEEPING):
                weight = math.inf
            self.bounds.add(weight if name in _BOUNDING else 0)
            self._weights.update(dict.fromkeys(node.results, weight))


class _CountReach(_Reach):
    """The same for ranks, axes and the lengths of tuples."""

    def __init__(self, counts: Collection[Var], arrays: Collection[Var]) -> None:
        super().__init__(counts)
        self._arrays = set[Atom](arrays)

    def _is_source(self, node: Apply) -> bool:
        if PRIMITIVES[node.op.name].kind not in (Kind.STATIC, Kind.CONTAINER):
            self._arrays.update(node.results)
        return node.op.name == "ndim" or (
            node.op.name == "len" and node.args[0] not in self._arrays
        )

    def _places(self, node: Apply) -> bool:
        return node.op.name in ("range", "slice") and node.args[0] in self._weights


def count_bounds(graph: Block, counts: Collection[Var], arrays: Collection[Var]) -> set[float]:
    """The constants that it holds a rank or a count against.

    `counts` are the params that are such numbers, and `arrays` those whose length is none.
    """
    found = _CountReach(counts, arrays)
    found.visit(graph)
    # A slice of a shape stops somewhere too, but the usual ones are within any proof.
    shapes = {x.results[0] for x in applications(graph) if x.op.name == "shape"}
    cuts = (
        x.args[1] for x in applications(graph) if x.op.name == "getitem" and x.args[0] in shapes
    )
    return found.bounds | {
        _weight(x.value) for x in cuts if isinstance(x, Const) and _weight(x.value) > 3
    }


def reach(graph: Block, sizes: Collection[Var]) -> float:
    """`sizes` are its params that are sizes or shapes."""
    found = _Reach(sizes)
    found.visit(graph)
    return 2 * max(found.bounds) + 1
