"""Ranks and named sizes, as far as they follow from those that the user declared."""

from collections.abc import Callable, Hashable, Sequence
from itertools import zip_longest

from ..ir.external import External
from ..ir.graph import Apply, Atom, Const, Var
from ..ir.primitives import Kind, Primitive

# A size is a number, a name, or an object that is equal to itself alone.
Dims = tuple[Hashable, ...]
Lookup = Callable[[Atom], Dims | None]

_KEEPING_SHAPE = ("copy", "alias", "like", "setitem", "add_at", "zero_gradient", "accumulate")


def _broadcast_size(sizes: Sequence[Hashable]) -> Hashable:
    longer = set(sizes) - {1}
    return (longer.pop() if longer else 1) if len(longer) < 2 else object()


def _broadcast(shapes: Sequence[Dims]) -> Dims:
    axes = zip_longest(*(shape[::-1] for shape in shapes), fillvalue=1)
    return tuple(map(_broadcast_size, axes))[::-1]


def _product(left: Dims, right: Dims) -> Dims:
    columns = right[-1:] if len(right) > 1 else ()
    return _broadcast([left[:-2], right[:-2]]) + left[-2:-1] + columns


def _reduced(shape: Dims, axis: Atom, keepdims: Atom) -> Dims | None:
    if not (isinstance(axis, Const) and isinstance(keepdims, Const) and shape):
        return None
    given = range(len(shape)) if axis.value is None else axis.value
    axes = {i % len(shape) for i in ([given] if isinstance(given, int) else given)}
    kept = ((i, size) for i, size in enumerate(shape) if keepdims.value or i not in axes)
    return tuple(1 if i in axes else size for i, size in kept)


def _indexed(shape: Dims, index: Atom) -> Dims | None:
    if not isinstance(index, Const):
        return None
    found: list[Hashable] = []
    sizes = list(shape)
    for part in index.value if isinstance(index.value, tuple) else [index.value]:
        if part is None:
            found.append(1)
        elif sizes and type(part) in (int, slice):
            size = sizes.pop(0)
            found += [size if part == slice(None) else object()] * (type(part) is slice)
        else:
            return None
    return (*found, *sizes)


def dims_of(node: Apply, lookup: Lookup) -> Dims | None:
    """The sizes of a node's result. For a shape, they are those of an array that has it."""
    op, args = node.op, node.args
    assert isinstance(op, Primitive)
    given = dict(zip(op.signature.parameters, args, strict=False))
    if "shape" in given and op.kind is not Kind.STATIC:
        return lookup(given["shape"]) if isinstance(given["shape"], Var) else None
    shapes = [shape for shape in map(lookup, args) if shape is not None]
    first = lookup(args[0]) if args else None
    if first is None:
        return None
    if op.kind in (Kind.ELEMENTWISE, Kind.PREDICATE) or (
        isinstance(op, External) and op.elementwise
    ):
        return _broadcast(shapes) if len(shapes) == len(args) else None
    if op.kind is Kind.PART or op.name in (*_KEEPING_SHAPE, "shape"):
        return first
    if op.name in ("matmul", "masked_matmul") and (second := lookup(args[1])) is not None:
        return _product(first, second)
    if op.name == "transpose" and args[1] == Const(None):
        return first[::-1]
    if op.name == "matrix_transpose":
        return first[:-2] + first[-2:][::-1]
    if op.name == "reduced_shape" or "keepdims" in given:
        return _reduced(first, given["axis"], given["keepdims"])
    return _indexed(first, args[1]) if op.name == "getitem" else None
