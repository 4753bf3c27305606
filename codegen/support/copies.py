"""Copies that nothing else can change."""

from typing import Any


def deep_copy(value: Any, sequence: type | None = None) -> Any:
    """With every array in it copied. Its tuples become a `sequence`, if one is given."""
    if isinstance(value, dict):
        return {key: deep_copy(item, sequence) for key, item in value.items()}
    if not isinstance(value, list | tuple):
        return value.copy() if hasattr(value, "copy") else value
    items = [deep_copy(item, sequence) for item in value]
    if sequence or not hasattr(value, "_fields"):
        return (sequence or type(value))(items)
    named: Any = value
    return named._make(items)
