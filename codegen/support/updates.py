"""What NumPy and Python do in the statements of a compiled function, such as `a += b`."""

from typing import Any

import numpy as np

from .checks import Refusal, overlaps
from .trees import all_items


def in_place(result: Any, target: Any, least_ndim: int = 0) -> Any:
    """The value of `target op= other`, given that of `target op other`."""
    if not isinstance(target, np.ndarray) or target.ndim < least_ndim:
        return result
    result = np.asanyarray(result)
    if (shape := result.shape) != target.shape:
        raise ValueError(f"shape {target.shape} cannot be changed in place to {shape}")
    return result.astype(target.dtype, casting="same_kind", copy=False)


def overwrites_early(array: Any, value: Any, index: Any, is_flat: bool = False) -> bool:
    """Whether `array[index] = value` changes an entry of the value before NumPy has read it."""
    views = [x for x in all_items(value) if overlaps(x, array) and x.dtype == array.dtype]
    if not views or not (is_flat or overlaps(views, array[index])):
        return False
    # Rehearse it on the entries' numbers, laid out alike.
    bounds = [*map(np.lib.array_utils.byte_bounds, (array, *views))]
    memory = np.empty(np.ptp(bounds) // array.itemsize + 1, np.int64)

    def twin(x: Any) -> Any:
        start, *steps = np.array([x.ctypes.data - np.min(bounds), *x.strides]) // x.itemsize * 8
        return np.ndarray(x.shape, np.int64, memory, start, steps)

    def numbered(x: Any) -> Any:
        if isinstance(x, list | tuple):
            return [*map(numbered, x)]
        if not any(x is view for view in views):
            return np.full(np.shape(x), -1)
        found = twin(x)
        found[...] = found.ctypes.data + np.tensordot(found.strides, np.indices(x.shape), 1)
        return found

    target = twin(array).flat if is_flat else twin(array)
    index = np.ravel_multi_index(index, array.shape, "wrap") if is_flat else index
    target[index] = np.array(numbered(value))
    expected = np.copy(target[index])
    target[index] = numbered(value)
    return not np.array_equal(target[index], expected)


def unwritable(value: Any) -> Any:
    """For code that was not read, so that no change to an array goes unseen."""
    if isinstance(value, np.ndarray):
        value = value.view()
        value.flags.writeable = False
    return value


def as_plain_data(name: str, result: Any) -> Any:
    plain = np.ndarray | np.generic | np.dtype | int | float | complex | str | slice | None
    if not all(isinstance(x, plain) and not np.ma.isMaskedArray(x) for x in all_items(result)):
        raise Refusal(
            f"{name} cannot be read, and gives an object; wrap the call with vjpgen.opaque"
        )
    return result


def form_of_value(value: Any, has_dtype: bool) -> Any:
    """The rank and dtype of an array or a number, a list of those for a tuple, or else None."""
    if type(value) is tuple:
        forms = [form_of_value(item, has_dtype) for item in value]
        return None if None in forms else forms
    is_numeric = type(value) is np.ndarray or isinstance(value, np.generic | int | float)
    if not is_numeric or (value := np.asarray(value)).dtype.kind not in "biufc":
        return None
    return (value.ndim, value.dtype.name) if has_dtype else (value.ndim,)


def require_form(value: Any, form: Any) -> None:
    """The code that follows was read for a value of this form."""
    if form not in (found := form_of_value(value, True), form_of_value(value, False)):
        raise Refusal(
            f"a step in a library gives the rank and dtype {found} here, and {form} for other "
            "arrays of these types; wrap the library's function with vjpgen.opaque"
        )


def discard(value: Any) -> None:
    """Takes what a statement computes only for the error that it may raise."""


def is_one_object(identity: Any, other: Any) -> bool:
    """None is the identity of what cannot change, such as a number."""
    return identity is not None and identity == other


def identity_of_view(part: Any, identity: Any, indices: Any) -> Any:
    """That of an array with the indices that gave this part; None for a number or a copy."""
    if not isinstance(part, np.ndarray):
        return None
    steps = (x for index in indices for x in (index if isinstance(index, tuple) else (index,)))
    basic = (int, slice, type(None), type(...))
    views = all(type(x) in basic or isinstance(x, np.integer) for x in steps)
    return (identity, *indices) if views else None


def is_held_twice(container: Any, item: Any) -> bool:
    """Whether changing this item of a container in place would change another part of it."""
    if not isinstance(container, list | tuple | dict) or not isinstance(
        item, np.ndarray | list | dict
    ):
        return False
    if isinstance(item, np.ndarray):
        return sum(overlaps(other, item) for other in all_items(container)) > 1
    return _times_held(container, item) > 1


def _times_held(tree: Any, item: Any) -> int:
    if tree is item or not isinstance(tree, list | tuple | dict):
        return tree is item
    return sum(_times_held(x, item) for x in (tree.values() if isinstance(tree, dict) else tree))
