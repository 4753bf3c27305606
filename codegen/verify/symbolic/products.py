"""Einsum and the matrix product, as sums over labels."""

from collections.abc import Sequence
from string import ascii_lowercase, ascii_uppercase

from ...support.equations import Label, Labels, label_axes
from ..algebra.indices import Indices
from ..outcomes import OutOfReach
from ..terms import Term
from . import dims
from .dims import UNIT, Dim, Shape
from .tensors import At, Field, Tensor, product, same_place, summed


def _label_dims(labels: Sequence[Labels], shapes: Sequence[Shape]) -> dict[Label, Dim]:
    sizes: dict[Label, Dim] = {}
    for term, shape in zip(labels, shapes, strict=True):
        for label, dim in zip(term, shape, strict=True):
            dims.equal(shape[term.index(label)], dim)
            sizes[label] = dims.broadcast_dims(sizes.get(label, UNIT), dim)
    return sizes


def einsum(subscripts: str, operands: Sequence[Tensor], shape: Shape | None = None) -> Tensor:
    """With a shape, this is `einsum_onto`."""
    shapes = [operand.shape for operand in operands]
    labels, output = label_axes(
        subscripts, tuple(map(len, shapes)), None if shape is None else len(shape)
    )
    sizes = _label_dims(labels, shapes)
    result = tuple(sizes[label] for label in output) if shape is None else shape
    _label_dims([*labels, output], [*shapes, result])
    kept = {label for label, dim in zip(output, result, strict=True) if dim != UNIT}
    others = [label for label in sizes if label not in kept]
    if all(operand.field is Field.BOOLEAN for operand in operands):
        raise OutOfReach("NumPy does not add booleans as numbers")

    def entry(at: At) -> Term:
        outer: dict[Label, Indices] = {}
        diagonal = [same_place(outer.setdefault(x, i), i) for x, i in zip(output, at, strict=True)]

        def body(inner: At) -> Term:
            index = {**outer, **dict(zip(others, inner, strict=True))}
            pairs = zip(operands, labels, strict=True)
            return product(x.broadcast_entry(tuple(map(index.__getitem__, y))) for x, y in pairs)

        return product([*diagonal, summed([sizes[label] for label in others], at, body)])

    return Tensor(result, max(operand.field for operand in operands), entry)


def matmul_shape(left: Shape, right: Shape) -> Shape:
    if not left or not right:
        raise ValueError("a matrix product takes no 0-d array")
    dims.equal(left[-1], right[-min(len(right), 2)])
    return dims.broadcast(left[:-2], right[:-2]) + left[-2:-1] + right[1:][-1:]


def matmul(left: Tensor, right: Tensor) -> Tensor:
    matmul_shape(left.shape, right.shape)
    rows, columns = "i" * (len(left.shape) > 1), "k" * (len(right.shape) > 1)
    return einsum(f"...{rows}j,...j{columns}->...{rows}{columns}", [left, right])


def dot(left: Tensor, right: Tensor) -> Tensor:
    if not left.shape or not right.shape:
        return einsum("...,...->...", [left, right])
    dims.equal(left.shape[-1], right.shape[-min(len(right.shape), 2)])
    rows = ascii_lowercase[: len(left.shape) - 1]
    columns = ascii_uppercase[: len(right.shape) - 1]
    return einsum(f"{rows}z,{columns[:-1]}z{columns[-1:]}->{rows}{columns}", [left, right])
