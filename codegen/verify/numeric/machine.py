"""The meaning of every primitive on arrays of mpmath's numbers."""

from collections.abc import Callable, Sequence
from functools import cache, partial
from typing import Any

import numpy as np
from mpmath import mp

from ...ir.interpret import Machine
from ...ir.primitives import PRIMITIVES, Risk
from ...support.arrays import Array, Shape, reduced_size
from ...support.equations import einsum_shape
from ..formulas import FormulaRunner, has_formula
from ..meanings import meanings_in
from ..symbolic.tensors import ON_FIELDS, Field
from ..tuples import over_tuples
from . import (
    einsums,
    fourier,
    matrices,
    matrix_functions,
    moves,
    orders,
    outputs,
    partials,
    reductions,
    scalars,
    solves,
    special,
    spectra,
    tables,
)
from .arrays import as_array, cast, each, field_of


def _zeros_like(like: Any) -> Array:
    return cast(np.zeros(np.shape(like)), field_of(like))


def _add(total: Any, more: Any) -> Any:
    if isinstance(total, tuple) or isinstance(more, tuple):  # and the other is an array of rows
        return tuple(_add(*pair) for pair in zip(total, more, strict=True))
    return each(scalars.add, as_array(total), as_array(more))


def _add_to_entries(total: Any, index: Any, more: Any) -> Array:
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
    bound *= scalars.float_epsilon.get() if bound > 1 else 1
    return cast(a, Field.REAL) if all(abs(x.imag) < bound for x in a.flat) else a


def _with_spare_bits(name: str, *numbers: Any) -> Any:
    with special.spare(special.LOST_BITS[name](*numbers)):
        return IN_DIGITS.value(name, [*map(as_array, numbers)]).item()


_WITH_POLES = {name for name, op in PRIMITIVES.items() if op.risk & (Risk.POLE | Risk.UNDEFINED)}
_FUNCTIONS = {**scalars.FUNCTIONS, **special.FUNCTIONS, **partials.FUNCTIONS} | {
    name: scalars.remembered(partial(special.on_finite, partial(_with_spare_bits, name)))
    for name in special.LOST_BITS
}
_ON_ARRAYS, _OTHERS = meanings_in(
    Array,
    *(einsums, fourier, matrices, matrix_functions, orders, reductions, solves),
    spectra,
)
_ON_ARRAYS |= {
    "sum": reductions.total,
    "max": reductions.greatest,
    "min": reductions.least,
    "as_dtype": cast,
    "clip": _clip,
    "nan_to_num": _nan_to_num,
    "real_if_close": _real_if_close,
    "cotangent": _cotangent,
    "scatter_add": lambda x, index, shape: moves.transposed(lambda y: y[index], x, shape),
    "pad": _pad,
    "replaced": _replaced,
    "split": lambda *args: tuple(PRIMITIVES["split"].implementation()(*args)),
    "split_like": lambda *args: tuple(PRIMITIVES["split_like"].implementation()(*args)),
    "unstack": lambda x, axis: tuple(map(as_array, np.unstack(x, axis=axis))),
    "matmul": lambda x, y: as_array(np.matmul(x, as_array(y))),
    "dot": lambda x, y: as_array(np.dot(x, as_array(y))),
    "dtype": field_of,
    "iscomplexobj": lambda x: field_of(x) is Field.COMPLEX,
    "not": lambda x: not x,
}
_OTHERS |= {
    "cotangents": _cotangents,
    "concatenate": _joining(np.concatenate),
    "stack": _joining(np.stack),
    **over_tuples(_zeros_like, _add, _add_to_entries),
    **ON_FIELDS,
    "einsum_shape": lambda subscripts, operands: einsum_shape(subscripts, *operands),
    "pinv_cutoff": lambda *args: PRIMITIVES["pinv_cutoff"].implementation()(*args[:3], float),
    "broadcast_shapes": lambda shapes: np.broadcast_shapes(*shapes),
    "largest_float": lambda _: np.finfo(float).max.item(),
    "float_epsilon": lambda _: scalars.float_epsilon.get(),
    "size": lambda x, axis: reduced_size(np.shape(x), axis),
    "getitem": lambda x, index: x[index],
    "contains": lambda items, x: x in items,
    "range": lambda bounds: range(*bounds),
    "slice": lambda bounds: slice(*bounds),
    "zeros": lambda shape, dtype: cast(np.zeros(shape), dtype),
}


# These promote by themselves, and these others use no floats, of whose overflow a ufunc would warn.
_PROMOTING = {"add", "subtract", "multiply", "negative", "square", "conj", "abs", "real", "imag"}
_WITHOUT_FLOATS = {"divide", "times", "minus_top", "maximum", "minimum", "zeros_like", "ones_like"}


def _ufunc(name: str, function: Callable[..., Any]) -> Callable[..., Array]:
    ufunc: Any = np.frompyfunc(function, len(PRIMITIVES[name].signature.parameters), 1)
    return partial(ufunc, out=...)


def _promoting(compute: Callable[..., Array], *args: Any) -> Array:
    result = compute(*map(as_array, args))
    is_complex = result.size > 1 and mp.mpc in map(type, result.flat)
    return cast(result, Field.COMPLEX) if is_complex else result


def _by_entry(compute: Callable[..., Array], converts: bool, *args: Any) -> Array:
    arrays = [*map(as_array, args)]
    if field_of(*arrays) is Field.REAL:
        return compute(*arrays)
    arrays = [cast(array, Field.COMPLEX) for array in arrays] if converts else arrays
    return cast(compute(*arrays), Field.COMPLEX)


def _where(test: Any, *arms: Any) -> Array:
    test = test if type(test) is np.ndarray and test.dtype == bool else as_array(test).astype(bool)
    chosen = np.where(test, *map(as_array, arms))
    return chosen if field_of(*arms) is Field.REAL else cast(chosen, Field.COMPLEX)


@cache
def _meaning(name: str) -> Callable[..., Any]:
    if name in _OTHERS:
        return _OTHERS[name]
    if name in _ON_ARRAYS:
        return lambda x, *rest: _ON_ARRAYS[name](as_array(x), *rest)
    if name in scalars.PREDICATES:
        test = _ufunc(name, scalars.PREDICATES[name])
        return lambda *args: test(*map(as_array, args)).astype(bool)
    if name == "where":
        return _where
    if name in _PROMOTING:
        return partial(_promoting, _ufunc(name, _FUNCTIONS[name]))
    if function := _FUNCTIONS.get(name):
        compute = _ufunc(name, function) if name in _WITHOUT_FLOATS else partial(each, function)
        return partial(_by_entry, compute, name != "divide")
    if has_formula(name):
        return lambda *args: IN_DIGITS.value(name, list(args))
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
        if not self._strict:
            return result
        is_factors = name in ("eigh", "svd", "qr")
        if is_factors and not spectra.is_unique(name, as_array(args[0]), result, *args[1:]):
            raise ArithmeticError(f"the factors of {name} are not unique here")
        if name in _WITH_POLES and not all(map(scalars.is_finite, as_array(result).flat)):
            return each(scalars.without_pole, result, *map(as_array, args))
        return result


IN_DIGITS = FormulaRunner(NumericMachine(), tables.table, tables.by_table_in_digits, moves.whole)


def _identity(values: Sequence[Any]) -> Any:
    if tuple not in map(type, values):
        return (*map(id, values),)
    return tuple([_identity(x) if type(x) is tuple else id(x) for x in values])


class RememberingMachine(NumericMachine):
    """For graphs that share steps, in one precision. It takes each step once."""

    def __init__(self) -> None:
        super().__init__()
        self._known: dict[Any, tuple[Any, list[Any]]] = {}

    def apply(self, name: str, args: list[Any]) -> Any:
        key = name, _identity(args)
        if (found := self._known.get(key)) is None:
            found = self._known[key] = super().apply(name, args), args  # which keeps their ids
        return found[0]
