"""Gradients you can read, with proofs."""

from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from .registry.python_rules import rule

__all__ = ["rule"]


def __getattr__(name: str) -> Any:
    # Lazy, so that importing a generated module loads nothing of the generator.
    if name == "rule":
        from .registry.python_rules import rule

        return rule
    raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
