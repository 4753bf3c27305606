"""Einsum is linear in each operand, so a gradient is the einsum with that operand's term and
the output's exchanged, and the cotangent in the operand's place."""

from typing import Any

import numpy as np

import vjpgen
from vjpgen.support import contraction
from vjpgen.support.arrays import Array, Shape
from vjpgen.support.equations import exchange


@vjpgen.rule(
    inputs=["*operands"],
    complex=True,
    integer=True,
    output_shape="einsum_shape(subscripts, *operands)",
    examples=[
        "'ij,jk->ik', signed(2, 3), signed(3, 2)",
        "'ij->ji', signed(2, 3)",
        "'ii', signed(3, 3)",
        "'...i,ij,j', signed(2, 3), signed(3, 2), signed(1), optimize=True",
        "',', signed(), signed()",
        "'ij,j->i', signed(2, 0), signed(0)",
    ],
)
def einsum(subscripts: str, *operands: Array, optimize: Any = False) -> Array:
    """Einstein summation, always in a planned order, whatever `optimize` says."""
    return np.einsum(subscripts, *operands)


@vjpgen.rule(inputs=["*operands"], complex=True, module=False)
def einsum_onto(subscripts: str, shape: Shape, *operands: Array) -> Array:
    """An einsum into a given shape, whose output may repeat a label or add one."""
    return contraction.einsum_onto(subscripts, shape, *operands)


@einsum.backward
@einsum_onto.backward
def _(g: Array, subscripts: str, operands: tuple[Array, ...], slot: int) -> Array:
    others = (*operands[:slot], np.conj(g), *operands[slot + 1 :])
    return np.conj(einsum_onto(exchange(subscripts, slot), operands[slot].shape, *others))
