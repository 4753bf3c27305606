"""The tables of a primitive's formula, as arrays of unknown entries.

What is proved for an unknown table holds for the one that it stands for.
"""

from typing import Any, NoReturn

from ..outcomes import OutOfReach
from ..terms import Term
from . import dims
from .indexing import name_of
from .kernels import unknown
from .tensors import At, Field, Tensor, as_tensor, summed


def table(name: str, args: list[Any]) -> Tensor:
    shape, title = dims.as_shape(args[0]), name + name_of(tuple(args[1:]))
    return Tensor(shape, Field.REAL, lambda at: unknown(title, *at))


def by_table(table: Tensor, array: Any, count: int, transposed: bool) -> Tensor:
    x, order = as_tensor(array), -1 if transposed else 1
    kept = len(x.shape) - count
    made = table.shape[count:] if transposed else table.shape[: len(table.shape) - count]

    def entry(at: At) -> Term:
        def body(inner: At) -> Term:
            first, second = (at[kept:], inner)[::order]
            return table.entry(first + second) * x.entry(at[:kept] + inner)

        return summed(x.shape[kept:], at, body)

    return Tensor(x.shape[:kept] + made, max(x.field, Field.REAL), entry)


def not_followed(*_: Any) -> NoReturn:
    raise OutOfReach("the provers do not follow a primitive that computes places")
