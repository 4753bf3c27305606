"""Runs graphs in NumPy's floats, for arrays that would take too long in many digits."""

import operator
from collections.abc import Callable
from copy import copy
from typing import Any

import numpy as np

from ...ir.interpret import Machine
from ...ir.primitives import PRIMITIVES
from ...support.arrays import as_dtype
from ..symbolic.tensors import Field
from .outputs import is_several, parted_floats

_SYNTAX: dict[str, Callable[..., Any]] = {
    "getitem": operator.getitem,
    "contains": operator.contains,
    "not": operator.not_,
    "dtype": np.result_type,
    "largest_float": lambda dtype: np.finfo(dtype).max,
    "float_epsilon": lambda dtype: np.finfo(dtype).eps,
    "cotangent": lambda g, _shape, dtype: as_dtype(g, np.result_type(dtype, 1.0)),
    "cotangents": lambda g, outputs: g if is_several(g) else parted_floats(g, outputs),
}


def run_primitive(name: str, args: list[Any]) -> Any:
    """By the function that generated code calls."""
    op, values, keywords = PRIMITIVES[name], list[Any](), {}
    for parameter, arg in zip(op.signature.parameters.values(), args, strict=True):
        if parameter.kind is parameter.VAR_POSITIONAL:
            values += arg
        elif parameter.default is parameter.empty or op.home.startswith("."):
            values.append(arg)
        elif arg is not parameter.default:
            keywords[parameter.name] = arg
    return op.implementation()(*values, **keywords)


class FloatMachine(Machine):
    def apply(self, name: str, args: list[Any]) -> Any:
        args = [
            np.dtype(complex if x is Field.COMPLEX else float) if type(x) is Field else x
            for x in args
        ]
        if name in _SYNTAX:
            return _SYNTAX[name](*args)
        if PRIMITIVES[name].changes:
            args[0] = list(args[0]) if isinstance(args[0], tuple) else copy(args[0])
        result = run_primitive(name, args)
        return tuple(result) if isinstance(result, list) else result
