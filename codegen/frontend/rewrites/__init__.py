"""Library functions in terms of simpler ones. The compiler reads these; nothing runs them.

They hold forward computations only. Every derivative still comes from a rule.
"""

from . import containers, numerical, options  # noqa: F401  # they fill the tables
from .arrays import METHODS, MOVING
from .table import BY_NAME, CHECKS, EXTENDED, INLINED

__all__ = ["BY_NAME", "CHECKS", "EXTENDED", "INLINED", "METHODS", "MOVING"]
