# contraction_plan.py, written by `vjpgen gen`.
"""Writes an einsum of known shapes as one NumPy expression, so that running it decides nothing."""

import math
from collections.abc import Sequence
from typing import NamedTuple

from .arrays import Shape
from .contraction_order import Tree, contraction_order, leaves
from .equations import Label, Labels


class _Value(NamedTuple):
    """An expression. Its entries run in the order of `labels`, whichever axes `shape` merges."""

    text: str
    labels: Labels
    shape: Shape


def _long(labels: Labels, shape: Shape) -> Labels:
    """The labels of the axes that are not broadcast."""
    return tuple(label for label, size in zip(labels, shape, strict=True) if size != 1)


def _distinct(labels: Sequence[Label]) -> Labels:
    return tuple(dict.fromkeys(labels))


def _reshaped(text: str, shape: Shape, wanted: Shape) -> str:
    return text if shape == wanted else f"{text}.reshape({wanted})"


class Planner:
    """Axes of size 1 are dropped from the operands, and put back in the result."""

    def __init__(
        self,
        terms: list[Labels],
        shapes: tuple[Shape, ...],
        output: Labels,
        shape: Shape,
        sizes: dict[Label, int],
    ) -> None:
        self.terms = [_long(term, shape) for term, shape in zip(terms, shapes, strict=True)]
        self.shapes = shapes
        self.output = output
        self.shape = shape
        self.sizes = sizes
        self.wanted = _long(output, shape)
        self.sums_one_operand = False

    def source(self) -> str:
        """The definition of a function `plan`, which takes the operands."""
        tree = contraction_order(list(map(set, self.terms)), set(self.wanted), self.sizes)
        result = self._finish(self._evaluate(tree), computed=not isinstance(tree, int))
        names = [f"x{slot}" for slot in range(len(self.terms))]
        operands = ", ".join(names)
        lines = [f"def plan({operands}):"]
        # A step on only some operands must use the result's dtype, or masks would not be counted.
        if len(names) > 2 or (len(names) == 2 and self.sums_one_operand):
            alike = " is ".join(f"{name}.dtype" for name in names)
            lines.append(f"if not ({alike}): {operands} = promoted({operands})")
        return "\n    ".join([*lines, f"return {result}"])

    def _finish(self, value: _Value, computed: bool) -> str:
        distinct = _distinct(self.wanted)
        if len(distinct) < len(self.wanted):
            spread = self._arrange(value, self._axes(distinct, value))
            shape, axes = self._shape(self.wanted), list(map(distinct.index, self.wanted))
            return _reshaped(f"onto_diagonal({spread}, {shape}, {axes})", shape, self.shape)
        text = self._arrange(value, self._axes(self.output, value))
        missing = [label for label in self.wanted if label not in value.labels]
        for label in reversed(missing):
            text += f".repeat({self.sizes[label]}, {self.output.index(label)})"
        return text if computed or missing or self.sums_one_operand else f"np.array({text})"

    def _axes(self, labels: Labels, value: _Value) -> list[Labels]:
        """An axis for each label, of size 1 where the value lacks it."""
        return [(label,) if label in value.labels else () for label in labels]

    def _shape(self, labels: Sequence[Label]) -> Shape:
        return tuple(self.sizes[label] for label in labels)

    def _merged(self, groups: Sequence[Labels]) -> Shape:
        return tuple(math.prod(self._shape(group)) for group in groups)

    def _needed_outside(self, tree: Tree) -> set[Label]:
        inside = leaves(tree)
        return set(self.wanted).union(*(t for i, t in enumerate(self.terms) if i not in inside))

    def _arrange(self, value: _Value, groups: Sequence[Labels]) -> str:
        """The value with one axis for each group of labels."""
        text, labels, shape = value
        order = tuple(labels.index(label) for group in groups for label in group)
        straight = tuple(range(len(order)))
        if order != straight:
            swaps_last = order == (*straight[:-2], *straight[:-3:-1])
            text = _reshaped(text, shape, self._shape(labels))
            text += ".mT" if swaps_last else f".transpose({order})"
            shape = self._shape([labels[axis] for axis in order])
        return _reshaped(text, shape, self._merged(groups))

    def _evaluate(self, tree: Tree) -> _Value:
        if not isinstance(tree, int):
            return self._pair(tree)
        text, labels, shape = f"x{tree}", self.terms[tree], self.shapes[tree]
        distinct, needed = _distinct(labels), self._needed_outside(tree)
        kept = tuple(label for label in distinct if label in needed)
        if kept == labels:
            return _Value(text, labels, shape)
        text = _reshaped(text, shape, self._shape(labels))
        if distinct != labels:
            axes = list(map(distinct.index, labels))
            text = f"np.einsum({text}, {axes}, {sorted(set(axes))})"
        summed = tuple(axis for axis, label in enumerate(distinct) if label not in needed)
        if summed == (len(distinct) - 2,):
            text = f"sum_rows({text})"
        elif summed:
            text = f"np.add.reduce({text}, {summed}, x{tree}.dtype)"
        self.sums_one_operand |= bool(summed)
        return _Value(text, kept, self._shape(kept))

    def _pair(self, tree: tuple[Tree, Tree]) -> _Value:
        needed = self._needed_outside(tree)
        left, right = map(self._evaluate, tree)
        shared = set(left.labels) & set(right.labels)
        # The side whose own labels come first in the output goes left, to save a transpose.
        if next((label for label in self.wanted if label not in shared), None) in right.labels:
            left, right = right, left
        batch = tuple(label for label in left.labels if label in shared and label in needed)
        summed = tuple(label for label in left.labels if label in shared and label not in needed)
        rows = tuple(label for label in left.labels if label not in shared)
        columns = tuple(label for label in right.labels if label not in shared)
        labels = batch + rows + columns
        if not summed:
            labels = _distinct([*(label for label in self.wanted if label in labels), *labels])
            first, second = (self._arrange(x, self._axes(labels, x)) for x in (left, right))
            return _Value(f"({first} * {second})", labels, self._shape(labels))
        stack = [(label,) for label in batch]
        first = self._arrange(left, [*stack, rows, summed])
        second = self._arrange(right, [*stack, summed, columns])
        text = f"({first} @ {second})" if batch else f"{first}.dot({second})"
        return _Value(text, labels, self._merged([*stack, rows, columns]))
