"""Drops the reshapes, repeats and sums over broadcast axes that the shapes settle."""

import numpy as np

from ...ir import shapes
from ...ir.graph import Atom, Const
from ...ir.primitives import Kind, Primitive
from ...ir.type_rules import shape_given
from ...ir.types import Is
from .site import Args, Site, rewrites


@rewrites("reshape", "unbroadcast", "broadcast_to")
def _same_shape(site: Site, op: Primitive, args: Args) -> Atom | None:
    wanted = shape_given(site.types[args[1]], trusting=False)
    enough = Is.NUMERIC if op.name == "unbroadcast" and not site.in_rule else Is.NUMPY
    for x in (args[0], site.unmarked(args[0])) if site.is_derived or not op.read_only else ():
        if site.types[x].is_(enough) and shapes.are_same(site.types[x].shape, wanted):
            return x
    return None


@rewrites("unbroadcast")
def _one_sum(site: Site, op: Primitive, args: Args) -> Atom | None:
    inner, shape = site.made_by(args[0], "unbroadcast"), site.types[args[0]].shape
    if site.in_rule or not inner:
        return None
    source, wanted = site.types[inner[0]].shape, shape_given(site.types[args[1]])
    sums_twice = shapes.covers(source, shape) and shapes.covers(shape, wanted)
    # It repeats only along axes that stay.
    repeats_once = shapes.are_same(shapes.broadcast([source, wanted]), shape)
    return site.make("unbroadcast", inner[0], args[1]) if sums_twice or repeats_once else None


def _summed(site: Site, x: Atom, axes: tuple[int, ...] | None, keepdims: bool = False) -> Atom:
    axis = Const(axes[0] if axes and len(axes) == 1 else axes)
    return x if axes == () else site.builder.primitive("sum", x, axis, Const(None), Const(keepdims))


@rewrites("unbroadcast")
def _known_axes(site: Site, op: Primitive, args: Args) -> Atom | None:
    sizes, kept = site.types[args[0]].sizes, shapes.exact_sizes(shape_given(site.types[args[1]]))
    if kept == () and not site.in_rule:
        return _summed(site, args[0], None)
    if site.in_rule or sizes is None or kept is None or len(sizes) < len(kept):
        return None
    extra = len(sizes) - len(kept)
    axes = tuple(i for i, size in enumerate(kept) if size != sizes[extra + i])
    total = _summed(site, args[0], tuple(range(extra)))
    if all(kept[i] == shapes.ONE for i in axes):
        return _summed(site, total, axes, keepdims=True)
    return site.builder.primitive("unbroadcast", total, args[1]) if extra else None


@rewrites(Kind.ELEMENTWISE)
def _without_repeats(site: Site, op: Primitive, args: Args) -> Atom | None:
    """Compute on what `unbroadcast` would only repeat, and repeat later if there is need.

    Where ranks are unknown, sum later too: it joins the next sum, and spares keeping a shape.
    """
    if not (site.is_derived and (op.syntax or op.discards)) or op.name == "power":
        return None
    for place, arg in enumerate(args):
        fitted = site.made_by(arg, "unbroadcast")
        whole = shape_given(site.types[fitted[1]]) if fitted else None
        if not (fitted and whole):
            continue
        source, fewer = site.types[fitted[0]].shape, (*args[:place], fitted[0], *args[place + 1 :])
        others = [site.types[x].shape for i, x in enumerate(args) if i != place]
        repeats = shapes.covers(whole, source)
        if repeats and shapes.covers(shapes.broadcast([source, *others]), whole):
            return site.emit(op, fewer)[0]
        scales = (op.linear and not op.discards) or (op.name == "divide" and not place)
        may_wait = scales and not site.in_rule and shapes.exact_sizes(whole) is None
        is_within = all(shapes.covers(whole, x) for x in others)
        if is_within and (repeats or (may_wait and shapes.covers(source, whole))):
            return site.builder.primitive("unbroadcast", site.emit(op, fewer)[0], fitted[1])
    return None


@rewrites(Kind.ELEMENTWISE)
def _without_new_axes(site: Site, op: Primitive, args: Args) -> Atom | None:
    """A number broadcasts without them."""
    for place, arg in enumerate(args if site.in_derivative else ()):
        expanded = site.made_by(arg, "expand_dims") or site.made_by(arg, "reshape")
        rank = site.types[arg].rank
        others = (site.types[x].least_rank for x in args if x is not arg)
        if (
            expanded
            and site.types[expanded[0]].rank == 0
            and rank
            and any(x >= rank for x in others)
        ):
            return site.emit(op, (*args[:place], expanded[0], *args[place + 1 :]))[0]
    return None


@rewrites("reshape")
def _of_one_number(site: Site, op: Primitive, args: Args) -> Atom | None:
    (number, *_), shape = site.made_by(args[0], "unbroadcast") or args, site.types[args[1]]
    is_filled = (number is not args[0] or isinstance(number, Const)) and site.types[
        number
    ].rank == 0
    is_exact = shape.subject or (isinstance(args[1], Const) and args[1].value in ((1,), (1, 1)))
    is_fit = site.in_derivative and is_filled and is_exact
    return site.make("unbroadcast", number, args[1]) if is_fit else None


@rewrites("reshape")
def _by_index(site: Site, op: Primitive, args: Args) -> Atom | None:
    """The one axis of a reduction is put back, or taken out."""
    reduced, sizes = site.builder.made_by(args[1], "reduced_shape"), site.types[args[0]].sizes
    whole = shapes.exact_sizes(shape_given(site.types[reduced[0]])) if reduced else None
    axis, keeps = (getattr(x, "value", None) for x in (reduced or args * 2)[-2:])
    axis = axis[0] if isinstance(axis, tuple) and len(axis) == 1 else axis
    if (
        site.in_rule
        or not (whole and sizes)
        or type(axis) is not int
        or not -len(whole) <= axis < len(whole)
    ):
        return None
    before = (slice(None),) * (axis % len(whole))
    others = whole[: len(before)] + whole[len(before) + 1 :]
    if keeps is True and sizes == others:
        return site.make("getitem", args[0], Const((*before, None)))
    is_kept = sizes == (*others[: len(before)], shapes.ONE, *others[len(before) :])
    return (
        site.make("getitem", args[0], Const((*before, 0) if before else 0))
        if keeps is False and is_kept and others
        else None
    )


@rewrites("matrix_transpose", "conj")
def _turned_back(site: Site, op: Primitive, args: Args) -> Atom | None:
    turned = site.made_by(args[0], "matrix_transpose") if site.is_derived else None
    if not turned or op.name != "conj":
        return turned[0] if turned else None
    original = site.made_by(turned[0], "conj")
    return site.make("matrix_transpose", *original) if original else None


@rewrites("transpose")
def _reversed_twice(site: Site, op: Primitive, args: Args) -> Atom | None:
    turned = site.made_by(args[0], "transpose") if site.in_derivative else None
    is_twice = turned and turned[1] == args[1] == Const(None)
    return turned[0] if turned and is_twice and site.types[turned[0]].is_(Is.ARRAY) else None


@rewrites("moveaxis")
def _unmoved(site: Site, op: Primitive, args: Args) -> Atom | None:
    rank, (source, destination) = site.types[args[0]].rank, (site.types[x] for x in args[1:])
    if not (site.in_derivative and rank and source.constant and destination.constant):
        return None
    first, second = (np.ravel(x.value) for x in (source.constant, destination.constant))
    is_valid = all(-rank <= axis < rank for axis in (*first, *second))
    return args[0] if is_valid and np.array_equal(first % rank, second % rank) else None
