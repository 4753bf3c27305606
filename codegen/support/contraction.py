"""Einsum as transposes and matmul, planned once for each equation and set of shapes."""

import math
import operator
from collections.abc import Callable, Sequence
from functools import lru_cache
from typing import Any

import numpy as np

from .arrays import Array, Shape
from .contraction_order import Tree, contraction_order, leaves
from .equations import Label, Labels, label_axes, label_sizes

Step = Callable[[Any], Any]
Plan = Callable[[Sequence[Array]], Array]
Sizes = dict[Label, int]


def contract(subscripts: str, *operands: Any) -> Array:
    """np.einsum, in a good order and through matmul where it can."""
    return einsum_onto(subscripts, None, *operands)


def einsum_onto(subscripts: str, shape: Shape | None, *operands: Any) -> Array:
    """A new array of this shape, from an equation whose output may be any operand's term.

    An output label is summed if the shape gives it size 1 or leaves it out of the ellipsis,
    broadcast if no operand has it, and written along the diagonal if it is repeated.
    """
    try:
        if len(operands) == 2:
            plan = _plan(subscripts, shape, operands[0].shape, operands[1].shape)
        else:
            plan = _plan(subscripts, shape, *[operand.shape for operand in operands])
    except AttributeError:  # a formula may pass a Python number
        operands = tuple(map(np.asarray, operands))
        plan = _plan(subscripts, shape, *[operand.shape for operand in operands])
    return plan(operands)


@lru_cache(maxsize=1024)
def _plan(subscripts: str, target: Shape | None, *shapes: Shape) -> Plan:
    rank = None if target is None else len(target)
    terms, output = label_axes(subscripts, tuple(map(len, shapes)), rank)
    if target is None and len(shapes) == 1 and set(terms[0]) == set(output):
        label_sizes(subscripts, terms, list(shapes))
        return lambda operands: np.einsum(subscripts, operands[0])  # a view, as in NumPy
    if target is None:
        sizes = label_sizes(subscripts, terms, list(shapes))
        shape = tuple(sizes[label] for label in output)
    else:
        sizes = label_sizes(subscripts, [*terms, output], [*shapes, target])
        shape = target
    if 0 in sizes.values():
        return lambda operands: np.zeros(shape, np.result_type(*operands))
    planner = _Planner(terms, shapes, output, shape, sizes)
    plan = planner.plan()
    if len(shapes) > 2 or (len(shapes) == 2 and planner.sums_one_operand):
        return lambda operands: plan(_promoted(operands))
    return plan


def _promoted(operands: Sequence[Array]) -> Sequence[Array]:
    """All in the result's dtype; otherwise a step on masks alone would not count them."""
    dtype = operands[0].dtype
    for operand in operands:
        if operand.dtype is not dtype:
            dtype = np.result_type(*operands)
            return [operand.astype(dtype, copy=False) for operand in operands]
    return operands


def _long(labels: Labels, shape: Shape) -> Labels:
    """The labels of the axes that are not broadcast."""
    return tuple(label for label, size in zip(labels, shape, strict=True) if size != 1)


def _diagonal(labels: Labels) -> Step:
    """A writable view with one axis for each distinct label."""
    numbers = {label: number for number, label in enumerate(dict.fromkeys(labels))}
    source, target = [numbers[label] for label in labels], list(numbers.values())
    return lambda x: np.einsum(x, source, target)


def _then(plan: Plan, steps: list[Step]) -> Plan:
    if not steps:
        return plan
    step = steps[0]
    return _then(lambda operands: step(plan(operands)), steps[1:])


class _Planner:
    """Builds a plan from small closures, so that running it decides nothing."""

    def __init__(
        self,
        terms: list[Labels],
        shapes: tuple[Shape, ...],
        output: Labels,
        shape: Shape,
        sizes: Sizes,
    ) -> None:
        self.terms = [_long(term, shape) for term, shape in zip(terms, shapes, strict=True)]
        self.shapes = shapes
        self.output = output
        self.shape = shape
        self.sizes = sizes
        self.wanted = _long(output, shape)
        self.sums_one_operand = False

    def plan(self) -> Plan:
        tree = contraction_order(list(map(set, self.terms)), set(self.wanted), self.sizes)
        plan, labels, shape = self._evaluate(tree)
        distinct = tuple(dict.fromkeys(self.wanted))
        order = [label for label in distinct if label in labels]
        if len(order) < len(self.wanted):
            spread = [(label,) if label in labels else () for label in distinct]
            return _then(plan, [*self._arrange(labels, shape, spread), self._fill()])
        groups = [(label,) if label in order else () for label in self.output]
        steps = self._arrange(labels, shape, groups)
        if isinstance(tree, int) and len(labels) == len(set(self.terms[0])):
            steps.append(np.array)  # nothing was computed, so this is still a view
        return _then(plan, steps)

    def _fill(self) -> Step:
        """Broadcast into a new array, or onto its diagonal."""
        shape, long_shape = self.shape, self._shape(self.wanted)
        repeats = len(set(self.wanted)) < len(self.wanted)
        allocate: Any = np.zeros if repeats else np.empty
        diagonal = _diagonal(self.wanted)

        def fill(x: Array) -> Array:
            filled: Array = allocate(long_shape, x.dtype)
            (diagonal(filled) if repeats else filled)[...] = x
            return filled.reshape(shape)

        return fill

    def _shape(self, labels: Sequence[Label]) -> Shape:
        return tuple(self.sizes[label] for label in labels)

    def _needed_outside(self, tree: Tree) -> set[Label]:
        inside = leaves(tree)
        return set(self.wanted).union(*(t for i, t in enumerate(self.terms) if i not in inside))

    def _arrange(self, labels: Labels, shape: Shape, groups: Sequence[Labels]) -> list[Step]:
        """From an array with these long axes to one with an axis for each group of labels."""
        steps: list[Step] = []
        order = tuple(labels.index(label) for group in groups for label in group)
        if order != tuple(range(len(order))):
            if shape != self._shape(labels):
                steps.append(operator.methodcaller("reshape", self._shape(labels)))
            steps.append(operator.methodcaller("transpose", order))
            shape = self._shape([labels[axis] for axis in order])
        merged = tuple(math.prod(self._shape(group)) for group in groups)
        if merged != shape:
            steps.append(operator.methodcaller("reshape", merged))
        return steps

    def _evaluate(self, tree: Tree) -> tuple[Plan, Labels, Shape]:
        """A plan for a subtree, with the labels of its result's long axes, and its shape."""
        if not isinstance(tree, int):
            return self._pair(tree)
        labels, shape = self.terms[tree], self.shapes[tree]
        distinct = tuple(dict.fromkeys(labels))
        needed = self._needed_outside(tree)
        kept = tuple(label for label in distinct if label in needed)
        steps: list[Step] = []
        if kept != labels:
            if len(shape) != len(labels):
                steps.append(operator.methodcaller("reshape", self._shape(labels)))
            if distinct != labels:
                steps.append(_diagonal(labels))
            if kept != distinct:
                axes = tuple(axis for axis, label in enumerate(distinct) if label not in needed)
                self.sums_one_operand = True
                steps.append(lambda x: np.add.reduce(x, axes, x.dtype))
            shape = self._shape(kept)
        return _then(operator.itemgetter(tree), steps), kept, shape

    def _pair(self, tree: tuple[Tree, Tree]) -> tuple[Plan, Labels, Shape]:
        needed = self._needed_outside(tree)
        sides = [self._evaluate(subtree) for subtree in tree]
        shared = set(sides[0][1]) & set(sides[1][1])
        # The side whose own labels come first in the output goes left, to save a transpose.
        first = next((label for label in self.wanted if label not in shared), None)
        if first in sides[1][1]:
            sides.reverse()
        (left, left_labels, left_shape), (right, right_labels, right_shape) = sides
        batch = tuple(label for label in left_labels if label in shared and label in needed)
        summed = tuple(label for label in left_labels if label in shared and label not in needed)
        rows = tuple(label for label in left_labels if label not in shared)
        columns = tuple(label for label in right_labels if label not in shared)
        multiply: Callable[[Array, Array], Array]
        if summed:
            multiply = np.matmul if batch else np.ndarray.dot
            labels = batch + rows + columns
            stack = [(label,) for label in batch]
            left_groups, right_groups = [*stack, rows, summed], [*stack, summed, columns]
            shape = tuple(math.prod(self._shape(group)) for group in (*stack, rows, columns))
        else:
            multiply = np.multiply
            present = batch + rows + columns
            labels = tuple(dict.fromkeys([*(x for x in self.wanted if x in present), *present]))
            left_groups = [(label,) if label in left_labels else () for label in labels]
            right_groups = [(label,) if label in right_labels else () for label in labels]
            shape = self._shape(labels)
        left = _then(left, self._arrange(left_labels, left_shape, left_groups))
        right = _then(right, self._arrange(right_labels, right_shape, right_groups))
        return (lambda operands: multiply(left(operands), right(operands))), labels, shape
