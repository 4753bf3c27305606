"""The transposes of the primitives that only move values: indexing, packing and joining.

Each is linear, so in forward mode it is its own derivative.
"""

from __future__ import annotations

from collections.abc import Sequence
from typing import TYPE_CHECKING

from .graph import Atom, Const

if TYPE_CHECKING:
    from .builder import Builder

Args = Sequence[Atom]
Shares = list[tuple[Atom, Atom]]


def _split(builder: Builder, pieces: Atom, whole: Atom) -> Shares:
    """Hand each item its piece, if the items are known; else hand the pieces to the whole."""
    items = builder.items(whole) or builder.made_by(whole, "pack_list")
    if not items:
        return [(whole, pieces)]
    return list(zip(items, builder.several("unpack", pieces, count=len(items)), strict=True))


def handing_on(builder: Builder, args: Args, g: Atom) -> Shares:
    return [(args[0], g)]


def getitem(builder: Builder, args: Args, g: Atom) -> Shares:
    """The reverse pass mostly does better, by adding into the cotangent that there is."""
    zeros = builder.primitive("zero_gradient", args[0])
    return [(args[0], builder.primitive("add_at", zeros, args[1], g))]


def pack(builder: Builder, args: Args, g: Atom) -> Shares:
    return [(item, builder.primitive("getitem", g, Const(i))) for i, item in enumerate(args)]


def pack_dict(builder: Builder, args: Args, g: Atom) -> Shares:
    pairs = zip(builder.items(args[0]) or (), args[1:], strict=True)
    return [(value, builder.primitive("getitem", g, key)) for key, value in pairs]


def chain(builder: Builder, args: Args, g: Atom) -> Shares:
    parts = builder.primitive("pack", *args)
    return _split(builder, builder.primitive("split_items", g, parts), parts)


def append(builder: Builder, args: Args, g: Atom) -> Shares:
    return list(zip(args, builder.several("split_last", g), strict=True))


def setitem(builder: Builder, args: Args, g: Atom) -> Shares:
    target, index, value = args
    rest, part = builder.several("take_out", g, index)
    return [(target, rest), (value, builder.primitive("fit_like", part, value))]


def vacated(builder: Builder, args: Args, g: Atom) -> Shares:
    """The zeros that the assignment left in the cotangent have the new item's form."""
    items, index, item = args
    zeros = builder.primitive("zero_gradient", item)
    return [(items, builder.primitive("setitem", g, index, zeros))]


def add_at(builder: Builder, args: Args, g: Atom) -> Shares:
    total, index, more = args
    return [(total, g), (more, builder.primitive("getitem", g, index))]


def scatter_add(builder: Builder, args: Args, g: Atom) -> Shares:
    emit, (x, index, _) = builder.primitive, args
    return [(x, emit("unbroadcast", emit("getitem", g, index), emit("shape", x)))]


def replaced(builder: Builder, args: Args, g: Atom) -> Shares:
    emit, (target, index, value) = builder.primitive, args
    stays = emit("lasting", emit("shape", target), index)
    part = emit("where", stays, emit("getitem", g, index), Const(0))
    rest = emit("replaced", g, index, Const(0))
    return [(target, rest), (value, emit("unbroadcast", part, emit("shape", value)))]


def accumulate(builder: Builder, args: Args, g: Atom) -> Shares:
    return [(arg, g) for arg in args]


def stack(builder: Builder, args: Args, g: Atom) -> Shares:
    arrays, axis = args
    return [(arrays, g if axis == Const(0) else builder.primitive("moveaxis", g, axis, Const(0)))]


def concatenate(builder: Builder, args: Args, g: Atom) -> Shares:
    return _split(builder, builder.primitive("split_like", g, *args), args[0])


def moveaxis(builder: Builder, args: Args, g: Atom) -> Shares:
    array, source, destination = args
    return [(array, builder.primitive("moveaxis", g, destination, source))]


def fit_like(builder: Builder, args: Args, g: Atom) -> Shares:
    return [(args[0], builder.primitive("fit_like", g, args[0]))]


def like_items(builder: Builder, args: Args, g: Atom) -> Shares:
    return [(args[1], g)]


def split_like(builder: Builder, args: Args, g: Atom) -> Shares:
    return [(args[0], builder.primitive("concatenate", g, args[2]))]


def split_items(builder: Builder, args: Args, g: Atom) -> Shares:
    emit, places = builder.primitive, range(len(builder.items(args[1]) or ()))
    joined = emit("chain_lists", *(emit("getitem", g, Const(i)) for i in places))
    return [(args[0], emit("like_items", args[0], joined))]
