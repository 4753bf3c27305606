"""The steps of a derivative, on the sets of `dependence.py` in place of tangents.

Most take the links, the place of the argument that holds sets, and the step's own arguments.
Of any other array they read the shape, and of a sparse matrix the places that it stores.
"""

import string
from typing import Any

import numpy as np

from .arrays import Array, Shape, matmul_shape, unbroadcast
from .containers import writable
from .contraction import einsum_onto
from .convolutions import centred_start, convolved_shape
from .dependence import Links
from .directions import each_array, entry_count, in_form_of, number_arrays
from .equations import einsum_shape, label_axes


def link_inputs(links: Links, *models: Any) -> Any:
    return in_form_of(models, links.new((entry_count(models),)))


def link_none(like: Any) -> Any:
    return each_array(lambda x: np.zeros(np.shape(x)), like)


def link_spread(sets: Any, *shapes: Shape) -> Array:
    return np.broadcast_to(sets, np.broadcast_shapes(np.shape(sets), *shapes))


def link_all(links: Links, like: Any, *given: Any) -> Any:
    """Each entry of a result depends on all that is given."""
    union = links.merged(np.concatenate([[0.0], *map(np.ravel, number_arrays(given))]), None, False)
    return each_array(lambda x: np.full(np.shape(x), union), like)


def link_lanes(links: Links, like: Any, sets: Any, axis: Any) -> Array:
    """Each entry of a result depends on all those along this axis."""
    axis = None if np.ndim(sets) < 2 else axis
    return np.broadcast_to(links.merged(sets, axis, axis is not None), np.shape(like))


def link_sum(links: Links, _: int, total: Any, more: Any) -> Any:
    if total is None or more is None:
        return more if total is None else total
    if isinstance(total, dict):
        return {key: link_sum(links, 0, total.get(key), more.get(key)) for key in total | more}
    if isinstance(total, list | tuple) or isinstance(more, list | tuple):
        return [link_sum(links, 0, *pair) for pair in zip(total, more, strict=True)]
    return links.either(total, more)


def _is_view_step(step: Any) -> bool:
    return type(step) is tuple and len(step) > 0 and callable(step[0])


def link_at(total: Any, links: Links, steps: tuple[Any, ...], more: Any) -> Any:
    """As `add_along`."""
    step, rest = steps[0], steps[1:]
    is_item = isinstance(total, list | dict) and not _is_view_step(step)
    if is_item or (isinstance(step, int | np.integer) and type(step) is not bool):
        part = writable(total[step]) if is_item and rest else total[step]
        total[step] = link_at(part, links, rest, more) if rest else link_sum(links, 0, part, more)
        return total
    total = target = np.asarray(total)
    if rest:  # the steps are taken among the entries' places
        step = np.arange(total.size).reshape(total.shape)
        for each in steps:
            step = each[0](step, *each[1:]) if _is_view_step(each) else step[each]
        total = np.array(total, order="C")
        target = total.reshape(-1)
    before = np.array(target[step])
    target[step] = links.new(before.shape, before, more)  # of two for one entry, one stays
    links.connect(target[step], before)
    links.connect(target[step], more)
    return total


def link_scattered(links: Links, _: int, x: Any, index: Any, shape: Shape) -> Any:
    return link_at(np.zeros(shape), links, (index,), x)


def link_along_axis(links: Links, _: int, x: Any, indices: Any, axis: int, shape: Shape) -> Any:
    index = list(np.ix_(*map(np.arange, shape)))
    index[axis] = indices
    return link_scattered(links, 0, x, tuple(index), shape)


def link_to_shape(links: Links, _: int, x: Any, shape: Shape) -> Any:
    sizes = (1,) * np.ndim(x) + shape
    axes = tuple(i for i in range(-np.ndim(x), 0) if sizes[i] == 1 != x.shape[i])
    return unbroadcast(np.asarray(links.merged(x, axes) if axes else x), shape)


def link_like(links: Links, _: int, g: Any, like: Any) -> Any:
    is_array = isinstance(g, np.ndarray | np.generic)
    return link_to_shape(links, 0, g, np.shape(like)) if is_array else g


def link_reduced(links: Links, _: int, a: Any, axis: Any, dtype: Any, keepdims: bool) -> Any:
    return links.merged(a, tuple(axis) if isinstance(axis, list) else axis, keepdims)


def link_trace(
    links: Links, _: int, a: Any, offset: int, axis1: int, axis2: int, dtype: Any
) -> Any:
    return links.merged(np.diagonal(a, offset, axis1, axis2), -1, False)


def link_running(links: Links, _: int, a: Any, axis: Any, dtype: Any = None) -> Array:
    """By doubling the reach, so that a set is a union of few others."""
    sets = np.array(np.ravel(a) if axis is None or not np.ndim(a) else a)
    lanes = sets.swapaxes(axis or 0, 0)
    for reach in 2 ** np.arange(max(len(lanes) - 1, 0).bit_length()):
        lanes[reach:] = links.either(lanes[reach:], lanes[:-reach])
    return sets


def link_running_back(links: Links, _: int, a: Any, axis: Any) -> Array:
    return np.flip(link_running(links, 0, np.flip(a, axis), axis), axis)


def _windows(links: Links, sets: Array, axis: int, first: int, width: int, length: int) -> Array:
    """For each of `length` places i on an axis, the union of `width` sets from i + first on."""
    lanes = sets.swapaxes(axis, 0)
    unions = links.new((length, *lanes.shape[1:]), lanes)
    if width > len(lanes):  # the shorter way round
        for place, lane in enumerate(lanes):
            links.connect(
                unions[max(place - first - width + 1, 0) : max(place - first + 1, 0)], lane
            )
        return unions.swapaxes(axis, 0)
    for shift in range(first, first + width):
        start, stop = max(-shift, 0), min(length, len(lanes) - shift)
        if start < stop:
            links.connect(unions[start:stop], lanes[start + shift : stop + shift])
    return unions.swapaxes(axis, 0)


def link_differences(
    links: Links, _: int, x: Any, n: int, axis: int, length: int, lagging: bool
) -> Array:
    return _windows(links, np.asarray(x), axis, -n * lagging, n + 1, length)


def _slid(links: Links, sets: Array, firsts: Any, widths: Shape, shape: Shape) -> Array:
    for axis, window in enumerate(zip(firsts, widths, shape, strict=True)):
        sets = _windows(links, sets, axis, *window)
    return sets


def link_convolution(
    links: Links, slot: int, x: Any, y: Any, start: Shape, shape: Shape, *_: Any
) -> Array:
    sets, widths = (np.asarray(y), np.shape(x)) if slot else (np.asarray(x), np.shape(y))
    return _slid(links, sets, np.subtract(start, widths) + 1, widths, shape)


def link_correlation(
    links: Links, slot: int, x: Any, y: Any, start: Shape, shape: Shape, *_: Any
) -> Array:
    mirrored = tuple(np.subtract(np.shape(y), start) - 1)
    return link_convolution(links, slot, x, np.flip(y), mirrored, shape)


def link_convolved(links: Links, slot: int, x: Any, y: Any, mode: str, *method: Any) -> Array:
    """NumPy's function, or SciPy's, which also takes a method."""
    x, y = np.atleast_1d(x, y)
    shape = convolved_shape(x.shape, y.shape, mode, not method)
    return link_convolution(links, slot, x, y, centred_start(x.shape, y.shape, shape), shape)


def link_product(links: Links, slot: int, x1: Any, x2: Any, *_: Any) -> Any:
    sets, other = (x2, x1) if slot else (x1, x2)
    if hasattr(other, "tocoo"):
        stored, rows = (other if slot else other.T).tocoo(), sets if slot else sets.T
        unions = links.new(stored.shape[:-1] + rows.shape[1:], rows)
        links.connect(unions[stored.row] if stored.ndim > 1 else unions, rows[stored.col])
        return (unions if slot else unions.T)[()]
    axis = -2 if slot and sets.ndim > 1 else -1
    merged = links.merged(sets, axis, sets.ndim > 1 and np.ndim(other) > 1)
    return np.broadcast_to(merged, matmul_shape(np.shape(x1), np.shape(x2)))[()]


def link_sparse_product(
    links: Links, slot: int, values: Any, x: Any, layout: Any, adjoint: bool
) -> Any:
    stored = layout.tocoo().T if adjoint else layout.tocoo()
    if slot:
        return link_product(links, 1, stored, x)
    unions = links.new(stored.shape[:1], values)
    links.connect(unions[stored.row], values)
    return np.broadcast_to(unions[:, None], (len(unions), x.shape[1]))


def link_sparse_outer(links: Links, slot: int, u: Any, v: Any, layout: Any) -> Any:
    return links.merged(v if slot else u, 1, False)[layout.indices if slot else layout.rows]


def link_contraction(links: Links, slot: int, subscripts: str, *more: Any) -> Array:
    """The operands come last, and the shape of the result first, if it is given."""
    operands = [*map(np.asarray, more[-1])]
    shape = more[0] if len(more) > 1 else einsum_shape(subscripts, *operands)
    terms, output = label_axes(subscripts, tuple(x.ndim for x in operands), len(shape))
    letters = dict(zip(dict.fromkeys((*terms[slot], *output)), string.ascii_letters, strict=False))
    own, last = ("".join(letters[x] for x in term) for term in (terms[slot], output))
    distinct = "".join(dict.fromkeys(own))
    sets = np.einsum(f"{own}->{distinct}", operands[slot])
    is_kept = {x: x in last and shape[last.index(x)] != 1 for x in distinct}
    summed = tuple(i for i, x in enumerate(distinct) if not is_kept[x])
    sets = links.merged(sets, summed, False) if summed else sets
    return einsum_onto(f"{''.join(filter(is_kept.get, distinct))}->{last}", shape, sets)


def structure_of(value: Any) -> Any:
    """All that the functions above may read of a value, in a form that can be compared."""
    if type(value) in (int, bool, slice, str, range, type(None)):
        return value
    if isinstance(value, list | tuple):
        return [*map(structure_of, value)]
    if isinstance(value, dict):
        return {key: structure_of(item) for key, item in value.items()}
    if hasattr(value, "tocoo"):
        if not hasattr(value, "indptr"):
            return value.shape, structure_of(value.tocoo().coords)
        return (
            getattr(value, "format", "csr"),
            value.shape,
            structure_of((value.indptr, value.indices)),
        )
    array = np.asarray(value)
    return (array.shape, array.dtype, array.tobytes()) if array.dtype.kind in "biu" else array.shape
