"""The cotangents of indexing, on arrays and on tuples of them."""

from typing import Any

from ..outcomes import OutOfReach
from ..terms import ZERO, Term
from .elementwise import cast, elementwise
from .structure import broadcast_to, picked
from .tensors import At, Field, Tensor, as_tensor, product, same_place


def zero_gradient(like: Any) -> Any:
    if isinstance(like, tuple):
        return tuple(map(zero_gradient, like))
    if like is None:
        return None
    array = as_tensor(like)
    return Tensor(array.shape, max(array.field, Field.REAL), lambda _: ZERO)


def accumulate(total: Any, more: Any) -> Any:
    if total is None or more is None:
        return more if total is None else total
    if isinstance(total, tuple) != isinstance(more, tuple):
        raise OutOfReach("the provers add no tuple to an array")
    if isinstance(total, tuple):
        return tuple(accumulate(*pair) for pair in zip(total, more, strict=True))
    return elementwise("add", total, more)


def add_at(total: Any, index: Any, more: Any) -> Any:
    if isinstance(total, tuple):
        items = list(total)
        if not isinstance(index, int | slice):
            raise OutOfReach("the provers index a tuple only at fixed places")
        items[index] = accumulate(total[index], more)
        return tuple(items)
    array = as_tensor(total)
    shape, picks = picked(array.shape, index)
    added = broadcast_to(cast(more, array.field), shape)

    def entry(at: At) -> Term:
        pairs = list(zip(picks, at, strict=True))
        kept = {pick: digits for pick, digits in pairs if isinstance(pick, int)}
        here = product(same_place(x, digits) for x, digits in pairs if not isinstance(x, int))
        return array.entry(at) + here * added.entry(
            tuple(kept.get(i, ()) for i in range(len(shape)))
        )

    return Tensor(array.shape, array.field, entry)
