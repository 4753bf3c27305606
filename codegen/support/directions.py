"""Tangents and cotangents that hold many directions at once, along a last axis of their own."""

import cmath
import math
import string
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np
from numpy.lib.array_utils import normalize_axis_tuple

from .arrays import Array, Shape, greatest_entry, times
from .equations import split_equation
from .masks import masked_matmul
from .silence import Quiet
from .trees import rebuilt_like

# NumPy is slow along a short last axis, so fewer directions than this lie outermost in memory.
FEW_DIRECTIONS = 8
_CONTAINERS = list, tuple, dict


def number_arrays(tree: Any) -> list[Any]:
    """What gets a gradient in a value, in order."""
    if not isinstance(tree, _CONTAINERS):
        return [tree] if _holds_numbers(tree) else []
    return [
        x
        for item in (tree.values() if isinstance(tree, dict) else tree)
        for x in number_arrays(item)
    ]


def _holds_numbers(value: Any) -> bool:
    return np.asarray(value).dtype.kind in "biufc"


def each_array(change: Callable[[Any], Any], tree: Any) -> Any:
    """The value, with each of its `number_arrays` changed."""
    if isinstance(tree, _CONTAINERS):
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
    if len(models) == 1 and type(only := models[0]) is np.ndarray and only.dtype.kind == "f":
        seeds = seeds(only.size) if callable(seeds) else seeds
        return seeds.shape[1], seeds.astype(only.dtype, copy=False).reshape(
            *only.shape, seeds.shape[1]
        )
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
    if isinstance(first, _CONTAINERS):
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


def _holds_nan(x: Array) -> bool:
    return cmath.isnan(greatest_entry(x))


def absorbing_product(x: Array, y: Any) -> Array:
    """x * y, where a zero of either wins."""
    with Quiet():
        product: Array = x * y
    return np.where((x == 0) | (y == 0), 0, product) if _holds_nan(product) else product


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
    with Quiet():
        found = masked_matmul(rows.T, columns, 0).T if is_few else masked_matmul(columns.T, rows, 1)
    total: Array = found.reshape(*shape, count)
    return total


def _own_places(blocks: Sequence[Array]) -> list[int] | None:
    """Where each block of rows starts, if together they are the rows of the identity."""
    count = blocks[0].shape[1]
    if sum(map(len, blocks)) != count:
        return None
    starts = [int(x[0].argmax()) if len(x) else 0 for x in blocks]
    placed = np.concatenate([blocks[i] for i in sorted(range(len(starts)), key=starts.__getitem__)])
    is_identity = np.count_nonzero(placed) == count and placed.diagonal().tolist() == [1] * count
    return starts if is_identity else None


def sum_of_scaled(
    factors: Sequence[Any], bases: Sequence[Array], tables: Sequence[Any], absorbs: bool
) -> Array:
    """The sum of each factor times `table @ base`, or without a table times the base of a number.

    A zero in a table wins over its factor, and if that `absorbs`, so does a zero in the factor.
    """
    factors, given = [*map(np.asarray, factors)], [x for x in tables if x is not None]
    shapes = {*[x.shape for x in factors], *[x.shape[:-1] for x in given]} - {()}
    shape = shapes.pop() if len(shapes) == 1 else np.broadcast_shapes(*shapes)
    blocks = [
        x[None] if table is None else x.repeat(table.shape[-1], 0) if len(x) == 1 else x
        for x, table in zip(bases, tables, strict=True)
    ]
    # The columns are written as the tables lie, and with no product left to do if that can be.
    size, own, start = sum(map(len, blocks)), _own_places(blocks) if given else None, 0
    dtype = np.result_type(*[x for x in factors if x.ndim or x.dtype.kind == "c"], *bases, *given)
    columns = np.empty((*shape, size), dtype, "C" if given or len(shape) > 1 else "F")
    parts = []
    with Quiet():
        for place, (factor, table, block) in enumerate(zip(factors, tables, blocks, strict=True)):
            start = own[place] if own else start
            part, start = columns[..., start : start + len(block)], start + len(block)
            np.multiply(1 if table is None else table, factor[..., None], out=part)
            parts.append((part, table, factor[..., None]))
        for part, table, factor in parts if given and _holds_nan(columns) else ():
            if table is not None:
                part[...] = absorbing_product(table, factor) if absorbs else times(table, factor)
    if own:
        return columns
    return _outer_products(columns.reshape(math.prod(shape), size).T, np.concatenate(blocks), shape)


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
