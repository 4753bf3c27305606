"""Dataclasses that get a gradient, which the code takes as tuples that have their attributes."""

import copy
from dataclasses import fields
from typing import Any


class Record(tuple[Any, ...]):
    _fields: tuple[str, ...]
    _kind: type

    def __getattribute__(self, name: str) -> Any:
        names = super().__getattribute__("__dict__").get("_fields", ())
        return self[names.index(name)] if name in names else super().__getattribute__(name)

    def _make(self, items: Any) -> Any:
        made = Record(items)
        made._fields, made._kind = self._fields, self._kind
        return made

    def _closed(self) -> Any:
        """The dataclass again. Its own checks are for values, not for gradients, so none runs."""
        made: Any = object.__new__(self._kind)
        for name, item in zip(self._fields, self, strict=True):
            object.__setattr__(made, name, item)
        return made


def attributes_of(record: Any) -> dict[str, Any]:
    names = [*(x.name for x in fields(record)), *getattr(record, "__dict__", ())]
    return {name: getattr(record, name) for name in names if hasattr(record, name)}


def with_records(tree: Any) -> Any:
    """With a `Record` for each dataclass in it."""
    if hasattr(type(tree), "__dataclass_fields__"):
        parts = attributes_of(tree)
        record = Record(map(with_records, parts.values()))
        record._fields, record._kind = tuple(parts), type(tree)
        return record
    if isinstance(tree, dict):
        return {key: with_records(item) for key, item in tree.items()}
    if isinstance(tree, list | tuple):
        kind = list if isinstance(tree, list) else tuple
        return getattr(tree, "_make", kind)(map(with_records, tree))
    return tree


def with_attributes(model: Any, attributes: dict[str, Any]) -> Any:
    """A new object of a class, or a copy of one. Its `__init__` has been run in its place."""
    is_class = isinstance(model, type)
    made = model.__new__(model) if is_class else copy.copy(model)
    for name, value in attributes.items():
        object.__setattr__(made, name, value)
    return made
