"""The primitives on shapes, dtypes, flags and other plain values."""

import operator
from functools import partial

from .. import container_types as rules
from .. import plain, types
from ..constants import on_plain_values, on_tuples
from ..type_rules import fixed
from .record import FIRST, Kind, declare

_static = partial(declare, Kind.STATIC)
_measure = partial(_static, model_places=FIRST)

_measure("numpy", "shape", "a", infer=rules.shape, on_arrays="_0.shape", phrase="{}_shape")
_measure("numpy", "ndim", "a", infer=rules.rank, on_arrays="_0.ndim", phrase="{}_ndim")
_measure("numpy", "size", "a, axis=None", infer=rules.size, phrase="{}_size")
_measure(
    "numpy",
    "iscomplexobj",
    "x",
    infer=rules.is_complex,
    asks_dtype=True,
    on_arrays="_0.dtype.kind == 'c'",
    phrase="{}_is_complex",
)
_measure(
    "",
    "dtype",
    "a",
    infer=rules.dtype,
    asks_dtype=True,
    internal=True,
    syntax="np.result_type(_0)",
    on_arrays="_0.dtype",
    phrase="{}_dtype",
)
_measure(
    "",
    "is_none",
    "x",
    infer=rules.is_none,
    exact=lambda x: x is None,
    internal=True,
    syntax="_0 is None",
    phrase="{}_is_none",
)

_static("numpy", "broadcast_shapes", "*shapes", infer=rules.broadcast_shape, noun="full_shape")
_static(
    ".arrays",
    "reduced_shape",
    "shape, axis, keepdims",
    infer=rules.reduced_shape,
    plain=plain.reduced_shape,
    noun="kept_shape",
)
_static(
    ".arrays",
    "reduced_size",
    "shape, axis",
    infer=rules.reduced_size,
    plain=plain.reduced_size,
    noun="count",
)
_static("", "largest_float", "dtype", infer=fixed(types.NUMBER), syntax="np.finfo(_0).max")
_static("", "float_epsilon", "dtype", infer=fixed(types.NUMBER), syntax="np.finfo(_0).eps")

_test = partial(_static, "", infer=fixed(types.FLAG), internal=True)
_test("not", "x", exact=on_plain_values(operator.not_), syntax="not _0")
_test("contains", "items, x", exact=on_plain_values(operator.contains), syntax="_1 in _0")

_builtin = partial(_static, "builtins")
_builtin("len", "items", infer=rules.length, exact=on_tuples(len), phrase="len_{}")
_holding = partial(_builtin, data_places=FIRST, shared_places=FIRST)
_holding("tuple", "items", infer=rules.chained(types.Is.TUPLE), exact=on_tuples(tuple))
_holding(
    "reversed",
    "items",
    infer=rules.reordered,
    exact=on_tuples(lambda items: tuple(reversed(items))),
    syntax="_0[::-1]",  # an iterator would be spent before the backward loop ran
    noun="trips",
)
_builtin(
    "range",
    "*bounds",
    infer=fixed(types.of_python(range)),
    exact=on_plain_values(lambda bounds: range(*bounds)),
    noun="trips",
)
_builtin(
    "slice",
    "*bounds",
    infer=fixed(types.of_python(slice)),
    exact=on_plain_values(lambda bounds: slice(*bounds)),
    noun="part",
)
