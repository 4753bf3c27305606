"""The primitives that index, pack and change values, and those that handle their cotangents."""

import ast
import operator
from functools import partial
from typing import Any

from .. import container_types as rules
from .. import plain, transposes
from ..constants import on_tuples
from ..helper_types import in_place
from ..type_rules import fixed, unchanged
from ..types import UNKNOWN, Is, Type
from .record import EVERY, FIRST, NONE, Discard, Kind, declare

_container = partial(declare, Kind.CONTAINER)
_internal = partial(_container, internal=True)
_for_functions = partial(_internal, for_functions=True)

_reading = {
    "infer": rules.item,
    "data_places": FIRST,
    "shared_places": FIRST,
    "linear": True,
    "reads_item": True,
    "transpose": transposes.getitem,
    "discards": Discard.SKIPS,
    "noun": "item",
}
_container(
    "", "getitem", "a, index", exact=on_tuples(operator.getitem), syntax="_0[_1]", **_reading
)
_for_functions("", "item_of", "a, index, item", **_reading)  # a[index], which is at hand already
# The list or dict, whose item is about to be replaced by one that may have another shape.
_for_functions(
    "",
    "vacated",
    "items, index, item",
    infer=unchanged,
    data_places=FIRST,
    shared_places=FIRST,
    model_places=(2,),
    transpose=transposes.vacated,
)
_for_functions(
    "",
    "unpack",
    "items",
    infer=rules.unpacked,
    data_places=NONE,
    unpacks=True,
    syntax="_0",
    noun="item",
)

_tuple = partial(_internal, "", display=ast.Tuple, noun="items")
_list = partial(_for_functions, "", display=ast.List, is_new=True, noun="items")
_packing: dict[str, Any] = {"exact": lambda *items: items, "transpose": transposes.pack}
_chaining = {"splices": True, "transpose": transposes.chain}
_tuple("pack", "*items", infer=rules.packed(Is.TUPLE), **_packing)
_tuple(
    "chain",
    "*items",
    infer=rules.chained(Is.TUPLE),
    exact=lambda *parts: tuple(item for part in parts for item in part),
    **_chaining,
)
_list("pack_list", "*items", infer=rules.packed(Is.LIST), is_distinct=True, **_packing)
_list("chain_lists", "*items", infer=rules.chained(Is.LIST), **_chaining)
_list(
    "pack_dict",
    "keys, *values",
    infer=rules.packed_dict,
    data_places=EVERY[1:],
    transpose=transposes.pack_dict,
    display=None,
    is_distinct=True,
)
_internal(
    ".outputs",
    "named_outputs",
    "value, names",
    infer=unchanged,
    exact=lambda value, names: value,
    data_places=FIRST,
    transpose=transposes.handing_on,
    noun="outputs",
)

# What a trip keeps for its backward.
_for_functions(
    "",
    "record",
    "*values",
    infer=fixed(Type(Is.TUPLE)),  # it stays empty until it is known what the backward reads
    exact=lambda *items: items,
    display=ast.Tuple,
    takes_anything=True,
    is_distinct=True,
)
_for_functions("", "restore", "record", infer=rules.unpacked, unpacks=True, syntax="_0")

_changing = partial(_for_functions, changes=True, is_new=True, is_distinct=True)
_changing(
    "",
    "setitem",
    "a, index, value",
    infer=rules.assigned,
    data_places=(0, 2),
    transpose=transposes.setitem,
    discards=Discard.SKIPS,
)
_changing(
    "",
    "append",
    "items, item",
    infer=rules.appended,
    exact=lambda items, item: (*items, item),
    transpose=transposes.append,
)
_changing(
    ".containers",
    "add_at",
    "total, index, more",
    adds_into=True,
    infer=rules.added_at,
    data_places=(0, 2),
    transpose=transposes.add_at,
    internal=False,
    for_functions=False,
    noun="total",
)
_changing(".links", "link_at", "total, links, steps, more", infer=rules.added_at, noun="sets")
_changing(".containers", "take_out", "g, index", infer=rules.taken_out, results=2, noun="part")
_changing(".containers", "split_last", "g", infer=rules.split_last, results=2, noun="last")
# An index that leads through views: each step but the last is an index, or a view's call.
_tuple("Path", "*steps", infer=rules.path, data_places=NONE, for_functions=True, noun="path")

_cotangent = partial(_for_functions, ".containers")
_cotangent(
    "accumulate",
    "total, more",
    adds_into=True,
    infer=rules.added,
    transpose=transposes.accumulate,
    is_new=True,
    noun="total",
)
_cotangent(
    "zero_gradient",
    "like",
    infer=rules.zeros,
    data_places=NONE,
    shared_places=NONE,
    model_places=FIRST,
    takes_anything=True,
    is_new=True,
    is_distinct=True,
    noun="zeros",
)
_by_model = partial(_cotangent, data_places=FIRST, shared_places=FIRST, model_places=(1,))
_by_model(
    "split_items",
    "g, parts",
    infer=fixed(UNKNOWN._replace(kind=Is.LIST)),
    transpose=transposes.split_items,
    noun="parts",
)
_by_model(
    "split_like",
    "g, arrays, axis",
    infer=rules.split_like,
    transpose=transposes.split_like,
    plain=plain.split_like,
    internal=False,
    for_functions=False,
    noun="parts",
)
_by_model("fit_like", "g, like", infer=rules.fitted, transpose=transposes.fit_like, noun="part")
_cotangent(
    "like_items",
    "like, items",
    infer=rules.like_items,
    data_places=(1,),
    transpose=transposes.like_items,
    shared_places=(1,),
    model_places=FIRST,
)
_cotangent(
    "writable",
    "value",
    infer=rules.own_copy,
    keeps_entries=True,
    transpose=transposes.handing_on,
    is_new=True,
    is_distinct=True,
)
declare(
    Kind.NEW,
    ".copies",
    "deep_copy",
    "value",
    infer=rules.kept,
    is_routine=True,
    takes_anything=True,
    internal=True,
    for_functions=True,
    is_distinct=True,
    noun="kept",
    phrase="kept_{}",
)

# What `target op= other` makes of `target op other`.
declare(
    Kind.PART,
    ".updates",
    "in_place",
    "result, target, least_ndim=0",
    infer=lambda call: in_place(*call.args),
    data_places=FIRST,
    model_places=(1,),
    transpose=transposes.handing_on,
    internal=True,
    for_functions=True,
    keeps_entries=True,
    noun="updated",
)

_marker = partial(declare, Kind.VIEW, "", internal=True, data_places=FIRST)
# x, as a value of its own for each set of tags.
_marker(
    "alias",
    "x, *tags",
    infer=unchanged,
    transpose=transposes.handing_on,
    syntax="_0",
    keeps_entries=True,
)
# g, which is known to have the value's shape.
_marker(
    "like", "g, value", infer=rules.shaped_like, transpose=transposes.handing_on, for_functions=True
)
_marker(
    "cotangent",
    "g, shape, dtype",
    is_routine=True,
    infer=rules.checked_cotangent,
    syntax="_OP.cotangent(_0, _1, _2)",
)
_marker(
    "cotangents",
    "g, outputs",
    infer=rules.checked_cotangents,
    model_places=(1,),
    syntax="_OP.cotangents(_0, _1)",
)
