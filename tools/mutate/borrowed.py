"""What the tool borrows from vjpgen, which a type checker knows only by its folder's name."""

from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from codegen.audit import examine, running, tangents

    from codegen import errors
    from codegen.cli import pipeline
    from codegen.registry import registry, rule
    from codegen.verify import claims, corrections, deadline, verify
    from codegen.verify.numeric import points, search
else:
    from vjpgen import errors
    from vjpgen.cli import pipeline
    from vjpgen.code_checks import examine, running, tangents
    from vjpgen.registry import registry, rule
    from vjpgen.verify import claims, corrections, deadline, verify
    from vjpgen.verify.numeric import points, search

__all__ = [
    "claims",
    "corrections",
    "deadline",
    "errors",
    "examine",
    "pipeline",
    "points",
    "registry",
    "rule",
    "running",
    "search",
    "tangents",
    "verify",
]
