"""Library functions in terms of simpler ones. The compiler reads these; nothing runs them.

They hold forward computations only. Every derivative still comes from a rule.
"""

from . import (  # noqa: F401  # they fill the tables
    arranging,
    containers,
    distances,
    elementary,
    images,
    matrices,
    matrix_equations,
    numerical,
    options,
    polynomials,
    quadrature,
    signals,
    statistics,
)
from .arrays import METHODS, MOVING
from .table import BY_NAME, CHECKS, EXTENDED, GATHERING, IMITATIONS, INLINED

__all__ = [
    "BY_NAME",
    "CHECKS",
    "EXTENDED",
    "GATHERING",
    "IMITATIONS",
    "INLINED",
    "METHODS",
    "MOVING",
]
