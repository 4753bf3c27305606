"""Finds the meanings of primitives: a public function of a primitive's name is its meaning."""

import inspect
from collections.abc import Callable, Mapping
from types import ModuleType
from typing import Any

from ..ir.primitives import PRIMITIVES

Meanings = dict[str, Callable[..., Any]]


def defined_in(namespace: Mapping[str, Any]) -> Meanings:
    """Not those that a module only imports."""
    named = ((name, x) for name, x in namespace.items() if name in PRIMITIVES and callable(x))
    return {
        name: x for name, x in named if getattr(x, "func", x).__module__ == namespace["__name__"]
    }


def meanings_in(array_type: Any, *modules: ModuleType) -> tuple[Meanings, Meanings]:
    """Those whose first parameter is of this type, which a machine converts, and the others."""
    on_arrays: Meanings = {}
    others: Meanings = {}
    for name, meaning in (x for module in modules for x in defined_in(vars(module)).items()):
        first = next(iter(inspect.signature(meaning).parameters.values()))
        (on_arrays if first.annotation == array_type else others)[name] = meaning
    return on_arrays, others
