# contraction.py, written by `vjpgen gen`.
"""Einsum as transposes and matmul, planned once for each equation and set of shapes."""

from collections.abc import Callable
from functools import lru_cache
from typing import Any

import numpy as np

from .arrays import Array, Shape, sum_rows
from .contraction_plan import Planner
from .equations import label_axes, label_sizes


def contract(subscripts: str, *operands: Any) -> Array:
    """np.einsum, in a good order and through matmul where it can."""
    try:
        if len(operands) == 2:
            left, right = operands
            return _plan(subscripts, None, left.shape, right.shape)(left, right)
        return _plan(subscripts, None, *[x.shape for x in operands])(*operands)
    except AttributeError:
        return _on_numbers(subscripts, None, operands)


def einsum_onto(subscripts: str, shape: Shape, *operands: Any) -> Array:
    """A new array of this shape, from an equation whose output may be any operand's term.

    An output label is summed if the shape gives it size 1 or leaves it out of the ellipsis,
    broadcast if no operand has it, and written along the diagonal if it is repeated.
    """
    try:
        if len(operands) == 2:  # written out, since on small arrays a loop costs as much as BLAS
            left, right = operands
            return _plan(subscripts, shape, left.shape, right.shape)(left, right)
        if len(operands) == 3:
            left, middle, right = operands
            return _plan(subscripts, shape, left.shape, middle.shape, right.shape)(*operands)
        return _plan(subscripts, shape, *[x.shape for x in operands])(*operands)
    except AttributeError:
        return _on_numbers(subscripts, shape, operands)


def _on_numbers(subscripts: str, shape: Shape | None, operands: tuple[Any, ...]) -> Array:
    """A formula may pass Python's numbers, which have no shape."""
    arrays = [np.asarray(x) for x in operands]
    return _plan(subscripts, shape, *[x.shape for x in arrays])(*arrays)


def _promoted(*operands: Array) -> list[Array]:
    dtype = np.result_type(*operands)
    return [x.astype(dtype, copy=False) for x in operands]


def _onto_diagonal(x: Array, shape: Shape, axes: list[int]) -> Array:
    """Zeros, with x where the axes that have the same number have the same index."""
    filled = np.zeros(shape, x.dtype)
    np.einsum(filled, axes, sorted(set(axes)))[...] = x
    return filled


@lru_cache(maxsize=1024)
def _plan(subscripts: str, target: Shape | None, *shapes: Shape) -> Callable[..., Array]:
    rank = None if target is None else len(target)
    terms, output = label_axes(subscripts, tuple(map(len, shapes)), rank)
    if target is None and len(shapes) == 1 and set(terms[0]) == set(output):
        label_sizes(subscripts, terms, list(shapes))
        return lambda x: np.einsum(subscripts, x)  # a view, as in NumPy
    if target is None:
        sizes = label_sizes(subscripts, terms, list(shapes))
        shape = tuple(sizes[label] for label in output)
    else:
        sizes = label_sizes(subscripts, [*terms, output], [*shapes, target])
        shape = target
    if 0 in sizes.values():
        return lambda *operands: np.zeros(shape, np.result_type(*operands))
    # The source holds nothing of the caller's but sizes and the numbers of axes.
    scope: dict[str, Any] = {
        "np": np,
        "promoted": _promoted,
        "sum_rows": sum_rows,
        "onto_diagonal": _onto_diagonal,
    }
    exec(Planner(terms, shapes, output, shape, sizes).source(), scope)  # noqa: S102
    plan: Callable[..., Array] = scope["plan"]
    return plan
