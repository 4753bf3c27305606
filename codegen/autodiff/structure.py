"""The adjoints of the primitives that only move values: indexing, packing and joining.

Each is linear, so in forward mode it is its own derivative.
"""

from collections.abc import Sequence

from ..ir.builder import Builder
from ..ir.graph import Atom, Const
from ..ir.primitives import PRIMITIVES, with_results

MOVING = frozenset(
    {"getitem", "item_of", "setitem", "add_at", "append", "accumulate", "like", "alias"}
    | {"pack", "pack_list", "pack_dict", "chain", "chain_lists"}
    | {"writable", "array", "asarray", "stack", "concatenate", "moveaxis"}
    | {"named_outputs", "scatter_add", "replaced"}
)
# These leave some entries of their first argument out, whose cotangents are then exactly zero.
DISCARDING = frozenset({"getitem", "item_of", "setitem", "replaced"})


def without_new_axes(index: Atom) -> Const | None:
    """The index that undoes this one, if all that it does is to add axes."""
    if not isinstance(index, Const):
        return None
    parts = index.value if isinstance(index.value, tuple) else (index.value,)
    if None not in parts or any(x not in (None, ..., slice(None)) for x in parts):
        return None
    undone = tuple(0 if part is None else part for part in parts)
    return Const(undone if len(undone) > 1 else undone[0])


def _items(builder: Builder, g: Atom, count: int) -> tuple[Atom, ...]:
    return builder.emit(with_results("unpack", count), [g])


def _split(builder: Builder, pieces: Atom, whole: Atom) -> list[tuple[Atom, Atom]]:
    """Hand each item its piece, if the items are known; else hand the pieces to the whole."""
    items = builder.items(whole) or builder.made_by(whole, "pack_list")
    if not items:
        return [(whole, pieces)]
    return list(zip(items, _items(builder, pieces, len(items)), strict=True))


def adjoint(builder: Builder, name: str, args: Sequence[Atom], g: Atom) -> list[tuple[Atom, Atom]]:
    """Each argument with its share of the cotangent, for all but `getitem` and `item_of`."""
    emit = builder.primitive
    match name, args:
        case "pack" | "pack_list", _:
            return [(item, emit("getitem", g, Const(i))) for i, item in enumerate(args)]
        case "pack_dict", [Const(keys), *values]:
            return [(x, emit("getitem", g, Const(k))) for k, x in zip(keys, values, strict=True)]
        case "chain" | "chain_lists", _:
            parts = emit("pack", *args)
            return _split(builder, emit("split_items", g, parts), parts)
        case "append", [items, item]:
            return list(
                zip((items, item), builder.emit(PRIMITIVES["split_last"], [g]), strict=True)
            )
        case "setitem", [target, index, value]:
            rest, part = builder.emit(PRIMITIVES["take_out"], [g, index])
            return [(target, rest), (value, emit("fit_like", part, value))]
        case "add_at", [total, index, more]:
            return [(total, g), (more, emit("getitem", g, index))]
        case "scatter_add", [x, index, _]:
            return [(x, emit("unbroadcast", emit("getitem", g, index), emit("shape", x)))]
        case "replaced", [target, index, value]:
            stays = emit("lasting", emit("shape", target), index)
            part = emit("where", stays, emit("getitem", g, index), Const(0))
            rest = emit("replaced", g, index, Const(0))
            return [(target, rest), (value, emit("unbroadcast", part, emit("shape", value)))]
        case "accumulate", [total, more]:
            return [(total, g), (more, g)]
        case "stack", [arrays, axis]:
            return [(arrays, g if axis == Const(0) else emit("moveaxis", g, axis, Const(0)))]
        case "concatenate", [arrays, axis]:
            return _split(builder, emit("split_like", g, arrays, axis), arrays)
        case "moveaxis", [array, source, destination]:
            return [(array, emit("moveaxis", g, destination, source))]
    assert name in ("writable", "array", "asarray", "like", "alias", "named_outputs")
    return [(args[0], g)]
