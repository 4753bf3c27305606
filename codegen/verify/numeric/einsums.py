"""Einsum on arrays of mpmath's numbers."""

from typing import Any

import numpy as np
from mpmath import mp

from ...support.arrays import Array, Shape
from ...support.equations import Labels, einsum_shape, label_axes, label_sizes
from .arrays import as_array, cast, field_of


def einsum_onto(subscripts: str, shape: Shape, operands: tuple[Any, ...]) -> Array:
    arrays = [as_array(operand) for operand in operands]
    shapes = [array.shape for array in arrays]
    labels, output = label_axes(subscripts, tuple(map(len, shapes)), len(shape))
    sizes = label_sizes(subscripts, [*labels, output], [*shapes, shape])
    numbers = {label: number for number, label in enumerate(sizes)}

    def long_axes(term: Labels, shape: Shape) -> list[int]:
        return [numbers[label] for label, size in zip(term, shape, strict=True) if size > 1]

    given = [
        (x.squeeze(), long_axes(term, x.shape)) for x, term in zip(arrays, labels, strict=True)
    ]
    wanted = long_axes(output, shape)
    product, found = as_array(1), list[int]()
    for done, (array, term) in enumerate(given, 1):
        needed = {*wanted, *(number for _, later in given[done:] for number in later)}
        kept = sorted(needed.intersection(found + term))
        product, found = as_array(np.einsum(product, found, array, term, kept)), kept
    result = np.full(shape, mp.zero)
    for at in np.ndindex(result.squeeze().shape):
        index = dict(zip(wanted, at, strict=True))
        if at == tuple(map(index.get, wanted)):  # on the diagonal of each repeated label
            result.squeeze()[at] = product[tuple(map(index.__getitem__, found))]
    return cast(result, field_of(*arrays))


def einsum(subscripts: str, operands: tuple[Any, ...]) -> Array:
    return einsum_onto(subscripts, einsum_shape(subscripts, *map(as_array, operands)), operands)
