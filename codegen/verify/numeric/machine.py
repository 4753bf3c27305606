"""The meaning of every primitive on arrays of mpmath's numbers."""

import math
import operator
from collections.abc import Callable
from functools import cache, partial, reduce
from typing import Any

import numpy as np
from mpmath import mp

from ...ir.interpret import Machine
from ...ir.primitives import PRIMITIVES
from ...support import scans
from ...support.arrays import Array, Shape, reduced_shape, reduced_size
from ...support.banded import Layout, band_places
from ...support.equations import Labels, einsum_shape, label_axes, label_sizes
from ..symbolic.tensors import Field
from . import layers, linear_algebra, matrices, moves, outputs, scalars, signals, special, spectra
from .arrays import as_array, cast, each, field_of


def _reduce(combine: Callable[[list[Any]], Any], x: Array, axis: Any, keepdims: bool) -> Array:
    kept = reduced_shape(x.shape, axis, True)
    order = sorted(range(x.ndim), key=lambda i: kept[i] == 1)
    count = math.prod(kept)
    rows = x.transpose(order).reshape(count, x.size // max(count, 1)).tolist()
    result = np.fromiter(map(combine, rows), object, count)
    return result.reshape(kept if keepdims else reduced_shape(x.shape, axis, False))


def _sum(x: Array, axis: Any, dtype: Field | None, keepdims: bool) -> Array:
    return _reduce(lambda xs: scalars.add(*xs), cast(x, dtype) if dtype else x, axis, keepdims)


def _mean(x: Array, axis: Any, dtype: Field | None, keepdims: bool) -> Array:
    count = mp.mpf(reduced_size(x.shape, axis))
    return each(scalars.divide, _sum(x, axis, dtype, keepdims), count)


def _prod(x: Array, axis: Any, dtype: Field | None, keepdims: bool) -> Array:
    return _reduce(mp.fprod, cast(x, dtype) if dtype else x, axis, keepdims)


def _product_of_others(x: Array, axis: Any) -> Array:
    return cast(scans.product_of_others(x, axis) * mp.one, field_of(x))


def _cumsum(x: Array, axis: Any, dtype: Field | None) -> Array:
    return np.cumsum(cast(x, dtype) if dtype else x, axis)


def _extreme(
    pick: Callable[[Any, Any], Any], x: Array, axis: Any, keepdims: bool, first: Any
) -> Array:
    more = [] if first is None else [as_array(first).item()]
    return _reduce(lambda xs: reduce(pick, xs + more), x, axis, keepdims)


def _unbroadcast(x: Array, shape: Shape) -> Array:
    if x.shape == shape:
        return x
    common = np.broadcast_shapes(x.shape, shape)
    padded = (1,) * (len(common) - len(shape)) + shape
    axes = tuple(i for i, size in enumerate(padded) if size == 1)
    return _sum(np.broadcast_to(x, common), axes, None, True).reshape(shape)


def _einsum_onto(subscripts: str, shape: Shape, operands: tuple[Any, ...]) -> Array:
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


def _einsum(subscripts: str, operands: tuple[Any, ...]) -> Array:
    return _einsum_onto(subscripts, einsum_shape(subscripts, *map(as_array, operands)), operands)


@scalars.remembered
def _inverse(size: int, *entries: Any) -> Any:
    return matrices.inverse([[*entries[i * size :][:size]] for i in range(size)])


def _solve(a: Array, b: Array) -> Array:
    if a.ndim < 2 or a.shape[-1] != a.shape[-2]:
        raise ValueError("a linear system needs a square matrix")
    inverse = np.empty(a.shape, object)
    for at in np.ndindex(a.shape[:-2]):
        try:
            inverse[at] = _inverse(len(a[at]), *a[at].flat)
        except ZeroDivisionError:
            inverse[at] = mp.nan
    return cast(np.matmul(inverse, as_array(b)), field_of(a, b))


def _inv(a: Array) -> Array:
    """It raises as NumPy's does, even where nothing reads its result."""
    inverse = _solve(a, np.eye(a.shape[-1], dtype=int))
    if all(map(scalars.is_finite, a.flat)) and not all(map(scalars.is_finite, inverse.flat)):
        raise ValueError("a matrix is singular")
    return inverse


def _triangle(x: Array, k: int, lower: bool) -> Array:
    kept = (np.tril if lower else np.triu)(np.ones(x.shape, bool), operator.index(k))
    return cast(np.where(kept, x, mp.zero), field_of(x))


def _triangular_solve(a: Array, b: Array, trans: Any, lower: bool, unit_diagonal: bool) -> Array:
    skip = int(unit_diagonal)
    return _solve_by(_triangle(a, -skip if lower else skip, lower), b, trans, unit_diagonal)


def _solve_by(matrix: Array, b: Array, trans: Any, adds_ones: bool) -> Array:
    full = matrix + adds_ones * np.eye(matrix.shape[-1], dtype=int)
    if trans not in (0, "N"):
        full = (full if trans in (1, "T") else each(mp.conj, full)).mT
    return _solve(full, b)


def _band_matrix(ab: Array, lower: bool, layout: Layout, skip: bool = False) -> Array:
    *batch, bands, size = ab.shape
    matrix, index = np.full((*batch, size, size), mp.zero), np.arange(size)
    for band, stored, rows, columns in band_places(bands, size, lower, layout)[skip:]:
        matrix[..., index[rows], index[columns]] = ab[..., band, stored]
    return cast(matrix, field_of(ab))


def _band_product(u: Array, v: Array, bands: int, lower: bool, layout: Layout, skip: bool) -> Array:
    full = np.matmul(u, v.mT)
    result, index = np.full((*full.shape[:-2], bands, len(full.T)), mp.zero), np.arange(len(full.T))
    for band, stored, rows, columns in band_places(bands, len(index), lower, layout)[skip:]:
        result[..., band, stored] = full[..., index[rows], index[columns]]
    return cast(result, field_of(full))


def _banded_solve(
    ab: Array, b: Array, trans: Any, lower: bool, unit: bool, layout: Layout
) -> Array:
    return _solve_by(_band_matrix(ab, lower, layout, unit), b, trans, unit)


def _banded_matmul(
    ab: Array, x: Array, transposed: bool, lower: bool, layout: Layout, skip: bool
) -> Array:
    full = _band_matrix(ab, lower, layout, skip)
    return as_array(np.matmul(full.mT if transposed else full, x))


def _keeping_field(function: Callable[..., Array]) -> Callable[..., Array]:
    return lambda a, *rest: cast(function(a, *rest), field_of(a))


def _trace(a: Array, offset: int, axis1: int, axis2: int, dtype: Field | None) -> Array:
    return cast(_sum(np.diagonal(a, offset, axis1, axis2), -1, None, False), dtype or field_of(a))


def _euclidean_norm(x: Array, axis: Any, keepdims: bool) -> Array:
    return _reduce(mp.norm, x, axis, keepdims)


def _cdist(first: Array, second: Array, metric: str) -> Array:
    if first.ndim != 2 or second.shape[1:] != first.shape[1:]:
        raise ValueError("distances are between the rows of two matrices of one width")
    lengths = _euclidean_norm(first[:, None] - second, -1, False)
    return lengths if metric == "euclidean" else lengths * lengths


def _zero_gradient(like: Any) -> Any:
    if isinstance(like, tuple):
        return tuple(map(_zero_gradient, like))
    return None if like is None else cast(np.zeros(np.shape(like)), field_of(like))


def _accumulate(total: Any, more: Any) -> Any:
    if total is None or more is None:
        return more if total is None else total
    if isinstance(total, tuple) or isinstance(more, tuple):
        return tuple(_accumulate(*pair) for pair in zip(total, more, strict=True))
    return each(scalars.add, as_array(total), as_array(more))


def _add_at(total: Any, index: Any, more: Any) -> Any:
    if isinstance(total, tuple):
        items = list(total)
        items[index] = _accumulate(total[index], more)
        return tuple(items)
    result = as_array(total).copy()
    np.add.at(result, index, cast(more, field_of(total)))
    return result


def _cotangent(g: Array, shape: Shape, dtype: Field) -> Array:
    if g.shape != shape:
        raise ValueError(f"the cotangent has shape {g.shape}, but {shape} is expected")
    return cast(g, dtype)


def _cotangents(g: Any, value: Any) -> Any:
    if not outputs.is_several(value):
        return _cotangent(as_array(g), np.shape(value), field_of(value))
    if outputs.is_several(g):
        return tuple(_cotangents(*pair) for pair in zip(g, value, strict=True))
    return outputs.parted(g, value, lambda piece, like: cast(piece, field_of(like)))


def _scatter_along_axis(x: Array, indices: Array, axis: int, shape: Shape) -> Array:
    return moves.transposed(lambda places: np.take_along_axis(places, indices, axis), x, shape)


def _joining(join: Callable[..., Array]) -> Callable[..., Array]:
    return lambda arrays, axis: cast(join([*map(as_array, arrays)], axis), field_of(*arrays))


def _replaced(x: Array, index: Any, value: Any) -> Array:
    new = as_array(value)
    places = np.arange(x.size).reshape(x.shape)
    places[index] = x.size + np.arange(new.size).reshape(new.shape)
    return cast(np.append(x, new)[places], field_of(x, new))


def _pad(x: Array, pad_width: Any, value: Any) -> Array:
    places = np.pad(1 + np.arange(x.size).reshape(x.shape), pad_width) if x.ndim else 1
    return cast(np.append(as_array(value), x)[places], field_of(x))


def _clip(x: Array, low: Any, high: Any) -> Array:
    raised = x if low is None else each(scalars.maximum, x, as_array(low))
    return raised if high is None else each(scalars.minimum, raised, as_array(high))


def _nan_to_num(x: Array, _: bool, nan: Any, posinf: Any, neginf: Any) -> Array:
    largest = np.finfo(float).max.item()
    high, low = largest if posinf is None else posinf, -largest if neginf is None else neginf

    def finite(value: Any) -> Any:
        if scalars.is_complex(value):
            return mp.mpc(finite(value.real), finite(value.imag))
        stand_in = nan if mp.isnan(value) else high if value > 0 else low
        return value if mp.isfinite(value) else as_array(stand_in).item()

    return each(finite, x)


def _real_if_close(a: Array, tol: Any) -> Array:
    bound = as_array(tol).item()
    bound *= np.finfo(float).eps.item() if bound > 1 else 1
    return cast(a, Field.REAL) if all(abs(x.imag) < bound for x in a.flat) else a


_FUNCTIONS = {**scalars.FUNCTIONS, **special.FUNCTIONS}
# These take an array first.
_ON_ARRAYS: dict[str, Callable[..., Any]] = {
    "as_dtype": cast,
    "clip": _clip,
    "nan_to_num": _nan_to_num,
    "real_if_close": _real_if_close,
    "cotangent": _cotangent,
    "scatter_add": lambda x, index, shape: moves.transposed(lambda y: y[index], x, shape),
    "scatter_along_axis": _scatter_along_axis,
    "pad": _pad,
    "replaced": _replaced,
    "split": lambda *args: tuple(PRIMITIVES["split"].implementation()(*args)),
    "split_like": lambda *args: tuple(PRIMITIVES["split_like"].implementation()(*args)),
    "unstack": lambda x, axis: tuple(map(as_array, np.unstack(x, axis=axis))),
    "sum": _sum,
    # The provers give it the smallest shape that it may have, so here it has the largest.
    "broadcast_sum": lambda x, axis: np.broadcast_to(_sum(x, axis, None, True), x.shape),
    "mean": _mean,
    "prod": _prod,
    "product_of_others": _product_of_others,
    "cumsum": _cumsum,
    **signals.ON_ARRAYS,
    "max": partial(_extreme, scalars.maximum),
    "min": partial(_extreme, scalars.minimum),
    "unbroadcast": _unbroadcast,
    "unbroadcast_copy": _unbroadcast,
    "matmul": lambda x, y: as_array(np.matmul(x, as_array(y))),
    "tril": partial(_triangle, lower=True),
    "triu": partial(_triangle, lower=False),
    "solve": _solve,
    "inv": _inv,
    "det": _keeping_field(matrices.det),
    "log_abs_det": lambda a: each(lambda x: mp.log(abs(x)), matrices.det(a)),
    "cofactors": _keeping_field(matrices.cofactors),
    "cholesky": _keeping_field(matrices.cholesky),
    "dot": lambda x, y: as_array(np.dot(x, as_array(y))),
    "trace": _trace,
    **layers.ON_ARRAYS,
    "euclidean_norm": _euclidean_norm,
    "power_norm": lambda x, p, *rest: _reduce(partial(linear_algebra.power_norm, p=p), x, *rest),
    **linear_algebra.ON_ARRAYS,
    "cdist": _cdist,
    "banded_matmul": _banded_matmul,
    "triangular_solve": _triangular_solve,
    "banded_solve": _banded_solve,
    "band_matrix": _band_matrix,
    "band_product": _band_product,
    "dtype": field_of,
    "iscomplexobj": lambda x: field_of(x) is Field.COMPLEX,
    "not": lambda x: not x,
}
_OTHERS: dict[str, Callable[..., Any]] = {
    "cotangents": _cotangents,
    "concatenate": _joining(np.concatenate),
    "stack": _joining(np.stack),
    "zero_gradient": _zero_gradient,
    "accumulate": _accumulate,
    "add_at": _add_at,
    **signals.OTHERS,
    **linear_algebra.OTHERS,
    "einsum": _einsum,
    "einsum_onto": _einsum_onto,
    "einsum_shape": lambda subscripts, operands: einsum_shape(subscripts, *operands),
    "broadcast_shapes": lambda shapes: np.broadcast_shapes(*shapes),
    "largest_float": lambda _: np.finfo(float).max.item(),
    "float_epsilon": lambda _: scalars.float_epsilon.get(),
    "size": lambda x, axis: reduced_size(np.shape(x), axis),
    "getitem": lambda x, index: x[index],
    **layers.OTHERS,
    "contains": lambda items, x: x in items,
    "range": lambda bounds: range(*bounds),
    "slice": lambda bounds: slice(*bounds),
}


def _by_entry(name: str, function: Callable[..., Any], *args: Any) -> Array:
    arrays, is_real = [], True
    for arg in args:
        arrays.append(arg if type(arg) is np.ndarray and arg.dtype.hasobject else as_array(arg))
        is_real = is_real and mp.mpc not in map(type, arrays[-1].flat)
    if is_real or name in ("abs", "real", "imag"):
        return each(function, *arrays)
    if name == "where" and field_of(*arrays[1:]) is Field.REAL:
        return each(function, *arrays)
    if name not in ("add", "subtract", "multiply", "divide"):  # which promote by themselves
        arrays = [cast(array, Field.COMPLEX) for array in arrays]
    return cast(each(function, *arrays), Field.COMPLEX)


@cache
def _meaning(name: str) -> Callable[..., Any]:
    if name in _OTHERS:
        return _OTHERS[name]
    if name in _ON_ARRAYS:
        return lambda x, *rest: _ON_ARRAYS[name](as_array(x), *rest)
    if name in scalars.PREDICATES:
        return lambda *args: each(scalars.PREDICATES[name], *map(as_array, args), dtype=bool)
    if name in _FUNCTIONS:
        return partial(_by_entry, name, _FUNCTIONS[name])
    moving: Callable[..., Any] = PRIMITIVES[name].implementation()  # or it works on shapes
    return moving


class NumericMachine(Machine):
    """Works in mpmath's current precision. A strict one gives NaN, not infinity, at a pole."""

    def __init__(self, strict: bool = False) -> None:
        self._strict = strict

    def apply(self, name: str, args: list[Any]) -> Any:
        if name in moves.TAKING_INTEGERS:
            args = moves.with_integers(name, args)
        result = _meaning(name)(*args)
        if self._strict and name in ("eigh", "svd", "qr"):
            spectra.require_unique(name, as_array(args[0]), result, *args[1:])
        if self._strict and name in scalars.WITH_POLES:
            return each(scalars.without_pole, result, *map(as_array, args))
        return result


def _identity(value: Any) -> Any:
    return tuple(map(_identity, value)) if type(value) is tuple else id(value)


class RememberingMachine(NumericMachine):
    """For graphs that share steps, in one precision. It takes each step once."""

    def __init__(self) -> None:
        super().__init__()
        self._known: dict[Any, tuple[Any, list[Any]]] = {}

    def apply(self, name: str, args: list[Any]) -> Any:
        key = name, *map(_identity, args)
        if (found := self._known.get(key)) is None:
            found = self._known[key] = super().apply(name, args), args  # which keeps their ids
        return found[0]
