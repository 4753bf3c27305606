"""Gradients you can read, with proofs."""

import importlib
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from .compiler.compiled import compile
    from .compiler.stateful import Function
    from .errors import CompileError
    from .registry.python_rules import rule

__all__ = ["CompileError", "Function", "compile", "rule"]

_HOMES = {
    "CompileError": ".errors",
    "Function": ".compiler.stateful",
    "compile": ".compiler.compiled",
    "rule": ".registry.python_rules",
}


def __getattr__(name: str) -> Any:
    # Lazy, so that importing a generated module loads nothing of the generator.
    if name in _HOMES:
        return getattr(importlib.import_module(_HOMES[name], __name__), name)
    raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
