"""Convolutions and polynomials."""

from collections.abc import Sequence
from typing import Any

from ...support import weights
from ..terms import Term, term
from . import dims
from .dims import Shape, as_dim, as_shape, shape_value
from .indexing import name_of, positions
from .moves import arange
from .structure import axes_of
from .tensors import At, Field, Tensor, as_tensor, length, product, summed


def weight_shape(given: Any, whole: Any, axis: Any) -> Any:
    own, shape = as_shape(given), as_shape(whole)
    axes = range(len(shape)) if len(own) == len(shape) else axes_of(shape, axis)
    dims.require_equal(own, [shape[i] for i in axes])
    return weights.weight_shape(given, whole, axis)


def convolved_shape(first: Any, second: Any, mode: str, commutes: bool) -> Any:
    if mode == "same" and not commutes:
        return first
    pairs = zip(first, second, strict=True)
    return shape_value(tuple(dims.derived(f"{m} convolved with {n}, {mode}") for m, n in pairs))


def centred_start(*shapes: Any) -> tuple[Tensor, ...]:
    return tuple(positions(f"start {name_of(sizes)}", ()) for sizes in zip(*shapes, strict=True))


def _meet(start: Sequence[Any], *arrays: tuple[Shape, At]) -> Term:
    """1 where the places in the two operands add up to that in the window, and else 0."""

    def on_axis(axis: int) -> Term:
        window, first, second = (arange(shape[axis]).entry((at[axis],)) for shape, at in arrays)
        return term(
            "relation", window + as_tensor(start[axis]).entry(()) - first - second, data="0"
        )

    return product(map(on_axis, range(len(start))))


def convolution(x: Tensor, other: Any, start: Any, sizes: Any, transposed: bool) -> Tensor:
    """Transposed, x is the window and the result stands for an operand."""
    y, shape, rank = as_tensor(other), as_shape(sizes), len(x.shape)
    if not rank == len(y.shape) == len(shape) == len(start):
        raise ValueError("the arrays differ in rank")

    def entry(at: At) -> Term:
        def body(inner: At) -> Term:
            ends = [(shape, at), (x.shape, inner[:rank])][:: -1 if transposed else 1]
            meet = _meet(start, *ends, (y.shape, inner[rank:]))
            return meet * x.entry(inner[:rank]) * y.entry(inner[rank:])

        return summed([*x.shape, *y.shape], at, body)

    return Tensor(shape, max(x.field, y.field), entry)


def _power(base: Term, count: dims.Dim, at: At, lowered: Any) -> Term:
    exponent = length(count) - 1 - arange(count).entry(at) - as_tensor(lowered).entry(())
    return term("whole_power", base, exponent)


def polynomial(p: Tensor, points: Any, lowered: Any) -> Tensor:
    x, (count,) = as_tensor(points), p.shape

    def entry(at: At) -> Term:
        return summed(p.shape, at, lambda i: p.entry(i) * _power(x.entry(at), count, i, lowered))

    return Tensor(x.shape, max(p.field, x.field, Field.REAL), entry)


def power_sums(weights: Tensor, points: Any, count: Any, lowered: Any) -> Tensor:
    x, size = as_tensor(points), as_dim(count)
    dims.require_equal(weights.shape, x.shape)

    def entry(at: At) -> Term:
        return summed(
            x.shape, at, lambda i: weights.entry(i) * _power(x.entry(i), size, at, lowered)
        )

    return Tensor((size,), max(weights.field, x.field), entry)
