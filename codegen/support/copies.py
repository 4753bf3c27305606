"""Copies that nothing else can change."""

from typing import Any

from numpy import ndarray


def deep_copy(value: Any, sequence: type | None = None) -> Any:
    """With every array in it copied. Its tuples become a `sequence`, if one is given."""
    if type(value) is ndarray:
        return value.copy("K")
    if type(value) is tuple and not sequence:
        if len(value) == 2 and type(value[0]) is type(value[1]) is ndarray:  # einsum's usual pair
            return value[0].copy("K"), value[1].copy("K")
        return tuple(map(deep_copy, value))
    if isinstance(value, dict):
        return {key: deep_copy(item, sequence) for key, item in value.items()}
    if not isinstance(value, list | tuple):
        return value.copy() if hasattr(value, "copy") else value
    items = [deep_copy(item, sequence) for item in value]
    if sequence or not hasattr(value, "_fields"):
        return (sequence or type(value))(items)
    named: Any = value
    return named._make(items)
