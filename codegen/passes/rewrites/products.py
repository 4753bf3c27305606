"""Matrix products in a derivative, spelt plainly once their operands' ranks are known."""

import re

from ...ir import shapes
from ...ir.graph import Atom, Const
from ...ir.primitives import Primitive
from .site import Args, Site, rewrites


def _without_unit_axis(site: Site, value: Atom, axis: int) -> Atom | None:
    """The vector or the number that a value was made from, by giving it this axis of size 1."""
    sizes = site.types[value].sizes
    if not sizes or len(sizes) > 2 or sizes[axis] != shapes.ONE:
        return None
    while site.types[value].rank != len(sizes) - 1:
        indexed = site.made_by(value, "getitem")
        adds_axis = indexed and indexed[1] in (Const((..., None)), Const((slice(None), None)))
        moved = (site.made_by(value, name) for name in ("reshape", "transpose", "asarray"))
        if not (source := indexed if adds_axis else next(filter(None, moved), None)):
            return None
        value = source[0]
    return (site.made_by(value, "asarray") or [value])[0]


@rewrites("matmul", "masked_matmul")
def _outer_product(site: Site, op: Primitive, args: Args) -> Atom | None:
    if not site.in_derivative:
        return None
    column, row = _without_unit_axis(site, args[0], -1), _without_unit_axis(site, args[1], 0)
    if not (column and row):
        return None
    if site.types[column].rank and site.types[row].rank:
        column = site.make("getitem", column, Const((slice(None), None)))
    if op.name == "matmul":
        return site.make("multiply", column, row)
    return site.make("times", *(column, row)[:: -1 if args[2] == Const(1) else 1])


@rewrites("einsum_onto")
def _product_of_matrices(site: Site, op: Primitive, args: Args) -> Atom | None:
    equation, pair = getattr(args[0], "value", ""), site.builder.items(args[2]) or ()
    found = re.fullmatch(r"(\w)(\w),(\w)\2->\1\3", equation.replace("...", ""))
    if not (site.in_derivative and found and len({*found.groups()}) == 3):
        return None
    left, right = (site.types[x].sizes or () for x in pair)
    if len(left) != 2 or len(right) != 2 or left[1] != right[1]:
        return None
    product = site.make("matmul", pair[0], site.make("transpose", pair[1], Const(None)))
    return site.make("unbroadcast", product, args[1])
