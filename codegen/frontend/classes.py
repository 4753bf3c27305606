"""The class of a value, and the methods by which that class gives syntax its own meaning."""

import types
from typing import Any

import numpy as np

from . import standard
from .context import Context
from .sorts import TUPLES, Sort
from .values import (
    Cell,
    Choice,
    Closure,
    Fields,
    Held,
    Instance,
    Known,
    Stream,
    Tupled,
    Value,
)

ABSENT = object()
_OF_SORT: dict[Sort, list[type]] = {
    Sort.ARRAY: [np.ndarray],
    Sort.LIST: [list],
    Sort.DICT: [dict],
    Sort.RANGE: [range],
    Sort.INTEGER: [int, np.intp],
    **{sort: [tuple] for sort in TUPLES},
}
_MODELLED = ("enum", "typing", "inspect", "fractions", "numbers", "numpy.lib._index_tricks_impl")
_MIRRORED = {"lt": "gt", "gt": "lt", "le": "ge", "ge": "le", "eq": "eq", "ne": "ne"}


def own_class(value: Value) -> type | None:
    """That of an object whose methods are found while the function is read."""
    if isinstance(value, Instance):
        return value.kind
    if isinstance(value, Tupled) and isinstance(value.fields, Fields):
        return value.fields.kind
    obj = value.original if isinstance(value, Cell) else getattr(value, "obj", None)
    return None if obj is None else type(obj)


def classes_of(context: Context, value: Value) -> list[type]:
    """Enough classes to stand for all that a value may have. None if that is open."""
    content = context.content(value)
    if isinstance(content, Held) and (specimens := context.facts.specimens(content.atom)):
        return [*map(type, specimens)]
    if isinstance(value, Known):
        return [type(value.obj)]
    if isinstance(value, Closure | Choice):
        return [types.FunctionType]
    if isinstance(value, Stream):
        return [types.GeneratorType]
    kind = None if isinstance(content, Held) else own_class(value)
    return [kind] if kind else _OF_SORT.get(context.sort(value), [])


def class_member(kind: type, name: str, after: type | None = None) -> Any:
    """As the class holds it, before any descriptor acts."""
    classes = kind.__mro__[kind.__mro__.index(after) + 1 :] if after else kind.__mro__
    return next((vars(x)[name] for x in classes if name in vars(x)), ABSENT)


def is_readable(kind: Any) -> bool:
    """Whether it is a class whose objects are made in Python."""
    if not isinstance(kind, type) or issubclass(kind, BaseException):
        return False
    bases = (x for x in kind.__mro__ if x is not object)
    is_python = kind is not object and all(x.__flags__ & (1 << 9) for x in bases)  # heap types
    return is_python or hasattr(kind, "_fields") or kind is types.SimpleNamespace


def result_fields(kind: Any) -> tuple[str, ...]:
    """The attributes of a named tuple that has more of them than items, as SciPy's results do."""
    return (*kind._fields, *kind._extra_fields) if hasattr(kind, "_extra_fields") else ()


def special_method(context: Context, value: Value, name: str) -> types.FunctionType | None:
    """One that is written in Python. What an enumeration or a library's setting does is known."""
    kind = own_class(value)
    is_result = isinstance(value, Instance) and result_fields(value.kind)
    method = class_member(standard.Result if is_result else kind, name) if kind else None
    if not isinstance(method, types.FunctionType) or isinstance(context.content(value), Held):
        return None
    home = str(method.__globals__.get("__name__"))
    return None if home in _MODELLED else method


def overloaded(context: Context, name: str, left: Value, right: Value) -> Value | None:
    """The result of the operator of this name, if the class of an operand defines it."""
    mirrored = _MIRRORED.get(name, f"r{name}")
    for method_name, owner, other in ((name, left, right), (mirrored, right, left)):
        if method := special_method(context, owner, f"__{method_name}__"):
            found = context.call(method, owner, other)
            if getattr(found, "obj", None) is not NotImplemented:
                return found
    if name == "ne" and (same := overloaded(context, "eq", left, right)):
        return context.call(lambda x: not x, same)
    return None
