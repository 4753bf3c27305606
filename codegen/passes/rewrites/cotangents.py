"""Gives the operations on cotangents of any form the spelling that their types allow."""

from dataclasses import replace

from ...ir import shapes
from ...ir.builder import Builder
from ...ir.external import External
from ...ir.graph import Atom, Const
from ...ir.primitives import Primitive
from ...ir.types import FLAG, INDICES, Is, Type
from .site import Args, Site, rewrites

# A value that its branch did not compute is None, whatever its type says.
_ABSENT = External(
    template="_0 is None", noun="is_absent", discrete=True, reads_form=True, gives=lambda _: FLAG
)
_LINE_PLACES = External(
    template="line_places(_0, _1, _2)",
    noun="places",
    discrete=True,
    gives=lambda _: Type(Is.TUPLE, item=Type(Is.ARRAY, INDICES)),
)


@rewrites("item_of")
def _item_at_hand(site: Site, op: Primitive, args: Args) -> Atom | None:
    return args[2]


@rewrites("vacated")
def _list_as_it_is(site: Site, op: Primitive, args: Args) -> Atom | None:
    return args[0]


@rewrites("like")
def _without_marker(site: Site, op: Primitive, args: Args) -> Atom | None:
    g, model = (site.types[arg] for arg in args)
    is_known = g.is_(Is.NUMERIC) and g.has_shape_of(model)
    return args[0] if is_known or isinstance(args[0], Const) else None


@rewrites("zero_gradient")
def _zeros(site: Site, op: Primitive, args: Args) -> Atom | None:
    like = site.types[args[0]]
    if site.in_rule:
        return site.make("zeros_like", *args) if like.is_(Is.NUMPY) else None
    if like.rank == 0:
        return Const(0.0)
    if items := site.builder.items(args[0]):
        return site.make("pack", *(site.make("zero_gradient", x) for x in items))
    if not (like.is_(Is.NUMERIC) and (like.is_floating or like.is_real)):
        return None

    def zeros(arm: Builder) -> list[Atom]:
        inner = replace(site, builder=arm)
        dtype = inner.make("dtype", *args) if like.is_floating else Const(None)
        return [arm.primitive("zeros", inner.make("shape", *args), dtype)]

    if args[0] not in site.types.unassigned:
        return zeros(site.builder)[0]
    (absent,) = site.builder.emit(_ABSENT, args)
    return site.builder.branch(absent, lambda _: [Const(0.0)], zeros)[0]


@rewrites("accumulate")
def _cheaper_sum(site: Site, op: Primitive, args: Args) -> Atom | None:
    for total, more in (args, args[::-1]):
        known, fitted = site.types[total], site.made_by(more, "unbroadcast")
        if more == Const(0.0) or site.made_by(more, "zeros"):
            return total
        if known.is_(Is.ARRAY) and (scattered := site.made_by(more, "scatter_add")):
            return site.builder.primitive("add_at", total, scattered[1], scattered[0])
        lines = None if site.in_rule else site.made_by(more, "scatter_along_axis")
        if known.is_(Is.ARRAY) and lines:
            (index,) = site.builder.emit(_LINE_PLACES, lines[1:])
            return site.builder.primitive("add_at", total, index, lines[0])
        repeats = fitted and shapes.covers(site.types[more].shape, site.types[fitted[0]].shape)
        if known.is_(Is.ARRAY) and known.rank and fitted and repeats and not site.in_rule:
            return site.builder.primitive("accumulate", total, fitted[0])  # which repeats it
    if site.in_rule and all(site.types[x].is_(Is.NUMPY) for x in args):
        return site.make("add", *args)
    first, second = map(site.builder.items, args)
    if first and second and not site.in_rule:
        return site.make("pack", *map(site.make, ["accumulate"] * len(first), first, second))
    return None


@rewrites("add_at")
def _into_item(site: Site, op: Primitive, args: Args) -> Atom | None:
    items, place = [*(site.builder.items(args[0]) or ())], getattr(args[1], "value", None)
    if site.in_rule or not items or type(place) is not int:
        return None
    items[place] = site.make("accumulate", items[place], args[2])
    return site.make("pack", *items)


@rewrites("like_items")
def _stacked_items(site: Site, op: Primitive, args: Args) -> Atom | None:
    return site.builder.primitive("array", args[1]) if site.types[args[0]].is_(Is.ARRAY) else None


@rewrites("fit_like")
def _fitted_array(site: Site, op: Primitive, args: Args) -> Atom | None:
    if not all(site.types[arg].is_(Is.NUMERIC) for arg in args):
        return None
    return site.make("unbroadcast", args[0], site.make("shape", args[1]))


@rewrites("add_at")
def _without_repeats(site: Site, op: Primitive, args: Args) -> Atom | None:
    repeated = site.made_by(args[2], "broadcast_to") if isinstance(args[1], Const) else None
    is_plain = repeated and site.types[repeated[0]].is_(Is.NUMERIC) and not site.in_rule
    return site.make("add_at", *args[:2], repeated[0]) if repeated and is_plain else None


@rewrites("setitem")
def _into_zero(site: Site, op: Primitive, args: Args) -> Atom | None:
    """The zero tangent of an array without axes is a number, which takes no assignment."""
    if args[0] != Const(0.0):
        return None
    return site.emit(op, (site.builder.primitive("zeros", Const(()), Const(None)), *args[1:]))[0]
