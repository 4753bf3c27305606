"""Tangents and cotangents that hold many directions at once, along a last axis of their own."""

import math
import string
from collections.abc import Callable, Iterator, Sequence
from typing import Any

import numpy as np
from numpy.lib.array_utils import normalize_axis_tuple

from .arrays import Array, Shape, greatest_entry, times
from .equations import split_equation
from .masks import masked_matmul
from .trees import rebuilt_like

# NumPy is slow along a short last axis, so fewer directions than this lie outermost in memory.
FEW_DIRECTIONS = 8


def number_arrays(tree: Any) -> Iterator[Any]:
    """What gets a gradient in a value, in order."""
    if isinstance(tree, list | tuple | dict):
        for item in tree.values() if isinstance(tree, dict) else tree:
            yield from number_arrays(item)
    elif _holds_numbers(tree):
        yield tree


def _holds_numbers(value: Any) -> bool:
    return np.asarray(value).dtype.kind in "biufc"


def each_array(change: Callable[[Any], Any], tree: Any) -> Any:
    """The value, with each of its `number_arrays` changed."""
    if isinstance(tree, list | tuple | dict):
        return rebuilt_like(tree, lambda _, item: each_array(change, item))
    return change(tree) if _holds_numbers(tree) else tree


def entry_count(tree: Any) -> int:
    return tree.size if type(tree) is np.ndarray else sum(map(np.size, number_arrays(tree)))


def in_form_of(models: Any, rows: Array) -> Any:
    """The values that have a row for each of their entries, in place of that entry."""
    start = 0

    def part(like: Any) -> Array:
        nonlocal start
        shape = np.shape(like)
        start += math.prod(shape)
        return rows[start - math.prod(shape) : start].reshape(shape + rows.shape[1:])

    return each_array(part, models)


def directions(seeds: Any, *models: Any) -> tuple[Any, ...]:
    """How many columns the seeds have, and those columns as directions of the models.

    The seeds are a matrix with a row for each entry, or a function from the number of rows to it.
    """
    seeds = seeds(entry_count(models)) if callable(seeds) else seeds
    dtype = np.result_type(*number_arrays(models), 0.0)
    return seeds.shape[1], *in_form_of(models, seeds.astype(dtype, copy=False))


def zero_directions(shape: Any, count: int, dtype: Any = None) -> Array:
    shape = tuple(shape) if np.ndim(shape) else (shape,)
    if count < FEW_DIRECTIONS:
        return np.moveaxis(np.zeros((count, *shape), dtype), 0, -1)
    return np.zeros((*shape, count), dtype)


def same_directions(value: Any, count: int, copy: bool = True) -> Any:
    """A value that is the same in every direction."""

    def repeated(x: Any) -> Array:
        x = np.asarray(x)
        if not copy:
            return np.broadcast_to(x[..., None], (*x.shape, count))
        found = zero_directions(x.shape, count, np.result_type(x, 0.0))
        found[...] = x[..., None]
        return found

    return each_array(repeated, value)


def one_direction(value: Any, place: int) -> Any:
    return each_array(lambda x: x[..., place][()], value)


def stacked_directions(values: Sequence[Any]) -> Any:
    """From a value for each direction."""
    first = values[0]
    if isinstance(first, list | tuple | dict):
        return rebuilt_like(first, lambda key, _: stacked_directions([x[key] for x in values]))
    return np.moveaxis(np.array(values), 0, -1) if _holds_numbers(first) else first


def array_of_directions(items: Any, count: int) -> Array:
    """np.array, which would give an empty list no axis for them."""
    found = np.array(items)
    return found if found.shape[-1] else np.zeros((*found.shape, count))


def own_axes(axis: Any, ndim: int) -> Any:
    """The same axes of a value of this rank, once it has directions. None stands for all."""
    if axis is None:
        return tuple(range(ndim))
    if isinstance(axis, tuple | list):
        return tuple(own_axes(x, ndim) for x in axis)
    return axis - (axis < 0)


def own_index(index: Any) -> Any:
    """An index that leaves the directions alone."""
    parts = index if isinstance(index, tuple) else (index,)
    return (*parts, slice(None)) if any(x is ... for x in parts) else index


def with_direction_label(subscripts: str, slots: Sequence[int]) -> str:
    """An einsum's equation, in which these operands and the output have directions."""
    terms, output = split_equation(subscripts)
    label = next(x for x in string.ascii_letters[::-1] if x not in subscripts)
    return ",".join(x + label * (i in slots) for i, x in enumerate(terms)) + f"->{output}{label}"


def absorbing_product(x: Array, y: Any) -> Array:
    """x * y, where a zero of either wins."""
    product: Array = x * y
    return (
        np.where((x == 0) | (y == 0), 0, product) if np.isnan(greatest_entry(product)) else product
    )


def product_of_directions(x1: Any, x2: Any, slot: int) -> Any:
    """x1 @ x2, of which the one at this slot has directions, whose zeros win."""
    if slot == 0:
        if np.ndim(x2) == 1:
            return masked_matmul(x2, x1, 1)
        turned = x2.T if np.ndim(x2) == 2 else x2.mT
        if x1.ndim == 2:
            return masked_matmul(turned, x1, 1)
        return product_of_directions(turned, x1.swapaxes(-2, -3), 1).swapaxes(-2, -3)
    if x2.ndim == 2:
        return masked_matmul(x1, x2, 1)
    found = masked_matmul(x1, x2.reshape(*x2.shape[:-2], x2.shape[-2] * x2.shape[-1]), 1)
    return found.reshape(*found.shape[:-1], *x2.shape[-2:])


def product_of_seeds(matrix: Any, seeds: Array, copy: bool) -> Any:
    """matrix @ seeds, which only places the matrix if the seeds are rows of the identity."""
    size, count = seeds.shape
    start = int(seeds[0].argmax()) if 0 < size <= count else count
    is_plain = type(matrix) is np.ndarray and matrix.shape[-1:] == (size,)
    is_shift = start + size <= count and np.count_nonzero(seeds) == size
    if not (is_plain and is_shift and (seeds.diagonal(start) == 1).all()):
        return masked_matmul(matrix, seeds, 1)
    dtype = np.result_type(matrix, seeds)
    if size == count and not copy:
        return np.broadcast_to(matrix.astype(dtype, copy=False), matrix.shape)  # read-only
    placed = np.zeros((*matrix.shape[:-1], count), dtype)
    placed[..., start : start + size] = matrix
    return placed


def polynomial_of_directions(p: Array, x: Any, lowered: int) -> Array:
    """As a product with a table of the powers of x."""
    table = np.zeros((len(p), *np.shape(x)), np.result_type(x, p))
    for power, place in enumerate(reversed(range(len(p) - lowered))):
        table[place] = table[place + 1] * x if power else 1
    return _outer_products(table, p, np.shape(x))


def _outer_products(columns: Array, rows: Array, shape: Shape) -> Array:
    """The sum of a column times a row of directions, for each row, as one matrix product."""
    columns, count = columns.reshape(len(rows), math.prod(shape)), rows.shape[1]
    is_few = count < FEW_DIRECTIONS
    found = masked_matmul(rows.T, columns, 0).T if is_few else masked_matmul(columns.T, rows, 1)
    total: Array = found.reshape(*shape, count)
    return total


def sum_of_scaled(factors: Sequence[Any], rows: Sequence[Array]) -> Array:
    """The sum of each factor times the directions of one number."""
    shapes = {*map(np.shape, factors)}
    shape = shapes.pop() if len(shapes) == 1 else np.broadcast_shapes(*shapes)
    columns = np.empty((len(rows), *shape), np.result_type(*factors, *rows))
    for place, factor in enumerate(factors):
        columns[place] = factor
    return _outer_products(columns, np.array(rows), shape)


def summed_products(
    factors: Sequence[Any], bases: Sequence[Array], shape: Shape, axis: Any, keepdims: bool
) -> Array:
    """The sum over axes of each factor times its base, all broadcast to this shape.

    The bases have directions. No product is stored before it is summed.
    """
    rank, count = len(shape), bases[0].shape[-1]
    axes = tuple(range(rank)) if axis is None else normalize_axis_tuple(axis, rank)
    order = [*(i for i in range(rank) if i not in axes), *axes]
    kept = tuple(shape[i] for i in order[: rank - len(axes)])
    columns, rows, parts = [], [], []
    for factor, given in zip(factors, bases, strict=True):
        base = given.reshape((1,) * (rank + 1 - given.ndim) + given.shape)
        full = np.broadcast_to(np.asarray(factor, np.result_type(factor, base)), shape)
        idle = tuple(i for i in axes if base.shape[i] == 1)
        full = (full.sum(idle, keepdims=True) if idle else full).transpose(order)
        base = base.transpose(*order, rank)
        own, size = base.shape[: len(kept)], math.prod(full.shape[len(kept) :])
        full, base = full.reshape(*kept, size), base.reshape(*own, size, count)
        if math.prod(own) == 1:
            columns.append(full.reshape(math.prod(kept), size).T)
            rows.append(base.reshape(size, count))
        elif size == 1:
            parts.append(times(base[..., 0, :], full))
        else:
            parts.append(masked_matmul(full[..., None, :], base, 1)[..., 0, :])
    if rows:
        parts.append(_outer_products(np.concatenate(columns), np.concatenate(rows), kept))
    total: Array = sum(parts[1:], parts[0])
    return np.expand_dims(total, axes) if keepdims else total
