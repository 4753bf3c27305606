"""The shape of a primitive's result."""

from __future__ import annotations

from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np

from ...support.equations import label_axes, split_equation
from .. import shapes
from ..shapes import NO_AXES, ONE, Reduced, Shape
from ..types import Is
from .calls import (
    ABSENT,
    OPEN,
    Call,
    ShapeRule,
    as_array,
    axes_given,
    operand_shape,
    shape_given,
    size_given,
)


def any_shape(call: Call) -> Shape | None:
    return None if call["shape"] is ABSENT else shape_given(call["shape"])


def same_shape(call: Call) -> Shape | None:
    return call.first.shape


def same_rank(call: Call) -> Shape | None:
    return (
        None
        if call["axis"] is not ABSENT and call["axis"].may_be(Is.NONE)
        else shapes.of_rank(call.first.rank)
    )


def along_axis(call: Call) -> Shape | None:
    """The same shape, unless no axis is given and the array is flattened."""
    if call["axis"].is_(Is.NONE):
        return call.first.shape if call.first.rank == 1 else shapes.of_rank(1)
    return call.first.shape if call["axis"].is_integer and call.first.least_rank else None


def of_length(call: Call) -> Shape | None:
    """The same, but for the length along one axis."""
    sizes, axes = [*(call.first.sizes or ())], axes_given(call)
    if not (sizes and axes):
        return None
    sizes[axes[0]] = size_given(call["length"])
    return Shape(tuple(sizes))


def as_matrices(call: Call) -> Shape | None:
    return call.first.shape if call.first.least_rank > 1 else shapes.any_matrices()


def without_axes(count: int) -> ShapeRule:
    return lambda call: shapes.batched(lambda x: Shape(x.sizes[:-count]), count, call.first.shape)


def broadcast_of(count: int) -> ShapeRule:
    """That of the first arguments."""
    return lambda call: shapes.broadcast(map(operand_shape, call.args[:count]))


def factor(thin: str, full: str) -> ShapeRule:
    """A factor of m by n matrices, where k is the smaller of the two."""

    def of_matrix(call: Call, shape: Shape) -> Shape:
        *batch, m, n = shape.sizes
        sizes = {"m": m, "n": n, "k": m if m == n else shapes.size_of(("least", m, n))}
        is_thin = call.constant("full_matrices") is False or call.constant("mode") == "reduced"
        known = zip(thin, thin if is_thin else full, strict=True)
        last = (sizes[x] if sizes[x] == sizes[y] and None not in (m, n) else None for x, y in known)
        return Shape((*batch, *last))

    return lambda call: shapes.batched(partial(of_matrix, call), 2, call.first.shape)


def of_pairs(call: Call) -> Shape | None:
    """Matrices, with an entry for each pair of entries of the second argument."""
    pairs = shapes.batched(lambda x: Shape((*x.sizes, x.sizes[-1])), 1, operand_shape(call.args[1]))
    return shapes.broadcast([call.first.shape, pairs])


def of_argument(place: int) -> ShapeRule:
    return lambda call: operand_shape(call.args[place])


def of_last_matrices(call: Call) -> Shape | None:
    """Those of the last argument, in a batch that all the arguments broadcast to."""
    *others, last = map(operand_shape, call.args)
    batches = [shapes.batched(lambda x: Shape((*x.sizes[:-2], ONE, ONE)), 2, x) for x in others]
    return shapes.broadcast([*batches, last])


def product(call: Call) -> Shape | None:
    return shapes.batched(shapes.of_product, 2, *map(operand_shape, call.args[:2]))


def dotted(call: Call) -> Shape | None:
    return product(call) if {as_array(x).rank for x in call.args} <= {1, 2} else None


def reduction(call: Call) -> Shape | None:
    shape, keepdims = call.first.shape, call.constant("keepdims")
    axes, is_all = axes_given(call), call["axis"].is_(Is.NONE)
    keepdims = keepdims if call["keepdims"] is not ABSENT else False
    if keepdims is OPEN:
        return None
    found = shapes.reduced(shape, axes, bool(keepdims)) if axes is not None or is_all else None
    if found is None and keepdims and shape:
        return Shape((ONE,) * len(shape.sizes), frozenset([Reduced(shape, call["axis"].value)]))
    return found


def broadcasting_back(call: Call) -> Shape | None:
    """Some shape that broadcasts to the array's, and that no other value is known to have."""
    shape = call.first.shape
    return shape and Shape((), frozenset([Reduced(shape, object())]))


def reshaped(call: Call) -> Shape | None:
    found, sizes = shape_given(call["shape"], trusting=False), call.first.sizes
    long = [x for x in sizes or () if x != ONE]
    if found and len(long) == 1 and [x for x in found.sizes if x != ONE] == [None]:
        return Shape(tuple(long[0] if x is None else x for x in found.sizes))
    return found


def permuted(call: Call, move: Callable[..., Any], *names: str) -> Shape | None:
    """NumPy moves the axes of an empty stand-in, whose strides then tell them apart."""
    given, adds_axes = [*map(call.constant, names)], move is np.expand_dims

    def moved(shape: Shape) -> Shape:
        stand_in = np.broadcast_to(0, range(2, len(shape.sizes) + 2))
        places = move(stand_in, *given).shape
        return Shape(tuple(ONE if x == 1 else shape.sizes[x - 2] for x in places))

    if OPEN in given:
        return shapes.of_rank(None if adds_axes else call.first.rank)
    if call.first.shape and call.first.rank is not None:
        return moved(call.first.shape)
    axes = axes_given(call) if adds_axes else None
    if axes and max(axes) < 0:
        return shapes.batched(moved, -min(axes) - len(axes), call.first.shape)
    if move is np.matrix_transpose:
        return shapes.batched(moved, 2, call.first.shape) or shapes.any_matrices()
    return None


def same_columns(call: Call) -> Shape | None:
    """A matrix with as many columns as the second argument."""
    sizes = call.args[1].sizes
    return Shape((None, sizes[-1] if sizes else None))


def vector(call: Call) -> Shape | None:
    return shapes.of_rank(1)


def squares(call: Call) -> Shape | None:
    return Shape((size_given(call.args[0]),) * 2)


def counted(call: Call) -> Shape | None:
    return Shape((size_given(call.args[0], trusting=False),))


def stacked(call: Call) -> Shape | None:
    arrays, axes = call.args[0], axes_given(call)
    rows = [as_array(x).sizes for x in arrays.inner] if arrays.is_(Is.SEQUENCE) else []
    sizes = next((x for x in rows if x is not None), None)
    if sizes is None or not axes:
        return None
    axis = axes[0] % (len(sizes) + 1)
    count = shapes.size_of(len(arrays.items)) if arrays.items else None
    return Shape((*sizes[:axis], count, *sizes[axis:]))


def concatenated(call: Call) -> Shape | None:
    arrays, axes = call.args[0], axes_given(call)
    rows = [as_array(x).sizes for x in arrays.inner] if arrays.is_(Is.SEQUENCE) else []
    sizes = next((x for x in rows if x), None)
    if sizes is None or not axes:
        return None
    return Shape(tuple(None if i == axes[0] % len(sizes) else x for i, x in enumerate(sizes)))


def solved(call: Call) -> Shape | None:
    return operand_shape(call.args[1]) if call.first.rank == 2 else product(call)


def of_matrix(call: Call) -> Shape | None:
    """The shape that comes first, if it has two axes."""
    return shape_given(call.args[0]) if len(call.args[0].items or ()) == 2 else None


def traced(call: Call) -> Shape | None:
    return NO_AXES if call.first.rank == 2 else None


def diagonal(call: Call) -> Shape | None:
    return shapes.of_rank(rank - 1 if (rank := call.first.rank) else None)


def contracted(call: Call) -> Shape | None:
    equation, operands = call.constant("subscripts"), call["operands"].items
    if not isinstance(equation, str) or not operands:
        return None
    ranks = [as_array(x).rank for x in operands]
    if None in ranks and "." in equation:
        return None
    counts = map(len, split_equation(equation)[0])
    known = tuple(y if x is None else x for x, y in zip(ranks, counts, strict=True))
    terms, right = label_axes(equation, known, None)
    sizes: dict[object, list[Shape]] = {label: [] for label in right}
    for labels, operand in zip(terms, operands, strict=False):
        own = as_array(operand).sizes or (None,) * len(labels)
        for label, size in zip(labels, own, strict=False):
            sizes.setdefault(label, []).append(Shape((size,)))
    found = (shapes.broadcast(sizes[label]) for label in right)
    return Shape(tuple(x.sizes[0] if x and x.sizes else None for x in found))
