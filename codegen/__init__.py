"""Gradients you can read, with proofs."""

import importlib
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from .code_checks.loading import load
    from .compiler.checking import check
    from .compiler.compiled import compile
    from .compiler.stateful import Function
    from .errors import CompileError
    from .frontend.opaque import opaque
    from .frontend.stopping import stop_gradient
    from .registry.python_rules import rule

__all__ = [
    "CompileError",
    "Function",
    "check",
    "compile",
    "load",
    "opaque",
    "rule",
    "stop_gradient",
]

_HOMES = {
    "CompileError": ".errors",
    "Function": ".compiler.stateful",
    "check": ".compiler.checking",
    "compile": ".compiler.compiled",
    "load": ".code_checks.loading",
    "opaque": ".frontend.opaque",
    "rule": ".registry.python_rules",
    "stop_gradient": ".frontend.stopping",
}


def __getattr__(name: str) -> Any:
    # Lazy, so that importing a generated module loads nothing of the generator.
    if name in _HOMES:
        return getattr(importlib.import_module(_HOMES[name], __name__), name)
    if name == "adapters":
        return importlib.import_module(".adapters", __name__)
    raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
