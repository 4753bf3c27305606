"""A tracer asks for the outputs' types before there are values, so the op is run on others.

That is a guess wherever values decide a type, so each real output is then held against it.
"""

import warnings
from collections.abc import Callable, Sequence
from contextlib import suppress
from typing import Any, NamedTuple

import numpy as np

from ..support.arrays import Array, Shape

_FILLS = (0.5, 1.0, 2.0)


class Type(NamedTuple):
    shape: Shape
    dtype: np.dtype[Any]

    def __str__(self) -> str:
        return f"{self.dtype} of shape {self.shape}"


def _tame(like: Type, fill: float) -> Array:
    """Values that most ops accept: matrices are positive definite, and the first index is 0."""
    value = np.full(like.shape, fill)
    if len(like.shape) > 1 and like.dtype.kind in "fc":
        value += np.eye(like.shape[-2], like.shape[-1]) / 4
    return value.astype(like.dtype)


def _negated(tame: Array) -> Array:
    return np.asarray(-tame)


def _mixed(tame: Array) -> Array:
    """Of full rank and either sign, with imaginary parts or complex eigenvalues where it can."""
    value = np.random.default_rng(0).uniform(-1, 1, tame.shape)
    if tame.ndim > 1:
        rows, columns = tame.shape[-2:]
        value += 4 * (np.eye(rows, columns, 1) - np.eye(rows, columns, -1))
    return np.asarray(value * (1 + 1j) if tame.dtype.kind == "c" else value, tame.dtype)


def _widest(outputs: Sequence[Array]) -> Type:
    dtype = np.result_type(*outputs)
    if not outputs[0].ndim and outputs[0].dtype.kind == "f" and dtype.kind == "c":
        dtype = outputs[0].dtype  # one number is a loss, which must be real to have a gradient
    return Type(max(outputs, key=np.size).shape, dtype)


def output_types(
    forward: Callable[[list[Any]], list[Array]], arrays: Sequence[Any], may_hang: bool
) -> tuple[list[Type], bool]:
    """Also whether values were seen to change them. An array that is not known is a `Type`."""
    errors, runs = [], []
    with np.errstate(all="ignore"), warnings.catch_warnings(action="ignore"):
        for fill in _FILLS:
            values = [_tame(x, fill) if isinstance(x, Type) else x for x in arrays]
            try:
                runs.append(forward(values))
                break
            except Exception as error:  # a compiled function may raise anything
                errors.append(error)
        else:
            errors[0].add_note("This call is traced, so it ran on stand-ins; make params static.")
            raise errors[0]
        free = [isinstance(x, Type) and x.dtype.kind in "fc" for x in arrays]
        for vary in () if may_hang else (_negated, _mixed):
            with suppress(Exception):
                runs.append(
                    forward([vary(x) if y else x for x, y in zip(values, free, strict=True)])
                )
    varies = len({tuple((x.shape, x.dtype) for x in run) for run in runs}) > 1
    return list(map(_widest, zip(*runs, strict=True))), varies


def conformed(name: str, results: Sequence[Any], types: Sequence[Any]) -> list[Array]:
    """The results in the dtypes that the tracer was promised, if that loses only rounding."""
    found = []
    for x, like in zip(map(np.asarray, results), types, strict=True):
        if x.dtype.kind == "c" and like.dtype.kind == "f" and not x.imag.any():
            x = x.real
        if x.shape != like.shape or not np.can_cast(x.dtype, like.dtype, "same_kind"):
            what = "dtype" if x.shape == like.shape else "shape"
            raise ValueError(
                f"{name}: an output is {Type(x.shape, x.dtype)}, but was traced as "
                f"{Type(like.shape, like.dtype)}. Its {what} depends on the values, so make them "
                "static, or call the op without tracing"
            )
        found.append(x.astype(like.dtype, copy=False))
    return found
