"""The type rules of the primitives that index, pack and measure."""

from collections.abc import Sequence
from functools import reduce
from typing import Any

from . import shapes, types
from .graph import Const
from .shapes import NO_AXES, ONE, Shape, Size
from .type_rules import (
    Call,
    Rule,
    as_array,
    axes_given,
    dtype_given,
    of_flag,
    of_shape,
    of_size,
    operand_shape,
    reduction,
    shape_given,
)
from .types import COMPLEX, DType, Holds, Is, Type, numeric

PATH = ("path",)  # as the keys of an index that has several steps


def _trimming(part: Type) -> int | None:
    """How many entries a slice such as `1:-1` leaves out."""
    match part.constant:
        case Const(slice(start=int() | None as start, stop=int() | None as stop, step=step)):
            if step in (None, 1) and (start or 0) >= 0 and (stop is None or stop < 0):
                return (start or 0) - (stop or 0)
            return 0 if (start, stop, step) == (None, None, -1) else None
    return None


def index_parts(index: Type) -> Sequence[Type]:
    return index.items if index.is_(Is.TUPLE) and index.items is not None else [index]


def is_basic(index: Type) -> bool:
    """Whether it is made of integers, slices and new axes, and so names no entry twice."""
    return all(
        x.is_integer or x.is_(Is.SLICE | Is.NONE) or x.value == Const(...)
        for x in index_parts(index)
    )


def _axes_taken(part: Type) -> int | None:
    if part.is_(Is.NONE) or part.value == Const(...):
        return 0
    if part.is_(Is.SLICE) or part.is_integer:
        return 1
    picks = as_array(part) if part.is_(Is.ARRAY | Is.LIST) else types.UNKNOWN
    if picks.rank is None or picks.dtype.holds not in (Holds.INT, Holds.BOOL):
        return None
    return 1 if picks.dtype.holds == Holds.INT else picks.rank or None


def _indexed(shape: Shape | None, index: Type) -> Shape | None:
    sizes, parts = shapes.exact_sizes(shape), index_parts(index)
    taken = [x for x in map(_axes_taken, parts) if x is not None]
    if sizes is None and parts and parts[0].value == Const(...) and is_basic(index):
        return shapes.batched(lambda x: _indexed(x, index), sum(taken), shape)
    if sizes is None:
        count = _trimming(index)
        return Shape((ONE,), frozenset([(shape, count)])) if shape and count else None
    if len(taken) < len(parts) or sum(taken) > len(sizes):
        return None
    left, found, picked, places = list(sizes), list[Size | None](), list[Shape | None](), []
    for place, (part, count) in enumerate(zip(parts, taken, strict=True)):
        count = len(sizes) - sum(taken) if part.value == Const(...) else count
        own, left = left[:count], left[count:]
        if part.is_(Is.SLICE):
            found.append(None if (cut := _trimming(part)) is None else shapes.trimmed(own[0], cut))
        elif part.is_(Is.NONE | Is.OTHER):
            found += [ONE] if part.is_(Is.NONE) else own
        else:
            picks = as_array(part)
            picked.append(shapes.of_rank(1) if picks.dtype.holds == Holds.BOOL else picks.shape)
            places.append((place, len(found)))
    block = shapes.broadcast(picked) or NO_AXES
    together = not places or places[-1][0] - places[0][0] < len(places)
    at = places[0][1] if places and together else 0
    return Shape((*found[:at], *block.sizes, *found[at:], *left))


def _held(container: Type, index: Type) -> Type:
    """An item of a list, tuple or dict, or a slice of one."""
    key = index.constant
    if container.items is not None and key and container.is_(Is.CONTAINER):
        try:
            is_dict = container.is_(Is.DICT)
            found: Any = container.items[
                (container.keys or ()).index(key.value) if is_dict else key.value
            ]
            return Type(container.kind, items=found) if type(found) is tuple else found
        except (LookupError, TypeError, ValueError):
            return container.unknown_part
    item = types.common(container.inner)
    item = item if item.kind else container.unknown_part
    part = Type(container.kind & (Is.SEQUENCE | Is.RANGE), item=item)
    if not index.may_be(Is.SLICE) or not part.kind:
        return item
    return part if index.is_(Is.SLICE) else types.either(part, item)


def item_at(container: Type, index: Type) -> Type:
    if container.may_be(Is.FOREIGN):
        return types.ANYTHING
    found = []
    parts = index_parts(index)
    is_arrays = len(parts) > 1 and any(
        x.is_(Is.SLICE | Is.NONE) or x.value == Const(...) for x in parts
    )
    if container.may_be(Is.NUMPY):
        is_view = any(x.is_(Is.SLICE | Is.NONE) or x.value == Const(...) for x in parts)
        found.append(numeric(container.dtype, _indexed(container.shape, index), is_view))
    if container.may_be(Is.CONTAINER | Is.RANGE) and not (is_arrays and found):
        found.append(_held(container, index))
    if container.may_be(Is.OTHER) and not is_arrays:
        found.append(types.UNKNOWN if not container.is_python else types.OTHER)
    return found[0] if len(found) == 1 else types.common(found) if found else types.UNKNOWN


def each_item(container: Type) -> Type:
    """What a loop over it gets."""
    if container.may_be(Is.DICT):
        return types.SETTING if container.is_(Is.DICT) else container.unknown_part
    return item_at(container, types.INTEGER)


def item(call: Call) -> Type:
    return item_at(*call.args[:2])


def unpacked(call: Call) -> Type:
    given, count = call.args[0], call.op.results
    if given.is_(Is.SEQUENCE) and given.items and len(given.items) == count:
        return given
    return Type(Is.TUPLE, items=(each_item(given),) * count)


def packed(kind: int) -> Rule:
    return lambda call: Type(kind, items=tuple(call.args))


def path(call: Call) -> Type:
    return Type(Is.TUPLE, items=tuple(call.args), keys=PATH)


def packed_dict(call: Call) -> Type:
    keys = call.args[0].constant
    return Type(Is.DICT, items=tuple(call.args[1:]), keys=keys.value if keys else None)


def chained(kind: int) -> Rule:
    def rule(call: Call) -> Type:
        if all(x.is_(Is.SEQUENCE) and x.items is not None for x in call.args):
            return Type(kind, items=tuple(y for x in call.args for y in x.inner))
        return Type(
            kind, item=types.common(map(each_item, (x for x in call.args if x.items != ())))
        )

    return rule


def reordered(call: Call) -> Type:
    given = call.args[0]
    if given.is_(Is.SEQUENCE) and given.items is not None:
        return Type(given.kind, items=given.items[::-1])
    return Type(given.kind, item=each_item(given) if given.item != types.NOTHING else None)


def _with_more(container: Type, more: Type) -> Type:
    if not container.may_be(Is.CONTAINER):
        return container._replace(value=None)
    known = container.items is not None or container.item
    item = types.common([*container.inner, more]) if known else None
    foreign = Is.FOREIGN * (not known and more.may_be(Is.FOREIGN))
    return Type(container.kind | foreign, container.dtype, container.shape, item=item)


def appended(call: Call) -> Type:
    return _with_more(
        call.args[0]._replace(kind=Is.LIST | call.args[0].kind & Is.FOREIGN), call.args[1]
    )


def assigned(call: Call) -> Type:
    return _with_more(call.args[0], call.args[2] if call.op.name == "setitem" else types.UNKNOWN)


def gradient_of(given: Type) -> Type:
    """The type of a value's cotangent. That of a list may be an array, and of a number Python's."""
    dtype = types.floating(given.dtype) if given.is_(Is.NUMPY) else DType(Holds.FLOAT)
    if given.is_(Is.NUMERIC):
        return numeric(dtype, given.shape, is_array=True)
    kind = (
        Is.LIST * given.may_be(Is.SEQUENCE)
        | given.kind & Is.DICT
        | Is.NONE * given.may_be(~Is.CONTAINER & ~Is.NUMERIC)
    )
    known = given.items is not None or given.item
    inner = (
        types.common(
            gradient_of(x)._replace(kind=gradient_of(x).kind | Is.NUMERIC) for x in given.inner
        )
        if known
        else None
    )
    return Type(
        kind | Is.ARRAY * given.may_be(Is.NUMERIC),
        dtype,
        given.shape,
        item=inner and _loosened(inner),
    )


def _loosened(given: Type) -> Type:
    """What is added to an item may be wider."""
    return Type(given.kind, DType(Holds.FLOAT), given.shape)


def zeros(call: Call) -> Type:
    return gradient_of(call.args[0])


def added(call: Call) -> Type:
    """That of a sum of two cotangents of one value."""
    arrays = [x for x in call.args if x.is_(Is.NUMERIC)]
    if len(arrays) == 2:
        shape = next((x.shape for x in arrays if x.rank is not None), arrays[0].shape)
        found = numeric(types.promoted(arrays), shape)
        return found._replace(kind=found.kind | arrays[0].kind & arrays[1].kind & Is.NUMBER)
    kind = call.args[0].kind | call.args[1].kind | Is.NUMPY | Is.LIST
    return Type(kind & ~Is.FOREIGN, DType(Holds.FLOAT), call.args[0].shape)


def added_at(call: Call) -> Type:
    total = call.args[0]
    if total.is_(Is.NUMERIC):
        return Type(Is.ARRAY, as_array(total).dtype, total.shape)
    if total.is_(Is.TUPLE) and total.items and not any(x.is_python for x in total.items):
        return total._replace(value=None)  # of the outputs of a rule
    kind = total.kind | Is.ARRAY | Is.LIST * total.may_be(Is.TUPLE)
    return Type(kind, DType(Holds.FLOAT) if total.may_be(Is.TUPLE) else total.dtype, total.shape)


def taken_out(call: Call) -> Type:
    rest = added_at(call)
    index = call.args[1]
    return Type(
        Is.TUPLE,
        items=(rest, reduce(item_at, index.inner if index.keys == PATH else [index], rest)),
    )


def split_last(call: Call) -> Type:
    given = call.args[0]
    rest = Type(given.kind, given.dtype, item=types.common(given.inner) if given.item else None)
    return Type(Is.TUPLE, items=(rest, each_item(given)))


def shaped_like(call: Call) -> Type:
    """The cotangent of a numeric value, which has that value's shape."""
    g, model = call.args
    kind = g.kind & Is.NUMERIC if g.is_(Is.NUMERIC) else Is.NUMPY | g.kind & Is.NUMBER
    if not model.may_be(Is.NUMERIC) or (model.may_be(Is.TUPLE) and model.items):
        return g
    dtype = g.dtype if g.is_(Is.NUMERIC) else DType(Holds.FLOAT)
    kind = Is.ARRAY if model.least_rank else kind
    return Type(kind, dtype, model.shape, value=g.value)


def fitted(call: Call) -> Type:
    g, model = call.args
    if g.is_(Is.NUMPY):
        return Type(Is.NUMPY, g.dtype, operand_shape(model) if model.is_(Is.NUMERIC) else None)
    return Type(g.kind, g.dtype)


def split_like(call: Call) -> Type:
    g, arrays, _ = call.args
    if arrays.items is None:
        return Type(Is.LIST, item=types.lasting(Type(Is.ARRAY, g.dtype)))
    return Type(
        Is.LIST, items=tuple(Type(Is.ARRAY, g.dtype, operand_shape(x)) for x in arrays.items)
    )


def kept(call: Call) -> Type:
    return call.args[0]._replace(value=None)


def like_items(call: Call) -> Type:
    model, parts = call.args
    return as_array(parts) if model.is_(Is.ARRAY) else Type(Is.LIST | Is.ARRAY, DType(Holds.FLOAT))


def own_copy(call: Call) -> Type:
    given = call.args[0]
    return given._replace(kind=given.kind | Is.LIST * given.may_be(Is.TUPLE), value=None)


def checked_cotangent(call: Call) -> Type:
    return numeric(types.floating(dtype_given(call["dtype"])), shape_given(call["shape"]), True)


def checked_cotangents(call: Call) -> Type:
    def like(out: Type) -> Type:
        if out.items is not None:
            return Type(Is.TUPLE, items=tuple(map(like, out.items)))
        return gradient_of(out) if out.is_(Is.NUMERIC) else Type(Is.ARRAY | Is.TUPLE)

    return like(call.args[1])


# Measures


def _measured(call: Call) -> Shape | None:
    given = call.args[0]
    return (
        operand_shape(given)
        if given.is_(Is.SEQUENCE) or not given.is_python or given.is_(Is.NUMBER)
        else None
    )


def shape(call: Call) -> Type:
    found, given = of_shape(_measured(call)), call.args[0]
    # What may be None is asked only after a test, so the question must stay where it is.
    return found if not given.may_be(Is.CONTAINER | Is.FOREIGN) else found._replace(value=None)


def rank(call: Call) -> Type:
    sizes = shapes.exact_sizes(_measured(call))
    return types.INTEGER if sizes is None else types.of_constant(Const(len(sizes)))


def _count(sizes: Sequence[Size | None] | None) -> Type:
    long = [x for x in sizes or () if x != ONE]
    return types.INTEGER if sizes is None or len(long) > 1 else of_size(long[0] if long else ONE)


def _along(measured: Shape | None, call: Call) -> Type:
    sizes, axes = shapes.exact_sizes(measured), axes_given(call)
    if call["axis"].is_(Is.NONE):
        return _count(sizes)
    return _count([sizes[axis] for axis in axes] if sizes and axes is not None else None)


def size(call: Call) -> Type:
    return _along(_measured(call), call)


def reduced_size(call: Call) -> Type:
    return _along(shape_given(call.args[0]), call)


def reduced_shape(call: Call) -> Type:
    array = Type(Is.ARRAY, shape=shape_given(call.args[0]))
    return of_shape(reduction(Call(call.op, [array, *call.args[1:]])))


def broadcast_shape(call: Call) -> Type:
    given = call.args[0].items
    return of_shape(shapes.broadcast(map(shape_given, given)) if given else None)


def length(call: Call) -> Type:
    given = call.args[0]
    if given.is_(Is.CONTAINER) and given.items is not None:
        return types.of_constant(Const(len(given.items)))
    return of_size(given.sizes[0]) if given.sizes else types.INTEGER


def dtype(call: Call) -> Type:
    return types.OTHER._replace(subject=Type(Is.ARRAY, call.first.dtype))


def is_complex(call: Call) -> Type:
    field = types.entries(call.args[0]).dtype.field
    return of_flag(None if field is None or (field and not field >= COMPLEX) else bool(field))


def is_none(call: Call) -> Type:
    given = call.args[0]
    is_open = given.may_be(Is.NONE) != given.is_(Is.NONE)
    return of_flag(None if is_open else given.is_(Is.NONE))
