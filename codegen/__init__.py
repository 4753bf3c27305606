"""Gradients you can read, with proofs."""

from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from .audit.foreign import check
    from .audit.loading import load
    from .registry.python_rules import rule

__all__ = ["check", "load", "rule"]


def __getattr__(name: str) -> Any:
    # Lazy, so that importing a generated module loads nothing of the generator.
    if name == "rule":
        from .registry.python_rules import rule

        return rule
    if name in ("check", "load"):
        from .audit import foreign, loading

        return foreign.check if name == "check" else loading.load
    raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
