"""Jacobians and Hessians, from their products with many directions at once.

A `Product` takes seeds, which are a matrix with a column for each direction, and then the
function's arguments. It gives the products, the outputs, the inputs, and the aux if there is one.
"""

import copy
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

from .arrays import Array
from .directions import FEW_DIRECTIONS, each_array, entry_count, in_form_of, number_arrays
from .records import with_records
from .trees import rebuilt_like

Product = Callable[..., tuple[Any, ...]]
NEEDS_FORWARD_MODE = "the Jacobian of a complex output needs forward mode, which a step lacks"


def rehearsed(function: Callable[..., Any], first: Any, args: Sequence[Any]) -> Any:
    """A call that leaves the caller's random numbers to be drawn by the next one."""
    kinds = np.random.Generator | np.random.RandomState
    state = np.random.get_state()
    try:
        return function(first, *(copy.deepcopy(x) if isinstance(x, kinds) else x for x in args))
    finally:
        np.random.set_state(state)


def plainly(function: Callable[..., Any], first: Any, args: Sequence[Any]) -> Any:
    """The same, for a function that draws none."""
    return function(first, *args)


def is_complex_valued(tree: Any) -> bool:
    return any(np.asarray(x).dtype.kind == "c" for x in number_arrays(tree))


def real_entry_count(inputs: Any) -> int:
    if is_complex_valued(inputs):
        raise TypeError("a Jacobian or a Hessian needs real inputs; pass the two parts as inputs")
    return entry_count(inputs)


def as_rows(found: Any, model: Any, count: int) -> Array:
    """A matrix with a row for each entry of the model, from products in its form."""
    if isinstance(model, list | tuple | dict):
        keys = model if isinstance(model, dict) else range(len(model))
        parts = [as_rows(found[key], model[key], count) for key in keys]
        return parts[0] if len(parts) == 1 else np.concatenate([*parts] or [np.zeros((0, count))])
    size = entry_count(model)
    if not size or found is None:
        return np.zeros((size, count), np.float16)  # which widens no other part
    if np.shape(found) != (*np.shape(model), count):
        raise TypeError("a list was used in arithmetic; convert it with np.asarray")
    return np.reshape(found, (size, count))


def derivative_dtype(outputs: Any, inputs: Any) -> np.dtype[Any]:
    """The precision of the inputs, as a gradient has."""
    real = np.result_type(*(np.asarray(x).dtype for x in number_arrays(inputs)), 0.0)
    return np.result_type(real, 1j) if is_complex_valued(outputs) else real


def _as_vectors(tree: Any, kinds: tuple[type, ...]) -> Any:
    """A sequence of numbers of one of these kinds counts as an array."""
    is_vector = type(tree) in kinds and tree and all(map(_is_number, tree))
    return np.array(tree) if is_vector else tree


def _is_number(value: Any) -> bool:
    is_array = isinstance(value, np.ndarray) and not value.ndim
    return is_array or isinstance(value, int | float | complex | np.number)


def _slots(inputs: Sequence[Any], bare: bool) -> Any:
    slots = tuple(_as_vectors(x, (list, tuple)) for x in inputs)
    return slots[0] if bare else slots


def _closed(tree: Any) -> Any:
    """With a dataclass again for each `Record`."""
    if not isinstance(tree, list | tuple | dict):
        return tree
    made = rebuilt_like(tree, lambda _, item: _closed(item))
    return made._closed() if hasattr(made, "_closed") else made


def _blocks(matrix: Array, outputs: Any, inputs: Any) -> Any:
    """For each array of the outputs, and in there for each of the inputs, their block."""
    matrix = matrix if matrix.flags.writeable else matrix.copy()
    if type(inputs) is np.ndarray and isinstance(outputs, np.ndarray | np.generic):
        return matrix.reshape(outputs.shape + inputs.shape)

    def of_output(rows: Array) -> Any:
        def of_input(block: Array) -> Array:
            own = block.ndim - (rows.ndim - 1)
            return block.transpose(*range(own, block.ndim), *range(own))

        return _closed(
            each_array(of_input, in_form_of(inputs, rows.transpose(-1, *range(rows.ndim - 1))))
        )

    return _closed(each_array(of_output, in_form_of(outputs, matrix)))


def with_aux(found: Any, aux: Sequence[Any]) -> Any:
    return (found, *aux) if aux else found


def _identity(size: int) -> Array:
    """It has a column even for no entries, since a direction is needed to find the shapes."""
    return np.eye(size, size or 1, order="F" if size < FEW_DIRECTIONS else "C")


def _from_columns(product: Product, args: Sequence[Any]) -> tuple[Any, ...]:
    found, outputs, inputs, *aux = product(_identity, *args)
    size = real_entry_count(inputs)
    return as_rows(found, outputs, size or 1)[:, :size], outputs, inputs, *aux


def _from_rows(product: Product, args: Sequence[Any]) -> tuple[Any, ...]:
    found, outputs, inputs, *aux = product(_identity, *args)
    if is_complex_valued(outputs):
        raise TypeError(NEEDS_FORWARD_MODE)
    size = entry_count(outputs)
    return as_rows(found, inputs, size or 1)[:, :size].T, outputs, inputs, *aux


def dense_jacobian(
    columns: Product | None,
    rows: Product | None,
    args: Sequence[Any],
    inputs: Sequence[Any],
    bare: bool,
    memory: dict[Any, bool],
    run: Callable[..., Any] = plainly,
) -> Any:
    """By columns, unless there are fewer rows. `memory` keeps that for each size of call."""
    size = real_entry_count(with_records(inputs))
    if columns and rows and size > FEW_DIRECTIONS:
        key = size, *(x if type(x) is int else getattr(x, "shape", None) for x in args)
        if key not in memory:
            if len(memory) > 64:
                memory.clear()
            outputs = run(columns, lambda rows: np.zeros((rows, 1)), args)[1]
            memory[key] = size <= entry_count(outputs) or is_complex_valued(outputs)
        columns = columns if memory.get(key, True) else None
    if columns:
        matrix, outputs, inputs, *aux = _from_columns(columns, args)
    else:
        assert rows
        matrix, outputs, inputs, *aux = _from_rows(rows, args)
    matrix = matrix.astype(derivative_dtype(outputs, inputs), copy=False)
    return with_aux(_blocks(matrix, _as_vectors(outputs, (list,)), _slots(inputs, bare)), aux)


def dense_hessian(product: Product, args: Sequence[Any], bare: bool) -> Any:
    matrix, inputs, _, *aux = _from_columns(product, args)
    slots = _slots(inputs, bare)
    return with_aux(
        _blocks(matrix.astype(derivative_dtype((), inputs), copy=False), slots, slots), aux
    )
