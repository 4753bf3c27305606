"""What the rewrites of sparse matrices need beyond NumPy."""

from collections.abc import Sequence
from typing import Any

from ..errors import UserError
from ..ir import shapes, types
from ..ir.calls import Gives, type_of_first
from ..ir.external import External
from ..ir.types import Is, Type
from ..registry.registry import built_in_rules
from .changes import announce
from .context import Context
from .externals import Piece
from .rewrites.table import Intrinsic
from .sorts import IMMUTABLE, TUPLES, Sort
from .sparse_values import SHARED, Flavour, Shared, flavour_of, flavour_of_name, is_modelled
from .values import Cell, Held, Instance, Known, Tupled, Value

_RESULTS = {
    "layout": (types.OTHER, Sort.SCALAR),
    "places": (Type(Is.ARRAY, types.INDICES, shapes.of_rank(1)), Sort.ARRAY),
    "numbers": (Type(Is.ARRAY, types.INDICES), Sort.ARRAY),
    "values": (Type(Is.ARRAY, shape=shapes.of_rank(1)), Sort.ARRAY),
    "size": (types.INTEGER, Sort.INTEGER),
    "shape": (types.SHAPE, Sort.SHAPE),
    "flag": (types.FLAG, Sort.SCALAR),
    "matrix": (types.ANYTHING, Sort.UNKNOWN),
}


def step(pattern: str, results: str) -> Intrinsic:
    """Python without a gradient. It has {} for each argument, or {all}; `results` names its own."""
    kinds = [_RESULTS[name] for name in results.split()]
    known = Type(Is.TUPLE, items=tuple(x for x, _ in kinds)) if len(kinds) > 1 else kinds[0][0]

    def emit(context: Context, *args: Value, **keywords: Value) -> Value:
        context.findings.prefers_types = True  # which tell a number from a vector
        piece = Piece(context)
        texts = [piece.text(x) for x in args[: pattern.count("{}")]]
        op = External(
            template=pattern.format(*texts, all=piece.arguments(args[len(texts) :], keywords)),
            imports=(("scipy.sparse", None),) * ("scipy." in pattern),
            gives=Gives(known),
            results=len(kinds),
            unpacks=len(kinds) > 1,
            discrete=True,
            noun=results.split()[0],
        )
        atoms = context.emit(piece.operation(op, None), *piece.atoms)
        found = [context.value(x, sort) for x, (_, sort) in zip(atoms, kinds, strict=True)]
        return Tupled(tuple(found)) if len(found) > 1 else found[0]

    return Intrinsic(emit)


def by_rule(name: str) -> Intrinsic:
    """A rule whose arguments are ready as they are."""

    def emit(context: Context, *args: Value) -> Value:
        (out,) = context.emit(built_in_rules()[name], *map(context.hold, args))
        return context.value(out, Sort.ARRAY)

    return Intrinsic(emit)


def _rank(context: Context, value: Value) -> int | None:
    if context.sort(value) in IMMUTABLE:
        return 0
    content = context.content(value)
    return context.facts.type_of(content.atom).rank if isinstance(content, Held) else None


@Intrinsic
def role(context: Context, value: Value) -> Value:
    """What an operand is known to be: "sparse", a "number", "dense", or else "open"."""
    if is_modelled(value) or flavour_of(context, value):
        return Known("sparse")
    if (rank := _rank(context, value)) is not None:
        return Known("dense" if rank else "number")
    return Known("dense" if context.sort(value) in (Sort.ARRAY, Sort.LIST) else "open")


@Intrinsic
def has_gradient(context: Context, value: Value) -> Value:
    return Known(context.varies(value))


@Intrinsic
def is_a(context: Context, value: Value, kind: Known) -> Value:
    """Whether it is known to be of this class, which needs no types."""
    is_tuple = kind.obj is tuple and context.sort(value) in TUPLES
    return Known(is_tuple or (isinstance(value, Instance) and value.kind is kind.obj))


@Intrinsic
def is_known(context: Context, value: Value, obj: Known) -> Value:
    return Known(isinstance(value, Known) and value.obj == obj.obj)


def _leaves(context: Context, value: Value) -> Sequence[Value]:
    items = context.items(value)
    return [value] if items is None else [y for x in items for y in _leaves(context, x)]


def _flavour(context: Context, value: Value) -> Flavour | None:
    if not (is_modelled(value) and isinstance(value, Instance)):
        return flavour_of(context, value)
    flag: Any = getattr(context.state.get(value.attributes["is_matrix"][0]), "obj", None)
    return {True: Flavour.MATRIX, False: Flavour.ARRAY}.get(flag, Flavour.EITHER)


@Intrinsic
def gives_matrix(context: Context, name: Known, parts: Value) -> Value:
    """Whether what this function makes of the parts is an `spmatrix`; with no name, the part."""
    found = [_flavour(context, x) for x in _leaves(context, parts)]
    flavour = flavour_of_name(name.obj, found) if name.obj else found[0]
    return Known(None if flavour in (None, Flavour.EITHER) else flavour is Flavour.MATRIX)


@Intrinsic
def names_entries(context: Context, index: Value) -> Value:
    """Whether this index into a sparse matrix gives numbers, and no sparse matrix."""
    parts = index.items if isinstance(index, Tupled) else ()

    def is_line(part: Value) -> bool:
        is_slice = isinstance(getattr(part, "obj", None), slice)
        is_slice = is_slice or bool(context.builder.made_by(context.hold(part), "slice"))
        return not is_slice and (_rank(context, part) or 0) < 2

    return Known(len(parts) == 2 and all(map(is_line, parts)))


@Intrinsic
def sharing(context: Context, array: Value) -> Value:
    """Something that goes stale when the array changes, and makes that stale by changing."""
    content = context.content(array)
    if not (isinstance(array, Cell) and isinstance(content, Held)):
        return array if isinstance(array, Known) else Known(None)
    return Cell(Held(content.atom, Sort.ARRAY), array.region)


@Intrinsic
def changing(context: Context, memory: Value) -> Value:
    if isinstance(memory, Cell):
        announce(context, memory)
    elif getattr(memory, "obj", None) == SHARED:
        raise Shared(SHARED)
    return Known(None)


@Intrinsic
def tied(context: Context, value: Value, source: Value, refusal: Known) -> Value:
    """A value that was made from the source, to which no gradient can get back."""
    if not context.varies(source):
        return value
    op = External(template="_0", gives=type_of_first, refusal=refusal.obj)
    (atom,) = context.emit(op, context.hold(value), context.hold(source))
    return context.value(atom, context.sort(value))


@Intrinsic
def refuse(context: Context, *words: Any) -> Value:
    raise UserError("".join(x.obj for x in words))
