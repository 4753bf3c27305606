"""Tensor products and norms, and what of linear algebra the provers do not model."""

from itertools import zip_longest
from typing import Any, NoReturn

from ...support import norms, tensor_products
from ...support.params import ANY_NUMBER
from ..outcomes import OutOfReach
from ..terms import Term, term
from . import dims, solves
from .dims import UNIT, as_shape
from .elementwise import elementwise
from .tensors import At, Field, Tensor, array, as_tensor, flat, summed


def tensordot_equation(left: Any, right: Any, axes: Any) -> str:
    pairs = tensor_products.paired_axes(axes, len(left), len(right))
    for i, j in pairs:
        dims.equal(as_shape(left)[i], as_shape(right)[j])
    return tensor_products.paired_equation(len(left), len(right), *pairs)


def kron_shape(left: Any, right: Any) -> Any:
    pairs = zip_longest(as_shape(left)[::-1], as_shape(right)[::-1], fillvalue=UNIT)
    return dims.shape_value(tuple(map(dims.flattened, pairs))[::-1])


def cross_product(a: Tensor, other: Any) -> Tensor:
    b, three = as_tensor(other), dims.as_dim(3)
    for x in (a, b):
        dims.equal(x.shape[-1], three)

    def entry(at: At) -> Term:
        def body(inner: At) -> Term:
            i, j, k = flat((at[-1], *inner))
            parity = term("order", at=(j, i)) * term("order", at=(k, i)) * term("order", at=(k, j))
            left, right = (*at[:-1], inner[0]), (*at[:-1], inner[1])
            return parity * a.broadcast_entry(left) * b.broadcast_entry(right)

        return summed([three, three], at, body)

    return Tensor(dims.broadcast(a.shape, b.shape), max(a.field, b.field), entry)


def slogdet(a: Tensor) -> tuple[Tensor, Tensor]:
    determinant = solves.determinant(a)
    return elementwise("sign", determinant), elementwise("log", elementwise("abs", determinant))


def norm_axes(ord: Any, axis: Any, ndim: int) -> Any:
    return norms.norm_axes(3 if ord == ANY_NUMBER else ord, axis, ndim)


def real_number(value: Any) -> Any:
    return array("<a number>", (), Field.REAL) if value == ANY_NUMBER else value


def pinv_cutoff(*_: Any) -> NoReturn:
    raise OutOfReach("the provers do not model a pseudo-inverse, or a power's digits")


lstsq_cutoff = binary_digits = pinv_cutoff
